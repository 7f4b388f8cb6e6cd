"""Writing one field of the output rows: special tokens, windows of text and padding, side by side. Compiled."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong, uchar

from hf_tokplug.batching.template import Part, Templates
from hf_tokplug.batching.windows import Windows, check_output_size
from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints


class Padding(NamedTuple):
    length: int | None  # None for that of the longest row
    multiple: int
    side: str
    token_id: int
    type_id: int


NO_PADDING = Padding(length=0, multiple=1, side="right", token_id=0, type_id=0)


@cython.final
@cython.cclass
class Layout:
    """The shape of the rows of one call. Each row is a window of text inside its template, and then padded."""

    windows = cython.declare(object, visibility="readonly")
    templates = cython.declare(tuple, visibility="readonly")
    padding = cython.declare(object, visibility="readonly")
    row_count = cython.declare(Py_ssize_t, visibility="readonly")
    # These three count padding too.
    shortest = cython.declare(Py_ssize_t, visibility="readonly")
    longest = cython.declare(Py_ssize_t, visibility="readonly")
    id_count = cython.declare(Py_ssize_t, visibility="readonly")

    _starts: cython.const[longlong][:, ::1]
    _lengths: cython.const[longlong][:, ::1]
    _is_overflow: cython.const[uchar][:, ::1]
    _sizes: cython.const[longlong][::1]
    _uses: cython.const[longlong][:, ::1]  # by template: its special tokens, and how often it has each text
    _padded_length: Py_ssize_t
    _pads_left: bint

    def __init__(self, windows: Windows, templates: Templates, padding: Padding) -> None:
        self.windows = windows
        self.templates = templates
        self.padding = padding
        self.row_count = len(windows.sizes)
        self._starts = view(windows.starts)
        self._lengths = view(windows.lengths)
        self._is_overflow = view(windows.is_overflow.view(np.uint8))
        self._sizes = view(windows.sizes)
        self._uses = view(_count_uses(templates))
        self._pads_left = padding.side == "left"

        self._padded_length = 0
        _measure(self)
        padded_length = self.longest if padding.length is None else padding.length
        padded_length += -padded_length % padding.multiple
        if padded_length:
            check_output_size(padded_length * max(self.row_count, 1))
            self._padded_length = padded_length
            _measure(self)

    def find_bounds(self, rows: range) -> Ints:
        """Tell where each of these rows starts if they are written end to end, and then where the last one ends."""
        if not 0 <= rows.start <= rows.stop <= self.row_count:
            raise IndexError("There is no such row.")
        result = np.zeros(len(rows) + 1, np.int64)
        bounds: longlong[::1] = view(result)
        first: Py_ssize_t = rows.start
        index: Py_ssize_t
        for index in range(len(rows)):
            bounds[index + 1] = bounds[index] + max(_count_unpadded(self, first + index), self._padded_length)
        return result


@lru_cache(maxsize=64)
def _count_uses(templates: Templates) -> Ints:
    sequences = [[part.sequence for part in template] for template in templates]
    return np.array([[of_template.count(sequence) for sequence in (None, 0, 1)] for of_template in sequences], np.int64)


@cython.cfunc
def _measure(layout: Layout) -> None:
    layout.shortest = layout.longest = layout.id_count = 0
    row: Py_ssize_t
    for row in range(layout.row_count):
        length: Py_ssize_t = max(_count_unpadded(layout, row), layout._padded_length)
        layout.shortest = min(layout.shortest, length) if row else length
        layout.longest = max(layout.longest, length)
        layout.id_count += length


@cython.cfunc
@cython.inline
def _count_unpadded(layout: Layout, row: Py_ssize_t) -> Py_ssize_t:
    template: Py_ssize_t = layout._sizes[row] - 1
    of_first: Py_ssize_t = layout._uses[template, 1] * layout._lengths[row, 0]
    of_second: Py_ssize_t = layout._uses[template, 2] * layout._lengths[row, 1]
    return layout._uses[template, 0] + of_first + of_second


@cython.final
@cython.cclass
class _FieldPart:
    """One part of a template, with what a field holds there."""

    sequence: Py_ssize_t  # -1 for a special token
    value: longlong
    overflow_value: longlong

    def __init__(self, part: Part, of_part: Callable[[Part], int]) -> None:
        self.sequence = -1 if part.sequence is None else part.sequence
        self.value = of_part(part)
        self.overflow_value = self.value
        if part.overflow_type_id is not None:
            self.overflow_value = of_part(part._replace(type_id=part.overflow_type_id))


@cython.final
@cython.cclass
class Field:
    """What one field, such as the attention mask, holds in each part of a row."""

    _layout: Layout
    _parts: list[list[_FieldPart]]  # for a text, and for a pair
    _of_padding: longlong
    _copies_text: bint
    _of_text: cython.const[longlong][::1]
    _of_first: cython.const[longlong][::1]

    def __init__(
        self,
        layout: Layout,
        of_part: Callable[[Part], int],
        of_padding: int,
        of_text: Ints | None = None,
        of_first: Ints | None = None,
    ) -> None:
        """Without `of_text`, each id of a text gets the value of its part.

        `of_text` has a value for each flat id, and `of_first` may have another for an id that starts its window.
        """
        self._layout = layout
        self._parts = [[_FieldPart(part, of_part) for part in template] for template in layout.templates]
        self._of_padding = of_padding
        self._copies_text = of_text is not None
        if of_text is not None:
            self._of_text = view(np.ascontiguousarray(of_text))
            self._of_first = self._of_text if of_first is None else view(np.ascontiguousarray(of_first))

    def write(self, rows: range) -> tuple[Ints, Ints]:
        """Write these rows end to end, and return the values with the rows' bounds."""
        row_bounds = self._layout.find_bounds(rows)
        result = np.empty(row_bounds[len(rows)], np.int64)
        bounds: longlong[::1] = view(row_bounds)
        values: longlong[::1] = view(result)
        first: Py_ssize_t = rows.start
        index: Py_ssize_t
        for index in range(len(rows)):
            _write_row(self, first + index, values, bounds[index])
        return result, row_bounds


@cython.cfunc
def _write_row(field: Field, row: Py_ssize_t, target: longlong[::1], position: Py_ssize_t) -> None:
    layout: Layout = field._layout
    unpadded: Py_ssize_t = _count_unpadded(layout, row)
    padding: Py_ssize_t = max(layout._padded_length - unpadded, 0)
    _fill(target, position + (0 if layout._pads_left else unpadded), padding, field._of_padding)
    position += padding if layout._pads_left else 0

    parts: list = field._parts[layout._sizes[row] - 1]
    part: _FieldPart
    for part in parts:
        count: Py_ssize_t = 1 if part.sequence < 0 else layout._lengths[row, part.sequence]
        if part.sequence < 0:
            _fill(target, position, count, part.value)
        elif field._copies_text:
            _copy(field, target, position, count, layout._starts[row, part.sequence])
        else:
            is_overflow: bint = layout._is_overflow[row, part.sequence]
            _fill(target, position, count, part.overflow_value if is_overflow else part.value)
        position += count


@cython.cfunc
@cython.inline
def _fill(target: longlong[::1], position: Py_ssize_t, count: Py_ssize_t, value: longlong) -> None:
    index: Py_ssize_t
    for index in range(position, position + count):
        target[index] = value


@cython.cfunc
@cython.inline
def _copy(field: Field, target: longlong[::1], position: Py_ssize_t, count: Py_ssize_t, start: Py_ssize_t) -> None:
    if start + count > min(len(field._of_text), len(field._of_first)):
        raise IndexError("A text gave fewer ids than when it was first encoded.")
    of_text: cython.const[longlong][::1] = field._of_text
    index: Py_ssize_t
    for index in range(1, count):
        target[position + index] = of_text[start + index]
    if count:
        target[position] = field._of_first[start]
