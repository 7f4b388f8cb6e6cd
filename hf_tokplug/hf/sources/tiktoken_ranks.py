"""tiktoken's vocabularies, as models that the `tokenizers` library runs."""

import re
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from tokenizers import AddedToken, Tokenizer
from transformers.convert_slow_tokenizer import TikTokenConverter

from hf_tokplug.batching.added_tokens import AddedTokens, as_added_token
from hf_tokplug.engines.subword.rust.model import RustModel
from hf_tokplug.engines.subword.tokenizer_json import parts
from hf_tokplug.serialization import canary

_CHECKED_TEXTS = (*canary.TEXTS, "1234567 890\n  \n a  \r\n\tb  \n", "  x'S y'll\n\n")
_MOST_UNUSED_IDS = 2**20
# An escape or a class, which stays as it is; a count that is possessive; or an anchor.
_PATTERN_PART = re.compile(r"\\[pP]\{[^}]*\}|\\.|\[(?:\\.|[^\]])*\]|(?P<count>\{[\d,]+\})\+|(?P<anchor>[$^])")


@runtime_checkable
class TiktokenEncoding(Protocol):
    """A `tiktoken.Encoding`. Its README names these attributes as the way to build one encoding on another."""

    _pat_str: str
    _mergeable_ranks: dict[bytes, int]
    _special_tokens: dict[str, int]

    def encode_ordinary(self, text: str) -> list[int]: ...


def from_encoding(encoding: TiktokenEncoding) -> RustModel:
    """Build a model with the encoding's ids, or raise a ValueError."""
    special = {index: as_added_token(content, special=True) for content, index in encoding._special_tokens.items()}
    model = from_ranks(encoding._mergeable_ranks, special, _translate_to_oniguruma(encoding._pat_str))
    for text in _CHECKED_TEXTS:
        is_ordinary = not any(token in text for token in encoding._special_tokens)
        if is_ordinary and model.tokenizer.encode(text).ids != encoding.encode_ordinary(text):
            raise ValueError(f"Cannot wrap this tiktoken encoding: the `tokenizers` library splits {text!r} otherwise.")
    return model


def from_ranks(ranks: Mapping[bytes, int], added_tokens: AddedTokens, pattern: str | None = None) -> RustModel:
    """Build a model of tiktoken's tokens. Without a pattern it splits text as Llama 3 does."""
    if any(bytes([byte]) not in ranks for byte in range(256)):
        raise ValueError("A tiktoken vocabulary needs all 256 bytes, or it would silently drop characters.")
    converter = TikTokenConverter() if pattern is None else TikTokenConverter(pattern=pattern)
    # Its own reader needs tiktoken, which keeps a copy of each path that it has read, and returns that ever after.
    converter.load_tiktoken_bpe = lambda _: ranks
    tokenizer = converter.converted()
    _fill_gaps(tokenizer, set(ranks.values()), added_tokens)
    return RustModel(tokenizer).with_added_tokens(dict(sorted(added_tokens.items())))


def _fill_gaps(tokenizer: Tokenizer, ranks: set[int], added_tokens: Mapping[int, AddedToken]) -> None:
    """Give a token to each unused id, since the library would give an added token the first one that is free."""
    used = ranks | added_tokens.keys()
    if max(used) - len(used) > _MOST_UNUSED_IDS:
        raise ValueError(f"Cannot wrap a vocabulary of {len(used):,} tokens whose ids go up to {max(used):,}.")
    unused = set(range(max(used))) - used
    gaps = set(range(max(ranks | unused) + 1)) - ranks
    if gaps:
        model = parts.describe(tokenizer.model)
        for index in gaps:
            # The filler's name holds a space, so it cannot clash with a byte-level token.
            token = added_tokens[index].content if index in added_tokens else f"<|unused {index}|>"
            model["vocab"][token] = index
        tokenizer.model = parts.build("model", model)


def _translate_to_oniguruma(pattern: str) -> str:
    """Rewrite a pattern of tiktoken's for Oniguruma, where `{1,3}+` repeats the count and `$` ends every line."""

    def rewritten(part: re.Match[str]) -> str:
        if part["anchor"]:
            return r"\z" if part["anchor"] == "$" else r"\A"
        return part["count"] or part[0]

    return _PATTERN_PART.sub(rewritten, pattern)
