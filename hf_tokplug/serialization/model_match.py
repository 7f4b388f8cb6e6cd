"""What a hashed model's configuration records of its tokenizer, and whether a given tokenizer is that one."""

import json
from dataclasses import asdict
from pathlib import Path

from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.trigrams import TrigramEngine
from hf_tokplug.serialization.migrations import FORMAT, upgrade_model

MODEL_TYPE = "tokplug"


def describe(engine: HashedEngine) -> JsonObject:
    """Give the values of "tokenizer_settings" and "lexicon" in a model's configuration."""
    # A setting may have come as a NumPy integer.
    hashes = {name: value if isinstance(value, str) else int(value) for name, value in asdict(engine.hashes).items()}
    settings: JsonObject = {"class": "HashCharTokenizer", "hash": hashes, "spelling": engine.spelling}
    if isinstance(engine, TrigramEngine):
        settings["class"] = "TrigramTokenizer"
        settings["pre_tokenizer"] = engine.pre_tokenizer.name
        settings["max_word_length"] = engine.max_word_length
    return {"tokenizer_settings": settings, "lexicon": list(engine.lexicon_words)}


def check_match(engine: HashedEngine, model: JsonObject, ignore_lexicon: bool = False) -> None:
    """Raise a ValueError that names the difference, unless the model with this configuration reads this engine."""
    tokenizer = describe(engine)
    expected = _flatten_settings(model)
    for name, value in _flatten_settings(tokenizer).items():
        if value != expected.get(name):
            raise ValueError(
                f"The tokenizer does not match the model: its {name} is {value!r}, the model's {expected.get(name)!r}."
            )
    if not ignore_lexicon and tokenizer["lexicon"] != list(model["lexicon"]):
        raise ValueError(
            f"The tokenizer does not match the model: its lexicon ({len(tokenizer['lexicon']):,} words) is not the "
            f"model's ({len(model['lexicon']):,}). To swap lexicons, call model.use_lexicon_of(tokenizer)."
        )
    ids = {token.content: index for index, token in engine.added_tokens.items()}
    for content, index in model.get("added_tokens", {}).items():
        found = engine.added_tokens.get(index)
        if ids.get(content, index) != index or (found is not None and found.content != content):
            raise ValueError(
                f"The tokenizer does not match the model, for which the added token {content!r} has the id {index}. "
                "Use the tokenizer that was saved with the model, or add the tokens in the same order."
            )


def check_saved_model(engine: HashedEngine, config_file: Path) -> None:
    """Check a tokenizer against a config.json, if that is a hashed model's in a format that this release reads."""
    try:
        model = json.loads(config_file.read_bytes())
        if model.get("model_type") == MODEL_TYPE and model.get("tokplug_format") in range(1, FORMAT + 1):
            check_match(engine, upgrade_model(model))
    except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{config_file} is damaged, so the tokenizer cannot be checked against its model.") from error


def _flatten_settings(description: JsonObject) -> JsonObject:
    settings = dict(description["tokenizer_settings"])
    hashes = settings.pop("hash")
    return settings | hashes
