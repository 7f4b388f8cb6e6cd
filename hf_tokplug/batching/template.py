"""Which special tokens surround a text or a pair."""

from functools import lru_cache
from typing import NamedTuple, TypeAlias


class Part(NamedTuple):
    sequence: int | None  # 0 or 1 for the first or second text, None for a special token
    token_id: int
    type_id: int


Template: TypeAlias = tuple[Part, ...]

# By the names of transformers' `special_tokens_pattern`: the roles of the tokens before and after a text.
PATTERNS = {
    "cls_sep": ("cls_token", "sep_token"),
    "bos_eos": ("bos_token", "eos_token"),
    "bos": ("bos_token", None),
    "eos": (None, "eos_token"),
    "none": (None, None),
}


@lru_cache(maxsize=64)
def around(opening: int | None, closing: int | None, pair: bool) -> Template:
    """The template that puts these token ids before and after a text.

    The second text of a pair gets the opening token only if no closing one stands between the two.

    >>> [part.token_id if part.sequence is None else "AB"[part.sequence] for part in around(101, 102, pair=True)]
    [101, 'A', 102, 'B', 102]
    """
    parts = []
    for sequence in range(2 if pair else 1):
        if opening is not None and (sequence == 0 or closing is None):
            parts.append(Part(None, opening, sequence))
        parts.append(Part(sequence, 0, sequence))
        if closing is not None:
            parts.append(Part(None, closing, sequence))
    return tuple(parts)


def count_special(template: Template) -> int:
    return sum(part.sequence is None for part in template)


def without_special(template: Template) -> Template:
    return tuple([part for part in template if part.sequence is not None])
