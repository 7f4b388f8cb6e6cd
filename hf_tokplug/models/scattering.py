"""Picking flagged elements without a shape that depends on the flags, which would break a compiled graph."""

import torch
from torch import Tensor


def index_by_slot(slots: Tensor, flags: Tensor, size: int) -> Tensor:
    """For each of `size` slots, find the flat index of the flagged element that names it, or 0 if none does.

    >>> index_by_slot(torch.tensor([0, 0, 1, 1]), torch.tensor([False, True, False, True]), size=3).tolist()
    [1, 3, 0]
    """
    targets = torch.where(flags, slots, size).flatten()  # all the others go to one spare slot
    indices = torch.arange(targets.shape[0], device=targets.device)
    return targets.new_zeros(size + 1).scatter(0, targets, indices)[:size]


def find_run_starts(starts: Tensor) -> Tensor:
    """For each of these flat flags, find the index of the latest one that is set. The first must be set.

    `cummax` would do the same, but ONNX has no such operator.

    >>> find_run_starts(torch.tensor([True, False, False, True, False])).tolist()
    [0, 0, 0, 3, 3]
    """
    run = starts.cumsum(0) - 1
    return index_by_slot(run, starts, starts.shape[0])[run]


def find_latest_flag(flags: Tensor) -> Tensor:
    """For each of [batch, ids] flags, find the column of the latest one in its row that is set, or 0 if none is."""
    columns = torch.arange(flags.shape[1], device=flags.device)
    return (flags * columns).cummax(1).values


def flag_changes(ordered: Tensor) -> Tensor:
    """Flag each of these sorted values that differs from the one before it."""
    return ordered != torch.cat([ordered[:1] - 1, ordered[:-1]])
