"""SplitMix64 and the choice of a bucket for whole arrays, in operators that NumPy and torch share.

torch has no arithmetic on unsigned 64-bit integers, so this uses signed ones, which wrap around in both.
"""

import sys
from types import ModuleType
from typing import Any, TypeAlias

from hf_tokplug.core.splitmix import GAMMA, MULTIPLIERS

Array: TypeAlias = Any  # of int64 or bool: a NumPy array or a torch tensor

RESERVED_IDS = 1024  # the ids below this are special and added tokens
MAX_BUCKETS = 2**31 - 1
MAX_HASHES = 16


def array_module(array: Array) -> ModuleType:
    """Return `numpy` or `torch`, for the few functions that have the same name in both."""
    return sys.modules["numpy" if hasattr(array, "__array_interface__") else "torch"]


def _signed(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def mix(keys: Array, seed: int) -> Array:
    """Return output number `seed + 1` of SplitMix64, started from each state in `keys`."""
    bits = keys + _signed((seed + 1) * GAMMA)
    bits ^= (bits >> 30) & (2**34 - 1)  # the mask makes the shift unsigned
    bits *= _signed(MULTIPLIERS[0])
    bits ^= (bits >> 27) & (2**37 - 1)
    bits *= _signed(MULTIPLIERS[1])
    bits ^= (bits >> 31) & (2**33 - 1)
    return bits


def bucket_of(keys: Array, seed: int, num_buckets: int) -> Array:
    """Scale the hash's top 32 bits to the number of buckets, which is faster than a remainder."""
    return (((mix(keys, seed) >> 32) & (2**32 - 1)) * num_buckets) >> 32
