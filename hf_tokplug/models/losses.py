"""The loss that the heads share, and its scaling under gradient accumulation."""

import torch
from torch import Tensor, nn

IGNORED = -100


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Compute the mean loss of [..., classes] logits over the labelled rows.

    Without any labelled row it is 0, where torch's mean would be NaN and ruin the weights.
    """
    flat_logits = logits.flatten(0, -2).float()
    total = nn.functional.cross_entropy(flat_logits, labels.flatten().long(), ignore_index=IGNORED, reduction="sum")
    return total / (labels != IGNORED).sum().clamp(min=1)


def scale_for_accumulation(loss: Tensor, labels: Tensor, num_items_in_batch: Tensor | int | None) -> Tensor:
    """Multiply a batch's mean loss by its share of the labels in all the batches of one optimizer step.

    A stock model divides its summed loss by `num_items_in_batch`, which is Trainer's count of labelled ids. Some of our
    losses sum over words, and a word may have several ids, so that quotient would be too low.
    """
    if num_items_in_batch is None:
        return loss
    own_count = (labels != IGNORED).sum()
    step_count = own_count.new_zeros(()) + num_items_in_batch
    return loss * own_count / step_count.clamp(min=1)


def restore_ids(ids: Tensor, labels: Tensor) -> Tensor:
    """Undo a collator's masking, by putting each label back in place of its id."""
    return torch.where(labels == IGNORED, ids, labels)
