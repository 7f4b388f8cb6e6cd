"""How much of a word's representation survives a typo or a change of case."""

import random
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from hf_tokplug.comparison.counting.loops import rank_words
from hf_tokplug.core.mixing import mix
from hf_tokplug.core.ragged import Ints, rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.typos import MIN_LETTERS, edit_once
from hf_tokplug.pretokenizers.character_classes import UnicodeSplitter
from hf_tokplug.showing.view import TokenizerView

MAX_SAMPLE_WORDS = 300
_MAX_WORD_LENGTH = 32
_ROW_BITS = 48  # of a row's hash, which leaves room for the number of its pair
_ROW_MASK = (1 << _ROW_BITS) - 1

# A word's rank is a hash of it. The sample keeps the lowest ranks, so it does not matter how the corpus is sharded.
RankedWord: TypeAlias = tuple[int, str]
Pairs: TypeAlias = Sequence[tuple[str, str]]


class Perturbations(NamedTuple):
    """Words, each beside its changed form. Every tokenizer gets the same ones."""

    typos: Pairs
    cases: Pairs


def sample_words(batch: TextBatch) -> list[RankedWord]:
    """Take the words that come first in a fixed order that looks random."""
    starts, ends = UnicodeSplitter().split(batch)
    usable, ranks = rank_words(batch, starts, ends, MIN_LETTERS, _MAX_WORD_LENGTH)
    if not len(usable):
        return []
    distinct_ranks, _ = np.unique(ranks, return_counts=True)  # with counts, NumPy sorts, which is faster
    is_early = ranks <= distinct_ranks[:MAX_SAMPLE_WORDS][-1]
    early = usable[is_early]
    spans = zip(starts[early].tolist(), ends[early].tolist(), strict=True)
    words = [batch.joined[start:end] for start, end in spans]
    ranked_words = set(zip(ranks[is_early].tolist(), words, strict=True))
    return sorted(ranked_words)[:MAX_SAMPLE_WORDS]


def perturb_words(ranked_words: Sequence[RankedWord]) -> Perturbations:
    """Give each word a typo, which the word itself seeds, and change the case of its first letter."""
    words = [word for _, word in ranked_words]
    typos = [(word, edit_once(word, random.Random(word))) for word in words]
    cases = [(word, word[0].swapcase() + word[1:]) for word in words]
    return Perturbations(typos, [(word, changed) for word, changed in cases if word != changed])


def measure_overlap(view: TokenizerView, pairs: Pairs) -> float | None:
    """Measure the mean Jaccard index of the embedding rows that the two words of a pair read, each after a space."""
    if not pairs:
        return None
    rows, bounds = _look_up_rows(view, [f" {word}" for pair in pairs for word in pair])
    word_of_row = rows_of(bounds)
    is_kept = ~np.isin(rows, _find_rows_of_lone_space(view))
    # One key stands for one row of one pair, so that all pairs are compared at once. Sets would take twice as long.
    pair_of_row = word_of_row // 2
    row_hashes = mix(rows, 0) & _ROW_MASK
    keys = (pair_of_row << _ROW_BITS) | row_hashes
    is_second = word_of_row % 2 == 1

    in_either = _count_distinct(keys[is_kept], len(pairs))
    if view.unknown_id is not None:  # two unknown words have nothing in common
        is_kept &= rows != view.unknown_id
    in_first = _count_distinct(keys[is_kept & ~is_second], len(pairs))
    in_second = _count_distinct(keys[is_kept & is_second], len(pairs))
    known_in_either = in_either if view.unknown_id is None else _count_distinct(keys[is_kept], len(pairs))
    overlaps = (in_first + in_second - known_in_either) / np.maximum(in_either, 1)
    return sum(overlaps.tolist()) / len(pairs)


def _look_up_rows(view: TokenizerView, texts: list[str]) -> tuple[Ints, Ints]:
    return view.look_up_rows(view.encode(TextBatch.of(texts)))


def _find_rows_of_lone_space(view: TokenizerView) -> Ints:
    """Find the rows of a space that is a token of its own. They are no part of the next word, and are left out."""
    rows, _ = _look_up_rows(view, [" "])
    is_own_token = view.tokenizer.tokenize(" a")[:1] == view.tokenizer.tokenize(" ")
    return rows if is_own_token else rows[:0]


def _count_distinct(keys: Ints, pair_count: int) -> Ints:
    """Count how many different rows each pair has among these keys."""
    keys = np.sort(keys)
    distinct = keys[np.diff(keys, prepend=-1) != 0]
    return np.bincount(distinct >> _ROW_BITS, minlength=pair_count)
