"""What the two hashed tokenizers share."""

from pathlib import Path
from typing import Any, Self

from hf_tokplug.engines.hashed import HashedEngine
from hf_tokplug.formats.model_match import check_saved_model
from hf_tokplug.hf.own_tokens import OwnTokensTokenizer

# Listed among a tokenizer's files, so that transformers fetches it too. It is only read, never written.
MODEL_CONFIG = {"model_config": "config.json"}


class HashedTokenizer(OwnTokensTokenizer):
    _engine: HashedEngine

    @property
    def num_buckets(self) -> int:
        """The height of a model's table."""
        return int(self._engine.hashes.num_buckets)

    @property
    def num_hashes(self) -> int:
        """How many times each character or trigram is hashed."""
        return int(self._engine.hashes.num_hashes)

    @property
    def scheme(self) -> str:
        """The name of the hash."""
        return self._engine.hashes.scheme

    @classmethod
    def _from_pretrained(cls, resolved_files: dict[str, str | None], source: str, *args: Any, **kwargs: Any) -> Self:
        """Also checks the tokenizer against a hashed model in the same folder."""
        tokenizer = super()._from_pretrained(resolved_files, source, *args, **kwargs)
        model_config = resolved_files.get("model_config")
        if model_config and cls._is_as_saved(kwargs):
            check_saved_model(tokenizer._engine, Path(model_config))
        return tokenizer


def hashed_engine_of(tokenizer: object) -> HashedEngine:
    """The engine of a tokenizer that is meant for a hashed model, or a ValueError if it does not hash."""
    if not isinstance(tokenizer, HashedTokenizer):
        raise ValueError(
            f"A hashed model reads a HashCharTokenizer or a TrigramTokenizer, not a {type(tokenizer).__name__}. "
            "A tokenizer with a vocabulary needs no wrapper: use the backbone's own model class."
        )
    return tokenizer._engine
