"""From a Rust decoder to a table of the text that each id stands for."""

import re
from typing import NamedTuple

from tokenizers import Tokenizer

from hf_tokplug.engines.subword.byte_tokens import from_byte_symbols
from hf_tokplug.engines.subword.compiled.models import MAX_ID
from hf_tokplug.engines.subword.compiled.native import HAS_KERNELS, Unsupported, kernels
from hf_tokplug.engines.subword.tokenizer_json.parts import CustomPart, list_steps
from hf_tokplug.engines.subword.tokenizer_json.variants import list_special_tokens

# The bits of `Flag` in decoder.h.
_MISSING = 1
_SPECIAL = 2
_BYTE = 4

_BYTE_TOKEN = re.compile("<0x([0-9A-Fa-f+][0-9A-Fa-f])>")  # Rust reads a sign as part of the number


class _Pieces(NamedTuple):
    pieces: list[str] | list[bytes]
    at_start: list[str]  # empty if the first token of a text is like any other
    byte_ids: frozenset[int] = frozenset()
    strips_space: bool = False


def compile_decoder(tokenizer: Tokenizer) -> "kernels.Decoder | None":
    """Compile a tokenizer's `decode`, or return None if Rust has to run it."""
    highest = max(tokenizer.get_vocab().values(), default=0)
    if not HAS_KERNELS or highest > MAX_ID:
        return None
    tokens = list(map(tokenizer.id_to_token, range(highest + 1)))
    try:
        table = _decode_each(tokenizer, [token or "" for token in tokens])
    except (Unsupported, CustomPart):
        return None

    special = list_special_tokens(tokenizer)
    flags = bytearray(_MISSING if token is None else _SPECIAL if token in special else 0 for token in tokens)
    for index in table.byte_ids:
        flags[index] |= _BYTE
    return kernels.Decoder(table.pieces, table.at_start, bytes(flags), table.strips_space)


def _decode_each(tokenizer: Tokenizer, tokens: list[str]) -> _Pieces:
    match list_steps(tokenizer, "decoder"):
        case [{"type": "ByteLevel"}]:
            return _Pieces([from_byte_symbols(token) or token.encode() for token in tokens], [])
        case [{"type": "Metaspace", "replacement": mark, "prepend_scheme": scheme}]:
            at_start = [] if scheme == "never" else [token.replace(mark, "") for token in tokens]
            return _Pieces([token.replace(mark, " ") for token in tokens], at_start)
        case [{"type": "WordPiece"}]:
            decode = tokenizer.decoder.decode  # its clean-up sees one token at a time, and needs a space to act
            at_start = [decode([token]) if " " in token else token for token in tokens]
            return _Pieces([decode(["", token]) for token in tokens], at_start)
        case [
            {"type": "Replace", "pattern": {"String": mark}, "content": content},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            *rest,
        ] if mark and rest in ([], [{"type": "Strip", "content": " ", "start": 1, "stop": 0}]):
            return _decode_with_byte_fallback([token.replace(mark, content) for token in tokens], bool(rest))
    raise Unsupported("decoder")


def _decode_with_byte_fallback(tokens: list[str], strips_space: bool) -> _Pieces:
    matches = enumerate(map(_BYTE_TOKEN.fullmatch, tokens))
    bytes_by_id = {index: bytes([int(match[1], 16)]) for index, match in matches if match}
    pieces = [bytes_by_id.get(index) or token.encode() for index, token in enumerate(tokens)]
    return _Pieces(pieces, [], frozenset(bytes_by_id), strips_space)
