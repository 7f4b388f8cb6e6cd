"""What an output may quote of a corpus. Reports get shared, and corpora hold their writers' details."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from hf_tokplug.core.graphemes import cuts_within
from hf_tokplug.core.text_batch import TextBatch

_PASSAGE_LENGTH = 120
_LEAD_IN = 20  # characters that a passage shows before the point of interest
# Where there is a number or an address, a name is often near. So this many characters on each side must be clean too.
_MARGIN = 500

# Any digit counts, since card, phone and account numbers are spaced in every way. An @ marks an address or a handle,
# and a slash a link or a path.
_PRIVATE_SIGN = re.compile(r"[\d@＠/\\]")
_HOST_OR_FILE_NAME = re.compile(r"\w\.\w\w")


class QuotedGroup(NamedTuple):
    """Characters or words that collide, as far as they are quoted."""

    counts: dict[str, int]
    others: int  # how many more members there are


def quote_passage(text: str, offset: int = 0) -> str | None:
    """Quote a text from the start of a word shortly before the offset. If it may be private there, give None.

    >>> quote_passage("Where is my card?"), quote_passage("My card is 4111 1111 1111 1111")
    ('Where is my card?', None)
    """
    start = 0
    if offset > _LEAD_IN:
        space = text.find(" ", offset - _LEAD_IN, offset)
        start = offset if space < 0 else space + 1
    nearby = text[max(start - _MARGIN, 0) : start + _PASSAGE_LENGTH + _MARGIN]
    if _PRIVATE_SIGN.search(nearby) or _HOST_OR_FILE_NAME.search(nearby):
        return None
    rest = TextBatch.of([text[start : start + 2 * _PASSAGE_LENGTH]])
    cuts = cuts_within(rest, rest.bounds[:1], rest.bounds[1:], _PASSAGE_LENGTH)  # not inside a grapheme cluster
    return rest.joined[: cuts[0]] if len(cuts) else rest.joined


def quote_collisions(groups: Iterable[list[str]], counts: Mapping[str, int]) -> Iterator[QuotedGroup]:
    """Quote the single characters of each group. A group that has none is left out.

    No word is quoted. Its count does not tell how many texts hold it, so it may be a name that one text repeats.

    >>> list(quote_collisions([["a", "aa"], ["Quaxley", "quaxley"]], {"a": 9}))
    [QuotedGroup(counts={'a': 9}, others=1)]
    """
    for group in groups:
        quoted = {item: counts[item] for item in group if len(item) == 1}
        if quoted:
            yield QuotedGroup(quoted, len(group) - len(quoted))
