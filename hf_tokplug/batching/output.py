"""The fields of one call's output, by the names that transformers gives them."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Encoded
from hf_tokplug.batching.layout import Field, Layout, Padding
from hf_tokplug.batching.lists import to_lists, to_lists_of_spans
from hf_tokplug.batching.template import Part, Templates
from hf_tokplug.batching.windows import Truncation, slide, span_whole_samples, truncate
from hf_tokplug.core.ragged import Flags, Ints, unflatten

NO_SEQUENCE = -1
INSERTED = -1  # the flat index of a special token or of padding
Values: TypeAlias = list[int] | list[tuple[int, int]]  # offsets are tuples, as they are in transformers
ListTokens: TypeAlias = Callable[["Output", int], list[str | None]]  # the token strings of a row


class Shape(NamedTuple):
    """How a call turns its samples into rows."""

    templates: Templates
    truncation: Truncation | None
    padding: Padding
    returns_overflow: bool


class Output:
    """The rows of one call. Each field, such as the attention mask, is written only when a caller asks for it."""

    __slots__ = ("_encoded", "_fields", "_list_tokens", "_samples", "_truncation", "layout", "sample_of_row")

    def __init__(self, encoded: Encoded, pair_sizes: Ints | None, shape: Shape, list_tokens: ListTokens) -> None:
        self._encoded: Encoded | Callable[[], Encoded] = encoded
        self._samples = windows = span_whole_samples(encoded.bounds, pair_sizes)
        self._truncation = shape.truncation
        self._list_tokens = list_tokens
        self._fields: dict[str, Field] = {}
        self.sample_of_row: Ints = np.arange(len(windows.sizes))
        if shape.truncation is not None and shape.returns_overflow:
            windows, self.sample_of_row = slide(windows, shape.truncation)
        elif shape.truncation is not None:
            windows = truncate(windows, shape.truncation)
        self.layout = Layout(windows, shape.templates, shape.padding)

    def forget_ids(self, encode_again: Callable[[], Encoded]) -> None:
        """Free the ids until a field needs them."""
        self._encoded = encode_again
        self._fields = {}  # they point to the ids

    @property
    def sizes(self) -> list[int]:
        return self.layout.windows.sizes.tolist()

    def have_overflow(self, rows: slice) -> Flags:
        """Tell which rows are the first window of a sample that has more."""
        windows = self.layout.windows
        is_cut = (windows.lengths[rows] < self._samples.lengths[self.sample_of_row[rows]]).any(axis=1)
        return is_cut & ~windows.is_overflow[rows].any(axis=1)

    def overflow(self, row: int) -> "Output | None":
        """Lay out the further windows of a row, if it has any, padded as that row is."""
        if not self.have_overflow(slice(row, row + 1))[0]:
            return None
        assert self._truncation is not None
        sample = self.sample_of_row[row : row + 1]
        windows, _ = slide(self._samples.take(sample), self._truncation)
        padding = self.layout.padding
        if padding.length is None:
            padding = padding._replace(length=self.layout.longest)
        further = copy.copy(self)
        further._fields = {}
        further.layout = Layout(windows.take(slice(1, None)), self.layout.templates, padding)
        further.sample_of_row = sample.repeat(further.layout.row_count)
        return further

    def lists(self, name: str, rows: range) -> Sequence[Values]:
        """Write one field of these rows."""
        if name != "offset_mapping":
            return to_lists(*self.write(name, rows))
        starts, bounds = self.write("starts", rows)
        ends, _ = self.write("ends", rows)
        return to_lists_of_spans(starts, ends, bounds)

    def row(self, name: str, row: int) -> list[int]:
        """Write one field of integers for one row."""
        return to_lists(*self.write(name, range(row, row + 1)))[0]

    def tokens(self, row: int) -> list[str | None]:
        return self._list_tokens(self, row)

    def array(self, name: str) -> Ints | list[Ints]:
        """Write one field as [rows, length], or as an array for each row if their lengths differ.

        Offsets have a further axis, for the start and the end.
        """
        layout = self.layout
        rows = range(layout.row_count)
        values, bounds = self.write("starts" if name == "offset_mapping" else name, rows)
        if name == "offset_mapping":
            values = np.stack([values, self.write("ends", rows)[0]], axis=-1)
        if layout.shortest < layout.longest:
            return unflatten(values, bounds)
        return values.reshape(layout.row_count, layout.longest, *values.shape[1:])

    @property
    def encoded(self) -> Encoded:
        encoded = self._encoded
        if not isinstance(encoded, Encoded):
            encoded = self._encoded = encoded()
        return encoded

    def write(self, name: str, rows: range) -> tuple[Ints, Ints]:
        """Write one field of integers with these rows end to end, and return it with the rows' bounds."""
        field = self._fields.get(name)
        if field is None:
            field = self._fields[name] = self._describe_field(name)
        return field.write(rows)

    def _describe_field(self, name: str) -> Field:
        layout = self.layout
        match name:
            case "input_ids":
                return Field(layout, lambda part: part.token_id, layout.padding.token_id, self.encoded.ids)
            case "attention_mask":
                return Field(layout, lambda _: 1, 0)
            case "token_type_ids":
                return Field(layout, lambda part: part.type_id, layout.padding.type_id)
            case "special_tokens_mask":
                return Field(layout, lambda part: int(part.sequence is None), 1)
            case "sequence_ids":
                return Field(layout, _sequence_id, NO_SEQUENCE)
            case "flat_indexes":
                return Field(layout, lambda _: INSERTED, INSERTED, self.encoded.indexes)
            case "word_ids":
                return Field(layout, lambda _: NO_WORD, NO_WORD, self.encoded.alignment.words)
            case "starts" | "ends":
                alignment = self.encoded.alignment
                if_first = alignment.if_first_in_window or alignment
                return Field(layout, lambda _: 0, 0, getattr(alignment, name), getattr(if_first, name))
        raise KeyError(name)


def _sequence_id(part: Part) -> int:
    return NO_SEQUENCE if part.sequence is None else part.sequence
