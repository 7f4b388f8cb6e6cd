"""The files that transformers saves beside a vocabulary, which settle what the vocabulary leaves open."""

import json
from collections.abc import Iterable
from pathlib import Path

from tokenizers import AddedToken, Tokenizer

from hf_tokplug.core.files import JsonObject
from hf_tokplug.serialization import chat_templates
from hf_tokplug.serialization.folder import CONFIG_FILE, is_ours

MODEL_CONFIG_FILE = "config.json"
SPECIAL_TOKENS_FILE = "special_tokens_map.json"
ADDED_TOKENS_FILE = "added_tokens.json"


def read_text(path: Path) -> str:
    return path.read_text("utf-8-sig")


def read_json_object(path: Path) -> JsonObject:
    """Read a JSON object, which is empty if there is no such file."""
    try:
        content = json.loads(read_text(path)) if path.is_file() else {}
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} does not hold a JSON object.")
    return content


def read_settings(folder: Path) -> JsonObject:
    """Read the folder's tokenizer_config.json, with what transformers keeps in further files."""
    settings = read_json_object(folder / SPECIAL_TOKENS_FILE) | read_json_object(folder / CONFIG_FILE)
    if "added_tokens_decoder" not in settings:
        listed = read_json_object(folder / ADDED_TOKENS_FILE)
        settings["added_tokens_decoder"] = {index: {"content": content} for content, index in listed.items()}

    paths = chat_templates.find(folder)
    templates = {"default" if path.parent == folder else path.stem: read_text(path) for path in paths}
    if templates:
        settings["chat_template"] = templates["default"] if templates.keys() == {"default"} else templates
    return settings


def names_a_class(folder: Path) -> bool:
    """Tell whether the folder tells `AutoTokenizer` which stock class to open it with."""
    config = read_json_object(folder / CONFIG_FILE)
    if is_ours(config):
        return False
    return "tokenizer_class" in config or "model_type" in read_json_object(folder / MODEL_CONFIG_FILE)


def read_added_tokens(settings: JsonObject) -> dict[int, AddedToken]:
    return {int(index): AddedToken(**token) for index, token in settings["added_tokens_decoder"].items()}


def read_special_tokens(settings: JsonObject, tokenizer: Tokenizer) -> tuple[dict[str, str], list[str]]:
    """Give the tokens that have a role, by role, and the further special tokens, if the tokenizer has them."""

    def present(tokens: Iterable[object]) -> list[str]:
        contents = [token.get("content") if isinstance(token, dict) else token for token in tokens]
        return [text for text in contents if isinstance(text, str) and tokenizer.token_to_id(text) is not None]

    further = settings.get("extra_special_tokens") or settings.get("additional_special_tokens") or []
    roles = {name: value for name, value in settings.items() if name.endswith("_token")}
    if isinstance(further, dict):  # roles of the model's own, such as "image_token"
        roles |= further
        further = settings.get("additional_special_tokens") or []
    present_roles = {role: text for role, token in roles.items() for text in present([token])}
    return present_roles, present(further)
