"""Whether a tokenizer is the one that a hashed model was made for."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

MODEL_TYPE = "tokplug"
MODEL_FORMAT = 1


def settings_of(tokenizer: Any) -> dict[str, Any]:
    if not hasattr(tokenizer, "_for_model"):
        raise ValueError(
            f"A hashed model reads a HashCharTokenizer or a TrigramTokenizer, not a {type(tokenizer).__name__}. "
            "A tokenizer with a vocabulary needs no wrapper: use the backbone's own model class."
        )
    return tokenizer._for_model()


def check_match(tokenizer: Mapping[str, Any], model: Mapping[str, Any], ignore_lexicon: bool = False) -> None:
    """Both sides are given as a model's configuration has them: "tokenizer_settings" and "lexicon"."""
    ours, theirs = ({**side["tokenizer_settings"], **side["tokenizer_settings"]["hash"]} for side in (tokenizer, model))
    for name, value in ours.items():
        if name != "hash" and value != theirs.get(name):
            raise ValueError(
                f"The tokenizer does not match the model: its {name} is {value!r}, the model's {theirs.get(name)!r}."
            )
    if not ignore_lexicon and list(tokenizer["lexicon"]) != list(model["lexicon"]):
        raise ValueError(
            f"The tokenizer does not match the model: its lexicon ({len(tokenizer['lexicon']):,} words) is not the "
            f"model's ({len(model['lexicon']):,}). To swap lexicons, call model.use_lexicon_of(tokenizer)."
        )


def check_saved_model(tokenizer: Mapping[str, Any], config_file: Path) -> None:
    """`check_match` against a config.json, if that is a hashed model's."""
    try:
        model = json.loads(config_file.read_bytes())
        if model.get("model_type") == MODEL_TYPE and model.get("tokplug_format") == MODEL_FORMAT:
            check_match(tokenizer, model)
    except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{config_file} is damaged, so the tokenizer cannot be checked against its model.") from error
