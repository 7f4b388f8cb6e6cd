"""The items of a hashed tokenizer, which are its characters or words: counting them, and keeping a bounded sample.

Making a string takes longer than everything else that is done with an item, so items stay in arrays until the end.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hf_tokplug.core.mixing import mix
from hf_tokplug.core.ragged import Ints, bounds_of, indices_in_rows, lengths_of, ranges
from hf_tokplug.core.span_table import count_distinct_spans
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.engines.hashed.ids.packed_ids import word_bounds
from hf_tokplug.engines.hashed.trigrams import TrigramEngine

MAX_SAMPLED_ITEMS = 20_000
_ENCODINGS_PER_ITEM = 2  # a word has one encoding after a space, and another without


class Items(NamedTuple):
    """Each distinct item, by its encoding: a character's code point, or a word's ids."""

    counts: Ints
    keys: Ints  # equal for equal encodings
    signatures: Ints  # equal for equal sets of buckets
    lengths: Ints  # of the encodings
    encodings: Ints  # end to end

    def take(self, indices: Ints) -> "Items":
        """Take the items at these indices."""
        lengths = self.lengths[indices]
        encodings = self.encodings[ranges(bounds_of(self.lengths)[indices], lengths)]
        return Items(self.counts[indices], self.keys[indices], self.signatures[indices], lengths, encodings)

    def decode(self, engine: HashedEngine) -> list[str]:
        """Give each item's character, or its word without the implied space."""
        if not isinstance(engine, TrigramEngine):
            return list(map(chr, self.encodings.tolist()))
        return engine.bare_words(self.encodings, bounds_of(self.lengths))

    def count_strings(self, engine: HashedEngine) -> Counter[str]:
        """Count each character or word, with and without a space before it together."""
        return _add_up(self.decode(engine), self.counts)


def compute_signatures(rows: Ints, bounds: Ints) -> Ints:
    """Hash each set of rows to 64 bits. Among a million sets, two agree by chance once in 30 million runs."""
    return np.diff(bounds_of(mix(rows, 0))[bounds])


def hash_characters(hashes: CharacterHash, codes: Ints) -> tuple[Ints, Ints]:
    """List the embedding rows of these code points, and the bounds of each one's. Each hash has rows of its own."""
    rows = hashes.of_codes(codes.astype(np.int64)) + np.arange(hashes.num_hashes) * hashes.num_buckets
    return rows.ravel(), np.arange(len(codes) + 1) * hashes.num_hashes


def count_items(engine: HashedEngine, batch: TextBatch, ids: Ints) -> tuple[Items, int]:
    """Count the items of a batch that has these ids, and the embedding rows that a model looks up for it.

    Each distinct item is hashed once, however often it occurs.
    """
    if isinstance(engine.hashes, CharacterHash):
        occurrences = np.bincount(batch.codes)
        codes = np.flatnonzero(occurrences)
        signatures = compute_signatures(*hash_characters(engine.hashes, codes))
        positions = int(np.count_nonzero(engine.starts_position(ids)))
        characters = Items(occurrences[codes], codes, signatures, lengths=np.ones_like(codes), encodings=codes)
        return characters, positions * engine.hashes.num_hashes

    bounds = word_bounds(engine.starts_position(ids))
    firsts, counts = count_distinct_spans(ids, bounds[:-1], bounds[1:])
    lengths = bounds[firsts + 1] - bounds[firsts]
    encodings = ids[ranges(bounds[firsts], lengths)]
    encoding_bounds = bounds_of(lengths)
    keys = compute_signatures(encodings + mix(indices_in_rows(encoding_bounds), 0), encoding_bounds)
    rows, row_bounds = engine.buckets(encodings)
    words = Items(counts, keys, compute_signatures(rows, row_bounds), lengths, encodings)
    return words, int(counts @ lengths_of(row_bounds))


def merge_items(parts: list[Items]) -> Items:
    """Add up the counts of equal items, and sort the items by their keys."""
    joined = Items._make(np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(joined.keys)
    keys = joined.keys[order]
    is_edge = np.ones(len(keys) + 1, dtype=bool)
    is_edge[1:-1] = keys[1:] != keys[:-1]
    bounds = np.flatnonzero(is_edge)
    counts = np.diff(bounds_of(joined.counts[order])[bounds])
    return joined.take(order[bounds[:-1]])._replace(counts=counts)


def _add_up(strings: list[str], counts: Ints) -> Counter[str]:
    totals: dict[str, int] = {}
    for string, count in zip(strings, counts.tolist(), strict=True):
        totals[string] = totals.get(string, 0) + count
    return Counter(totals)


@dataclass
class ItemSample:
    """The items with the lowest signatures, so that those that collide are sampled together.

    An item that is in the sample at the end has never left it, so its count is exact.
    """

    parts: list[Items] = field(default_factory=list)

    def __add__(self, other: "ItemSample") -> "ItemSample":
        total = ItemSample(self.parts + other.parts)
        size = sum(len(part.keys) for part in total.parts)
        is_due = size > 3 * _ENCODINGS_PER_ITEM * MAX_SAMPLED_ITEMS  # cutting back at each step would be slow
        return ItemSample([total._keep_lowest()]) if is_due else total

    def counts(self, engine: HashedEngine) -> Counter[str]:
        """At most `MAX_SAMPLED_ITEMS` characters or words, and how often each occurs."""
        if not self.parts:
            return Counter()
        items = self._keep_lowest()
        strings = items.decode(engine)
        counts = _add_up(strings, items.counts)
        if len(counts) <= MAX_SAMPLED_ITEMS:
            return counts
        signature_of = dict(zip(strings, items.signatures.tolist(), strict=True))
        in_order = sorted(zip(signature_of.values(), signature_of, strict=True))
        return Counter({string: counts[string] for _, string in in_order[:MAX_SAMPLED_ITEMS]})

    def _keep_lowest(self) -> Items:
        items = merge_items(self.parts)
        order = np.argsort(items.signatures, kind="stable")  # colliding items stay in the order of their keys
        return items.take(order[: _ENCODINGS_PER_ITEM * MAX_SAMPLED_ITEMS])
