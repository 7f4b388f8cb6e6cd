"""What an engine makes of a batch of plain texts."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from hf_tokplug.ragged import Ints

NO_WORD = -1


class Alignment(NamedTuple):
    """For each id, the characters and the word that it comes from, counted within its own text."""

    starts: Ints
    ends: Ints
    words: Ints


class Encoded:
    """The ids of text `i` are `ids[bounds[i] : bounds[i + 1]]`. Their alignment is worked out only on request."""

    def __init__(self, ids: Ints, bounds: Ints, align: Callable[[], Alignment]) -> None:
        self.ids = ids
        self.bounds = bounds
        self._align = align

    @cached_property
    def alignment(self) -> Alignment:
        return self._align()
