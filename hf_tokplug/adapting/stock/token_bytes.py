"""The bytes of text that a subword token stands for, however its vocabulary spells them."""

import json

from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES, from_byte_symbols
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

SPACE_MARK = "▁"
_BYTE_OF_PIECE = {piece: bytes([byte]) for byte, piece in enumerate(BYTE_PIECES)}


def is_byte_level(vocabulary: Vocabulary) -> bool:
    steps = json.dumps([vocabulary.description[name] for name in ("normalizer", "pre_tokenizer")])
    return '"type": "ByteLevel"' in steps


class TokenBytes:
    """Reads the tokens of one vocabulary. A mark of the start or end of a word, such as "##", gives no bytes."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._is_byte_level = is_byte_level(vocabulary)

    def __call__(self, token: str) -> bytes:
        if token in _BYTE_OF_PIECE:
            return _BYTE_OF_PIECE[token]
        if token in self._vocabulary.added_ids:
            return token.encode()
        text = self._vocabulary.strip_marks(token)
        if self._is_byte_level:
            return from_byte_symbols(text) or text.encode()
        return text.replace(SPACE_MARK, " ").encode()
