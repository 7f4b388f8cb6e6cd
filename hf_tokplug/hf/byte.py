"""One id a byte of UTF-8."""

from typing import Any

from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.engines.subwords.rust_pipeline import single_bytes
from hf_tokplug.hf.hashed import DEFAULT_TOKENS
from hf_tokplug.hf.subword import SubwordTokenizer


class ByteTokenizer(SubwordTokenizer):
    """An id is the byte plus 5, after the five special tokens. Nothing is ever unknown.

    >>> ByteTokenizer()("né")["input_ids"]
    [2, 115, 200, 174, 3]
    """

    def __init__(self, **kwargs: Any) -> None:
        if "model" not in kwargs:  # loading passes the saved one
            kwargs["model"] = RustModel(single_bytes(list(dict.fromkeys(DEFAULT_TOKENS.values()))))
        defaults: dict[str, Any] = {**DEFAULT_TOKENS, "special_tokens_pattern": "cls_sep", "space_before_words": True}
        super().__init__(**defaults | kwargs)

    @classmethod
    def wrap(cls, source: Any, pre_tokenizer: Any = None, **options: Any) -> SubwordTokenizer:
        """Another model must not take this class's name and special tokens."""
        return SubwordTokenizer.wrap(source, pre_tokenizer, **options)
