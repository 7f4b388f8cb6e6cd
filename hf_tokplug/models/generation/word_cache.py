"""The cache of a model that spells in bytes: `generate` counts ids, and the backbone has seen only words."""

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, EncoderDecoderCache

from hf_tokplug.engines.hashed.ids.byte_ids import is_inner_byte


class WordCache(DynamicLayer):
    """The only layer of the cache that callers hold, so that whatever they do to that cache reaches the backbone's.

    For each id, its `keys` hold the id and the number of words finished so far, and its `values` the latest word's
    state. In the backbone's cache, each row's words stand at the right end without gaps, as sliding windows need.
    """

    def __init__(self, has_encoder: bool) -> None:
        super().__init__()
        self._has_encoder = has_encoder
        self.backbone_cache = _empty_cache(has_encoder)

    @classmethod
    def within(cls, cache: Cache | None, has_encoder: bool) -> tuple[Cache, "WordCache"]:
        """The caller's cache, or a new one, and its layer. An empty cache of any kind loses its own layers."""
        if cache is None:
            cache = _empty_cache(has_encoder)
        holder = _self_attention(cache)
        if not (holder.layers and isinstance(holder.layers[0], cls)):
            if holder.get_seq_length():
                raise ValueError("This cache was not filled by a hashed model, so it holds no words.")
            holder.layers = [cls(has_encoder)]
        return cache, holder.layers[0]

    def check_rows(self, rows: int) -> None:
        """Follow `generate`, which repeats each row of a given batch for its beams and leaves the cache as it is."""
        if not self.get_seq_length() or rows == len(self.keys):
            return
        if rows % len(self.keys):
            raise ValueError("This cache was not filled by a hashed model on this batch.")
        self.batch_repeat_interleave(rows // len(self.keys))

    def unfinished_ids(self) -> Tensor | None:
        """[batch, ids]: the latest ids, far enough back for each row's unfinished word. None if no row has one."""
        if not self.get_seq_length():
            return None
        ids = self.keys[:, 0, :, 0]
        longest = int(is_inner_byte(ids).flip(1).cumprod(1).sum(1).max())
        return ids[:, -longest:] if longest else None

    def last_states(self) -> Tensor | None:
        """[batch, 1, hidden]: the state of each row's latest word."""
        return self.values[:, 0, -1:] if self.get_seq_length() else None

    def history(self, new_mask: Tensor) -> Tensor:
        """The mask of the backbone's cached positions, followed by that of the new ones."""
        if not self.get_seq_length():
            return new_mask
        width = self.backbone_cache.get_seq_length()
        is_word = torch.arange(width, device=new_mask.device) >= width - self._counts()[:, None]
        return torch.cat([is_word, new_mask], 1)

    def add(self, ids: Tensor, ends: Tensor, states: Tensor) -> None:
        """Record new ids, of which `ends` finish a word. The backbone has read those words, padded on their right."""
        counts = ends.cumsum(1)
        new_words = counts[:, -1]
        if self.get_seq_length():
            counts = counts + self._counts()[:, None]
        self.update(torch.stack([ids, counts], -1)[:, None], states[:, None])
        self._drop_last(new_words.max() - new_words)

    def crop(self, *args: int, **kwargs: int) -> None:
        if self.get_seq_length():
            counts = self._counts()
            super().crop(*args, **kwargs)
            if self.get_seq_length():
                self._drop_last(counts - self._counts())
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

    def _counts(self) -> Tensor:
        """[batch]: how many words each row has finished."""
        return self.keys[:, 0, -1, 1]

    def _drop_last(self, dropped: Tensor) -> None:
        """Drop this many of each row's last positions from the backbone's cache, and move the rest to the right."""
        if not dropped.any():
            return
        width = int(self._counts().max())
        first = self.backbone_cache.get_seq_length() - dropped - width
        columns = (first[:, None] + torch.arange(width, device=first.device)).clamp(min=0)
        for layer in _self_attention(self.backbone_cache).layers:
            if layer.get_seq_length():
                layer.keys = _take_columns(layer.keys, columns)
                layer.values = _take_columns(layer.values, columns)


def _take_columns(states: Tensor, columns: Tensor) -> Tensor:
    """[batch, heads, positions, width] at [batch, new positions]."""
    index = columns.to(states.device)[:, None, :, None]
    return states.gather(2, index.expand(-1, states.shape[1], -1, states.shape[3]))


def _empty_cache(has_encoder: bool) -> Cache:
    return EncoderDecoderCache(DynamicCache(), DynamicCache()) if has_encoder else DynamicCache()


def _self_attention(cache: Cache) -> Cache:
    return cache.self_attention_cache if isinstance(cache, EncoderDecoderCache) else cache
