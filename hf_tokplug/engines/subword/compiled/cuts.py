"""Where a text can be cut into chunks that give the same tokens alone as they do in the text.

The kernels cache the tokens of each chunk, so the finer the cuts, the more often a chunk has been seen before. A cut
depends only on the two bytes beside it, which makes finding them one table look-up for each byte. Any cut may be left
out, since a new chunk goes through the whole pre-tokenizer.
"""

import string
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hf_tokplug.core.ragged import Flags
from hf_tokplug.engines.subword.compiled.character_classes import WHITE_SPACE
from hf_tokplug.engines.subword.compiled.pre_tokenization import PreTokenization

_LETTERS = string.ascii_letters.encode()
_DIGITS = string.digits.encode()
_SYMBOLS = string.punctuation.encode()
_LINE_BREAKS = b"\r\n"
_SPACES = b" \t\r\n"
_NOT_ASCII = bytes(range(0x80, 0xC0))  # the last byte of such a character
_VISIBLE = _LETTERS + _DIGITS + _SYMBOLS + _NOT_ASCII

# Each rule is the bytes before a cut, and the bytes after it.
_AT_SPACES = [(_VISIBLE, b" ")]
_AT_DIGITS = [(_LETTERS + _SYMBOLS, _DIGITS), (_DIGITS, _LETTERS + _SYMBOLS + _SPACES)]
_LIKE_GPT2 = [
    *_AT_DIGITS,
    (_VISIBLE, _SPACES),
    (_LETTERS, _SYMBOLS),
    (_SYMBOLS.replace(b"'", b""), _LETTERS),  # an apostrophe may start a contraction
]
# Here a symbol may lead letters and keep the line breaks after it. In o200k a word keeps its contraction too, and a
# symbol keeps slashes after those line breaks.
_LIKE_LLAMA3 = [
    *_AT_SPACES,
    *_AT_DIGITS,
    (_LETTERS, _SPACES + _SYMBOLS.replace(b"'", b"")),
    (_LINE_BREAKS, _LETTERS + _DIGITS + _SYMBOLS.replace(b"/", b"")),
]
_RULES_BY_PATTERN = {
    **dict.fromkeys(["GPT2", "DIGITS_THEN_GPT2"], _LIKE_GPT2),
    **dict.fromkeys(["LLAMA3", "QWEN", "O200K", "TEKKEN"], _LIKE_LLAMA3),
    "BERT": [(_VISIBLE, _SPACES + _SYMBOLS), (_SYMBOLS, _LETTERS + _DIGITS)],
}


class Cuts(NamedTuple):
    between: Flags  # by the byte after the cut, and the byte before it
    never_after: str  # characters that their last byte does not tell apart from harmless ones


def choose_cuts(splitting: PreTokenization, between_tokens: Flags | None) -> Cuts:
    """Choose the cuts for a pre-tokenizer.

    A model that reads a whole text as one word needs `between_tokens`: the pairs of bytes that no token crosses.
    """
    if splitting.is_one_word:
        return Cuts(_tabulate([]) if between_tokens is None else between_tokens, splitting.space_mark)
    if splitting.pattern == "WHOLE":
        return Cuts(_tabulate([(bytes(range(0xC0)), b" ")]), "")
    rules = _AT_SPACES if splitting.space_mark else _RULES_BY_PATTERN.get(splitting.pattern, _AT_SPACES)
    return Cuts(_tabulate(rules), WHITE_SPACE)


def find_cuts_between_tokens(tokens: Iterable[str], space_mark: str, only_at_spaces: bool) -> Flags:
    """Find the pairs of bytes that no token has side by side, of those whose second is a space or any ASCII."""
    joined = b"\xff".join(token.replace(space_mark, " ").encode() for token in tokens)  # no UTF-8 has that byte
    codes = np.frombuffer(joined, np.uint8)
    cuts = _tabulate([(bytes(range(0xC0)), b" " if only_at_spaces else bytes(range(0x80)))])
    cuts[codes[1:], codes[:-1]] = False
    return cuts


def _tabulate(rules: Iterable[tuple[bytes, bytes]]) -> Flags:
    cuts = np.zeros((256, 256), bool)
    for before, after in rules:
        cuts[np.ix_(list(after), list(before))] = True
    return cuts
