"""What `from_pretrained` does once the files are at hand: it builds the tokenizer that was saved, or says why not."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hf_tokplug.core.files import JsonObject
from hf_tokplug.hf.edge_tokens import EDGE_OPTIONS, choose_pattern
from hf_tokplug.hf.options import check_loading_options, is_stock_option
from hf_tokplug.hf.saving import encode_canary
from hf_tokplug.serialization import canary, chat_templates, folder

if TYPE_CHECKING:
    from hf_tokplug.hf.base import BaseTokenizer

Tokenizer = TypeVar("Tokenizer", bound="BaseTokenizer")


def load_saved(
    cls: type[Tokenizer],
    stock_load: Callable[..., Tokenizer],
    resolved_files: Mapping[str, str | None],
    source: str,
    check_ids: bool,
    is_pipeline: bool,
    options: Mapping[str, Any],
) -> Tokenizer:
    """Check a folder and the caller's options, and then let transformers build the tokenizer.

    Args:
        cls: The class to build.
        stock_load: transformers' `_from_pretrained`, which takes the stock files and the constructor's keywords.
        resolved_files: The local path of each file, by its key in `vocab_files_names`.
        source: The folder or Hub name, for error messages.
        check_ids: Whether to refuse a tokenizer that gives other ids than when it was saved.
        is_pipeline: Whether the options include those of a pipeline's model.
        options: The caller's keywords, which replace the saved ones.
    """
    schema = cls._schema
    config = folder.read_config(resolved_files.get("tokenizer_config_file"), schema, source)
    settings = config["tokplug"]["settings"]
    edge_options = {name: options[name] for name in EDGE_OPTIONS if name in options}
    options = {name: value for name, value in options.items() if name not in EDGE_OPTIONS}
    source_options = settings.get("source_options", {})
    check_loading_options(options, schema.class_name, cls._list_arguments(), source_options, is_pipeline)

    saved = cls._read_saved(settings, folder.read_files(resolved_files, config, schema, source))
    # transformers reads the file itself, so it knows nothing of upgrades and overrides.
    saved |= {name: config[name] for name in ("trim_offsets", "added_tokens_decoder")}
    config_path = Path(str(resolved_files["tokenizer_config_file"]))
    if "chat_template" not in options:
        chat_templates.check(config_path.parent, config["tokplug"]["chat_templates"], source)
    stock_files = {"tokenizer_config_file": str(config_path), **_find_template_files(config_path.parent)}
    plain_roles = _find_roles_of_plain_tokens(config, cls.SPECIAL_TOKENS_ATTRIBUTES)

    def build(overrides: Mapping[str, object]) -> Tokenizer:
        # The constructor would add these tokens, which would change ids. So they get their roles afterwards.
        later = {role: token for role, token in plain_roles.items() if role not in overrides}
        tokenizer = stock_load(dict(stock_files), **{**saved, **dict.fromkeys(later), **overrides})
        for role, token in later.items():
            setattr(tokenizer, role, token)
        return tokenizer

    tokenizer = build(options)
    recorded = config["tokplug"]["probe"]
    is_checked = check_ids and recorded and options.keys().isdisjoint(cls._list_arguments())
    if is_checked and canary.has_moved(recorded, partial(encode_canary, tokenizer)):
        # An option such as pad_token="!" moves ids too, and the caller asked for that.
        as_saved = build({name: value for name, value in options.items() if not is_stock_option(name)})
        if canary.has_moved(recorded, partial(encode_canary, as_saved)):
            raise canary.build_error(recorded, cls.__name__, source)
    if edge_options:
        single, _ = tokenizer._templates()
        tokenizer.special_tokens_pattern = choose_pattern(tokenizer, single, edge_options)
    return tokenizer


def _find_roles_of_plain_tokens(config: JsonObject, roles: list[str]) -> dict[str, str]:
    """Find the roles, such as `pad_token`, that an ordinary token of the vocabulary has, and no added token."""
    added = {token["content"] for token in config["added_tokens_decoder"].values()}
    return {role: config[role] for role in roles if config.get(role) and config[role] not in added}


def _find_template_files(saved_folder: Path) -> dict[str, str]:
    """List the chat templates by transformers' keys. Its own search misses the further templates of a `subfolder`."""
    files = {}
    for path in chat_templates.find(saved_folder):
        name = "file" if path.parent == saved_folder else path.stem
        files[f"chat_template_{name}"] = str(path)
    return files
