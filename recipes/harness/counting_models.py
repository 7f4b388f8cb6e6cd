"""Language models made by counting: the baselines, and the model of words outside a lexicon."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

_END = 256  # of a word; the other symbols are bytes


def baseline_bits(train: str, test: str) -> dict[str, float]:
    """The bits that each baseline needs for all of `test`, with add-one smoothing over the characters of both texts."""
    alphabet = len(set(train + test))
    singles, pairs, firsts = Counter(train), Counter(pairwise(train)), Counter(train[:-1])
    return {
        "uniform": len(test) * math.log2(alphabet),
        "character frequencies": sum(math.log2((len(train) + alphabet) / (singles[one] + 1)) for one in test),
        "previous character": sum(
            math.log2((firsts[pair[0]] + alphabet) / (pairs[pair] + 1)) for pair in pairwise(train[-1] + test)
        ),
    }


class ByteNgramModel:
    """A distribution over all strings: each byte, then the end, given the bytes before, with Witten-Bell smoothing."""

    def __init__(self, words: Iterable[str], history: int = 3) -> None:
        self._history = history
        self._followers: defaultdict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for word in words:
            for contexts, symbol in self._steps(word):
                for context in contexts:
                    self._followers[context][symbol] += 1

    def bits(self, word: str) -> float:
        total = 0.0
        for contexts, symbol in self._steps(word):
            probability = 1 / (_END + 1)
            for seen in filter(None, map(self._followers.get, contexts)):
                probability = (seen[symbol] + len(seen) * probability) / (seen.total() + len(seen))
            total -= math.log2(probability)
        return total

    def _steps(self, word: str) -> Iterator[tuple[list[tuple[int, ...]], int]]:
        """Each symbol with its contexts, the shortest first."""
        symbols = (*[_END] * self._history, *word.encode(), _END)
        for index in range(self._history, len(symbols)):
            yield [symbols[index - length : index] for length in range(self._history + 1)], symbols[index]
