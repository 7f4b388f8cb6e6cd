"""The loops of the pre-tokenizers that read only character classes. Compiled.

Each gives a batch's marks: one byte for each character, which tells whether a word or a gap of white space starts
there. Words are too short for a processor to foresee their ends, so these loops compute where others would branch.
"""

import cython
import numpy as np
from cython import Py_ssize_t, longlong, p_const_uchar, uchar

from hf_tokplug.core.graphemes import mark_clusters
from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import LETTER, SPACE, property_table

_STARTS_WORD = cython.declare(cython.const[cython.int], 1)
_STARTS_GAP = cython.declare(cython.const[cython.int], 2)
_PROPERTIES = cython.declare(bytes, property_table().tobytes())
_LETTER = cython.declare(cython.int, LETTER)
_SPACE = cython.declare(cython.int, SPACE)


def mark_runs_of_one_kind(batch: TextBatch, flags: cython.int) -> bytearray:
    """Mark the runs of characters that agree in these property flags."""
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    properties: p_const_uchar = _PROPERTIES
    result = bytearray(len(codes))
    marks: uchar[::1] = view(result)
    text: Py_ssize_t
    position: Py_ssize_t
    for text in range(len(bounds) - 1):
        kind_before: cython.int = -1
        for position in range(bounds[text], bounds[text + 1]):
            kind: cython.int = properties[codes[position]] & flags
            mark: uchar = _STARTS_GAP if kind == _SPACE else _STARTS_WORD
            marks[position] = mark * (kind != kind_before)
            kind_before = kind
    return result


def mark_letter_runs_and_clusters(batch: TextBatch) -> bytearray:
    """Mark each run of grapheme clusters that begin with a letter, each run of white space, and each other cluster."""
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    properties: p_const_uchar = _PROPERTIES
    space: cython.int = _SPACE
    kinds: cython.int = _LETTER | _SPACE
    result = mark_clusters(batch)
    marks: uchar[::1] = view(result)
    text: Py_ssize_t
    position: Py_ssize_t
    for text in range(len(bounds) - 1):
        kind_of_run: cython.int = 0
        for position in range(bounds[text], bounds[text + 1]):
            kind: cython.int = properties[codes[position]] & kinds
            if marks[position]:
                mark: uchar = _STARTS_GAP if kind == space else _STARTS_WORD
                marks[position] = mark * (kind & kind_of_run == 0)
                kind_of_run = kind
            elif kind_of_run == space and kind != space:  # a space that carries an accent is no white space
                marks[position - 1] = _STARTS_WORD
                kind_of_run = 0
    return result


def spans_of_words(all_marks: bytearray) -> tuple[Ints, Ints]:
    """Return the starts and ends of the marked words."""
    marks: cython.const[uchar][::1] = view(all_marks)
    result = np.empty((2, len(marks) + 1), np.int64)  # a word holds at least one character
    starts: longlong[::1] = view(result[0])
    ends: longlong[::1] = view(result[1])
    started: Py_ssize_t = 0
    ended: Py_ssize_t = 0
    position: Py_ssize_t
    for position in range(len(marks)):
        mark: uchar = marks[position]
        # Each index is written again and again, until its count moves on.
        ends[ended] = position
        ended = started if mark else ended
        starts[started] = position
        started += mark == _STARTS_WORD
    ends[ended] = len(marks)
    return result[0, :started], result[1, :started]
