"""A tokenizer under comparison. The metrics see every kind of tokenizer through this one class."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.engines.hashed import HashedEngine
from hf_tokplug.hf.base import BaseTokenizer, engine_of, recognized_by
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.hashed import HashedTokenizer
from hf_tokplug.hf.specs import load_tokenizer
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.ragged import Flags, Ints, bounds_of, flatten, unflatten
from hf_tokplug.text.batch import TextBatch


class Subject:
    def __init__(self, tokenizer: Any) -> None:
        if isinstance(tokenizer, str | PathLike):
            tokenizer = load_tokenizer(tokenizer)
        elif not isinstance(tokenizer, BaseTokenizer):
            with suppress(ValueError):  # one that cannot be wrapped is measured through its own methods, more slowly
                tokenizer = SubwordTokenizer.wrap(tokenizer)
        self.tokenizer = tokenizer
        self.is_hashed = isinstance(tokenizer, HashedTokenizer)
        self.has_offsets = tokenizer.is_fast
        self.table_rows = tokenizer.num_buckets if self.is_hashed else len(tokenizer)
        self.special_count = tokenizer.num_special_tokens_to_add()
        self.engine = engine_of(tokenizer) if isinstance(tokenizer, BaseTokenizer) else None
        has_unknown = self.engine is None or self.engine.has_unknown
        self.unknown_id = tokenizer.unk_token_id if has_unknown else None

    def encode(self, batch: TextBatch) -> Encoded:
        """Without the template's special tokens."""
        if self.engine is not None:
            return self.engine.encode(batch, recognized_by(self.tokenizer), aligned=True)
        options = {"add_special_tokens": False, "return_offsets_mapping": self.has_offsets, "verbose": False}
        output = self.tokenizer(batch.texts, **options)

        def align() -> Alignment:
            starts, ends = np.array(list(chain(*output["offset_mapping"])), dtype=np.int64).reshape(-1, 2).T
            return Alignment(starts, ends, np.zeros_like(starts))

        return Encoded(*flatten(output["input_ids"]), align)

    def decode(self, encoded: Encoded) -> list[str]:
        if self.engine is not None:
            return self.engine.decode(encoded.ids, encoded.bounds, skip_special_tokens=False)
        rows = unflatten(encoded.ids.tolist(), encoded.bounds)
        return [self.tokenizer.decode(row, clean_up_tokenization_spaces=False) for row in rows]

    def rows_read(self, encoded: Encoded) -> tuple[Ints, Ints]:
        """The table rows that a model looks up, and the bounds of each text's."""
        if not isinstance(self.engine, HashedEngine):
            return encoded.ids, encoded.bounds
        buckets, bounds = self.engine.buckets(encoded.ids)
        if isinstance(self.tokenizer, HashCharTokenizer):  # each hash has rows of its own
            buckets = buckets + np.arange(len(buckets)) % self.tokenizer.num_hashes * self.table_rows
        positions_before = bounds_of(self.starts_position(encoded.ids))
        return buckets, bounds[positions_before[encoded.bounds]]

    def starts_position(self, ids: Ints) -> Flags:
        """Which ids start a position of a model's input."""
        return np.ones(len(ids), dtype=bool) if self.engine is None else self.engine.starts_position(ids)


def subjects_of(tokenizers: Any) -> dict[str, Subject]:
    """From {name: tokenizer or spec}, or from specs."""
    if isinstance(tokenizers, str | PathLike):
        tokenizers = [tokenizers]
    if not isinstance(tokenizers, Mapping):
        specs = list(tokenizers) if isinstance(tokenizers, Iterable) and not callable(tokenizers) else [tokenizers]
        if not all(isinstance(spec, str | PathLike) for spec in specs):
            raise TypeError("Give specs such as 'trigram', or loaded tokenizers with names: {name: tokenizer}.")
        if twice := [spec for spec, count in Counter(map(str, specs)).items() if count > 1]:
            raise ValueError(f"The tokenizer {twice[0]!r} is given twice.")
        tokenizers = {str(spec): spec for spec in specs}
    if not tokenizers:
        raise ValueError("There are no tokenizers to compare.")
    return {str(name): Subject(tokenizer) for name, tokenizer in tokenizers.items()}
