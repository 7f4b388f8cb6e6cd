"""One view of every kind of tokenizer, through which the drawings and the metrics read it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from os import PathLike
from typing import NamedTuple, TypeAlias

import numpy as np
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.ragged import Flags, Ints, bounds_of, flatten, lengths_of, unflatten
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.characters import CharacterEngine
from hf_tokplug.hf.base import BaseTokenizer, engine_of, recognized_by
from hf_tokplug.hf.sources.dispatch import Source
from hf_tokplug.hf.specs import load_tokenizer
from hf_tokplug.hf.subword import SubwordTokenizer

Spec: TypeAlias = str | PathLike[str]
Tokenizers: TypeAlias = Spec | Iterable[Spec] | Mapping[str, Source]


class Spans(NamedTuple):
    """Character spans in the joined texts of a batch."""

    starts: Ints
    ends: Ints


class TokenizerView:
    """A tokenizer that takes and returns flat arrays.

    One of our tokenizers is read through its engine, and any other through its own methods. A position is one step of a
    model's input. It is one token, except that a hashed word or character may take several ids.

    Args:
        source: A spec, a tokenizer, or anything that `SubwordTokenizer.wrap` takes.
    """

    def __init__(self, source: Source) -> None:
        self.tokenizer = _open_tokenizer(source)
        if isinstance(self.tokenizer, SubwordTokenizer) and engine_of(self.tokenizer).is_random:
            self.tokenizer = self.tokenizer.without_sampling()  # as a model is evaluated and served
        self.engine = engine_of(self.tokenizer) if isinstance(self.tokenizer, BaseTokenizer) else None
        self.hashed_engine = self.engine if isinstance(self.engine, HashedEngine) else None
        self.has_offsets: bool = self.tokenizer.is_fast
        self.special_count: int = self.tokenizer.num_special_tokens_to_add()
        has_unknown = self.engine is None or self.engine.has_unknown
        self.unknown_id: int | None = self.tokenizer.unk_token_id if has_unknown else None
        self.embedding_rows = len(self.tokenizer) if self.hashed_engine is None else int(self.tokenizer.num_buckets)

    def encode(self, batch: TextBatch) -> Encoded:
        """Encode each text, without the template's special tokens."""
        if self.engine is not None:
            return self.engine.encode(batch, recognized_by(self.tokenizer), aligned=True)
        options = {"add_special_tokens": False, "return_offsets_mapping": self.has_offsets, "verbose": False}
        output = self.tokenizer(batch.texts, **options) if len(batch) else {"input_ids": []}  # transformers refuses []
        ids, bounds = flatten(output["input_ids"])
        return Encoded(ids, bounds, partial(_to_alignment, output.get("offset_mapping", [])))

    def decode(self, ids: Ints, bounds: Ints) -> list[str]:
        """Decode each row of ids, special tokens included."""
        if self.engine is not None:
            return self.engine.decode(ids, bounds, skip_special_tokens=False)
        rows = unflatten(ids.tolist(), bounds)
        return [self.tokenizer.decode(row, clean_up_tokenization_spaces=False) for row in rows]

    def starts_position(self, ids: Ints) -> Flags:
        """Flag the ids that start a position."""
        return np.ones(len(ids), dtype=bool) if self.engine is None else self.engine.starts_position(ids)

    def find_position_bounds(self, encoded: Encoded) -> Ints:
        """Find where each text's positions start and end among all of a batch."""
        is_first = self.starts_position(encoded.ids)
        return encoded.bounds if is_first.all() else bounds_of(is_first)[encoded.bounds]

    def has_one_id_per_character(self, batch: TextBatch, encoded: Encoded) -> bool:
        """Whether each id stands for just its character, as with hashed characters where no added token occurs."""
        if not isinstance(self.engine, CharacterEngine):
            return False
        return len(encoded.ids) == len(batch.joined) and (self.engine.spelling == "packed" or batch.joined.isascii())

    def find_position_spans(self, batch: TextBatch, encoded: Encoded) -> Spans:
        """Find the characters that each position comes from. The tokenizer must have offsets."""
        if self.has_one_id_per_character(batch, encoded):
            edges = np.arange(len(batch.joined) + 1)  # the engine's alignment would also look for words
            return Spans(edges[:-1], edges[1:])
        origins = batch.bounds[:-1].repeat(lengths_of(encoded.bounds))
        starts = encoded.alignment.starts + origins
        ends = encoded.alignment.ends + origins
        is_first = self.starts_position(encoded.ids)
        is_last = np.roll(is_first, -1)
        return Spans(starts[is_first], ends[is_last])

    def look_up_rows(self, encoded: Encoded) -> tuple[Ints, Ints]:
        """List the rows of the embedding matrix that a model reads, with the bounds of each text's."""
        if self.hashed_engine is None:
            return encoded.ids, encoded.bounds
        rows, bounds = self.hashed_engine.buckets(encoded.ids)
        if isinstance(self.engine, CharacterEngine):  # each hash has rows of its own
            first_rows = np.arange(self.engine.hashes.num_hashes) * self.embedding_rows
            rows = (rows.reshape(-1, len(first_rows)) + first_rows).ravel()
        return rows, bounds[self.find_position_bounds(encoded)]


def _open_tokenizer(source: Source) -> PreTrainedTokenizerBase:
    if isinstance(source, str | PathLike):
        return load_tokenizer(source)
    if not isinstance(source, BaseTokenizer):
        with suppress(ValueError):  # one that cannot be wrapped is read through its own methods, more slowly
            return SubwordTokenizer.wrap(source)
    return source


def _to_alignment(offsets: list[list[tuple[int, int]]]) -> Alignment:
    table = np.array(list(chain.from_iterable(offsets)), dtype=np.int64).reshape(-1, 2)
    return Alignment(table[:, 0], table[:, 1], np.zeros(len(table), dtype=np.int64))


def open_views(tokenizers: Tokenizers) -> dict[str, TokenizerView]:
    """Open each tokenizer under its name, from specs or from {name: tokenizer or spec}."""
    named = tokenizers if isinstance(tokenizers, Mapping) else name_by_spec(tokenizers)
    if not named:
        raise ValueError("There are no tokenizers to compare.")
    return {str(name): TokenizerView(source) for name, source in named.items()}


def name_by_spec(specs: Spec | Iterable[Spec]) -> dict[str, Spec]:
    """Name each spec by its own text. A spec that is given twice is refused, and so is a loaded tokenizer."""
    if isinstance(specs, str) or not isinstance(specs, Iterable):
        specs = [specs]
    named: dict[str, Spec] = {}
    for spec in specs:
        if not isinstance(spec, str | PathLike):
            raise TypeError("Give specs such as 'trigram', or loaded tokenizers with names: {name: tokenizer}.")
        if str(spec) in named:
            raise ValueError(f"The tokenizer {str(spec)!r} is given twice.")
        named[str(spec)] = spec
    return named
