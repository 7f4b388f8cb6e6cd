"""A stock model like another, with other rows in every tensor that has one for each id."""

import copy
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from transformers.configuration_utils import PreTrainedConfig
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.stock.named_ids import parts_of, renumber

SIZE_NAMES = ("vocab_size", "decoder_vocab_size", "vocab_size_per_layer_input")


def count_rows(model: PreTrainedModel) -> int:
    """The height of the model's table, which may be padded beyond its vocabulary."""
    return len(model.get_input_embeddings().weight)


def vocabulary_axes(model: PreTrainedModel) -> dict[str, int]:
    """By the name of each tensor that has a row for each id, the axis along which those rows lie.

    Tables, heads and biases go by many names. But they are what grows when the configuration asks for one more id.
    """
    with torch.device("meta"):
        larger = type(model)(_resized_config(model, count_rows(model) + 1)).state_dict()
    axes = {}
    for name, tensor in model.state_dict().items():
        sizes = zip(tensor.shape, larger.get(name, tensor).shape, strict=False)
        for axis, (size, larger_size) in enumerate(sizes):
            if (size, larger_size) == (count_rows(model), count_rows(model) + 1):
                axes[name] = axis
    return axes


def table_megabytes(before: PreTrainedModel, after: PreTrainedModel) -> dict[str, float]:
    """The size of all those tensors in a model and in its rebuilt copy, with tied ones counted once."""
    names = vocabulary_axes(before)
    sizes = {}
    for stage, state in (("before", before.state_dict()), ("after", after.state_dict())):
        bytes_by_address = {state[name].data_ptr(): state[name].nbytes for name in names}
        sizes[stage] = sum(bytes_by_address.values()) / 1e6
    return sizes


@torch.no_grad()
def rebuild_model(
    source: PreTrainedModel, rows: int, new_rows: Callable[[Tensor], Tensor], new_ids: Mapping[int, int]
) -> PreTrainedModel:
    """A copy of the model with another table.

    Args:
        source: The model, which is left as it is.
        rows: The height of the new table.
        new_rows: Makes a new tensor from an old one. In both, the rows lie along the first axis.
        new_ids: For each old id that changes, its new one.

    Returns:
        The copy, in evaluation mode and on the source's device.
    """
    config = _resized_config(source, rows)
    renumber(config, new_ids)
    axes = vocabulary_axes(source)
    state = {}
    made: dict[tuple[int, torch.Size], Tensor] = {}  # tied weights are made once, and stay tied
    for name, tensor in source.state_dict().items():
        place = (tensor.data_ptr(), tensor.shape)
        if place not in made and name in axes:
            rows_first = tensor.movedim(axes[name], 0)
            made[place] = new_rows(rows_first).movedim(0, axes[name]).contiguous()
        elif place not in made:
            made[place] = tensor.clone()
        state[name] = made[place]

    # Built from its configuration, it has the new ids also where its modules keep a copy, such as padding_idx.
    model = type(source).from_pretrained(None, config=config, state_dict=state, dtype=source.dtype)
    model.name_or_path = model.config.name_or_path = source.name_or_path
    if source.can_generate():
        model.generation_config = copy.deepcopy(source.generation_config)
        renumber(model.generation_config, new_ids)
    return model.to(source.device)


def _resized_config(model: PreTrainedModel, rows: int) -> PreTrainedConfig:
    config = copy.deepcopy(model.config)
    for part in parts_of(config):
        for name in SIZE_NAMES:
            if getattr(part, name, None) == count_rows(model):
                setattr(part, name, rows)
    return config
