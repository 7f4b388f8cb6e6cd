"""What changes a text before a model reads it, and the way back from the changed text to the original."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from hf_tokplug.core.ragged import Ints, bounds_of, indices_in_rows, lengths_of, rows_of
from hf_tokplug.core.text_batch import TextBatch


class Rewriter(Protocol):
    def rewrite(self, batch: TextBatch) -> TextBatch:
        """Return the changed texts."""

    def align(self, old: str, new: str) -> Iterable[tuple[int, int]]:
        """Cut a text and what it became into spans that correspond, and yield the two lengths of each."""


def restore_offsets(
    rewriter: Rewriter, original: TextBatch, rewritten: TextBatch, texts: Ints, starts: Ints, ends: Ints
) -> tuple[Ints, Ints]:
    """Turn spans of rewritten texts into spans of the original ones.

    Args:
        rewriter: What changed the texts.
        original: The texts before that.
        rewritten: The same texts after it.
        texts: For each span, the index of its text.
        starts: Where each span starts, within its rewritten text.
        ends: Where each ends.

    Returns:
        The starts and the ends, within the original texts.
    """
    source_starts, source_ends = _trace_characters(rewriter, original, rewritten)
    # An empty span may lie after the last character, or before the first.
    source_starts = np.append(source_starts, len(original.joined))
    source_ends = np.append(source_ends, 0)

    first_characters = rewritten.bounds[texts] + starts
    last_characters = rewritten.bounds[texts] + ends - 1
    text_starts = original.bounds[texts]
    text_ends = original.bounds[texts + 1]
    old_starts = source_starts[first_characters].clip(text_starts, text_ends)
    old_ends = np.where(ends > starts, source_ends[last_characters], old_starts)
    return old_starts - text_starts, old_ends - text_starts


def _trace_characters(rewriter: Rewriter, original: TextBatch, rewritten: TextBatch) -> tuple[Ints, Ints]:
    """Find the span of `original.joined` that each character of `rewritten.joined` comes from."""
    old_lengths: list[int] = []
    new_lengths: list[int] = []
    for old, new in zip(original.texts, rewritten.texts, strict=True):
        blocks = [(len(old), len(new))] if old == new else rewriter.align(old, new)
        for old_length, new_length in blocks:
            old_lengths.append(old_length)
            new_lengths.append(new_length)
    old_bounds = bounds_of(old_lengths)
    new_bounds = bounds_of(new_lengths)

    # The new characters of a block share its old characters evenly.
    block = rows_of(new_bounds)
    index_in_block = indices_in_rows(new_bounds)
    old_length_of_block = lengths_of(old_bounds)[block]
    new_length_of_block = lengths_of(new_bounds)[block]
    starts = index_in_block * old_length_of_block // new_length_of_block
    ends = (index_in_block + 1) * old_length_of_block // new_length_of_block
    ends = np.maximum(ends, np.minimum(starts + 1, old_length_of_block))  # if there are too few, neighbours share one
    return old_bounds[block] + starts, old_bounds[block] + ends
