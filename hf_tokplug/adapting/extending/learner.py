"""What an extended model is asked to do: read new tokens as it read their pieces, and predict them."""

from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.extending.passages import Passage, alignment
from hf_tokplug.adapting.stock.states import Batch, states_of
from hf_tokplug.models.heads.losses import IGNORED, cross_entropy

_MASKED_SHARE = 0.15


class Learner:
    """The extended model is its own teacher, since old ids read the rows that they always did."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, reads_both_ways: bool) -> None:
        self.model = model
        self.start_id = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self._mask_id = tokenizer.mask_token_id
        self._reads_both_ways = reads_both_ways
        self._has_head = model.get_output_embeddings() is not None
        self._is_masked = type(model) is transformers.MODEL_FOR_MASKED_LM_MAPPING.get(type(model.config), None)

    @property
    def is_causal(self) -> bool:
        """Whether the model gives a text a probability."""
        return self._has_head and not self._reads_both_ways

    def states(self, passages: Sequence[Passage]) -> tuple[Tensor, Tensor]:
        """[new tokens, width] twice: the states at the new tokens, and the old ones' that stand for the same text."""
        device = self.model.device
        old_batch = Batch.of([passage.old.ids for passage in passages], device)
        new_batch = Batch.of([passage.new.ids for passage in passages], device)
        shares = alignment(passages, last_only=not self._reads_both_ways).to(device)
        with torch.no_grad():
            old = shares @ states_of(self.model, old_batch)
        new = states_of(self.model, new_batch)
        is_aligned = shares.any(-1)
        return new[is_aligned], old[is_aligned]

    def reading_loss(self, passages: Sequence[Passage]) -> Tensor:
        """Each dimension counts by its own spread, since a few are far larger than the others."""
        new, old = self.states(passages)
        variance = old.var(0, correction=0)
        never_zero = variance + 1e-3 * variance.mean() + 1e-12
        return ((new - old).square() / never_zero).mean()

    def predicting_loss(self, passages: Sequence[Passage], generator: torch.Generator) -> Tensor | float:
        """The model's own kind of loss, a token. It is 0 for a model that predicts no tokens."""
        rows = [passage.new.ids for passage in passages]
        if self.is_causal:
            return surprise_of(self.model, rows, self.start_id) / sum(map(len, rows))
        batch = Batch.of(rows, self.model.device)
        labels = batch.ids.masked_fill(batch.mask == 0, IGNORED)
        if self._has_head and self.model.config.is_encoder_decoder:  # it is asked to copy
            return self.model(input_ids=batch.ids, attention_mask=batch.mask, labels=labels).loss
        if self._is_masked and self._mask_id is not None:
            is_hidden = torch.rand(labels.shape, generator=generator).to(labels.device) < _MASKED_SHARE
            masked_ids = batch.ids.masked_fill(is_hidden, self._mask_id)
            logits = self.model(masked_ids, attention_mask=batch.mask).logits
            return cross_entropy(logits[is_hidden], labels[is_hidden])
        return 0.0


def surprise_of(model: PreTrainedModel, rows: Sequence[list[int]], start_id: int | None) -> Tensor:
    """A causal model's summed loss in nats. Each row follows `start_id`, so that its first token is scored too."""
    started = [row if start_id is None or row[0] == start_id else [start_id, *row] for row in rows]
    batch = Batch.of(started, model.device)
    logits = model(input_ids=batch.ids, attention_mask=batch.mask).logits
    labels = batch.ids.masked_fill(batch.mask == 0, IGNORED).roll(-1, dims=1)
    labels[:, -1] = IGNORED
    return nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="sum")
