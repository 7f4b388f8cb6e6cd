"""Writing an adapted stock model into a folder."""

import json
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import save_torch_state_dict
from safetensors.torch import load_file
from torch import Tensor
from transformers.configuration_utils import PreTrainedConfig
from transformers.generation.configuration_utils import GenerationConfig
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.folder.json_files import carry_changes, encode_json
from hf_tokplug.adapting.stock.folder.source_folder import Files, SourceFolder, write_files
from hf_tokplug.adapting.stock.folder.tokenizer_files import TokenizerFiles
from hf_tokplug.adapting.stock.model import SIZE_NAMES, replace_sizes
from hf_tokplug.adapting.stock.named_ids import renumber, walk_settings
from hf_tokplug.core.files import JsonObject

_CONFIG = "config.json"
_GENERATION_CONFIG = "generation_config.json"


def write_folder(
    source: SourceFolder,
    source_rows: int,
    change: VocabularyChange,
    tokenizer_files: Files,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    folder: Path,
) -> None:
    """Write the model and the tokenizer as they are now, in the layout of the source's files."""
    model.save_pretrained(folder)
    has_source_layout = _add_unused_tensors(source, source_rows, change, model, folder)
    files = source.model_files | source.modules.files | TokenizerFiles.describe(tokenizer, tokenizer_files).render()
    for name, kind in ((_CONFIG, type(model.config)), (_GENERATION_CONFIG, GenerationConfig)):
        if name in files:
            stored = json.loads(files[name])
            renumber(stored, change.new_ids)
            replace_sizes(stored, source_rows, change.rows)
            saved = json.loads((folder / name).read_bytes()) if (folder / name).exists() else stored
            part = model.config.base_config_key
            if name == _CONFIG and saved["model_type"] != stored.get("model_type") and stored.get(part):
                # The model is one tower of the checkpoint, as CLIP's text model is. The other has come along unused.
                saved["architectures"] = stored[part].get("architectures")
                stored[part] = _update_config(stored[part], saved, kind.from_dict)
                files[name] = encode_json({key: value for key, value in stored.items() if key != f"{part}_dict"})
                continue
            if name == _CONFIG and has_source_layout:
                saved["architectures"] = stored.get("architectures")
            files[name] = encode_json(_update_config(stored, saved, kind.from_dict))
    write_files(files, folder)


def _update_config(
    stored: JsonObject, saved: JsonObject, load: Callable[[JsonObject], PreTrainedConfig | GenerationConfig]
) -> JsonObject:
    """Make the source's file mean what the one that transformers has saved means."""

    def interpret(content: JsonObject) -> JsonObject:
        meaning = json.loads(load(json.loads(json.dumps(content))).to_json_string(use_diff=False))
        return {name: value for name, value in meaning.items() if name != "transformers_version"}

    wanted = interpret(saved)
    updated = carry_changes(stored, interpret(stored), wanted)
    if "torch_dtype" in updated and "dtype" in updated:  # its name before transformers 4.56
        updated["torch_dtype"] = updated["dtype"]
    # A layout that transformers rearranges on loading may leave no place for a change.
    return updated if interpret(updated) == wanted else saved


def _add_unused_tensors(
    source: SourceFolder, source_rows: int, change: VocabularyChange, model: PreTrainedModel, folder: Path
) -> bool:
    """Add the source's tensors that this class does not load, such as a pooler or a head, and tell if a head is."""
    prefix = f"{model.base_model_prefix}."

    def simplify(name: str) -> str:
        return name.removeprefix(prefix).replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")

    paths = sorted(folder.glob("model*.safetensors"))
    saved = {name: tensor for path in paths for name, tensor in load_file(path).items()}
    loaded = set(map(simplify, [*saved, *model.state_dict()]))
    config = json.loads(source.model_files.get(_CONFIG, b"{}"))
    stale_sizes = {settings.get(name) for settings in walk_settings(config) for name in SIZE_NAMES} - {source_rows}
    unused: dict[str, Tensor] = {}
    for name, tensor in source.weights.items():
        if simplify(name) not in loaded and stale_sizes.isdisjoint(tensor.shape):
            # A head's rows lie along its first axis, or along the second of a bias such as BART's.
            axis = int(tensor.shape == (1, source_rows))
            has_rows = tensor.ndim and tensor.shape[axis] == source_rows
            unused[name] = change.average_rows(tensor.movedim(axis, 0)).movedim(0, axis) if has_rows else tensor
    if not unused:
        return False

    # The tensors of a base model have a prefix in a checkpoint that also holds a head.
    source_has_head = any(name.startswith(prefix) for name in source.weights)
    is_base_model = model is model.base_model
    if is_base_model and source_has_head:
        saved = {prefix + name.removeprefix(prefix): tensor for name, tensor in saved.items()}
    elif not source_has_head and any(name.startswith(prefix) for name in saved):
        unused = {prefix + name: tensor for name, tensor in unused.items()}
    tensors = {name: tensor.contiguous().clone() for name, tensor in (saved | unused).items()}
    del saved
    save_torch_state_dict(tensors, folder)  # which also deletes the files that it replaces
    return is_base_model and source_has_head
