"""Marker vectors, by which `inputs_embeds` alone can tell where the words are when ids are bytes.

A caller such as PEFT embeds the ids, changes or adds vectors, and gives the model only those. The model must still
know which vectors belong to one word, and a byte decoder must know the bytes. So the embedding puts a word's vector
at the word's last id only. Each earlier id gets a marker vector: its byte plus one, followed by zeros.

For "cat", that is [100, 0, 0, ...], [98, 0, 0, ...] and then the vector of the word.

A decoder has no vector for a word that is still unfinished. The last id of such a word gets a marker too, with a
negative number, which says that the next id starts another word.
"""

import torch
from torch import Tensor, nn

from hf_tokplug.engines.hashed.ids.byte_ids import BYTE_VALUES, FIRST_INNER_BYTE, FIRST_LAST_BYTE, byte_of


def write_markers(vectors: Tensor, ids: Tensor, is_marked: Tensor, word_ends: Tensor) -> Tensor:
    """Replace [..., width] vectors by markers wherever `is_marked` is set. Even bfloat16 holds 1 to 256 exactly."""
    values = (byte_of(ids) + 1).to(vectors.dtype)
    values = torch.where(word_ends, -values, values)
    markers = nn.functional.pad(values[..., None], (0, vectors.shape[-1] - 1))
    return torch.where(is_marked[..., None], markers, vectors)


def read_markers(vectors: Tensor) -> Tensor:
    """Make up ids that have the same word boundaries and inner bytes as those that were embedded.

    A vector that is no marker stands for a whole word, so it reads as some last byte. After an unfinished word it
    reads as the id 0 instead, since a byte would continue that word.
    """
    values = vectors[..., 0].round().long()
    byte = values.abs() - 1
    is_marker = (byte >= 0) & (byte < BYTE_VALUES) & (vectors[..., 1:] == 0).all(-1)
    follows_unfinished_word = nn.functional.pad(is_marker & (values < 0), (1, 0))[..., :-1]
    word_ids = torch.where(follows_unfinished_word, 0, FIRST_LAST_BYTE)
    return torch.where(is_marker, FIRST_INNER_BYTE + byte, word_ids)
