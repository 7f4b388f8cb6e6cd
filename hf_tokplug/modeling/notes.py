"""How `inputs_embeds` can tell where the words are, when ids are bytes.

A caller embeds the ids, changes or adds vectors, and passes only those. So a model's embedding gives a word's vector at
the word's last id alone. Each id before that gets a note instead: its byte plus one, followed by zeros.
"""

import torch
from torch import Tensor, nn

from hf_tokplug.hashing.byte_ids import BYTE_VALUES, FIRST_INNER_BYTE, FIRST_LAST_BYTE, byte_of


def write_notes(vectors: Tensor, ids: Tensor, is_inner: Tensor) -> Tensor:
    """[..., width] vectors, with a note at each inner id. Even bfloat16 holds 1 to 256 exactly."""
    values = (byte_of(ids) + 1).to(vectors.dtype)
    notes = nn.functional.pad(values[..., None], (0, vectors.shape[-1] - 1))
    return torch.where(is_inner[..., None], notes, vectors)


def read_notes(vectors: Tensor) -> Tensor:
    """Ids with the same words and inner bytes as those that were embedded. Any other vector reads as a last byte."""
    values = vectors[..., 0].round().long() - 1
    is_note = (values >= 0) & (values < BYTE_VALUES) & (vectors[..., 1:] == 0).all(-1)
    return torch.where(is_note, FIRST_INNER_BYTE + values, FIRST_LAST_BYTE)
