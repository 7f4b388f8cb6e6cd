"""Tokenizers by the short strings that the command line and the recipes take."""

import json
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.engines.plugin import installed_engines
from hf_tokplug.files import JsonObject
from hf_tokplug.formats.vocabulary_files import find_vocabulary_file
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.hf.byte import ByteTokenizer
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.plugin import PluginTokenizer
from hf_tokplug.hf.pretrained import open_pretrained
from hf_tokplug.hf.sources import switches_language
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.hf.trigram import TrigramTokenizer

BUILT_IN = {"hash-char": HashCharTokenizer, "trigram": TrigramTokenizer, "bytes": ByteTokenizer}


def load_tokenizer(spec: str | PathLike[str]) -> PreTrainedTokenizerBase:
    """Open a tokenizer by a short string.

    Args:
        spec: "hash-char", "trigram", "bytes", the name of an installed plug-in, a Hub name, a folder or a vocabulary
            file. A built-in's or a plug-in's name may carry settings, as in "trigram:num_buckets=4096".

    Returns:
        The tokenizer. A stock one comes wrapped as a `SubwordTokenizer`, where that gives the same ids.

    >>> load_tokenizer("trigram:num_buckets=4096,pre_tokenizer=nltk").num_buckets
    4096
    """
    name = str(spec).partition(":")[0]
    if isinstance(spec, str) and name in BUILT_IN:
        return BUILT_IN[name](**_read_settings(spec))
    # A path comes first, so that installing a package does not change what it opens.
    if isinstance(spec, str) and not Path(spec).exists() and name in installed_engines():
        return PluginTokenizer({"name": name, "settings": _read_settings(spec)})
    if find_vocabulary_file(Path(spec)):
        return SubwordTokenizer.wrap(spec)
    try:
        tokenizer = open_pretrained(spec)
    except ValueError as error:
        similar = get_close_matches(name, [*BUILT_IN, *installed_engines()], n=1)
        if similar and not Path(spec).exists():
            raise ValueError(f"Unknown tokenizer {str(spec)!r}. Did you mean {similar[0]!r}?") from error
        raise
    # Classes such as ByT5's and NLLB's cannot be wrapped, and are still worth comparing.
    if isinstance(tokenizer, BaseTokenizer) or not tokenizer.is_fast or switches_language(tokenizer):
        return tokenizer
    return SubwordTokenizer.wrap(tokenizer)


def _read_settings(spec: str) -> JsonObject:
    settings = {}
    for item in filter(None, spec.partition(":")[2].split(",")):
        name, equals, value = map(str.strip, item.partition("="))
        if not equals:
            raise ValueError(f"In the spec {spec!r}, write {item!r} as name=value.")
        try:
            settings[name] = json.loads(value.lower() if value in ("True", "False") else value)
        except ValueError:
            settings[name] = value
    return settings
