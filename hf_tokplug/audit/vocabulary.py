"""A subword vocabulary, with the text that each of its tokens stands for."""

from functools import cached_property

from tokenizers import Tokenizer

from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES, from_byte_symbols
from hf_tokplug.engines.subword.tokenizer_json.parts import has_step

BYTES_NOT_IN_UTF8 = frozenset([0xC0, 0xC1, *range(0xF5, 0x100)])
_BYTE_BY_PIECE = {piece: bytes([byte]) for byte, piece in enumerate(BYTE_PIECES)}


class Vocabulary:
    """The tokens of a Rust tokenizer's model. Added tokens are left out, since they are matched before it runs."""

    def __init__(self, backend: Tokenizer) -> None:
        added = backend.get_added_tokens_decoder()
        self.ids = {token: id_ for token, id_ in backend.get_vocab(with_added_tokens=False).items() if id_ not in added}
        self.is_byte_level = has_step(backend, "pre_tokenizer", "ByteLevel")
        self._prefix = getattr(backend.model, "continuing_subword_prefix", None) or ""
        self._suffix = getattr(backend.model, "end_of_word_suffix", None) or ""

    def read_bytes(self, token: str) -> bytes:
        """Return the bytes that a token stands for, without the marks of its place in a word."""
        if token in _BYTE_BY_PIECE:
            return _BYTE_BY_PIECE[token]
        bare = token.removeprefix(self._prefix).removesuffix(self._suffix) or token
        if self.is_byte_level:
            return from_byte_symbols(bare) or bare.encode()
        return bare.replace("▁", " ").encode()

    def read_text(self, token: str) -> str | None:
        """Return None for a part of a character, and for the tokens of byte fallback."""
        try:
            return None if token in _BYTE_BY_PIECE else self.read_bytes(token).decode()
        except UnicodeDecodeError:
            return None

    @cached_property
    def texts(self) -> dict[str, str]:
        """The text of each token that has one."""
        return {token: text for token in self.ids if (text := self.read_text(token)) is not None}

    def list_impossible_bytes(self) -> list[str]:
        """List the tokens with a byte that no UTF-8 text holds."""
        without_text = (token for token in self.ids if token not in self.texts)
        return [token for token in without_text if not BYTES_NOT_IN_UTF8.isdisjoint(self.read_bytes(token))]
