"""The loops of training's first pass: from text to counts of chunks, and from those to counts of words. Compiled."""

from collections.abc import Callable, Sequence

import cython
from cython import Py_ssize_t, longlong

from hf_tokplug.compiled import view
from hf_tokplug.ragged import Ints
from hf_tokplug.splitting.base import Span


def count_spans(text: str, span_starts: Ints, span_ends: Ints, counts: dict[str, int]) -> None:
    """Add the text of each span to `counts`."""
    starts: cython.const[longlong][:] = view(span_starts)
    ends: cython.const[longlong][:] = view(span_ends)
    span: Py_ssize_t
    for span in range(min(len(starts), len(ends))):
        piece = text[starts[span] : ends[span]]
        counts[piece] = counts.get(piece, 0) + 1


def count_parts(wholes: dict[str, int], spans_of: Callable[[str], Sequence[Span]]) -> dict[str, int]:
    """Cut each counted string into parts, and count each part as often as its whole."""
    counts: dict[str, int] = {}
    whole: str
    start: Py_ssize_t
    end: Py_ssize_t
    for whole, count in wholes.items():
        for start, end in spans_of(whole):
            part = whole[start:end]
            counts[part] = counts.get(part, 0) + count
    return counts
