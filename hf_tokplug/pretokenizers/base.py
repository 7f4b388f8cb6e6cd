"""What every pre-tokenizer offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeAlias

import numpy as np

from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.ragged import Ints, flatten, lengths_of
from hf_tokplug.core.text_batch import TextBatch

Span: TypeAlias = tuple[int, int]
Settings: TypeAlias = JsonObject


class PreTokenizer(ABC):
    """Finds the words of a text. Spans are in order, not empty, and do not overlap.

    A subclass writes `split`. Its constructor takes the spec as its name, and any `settings()` as keywords.
    """

    name: str
    packages: tuple[str, ...] = ()  # the other packages whose code does the splitting
    # Whether it is slow, and splits each chunk between white space on its own, so that a cache of chunks pays.
    caches_well = False

    @abstractmethod
    def split(self, batch: TextBatch) -> tuple[Ints, Ints]:
        """Return the starts and ends of all words, as indices into `batch.joined`."""

    def mark(self, batch: TextBatch) -> bytearray:
        """Return one byte for each character, which is not 0 where a word or a gap between words starts."""
        starts, ends = self.split(batch)
        is_edge = batch.edges()
        is_edge[starts] = True
        is_edge[ends] = True
        return bytearray(is_edge[:-1])

    def find_space_tokens(self, batch: TextBatch) -> tuple[Ints, Ints]:
        """Return the same for white space that the library lists among its tokens, as spaCy does.

        Such a token is no boundary, so a model keeps its "Ġ" on the next word. It only takes up a word id.
        """
        return np.zeros(0, np.int64), np.zeros(0, np.int64)

    def spans(self, text: str) -> list[Span]:
        """Find the words of one text.

        Args:
            text: Any string.

        Returns:
            The (start, end) of each word, which a subword tokenizer's `word_ids()` index. For spaCy these are the
            tokens of the `Doc`, so extra white space is among them.

        Raises:
            TypeError: The text is not a string.
            ValueError: The library or plug-in behind it rewrote the text, or gave spans that do not fit it.

        Examples:
            >>> from hf_tokplug import get_pre_tokenizer
            >>> get_pre_tokenizer("unicode").spans("Hi, you")
            [(0, 2), (2, 3), (4, 7)]
        """
        batch = TextBatch.of([text])
        starts, ends = np.hstack([self.split(batch), self.find_space_tokens(batch)]).tolist()
        return sorted(zip(starts, ends, strict=True))

    def settings(self) -> Settings:
        """Return all that is needed beside the name to split alike after loading, as JSON values."""
        return {}

    def to_dict(self) -> Settings:
        """Describe this pre-tokenizer in JSON values.

        Returns:
            Its "name" and its "settings". `get_pre_tokenizer` builds the same pre-tokenizer from this dict.
        """
        return {"name": self.name, "settings": self.settings()}

    def __reduce__(self) -> tuple[object, ...]:
        # Live spaCy and nltk objects change as they are used, which would change a dataset's fingerprint.
        return _unpickle, (type(self), self.name, self.settings())

    def __repr__(self) -> str:
        return f"<pre-tokenizer {self.name}>"


def _unpickle(kind: Callable[..., PreTokenizer], name: str, settings: Settings) -> PreTokenizer:
    return kind(name, **settings)


def split_each(batch: TextBatch, spans_of: Callable[[str], Iterable[Span]]) -> tuple[Ints, Ints]:
    """Do `PreTokenizer.split` with a library that takes one text at a time."""
    edges_of_texts = [list(chain.from_iterable(spans_of(text))) for text in batch.texts]
    edges, bounds = flatten(edges_of_texts)
    edges += np.repeat(batch.bounds[:-1], lengths_of(bounds))
    return edges[0::2], edges[1::2]


def find_words(words: Iterable[str], text: str) -> list[Span]:
    """Find the spans of words that a library returned as strings. White space is no word."""
    spans = []
    end = 0
    for word in filter(None, map(str.strip, words)):
        start = text.find(word, end)
        if start < 0:
            raise ValueError(f"The pre-tokenizer rewrote the text: {word!r} is not in {text[end : end + 60]!r}.")
        end = start + len(word)
        spans.append((start, end))
    return spans
