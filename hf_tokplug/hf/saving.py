"""The saved folder, and the workarounds that make `AutoTokenizer` open it as ours or not at all.

`tokenizer_config.json` holds transformers' usual options, and under "tokplug" the format version, every setting of
ours, and a checksum for each further file. So a damaged or half-written folder is refused and never gives other ids.
"""

import hashlib
import json
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar

from transformers.tokenization_python import PreTrainedTokenizer

FORMAT = 1
CONFIG_FILE = "tokenizer_config.json"
_SHIM = "tokenization_tokplug"

# What transformers' base class reads. It ignores every other keyword in silence.
_SAVED_OPTIONS = (
    "model_max_length",
    "padding_side",
    "truncation_side",
    "model_input_names",
    "clean_up_tokenization_spaces",
    "split_special_tokens",
    "extra_special_tokens",
    "chat_control_tokens",
    "sanitize_control_tokens",
    "response_template",
)
COPIED_OPTIONS = (*_SAVED_OPTIONS, "chat_template")
_OTHER_OPTIONS = (
    "added_tokens_decoder",
    "additional_special_tokens",
    "model_specific_special_tokens",
    "name_or_path",
    "processor_class",
    "special_tokens_pattern",
    "verbose",
)
# Stock classes rebuild their model from these. Ours would go on giving the same ids.
REBUILDING_OPTIONS = ("add_prefix_space", "do_lower_case", "strip_accents", "add_bos_token", "add_eos_token")


def is_stock_option(name: str) -> bool:
    is_token = name.endswith("_token") and name not in REBUILDING_OPTIONS
    return is_token or name in COPIED_OPTIONS or name in _OTHER_OPTIONS


def to_json_bytes(value: Any) -> bytes:
    """One line, so that a change of line ends (by git, say) leaves the checksum alone."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


class SavedTokenizer(PreTrainedTokenizer):
    """Saving and loading. A subclass names its constructor's arguments, and says which are files of their own."""

    _setting_names: ClassVar[tuple[str, ...]] = ()
    vocab_files_names: ClassVar[dict[str, str]] = {}
    _required_files: ClassVar[tuple[str, ...]] = ()

    def _settings(self) -> dict[str, Any]:
        """The constructor's small arguments, defaults included."""
        return {name: getattr(self, name) for name in self._setting_names}

    def _files(self) -> dict[str, bytes]:
        """The large ones, by their keys in `vocab_files_names`."""
        return {}

    @classmethod
    def _read_files(cls, files: Mapping[str, bytes]) -> dict[str, Any]:
        """The constructor's arguments from `_files`."""
        return {name: json.loads(content) for name, content in files.items()}

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoTokenizer") -> None:
        """Does nothing: after a load with `trust_remote_code`, the stock method makes saving copy our source files."""

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> tuple[str, ...]:
        if Path(save_directory).is_file():  # the stock method only logs this
            raise NotADirectoryError(f"Cannot save a tokenizer to {save_directory}: it is a file, not a folder.")
        self._files()  # it may refuse, and then the folder stays as it was
        return super().save_pretrained(save_directory, *args, **kwargs)

    def save_chat_templates(
        self, save_directory: Any, tokenizer_config: dict[str, Any], filename_prefix: str | None, save_jinja_files: bool
    ) -> Any:
        """The first step of saving that writes. From here to the last, the folder is plainly ours and unfinished."""
        class_name = self._saved_class().__name__
        ours = {
            "tokenizer_class": class_name,
            # Without auto_map, AutoTokenizer ignores tokenizer_class beside many model types.
            "auto_map": {"AutoTokenizer": [f"{_SHIM}.{class_name}", None]},
            # A file that does not exist, so that no stock class reads a tokenizer.json left over in the folder.
            "fast_tokenizer_files": ["tokenizer.0.json"],
        }
        Path(save_directory, _prefix(filename_prefix) + CONFIG_FILE).write_bytes(to_json_bytes(ours))
        return super().save_chat_templates(save_directory, tokenizer_config | ours, filename_prefix, save_jinja_files)

    def _save_pretrained(
        self,
        save_directory: Any,
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        """Called once transformers has written its own part of the configuration, which is `file_names[0]`."""
        files, class_name, prefix = self._files(), self._saved_class().__name__, _prefix(filename_prefix)
        contents = {prefix + self.vocab_files_names[name]: content for name, content in files.items()}
        contents[f"{_SHIM}.py"] = f"from hf_tokplug import {class_name}  # noqa: F401\n".encode()
        for name, content in contents.items():
            Path(save_directory, name).write_bytes(content)

        # Loading takes any chat template that it finds, also that of a tokenizer saved here before.
        templates = [f"{prefix}chat_template.jinja", f"{prefix}additional_chat_templates/*.jinja"]
        for path in (path for pattern in templates for path in Path(save_directory).glob(pattern)):
            if path not in map(Path, file_names):
                path.unlink()

        config_path = Path(file_names[0])
        config = json.loads(config_path.read_bytes())
        config |= {name: getattr(self, name) for name in (*_SAVED_OPTIONS, *self.SPECIAL_TOKENS_ATTRIBUTES)}
        config["special_tokens_pattern"] = self.special_tokens_pattern
        config["tokenizer_class"] = class_name
        checksums = {self.vocab_files_names[name]: _checksum(content) for name, content in files.items()}
        config["tokplug"] = {"format": FORMAT, "settings": self._settings(), "sha256": checksums}
        config_path.write_text(json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False) + "\n", "utf-8")
        return (*file_names, *(str(Path(save_directory, name)) for name in contents))

    @classmethod
    def _saved_class(cls) -> type:
        """Ours, also for a user's subclass, since the shim imports it from this package."""
        return next(base for base in cls.__mro__ if base.__module__.startswith("hf_tokplug."))

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        except json.JSONDecodeError as error:  # the other files have checksums
            raise _damaged(pretrained_model_name_or_path, f"{CONFIG_FILE} is not valid JSON ({error})") from None

    @classmethod
    def _from_pretrained(cls, resolved_files: dict[str, Any], source: str, *args: Any, **kwargs: Any) -> Any:
        config = cls._read_config(resolved_files.get("tokenizer_config_file"), source)
        cls._check_overrides(kwargs, config["tokplug"]["settings"].get("source_options", {}))
        files = cls._read_checked(resolved_files, config["tokplug"]["sha256"], source)
        # A name given to a token that was never added must not add it now: that would change ids.
        added = {token["content"] for token in config["added_tokens_decoder"].values()}
        names = [name for name in cls.SPECIAL_TOKENS_ATTRIBUTES if name not in kwargs]
        only_named = {name: config[name] for name in names if config.get(name) and config[name] not in added}

        arguments = config["tokplug"]["settings"] | cls._read_files(files) | dict.fromkeys(only_named) | kwargs
        wanted = {name: path for name, path in resolved_files.items() if name.startswith(("tokenizer_config", "chat_"))}
        tokenizer = super()._from_pretrained(wanted, source, *args, **arguments)
        for name, content in only_named.items():
            setattr(tokenizer, name, content)
        return tokenizer

    @classmethod
    def _argument_names(cls) -> list[str]:
        return [*cls._setting_names, *cls._required_files, "model"]

    @classmethod
    def _check_overrides(cls, overrides: Mapping[str, Any], source_options: Mapping[str, Any]) -> None:
        """Refuse what `convert_to_native_format` would drop although the caller meant it."""
        ours = cls._argument_names()
        for name, value in overrides.items():
            if name in REBUILDING_OPTIONS and bool(value) != bool(source_options.get(name)):
                raise ValueError(f"{name} cannot change a saved tokenizer. Pass it to SubwordTokenizer.wrap instead.")
            if name not in ours and (meant := get_close_matches(name, ours, n=1, cutoff=0.85)):
                raise TypeError(f"{cls.__name__} has no setting {name!r}. Did you mean {meant[0]!r}?")

    @classmethod
    def convert_to_native_format(cls, **kwargs: Any) -> dict[str, Any]:
        """The last step of loading. Pipelines pass their model's options here too, so drop what is not ours."""
        ours = cls._argument_names()
        return {name: value for name, value in kwargs.items() if name in ours or is_stock_option(name)}

    @classmethod
    def _read_config(cls, path: str | None, source: str) -> dict[str, Any]:
        if path is None:
            raise FileNotFoundError(f"{source} holds no saved tokenizer: {CONFIG_FILE} is missing.")
        config = json.loads(Path(path).read_bytes())
        if not isinstance(config, dict) or not isinstance(ours := config.get("tokplug"), dict):
            raise ValueError(
                f"{source} was not saved by hf_tokplug, or not to the end: {CONFIG_FILE} has no 'tokplug' entry. "
                "To use another tokenizer, call SubwordTokenizer.wrap."
            )
        if type(version := ours.get("format")) is not int or version < 1:
            raise _damaged(source, f"its format version is {version!r}")
        if version > FORMAT:
            raise ValueError(f"{source} has format {version}, and this hf_tokplug reads up to {FORMAT}. Upgrade it.")
        if config.get("tokenizer_class") != cls._saved_class().__name__:
            raise ValueError(f"{source} holds a {config.get('tokenizer_class')}, not a {cls.__name__}.")

        tables = {"settings": ours, "sha256": ours, "added_tokens_decoder": config}
        missing = [name for name, owner in tables.items() if not isinstance(owner.get(name), dict)]
        missing = missing or [name for name in cls._setting_names if name not in ours["settings"]]
        if missing := missing + [name for name in ["special_tokens_pattern"] if name not in config]:
            raise _damaged(source, f"{CONFIG_FILE} lacks {', '.join(missing)}")
        if unknown := ours["settings"].keys() - cls._setting_names:
            raise ValueError(f"{source} has settings that this hf_tokplug does not know: {', '.join(sorted(unknown))}.")
        _check_added_tokens(config["added_tokens_decoder"], source)
        return config

    @classmethod
    def _read_checked(cls, paths: Mapping[str, Any], checksums: Mapping[str, str], source: str) -> dict[str, bytes]:
        files = {}
        for name, file_name in cls.vocab_files_names.items():
            if file_name in checksums:  # any other is left over from an earlier save
                if paths.get(name) is None:
                    raise _damaged(source, f"{file_name} is missing")
                files[name] = Path(paths[name]).read_bytes()
                if _checksum(files[name]) != checksums[file_name]:
                    raise _damaged(source, f"{file_name} is not the file that was saved")
            elif name in cls._required_files:
                raise _damaged(source, f"{CONFIG_FILE} has no checksum for {file_name}")
        return files


def _check_added_tokens(tokens: Mapping[str, Any], source: str) -> None:
    seen = set()
    for index, token in tokens.items():
        content = token.get("content") if isinstance(token, dict) else None
        if not (index.isdecimal() and isinstance(content, str) and content) or content in seen:
            raise _damaged(source, f"the added token {index!r} in {CONFIG_FILE} needs an id and a content of its own")
        seen.add(content)


def _prefix(filename_prefix: str | None) -> str:
    return f"{filename_prefix}-" if filename_prefix else ""


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _damaged(source: str, cause: str) -> ValueError:
    return ValueError(f"The saved tokenizer in {source} is damaged: {cause}.")
