"""WordPiece's own rule, which no library trainer has: merge the pair with the highest P(AB) / (P(A) P(B))."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from hf_tokplug.training.job import Job
from hf_tokplug.training.merging import Merge

Pair: TypeAlias = tuple[int, int]  # of the numbers of two symbols
_FIRST_ROWS = 1024
_COUNT = 2  # the place of a pair's count in the table, after its two symbols


def merge_by_likelihood(words: Mapping[str, int], alphabet: list[str], count: int, job: Job) -> list[Merge]:
    """Make up to `count` new symbols. Ties go to the commoner pair, and then to the earlier symbols."""
    symbols = list(alphabet)
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    max_symbols = len(alphabet) + count
    scores = _PairScores(max_symbols, job.options.min_frequency)
    spellings = [[numbers[character] for character in word] for word in words]
    corpus = _SpelledWords(spellings, list(words.values()), scores)

    merges = []
    while len(symbols) < max_symbols and (best := scores.best()):
        left = symbols[best[0]]
        right = symbols[best[1]]
        merges.append((left, right))
        merged = left + right
        if merged not in numbers:  # "ab" + "c" and "a" + "bc" make the same symbol
            numbers[merged] = len(symbols)
            symbols.append(merged)
        corpus.merge(best, numbers[merged])
        job.report(len(job.special_tokens) + len(symbols))
    return merges


class _SpelledWords:
    """Each distinct word as a list of symbols. It keeps `scores` up to date with them."""

    def __init__(self, spellings: list[list[int]], weights: list[int], scores: "_PairScores") -> None:
        self._spellings = spellings
        self._weights = weights
        self._scores = scores
        self._words_with: defaultdict[Pair, set[int]] = defaultdict(set)
        symbol_counts: Counter[int] = Counter()
        pair_counts: Counter[Pair] = Counter()
        for word, spelling in enumerate(spellings):
            for symbol in spelling:
                symbol_counts[symbol] += weights[word]
            self._add_pairs(word, pair_counts)
        scores.update(symbol_counts, pair_counts)

    def merge(self, pair: Pair, merged: int) -> None:
        """Only the words that hold the pair are rewritten."""
        pair_changes: Counter[Pair] = Counter()
        uses = 0
        for word in self._words_with.pop(pair):
            before = self._spellings[word]
            after = _replace(before, pair, merged)
            uses += (len(before) - len(after)) * self._weights[word]
            for old_pair in pairwise(before):
                pair_changes[old_pair] -= self._weights[word]
            self._spellings[word] = after
            self._add_pairs(word, pair_changes)
        symbol_changes = Counter({merged: uses})
        for symbol in pair:
            symbol_changes[symbol] -= uses
        self._scores.update(symbol_changes, pair_changes)

    def _add_pairs(self, word: int, pair_counts: Counter[Pair]) -> None:
        weight = self._weights[word]
        for pair in pairwise(self._spellings[word]):
            pair_counts[pair] += weight
            self._words_with[pair].add(word)


def _replace(spelling: list[int], pair: Pair, merged: int) -> list[int]:
    left, right = pair
    result: list[int] = []
    for symbol in spelling:
        if symbol == right and result and result[-1] == left:
            result[-1] = merged
        else:
            result.append(symbol)
    return result


class _PairScores:
    """A merge makes its two symbols rarer, and so raises the score of every pair that holds one.

    That is too many updates for a heap, so the scores are an array, with a row for each pair that is frequent enough.
    """

    def __init__(self, max_symbols: int, min_frequency: int) -> None:
        self._min_frequency = min_frequency
        self._symbol_counts = np.zeros(max_symbols)
        self._pair_counts: Counter[Pair] = Counter()
        self._rows: dict[Pair, int] = {}
        self._rows_with: defaultdict[int, set[int]] = defaultdict(set)
        self._table: np.ndarray = np.zeros((3, _FIRST_ROWS), dtype=np.int64)  # left symbol, right symbol, count
        self._scores: np.ndarray = np.zeros(_FIRST_ROWS)

    def update(self, symbol_changes: Mapping[int, int], pair_changes: Mapping[Pair, int]) -> None:
        """Add to the counts. Every pair that changes must hold a symbol that changes."""
        for symbol, change in symbol_changes.items():
            self._symbol_counts[symbol] += change
        for pair, change in pair_changes.items():
            if change:
                self._recount(pair, self._pair_counts[pair] + change)
        self._rescore(symbol_changes)

    def best(self) -> Pair | None:
        scores = self._scores[: len(self._rows)]
        highest = scores.max(initial=0)
        if highest == 0:
            return None
        left, right, counts = self._table[:, np.flatnonzero(scores == highest)]
        first = np.lexsort((right, left, -counts))[0]
        return int(left[first]), int(right[first])

    def _recount(self, pair: Pair, count: int) -> None:
        self._pair_counts[pair] = count
        if count >= self._min_frequency:
            row = self._row_of(pair)
            self._table[_COUNT, row] = count
            for symbol in pair:
                self._rows_with[symbol].add(row)
        elif pair in self._rows:
            row = self._rows[pair]
            self._scores[row] = 0
            for symbol in pair:
                self._rows_with[symbol].discard(row)

    def _rescore(self, symbols: Iterable[int]) -> None:
        for symbol in symbols:
            rows = np.fromiter(self._rows_with[symbol], dtype=np.int64)
            left, right, counts = self._table[:, rows]
            self._scores[rows] = counts / (self._symbol_counts[left] * self._symbol_counts[right])

    def _row_of(self, pair: Pair) -> int:
        if pair not in self._rows:
            row = len(self._rows)
            if row == len(self._scores):
                self._table = np.hstack([self._table, np.zeros_like(self._table)])
                self._scores = np.hstack([self._scores, np.zeros_like(self._scores)])
            self._table[:_COUNT, row] = pair
            self._rows[pair] = row
        return self._rows[pair]
