"""The loops that a comparison runs over every word of a corpus. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong, ulonglong

from hf_tokplug.core.loops import view
from hf_tokplug.core.mixing import GAMMA, MULTIPLIERS
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import LETTER, property_table

_STEP = cython.declare(ulonglong, GAMMA)
_SCRAMBLER = cython.declare(ulonglong, MULTIPLIERS[0])
_RESCRAMBLER = cython.declare(ulonglong, MULTIPLIERS[1])
_IS_LETTER = cython.declare(cython.uchar, LETTER)
_LOW_64_BITS = cython.declare(ulonglong, 2**64 - 1)  # for plain Python, whose integers have no width
_FREE = cython.declare(cython.int, -1)


def count_distinct_spans(all_values: Ints, span_starts: Ints, span_ends: Ints) -> tuple[Ints, Ints]:
    """The index of the first span with each content, and how many spans have that content.

    >>> firsts, counts = count_distinct_spans(np.array([7, 8, 9, 7, 8]), np.array([0, 2, 3]), np.array([2, 3, 5]))
    >>> firsts.tolist(), counts.tolist()
    ([0, 1], [2, 1])
    """
    _check_spans(span_starts, span_ends, len(all_values))
    values: cython.const[longlong][::1] = view(np.ascontiguousarray(all_values, np.int64))
    starts: cython.const[longlong][:] = view(span_starts)
    ends: cython.const[longlong][:] = view(span_ends)
    span_count: Py_ssize_t = min(len(starts), len(ends))
    all_counts = np.zeros(span_count, np.int64)
    counts: longlong[::1] = view(all_counts)
    # A hash table of first spans. It is never full, so each search ends.
    table_bits: cython.int = len(span_starts).bit_length() + 1
    table: cython.int[::1] = view(np.full(1 << table_bits, _FREE, np.int32))
    last_entry: Py_ssize_t = len(table) - 1
    span: Py_ssize_t
    place: Py_ssize_t
    for span in range(span_count):
        bits: ulonglong = 0
        for place in range(starts[span], ends[span]):
            bits ^= bits >> 32
            bits = ((bits + values[place]) * _STEP) & _LOW_64_BITS
        entry: Py_ssize_t = bits >> (64 - table_bits)
        while table[entry] != _FREE and not _have_one_content(values, starts, ends, table[entry], span):
            entry = (entry + 1) & last_entry
        if table[entry] == _FREE:
            table[entry] = span
        counts[table[entry]] += 1
    firsts = np.flatnonzero(all_counts)
    return firsts, all_counts[firsts]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _have_one_content(
    values: cython.const[longlong][::1],
    starts: cython.const[longlong][:],
    ends: cython.const[longlong][:],
    first: Py_ssize_t,
    second: Py_ssize_t,
) -> bint:
    length: Py_ssize_t = ends[first] - starts[first]
    if length != ends[second] - starts[second]:
        return False
    place: Py_ssize_t = 0
    while place < length and values[starts[first] + place] == values[starts[second] + place]:
        place += 1
    return place >= length


def rank_words(
    batch: TextBatch, word_starts: Ints, word_ends: Ints, shortest: Py_ssize_t, longest: Py_ssize_t
) -> tuple[Ints, Ints]:
    """The indices of the words that have such a length and start with a letter, and a rank that looks random for each.

    A rank is a hash of the word's length, its first three letters and its last two.
    """
    _check_spans(word_starts, word_ends, len(batch.codes))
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
            rank: ulonglong = _stir(end - start, codes[start])
            rank = _stir(rank, codes[start + 1])
            rank = _stir(rank, codes[start + 2])
            rank = _stir(rank, codes[end - 2])
            ranks[count] = _stir(rank, codes[end - 1])
            indices[count] = word
            count += 1
    return all_indices[:count], all_ranks[:count].view(np.int64)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _stir(state: ulonglong, code: cython.int) -> ulonglong:
    """`mix(state + code, 0)` for one number."""
    state = (state + code + _STEP) & _LOW_64_BITS
    state = ((state ^ (state >> 30)) * _SCRAMBLER) & _LOW_64_BITS
    state = ((state ^ (state >> 27)) * _RESCRAMBLER) & _LOW_64_BITS
    return state ^ (state >> 31)


def count_split_words(word_starts: Ints, word_ends: Ints, position_starts: Ints, position_ends: Ints) -> int:
    """How many words overlap more than one position. Each of the four arrays is in rising order."""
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


def _check_spans(starts: Ints, ends: Ints, size: int) -> None:
    if starts.min(initial=0) < 0 or ends.max(initial=0) > size:
        raise IndexError(f"A span lies outside the {size} values.")
