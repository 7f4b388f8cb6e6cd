"""Replace each word of a lexicon with its single id, among packed ids or byte ids. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.engines.hashed.ids.byte_ids import FIRST_LAST_BYTE
from hf_tokplug.engines.hashed.ids.packed_ids import CONTINUES

if cython.compiled:
    from cython.cimports.hf_tokplug.core.span_table import SpanTable, Values
else:
    from hf_tokplug.core.span_table import SpanTable, Values

_CONTINUES = cython.declare(longlong, CONTINUES)
_FIRST_LAST_BYTE = cython.declare(longlong, FIRST_LAST_BYTE)


def replace_words(
    flat_ids: Ints, text_bounds: Ints, table: SpanTable, lexicon_ids: Ints, in_bytes: bint
) -> tuple[Ints, Ints]:
    """Replace each word that is key `i` of the table with `lexicon_ids[i]`. Return the ids and each text's bounds."""
    ids: cython.const[longlong][::1] = view(flat_ids)
    bounds: cython.const[longlong][::1] = view(text_bounds)
    id_of_key: cython.const[longlong][::1] = view(lexicon_ids)
    searched: Values = Values(flat_ids)
    all_new_ids = np.empty(len(ids), np.int64)
    all_new_bounds = np.zeros(len(bounds), np.int64)
    new_ids: longlong[::1] = view(all_new_ids)
    new_bounds: longlong[::1] = view(all_new_bounds)
    count: Py_ssize_t = 0
    text: Py_ssize_t
    index: Py_ssize_t
    for text in range(len(bounds) - 1):
        start: Py_ssize_t = bounds[text]
        while start < bounds[text + 1]:
            end: Py_ssize_t = start + 1
            while end < bounds[text + 1] and _are_in_one_word(ids[end - 1], ids[end], in_bytes):
                end += 1
            key: Py_ssize_t = table.find(searched, start, end)
            if key < 0:
                for index in range(start, end):
                    new_ids[count] = ids[index]
                    count += 1
            else:
                new_ids[count] = id_of_key[key]
                count += 1
            start = end
        new_bounds[text + 1] = count
    return all_new_ids[:count], all_new_bounds


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _are_in_one_word(previous: longlong, following: longlong, in_bytes: bint) -> bint:
    if in_bytes:
        return previous < _FIRST_LAST_BYTE
    return following & _CONTINUES != 0
