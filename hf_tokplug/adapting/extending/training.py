"""Training the new rows, with every other weight frozen."""

import random
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from hf_tokplug.adapting.extending.learner import Learner
from hf_tokplug.adapting.extending.new_rows import changes_to_rows
from hf_tokplug.adapting.extending.passages import Passage

BATCH_SIZE = 4
_RATE = 0.03  # times the size of a table's values, which differs a hundredfold between models
_MOMENTUM = 0.9
_MEMORY = 0.99


def train_rows(
    learner: Learner, ids: range, passages: list[Passage], steps: int, step_numbers: Iterable[int], seed: int
) -> None:
    """Change the rows `ids` of the learner's model in place. `step_numbers` counts up to `steps`."""
    model = learner.model
    trainable = [weight for weight in model.parameters() if weight.requires_grad]
    model.requires_grad_(False)
    masking = torch.Generator().manual_seed(seed)
    with changes_to_rows(model, ids) as changes:
        optimizers = []
        for table, change in changes.items():
            old_rows = table.detach()[: ids.start]
            optimizers.append(_RowOptimizer(change, _RATE * float(old_rows.std())))
        for step, batch in zip(step_numbers, _endless_batches(passages, random.Random(seed)), strict=False):
            loss = learner.reading_loss(batch) + learner.predicting_loss(batch, masking)
            gradients = torch.autograd.grad(loss, list(changes.values()), materialize_grads=True)
            # Half precision can overflow, and one such step would ruin every row.
            if all(gradient.isfinite().all() for gradient in gradients):
                for optimizer, gradient in zip(optimizers, gradients, strict=True):
                    optimizer.step(gradient, share_of_rate=1 - step / steps)
    for weight in trainable:
        weight.requires_grad_()


class _RowOptimizer:
    """Adam, but each value's step also shrinks with the gradients of the other rows in its column.

    A softmax pushes down every row that a batch lacks. Plain Adam would make a full step of that faint push, and the
    model would come out worse than with untrained rows.
    """

    def __init__(self, rows: Tensor, rate: float) -> None:
        self._rows = rows
        self._rate = rate
        self._mean = torch.zeros_like(rows)
        self._mean_square = torch.zeros_like(rows)
        self._steps = 0

    @torch.no_grad()
    def step(self, gradient: Tensor, share_of_rate: float) -> None:
        self._steps += 1
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._mean_square.lerp_(gradient.square(), 1 - _MEMORY)
        mean = self._mean / (1 - _MOMENTUM**self._steps)
        mean_square = self._mean_square / (1 - _MEMORY**self._steps)
        spread = (mean_square + mean_square.mean(0)).sqrt()
        self._rows -= share_of_rate * self._rate * mean / (spread + 1e-12)


def _endless_batches(passages: list[Passage], generator: random.Random) -> Iterator[list[Passage]]:
    """Passages of like length go together, or most of a batch would be padding."""
    while True:
        shuffled = generator.sample(passages, len(passages))
        ordered = sorted(shuffled, key=lambda passage: len(passage.new))
        batches = [ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE)]
        yield from generator.sample(batches, len(batches))
