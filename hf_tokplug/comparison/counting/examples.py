"""The start of a few texts, and where a tokenizer cuts them, for the report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hf_tokplug.comparison.counting.lost_characters import find_lost
from hf_tokplug.comparison.subject import Subject
from hf_tokplug.core.graphemes import cuts_within
from hf_tokplug.core.ragged import Ints, lengths_of, unflatten
from hf_tokplug.core.text_batch import TextBatch

_EXAMPLE_LENGTH = 120
_LEAD_IN = 20  # characters that a passage shows before its point


class Example(NamedTuple):
    """One text under one tokenizer. Offsets index `text`."""

    text: str
    starts: list[int]  # of each position
    ends: list[int]
    lost: list[int]  # the offsets of the lost characters


def shortened(text: str) -> str:
    """As much of a text as an example shows, up to the edge of a grapheme cluster."""
    start = TextBatch.of([text[: 2 * _EXAMPLE_LENGTH]])
    cuts = cuts_within(start, start.bounds[:1], start.bounds[1:], _EXAMPLE_LENGTH)
    return text[: cuts[0]] if len(cuts) else text


def passage_at(batch: TextBatch, offset: int) -> str:
    """As much as an example shows of a text, from the start of a word shortly before this offset in the batch."""
    text = batch.bounds.searchsorted(offset, side="right") - 1
    text_start, text_end = batch.bounds[text : text + 2].tolist()
    earliest = max(offset - _LEAD_IN, text_start)
    if earliest == text_start:
        return shortened(batch.joined[text_start:text_end])
    space = batch.joined.find(" ", earliest, offset)
    return shortened(batch.joined[offset if space < 0 else space + 1 : text_end])


def examples_of(subject: Subject, texts: Sequence[str]) -> list[Example]:
    """Each text with its positions. A tokenizer without offsets gives its token strings in the text's place."""
    batch = TextBatch.of(texts)
    encoded = subject.encode(batch)
    if not subject.has_offsets:
        return [_from_tokens(subject, ids) for ids in unflatten(encoded.ids.tolist(), encoded.bounds)]
    spans = subject.position_spans(batch, encoded)
    bounds = subject.position_bounds(encoded)
    lost = np.flatnonzero(find_lost(subject, batch, encoded))
    columns = (
        batch.texts,
        _within_texts(spans.starts, bounds, batch),
        _within_texts(spans.ends, bounds, batch),
        _within_texts(lost, lost.searchsorted(batch.bounds), batch),
    )
    return [Example(*row) for row in zip(*columns, strict=True)]


def _within_texts(offsets: Ints, bounds: Ints, batch: TextBatch) -> list[list[int]]:
    origins = batch.bounds[:-1].repeat(lengths_of(bounds))
    return unflatten((offsets - origins).tolist(), bounds)


def _from_tokens(subject: Subject, ids: list[int]) -> Example:
    tokens = TextBatch.of(subject.tokenizer.convert_ids_to_tokens(ids))
    is_unknown = np.array([index == subject.unknown_id for index in ids], dtype=bool)
    lost = np.flatnonzero(is_unknown.repeat(lengths_of(tokens.bounds)))
    return Example(tokens.joined, tokens.bounds[:-1].tolist(), tokens.bounds[1:].tolist(), lost.tolist())
