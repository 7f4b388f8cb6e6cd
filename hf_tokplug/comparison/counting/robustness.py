"""How much of a word's representation survives a typo or a change of case."""

import random
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from hf_tokplug.comparison.counting.loops import rank_words
from hf_tokplug.comparison.subject import Subject
from hf_tokplug.core.mixing import mix
from hf_tokplug.core.ragged import Ints, rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.typos import MIN_LETTERS, edit_once
from hf_tokplug.pretokenizers.character_classes import UnicodeSplitter

MAX_PROBE_WORDS = 300
_MAX_PROBE_LENGTH = 32
_ROW_BITS = 48  # of a row's hash, which leaves room for the number of its pair
_ROW_MASK = (1 << _ROW_BITS) - 1

# A word after its rank. Those of the lowest ranks are kept, so it does not matter how the corpus is cut up.
Probe: TypeAlias = tuple[int, str]
Pairs: TypeAlias = Sequence[tuple[str, str]]


class Changes(NamedTuple):
    """Words, each beside its changed form. Every tokenizer gets the same ones."""

    typos: Pairs
    cases: Pairs


def draw_probes(batch: TextBatch) -> list[Probe]:
    """The words that come first in a fixed order that looks random."""
    starts, ends = UnicodeSplitter().split(batch)
    usable, ranks = rank_words(batch, starts, ends, MIN_LETTERS, _MAX_PROBE_LENGTH)
    if not len(usable):
        return []
    distinct_ranks, _ = np.unique(ranks, return_counts=True)  # with counts, NumPy sorts, which is faster
    is_early = ranks <= distinct_ranks[:MAX_PROBE_WORDS][-1]
    early = usable[is_early]
    spans = zip(starts[early].tolist(), ends[early].tolist(), strict=True)
    words = [batch.joined[start:end] for start, end in spans]
    probes = set(zip(ranks[is_early].tolist(), words, strict=True))
    return sorted(probes)[:MAX_PROBE_WORDS]


def change_each(probes: Sequence[Probe]) -> Changes:
    """Each word seeds its own typo."""
    words = [word for _, word in probes]
    typos = [(word, edit_once(word, random.Random(word))) for word in words]
    cases = [(word, word[0].swapcase() + word[1:]) for word in words]
    return Changes(typos, [(word, changed) for word, changed in cases if word != changed])


def mean_overlap(subject: Subject, pairs: Pairs) -> float | None:
    """The mean Jaccard index of the table rows that two spellings read, each after a space."""
    if not pairs:
        return None
    rows, bounds = _rows_read(subject, [f" {word}" for pair in pairs for word in pair])
    word_of_row = rows_of(bounds)
    is_kept = ~np.isin(rows, _rows_of_a_lone_space(subject))
    pair_of_row = word_of_row // 2
    row_hashes = mix(rows, 0) & _ROW_MASK
    keys = (pair_of_row << _ROW_BITS) | row_hashes
    is_second = word_of_row % 2 == 1

    in_either = _count_distinct(keys[is_kept], len(pairs))
    if subject.unknown_id is not None:  # two unknown words have nothing in common
        is_kept &= rows != subject.unknown_id
    in_first = _count_distinct(keys[is_kept & ~is_second], len(pairs))
    in_second = _count_distinct(keys[is_kept & is_second], len(pairs))
    known_in_either = in_either if subject.unknown_id is None else _count_distinct(keys[is_kept], len(pairs))
    overlaps = (in_first + in_second - known_in_either) / np.maximum(in_either, 1)
    return sum(overlaps.tolist()) / len(pairs)


def _rows_read(subject: Subject, texts: list[str]) -> tuple[Ints, Ints]:
    return subject.rows_read(subject.encode(TextBatch.of(texts)))


def _rows_of_a_lone_space(subject: Subject) -> Ints:
    """A space that is a token of its own is no part of the word after it."""
    rows, _ = _rows_read(subject, [" "])
    is_own_token = subject.tokenizer.tokenize(" a")[:1] == subject.tokenizer.tokenize(" ")
    return rows if is_own_token else rows[:0]


def _count_distinct(keys: Ints, pair_count: int) -> Ints:
    """For each pair, how many different rows it has among these keys."""
    keys = np.sort(keys)
    distinct = keys[np.diff(keys, prepend=-1) != 0]
    return np.bincount(distinct >> _ROW_BITS, minlength=pair_count)
