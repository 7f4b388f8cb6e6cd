"""One text as a model sees it, position by position."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hf_tokplug.hf.base import BaseTokenizer, engine_of
from hf_tokplug.hf.hashed import HashedTokenizer, hashed_engine_of
from hf_tokplug.ragged import flatten, unflatten
from hf_tokplug.text.batch import without_surrogates


class Position(NamedTuple):
    text: str  # its share of the text; empty where it only completes the character before
    ids: list[int]
    tokens: list[str]
    is_unknown: bool


def split_into_positions(tokenizer: Any, text: str) -> list[Position]:
    text = without_surrogates(text)
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=tokenizer.is_fast, verbose=False)
    ids = encoding["input_ids"]
    tokens = tokenizer.convert_ids_to_tokens(ids)
    firsts = list(range(len(ids)))
    if isinstance(tokenizer, BaseTokenizer):
        firsts = np.flatnonzero(engine_of(tokenizer).starts_position(np.array(ids, dtype=np.int64))).tolist()
    positions, shown = [], 0
    for first, last in pairwise([*firsts, len(ids)]):
        if tokenizer.is_fast:
            end = len(text) if last == len(ids) else max(shown, encoding["offset_mapping"][last - 1][1])
            piece, shown = text[shown:end], end
        else:
            piece = tokens[first]
        positions.append(Position(piece, ids[first:last], tokens[first:last], ids[first] == tokenizer.unk_token_id))
    return positions


def buckets_of(tokenizer: Any, positions: Sequence[Position]) -> list[list[int]] | None:
    """The table rows that each position reads, or None if the tokenizer does not hash."""
    if not isinstance(tokenizer, HashedTokenizer):
        return None
    buckets, bounds = hashed_engine_of(tokenizer).buckets(flatten([position.ids for position in positions])[0])
    return unflatten(buckets.tolist(), bounds)
