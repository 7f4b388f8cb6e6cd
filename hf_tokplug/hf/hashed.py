"""What the two hashed tokenizers share."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.ids.byte_ids import is_byte
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.serialization.model_match import check_saved_model

# Listed among a tokenizer's files, so that transformers fetches it too. It is only read, never written.
MODEL_CONFIG = {"model_config": "config.json"}
REPLACEMENT = "\ufffd"


class JoinedText(str):
    """A result of `convert_tokens_to_string` that can be passed to that method again.

    The token-classification pipeline calls it twice: to join tokens into words, and then words into an entity. So the
    first result must not be taken for a token, and has to remember whether a space stood before it. The pipeline may
    also end a word in the middle of a character's bytes. Such a word keeps its `tokens`, so that the second call can
    put the character together.
    """

    after_space: bool
    tokens: Sequence[str]

    def __new__(cls, text: str, after_space: bool, tokens: Sequence[str] = ()) -> Self:
        self = super().__new__(cls, text)
        self.after_space = after_space
        self.tokens = tokens if REPLACEMENT in text else ()
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A copy or a pickle is a plain string."""
        return str, (str(self),)


class HashedTokenizer(BaseTokenizer):
    """A tokenizer whose ids encode the text itself, and which a model hashes into buckets."""

    _engine: HashedEngine

    @property
    def num_buckets(self) -> int:
        """The number of rows in a model's embedding matrix."""
        return int(self._engine.hashes.num_buckets)

    @property
    def num_hashes(self) -> int:
        """How many times each character or trigram is hashed."""
        return int(self._engine.hashes.num_hashes)

    @property
    def scheme(self) -> str:
        """The name of the hash."""
        return self._engine.hashes.scheme

    @property
    def spelling(self) -> str:
        """How ids encode the text: "packed" or "bytes"."""
        return self._engine.spelling

    @property
    def _unsplittable_ids(self) -> list[int]:
        return self._engine.special_character_ids

    def _join_bytes(self, tokens: Iterable[str]) -> list[tuple[str, bool]]:
        """Turn each run of byte tokens into its text, and pair each string with whether it is such a text."""
        parts = []
        unjoined = [part for token in tokens for part in getattr(token, "tokens", None) or [token]]
        for is_run, group in groupby(unjoined, self._is_byte_token):
            if is_run:
                ids = self.convert_tokens_to_ids(list(group))
                parts.append((self.decode(ids, clean_up_tokenization_spaces=False), True))
            else:
                parts += [(token, False) for token in group]
        return parts

    def _is_byte_token(self, token: str) -> bool:
        if self.spelling != "bytes" or isinstance(token, JoinedText):
            return False
        return is_byte(self._engine.vocabulary_id(token) or 0)

    @classmethod
    def _from_pretrained(cls, resolved_files: dict[str, str | None], source: str, *args: Any, **kwargs: Any) -> Self:
        """Also check the tokenizer against a hashed model in the same folder."""
        tokenizer = super()._from_pretrained(resolved_files, source, *args, **kwargs)
        model_config = resolved_files.get("model_config")
        if model_config and kwargs.keys().isdisjoint(cls._list_arguments()):
            check_saved_model(tokenizer._engine, Path(model_config))
        return tokenizer


def hashed_engine_of(tokenizer: object) -> HashedEngine:
    """Get the engine of a tokenizer that is meant for a hashed model. Raise a ValueError if it does not hash."""
    if not isinstance(tokenizer, HashedTokenizer):
        raise ValueError(
            f"A hashed model reads a HashCharTokenizer or a TrigramTokenizer, not a {type(tokenizer).__name__}. "
            "A tokenizer with a vocabulary needs no wrapper: use the backbone's own model class."
        )
    return tokenizer._engine
