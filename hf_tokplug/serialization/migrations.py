"""The format version of saved tokenizers and models, and the steps that upgrade an older one as it is read.

To add a setting, give it its old meaning in the step that leads to the format that introduces it. The rest of the
package then reads only the newest format. A step changes the configuration in memory, never the folder.
"""

import copy
from collections.abc import Callable, Mapping
from typing import TypeAlias

from hf_tokplug.core.files import JsonObject

FORMAT = 3
Step: TypeAlias = Callable[[JsonObject], None]


def _tokenizer_1_to_2(config: JsonObject) -> None:
    config["tokplug"]["probe"] = None  # no ids were recorded, so there are none to check
    config["tokplug"]["chat_templates"] = []  # none were recorded, so none can be missed
    config["trim_offsets"] = False
    if config.get("tokenizer_class") in ("HashCharTokenizer", "TrigramTokenizer"):
        config["tokplug"]["settings"]["spelling"] = "packed"
    if config.get("tokenizer_class") in ("SubwordTokenizer", "ByteTokenizer"):
        config["tokplug"]["settings"] |= {
            "dropout": None,  # the model's file then says whether it has any
            "sampling_alpha": None,
            "pad_token_type_id": 0,
            "added_tokens_are_words": False,
            "mend_typos": False,
        }


def _model_1_to_2(config: JsonObject) -> None:
    if isinstance(config.get("tokenizer_settings"), dict):
        config["tokenizer_settings"]["spelling"] = "packed"
    config["added_token_ids"] = None  # it was not recorded which reserved ids are in use
    config["table_width"] = None
    # Only a model whose ids are bytes reads these two.
    config["speller_layers"] = 2
    config["mask_token_id"] = None


def _tokenizer_2_to_3(config: JsonObject) -> None:
    if config.get("tokenizer_class") in ("SubwordTokenizer", "ByteTokenizer"):
        # It matters only to a SentencePiece model with treat_whitespace_as_suffix.
        config["tokplug"]["settings"]["drops_final_space"] = True


def _model_2_to_3(config: JsonObject) -> None:
    # A language model on packed ids used to get a closed vocabulary without asking for one.
    is_language_model = all(name.endswith("LM") for name in config.get("architectures") or ())
    config["closed_lexicon"] = is_language_model
    if not is_language_model:
        config["max_code_point"] = None
    config["tokenizer_appends_eos"] = False  # it was not recorded, and saved causal models must open
    config["added_tokens"] = {}  # their texts were not recorded, so there are none to check
    config["pool_words"] = False  # sentence-transformers averaged over ids, and saved vectors must stay comparable


# By the format that each step starts from.
_TOKENIZER_STEPS: dict[int, Step] = {1: _tokenizer_1_to_2, 2: _tokenizer_2_to_3}
_MODEL_STEPS: dict[int, Step] = {1: _model_1_to_2, 2: _model_2_to_3}


def upgrade_tokenizer(config: JsonObject, source: str) -> JsonObject:
    """Bring the contents of a tokenizer_config.json to the newest format. `source` names it in errors."""
    upgraded = _upgrade(config, config["tokplug"].get("format"), _TOKENIZER_STEPS, f"The saved tokenizer in {source}")
    upgraded["tokplug"]["format"] = FORMAT
    return upgraded


def upgrade_model(config: JsonObject) -> JsonObject:
    """Bring the contents of a hashed model's config.json to the newest format."""
    if "tokplug_format" not in config:
        raise ValueError("The saved model is damaged: config.json lacks tokplug_format.")
    upgraded = _upgrade(config, config["tokplug_format"], _MODEL_STEPS, "The saved model")
    upgraded["tokplug_format"] = FORMAT
    return upgraded


def _upgrade(config: JsonObject, version: object, steps: Mapping[int, Step], subject: str) -> JsonObject:
    if type(version) is not int or version < 1:
        raise ValueError(f"{subject} is damaged: its format version is {version!r}.")
    if version > FORMAT:
        raise ValueError(f"{subject} has format {version}, and this hf_tokplug reads up to {FORMAT}. Upgrade it.")
    upgraded = copy.deepcopy(config)
    for older in range(version, FORMAT):
        steps[older](upgraded)
    return upgraded
