"""The loops of training's first pass: from text to counts of chunks, and from those to counts of words. Compiled."""

from collections.abc import Iterable, Sequence

import cython
from cython import Py_ssize_t, longlong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.span_table import count_distinct_spans
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import Span


def count_spans(batch: TextBatch, span_starts: Ints, span_ends: Ints, counts: dict[str, int]) -> None:
    """Add the text of each span to `counts`. Most spans are repeats, so only the distinct ones become strings."""
    firsts, all_repeats = count_distinct_spans(batch.codes, span_starts, span_ends)
    text: str = batch.joined
    starts: cython.const[longlong][:] = view(span_starts[firsts])
    ends: cython.const[longlong][:] = view(span_ends[firsts])
    repeats: cython.const[longlong][:] = view(all_repeats)
    span: Py_ssize_t
    for span in range(len(repeats)):
        _add(counts, text[starts[span] : ends[span]], repeats[span])


def count_parts(wholes: dict[str, int], spans_of_each: Iterable[Sequence[Span]]) -> dict[str, int]:
    """Cut each counted string at its spans, and count each part as often as its whole."""
    counts: dict[str, int] = {}
    whole: str
    start: Py_ssize_t
    end: Py_ssize_t
    for (whole, count), spans in zip(wholes.items(), spans_of_each, strict=True):
        for start, end in spans:
            _add(counts, whole[start:end], count)
    return counts


@cython.cfunc
def _add(counts: dict[str, int], key: str, count: longlong) -> None:
    counts[key] = counts.get(key, 0) + count
