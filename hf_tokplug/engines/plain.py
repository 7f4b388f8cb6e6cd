"""The base of the engines that read only the text between added tokens."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Self

from hf_tokplug.batching.added_tokens import NO_MATCHES, AddedTokens, Recognize, TokenFinder, encode_around
from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.base import Engine


class PlainEngine(Engine):
    @abstractmethod
    def encode_plain(self, batch: TextBatch) -> Encoded:
        """Encode texts that hold no added token."""

    @abstractmethod
    def check_added_tokens(self) -> None:
        """Raise a ValueError if an added token cannot have its id."""

    def encode(self, batch: TextBatch, recognize: Recognize, aligned: bool = False) -> Encoded:
        matches = self._finders[recognize].find(batch)
        return self.encode_plain(batch) if matches is NO_MATCHES else encode_around(batch, matches, self.encode_plain)

    def with_added_tokens(self, tokens: AddedTokens) -> Self:
        engine = replace(self, added_tokens=tokens)
        engine.check_added_tokens()
        return engine

    @cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(index for index, token in self.added_tokens.items() if token.special)

    @cached_property
    def _added_contents(self) -> frozenset[str]:
        return frozenset(token.content for token in self.added_tokens.values())

    @cached_property
    def _finders(self) -> dict[Recognize, TokenFinder]:
        return {recognize: TokenFinder(recognize.among(self.added_tokens)) for recognize in Recognize}
