"""From words to packed ids and back, in the layout of `packed_ids`. Compiled."""

from typing import NamedTuple

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong, p_const_uchar, uchar

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.ids.packed_ids import AFTER_SPACE, CONTINUES, PACKED, PAYLOAD_BITS, SLOTS_PER_ID

_AFTER_SPACE = cython.declare(longlong, AFTER_SPACE)
_CONTINUES = cython.declare(longlong, CONTINUES)
_SPELLED = cython.declare(longlong, PACKED)
_PAYLOAD_BITS = cython.declare(cython.int, PAYLOAD_BITS)
_SLOTS_PER_ID = cython.declare(cython.int, SLOTS_PER_ID)
_SPACE = cython.declare(cython.int, ord(" "))
# The bits of one slot, by the number of slots in an id. A table is faster than a division.
_WIDTHS = cython.declare(bytes, bytes([PAYLOAD_BITS // max(slots, 1) for slots in range(SLOTS_PER_ID + 1)]))


class CodePointRows(NamedTuple):
    """Rows of code points: row `i` is `codes[bounds[i] : bounds[i + 1]]`."""

    codes: Ints  # of int32
    bounds: Ints


def pack(batch: TextBatch, marks: bytearray) -> tuple[Ints, Ints]:
    """Pack each piece of a batch as a word. A single space before a word becomes that word's flag.

    `marks` has a byte for each character, which is not 0 where a piece starts.
    Returns the ids, and each text's bounds among them.
    """
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    starts_piece: cython.const[uchar][::1] = view(marks)
    if len(starts_piece) != len(codes):
        raise ValueError("A batch needs one mark for each character.")
    all_ids = np.empty(len(codes), np.int64)  # an id holds at least one character
    ids: longlong[::1] = view(all_ids)
    all_bounds = np.zeros(len(bounds), np.int64)
    id_bounds: longlong[::1] = view(all_bounds)
    count: Py_ssize_t = 0
    text: Py_ssize_t
    for text in range(len(bounds) - 1):
        start: Py_ssize_t = bounds[text]
        text_end: Py_ssize_t = bounds[text + 1]
        while start < text_end:
            has_space: bint = _is_implied_space(codes, starts_piece, start, text_end)
            start += has_space
            end: Py_ssize_t = start + 1
            bits_in_use: longlong = codes[start]
            while end < text_end and not starts_piece[end]:
                bits_in_use |= codes[end]
                end += 1
            count = _pack_word(codes, start, end, bits_in_use, _AFTER_SPACE * has_space, ids, count)
            start = end
        id_bounds[text + 1] = count
    return all_ids[:count].copy(), all_bounds


def join_spaces(batch: TextBatch, marks: bytearray) -> None:
    """Clear the mark after each space that `pack` would turn into a flag, so that the space starts the word."""
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    starts_piece: uchar[::1] = view(marks)
    if len(starts_piece) != len(codes):
        raise ValueError("A batch needs one mark for each character.")
    text: Py_ssize_t
    start: Py_ssize_t
    for text in range(len(bounds) - 1):
        text_end: Py_ssize_t = bounds[text + 1]
        for start in range(bounds[text], text_end - 1):
            is_implied: bint = _is_implied_space(codes, starts_piece, start, text_end) & (starts_piece[start] != 0)
            starts_piece[start + 1] *= not is_implied


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def _is_implied_space(
    codes: cython.const[cython.int][::1],
    starts_piece: cython.const[uchar][::1],
    start: Py_ssize_t,
    text_end: Py_ssize_t,
) -> bint:
    """Whether this piece is a single space, and the next piece of its text is something else."""
    following: Py_ssize_t = start + 1
    if following == text_end:
        return False
    if codes[following] == _SPACE and (following + 1 == text_end or starts_piece[following + 1]):
        return False
    return (codes[start] == _SPACE) & (starts_piece[following] != 0)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def _pack_word(
    codes: cython.const[cython.int][::1],
    start: Py_ssize_t,
    end: Py_ssize_t,
    bits_in_use: longlong,
    flags: longlong,
    ids: longlong[::1],
    count: Py_ssize_t,
) -> Py_ssize_t:
    """Write the ids of `codes[start:end]` after the first `count` ids. Returns the new count."""
    widths: p_const_uchar = _WIDTHS
    capacity: Py_ssize_t = _SLOTS_PER_ID
    while bits_in_use >> widths[capacity]:
        capacity -= 1

    position: Py_ssize_t
    while start < end:
        slots: longlong = min(capacity, end - start)
        width: cython.int = widths[slots]
        payload: longlong = 0
        for position in range(start + slots - 1, start - 1, -1):
            payload = payload << width | codes[position]
        ids[count] = _SPELLED | flags | (slots - 1) << _PAYLOAD_BITS | payload
        count += 1
        start += slots
        flags = _CONTINUES
    return count


def unpack(flat_ids: Ints, row_bounds: Ints, small_ids: CodePointRows, with_spaces: bint) -> CodePointRows:
    """Return the code points of each row of ids.

    An id that has a row in `small_ids` reads as that row. Any other integer is read as a packed id, so it is for the
    caller to check `is_packed`. `with_spaces` writes out the implied space of packed ids.
    """
    ids: cython.const[longlong][:] = view(flat_ids)
    bounds: cython.const[longlong][:] = view(row_bounds)
    small_codes: cython.const[cython.int][::1] = view(small_ids.codes)
    small_bounds: cython.const[longlong][::1] = view(small_ids.bounds)
    space_flag: longlong = _AFTER_SPACE if with_spaces else 0
    result = CodePointRows(
        np.empty(_count_codes(ids, small_bounds, space_flag), np.int32), np.zeros(len(bounds), np.int64)
    )
    codes: cython.int[::1] = view(result.codes)
    code_bounds: longlong[::1] = view(result.bounds)
    count: Py_ssize_t = 0
    row: Py_ssize_t
    index: Py_ssize_t
    slot: Py_ssize_t
    for row in range(len(bounds) - 1):
        for index in range(bounds[row], bounds[row + 1]):
            token_id: longlong = ids[index]
            if 0 <= token_id < len(small_bounds) - 1:
                for slot in range(small_bounds[token_id], small_bounds[token_id + 1]):
                    codes[count] = small_codes[slot]
                    count += 1
                continue
            if token_id & space_flag:
                codes[count] = _SPACE
                count += 1
            for slot in range(_count_slots(token_id)):
                codes[count] = _code_in_slot(token_id, slot)
                count += 1
        code_bounds[row + 1] = count
    return result


def unpack_one(token_id: longlong) -> str:
    """Return the text of one well-formed packed id, without its implied space."""
    return "".join([chr(_code_in_slot(token_id, slot)) for slot in range(_count_slots(token_id))])


@cython.cfunc
@cython.exceptval(-1, check=False)
def _count_codes(
    ids: cython.const[longlong][:], small_bounds: cython.const[longlong][::1], space_flag: longlong
) -> Py_ssize_t:
    count: Py_ssize_t = 0
    index: Py_ssize_t
    for index in range(len(ids)):
        token_id: longlong = ids[index]
        if 0 <= token_id < len(small_bounds) - 1:
            count += small_bounds[token_id + 1] - small_bounds[token_id]
        else:
            count += _count_slots(token_id) + (token_id & space_flag != 0)
    return count


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _count_slots(token_id: longlong) -> Py_ssize_t:
    return (token_id >> _PAYLOAD_BITS & _SLOTS_PER_ID - 1) + 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _code_in_slot(token_id: longlong, slot: Py_ssize_t) -> cython.int:
    width: cython.int = min(_WIDTHS[_count_slots(token_id)], 28)  # the rest of a lone character's 56 bits is zero
    return token_id >> slot * width & (1 << width) - 1
