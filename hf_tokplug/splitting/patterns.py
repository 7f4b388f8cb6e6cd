"""The pre-tokenizers that need no Python, as regular expressions for the `tokenizers` library.

Each class is spelled out from the frozen table, so the engine's own Unicode version does not matter.
"""

import numpy as np

from hf_tokplug.ragged import Flags
from hf_tokplug.text.tables import GRAPHEME, LETTER, SPACE, WORD, property_table
from hf_tokplug.text.tables import Grapheme as G


def chunk_pattern(name: str) -> str | None:
    """Matches a word with the white space before it, or the white space at the end of a text."""
    table = property_table()
    space = _any_of(table & SPACE != 0)
    if name == "whitespace":
        word = f"{_any_of(table & SPACE == 0)}++"
    elif name == "punctuation":
        word = f"{_any_of(table & WORD != 0)}++|{_any_of(table & (WORD | SPACE) == 0)}++"
    elif name == "unicode":
        cluster, extender = _grapheme_cluster(table & GRAPHEME)
        control = _any_of(np.isin(table & GRAPHEME, [G.CR, G.LF, G.CONTROL]))
        space = f"(?:(?={control}){space}|{space}(?!{extender}))"
        word = f"(?:(?={_any_of(table & LETTER != 0)}){cluster})++|{cluster}"
    else:
        return None
    return rf"{space}*+(?:{word}|\z)"


def _grapheme_cluster(classes: np.ndarray) -> tuple[str, str]:
    """The expression of Unicode Standard Annex 29, and the class of the characters that extend a cluster."""

    def of(*wanted: G) -> str:
        return _any_of(np.isin(classes, wanted))

    extend, lead, vowel, trail = of(G.EXTEND, G.CONJUNCT_EXTEND, G.LINKER), of(G.JAMO_L), of(G.JAMO_V), of(G.JAMO_T)
    hangul = f"{lead}*(?:{vowel}+|{of(G.SYLLABLE_LV)}{vowel}*|{of(G.SYLLABLE_LVT)}){trail}*|{lead}+|{trail}+"
    emoji = f"{of(G.PICTOGRAPH)}(?:{extend}*+{of(G.ZWJ)}{of(G.PICTOGRAPH)})*"
    link = f"{of(G.CONJUNCT_EXTEND, G.ZWJ)}*+{of(G.LINKER)}{of(G.CONJUNCT_EXTEND, G.ZWJ, G.LINKER)}*+"
    conjunct = f"{of(G.CONSONANT)}(?:{link}{of(G.CONSONANT)})+"
    controls = [G.CR, G.LF, G.CONTROL]
    core = f"{hangul}|{of(G.REGIONAL)}{{2}}|{emoji}|{conjunct}|{_any_of(~np.isin(classes, controls))}"
    extender = of(G.EXTEND, G.CONJUNCT_EXTEND, G.LINKER, G.ZWJ, G.SPACING_MARK)
    return f"(?>{of(*controls)}|{of(G.PREPEND)}*(?:{core}){extender}*+)", extender


def _any_of(is_member: Flags) -> str:
    is_member[0xD800:0xE000] = False
    edges = np.flatnonzero(np.diff(is_member, prepend=False, append=False)).reshape(-1, 2)
    return "[" + "".join(rf"\x{{{start:x}}}-\x{{{stop - 1:x}}}" for start, stop in edges.tolist()) + "]"
