"""The ids of `spelling="bytes"`, and what can be read off them. These functions take arrays and tensors alike.

0 to 1,023      reserved for added tokens
1,024 to 1,279  a UTF-8 byte after which its word goes on
1,280 to 1,535  a UTF-8 byte that ends its word
from 1,536      the lexicon
"""

from functools import cache

import numpy as np

from hf_tokplug.core.mixing import RESERVED_IDS, Array
from hf_tokplug.core.ragged import Flags
from hf_tokplug.core.unicode_tables import EXTENDERS, GRAPHEME, SPACE, property_table

BYTE_VALUES = 256
FIRST_INNER_BYTE = RESERVED_IDS
FIRST_LAST_BYTE = FIRST_INNER_BYTE + BYTE_VALUES
FIRST_LEXICON_ID = FIRST_LAST_BYTE + BYTE_VALUES


def is_byte(ids: Array) -> Array:
    """Which ids are bytes, in either form."""
    return (ids >= FIRST_INNER_BYTE) & (ids < FIRST_LEXICON_ID)


def is_inner_byte(ids: Array) -> Array:
    """Which ids leave their word unfinished."""
    return (ids >= FIRST_INNER_BYTE) & (ids < FIRST_LAST_BYTE)


def byte_of(ids: Array) -> Array:
    """The value of each id that `is_byte`."""
    return (ids - FIRST_INNER_BYTE) % BYTE_VALUES


@cache
def implies_space() -> Flags:
    """For each code point, whether a space before it that starts a word is the implied one, which is not hashed.

    It is not before white space or a combining mark, with which the "unicode" pre-tokenizer makes a word of it.
    """
    table = property_table()
    return (table & SPACE == 0) & ~np.isin(table & GRAPHEME, EXTENDERS)


def starts_word(ids: Array) -> Array:
    """[..., ids] flags, set on each word's first id. An id that is no byte cuts an unfinished word short.

    >>> starts_word(np.array([1024 + 97, 1280 + 116, 1024 + 97, 3])).tolist()
    [True, False, True, True]
    """
    starts = ~is_byte(ids)
    starts[..., :1] = True
    starts[..., 1:] |= ~is_inner_byte(ids[..., :-1])
    return starts
