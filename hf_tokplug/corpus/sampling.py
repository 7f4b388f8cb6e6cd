"""A seeded sample from each group, in one pass."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from hf_tokplug.corpus.records import Record


@dataclass(frozen=True)
class Sample:
    """How many records to keep of each group, and the seed that chooses them."""

    size: int
    seed: int

    def draw(self, records: Iterable[Record]) -> list[Record]:
        """The chosen records, in their own order. Each record of a group is equally likely.

        The choice depends only on the seed and the group's length, so parallel groups keep the same rows.
        """
        reservoirs: dict[str, _Reservoir] = {}
        for position, record in enumerate(records):
            if record.group not in reservoirs:
                reservoirs[record.group] = _Reservoir(self.size, self.seed)
            reservoirs[record.group].offer(position, record)
        chosen = chain.from_iterable(reservoir.kept for reservoir in reservoirs.values())
        return [record for _, record in sorted(chosen)]


class _Reservoir:
    """Reservoir sampling: the nth record takes a random place with the chance size / n."""

    def __init__(self, size: int, seed: int) -> None:
        self.kept: list[tuple[int, Record]] = []
        self._size = size
        self._seen = 0
        self._random = random.Random(seed).random  # the one method whose sequence Python keeps across versions

    def offer(self, position: int, record: Record) -> None:
        self._seen += 1
        if self._seen <= self._size:
            self.kept.append((position, record))
        elif (place := int(self._random() * self._seen)) < self._size:
            self.kept[place] = (position, record)
