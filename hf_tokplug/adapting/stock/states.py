"""What a stock model makes of a batch of ids, whatever its kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.stock.model import count_rows
from hf_tokplug.models.backbone import count_positions

_MOST_IDS = 128


class Batch(NamedTuple):
    """Rows of ids, padded on the right. Both tensors are [rows, ids]."""

    ids: Tensor
    mask: Tensor

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]], device: torch.device) -> Self:
        """Padding is masked, so any id will do for it."""
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        ids = pad_sequence(tensors, batch_first=True)
        mask = pad_sequence([torch.ones_like(row) for row in tensors], batch_first=True)
        return cls(ids.to(device), mask.to(device))


def states_of(model: PreTrainedModel, batch: Batch) -> Tensor:
    """[rows, ids, width]: the last states of the model without its head, or of its encoder if it also has a decoder."""
    reader = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
    return reader(input_ids=batch.ids, attention_mask=batch.mask)[0].float()


def reads_both_ways(model: PreTrainedModel) -> bool:
    """Few decoders say so in their configuration. See whether a change of the last id reaches the others."""
    middle = count_rows(model) // 2  # the last rows may be padding, and all alike
    rows = [[middle, middle - 1, middle - 2], [middle, middle - 1, middle + 1]]
    with evaluating(model):
        states = states_of(model, Batch.of(rows, model.device))
    if not states.isfinite().all():
        raise ValueError("The model gives NaN or infinite vectors. Its weights may be damaged.")
    change = (states[0] - states[1]).abs()
    return bool(change[:-1].max() > 1e-5 * change[-1].max())


def most_ids(model: PreTrainedModel) -> int:
    """How long a row we give the model: enough for a sentence or two, and within its positions."""
    return min(count_positions(model) or _MOST_IDS, _MOST_IDS)


@contextmanager
def evaluating(model: PreTrainedModel) -> Iterator[None]:
    """No dropout and no gradients. Afterwards each module of the caller's model is in its old mode."""
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode
