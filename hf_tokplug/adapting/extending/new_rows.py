"""The rows of the new entries: where they start, and how they alone can be trained."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.stock.model import count_rows, rebuild_model
from hf_tokplug.adapting.stock.vocabulary import NewEntry


def with_mean_rows(source: PreTrainedModel, first_id: int, entries: Sequence[NewEntry]) -> PreTrainedModel:
    """A copy in which each new entry's row is the mean of its old pieces'. Padding rows are used up first."""
    end = first_id + len(entries)

    def extend(rows: Tensor) -> Tensor:
        means = [rows[list(entry.old_ids)].float().mean(0) for entry in entries]
        return torch.cat([rows[:first_id], torch.stack(means).to(rows.dtype), rows[end:]])

    return rebuild_model(source, max(end, count_rows(source)), extend, new_ids={})


@contextmanager
def changes_to_rows(model: PreTrainedModel, ids: range) -> Iterator[dict[Tensor, Tensor]]:
    """For each of the model's tables, a tensor to train. It acts as if it were added to these rows, and at the end is.

    Training a table itself would cost a gradient, and the optimizer's state, for every row.
    """
    changes: dict[Tensor, Tensor] = {}

    def change_to(table: Tensor) -> Tensor:
        if table not in changes:  # tied tables share one
            changes[table] = torch.zeros(len(ids), table.shape[1], device=table.device, requires_grad=True)
        return changes[table]

    with ExitStack() as hooks:
        for module in model.modules():
            if module is model.get_output_embeddings() and len(module.weight) == count_rows(model):
                hooks.enter_context(module.register_forward_hook(partial(_score, ids, change_to(module.weight))))
            elif _reads_ids(module, model):
                hooks.enter_context(module.register_forward_hook(partial(_look_up, ids, change_to(module.weight))))
        yield changes
    with torch.no_grad():
        for table, change in changes.items():
            table[ids.start : ids.stop] += change.to(table.dtype)


def _reads_ids(module: nn.Module, model: PreTrainedModel) -> bool:
    """Several modules may share one table, as T5's do."""
    readers = [model.get_encoder(), model.get_decoder()] if model.config.is_encoder_decoder else [model]
    return isinstance(module, nn.Embedding) and any(
        module.weight is one.get_input_embeddings().weight for one in readers
    )


def _look_up(ids: range, change: Tensor, module: nn.Module, inputs: tuple[Tensor], vectors: Tensor) -> Tensor:
    place = inputs[0] - ids.start
    is_new = (place >= 0) & (place < len(ids))
    added = nn.functional.embedding(place * is_new, change) * is_new[..., None]
    scale = getattr(module, "embed_scale", 1)  # some tables multiply their rows, as BART's and Gemma's do
    return vectors + (scale * added).to(vectors.dtype)


def _score(ids: range, change: Tensor, module: nn.Module, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
    logits[..., ids.start : ids.stop] += (inputs[0].float() @ change.T).to(logits.dtype)
    return logits
