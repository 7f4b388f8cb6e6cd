"""Tokenizers by the short strings that the command line and the recipes take."""

import json
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from hf_tokplug.formats.vocabulary_files import find_vocabulary_file
from hf_tokplug.hf.byte import ByteTokenizer
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.hashed import HashedTokenizer
from hf_tokplug.hf.pretrained import open_pretrained
from hf_tokplug.hf.sources import switches_language
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.hf.trigram import TrigramTokenizer

BUILT_IN = {"hash-char": HashCharTokenizer, "trigram": TrigramTokenizer, "bytes": ByteTokenizer}


def load_tokenizer(spec: str | PathLike[str]) -> Any:
    """The tokenizer for "hash-char", "trigram", "bytes", a Hub name, a folder or a vocabulary file.

    A built-in name may carry settings.

    >>> load_tokenizer("trigram:num_buckets=4096,pre_tokenizer=nltk").num_buckets
    4096
    """
    if isinstance(spec, str) and (name := spec.partition(":")[0]) in BUILT_IN:
        return BUILT_IN[name](**_read_settings(spec))
    if find_vocabulary_file(Path(spec)):
        return SubwordTokenizer.wrap(spec)
    try:
        tokenizer = open_pretrained(spec)
    except ValueError as error:
        if not Path(spec).exists() and (meant := get_close_matches(str(spec).partition(":")[0], BUILT_IN, n=1)):
            raise ValueError(f"Unknown tokenizer {str(spec)!r}. Did you mean {meant[0]!r}?") from error
        raise
    is_ours = isinstance(tokenizer, HashedTokenizer | SubwordTokenizer)
    # Classes such as ByT5's and NLLB's cannot be wrapped, and are still worth comparing.
    return (
        tokenizer
        if is_ours or not tokenizer.is_fast or switches_language(tokenizer)
        else SubwordTokenizer.wrap(tokenizer)
    )


def _read_settings(spec: str) -> dict[str, Any]:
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
