"""The small networks that predict a word byte by byte, so that the backbone runs only once a word.

Their attributes are the names of weights in saved folders, so they cannot be renamed.
"""

import torch
from torch import Tensor, nn

from hf_tokplug.engines.hashed.ids.byte_ids import BYTE_VALUES, byte_of

_WINDOW = 8  # how many of a word's latest bytes are read
_INDEX_EMBEDDINGS = 16  # the bytes of a longer word share the last one
_NO_BYTE = BYTE_VALUES


class ByteDecoder(nn.Module):
    """Computes the state that predicts a word's next byte, from the previous word's state and the bytes so far.

    It has no recurrence. In training all bytes of a batch go through it at once, and in generation it needs no cache.
    """

    def __init__(self, hidden_size: int, num_layers: int) -> None:
        super().__init__()
        byte_width = max(hidden_size // 4, 8)
        self.bytes = nn.Embedding(BYTE_VALUES + 1, byte_width)
        self.places = nn.Embedding(_INDEX_EMBEDDINGS, hidden_size)
        self.bytes_norm = nn.LayerNorm(_WINDOW * byte_width)
        self.layers = nn.ModuleList(_GatedLayer(hidden_size, _WINDOW * byte_width) for _ in range(num_layers))
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, word_states: Tensor, ids: Tensor, indices_in_word: Tensor, is_inner: Tensor) -> Tensor:
        """Replace the state at each id that leaves its word unfinished.

        Args:
            word_states: [batch, new ids, hidden]: at each id, the state of the latest finished word.
            ids: [batch, ids]. The new ids come last, after the earlier bytes of their word if there are any.
            indices_in_word: [batch, new ids]: how many ids of its word come before each.
            is_inner: [batch, new ids]: which ids leave their word unfinished.
        """
        windows = _gather_windows(ids, indices_in_word)
        if torch.compiler.is_compiling():  # selecting the inner bytes would make a shape that depends on the ids
            return torch.where(is_inner[..., None], self._decode(word_states, windows, indices_in_word), word_states)
        inner = is_inner.flatten().nonzero()[:, 0]
        states = word_states.flatten(0, 1)
        inner_windows = windows.flatten(0, 1)[inner]
        decoded = self._decode(states.index_select(0, inner), inner_windows, indices_in_word.flatten()[inner])
        return states.index_copy(0, inner, decoded.to(states.dtype)).view_as(word_states)

    def _decode(self, word_states: Tensor, windows: Tensor, indices_in_word: Tensor) -> Tensor:
        latest_bytes = self.bytes_norm(self.bytes(windows).flatten(-2))
        states = word_states + self.places(indices_in_word.clamp(max=_INDEX_EMBEDDINGS - 1))
        for layer in self.layers:
            states = states + layer(states, latest_bytes)
        return self.norm(states)


class MaskedByteDecoder(nn.Module):
    """Computes the state that predicts a masked word's byte, from the word's state and the byte's index in it.

    Unlike `ByteDecoder` it reads none of the word's other bytes, since they are all to be predicted.
    """

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.places = nn.Embedding(_INDEX_EMBEDDINGS, hidden_size)
        self.places_norm = nn.LayerNorm(hidden_size)
        self.widen = nn.Linear(hidden_size, 2 * hidden_size)
        self.narrow = nn.Linear(2 * hidden_size, hidden_size)
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, word_states: Tensor, indices_in_word: Tensor) -> Tensor:
        states = word_states + self.places_norm(self.places(indices_in_word.clamp(max=_INDEX_EMBEDDINGS - 1)))
        return self.norm(states + self.narrow(nn.functional.gelu(self.widen(states))))


class _GatedLayer(nn.Module):
    """A SwiGLU feed-forward layer over the state and the latest bytes, whose gate lets the two interact."""

    def __init__(self, hidden_size: int, window_size: int) -> None:
        super().__init__()
        inner = 2 * hidden_size
        self.norm = nn.LayerNorm(hidden_size)
        self.widen = nn.Linear(hidden_size + window_size, 2 * inner)
        self.narrow = nn.Linear(inner, hidden_size)

    def forward(self, states: Tensor, latest_bytes: Tensor) -> Tensor:
        gates, values = self.widen(torch.cat([self.norm(states), latest_bytes], -1)).chunk(2, -1)
        return self.narrow(nn.functional.silu(gates) * values)


def _gather_windows(ids: Tensor, indices_in_word: Tensor) -> Tensor:
    """List each new id's byte and those before it in its word, latest first, as [batch, new ids, window]."""
    distances = torch.arange(_WINDOW, device=ids.device)
    columns = torch.arange(ids.shape[1] - indices_in_word.shape[1], ids.shape[1], device=ids.device)
    values = byte_of(ids)[:, (columns[:, None] - distances).clamp(min=0)]
    return torch.where(distances <= indices_in_word[..., None], values, _NO_BYTE)
