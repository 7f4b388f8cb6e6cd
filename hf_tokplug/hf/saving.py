"""`save_pretrained` and `push_to_hub` of our tokenizers."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from huggingface_hub import CommitInfo, CommitOperationDelete
from transformers.tokenization_python import PreTrainedTokenizer
from transformers.utils import hub

from hf_tokplug.core.files import JsonObject, StrPath
from hf_tokplug.hf.options import SAVED_OPTIONS
from hf_tokplug.serialization import canary, chat_templates, folder, without_package
from hf_tokplug.serialization.export import NoPlainEquivalent, Plain
from hf_tokplug.serialization.folder import CONFIG_FILE, OWN_FILES, PLAIN_FILE, README_FILE, SHIM_FILE
from hf_tokplug.serialization.migrations import FORMAT
from hf_tokplug.serialization.old_files import find_tokenizer_files
from hf_tokplug.serialization.settings_files import read_json_object
from hf_tokplug.serialization.staging import saving_to

if TYPE_CHECKING:
    from hf_tokplug.hf.base import BaseTokenizer


def save_tokenizer(
    tokenizer: "BaseTokenizer", save_directory: StrPath, filename_prefix: str | None, push_to_hub: bool, **kwargs: Any
) -> tuple[str, ...]:
    """Replace the tokenizer in a folder, and return the paths of the new files."""
    target = Path(save_directory)
    prefix = _format_prefix(filename_prefix)
    sources = _list_wrapped_files(tokenizer.name_or_path)
    with saving_to(target, partial(find_tokenizer_files, prefix=prefix), sources) as draft:
        drafted = PreTrainedTokenizer.save_pretrained(tokenizer, draft, filename_prefix=filename_prefix, **kwargs)
    if push_to_hub:
        kwargs.setdefault("repo_id", target.resolve().name)
        with TemporaryDirectory() as copy:
            PreTrainedTokenizer.save_pretrained(tokenizer, copy, None, filename_prefix, push_to_hub=True, **kwargs)
    return tuple(str(target / Path(path).relative_to(draft)) for path in drafted)


def write_own_files(
    tokenizer: "BaseTokenizer", save_directory: StrPath, file_names: tuple[str, ...], filename_prefix: str | None
) -> tuple[str, ...]:
    """Complete a folder in which transformers has written its part of the configuration, which is `file_names[0]`."""
    prefix, schema = _format_prefix(filename_prefix), tokenizer._schema
    config_path = Path(file_names[0])
    config = json.loads(config_path.read_bytes())
    options = (*SAVED_OPTIONS, *tokenizer.SPECIAL_TOKENS_ATTRIBUTES, "special_tokens_pattern", "trim_offsets")
    config |= {name: getattr(tokenizer, name) for name in options}
    files = {schema.file_names[key]: content for key, content in tokenizer._files().items()}
    recorded = canary.record(partial(encode_canary, tokenizer), type(tokenizer).__name__, tokenizer._engine.packages)

    obstacle, overrides = None, {}
    try:
        plain = _build_plain_file(tokenizer, recorded)
    except NoPlainEquivalent as error:
        obstacle = error.reason
    else:
        files[PLAIN_FILE] = plain.text.encode()
        overrides = {"tokenizer_class": schema.class_name} | _adapt_to_stock_class(config, plain)
    config |= without_package.build_config(schema.class_name, is_plain=obstacle is None)
    config["tokplug"] = {
        "format": FORMAT,
        "settings": tokenizer._settings(),
        "sha256": {name: folder.compute_checksum(content) for name, content in files.items()},
        "chat_templates": chat_templates.list_non_empty(Path(save_directory), prefix),
        "probe": recorded,
        "overrides": overrides,
    }
    config_path.write_text(json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False) + "\n", "utf-8")

    contents = {prefix + name: content for name, content in files.items()}
    contents[prefix + README_FILE] = without_package.build_readme(schema.class_name, obstacle).encode()
    contents[SHIM_FILE] = without_package.build_shim([schema.class_name], is_plain=obstacle is None).encode()
    for name, content in contents.items():
        Path(save_directory, name).write_bytes(content)
    return (*file_names, *(str(Path(save_directory, name)) for name in contents))


def _build_plain_file(tokenizer: "BaseTokenizer", recorded: JsonObject) -> Plain:
    """Give the tokenizer.json with which a stock class gives this tokenizer's ids, or raise `NoPlainEquivalent`."""
    if ordinary := sorted(set(tokenizer.all_special_tokens) - tokenizer.added_tokens_encoder.keys()):
        raise NoPlainEquivalent(f"a stock class would make the ordinary token {ordinary[0]!r} a special one")
    plain = tokenizer._convert_to_plain()
    if canary.has_moved(recorded, lambda text: plain.tokenizer.encode(text, add_special_tokens=False).ids):
        raise NoPlainEquivalent(f"the class {type(tokenizer).__name__} changes the ids in Python")
    return plain


def _adapt_to_stock_class(config: JsonObject, plain: Plain) -> JsonObject:
    """Edit a configuration so that a stock class follows the plain file. Return the values that we read instead."""
    # transformers 4 fails on a list under the newer name, and transformers 5 takes both. `is_ours` relies on this.
    config["additional_special_tokens"] = config.pop("extra_special_tokens")
    # A converted SentencePiece model finds its added tokens after normalizing, and a stock class would undo that.
    ours = config["added_tokens_decoder"]
    added = plain.tokenizer.get_added_tokens_decoder()
    config["added_tokens_decoder"] = {str(index): token.__getstate__() for index, token in added.items()}
    return {} if config["added_tokens_decoder"] == ours else {"added_tokens_decoder": ours}


def _list_wrapped_files(name_or_path: str) -> list[Path]:
    """List the stock files that a tokenizer was made from. One of ours may be saved back to its own folder."""
    source = Path(name_or_path)
    if not name_or_path or not source.is_dir():
        return [source] if source.is_file() else []
    # transformers does not record the `subfolder` that it loaded from, so without a tokenizer here it may be any.
    has_tokenizer = (source / CONFIG_FILE).exists() or (source / PLAIN_FILE).exists()
    candidates = [source] if has_tokenizer else [path.parent for path in source.glob(f"*/{CONFIG_FILE}")]
    return [path / name for path in candidates if _is_stock_folder(path) for name in (CONFIG_FILE, PLAIN_FILE)]


def _is_stock_folder(path: Path) -> bool:
    try:
        return not folder.is_ours(read_json_object(path / CONFIG_FILE))
    except ValueError:  # a save there was cut off
        return False


def encode_canary(tokenizer: "BaseTokenizer", text: str) -> list[int]:
    """Encode a canary text through the public methods, since those are what a user's subclass overrides."""
    if tokenizer._engine.is_random:  # a sample would not come again
        tokenizer = tokenizer.without_sampling()
    called = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
    encoded = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    return called if encoded == called else [*called, *encoded]


def remove_stale_files(commit: CommitInfo, working_dir: StrPath, repo_id: str, **kwargs: Any) -> CommitInfo:
    """Delete an earlier tokenizer's files from a repository, in a second commit. A push only adds files."""
    if not Path(working_dir, CONFIG_FILE).exists():
        return commit  # with a filename_prefix, the earlier tokenizer has not been replaced
    api = hub.hf_api()
    location = {"revision": commit.pr_revision or kwargs.get("revision"), "token": kwargs.get("token")}
    names = [name for name in api.list_repo_files(repo_id, **location) if not Path(working_dir, name).exists()]
    stale = [CommitOperationDelete(name) for name in names if name in OWN_FILES or chat_templates.is_template(name)]
    if not stale:
        return commit
    return api.create_commit(repo_id, stale, commit_message="Remove the old tokenizer's files", **location)


def _format_prefix(filename_prefix: str | None) -> str:
    return f"{filename_prefix}-" if filename_prefix else ""
