"""Seeded random samples, drawn in one pass over a stream."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from hf_tokplug.corpus.records import Record

Item = TypeVar("Item")


class Reservoir(Generic[Item]):
    """A uniform sample of at most `size` of the added items. The list `items` holds it, and is not shuffled."""

    def __init__(self, size: int, seed: int) -> None:
        self.items: list[Item] = []
        self._size = size
        self._seen = 0
        self._random = random.Random(seed).random  # the one method whose sequence Python keeps across versions

    def add(self, item: Item) -> None:
        """Once the sample is full, the nth item replaces a random one with the probability size / n."""
        self._seen += 1
        if self._seen <= self._size:
            self.items.append(item)
        elif (index := int(self._random() * self._seen)) < self._size:
            self.items[index] = item


@dataclass(frozen=True)
class Sample:
    """How many records to keep of each group, and the seed that chooses them."""

    size: int
    seed: int

    def draw(self, records: Iterable[Record]) -> list[Record]:
        """Choose the records, and return them in the corpus's order.

        The choice depends only on the seed and the group's length, so parallel groups keep the same rows.
        """
        reservoirs: dict[str, Reservoir[tuple[int, Record]]] = defaultdict(lambda: Reservoir(self.size, self.seed))
        for index, record in enumerate(records):
            reservoirs[record.group].add((index, record))
        return [record for _, record in sorted(item for reservoir in reservoirs.values() for item in reservoir.items)]
