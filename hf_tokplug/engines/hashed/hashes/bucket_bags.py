"""Hash each word to its bag of buckets. Compiled. `models/embeddings/trigram_hash.py` has the same hash in torch."""

import cython
import numpy as np
from cython import Py_ssize_t, bint, longlong, ulonglong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.hashes.trigram_settings import FIRST_WORD_SEED, SYMBOL_BITS, TrigramHash, polynomial_base
from hf_tokplug.engines.hashed.ids.packed_loops import CodePointRows

if cython.compiled:
    from cython.cimports.hf_tokplug.core.span_table import SpanTable
    from cython.cimports.hf_tokplug.core.splitmix import mix_one
else:
    from hf_tokplug.core.span_table import SpanTable
    from hf_tokplug.core.splitmix import mix_one

_SYMBOL_BITS = cython.declare(cython.int, SYMBOL_BITS)
_SYMBOL_MASK = cython.declare(ulonglong, (1 << SYMBOL_BITS) - 1)
_TRIGRAM_MASK = cython.declare(ulonglong, (1 << 3 * SYMBOL_BITS) - 1)
_FIRST_WORD_SEED = cython.declare(cython.int, FIRST_WORD_SEED)
_NO_BUCKET = cython.declare(cython.int, -1)
# Sorting by rank takes quadratic time, but has no branch to mispredict. Plain Python gains nothing from that.
_MOST_TO_RANK = cython.declare(Py_ssize_t, 128 if cython.compiled else 0)


def hash_strings(words: TextBatch, hashes: TrigramHash) -> tuple[Ints, Ints]:
    """Hash each string of a batch as one word."""
    return hash_words(CodePointRows(words.codes, words.bounds), hashes)


def hash_words(words: CodePointRows, hashes: TrigramHash) -> tuple[Ints, Ints]:
    """Return each word's distinct buckets in rising order, and the bounds of each bag. An empty word has none."""
    codes: cython.const[cython.int][::1] = view(words.codes)
    bounds: cython.const[longlong][:] = view(words.bounds)
    longest: Py_ssize_t = 0
    word: Py_ssize_t
    for word in range(len(bounds) - 1):
        longest = max(longest, bounds[word + 1] - bounds[word])
    hasher: _WordHasher = _WordHasher(hashes, longest)
    all_buckets = np.empty(len(codes) * hasher.num_hashes + len(bounds) * hasher.word_hashes, np.int64)
    all_bounds = np.zeros(len(bounds), np.int64)
    buckets: longlong[::1] = view(all_buckets)
    bag_bounds: longlong[::1] = view(all_bounds)
    table: SpanTable = SpanTable(words.codes, len(bounds))
    first_words: longlong[::1] = view(np.empty(len(bounds), np.int64))  # of each key of the table
    count: Py_ssize_t = 0
    index: Py_ssize_t
    for word in range(len(bounds) - 1):
        known: Py_ssize_t = table.size
        key: Py_ssize_t = table.add(bounds[word], bounds[word + 1])
        if key < known:  # most words are repeats, whose bag is only copied
            earlier: Py_ssize_t = first_words[key]
            for index in range(bag_bounds[earlier], bag_bounds[earlier + 1]):
                buckets[count] = buckets[index]
                count += 1
        else:
            first_words[key] = word
            found: Py_ssize_t = hasher.hash_word(codes, bounds[word], bounds[word + 1])
            count = hasher.write_distinct(found, buckets, count)
        bag_bounds[word + 1] = count
    return all_buckets[:count], all_bounds


@cython.final
@cython.cclass
class _WordHasher:
    """The settings as C values, and room for the buckets of one word."""

    num_buckets: ulonglong
    num_hashes: Py_ssize_t
    cased_hashes: Py_ssize_t
    word_hashes: Py_ssize_t
    edge: ulonglong
    is_polynomial: bint
    bases: cython.const[longlong][::1]
    shifts: cython.const[cython.int][::1]
    position_keys: ulonglong[::1]
    found: cython.int[::1]
    ranked: cython.int[::1]

    def __init__(self, hashes: TrigramHash, longest_word: Py_ssize_t) -> None:
        self.num_buckets = int(hashes.num_buckets)
        self.num_hashes = int(hashes.num_hashes)
        self.cased_hashes = int(hashes.cased_hashes)
        self.word_hashes = int(hashes.word_hashes)
        self.edge = hashes.edge_symbol
        self.is_polynomial = hashes.scheme == "polynomial"
        self.bases = view(np.array([polynomial_base(seed) for seed in range(hashes.num_hashes)], np.int64))
        self.shifts = view(hashes.lower_case_shifts)
        self.position_keys = view(np.empty(longest_word, np.uint64))
        position: Py_ssize_t
        for position in range(longest_word):
            self.position_keys[position] = mix_one(position, 0)
        self.found = view(np.empty(longest_word * self.num_hashes + self.word_hashes, np.int32))
        self.ranked = view(np.empty(_MOST_TO_RANK, np.int32))

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def hash_word(self, codes: cython.const[cython.int][::1], start: Py_ssize_t, end: Py_ssize_t) -> Py_ssize_t:
        """Put the buckets of `codes[start:end]`, repeats too, into `found`. Returns how many there are."""
        if start == end:
            return 0
        cased: ulonglong = self.edge << _SYMBOL_BITS | codes[start]
        lowered: ulonglong = self.edge << _SYMBOL_BITS | self.lower_case(codes[start])
        word_key: ulonglong = 0
        count: Py_ssize_t = 0
        position: Py_ssize_t
        seed: Py_ssize_t
        for position in range(start, end):
            following: ulonglong = codes[position + 1] if position + 1 < end else self.edge
            cased = (cased << _SYMBOL_BITS | following) & _TRIGRAM_MASK
            lowered = (lowered << _SYMBOL_BITS | self.lower_case(following)) & _TRIGRAM_MASK
            for seed in range(self.num_hashes):
                self.found[count] = self.trigram_bucket(cased if seed < self.cased_hashes else lowered, seed)
                count += 1
            if self.word_hashes:
                trigram: ulonglong = cased if self.cased_hashes else lowered
                word_key += mix_one(trigram + self.position_keys[position - start], 0)
        for seed in range(self.word_hashes):
            self.found[count] = self.bucket(word_key, _FIRST_WORD_SEED + seed)
            count += 1
        return count

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def write_distinct(self, found: Py_ssize_t, buckets: longlong[::1], count: Py_ssize_t) -> Py_ssize_t:
        """Write the first `found` buckets, sorted and each once, after the first `count`. Returns the new count."""
        index: Py_ssize_t
        other: Py_ssize_t
        if found > _MOST_TO_RANK:
            for bucket in sorted({self.found[index] for index in range(found)}):
                buckets[count] = bucket
                count += 1
            return count

        # Equal buckets have one rank, so each repeat leaves a gap.
        for index in range(found):
            self.ranked[index] = _NO_BUCKET
        for index in range(found):
            rank: cython.int = 0
            for other in range(found):
                rank += self.found[other] < self.found[index]
            self.ranked[rank] = self.found[index]
        for index in range(found):
            buckets[count] = self.ranked[index]
            count += self.ranked[index] != _NO_BUCKET
        return count

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def lower_case(self, code: ulonglong) -> ulonglong:
        last: ulonglong = len(self.shifts) - 1
        return code + self.shifts[min(code, last)]

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def trigram_bucket(self, trigram: ulonglong, seed: Py_ssize_t) -> cython.int:
        if not self.is_polynomial:
            return self.bucket(trigram, seed)
        before: ulonglong = trigram >> 2 * _SYMBOL_BITS
        middle: ulonglong = trigram >> _SYMBOL_BITS & _SYMBOL_MASK
        after: ulonglong = trigram & _SYMBOL_MASK
        base: ulonglong = self.bases[seed]
        return ((before * base + middle) * base + after) % self.num_buckets

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def bucket(self, key: ulonglong, seed: Py_ssize_t) -> cython.int:
        return (mix_one(key, seed) >> 32) * self.num_buckets >> 32
