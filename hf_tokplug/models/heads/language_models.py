"""What the heads that predict text share. A logit's index is a token id."""

import copy
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers.utils import logging

from hf_tokplug.models.backbone import can_be_causal
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation import packed_lm
from hf_tokplug.models.generation.decoder import HashedDecoder
from hf_tokplug.models.generation.generate import HashedGenerationMixin
from hf_tokplug.models.model import Direction, HashedHead, HashedModel
from hf_tokplug.models.word_layout import check_id_type

logger = logging.get_logger(__name__)

# PEFT sets the first of these on a model when it adds an adapter, and the second when it generates from a tuned prompt.
_SET_BY_PEFT = ("peft_config", "prepare_inputs_for_generation")


class LanguageModel(HashedHead):
    """With bytes, the head is a stock linear layer and the loss counts ids. For packed ids, see `packed_lm.py`."""

    def __init__(self, config: HashedConfig, base_class: type[HashedModel]) -> None:
        config = _copy_with_direction(config, base_class._direction)
        super().__init__(config)
        self.model = base_class(config)
        if config._scores_buckets:
            num_buckets = config.tokenizer_settings["hash"]["num_buckets"]
            self.lm_head = packed_lm.BucketScores(config.hidden_size, num_buckets, config.lm_loss == "multi-label")
        else:
            self.lm_head = nn.Linear(config.hidden_size, config.vocab_size)
        if config._spelling == "packed":
            self.no_output_embeddings = packed_lm.NoOutputEmbeddings()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Self | tuple[Self, dict[str, object]]:
        """Load a checkpoint, which may be another head's, and check its backbone in this head's direction.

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
        model.model._check_backbone()
        return loaded

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, packed_lm.BucketScores):
            module.initialize(std=getattr(self.config.backbone_config, "initializer_range", 0.02))

    def get_output_embeddings(self) -> nn.Module:
        """Get the layer that turns a hidden state into a logit for each id.

        Returns:
            `lm_head`. Packed ids have no such layer, so for them it is a module whose `weight` raises an error.
        """
        return self.lm_head if self.config._spelling == "bytes" else self.no_output_embeddings

    def check_label_smoothing(self) -> None:
        """Check that Trainer may smooth the labels, for which it keeps them back and computes the loss itself.

        Raises:
            ValueError: If a label may have no logit, or the model needs the labels to hide whole words.
        """
        if self.config._scores_buckets:
            raise ValueError(
                "A model with packed ids cannot use label_smoothing_factor: a word outside the lexicon has no logit. "
                'Leave it out, or train a generative model with spelling="bytes".'
            )
        if self.config._spelling == "bytes" and not self.can_generate():
            raise ValueError(
                "A masked model cannot use label_smoothing_factor, which keeps the labels from it. It needs them to "
                "hide whole words, or a word's other bytes would give it away. Leave it out."
            )

    def _compute_logits(self, states: Tensor) -> Tensor:
        if self.config._scores_buckets:
            return self.lm_head(states, self.embeddings._reader.get_vocabulary_bags(states.device))
        return self.lm_head(states)

    def _check_labels(self, labels: Tensor, shape: torch.Size) -> Tensor:
        is_too_narrow = self.config._spelling == "packed" and labels.dtype != torch.int64
        if labels.shape != shape or is_too_narrow:
            raise ValueError("labels must be int64 and have the shape of input_ids.")
        return check_id_type(labels, self.config._spelling)


class GenerativeModel(LanguageModel, HashedGenerationMixin):
    """What the causal and the sequence-to-sequence model share."""

    model: HashedDecoder

    def __init__(self, config: HashedConfig, base_class: type[HashedDecoder]) -> None:
        config._check_settings()  # the base class does too, but only after the next lines have read them
        if config._spelling == "packed":
            packed_lm.require_chosen_vocabulary(config)
        super().__init__(config, base_class)
        self.post_init()
        if isinstance(config.eos_token_id, int) and config.eos_token_id >= config.vocab_size:
            logger.warning_once("The end-of-text token lies beyond max_code_point, so this model can never stop.")

    def __setattr__(self, name: str, value: Any) -> None:
        """Allow all reserved ids once PEFT adapts the model.

        `generate` leaves out the reserved ids that `config.added_token_ids` does not list. An adapter may have learned
        tokens that were added later, and it is saved without the configuration, so the list no longer tells.
        """
        if name in _SET_BY_PEFT:
            self.config.added_token_ids = None
        super().__setattr__(name, value)

    def _wants_cache(self, use_cache: bool | None, labels: Tensor | None) -> bool:
        if use_cache is not None:
            return use_cache
        return labels is None and not self.training and not torch.compiler.is_compiling()


def _copy_with_direction(config: HashedConfig, direction: Direction) -> HashedConfig:
    """Copy the configuration, and set its backbone to read only earlier words, or all of them."""
    config = copy.deepcopy(config)
    backbone = config.backbone_config
    if config.is_encoder_decoder:  # each half has its own direction already
        return config
    if hasattr(backbone, "is_decoder"):  # the switch of an encoder that has a causal mode, such as BERT
        backbone.is_decoder = direction is Direction.CAUSAL
    if can_be_causal(backbone):  # the switch of a decoder, such as Llama
        backbone.is_causal = direction is Direction.CAUSAL
    return config
