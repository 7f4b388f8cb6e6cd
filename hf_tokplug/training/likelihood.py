"""WordPiece's own rule, which no library trainer has: merge the pair with the highest P(AB) / (P(A) P(B))."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from hf_tokplug.training.job import Job
from hf_tokplug.training.merge_loop import Pair, SegmentedWords
from hf_tokplug.training.word_counts import count_characters

_INITIAL_CAPACITY = 1024


def merge_by_likelihood(words: Mapping[str, int], alphabet: list[str], count: int, job: Job) -> list[Pair]:
    """Make up to `count` new tokens. Ties go to the commoner pair, and then to the earlier tokens."""
    max_tokens = len(alphabet) + count
    segmented = SegmentedWords(words.keys(), words.values())
    scores = _PairScores(segmented.pair_counts, max_tokens, job.options.min_frequency)
    character_counts = count_characters(words)
    scores.update([(character, character_counts[character]) for character in alphabet], segmented.pair_counts)

    merges = []
    while len(scores.ids) < max_tokens and (best := scores.find_best()):
        left, right = best
        merged, changed_pairs = segmented.merge(best, left + right)
        scores.update([(left, -merged), (right, -merged), (left + right, merged)], changed_pairs)
        merges.append(best)
        job.report(len(job.special_tokens) + len(scores.ids))
    return merges


class _PairScores:
    """The score of each pair that is frequent enough.

    A merge makes its two tokens rarer, and so raises the score of every pair that holds one of them. That is too many
    updates for a heap, so the scores are an array, in which each pair keeps its index.
    """

    def __init__(self, pair_counts: Mapping[Pair, int], max_tokens: int, min_frequency: int) -> None:
        self.ids: dict[str, int] = {}  # of the tokens, in the order in which they were made
        self._pair_counts = pair_counts  # the merge loop keeps these up to date
        self._min_frequency = min_frequency
        self._token_counts = np.zeros(max_tokens)
        self._pairs: list[Pair] = []
        self._index_by_pair: dict[Pair, int] = {}
        self._indexes_by_token: defaultdict[str, set[int]] = defaultdict(set)
        self._columns: np.ndarray = np.zeros((3, _INITIAL_CAPACITY), dtype=np.int64)  # left id, right id, count
        self._scores: np.ndarray = np.zeros(_INITIAL_CAPACITY)

    def update(self, token_changes: list[tuple[str, int]], changed_pairs: Iterable[Pair]) -> None:
        """Add to the tokens' counts, and read the pairs' counts anew. Each pair must hold one of the tokens."""
        for token, change in token_changes:
            self._token_counts[self.ids.setdefault(token, len(self.ids))] += change
        for pair in changed_pairs:
            self._read_count(pair)
        for token, _ in token_changes:
            indexes = np.fromiter(self._indexes_by_token[token], dtype=np.int64)
            left, right, counts = self._columns[:, indexes]
            self._scores[indexes] = counts / (self._token_counts[left] * self._token_counts[right])

    def find_best(self) -> Pair | None:
        scores = self._scores[: len(self._pairs)]
        highest = scores.max(initial=0)
        if highest == 0:
            return None
        tied = np.flatnonzero(scores == highest)
        left, right, counts = self._columns[:, tied]
        return self._pairs[tied[np.lexsort((right, left, -counts))[0]]]

    def _read_count(self, pair: Pair) -> None:
        count = self._pair_counts[pair]
        index = self._index_by_pair.get(pair)
        if count >= self._min_frequency:
            index = self._append(pair) if index is None else index
            self._columns[:, index] = self.ids[pair[0]], self.ids[pair[1]], count
            for token in pair:
                self._indexes_by_token[token].add(index)
        elif index is not None:
            self._scores[index] = 0
            for token in pair:
                self._indexes_by_token[token].discard(index)

    def _append(self, pair: Pair) -> int:
        index = self._index_by_pair[pair] = len(self._pairs)
        self._pairs.append(pair)
        if index == len(self._scores):
            self._columns = np.hstack([self._columns, np.zeros_like(self._columns)])
            self._scores = np.hstack([self._scores, np.zeros_like(self._scores)])
        return index
