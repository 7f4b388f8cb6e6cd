"""From trigram ids to bags of table rows, on the ids' own device."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from hf_tokplug.hashing import packing
from hf_tokplug.hashing.bags import hash_words
from hf_tokplug.hashing.lexicon import Lexicon
from hf_tokplug.hashing.spelling import unpack
from hf_tokplug.hashing.trigrams import TrigramHash
from hf_tokplug.modeling.row_sums import RowSums
from hf_tokplug.modeling.trigram_hash import DeviceHasher, starts_run
from hf_tokplug.ragged import lengths_of

SCALINGS = {"sum": 0.0, "sqrt": 0.5, "mean": 1.0}  # the power of its size that a bag is divided by


class Bags(NamedTuple):
    """Each word's distinct buckets, end to end."""

    buckets: Tensor  # [buckets]
    sizes: Tensor  # [words]
    after_space: Tensor  # [words]

    @property
    def words(self) -> Tensor:
        """[buckets]: the word that each bucket belongs to."""
        return torch.repeat_interleave(self.sizes)

    def sum(self, table: Tensor, scaling: str) -> Tensor:
        """[words, width]: each word's rows of the table, added up and scaled."""
        sums = RowSums(self.buckets, self.sizes).of(table)
        if scaling == "sum":
            return sums
        scales = self.sizes ** -SCALINGS[scaling]
        return sums.mul_(scales.to(sums.dtype)[:, None])


class BagReader:
    """Not a module: transformers leaves garbage in a buffer that a checkpoint does not hold."""

    def __init__(self, hashes: TrigramHash, lexicon: Iterable[str]) -> None:
        self.hashes = hashes
        self.lexicon = Lexicon(lexicon)
        self._hashers: dict[torch.device, DeviceHasher] = {}
        self._small_bags: dict[torch.device, Bags] = {}

    def read(self, ids: Tensor, starts_word: Tensor) -> Bags:
        """The bag of each word. Both arguments are flat. Raises ValueError for an integer that is no id."""
        vocab_size = self.lexicon.vocab_size
        is_small = (ids >= 0) & (ids < vocab_size)
        is_readable = is_small | packing.is_spelled(ids)
        if not is_readable.all():
            raise ValueError(
                f"This trigram embedding cannot read the id {ids[~is_readable][0]}: it is neither below "
                f"{vocab_size} nor a spelled word. Is it from another tokenizer, or from another lexicon?"
            )
        if ids.is_cpu:
            return self._read_compiled(ids, starts_word)
        if ids.device not in self._hashers:
            self._hashers[ids.device] = DeviceHasher(self.hashes, self.lexicon, ids.device)
        return Bags(*self._hashers[ids.device].read(ids, starts_word))

    def _read_compiled(self, ids: Tensor, starts_word: Tensor) -> Bags:
        flat_ids = ids.numpy()
        bounds = packing.word_bounds(starts_word.numpy())
        words = unpack(flat_ids, bounds, self.lexicon.symbols, with_spaces=False)
        buckets, bag_bounds = hash_words(words, self.hashes)
        after_space = self.lexicon.follows_space(flat_ids[bounds[:-1]])
        return Bags(torch.from_numpy(buckets), torch.from_numpy(lengths_of(bag_bounds)), torch.from_numpy(after_space))

    def of_small_ids(self, device: torch.device) -> Bags:
        """The bags of all ids below the lexicon's `vocab_size`."""
        if device not in self._small_bags:
            with torch.inference_mode(False):  # or training could not use what evaluation has cached
                ids = torch.arange(self.lexicon.vocab_size, device=device)
                self._small_bags[device] = self.read(ids, torch.ones_like(ids, dtype=torch.bool))
        return self._small_bags[device]


def distinct_words(ids: Tensor, starts_word: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Flat ids without the repeats of words that take one id: the ids left, their word starts, and each id's word."""
    is_whole = starts_word & starts_word.roll(-1)
    # Not torch.unique, whose inverse has been wrong for large int64 on Apple's MPS.
    ordered, order = ids[is_whole].sort()
    is_new = starts_run(ordered)
    distinct = ordered[is_new]
    word_of_whole = torch.empty_like(order)
    word_of_whole[order] = is_new.cumsum(0) - 1

    long_starts = starts_word[~is_whole]
    word_of_id = torch.empty_like(ids)
    word_of_id[is_whole] = word_of_whole
    word_of_id[~is_whole] = len(distinct) + long_starts.cumsum(0) - 1
    kept_starts = torch.cat([torch.ones_like(distinct, dtype=torch.bool), long_starts])
    return torch.cat([distinct, ids[~is_whole]]), kept_starts, word_of_id
