"""Cutting a shard's texts into batches of a bounded size, so that memory stays flat however long a text is."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from hf_tokplug.core.ragged import bounds_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.character_classes import UnicodeSplitter, WhitespaceSplitter

BATCH_CHARACTERS = 2**18
_COST_OF_A_TEXT = 16  # in characters


def batch_slices(texts: Sequence[str]) -> list[slice]:
    """Runs of texts with about `BATCH_CHARACTERS` together. A text that is longer than that stands alone."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    batch_of_text = bounds_of(lengths + _COST_OF_A_TEXT)[:-1] // BATCH_CHARACTERS
    starts_batch = (np.diff(batch_of_text, prepend=-1) > 0) | (lengths > BATCH_CHARACTERS)
    starts = np.flatnonzero(starts_batch).tolist()
    return [slice(start, end) for start, end in pairwise([*starts, len(texts)])]


def pieces_of(text: str) -> Iterator[str]:
    """A text in pieces of at most `BATCH_CHARACTERS`, cut where a tokenizer is sure to cut too, if there is a place."""
    start = 0
    while len(text) - start > BATCH_CHARACTERS:
        end = start + _last_word_end(text[start : start + BATCH_CHARACTERS])
        yield text[start:end]
        start = end
    yield text[start:]


def _last_word_end(window: str) -> int:
    """White space then goes with the word after it, as tokenizers expect."""
    batch = TextBatch.of([window])
    for splitter in (WhitespaceSplitter(), UnicodeSplitter()):
        _, ends = splitter.split(batch)
        ends = ends[ends < len(window)]
        if len(ends):
            return int(ends[-1])
    return len(window)
