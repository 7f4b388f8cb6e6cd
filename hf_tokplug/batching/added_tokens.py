"""Finding special and added tokens in text."""

import re
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from transformers.tokenization_utils_base import AddedToken

from hf_tokplug.batching.encoded import NO_WORD, Alignment, Encoded
from hf_tokplug.ragged import Ints, bounds_of, rows_of
from hf_tokplug.text.batch import TextBatch, to_codes, without_surrogates
from hf_tokplug.text.tables import WORD, properties


def as_added_token(token: Any, special: bool) -> Any:
    """A private `AddedToken` from a caller's string or token."""
    if isinstance(token, str):
        return AddedToken(without_surrogates(token), special=special, normalized=not special)
    if not isinstance(token, AddedToken):
        raise TypeError(f"A token is a str or an AddedToken, not {token!r}.")
    return AddedToken(**token.__getstate__() | {"special": token.special or special})


class Recognize(Enum):
    """Which added tokens a text may spell. The others are read as ordinary text."""

    ALL = "all"
    NOT_SPECIAL = "not special"
    NONE = "none"

    def among(self, tokens: Mapping[int, Any]) -> dict[int, Any]:
        if self is Recognize.NONE:
            return {}
        return {index: token for index, token in tokens.items() if self is Recognize.ALL or not token.special}


class Matches(NamedTuple):
    """Added tokens in a batch, in order. Positions index the joined texts."""

    ids: Ints
    texts: Ints
    starts: Ints
    ends: Ints
    outer_starts: Ints  # with the white space that `lstrip` and `rstrip` take
    outer_ends: Ints


NO_MATCHES = Matches(*np.zeros((6, 0), dtype=np.int64))


class TokenFinder:
    """Finds the leftmost, then longest, of a fixed set of `AddedToken`s."""

    def __init__(self, tokens: Mapping[int, Any]) -> None:
        self._tokens = {token.content: (index, token) for index, token in tokens.items()}
        self._first_characters = sorted({content[0] for content in self._tokens})
        self._pattern = re.compile("|".join(map(re.escape, sorted(self._tokens, key=len, reverse=True))))

    def occurs_in(self, text: str) -> bool:
        return any(map(text.__contains__, self._first_characters)) and self._pattern.search(text) is not None

    def find(self, batch: TextBatch) -> Matches | None:
        if not self.occurs_in(batch.joined):
            return None
        found = [
            (index, number, *(origin + position for position in positions))
            for number, (origin, text) in enumerate(zip(batch.bounds.tolist(), batch.texts, strict=False))
            for index, *positions in self._find_in(text)
        ]
        return Matches(*np.array(found, dtype=np.int64).T) if found else None

    def _find_in(self, text: str) -> list[tuple[int, int, int, int, int]]:
        found = []
        position = taken = 0
        while match := self._pattern.search(text, position):
            (start, end), (index, token) = match.span(), self._tokens[match[0]]
            position = end
            if token.single_word and _has_word_character(text[max(start - 1, 0) : start] + text[end : end + 1]):
                continue
            outer_start = taken + len(text[taken:start].rstrip()) if token.lstrip else start
            while token.rstrip and text[position : position + 1].isspace():
                position += 1
            found.append((index, start, end, outer_start, position))
            taken = position
        return found


def _has_word_character(text: str) -> bool:
    return bool((properties(to_codes(text)) & WORD).any())


def encode_around(batch: TextBatch, matches: Matches, encode: Callable[[TextBatch], Encoded]) -> Encoded:
    """Encode the stretches between the added tokens as texts of their own, and put the tokens' ids between them."""
    first_stretch = np.arange(len(batch) + 1) + bounds_of(np.bincount(matches.texts, minlength=len(batch)))
    after_token = matches.texts + np.arange(len(matches.ids)) + 1  # the stretch that follows each token
    starts = np.insert(batch.bounds[:-1], matches.texts + 1, matches.outer_ends)
    ends = np.insert(batch.bounds[1:], matches.texts, matches.outer_starts)
    stretches = encode(TextBatch.of(map(batch.joined.__getitem__, map(slice, starts.tolist(), ends.tolist()))))
    places = stretches.bounds[after_token]

    def align() -> Alignment:
        inner, stretch, text = stretches.alignment, rows_of(stretches.bounds), rows_of(first_stretch)
        word_counts = np.zeros(len(starts), dtype=np.int64)
        np.maximum.at(word_counts, stretch, inner.words + 1)
        words_before = bounds_of(word_counts + 1)[:-1]  # each token is a word too
        words_before -= words_before[first_stretch[text]]
        shift, token_origins = (starts - batch.bounds[text])[stretch], batch.bounds[matches.texts]
        words = np.where(inner.words == NO_WORD, NO_WORD, inner.words + words_before[stretch])
        return Alignment(
            np.insert(inner.starts + shift, places, matches.starts - token_origins),
            np.insert(inner.ends + shift, places, matches.ends - token_origins),
            np.insert(words, places, words_before[after_token] - 1),
        )

    tokens_before = first_stretch - np.arange(len(batch) + 1)
    return Encoded(
        np.insert(stretches.ids, places, matches.ids), stretches.bounds[first_stretch] + tokens_before, align
    )
