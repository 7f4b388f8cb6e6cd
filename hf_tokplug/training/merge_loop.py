"""BPE's training loop in Python, for what the trainer of `tokenizers` cannot do.

That trainer always starts from characters and merges the commonest pair. This loop can continue from the tokens of an
existing vocabulary, forbid a merge, or leave the choice of the pair to its caller.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

Pair: TypeAlias = tuple[str, str]


class Changes(NamedTuple):
    """What one merge did to the counts."""

    merged: int  # the weighted count of the token that it made
    pairs: Counter[Pair]  # what was added to each pair's count, which may be negative


class SegmentedWords:
    """The distinct words of a corpus as lists of tokens, with the weighted count of each pair of adjacent tokens."""

    def __init__(self, words: Iterable[Iterable[str]], weights: Iterable[int]) -> None:
        self._words = list(map(list, words))
        self._weights = list(weights)
        self.pair_counts: Counter[Pair] = Counter()
        # A word stays listed under a pair that it has lost, since checking is cheaper than removing it.
        self._words_by_pair: defaultdict[Pair, list[int]] = defaultdict(list)
        for index, word in enumerate(self._words):
            for pair in pairwise(word):
                self.pair_counts[pair] += self._weights[index]
                self._words_by_pair[pair].append(index)

    def find_words_with(self, pair: Pair) -> Iterator[int]:
        """Yield the index of each word that holds the pair now. An index may come more than once."""
        return (index for index in self._words_by_pair.get(pair, ()) if pair in pairwise(self._words[index]))

    def merge(self, pair: Pair, token: str) -> Changes:
        """Replace the pair with one token wherever it stands, from left to right within a word."""
        left, right = pair
        merged = 0
        changes: Counter[Pair] = Counter()

        def replace_pair(old: Pair, new: Pair, index: int) -> None:
            changes[old] -= self._weights[index]
            changes[new] += self._weights[index]
            self._words_by_pair[new].append(index)

        for index in set(self._words_by_pair.pop(pair, ())):
            word = self._words[index]
            position = 0
            while position < len(word) - 1:
                if word[position] == left and word[position + 1] == right:
                    word[position : position + 2] = [token]
                    merged += self._weights[index]
                    if position > 0:
                        replace_pair((word[position - 1], left), (word[position - 1], token), index)
                    if position < len(word) - 1:
                        replace_pair((right, word[position + 1]), (token, word[position + 1]), index)
                position += 1
        changes[pair] -= merged
        self.pair_counts.update(changes)
        return Changes(merged, changes)


def merge_commonest(words: SegmentedWords, join: Callable[[str, str], str | None]) -> Iterator[tuple[Pair, str, int]]:
    """Merge the commonest pair again and again, and yield each with the token that it made and its count.

    `join` gives the token for a pair, or None to forbid the merge. Of two pairs with the same count the shorter goes
    first, because it is likelier to occur in other text.

    Examples:
        >>> words = SegmentedWords(["low", "slow", "lot"], weights=[1, 1, 1])
        >>> [token for _, token, _ in merge_commonest(words, str.__add__)][:2]
        ['lo', 'low']
    """
    heap: list[tuple[int, int, Pair]] = []

    def push(pair: Pair) -> None:
        if words.pair_counts[pair] > 0:
            heapq.heappush(heap, (-words.pair_counts[pair], len(pair[0]) + len(pair[1]), pair))

    for pair in words.pair_counts:
        push(pair)
    while heap:
        negated_count, _, pair = heapq.heappop(heap)
        if -negated_count != words.pair_counts[pair]:  # other merges have changed its count since it was pushed
            push(pair)
        elif (token := join(*pair)) is not None:
            for changed_pair, change in words.merge(pair, token).pairs.items():
                if change > 0:
                    push(changed_pair)
            yield pair, token, -negated_count
