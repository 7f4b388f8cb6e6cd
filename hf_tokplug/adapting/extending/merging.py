"""BPE's training loop, continued from the tokens that a vocabulary already gives."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeAlias

Pair: TypeAlias = tuple[str, str]


class PairMerger:
    """Words as lists of entries, with the weight of each pair of neighbours."""

    def __init__(self, words: list[list[str]], weights: list[int]) -> None:
        self._words = words
        self._weights = weights
        self._totals: defaultdict[Pair, int] = defaultdict(int)
        self._words_with: defaultdict[Pair, list[int]] = defaultdict(list)
        for number, word in enumerate(words):
            for pair in pairwise(word):
                self._totals[pair] += weights[number]
                self._words_with[pair].append(number)
        self._heap: list[tuple[int, int, Pair]] = []
        for pair in self._totals:
            self._queue(pair)

    def merges(self, join: Callable[[str, str], str | None]) -> Iterator[tuple[Pair, str, int]]:
        """Each pair in its turn, with the entry that it makes and its weight. `join` gives None to forbid a pair."""
        while self._heap:
            negated_total, _, pair = heapq.heappop(self._heap)
            if -negated_total != self._totals[pair]:  # other merges have used up some of its places
                self._queue(pair)
            elif (entry := join(*pair)) is not None:
                for new_pair in self._merge(pair, entry):
                    self._queue(new_pair)
                yield pair, entry, -negated_total

    def _queue(self, pair: Pair) -> None:
        """Of two pairs with one weight the shorter goes first, as it is likelier to occur in other text."""
        if self._totals[pair] > 0:
            heapq.heappush(self._heap, (-self._totals[pair], len(pair[0]) + len(pair[1]), pair))

    def _merge(self, pair: Pair, entry: str) -> set[Pair]:
        """Join the pair wherever it stands, and return the pairs that this makes."""
        left, right = pair
        new_pairs = set()
        for number in set(self._words_with.pop(pair)):
            word = self._words[number]
            weight = self._weights[number]
            place = 0
            while place < len(word) - 1:
                if word[place] == left and word[place + 1] == right:
                    word[place : place + 2] = [entry]
                    if place > 0:
                        self._totals[word[place - 1], left] -= weight
                        new_pairs.add(self._note((word[place - 1], entry), number))
                    if place < len(word) - 1:
                        self._totals[right, word[place + 1]] -= weight
                        new_pairs.add(self._note((entry, word[place + 1]), number))
                place += 1
        return new_pairs

    def _note(self, pair: Pair, number: int) -> Pair:
        self._totals[pair] += self._weights[number]
        self._words_with[pair].append(number)
        return pair
