"""Text that comes already split into words. Offsets stay within each word, as in the Rust-backed tokenizers."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Literal, TypeAlias

import numpy as np

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.ragged import bounds_of, indices_in_rows, lengths_of, rows_of
from hf_tokplug.core.text_batch import TextBatch

# Which word gets the space between two, so that the model sees what it would in running text.
WordSpace: TypeAlias = Literal["before", "after", "nowhere"]


def encode_split_words(
    texts: Sequence[Sequence[str]], space: WordSpace, encode: Callable[[TextBatch], Encoded]
) -> Encoded:
    """Encode each word as a text of its own, and join the results."""
    words = TextBatch.of(chain.from_iterable(texts))
    word_bounds = bounds_of(list(map(len, texts)))
    index_in_text = indices_in_rows(word_bounds)
    follows_a_word = index_in_text > 0
    space_before = follows_a_word & (space == "before")
    space_after = np.roll(follows_a_word, -1) & (space == "after")
    spaced = zip(space_before.tolist(), words.texts, space_after.tolist(), strict=True)
    encoded = encode(TextBatch.of(" " * before + word + " " * after for before, word, after in spaced))

    def align() -> Alignment:
        word_of_id = rows_of(encoded.bounds)
        shift = space_before[word_of_id]
        word_lengths = lengths_of(words.bounds)[word_of_id]
        starts = (encoded.alignment.starts - shift).clip(0, word_lengths)
        ends = (encoded.alignment.ends - shift).clip(0, word_lengths)
        return Alignment(starts, ends, index_in_text[word_of_id])

    return Encoded(encoded.ids, encoded.bounds[word_bounds], align)
