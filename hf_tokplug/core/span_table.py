"""A hash table whose keys are spans of an integer array, such as the words among a batch's code points. Compiled.

Making a Python string or tuple for each word is the slow part of counting words or looking them up. This table makes
none: it stores where a key starts and ends, and compares keys where they lie.
"""

import cython
import numpy as np
from cython import Py_ssize_t, longlong, ulonglong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.splitmix import GAMMA

_GAMMA = cython.declare(ulonglong, GAMMA)


class Values:
    """A contiguous array of int32 code points or int64 ids.

    Cython copies 200 bytes to pass a typed array to another module, which takes longer than looking a word up. This
    object is passed as a pointer.
    """

    def __init__(self, array: Ints) -> None:
        self.is_wide = array.itemsize == 8
        if self.is_wide:
            self.wide = view(array)
        else:
            self.narrow = view(array)

    def at(self, index: Py_ssize_t) -> longlong:
        return self.wide[index] if self.is_wide else self.narrow[index]


class SpanTable:
    """Numbers the distinct spans of `values` from 0, in the order in which they are added.

    Its methods are for compiled loops, and check no index. At most `capacity` distinct spans may be added.
    """

    def __init__(self, values: Ints, capacity: int) -> None:
        # Open addressing. More than half of the slots stay empty, so every search ends soon.
        slot_bits = capacity.bit_length() + 1
        self.slots = view(np.zeros(1 << slot_bits, np.int32))  # a key's number plus 1, or 0 if the slot is empty
        self.unused_bits = 64 - slot_bits
        self.values = Values(np.ascontiguousarray(values))
        self.key_starts = view(np.empty(capacity, np.int64))
        self.key_ends = view(np.empty(capacity, np.int64))
        self.size = 0

    def add(self, start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
        """Return the number of the key that equals this span of the table's own values. A new span becomes a key."""
        slot: Py_ssize_t = self.find_slot(self.values, start, end)
        if not self.slots[slot]:
            self.key_starts[self.size] = start
            self.key_ends[self.size] = end
            self.size += 1
            self.slots[slot] = self.size
        return self.slots[slot] - 1

    def find(self, values: Values, start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
        """Return the number of the key that equals this span of `values`, or -1."""
        return self.slots[self.find_slot(values, start, end)] - 1

    def find_slot(self, values: Values, start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
        """Find the slot of the key that equals this span of `values`, or else the empty slot where it belongs."""
        all_bits: ulonglong = 0xFFFFFFFFFFFFFFFF  # plain Python's integers do not wrap around by themselves
        bits: ulonglong = 1
        index: Py_ssize_t
        for index in range(start, end):
            value: longlong = values.at(index)
            bits = ((bits + (value ^ value >> 32)) * _GAMMA) & all_bits
        slot: Py_ssize_t = bits >> self.unused_bits  # a product mixes well only into its top bits

        while self.slots[slot]:
            key: Py_ssize_t = self.slots[slot] - 1
            shift: Py_ssize_t = self.key_starts[key] - start
            if self.key_ends[key] == end + shift:
                index = start
                while index < end and values.at(index) == self.values.at(index + shift):
                    index += 1
                if index >= end:
                    break
            slot = (slot + 1) & (len(self.slots) - 1)
        return slot


def index_rows(values: Ints, row_bounds: Ints) -> SpanTable:
    """Make a table of distinct rows, in which row `i` is key `i`."""
    bounds: cython.const[longlong][:] = view(row_bounds)
    table: SpanTable = SpanTable(values, 4 * len(bounds))  # with room to spare, a miss ends at once
    row: Py_ssize_t
    for row in range(len(bounds) - 1):
        if table.add(bounds[row], bounds[row + 1]) != row:
            raise ValueError(f"Row {row} repeats an earlier one.")
    return table


def count_distinct_spans(values: Ints, span_starts: Ints, span_ends: Ints) -> tuple[Ints, Ints]:
    """Return the index of the first span with each content, and how many spans have that content.

    >>> firsts, counts = count_distinct_spans(np.array([7, 8, 9, 7, 8]), np.array([0, 2, 3]), np.array([2, 3, 5]))
    >>> firsts.tolist(), counts.tolist()
    ([0, 1], [2, 1])
    """
    check_spans(span_starts, span_ends, len(values))
    starts: cython.const[longlong][:] = view(span_starts)
    ends: cython.const[longlong][:] = view(span_ends)
    table: SpanTable = SpanTable(values, len(starts))
    all_firsts = np.empty(len(starts), np.int64)
    all_counts = np.zeros(len(starts), np.int64)
    firsts: longlong[::1] = view(all_firsts)
    counts: longlong[::1] = view(all_counts)
    span: Py_ssize_t
    for span in range(min(len(starts), len(ends))):
        key: Py_ssize_t = table.add(starts[span], ends[span])
        if not counts[key]:
            firsts[key] = span
        counts[key] += 1
    return all_firsts[: table.size], all_counts[: table.size]


def check_spans(starts: Ints, ends: Ints, size: int) -> None:
    """Raise an IndexError for a span that a compiled loop, which checks no index, would read out of bounds."""
    if starts.min(initial=0) < 0 or ends.max(initial=0) > size:
        raise IndexError(f"A span lies outside the {size} values.")
