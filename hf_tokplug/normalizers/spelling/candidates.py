"""The corrector's error model: the words that a writer may have meant, and how likely each is to be mistyped so."""

from collections import defaultdict
from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from hf_tokplug.normalizers.spelling.word_counts import EDGE, WordCounts

# The probability of one particular edit in a word. There are 26 ways to insert or replace a letter, and one to drop it.
_DROPPED_OR_SWAPPED = 3e-3
_DOUBLED = 1e-3
_OTHER_VOWEL = 5e-4
_INSERTED_OR_REPLACED = 1.5e-4
_TWO_EDITS = 1e-6
_KNOWN_WORD_FACTOR = 0.03  # a known word is left alone unless the evidence is that much stronger

_VOWELS = frozenset("aeiouy")
_MIN_LENGTH_FOR_TWO_EDITS = 6
_COMMON_WORDS = 30_000  # only this many of the commonest words are looked for two edits away
_COMMON_OWN_WORDS = 5000  # only this many of the user's commonest words can replace a known word
_MIN_SENTENCE_STARTS = 5
# A typo seldom makes a known word that is long or common, so such a word is never replaced.
_MAX_LENGTH_BY_ACCIDENT = 5
_MAX_PROBABILITY_BY_ACCIDENT = 1e-5


class Candidate(NamedTuple):
    word: str
    edit_probability: float  # that a writer who means this word types what the text has


class CandidateFinder:
    def __init__(self, counts: WordCounts) -> None:
        self._counts = counts
        self._known = counts.probabilities
        # These words are never replaced. Among them is "couldnt", which must not become "could".
        self.correct_words = {word.replace("'", "") for word in self._known if "'" in word}
        self.correct_words.update(counts.own, filter(self._is_long_or_common, self._known))

        plain_words = [word for word in self._known if word.isascii() and word.isalpha()]
        commonest_first = sorted(plain_words, key=self._known.__getitem__, reverse=True)
        self._by_initial_and_length: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for word in commonest_first[:_COMMON_WORDS]:
            self._by_initial_and_length[word[0], len(word)].append(word)
        # Two words are one edit apart only if deleting at most one letter of each makes them equal.
        self._own_by_deletion: defaultdict[str, list[str]] = defaultdict(list)
        for word in [word for word in commonest_first if word in counts.own][:_COMMON_OWN_WORDS]:
            for deletion in _list_deletions(word):
                self._own_by_deletion[deletion].append(word)

    def find(self, written: str) -> list[Candidate]:
        """Find the other words that may have been meant by a word in lower case."""
        if written in self.correct_words:
            return []
        if written in self._known:
            return _weigh(written, self._find_own_words_near(written), _KNOWN_WORD_FACTOR)
        return _weigh(written, self._known.keys() & _edit_once(written)) or self._find_two_edits_away(written)

    def find_sentence_starters(self, written: str) -> list[Candidate]:
        """Find candidates for an unknown word, among the words that often start a sentence in the user's texts."""
        pairs = self._counts.pairs
        near = self._find_own_words_near(written)
        return _weigh(written, {word for word in near if pairs.get(f"{EDGE} {word}", 0) >= _MIN_SENTENCE_STARTS})

    def _is_long_or_common(self, word: str) -> bool:
        return len(word) > _MAX_LENGTH_BY_ACCIDENT or self._known[word] > _MAX_PROBABILITY_BY_ACCIDENT

    def _find_own_words_near(self, written: str) -> set[str]:
        alike = {word for deletion in _list_deletions(written) for word in self._own_by_deletion.get(deletion, ())}
        return {word for word in alike if OSA.distance(word, written) == 1}

    def _find_two_edits_away(self, written: str) -> list[Candidate]:
        if len(written) < _MIN_LENGTH_FOR_TWO_EDITS:
            return []
        lengths = range(len(written) - 2, len(written) + 3)
        words = [word for length in lengths for word in self._by_initial_and_length.get((written[0], length), ())]
        found = process.extract(written, words, scorer=OSA.distance, score_cutoff=2, limit=None)
        return sorted(Candidate(word, _TWO_EDITS) for word, _, _ in found)


def _list_deletions(word: str) -> list[str]:
    """List the word without each of its letters in turn, and then the word itself."""
    return [word[:index] + word[index + 1 :] for index in range(len(word) + 1)]


def _edit_once(word: str) -> Iterator[str]:
    """Yield every string that deleting, swapping, inserting or replacing a letter makes of the word."""
    for index in range(len(word) + 1):
        before = word[:index]
        rest = word[index:]
        after = rest[1:]
        yield before + after
        yield before + after[:1] + rest[:1] + after[1:]
        yield from [before + letter + ending for letter in ascii_lowercase for ending in (rest, after)]


def _weigh(written: str, words: set[str], factor: float = 1) -> list[Candidate]:
    return [Candidate(word, factor * _estimate_edit(word, written)) for word in sorted(words)]


def _estimate_edit(meant: str, written: str) -> float:
    """Estimate the probability of the one edit that turns the first word into the second."""
    if len(written) < len(meant) or sorted(written) == sorted(meant):
        return _DROPPED_OR_SWAPPED
    index = next((index for index, letter in enumerate(meant) if letter != written[index]), len(meant))
    if len(written) > len(meant):
        return _DOUBLED if written[index] == written[index - 1 : index] else _INSERTED_OR_REPLACED
    return _OTHER_VOWEL if {meant[index], written[index]} <= _VOWELS else _INSERTED_OR_REPLACED
