"""Write `hf_tokplug/text/unicode_17.json`. Needs `regex==2026.1.15`, which carries Unicode 17.0.

Saved tokenizers depend on that file, so it never changes; this script records how it was made.
"""

import json
from itertools import groupby

import numpy as np
import regex

from hf_tokplug.core.text_batch import CODE_POINTS
from hf_tokplug.core.unicode_tables import LETTER, SPACE, TABLE_FILE, WORD, Grapheme

EVERYTHING = "".join(map(chr, range(CODE_POINTS)))

# A later class overrides an earlier one.
GRAPHEME_CLASSES = {
    Grapheme.CR: r"\r",
    Grapheme.LF: r"\n",
    Grapheme.CONTROL: r"\p{GCB=Control}",
    Grapheme.PICTOGRAPH: r"\p{Extended_Pictographic}",
    Grapheme.CONSONANT: r"\p{InCB=Consonant}",
    Grapheme.SYLLABLE_LV: r"\p{GCB=LV}",
    Grapheme.SYLLABLE_LVT: r"\p{GCB=LVT}",
    Grapheme.EXTEND: r"\p{GCB=Extend}",
    Grapheme.CONJUNCT_EXTEND: r"\p{InCB=Extend}",
    Grapheme.LINKER: r"\p{InCB=Linker}",
    Grapheme.ZWJ: r"\p{GCB=ZWJ}",
    Grapheme.SPACING_MARK: r"\p{GCB=SpacingMark}",
    Grapheme.PREPEND: r"\p{GCB=Prepend}",
    Grapheme.REGIONAL: r"\p{GCB=Regional_Indicator}",
    Grapheme.JAMO_L: r"\p{GCB=L}",
    Grapheme.JAMO_V: r"\p{GCB=V}",
    Grapheme.JAMO_T: r"\p{GCB=T}",
}
JOINERS = r"\u200c\u200d\u2060\u00ad\u180e"  # with the soft hyphen and the Mongolian vowel separator
FLAGS = {
    SPACE: r"[\p{White_Space}\x1c-\x1f]",
    LETTER: rf"(?![\p{{Script=Han}}\p{{Extended_Pictographic}}])[\p{{L}}\p{{M}}{JOINERS}]",
    WORD: r"\w",
}


def matching(pattern: str) -> list[int]:
    return [match.start() for match in regex.finditer(pattern, EVERYTHING)]


def runs(values: np.ndarray) -> dict[str, list[int]]:
    groups = [(value, len(list(group))) for value, group in groupby(values.tolist())]
    return {"values": [value for value, _ in groups], "lengths": [length for _, length in groups]}


def property_bytes() -> np.ndarray:
    table = np.zeros(CODE_POINTS, dtype=np.uint8)
    for grapheme_class, pattern in GRAPHEME_CLASSES.items():
        table[matching(pattern)] = grapheme_class
    for flag, pattern in FLAGS.items():
        table[matching(pattern)] |= flag
    return table


def lower_case_shifts() -> np.ndarray:
    capitals = matching(r"\p{Changes_When_Lowercased}")
    small_letters = "".join(map(chr, matching(r"\p{Lowercase}")))
    shifts = np.zeros(capitals[-1] + 2, dtype=np.int32)
    for code in capitals:
        small = chr(code).lower()[0]
        if small == chr(code):  # newer than this Python
            (small,) = regex.findall(chr(code), small_letters, regex.IGNORECASE)
        shifts[code] = ord(small) - code
    return shifts


if __name__ == "__main__":
    if regex.__version__ != "2026.1.15":
        raise SystemExit(f"This needs regex 2026.1.15, not {regex.__version__}.")
    tables = {"properties": runs(property_bytes()), "lower_case_shifts": runs(lower_case_shifts())}
    TABLE_FILE.write_text(json.dumps(tables, separators=(",", ":")) + "\n")
