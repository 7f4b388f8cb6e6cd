"""Where the words lie in the arguments of a model's call. For a character model, a word is one character."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from hf_tokplug.engines.hashed.ids.layouts import starts_word
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.marker_vectors import read_markers
from hf_tokplug.models.scattering import find_run_starts


class Words(NamedTuple):
    """A batch of ids. Each tensor but `vectors` is [batch, ids]."""

    ids: Tensor  # 0 at padding
    is_real: Tensor  # false at padding
    boundaries: Tensor  # set on each word's first id, and on each id of padding
    restarts: Tensor | None  # set where a packed sequence follows another in its row
    vectors: Tensor | None  # the caller's `inputs_embeds`

    @property
    def starts(self) -> Tensor:
        """Flags on each word's first id."""
        return self.boundaries & self.is_real

    @property
    def ends(self) -> Tensor:
        """Flags on each word's last id, even if the word was cut short."""
        return ends_word(self.boundaries) & self.is_real

    @property
    def indices_in_word(self) -> Tensor:
        """How many ids of its word come before each id."""
        first = find_run_starts(self.boundaries.flatten())
        return (torch.arange(first.shape[0], device=first.device) - first).view_as(self.boundaries)

    def count_in_word(self, flags: Tensor) -> Tensor:
        """For each id, count how many of its word's ids are flagged."""
        word_of_id = self.boundaries.flatten().cumsum(0) - 1
        counts = torch.zeros_like(word_of_id).scatter_add(0, word_of_id, flags.flatten().long())
        return counts[word_of_id].view_as(flags)


def read_words(
    config: HashedConfig,
    input_ids: Tensor | None,
    attention_mask: Tensor | None = None,
    position_ids: Tensor | None = None,
    inputs_embeds: Tensor | None = None,
) -> Words:
    """Check a call's arguments, and find the words. Given both ids and vectors, the ids say where the words are."""
    ids = _infer_ids(inputs_embeds, config) if input_ids is None else check_id_type(input_ids, config._spelling)
    if ids.ndim != 2 or (attention_mask is not None and attention_mask.shape != ids.shape):
        raise ValueError("input_ids and attention_mask must both have the shape [batch, length].")
    if inputs_embeds is not None and inputs_embeds.shape[:-1] != ids.shape:
        raise ValueError("inputs_embeds must have one vector for each id.")
    is_real = torch.ones_like(ids, dtype=torch.bool) if attention_mask is None else attention_mask != 0
    ids = ids * is_real
    boundaries = starts_word(ids, config._spelling)
    if position_ids is None:
        return Words(ids, is_real, boundaries, None, inputs_embeds)
    restarts = _find_restarts(position_ids, is_real)
    return Words(ids, is_real, boundaries | restarts, restarts, inputs_embeds)


def require_single_texts(words: Words) -> Words:
    """Refuse rows that pack several texts, for a head that gives one answer a row."""
    if words.restarts is not None and not torch.compiler.is_compiling() and words.restarts.any():
        raise ValueError("This head gives one answer for each row, so position_ids cannot pack several texts in one.")
    return words._replace(restarts=None)


def check_id_type(ids: object, spelling: str) -> Tensor:
    """Return the ids as int64, or raise a TypeError if their type cannot have held them."""
    kind = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
    if spelling == "packed" and kind != torch.int64:
        raise TypeError(
            f"Packed ids must be a tensor of torch.int64, not {kind}: another type loses the bits of the text. "
            'A tokenizer with spelling="bytes" gives ids that fit in 16 or 32 bits.'
        )
    if not isinstance(ids, Tensor) or ids.is_floating_point() or ids.dtype == torch.bool:
        raise TypeError(f"Ids must be a tensor of integers, not {kind}.")
    return ids.long()


def ends_word(starts: Tensor) -> Tensor:
    """Turn [..., ids] flags on each word's first id into flags on its last."""
    return nn.functional.pad(starts, (0, 1), value=True)[..., 1:]


def _infer_ids(vectors: Tensor | None, config: HashedConfig) -> Tensor:
    """Make up ids with the right word boundaries, for a call that gives only `inputs_embeds`."""
    if vectors is None:
        raise ValueError("Give input_ids or inputs_embeds.")
    if config._spelling == "bytes":
        return read_markers(vectors)
    if config._reads_trigrams:
        raise ValueError(
            "With packed ids, inputs_embeds alone cannot tell where a long word ends. Give input_ids too, or make the "
            'tokenizer with spelling="bytes".'
        )
    return torch.zeros_like(vectors[..., 0], dtype=torch.int64)


def _find_restarts(position_ids: Tensor, is_real: Tensor) -> Tensor:
    """Flag each id at which the positions fall back, which is where one packed sequence follows another.

    That is all we can use of `position_ids`: they count ids, and the backbone's positions count words.
    """
    if position_ids.ndim != 2 or position_ids.shape[1] != is_real.shape[1]:
        raise ValueError("position_ids must have one number for each id.")
    numbers = position_ids.expand_as(is_real)
    earlier_numbers = nn.functional.pad(torch.where(is_real, numbers, 0), (1, 0))[:, :-1]
    follows_text = is_real.cumsum(1) > 1
    return is_real & follows_text & (numbers <= earlier_numbers)
