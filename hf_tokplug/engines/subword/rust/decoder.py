"""From the ids or tokens of a `tokenizers.Tokenizer` to text, without the library's faults around added tokens."""

from functools import cached_property

from tokenizers import Tokenizer, decoders

from hf_tokplug.batching.added_tokens import AddedTokens
from hf_tokplug.engines.subword.byte_tokens import in_byte_symbols
from hf_tokplug.engines.subword.compiled.decoder import compile_decoder
from hf_tokplug.engines.subword.compiled.native import kernels
from hf_tokplug.engines.subword.tokenizer_json.parts import has_step, steps_of


class RustDecoder:
    def __init__(self, tokenizer: Tokenizer, added_tokens: AddedTokens) -> None:
        self._tokenizer = tokenizer
        self._special_ids = {index for index, token in added_tokens.items() if token.special}
        self._respelled = _respelled_tokens(tokenizer, added_tokens)

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        if self._respelled:
            return [self._decode_by_tokens(row, skip_special_tokens) for row in rows]
        if self._compiled is not None:
            return [self._compiled.decode(row, skip_special_tokens) or "" for row in rows]
        if len(rows) == 1:  # without waking the thread pool
            return [self._tokenizer.decode(rows[0], skip_special_tokens=skip_special_tokens)]
        return self._tokenizer.decode_batch(rows, skip_special_tokens=skip_special_tokens)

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
        tokens = [self._respelled.get(token, token) for token in tokens]
        text = decoder.decode(tokens)
        if "\ufffd" in text and has_step(self._tokenizer, "decoder", "ByteLevel"):
            return decoder.decode([in_byte_symbols(token) if self._is_plain_text(token) else token for token in tokens])
        return text

    def _is_plain_text(self, token: str) -> bool:
        """The entity pipeline hands back words that are decoded already, such as "naïve", whose ï looks like a byte."""
        is_entry = self._tokenizer.token_to_id(token) is not None
        return not is_entry and "\ufffd" in decoders.ByteLevel().decode([token])


def as_whole_words(tokenizer: Tokenizer, added_tokens: AddedTokens) -> dict[str, str]:
    """Added tokens with the mark from which the decoder restores a space, where encoding drops the spaces."""
    drops_spaces = has_step(tokenizer, "pre_tokenizer", "WhitespaceSplit")
    for step in steps_of(tokenizer, "decoder"):
        if step["type"] == "BPEDecoder":
            suffix = step["suffix"]
            return {token.content: token.content.removesuffix(suffix) + suffix for token in added_tokens.values()}
        if step["type"] == "Metaspace" and drops_spaces:  # as in T5 and XLM-R
            return {word: step["replacement"] + word for word in _new_words(tokenizer, added_tokens)}
    return {}


def _new_words(tokenizer: Tokenizer, added_tokens: AddedTokens) -> list[str]:
    """Not "</s>" or "{", which follow a word without a space, nor an entry, which can stand within a word."""
    ordinary = [token.content for token in added_tokens.values() if not token.special]
    return [text for text in ordinary if text[0].isalnum() and tokenizer.model.token_to_id(text) is None]


def _respelled_tokens(tokenizer: Tokenizer, added_tokens: AddedTokens) -> dict[str, str]:
    """Added tokens such as "café", whose letters a byte-level decoder takes for bytes, as it has to get them."""
    if not has_step(tokenizer, "decoder", "ByteLevel"):
        return {}
    decoder = decoders.ByteLevel()
    spellings = {}
    for token in added_tokens.values():
        is_plain_text = token.special or tokenizer.model.token_to_id(token.content) is None
        if is_plain_text and decoder.decode([token.content]) != token.content:
            spellings[token.content] = in_byte_symbols(token.content)
    return spellings
