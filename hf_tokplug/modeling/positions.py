"""Between the ids that callers see and the positions, one a word, that the backbone sees."""

import torch
from torch import Tensor

from hf_tokplug.hashing.packing import starts_word
from hf_tokplug.modeling.embeddings import check_int64


class Positions:
    """Padding moves to one side, whichever side the caller had it on.

    `ids`, `is_real` and `starts` are [batch, ids]; `mask` is [batch, positions].
    """

    def __init__(self, input_ids: Tensor, attention_mask: Tensor | None, for_cache: bool = False) -> None:
        """With `for_cache`, words move to the right end, and there are as many positions as ids.

        A cache then grows with the ids, as `generate` assumes, and the next word follows the last directly.
        """
        check_int64(input_ids)
        if input_ids.ndim != 2 or (attention_mask is not None and attention_mask.shape != input_ids.shape):
            raise ValueError("input_ids and attention_mask must both have the shape [batch, length].")
        self.is_real = torch.ones_like(input_ids, dtype=torch.bool) if attention_mask is None else attention_mask != 0
        self.ids = input_ids * self.is_real
        self.starts = starts_word(self.ids) & self.is_real

        counts = self.starts.sum(1, keepdim=True)
        width = input_ids.shape[1] if for_cache else max(int(counts.max()), 1)
        shift = width - counts if for_cache else torch.zeros_like(counts)
        slots = torch.arange(width, device=input_ids.device)
        self.mask = (slots >= shift) & (slots < shift + counts)
        self._position_of_id = (self.starts.cumsum(1) - 1 + shift).clamp(min=0)

    def compact(self, by_id: Tensor) -> Tensor:
        """[batch, ids, ...] to [batch, positions, ...]: the value at each word's first id."""
        by_position = by_id.new_zeros(*self.mask.shape, *by_id.shape[2:])
        by_position[self.mask] = by_id[self.starts]
        return by_position

    def spread(self, by_position: Tensor) -> Tensor:
        """[batch, positions, width] to [batch, ids, width], with zeros at padding."""
        index = self._position_of_id[..., None].expand(-1, -1, by_position.shape[-1])
        return by_position.gather(1, index).masked_fill(~self.is_real[..., None], 0)

    def spread_layers(self, layers: tuple[Tensor, ...] | None) -> tuple[Tensor, ...] | None:
        """`spread` for each layer's hidden states, if a backbone has returned them."""
        return None if layers is None else tuple(map(self.spread, layers))


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """[batch, length, width] to [batch, width]: the mean where `mask` is true, or zeros if it never is."""
    wide = torch.promote_types(states.dtype, torch.float32)  # a long sum overflows half precision
    totals = (states * mask[..., None]).sum(1, dtype=wide)
    counts = mask.sum(1, keepdim=True).clamp(min=1)
    return (totals / counts).to(states.dtype)
