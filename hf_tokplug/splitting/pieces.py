"""From a pre-tokenizer's spans to pieces that lose nothing of the text. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, longlong

from hf_tokplug.compiled import view
from hf_tokplug.ragged import Ints
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.graphemes import cuts_within


def cut_into_pieces(batch: TextBatch, span_starts: Ints, span_ends: Ints, max_length: Py_ssize_t) -> Ints:
    """The bounds of the pieces: each span, and each stretch of a text between spans, cut to `max_length`.

    They rise strictly and include the bounds of the texts, whatever the spans are.
    """
    bounds: cython.const[longlong][:] = view(batch.bounds)
    starts: cython.const[longlong][:] = view(span_starts)
    ends: cython.const[longlong][:] = view(span_ends)
    span_count: Py_ssize_t = min(len(starts), len(ends))
    result = np.empty(2 * span_count + len(bounds), np.int64)
    cuts: longlong[::1] = view(result)
    cuts[0] = 0
    count: Py_ssize_t = 1
    span: Py_ssize_t = 0
    longest: Py_ssize_t = 0
    text: Py_ssize_t
    for text in range(len(bounds) - 1):
        position: Py_ssize_t = bounds[text]
        text_end: Py_ssize_t = bounds[text + 1]
        while position < text_end:
            while span < span_count and ends[span] <= position:
                span += 1
            cut: Py_ssize_t = text_end
            if span < span_count:
                span_edge: Py_ssize_t = starts[span] if starts[span] > position else ends[span]
                cut = min(span_edge, text_end)
            longest = max(longest, cut - position)
            cuts[count] = cut
            count += 1
            position = cut

    pieces = result[:count]
    if longest <= max_length:
        return pieces
    further = cuts_within(batch, result[: count - 1], result[1:count], max_length)
    return np.sort(np.concatenate([pieces, further]), kind="stable")  # which merges two sorted runs in one pass
