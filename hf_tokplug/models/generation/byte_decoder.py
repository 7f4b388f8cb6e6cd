"""The small network that writes a word byte by byte, so that the backbone runs only once a word."""

import torch
from torch import Tensor, nn

from hf_tokplug.engines.hashed.ids.byte_ids import BYTE_VALUES, byte_of

WINDOW = 8  # how many of a word's latest bytes are read
PLACES = 16  # later places in a word share the last one's vector
_NO_BYTE = BYTE_VALUES


class Speller(nn.Module):
    """Turns the last word's state, and the bytes of the next word so far, into the state that predicts another byte.

    It has no recurrence: all bytes of a batch go through it at once, and generating needs no state of its own.
    """

    def __init__(self, hidden_size: int, num_layers: int) -> None:
        super().__init__()
        byte_width = max(hidden_size // 4, 8)
        self.bytes = nn.Embedding(BYTE_VALUES + 1, byte_width)
        self.places = nn.Embedding(PLACES, hidden_size)
        self.bytes_norm = nn.LayerNorm(WINDOW * byte_width)
        self.layers = nn.ModuleList(_GatedLayer(hidden_size, WINDOW * byte_width) for _ in range(num_layers))
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, word_states: Tensor, ids: Tensor, places: Tensor, is_inner: Tensor) -> Tensor:
        """The states, with the speller's own at each id that leaves its word unfinished.

        Args:
            word_states: [batch, new ids, hidden]: at each id, the state of the latest finished word.
            ids: [batch, ids]. The new ids come last, after the earlier bytes of their word if there are any.
            places: [batch, new ids]: how many ids of its word come before each.
            is_inner: [batch, new ids]: which ids leave their word unfinished.
        """
        windows = _windows(ids, places)
        if torch.compiler.is_compiling():
            return torch.where(is_inner[..., None], self._spell(word_states, windows, places), word_states)
        inner = is_inner.flatten().nonzero()[:, 0]
        states = word_states.flatten(0, 1)
        spelled = self._spell(states.index_select(0, inner), windows.flatten(0, 1)[inner], places.flatten()[inner])
        return states.index_copy(0, inner, spelled.to(states.dtype)).view_as(word_states)

    def _spell(self, word_states: Tensor, windows: Tensor, places: Tensor) -> Tensor:
        letters = self.bytes_norm(self.bytes(windows).flatten(-2))
        states = word_states + self.places(places.clamp(max=PLACES - 1))
        for layer in self.layers:
            states = states + layer(states, letters)
        return self.norm(states)


class _GatedLayer(nn.Module):
    """The gate multiplies what the word is meant to be with what has been written of it."""

    def __init__(self, hidden_size: int, letters_size: int) -> None:
        super().__init__()
        inner = 2 * hidden_size
        self.norm = nn.LayerNorm(hidden_size)
        self.widen = nn.Linear(hidden_size + letters_size, 2 * inner)
        self.narrow = nn.Linear(inner, hidden_size)

    def forward(self, states: Tensor, letters: Tensor) -> Tensor:
        gates, values = self.widen(torch.cat([self.norm(states), letters], -1)).chunk(2, -1)
        return self.narrow(nn.functional.silu(gates) * values)


def _windows(ids: Tensor, places: Tensor) -> Tensor:
    """[batch, new ids, WINDOW]: each id's byte and those before it in its word, latest first."""
    distances = torch.arange(WINDOW, device=ids.device)
    columns = torch.arange(ids.shape[1] - places.shape[1], ids.shape[1], device=ids.device)
    values = byte_of(ids)[:, (columns[:, None] - distances).clamp(min=0)]
    return torch.where(distances <= places[..., None], values, _NO_BYTE)
