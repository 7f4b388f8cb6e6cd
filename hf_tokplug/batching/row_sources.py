"""Where a `Row` gets its fields. `Output` serves any call, and the two classes here are quicker for one case each."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Encoded
from hf_tokplug.batching.layout import NO_PADDING, Padding
from hf_tokplug.batching.output import NO_SEQUENCE, ListTokens, Output, Shape
from hf_tokplug.batching.template import Edges, Templates
from hf_tokplug.batching.windows import Truncation
from hf_tokplug.core.ragged import Flags, Ints

EVERYTHING = slice(None)
_STORED_FIELDS = (
    "input_ids",
    "token_type_ids",
    "attention_mask",
    "special_tokens_mask",
    "starts",
    "ends",
    "word_ids",
    "sequence_ids",
)


class RowSource(Protocol):
    @property
    def sizes(self) -> list[int]:
        """By row: 1 for a text, and 2 for a pair."""

    def row(self, name: str, row: int) -> list[int]:
        """Write one field of integers for one row."""

    def tokens(self, row: int) -> list[str | None]:
        """List the token strings of a row."""

    def overflow(self, row: int) -> Output | None:
        """Lay out the windows that truncation has cut off a row, if it has any."""


class OneText:
    """The only row of a call. Its offsets and word ids are slices, which need no layout."""

    __slots__ = ("_edges", "_encoded", "_kept", "_list_tokens", "_output", "_padding", "_templates", "_truncation")

    def __init__(
        self,
        encoded: Encoded | Callable[[], Encoded],
        templates: Templates,
        edges: Edges,
        list_tokens: ListTokens,
        kept: slice = EVERYTHING,
        truncation: Truncation | None = None,
        padding: Padding = NO_PADDING,
    ) -> None:
        self._encoded = encoded
        self._templates = templates
        self._edges = edges
        self._list_tokens = list_tokens
        self._kept = kept  # the text's ids that truncation has left
        self._truncation = truncation
        self._padding = padding  # of the windows that were cut off
        self._output: Output | None = None

    @property
    def sizes(self) -> list[int]:
        return [1]

    @property
    def encoded(self) -> Encoded:
        encoded = self._encoded
        if not isinstance(encoded, Encoded):
            encoded = self._encoded = encoded()
        return encoded

    @property
    def output(self) -> Output:
        if self._output is None:
            shape = Shape(self._templates, self._truncation, self._padding, returns_overflow=False)
            self._output = Output(self.encoded, None, shape, self._list_tokens)
        return self._output

    def row(self, name: str, row: int) -> list[int]:
        match name:
            case "word_ids":
                return self._surround(self.encoded.alignment.words[self._kept].tolist(), NO_WORD)
            case "sequence_ids":
                return self._surround([0] * len(self.encoded.ids[self._kept]), NO_SEQUENCE)
            case "starts" | "ends":
                alignment = self.encoded.alignment
                values = getattr(alignment, name)[self._kept].tolist()
                if alignment.if_first_in_window is not None:
                    values[:1] = getattr(alignment.if_first_in_window, name)[self._kept][:1].tolist()
                return self._surround(values, 0)
        return self.output.row(name, row)

    def _surround(self, values: list[int], of_special: int) -> list[int]:
        return [of_special] * len(self._edges.ids_before) + values + [of_special] * len(self._edges.ids_after)

    def tokens(self, row: int) -> list[str | None]:
        return self.output.tokens(row)

    def overflow(self, row: int) -> Output | None:
        return self.output.overflow(row)


class StoredRows(NamedTuple):
    """Rows whose fields are written out, so that they can be pickled without their tokenizer."""

    sizes: list[int]
    fields: dict[str, Ints]  # each has the rows end to end
    bounds: Ints
    token_rows: list[list[str | None]]
    had_overflow: Flags

    def row(self, name: str, row: int) -> list[int]:
        return self.fields[name][self.bounds[row] : self.bounds[row + 1]].tolist()

    def tokens(self, row: int) -> list[str | None]:
        return self.token_rows[row]

    def overflow(self, row: int) -> None:
        if self.had_overflow[row]:
            raise ValueError("A copied or pickled row keeps no overflow. Encode with return_overflowing_tokens=True.")


def store(source: RowSource, rows: range) -> StoredRows:
    """Write out these rows of a source, each field in one pass."""
    part = slice(rows.start, rows.stop)
    token_rows = list(map(source.tokens, rows))
    if isinstance(source, StoredRows):
        bounds = source.bounds[rows.start : rows.stop + 1]
        fields = {name: values[bounds[0] : bounds[-1]] for name, values in source.fields.items()}
        return StoredRows(source.sizes[part], fields, bounds - bounds[0], token_rows, source.had_overflow[part])
    output = source.output if isinstance(source, OneText) else source
    assert isinstance(output, Output)
    fields = {name: _narrow(output.write(name, rows)[0]) for name in _STORED_FIELDS}
    sizes = output.layout.windows.sizes[part].tolist()
    return StoredRows(sizes, fields, output.layout.find_bounds(rows), token_rows, output.have_overflow(part))


def _narrow(values: Ints) -> Ints:
    """Use the smallest signed type that holds the values, none of which is below -1. Most fields need one byte."""
    return values.astype(np.min_scalar_type(-int(values.max(initial=0)) - 1))
