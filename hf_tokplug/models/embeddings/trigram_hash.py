"""The trigram hash in torch: for a GPU, `torch.compile` and ONNX. On a CPU the engine's loops give the same."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_tokplug.core.mixing import bucket_of, mix
from hf_tokplug.engines.hashed.hashes.trigram_settings import FIRST_WORD_SEED, SYMBOL_BITS, TrigramHash, polynomial_base
from hf_tokplug.models.embeddings.code_points import Slots
from hf_tokplug.models.scattering import find_run_starts, flag_changes, index_by_slot

_BUCKET_BITS = 31


class Terms(NamedTuple):
    """Pairs of a word and one of its buckets, in rising order. Each tensor is [terms]."""

    words: Tensor
    buckets: Tensor
    is_used: Tensor  # false on repeats, and on the spare terms that keep the shape fixed


class _Characters(NamedTuple):
    """The characters of some words, end to end, and then spare ones. Each tensor is [characters]."""

    codes: Tensor
    word: Tensor
    is_used: Tensor
    is_first: Tensor
    is_last: Tensor


def hash_terms(slots: Slots, word_of_id: Tensor, hashes: TrigramHash, lower_case_shifts: Tensor) -> Terms:
    """Hash each word that has characters. `word_of_id` is flat, and never falls."""
    characters = _compact_characters(slots, word_of_id)
    shifts = lower_case_shifts[characters.codes.clamp(max=lower_case_shifts.shape[0] - 1)]
    cased = _make_trigrams(characters.codes, characters, hashes)
    lowered = _make_trigrams(characters.codes + shifts, characters, hashes)

    # Each pair of a word and a bucket is one integer, so that one sort orders them all. Spare ones are -1.
    word_bits = characters.word << _BUCKET_BITS
    pairs = []
    for seed in range(hashes.num_hashes):
        buckets = _hash_trigrams(cased if seed < hashes.cased_hashes else lowered, seed, hashes)
        pairs.append(torch.where(characters.is_used, word_bits + buckets, -1))
    keys = _compute_word_keys(cased if hashes.cased_hashes else lowered, characters)
    for seed in range(FIRST_WORD_SEED, FIRST_WORD_SEED + hashes.word_hashes):
        buckets = bucket_of(keys, seed, hashes.num_buckets)
        pairs.append(torch.where(characters.is_used & characters.is_last, word_bits + buckets, -1))

    ordered = torch.cat(pairs).sort().values
    is_used = flag_changes(ordered) & (ordered >= 0)
    ordered = ordered.clamp(min=0)
    return Terms(ordered >> _BUCKET_BITS, ordered & (1 << _BUCKET_BITS) - 1, is_used)


def _compact_characters(slots: Slots, word_of_id: Tensor) -> _Characters:
    """Move the used slots to the front, so that a character's neighbours are beside it."""
    in_use = slots.is_used.flatten()
    size = in_use.shape[0]
    chosen = index_by_slot(in_use.cumsum(0) - 1, in_use, size)
    is_used = torch.arange(size, device=in_use.device) < in_use.sum()
    word = torch.where(is_used, word_of_id[chosen // slots.codes.shape[1]], -1)
    is_first = flag_changes(word)
    is_last = torch.cat([is_first[1:], is_first[:1]])
    return _Characters(slots.codes.flatten()[chosen] * is_used, word, is_used, is_first, is_last)


def _make_trigrams(codes: Tensor, characters: _Characters, hashes: TrigramHash) -> Tensor:
    """Pack each character and its two neighbours into one integer."""
    padded = nn.functional.pad(codes, (1, 1))
    before = padded[:-2].masked_fill(characters.is_first, hashes.edge_symbol)
    after = padded[2:].masked_fill(characters.is_last, hashes.edge_symbol)
    return before << 2 * SYMBOL_BITS | codes << SYMBOL_BITS | after


def _hash_trigrams(trigrams: Tensor, seed: int, hashes: TrigramHash) -> Tensor:
    if hashes.scheme != "polynomial":
        return bucket_of(trigrams, seed, hashes.num_buckets)
    symbol_mask = (1 << SYMBOL_BITS) - 1
    before = trigrams >> 2 * SYMBOL_BITS
    middle = trigrams >> SYMBOL_BITS & symbol_mask
    after = trigrams & symbol_mask
    base = polynomial_base(seed)
    return ((before * base + middle) * base + after) % hashes.num_buckets


def _compute_word_keys(trigrams: Tensor, characters: _Characters) -> Tensor:
    """Compute each word's key at its last character: the sum of its trigrams, each mixed with its index."""
    first = find_run_starts(characters.is_first)
    index_in_word = torch.arange(first.shape[0], device=first.device) - first
    terms = mix(trigrams + mix(index_in_word, 0), 0)
    totals = terms.cumsum(0)
    return totals - (totals - terms)[first]
