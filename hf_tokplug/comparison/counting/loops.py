"""The loops that a comparison runs over every word of a corpus. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, longlong, ulonglong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.span_table import check_spans
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import LETTER, property_table

if cython.compiled:
    from cython.cimports.hf_tokplug.core.splitmix import mix_one
else:
    from hf_tokplug.core.splitmix import mix_one

_IS_LETTER = cython.declare(cython.uchar, LETTER)


def rank_words(
    batch: TextBatch, word_starts: Ints, word_ends: Ints, shortest: Py_ssize_t, longest: Py_ssize_t
) -> tuple[Ints, Ints]:
    """Select the words of such a length that start with a letter. Return their indices and pseudo-random ranks.

    A rank is a hash of the word's length, its first three letters and its last two.
    """
    check_spans(word_starts, word_ends, len(batch.codes))
    codes: cython.const[cython.int][::1] = view(batch.codes)
    properties: cython.const[cython.uchar][::1] = view(property_table())
    starts: cython.const[longlong][:] = view(word_starts)
    ends: cython.const[longlong][:] = view(word_ends)
    all_indices = np.empty(len(starts), np.int64)
    all_ranks = np.empty(len(starts), np.uint64)
    indices: longlong[::1] = view(all_indices)
    ranks: ulonglong[::1] = view(all_ranks)
    shortest = max(shortest, 3)
    count: Py_ssize_t = 0
    word: Py_ssize_t
    for word in range(min(len(starts), len(ends))):
        start: Py_ssize_t = starts[word]
        end: Py_ssize_t = ends[word]
        if shortest <= end - start <= longest and properties[codes[start]] & _IS_LETTER:
            rank: ulonglong = mix_one(end - start + codes[start], 0)
            rank = mix_one(rank + codes[start + 1], 0)
            rank = mix_one(rank + codes[start + 2], 0)
            rank = mix_one(rank + codes[end - 2], 0)
            ranks[count] = mix_one(rank + codes[end - 1], 0)
            indices[count] = word
            count += 1
    return all_indices[:count], all_ranks[:count].view(np.int64)


def count_split_words(word_starts: Ints, word_ends: Ints, position_starts: Ints, position_ends: Ints) -> int:
    """Count the words that overlap more than one position. Each of the four arrays is in rising order."""
    starts: cython.const[longlong][:] = view(word_starts)
    ends: cython.const[longlong][:] = view(word_ends)
    openings: cython.const[longlong][:] = view(position_starts)
    closings: cython.const[longlong][:] = view(position_ends)
    position_count: Py_ssize_t = min(len(openings), len(closings))
    first: Py_ssize_t = 0  # the first position that ends after the word starts
    split: Py_ssize_t = 0
    word: Py_ssize_t
    for word in range(min(len(starts), len(ends))):
        while first < position_count and closings[first] <= starts[word]:
            first += 1
        if first + 1 < position_count and openings[first + 1] < ends[word]:
            split += 1
    return split
