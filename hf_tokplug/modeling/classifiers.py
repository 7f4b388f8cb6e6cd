"""Heads that label a text, or each of its words."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.loss.loss_utils import ForSequenceClassificationLoss
from transformers.modeling_outputs import SequenceClassifierOutput, TokenClassifierOutput
from transformers.utils import ModelOutput, can_return_tuple

from hf_tokplug.modeling.config import HashedConfig
from hf_tokplug.modeling.losses import cross_entropy
from hf_tokplug.modeling.model import HashedModel, HashedPreTrainedModel
from hf_tokplug.modeling.positions import Positions, masked_mean


class _Classifier(HashedPreTrainedModel):
    _auto_name: str

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config)
        self.model = HashedModel(config)
        self._has_own_head = config.backbone_head != self._auto_name
        if self._has_own_head:
            self.dropout = nn.Dropout(config.classifier_dropout)
            self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def _run_backbones_head(self, positions: Positions, token_type_ids: Tensor | None, **kwargs: Any) -> ModelOutput:
        output = self.model.backbone(**self.model._backbone_inputs(positions, token_type_ids, **kwargs))
        output.hidden_states = positions.spread_layers(output.hidden_states)
        return output


class HashedForSequenceClassification(_Classifier):
    """Labels a text. It pools the words as `config.pooling` says, and never pools padding.

    Args:
        config: From `HashedConfig.for_tokenizer`.

    Raises:
        ValueError: If the backbone cannot be wrapped.
    """

    _auto_name = "AutoModelForSequenceClassification"

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        """Score each label for each text.

        Args:
            input_ids: [batch, ids] of int64.
            attention_mask: [batch, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch] classes or numbers, or [batch, num_labels] for several labels a text.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, num_labels], and given labels the `loss` that suits `config.problem_type`.

        Raises:
            TypeError: If the ids are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        positions = Positions(input_ids, attention_mask)
        if self._has_own_head:
            output = self.model._run(positions, token_type_ids, **kwargs)
            pooled = self._pool(output.last_hidden_state, positions.starts)
            logits = self.classifier(self.dropout(pooled))
        else:
            output = self._run_backbones_head(positions, token_type_ids, **kwargs)
            logits = output.logits
        loss = None if labels is None else ForSequenceClassificationLoss(labels, logits, self.config)
        return SequenceClassifierOutput(loss, logits, output.hidden_states, output.attentions)

    def _pool(self, states: Tensor, words: Tensor) -> Tensor:
        if self.config.pooling != "mean":
            number = words.cumsum(1)
            chosen = 1 if self.config.pooling == "first" else number[:, -1:]
            words = words & (number == chosen)
        return masked_mean(states, words)


class HashedForTokenClassification(_Classifier):
    """Labels each word, or each character.

    Args:
        config: From `HashedConfig.for_tokenizer`.

    Raises:
        ValueError: If the backbone cannot be wrapped.
    """

    _auto_name = "AutoModelForTokenClassification"

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> TokenClassifierOutput:
        """Score each label at each id.

        Args:
            input_ids: [batch, ids] of int64.
            attention_mask: [batch, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch, ids], with -100 wherever there is none. A word's label is read at its first id.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, ids, num_labels], and given labels the mean `loss` of a word. The later ids of a long
            word score I-X where the word scores B-X.

        Raises:
            TypeError: If the ids are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        positions = Positions(input_ids, attention_mask)
        if self._has_own_head:
            output = self.model._run(positions, token_type_ids, **kwargs)
            logits = self.classifier(self.dropout(output.last_hidden_state))
        else:
            output = self._run_backbones_head(positions, token_type_ids, **kwargs)
            logits = positions.spread(output.logits)
        if labels is not None and labels.shape != input_ids.shape:
            raise ValueError("labels must have the shape of input_ids: one for each id, not for each word.")
        loss = None if labels is None else cross_entropy(logits[positions.starts], labels[positions.starts])
        logits = torch.where(positions.starts[..., None], logits, self._as_continuation(logits))
        return TokenClassifierOutput(loss, logits, output.hidden_states, output.attentions)

    def _as_continuation(self, logits: Tensor) -> Tensor:
        """Give I-X the higher of the scores of B-X and I-X, so that a long word does not begin its entity twice."""
        index = {label: number for number, label in self.config.id2label.items()}
        begun = [label.removeprefix("B-") for label in index if label.startswith("B-")]
        kinds = [kind for kind in begun if f"I-{kind}" in index]
        begins = [index[f"B-{kind}"] for kind in kinds]
        insides = [index[f"I-{kind}"] for kind in kinds]
        swapped = logits.clone()
        swapped[..., insides] = torch.maximum(logits[..., begins], logits[..., insides])
        swapped[..., begins] = torch.minimum(logits[..., begins], logits[..., insides])
        return swapped
