"""The character engine, which gives each code point one id."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Alignment, Encoded
from hf_tokplug.batching.split_words import WordSpace
from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.core.ragged import Ints, indices_in_rows, lengths_of, ranges
from hf_tokplug.core.text_batch import CODE_POINTS, TextBatch
from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.engines.hashed.ids.packed_ids import PACKED
from hf_tokplug.pretokenizers.character_classes import UnicodeSplitter


@dataclass(frozen=True, eq=False, kw_only=True)
class CharacterEngine(HashedEngine):
    hashes: CharacterHash

    @property
    def vocab_size(self) -> int:
        return self.hashes.first_character_id + CODE_POINTS

    @property
    def reserved(self) -> range:
        first = CODE_POINTS if self.hashes.scheme == "canine" else 0
        return range(first, first + RESERVED_IDS)

    @property
    def word_space(self) -> WordSpace:
        # After, so that a word's first id is its first letter. CANINE's own tokenizer adds no space.
        return "nowhere" if self.hashes.scheme == "canine" else "after"

    def encode_plain(self, batch: TextBatch) -> Encoded:
        ids = np.add(batch.codes, self.hashes.first_character_id, dtype=np.int64)
        return Encoded(ids, batch.bounds, partial(align_characters, batch.joined, batch.bounds))

    def buckets(self, ids: Ints) -> tuple[Ints, Ints]:
        return self.hashes.of_ids(ids).ravel(), np.arange(len(ids) + 1) * self.hashes.num_hashes

    def vocabulary_id(self, token: str) -> int | None:
        return ord(token) + self.hashes.first_character_id if len(token) == 1 else self._unused_id(token)

    def _text_token(self, index: int) -> str:
        self._check_id(index)
        return chr(index - self.hashes.first_character_id)

    def _as_trigram_ids(self, ids: Ints) -> Ints:
        self._check_id(int(ids.max(initial=0)))
        is_reserved = (ids >= self.reserved.start) & (ids < self.reserved.stop)
        converted = ids + (PACKED - self.hashes.first_character_id)  # a word of one character
        converted[is_reserved] = ids[is_reserved] - self.reserved.start
        return converted

    def _check_id(self, index: int) -> None:
        if not 0 <= index < CODE_POINTS + RESERVED_IDS:
            raise ValueError(f"{index} is not an id of this tokenizer, whose characters end at {self.vocab_size - 1}.")


def align_characters(joined: str, bounds: Ints) -> Alignment:
    """Find the offsets and the word of each character. White space belongs to no word."""
    word_starts, word_ends = UnicodeSplitter().split(TextBatch(joined, bounds))
    word_lengths = word_ends - word_starts
    number_in_text = indices_in_rows(word_starts.searchsorted(bounds))
    words = np.full(lengths_of(bounds).sum(), NO_WORD)
    words[ranges(word_starts, word_lengths)] = number_in_text.repeat(word_lengths)
    starts = indices_in_rows(bounds)
    return Alignment(starts, starts + 1, words)
