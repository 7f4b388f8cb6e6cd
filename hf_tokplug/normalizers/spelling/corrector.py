"""Finding the words of a text that may be typos, and replacing each with the likeliest word."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.normalizers.spelling.candidates import Candidate, CandidateFinder
from hf_tokplug.normalizers.spelling.word_counts import EDGE, WordCounts, split_words

MAX_CACHED_CHUNKS = 2**17
_MAX_CHUNK_LENGTH = 40
# A chunk is a run between white space. One with a digit, an accent or inner punctuation is no plain word.
_CHUNK = re.compile(r"\S+")
_PLAIN_WORD = re.compile(r"""[(\["'“‘]*([A-Za-z][a-z]{2,29})[)\]"'”’.,;:!?…]*""")
_FENCED = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]+`)", re.DOTALL)  # as Markdown marks code
_SIGN_OF_CODE = re.compile(
    r"""
    [{}=\\|]
    | \w\(\S{0,80}\)                    # f(x)
    | [a-z]_[a-z]                       # snake_case
    | \s--?[a-z]                        # a command's flag
    | ^(?:[ ][ ]|\t)                    # indentation
    | ^(?:\$\s|>>>|\#include|import\s|def\s|class\s.*:|from\s\S+\simport\s)
    """,
    re.VERBOSE,
)
_ENDS_A_SENTENCE = re.compile(r"(?![A-Z][a-z]{0,3}\.\Z).*[.!?]|")  # not "Mr." or "J.", but the start of a line
_LETTERS = re.compile(r"([A-Za-z]+)")
_MAX_UNKNOWN_WORDS = 2  # a line with this many counts as English whatever its length
_MAX_UNKNOWN_SHARE = 0.6


class PossibleTypo(NamedTuple):
    """The span of a word within its chunk, and the other words that may have been meant."""

    start: int
    end: int
    candidates: list[Candidate]


class Corrector:
    """A noisy-channel corrector: it takes the word that is likeliest to stand there and to be typed so."""

    def __init__(self, counts: WordCounts) -> None:
        self.counts = counts
        self._correct_chunks: set[str] = set()
        self._typo_by_chunk: dict[str, PossibleTypo] = {}

    def __reduce__(self) -> tuple[type["Corrector"], tuple[WordCounts]]:
        """Leave the caches out, since `datasets` fingerprints a tokenizer by its pickle."""
        return Corrector, (self.counts,)

    @cached_property
    def _finder(self) -> CandidateFinder:
        return CandidateFinder(self.counts)

    def rewrite(self, batch: TextBatch) -> TextBatch:
        return TextBatch.of(map(self.correct, batch.texts))

    def correct(self, text: str) -> str:
        unchecked = set(text.split()) - self._finder.correct_words - self._correct_chunks
        typos = {chunk: typo for chunk in unchecked if (typo := self._find_typo(chunk))}
        if not typos:
            return text
        parts = _FENCED.split(text)  # prose and code by turns
        for index in range(0, len(parts), 2):
            parts[index] = "\n".join(self._correct_line(line, typos) for line in parts[index].split("\n"))
        return "".join(parts)

    def align(self, old: str, new: str) -> Iterator[tuple[int, int]]:
        """Yield the lengths of the spans that correspond. A correction swaps one run of letters for another."""
        return zip(map(len, _LETTERS.split(old)), map(len, _LETTERS.split(new)), strict=True)

    def _find_typo(self, chunk: str) -> PossibleTypo | None:
        if len(chunk) > _MAX_CHUNK_LENGTH:
            return None
        if typo := self._typo_by_chunk.get(chunk):
            return typo
        if len(self._correct_chunks) + len(self._typo_by_chunk) >= MAX_CACHED_CHUNKS:
            self._correct_chunks = set()
            self._typo_by_chunk = {}
        match = _PLAIN_WORD.fullmatch(chunk)
        if match and (candidates := self._find_candidates(match[1])):
            typo = self._typo_by_chunk[chunk] = PossibleTypo(*match.span(1), candidates)
            return typo
        self._correct_chunks.add(chunk)
        return None

    def _find_candidates(self, word: str) -> list[Candidate]:
        if word.islower():
            return self._finder.find(word)
        # A capital may mean a name. So only a word that starts sentences in the user's own texts can replace it.
        if word.lower() in self.counts.probabilities:
            return []
        return self._finder.find_sentence_starters(word.lower())

    def _correct_line(self, line: str, typos: dict[str, PossibleTypo]) -> str:
        written = ["", *line.split(), ""]
        chunks = written.copy()
        for index, chunk in enumerate(written):
            if chunk in typos:
                chunks[index] = self._correct_chunk(chunks[index - 1], chunk, chunks[index + 1], typos[chunk])
        if chunks == written or _SIGN_OF_CODE.search(line) or self._is_foreign(line):
            return line
        corrected = iter(chunks[1:])
        return _CHUNK.sub(lambda _: next(corrected), line)

    def _is_foreign(self, line: str) -> bool:
        """Tell whether a line is in another language, whose words would all look like typos."""
        words = list(filter(str.isalpha, split_words(line)))
        unknown = [word for word in words if not self.counts.is_ordinary(word)]
        if len(unknown) <= _MAX_UNKNOWN_WORDS:
            return False
        # A typo is near an English word. An unknown word that is not counts twice.
        unexplained = sum(self._find_typo(word) is None for word in unknown)
        return len(unknown) + unexplained > _MAX_UNKNOWN_SHARE * len(words)

    def _correct_chunk(self, previous: str, chunk: str, following: str, typo: PossibleTypo) -> str:
        """Return the chunk as it should be, given the chunks on either side."""
        opening = chunk[: typo.start]
        written = chunk[typo.start : typo.end]
        closing = chunk[typo.end :]
        before = [EDGE, *split_words(previous)][-1]
        after = [*split_words(f"{closing} {following}"), EDGE][0]
        # "Anya, please" and "Mr. Isa" hold names. "Whta is" may not.
        if not written.islower() and (after == EDGE or not _ENDS_A_SENTENCE.fullmatch(previous)):
            return chunk
        candidates = typo.candidates
        # A known word, or what may be a name, gives way only to one that the user's texts have between these very two.
        if not written.islower() or written in self.counts.probabilities:
            has_pair = self.counts.has_pair
            candidates = [one for one in candidates if has_pair(before, one.word) and has_pair(one.word, after)]
        if not candidates:
            return chunk
        choices = [Candidate(written.lower(), 1.0), *candidates]
        best = max(choices, key=lambda one: one.edit_probability * self.counts.score(before, one.word, after))
        return opening + (best.word if written.islower() else best.word.capitalize()) + closing
