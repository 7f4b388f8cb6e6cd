"""A saved tokenizer's folder.

`tokenizer_config.json` holds transformers' usual options. Under "tokplug" it holds the format version, every setting of
ours, a checksum for each further file, the names of the chat templates, and the canary ids. So a damaged or
half-written folder is refused.

A folder that also opens as a stock tokenizer has two values for a few keys, such as "tokenizer_class". The stock class
reads the usual one, and ours is under "overrides".
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hf_tokplug.core.files import JsonObject
from hf_tokplug.serialization import canary
from hf_tokplug.serialization.migrations import upgrade_tokenizer

CONFIG_FILE = "tokenizer_config.json"
PLAIN_FILE = "tokenizer.json"
PLAIN_CLASS = "PreTrainedTokenizerFast"  # the stock class that takes all its parts from that file
SHIM_FILE = "tokenization_tokplug.py"
README_FILE = "README.tokenizer.md"  # README.md is the model card, which is the user's
# Every name that a tokenizer of ours may write, apart from chat templates.
OWN_FILES = (
    CONFIG_FILE,
    SHIM_FILE,
    README_FILE,
    PLAIN_FILE,
    "pre_tokenizer.json",
    "lexicon.json",
    "word_counts.json",
    "subwords.json",
    "subwords_longest_match.json",
    "subwords.spm",
)


@dataclass(frozen=True)
class Schema:
    """What the folder of one class of tokenizer holds."""

    class_name: str
    setting_names: tuple[str, ...]
    file_names: Mapping[str, str] = field(default_factory=dict)  # by the key under which code passes the contents
    required_files: tuple[str, ...] = ()  # as keys


def to_json_bytes(value: object) -> bytes:
    """Write JSON on one line, so that a change of line ends (by git, say) leaves the checksum alone."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def is_ours(config: JsonObject) -> bool:
    """Tell whether this package wrote a tokenizer_config.json.

    A stock class that has opened one of our folders saves our keys again, but none of our files. transformers 5 then
    names the class otherwise than we do, and transformers 4 adds a key that we leave out of such a folder.
    """
    class_name = config.get("tokenizer_class")
    is_resaved = class_name == "TokenizersBackend" or (class_name == PLAIN_CLASS and "extra_special_tokens" in config)
    return isinstance(config.get("tokplug"), dict) and not is_resaved


def with_overrides(config: JsonObject) -> JsonObject:
    """Give one of our configurations as this package reads it, and not as a stock class does."""
    overrides = config["tokplug"].get("overrides")
    return config | overrides if isinstance(overrides, dict) else config


def read_config(path: str | None, schema: Schema, source: str) -> JsonObject:
    """Read a tokenizer_config.json, check it and upgrade it. `source` names the folder in errors."""
    if path is None:
        raise FileNotFoundError(f"{source} holds no saved tokenizer: {CONFIG_FILE} is missing.")
    config = json.loads(Path(path).read_bytes())
    if not isinstance(config, dict) or not is_ours(config):
        raise ValueError(
            f"{source} was not saved by hf_tokplug, or not to the end. To use another tokenizer, call "
            "SubwordTokenizer.wrap."
        )
    config = with_overrides(config)
    # Every format has these dicts, so the steps of an upgrade can rely on them.
    owners = {"settings": config["tokplug"], "sha256": config["tokplug"], "added_tokens_decoder": config}
    _refuse_missing([name for name, owner in owners.items() if not isinstance(owner.get(name), dict)], source)
    config = upgrade_tokenizer(config, source)
    if config.get("tokenizer_class") != schema.class_name:
        raise ValueError(f"{source} holds a {config.get('tokenizer_class')}, not a {schema.class_name}.")

    ours = config["tokplug"]
    _refuse_missing([name for name in schema.setting_names if name not in ours["settings"]], source)
    _refuse_missing(sorted({"special_tokens_pattern", "trim_offsets"} - config.keys()), source)
    if "probe" not in ours or not canary.is_well_formed(ours["probe"]):
        raise damaged(source, f"{CONFIG_FILE} lacks its canary ids")
    templates = ours.get("chat_templates")
    if not isinstance(templates, list) or not all(isinstance(name, str) for name in templates):
        raise damaged(source, f"{CONFIG_FILE} lacks the list of its chat templates")
    if unknown := sorted(ours["settings"].keys() - schema.setting_names):
        raise ValueError(f"{source} has settings that this hf_tokplug does not know: {', '.join(unknown)}.")
    _check_added_tokens(config["added_tokens_decoder"], source)
    return config


def read_files(paths: Mapping[str, str | None], config: JsonObject, schema: Schema, source: str) -> dict[str, bytes]:
    """Read and check the further files, by their keys. `paths` says where each key's file is, if anywhere."""
    checksums = config["tokplug"]["sha256"]
    files = {}
    # We do not read the plain file, but others do, and an edit would give them other ids than we give.
    for key, name in {**schema.file_names, "tokenizer_file": PLAIN_FILE}.items():
        if name not in checksums:  # then any such file is left over from an earlier save
            if key in schema.required_files:
                raise damaged(source, f"{CONFIG_FILE} has no checksum for {name}")
            continue
        path = paths.get(key)
        if path is None:
            raise damaged(source, f"{name} is missing")
        files[key] = Path(path).read_bytes()
        if compute_checksum(files[key]) != checksums[name]:
            raise damaged(source, f"{name} is not the file that was saved")
    files.pop("tokenizer_file", None)
    return files


def damaged(source: object, cause: str) -> ValueError:
    return ValueError(f"The saved tokenizer in {source} is damaged: {cause}.")


def _refuse_missing(names: Collection[str], source: str) -> None:
    if names:
        raise damaged(source, f"{CONFIG_FILE} lacks {', '.join(names)}")


def _check_added_tokens(tokens: JsonObject, source: str) -> None:
    seen = set()
    for index, token in tokens.items():
        content = token.get("content") if isinstance(token, dict) else None
        has_content = isinstance(content, str) and content != ""
        if not index.isdecimal() or not has_content or content in seen:
            raise damaged(source, f"the added token {index!r} in {CONFIG_FILE} needs an id and a content of its own")
        seen.add(content)


def compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
