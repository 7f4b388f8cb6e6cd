"""Importing this module teaches `AutoTokenizer` our classes."""

from collections.abc import Callable
from typing import Any

import wrapt
from transformers.configuration_utils import PreTrainedConfig
from transformers.models.auto.tokenization_auto import AutoTokenizer

from hf_tokplug.core.files import JsonObject
from hf_tokplug.hf.byte import ByteTokenizer
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.plugin import PluginTokenizer
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.serialization.folder import is_ours, with_overrides

for tokenizer_class in (HashCharTokenizer, TrigramTokenizer, SubwordTokenizer, ByteTokenizer, PluginTokenizer):
    # A saved folder names its class, but the registry wants a configuration class as the key.
    key = type(f"{tokenizer_class.__name__}Config", (PreTrainedConfig,), {"__module__": __name__})
    globals()[key.__name__] = key  # so that the registry still pickles
    AutoTokenizer.register(key, tokenizer_class, exist_ok=True)


@wrapt.patch_function_wrapper(AutoTokenizer.__module__, "get_tokenizer_config")
def _read_our_class(stock: Callable[..., JsonObject], _: object, args: Any, kwargs: Any) -> JsonObject:
    """Restore our class name in a folder that names a stock class so that it also opens without this package."""
    config = stock(*args, **kwargs)
    return with_overrides(config) if is_ours(config) else config
