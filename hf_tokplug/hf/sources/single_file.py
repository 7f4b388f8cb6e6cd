"""From a single vocabulary file to a model and its options."""

from pathlib import Path

from hf_tokplug.batching.added_tokens import as_added_token
from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.model import SubwordModel
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.sentencepiece.model import SentencePieceModel
from hf_tokplug.hf.options import COPIED_OPTIONS
from hf_tokplug.hf.sources.tiktoken_ranks import from_ranks
from hf_tokplug.serialization import settings_files
from hf_tokplug.serialization.vocabulary_files import (
    SENTENCEPIECE_SUFFIXES,
    find_special_token_roles,
    holds_ranks,
    read_ranks,
    read_rust_model,
)

_LLAMA_3_SIZE = 128_000
_NO_SPLIT_PATTERN = "It does not say how to split text. Build a tiktoken.Encoding from it, and wrap that."


def read_file(path: Path) -> tuple[SubwordModel, JsonObject]:
    """Read the file by its format's convention, and by the settings that transformers saved beside it."""
    try:
        if path.suffix in SENTENCEPIECE_SUFFIXES:
            return _read_model_file(path)
        if path.suffix == ".tiktoken":
            raise ValueError(_NO_SPLIT_PATTERN)
        if path.suffix not in (".txt", ".json"):
            raise ValueError("Expected a tokenizer.json, a vocab.txt, a vocab.json or a .model file.")
        settings = settings_files.read_settings(path.parent)
        model, own_options = read_rust_model(path, settings)
        return _apply_settings(model, own_options, settings)
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. {error}") from None


def _read_model_file(path: Path) -> tuple[SubwordModel, JsonObject]:
    content = path.read_bytes()
    if not holds_ranks(content):
        pieces = SentencePieceModel.from_bytes(content)
        return pieces, pieces.find_special_token_roles()

    ranks = read_ranks(content)
    if len(ranks) != _LLAMA_3_SIZE:  # the only vocabulary in this format whose split pattern we know
        raise ValueError(_NO_SPLIT_PATTERN)
    settings = settings_files.read_settings(path.parent)
    return _apply_settings(from_ranks(ranks, settings_files.read_added_tokens(settings)), {}, settings)


def _apply_settings(model: RustModel, own_options: JsonObject, settings: JsonObject) -> tuple[RustModel, JsonObject]:
    """Apply the settings beside a file. They override the file's own options, which override what is usual."""
    tokens = model.added_tokens | settings_files.read_added_tokens(settings)
    model = model.with_added_tokens(dict(sorted(tokens.items())))
    roles, further = settings_files.read_special_tokens(settings, model.tokenizer)
    for content in roles.values():  # transformers makes these special
        tokens.setdefault(model.tokenizer.token_to_id(content), as_added_token(content, special=True))
    model = model.with_added_tokens(dict(sorted(tokens.items())))

    options: JsonObject = find_special_token_roles(model)
    has_type_ids = any(part.type_id for part in model.templates[1])
    if has_type_ids and model.algorithm == "WordPiece":
        options["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    options |= own_options
    options |= {name: settings[name] for name in COPIED_OPTIONS if settings.get(name) is not None}
    return model, options | roles | {"extra_special_tokens": further}
