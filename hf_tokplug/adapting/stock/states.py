"""What a stock model makes of a batch of ids, whatever its kind."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.stock.model import count_rows

IGNORED = -100  # the label that torch's losses skip


class Batch(NamedTuple):
    """Rows of ids, padded on the right. Both tensors are [rows, ids]."""

    ids: Tensor
    mask: Tensor

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]], device: torch.device) -> Self:
        """Pad the rows. Padding is masked, so any id will do for it."""
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        ids = pad_sequence(tensors, batch_first=True)
        mask = pad_sequence([torch.ones_like(row) for row in tensors], batch_first=True)
        return cls(ids.to(device), mask.to(device))

    @property
    def labels(self) -> Tensor:
        return self.ids.masked_fill(self.mask == 0, IGNORED)

    @property
    def next_labels(self) -> Tensor:
        """The id that follows each position."""
        return nn.functional.pad(self.labels[:, 1:], (0, 1), value=IGNORED)


def compute_states(model: PreTrainedModel, batch: Batch) -> Tensor:
    """Compute the last hidden states, [rows, ids, width], of a model without its head, or of its encoder."""
    reader = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
    return reader(input_ids=batch.ids, attention_mask=batch.mask)[0].float()


class _EnoughLayersError(Exception):
    """Ends a forward pass early."""


def compute_early_states(model: PreTrainedModel, rows: list[list[int]], depths: Sequence[int]) -> list[Tensor]:
    """Compute a decoder's states after so many layers, scaled to one length as the next layer would scale them.

    The depths rise, and no further layer runs. The last hidden states stand in for all depths that the model lacks.
    """
    depth = getattr(model.config.get_text_config(), "num_hidden_layers", 0)
    lists = (module for module in model.get_decoder().modules() if isinstance(module, nn.ModuleList))
    layers = next((layers for layers in lists if len(layers) == depth), ())
    found = []

    def record(layer: nn.Module, inputs: object, output: Tensor | tuple[Tensor, ...]) -> None:
        found.append(output if isinstance(output, Tensor) else output[0])
        if len(found) == len(depths):
            raise _EnoughLayersError

    with ExitStack() as hooks, suppress(_EnoughLayersError):
        for wanted in depths:
            if wanted < len(layers):
                hooks.enter_context(layers[wanted - 1].register_forward_hook(record))
        found.append(compute_states(model, Batch.of(rows, model.device)))
    return [nn.functional.normalize(states.float(), dim=-1) for states in found]


def compute_logits(model: PreTrainedModel, batch: Batch) -> tuple[Tensor, Tensor]:
    """Run a causal model, and return the states that its output embeddings receive, and its logits."""
    states = []
    with model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: states.append(inputs[0])):
        logits = model(input_ids=batch.ids, attention_mask=batch.mask).logits
    return states[0].float(), logits.float()


def sum_next_token_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Add up the negative log-likelihood, in nats, of all ids but each row's first."""
    return nn.functional.cross_entropy(logits.flatten(0, 1), batch.next_labels.flatten(), reduction="sum")


def sum_copying_loss(model: PreTrainedModel, batch: Batch) -> Tensor:
    """Add up the negative log-likelihood with which an encoder-decoder writes the ids that it has read."""
    logits = model(input_ids=batch.ids, attention_mask=batch.mask, labels=batch.labels).logits.float()
    return nn.functional.cross_entropy(logits.flatten(0, 1), batch.labels.flatten(), reduction="sum")


@torch.no_grad()
def is_bidirectional(model: PreTrainedModel) -> bool:
    """Tell whether a change of the last id reaches the others' states. Few decoders say so in their configuration.

    The model must be in evaluation mode.
    """
    middle = count_rows(model) // 2  # the last rows may be padding, and all alike
    rows = [[middle, middle - 1, middle - 2], [middle, middle - 1, middle + 1]]
    states = compute_states(model, Batch.of(rows, model.device))
    if not states.isfinite().all():
        raise ValueError("The model gives NaN or infinite vectors. Its weights may be damaged.")
    change = (states[0] - states[1]).abs()
    return bool(change[:-1].max() > 1e-5 * change[-1].max())
