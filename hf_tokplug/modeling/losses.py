"""The loss that the heads share."""

from torch import Tensor, nn

IGNORED = -100


def cross_entropy(logits: Tensor, labels: Tensor, num_items_in_batch: Tensor | int | None = None) -> Tensor:
    """The loss of [..., classes] logits, summed over the labelled rows and divided as `per_item` says."""
    flat_logits = logits.flatten(0, -2).float()
    total = nn.functional.cross_entropy(flat_logits, labels.flatten().long(), ignore_index=IGNORED, reduction="sum")
    return per_item(total, (labels != IGNORED).sum(), num_items_in_batch)


def per_item(total: Tensor, count: Tensor, num_items_in_batch: Tensor | int | None) -> Tensor:
    """A summed loss divided by its own count, or by Trainer's count over all the batches of one step.

    Without any item it is 0, where torch's mean would be NaN and ruin the weights.
    """
    if num_items_in_batch is not None:
        count = count.new_zeros(()) + num_items_in_batch
    return total / count.clamp(min=1)
