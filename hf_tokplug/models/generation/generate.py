"""Where `generate` needs help: ids that are not positions, and a vocabulary that is too large to list."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache
from transformers.generation import (
    GenerationConfig,
    GenerationMixin,
    LogitsProcessor,
    LogitsProcessorList,
    StoppingCriteria,
    StoppingCriteriaList,
)
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.utils import ModelOutput, logging

from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation import packed_lm
from hf_tokplug.models.generation.decoder import HashedDecoder
from hf_tokplug.models.stack import CACHE

logger = logging.get_logger(__name__)

# The options of `generate` that no hashed model takes, each with its reason and remedy.
_UNSUPPORTED_OPTIONS = {
    "token_healing": (
        "it looks for longer token strings in a subword vocabulary. Leave it out, and end the prompt after a whole word"
    ),
    "assistant_early_exit": "it cannot stop the backbone early. Pass a smaller hashed model as assistant_model",
}


class StopStrings(StoppingCriteria):
    """Stops a row once its last token completes one of the strings.

    The stock criterion gives the same answers from a table over the vocabulary, which for characters is all of Unicode.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, stop_strings: str | Sequence[str]) -> None:
        self._tokenizer = tokenizer
        self._strings = [stop_strings] if isinstance(stop_strings, str) else list(stop_strings)
        if not self._strings or not all(self._strings):
            raise ValueError("stop_strings must hold at least one string, and no empty one.")

    def __call__(self, input_ids: Tensor, scores: Tensor | None, **kwargs: object) -> Tensor:
        most_ids = max(len(string.encode()) for string in self._strings)  # an id holds at least one byte
        tails = self._tokenizer.batch_decode(input_ids[:, -most_ids:], clean_up_tokenization_spaces=False)
        last_tokens = self._tokenizer.batch_decode(input_ids[:, -1:], clean_up_tokenization_spaces=False)
        is_done = [self._completes(tail, token) for tail, token in zip(tails, last_tokens, strict=True)]
        return torch.tensor(is_done, device=input_ids.device)

    def _completes(self, tail: str, last_token: str) -> bool:
        """Tell whether a stop string ends within the last token. One that ended earlier was part of the prompt."""
        return any(string in tail[-(len(last_token) + len(string) - 1) :] for string in self._strings)


class SuppressUnusedIds(LogitsProcessor):
    """Rules out the reserved ids that no token has, as far as the model knows.

    An id that is likelier than all others together is let through. That happens only if the model has been trained on
    it without noticing, as under `torch.compile`.
    """

    def __init__(self, ids: set[int], vocab_size: int) -> None:
        self._is_unused = torch.zeros(vocab_size, dtype=torch.bool)
        self._is_unused[sorted(ids)] = True

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        self._is_unused = self._is_unused.to(scores.device)
        was_learned = scores.softmax(-1) > 0.5
        return scores.masked_fill(self._is_unused & ~was_learned, -torch.inf)


class HashedGenerationMixin(GenerationMixin):
    """The generating half of the causal and the sequence-to-sequence model."""

    config: HashedConfig
    model: HashedDecoder

    def generate(self, *args: Any, **kwargs: Any) -> Tensor | ModelOutput:
        """Write text. With packed ids, that is only words of the lexicon, or characters up to `max_code_point`.

        Args:
            *args: As in transformers.
            **kwargs: As in transformers. A `tokenizer` among them is checked against the model, which may then give
                all of its added tokens.

        Returns:
            The ids of the prompts and their continuations, or the usual output with `return_dict_in_generate`.

        Raises:
            ValueError: If the tokenizer is not the model's, if a prompt is padded on the right, if a trigram model
                with packed ids has no lexicon, or for an option that this model cannot follow.
        """
        if kwargs.get("tokenizer") is not None:
            self.config.add_tokens_of(kwargs["tokenizer"])
        if kwargs.get("assistant_tokenizer") is not None:
            raise ValueError("A hashed model cannot use assistant_tokenizer. Its assistant must share its tokenizer.")
        if kwargs.get("cache_implementation") == "paged":
            raise ValueError('A hashed model cannot use cache_implementation="paged", which gives each id a position.')
        if not self.config.is_encoder_decoder:
            _refuse_right_padding(kwargs.get("attention_mask"))
        if "cache" in kwargs:
            kwargs[CACHE] = kwargs.pop("cache")
        return super().generate(*args, **kwargs)

    def prepare_inputs_for_generation(
        self,
        input_ids: Tensor,
        next_sequence_length: int | None = None,
        is_first_iteration: bool = False,
        past_key_values: Cache | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> dict[str, object]:
        """Choose the inputs of one step. Unlike the stock method, this leaves masks and positions to `forward`.

        Args:
            input_ids: [batch, ids]: all ids so far.
            next_sequence_length: How many of them the cache has not seen.
            is_first_iteration: Whether these are the prompts.
            past_key_values: The cache, under its other name.
            inputs_embeds: The prompts, if they were given as vectors.
            **kwargs: The other arguments of `forward`.

        Returns:
            The arguments of `forward`.

        Raises:
            ValueError: The prompts are vectors, and no cache is used.
        """
        can_cache = self.model._can_cache
        new = slice(-next_sequence_length, None) if next_sequence_length and can_cache else slice(None)
        cache = kwargs.pop("cache", past_key_values)
        for name in ("position_ids", "labels"):  # Seq2SeqTrainer passes its labels along
            kwargs.pop(name, None)
        kwargs[CACHE] = cache if can_cache else None
        if self.config.is_encoder_decoder:
            return {"decoder_input_ids": input_ids[:, new], "inputs_embeds": inputs_embeds} | kwargs

        is_prompt = is_first_iteration and input_ids.shape[1] > 1
        if is_prompt and _as_set(self.config.eos_token_id) & set(input_ids[:, -1].tolist()):
            logger.warning_once(
                "A prompt ends with the end-of-text token, so the model starts a new text. If the tokenizer put it "
                'there, set tokenizer.special_tokens_pattern = "bos".'
            )
        if inputs_embeds is not None and not (can_cache and kwargs.get("use_cache", True)):
            raise ValueError("Generating from inputs_embeds needs a cache, which this backbone or call does not use.")
        name, given = "input_ids", input_ids[:, new]
        if inputs_embeds is not None and is_first_iteration:
            name, given = "inputs_embeds", inputs_embeds[:, new]
        if kwargs.get("token_type_ids") is not None:
            kwargs["token_type_ids"] = kwargs["token_type_ids"][:, -given.shape[1] :]
        return {name: given} | kwargs

    def _prepare_generation_config(self, *args: Any, **kwargs: Any) -> tuple[GenerationConfig, dict[str, object]]:
        config, others = super()._prepare_generation_config(*args, **kwargs)  # a copy, for this call
        for name, reason in _UNSUPPORTED_OPTIONS.items():
            if getattr(config, name):
                raise ValueError(f"A hashed model cannot use {name}: {reason}.")
        if self.config._spelling == "packed":
            packed_lm.fit_generation_options(config, self.config)
        if not self.model._can_cache:
            if config.prefill_chunk_size is not None:
                raise ValueError("prefill_chunk_size needs a cache, and this backbone generates without one.")
            config.use_cache = False
        return config, others

    def _get_logits_processor(
        self,
        generation_config: GenerationConfig,
        *args: Any,
        logits_processor: LogitsProcessorList | None = None,
        **kwargs: Any,
    ) -> LogitsProcessorList:
        # An assistant model is handed the main model's processors, and transformers drops the duplicates by their
        # types. So our wrappers come off here, and go on again below.
        given = [one.processor if isinstance(one, packed_lm.WithSpareScores) else one for one in logits_processor or ()]
        unused = self.config._unused_ids - _as_set(generation_config.eos_token_id)
        extra = LogitsProcessorList([SuppressUnusedIds(unused, self.config.vocab_size), *given])
        processors = super()._get_logits_processor(generation_config, *args, logits_processor=extra, **kwargs)
        if self.config._spelling == "bytes":
            return processors
        return packed_lm.fit_logits_processors(processors, kwargs.get("encoder_input_ids"), self.config.vocab_size)

    def _get_stopping_criteria(
        self,
        generation_config: GenerationConfig,
        stopping_criteria: StoppingCriteriaList | None,
        tokenizer: PreTrainedTokenizerBase | None = None,
    ) -> StoppingCriteriaList:
        if generation_config.stop_strings is None or tokenizer is None:  # the stock method asks for a tokenizer
            return super()._get_stopping_criteria(generation_config, stopping_criteria, tokenizer)
        without_strings = copy.copy(generation_config)
        without_strings.stop_strings = None
        criteria = super()._get_stopping_criteria(without_strings, stopping_criteria, tokenizer)
        criteria.append(StopStrings(tokenizer, generation_config.stop_strings))
        return criteria


def _refuse_right_padding(attention_mask: Tensor | None) -> None:
    """Refuse what transformers only warns of. `generate` goes on from a row's last id, even if that is padding."""
    if attention_mask is not None and not attention_mask[:, -1:].all():
        raise ValueError(
            "A prompt is padded on the right, so the model would go on from the padding and not from the text. "
            'Tokenize the prompts with padding_side="left".'
        )


def _as_set(token_ids: int | list[int] | None) -> set[int | None]:
    return set(token_ids) if isinstance(token_ids, list) else {token_ids}
