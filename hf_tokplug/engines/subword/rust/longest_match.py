"""BPE that takes the longest token first instead of replaying its merges."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.ragged import bounds_of
from hf_tokplug.engines.subword.rust.encoder import Purpose, RustEncoder
from hf_tokplug.engines.subword.rust.model import RustModel

END_OF_WORD = "</w>"


class _Token(NamedTuple):
    id: int
    start: int
    end: int
    word: int


class LongestMatchModel(RustModel):
    file_key = "longest_match_model"

    @property
    def algorithm(self) -> str:
        return "longest-match BPE"

    @cached_property
    def encoder(self) -> RustEncoder:
        return _LongestMatchEncoder(self.tokenizer, self.added_tokens, self.sampling, self._compiler)


class _LongestMatchEncoder(RustEncoder):
    """Rust finds the words and the added tokens. It cannot match against an end-of-word suffix, so Python does."""

    @cached_property
    def _max_token_length(self) -> int:
        return max(map(len, self.tokenizer.get_vocab(with_added_tokens=False)))

    @cached_property
    def _unknown_id(self) -> int:
        return self.tokenizer.token_to_id(self.tokenizer.model.unk_token)

    def _compile(self, recognize: Recognize, purpose: Purpose) -> None:
        return None

    def _run_variant(self, tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
        encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
        rows = [list(self._rematch(tokenizer, *pair)) for pair in zip(texts, encodings, strict=True)]
        tokens = np.array([token for row in rows for token in row], dtype=np.int64)
        ids, starts, ends, words = tokens.reshape(-1, len(_Token._fields)).T
        return Encoded(ids, bounds_of(list(map(len, rows))), lambda: Alignment(starts, ends, words))

    def _rematch(self, tokenizer: Tokenizer, text: str, by_merges: Encoding) -> Iterator[_Token]:
        """Split each word of an encoding anew, unless it is an added token."""
        ids = by_merges.ids
        offsets = by_merges.offsets
        for word, group in groupby(range(len(ids)), key=by_merges.word_ids.__getitem__):
            indexes = list(group)
            start = offsets[indexes[0]][0]
            end = offsets[indexes[-1]][1]
            if len(indexes) == 1 and ids[indexes[0]] in self.added_tokens:
                yield _Token(ids[indexes[0]], start, end, word)
            else:
                yield from self._match(tokenizer, text, start, end, word)

    def _match(self, tokenizer: Tokenizer, text: str, start: int, word_end: int, word: int) -> Iterator[_Token]:
        id_of = tokenizer.model.token_to_id
        while start < word_end:
            furthest = min(word_end, start + self._max_token_length)
            for end in range(furthest, start, -1):
                suffix = END_OF_WORD if end == word_end else ""
                index = id_of(text[start:end] + suffix)
                if index is not None:
                    break
            yield _Token(self._unknown_id if index is None else index, start, end, word)
            start = end
