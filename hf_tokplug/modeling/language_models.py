"""Heads that predict words or characters. A logit's index is a token id, and a loss counts each word once."""

import copy
import math
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.cache_utils import Cache
from transformers.modeling_outputs import CausalLMOutputWithPast, MaskedLMOutput
from transformers.utils import can_return_tuple, logging

from hf_tokplug.hashing.packing import starts_word
from hf_tokplug.hf.bridges import cache_argument
from hf_tokplug.modeling.backbone import can_be_causal
from hf_tokplug.modeling.config import HashedConfig
from hf_tokplug.modeling.generation import HashedGenerationMixin
from hf_tokplug.modeling.losses import IGNORED, cross_entropy
from hf_tokplug.modeling.model import HashedModel, HashedPreTrainedModel
from hf_tokplug.modeling.positions import Positions
from hf_tokplug.modeling.prediction import BucketScores

logger = logging.get_logger(__name__)
_USUAL_BAG_SIZE = 12
_FEWEST_LABELS_TO_JUDGE = 8


class _LanguageModel(HashedPreTrainedModel):
    def __init__(self, config: HashedConfig, causal: bool) -> None:
        config._check_settings()
        config = _with_direction(config, causal)
        super().__init__(config)
        self.model = HashedModel(config, _causal=causal)
        if config._reads_trigrams:
            num_buckets = config.tokenizer_settings["hash"]["num_buckets"]
            self.lm_head = BucketScores(config.hidden_size, num_buckets, config.lm_loss == "multi-label")
        else:
            self.lm_head = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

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
        if isinstance(module, BucketScores) and module.multi_label:
            # Start at the odds of a bucket being in a word, or the first steps would only learn that most are not.
            initialization.constant_(module.bias, math.log(_USUAL_BAG_SIZE / module.out_features))
            initialization.zeros_(module.has_been_target)

    def get_output_embeddings(self) -> None:
        """There is no table with a row for each token, to tie or to resize."""

    def _logits(self, states: Tensor) -> Tensor:
        if not self.config._reads_trigrams:
            return self.lm_head(states)
        return self.lm_head(states, self.model.embeddings._reader.of_small_ids(states.device))

    def _loss(self, states: Tensor, logits: Tensor, predictors: Tensor, targets: Tensor, text: Positions) -> Tensor:
        """The n-th flag in `predictors` predicts the word of `text` that starts at the n-th flag in `targets`."""
        labels = text.ids[targets]
        if self.config.lm_loss == "softmax":
            return self._softmax_loss(logits[predictors], labels)
        starts = starts_word(text.ids)
        bags = self.model.embeddings._reader.read(text.ids.flatten(), starts.flatten())
        self.lm_head.note_targets(labels)
        return self.lm_head.multi_label_loss(states[predictors], bags, targets[starts])

    def _softmax_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        if self.config._reads_trigrams and not self.config.lexicon:
            raise ValueError(
                "The softmax loss needs words to choose from. Give the tokenizer a lexicon "
                "(tokenizer.with_lexicon(build_lexicon(texts, size))), or set lm_loss='multi-label'."
            )
        is_beyond = labels >= self.config.vocab_size
        if len(labels) >= _FEWEST_LABELS_TO_JUDGE and is_beyond.float().mean() > 0.5:
            remedy = "a larger lexicon" if self.config._reads_trigrams else "a higher max_code_point"
            logger.warning_once(
                f"Most labels lie beyond what the model can predict, so it learns little. Use {remedy}."
            )
        unknown = IGNORED if self.config.unk_token_id is None else self.config.unk_token_id
        return cross_entropy(logits, labels.masked_fill(is_beyond, unknown))


class HashedForMaskedLM(_LanguageModel):
    """Predicts masked words or characters from both sides.

    The stock collator masks single ids, and a word's other ids would give it away. So, given labels, a word counts only
    if its first id is labelled, and all of it is hidden if that id was replaced.

    Args:
        config: From `HashedConfig.for_tokenizer`. The model keeps a copy.

    Raises:
        ValueError: If the backbone cannot be wrapped, or cannot read later words.
    """

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config, causal=False)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> MaskedLMOutput:
        """Score each word of the lexicon, or each character, at each id.

        Args:
            input_ids: [batch, ids] of int64.
            attention_mask: [batch, ids], 0 at padding.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch, ids]: the original id wherever there is one to predict, and -100 elsewhere.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, ids, vocab_size], and given labels the mean `loss` of a word.

        Raises:
            TypeError: If the ids are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, a text that is too long, or a softmax loss
                without a lexicon.
        """
        text = Positions(_restored(input_ids, labels), attention_mask)
        shown = text if labels is None else _with_whole_words_hidden(text, input_ids)
        output = self.model._run(shown, token_type_ids, **kwargs)
        logits = self._logits(output.last_hidden_state)
        loss = None
        if labels is not None:
            selected = text.starts & (labels != IGNORED)
            loss = self._loss(output.last_hidden_state, logits, selected, selected, text)
        return MaskedLMOutput(loss, logits, output.hidden_states, output.attentions)


class HashedForCausalLM(_LanguageModel, HashedGenerationMixin):
    """Predicts the next word or character. The logits at each id of a word predict the word after it.

    Args:
        config: From `HashedConfig.for_tokenizer`. The model keeps a copy.

    Raises:
        ValueError: If the backbone cannot be wrapped, or cannot be kept from reading later words.
    """

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config, causal=True)
        if isinstance(config.eos_token_id, int) and config.eos_token_id >= config.vocab_size:
            logger.warning_once("The end-of-text token lies beyond max_code_point, so this model can never stop.")
        self._suppress_unknown()

    def _after_loading(self) -> None:
        super()._after_loading()
        self._suppress_unknown()

    def _suppress_unknown(self) -> None:
        """It collects all words outside the lexicon, which often makes it the likeliest token."""
        unknown = self.config.unk_token_id
        if self.generation_config.suppress_tokens is None and unknown not in (None, self.config.eos_token_id):
            self.generation_config.suppress_tokens = [unknown]

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        cache: Cache | None = None,
        use_cache: bool | None = None,
        logits_to_keep: int | Tensor = 0,
        **kwargs: Any,
    ) -> CausalLMOutputWithPast:
        """Score each word of the lexicon, or each character, as the next one.

        Args:
            input_ids: [batch, ids] of int64. With a cache, only the new ids, which must start a word.
            attention_mask: [batch, ids], 0 at padding. With a cache it may cover the earlier ids too.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch, ids]: the ids again, with -100 wherever there is nothing to predict. The model shifts them.
            cache: From the output of an earlier call on this batch. It may also be passed as `past_key_values`.
            use_cache: Whether to return a cache. By default, only outside training and without labels.
            logits_to_keep: How many of the last ids to score, or their indices. With 0, or with labels, it is all.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, ids, vocab_size], the cache, and given labels the mean `loss` of a word.

        Raises:
            TypeError: If the ids are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, a text that is too long, a cache of another
                batch, or a softmax loss without a lexicon.
        """
        if cache is None:
            cache = kwargs.pop("past_key_values", None)
        if use_cache is None:
            use_cache = labels is None and not self.training
        use_cache = self.model._can_cache and (use_cache or cache is not None)
        if use_cache and attention_mask is not None:
            attention_mask = attention_mask[:, -input_ids.shape[1] :]
        positions = Positions(input_ids, attention_mask, for_cache=use_cache)
        if use_cache:
            history = _history(cache, positions)
            output = self.model._run(positions, token_type_ids, cache=cache, history=history, **kwargs)
            cache = output[cache_argument()]
            cache.word_mask = history
        else:
            output = self.model._run(positions, token_type_ids, **kwargs)
            cache = None

        states = output.last_hidden_state
        text = positions if labels is None else Positions(_restored(input_ids, labels), attention_mask)
        if torch.is_grad_enabled():
            self._note_added_tokens(text.ids[text.is_real])
        if labels is None:
            kept = slice(-logits_to_keep, None) if isinstance(logits_to_keep, int) else logits_to_keep
            logits = self._logits(states[:, kept])
            loss = None
        else:
            logits = self._logits(states)
            follows_a_word = positions.starts.cumsum(1) > 1
            targets = positions.starts & follows_a_word & (labels != IGNORED)
            loss = self._loss(states, logits, _predictors_of(targets, positions.is_real), targets, text)
        return CausalLMOutputWithPast(loss, logits, cache, output.hidden_states, output.attentions)

    def _note_added_tokens(self, ids: Tensor) -> None:
        """A token may be added after the model is made. Once the model is trained on it, it may generate it."""
        if self.config.added_token_ids is not None:
            reserved = ids[ids < self.config._reserved_logits]
            self.config.added_token_ids = sorted({*self.config.added_token_ids, *reserved.tolist()})


def _with_direction(config: HashedConfig, causal: bool) -> HashedConfig:
    """A copy whose backbone reads only earlier words, or all of them."""
    config = copy.deepcopy(config)
    backbone = config.backbone_config
    if hasattr(backbone, "is_decoder"):  # what an encoder with a causal mode reads
        backbone.is_decoder = causal
    if can_be_causal(backbone):  # what a decoder reads
        backbone.is_causal = causal
    return config


def _restored(input_ids: Tensor, labels: Tensor | None) -> Tensor:
    """The ids as they were before any were masked."""
    if labels is None:
        return input_ids
    if labels.shape != input_ids.shape or labels.dtype != torch.int64:
        raise ValueError("labels must be int64 and have the shape of input_ids.")
    return torch.where(labels == IGNORED, input_ids, labels)


def _with_whole_words_hidden(text: Positions, masked_ids: Tensor) -> Positions:
    """Where a word's first id was replaced, the replacement stands for the whole word."""
    is_replaced = text.starts & (text.ids != masked_ids)
    in_replaced_word = is_replaced.gather(1, _latest(text.starts))
    is_hidden = in_replaced_word & ~text.starts
    return Positions(torch.where(is_replaced, masked_ids, text.ids), text.is_real & ~is_hidden)


def _predictors_of(targets: Tensor, is_real: Tensor) -> Tensor:
    """Flags on the last id before each target, with any padding between them skipped."""
    rows, columns = targets.nonzero(as_tuple=True)
    predictors = torch.zeros_like(targets)
    predictors[rows, _latest(is_real)[rows, columns - 1]] = True
    return predictors


def _latest(flags: Tensor) -> Tensor:
    """[batch, ids]: for each id, the column of the last flag up to it."""
    columns = torch.arange(flags.shape[1], device=flags.device)
    return (flags * columns).cummax(1).values


def _history(cache: Cache | None, new: Positions) -> Tensor:
    """Which cached positions hold a word, and which new ones. The ids alone do not tell, so the cache remembers."""
    length = 0 if cache is None else int(cache.get_seq_length())  # assisted generation crops the cache
    if not length:
        return new.mask
    word_mask = getattr(cache, "word_mask", None)
    if word_mask is None or len(new.mask) % len(word_mask):
        raise ValueError("This cache was not filled by a hashed model on this batch.")
    beams = len(new.mask) // len(word_mask)
    earlier = word_mask[:, :length].repeat_interleave(beams, 0)
    return torch.cat([earlier, new.mask], 1)
