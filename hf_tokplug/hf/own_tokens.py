"""The default special tokens and options of the tokenizers that wrap no existing model."""

from collections.abc import Mapping
from typing import Any

from tokenizers import AddedToken

from hf_tokplug.batching.added_tokens import as_added_token
from hf_tokplug.engines.base import Engine

# In the order of their ids.
DEFAULT_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
    "bos_token": "[CLS]",
    "eos_token": "[SEP]",
}
# The stock collator finds whole words by the gaps between offsets, and trimming leaves those gaps.
DEFAULT_OPTIONS = {"special_tokens_pattern": "cls_sep", "trim_offsets": True}


def add_defaults(options: Mapping[str, Any], engine: Engine, tokens: Mapping[str, str | AddedToken]) -> dict[str, Any]:
    """Complete a constructor's keywords with these special tokens, their ids and our default options."""
    options = {**tokens, **DEFAULT_OPTIONS, **options}
    if "added_tokens_decoder" not in options:  # loading passes the saved ids
        # transformers would number the tokens in its own order, in which padding is not the first.
        numbered: dict[int, AddedToken] = {}
        for given in filter(None, map(options.get, tokens)):
            token = as_added_token(given, special=True)
            if all(token.content != other.content for other in numbered.values()):
                numbered[engine.id_for_new_token(token.content, numbered)] = token
        options["added_tokens_decoder"] = numbered
    return options
