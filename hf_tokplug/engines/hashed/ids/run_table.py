"""Finds a lexicon's words among runs of ids in either spelling, without making a Python object for each. Compiled."""

from typing import NamedTuple

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.engines.hashed.ids.byte_ids import FIRST_LAST_BYTE
from hf_tokplug.engines.hashed.ids.packed_ids import CONTINUES

_SLOTS_A_RUN = 4
_EMPTY = cython.declare(longlong, -1)
_CONTINUES = cython.declare(longlong, CONTINUES)
_FIRST_LAST_BYTE = cython.declare(longlong, FIRST_LAST_BYTE)


class RunTable(NamedTuple):
    """A hash table. A run lies in the first slot that was empty, from its own onwards."""

    ids: Ints  # the runs, end to end
    bounds: Ints
    small_ids: Ints  # what each run becomes
    slots: Ints  # the number of a run, or -1. There are a power of two of them.


def tabulate_runs(flat_ids: Ints, run_bounds: Ints, small_ids: Ints) -> RunTable:
    """The table that gives each of these distinct runs its small id."""
    ids: cython.const[longlong][::1] = view(flat_ids)
    bounds: cython.const[longlong][::1] = view(run_bounds)
    all_slots = np.full(1 << (_SLOTS_A_RUN * len(small_ids)).bit_length(), _EMPTY, np.int64)
    slots: longlong[::1] = view(all_slots)
    last_slot: Py_ssize_t = len(slots) - 1
    run: Py_ssize_t
    for run in range(len(bounds) - 1):
        slot: Py_ssize_t = _hash(ids, bounds[run], bounds[run + 1]) & last_slot
        while slots[slot] != _EMPTY:
            slot = (slot + 1) & last_slot
        slots[slot] = run
    return RunTable(flat_ids, run_bounds, small_ids, all_slots)


def shorten_runs(flat_ids: Ints, text_bounds: Ints, table: RunTable, in_bytes: bint) -> tuple[Ints, Ints]:
    """Replace each word that is a run of the table. Returns the ids and the bounds of each text's."""
    ids: cython.const[longlong][::1] = view(flat_ids)
    bounds: cython.const[longlong][::1] = view(text_bounds)
    runs: cython.const[longlong][::1] = view(table.ids)
    run_bounds: cython.const[longlong][::1] = view(table.bounds)
    small_ids: cython.const[longlong][::1] = view(table.small_ids)
    slots: cython.const[longlong][::1] = view(table.slots)
    all_ids = np.empty(len(ids), np.int64)
    all_bounds = np.zeros(len(bounds), np.int64)
    short_ids: longlong[::1] = view(all_ids)
    short_bounds: longlong[::1] = view(all_bounds)
    last_slot: Py_ssize_t = len(slots) - 1
    count: Py_ssize_t = 0
    text: Py_ssize_t
    place: Py_ssize_t
    for text in range(len(bounds) - 1):
        start: Py_ssize_t = bounds[text]
        while start < bounds[text + 1]:
            end: Py_ssize_t = start + 1
            while end < bounds[text + 1] and _goes_on(ids[end - 1], ids[end], in_bytes):
                end += 1
            slot: Py_ssize_t = _hash(ids, start, end) & last_slot
            while slots[slot] != _EMPTY and not _is_run(runs, run_bounds, slots[slot], ids, start, end):
                slot = (slot + 1) & last_slot
            if slots[slot] == _EMPTY:
                for place in range(start, end):
                    short_ids[count] = ids[place]
                    count += 1
            else:
                short_ids[count] = small_ids[slots[slot]]
                count += 1
            start = end
        short_bounds[text + 1] = count
    return all_ids[:count], all_bounds


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _goes_on(previous: longlong, following: longlong, in_bytes: bint) -> bint:
    """Whether two neighbouring ids belong to one word."""
    if in_bytes:
        return previous < _FIRST_LAST_BYTE
    return following & _CONTINUES != 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _hash(ids: cython.const[longlong][::1], start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
    mixed: longlong = 0
    place: Py_ssize_t
    for place in range(start, end):
        folded: longlong = (ids[place] ^ ids[place] >> 31) & 0x7FFFFFFF  # so that the product cannot overflow
        mixed = (mixed + folded) * 0x2545F491 & 0x7FFFFFFF
    return mixed ^ mixed >> 15


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_run(
    runs: cython.const[longlong][::1],
    run_bounds: cython.const[longlong][::1],
    run: Py_ssize_t,
    ids: cython.const[longlong][::1],
    start: Py_ssize_t,
    end: Py_ssize_t,
) -> bint:
    run_start: Py_ssize_t = run_bounds[run]
    if run_bounds[run + 1] - run_start != end - start:
        return False
    step: Py_ssize_t
    for step in range(end - start):  # noqa: SIM110  # all() would make a generator
        if runs[run_start + step] != ids[start + step]:
            return False
    return True
