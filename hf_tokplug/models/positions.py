"""Between the ids that callers see and the positions, one a word, that the backbone sees."""

import torch
from torch import Tensor

from hf_tokplug.models.scattering import index_by_slot
from hf_tokplug.models.word_layout import Words


class Positions:
    """Maps tensors with a value for each id to tensors with a value for each word, and back.

    For the ids `[PAD] An ▁unforget ##table ▁day`, `compact` gives three positions and `spread` copies the second to two
    ids. Each row's words move to its left end, whichever side the caller had the padding on. `mask` is
    [rows, positions], and true where there is a word.

    Args:
        words: The batch.
        anchors: A flag on one id of each word, by default its first. An id reads the position of the latest flag.
        share_rows: Whether packed sequences stay in their row. Otherwise each gets a row of its own.
        for_cache: Move the words to the right end, and make as many positions as ids. A cache then grows with the
            ids, as `generate` assumes, and the next word follows the last directly.
    """

    def __init__(
        self, words: Words, anchors: Tensor | None = None, *, share_rows: bool = False, for_cache: bool = False
    ) -> None:
        self.anchors = words.starts if anchors is None else anchors
        rows, length = self.anchors.shape
        device = self.anchors.device
        row = torch.arange(rows, device=device)[:, None]
        column = self.anchors.cumsum(1) - 1
        self._number = column  # within the sequence; -1 before its first word
        self.is_packed = share_rows and words.restarts is not None
        if words.restarts is not None:
            words_before = column + ~self.anchors
            self._number = column - (words_before * words.restarts).cummax(1).values
            if not share_rows:
                row = row + words.restarts.flatten().cumsum(0).view_as(column)
                rows = int(row.max()) + 1
                column = self._number
        self._has_word = words.is_real & (self._number >= 0)

        width = length if for_cache else _count_columns(column)
        if for_cache:
            column = column + (length - 1 - column[:, -1:])
        self._slot_of_id = row * width + column.clamp(min=0)
        filled = torch.zeros(rows * width, dtype=torch.int64, device=device)
        filled = filled.scatter_add(0, self._slot_of_id.flatten(), self.anchors.flatten().long())
        self.mask = filled.view(rows, width) > 0

    @property
    def numbers(self) -> Tensor:
        """[rows, positions]: each word's number within its sequence."""
        return self.compact(self._number)

    def compact(self, by_id: Tensor, at: Tensor | None = None) -> Tensor:
        """Turn [batch, ids, ...] into [rows, positions, ...], by taking each word's value at its anchor or `at`."""
        chosen = index_by_slot(self._slot_of_id, self.anchors if at is None else at, self.mask.numel())
        by_position = by_id.flatten(0, 1).index_select(0, chosen).view(*self.mask.shape, *by_id.shape[2:])
        return by_position * self.mask.view(*self.mask.shape, *[1] * (by_id.ndim - 2))

    def spread(self, by_position: Tensor, at_padding: bool = False) -> Tensor:
        """Turn [rows, positions, width] into [batch, ids, width], with zeros at padding and before the first anchor.

        With `at_padding` nothing is set to zero, so padding reads the word before it.
        """
        by_id = by_position.flatten(0, 1).index_select(0, self._slot_of_id.flatten())
        by_id = by_id.view(*self._has_word.shape, by_position.shape[-1])
        return by_id if at_padding else by_id.masked_fill(~self._has_word[..., None], 0)

    def spread_layers(self, layers: tuple[Tensor, ...] | None) -> tuple[Tensor, ...] | None:
        """Spread each layer's hidden states, if a backbone has returned them."""
        return None if layers is None else tuple(map(self.spread, layers))


def _count_columns(column: Tensor) -> int:
    if not torch.compiler.is_compiling():
        return max(int(column.max()) + 1, 1)
    # A compiled graph knows the width only when it runs, so it cannot take the branches that backbones have for a
    # length of one. We pad to two positions, and tell the compiler so.
    width = (column.max() + 1).clamp(min=2).item()
    torch._check(width >= 2)
    return width


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Average [batch, length, width] states over the length where `mask` is true, or give zeros if it never is."""
    wide = torch.promote_types(states.dtype, torch.float32)  # a long sum overflows half precision
    totals = (states * mask[..., None]).sum(1, dtype=wide)
    counts = mask.sum(1, keepdim=True).clamp(min=1)
    return (totals / counts).to(states.dtype)
