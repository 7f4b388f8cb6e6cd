"""The loops of training's first pass: from text to counts of chunks, and from those to counts of words. Compiled."""

from collections.abc import Iterable, Sequence

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import Span

_SLOTS = cython.declare(cython.const[longlong], 32749)  # a prime


def count_spans(batch: TextBatch, span_starts: Ints, span_ends: Ints, counts: dict[str, int]) -> None:
    """Add the text of each span to `counts`. The spans must lie within `batch.joined`.

    Making a string and looking it up is the slow part, and most spans are repeats. So a small hash table tallies
    them, and a tally goes to `counts` only when another text needs its slot, or at the end.
    """
    text: str = batch.joined
    codes: cython.const[cython.int][::1] = view(batch.codes)
    starts: cython.const[longlong][:] = view(span_starts)
    ends: cython.const[longlong][:] = view(span_ends)
    span_in_slot: longlong[::1] = view(np.zeros(_SLOTS, np.int64))
    tallies: longlong[::1] = view(np.zeros(_SLOTS, np.int64))
    span: Py_ssize_t
    slot: Py_ssize_t
    held: Py_ssize_t
    for span in range(min(len(starts), len(ends))):
        slot = _slot_of(codes, starts[span], ends[span])
        held = span_in_slot[slot]
        if tallies[slot] and not _are_equal(codes, starts[held], ends[held], starts[span], ends[span]):
            _add(counts, text[starts[held] : ends[held]], tallies[slot])
            tallies[slot] = 0
        span_in_slot[slot] = span
        tallies[slot] += 1
    for slot in range(_SLOTS):
        if tallies[slot]:
            held = span_in_slot[slot]
            _add(counts, text[starts[held] : ends[held]], tallies[slot])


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


@cython.cfunc
@cython.exceptval(check=False)
def _slot_of(codes: cython.const[cython.int][::1], start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    mixed: longlong = 0
    position: Py_ssize_t
    for position in range(start, end):
        mixed = (mixed * 131 + codes[position]) & 0xFFFFFFF
    return mixed % _SLOTS


@cython.cfunc
@cython.exceptval(check=False)
def _are_equal(
    codes: cython.const[cython.int][::1],
    start: Py_ssize_t,
    end: Py_ssize_t,
    other_start: Py_ssize_t,
    other_end: Py_ssize_t,
) -> bint:
    if end - start != other_end - other_start:
        return False
    step: Py_ssize_t
    for step in range(end - start):  # noqa: SIM110  # all() would make a generator
        if codes[start + step] != codes[other_start + step]:
            return False
    return True
