"""The loops of the pre-tokenizers that read only character classes. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, longlong, uchar

from hf_tokplug.compiled import view
from hf_tokplug.ragged import Ints
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.graphemes import cluster_starts
from hf_tokplug.text.tables import LETTER, SPACE, property_table

_PROPERTIES = cython.declare(bytes, property_table().tobytes())
_LETTER = cython.declare(cython.int, LETTER)
_SPACE = cython.declare(cython.int, SPACE)


def runs_of_one_kind(batch: TextBatch, flags: cython.int) -> tuple[Ints, Ints]:
    """The starts and ends of the runs of characters that agree in these property flags, white space left out."""
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    result = np.empty((2, len(codes)), np.int64)  # a run holds at least one character
    spans: longlong[:, ::1] = view(result)
    count: Py_ssize_t = 0
    text: Py_ssize_t
    for text in range(len(bounds) - 1):
        position: Py_ssize_t = bounds[text]
        text_end: Py_ssize_t = bounds[text + 1]
        while position < text_end:
            start: Py_ssize_t = position
            kind: cython.int = _PROPERTIES[codes[start]] & flags
            while position < text_end and _PROPERTIES[codes[position]] & flags == kind:
                position += 1
            if kind != _SPACE:
                spans[0, count] = start
                spans[1, count] = position
                count += 1
    return result[0, :count], result[1, :count]


def letter_runs_and_clusters(batch: TextBatch) -> tuple[Ints, Ints]:
    """The starts and ends of each run of grapheme clusters that begin with a letter, and of each other cluster.

    White space is left out, but a space that carries a mark is not white space.
    """
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    starts_cluster: cython.const[uchar][::1] = view(cluster_starts(batch))
    result = np.empty((2, len(codes)), np.int64)  # a word holds at least one character
    spans: longlong[:, ::1] = view(result)
    count: Py_ssize_t = 0
    text: Py_ssize_t
    for text in range(len(bounds) - 1):
        position: Py_ssize_t = bounds[text]
        text_end: Py_ssize_t = bounds[text + 1]
        while position < text_end:
            start: Py_ssize_t = position
            first: cython.int = _PROPERTIES[codes[start]]
            position += 1
            while position < text_end:
                both_are_letters: cython.int = first & _PROPERTIES[codes[position]] & _LETTER
                if not both_are_letters and starts_cluster[position]:
                    break
                position += 1
            last: cython.int = _PROPERTIES[codes[position - 1]]
            if not first & last & _SPACE:
                spans[0, count] = start
                spans[1, count] = position
                count += 1
    return result[0, :count], result[1, :count]
