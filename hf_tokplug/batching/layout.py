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

# A row is written straight into a list or into an array's memory.
_Target = cython.fused_type(list, longlong[::1])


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
    longest = cython.declare(Py_ssize_t, visibility="readonly")
    _unpadded_lengths: list[int]
    _pads_left: bint

    def __init__(self, windows: list[Window], templates: dict[int, Template], padding: Padding) -> None:
        """`templates` has a template for each number of texts that a window holds."""
        self.windows = windows
        self.templates = templates
        self.padding = padding
        self._pads_left = padding.side == "left"
        self._unpadded_lengths = [_count_ids(window, templates[len(window)]) for window in windows]
        longest = max(self._unpadded_lengths) if windows else 0
        width = longest if padding.length is None else padding.length
        width += -width % padding.multiple
        check_output_size(width * max(len(windows), 1))
        self.lengths = [max(length, width) for length in self._unpadded_lengths]
        self.longest = max(longest, width) if windows else 0


@cython.cfunc
def _count_ids(window: Window, template: Template) -> Py_ssize_t:
    count: Py_ssize_t = 0
    for part in template:
        sequence = part[0]
        count += 1 if sequence is None else len(window[sequence])
    return count


@cython.final
@cython.cclass
class Field:
    """What one field, such as the attention mask, holds in each part of a row."""

    _layout: Layout
    _of_text: cython.const[longlong][::1]
    _copies_text: bint
    _parts: dict[int, list[tuple[int | None, int]]]  # each template, with this field's value for each of its parts
    _of_padding: object

    def __init__(self, layout: Layout, of_text: Ints | None, of_part: Callable[[Part], int], of_padding: int) -> None:
        """`of_text` has a value for each flat id. Without it, each id of a text gets the value of its part."""
        self._layout = layout
        self._copies_text = of_text is not None
        if of_text is not None:
            self._of_text = view(np.ascontiguousarray(of_text))
        self._parts = {}
        for size, template in layout.templates.items():
            self._parts[size] = [(part.sequence, of_part(part)) for part in template]
        self._of_padding = of_padding

    def array(self) -> Ints:
        """All rows as [rows, length]. They must be equally long."""
        layout: Layout = self._layout
        row_count: Py_ssize_t = len(layout.lengths)
        width: Py_ssize_t = layout.longest
        result = np.empty(row_count * width, np.int64)
        values: longlong[::1] = view(result)
        padding: longlong = self._of_padding
        row: Py_ssize_t
        place: Py_ssize_t
        for row in range(row_count):
            length: Py_ssize_t = layout._unpadded_lengths[row]
            padding_start: Py_ssize_t = row * width + (0 if layout._pads_left else length)
            for place in range(padding_start, padding_start + width - length):
                values[place] = padding
            _write_row(self, row, values, row * width)
        return result.reshape(row_count, width)

    def lists(self, rows: range) -> list[list[int]]:
        """These rows, each as a list."""
        result = []
        row: Py_ssize_t
        for row in rows:
            values: list = [self._of_padding] * self._layout.lengths[row]
            _write_row(self, row, values, 0)
            result.append(values)
        return result


@cython.cfunc
def _write_row(field: Field, row: Py_ssize_t, target: _Target, position: Py_ssize_t) -> None:
    """Write all but the padding of a row that starts at `position`."""
    layout: Layout = field._layout
    window: tuple = layout.windows[row]
    if layout._pads_left:
        position += layout.lengths[row] - layout._unpadded_lengths[row]
    parts: list = field._parts[len(window)]
    place: Py_ssize_t
    for sequence, value in parts:
        count: Py_ssize_t = 1 if sequence is None else len(window[sequence])
        if sequence is not None and field._copies_text:
            of_text: cython.const[longlong][::1] = field._of_text
            start: Py_ssize_t = window[sequence].start
            if start + count > len(of_text):
                raise IndexError("A text gave fewer ids than when it was first encoded.")
            for place in range(count):
                target[position + place] = of_text[start + place]
        elif _Target is list:
            for place in range(count):
                target[position + place] = value
        else:
            number: longlong = value
            for place in range(count):
                target[position + place] = number
        position += count
