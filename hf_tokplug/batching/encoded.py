"""What an engine makes of a batch of plain texts."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from hf_tokplug.core.ragged import Ints, bounds_of, lengths_of

NO_WORD = -1


class Offsets(NamedTuple):
    starts: Ints
    ends: Ints


class Alignment(NamedTuple):
    """For each id, the characters and the word that it comes from, counted within its own text."""

    starts: Ints
    ends: Ints
    words: Ints

    # Only `compile_tokenizer` sets the other two fields, with which it reproduces two quirks of the Rust library.
    # By flat index: the token strings that come from the text and not from the id, such as " <mask>".
    verbatim: Mapping[int, str] = MappingProxyType({})
    # The offsets that each id has instead, if it is the first of its window.
    if_first_in_window: Offsets | None = None


class Encoded:
    """The ids of text `i` are `ids[bounds[i] : bounds[i + 1]]`. Their alignment is worked out only on request."""

    # cached_property is avoided here. In Python 3.11 all instances share its lock, so threads would wait for each
    # other, and a process that is forked while the lock is held would hang.
    __slots__ = ("_alignment", "_indexes", "bounds", "ids")

    def __init__(self, ids: Ints, bounds: Ints, align: Callable[[], Alignment]) -> None:
        self.ids = ids
        self.bounds = bounds
        self._alignment: Alignment | Callable[[], Alignment] = align
        self._indexes: Ints | None = None

    @property
    def alignment(self) -> Alignment:
        alignment = self._alignment
        if not isinstance(alignment, Alignment):
            alignment = self._alignment = alignment()
        return alignment

    @property
    def indexes(self) -> Ints:
        if self._indexes is None:
            self._indexes = np.arange(len(self.ids))
        return self._indexes


def concatenate(batches: Sequence[Encoded]) -> Encoded:
    """Join several batches into one, which has their texts in order."""

    def align() -> Alignment:
        starts, ends, words = np.concatenate([batch.alignment[:3] for batch in batches], axis=1)
        return Alignment(starts, ends, words)

    lengths = np.concatenate([lengths_of(batch.bounds) for batch in batches])
    return Encoded(np.concatenate([batch.ids for batch in batches]), bounds_of(lengths), align)
