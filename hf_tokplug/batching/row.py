"""One output row, with the attributes of `tokenizers.Encoding` that `BatchEncoding` calls."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from hf_tokplug.batching.layout import Layout, to_list

_LAYOUT_FIELDS = {
    "ids": "input_ids",
    "type_ids": "token_type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offsets": "offset_mapping",
    "word_ids": "word_ids",
    "sequence_ids": "sequence_ids",
}


class Source(NamedTuple):
    layout: Layout
    row: int
    to_tokens: Callable[..., list[Any]]


class Row:
    """Its lists are cut from the layout on first use."""

    overflowing = ()  # each window is a row of its own

    def __init__(self, source: Callable[[], Source], n_sequences: int) -> None:
        self.source = source
        self.n_sequences = n_sequences

    def __getattr__(self, name: str) -> list[Any]:
        if name != "tokens" and name not in _LAYOUT_FIELDS:
            raise AttributeError(f"An encoding has no attribute {name!r}.")
        return list(self._field(name))  # a copy, since callers write labels into these lists

    @cached_property
    def _source(self) -> Source:
        return self.source()

    def _field(self, name: str) -> list[Any]:
        fields = self.__dict__.setdefault("_fields", {})
        if name not in fields:
            layout, index, to_tokens = self._source
            if name == "tokens":
                values = to_tokens(self._field("ids"))
            else:
                values = to_list(getattr(layout, _LAYOUT_FIELDS[name])[layout.bounds[index] : layout.bounds[index + 1]])
            if name in ("word_ids", "sequence_ids"):
                values = [None if value < 0 else value for value in values]
            fields[name] = values
        return fields[name]

    def __getstate__(self) -> dict[str, Any]:
        """Plain lists, so that a batch leaves a worker process without its tokenizer."""
        fields = {name: self._field(name) for name in [*_LAYOUT_FIELDS, "tokens"]}
        return {"n_sequences": self.n_sequences, "_fields": fields}

    def __len__(self) -> int:
        return len(self._field("ids"))

    def token_to_sequence(self, token_index: int) -> int | None:
        return self._field("sequence_ids")[token_index] if token_index < len(self) else None

    def token_to_word(self, token_index: int) -> int | None:
        return self._field("word_ids")[token_index] if token_index < len(self) else None

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        return None if self.token_to_sequence(token_index) is None else self._field("offsets")[token_index]

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        return self._tokens_by_word.get((sequence_index, word_index))

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        tokens, offsets = self.word_to_tokens(word_index, sequence_index), self._field("offsets")
        return None if tokens is None else (offsets[tokens[0]][0], offsets[tokens[1] - 1][1])

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        return self._token_by_character.get((sequence_index, char_pos))

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token_index = self.char_to_token(char_pos, sequence_index)
        return None if token_index is None else self.token_to_word(token_index)

    @cached_property
    def _tokens_by_word(self) -> dict[tuple[int, int], tuple[int, int]]:
        spans: dict[tuple[int, int], tuple[int, int]] = {}
        for index, word in enumerate(zip(self._field("sequence_ids"), self._field("word_ids"), strict=True)):
            spans[word] = spans.get(word, (index,))[0], index + 1
        return spans

    @cached_property
    def _token_by_character(self) -> dict[tuple[int, int], int]:
        tokens = list(enumerate(zip(self._field("sequence_ids"), self._field("offsets"), strict=True)))
        return {(sequence, place): index for index, (sequence, span) in reversed(tokens) for place in range(*span)}
