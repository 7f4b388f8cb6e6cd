"""Picking flagged elements without a shape that depends on the flags, which would break a compiled graph."""

import torch
from torch import Tensor


def index_by_slot(slots: Tensor, flags: Tensor, size: int) -> Tensor:
    """[size]: for each slot, the flat index of the flagged element that names it, or 0 if none does.

    >>> index_by_slot(torch.tensor([0, 0, 1, 1]), torch.tensor([False, True, False, True]), size=3).tolist()
    [1, 3, 0]
    """
    targets = torch.where(flags, slots, size).flatten()  # all the others go to one spare slot
    indices = torch.arange(targets.shape[0], device=targets.device)
    return targets.new_zeros(size + 1).scatter(0, targets, indices)[:size]


def first_of_run(starts: Tensor) -> Tensor:
    """For each of these flat flags, the index of the latest one that is set. The first must be."""
    run = starts.cumsum(0) - 1
    return index_by_slot(run, starts, starts.shape[0])[run]


def starts_run(ordered: Tensor) -> Tensor:
    """Which of these sorted values differ from the one before."""
    return ordered != torch.cat([ordered[:1] - 1, ordered[:-1]])
