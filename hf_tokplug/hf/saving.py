"""`save_pretrained`, with the workarounds that make `AutoTokenizer` open our tokenizer or nothing."""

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
from hf_tokplug.serialization import canary, chat_templates, folder
from hf_tokplug.serialization.folder import SHIM_FILE
from hf_tokplug.serialization.old_files import find_tokenizer_files
from hf_tokplug.serialization.staging import saving_to

if TYPE_CHECKING:
    from hf_tokplug.hf.base import BaseTokenizer


def save_tokenizer(
    tokenizer: "BaseTokenizer", save_directory: StrPath, filename_prefix: str | None, push_to_hub: bool, **kwargs: Any
) -> tuple[str, ...]:
    """Replace the tokenizer in a folder, and return the paths of the new files."""
    target = Path(save_directory)
    with saving_to(target, replaces=partial(find_tokenizer_files, prefix=_prefix(filename_prefix))) as draft:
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
    prefix, schema = _prefix(filename_prefix), tokenizer._schema
    files = {schema.file_names[key]: content for key, content in tokenizer._files().items()}
    contents = {prefix + name: content for name, content in files.items()}
    contents[SHIM_FILE] = f"from hf_tokplug import {schema.class_name}  # noqa: F401\n".encode()
    for name, content in contents.items():
        Path(save_directory, name).write_bytes(content)

    config_path = Path(file_names[0])
    config = json.loads(config_path.read_bytes())
    options = (*SAVED_OPTIONS, *tokenizer.SPECIAL_TOKENS_ATTRIBUTES, "special_tokens_pattern", "trim_offsets")
    config |= {name: getattr(tokenizer, name) for name in options}
    config |= _keys_for_auto_tokenizer(schema.class_name)
    templates = chat_templates.names_to_record(Path(save_directory), prefix)
    recorded = canary.record(partial(encode_canary, tokenizer), type(tokenizer).__name__, tokenizer._engine.packages)
    config["tokplug"] = folder.our_entry(tokenizer._settings(), files, templates, recorded)
    config_path.write_text(json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False) + "\n", "utf-8")
    return (*file_names, *(str(Path(save_directory, name)) for name in contents))


def encode_canary(tokenizer: "BaseTokenizer", text: str) -> list[int]:
    """Encode a canary text through the public methods, since those are what a user's subclass overrides."""
    if tokenizer._engine.is_random:  # a sample would not come again
        tokenizer = tokenizer.without_sampling()
    called = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
    encoded = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    return called if encoded == called else [*called, *encoded]


def remove_stale_files(commit: CommitInfo, working_dir: StrPath, repo_id: str, **kwargs: Any) -> CommitInfo:
    """Delete an earlier tokenizer's chat templates from a repository. A push only adds files."""
    api = hub.hf_api()
    place = {"revision": commit.pr_revision or kwargs.get("revision"), "token": kwargs.get("token")}
    templates = filter(chat_templates.is_template, api.list_repo_files(repo_id, **place))
    stale = [CommitOperationDelete(name) for name in templates if not Path(working_dir, name).exists()]
    if not stale:
        return commit
    return api.create_commit(repo_id, stale, commit_message="Remove the old tokenizer's chat templates", **place)


def _keys_for_auto_tokenizer(class_name: str) -> JsonObject:
    return {
        "tokenizer_class": class_name,
        # Without auto_map, AutoTokenizer ignores tokenizer_class beside many model types.
        "auto_map": {"AutoTokenizer": [f"{Path(SHIM_FILE).stem}.{class_name}", None]},
        # Where it does not know our class, it builds a stock one from any vocabulary that is left in the folder.
        # The first key hides a tokenizer.json, and every stock class refuses the second, which names a method.
        "fast_tokenizer_files": ["tokenizer.0.json"],
        "from_pretrained": "Import hf_tokplug first, or pass trust_remote_code=True.",
    }


def _prefix(filename_prefix: str | None) -> str:
    return f"{filename_prefix}-" if filename_prefix else ""
