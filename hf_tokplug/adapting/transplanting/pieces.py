"""The source's tokens for the text of each token of another vocabulary."""

from hf_tokplug.adapting.stock.token_bytes import SPACE_MARK, TokenBytes, is_byte_level
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES, byte_symbols
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

_ANCHOR = "a"


def find_pieces(new: Vocabulary, old: Vocabulary) -> list[tuple[int, ...]]:
    """Find the old ids for each new id. Where the old vocabulary has nothing, its unknown token or id 0 stands in."""
    bytes_of = TokenBytes(new)
    encoder = _FragmentEncoder(old)
    spells_alike = (is_byte_level(new), new.prefix, new.suffix) == (is_byte_level(old), old.prefix, old.suffix)
    pieces: list[tuple[int, ...]] = [(old.unknown_id or 0,)] * new.size
    for token, index in new.ids.items():
        content = bytes_of(token)
        if token in old.added_ids or (spells_alike and token in old.ids):
            pieces[index] = (old.ids[token],)
        elif ids := encoder.encode(
            b" " + content if _implies_space(token, content, new) else content,
            ends_word=bool(new.suffix) and token.endswith(new.suffix),
        ):
            pieces[index] = tuple(ids)
    return pieces


def _implies_space(token: str, content: bytes, vocabulary: Vocabulary) -> bool:
    """Tell whether a token mostly follows a space, in a vocabulary that marks words instead of keeping their spaces.

    WordPiece's "##" settles that. With "</w>" it is a guess: a token that ends a word is often a whole word.
    """
    if vocabulary.prefix:
        starts_word = not token.startswith(vocabulary.prefix)
    else:
        starts_word = bool(vocabulary.suffix) and token.endswith(vocabulary.suffix) and len(content) > 1
    is_spaced_script = content.isascii() or len(content.decode(errors="ignore")) > 1 or len(content) < 3
    return starts_word and is_spaced_script and content.decode(errors="ignore")[:1].isalnum()


class _FragmentEncoder:
    """Encodes some bytes from the middle of a text. A tokenizer would take them for a whole one, and add a space."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._model = vocabulary.tokenizer.model
        self._normalizer = vocabulary.tokenizer.normalizer
        self._is_byte_level = is_byte_level(vocabulary)
        self._keeps_spaces = not (vocabulary.prefix or vocabulary.suffix)

    def encode(self, content: bytes, ends_word: bool) -> list[int]:
        vocabulary = self._vocabulary
        try:
            text = self._normalize(content.decode())
        except UnicodeDecodeError:  # it holds a part of a character
            if not self._is_byte_level:
                return [vocabulary.ids[BYTE_PIECES[byte]] for byte in content if BYTE_PIECES[byte] in vocabulary.ids]
            return self._run_model("".join(byte_symbols()[byte] for byte in content))
        continues_word = text[:1].isalnum()
        if not self._keeps_spaces:
            text = "".join(text.split())
        if self._is_byte_level:
            text = "".join(byte_symbols()[byte] for byte in text.encode())
        if vocabulary.prefix and continues_word and vocabulary.prefix + text in vocabulary.ids:
            return [vocabulary.ids[vocabulary.prefix + text]]
        if vocabulary.suffix and not ends_word and not content.startswith(b" ") and text in vocabulary.ids:
            return [vocabulary.ids[text]]
        return self._run_model(text.replace(" ", SPACE_MARK) if SPACE_MARK in vocabulary.ids else text)

    def _normalize(self, text: str) -> str:
        """Put it between two letters, so that the normalizer neither strips it nor puts anything before it."""
        if self._normalizer is None:
            return text
        normalized = self._normalizer.normalize_str(_ANCHOR + text + _ANCHOR)
        return normalized.partition(_ANCHOR)[2].removesuffix(_ANCHOR)

    def _run_model(self, text: str) -> list[int]:
        return [token.id for token in self._model.tokenize(text)] if text else []
