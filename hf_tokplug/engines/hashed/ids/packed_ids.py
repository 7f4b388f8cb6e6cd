"""The layout of a packed id, and what can be read off it. These functions take NumPy arrays and torch tensors alike.

A short word is packed into one int64, and a long one in several:

bits 0-55   n characters of 56 // n bits each, the first lowest
bits 56-58  n - 1
bit 59      continues the word of the id before
bit 60      the word follows a single space
bit 61      always set, so that a packed id is never a small one
"""

import numpy as np

from hf_tokplug.core.mixing import Array
from hf_tokplug.core.ragged import Flags, Ints
from hf_tokplug.core.text_batch import CODE_POINTS

PAYLOAD_BITS = 56
SLOTS_PER_ID = 8
CONTINUES = 1 << 59
AFTER_SPACE = 1 << 60
PACKED = 1 << 61


def count_slots(ids: Array) -> Array:
    """How many characters each packed id holds, not counting its implied space."""
    return (ids >> PAYLOAD_BITS & SLOTS_PER_ID - 1) + 1


def is_packed(ids: Array) -> Array:
    """Which integers are well-formed packed ids. This also takes a plain int."""
    has_valid_flags = (ids >= PACKED) & (ids < PACKED + AFTER_SPACE + CONTINUES)
    # Only ids of one or two characters have room for a number that is no code point.
    payload = ids & (1 << PAYLOAD_BITS) - 1
    half = PAYLOAD_BITS // 2
    one_fits = payload < CODE_POINTS
    two_fit = (payload & (1 << half) - 1 < CODE_POINTS) & (payload >> half < CODE_POINTS)
    slots = count_slots(ids)
    return has_valid_flags & (one_fits | (slots == 2) & two_fit | (slots > 2))


def starts_word(ids: Array) -> Array:
    """[..., ids] flags, set on each word's first id. A continuation with no packed id before it starts a word."""
    starts = (ids & CONTINUES) == 0
    starts[..., :1] = True
    starts[..., 1:] |= ids[..., :-1] < PACKED
    return starts


def word_bounds(starts: Flags) -> Ints:
    """Where each word starts among flat ids, and where the last one ends, from the flags of `starts_word`."""
    return np.append(np.flatnonzero(starts), len(starts))
