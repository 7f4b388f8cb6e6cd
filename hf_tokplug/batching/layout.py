"""The output rows of one call: special tokens, windows of text and padding, side by side.

A row is a short list of parts, and each part is a range of one pool of ids. So every output field is a single gather
or repeat, whatever the template, the windows and the padding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hf_tokplug.batching.encoded import NO_WORD, Encoded
from hf_tokplug.batching.template import Part, Template
from hf_tokplug.batching.windows import Windows, check_output_size
from hf_tokplug.ragged import Flags, Ints, bounds_of, ranges, unflatten

NO_SEQUENCE = -1


@dataclass(frozen=True)
class Padding:
    length: int | None  # None for that of the longest row
    multiple: int
    side: str
    token_id: int
    type_id: int

    def needed(self, row_lengths: Ints) -> Ints:
        length = int(row_lengths.max(initial=0)) if self.length is None else self.length
        length += -length % self.multiple
        check_output_size(length * max(len(row_lengths), 1))
        return np.maximum(length - row_lengths, 0)


class Layout:
    """Each property is flat, with one value for each id of each row."""

    def __init__(
        self, encoded: Encoded, windows: Windows, templates: list[tuple[Template, Flags]], padding: Padding | None
    ) -> None:
        """`templates` holds each template in use, with flags for the samples that use it."""
        self._encode: Callable[[], Encoded] = lambda: encoded
        self.samples = windows.samples
        parts = [part for template, _ in templates for part in template]
        in_use = [users[windows.samples] for template, users in templates for _ in template]
        if padding:
            self._pad_column = 0 if padding.side == "left" else len(parts)
            parts.insert(self._pad_column, Part(None, padding.token_id, padding.type_id))
            in_use.insert(self._pad_column, np.zeros(len(windows.samples), dtype=bool))
        self._parts, self._padding = parts, padding

        # The pool is the texts' ids, then each part's own token id, then the padding id once more.
        text_starts = encoded.bounds[:-1].reshape(-1, windows.starts.shape[1])[windows.samples] + windows.starts
        self._starts = np.empty((len(windows.samples), len(parts)), dtype=np.int64)
        self._lengths = np.empty_like(self._starts)
        for column, (part, used) in enumerate(zip(parts, in_use, strict=True)):
            is_text = part.sequence is not None
            self._starts[:, column] = text_starts[:, part.sequence] if is_text else len(encoded.ids) + column
            self._lengths[:, column] = windows.lengths[:, part.sequence] * used if is_text else used
        if padding:
            self._starts[:, self._pad_column] = len(encoded.ids) + len(parts)
            self._lengths[:, self._pad_column] = padding.needed(self._lengths.sum(axis=1))
        self.row_lengths = self._lengths.sum(axis=1)
        self.bounds = bounds_of(self.row_lengths)

    def forget_ids(self, encode_again: Callable[[], Encoded]) -> None:
        self._encode = encode_again
        self.__dict__.pop("_encoded", None)

    @cached_property
    def _encoded(self) -> Encoded:
        return self._encode()

    @cached_property
    def input_ids(self) -> Ints:
        own_ids = [part.token_id for part in self._parts] + [self._padding.token_id if self._padding else 0]
        return self._gather(self._encoded.ids, own_ids)

    @cached_property
    def offset_mapping(self) -> Ints:
        alignment = self._encoded.alignment
        return np.stack([self._gather(alignment.starts, [0]), self._gather(alignment.ends, [0])], axis=-1)

    @cached_property
    def word_ids(self) -> Ints:
        return self._gather(self._encoded.alignment.words, [NO_WORD])

    @cached_property
    def sequence_ids(self) -> Ints:
        return self._by_part([NO_SEQUENCE if part.sequence is None else part.sequence for part in self._parts])

    @cached_property
    def token_type_ids(self) -> Ints:
        return self._by_part([part.type_id for part in self._parts])

    @cached_property
    def special_tokens_mask(self) -> Ints:
        return self._by_part([part.sequence is None for part in self._parts])

    @cached_property
    def attention_mask(self) -> Ints:
        return self._by_part([not self._padding or column != self._pad_column for column in range(len(self._parts))])

    def rows(self, field: str, as_array: bool) -> Any:
        """One field, row by row: an array if that is asked for and the rows are equally long, and otherwise lists."""
        values = getattr(self, field)
        if as_array and len(self.row_lengths) and self.row_lengths.min() == self.row_lengths.max():
            # The caller owns this array and may change it, so it must not stay in the cache.
            self.__dict__.pop(field, None)
            return values.reshape(len(self.row_lengths), self.row_lengths[0], *values.shape[1:])
        return unflatten(to_list(values), self.bounds)

    def _gather(self, of_texts: Ints, of_the_rest: list[int]) -> Ints:
        # Padding runs off the end of the pool, where "clip" repeats the last value.
        pool = np.concatenate([of_texts, of_the_rest], dtype=np.int64)
        return pool.take(ranges(self._starts.ravel(), self._lengths.ravel()), mode="clip")

    def _by_part(self, values: list[Any]) -> Ints:
        table = np.empty_like(self._lengths)
        table[:] = values
        return table.repeat(self._lengths.ravel())


def to_list(values: Ints) -> list[Any]:
    """Offsets become tuples, as they are in transformers."""
    return values.tolist() if values.ndim == 1 else list(zip(*values.T.tolist(), strict=True))
