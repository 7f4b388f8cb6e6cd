"""A batch of texts as one string, so that one loop can pass over all of them at once."""

import codecs
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from operator import length_hint

import numpy as np

from hf_tokplug.core.ragged import Flags, Ints, unflatten
from hf_tokplug.core.texts import batch_by_size, without_surrogates
from hf_tokplug.core.validation import several_texts

CODE_POINTS = 0x110000
BATCH_CHARACTERS = 2**18
_CODE = np.dtype("<i4")
_BOUND = np.dtype(np.int64)
_ONLY_STR = frozenset([str])


def to_codes(text: str) -> Ints:
    return np.frombuffer(codecs.utf_32_le_encode(text)[0], _CODE)


def from_codes(codes: Ints) -> str:
    return without_surrogates(codes.astype(_CODE, copy=False).tobytes().decode("utf-32-le", "surrogatepass"))


def _to_exact_str(text: object) -> str:
    """Copy the characters of a subclass of `str`, and refuse any other type.

    The compiled loops trust a batch's bounds. A subclass's `__len__` may count something else, such as bytes.
    """
    if not isinstance(text, str):
        raise TypeError(f"A text must be a str, not {type(text).__name__}: {text!r:.60}")
    return str.__str__(text)


class TextBatch:
    """Texts end to end. Text `i` is `joined[bounds[i] : bounds[i + 1]]`, and no lone surrogate is left."""

    def __init__(self, joined: str, bounds: Ints) -> None:
        self.joined = joined
        self.bounds = bounds
        self._codes: Ints | None = None

    @classmethod
    def of(cls, texts: Iterable[str]) -> "TextBatch":
        texts = list(several_texts(texts))
        if not _ONLY_STR.issuperset(map(type, texts)):
            texts = list(map(_to_exact_str, texts))
        joined = "".join(texts)
        ends = accumulate(map(len, texts), initial=0)
        return cls._without_surrogates(joined, np.fromiter(ends, _BOUND, len(texts) + 1), texts)

    @classmethod
    def of_one(cls, text: str) -> "TextBatch":
        if type(text) is not str:
            text = _to_exact_str(text)
        return cls._without_surrogates(text, np.array([0, len(text)], _BOUND), [text])

    @classmethod
    def _without_surrogates(cls, joined: str, bounds: Ints, texts: list[str]) -> "TextBatch":
        batch = cls(joined, bounds)
        if not joined.isascii():
            try:
                batch._codes = to_codes(joined)  # the quickest check, whose result most callers want too
            except UnicodeEncodeError:
                return cls(without_surrogates(joined), bounds)
        batch.texts = texts
        return batch

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def texts(self) -> list[str]:
        return unflatten(self.joined, self.bounds)

    @property
    def codes(self) -> Ints:
        if self._codes is None:  # a cached_property takes a lock, which one short text would notice
            self._codes = to_codes(self.joined)
        return self._codes

    def edges(self) -> Flags:
        """Make an array with a flag before each character and after the last, set where a text starts or ends."""
        edges = np.zeros(len(self.joined) + 1, dtype=bool)
        edges[self.bounds] = True
        return edges


def batches_of(texts: Iterable[str], characters: int = BATCH_CHARACTERS) -> Iterator[TextBatch]:
    """Read texts once, in batches of about this many characters, so that memory stays flat."""
    # length_hint takes any object, so that TextBatch is the one to name a wrong type.
    return map(TextBatch.of, batch_by_size(several_texts(texts), characters, length_hint))
