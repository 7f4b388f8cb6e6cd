"""A fixed list of characters or words, which can be hashed under any settings."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from hf_tokplug.comparison.counting.items import compute_signatures, hash_characters
from hf_tokplug.core.ragged import Ints, bounds_of, ranges
from hf_tokplug.core.text_batch import CODE_POINTS, TextBatch
from hf_tokplug.engines.hashed.hashes.bucket_bags import hash_words
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.engines.hashed.hashes.trigram_settings import TrigramHash
from hf_tokplug.engines.hashed.ids.packed_loops import CodePointRows

Hashes: TypeAlias = CharacterHash | TrigramHash

_CHUNK = 4096  # items hashed at a time, so that their rows stay in the processor's cache


def resize(hashes: Hashes, num_buckets: int, num_hashes: int) -> Hashes:
    """Copy the hash settings with other sizes. A trigram hash keeps its share of lower-case hashes."""
    if isinstance(hashes, CharacterHash):
        return replace(hashes, num_buckets=num_buckets, num_hashes=num_hashes)
    lowercase_hashes = hashes.lowercase_hashes * num_hashes // hashes.num_hashes
    return replace(hashes, num_buckets=num_buckets, num_hashes=num_hashes, lowercase_hashes=lowercase_hashes)


class Catalogue:
    """A list of characters or words, sorted by length. An item's number is its index in that list.

    Args:
        items: Distinct characters or words, or None for every code point.
    """

    def __init__(self, items: Iterable[str] | None) -> None:
        self.strings = None if items is None else sorted(sorted(items), key=len)
        if self.strings is None:
            self._code_points = CodePointRows(np.arange(CODE_POINTS, dtype=np.int32), np.arange(CODE_POINTS + 1))
        else:
            batch = TextBatch.of(self.strings)
            self._code_points = CodePointRows(batch.codes, batch.bounds)

    def __len__(self) -> int:
        return len(self._code_points.bounds) - 1

    def __getitem__(self, number: int) -> str:
        return chr(number) if self.strings is None else self.strings[number]

    def rows(self, hashes: Hashes, numbers: Ints) -> tuple[Ints, Ints]:
        """The embedding rows of these items, and the bounds of each one's."""
        codes, bounds = self._code_points
        if isinstance(hashes, CharacterHash):
            return hash_characters(hashes, codes[numbers])
        lengths = bounds[numbers + 1] - bounds[numbers]
        return hash_words(CodePointRows(codes[ranges(bounds[numbers], lengths)], bounds_of(lengths)), hashes)

    def signatures(self, hashes: Hashes, numbers: Ints) -> Ints:
        """Hash each item's set of embedding rows to one integer, so that items which collide get the same."""
        chunks = np.array_split(numbers, len(numbers) // _CHUNK + 1)
        return np.concatenate([compute_signatures(*self.rows(hashes, chunk)) for chunk in chunks])
