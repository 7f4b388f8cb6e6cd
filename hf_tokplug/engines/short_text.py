"""One short text behind the `unicode` splitter, in plain Python: there NumPy's calls cost more than its work."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np

from hf_tokplug.hashing.packing import AFTER_SPACE, pack_word
from hf_tokplug.text.batch import CODE_POINTS
from hf_tokplug.text.tables import GRAPHEME, LETTER, SPACE, Grapheme, properties

# Over the characters' kinds: l a letter, m its mark, s white space, o any other that stands alone.
_WORD = re.compile(r"( ?)(l[lm]*|o)|[ s]+")
# A mark on no letter, or x: a character that takes the full rules for grapheme clusters.
_NOT_SIMPLE = re.compile(r"x|(?<![lm])m")


def encode_short_text(text: str, max_word_length: int, lexicon: Mapping[str, int]) -> list[int] | None:
    """None for a text that needs the general path."""
    kinds = text.translate(_kinds())
    if ("x" in kinds or "m" in kinds) and _NOT_SIMPLE.search(kinds):
        return None
    ids: list[int] = []
    for match in _WORD.finditer(kinds):
        start, end = match.span()
        after_space, entry = match[1] == " ", text[start:end]
        if end - start - after_space > max_word_length:
            return None
        if entry in lexicon:
            ids.append(lexicon[entry])
        else:
            ids += pack_word(entry[after_space:], AFTER_SPACE * after_space)
    return ids


@cache
def _kinds() -> str:
    """A table for `str.translate`."""
    byte = np.arange(256)
    classes, is_letter = byte & GRAPHEME, byte & LETTER != 0
    is_mark = is_letter & (classes >= Grapheme.EXTEND) & (classes <= Grapheme.SPACING_MARK) & (classes != Grapheme.ZWJ)
    conditions = [is_mark, classes >= Grapheme.EXTEND, is_letter, byte & SPACE != 0]
    kinds = np.select(conditions, list(b"mxls"), ord("o")).astype(np.uint8)[properties(np.arange(CODE_POINTS))]
    kinds[ord(" ")] = ord(" ")
    return kinds.tobytes().decode()
