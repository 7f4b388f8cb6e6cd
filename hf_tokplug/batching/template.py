"""Which special tokens surround a text or a pair."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias


class Part(NamedTuple):
    sequence: int | None  # 0 or 1 for the first or second text, None for a special token
    token_id: int
    type_id: int


Template: TypeAlias = tuple[Part, ...]

# For one text, and what a pair adds. The names are those of transformers' `special_tokens_pattern`.
PATTERNS = {
    "cls_sep": ("cls_token text sep_token", "text sep_token"),
    "bos_eos": ("bos_token text eos_token", "text eos_token"),
    "bos": ("bos_token text", "bos_token text"),
    "eos": ("text eos_token", "text eos_token"),
    "none": ("text", "text"),
}


def from_pattern(pattern: str, pair: bool, id_of: Callable[[str], int]) -> Template:
    names = PATTERNS[pattern][0].split()  # a pair adds no further kind of token
    return _build(pattern, pair, tuple([(name, id_of(name)) for name in names if name != "text"]))


@lru_cache(maxsize=64)
def _build(pattern: str, pair: bool, ids: tuple[tuple[str, int], ...]) -> Template:
    return tuple(
        Part(sequence, 0, sequence) if name == "text" else Part(None, dict(ids)[name], sequence)
        for sequence, names in enumerate(PATTERNS[pattern][: 1 + pair])
        for name in names.split()
    )


def count_special(template: Template) -> int:
    return sum(part.sequence is None for part in template)


def without_special(template: Template) -> Template:
    return tuple(part for part in template if part.sequence is not None)
