"""BPE that takes the longest entry first instead of replaying its merges."""

from functools import cached_property
from itertools import groupby

import numpy as np
from tokenizers import Tokenizer

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.engines.subwords.rust_model import RustModel
from hf_tokplug.ragged import bounds_of

END_OF_WORD = "</w>"


class LongestMatchModel(RustModel):
    """Rust finds the words and the added tokens. It cannot match against an end-of-word suffix, so Python does."""

    file_key = "longest_match_model"

    @cached_property
    def _longest_entry(self) -> int:
        return max(map(len, self.vocabulary()))

    def _run(self, tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
        added, unknown = self.added_tokens.keys(), self.id_of(self.tokenizer.model.unk_token)
        rows = []
        for text, encoding in zip(texts, tokenizer.encode_batch(texts, add_special_tokens=False), strict=True):
            row = []
            by_merges = zip(encoding.word_ids, encoding.ids, encoding.offsets, strict=True)
            for word, group in groupby(by_merges, key=lambda token: token[0]):
                _, ids, spans = zip(*group, strict=True)
                if len(ids) == 1 and ids[0] in added:
                    row.append((ids[0], *spans[0], word))
                    continue
                for index, start, end in self._match(tokenizer, text, spans[0][0], spans[-1][1]):
                    row.append((unknown if index is None else index, start, end, word))
            rows.append(row)
        all_ids, *alignment = np.array([token for row in rows for token in row], dtype=np.int64).reshape(-1, 4).T
        return Encoded(all_ids, bounds_of(list(map(len, rows))), lambda: Alignment(*alignment))

    def _match(self, tokenizer: Tokenizer, text: str, start: int, stop: int) -> list[tuple[int | None, int, int]]:
        id_of, tokens = tokenizer.model.token_to_id, []
        while start < stop:
            for end in range(min(stop, start + self._longest_entry), start, -1):
                if (index := id_of(text[start:end] + END_OF_WORD * (end == stop))) is not None:
                    break
            tokens.append((index, start, end))
            start = end
        return tokens
