"""Trimming from a SentencePiece token's offsets the characters that its normalizer dropped.

sentencepiece gives every character to some token. So the "▁" that stands for a run of white space covers the whole
run, even where that starts in another turn of a chat.
"""

import unicodedata
from functools import cache

import numpy as np
from sentencepiece import SentencePieceProcessor

from hf_tokplug.core.ragged import Flags, Ints
from hf_tokplug.core.text_batch import to_codes


class Blanks:
    """The characters that one model deletes, or reads as a space."""

    def __init__(self, processor: SentencePieceProcessor) -> None:
        becomes = {character: processor.normalize(f"-{character}-") for character in _list_invisible_characters()}
        without_any = processor.normalize("--")
        with_space = processor.normalize("- -")
        self._deleted = to_codes("".join(character for character, text in becomes.items() if text == without_any))
        self._spaces = to_codes("".join(character for character, text in becomes.items() if text == with_space))
        self._joins_spaces = processor.normalize("-  -") == with_space

    def trim(self, codes: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Trim deleted characters from the edges of spans of `codes`, and all but the last of a run of spaces."""
        is_deleted = np.isin(codes, self._deleted)
        ends = np.maximum(_skip_backward(is_deleted, ends), starts)
        if not self._joins_spaces:
            return np.minimum(_skip_forward(is_deleted, starts), ends), ends

        is_space = np.isin(codes, self._spaces)
        after_blanks = np.minimum(_skip_forward(is_deleted | is_space, starts), ends)
        keeps_a_space = (after_blanks > starts) & np.append(is_space, False)[after_blanks - 1]
        return after_blanks - keeps_a_space, ends


@cache
def _list_invisible_characters() -> list[str]:
    kinds = ("Cc", "Cf", "Zs", "Zl", "Zp")
    return [character for character in map(chr, range(0x10000)) if unicodedata.category(character) in kinds]


def _skip_forward(is_skipped: Flags, positions: Ints) -> Ints:
    stops = np.append(np.flatnonzero(~is_skipped), len(is_skipped))
    return stops[stops.searchsorted(positions)]


def _skip_backward(is_skipped: Flags, positions: Ints) -> Ints:
    stops = np.append(0, np.flatnonzero(~is_skipped) + 1)
    return stops[stops.searchsorted(positions, side="right") - 1]
