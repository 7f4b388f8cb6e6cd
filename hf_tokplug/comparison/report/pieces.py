"""An example as a browser can show it: in pieces that never split what is drawn as one character."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from hf_tokplug.comparison.counting.examples import Example
from hf_tokplug.core.display import visible, visible_alone
from hf_tokplug.core.graphemes import cluster_starts
from hf_tokplug.core.ragged import bounds_of
from hf_tokplug.core.text_batch import TextBatch

SHADES = 3


class Piece(NamedTuple):
    """A stretch of an example that is drawn in one way."""

    parts: list[str]  # text and escapes in turn
    shade: int  # neighbouring positions differ in it
    positions: int  # more than one where the tokenizer cuts inside a character
    is_lost: bool


def pieces_of_example(example: Example) -> list[Piece]:
    """One piece for each position, or for each run of positions that share a character, with what is lost set apart."""
    text = example.text
    starts = np.array(example.starts, dtype=np.int64)
    ends = np.array(example.ends, dtype=np.int64)
    can_cut = np.append(cluster_starts(TextBatch.of([text])), True)
    for start, end in zip(example.starts, example.ends, strict=True):
        can_cut[start + 1 : end] = False
    inner_ends = ends[:-1]
    cuts = np.union1d([0, len(text)], inner_ends[can_cut[inner_ends]])
    positions_before = bounds_of(np.bincount(starts[ends > starts], minlength=len(text)))

    pieces = []
    lost = set(example.lost)
    for number, (start, end) in enumerate(pairwise(cuts.tolist())):
        positions = int(positions_before[end] - positions_before[start])
        for is_lost, run in groupby(range(start, end), lost.__contains__):
            part = "".join(text[offset] for offset in run)
            show = visible_alone if is_lost else visible
            escapes = {show(one) for one in part if not one.isprintable() and show(one) != one}
            parts = set_apart(show(part), escapes)
            pieces.append(Piece(parts, number % SHADES, 1 if is_lost else positions, is_lost))
    return pieces


def set_apart(text: str, inserts: Collection[str]) -> list[str]:
    """Text and inserts in turn. The page isolates each insert, so that it and the text may differ in direction.

    >>> set_apart("In שלום, less", ["שלום"])
    ['In ', 'שלום', ', less']
    """
    longest_first = sorted(inserts, key=len, reverse=True)
    return re.split(f"({'|'.join(map(re.escape, longest_first))})", text) if inserts else [text]


def direction_of(text: str) -> str:
    """The direction in which most words run. A browser would go by the first letter alone.

    >>> direction_of("iPhone الجديد رائع"), direction_of("שלום means peace")
    ('rtl', 'ltr')
    """
    votes: Counter[str] = Counter()
    for word in text.split():
        kinds = {unicodedata.bidirectional(character) for character in word}
        votes["rtl"] += bool(kinds & {"R", "AL"})
        votes["ltr"] += "L" in kinds
    if votes["rtl"] == votes["ltr"]:
        return "auto"
    return "rtl" if votes["rtl"] > votes["ltr"] else "ltr"
