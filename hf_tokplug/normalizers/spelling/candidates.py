"""The words that a writer may have meant, and how likely each is to come out as what they wrote."""

from collections import defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import TypeAlias

from rapidfuzz import process
from rapidfuzz.distance import OSA

from hf_tokplug.normalizers.spelling.word_counts import EDGE, WordCounts

Candidates: TypeAlias = tuple[tuple[str, float], ...]

# The chance of one particular slip in a word. There are 26 ways to add or replace a letter, and one to drop it.
_DROPPED_OR_SWAPPED = 3e-3
_DOUBLED = 1e-3
_OTHER_VOWEL = 5e-4
_ADDED_OR_REPLACED = 1.5e-4
_TWO_SLIPS = 1e-6
_IN_A_REAL_WORD = 0.03  # a known word is left alone unless the evidence is that much stronger
_VOWELS = frozenset("aeiouy")
_SHORTEST_WITH_TWO_SLIPS = 6
_COMMON_WORDS = 30_000  # only these are looked for two slips away
_COMMON_OWN_WORDS = 5000  # only these can replace a known word
_OFTEN = 5
_LONGEST_BY_ACCIDENT = 5  # a slip seldom makes a longer word
_BEYOND_DOUBT = 1e-5  # a word that is likelier than this is never replaced


class CandidateFinder:
    def __init__(self, counts: WordCounts) -> None:
        self._counts = counts
        self._known = counts.probabilities
        # Words that always stand. Among them is "couldnt", which must not become "could".
        self.settled = {word.replace("'", "") for word in self._known if "'" in word}
        self.settled.update(counts.own, filter(self._is_beyond_doubt, self._known))
        commonest_first = sorted(filter(_is_plain, self._known), key=self._known.__getitem__, reverse=True)
        self._by_shape: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for word in commonest_first[:_COMMON_WORDS]:
            self._by_shape[word[0], len(word)].append(word)
        # Two words are one slip apart only if dropping at most one letter of each makes them equal.
        self._own_by_remainder: defaultdict[str, list[str]] = defaultdict(list)
        for word in [word for word in commonest_first if word in counts.own][:_COMMON_OWN_WORDS]:
            for remainder in _remainders(word):
                self._own_by_remainder[remainder].append(word)

    def candidates(self, written: str) -> Candidates:
        """For a word in lower case, the other words with their chances. With none, it stands."""
        if written in self.settled:
            return ()
        if written not in self._known:
            meant = self._known.keys() & _one_slip_from(written)
            return _with_chances(written, meant, 1) or self._two_slips_from(written)
        return _with_chances(written, self._own_words_near(written), _IN_A_REAL_WORD)

    def openers(self, written: str) -> Candidates:
        """The same for an unknown word, among the words that often open a sentence of the user's texts."""
        pairs = self._counts.pairs
        meant = {word for word in self._own_words_near(written) if pairs.get(f"{EDGE} {word}", 0) >= _OFTEN}
        return _with_chances(written, meant, 1)

    def _is_beyond_doubt(self, word: str) -> bool:
        return len(word) > _LONGEST_BY_ACCIDENT or self._known[word] > _BEYOND_DOUBT

    def _own_words_near(self, written: str) -> set[str]:
        alike = {word for remainder in _remainders(written) for word in self._own_by_remainder.get(remainder, ())}
        return {word for word in alike if OSA.distance(word, written) == 1}

    def _two_slips_from(self, written: str) -> Candidates:
        if len(written) < _SHORTEST_WITH_TWO_SLIPS:
            return ()
        lengths = range(len(written) - 2, len(written) + 3)
        words = [word for length in lengths for word in self._by_shape.get((written[0], length), ())]
        found = process.extract(written, words, scorer=OSA.distance, score_cutoff=2, limit=None)
        return tuple(sorted((word, _TWO_SLIPS) for word, _, _ in found))


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalpha()


def _remainders(word: str) -> list[str]:
    return [word[:place] + word[place + 1 :] for place in range(len(word) + 1)]


def _one_slip_from(word: str) -> Iterator[str]:
    for place in range(len(word) + 1):
        before = word[:place]
        rest = word[place:]
        after = rest[1:]
        yield before + after
        yield before + after[:1] + rest[:1] + after[1:]
        yield from [before + letter + ending for letter in ascii_lowercase for ending in (rest, after)]


def _with_chances(written: str, words: set[str], scale: float) -> Candidates:
    return tuple((word, scale * _chance_of_slip(word, written)) for word in sorted(words))


def _chance_of_slip(meant: str, written: str) -> float:
    if len(written) < len(meant) or sorted(written) == sorted(meant):
        return _DROPPED_OR_SWAPPED
    place = next((place for place, letter in enumerate(meant) if letter != written[place]), len(meant))
    if len(written) > len(meant):
        return _DOUBLED if written[place] == written[place - 1 : place] else _ADDED_OR_REPLACED
    return _OTHER_VOWEL if {meant[place], written[place]} <= _VOWELS else _ADDED_OR_REPLACED
