"""`from_pretrained`, which opens the tokenizer that was saved, or says why it cannot."""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, Self

from hf_tokplug.core.files import JsonObject
from hf_tokplug.hf.options import NOT_IN_LOADING, REBUILDING_OPTIONS, advice_for, is_stock_option
from hf_tokplug.hf.saving import SavingTokenizer
from hf_tokplug.serialization import canary, chat_templates, folder
from hf_tokplug.serialization.folder import CONFIG_FILE


class LoadingTokenizer(SavingTokenizer):
    """Checks a folder and the caller's keywords, and then lets transformers build the tokenizer."""

    @classmethod
    def _read_files(cls, files: Mapping[str, bytes]) -> dict[str, object]:
        """The constructor's arguments from `_files`."""
        return {name: json.loads(content) for name, content in files.items()}

    @classmethod
    def _argument_names(cls) -> list[str]:
        return [*cls._schema.setting_names, *cls._schema.required_files, "model"]

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | PathLike[str], *args: Any, **kwargs: Any) -> Self:
        """Open a saved tokenizer, of this release or an earlier one.

        Args:
            pretrained_model_name_or_path: A folder or a Hub name.
            *args: As in transformers.
            **kwargs: Those of transformers, such as `revision`, and settings that replace the saved ones. With
                `check_ids=False` a tokenizer opens even if it gives other ids than when it was saved.

        Returns:
            The tokenizer.

        Raises:
            OSError: There is no such folder or repository, or it holds no saved tokenizer.
            TypeError: A keyword is a misspelled setting, or one that loading cannot apply.
            ValueError: The folder is damaged, holds another class or a newer format, or the tokenizer gives other ids
                than when it was saved. The message names the cause.

        Examples:
            >>> from tempfile import TemporaryDirectory
            >>> from hf_tokplug import ByteTokenizer
            >>> with TemporaryDirectory() as saved:
            ...     files = ByteTokenizer().save_pretrained(saved)
            ...     ByteTokenizer.from_pretrained(saved, model_max_length=64).model_max_length
            64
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
        config_path = Path(str(resolved_files["tokenizer_config_file"]))
        if "chat_template" not in kwargs:
            chat_templates.check(config_path.parent, config["tokplug"]["chat_templates"], source)
        stock_files = {"tokenizer_config_file": str(config_path), **_template_files(config_path.parent)}
        stock_loader = super()._from_pretrained

        def build(overrides: Mapping[str, object]) -> Any:  # `Self`, which a type checker cannot bind here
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
        if check_ids and recorded and cls._is_as_saved(kwargs) and canary.has_moved(recorded, tokenizer._probe_ids):
            # An option such as pad_token="!" moves ids too, and the caller asked for that.
            without_options = build({name: value for name, value in kwargs.items() if not is_stock_option(name)})
            if canary.has_moved(recorded, without_options._probe_ids):
                raise canary.refusal(recorded, cls.__name__, source)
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
                raise ValueError(f"{name} cannot change a saved tokenizer. {advice_for(name, cls._schema.class_name)}")
            if name in NOT_IN_LOADING and name not in ours and (value or name == "add_special_tokens"):
                raise TypeError(f"{name} is no option of from_pretrained. {advice_for(name, cls._schema.class_name)}")
            if name not in ours and (meant := get_close_matches(name, ours, n=1, cutoff=0.85)):
                raise TypeError(f"{cls.__name__} has no setting {name!r}. Did you mean {meant[0]!r}?")

    @classmethod
    def convert_to_native_format(cls, **kwargs: object) -> dict[str, object]:
        # The last step of loading. Pipelines pass their model's options here too, so drop what is not ours.
        ours = cls._argument_names()
        return {name: value for name, value in kwargs.items() if name in ours or is_stock_option(name)}


def _template_files(saved_folder: Path) -> dict[str, str]:
    """By transformers' keys. Its own search misses the further templates of a `subfolder`."""
    files = {}
    for path in chat_templates.find(saved_folder):
        name = "file" if path.parent == saved_folder else path.stem
        files[f"chat_template_{name}"] = str(path)
    return files
