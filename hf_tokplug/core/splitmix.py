"""SplitMix64, the integer hash behind every "independent" bucket, for one key at a time. Compiled.

`mixing.mix` computes it for a whole NumPy array or torch tensor.
"""

import cython
from cython import ulonglong

GAMMA = 0x9E3779B97F4A7C15
MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)

_GAMMA = cython.declare(ulonglong, GAMMA)
_FIRST_MULTIPLIER = cython.declare(ulonglong, MULTIPLIERS[0])
_SECOND_MULTIPLIER = cython.declare(ulonglong, MULTIPLIERS[1])


def mix_one(key: ulonglong, seed: ulonglong) -> ulonglong:
    """Return output number `seed + 1` of SplitMix64, started from the state `key`."""
    all_bits: ulonglong = 0xFFFFFFFFFFFFFFFF  # plain Python's integers do not wrap around by themselves
    bits: ulonglong = (key + (seed + 1) * _GAMMA) & all_bits
    bits = ((bits ^ bits >> 30) * _FIRST_MULTIPLIER) & all_bits
    bits = ((bits ^ bits >> 27) * _SECOND_MULTIPLIER) & all_bits
    return bits ^ bits >> 31
