"""How to call one stack of a backbone's layers on word vectors: an encoder, or a decoder."""

import inspect
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from transformers.cache_utils import Cache

from hf_tokplug.hf.compatibility import cache_argument
from hf_tokplug.models.backbone import find_learned_positions
from hf_tokplug.models.positions import Positions

CACHE = cache_argument()


def refuse_a_cache(arguments: Mapping[str, object]) -> None:
    """Refuse a cache that was passed to a model which would ignore it, and so answer without the cached text."""
    if any(arguments.get(name) is not None for name in ("cache", "past_key_values")):
        raise ValueError("Only a hashed model that generates can go on from a cache. Give this one the whole text.")


class Stack:
    """Knows which arguments the layers accept, and builds them.

    It keeps no reference to the layers, because PEFT and accelerate replace, wrap and copy modules.

    Args:
        layers: A base model, or the encoder or decoder of one.
        needs_causal_mask: Whether they must be causal, and have no such mode.
    """

    def __init__(self, layers: nn.Module, needs_causal_mask: bool = False) -> None:
        self._accepted = frozenset(inspect.signature(layers.forward).parameters)
        self._learned_positions = find_learned_positions(layers)
        self._needs_causal_mask = needs_causal_mask
        # GPT-2 would look token types up in its vocabulary.
        self._has_token_types = getattr(layers.config, "type_vocab_size", 0) > 1
        self.takes_positions = "position_ids" in self._accepted and not needs_causal_mask
        # Rows hold unequal numbers of words, so the layers must not number positions by the cache's length.
        has_relative_positions = hasattr(layers.config, "relative_attention_num_buckets")
        self.can_cache = CACHE in self._accepted and (self.takes_positions or has_relative_positions)

    def build_inputs(
        self,
        vectors: Tensor,
        positions: Positions,
        token_type_ids: Tensor | None = None,
        cache: Cache | None = None,
        cached_mask: Tensor | None = None,
    ) -> dict[str, object]:
        """Build the arguments of the layers for [rows, positions, width] vectors.

        To use a cache, give `cached_mask`: the mask of the cached positions, followed by that of the new ones.
        """
        mask = positions.mask if cached_mask is None else cached_mask
        inputs: dict[str, object] = {"inputs_embeds": vectors, "return_dict": True}
        if positions.is_packed:  # transformers finds the sequences by their positions, unless it is given a mask
            inputs["position_ids"] = self._to_position_ids(positions.numbers)
        else:
            words_before = (mask.cumsum(1) - 1).clamp(min=0)
            position_ids = self._to_position_ids(words_before[:, -vectors.shape[1] :])  # also refuses too long a text
            if cached_mask is not None and self.takes_positions:  # without a cache, the layers' own numbers are right
                inputs["position_ids"] = position_ids
            if self._needs_causal_mask:
                inputs["attention_mask"] = _make_causal_mask(mask, vectors.dtype)
            else:
                inputs["attention_mask"] = mask.long()
        if token_type_ids is not None and self._has_token_types:
            inputs["token_type_ids"] = positions.compact(token_type_ids)
        if "use_cache" in self._accepted:
            inputs["use_cache"] = cached_mask is not None
        if cached_mask is not None:
            inputs[CACHE] = cache
        return inputs

    def _to_position_ids(self, numbers: Tensor) -> Tensor:
        """Turn the words' numbers into rows of the learned position embeddings, if there are enough of those."""
        rows = self._learned_positions
        if rows is None:
            return numbers
        if not torch.compiler.is_compiling() and (words := int(numbers.max()) + 1) > len(rows):
            raise ValueError(f"A text takes {words} positions, and the backbone has {len(rows)}. Truncate it.")
        return rows.start + numbers


def _make_causal_mask(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """Turn a padding mask into an additive [batch, 1, positions, positions] one, for an encoder with no causal mode."""
    earlier = torch.ones(mask.shape[1], mask.shape[1], dtype=torch.bool, device=mask.device).tril()
    is_visible = earlier & mask[:, None, None, :]
    return (~is_visible).to(dtype) * torch.finfo(dtype).min
