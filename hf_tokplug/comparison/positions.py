"""One text as a model sees it, position by position."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hf_tokplug.comparison.counting.lost_characters import find_lost
from hf_tokplug.comparison.subject import Subject
from hf_tokplug.core.ragged import unflatten
from hf_tokplug.core.text_batch import TextBatch, from_codes
from hf_tokplug.engines.hashed.ids.packed_ids import word_bounds


class Position(NamedTuple):
    """What a model reads in one step."""

    text: str  # its share of the text; empty where it only completes the character before
    ids: list[int]
    tokens: list[str]
    is_unknown: bool


class Reading(NamedTuple):
    """A text under one tokenizer."""

    positions: list[Position]
    buckets: list[list[int]] | None  # the table rows that each position reads, if the tokenizer hashes
    lost: str  # the characters that no position holds


def read_text(subject: Subject, text: str) -> Reading:
    """Split a text into positions, without the template's special tokens."""
    batch = TextBatch.of([text])
    encoded = subject.encode(batch)
    bounds = word_bounds(subject.starts_position(encoded.ids))
    all_ids = encoded.ids.tolist()
    ids = unflatten(all_ids, bounds)
    tokens = unflatten(subject.tokenizer.convert_ids_to_tokens(all_ids), bounds)
    if subject.has_offsets:
        ends = np.maximum.accumulate(subject.position_spans(batch, encoded).ends)
        ends[-1:] = len(batch.joined)
        shares = [batch.joined[start:end] for start, end in pairwise([0, *ends.tolist()])]
    else:
        shares = [own[0] for own in tokens]
    positions = [
        Position(share, own_ids, own_tokens, is_unknown=own_ids[0] == subject.unknown_id)
        for share, own_ids, own_tokens in zip(shares, ids, tokens, strict=True)
    ]

    buckets = None
    if subject.hashed_engine is not None:
        rows, row_bounds = subject.hashed_engine.buckets(encoded.ids)
        buckets = unflatten(rows.tolist(), row_bounds)
    return Reading(positions, buckets, from_codes(batch.codes[find_lost(subject, batch, encoded)]))
