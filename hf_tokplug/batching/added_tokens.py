"""Finding special and added tokens in text, and encoding the text around them."""

import re
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple, TypeAlias

import numpy as np
from tokenizers import AddedToken

from hf_tokplug.batching.encoded import NO_WORD, Alignment, Encoded
from hf_tokplug.core.ragged import Ints, bounds_of, rows_of, running_totals
from hf_tokplug.core.text_batch import TextBatch, to_codes
from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.core.unicode_tables import WORD, properties

AddedTokens: TypeAlias = Mapping[int, AddedToken]  # in the order of their ids


def as_added_token(token: str | AddedToken, special: bool) -> AddedToken:
    """Make an `AddedToken` from a string, or copy a caller's own, which they may go on to change."""
    if isinstance(token, str):
        return AddedToken(without_surrogates(token), special=special, normalized=not special)
    if not isinstance(token, AddedToken):
        raise TypeError(f"A token is a str or an AddedToken, not {token!r}.")
    return AddedToken(**token.__getstate__() | {"special": token.special or special})


class Recognize(StrEnum):
    """Which added tokens are looked for in a text. The others are read as ordinary text."""

    ALL = "all"
    NOT_SPECIAL = "not special"
    NONE = "none"

    @staticmethod
    def for_option(split_special_tokens: bool) -> "Recognize":
        return Recognize.NOT_SPECIAL if split_special_tokens else Recognize.ALL

    def among(self, tokens: AddedTokens) -> dict[int, AddedToken]:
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

    def __init__(self, tokens: AddedTokens) -> None:
        self._tokens = {token.content: (index, token) for index, token in tokens.items()}
        self._first_characters = sorted({content[0] for content in self._tokens})
        longest_first = sorted(self._tokens, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    def occurs_in(self, text: str) -> bool:
        for character in self._first_characters:
            if character in text:  # many times as fast as the pattern
                return self._pattern.search(text) is not None
        return False

    def find(self, batch: TextBatch) -> Matches:
        """Find the tokens in a batch. If it has none, the result is `NO_MATCHES` itself."""
        if not self.occurs_in(batch.joined):
            return NO_MATCHES
        found = []
        for number, (origin, text) in enumerate(zip(batch.bounds.tolist(), batch.texts, strict=False)):
            for index, positions in self._find_in(text):
                found.append([index, number, *(origin + position for position in positions)])
        return Matches(*np.array(found, dtype=np.int64).T) if found else NO_MATCHES

    def _find_in(self, text: str) -> Iterator[tuple[int, list[int]]]:
        """Yield each token's id, with its positions in the order of `Matches`."""
        position = 0
        taken = 0
        while match := self._pattern.search(text, position):
            start, end = match.span()
            index, token = self._tokens[match[0]]
            position = end
            neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
            if token.single_word and _has_word_character(neighbours):
                continue
            outer_start = taken + len(text[taken:start].rstrip()) if token.lstrip else start
            while token.rstrip and text[position : position + 1].isspace():
                position += 1
            yield index, [start, end, outer_start, position]
            taken = position


def _has_word_character(text: str) -> bool:
    return bool((properties(to_codes(text)) & WORD).any())


def encode_around(batch: TextBatch, matches: Matches, encode: Callable[[TextBatch], Encoded]) -> Encoded:
    """Encode the spans between the added tokens as texts of their own, and put the tokens' ids between them."""
    tokens_before_text = bounds_of(np.bincount(matches.texts, minlength=len(batch)))
    span_bounds = tokens_before_text + np.arange(len(batch) + 1)  # a text has one more span than tokens
    span_before_token = matches.texts + np.arange(len(matches.ids))
    starts = np.insert(batch.bounds[:-1], matches.texts + 1, matches.outer_ends)
    ends = np.insert(batch.bounds[1:], matches.texts, matches.outer_starts)
    positions = zip(starts.tolist(), ends.tolist(), strict=True)
    spans = encode(TextBatch.of(batch.joined[start:end] for start, end in positions))
    token_indexes = spans.bounds[span_before_token + 1]

    def align() -> Alignment:
        inner = spans.alignment
        span_of_id = rows_of(spans.bounds)
        span_offsets = starts - batch.bounds[rows_of(span_bounds)]
        shift = span_offsets[span_of_id]
        token_origins = batch.bounds[matches.texts]

        word_counts = np.ones(len(starts), dtype=np.int64)  # the token after a span is a word too
        np.maximum.at(word_counts, span_of_id, inner.words + 2)
        words_so_far = running_totals(word_counts, span_bounds)
        words_before = words_so_far - word_counts
        words = np.where(inner.words == NO_WORD, NO_WORD, inner.words + words_before[span_of_id])
        return Alignment(
            np.insert(inner.starts + shift, token_indexes, matches.starts - token_origins),
            np.insert(inner.ends + shift, token_indexes, matches.ends - token_origins),
            np.insert(words, token_indexes, words_so_far[span_before_token] - 1),
        )

    ids = np.insert(spans.ids, token_indexes, matches.ids)
    return Encoded(ids, spans.bounds[span_bounds] + tokens_before_text, align)
