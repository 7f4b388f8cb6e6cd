"""One id a character, hashed into a small table by the model, as in CANINE (Clark et al., 2022)."""

from typing import Any

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Alignment, Encoded, within_texts
from hf_tokplug.batching.template import Template
from hf_tokplug.hashing.characters import CharacterHash
from hf_tokplug.hashing.mixing import RESERVED_IDS
from hf_tokplug.hf.hashed import DEFAULT_TOKENS, HashedTokenizer
from hf_tokplug.ragged import Ints, ranges
from hf_tokplug.splitting.character_classes import UnicodeSplitter
from hf_tokplug.text.batch import CODE_POINTS, TextBatch

_CANINE_TOKENS = {
    "pad_token": "\x00",
    "cls_token": "\ue000",
    "sep_token": "\ue001",
    "mask_token": "\ue003",
    "bos_token": "\ue000",
    "eos_token": "\ue001",
}
_CANINE_OPTIONS = {"model_max_length": 2048, "model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}


class HashCharTokenizer(HashedTokenizer):
    """An id is a character's code point plus 1,024.

    `scheme="canine"` has CANINE's ids and hash instead, so that a CANINE checkpoint runs on it. There NUL, U+E000,
    U+E001 and U+E003 are the special tokens, and text can always spell them.

    >>> tokenizer = HashCharTokenizer()
    >>> tokenizer("cab")["input_ids"]
    [2, 1123, 1121, 1122, 3]
    >>> tokenizer.buckets("cab").shape
    (3, 8)
    """

    _setting_names = ("num_buckets", "num_hashes", "scheme")

    def __init__(
        self, *, num_buckets: int = 16384, num_hashes: int = 8, scheme: str = "independent", **kwargs: Any
    ) -> None:
        self._hash = CharacterHash(num_buckets, num_hashes, scheme)
        if scheme == "canine":
            self._reserved = range(CODE_POINTS, CODE_POINTS + RESERVED_IDS)
            super().__init__(_CANINE_TOKENS, **_CANINE_OPTIONS | kwargs)
        else:
            self._word_space = "after"  # so that a word's first id is its first letter
            super().__init__(DEFAULT_TOKENS, **kwargs)

    @property
    def num_buckets(self) -> int:
        return int(self._hash.num_buckets)

    @property
    def num_hashes(self) -> int:
        return int(self._hash.num_hashes)

    @property
    def scheme(self) -> str:
        return self._hash.scheme

    @property
    def vocab_size(self) -> int:
        return self._hash.first_character_id + CODE_POINTS

    def buckets(self, text: str) -> Ints:
        """[characters, num_hashes]: each character's row in each slice of the table."""
        return self._hash.of_codes(TextBatch.of([text]).codes.astype(np.int64))

    def _buckets_by_position(self, ids: Ints) -> tuple[Ints, Ints]:
        return self._hash.of_ids(ids).ravel(), np.arange(len(ids) + 1) * self.num_hashes

    def _encode_plain(self, batch: TextBatch) -> Encoded:
        def align() -> Alignment:
            starts, ends = UnicodeSplitter().split(batch)
            words = np.full(len(batch.joined), NO_WORD)  # white space belongs to no word
            words[ranges(starts, ends - starts)] = np.arange(len(starts)).repeat(ends - starts)
            characters = np.arange(len(batch.joined))
            return within_texts(batch, batch.bounds, Alignment(characters, characters + 1, words), starts)

        return Encoded(np.add(batch.codes, self._hash.first_character_id, dtype=np.int64), batch.bounds, align)

    def _encode_short_plain(self, text: str) -> list[int]:
        first_id = self._hash.first_character_id
        return [ord(character) + first_id for character in text]

    def _template(self, pair: bool) -> Template:
        template = super()._template(pair)
        # CanineTokenizer gives both texts of a pair the type 0.
        return tuple(part._replace(type_id=0) for part in template) if self.scheme == "canine" else template

    def _spell(self, ids: Ints) -> tuple[Ints, Ints]:
        self._check_id(int(ids.max(initial=0)))
        return ids - self._hash.first_character_id, np.ones_like(ids)

    def _token_string(self, index: int) -> str:
        self._check_id(index)
        return chr(index - self._hash.first_character_id)

    def _check_id(self, index: int) -> None:
        if not 0 <= index < self.vocab_size:
            raise ValueError(f"{index} is not an id of this tokenizer, whose characters end at {self.vocab_size - 1}.")

    def _vocabulary_id(self, token: str) -> int | None:
        return ord(token) + self._hash.first_character_id if len(token) == 1 else self._unused_id(token)
