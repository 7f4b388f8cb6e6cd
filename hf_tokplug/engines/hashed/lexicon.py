"""An optional list of words with one id each, so that a model can predict them.

A "small id" is one below `vocab_size`: a reserved id, a byte or a word of the lexicon. Packed ids are far larger.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.core.ragged import Flags, Ints
from hf_tokplug.core.span_table import SpanTable, index_rows
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.hashes.trigram_settings import FIRST_RESERVED_SYMBOL
from hf_tokplug.engines.hashed.ids import byte_loops
from hf_tokplug.engines.hashed.ids.byte_ids import FIRST_LEXICON_ID, implies_space
from hf_tokplug.engines.hashed.ids.layouts import check_spelling
from hf_tokplug.engines.hashed.ids.lexicon_loops import replace_words
from hf_tokplug.engines.hashed.ids.packed_ids import AFTER_SPACE, PACKED
from hf_tokplug.engines.hashed.ids.packed_loops import CodePointRows, pack


def split_space(word: str) -> tuple[bool, str]:
    """Tell whether a word starts with the implied space, and give it without. A run of white space stays whole."""
    after_space = word.startswith(" ") and not word.isspace()
    return after_space, word[after_space:]


class Lexicon:
    """Word `i` has the id `first_id + i`. A word includes its leading space: "cat" and " cat" are two."""

    def __init__(self, words: Iterable[str], spelling: str = "packed") -> None:
        if isinstance(words, str | set | frozenset):
            raise TypeError(f"A lexicon is a list of words in a fixed order, not a {type(words).__name__}.")
        self.spelling = check_spelling(spelling)
        self.first_id = FIRST_LEXICON_ID if spelling == "bytes" else RESERVED_IDS
        self.words = tuple(TextBatch.of(words).texts)
        self.bare_words = [split_space(word)[1] for word in self.words]
        self.ids = {word: self.first_id + index for index, word in enumerate(self.words)}
        self.vocab_size = self.first_id + len(self.words)
        if "" in self.ids:
            raise ValueError("The lexicon has an empty word.")
        if len(self.ids) < len(self.words):
            [(repeated, _)] = Counter(self.words).most_common(1)
            raise ValueError(f"The lexicon has {repeated!r} more than once.")

    def __reduce__(self) -> tuple[type, tuple[Sequence[str], str]]:
        return Lexicon, (self.words, self.spelling)

    def shorten(self, ids: Ints, bounds: Ints) -> tuple[Ints, Ints]:
        """Replace the ids of each word of the lexicon with its single id. Return the ids and their bounds."""
        if not self.words:
            return ids, bounds
        return replace_words(ids, bounds, *self._lookup, self.spelling == "bytes")

    def follows_space(self, ids: Ints) -> Flags:
        """Which of these ids have the implied space."""
        is_small = ids < PACKED
        return np.where(is_small, self.has_space[ids * is_small], ids & AFTER_SPACE != 0)

    @cached_property
    def has_space(self) -> Flags:
        """For each small id, whether it has the implied space."""
        of_words = [word != bare for word, bare in zip(self.words, self.bare_words, strict=True)]
        return np.array([False] * self.first_id + of_words)

    @cached_property
    def symbols(self) -> CodePointRows:
        """What each small id is hashed as: a symbol beyond Unicode if it is reserved, or its word. A byte has none."""
        words = TextBatch.of(self.bare_words)
        reserved = np.arange(RESERVED_IDS)
        codes = np.concatenate([FIRST_RESERVED_SYMBOL + reserved, words.codes], dtype=np.int32)
        starts_before_lexicon = np.arange(self.first_id).clip(max=RESERVED_IDS)
        return CodePointRows(codes, np.concatenate([starts_before_lexicon, RESERVED_IDS + words.bounds]))

    @cached_property
    def _lookup(self) -> tuple[SpanTable, Ints]:
        """A table of the words as they are encoded without a lexicon, and the id that replaces each."""
        return self._tabulate_bytes() if self.spelling == "bytes" else self._tabulate_packed()

    def _tabulate_bytes(self) -> tuple[SpanTable, Ints]:
        """Include only the words that hash as their bytes do, so that a lexicon changes no word's vector."""
        implies = implies_space()
        pairs = zip(self.words, self.bare_words, strict=True)
        words = [word for word, bare in pairs if word == bare or implies[ord(bare[0])]]
        batch = TextBatch.of(words)
        ids, bounds = byte_loops.encode(batch, bytearray(len(batch.joined)))
        return index_rows(ids, bounds), np.array([self.ids[word] for word in words], np.int64)

    def _tabulate_packed(self) -> tuple[SpanTable, Ints]:
        batch = TextBatch.of(self.words)
        starts_piece = batch.edges()[:-1]
        starts_piece[batch.bounds[:-1] + self.has_space[self.first_id :]] = True
        ids, bounds = pack(batch, bytearray(starts_piece))
        return index_rows(ids, bounds), np.arange(self.first_id, self.vocab_size, dtype=np.int64)
