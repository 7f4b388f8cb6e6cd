"""The head that finds an answer's span in a text."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import QuestionAnsweringModelOutput
from transformers.utils import can_return_tuple

from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.losses import IGNORED, cross_entropy
from hf_tokplug.models.model import HashedHead, HashedModel
from hf_tokplug.models.word_layout import Words, read_words

_DISTANCES = 8  # how many distances from each end of a word have a score of their own


class HashedForQuestionAnswering(HashedHead):
    """Scores each id as the start and as the end of an answer.

    A word's ids share one state, and yet an answer starts at one of them and ends at another. So the head computes
    several scores from that state, and an id's is the sum of three: the word's own, one for the id's distance from the
    word's start, and one for its distance from the word's end.

    Args:
        config: From `HashedConfig.for_tokenizer`.

    Raises:
        ValueError: If the backbone cannot be wrapped.
    """

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config)
        self.model = HashedModel(config)
        self.qa_outputs = nn.Linear(config.hidden_size, 2 * (1 + 2 * _DISTANCES))
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> QuestionAnsweringModelOutput:
        """Score each id as the first and as the last of the answer.

        Args:
            input_ids: [batch, ids] of a question and its context. Packed ids must be int64.
            attention_mask: [batch, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, ids], for a backbone that has token types.
            start_positions: [batch]: the index of each answer's first id. One beyond the text is ignored.
            end_positions: [batch]: the index of its last id.
            position_ids: [batch, ids], as in `HashedModel`.
            inputs_embeds: [batch, ids, width], as in `HashedModel`.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `start_logits` and `end_logits` of [batch, ids], which rule out padding, and given positions the `loss`.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        words = read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)
        output = self.model._encode(words, token_type_ids, **kwargs)
        start_logits, end_logits = self._score_ids(output.last_hidden_state, words).unbind(-1)
        loss = None
        if start_positions is not None and end_positions is not None:
            start_loss = cross_entropy(start_logits, _ignore_beyond_text(start_positions, words))
            end_loss = cross_entropy(end_logits, _ignore_beyond_text(end_positions, words))
            loss = (start_loss + end_loss) / 2
        return QuestionAnsweringModelOutput(loss, start_logits, end_logits, output.hidden_states, output.attentions)

    def _score_ids(self, states: Tensor, words: Words) -> Tensor:
        """Compute the start and end logits, as [batch, ids, 2]."""
        scores = self.qa_outputs(states).unflatten(-1, (2, 1 + 2 * _DISTANCES))
        from_start = words.indices_in_word
        from_end = words.count_in_word(torch.ones_like(words.is_real)) - 1 - from_start
        own = torch.zeros_like(from_start)
        by_start = 1 + from_start.clamp(max=_DISTANCES - 1)
        by_end = 1 + _DISTANCES + from_end.clamp(max=_DISTANCES - 1)
        chosen = torch.stack([own, by_start, by_end], -1)[:, :, None].expand(-1, -1, 2, -1)
        logits = scores.gather(-1, chosen).sum(-1)
        return logits.masked_fill(~words.is_real[..., None], -1e4)  # finite in half precision too


def _ignore_beyond_text(indices: Tensor, words: Words) -> Tensor:
    """Ignore the indices that truncation has left beyond the text, or on its padding."""
    indices = indices.view(-1).clamp(min=0)
    length = words.ids.shape[1]
    is_real = words.is_real.gather(1, indices.clamp(max=length - 1)[:, None])[:, 0]
    return indices.masked_fill((indices >= length) | ~is_real, IGNORED)
