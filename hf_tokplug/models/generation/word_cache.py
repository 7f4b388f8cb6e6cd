"""The cache of a model whose ids are bytes.

`generate` assumes that a cache has one slot for each id, and crops and reorders it on that assumption. But the backbone
runs once a word, so its own cache has a slot for each word. The cache that `generate` holds therefore has a single
layer, a `WordCache`, with a slot for each id. The backbone's cache lies inside it, and follows what is done to it.
"""

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, EncoderDecoderCache

from hf_tokplug.engines.hashed.ids.byte_ids import is_inner_byte


class WordCache(DynamicLayer):
    """A cache layer that stores what the byte decoder needs, in place of attention's keys and values.

    For each id, `keys` holds the id and the number of words finished so far, and `values` the latest word's state.
    In `backbone_cache`, each row's words stand at the right end without gaps, as sliding-window attention needs.
    """

    def __init__(self, has_encoder: bool) -> None:
        super().__init__()
        self._has_encoder = has_encoder
        self.backbone_cache = _make_empty_cache(has_encoder)

    @classmethod
    def install(cls, cache: Cache | None, has_encoder: bool) -> tuple[Cache, "WordCache"]:
        """Return the caller's cache, or a new one, and its `WordCache`, which replaces an empty cache's own layers."""
        if cache is None:
            cache = _make_empty_cache(has_encoder)
        holder = _get_self_attention(cache)
        if not (holder.layers and isinstance(holder.layers[0], cls)):
            if holder.get_seq_length():
                raise ValueError("This cache was not filled by a hashed model, so it holds no words.")
            holder.layers = [cls(has_encoder)]
        return cache, holder.layers[0]

    def match_batch_size(self, rows: int) -> None:
        """Follow `generate`, which repeats each row of a given batch for its beams and leaves the cache as it is."""
        if not self.get_seq_length() or rows == len(self.keys):
            return
        if rows % len(self.keys):
            raise ValueError("This cache was not filled by a hashed model on this batch.")
        self.batch_repeat_interleave(rows // len(self.keys))

    def get_unfinished_ids(self) -> Tensor | None:
        """Get the latest [batch, ids], far enough back for each row's unfinished word, or None if no row has one."""
        if not self.get_seq_length():
            return None
        ids = self.keys[:, 0, :, 0]
        longest = int(is_inner_byte(ids).flip(1).cumprod(1).sum(1).max())
        return ids[:, -longest:] if longest else None

    def get_last_states(self) -> Tensor | None:
        """Get the state of each row's latest word, as [batch, 1, hidden]."""
        return self.values[:, 0, -1:] if self.get_seq_length() else None

    def extend_mask(self, new_mask: Tensor) -> Tensor:
        """Join the mask of the backbone's cached positions to that of the new ones."""
        if not self.get_seq_length():
            return new_mask
        width = self.backbone_cache.get_seq_length()
        is_word = torch.arange(width, device=new_mask.device) >= width - self._word_counts[:, None]
        return torch.cat([is_word, new_mask], 1)

    def add(self, ids: Tensor, ends: Tensor, states: Tensor) -> None:
        """Record new ids, of which `ends` finish a word. The backbone has read those words, padded on their right."""
        counts = ends.cumsum(1)
        new_words = counts[:, -1]
        if self.get_seq_length():
            counts = counts + self._word_counts[:, None]
        self.update(torch.stack([ids, counts], -1)[:, None], states[:, None])
        self._drop_last(new_words.max() - new_words)

    def crop(self, *args: int, **kwargs: int) -> None:
        if self.get_seq_length():
            counts = self._word_counts
            super().crop(*args, **kwargs)
            if self.get_seq_length():
                self._drop_last(counts - self._word_counts)
            else:
                self.reset()

    def reset(self) -> None:
        self.__init__(self._has_encoder)  # type: ignore[misc]

    def reorder_cache(self, beam_idx: Tensor) -> None:
        super().reorder_cache(beam_idx)
        self.backbone_cache.reorder_cache(beam_idx)

    def batch_repeat_interleave(self, repeats: int) -> None:
        super().batch_repeat_interleave(repeats)
        self.backbone_cache.batch_repeat_interleave(repeats)

    def batch_select_indices(self, indices: Tensor) -> None:
        super().batch_select_indices(indices)
        self.backbone_cache.batch_select_indices(indices)

    @property
    def _word_counts(self) -> Tensor:
        """How many words each row has finished."""
        return self.keys[:, 0, -1, 1]

    def _drop_last(self, dropped: Tensor) -> None:
        """Drop this many of each row's last positions from the backbone's cache, and move the rest to the right."""
        if not dropped.any():
            return
        width = int(self._word_counts.max())
        first = self.backbone_cache.get_seq_length() - dropped - width
        columns = (first[:, None] + torch.arange(width, device=first.device)).clamp(min=0)
        for layer in _get_self_attention(self.backbone_cache).layers:
            if layer.get_seq_length():
                layer.keys = _take_columns(layer.keys, columns)
                layer.values = _take_columns(layer.values, columns)


def _take_columns(states: Tensor, columns: Tensor) -> Tensor:
    """From [batch, heads, positions, width] states, take the positions that `columns` lists for each row."""
    index = columns.to(states.device)[:, None, :, None]
    return states.gather(2, index.expand(-1, states.shape[1], -1, states.shape[3]))


def _make_empty_cache(has_encoder: bool) -> Cache:
    return EncoderDecoderCache(DynamicCache(), DynamicCache()) if has_encoder else DynamicCache()


def _get_self_attention(cache: Cache) -> Cache:
    return cache.self_attention_cache if isinstance(cache, EncoderDecoderCache) else cache
