"""From trigram ids to each word's bag of buckets, and to the sum of those rows of the embedding matrix."""

from typing import NamedTuple

import torch
from torch import Tensor

from hf_tokplug.core.ragged import Flags, Ints, lengths_of, rows_of
from hf_tokplug.engines.hashed.hashes.bucket_bags import hash_words
from hf_tokplug.engines.hashed.hashes.trigram_settings import TrigramHash
from hf_tokplug.engines.hashed.ids import byte_ids, byte_loops, packed_ids
from hf_tokplug.engines.hashed.ids.packed_loops import unpack
from hf_tokplug.engines.hashed.lexicon import Lexicon
from hf_tokplug.models.embeddings.code_points import read_bytes, read_packed
from hf_tokplug.models.embeddings.row_sums import RowSums
from hf_tokplug.models.embeddings.trigram_hash import Terms, hash_terms
from hf_tokplug.models.scattering import flag_changes

SCALINGS = {"sum": 0.0, "sqrt": 0.5, "mean": 1.0}  # the power of its size that a bag is divided by


class Bags(NamedTuple):
    """Each word's distinct buckets, end to end."""

    buckets: Tensor  # [buckets]
    words: Tensor  # [buckets]: the word that each belongs to
    sizes: Tensor  # [words]
    after_space: Tensor  # [words]
    is_used: Tensor | None = None  # [buckets], where a compiled graph has spare ones to keep its shapes fixed

    def sum(self, matrix: Tensor, scaling: str) -> Tensor:
        """Add up each word's rows of the matrix, and scale the sum. The result is [words, width]."""
        if torch.compiler.is_compiling():
            sums = self._add_up_in_graph(matrix)
        else:
            sums = RowSums(self.buckets, self.sizes).of(matrix)
        if scaling == "sum":
            return sums
        scales = self.sizes.clamp(min=1).float() ** -SCALINGS[scaling]
        return sums.mul_(scales.to(sums.dtype)[:, None])

    def select(self, words: Tensor) -> "Bags":
        """Select the bags of these words."""
        sizes = self.sizes[words]
        word_of_bucket = torch.repeat_interleave(sizes)
        moves = self.sizes.cumsum(0)[words] - sizes.cumsum(0)
        chosen = torch.arange(len(word_of_bucket), device=words.device) + moves[word_of_bucket]
        return Bags(self.buckets[chosen], word_of_bucket, sizes, self.after_space[words])

    def to(self, device: torch.device) -> "Bags":
        """Copy the bags to another device."""
        return Bags(*[part.to(device) for part in self if part is not None])

    def _add_up_in_graph(self, matrix: Tensor) -> Tensor:
        """Add up without `embedding_bag`, which ONNX would run as a loop. A compiler fuses these steps."""
        rows = torch.nn.functional.embedding(self.buckets, matrix)
        if self.is_used is not None:
            rows = rows * self.is_used[:, None]
        words = self.words[:, None].expand_as(rows)
        return rows.new_zeros(self.sizes.shape[0], matrix.shape[1]).scatter_add(0, words, rows)


class _Tables(NamedTuple):
    vocabulary_bags: Bags
    lower_case_shifts: Tensor
    implies_space: Tensor

    def to(self, device: torch.device) -> "_Tables":
        return _Tables(*[table.to(device) for table in self])


class BagReader:
    """Hashes the words that ids encode.

    It holds lookup tables, yet it is not a module with buffers. When transformers loads a model, it leaves
    uninitialised memory in any buffer that the checkpoint does not hold.
    """

    def __init__(self, hashes: TrigramHash, lexicon: Lexicon) -> None:
        self.hashes = hashes
        self.lexicon = lexicon
        with torch.inference_mode(False):  # a tensor made in inference mode could never be used in training
            buckets, bounds = hash_words(lexicon.symbols, hashes)
            vocabulary_bags = _as_bags(buckets, bounds, lexicon.has_space)
            self._on_cpu = _Tables(
                vocabulary_bags, *map(torch.from_numpy, (hashes.lower_case_shifts, byte_ids.implies_space()))
            )
        self._on_devices: dict[torch.device, _Tables] = {}

    def read(self, ids: Tensor, starts_word: Tensor) -> Bags:
        """Hash each word with the compiled loops. Both arguments are flat."""
        flat_ids = ids.cpu().numpy()
        bounds = packed_ids.word_bounds(starts_word.cpu().numpy())
        first_ids = flat_ids[bounds[:-1]]
        if self.lexicon.spelling == "bytes":
            words, after_space = byte_loops.read_words(flat_ids, bounds, self.lexicon.symbols, with_spaces=False)
            after_space |= self.lexicon.has_space[first_ids]
        else:
            words = unpack(flat_ids, bounds, self.lexicon.symbols, with_spaces=False)
            after_space = self.lexicon.follows_space(first_ids)
        return _as_bags(*hash_words(words, self.hashes), after_space).to(ids.device)

    def read_in_torch(self, ids: Tensor, starts_word: Tensor) -> Bags:
        """Hash each word in torch, on the ids' own device.

        To keep the shape fixed there are as many bags as ids. Those of reserved ids and of the lexicon are empty.
        """
        tables = self._get_tables(ids.device)
        is_packed = self.lexicon.spelling == "packed"
        slots = read_packed(ids) if is_packed else read_bytes(ids, starts_word, tables.implies_space)
        word_of_id = starts_word.cumsum(0) - 1
        terms = hash_terms(slots, word_of_id, self.hashes, tables.lower_case_shifts)
        sizes = torch.zeros_like(ids).scatter_add(0, terms.words, terms.is_used.long())
        spaces = torch.zeros_like(ids).scatter_add(0, word_of_id, slots.is_space.long())
        return _drop_spare_terms(terms, sizes, spaces > 0)

    def get_vocabulary_bags(self, device: torch.device) -> Bags:
        """Get the bags of all ids below the lexicon's `vocab_size`. A byte's is empty."""
        return self._get_tables(device).vocabulary_bags

    def _get_tables(self, device: torch.device) -> _Tables:
        if device in self._on_devices:
            return self._on_devices[device]
        if torch.compiler.is_compiling():  # a traced tensor has no values, so it must not be cached
            return self._on_cpu.to(device)
        with torch.inference_mode(False):  # as in the constructor
            return self._on_devices.setdefault(device, self._on_cpu.to(device))


def _as_bags(buckets: Ints, bounds: Ints, after_space: Flags) -> Bags:
    return Bags(*map(torch.from_numpy, (buckets, rows_of(bounds), lengths_of(bounds), after_space)))


def _drop_spare_terms(terms: Terms, sizes: Tensor, after_space: Tensor) -> Bags:
    """Drop the unused terms, except under `torch.compile`, which cannot follow a shape that depends on values."""
    if torch.compiler.is_compiling() and not torch.compiler.is_exporting():
        return Bags(terms.buckets, terms.words, sizes, after_space, terms.is_used)
    return Bags(terms.buckets[terms.is_used], terms.words[terms.is_used], sizes, after_space)


def deduplicate_words(ids: Tensor, starts_word: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Drop the repeats of words that take one id, so that each is hashed and summed only once.

    Returns the flat ids that are left, the flags on their words' first ids, and for each given id the index of its word
    among those.
    """
    is_whole = starts_word & starts_word.roll(-1)
    # Not torch.unique, whose inverse has been wrong for large int64 on Apple's MPS.
    ordered, order = ids[is_whole].sort()
    is_new = flag_changes(ordered)
    distinct = ordered[is_new]
    word_of_whole = torch.empty_like(order)
    word_of_whole[order] = is_new.cumsum(0) - 1

    long_starts = starts_word[~is_whole]
    word_of_id = torch.empty_like(ids)
    word_of_id[is_whole] = word_of_whole
    word_of_id[~is_whole] = len(distinct) + long_starts.cumsum(0) - 1
    kept_starts = torch.cat([torch.ones_like(distinct, dtype=torch.bool), long_starts])
    return torch.cat([distinct, ids[~is_whole]]), kept_starts, word_of_id
