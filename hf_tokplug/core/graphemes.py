"""Extended grapheme clusters, by the rules of Unicode Standard Annex 29. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong, p_const_uchar, uchar

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Flags, Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import EXTENDERS, GRAPHEME, Grapheme, property_table


def _rules_for_neighbours() -> bytes:
    """Whether two characters always join, as a flat table [class before, class after]."""
    joins = np.zeros((len(Grapheme), len(Grapheme)), dtype=bool)
    joins[:, EXTENDERS] = True
    joins[Grapheme.PREPEND, :] = True
    joins[Grapheme.JAMO_L, [Grapheme.JAMO_L, Grapheme.JAMO_V, Grapheme.SYLLABLE_LV, Grapheme.SYLLABLE_LVT]] = True
    joins[np.ix_([Grapheme.SYLLABLE_LV, Grapheme.JAMO_V], [Grapheme.JAMO_V, Grapheme.JAMO_T])] = True
    joins[[Grapheme.SYLLABLE_LVT, Grapheme.JAMO_T], Grapheme.JAMO_T] = True
    controls = [Grapheme.CR, Grapheme.LF, Grapheme.CONTROL]
    joins[controls, :] = False
    joins[:, controls] = False
    joins[Grapheme.CR, Grapheme.LF] = True
    return joins.tobytes()


_CLASSES = cython.declare(bytes, (property_table() & GRAPHEME).tobytes())
_NEIGHBOURS_JOIN = cython.declare(bytes, _rules_for_neighbours())
_CLASS_COUNT = cython.declare(cython.int, len(Grapheme))
_OTHER = cython.declare(cython.const[cython.int], 0)
_CONTROL = cython.declare(cython.int, Grapheme.CONTROL.value)
_CONSONANT = cython.declare(cython.int, Grapheme.CONSONANT.value)
_PICTOGRAPH = cython.declare(cython.int, Grapheme.PICTOGRAPH.value)
_REGIONAL = cython.declare(cython.int, Grapheme.REGIONAL.value)
_EXTEND = cython.declare(cython.int, Grapheme.EXTEND.value)
_CONJUNCT_EXTEND = cython.declare(cython.int, Grapheme.CONJUNCT_EXTEND.value)
_LINKER = cython.declare(cython.int, Grapheme.LINKER.value)
_ZWJ = cython.declare(cython.int, Grapheme.ZWJ.value)


def cluster_starts(batch: TextBatch) -> Flags:
    """Which characters of a batch start a cluster."""
    return np.frombuffer(mark_clusters(batch), dtype=bool)


def mark_clusters(batch: TextBatch) -> bytearray:
    """One byte for each character of a batch: 1 where a cluster starts, and 0 inside one."""
    if batch.joined.isascii() and "\r" not in batch.joined:  # CR LF is the only longer cluster in ASCII
        return bytearray(b"\x01") * len(batch.joined)
    codes: cython.const[cython.int][::1] = view(batch.codes)
    bounds: cython.const[longlong][:] = view(batch.bounds)
    result = bytearray(len(codes))
    starts_cluster: uchar[::1] = view(result)
    text: Py_ssize_t
    for text in range(len(bounds) - 1):
        _mark_clusters(codes, bounds[text], bounds[text + 1], starts_cluster)
    return result


def cuts_within(batch: TextBatch, span_starts: Ints, span_ends: Ints, limit: Py_ssize_t) -> Ints:
    """Where to cut these spans of a batch into pieces of at most `limit` characters.

    Each cut falls on the last cluster edge in reach. Only a cluster longer than the limit is cut inside.
    """
    codes: cython.const[cython.int][::1] = view(batch.codes)
    starts: cython.const[longlong][:] = view(span_starts)
    ends: cython.const[longlong][:] = view(span_ends)
    starts_cluster: uchar[::1] = view(np.empty(len(codes), np.uint8))
    cuts = []
    span: Py_ssize_t
    for span in range(len(starts)):
        start: Py_ssize_t = starts[span]
        end: Py_ssize_t = ends[span]
        if end - start > limit:
            _mark_clusters(codes, start, end, starts_cluster)
        while end - start > limit:
            edge: Py_ssize_t = start + limit
            while edge > start and not starts_cluster[edge]:
                edge -= 1
            start = edge if edge > start else start + limit
            cuts.append(start)
    return np.array(cuts, np.int64)


@cython.cfunc
def _mark_clusters(
    codes: cython.const[cython.int][::1], start: Py_ssize_t, end: Py_ssize_t, starts_cluster: uchar[::1]
) -> None:
    """Read `codes[start:end]` as a text of its own."""
    classes: p_const_uchar = _CLASSES
    neighbours_join: p_const_uchar = _NEIGHBOURS_JOIN
    before: cython.int = _CONTROL  # nothing joins a control character, nor the start of a text
    flag_is_open: bint = False
    position: Py_ssize_t
    for position in range(start, end):
        current: cython.int = classes[codes[position]]
        if current == _OTHER and before == _OTHER:  # most characters
            starts_cluster[position] = True
            continue
        joins: bint = neighbours_join[before * _CLASS_COUNT + current]
        if current == _CONSONANT:
            joins = joins or _follows_linked_consonant(codes, start, position)
        elif current == _PICTOGRAPH and before == _ZWJ:
            joins = _follows_pictograph(codes, start, position - 1)
        elif current == _REGIONAL:  # two of these make a flag
            flag_is_open = not (before == _REGIONAL and flag_is_open)
            joins = joins or not flag_is_open
        starts_cluster[position] = not joins
        before = current


@cython.cfunc
@cython.exceptval(check=False)
def _follows_linked_consonant(codes: cython.const[cython.int][::1], start: Py_ssize_t, position: Py_ssize_t) -> bint:
    """An Indic conjunct is a consonant, marks with a virama among them, and another consonant."""
    has_virama: bint = False
    earlier: Py_ssize_t
    for earlier in range(position - 1, start - 1, -1):
        found: cython.int = _CLASSES[codes[earlier]]
        if found == _LINKER:
            has_virama = True
        elif found not in (_CONJUNCT_EXTEND, _ZWJ):
            return has_virama and found == _CONSONANT
    return False


@cython.cfunc
@cython.exceptval(check=False)
def _follows_pictograph(codes: cython.const[cython.int][::1], start: Py_ssize_t, joiner: Py_ssize_t) -> bint:
    """An emoji sequence is a pictograph, its modifiers, a zero-width joiner, and another pictograph."""
    earlier: Py_ssize_t
    for earlier in range(joiner - 1, start - 1, -1):
        found: cython.int = _CLASSES[codes[earlier]]
        if found not in (_EXTEND, _CONJUNCT_EXTEND, _LINKER):
            return found == _PICTOGRAPH
    return False
