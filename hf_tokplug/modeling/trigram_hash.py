"""The trigram hash in torch, for ids on a GPU. On a CPU the compiled loops of `hashing` give the same, faster."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hf_tokplug.hashing import packing
from hf_tokplug.hashing.lexicon import Lexicon
from hf_tokplug.hashing.mixing import bucket_of, mix
from hf_tokplug.hashing.trigrams import FIRST_WORD_SEED, SYMBOL_BITS, TrigramHash, polynomial_base
from hf_tokplug.text.tables import lower_case_shifts

_BUCKET_BITS = 31


class Characters(NamedTuple):
    """The characters of some words, end to end. Each tensor is [characters]."""

    codes: Tensor
    word: Tensor
    place: Tensor  # within the word
    is_last: Tensor


class DeviceHasher:
    """Holds the tables of the hash on one device."""

    def __init__(self, hashes: TrigramHash, lexicon: Lexicon, device: torch.device) -> None:
        self._hashes = hashes
        self._vocab_size = lexicon.vocab_size
        self._small_codes = torch.tensor(lexicon.symbols.codes.astype(np.int64), device=device)
        self._small_bounds = torch.tensor(lexicon.symbols.bounds, device=device)
        self._has_space = torch.tensor(lexicon.has_space, device=device)
        self._shifts = torch.tensor(lower_case_shifts(), device=device)

    def read(self, ids: Tensor, starts_word: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The fields of `Bags`. Both arguments are flat."""
        buckets, sizes = self._hash(self._unpack(ids, starts_word))
        first_ids = ids[starts_word]
        is_small = first_ids < self._vocab_size
        after_space = torch.where(is_small, self._has_space[first_ids * is_small], first_ids & packing.AFTER_SPACE != 0)
        return buckets, sizes, after_space

    def _hash(self, characters: Characters) -> tuple[Tensor, Tensor]:
        """Each word's distinct buckets in rising order, and how many it has."""
        hashes = self._hashes
        shifts = self._shifts[characters.codes.clamp(max=len(self._shifts) - 1)]
        cased = self._trigrams(characters.codes, characters)
        lowered = self._trigrams(characters.codes + shifts, characters)

        # Each pair of a word and a bucket is one integer, so that one sort orders them all.
        pairs = []
        for seed in range(hashes.num_hashes):
            trigrams = cased if seed < hashes.cased_hashes else lowered
            pairs.append(characters.word << _BUCKET_BITS | self._trigram_buckets(trigrams, seed))
        keys = _word_keys(cased if hashes.cased_hashes else lowered, characters)
        words = characters.word[characters.is_last]
        for seed in range(FIRST_WORD_SEED, FIRST_WORD_SEED + hashes.word_hashes):
            pairs.append(words << _BUCKET_BITS | bucket_of(keys, seed, hashes.num_buckets))

        ordered = torch.cat(pairs).sort().values
        distinct = ordered[starts_run(ordered)]
        return distinct & (1 << _BUCKET_BITS) - 1, torch.bincount(distinct >> _BUCKET_BITS)

    def _unpack(self, ids: Tensor, starts_word: Tensor) -> Characters:
        is_small = ids < self._vocab_size
        small_ids = ids * is_small
        counts = torch.where(is_small, self._small_bounds.diff()[small_ids], packing.count_slots(ids))
        first_of_id = counts.cumsum(0) - counts

        id_of = torch.repeat_interleave(counts)  # [characters], like all that follows
        position = torch.arange(len(id_of), device=ids.device)
        slot = position - first_of_id[id_of]
        reads_table = is_small[id_of]
        from_table = self._small_codes[self._small_bounds[small_ids[id_of]] + slot * reads_table]
        width = packing.PAYLOAD_BITS // counts[id_of]
        from_id = ids[id_of] >> slot * width & (1 << width) - 1

        word = (starts_word.cumsum(0) - 1)[id_of]
        place = position - first_of_id[starts_word][word]
        return Characters(torch.where(reads_table, from_table, from_id), word, place, is_last=place.roll(-1) == 0)

    def _trigrams(self, codes: Tensor, characters: Characters) -> Tensor:
        """Each character between its two neighbours."""
        before = codes.roll(1).masked_fill(characters.place == 0, self._hashes.edge_symbol)
        after = codes.roll(-1).masked_fill(characters.is_last, self._hashes.edge_symbol)
        return before << 2 * SYMBOL_BITS | codes << SYMBOL_BITS | after

    def _trigram_buckets(self, trigrams: Tensor, seed: int) -> Tensor:
        if self._hashes.scheme == "independent":
            return bucket_of(trigrams, seed, self._hashes.num_buckets)
        symbol_mask = (1 << SYMBOL_BITS) - 1
        before = trigrams >> 2 * SYMBOL_BITS
        middle = trigrams >> SYMBOL_BITS & symbol_mask
        after = trigrams & symbol_mask
        base = polynomial_base(seed)
        return ((before * base + middle) * base + after) % self._hashes.num_buckets


def _word_keys(trigrams: Tensor, characters: Characters) -> Tensor:
    """One key a word: the sum of its trigrams, each mixed with its place in the word."""
    terms = mix(trigrams + mix(characters.place, 0), 0)
    totals = terms.cumsum(0)[characters.is_last]
    return totals.diff(prepend=totals.new_zeros(1))


def starts_run(ordered: Tensor) -> Tensor:
    """Which of these sorted values differ from the one before."""
    is_new = ordered != ordered.roll(1)
    is_new[:1] = True
    return is_new
