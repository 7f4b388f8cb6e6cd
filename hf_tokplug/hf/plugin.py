"""A full transformers tokenizer around a small object from another package."""

from typing import Any

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.plugin import Plugin, PluginEngine
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.hf.own_tokens import DEFAULT_TOKENS, add_defaults
from hf_tokplug.serialization.folder import Schema


class PluginTokenizer(BaseTokenizer):
    """Adds special tokens, pairs, truncation, padding, offsets and saving to an engine of your own.

    Args:
        engine: An object with `vocab_size`, `encode(text)`, which gives each token's (id, start, end), and
            `decode(ids)`. To be saved, its class needs an entry point in the group `hf_tokplug.engines`, and a method
            `settings()` that gives its constructor's keywords, if it has any.
        **kwargs: The options of any tokenizer, such as `model_max_length`. Special tokens follow `vocab_size`.

    Raises:
        TypeError: The engine is a class or lacks one of its three members, or an option is unknown.
        ValueError: Its `vocab_size` is not a positive whole number, or an option has a wrong value.

    Examples:
        >>> class Ascii:
        ...     vocab_size = 128
        ...     def encode(self, text):
        ...         return [(ord(character), index, index + 1) for index, character in enumerate(text)]
        ...     def decode(self, ids):
        ...         return "".join(map(chr, ids))
        >>> PluginTokenizer(Ascii())("hi")["input_ids"]
        [130, 104, 105, 131]
    """

    _schema = Schema("PluginTokenizer", setting_names=("engine",))
    _engine: PluginEngine

    def __init__(self, engine: Plugin | JsonObject, **kwargs: Any) -> None:
        adapter = PluginEngine.from_dict(engine) if isinstance(engine, dict) else PluginEngine(plugin=engine)
        super().__init__(adapter, **add_defaults(kwargs, adapter, DEFAULT_TOKENS))

    @property
    def engine(self) -> Plugin:
        """The object that this tokenizer was made from."""
        return self._engine.plugin

    def _settings(self) -> JsonObject:
        return {"engine": self._engine.to_dict()}
