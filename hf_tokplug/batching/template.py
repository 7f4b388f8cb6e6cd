"""Which special tokens surround a text or a pair."""

from functools import lru_cache
from typing import NamedTuple, TypeAlias


class Part(NamedTuple):
    sequence: int | None  # 0 or 1 for the first or second text, None for a special token
    token_id: int
    type_id: int
    overflow_type_id: int | None = None  # that of a text's later windows, where Rust gives them another


class Edges(NamedTuple):
    """The template for one text, as what stands before and after that text."""

    ids_before: list[int]
    ids_after: list[int]
    types_before: list[int]
    types_after: list[int]
    type_id: int  # of the text
    size: int  # the number of special tokens


Template: TypeAlias = tuple[Part, ...]
Templates: TypeAlias = tuple[Template, Template]  # for a text, and for a pair

# By the names of transformers' `special_tokens_pattern`: the roles of the tokens before and after a text.
PATTERNS = {
    "cls_sep": ("cls_token", "sep_token"),
    "bos_eos": ("bos_token", "eos_token"),
    "bos": ("bos_token", None),
    "eos": (None, "eos_token"),
    "none": (None, None),
}


@lru_cache(maxsize=64)
def build_templates(opening: int | None, closing: int | None) -> Templates:
    """Make the templates that put these token ids before and after a text.

    The second text of a pair gets the opening token only if no closing one stands between the two.

    >>> [part.token_id if part.sequence is None else "AB"[part.sequence] for part in build_templates(101, 102)[1]]
    [101, 'A', 102, 'B', 102]
    """

    def enclose(sequence: int, before: int | None) -> Template:
        start = () if before is None else (Part(None, before, sequence),)
        end = () if closing is None else (Part(None, closing, sequence),)
        return (*start, Part(sequence, 0, sequence), *end)

    single = enclose(0, opening)
    return single, single + enclose(1, opening if closing is None else None)


@lru_cache(maxsize=64)
def read_edges(template: Template) -> Edges | None:
    """Return None for a template that does not hold its text exactly once."""
    text_indexes = [index for index, part in enumerate(template) if part.sequence is not None]
    if len(text_indexes) != 1:
        return None
    [text] = text_indexes
    ids = [part.token_id for part in template]
    types = [part.type_id for part in template]
    return Edges(ids[:text], ids[text + 1 :], types[:text], types[text + 1 :], types[text], len(template) - 1)


@lru_cache(maxsize=64)
def count_special(template: Template) -> int:
    return sum(part.sequence is None for part in template)


@lru_cache(maxsize=64)
def without_special(template: Template) -> Template:
    return tuple([part for part in template if part.sequence is not None])
