"""The head that predicts the next id."""

from typing import Any

from torch import Tensor, nn
from transformers.cache_utils import Cache
from transformers.modeling_outputs import CausalLMOutputWithPast
from transformers.utils import can_return_tuple

from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation import packed_lm
from hf_tokplug.models.generation.decoder import HashedDecoder
from hf_tokplug.models.heads.language_models import GenerativeModel
from hf_tokplug.models.losses import IGNORED, cross_entropy, scale_for_accumulation
from hf_tokplug.models.stack import CACHE

APPENDED_EOS_MESSAGE = (
    "A causal model cannot use a tokenizer that ends each text with a special token: after a prompt, the model would "
    'start a new text. Make the tokenizer with special_tokens_pattern="bos", and end each training text with '
    "tokenizer.eos_token."
)


class HashedForCausalLM(GenerativeModel):
    """Predicts the next id. With bytes it can write any text, and the backbone still runs once a word.

    With packed ids, the logits at each id of a word predict the word after it, among those that have a logit.

    Args:
        config: From `HashedConfig.for_tokenizer`. The model keeps a copy.

    Raises:
        ValueError: If the backbone cannot be wrapped or kept from reading later words, if the tokenizer appends an end
            token, or if its ids are packed and the configuration does not ask for a closed vocabulary.

    Examples:
        >>> from transformers import LlamaConfig
        >>> from hf_tokplug import HashedConfig, TrigramTokenizer
        >>> tokenizer = TrigramTokenizer(spelling="bytes", special_tokens_pattern="bos")
        >>> backbone = LlamaConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64)
        >>> model = HashedForCausalLM(HashedConfig.for_tokenizer(tokenizer, backbone))
        >>> model(**tokenizer("Any text", return_tensors="pt")).logits.shape
        torch.Size([1, 9, 1536])
    """

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config, HashedDecoder)
        if config.tokenizer_appends_eos:
            raise ValueError(
                f"{APPENDED_EOS_MESSAGE} When you load a checkpoint, pass tokenizer_appends_eos=False too."
            )

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        cache: Cache | None = None,
        use_cache: bool | None = None,
        logits_to_keep: int | Tensor = 0,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> CausalLMOutputWithPast:
        """Score each id of the vocabulary as the next one.

        Args:
            input_ids: [batch, ids]. With a cache, only the new ids. Packed ids must be int64, and start a word.
            attention_mask: [batch, ids], 0 at padding. With a cache it may cover the earlier ids too.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch, ids]: the ids again, with -100 wherever there is nothing to predict. The model shifts them.
            cache: From the output of an earlier call on this batch. It may also be passed as `past_key_values`.
            use_cache: Whether to return a cache. By default, only outside training and without labels.
            logits_to_keep: How many of the last ids to score, or their indices. With 0, or with labels, it is all.
            position_ids: [batch, ids], which mark packed sequences as in `HashedModel`.
            inputs_embeds: [batch, ids, width], as in `HashedModel`.
            num_items_in_batch: Trainer's count of a step's labels. The loss is scaled to this batch's share of them.
            **kwargs: `output_hidden_states`, `output_attentions`, `return_dict`, and with bytes `shift_labels`.

        Returns:
            `logits` of [batch, ids, vocab_size], the cache, and given labels the mean `loss` of an id, or of a packed
            word.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, a text that is too long, a cache of another
                batch, or a softmax loss over packed ids without a lexicon.
        """
        if cache is None:
            cache = kwargs.pop("past_key_values", None)
        use_cache = self._wants_cache(use_cache, labels)
        inputs = (input_ids, attention_mask, token_type_ids, position_ids, inputs_embeds)
        output = self.model(*inputs, cache=cache, use_cache=use_cache, return_dict=True, **kwargs)
        states = output.last_hidden_state
        if labels is None:
            kept = slice(-logits_to_keep, None) if isinstance(logits_to_keep, int) else logits_to_keep
            logits = self._compute_logits(states[:, kept])
            loss = None
        else:
            logits = self._compute_logits(states)
            labels = self._check_labels(labels, states.shape[:2])
            next_ids = kwargs.get("shift_labels")
            if next_ids is None:
                next_ids = nn.functional.pad(labels[:, 1:], (0, 1), value=IGNORED)
            if self.config._spelling == "bytes":
                loss = cross_entropy(logits, next_ids)
            else:
                words = self.model.read_new_words(input_ids, attention_mask, position_ids, inputs_embeds, cache)
                loss = packed_lm.compute_causal_loss(self, states, logits, words, labels)
            loss = scale_for_accumulation(loss, next_ids, num_items_in_batch)
        return CausalLMOutputWithPast(loss, logits, output.get(CACHE), output.hidden_states, output.attentions)
