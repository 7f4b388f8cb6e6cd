"""What a tokenizer makes of a batch of plain texts."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hf_tokplug.ragged import Ints, lengths_of
from hf_tokplug.text.batch import TextBatch

NO_WORD = -1


class Alignment(NamedTuple):
    """For each id, the characters and the word that it comes from, counted within its own text."""

    starts: Ints
    ends: Ints
    words: Ints


class Encoded:
    """The ids of text `i` are `ids[bounds[i] : bounds[i + 1]]`. Their alignment is worked out only on request."""

    def __init__(self, ids: Ints, bounds: Ints, align: Callable[[], Alignment]) -> None:
        self.ids = ids
        self.bounds = bounds
        self._align = align

    @cached_property
    def alignment(self) -> Alignment:
        return self._align()


def within_texts(batch: TextBatch, bounds: Ints, joined: Alignment, word_starts: Ints) -> Alignment:
    """Turn an alignment that counts through the whole batch into one that starts afresh in each text."""
    id_counts = lengths_of(bounds)
    first_character = batch.bounds[:-1].repeat(id_counts)
    first_word = word_starts.searchsorted(batch.bounds[:-1]).repeat(id_counts)
    words = np.where(joined.words == NO_WORD, NO_WORD, joined.words - first_word)
    return Alignment(joined.starts - first_character, joined.ends - first_character, words)
