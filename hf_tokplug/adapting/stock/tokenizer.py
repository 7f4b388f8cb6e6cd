"""A stock tokenizer like another, around a changed vocabulary."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import AutoTokenizer
from transformers.configuration_utils import PreTrainedConfig
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.stock.vocabulary import Vocabulary
from hf_tokplug.core.files import JsonObject
from hf_tokplug.serialization import chat_templates
from hf_tokplug.serialization.folder import CONFIG_FILE
from hf_tokplug.serialization.settings_files import PLAIN_CLASS

_STALE_SETTINGS = ("added_tokens_decoder", "auto_map", "fast_tokenizer_files")


def rebuild_tokenizer(
    source: PreTrainedTokenizerBase, vocabulary: Vocabulary, config: PreTrainedConfig
) -> PreTrainedTokenizerBase:
    """Open the new files as a user's program will: with `AutoTokenizer`, beside the model's configuration."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        settings = _save_settings(source, folder)
        config.save_pretrained(folder)
        (folder / "tokenizer.json").write_text(json.dumps(vocabulary.description), "utf-8")
        # A model's own class takes only the entries from the file, and builds the other parts in its own way.
        for class_name in (settings["tokenizer_class"], PLAIN_CLASS):
            (folder / CONFIG_FILE).write_text(json.dumps(settings | {"tokenizer_class": class_name}), "utf-8")
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if _behaviour_of(Vocabulary.of(tokenizer.backend_tokenizer)) == _behaviour_of(vocabulary):
                tokenizer.name_or_path = source.name_or_path
                return tokenizer
    raise ValueError(
        f"AutoTokenizer would open this {type(source).__name__} with other ids beside a {config.model_type} model, so "
        "its vocabulary cannot be changed. Was its backend_tokenizer altered after it was loaded?"
    )


def _save_settings(source: PreTrainedTokenizerBase, folder: Path) -> JsonObject:
    """Leave the chat templates in the folder, but no file that holds the old vocabulary."""
    source.save_pretrained(folder)
    settings = json.loads((folder / CONFIG_FILE).read_bytes())
    templates = chat_templates.find(folder)
    for path in folder.iterdir():
        if path.is_file() and path not in templates:
            path.unlink()
    settings["model_input_names"] = source.model_input_names  # a class's own defaults are not saved
    settings["padding_side"] = source.padding_side
    settings["truncation_side"] = source.truncation_side
    return {name: value for name, value in settings.items() if name not in _STALE_SETTINGS}


def _behaviour_of(vocabulary: Vocabulary) -> list[object]:
    """All that decides ids and decoding. Scores are left out, since reading JSON may change their last bit."""
    parts = [vocabulary.description[name] for name in ("normalizer", "pre_tokenizer", "decoder")]
    settings = {name: value for name, value in vocabulary.model.items() if name != "vocab"}
    return [*parts, settings, vocabulary.ids, vocabulary.added_ids, vocabulary.template_ids]
