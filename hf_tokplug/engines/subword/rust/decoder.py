"""From the ids or tokens of a `tokenizers.Tokenizer` to text, without the library's faults."""

from functools import cached_property
from itertools import groupby

from tokenizers import Tokenizer, decoders

from hf_tokplug.batching.added_tokens import AddedTokens
from hf_tokplug.engines.subword.byte_tokens import BYTE_PIECES, in_byte_symbols
from hf_tokplug.engines.subword.compiled.decoder import compile_decoder
from hf_tokplug.engines.subword.compiled.native import kernels
from hf_tokplug.engines.subword.tokenizer_json.parts import has_step, list_steps

_BYTE_BY_PIECE = {piece: byte for byte, piece in enumerate(BYTE_PIECES)}


class RustDecoder:
    def __init__(self, tokenizer: Tokenizer, added_tokens: AddedTokens) -> None:
        self._tokenizer = tokenizer
        self._special_ids = {index for index, token in added_tokens.items() if token.special}
        self._in_byte_symbols = _convert_added_tokens(tokenizer, added_tokens)
        # Training gives Unigram these two steps. Llama's decoder has others, and must stay just like its source's.
        steps = [step["type"] for step in list_steps(tokenizer, "decoder")]
        self._has_own_byte_fallback = steps == ["ByteFallback", "Metaspace"]

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        if self._in_byte_symbols:
            return [self._decode_by_tokens(row, skip_special_tokens) for row in rows]
        if self._compiled is not None:
            return [self._compiled.decode(row, skip_special_tokens) or "" for row in rows]
        if len(rows) == 1:  # without waking the thread pool
            texts = [self._tokenizer.decode(rows[0], skip_special_tokens=skip_special_tokens)]
        else:
            texts = self._tokenizer.decode_batch(rows, skip_special_tokens=skip_special_tokens)
        if not self._has_own_byte_fallback:
            return texts
        return [
            self._decode_by_tokens(row, skip_special_tokens) if "\ufffd" in text else text
            for row, text in zip(rows, texts, strict=True)
        ]

    @cached_property
    def _compiled(self) -> "kernels.Decoder | None":
        return compile_decoder(self._tokenizer)

    def _decode_by_tokens(self, ids: list[int], skip_special_tokens: bool) -> str:
        if skip_special_tokens:
            ids = [index for index in ids if index not in self._special_ids]
        tokens = map(self._tokenizer.id_to_token, ids)
        return self.join_tokens([token for token in tokens if token is not None])

    def join_tokens(self, tokens: list[str]) -> str:
        decoder = self._tokenizer.decoder
        if decoder is None:
            return " ".join(tokens)
        tokens = [self._in_byte_symbols.get(token, token) for token in tokens]
        text = decoder.decode(tokens)
        if "\ufffd" in text and self._has_own_byte_fallback:
            return decoder.decode(_decode_byte_pieces(tokens))
        if "\ufffd" in text and has_step(self._tokenizer, "decoder", "ByteLevel"):
            return decoder.decode([in_byte_symbols(token) if self._is_plain_text(token) else token for token in tokens])
        return text

    def _is_plain_text(self, token: str) -> bool:
        """Tell whether a string is decoded already, as the entity pipeline's "naïve" is, whose ï looks like a byte."""
        is_in_vocabulary = self._tokenizer.token_to_id(token) is not None
        return not is_in_vocabulary and "\ufffd" in decoders.ByteLevel().decode([token])


def _decode_byte_pieces(tokens: list[str]) -> list[str]:
    """Replace each run of pieces such as "<0xE6>" with its characters.

    If one character of a run is cut short, the library turns the whole run into U+FFFD. Here only that one is lost.
    """
    decoded: list[str] = []
    for are_bytes, run in groupby(tokens, _BYTE_BY_PIECE.__contains__):
        pieces = list(run)
        decoded += bytes(map(_BYTE_BY_PIECE.__getitem__, pieces)).decode(errors="replace") if are_bytes else pieces
    return decoded


def mark_as_whole_words(tokenizer: Tokenizer, added_tokens: AddedTokens) -> dict[str, str]:
    """Give added tokens the mark from which the decoder restores a space, for a model that drops spaces."""
    drops_spaces = has_step(tokenizer, "pre_tokenizer", "WhitespaceSplit")
    for step in list_steps(tokenizer, "decoder"):
        if step["type"] == "BPEDecoder":
            suffix = step["suffix"]
            return {token.content: token.content.removesuffix(suffix) + suffix for token in added_tokens.values()}
        if step["type"] == "Metaspace" and drops_spaces:  # as in T5 and XLM-R
            return {word: step["replacement"] + word for word in _list_new_words(tokenizer, added_tokens)}
    return {}


def _list_new_words(tokenizer: Tokenizer, added_tokens: AddedTokens) -> list[str]:
    """List the added tokens that are words of their own.

    "</s>" and "{" follow a word without a space, and a token that the model has too can stand within a word.
    """
    ordinary = [token.content for token in added_tokens.values() if not token.special]
    return [text for text in ordinary if text[0].isalnum() and tokenizer.model.token_to_id(text) is None]


def _convert_added_tokens(tokenizer: Tokenizer, added_tokens: AddedTokens) -> dict[str, str]:
    """Write added tokens such as "café" in byte symbols, since a byte-level decoder would take the é for one byte."""
    if not has_step(tokenizer, "decoder", "ByteLevel"):
        return {}
    decoder = decoders.ByteLevel()
    converted = {}
    for token in added_tokens.values():
        is_plain_text = token.special or tokenizer.model.token_to_id(token.content) is None
        if is_plain_text and decoder.decode([token.content]) != token.content:
            converted[token.content] = in_byte_symbols(token.content)
    return converted
