"""A stock model like another, with other rows in every tensor that has one for each token id."""

import copy
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from transformers.configuration_utils import PreTrainedConfig
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.named_ids import Config, renumber, walk_settings

SIZE_NAMES = ("vocab_size", "decoder_vocab_size", "vocab_size_per_layer_input")
# With the outdated eos_token_id 2, these pool a text at its highest id. With any other, they pool at that id.
_CLIP_TYPES = ("clip_text_model", "clipseg_text_model", "groupvit_text_model", "xclip_text_model")


def count_rows(model: PreTrainedModel) -> int:
    """Count the rows of the embedding matrix, which may be padded beyond the vocabulary."""
    return len(model.get_input_embeddings().weight)


def is_tied(model: PreTrainedModel) -> bool:
    head = model.get_output_embeddings()
    return head is not None and head.weight.data_ptr() == model.get_input_embeddings().weight.data_ptr()


def find_vocabulary_axes(model: PreTrainedModel) -> dict[str, int]:
    """Find the tensors that have a row for each id, and the axis along which those rows lie.

    Embeddings, heads and biases go by many names. But they are what grows when the configuration asks for one more id.
    """
    with torch.device("meta"):
        larger = type(model)(_resize_config(model, count_rows(model) + 1)).state_dict()
    axes = {}
    for name, tensor in model.state_dict().items():
        sizes = zip(tensor.shape, larger.get(name, tensor).shape, strict=False)
        for axis, (size, larger_size) in enumerate(sizes):
            if (size, larger_size) == (count_rows(model), count_rows(model) + 1):
                axes[name] = axis
    return axes


def measure_embedding_megabytes(model: PreTrainedModel, axes: Mapping[str, int]) -> float:
    """Add up the sizes of all those tensors, with tied ones counted once."""
    state = model.state_dict()
    return sum({state[name].data_ptr(): state[name].nbytes for name in axes}.values()) / 1e6


def share_weights(model: PreTrainedModel, dtype: torch.dtype) -> PreTrainedModel:
    """Make a frozen twin of a model in evaluation mode. Unless its dtype differs, it takes no memory of its own."""
    return _build_like(model, copy.deepcopy(model.config), model.state_dict(), dtype).requires_grad_(False)


def copy_weights(model: PreTrainedModel, dtype: torch.dtype) -> PreTrainedModel:
    """Make a trainable copy of a model in evaluation mode, which shares no memory with it."""
    state = _map_tensors(model.state_dict(), lambda name, tensor: tensor.clone())
    return _build_like(model, copy.deepcopy(model.config), state, dtype)


def change_rows(
    source: PreTrainedModel, axes: Mapping[str, int], change: VocabularyChange, end_id: int | None, untie: bool
) -> PreTrainedModel:
    """Make a frozen model for the new vocabulary, with mean rows. Its other tensors share the source's memory.

    Args:
        source: The model, which is left as it is.
        axes: What `find_vocabulary_axes` gives for it.
        change: The new vocabulary.
        end_id: The source tokenizer's eos_token_id.
        untie: Whether the head gets an output matrix of its own, if it is tied and the architecture allows that.
    """

    def change_tensor(name: str, tensor: Tensor) -> Tensor:
        if name not in axes:
            return tensor
        return change.average_rows(tensor.movedim(axes[name], 0)).movedim(0, axes[name]).contiguous()

    state = _map_tensors(source.state_dict(), change_tensor)
    config = _resize_config(source, change.rows)
    text_config = config.get_text_config()
    if text_config.model_type in _CLIP_TYPES and text_config.eos_token_id == 2:
        text_config.eos_token_id = end_id
    renumber(config, change.new_ids)
    _follow_padding_id(source, config, state)
    if untie and is_tied(source):
        head = next(name for name, module in source.named_modules() if module is source.get_output_embeddings())
        state[f"{head}.weight"] = state[f"{head}.weight"].clone()
        config.tie_word_embeddings = text_config.tie_word_embeddings = False
    model = _build_like(source, config, state, source.dtype).requires_grad_(False)
    if model.can_generate():
        renumber(model.generation_config, change.new_ids)
    return model


def _follow_padding_id(source: PreTrainedModel, config: PreTrainedConfig, state: dict[str, Tensor]) -> None:
    """RoBERTa counts positions from its padding id, so its position embeddings must move when that id does."""
    for name, module in source.named_modules():
        old_id = getattr(module, "padding_idx", None)
        counts_from_padding = name.endswith("position_embeddings") and old_id is not None
        if counts_from_padding and config.pad_token_id != old_id:
            rows = module.weight.detach()[old_id:]
            state[f"{name}.weight"] = torch.cat([rows.new_zeros(config.pad_token_id, rows.shape[1]), rows])
            config.max_position_embeddings = config.pad_token_id + len(rows)


def _map_tensors(state: dict[str, Tensor], change: Callable[[str, Tensor], Tensor]) -> dict[str, Tensor]:
    """Change each tensor of a state dict. Tied ones are changed once, and stay tied."""
    changed: dict[tuple[int, torch.Size], Tensor] = {}
    for name, tensor in state.items():
        if (tensor.data_ptr(), tensor.shape) not in changed:
            changed[tensor.data_ptr(), tensor.shape] = change(name, tensor)
    return {name: changed[tensor.data_ptr(), tensor.shape] for name, tensor in state.items()}


def _build_like(
    source: PreTrainedModel, config: PreTrainedConfig, state: dict[str, Tensor], dtype: torch.dtype
) -> PreTrainedModel:
    """Built from its configuration, a model has the new ids also where its modules keep a copy, as in padding_idx."""
    model = type(source).from_pretrained(None, config=config, state_dict=state, dtype=dtype)
    model.name_or_path = model.config.name_or_path = source.name_or_path
    # These rename the tensors back to what the source's checkpoint called them, when the model is saved.
    model._weight_conversions = getattr(source, "_weight_conversions", None)
    if source.can_generate():
        model.generation_config = copy.deepcopy(source.generation_config)
    return model.to(source.device)


def _resize_config(model: PreTrainedModel, rows: int) -> PreTrainedConfig:
    config = copy.deepcopy(model.config)
    replace_sizes(config, count_rows(model), rows)
    return config


def replace_sizes(config: Config, old_rows: int, new_rows: int) -> None:
    for settings in walk_settings(config):
        settings.update({name: new_rows for name in SIZE_NAMES if settings.get(name) == old_rows})
