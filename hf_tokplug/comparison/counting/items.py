"""The items of a hashed tokenizer, which are its characters or words: counting them, and keeping a bounded sample.

Making a string takes longer than everything else that is done with an item, so items stay in arrays until the end.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hf_tokplug.comparison.counting.loops import count_distinct_spans
from hf_tokplug.core.mixing import mix
from hf_tokplug.core.ragged import Ints, bounds_of, lengths_of, places_of, ranges
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.engines.hashed.ids.packed_ids import word_bounds
from hf_tokplug.engines.hashed.trigrams import TrigramEngine

MAX_SAMPLED_ITEMS = 20_000
_FORMS_OF_AN_ITEM = 2  # a word has other ids after a space


class Items(NamedTuple):
    """An entry for each distinct spelling, which is a character's code point or a word's ids."""

    counts: Ints
    keys: Ints  # equal for equal spellings
    signatures: Ints  # equal for equal rows of the table
    lengths: Ints  # of the spellings
    spellings: Ints  # end to end

    def take(self, entries: Ints) -> "Items":
        """The entries at these indices."""
        lengths = self.lengths[entries]
        spellings = self.spellings[ranges(bounds_of(self.lengths)[entries], lengths)]
        return Items(self.counts[entries], self.keys[entries], self.signatures[entries], lengths, spellings)

    def strings(self, engine: HashedEngine) -> list[str]:
        """Each entry's character, or its word without the implied space."""
        if not isinstance(engine, TrigramEngine):
            return list(map(chr, self.spellings.tolist()))
        return engine.bare_words(self.spellings, bounds_of(self.lengths))

    def by_string(self, engine: HashedEngine) -> Counter[str]:
        """How often each character or word occurs, in either form."""
        return _add_up(self.strings(engine), self.counts)


def signatures_of(rows: Ints, bounds: Ints) -> Ints:
    """64 bits for each set of rows. Among a million sets, two agree by chance once in 30 million runs."""
    return np.diff(bounds_of(mix(rows, 0))[bounds])


def rows_of_characters(hashes: CharacterHash, codes: Ints) -> tuple[Ints, Ints]:
    """The table rows of these code points, and the bounds of each one's. Each hash has rows of its own."""
    rows = hashes.of_codes(codes.astype(np.int64)) + np.arange(hashes.num_hashes) * hashes.num_buckets
    return rows.ravel(), np.arange(len(codes) + 1) * hashes.num_hashes


def count_items(engine: HashedEngine, batch: TextBatch, ids: Ints) -> tuple[Items, int]:
    """The items of a batch that has these ids, and how many table rows a model looks up for it.

    Each distinct item is hashed once, however often it occurs.
    """
    if isinstance(engine.hashes, CharacterHash):
        occurrences = np.bincount(batch.codes)
        codes = np.flatnonzero(occurrences)
        signatures = signatures_of(*rows_of_characters(engine.hashes, codes))
        positions = int(np.count_nonzero(engine.starts_position(ids)))
        characters = Items(occurrences[codes], codes, signatures, lengths=np.ones_like(codes), spellings=codes)
        return characters, positions * engine.hashes.num_hashes

    bounds = word_bounds(engine.starts_position(ids))
    firsts, counts = count_distinct_spans(ids, bounds[:-1], bounds[1:])
    lengths = bounds[firsts + 1] - bounds[firsts]
    spellings = ids[ranges(bounds[firsts], lengths)]
    spelling_bounds = bounds_of(lengths)
    keys = signatures_of(spellings + mix(places_of(spelling_bounds), 0), spelling_bounds)
    rows, row_bounds = engine.buckets(spellings)
    words = Items(counts, keys, signatures_of(rows, row_bounds), lengths, spellings)
    return words, int(counts @ lengths_of(row_bounds))


def merge_items(parts: list[Items]) -> Items:
    """One entry for each key, in the order of the keys, with its counts added up."""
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
    """The items with the lowest signatures, so that look-alikes are sampled together.

    An item that is in the sample at the end has never left it, so its count is exact.
    """

    parts: list[Items] = field(default_factory=list)

    def __add__(self, other: "ItemSample") -> "ItemSample":
        total = ItemSample(self.parts + other.parts)
        entries = sum(len(part.keys) for part in total.parts)
        is_due = entries > 3 * _FORMS_OF_AN_ITEM * MAX_SAMPLED_ITEMS  # cutting back at each step would be slow
        return ItemSample([total._lowest()]) if is_due else total

    def counts(self, engine: HashedEngine) -> Counter[str]:
        """At most `MAX_SAMPLED_ITEMS` characters or words, and how often each occurs."""
        if not self.parts:
            return Counter()
        items = self._lowest()
        strings = items.strings(engine)
        counts = _add_up(strings, items.counts)
        if len(counts) <= MAX_SAMPLED_ITEMS:
            return counts
        signature_of = dict(zip(strings, items.signatures.tolist(), strict=True))
        in_order = sorted(zip(signature_of.values(), signature_of, strict=True))
        return Counter({string: counts[string] for _, string in in_order[:MAX_SAMPLED_ITEMS]})

    def _lowest(self) -> Items:
        items = merge_items(self.parts)
        order = np.argsort(items.signatures, kind="stable")  # look-alikes stay in the order of their keys
        return items.take(order[: _FORMS_OF_AN_ITEM * MAX_SAMPLED_ITEMS])
