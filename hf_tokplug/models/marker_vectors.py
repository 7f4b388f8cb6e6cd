"""How `inputs_embeds` can tell where the words are, when ids are bytes.

A caller embeds the ids, changes or adds vectors, and passes only those. So a model's embedding gives a word's vector at
the word's last id alone. Each id before that gets a note instead: its byte plus one, followed by zeros.

A decoder gives an unfinished word no vector, so its last id gets a note too, with the number negated.
"""

import torch
from torch import Tensor, nn

from hf_tokplug.engines.hashed.ids.byte_ids import BYTE_VALUES, FIRST_INNER_BYTE, FIRST_LAST_BYTE, byte_of


def write_notes(vectors: Tensor, ids: Tensor, is_noted: Tensor, ends: Tensor) -> Tensor:
    """[..., width] vectors, with a note wherever `is_noted` is set. Even bfloat16 holds 1 to 256 exactly."""
    values = (byte_of(ids) + 1).to(vectors.dtype)
    values = torch.where(ends, -values, values)
    notes = nn.functional.pad(values[..., None], (0, vectors.shape[-1] - 1))
    return torch.where(is_noted[..., None], notes, vectors)


def read_notes(vectors: Tensor) -> Tensor:
    """Ids with the same words and inner bytes as those that were embedded.

    Any other vector reads as a last byte, or after an unfinished word as the id 0, which starts a word.
    """
    values = vectors[..., 0].round().long()
    byte = values.abs() - 1
    is_note = (byte >= 0) & (byte < BYTE_VALUES) & (vectors[..., 1:] == 0).all(-1)
    follows_a_cut = nn.functional.pad(is_note & (values < 0), (1, 0))[..., :-1]
    others = torch.where(follows_a_cut, 0, FIRST_LAST_BYTE)
    return torch.where(is_note, FIRST_INNER_BYTE + byte, others)
