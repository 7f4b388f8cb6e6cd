"""Writing one field of the output rows: special tokens, windows of text and padding, side by side. Compiled."""

from collections.abc import Callable
from dataclasses import dataclass

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong

from hf_tokplug.batching.template import Part, Template
from hf_tokplug.batching.windows import Window, check_output_size
from hf_tokplug.compiled import view
from hf_tokplug.ragged import Ints


@dataclass(frozen=True)
class Padding:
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

    windows = cython.declare(list, visibility="readonly")
    templates = cython.declare(dict, visibility="readonly")
    padding = cython.declare(object, visibility="readonly")
    lengths = cython.declare(list, visibility="readonly")  # of the rows, padding included
    _unpadded_lengths: list[int]

    def __init__(self, windows: list[Window], templates: dict[int, Template], padding: Padding) -> None:
        """`templates` has a template for each number of texts that a window holds."""
        self.windows = windows
        self.templates = templates
        self.padding = padding
        self._unpadded_lengths = [_count_ids(window, templates[len(window)]) for window in windows]
        width = max(self._unpadded_lengths, default=0) if padding.length is None else padding.length
        width += -width % padding.multiple
        check_output_size(width * max(len(windows), 1))
        self.lengths = [max(length, width) for length in self._unpadded_lengths]


@cython.cfunc
def _count_ids(window: Window, template: Template) -> Py_ssize_t:
    count: Py_ssize_t = 0
    for sequence, _, _ in template:
        count += 1 if sequence is None else len(window[sequence])
    return count


@cython.final
@cython.cclass
class Field:
    """What one field, such as the attention mask, holds in each part of a row."""

    _layout: Layout
    _parts: dict[int, list[tuple[int | None, int]]]
    _of_text: cython.const[longlong][:]
    _copies_text: bint
    _of_padding: longlong
    _pads_left: bint

    def __init__(
        self, layout: Layout, of_text: Ints | None, of_part: Callable[[Part], int], of_padding: longlong
    ) -> None:
        """`of_text` has a value for each flat id. Without it, each id of a text gets the value of its part."""
        self._layout = layout
        self._parts = {}
        for size, template in layout.templates.items():
            self._parts[size] = [(part.sequence, of_part(part)) for part in template]
        self._copies_text = of_text is not None
        if of_text is not None:
            self._of_text = view(of_text)
        self._of_padding = of_padding
        self._pads_left = layout.padding.side == "left"

    def array(self) -> Ints:
        """All rows, end to end."""
        result = np.empty(sum(self._layout.lengths), np.int64)
        values: longlong[::1] = view(result)
        position: Py_ssize_t = 0
        row: Py_ssize_t
        for row in range(len(self._layout.lengths)):
            position = self._write_row(row, values, position)
        return result

    def lists(self, rows: range) -> list[list[int]]:
        """These rows, each as a list."""
        lengths = self._layout.lengths[rows.start : rows.stop]
        values: longlong[::1] = view(np.empty(max(lengths, default=0), np.int64))
        result = []
        row: Py_ssize_t
        for row in range(rows.start, rows.start + len(lengths)):
            length: Py_ssize_t = self._write_row(row, values, 0)
            result.append([values[place] for place in range(length)])
        return result

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _write_row(self, row: Py_ssize_t, values: longlong[::1], position: Py_ssize_t) -> Py_ssize_t:
        """Write from `position` on, and return the position after the row."""
        window = self._layout.windows[row]
        padding: Py_ssize_t = self._layout.lengths[row] - self._layout._unpadded_lengths[row]
        if self._pads_left:
            position = _repeat(self._of_padding, padding, values, position)
        for sequence, value in self._parts[len(window)]:
            if sequence is None:
                position = _repeat(value, 1, values, position)
            elif self._copies_text:
                position = _copy(self._of_text, window[sequence].start, len(window[sequence]), values, position)
            else:
                position = _repeat(value, len(window[sequence]), values, position)
        if not self._pads_left:
            position = _repeat(self._of_padding, padding, values, position)
        return position


@cython.cfunc
@cython.exceptval(-1, check=False)
def _repeat(value: longlong, count: Py_ssize_t, target: longlong[::1], position: Py_ssize_t) -> Py_ssize_t:
    place: Py_ssize_t
    for place in range(position, position + count):
        target[place] = value
    return position + count


@cython.cfunc
@cython.exceptval(-1, check=False)
def _copy(
    source: cython.const[longlong][:], start: Py_ssize_t, count: Py_ssize_t, target: longlong[::1], position: Py_ssize_t
) -> Py_ssize_t:
    if start < 0 or start + count > len(source):
        raise IndexError("A text gave fewer ids than when it was first encoded.")
    place: Py_ssize_t
    for place in range(count):
        target[position + place] = source[start + place]
    return position + count
