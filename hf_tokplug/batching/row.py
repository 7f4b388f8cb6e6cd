"""One output row, with the attributes of `tokenizers.Encoding` that `BatchEncoding` calls."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias, cast

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.batching.layout import NO_PADDING, Layout
from hf_tokplug.batching.output import Output
from hf_tokplug.batching.template import Template

Span: TypeAlias = tuple[int, int]
_LISTS = ("ids", "tokens", "type_ids", "attention_mask", "special_tokens_mask", "offsets", "word_ids", "sequence_ids")


class Row:
    """Its lists are written on first use. Each attribute is a copy, since callers write labels into these lists."""

    _lost_overflow: bool | None = None  # set in a row that has been pickled

    def __init__(self, output: Output, index: int, n_sequences: int) -> None:
        self._output = output
        self._index = index
        self.n_sequences = n_sequences

    def __getstate__(self) -> dict[str, object]:
        """Plain lists, so that a batch leaves a worker process without its tokenizer."""
        lists = {f"_{name}": getattr(self, name) for name in _LISTS}
        lost = self._output.has_overflow(self._index) if self._lost_overflow is None else self._lost_overflow
        return {"n_sequences": self.n_sequences, "_lost_overflow": lost, **lists}

    def __len__(self) -> int:
        return len(self._ids)

    ids = property(lambda self: list(self._ids))
    tokens = property(lambda self: list(self._tokens))
    type_ids = property(lambda self: list(self._type_ids))
    attention_mask = property(lambda self: list(self._attention_mask))
    special_tokens_mask = property(lambda self: list(self._special_tokens_mask))
    offsets = property(lambda self: list(self._offsets))
    word_ids = property(lambda self: list(self._word_ids))
    sequence_ids = property(lambda self: list(self._sequence_ids))

    @property
    def overflowing(self) -> list["Row"]:
        """The windows that truncation has cut off."""
        if self._lost_overflow:
            raise ValueError("A copied or pickled row keeps no overflow. Encode with return_overflowing_tokens=True.")
        return rows_in(self._output.overflow(self._index)) if self._lost_overflow is None else []

    def token_to_sequence(self, token_index: int) -> int | None:
        return self._sequence_ids[token_index] if token_index < len(self) else None

    def token_to_word(self, token_index: int) -> int | None:
        return self._word_ids[token_index] if token_index < len(self) else None

    def token_to_chars(self, token_index: int) -> Span | None:
        return None if self.token_to_sequence(token_index) is None else self._offsets[token_index]

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> Span | None:
        return self._tokens_by_word.get((sequence_index, word_index))

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> Span | None:
        tokens = self.word_to_tokens(word_index, sequence_index)
        if tokens is None:
            return None
        first, after_last = tokens
        return self._offsets[first][0], self._offsets[after_last - 1][1]

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        return self._token_by_character.get((sequence_index, char_pos))

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token_index = self.char_to_token(char_pos, sequence_index)
        return None if token_index is None else self.token_to_word(token_index)

    def _field(self, name: str) -> list[int]:
        [values] = self._output.lists(name, range(self._index, self._index + 1))
        return cast(list[int], values)

    @cached_property
    def _ids(self) -> list[int]:
        return self._field("input_ids")

    @cached_property
    def _tokens(self) -> list[str | None]:
        return [self._output.token_of(index) for index in self._ids]

    @cached_property
    def _type_ids(self) -> list[int]:
        return self._field("token_type_ids")

    @cached_property
    def _attention_mask(self) -> list[int]:
        return self._field("attention_mask")

    @cached_property
    def _special_tokens_mask(self) -> list[int]:
        return self._field("special_tokens_mask")

    @cached_property
    def _offsets(self) -> list[Span]:
        return list(zip(self._field("starts"), self._field("ends"), strict=True))

    @cached_property
    def _word_ids(self) -> list[int | None]:
        return [None if word < 0 else word for word in self._field("word_ids")]

    @cached_property
    def _sequence_ids(self) -> list[int | None]:
        return [None if sequence < 0 else sequence for sequence in self._field("sequence_ids")]

    @cached_property
    def _tokens_by_word(self) -> dict[tuple[int | None, int | None], Span]:
        spans: dict[tuple[int | None, int | None], Span] = {}
        for index, word in enumerate(zip(self._sequence_ids, self._word_ids, strict=True)):
            first = spans[word][0] if word in spans else index
            spans[word] = first, index + 1
        return spans

    @cached_property
    def _token_by_character(self) -> dict[tuple[int | None, int], int]:
        tokens: dict[tuple[int | None, int], int] = {}
        for index, (sequence, span) in enumerate(zip(self._sequence_ids, self._offsets, strict=True)):
            for character in range(*span):
                tokens.setdefault((sequence, character), index)
        return tokens


class WholeTextRow(Row):
    """The row of one text that is neither cut nor padded. Even its layout waits until it is read."""

    _index = 0
    n_sequences = 1

    def __init__(self, encoded: Encoded, template: Template, token_of: Callable[[int], str | None]) -> None:
        self._parts = encoded, template, token_of

    @cached_property
    def _output(self) -> Output:  # type: ignore[override]
        encoded, template, token_of = self._parts
        window = (range(len(encoded.ids)),)
        return Output(encoded, Layout([window], {1: template}, NO_PADDING), token_of)


def rows_in(output: Output) -> list[Row]:
    return [Row(output, index, len(window)) for index, window in enumerate(output.layout.windows)]
