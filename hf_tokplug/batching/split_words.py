"""Text that comes already split into words. Offsets stay within each word, as in the Rust-backed tokenizers."""

from collections.abc import Callable
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.ragged import bounds_of, lengths_of, places_of, rows_of
from hf_tokplug.text.batch import TextBatch

# Which word gets the space between two, so that the model sees what it would in running text.
WordSpace: TypeAlias = Literal["before", "after", "nowhere"]


def encode_split_words(texts: list[Any], space: WordSpace, encode: Callable[[TextBatch], Encoded]) -> Encoded:
    """Encode each word as a text of its own, and join the results."""
    words, groups = TextBatch.of(chain.from_iterable(texts)), bounds_of(list(map(len, texts)))
    lengths, places = lengths_of(words.bounds), places_of(groups)
    before = (places > 0) & (space == "before")
    after = (np.roll(places, -1) > 0) & (space == "after")
    spaced = zip(before.tolist(), words.texts, after.tolist(), strict=True)
    encoded = encode(TextBatch.of(" " * leading + word + " " * trailing for leading, word, trailing in spaced))

    def align() -> Alignment:
        word = rows_of(encoded.bounds)
        starts, ends = ((offsets - before[word]).clip(0, lengths[word]) for offsets in encoded.alignment[:2])
        return Alignment(starts, ends, places[word])

    return Encoded(encoded.ids, encoded.bounds[groups], align)
