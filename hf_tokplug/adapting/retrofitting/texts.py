"""Texts as the student reads them: cut into passages, misspelt, and counted in words."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hf_tokplug.core.ragged import Ints, bounds_of, lengths_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.typos import add_typos
from hf_tokplug.hf.base import recognized_by
from hf_tokplug.hf.trigram import TrigramTokenizer, trigram_engine_of

_TEXTS_AT_ONCE = 4096


def cut_into_passages(texts: list[str], tokenizer: TrigramTokenizer, max_words: int) -> Iterator[str]:
    """A long text is cut into parts, so that all of it is learnt from and a step stays cheap."""
    for text in texts:
        starts = [start for start, _ in tokenizer.pre_tokenizer.spans(text)[max_words::max_words]]
        if not starts:
            yield text
        else:
            for start, end in pairwise([0, *starts, len(text)]):
                yield text[start:end].strip()


def misspell(texts: list[str], tokenizer: TrigramTokenizer, rate: float, seed: int) -> list[str]:
    """Word n of a result is still word n of its text. A text stays clean where a typo would split or remove a word."""
    misspelt = add_typos(texts, rate=rate, seed=seed)
    lines_up = count_words(misspelt, tokenizer) == count_words(texts, tokenizer)
    return [wrong if is_usable else text for text, wrong, is_usable in zip(texts, misspelt, lines_up, strict=True)]


def count_words(texts: list[str], tokenizer: TrigramTokenizer) -> Ints:
    """Count how many positions each text takes, without special tokens around it."""
    engine = trigram_engine_of(tokenizer)
    counts = np.empty(len(texts), dtype=np.int64)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = slice(start, start + _TEXTS_AT_ONCE)
        encoded = engine.encode(TextBatch.of(texts[part]), recognized_by(tokenizer))
        words_before = bounds_of(engine.starts_position(encoded.ids))
        counts[part] = lengths_of(words_before[encoded.bounds])
    return counts
