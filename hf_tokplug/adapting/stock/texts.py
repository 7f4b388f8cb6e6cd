"""One pass over the user's texts, which keeps a sample of them for the later stages."""

import heapq
import random
import re
from collections.abc import Iterator

from rich.progress import Progress

from hf_tokplug.adapting.stock.vocabulary import Vocabulary
from hf_tokplug.core.text_batch import batches_of
from hf_tokplug.corpus.reader import CorpusSource, read_corpus

# A long text is sampled in stretches, which end before white space where there is any.
_STRETCH = re.compile(r".{1,4096}(?=\s|\Z)|.{4096}", re.DOTALL)


class TextPass:
    """Gives the texts in batches, and draws its sample while they pass."""

    def __init__(self, texts: CorpusSource, sample_size: int, seed: int, also_lowered: bool = False) -> None:
        """`also_lowered` adds each text in lower case, for a model that may get it so."""
        self._also_lowered = also_lowered
        self._corpus = read_corpus(texts)
        self._sample_size = sample_size
        self._random = random.Random(seed)
        self._drawn: list[tuple[float, str]] = []  # the texts that have drawn the lowest numbers so far

    def batches(self, bars: Progress) -> Iterator[list[str]]:
        """All the texts, or a ValueError if there is none."""
        task = bars.add_task("Reading", total=None)
        for batch in batches_of(self._corpus.texts()):
            texts = [text for text in batch.texts if text.strip()]
            if self._also_lowered:
                texts += [text.lower() for text in texts]
            drawn = [(self._random.random(), stretch) for text in texts for stretch in _STRETCH.findall(text)]
            self._drawn = heapq.nsmallest(self._sample_size, self._drawn + drawn)
            bars.advance(task, len(batch))
            yield texts
        bars.remove_task(task)
        if not self.sample:
            raise ValueError("The corpus is empty: it holds no text.")

    @property
    def sample(self) -> list[str]:
        """Some of the texts that have been read, or stretches of long ones, in random order."""
        return [text for _, text in self._drawn]

    def read_sample(self, bars: Progress) -> list[str]:
        """Read all the texts, only for their sample."""
        for _ in self.batches(bars):
            pass
        return self.sample


def ids_of(texts: list[str], vocabulary: Vocabulary, with_special_tokens: bool = False) -> list[list[int]]:
    """Each text's ids."""
    encodings = vocabulary.tokenizer.encode_batch_fast(texts, add_special_tokens=with_special_tokens)
    return [encoding.ids for encoding in encodings]


def mean_length(rows: list[list[int]]) -> float:
    return sum(map(len, rows)) / len(rows)
