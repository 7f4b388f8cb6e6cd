"""The places in a batch that no token may cross."""

from typing import NamedTuple

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Alignment
from hf_tokplug.ragged import Ints, ranges, rows_of
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.tables import SPACE, properties


class Boundaries(NamedTuple):
    """Positions index the joined texts."""

    cuts: Ints
    word_starts: Ints
    word_ends: Ints

    def align(self, batch: TextBatch, bounds: Ints, starts: Ints, ends: Ints) -> Alignment:
        """Give each token, whose offsets count within its text, its word.

        White space has none, except for a lone `Ġ` or `▁` just before a word.
        """
        text = rows_of(bounds)
        first, last = starts + batch.bounds[text], ends + batch.bounds[text]
        words = self.word_ends.searchsorted(first, side="right")
        word_start = np.append(self.word_starts, len(batch.joined))[words]
        is_its_space = (last == word_start) & ((first == last) | (np.append(batch.codes, 0)[first] == ord(" ")))
        has_word = ((last > word_start) | is_its_space) & (word_start < batch.bounds[text + 1])
        first_words = self.word_starts.searchsorted(batch.bounds)
        return Alignment(starts, ends, np.where(has_word, words - first_words[text], NO_WORD))


def find_boundaries(batch: TextBatch, pre_tokenizer: PreTokenizer, token_starts: Ints, token_ends: Ints) -> Boundaries:
    """Split the text between the added tokens, each of which is one word.

    White space stays with the word after it, where `Ġ` and `▁` expect it.
    """
    stretches = TextBatch(batch.joined, np.sort(np.concatenate([batch.bounds, token_starts, token_ends])))
    starts, ends = pre_tokenizer.split(stretches)
    in_token = np.zeros(len(batch.joined) + 1, dtype=bool)
    in_token[ranges(token_starts, token_ends - token_starts)] = True
    starts, ends = starts[~in_token[starts]], ends[~in_token[starts]]

    is_cut = np.zeros_like(in_token)
    is_cut[ends] = True
    is_cut[starts[properties(batch.codes[starts - 1]) & SPACE == 0]] = True
    is_cut[stretches.bounds] = False
    return Boundaries(
        np.flatnonzero(is_cut),
        np.sort(np.concatenate([starts, token_starts])),
        np.sort(np.concatenate([ends, token_ends])),
    )
