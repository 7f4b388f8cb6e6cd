"""`save_pretrained`, with the workarounds that make `AutoTokenizer` open our tokenizer or nothing."""

import json
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from huggingface_hub import CommitInfo, CommitOperationDelete
from transformers.utils import hub

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.base import Engine
from hf_tokplug.hf.compatibility import BridgedTokenizer
from hf_tokplug.hf.options import SAVED_OPTIONS
from hf_tokplug.serialization import canary, chat_templates, folder
from hf_tokplug.serialization.folder import CONFIG_FILE, Schema
from hf_tokplug.serialization.staging import move_in, staging_folder

_SHIM = "tokenization_tokplug"


class SavingTokenizer(BridgedTokenizer):
    """A subclass has a schema, which names its constructor's arguments and its files."""

    _schema: ClassVar[Schema]
    _engine: Engine

    def _settings(self) -> JsonObject:
        """The constructor's small arguments, defaults included."""
        return {name: getattr(self, name) for name in self._schema.setting_names}

    def _files(self) -> dict[str, bytes]:
        """The large ones, by their keys in the schema."""
        return {}

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoTokenizer") -> None:
        """Do nothing. After a load with `trust_remote_code`, the stock method would make saving copy our source files.

        Args:
            auto_class: Ignored.
        """

    def save_pretrained(
        self,
        save_directory: str | PathLike[str],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """Save to a folder that `AutoTokenizer` opens. If that fails, a tokenizer that was there still loads.

        Args:
            save_directory: The folder, which is made if it does not exist.
            legacy_format: Ignored, since there is only one format to write.
            filename_prefix: What to put before the names of the files, with a hyphen.
            push_to_hub: Whether to upload the tokenizer too, by default to a repository with the folder's name.
            **kwargs: As in transformers, such as `repo_id` and `token` for the upload.

        Returns:
            The paths of the files written.

        Raises:
            NotADirectoryError: `save_directory` is a file.
            ValueError: A part of the tokenizer cannot be saved. The message says which.
        """
        target = Path(save_directory)
        if target.is_file():  # the stock method only logs this
            raise NotADirectoryError(f"Cannot save a tokenizer to {save_directory}: it is a file, not a folder.")
        # These may refuse, and then no folder is made.
        self._settings()
        self._files()
        prefix = _prefix(filename_prefix)
        with staging_folder(target) as staging:
            staged = super().save_pretrained(staging, legacy_format, filename_prefix, **kwargs)
            unfinished = folder.to_json_bytes(self._keys_for_auto_tokenizer())
            move_in(staging, target, prefix + CONFIG_FILE, unfinished, stale=chat_templates.find(target, prefix))
        if push_to_hub:
            kwargs.setdefault("repo_id", target.resolve().name)
            with TemporaryDirectory() as copy:
                super().save_pretrained(copy, legacy_format, filename_prefix, push_to_hub=True, **kwargs)
        return tuple(str(target / Path(path).relative_to(staging)) for path in staged)

    def _save_pretrained(
        self,
        save_directory: str,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        """Called once transformers has written its own part of the configuration, which is `file_names[0]`."""
        prefix = _prefix(filename_prefix)
        files = {self._schema.file_names[key]: content for key, content in self._files().items()}
        contents = {prefix + name: content for name, content in files.items()}
        contents[f"{_SHIM}.py"] = f"from hf_tokplug import {self._schema.class_name}  # noqa: F401\n".encode()
        for name, content in contents.items():
            Path(save_directory, name).write_bytes(content)

        config_path = Path(file_names[0])
        config = json.loads(config_path.read_bytes())
        options = (*SAVED_OPTIONS, *self.SPECIAL_TOKENS_ATTRIBUTES, "special_tokens_pattern", "trim_offsets")
        config |= {name: getattr(self, name) for name in options}
        config |= self._keys_for_auto_tokenizer()
        templates = chat_templates.names_to_record(Path(save_directory), prefix)
        config["tokplug"] = folder.our_entry(self._settings(), files, templates, self._record_probe())
        config_path.write_text(json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False) + "\n", "utf-8")
        return (*file_names, *(str(Path(save_directory, name)) for name in contents))

    def _keys_for_auto_tokenizer(self) -> JsonObject:
        return {
            "tokenizer_class": self._schema.class_name,
            # Without auto_map, AutoTokenizer ignores tokenizer_class beside many model types.
            "auto_map": {"AutoTokenizer": [f"{_SHIM}.{self._schema.class_name}", None]},
            # Where it does not know our class, it builds a stock one from any vocabulary that is left in the folder.
            # The first key hides a tokenizer.json, and every stock class refuses the second, which names a method.
            "fast_tokenizer_files": ["tokenizer.0.json"],
            "from_pretrained": "Import hf_tokplug first, or pass trust_remote_code=True.",
        }

    def _record_probe(self) -> JsonObject | None:
        return canary.record(self._probe_ids, type(self).__name__, self._engine.packages)

    def _probe_ids(self, text: str) -> list[int]:
        """Through the public methods, since those are what a user's subclass overrides."""
        called = self(text, add_special_tokens=False, verbose=False)["input_ids"]
        encoded = self.encode(text, add_special_tokens=False, verbose=False)
        return called if encoded == called else [*called, *encoded]

    def _upload_modified_files(self, working_dir: str, repo_id: str, *args: Any, **kwargs: Any) -> CommitInfo:
        """Every push ends here. It only adds files, so a second commit removes the chat templates of an earlier one."""
        commit = super()._upload_modified_files(working_dir, repo_id, *args, **kwargs)
        api = hub.hf_api()
        place = {"revision": commit.pr_revision or kwargs.get("revision"), "token": kwargs.get("token")}
        templates = filter(chat_templates.is_template, api.list_repo_files(repo_id, **place))
        stale = [CommitOperationDelete(name) for name in templates if not Path(working_dir, name).exists()]
        if not stale:
            return commit
        return api.create_commit(repo_id, stale, commit_message="Remove the old tokenizer's chat templates", **place)


def _prefix(filename_prefix: str | None) -> str:
    return f"{filename_prefix}-" if filename_prefix else ""
