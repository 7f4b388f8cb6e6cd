"""The loss that the heads share, and its part in a step of several batches."""

from torch import Tensor, nn

IGNORED = -100


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean loss of [..., classes] logits over the labelled rows.

    Without any it is 0, where torch's mean would be NaN and ruin the weights.
    """
    flat_logits = logits.flatten(0, -2).float()
    total = nn.functional.cross_entropy(flat_logits, labels.flatten().long(), ignore_index=IGNORED, reduction="sum")
    return total / (labels != IGNORED).sum().clamp(min=1)


def share_of_step(loss: Tensor, labels: Tensor, num_items_in_batch: Tensor | int | None) -> Tensor:
    """A batch's mean loss, times its share of the labels that Trainer counted over all the batches of one step.

    Trainer counts labelled ids. A sum over words, divided by that count, would be too low where words take several.
    """
    if num_items_in_batch is None:
        return loss
    own_count = (labels != IGNORED).sum()
    step_count = own_count.new_zeros(()) + num_items_in_batch
    return loss * own_count / step_count.clamp(min=1)
