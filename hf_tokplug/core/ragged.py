"""Rows of unequal length, kept as one flat array and the bounds between its rows."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Rows = TypeVar("Rows", str, bytes, list, tuple, np.ndarray)


def bounds_of(lengths: ArrayLike) -> Ints:
    """Where each row starts, then where the last one ends.

    >>> bounds_of([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    lengths = np.asarray(lengths)
    bounds = np.zeros(len(lengths) + 1, dtype=np.int64)
    lengths.cumsum(out=bounds[1:], dtype=np.int64)
    return bounds


def lengths_of(bounds: Ints) -> Ints:
    return bounds[1:] - bounds[:-1]


def rows_of(bounds: Ints) -> Ints:
    """The row of each flat element.

    >>> rows_of(bounds_of([2, 0, 3])).tolist()
    [0, 0, 2, 2, 2]
    """
    return np.arange(len(bounds) - 1).repeat(lengths_of(bounds))


def indices_in_rows(bounds: Ints) -> Ints:
    """Each flat element's index within its row."""
    return np.arange(bounds[-1]) - bounds[:-1].repeat(lengths_of(bounds))


def running_totals(values: Ints | Flags, bounds: Ints) -> Ints:
    """Each flat element plus those before it in its row.

    >>> running_totals(np.array([1, 2, 3, 4, 5]), bounds_of([2, 0, 3])).tolist()
    [1, 3, 3, 7, 12]
    """
    totals = bounds_of(values)
    return totals[1:] - totals[bounds[:-1]].repeat(lengths_of(bounds))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Several ranges, end to end.

    >>> ranges(np.array([10, 3]), np.array([2, 3])).tolist()
    [10, 11, 3, 4, 5]
    """
    indices = (starts - lengths.cumsum() + lengths).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def flatten(rows: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Lists of integers as (values, bounds)."""
    bounds = bounds_of([len(row) for row in rows])
    return np.fromiter(chain.from_iterable(rows), dtype=np.int64, count=int(bounds[-1])), bounds


def unflatten(values: Rows, bounds: Ints) -> list[Rows]:
    """The rows of a list, string or array."""
    return [values[start:end] for start, end in pairwise(bounds.tolist())]
