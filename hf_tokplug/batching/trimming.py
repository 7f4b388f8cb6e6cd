"""Offsets that leave out the white space at either end of a token, as RoBERTa's do. Compiled."""

from functools import partial

import cython
import numpy as np
from cython import Py_ssize_t, longlong, uchar

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.loops import view
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import SPACE, property_table


def with_trimmed_offsets(encoded: Encoded, batch: TextBatch) -> Encoded:
    """Trim the offsets of a batch's ids when they are read. A token of white space gets the empty span at its end."""
    return Encoded(encoded.ids, encoded.bounds, partial(_trim, encoded, batch))


def _trim(encoded: Encoded, batch: TextBatch) -> Alignment:
    untrimmed = encoded.alignment
    trimmed = Alignment(np.array(untrimmed.starts, np.int64), np.array(untrimmed.ends, np.int64), untrimmed.words)
    starts: longlong[::1] = view(trimmed.starts)
    ends: longlong[::1] = view(trimmed.ends)
    id_bounds: cython.const[longlong][::1] = view(np.ascontiguousarray(encoded.bounds, np.int64))
    text_bounds: cython.const[longlong][::1] = view(np.ascontiguousarray(batch.bounds, np.int64))
    codes: cython.const[cython.int][::1] = view(batch.codes)
    properties: cython.const[uchar][::1] = view(property_table())
    space: uchar = SPACE

    text: Py_ssize_t
    token: Py_ssize_t
    for text in range(len(text_bounds) - 1):
        origin: Py_ssize_t = text_bounds[text]
        text_end: Py_ssize_t = text_bounds[text + 1]
        for token in range(id_bounds[text], id_bounds[text + 1]):
            start: Py_ssize_t = origin + starts[token]
            end: Py_ssize_t = origin + ends[token]
            while 0 <= start < end <= text_end and properties[codes[start]] & space:
                start += 1
            while 0 <= start < end <= text_end and properties[codes[end - 1]] & space:
                end -= 1
            starts[token] = start - origin
            ends[token] = end - origin
    return trimmed
