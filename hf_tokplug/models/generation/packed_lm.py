"""Language modelling on packed ids: the output layer, the losses, and what `generate` needs.

A logit's index is a token id, and a packed id can be as large as 2**62. So these models have a closed vocabulary. A
trigram model has logits for the words of its lexicon, and a character model for the code points up to a limit. They
can read any text, but they predict the unknown token wherever the next word has no logit.

A model whose ids are bytes has a logit for every id, and needs nothing from this module.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, linear, logsigmoid
from transformers import initialization
from transformers.cache_utils import Cache
from transformers.generation import (
    EncoderNoRepeatNGramLogitsProcessor,
    EncoderRepetitionPenaltyLogitsProcessor,
    GenerationConfig,
    LogitsProcessor,
    LogitsProcessorList,
    NoRepeatNGramLogitsProcessor,
    RepetitionPenaltyLogitsProcessor,
)
from transformers.utils import logging

from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.embeddings.bags import Bags
from hf_tokplug.models.losses import IGNORED, cross_entropy, restore_ids
from hf_tokplug.models.model import HashedHead
from hf_tokplug.models.scattering import find_latest_flag
from hf_tokplug.models.word_layout import Words, read_words

logger = logging.get_logger(__name__)

_USUAL_BAG_SIZE = 12  # the buckets of an English word under the default hashes
_IMPOSSIBLE = -1e4  # a logit that is finite in half precision too
_FEWEST_LABELS_TO_WARN = 8
_INDEX_BY_PROMPT = (EncoderNoRepeatNGramLogitsProcessor, EncoderRepetitionPenaltyLogitsProcessor)
_INDEX_BY_ALL_IDS = (NoRepeatNGramLogitsProcessor, RepetitionPenaltyLogitsProcessor)


def require_chosen_vocabulary(config: HashedConfig) -> None:
    """Refuse to build a generative model with a closed vocabulary that its caller has not asked for.

    Such a model would seem to train well, since the unknown token is easy to predict, and then write other text.
    """
    if config._reads_trigrams:
        is_chosen = config.closed_lexicon or config.lm_loss == "multi-label"
        limit, setting = "the words of its lexicon", "closed_lexicon=True"
    else:
        is_chosen = config.max_code_point is not None
        limit, setting = "characters up to a limit", "that limit as max_code_point"
    if not is_chosen:
        raise ValueError(
            f'On packed ids, a model can write and score only {limit}. Make the tokenizer with spelling="bytes", so '
            f"that it can write any text. If you want the closed vocabulary, pass {setting} to "
            "HashedConfig.for_tokenizer or to from_pretrained."
        )


# The output layer


class BucketScores(nn.Module):
    """The output layer of a trigram model. It scores each bucket, and a word by the scores of its buckets.

    No weight belongs to a word, so the lexicon can be swapped after training. The last row scores the space before a
    word. This is not an `nn.Linear`, because LoRA would replace that with a layer that cannot score words.
    """

    def __init__(self, hidden_size: int, num_buckets: int, multi_label: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(num_buckets + 1, hidden_size))
        self.bias = nn.Parameter(torch.empty(num_buckets + 1))
        self.multi_label = multi_label
        if multi_label:
            # This loss never compares whole ids, so training does not make the unused reserved ones unlikely.
            self.has_been_target = nn.Buffer(torch.zeros(RESERVED_IDS, dtype=torch.bool))

    def initialize(self, std: float) -> None:
        """Give new values to the weights that no checkpoint has filled."""
        initialization.normal_(self.weight, std=std)
        if self.multi_label:
            # Start at the odds of a bucket being in a word, or the first steps would only learn that most are not.
            initialization.constant_(self.bias, math.log(_USUAL_BAG_SIZE / len(self.bias)))
            initialization.zeros_(self.has_been_target)
        else:
            initialization.zeros_(self.bias)

    def forward(self, states: Tensor, words: Bags | None = None) -> Tensor:
        """Score each of the words for [..., hidden] states, or without words each bucket.

        One method does both, because offloaded weights are in memory only while the module is being called.
        """
        if words is None:
            return linear(states, self.weight, self.bias)
        flat = states.flatten(0, -2)
        if self.multi_label:
            logits = self._average_log_probabilities(linear(flat, self.weight, self.bias), words)
        elif len(flat) < flat.shape[1]:  # the same product as below, in the order that is cheaper for few states
            logits = _sum_by_word(words, linear(flat, self.weight, self.bias).T).T
        else:
            word_weights = _sum_by_word(words, self.weight)
            word_biases = _sum_by_word(words, self.bias[:, None])[:, 0]
            logits = linear(flat, word_weights, word_biases)
        return logits.unflatten(0, states.shape[:-1])

    def _average_log_probabilities(self, scores: Tensor, words: Bags) -> Tensor:
        """Score a word by the mean log-probability of its buckets, plus that of having or lacking the space.

        A word's rarest buckets are about as likely as the word itself, so the mean is near the word's log-probability.
        """
        of_buckets = words.sum(logsigmoid(scores.T), "mean")  # [words, states]
        space = scores[:, -1]
        of_space = torch.where(words.after_space[:, None], logsigmoid(space), logsigmoid(-space))
        logits = (of_buckets + of_space).T
        is_unused = nn.functional.pad(~self.has_been_target, (0, logits.shape[1] - RESERVED_IDS))
        return logits.masked_fill(is_unused, _IMPOSSIBLE)


def _sum_by_word(words: Bags, by_bucket: Tensor) -> Tensor:
    """Sum [buckets + 1, width] rows to [words, width]. Dividing by the root keeps long and short words at one scale."""
    return words.sum(by_bucket, "sqrt") + words.after_space[:, None] * by_bucket[-1]


class NoOutputEmbeddings(nn.Module):
    """What a library such as TRL gets when it asks for the output matrix, in order to compute the logits itself."""

    def __getattr__(self, name: str) -> Tensor | nn.Module:
        if name == "weight":
            raise _PackedIdsError(
                "This library computes the logits itself, and a packed id may have none. "
                'Make the tokenizer with spelling="bytes".'
            )
        return super().__getattr__(name)


class _PackedIdsError(ValueError, AttributeError):
    """It is also an AttributeError, so that code which only asks `hasattr` goes on."""


# The losses. Each is a mean over words, where a stock model's is a mean over ids.


def compute_causal_loss(model: HashedHead, states: Tensor, logits: Tensor, words: Words, labels: Tensor) -> Tensor:
    """Compute the loss of each word whose first id has a label, as predicted at the last id before it."""
    text = read_words(model.config, restore_ids(words.ids, labels), words.is_real)
    follows_a_word = words.starts.cumsum(1) > 1
    if words.restarts is not None:
        follows_a_word &= ~words.restarts
    targets = words.starts & follows_a_word & (labels != IGNORED)
    rows, columns = targets.nonzero(as_tuple=True)
    predictors = (rows, find_latest_flag(words.is_real)[rows, columns - 1])  # this skips any padding in between
    return compute_word_loss(model, states[predictors], logits[predictors], targets, text)


def compute_word_loss(model: HashedHead, states: Tensor, logits: Tensor, targets: Tensor, text: Words) -> Tensor:
    """Compute the loss of the words of `text` that start at a flag in `targets`.

    The states and logits have one row for each such word, in order.
    """
    if model.config.lm_loss == "multi-label":
        return _compute_multi_label_loss(model, states, targets, text)
    return cross_entropy(logits, _replace_unknown_labels(text.ids[targets], model.config))


def _compute_multi_label_loss(model: HashedHead, states: Tensor, targets: Tensor, text: Words) -> Tensor:
    """Compute T-FREE's loss: for each bucket, the binary cross-entropy of whether the word has it."""
    model.embeddings._check_ids(text.ids)
    bags = model.embeddings._reader.read(text.ids.flatten(), text.boundaries.flatten())
    if torch.is_grad_enabled():
        labels = text.ids[targets]
        model.lm_head.has_been_target[labels[labels < RESERVED_IDS]] = True

    is_target = targets[text.boundaries]  # one flag for each bag
    row_of_word = is_target.cumsum(0) - 1
    is_in_target = is_target[bags.words]  # one flag for each bucket of each bag
    scores = model.lm_head(states).float()
    has_bucket = torch.zeros_like(scores)
    has_bucket[row_of_word[bags.words[is_in_target]], bags.buckets[is_in_target]] = 1
    has_bucket[:, -1] = bags.after_space[is_target]
    return binary_cross_entropy_with_logits(scores, has_bucket, reduction="sum") / targets.sum().clamp(min=1)


def _replace_unknown_labels(labels: Tensor, config: HashedConfig) -> Tensor:
    """Put the unknown token in place of each label that has no logit."""
    has_no_logit = labels >= config.vocab_size
    if config._reads_trigrams and not config.lexicon:
        raise ValueError(
            "The softmax loss needs words to choose from. Give the tokenizer a lexicon "
            '(tokenizer.with_lexicon(build_lexicon(texts, size))) or spelling="bytes", or set lm_loss="multi-label".'
        )
    if not config._reads_trigrams and config.max_code_point is None and has_no_logit.any():
        code_point = int(labels.max()) - config._reserved_logits
        raise ValueError(
            f"This model predicts only Latin-1, and a label is U+{code_point:04X}. Make the tokenizer with "
            'spelling="bytes", or choose the last character to predict with max_code_point.'
        )
    if len(labels) >= _FEWEST_LABELS_TO_WARN and has_no_logit.float().mean() > 0.5:
        remedy = "a larger lexicon" if config._reads_trigrams else "a higher max_code_point"
        logger.warning_once(
            f'Most labels have no logit, so the model learns little. Use {remedy}, or spelling="bytes".'
        )
    return labels.masked_fill(has_no_logit, IGNORED if config.unk_token_id is None else config.unk_token_id)


# Generation


def extend_cached_mask(cache: Cache | None, new_mask: Tensor) -> Tensor:
    """Join the mask of the cached positions to that of the new ones.

    `generate` assumes that the cache grows by one slot for each id, so a word of three ids leaves two slots empty. The
    new ids do not tell which of the cached slots those are, so the decoder keeps the mask on the cache.
    """
    length = 0 if cache is None else int(cache.get_seq_length())  # assisted generation crops the cache
    if not length:
        return new_mask
    word_mask = getattr(cache, "word_mask", None)
    if word_mask is None or len(new_mask) % len(word_mask):
        raise ValueError("This cache was not filled by a hashed model on this batch.")
    beams = len(new_mask) // len(word_mask)
    return torch.cat([word_mask[:, :length].repeat_interleave(beams, 0), new_mask], 1)


def fit_generation_options(options: GenerationConfig, config: HashedConfig) -> None:
    """Refuse the options of a call to `generate` that cannot work on packed ids, and adjust the others in place."""
    if config._reads_trigrams and not config.lexicon:
        raise ValueError(
            "There are no words to generate. Give the model a lexicon with use_lexicon_of(tokenizer), or train "
            'one whose tokenizer has spelling="bytes".'
        )
    if config.unk_token_id not in (None, config.eos_token_id):
        # It stands for all the words without a logit, so it is often the likeliest.
        options.suppress_tokens = sorted({config.unk_token_id, *(options.suppress_tokens or ())})
    if options.prefill_chunk_size is not None:
        raise _needs_bytes("prefill_chunk_size", "a chunk could end inside a word")
    if options.prompt_lookup_num_tokens is not None:
        raise _needs_bytes("prompt_lookup_num_tokens", "a prompt's ids may have no logit")
    if options.bad_words_ids:  # a phrase whose last id has no logit cannot be generated anyway
        options.bad_words_ids = [ids for ids in options.bad_words_ids if ids[-1] < config.vocab_size] or None
    biases = options.sequence_bias or []
    biased_phrases = list(biases) if isinstance(biases, dict) else [ids for ids, _ in biases]
    for name, phrases in (("bad_words_ids", options.bad_words_ids or []), ("sequence_bias", biased_phrases)):
        if any(max(ids, default=0) >= config.vocab_size for ids in phrases):
            raise _needs_bytes(f"this phrase in {name}", "one of its ids has no logit")


def fit_logits_processors(processors: LogitsProcessorList, prompts: Tensor, vocab_size: int) -> LogitsProcessorList:
    """Wrap or refuse the stock processors that index the logits by earlier ids, which may have no logit."""
    if any(isinstance(one, _INDEX_BY_PROMPT) for one in processors) and (prompts >= vocab_size).any():
        raise _needs_bytes("encoder_repetition_penalty or encoder_no_repeat_ngram_size", "a prompt's id has no logit")
    return LogitsProcessorList(WithSpareScores(one) if type(one) in _INDEX_BY_ALL_IDS else one for one in processors)


class WithSpareScores(LogitsProcessor):
    """Runs a processor that indexes the scores by the ids so far, although a packed id has no score.

    The scores get spare columns, and each packed id is renumbered to one of them. Equal ids get the same column, so
    the processor still finds repeats.
    """

    def __init__(self, processor: LogitsProcessor) -> None:
        self.processor = processor

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        vocab_size = scores.shape[1]
        ranks = torch.searchsorted(input_ids.sort().values, input_ids.contiguous())
        renumbered = torch.where(input_ids < vocab_size, input_ids, vocab_size + ranks)
        widened = nn.functional.pad(scores, (0, input_ids.shape[1]))
        return self.processor(renumbered, widened)[:, :vocab_size]


def _needs_bytes(option: str, reason: str) -> ValueError:
    return ValueError(f'A model with packed ids cannot use {option}: {reason}. One with spelling="bytes" can.')
