"""The integer mixer behind every "independent" hash, in operators that NumPy and torch share.

torch has no arithmetic on unsigned 64-bit integers, so this uses signed ones, which wrap round in both.
"""

import sys
from types import ModuleType
from typing import Any, TypeAlias

Array: TypeAlias = Any  # of int64 or bool: a NumPy array or a torch tensor

RESERVED_IDS = 1024  # the ids below this are special and added tokens
MAX_BUCKETS = 2**31 - 1
MAX_HASHES = 16
# SplitMix64's constants.
GAMMA = 0x9E3779B97F4A7C15
MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


def array_module(array: Array) -> ModuleType:
    """`numpy` or `torch`, for the few functions that both spell alike."""
    return sys.modules["numpy" if hasattr(array, "__array_interface__") else "torch"]


def _signed(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def mix(keys: Array, seed: int) -> Array:
    """SplitMix64's output `seed + 1` from the state `keys`."""
    bits = keys + _signed((seed + 1) * GAMMA)
    bits ^= (bits >> 30) & (2**34 - 1)  # the mask makes the shift unsigned
    bits *= _signed(MULTIPLIERS[0])
    bits ^= (bits >> 27) & (2**37 - 1)
    bits *= _signed(MULTIPLIERS[1])
    bits ^= (bits >> 31) & (2**33 - 1)
    return bits


def bucket_of(keys: Array, seed: int, num_buckets: int) -> Array:
    """Scale the hash's top 32 bits to the table, which is faster than a remainder."""
    return (((mix(keys, seed) >> 32) & (2**32 - 1)) * num_buckets) >> 32
