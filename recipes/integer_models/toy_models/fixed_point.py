"""Arithmetic in whole numbers, which every machine rounds alike. Even the tables are built without floating point."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]

BITS = 14  # weights and activations count 16,384ths
FINE_BITS = 24  # probabilities and gradients, which are often far smaller
ONE, FINE_ONE = 1 << BITS, 1 << FINE_BITS
MAX_CLASSES = 256
_TABLE_BITS = 10  # the tables have 1,024 entries to a unit


def shift(values: Ints, bits: int) -> Ints:
    """Divide by 2**bits, to the nearest whole number. Halves go up."""
    return (values + (1 << bits - 1)) >> bits


def _falling_exponentials(count: int) -> Ints:
    """exp(-i / 1024) for each i below `count`, as the powers of one Taylor series in 96 bits."""
    base, term = 0, 1 << 96
    for order in range(1, 12):
        base, term = base + term, -term // (order << _TABLE_BITS)
    powers = [1 << 96]
    while len(powers) < count:
        powers.append(powers[-1] * base >> 96)
    return shift(np.array([power >> 95 - FINE_BITS for power in powers]), 1)


_EXP = _falling_exponentials(16 << _TABLE_BITS)
_TANH = shift((FINE_ONE - _EXP << BITS + 1) // (FINE_ONE + _EXP), 1)  # tanh(i / 2048)
_RECIPROCAL = (FINE_ONE << _TABLE_BITS) // np.arange((MAX_CLASSES << _TABLE_BITS) + 1).clip(min=1)  # 1 / (i / 1024)
_LOG_EDGES = -(_EXP[1:] + _EXP[:-1] >> 1)  # ascending, so that a search in them inverts _EXP


def tanh(values: Ints) -> Ints:
    return np.sign(values) * _TANH.take(shift(abs(values), BITS - _TABLE_BITS - 1), mode="clip")


def softmax(scores: Ints) -> Ints:
    """Probabilities along the last axis, in FINE_BITS."""
    powers = _EXP.take(shift(scores.max(-1, keepdims=True) - scores, BITS - _TABLE_BITS), mode="clip")
    totals = shift(powers.sum(-1, keepdims=True), FINE_BITS - _TABLE_BITS)
    return shift(powers * _RECIPROCAL[totals], FINE_BITS)


def negative_log(probabilities: Ints) -> Ints:
    """In nats, at most 16."""
    return _LOG_EDGES.searchsorted(-probabilities).astype(np.int64) << BITS - _TABLE_BITS


def random_below(limit: int, count: int, *key: int) -> Ints:
    """SplitMix64 of the key and a counter. It has no state to save, and does not change with NumPy's generators."""
    state = np.arange(count, dtype=np.uint64)
    for part in key:
        state = (state + np.uint64(part + 1)) * np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return (state % np.uint64(limit)).astype(np.int64)
