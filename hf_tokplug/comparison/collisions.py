"""Which characters or words a hashed tokenizer turns into one thing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from hf_tokplug.corpus.reader import read_corpus
from hf_tokplug.hashing.bags import hash_strings
from hf_tokplug.hashing.characters import CharacterHash
from hf_tokplug.hashing.mixing import MAX_BUCKETS, mix
from hf_tokplug.hashing.trigrams import TrigramHash
from hf_tokplug.hf.base import recognized_by
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.hashed import HashedTokenizer, hashed_engine_of
from hf_tokplug.hf.specs import load_tokenizer
from hf_tokplug.hf.trigram import trigram_engine_of
from hf_tokplug.progress import progress_bars
from hf_tokplug.ragged import Ints, bounds_of, unflatten
from hf_tokplug.text.batch import CODE_POINTS, TextBatch, batches_of

_EVERY_HEIGHT_UP_TO = 4096


class Collisions:
    """Of `total` characters or words, the model can tell `distinct` apart.

    `groups` lists those that it cannot, the commonest first, and `counts` says how often each occurs.
    """

    def __init__(self, hashes: CharacterHash | TrigramHash, counts: Mapping[str, int] | None) -> None:
        """Without counts, each code point counts once."""
        self._hash, self._counts = hashes, counts
        self._items = None if counts is None else TextBatch.of(_shortest_first(counts))
        self.total = CODE_POINTS if counts is None else len(counts)

    @cached_property
    def counts(self) -> Mapping[str, int]:
        return dict.fromkeys(map(chr, range(CODE_POINTS)), 1) if self._counts is None else self._counts

    @cached_property
    def distinct(self) -> int:
        return len(self._classes[1])

    @cached_property
    def share(self) -> float:
        """The share of all occurrences that are of a character or word in one of the `groups`."""
        kind, sizes = self._classes
        return float(self._weights[sizes[kind] > 1].sum() / max(self._weights.sum(), 1))

    @cached_property
    def groups(self) -> list[list[str]]:
        kind, sizes = self._classes
        members = np.flatnonzero(sizes[kind] > 1)
        weights, first = self._weights[members], np.full(len(sizes), self.total)
        np.minimum.at(first, kind[members], members)
        group_weights = np.bincount(kind[members], weights)[kind[members]]
        members = members[np.lexsort((-weights, first[kind[members]], -group_weights))]
        names = [chr(index) if self._items is None else self._items.texts[index] for index in members.tolist()]
        return unflatten(names, np.flatnonzero(np.diff(kind[members], prepend=-1, append=-1)))

    @cached_property
    def load(self) -> dict[int, int]:
        """How many rows of the table are read by how many characters or words, from 0 up."""
        loads, rows = np.unique(
            np.unique(self._rows(self._hash, self.total)[0], return_counts=True)[1], return_counts=True
        )
        slices = self._hash.num_hashes if isinstance(self._hash, CharacterHash) else 1
        return {
            0: int(slices * self._hash.num_buckets - rows.sum()),
            **dict(zip(loads.tolist(), rows.tolist(), strict=True)),
        }

    def sweep(self, heights: Iterable[int], hash_counts: Iterable[int] | None = None) -> list[dict[str, Any]]:
        """`distinct` and `share` under other values of `num_buckets` and `num_hashes`."""
        heights, rows = list(heights), []
        for hashes in [
            self._with(height, count) for count in hash_counts or [self._hash.num_hashes] for height in heights
        ]:
            other = Collisions(hashes, self._counts)
            rows.append(
                {
                    "num_buckets": hashes.num_buckets,
                    "num_hashes": hashes.num_hashes,
                    "distinct": other.distinct,
                    "share": other.share,
                }
            )
        return rows

    def smallest_table(self) -> int | None:
        """The least `num_buckets` that tells all apart, or None. Above 4,096 only powers of two are tried.

        A larger table is not always better, so this is no bisection.
        """
        if not self._tells_apart(MAX_BUCKETS):
            return None
        heights = [*range(1, _EVERY_HEIGHT_UP_TO), *(2**power for power in range(12, 31)), MAX_BUCKETS]
        return next(filter(self._tells_apart, heights))

    def __repr__(self) -> str:
        return f"Collisions(total={self.total}, distinct={self.distinct}, share={self.share:.3g})"

    def _with(self, num_buckets: int, num_hashes: int) -> Any:
        hashes = self._hash
        changes = {"num_buckets": num_buckets, "num_hashes": num_hashes}
        if isinstance(hashes, TrigramHash):  # the same share of the hashes reads lower case
            changes["lowercase_hashes"] = hashes.lowercase_hashes * num_hashes // hashes.num_hashes
        return replace(hashes, **changes)  # type: ignore[arg-type]

    def _tells_apart(self, num_buckets: int) -> bool:
        """Most heights fail on a few of the shortest items already, so those are tried first."""
        hashes = self._with(num_buckets, self._hash.num_hashes)
        sizes = sorted({min(size, self.total) for size in (512, 8192, 131_072, self.total)})
        return all(np.diff(np.sort(self._signatures(hashes, size))).all() for size in sizes)

    @cached_property
    def _weights(self) -> Ints:
        if self._items is None:
            return np.ones(CODE_POINTS, dtype=np.int64)
        return np.array([self.counts[item] for item in self._items.texts], dtype=np.int64)

    @cached_property
    def _classes(self) -> tuple[Ints, Ints]:
        """Each item's class of look-alikes, and each class's size."""
        return np.unique(self._signatures(self._hash, self.total), return_inverse=True, return_counts=True)[1:]

    def _signatures(self, hashes: Any, size: int) -> Ints:
        """64 bits for each item's set of rows. Among a million sets, two agree by chance once in 30 million runs."""
        rows, bounds = self._rows(hashes, size)
        return np.diff(bounds_of(mix(rows, 0))[bounds])

    def _rows(self, hashes: Any, size: int) -> tuple[Ints, Ints]:
        """The table rows of the first `size` items, and the bounds of each item's."""
        if isinstance(hashes, TrigramHash) and self._items is not None:
            bounds = self._items.bounds[: size + 1]
            return hash_strings(TextBatch(self._items.joined[: bounds[-1]], bounds), hashes)
        codes = np.arange(size) if self._items is None else self._items.codes[:size].astype(np.int64)
        rows = hashes.of_codes(codes) + np.arange(hashes.num_hashes) * hashes.num_buckets
        return rows.ravel(), np.arange(size + 1) * hashes.num_hashes


def collisions(tokenizer: Any, texts: Any = None) -> Collisions:
    """The collisions among the characters or words of a corpus, or without one among all code points.

    >>> collisions(HashCharTokenizer(scheme="canine"), ["A䁁A"]).groups
    [['A', '䁁']]
    """
    return collisions_of_each([tokenizer], texts)[0]


def collisions_of_each(tokenizers: Sequence[Any], texts: Any) -> list[Collisions]:
    """The corpus is read once."""
    tokenizers = [load_tokenizer(one) if isinstance(one, str | PathLike) else one for one in tokenizers]
    for tokenizer in tokenizers:
        if not isinstance(tokenizer, HashedTokenizer):
            raise ValueError(f"A {type(tokenizer).__name__} has a row for each token, so nothing in it collides.")
        if texts is None and not isinstance(tokenizer, HashCharTokenizer):
            raise ValueError("There is no list of all words, so collisions of trigrams need a corpus.")
    if texts is None:
        return [Collisions(hashed_engine_of(tokenizer).hashes, None) for tokenizer in tokenizers]
    counts: list[Counter[str]] = [Counter() for _ in tokenizers]
    with progress_bars(enabled=True) as bars:
        task = bars.add_task("Reading texts", total=None)
        for batch in batches_of(read_corpus(texts).texts()):
            for tokenizer, so_far in zip(tokenizers, counts, strict=True):
                so_far.update(_hashed_items(tokenizer, batch))
            bars.advance(task, len(batch))
    if not counts[0]:
        raise ValueError("The corpus is empty: it holds no text to look for collisions in.")
    return [
        Collisions(hashed_engine_of(tokenizer).hashes, items)
        for tokenizer, items in zip(tokenizers, counts, strict=True)
    ]


def signed_items(tokenizer: Any, batch: TextBatch) -> Counter[tuple[int, str]]:
    """The counts of a batch's characters or words, each with the signature of its rows."""
    counts = _hashed_items(tokenizer, batch)
    signatures = (
        Collisions(hashed_engine_of(tokenizer).hashes, counts)
        ._signatures(hashed_engine_of(tokenizer).hashes, len(counts))
        .tolist()
    )
    return Counter(
        {(signature, item): counts[item] for signature, item in zip(signatures, _shortest_first(counts), strict=True)}
    )


def _shortest_first(items: Iterable[str]) -> list[str]:
    return sorted(sorted(items), key=len)


def _hashed_items(tokenizer: Any, batch: TextBatch) -> Counter[str]:
    if not isinstance(tokenizer, HashCharTokenizer):
        return Counter(trigram_engine_of(tokenizer).words(batch, recognized_by(tokenizer), with_space=False))
    codes, counts = np.unique(batch.codes, return_counts=True)
    return Counter(dict(zip(map(chr, codes.tolist()), counts.tolist(), strict=True)))
