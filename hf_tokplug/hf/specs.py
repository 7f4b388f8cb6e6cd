"""Tokenizers by the short strings that the command line and the recipes take."""

import json
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.plugins import ENGINES, find_plugins
from hf_tokplug.hf.byte import ByteTokenizer
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.plugin import PluginTokenizer
from hf_tokplug.hf.pretrained import locate, open_pretrained
from hf_tokplug.hf.sources.dispatch import can_wrap
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.serialization.vocabulary_files import find_vocabulary_file

BUILT_IN = {"hash-char": HashCharTokenizer, "trigram": TrigramTokenizer, "bytes": ByteTokenizer}


def load_tokenizer(
    spec: str | PathLike[str],
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    cache_dir: str | PathLike[str] | None = None,
    subfolder: str | None = None,
    local_files_only: bool = False,
) -> PreTrainedTokenizerBase:
    """Open a tokenizer by a short string.

    Args:
        spec: "hash-char", "trigram", "bytes", the name of an installed plug-in, a Hub name, a folder or a vocabulary
            file. A built-in's or a plug-in's name may carry settings, as in "trigram:num_buckets=4096".
        revision: The branch, tag or commit of a Hub name. Other specs have none, and ignore it.
        token: The access token for a private or gated repository.
        cache_dir: Where downloads are kept.
        subfolder: The folder within the repository, or within a local folder, that holds the tokenizer.
        local_files_only: Whether to use only what has been downloaded already.

    Returns:
        The tokenizer. A stock one comes wrapped as a `SubwordTokenizer`, where that gives the same results.

    Raises:
        FileNotFoundError: The spec is a path, and nothing is there.
        TypeError: The spec has a setting that its tokenizer does not know.
        ValueError: The spec names no tokenizer, its files are damaged, or the Hub refuses them.

    Examples:
        >>> load_tokenizer("trigram:num_buckets=4096,pre_tokenizer=nltk").num_buckets
        4096
    """
    name = str(spec).partition(":")[0]
    if isinstance(spec, str) and name in BUILT_IN:
        return BUILT_IN[name](**_read_settings(spec))
    # A path comes first, so that installing a package does not change what it opens.
    if isinstance(spec, str) and not Path(spec).exists() and name in find_plugins(ENGINES):
        return PluginTokenizer({"name": name, "settings": _read_settings(spec)})

    hub_options = {
        "revision": revision,
        "token": token,
        "cache_dir": cache_dir,
        "subfolder": subfolder,
        "local_files_only": local_files_only,
    }
    source, hub_options = locate(spec, hub_options)
    if find_vocabulary_file(Path(source)):
        return SubwordTokenizer.wrap(source)
    try:
        tokenizer = open_pretrained(source, **hub_options)
    except ValueError as error:
        is_bare_name = "/" not in name and not Path(spec).exists()
        similar = get_close_matches(name, [*BUILT_IN, *find_plugins(ENGINES)], n=1)
        if is_bare_name and similar:
            raise ValueError(f"Unknown tokenizer {str(spec)!r}. Did you mean {similar[0]!r}?") from error
        raise
    # Classes such as ByT5's and Whisper's cannot be wrapped, and are still worth comparing.
    return SubwordTokenizer.wrap(tokenizer) if can_wrap(tokenizer) else tokenizer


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
