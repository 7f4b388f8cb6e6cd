"""`save_pretrained` and `from_pretrained`, with the workarounds that make `AutoTokenizer` open ours or nothing."""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from transformers.tokenization_python import PreTrainedTokenizer

from hf_tokplug.engines.base import Engine
from hf_tokplug.files import JsonObject
from hf_tokplug.formats import folder, probe
from hf_tokplug.formats.folder import CONFIG_FILE, Schema
from hf_tokplug.hf.options import REBUILDING_OPTIONS, SAVED_OPTIONS, is_stock_option

_SHIM = "tokenization_tokplug"


class SavedTokenizer(PreTrainedTokenizer):
    """Saving and loading. A subclass has a schema, which names its constructor's arguments and its files."""

    _schema: ClassVar[Schema]
    _engine: Engine

    def _settings(self) -> JsonObject:
        """The constructor's small arguments, defaults included."""
        return {name: getattr(self, name) for name in self._schema.setting_names}

    def _files(self) -> dict[str, bytes]:
        """The large ones, by their keys in the schema."""
        return {}

    @classmethod
    def _read_files(cls, files: Mapping[str, bytes]) -> dict[str, object]:
        """The constructor's arguments from `_files`."""
        return {name: json.loads(content) for name, content in files.items()}

    @classmethod
    def _argument_names(cls) -> list[str]:
        return [*cls._schema.setting_names, *cls._schema.required_files, "model"]

    def _probe_ids(self, text: str) -> list[int]:
        """Through the public methods, since those are what a user's subclass overrides."""
        called = self(text, add_special_tokens=False, verbose=False)["input_ids"]
        encoded = self.encode(text, add_special_tokens=False, verbose=False)
        return called if encoded == called else [*called, *encoded]

    # Saving.

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoTokenizer") -> None:
        """Does nothing: after a load with `trust_remote_code`, the stock method makes saving copy our source files."""

    def save_pretrained(self, save_directory: str | PathLike[str], *args: Any, **kwargs: Any) -> tuple[str, ...]:
        """Save to a folder that `AutoTokenizer` opens.

        Args:
            save_directory: The folder, which is made if it does not exist.
            *args, **kwargs: As in transformers.

        Returns:
            The paths of the files written.
        """
        if Path(save_directory).is_file():  # the stock method only logs this
            raise NotADirectoryError(f"Cannot save a tokenizer to {save_directory}: it is a file, not a folder.")
        # These may refuse, and then the folder stays as it was.
        self._settings()
        self._files()
        return super().save_pretrained(save_directory, *args, **kwargs)

    def save_chat_templates(
        self, save_directory: str, tokenizer_config: JsonObject, filename_prefix: str | None, save_jinja_files: bool
    ) -> tuple[JsonObject, list[str]]:
        """The first step of saving that writes. From here to the last, the folder is plainly ours and unfinished."""
        ours = {
            "tokenizer_class": self._schema.class_name,
            # Without auto_map, AutoTokenizer ignores tokenizer_class beside many model types.
            "auto_map": {"AutoTokenizer": [f"{_SHIM}.{self._schema.class_name}", None]},
            # A file that does not exist, so that no stock class reads a tokenizer.json left over in the folder.
            "fast_tokenizer_files": ["tokenizer.0.json"],
        }
        Path(save_directory, _prefix(filename_prefix) + CONFIG_FILE).write_bytes(folder.to_json_bytes(ours))
        return super().save_chat_templates(save_directory, tokenizer_config | ours, filename_prefix, save_jinja_files)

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

        # Loading takes any chat template that it finds, also that of a tokenizer saved here before.
        written = set(map(Path, file_names))
        for pattern in (f"{prefix}chat_template.jinja", f"{prefix}additional_chat_templates/*.jinja"):
            for path in set(Path(save_directory).glob(pattern)) - written:
                path.unlink()

        config_path = Path(file_names[0])
        config = json.loads(config_path.read_bytes())
        config |= {name: getattr(self, name) for name in (*SAVED_OPTIONS, *self.SPECIAL_TOKENS_ATTRIBUTES)}
        config["special_tokens_pattern"] = self.special_tokens_pattern
        config["tokenizer_class"] = self._schema.class_name
        config["tokplug"] = folder.our_entry(self._settings(), files, self._record_probe())
        config_path.write_text(json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False) + "\n", "utf-8")
        return (*file_names, *(str(Path(save_directory, name)) for name in contents))

    def _record_probe(self) -> JsonObject | None:
        if self._engine.is_random:
            return None
        return probe.record(self._probe_ids, type(self).__name__, self._engine.packages)

    # Loading.

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | PathLike[str], *args: Any, **kwargs: Any) -> Self:
        """Open a saved tokenizer, of this release or an earlier one.

        Args:
            pretrained_model_name_or_path: A folder or a Hub name.
            *args, **kwargs: As in transformers, and settings that replace the saved ones. With `check_ids=False` a
                tokenizer opens even if it gives other ids than when it was saved.

        Returns:
            The tokenizer.
        """
        try:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        except json.JSONDecodeError as error:  # the other files have checksums
            raise folder.damaged(pretrained_model_name_or_path, f"{CONFIG_FILE} is not valid JSON ({error})") from None

    @classmethod
    def _from_pretrained(
        cls, resolved_files: dict[str, str | None], source: str, *args: Any, check_ids: bool = True, **kwargs: Any
    ) -> Self:
        """Called once transformers has found or downloaded the files."""
        config = folder.read_config(resolved_files.get("tokenizer_config_file"), cls._schema, source)
        settings = config["tokplug"]["settings"]
        cls._check_overrides(kwargs, settings.get("source_options", {}))
        saved = settings | cls._read_files(folder.read_files(resolved_files, config, cls._schema, source))
        stock_files = {
            key: path for key, path in resolved_files.items() if key.startswith(("tokenizer_config", "chat_"))
        }
        stock_loader = super()._from_pretrained

        def build(overrides: Mapping[str, object]) -> Self:
            # A name given to a token that was never added must not add it now: that would change ids.
            only_named = {
                name: text for name, text in cls._named_but_not_added(config).items() if name not in overrides
            }
            arguments = {**saved, **dict.fromkeys(only_named), **overrides}
            tokenizer = stock_loader(dict(stock_files), source, *args, **arguments)
            for name, content in only_named.items():
                setattr(tokenizer, name, content)
            return tokenizer

        tokenizer = build(kwargs)
        recorded = config["tokplug"]["probe"]
        if check_ids and recorded and cls._is_as_saved(kwargs) and probe.has_moved(recorded, tokenizer._probe_ids):
            # An option such as pad_token="!" moves ids too, and the caller asked for that.
            without_options = build({name: value for name, value in kwargs.items() if not is_stock_option(name)})
            if probe.has_moved(recorded, without_options._probe_ids):
                raise probe.refusal(recorded, cls.__name__, source)
        return tokenizer

    @classmethod
    def _is_as_saved(cls, overrides: Mapping[str, object]) -> bool:
        return overrides.keys().isdisjoint(cls._argument_names())

    @classmethod
    def _named_but_not_added(cls, config: JsonObject) -> dict[str, str]:
        added = {token["content"] for token in config["added_tokens_decoder"].values()}
        named = {name: config.get(name) for name in cls.SPECIAL_TOKENS_ATTRIBUTES}
        return {name: content for name, content in named.items() if content and content not in added}

    @classmethod
    def _check_overrides(cls, overrides: Mapping[str, object], source_options: JsonObject) -> None:
        """Refuse what `convert_to_native_format` would drop although the caller meant it."""
        ours = cls._argument_names()
        for name, value in overrides.items():
            if name in REBUILDING_OPTIONS and bool(value) != bool(source_options.get(name)):
                raise ValueError(f"{name} cannot change a saved tokenizer. Pass it to SubwordTokenizer.wrap instead.")
            if name not in ours and (meant := get_close_matches(name, ours, n=1, cutoff=0.85)):
                raise TypeError(f"{cls.__name__} has no setting {name!r}. Did you mean {meant[0]!r}?")

    @classmethod
    def convert_to_native_format(cls, **kwargs: object) -> dict[str, object]:
        """The last step of loading. Pipelines pass their model's options here too, so drop what is not ours."""
        ours = cls._argument_names()
        return {name: value for name, value in kwargs.items() if name in ours or is_stock_option(name)}


def _prefix(filename_prefix: str | None) -> str:
    return f"{filename_prefix}-" if filename_prefix else ""
