"""The embedding as PEFT's prompt tuning uses it."""

from torch import Tensor, nn

from hf_tokplug.engines.hashed.ids.layouts import starts_word


class PromptEmbedding(nn.Module):
    """PEFT embeds a batch with this, and also the single row of ids that gives a prompt its first vectors.

    Those vectors become weights. None of them may be a marker (see `marker_vectors.py`), since the model would read it
    as a byte and give it no gradient.
    """

    def __init__(self, embedding: nn.Module) -> None:
        super().__init__()
        self.embedding = embedding

    @property
    def weight(self) -> Tensor:
        """The embedding matrix, from which PEFT takes the device."""
        return self.embedding.weight

    def forward(self, input_ids: Tensor) -> Tensor:
        if input_ids.ndim > 1:
            return self.embedding(input_ids)
        return self.embedding(input_ids, _starts=starts_word(input_ids, self.embedding.spelling))
