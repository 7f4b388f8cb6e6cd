"""Finding the words of a text that may be typos, and replacing each with the likeliest word."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.normalizers.spelling.candidates import CandidateFinder, Candidates
from hf_tokplug.normalizers.spelling.word_counts import EDGE, WordCounts, tokens_of

MAX_REMEMBERED_CHUNKS = 2**17
_LONGEST_CHUNK = 40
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
_STRANGERS_IN_ENGLISH = 2  # a line may have this many unknown words whatever its length
_FOREIGN_SHARE = 0.6


class Doubt(NamedTuple):
    """A word that may be a typo: where it stands in its chunk, and what else it may be."""

    start: int
    end: int
    candidates: Candidates


class Corrector:
    """A noisy channel: it takes the word that is likeliest to stand there and to be written so."""

    def __init__(self, counts: WordCounts) -> None:
        self.counts = counts
        self._sure: set[str] = set()
        self._doubts: dict[str, Doubt] = {}

    def __reduce__(self) -> tuple[type["Corrector"], tuple[WordCounts]]:
        """Without the caches, since `datasets` fingerprints a tokenizer by its pickle."""
        return Corrector, (self.counts,)

    @cached_property
    def _finder(self) -> CandidateFinder:
        return CandidateFinder(self.counts)

    def rewrite(self, batch: TextBatch) -> TextBatch:
        """The texts with their typos mended."""
        return TextBatch.of(map(self.mend, batch.texts))

    def mend(self, text: str) -> str:
        """One text with its typos mended."""
        unsure = set(text.split()) - self._finder.settled - self._sure
        doubts = {chunk: doubt for chunk in unsure if (doubt := self._doubt_about(chunk))}
        if not doubts:
            return text
        stretches = _FENCED.split(text)  # prose and code by turns
        for number in range(0, len(stretches), 2):
            stretches[number] = "\n".join(self._mend_line(line, doubts) for line in stretches[number].split("\n"))
        return "".join(stretches)

    def blocks(self, old: str, new: str) -> Iterator[tuple[int, int]]:
        """The lengths of the stretches that correspond. Mending swaps one run of letters for another."""
        return zip(map(len, _LETTERS.split(old)), map(len, _LETTERS.split(new)), strict=True)

    def _doubt_about(self, chunk: str) -> Doubt | None:
        if len(chunk) > _LONGEST_CHUNK:
            return None
        if doubt := self._doubts.get(chunk):
            return doubt
        if len(self._sure) + len(self._doubts) >= MAX_REMEMBERED_CHUNKS:
            self._sure = set()
            self._doubts = {}
        match = _PLAIN_WORD.fullmatch(chunk)
        if match and (candidates := self._candidates(match[1])):
            doubt = self._doubts[chunk] = Doubt(*match.span(1), candidates)
            return doubt
        self._sure.add(chunk)
        return None

    def _candidates(self, word: str) -> Candidates:
        if word.islower():
            return self._finder.candidates(word)
        # A capital may mean a name. So only a word that opens sentences in the user's own texts can take its place.
        if word.lower() in self.counts.probabilities:
            return ()
        return self._finder.openers(word.lower())

    def _mend_line(self, line: str, doubts: dict[str, Doubt]) -> str:
        written = ["", *line.split(), ""]
        chunks = written.copy()
        for number, chunk in enumerate(written):
            if chunk in doubts:
                chunks[number] = self._choose(chunks[number - 1], chunk, chunks[number + 1], doubts[chunk])
        if chunks == written or _SIGN_OF_CODE.search(line) or self._is_foreign(line):
            return line
        mended = iter(chunks[1:])
        return _CHUNK.sub(lambda _: next(mended), line)

    def _is_foreign(self, line: str) -> bool:
        """Another language's words would all look like typos."""
        words = [token for token in tokens_of(line) if token.isalpha()]
        strangers = [word for word in words if not self.counts.is_ordinary(word)]
        if len(strangers) <= _STRANGERS_IN_ENGLISH:
            return False
        # A typo is near an English word. A stranger that is not counts twice.
        unexplained = sum(self._doubt_about(word) is None for word in strangers)
        return len(strangers) + unexplained > _FOREIGN_SHARE * len(words)

    def _choose(self, previous: str, chunk: str, following: str, doubt: Doubt) -> str:
        """The chunk as it should be, given the chunks on either side."""
        opening = chunk[: doubt.start]
        written = chunk[doubt.start : doubt.end]
        closing = chunk[doubt.end :]
        before = [EDGE, *tokens_of(previous)][-1]
        after = [*tokens_of(f"{closing} {following}"), EDGE][0]
        # "Anya, please" and "Mr. Isa" hold names. "Whta is" may not.
        if not written.islower() and (after == EDGE or not _ENDS_A_SENTENCE.fullmatch(previous)):
            return chunk
        # A real word, or what may be a name, gives way only to one that the user's texts have in this very place.
        needs_proof = not written.islower() or written in self.counts.probabilities
        has_pair = self.counts.has_pair
        rivals = [
            (word, chance)
            for word, chance in doubt.candidates
            if not needs_proof or (has_pair(before, word) and has_pair(word, after))
        ]
        if not rivals:
            return chunk
        choices = [(written.lower(), 1.0), *rivals]
        best, _ = max(choices, key=lambda choice: choice[1] * self.counts.likelihood(before, choice[0], after))
        return opening + (best if written.islower() else best.capitalize()) + closing
