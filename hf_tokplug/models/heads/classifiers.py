"""Heads that label a text or each of its words, or choose among texts."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.loss.loss_utils import ForSequenceClassificationLoss
from transformers.modeling_outputs import MultipleChoiceModelOutput, SequenceClassifierOutput, TokenClassifierOutput
from transformers.utils import ModelOutput, can_return_tuple

from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.losses import IGNORED, cross_entropy, scale_for_accumulation
from hf_tokplug.models.model import HashedHead, HashedModel
from hf_tokplug.models.positions import Positions, masked_mean
from hf_tokplug.models.stack import refuse_a_cache
from hf_tokplug.models.word_layout import Words, read_words, require_single_texts


class _Classifier(HashedHead):
    _auto_name: str

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config)
        self.model = HashedModel(config)
        self._has_own_head = config.backbone_head != self._auto_name
        if self._has_own_head:
            self.dropout = nn.Dropout(config.classifier_dropout)
            self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def _run_backbones_head(
        self, words: Words, positions: Positions, token_type_ids: Tensor | None, **kwargs: Any
    ) -> ModelOutput:
        refuse_a_cache(kwargs)
        vectors = positions.compact(self.model._embed(words), at=words.ends)
        inputs = self.model._stack.build_inputs(vectors, positions, token_type_ids)
        output = self.model.backbone(**inputs, **self.model._select_layer_options(kwargs))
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
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> SequenceClassifierOutput:
        """Score each label for each text.

        Args:
            input_ids: [batch, ids]. Packed ids must be int64.
            attention_mask: [batch, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch] classes or numbers, or [batch, num_labels] for several labels a text.
            position_ids: [batch, ids], as in `HashedModel`.
            inputs_embeds: [batch, ids, width], as in `HashedModel`.
            num_items_in_batch: Trainer's count of a step's labels. The loss is scaled to this batch's share of them.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, num_labels], and given labels the `loss` that suits `config.problem_type`.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        words = read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)
        words = require_single_texts(words)
        if self._has_own_head:
            output = self.model._encode(words, token_type_ids, **kwargs)
            pooled = _pool(output.last_hidden_state, words.starts, self.config.pooling)
            logits = self.classifier(self.dropout(pooled))
        else:
            output = self._run_backbones_head(words, Positions(words), token_type_ids, **kwargs)
            logits = output.logits
        loss = None
        if labels is not None:
            loss = ForSequenceClassificationLoss(labels, logits, self.config)
            loss = scale_for_accumulation(loss, labels, num_items_in_batch)
        return SequenceClassifierOutput(loss, logits, output.hidden_states, output.attentions)


class HashedForMultipleChoice(HashedHead):
    """Chooses one of several texts. It reads each alone, and pools its words as `config.pooling` says.

    Args:
        config: From `HashedConfig.for_tokenizer`.

    Raises:
        ValueError: If the backbone cannot be wrapped.
    """

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config)
        self.model = HashedModel(config)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.classifier = nn.Linear(config.hidden_size, 1)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> MultipleChoiceModelOutput:
        """Score each choice.

        Args:
            input_ids: [batch, choices, ids]. Packed ids must be int64.
            attention_mask: [batch, choices, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, choices, ids], for a backbone that has token types.
            labels: [batch]: the index of each right choice.
            position_ids: [batch, choices, ids], as in `HashedModel`.
            inputs_embeds: [batch, choices, ids, width], as in `HashedModel`.
            num_items_in_batch: Trainer's count of a step's labels. The loss is scaled to this batch's share of them.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, choices], and given labels the mean `loss`.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        texts = input_ids if inputs_embeds is None else inputs_embeds[..., 0]
        if texts is None or texts.ndim != 3:
            raise ValueError("input_ids must have the shape [batch, choices, length].")
        given = (input_ids, attention_mask, position_ids, inputs_embeds)
        words = require_single_texts(read_words(self.config, *map(_flatten_choices, given)))
        output = self.model._encode(words, _flatten_choices(token_type_ids), **kwargs)
        pooled = _pool(output.last_hidden_state, words.starts, self.config.pooling)
        logits = self.classifier(self.dropout(pooled)).view(texts.shape[:2])
        loss = None
        if labels is not None:
            loss = scale_for_accumulation(cross_entropy(logits, labels), labels, num_items_in_batch)
        return MultipleChoiceModelOutput(loss, logits, output.hidden_states, output.attentions)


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
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> TokenClassifierOutput:
        """Score each label at each id.

        Args:
            input_ids: [batch, ids]. Packed ids must be int64.
            attention_mask: [batch, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch, ids], with -100 wherever there is none. A word's label is read at its first id.
            position_ids: [batch, ids], as in `HashedModel`.
            inputs_embeds: [batch, ids, width], as in `HashedModel`.
            num_items_in_batch: Trainer's count of a step's labels. The loss is scaled to this batch's share of them.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, ids, num_labels], and given labels the mean `loss` of a word. The later ids of a long
            word score I-X where the word scores B-X.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        words = read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)
        if self._has_own_head:
            output = self.model._encode(words, token_type_ids, **kwargs)
            logits = self.classifier(self.dropout(output.last_hidden_state))
        else:
            positions = Positions(words)
            output = self._run_backbones_head(words, positions, token_type_ids, **kwargs)
            logits = positions.spread(output.logits)
        loss = None
        if labels is not None:
            loss = cross_entropy(logits, self._keep_one_label_per_word(labels, words))
            loss = scale_for_accumulation(loss, labels, num_items_in_batch)
        logits = torch.where(words.starts[..., None], logits, self._score_as_continuation(logits))
        return TokenClassifierOutput(loss, logits, output.hidden_states, output.attentions)

    def _keep_one_label_per_word(self, labels: Tensor, words: Words) -> Tensor:
        """Ignore all labels but that of each word's first id.

        In bytes, the first id may be the space before the word, which a caller who aligns by characters leaves without
        a label. The next id's label counts then.
        """
        if labels.shape != words.ids.shape:
            raise ValueError("labels must have the shape of input_ids: one for each id, not for each word.")
        is_kept = words.starts
        if self.config._spelling == "bytes":
            lacks_label = words.starts & (labels == IGNORED)
            is_kept = is_kept | (nn.functional.pad(lacks_label, (1, 0))[:, :-1] & ~words.boundaries)
        return labels.masked_fill(~is_kept, IGNORED)

    def _score_as_continuation(self, logits: Tensor) -> Tensor:
        """Give I-X the higher of the scores of B-X and I-X, so that a long word does not begin its entity twice."""
        index = {label: number for number, label in self.config.id2label.items()}
        begun = [label.removeprefix("B-") for label in index if label.startswith("B-")]
        kinds = [kind for kind in begun if f"I-{kind}" in index]
        if not kinds:
            return logits
        begins = [index[f"B-{kind}"] for kind in kinds]
        insides = [index[f"I-{kind}"] for kind in kinds]
        swapped = logits.clone()
        swapped[..., insides] = torch.maximum(logits[..., begins], logits[..., insides])
        swapped[..., begins] = torch.minimum(logits[..., begins], logits[..., insides])
        return swapped


def _pool(states: Tensor, starts: Tensor, pooling: str) -> Tensor:
    if pooling != "mean":
        number = starts.cumsum(1)
        chosen = 1 if pooling == "first" else number[:, -1:]
        starts = starts & (number == chosen)
    return masked_mean(states, starts)


def _flatten_choices(values: Tensor | None) -> Tensor | None:
    return None if values is None else values.flatten(0, 1)
