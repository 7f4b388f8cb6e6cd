"""Texts as a model sees them. A trigram word is one position, however many ids spell it."""

from typing import Any

from hf_tokplug import TrigramTokenizer


def plain_ids(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    """With no special token, not even for a text that spells one."""
    return tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]


def ids_by_position(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    """The ids of each position of all the texts."""
    ids = [token_id for text_ids in plain_ids(tokenizer, texts) for token_id in text_ids]
    continuing = set()
    if isinstance(tokenizer, TrigramTokenizer):
        continuing = {token_id for token_id in set(ids) if tokenizer.convert_ids_to_tokens(token_id).startswith("##")}
    positions: list[list[int]] = []
    for token_id in ids:
        if token_id in continuing:
            positions[-1].append(token_id)
        else:
            positions.append([token_id])
    return positions


def count_positions(tokenizer: Any, texts: list[str]) -> int:
    return len(ids_by_position(tokenizer, texts))
