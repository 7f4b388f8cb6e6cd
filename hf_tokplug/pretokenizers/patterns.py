"""The pre-tokenizers that need no Python, as regular expressions for the `tokenizers` library.

Each class is written out from the frozen table, so the engine's own Unicode version does not matter.
"""

import numpy as np

from hf_tokplug.core.ragged import Flags
from hf_tokplug.core.unicode_tables import EXTENDERS, GRAPHEME, LETTER, SPACE, WORD, Grapheme, property_table

_CONTROLS = (Grapheme.CR, Grapheme.LF, Grapheme.CONTROL)
_MODIFIERS = (Grapheme.EXTEND, Grapheme.CONJUNCT_EXTEND, Grapheme.LINKER)
_SURROGATES = slice(0xD800, 0xE000)


def chunk_pattern(name: str) -> str | None:
    """Return a pattern for a word with the white space before it, or for the white space at the end of a text.

    Return None for a pre-tokenizer that no regular expression describes.
    """
    table = property_table()
    space = _any_of(table & SPACE != 0)
    if name == "whitespace":
        not_space = _any_of(table & SPACE == 0)
        word = f"{not_space}++"
    elif name == "punctuation":
        word_character = _any_of(table & WORD != 0)
        punctuation = _any_of(table & (WORD | SPACE) == 0)
        word = f"{word_character}++|{punctuation}++"
    elif name == "unicode":
        letter = _any_of(table & LETTER != 0)
        cluster = _grapheme_cluster()
        word = f"(?:(?={letter}){cluster})++|{cluster}"
        # A space that carries a mark is not white space, but nothing joins a control character such as a tab.
        space = f"(?:(?={_of_class(*_CONTROLS)}){space}|{space}(?!{_of_class(*EXTENDERS)}))"
    else:
        return None
    return rf"{space}*+(?:{word}|\z)"


def _grapheme_cluster() -> str:
    """Write the expression of Unicode Standard Annex 29."""
    flag = f"{_of_class(Grapheme.REGIONAL)}{{2}}"
    not_control = _of_class(*(kind for kind in Grapheme if kind not in _CONTROLS))
    core = f"{_hangul_syllable()}|{flag}|{_emoji_sequence()}|{_conjunct()}|{not_control}"
    return f"(?>{_of_class(*_CONTROLS)}|{_of_class(Grapheme.PREPEND)}*(?:{core}){_of_class(*EXTENDERS)}*+)"


def _hangul_syllable() -> str:
    lead = _of_class(Grapheme.JAMO_L)
    vowel = _of_class(Grapheme.JAMO_V)
    trail = _of_class(Grapheme.JAMO_T)
    middle = f"{vowel}+|{_of_class(Grapheme.SYLLABLE_LV)}{vowel}*|{_of_class(Grapheme.SYLLABLE_LVT)}"
    return f"{lead}*(?:{middle}){trail}*|{lead}+|{trail}+"


def _emoji_sequence() -> str:
    pictograph = _of_class(Grapheme.PICTOGRAPH)
    return f"{pictograph}(?:{_of_class(*_MODIFIERS)}*+{_of_class(Grapheme.ZWJ)}{pictograph})*"


def _conjunct() -> str:
    consonant = _of_class(Grapheme.CONSONANT)
    virama = _of_class(Grapheme.LINKER)
    mark = _of_class(Grapheme.CONJUNCT_EXTEND, Grapheme.ZWJ)
    mark_or_virama = _of_class(Grapheme.CONJUNCT_EXTEND, Grapheme.ZWJ, Grapheme.LINKER)
    return f"{consonant}(?:{mark}*+{virama}{mark_or_virama}*+{consonant})+"


def _of_class(*kinds: Grapheme) -> str:
    return _any_of(np.isin(property_table() & GRAPHEME, kinds))


def _any_of(is_member: Flags) -> str:
    """Write a character class, from a flag for each code point."""
    is_member[_SURROGATES] = False
    changes = np.flatnonzero(np.diff(is_member, prepend=False, append=False))
    ranges = [rf"\x{{{start:x}}}-\x{{{stop - 1:x}}}" for start, stop in changes.reshape(-1, 2).tolist()]
    return f"[{''.join(ranges)}]"
