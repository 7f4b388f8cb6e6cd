"""What the two hashed engines share: ids that encode the text itself, and a block of ids reserved for added tokens."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from tokenizers import AddedToken

from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.core.ragged import Ints, bounds_of, unflatten
from hf_tokplug.core.text_batch import TextBatch, from_codes
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.engines.hashed.hashes.trigram_settings import TrigramHash
from hf_tokplug.engines.hashed.ids.packed_loops import CodePointRows, unpack
from hf_tokplug.engines.plain import PlainEngine

_UNUSED_NAME = re.compile(r"\[unused(0|[1-9][0-9]{0,6})\]")


@dataclass(frozen=True, eq=False, kw_only=True)
class HashedEngine(PlainEngine):
    """A reserved id that no token has taken yet is still valid: the masking collator draws such ids."""

    spelling: ClassVar[str] = "packed"
    hashes: CharacterHash | TrigramHash

    @property
    def reserved(self) -> range:
        return range(RESERVED_IDS)

    @property
    def lexicon_words(self) -> Sequence[str]:
        return ()

    @cached_property
    def special_character_ids(self) -> list[int]:
        """The ids of the special tokens that are single characters, as CANINE's are. Plain text gives these ids too."""
        return [index for index in self.special_ids if index not in self.reserved]

    @abstractmethod
    def buckets(self, ids: Ints) -> tuple[Ints, Ints]:
        """Return what a model reads for these flat ids: all buckets, and the bounds of each position's."""

    @abstractmethod
    def _as_trigram_ids(self, ids: Ints) -> Ints:
        """Convert ids to those that `unpack` reads. Raise a ValueError for an integer that is no id."""

    @abstractmethod
    def _text_token(self, index: int) -> str:
        """Return the token string of an id that is not reserved."""

    def decode(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        if skip_special_tokens and self.special_character_ids:
            is_kept = ~np.isin(ids, self.special_character_ids)
            ids = ids[is_kept]
            bounds = bounds_of(is_kept)[bounds]
        small_ids = self._small_ids_without_special if skip_special_tokens else self._small_ids
        texts = unpack(self._as_trigram_ids(ids), bounds, small_ids, with_spaces=True)
        return unflatten(from_codes(texts.codes), texts.bounds)

    def vocabulary_token(self, index: int) -> str:
        return f"[unused{index - self.reserved.start}]" if index in self.reserved else self._text_token(index)

    def id_for_new_token(self, content: str, taken: Mapping[int, AddedToken]) -> int:
        index = self.vocabulary_id(content)
        if index is not None and index < self.vocab_size:
            return index
        for index in self.reserved:
            if index not in taken:
                return index
        raise ValueError(f"Cannot add {content!r}: all {RESERVED_IDS:,} ids for added tokens are taken.")

    def check_added_tokens(self) -> None:
        for index, token in self.added_tokens.items():
            if index not in self.reserved and index != self.vocabulary_id(token.content):
                raise ValueError(f"The added token {token.content!r} cannot have the id {index}, which encodes text.")

    def _unused_id(self, token: str) -> int | None:
        match = _UNUSED_NAME.fullmatch(token)
        return self.reserved[int(match[1])] if match and int(match[1]) < RESERVED_IDS else None

    @cached_property
    def _small_ids(self) -> CodePointRows:
        return self._tabulate_small_ids(skip_special_tokens=False)

    @cached_property
    def _small_ids_without_special(self) -> CodePointRows:
        return self._tabulate_small_ids(skip_special_tokens=True)

    def _tabulate_small_ids(self, skip_special_tokens: bool) -> CodePointRows:
        texts = TextBatch.of([*self._reserved_texts(skip_special_tokens), *self.lexicon_words])
        return CodePointRows(texts.codes, texts.bounds)

    def _reserved_texts(self, skip_special_tokens: bool) -> list[str]:
        """List what each reserved id decodes to. Unused ids are skipped like special tokens."""
        if not skip_special_tokens:
            return [self.token_of(index) or "" for index in self.reserved]
        names = {index: token.content for index, token in self.added_tokens.items() if not token.special}
        return [names.get(index, "") for index in self.reserved]
