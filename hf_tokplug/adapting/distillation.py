"""The training loop in which a student's embeddings learn to give its teacher's states."""

from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor

CHECK_EVERY = 100  # steps
CHECK_BATCHES = 8


def distil(
    optimizer: torch.optim.Optimizer,
    losses: Iterator[Tensor],
    measure_loss: Callable[[], float],
    steps: int,
    step_numbers: Iterable[int],
) -> bool:
    """Take a step on each loss, with a falling learning rate, and tell whether that helped.

    Through a fine-tuned classifier, the gradient can be so noisy that training leads away from the teacher. So
    `measure_loss`, which reads `CHECK_BATCHES` fixed batches, is asked now and then. If its answer is no better than at
    the start, training stops and the first weights are put back.

    `step_numbers` counts up to `steps`, and may show progress.
    """
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    first_weights = [weight.detach().clone() for weight in weights]
    first_rates = [group["lr"] for group in optimizer.param_groups]
    first_loss = measure_loss()
    for step, loss in zip(step_numbers, losses, strict=False):
        for group, rate in zip(optimizer.param_groups, first_rates, strict=True):
            group["lr"] = rate * (1 - step / steps)
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        # Half precision can overflow, and one such step would ruin every row.
        if all(gradient.isfinite().all() for gradient in gradients):
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient.contiguous()
            optimizer.step()
            optimizer.zero_grad()
        is_check_due = (step + 1) % CHECK_EVERY == 0 or step + 1 == steps
        if is_check_due and not measure_loss() < first_loss:  # NaN is no gain either
            for weight, first in zip(weights, first_weights, strict=True):
                weight.detach().copy_(first)
            return False
    return True
