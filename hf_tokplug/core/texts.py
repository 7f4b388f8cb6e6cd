"""Cleaning and batching texts in plain Python, so that reading a corpus does not import NumPy."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")
_ITEM_OVERHEAD = 16  # what one more text costs, in characters, so that a batch of empty texts ends too
_SURROGATE = re.compile("[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """Replace each lone surrogate with U+FFFD."""
    if not text.isascii():
        try:
            text.encode("utf-32-le")  # ten times as fast as searching
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text)
    return text


def batch_by_size(items: Iterable[Item], limit: int, size_of: Callable[[Any], int] = len) -> Iterator[list[Item]]:
    """Group items, in order, into lists whose sizes add up to at most `limit`. A larger item gets a list of its own."""
    batch: list[Item] = []
    total = 0
    for item in items:
        size = size_of(item) + _ITEM_OVERHEAD
        total += size
        if total > limit and batch:
            yield batch
            batch, total = [], size
        batch.append(item)
    if batch:
        yield batch
