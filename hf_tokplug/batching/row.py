"""The rows of a call's output, with the attributes of `tokenizers.Encoding` that `BatchEncoding` calls."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from hf_tokplug.batching.row_sources import RowSource, store

Span: TypeAlias = tuple[int, int]
Value = TypeVar("Value")


class _lazy(Generic[Value]):
    """A `cached_property` without the lock that Python 3.11 shares among all instances, and that a fork can copy."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _: type) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


class Rows(Sequence["Row"]):
    """The `encodings` of a `BatchEncoding`. Few callers read them, so even their list waits until one does."""

    def __init__(self, source: RowSource, count: int) -> None:
        self._source = source
        self._count = count

    @_lazy
    def _rows(self) -> list["Row"]:
        return list_rows(self._source)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def __add__(self, other: Sequence[object]) -> list[object]:
        return [*self, *other]

    def __radd__(self, other: Sequence[object]) -> list[object]:
        return [*other, *self]

    def __reduce__(self) -> tuple[object, ...]:
        return list_rows, (store(self._source, range(self._count)),)

    def __repr__(self) -> str:
        return repr(self._rows)


def list_rows(source: RowSource) -> list["Row"]:
    return [Row(source, index, size) for index, size in enumerate(source.sizes)]


class Row:
    """One row of a call's output, in place of a `tokenizers.Encoding`.

    Its lists are written on first use. Each attribute is a copy, since callers write labels into these lists.
    """

    def __init__(self, source: RowSource, index: int, n_sequences: int) -> None:
        self._source = source
        self._index = index
        self.n_sequences = n_sequences

    def __reduce__(self) -> tuple[object, ...]:
        return Row, (store(self._source, range(self._index, self._index + 1)), 0, self.n_sequences)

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
        further = self._source.overflow(self._index)
        return [] if further is None else list_rows(further)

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
        return self._source.row(name, self._index)

    @_lazy
    def _ids(self) -> list[int]:
        return self._field("input_ids")

    @_lazy
    def _tokens(self) -> list[str | None]:
        return self._source.tokens(self._index)

    @_lazy
    def _type_ids(self) -> list[int]:
        return self._field("token_type_ids")

    @_lazy
    def _attention_mask(self) -> list[int]:
        return self._field("attention_mask")

    @_lazy
    def _special_tokens_mask(self) -> list[int]:
        return self._field("special_tokens_mask")

    @_lazy
    def _offsets(self) -> list[Span]:
        return list(zip(self._field("starts"), self._field("ends"), strict=True))

    @_lazy
    def _word_ids(self) -> list[int | None]:
        return [None if word < 0 else word for word in self._field("word_ids")]

    @_lazy
    def _sequence_ids(self) -> list[int | None]:
        return [None if sequence < 0 else sequence for sequence in self._field("sequence_ids")]

    @_lazy
    def _tokens_by_word(self) -> dict[tuple[int | None, int | None], Span]:
        spans: dict[tuple[int | None, int | None], Span] = {}
        for index, word in enumerate(zip(self._sequence_ids, self._word_ids, strict=True)):
            first = spans[word][0] if word in spans else index
            spans[word] = first, index + 1
        return spans

    @_lazy
    def _token_by_character(self) -> dict[tuple[int | None, int], int]:
        tokens: dict[tuple[int | None, int], int] = {}
        for index, (sequence, span) in enumerate(zip(self._sequence_ids, self._offsets, strict=True)):
            for character in range(*span):
                tokens.setdefault((sequence, character), index)
        return tokens
