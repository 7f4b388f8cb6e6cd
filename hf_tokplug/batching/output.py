"""The fields of one call's output, by the names that transformers gives them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Encoded
from hf_tokplug.batching.layout import Field, Layout
from hf_tokplug.batching.template import Part
from hf_tokplug.batching.windows import Truncation, Window, overflow
from hf_tokplug.ragged import Ints

NO_SEQUENCE = -1
Values: TypeAlias = list[int] | list[tuple[int, int]]  # offsets are tuples, as they are in transformers


class Cuts(NamedTuple):
    """What truncation has left out of a call's rows."""

    truncation: Truncation
    whole_samples: dict[int, Window]  # of the samples that were too long, by the row of their first window


class Output:
    """A field is worked out when it is asked for."""

    __slots__ = ("_encoded", "cuts", "layout", "token_of")

    def __init__(
        self, encoded: Encoded, layout: Layout, token_of: Callable[[int], str | None], cuts: Cuts | None = None
    ) -> None:
        self._encoded: Encoded | Callable[[], Encoded] = encoded
        self.layout = layout
        self.token_of = token_of
        self.cuts = cuts

    def forget_ids(self, encode_again: Callable[[], Encoded]) -> None:
        """Free the ids until a field needs them."""
        self._encoded = encode_again

    def has_overflow(self, row: int) -> bool:
        return self.cuts is not None and row in self.cuts.whole_samples

    def overflow(self, row: int) -> "Output":
        """The further windows of a row's sample, padded as that row is."""
        windows = []
        if self.cuts is not None and self.has_overflow(row):
            windows = overflow(self.cuts.whole_samples[row], self.cuts.truncation)
        padding = self.layout.padding
        if padding.length is None:
            padding = replace(padding, length=self.layout.longest)
        return Output(self.encoded, Layout(windows, self.layout.templates, padding), self.token_of)

    def lists(self, name: str, rows: range) -> Sequence[Values]:
        """One field of these rows."""
        if name != "offset_mapping":
            return self._field(name).lists(rows)
        starts = self._field("starts").lists(rows)
        ends = self._field("ends").lists(rows)
        return [list(zip(*row, strict=True)) for row in zip(starts, ends, strict=True)]

    def array(self, name: str) -> Ints:
        """One field as [rows, length], or [rows, length, 2] for offsets. The rows must be equally long."""
        if name == "offset_mapping":
            return np.stack([self.array("starts"), self.array("ends")], axis=-1)
        return self._field(name).array()

    @property
    def encoded(self) -> Encoded:
        encoded = self._encoded
        if not isinstance(encoded, Encoded):
            encoded = self._encoded = encoded()
        return encoded

    def _field(self, name: str) -> Field:
        layout = self.layout
        match name:
            case "input_ids":
                return Field(layout, self.encoded.ids, lambda part: part.token_id, layout.padding.token_id)
            case "attention_mask":
                return Field(layout, None, lambda _: 1, 0)
            case "token_type_ids":
                return Field(layout, None, lambda part: part.type_id, layout.padding.type_id)
            case "special_tokens_mask":
                return Field(layout, None, lambda part: int(part.sequence is None), 1)
            case "sequence_ids":
                return Field(layout, None, _sequence_id, NO_SEQUENCE)
            case "word_ids":
                return Field(layout, self.encoded.alignment.words, lambda _: NO_WORD, NO_WORD)
            case "starts":
                return Field(layout, self.encoded.alignment.starts, lambda _: 0, 0)
            case "ends":
                return Field(layout, self.encoded.alignment.ends, lambda _: 0, 0)
        raise KeyError(name)


def _sequence_id(part: Part) -> int:
    return NO_SEQUENCE if part.sequence is None else part.sequence
