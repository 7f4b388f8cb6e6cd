"""What the heads that predict text share. A logit's index is a token id."""

import copy
import math
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.utils import logging

from hf_tokplug.models.backbone import can_be_causal
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.heads.prediction import BucketScores, NoOutputTable
from hf_tokplug.models.losses import IGNORED, cross_entropy
from hf_tokplug.models.model import HashedHead, HashedModel
from hf_tokplug.models.word_layout import Words, as_ids

logger = logging.get_logger(__name__)
_USUAL_BAG_SIZE = 12
_FEWEST_LABELS_TO_JUDGE = 8


class LanguageModel(HashedHead):
    """With bytes, the head is a stock linear layer and the loss counts ids. With packed ids, the loss counts words."""

    def __init__(self, config: HashedConfig, base_class: type[HashedModel]) -> None:
        config._check_settings()
        config = _with_direction(config, causal=bool(base_class._causal))
        super().__init__(config)
        self.model = base_class(config)
        if config._scores_buckets:
            num_buckets = config.tokenizer_settings["hash"]["num_buckets"]
            self.lm_head = BucketScores(config.hidden_size, num_buckets, config.lm_loss == "multi-label")
        else:
            self.lm_head = nn.Linear(config.hidden_size, config.vocab_size)
        if config._spelling == "packed":
            self.no_output_table = NoOutputTable()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Self | tuple[Self, dict[str, object]]:
        """Load a checkpoint, which may be another head's, and try its backbone in this head's direction.

        Args:
            *args: As in transformers.
            **kwargs: As in transformers.

        Returns:
            The model, or with `output_loading_info` the model and that information.

        Raises:
            ValueError: If a causal model's backbone reads later words, or a masked model's cannot.
        """
        loaded = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model._after_loading()
        return loaded

    def _after_loading(self) -> None:
        self.model._try_backbone()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, BucketScores):
            initialization.normal_(module.weight, std=getattr(self.config.backbone_config, "initializer_range", 0.02))
            # Start at the odds of a bucket being in a word, or the first steps would only learn that most are not.
            bias = math.log(_USUAL_BAG_SIZE / len(module.bias)) if module.multi_label else 0
            initialization.constant_(module.bias, bias)
            if module.multi_label:
                initialization.zeros_(module.has_been_target)

    def get_output_embeddings(self) -> nn.Module:
        """Get the layer that turns a hidden state into a logit for each id.

        Returns:
            `lm_head`. Packed ids have no such layer, so for them it is a module whose `weight` raises an error.
        """
        return self.lm_head if self.config._spelling == "bytes" else self.no_output_table

    def _logits(self, states: Tensor) -> Tensor:
        if not self.config._scores_buckets:
            return self.lm_head(states)
        return self.lm_head(states, self.model.embeddings._reader.of_small_ids(states.device))

    def _checked_labels(self, labels: Tensor, shape: torch.Size) -> Tensor:
        is_narrow = self.config._spelling == "packed" and labels.dtype != torch.int64
        if labels.shape != shape or is_narrow:
            raise ValueError("labels must be int64 and have the shape of input_ids.")
        return as_ids(labels, self.config._spelling)

    def _loss_of_words(self, states: Tensor, logits: Tensor, targets: Tensor, text: Words) -> Tensor:
        """For packed ids: the n-th state and logits predict the word of `text` at the n-th flag in `targets`."""
        labels = text.ids[targets]
        if self.config.lm_loss == "softmax":
            return cross_entropy(logits, self._predictable(labels))
        self.model.embeddings._check_ids(text.ids)
        bags = self.model.embeddings._reader.read(text.ids.flatten(), text.cuts.flatten())
        self.lm_head.note_targets(labels)
        total = self.lm_head.multi_label_loss(states, bags, targets[text.cuts])
        return total / targets.sum().clamp(min=1)

    def _predictable(self, labels: Tensor) -> Tensor:
        """Packed labels, with the unknown token for each that has no logit."""
        if self.config._reads_trigrams and not self.config.lexicon:
            raise ValueError(
                "The softmax loss needs words to choose from. Give the tokenizer a lexicon "
                '(tokenizer.with_lexicon(build_lexicon(texts, size))) or spelling="bytes", or set '
                'lm_loss="multi-label".'
            )
        is_beyond = labels >= self.config.vocab_size
        if len(labels) >= _FEWEST_LABELS_TO_JUDGE and is_beyond.float().mean() > 0.5:
            remedy = "a larger lexicon" if self.config._reads_trigrams else "a higher max_code_point"
            logger.warning_once(
                f"Most labels lie beyond what the model can predict, so it learns little. "
                f'Use {remedy}, or spelling="bytes".'
            )
        unknown = IGNORED if self.config.unk_token_id is None else self.config.unk_token_id
        return labels.masked_fill(is_beyond, unknown)


def restored(ids: Tensor, labels: Tensor) -> Tensor:
    """The ids as they were before any were masked."""
    return torch.where(labels == IGNORED, ids, labels)


def latest_flag(flags: Tensor) -> Tensor:
    """[batch, ids]: for each id, the column of the last flag up to it."""
    columns = torch.arange(flags.shape[1], device=flags.device)
    return (flags * columns).cummax(1).values


def _with_direction(config: HashedConfig, causal: bool) -> HashedConfig:
    """A copy whose backbone reads only earlier words, or all of them."""
    config = copy.deepcopy(config)
    backbone = config.backbone_config
    if config.is_encoder_decoder:  # each half knows its own
        return config
    if hasattr(backbone, "is_decoder"):  # what an encoder with a causal mode reads
        backbone.is_decoder = causal
    if can_be_causal(backbone):  # what a decoder reads
        backbone.is_causal = causal
    return config
