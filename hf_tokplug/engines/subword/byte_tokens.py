"""The two ways in which a vocabulary encodes bytes."""

import codecs
from functools import cache

from tokenizers import pre_tokenizers

BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]  # of byte fallback, as both libraries write them


@cache
def byte_symbols() -> str:
    """Return the character that stands for each byte in a byte-level vocabulary."""
    # A printable byte is its own symbol. The others take the symbols from U+0100 on, in order.
    symbols = set(pre_tokenizers.ByteLevel.alphabet())
    spare = iter(sorted(symbol for symbol in symbols if ord(symbol) > 255))
    return "".join(chr(byte) if chr(byte) in symbols else next(spare) for byte in range(256))


def in_byte_symbols(text: str) -> str:
    """Write a text in the symbols of a byte-level vocabulary."""
    symbols, _ = codecs.charmap_decode(text.encode(), "strict", byte_symbols())
    return symbols


def from_byte_symbols(token: str) -> bytes | None:
    """Return the bytes that a token of a byte-level vocabulary stands for, or None if it has other characters."""
    try:
        return codecs.charmap_encode(token, "strict", _byte_by_symbol())[0]
    except UnicodeEncodeError:
        return None


@cache
def _byte_by_symbol() -> dict[int, int]:
    return {ord(symbol): byte for byte, symbol in enumerate(byte_symbols())}
