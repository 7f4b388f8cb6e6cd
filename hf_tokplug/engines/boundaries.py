"""The positions in a batch that no token may cross."""

from typing import NamedTuple

import numpy as np

from hf_tokplug.batching.added_tokens import NO_MATCHES, Matches
from hf_tokplug.batching.encoded import NO_WORD, Alignment
from hf_tokplug.core.ragged import Ints, ranges, rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import are_visible
from hf_tokplug.pretokenizers.base import PreTokenizer


class Boundaries(NamedTuple):
    """Where a pre-tokenizer cuts a batch, and where its words are. Positions index the joined texts."""

    cuts: Ints
    word_starts: Ints
    word_ends: Ints

    def align(self, batch: TextBatch, bounds: Ints, starts: Ints, ends: Ints) -> Alignment:
        """Give each token, whose offsets count within its text, its word.

        White space has none, except for a lone `Ġ` or `▁` just before a word.
        """
        text_of_token = rows_of(bounds)
        text_starts = batch.bounds[text_of_token]
        token_starts = starts + text_starts
        token_ends = ends + text_starts

        # The only word that a token can belong to is the first that ends after the token starts.
        words = self.word_ends.searchsorted(token_starts, side="right")
        word_starts = np.append(self.word_starts, len(batch.joined))[words]
        is_in_same_text = word_starts < batch.bounds[text_of_token + 1]
        overlaps_word = token_ends > word_starts
        first_characters = np.append(batch.codes, 0)[token_starts]
        is_space = (token_starts == token_ends) | (first_characters == ord(" "))
        is_space_before_word = is_space & (token_ends == word_starts)
        has_word = (overlaps_word | is_space_before_word) & is_in_same_text

        words_before_text = self.word_starts.searchsorted(batch.bounds)
        words_within_text = words - words_before_text[text_of_token]
        return Alignment(starts, ends, np.where(has_word, words_within_text, NO_WORD))


def find_boundaries(batch: TextBatch, pre_tokenizer: PreTokenizer, tokens: Matches = NO_MATCHES) -> Boundaries:
    """Split the text between the added tokens, each of which is one word.

    White space stays with the word after it, where `Ġ` and `▁` expect it.
    """
    token_starts, token_ends = tokens.outer_starts, tokens.outer_ends
    spans = TextBatch(batch.joined, _merge_sorted(batch.bounds, token_starts, token_ends))
    starts, ends = pre_tokenizer.split(spans)
    in_token = np.zeros(len(batch.joined) + 1, dtype=bool)
    in_token[ranges(token_starts, token_ends - token_starts)] = True
    is_plain_word = ~in_token[starts]
    starts = starts[is_plain_word]
    ends = ends[is_plain_word]

    has_no_space_before = are_visible(batch.codes[starts - 1])
    is_cut = np.zeros_like(in_token)
    is_cut[ends] = True
    is_cut[starts[has_no_space_before]] = True
    is_cut[spans.bounds] = False  # the model stops there anyway
    return Boundaries(np.flatnonzero(is_cut), _merge_sorted(starts, token_starts), _merge_sorted(ends, token_ends))


def _merge_sorted(*positions: Ints) -> Ints:
    return np.sort(np.concatenate(positions))
