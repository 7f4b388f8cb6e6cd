"""The words of a batch, and how a tokenizer's positions line up with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from hf_tokplug.comparison.counting.loops import count_split_words
from hf_tokplug.core.ragged import Flags, Ints, bounds_of, lengths_of, rows_of
from hf_tokplug.core.text_batch import TextBatch, from_codes
from hf_tokplug.core.unicode_tables import are_visible
from hf_tokplug.pretokenizers.character_classes import WhitespaceSplitter
from hf_tokplug.showing.view import Spans


@dataclass
class Agreement:
    """The two counts behind an F1, which is their ratio."""

    hits: int = 0  # twice the items that the gold words and the positions have in common
    total: int = 0  # the items of the one plus those of the other

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(self.hits + other.hits, self.total + other.total)


class BatchWords:
    """Gold words where a text has them, and otherwise what lies between white space.

    Args:
        batch: The texts.
        gold_words: For each text, its gold words or None.
    """

    def __init__(self, batch: TextBatch, gold_words: Sequence[Sequence[str] | None]) -> None:
        self.spans = Spans(*WhitespaceSplitter().split(batch))
        self.count = len(self.spans.starts)
        self.visible_characters = int((self.spans.ends - self.spans.starts).sum())
        self.gold = GoldWords(batch, gold_words) if any(gold_words) else None
        if self.gold is not None:
            words_of_text = lengths_of(self.spans.starts.searchsorted(batch.bounds))
            is_plain = np.array([not words for words in gold_words]).repeat(words_of_text)
            self.count = int(is_plain.sum()) + self.gold.count
            self.spans = Spans(
                np.concatenate([self.spans.starts[is_plain], self.gold.spans.starts]),
                np.concatenate([self.spans.ends[is_plain], self.gold.spans.ends]),
            )

    def count_split(self, positions: Spans) -> int:
        """Count the words in `spans` that overlap more than one position."""
        word_starts, word_ends = map(_sort, self.spans)
        position_starts, position_ends = map(_sort, positions)
        return count_split_words(word_starts, word_ends, position_starts, position_ends)


class GoldWords:
    """The gold words that can be found in their text. "zu dem" for "zum" cannot, and then its text is not scored.

    Offsets here count only the characters that are not white space, so it does not matter which token holds a space.
    """

    def __init__(self, batch: TextBatch, gold_words: Sequence[Sequence[str] | None]) -> None:
        word_bounds = bounds_of([len(words or ()) for words in gold_words])
        self.count = int(word_bounds[-1])
        is_visible, self._visible_before, squeezed = _remove_white_space(batch)
        self._text_starts = squeezed.bounds

        all_words = chain.from_iterable(filter(None, gold_words))
        _, _, words = _remove_white_space(TextBatch.of(all_words))
        joined_words = TextBatch(words.joined, words.bounds[word_bounds])
        self._is_scored = np.array(list(map(str.__eq__, joined_words.texts, squeezed.texts)))

        text_of_word = rows_of(word_bounds)
        is_located = self._is_scored[text_of_word] & (lengths_of(words.bounds) > 0)
        shift = (squeezed.bounds - joined_words.bounds)[text_of_word]
        self._starts = (words.bounds[:-1] + shift)[is_located]
        self._ends = (words.bounds[1:] + shift)[is_located]
        visible_offsets = np.flatnonzero(is_visible)
        self.spans = Spans(visible_offsets[self._starts], visible_offsets[self._ends - 1] + 1)

    def measure_agreement(self, positions: Spans, bounds: Ints) -> tuple[Agreement, Agreement]:
        """Compare the positions with the gold words, by boundaries and by spans. `bounds` divides them into texts."""
        starts = self._visible_before[positions.starts]
        ends = self._visible_before[positions.ends]
        is_scored = self._is_scored.repeat(lengths_of(bounds)) & (ends > starts)
        starts = starts[is_scored]
        ends = ends[is_scored]

        cuts = self._flag_inner_cuts(starts, ends)
        gold_cuts = self._flag_inner_cuts(self._starts, self._ends)
        shared_cuts = int(np.count_nonzero(cuts & gold_cuts))

        base = len(self._visible_before)  # so that one number stands for a start and an end
        spans = _sort_distinct(starts * base + ends)
        gold_spans = self._starts * base + self._ends
        shared_spans = len(spans) + len(gold_spans) - len(_sort_distinct(np.concatenate([spans, gold_spans])))
        return (
            Agreement(2 * shared_cuts, int(np.count_nonzero(cuts) + np.count_nonzero(gold_cuts))),
            Agreement(2 * shared_spans, len(spans) + len(gold_spans)),
        )

    def _flag_inner_cuts(self, starts: Ints, ends: Ints) -> Flags:
        """Flag each offset at which a span starts or ends and no text does."""
        is_cut = np.zeros(self._text_starts[-1] + 1, dtype=bool)
        is_cut[starts] = True
        is_cut[ends] = True
        is_cut[self._text_starts] = False
        return is_cut


def _remove_white_space(batch: TextBatch) -> tuple[Flags, Ints, TextBatch]:
    """Give a flag for each character that stays, how many of those come before each offset, and the new texts."""
    is_visible = are_visible(batch.codes)
    visible_before = bounds_of(is_visible)
    return is_visible, visible_before, TextBatch(from_codes(batch.codes[is_visible]), visible_before[batch.bounds])


def _sort(offsets: Ints) -> Ints:
    """Sort the offsets. They are nearly always in order already, and checking is quicker than sorting."""
    return offsets if (offsets[:-1] <= offsets[1:]).all() else np.sort(offsets)


def _sort_distinct(values: Ints) -> Ints:
    """`np.unique`, but quick on values that come in a few sorted runs."""
    values = np.sort(values, kind="stable")
    return values[np.diff(values, prepend=-1) != 0]
