"""Which characters or words a hashed tokenizer turns into one thing."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import product
from os import PathLike
from typing import TypedDict

import numpy as np

from hf_tokplug.comparison.collisions.catalogue import Catalogue, Hashes, resize
from hf_tokplug.comparison.collisions.fewest_buckets import find_fewest_buckets
from hf_tokplug.comparison.counting.items import count_items, merge_items
from hf_tokplug.comparison.counting.long_texts import split_long_text
from hf_tokplug.core.progress import progress_bars
from hf_tokplug.core.ragged import Ints, unflatten
from hf_tokplug.core.text_batch import CODE_POINTS, TextBatch, batches_of
from hf_tokplug.corpus.execution import SHARD_BYTES, Execution
from hf_tokplug.corpus.reader import Corpus, CorpusSource, read_corpus
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.hashed import HashedTokenizer, hashed_engine_of
from hf_tokplug.hf.specs import load_tokenizer
from hf_tokplug.showing.view import Spec, TokenizerView


class SweepRow(TypedDict):
    """`Collisions.distinct` and `Collisions.share` under other settings."""

    num_buckets: int
    num_hashes: int
    distinct: int
    share: float


class Collisions:
    """What a hashed tokenizer confuses among some characters or words. `collisions` makes one.

    Attributes:
        total: How many different characters or words there are.
    """

    def __init__(self, hashes: Hashes, counts: Mapping[str, int] | None) -> None:
        self._hashes = hashes
        self._counts = counts
        self._catalogue = Catalogue(counts)
        self.total = len(self._catalogue)

    @cached_property
    def counts(self) -> Mapping[str, int]:
        """How often each character or word occurs. Without a corpus, each code point counts once."""
        return dict.fromkeys(map(chr, range(CODE_POINTS)), 1) if self._counts is None else self._counts

    @cached_property
    def distinct(self) -> int:
        """How many of them the model can tell apart."""
        _, sizes = self._classes
        return len(sizes)

    @cached_property
    def share(self) -> float:
        """The share of all occurrences that are of a character or word in one of the `groups`."""
        return self._share_that_collides(*self._classes)

    @cached_property
    def groups(self) -> list[list[str]]:
        """The characters or words that are one thing to the model. The commonest group, and member, come first."""
        class_of_item, sizes = self._classes
        members = np.flatnonzero(sizes[class_of_item] > 1)
        if not len(members):
            return []
        classes = class_of_item[members]
        weights = self._weights[members]
        weight_of_class = np.bincount(classes, weights)
        first_of_class = np.full(len(sizes), self.total)
        np.minimum.at(first_of_class, classes, members)
        # The last key counts most. The middle one keeps apart the groups that are equally common.
        order = np.lexsort((-weights, first_of_class[classes], -weight_of_class[classes]))
        bounds = np.flatnonzero(np.diff(classes[order], prepend=-1, append=-1))
        return unflatten([self._catalogue[number] for number in members[order].tolist()], bounds)

    @cached_property
    def load(self) -> dict[int, int]:
        """How many rows of the embedding matrix are read by how many characters or words, from 0 up."""
        rows, _ = self._catalogue.rows(self._hashes, np.arange(self.total))
        _, readers_of_row = np.unique(rows, return_counts=True)
        loads, row_counts = np.unique(readers_of_row, return_counts=True)
        slices = self._hashes.num_hashes if isinstance(self._hashes, CharacterHash) else 1
        unread = int(slices * self._hashes.num_buckets) - len(readers_of_row)
        return {0: unread} | dict(zip(loads.tolist(), row_counts.tolist(), strict=True))

    def sweep(self, num_buckets: Iterable[int], num_hashes: Iterable[int] | None = None) -> list[SweepRow]:
        """Count the collisions of the same characters or words under other settings.

        Args:
            num_buckets: The numbers of buckets to try.
            num_hashes: The numbers of hashes to try with each. By default the tokenizer's own.

        Returns:
            A dict for each combination, with `num_buckets`, `num_hashes`, `distinct` and `share`.

        Raises:
            ValueError: A number is out of range.
        """
        rows = []
        for hash_count, bucket_count in product(num_hashes or [self._hashes.num_hashes], num_buckets):
            hashes = resize(self._hashes, bucket_count, hash_count)
            class_of_item, sizes = self._classify(hashes)
            share = self._share_that_collides(class_of_item, sizes)
            rows.append(
                SweepRow(num_buckets=hashes.num_buckets, num_hashes=hashes.num_hashes, distinct=len(sizes), share=share)
            )
        return rows

    def smallest_table(self) -> int | None:
        """Search for the fewest buckets without a collision. Above 4,096, only powers of two are tried.

        Returns:
            The least `num_buckets` that tells all apart, or None if none does.
        """
        return find_fewest_buckets(self._catalogue, self._hashes)

    def __repr__(self) -> str:
        return f"Collisions(total={self.total}, distinct={self.distinct}, share={self.share:.3g})"

    @cached_property
    def _weights(self) -> Ints:
        if self._catalogue.strings is None:
            return np.ones(self.total, dtype=np.int64)
        return np.fromiter(map(self.counts.__getitem__, self._catalogue.strings), np.int64, self.total)

    @cached_property
    def _classes(self) -> tuple[Ints, Ints]:
        return self._classify(self._hashes)

    def _classify(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """Give each item a class, which it shares with those that it collides with, and give each class's size."""
        signatures = self._catalogue.signatures(hashes, np.arange(self.total))
        _, class_of_item, sizes = np.unique(signatures, return_inverse=True, return_counts=True)
        return class_of_item, sizes

    def _share_that_collides(self, class_of_item: Ints, sizes: Ints) -> float:
        colliding = self._weights[sizes[class_of_item] > 1]
        return float(colliding.sum() / max(self._weights.sum(), 1))


def collisions(
    tokenizer: HashedTokenizer | Spec,
    texts: CorpusSource | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
) -> Collisions:
    """Find the characters or words that a hashed tokenizer cannot tell apart.

    Args:
        tokenizer: A `HashCharTokenizer` or a `TrigramTokenizer`, or its spec.
        texts: Anything that `read_corpus` takes or returns. Without it, the search is among all code points.
        workers: Count in this many local processes.
        scheduler: Count on the Dask cluster at this address.

    Returns:
        The collisions among all characters or words of the corpus.

    Raises:
        FileNotFoundError: A path names nothing.
        ValueError: The tokenizer does not hash, trigrams have no corpus, or the corpus is empty or cannot be read.

    Examples:
        >>> collisions(HashCharTokenizer(scheme="canine"), ["A䁁A"]).groups
        [['A', '䁁']]
    """
    return find_collisions_of_each([tokenizer], texts, Execution(workers, scheduler))[0]


def find_collisions_of_each(
    sources: Iterable[HashedTokenizer | Spec], texts: CorpusSource | None, execution: Execution
) -> list[Collisions]:
    """`collisions` for several tokenizers, in one pass over the corpus."""
    tokenizers = [load_tokenizer(one) if isinstance(one, str | PathLike) else one for one in sources]
    for tokenizer in tokenizers:
        if not isinstance(tokenizer, HashedTokenizer):
            raise ValueError(f"A {type(tokenizer).__name__} has a row for each token, so nothing in it collides.")
        if texts is None and not isinstance(tokenizer, HashCharTokenizer):
            raise ValueError("There is no list of all words, so collisions of trigrams need a corpus.")
    all_hashes = [hashed_engine_of(tokenizer).hashes for tokenizer in tokenizers]
    if texts is None:
        return [Collisions(hashes, None) for hashes in all_hashes]
    counts = _count_corpus(tokenizers, read_corpus(texts), execution)
    return list(map(Collisions, all_hashes, counts))


def _count_corpus(tokenizers: list[HashedTokenizer], corpus: Corpus, execution: Execution) -> list[Counter[str]]:
    totals: list[Counter[str]] = [Counter() for _ in tokenizers]
    with progress_bars(enabled=True) as bars:
        task = bars.add_task("Reading texts", total=None)
        for text_count, counts in execution.map(partial(_count_shard, tokenizers), corpus.shards(SHARD_BYTES)):
            for total, more in zip(totals, counts, strict=True):
                total.update(more)
            bars.advance(task, text_count)
    if not totals[0]:
        raise ValueError("The corpus is empty: it holds no text to look for collisions in.")
    return totals


def _count_shard(tokenizers: list[HashedTokenizer], shard: Corpus) -> tuple[int, list[Counter[str]]]:
    """Count the texts, and each tokenizer's characters or words."""
    texts = list(shard.texts())
    batches = list(batches_of(part for text in texts for part in split_long_text(text)))
    return len(texts), [_count_strings(tokenizer, batches) for tokenizer in tokenizers]


def _count_strings(tokenizer: HashedTokenizer, batches: list[TextBatch]) -> Counter[str]:
    engine = hashed_engine_of(tokenizer)
    view = TokenizerView(tokenizer)
    parts = [count_items(engine, batch, view.encode(batch).ids)[0] for batch in batches]
    return merge_items(parts).count_strings(engine) if parts else Counter()
