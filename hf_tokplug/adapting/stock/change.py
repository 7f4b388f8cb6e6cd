"""A change of vocabulary. Extend, trim and transplant each describe theirs so, and share all that follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain

import torch
from torch import Tensor, nn

from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary


@dataclass(frozen=True)
class VocabularyChange:
    """The new vocabulary, and where its embeddings come from.

    Attributes:
        vocabulary: The new tokenizer.
        pieces: For each new id, the source's ids for the same text. The row of a token of one piece is a copy.
        rows: The height of the new embedding matrix, which may be padded beyond the pieces.
        learned_ids: The new ids that have no counterpart in the source, so that their rows are to be learned.
        new_ids: The new id for each old one that a configuration may name, unless it stays the same.
        moves_tokens: Whether the source has tokens that the new vocabulary cuts up, so that the first of their parts
            must learn to take over their probability.
    """

    vocabulary: Vocabulary
    pieces: Sequence[tuple[int, ...]]
    rows: int
    learned_ids: Sequence[int] = ()
    new_ids: Mapping[int, int] = field(default_factory=dict)
    moves_tokens: bool = False

    def average_rows(self, old_rows: Tensor) -> Tensor:
        """Make a tensor's new rows, each the mean of its pieces' rows. Padding gets the mean of all rows."""
        matrix = old_rows.reshape(len(old_rows), -1).float()
        indices = torch.tensor(list(chain.from_iterable(self.pieces)), device=matrix.device)
        offsets = indices.new_tensor([0, *accumulate(map(len, self.pieces[:-1]))])
        means = nn.functional.embedding_bag(indices, matrix, offsets, mode="mean")
        padding = matrix.mean(0).expand(self.rows - len(means), -1)
        return torch.cat([means, padding]).to(old_rows.dtype).reshape(self.rows, *old_rows.shape[1:])
