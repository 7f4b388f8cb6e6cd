"""Importing this module teaches `AutoTokenizer` our classes."""

from transformers.configuration_utils import PreTrainedConfig
from transformers.models.auto.tokenization_auto import AutoTokenizer

from hf_tokplug.hf.byte import ByteTokenizer
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.plugin import PluginTokenizer
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.hf.trigram import TrigramTokenizer

for tokenizer_class in (HashCharTokenizer, TrigramTokenizer, SubwordTokenizer, ByteTokenizer, PluginTokenizer):
    # A saved folder names its class, but the registry wants a configuration class as the key.
    key = type(f"{tokenizer_class.__name__}Config", (PreTrainedConfig,), {"__module__": __name__})
    globals()[key.__name__] = key  # so that the registry still pickles
    AutoTokenizer.register(key, tokenizer_class, exist_ok=True)
