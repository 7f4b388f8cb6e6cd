"""Where `generate` needs help: ids that are not positions, and a vocabulary that is too large to list."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers.cache_utils import Cache
from transformers.generation import (
    EncoderNoRepeatNGramLogitsProcessor,
    EncoderRepetitionPenaltyLogitsProcessor,
    GenerationConfig,
    GenerationMixin,
    LogitsProcessor,
    LogitsProcessorList,
    NoRepeatNGramLogitsProcessor,
    RepetitionPenaltyLogitsProcessor,
    StoppingCriteria,
    StoppingCriteriaList,
)
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.utils import ModelOutput, logging

from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation.decoder import HashedDecoder
from hf_tokplug.models.stack import CACHE

logger = logging.get_logger(__name__)
_READ_THE_PROMPT = (EncoderNoRepeatNGramLogitsProcessor, EncoderRepetitionPenaltyLogitsProcessor)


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
        most_ids = max(len(string.encode()) for string in self._strings)  # an id spells at least one byte
        tails = self._tokenizer.batch_decode(input_ids[:, -most_ids:], clean_up_tokenization_spaces=False)
        last_tokens = self._tokenizer.batch_decode(input_ids[:, -1:], clean_up_tokenization_spaces=False)
        is_done = [self._completes(tail, token) for tail, token in zip(tails, last_tokens, strict=True)]
        return torch.tensor(is_done, device=input_ids.device)

    def _completes(self, tail: str, last_token: str) -> bool:
        """A match must take at least one character from the last token."""
        return any(string in tail[-(len(last_token) + len(string) - 1) :] for string in self._strings)


class WithSpareScores(LogitsProcessor):
    """Runs a processor that indexes the scores by the ids so far, although a spelled id has no score.

    Each such id is renumbered to a spare score, which equal ids share, so that repeats are still found.
    """

    def __init__(self, processor: LogitsProcessor) -> None:
        self.processor = processor

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        vocab_size = scores.shape[1]
        ranks = torch.searchsorted(input_ids.sort().values, input_ids.contiguous())
        renumbered = torch.where(input_ids < vocab_size, input_ids, vocab_size + ranks)
        widened = nn.functional.pad(scores, (0, input_ids.shape[1]))
        return self.processor(renumbered, widened)[:, :vocab_size]


class SuppressUnused(LogitsProcessor):
    """Rules out the reserved ids that no token has. The stock processor searches its list anew at each step."""

    def __init__(self, ids: set[int], vocab_size: int) -> None:
        self._is_unused = torch.zeros(vocab_size, dtype=torch.bool)
        self._is_unused[sorted(ids)] = True

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        self._is_unused = self._is_unused.to(scores.device)
        prefers_unused = self._is_unused[scores.argmax(-1)]
        if (scores[prefers_unused].softmax(-1) > 0.5).any():
            logger.warning_once(
                "The model would write an added token that it does not know to be in use. If you added one after "
                "making the model, call generate with tokenizer=tokenizer."
            )
        return scores.masked_fill(self._is_unused, -torch.inf)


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
            ValueError: If the tokenizer is not the model's. With packed ids, also if a trigram model has no lexicon,
                or for an option that cannot work on them.
        """
        if kwargs.get("tokenizer") is not None:
            self.config.check_tokenizer(kwargs["tokenizer"])
            self.config._allow_tokens(kwargs["tokenizer"].added_tokens_decoder)
        if self.config._scores_buckets and not self.config.lexicon:
            raise ValueError(
                "There are no words to generate. Give the model a lexicon with use_lexicon_of(tokenizer), or train "
                'one whose tokenizer has spelling="bytes".'
            )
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

        if is_first_iteration and input_ids.shape[1] > 1 and (input_ids[:, -1] == self.config.eos_token_id).any():
            logger.warning_once(
                "A prompt ends with the end-of-text token. For a causal model, make the tokenizer with "
                "special_tokens_pattern='bos'."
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
        if self.config._spelling == "packed":
            _fit_to_packed_ids(config, self.config.vocab_size)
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
        # An assistant is given the main model's, and only by their stock types does it know that it has them already.
        given = [one.processor if isinstance(one, WithSpareScores) else one for one in logits_processor or ()]
        stops = generation_config.eos_token_id
        unused = self.config._unused_ids - set(stops if isinstance(stops, list) else [stops])
        extra = LogitsProcessorList([SuppressUnused(unused, self.config.vocab_size), *given])
        processors = super()._get_logits_processor(generation_config, *args, logits_processor=extra, **kwargs)
        if self.config._spelling == "bytes":
            return processors
        if any(isinstance(one, _READ_THE_PROMPT) for one in processors):
            _check_has_logits(kwargs["encoder_input_ids"], self.config.vocab_size)
        against_repeats = (NoRepeatNGramLogitsProcessor, RepetitionPenaltyLogitsProcessor)
        return LogitsProcessorList(WithSpareScores(one) if type(one) in against_repeats else one for one in processors)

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


def _fit_to_packed_ids(config: GenerationConfig, vocab_size: int) -> None:
    if config.prefill_chunk_size is not None:
        raise _needs_bytes("prefill_chunk_size", "a chunk could end inside a word")
    if config.prompt_lookup_num_tokens is not None:
        raise _needs_bytes("prompt_lookup_num_tokens", "a prompt's ids may have no logit")
    if config.bad_words_ids:  # a word outside the lexicon cannot be generated anyway
        config.bad_words_ids = [ids for ids in config.bad_words_ids if ids[-1] < vocab_size] or None
    biases = config.sequence_bias or []
    biased = list(biases) if isinstance(biases, dict) else [ids for ids, _ in biases]
    for name, phrases in (("bad_words_ids", config.bad_words_ids or []), ("sequence_bias", biased)):
        if any(max(ids, default=0) >= vocab_size for ids in phrases):
            raise _needs_bytes(f"this phrase in {name}", "one of its ids has no logit")


def _check_has_logits(prompts: Tensor, vocab_size: int) -> None:
    if (prompts >= vocab_size).any():
        raise _needs_bytes("encoder_repetition_penalty or encoder_no_repeat_ngram_size", "a prompt's id has no logit")


def _needs_bytes(option: str, reason: str) -> ValueError:
    return ValueError(f'A model with packed ids cannot use {option}: {reason}. One with spelling="bytes" can.')
