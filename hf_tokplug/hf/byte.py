"""One id a byte of UTF-8."""

from dataclasses import replace
from typing import Any

from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.engines.subwords.rust_pipeline import single_bytes
from hf_tokplug.hf.own_tokens import DEFAULT_TOKENS
from hf_tokplug.hf.sources import Source
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.splitting.registry import PreTokenizerSpec


class ByteTokenizer(SubwordTokenizer):
    """An id is the byte plus 5, after the five special tokens. Nothing is ever unknown.

    Args:
        **kwargs: The options of any tokenizer, such as `model_max_length`.

    >>> ByteTokenizer()("né")["input_ids"]
    [2, 115, 200, 174, 3]
    """

    _schema = replace(SubwordTokenizer._schema, class_name="ByteTokenizer")

    def __init__(self, **kwargs: Any) -> None:
        if "model" not in kwargs:  # loading passes the saved one
            kwargs["model"] = RustModel(single_bytes(list(dict.fromkeys(DEFAULT_TOKENS.values()))))
        defaults = {**DEFAULT_TOKENS, "special_tokens_pattern": "cls_sep", "space_before_words": True}
        options: dict[str, Any] = defaults | kwargs
        super().__init__(**options)

    @classmethod
    def wrap(cls, source: Source, pre_tokenizer: PreTokenizerSpec | None = None, **options: Any) -> SubwordTokenizer:
        """Another model must not take this class's name and special tokens."""
        return SubwordTokenizer.wrap(source, pre_tokenizer, **options)
