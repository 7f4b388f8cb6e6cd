"""The user's texts: which to learn from, which to hold out, and how to batch them."""

import random
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hf_tokplug.core.ragged import Ints, bounds_of, lengths_of
from hf_tokplug.core.text_batch import TextBatch, without_surrogates
from hf_tokplug.core.typos import add_typos
from hf_tokplug.corpus.reader import CorpusSource, read_corpus
from hf_tokplug.hf.base import recognized_by
from hf_tokplug.hf.trigram import TrigramTokenizer, trigram_engine_of

MIN_TEXTS = 16
MAX_TEXTS = 100_000
MAX_HELD_OUT = 500
_TEXTS_AT_ONCE = 4096


def split_texts(
    texts: CorpusSource, eval_texts: CorpusSource | None, generator: random.Random
) -> tuple[list[str], list[str]]:
    """Texts to learn from, shuffled, and held-out texts. No text is in both."""
    training = _distinct(texts)
    generator.shuffle(training)
    if eval_texts is None:
        tenth = max(len(training) // 10, 2)
        held_out = training[: min(tenth, MAX_HELD_OUT)]
    else:
        held_out = _distinct(eval_texts)
        if not held_out:
            raise ValueError("eval_texts holds no text. Leave it out to hold out some of the texts.")
    unseen = set(held_out)
    training = [text for text in training if text not in unseen]
    if len(training) < MIN_TEXTS:
        raise ValueError(
            f"Too little text: retrofit needs at least {MIN_TEXTS} different texts beside the held-out ones, and has "
            f"{len(training)}. A few thousand sentences are a good amount."
        )
    return training[:MAX_TEXTS], held_out


def passages(texts: list[str], tokenizer: TrigramTokenizer, max_words: int) -> Iterator[str]:
    """A long text is cut into parts, so that all of it is learnt from and a step stays cheap."""
    for text in texts:
        starts = [start for start, _ in tokenizer.pre_tokenizer.spans(text)[max_words::max_words]]
        if not starts:
            yield text
        else:
            for start, end in pairwise([0, *starts, len(text)]):
                yield text[start:end].strip()


def batches_by_length(texts: list[str], tokenizer: TrigramTokenizer, size: int) -> list[list[str]]:
    """Texts of like length go together: in a random batch most positions would be padding."""
    ordered = [texts[index] for index in count_words(texts, tokenizer).argsort(kind="stable")]
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def misspell(texts: list[str], tokenizer: TrigramTokenizer, rate: float, seed: int) -> list[str]:
    """Word n of a result is still word n of its text. A text stays clean where a typo would split or remove a word."""
    misspelt = add_typos(texts, rate=rate, seed=seed)
    lines_up = count_words(misspelt, tokenizer) == count_words(texts, tokenizer)
    return [wrong if is_usable else text for text, wrong, is_usable in zip(texts, misspelt, lines_up, strict=True)]


def count_words(texts: list[str], tokenizer: TrigramTokenizer) -> Ints:
    """How many positions each text takes, without special tokens around it."""
    engine = trigram_engine_of(tokenizer)
    counts = np.empty(len(texts), dtype=np.int64)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = slice(start, start + _TEXTS_AT_ONCE)
        encoded = engine.encode(TextBatch.of(texts[part]), recognized_by(tokenizer))
        words_before = bounds_of(engine.starts_position(encoded.ids))
        counts[part] = lengths_of(words_before[encoded.bounds])
    return counts


def _distinct(source: CorpusSource) -> list[str]:
    return list(dict.fromkeys(map(without_surrogates, read_corpus(source).texts())))
