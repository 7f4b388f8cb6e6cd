"""The head that predicts masked words from both sides."""

from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import MaskedLMOutput
from transformers.utils import can_return_tuple

from hf_tokplug.engines.hashed.ids.byte_ids import is_inner_byte
from hf_tokplug.engines.hashed.ids.packed_ids import CONTINUES
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation import packed_lm
from hf_tokplug.models.generation.byte_decoder import MaskedByteDecoder
from hf_tokplug.models.heads.language_models import LanguageModel
from hf_tokplug.models.losses import IGNORED, cross_entropy, restore_ids, scale_for_accumulation
from hf_tokplug.models.model import Direction, HashedModel
from hf_tokplug.models.scattering import find_latest_flag
from hf_tokplug.models.word_layout import Words, read_words


class _Bidirectional(HashedModel):
    _direction = Direction.BIDIRECTIONAL


class HashedForMaskedLM(LanguageModel):
    """Predicts masked words or characters from both sides.

    The stock collator masks single ids, and a word's other ids would give it away. So the model reads the labels, and
    hides whole words. A word is chosen if its first id has a label, which makes `mlm_probability` the share of the
    words that are hidden, whatever their length. Where only later ids were masked, the word is restored and not scored.

    Args:
        config: From `HashedConfig.for_tokenizer`. The model keeps a copy.

    Raises:
        ValueError: If the backbone cannot be wrapped, or cannot read later words.
    """

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config, _Bidirectional)
        if config._spelling == "bytes":
            self.blind_speller = MaskedByteDecoder(config.hidden_size)  # its name in saved weights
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
    ) -> MaskedLMOutput:
        """Score each id of the vocabulary at each id of the text.

        Args:
            input_ids: [batch, ids]. Packed ids must be int64.
            attention_mask: [batch, ids], 0 at padding.
            token_type_ids: [batch, ids], for a backbone that has token types.
            labels: [batch, ids]: the original id wherever there is one to predict, and -100 elsewhere.
            position_ids: [batch, ids], which mark packed sequences as in `HashedModel`.
            inputs_embeds: [batch, ids, width], as in `HashedModel`. Words cannot be hidden in them, so they go with
                labels only where each id is a character.
            num_items_in_batch: Trainer's count of a step's labels. The loss is scaled to this batch's share of them.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, ids, vocab_size], and given labels the `loss`. That is the mean over the hidden words,
            or with bytes over all their ids.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, a text that is too long, a partly masked
                word without labels, or a softmax loss over packed ids without a lexicon.
        """
        in_bytes = self.config._spelling == "bytes"
        shown = read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)
        if labels is None:
            self._refuse_partly_masked_words(shown.ids)
            output = self.model._encode(shown, token_type_ids, **kwargs)
            logits = self._predict(output.last_hidden_state, shown)
            return MaskedLMOutput(None, logits, output.hidden_states, output.attentions)

        labels = self._check_labels(labels, shown.ids.shape)
        if inputs_embeds is not None and (in_bytes or self.config._reads_trigrams):
            raise ValueError("With labels, give input_ids: a word cannot be hidden once it has been embedded.")
        text = read_words(self.config, restore_ids(shown.ids, labels), attention_mask, position_ids, inputs_embeds)
        targets = text.starts & (labels != IGNORED)
        is_hidden = text.count_in_word(targets) > 0
        if in_bytes:
            # The collator's random or unchanged first id would be a lone byte, which is no stand-in for a word.
            shown = _replace_words(text, is_hidden, self.config.mask_token_id or 0)
        else:
            shown = _replace_words(text, text.count_in_word(targets & (text.ids != shown.ids)) > 0, shown.ids)

        output = self.model._encode(shown, token_type_ids, **kwargs)
        states = output.last_hidden_state
        if in_bytes:
            first_ids = find_latest_flag(text.starts)  # a hidden word has a state only there
            logits = self._predict(states.gather(1, first_ids[..., None].expand_as(states)), text)
            loss = cross_entropy(logits, text.ids.masked_fill(~is_hidden, IGNORED))
        else:
            logits = self._predict(states, text)
            loss = packed_lm.compute_word_loss(self, states[targets], logits[targets], targets, text)
        loss = scale_for_accumulation(loss, labels, num_items_in_batch)
        return MaskedLMOutput(loss, logits, output.hidden_states, output.attentions)

    def _predict(self, states: Tensor, words: Words) -> Tensor:
        if self.config._spelling == "bytes":
            states = self.blind_speller(states, words.indices_in_word)
        return self._compute_logits(states)

    def _refuse_partly_masked_words(self, ids: Tensor) -> None:
        """Refuse a collator's batch that comes without its labels. No text has a mask token inside a word."""
        if torch.compiler.is_compiling() or self.config.mask_token_id is None:
            return
        is_mask = ids == self.config.mask_token_id
        if self.config._spelling == "bytes":
            is_inside_word = is_inner_byte(ids[:, :-1]) & is_mask[:, 1:]
        else:
            is_inside_word = is_mask[:, :-1] & (ids[:, 1:] & CONTINUES != 0)
        if is_inside_word.any():
            raise ValueError(
                "A mask token stands inside a word, whose other ids give it away. Pass the labels, so that the model "
                "can hide the whole word. Trainer keeps them back under label_smoothing_factor or compute_loss_func, "
                "so leave those out."
            )


def _replace_words(text: Words, is_hidden: Tensor, replacements: Tensor | int) -> Words:
    """Put the replacement at each hidden word's first id, and turn the word's other ids into padding."""
    is_real = text.is_real & (text.boundaries | ~is_hidden)
    ids = torch.where(is_hidden, replacements, text.ids) * is_real
    return text._replace(ids=ids, is_real=is_real, boundaries=text.boundaries | is_hidden)
