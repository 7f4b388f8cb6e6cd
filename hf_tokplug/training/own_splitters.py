"""How each algorithm cuts text into words, inside the boundaries of the user's pre-tokenizer.

Behind a pre-tokenizer an algorithm cuts only at white space, so that "n't" and "U.K." can become tokens.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from tokenizers import Regex, pre_tokenizers

from hf_tokplug.core.ragged import Ints, unflatten
from hf_tokplug.core.text_batch import batches_of, from_codes
from hf_tokplug.engines.subword.byte_tokens import in_byte_symbols
from hf_tokplug.pretokenizers.base import Span
from hf_tokplug.training.counting import count_parts
from hf_tokplug.training.word_counts import MAX_WORD_LENGTH

SPACE_MARK = "▁"
_CACHED_SHAPES = 4096
_SHAPE_OF_CATEGORY = {"L": "a", "M": "\u0301"}  # one letter stands for all letters, and one mark for all marks


@dataclass(frozen=True)
class OwnSplitter:
    """A pre-tokenizer of the `tokenizers` library, which is saved with the model and runs at encoding too."""

    in_rust: pre_tokenizers.PreTokenizer
    keeps_spaces: bool
    convert: Callable[[str], str] | None = None  # what it does to a word besides cutting it out
    finds_contractions: bool = False  # such as "'s" and "'ll", so that it does tell the letters after a "'" apart

    def count_words(self, chunks: dict[str, int]) -> dict[str, int]:
        """Turn counts of chunks into counts of the words in them.

        A call into Rust is slow, and no splitter tells one letter from another. So " Romeo," is cut where " Paris,"
        was: both have the shape " aaaaa,".
        """

        @lru_cache(_CACHED_SHAPES)
        def spans_of_shape(shape: str) -> list[Span]:
            return [span for _, span in self.in_rust.pre_tokenize_str(shape)]

        shapes = _compute_shapes(chunks)
        if self.finds_contractions:
            shapes = (chunk if "'" in chunk else shape for chunk, shape in zip(chunks, shapes, strict=True))
        words = count_parts(chunks, map(spans_of_shape, shapes))
        if self.convert is None:
            return words
        converted: Counter[str] = Counter()
        for word, count in words.items():
            converted[self.convert(word)] += count
        return dict(converted)


def without_spaces(has_pre_tokenizer: bool) -> OwnSplitter:
    """Words and punctuation, with the white space dropped."""
    in_rust = pre_tokenizers.WhitespaceSplit() if has_pre_tokenizer else pre_tokenizers.Whitespace()
    return OwnSplitter(in_rust, keeps_spaces=False)


def short_words(has_pre_tokenizer: bool) -> OwnSplitter:
    """Words and punctuation in pieces of a limited length, because WordPiece makes a longer word unknown as a whole."""
    steps = [without_spaces(has_pre_tokenizer).in_rust, pre_tokenizers.FixedLength(MAX_WORD_LENGTH)]
    return OwnSplitter(pre_tokenizers.Sequence(steps), keeps_spaces=False)


def with_spaces() -> OwnSplitter:
    """A word keeps one space before it, and the rest of the white space stands apart."""
    return OwnSplitter(pre_tokenizers.Split(Regex(r" ?\S+|\s+(?!\S)|\s+"), "isolated"), keeps_spaces=True)


def with_space_marks(byte_fallback: bool) -> OwnSplitter:
    """The words of `with_spaces`, with "▁" for each space."""
    steps = [with_spaces().in_rust, pre_tokenizers.Metaspace(SPACE_MARK, prepend_scheme="never", split=False)]
    if byte_fallback:  # or else the text "<0x41>" would be read as the piece for that byte, and decode to "A"
        steps.append(pre_tokenizers.Split(Regex("<(?=0)"), "merged_with_previous"))
    return OwnSplitter(pre_tokenizers.Sequence(steps), keeps_spaces=True, convert=_mark_spaces)


def in_bytes(has_pre_tokenizer: bool) -> OwnSplitter:
    """GPT-2's pattern or, behind a pre-tokenizer, words with their spaces. Each byte is then a character."""
    in_rust = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not has_pre_tokenizer)
    if has_pre_tokenizer:
        in_rust = pre_tokenizers.Sequence([with_spaces().in_rust, in_rust])
    return OwnSplitter(in_rust, keeps_spaces=True, convert=in_byte_symbols, finds_contractions=not has_pre_tokenizer)


def _mark_spaces(word: str) -> str:
    return word.replace(" ", SPACE_MARK)


def _compute_shapes(chunks: Iterable[str]) -> Iterator[str]:
    table = _shape_table()
    for batch in batches_of(chunks):
        shapes = np.where(batch.codes < len(table), table.take(batch.codes, mode="clip"), batch.codes)
        yield from unflatten(from_codes(shapes), batch.bounds)


@cache
def _shape_table() -> Ints:
    """Map each code point to its shape. Only those change on which every version of Unicode agrees."""
    table = np.arange(0x10000, dtype=np.int32)
    for character in map(chr, range(len(table))):
        category = unicodedata.category(character)[0]
        if category in _SHAPE_OF_CATEGORY and unicodedata.ucd_3_2_0.category(character).startswith(category):
            table[ord(character)] = ord(_SHAPE_OF_CATEGORY[category])
    return table
