"""One id for each byte of UTF-8."""

from dataclasses import replace
from typing import Any

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.tokenizer_json.variants import build_byte_tokenizer
from hf_tokplug.hf.own_tokens import DEFAULT_OPTIONS, DEFAULT_TOKENS
from hf_tokplug.hf.subword import SubwordTokenizer


class ByteTokenizer(SubwordTokenizer):
    """An id is the byte plus 5, after the five special tokens. Nothing is ever unknown.

    Args:
        **kwargs: The options of any tokenizer, such as `model_max_length`.

    Raises:
        TypeError: An option is unknown.
        ValueError: An option has a wrong value.

    Examples:
        >>> ByteTokenizer()("né")["input_ids"]
        [2, 115, 200, 174, 3]
    """

    _schema = replace(SubwordTokenizer._schema, class_name="ByteTokenizer")

    def __init__(self, **kwargs: Any) -> None:
        if "model" not in kwargs:  # loading passes the saved one
            special_tokens = list(dict.fromkeys(DEFAULT_TOKENS.values()))
            kwargs["model"] = RustModel(build_byte_tokenizer(special_tokens))
        defaults: JsonObject = {**DEFAULT_TOKENS, **DEFAULT_OPTIONS, "space_before_words": True}
        super().__init__(**defaults | kwargs)

    @classmethod
    def _build_for_model(cls, model: SubwordModel, inherited: JsonObject, overrides: JsonObject) -> SubwordTokenizer:
        """A wrapped or retrained model must not take this class's name and special tokens."""
        return SubwordTokenizer._build_for_model(model, inherited, overrides)
