"""Character properties and lower case from Unicode 17.0.

They are frozen in `unicode_17.json` so that ids and buckets do not move with Python's own Unicode version.
"""

import json
from enum import IntEnum
from functools import cache
from pathlib import Path
from unicodedata import ucd_3_2_0

import numpy as np

from hf_tokplug.core.ragged import Flags, Ints

TABLE_FILE = Path(__file__).with_name("unicode_17.json")

# A character's byte holds its Grapheme class and three flags.
GRAPHEME = 0b0001_1111
SPACE = 0b0010_0000  # as str.isspace
LETTER = 0b0100_0000  # letters, marks and joiners, but not Han or emoji
WORD = 0b1000_0000  # \w, as Unicode defines it: marks included


class Grapheme(IntEnum):
    """Grapheme_Cluster_Break, divided further by the properties that the rules for conjuncts and emoji read."""

    OTHER = 0
    CR = 1
    LF = 2
    CONTROL = 3
    PICTOGRAPH = 4
    CONSONANT = 5
    SYLLABLE_LV = 6
    SYLLABLE_LVT = 7
    EXTEND = 8
    CONJUNCT_EXTEND = 9
    LINKER = 10
    ZWJ = 11
    SPACING_MARK = 12
    PREPEND = 13
    REGIONAL = 14
    JAMO_L = 15
    JAMO_V = 16
    JAMO_T = 17


# These join whatever character stands before them.
EXTENDERS = [Grapheme.EXTEND, Grapheme.CONJUNCT_EXTEND, Grapheme.LINKER, Grapheme.ZWJ, Grapheme.SPACING_MARK]


def property_table() -> Ints:
    """The property byte of every code point."""
    return _expand("properties", "uint8")


def properties(codes: Ints) -> Ints:
    """The property byte of each of these code points."""
    return property_table().take(codes)


def are_visible(codes: Ints) -> Flags:
    """Which of these code points are not white space."""
    return (properties(codes) & SPACE) == 0


def lower_case_shifts() -> Ints:
    """What to add to a code point to lower-case it, one to one. The last value, 0, serves all higher code points."""
    return _expand("lower_case_shifts", "int32")


@cache
def uncased_shifts() -> Ints:
    """Like `lower_case_shifts`, but a letter also loses its accents where that leaves one code point: É becomes e.

    The decompositions are those of Unicode 3.2, which every Python carries unchanged. They cover the accented letters
    of Latin, Greek and Cyrillic.
    """
    shifts = lower_case_shifts()
    unaccented = np.arange(max(len(shifts), 0x10000), dtype=np.int32)
    for code in range(0x10000):
        if ucd_3_2_0.decomposition(chr(code)):
            letters = [part for part in ucd_3_2_0.normalize("NFD", chr(code)) if ucd_3_2_0.category(part) != "Mn"]
            unaccented[code] = ord(letters[0]) if len(letters) == 1 else code
    uncased = unaccented + shifts.take(unaccented, mode="clip")
    return uncased - np.arange(len(uncased), dtype=np.int32)


@cache
def _expand(table: str, dtype: str) -> Ints:
    runs = json.loads(TABLE_FILE.read_bytes())[table]
    return np.array(runs["values"], dtype=dtype).repeat(runs["lengths"])
