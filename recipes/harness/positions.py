"""Texts as a model sees them. A trigram word is one position, however many ids it takes."""

from typing import Any

from hf_tokplug import TrigramTokenizer

_INNER_BYTES = range(1024, 1280)  # with spelling="bytes", the ids after which a word goes on


def plain_ids(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    """Encode with no special token, not even where a text contains one's name."""
    return tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]


def ids_by_position(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    """The ids of each position of all the texts."""
    ids = [token_id for text_ids in plain_ids(tokenizer, texts) for token_id in text_ids]
    positions: list[list[int]] = []
    for token_id, continues in zip(ids, _continues_word(tokenizer, ids), strict=True):
        if continues:
            positions[-1].append(token_id)
        else:
            positions.append([token_id])
    return positions


def has_byte_ids(tokenizer: Any) -> bool:
    return getattr(tokenizer, "spelling", None) == "bytes"


def _continues_word(tokenizer: Any, ids: list[int]) -> list[bool]:
    if has_byte_ids(tokenizer):
        goes_on = [token_id in _INNER_BYTES for token_id in ids]
        return [False, *goes_on][:-1]
    continuing = set()
    if isinstance(tokenizer, TrigramTokenizer):
        continuing = {token_id for token_id in set(ids) if tokenizer.convert_ids_to_tokens(token_id).startswith("##")}
    return [token_id in continuing for token_id in ids]


def count_positions(tokenizer: Any, texts: list[str]) -> int:
    return len(ids_by_position(tokenizer, texts))
