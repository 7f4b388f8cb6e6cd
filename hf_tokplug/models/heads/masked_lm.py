"""The head that predicts masked words from both sides."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import MaskedLMOutput
from transformers.utils import can_return_tuple, logging

from hf_tokplug.engines.hashed.ids.byte_ids import is_inner_byte
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation.byte_decoder import PLACES
from hf_tokplug.models.heads.language_models import LanguageModel, latest_flag, restored
from hf_tokplug.models.losses import IGNORED, cross_entropy, share_of_step
from hf_tokplug.models.model import HashedModel
from hf_tokplug.models.word_layout import Words, read_words

logger = logging.get_logger(__name__)


class _Bidirectional(HashedModel):
    _causal = False


class _BlindSpeller(nn.Module):
    """Predicts a byte from its word's state and its place in the word. Unlike `Speller`, it reads no other byte."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.places = nn.Embedding(PLACES, hidden_size)
        self.places_norm = nn.LayerNorm(hidden_size)
        self.widen = nn.Linear(hidden_size, 2 * hidden_size)
        self.narrow = nn.Linear(2 * hidden_size, hidden_size)
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, word_states: Tensor, places: Tensor) -> Tensor:
        states = word_states + self.places_norm(self.places(places.clamp(max=PLACES - 1)))
        return self.norm(states + self.narrow(nn.functional.gelu(self.widen(states))))


class HashedForMaskedLM(LanguageModel):
    """Predicts masked words or characters from both sides.

    The stock collator masks single ids, and a word's other ids would give it away. So the model reads the labels. With
    bytes, a word that has any label is hidden whole behind one mask token. With packed ids, a word counts only if its
    first id is labelled, and all of it is hidden if that id was replaced.

    Args:
        config: From `HashedConfig.for_tokenizer`. The model keeps a copy.

    Raises:
        ValueError: If the backbone cannot be wrapped, or cannot read later words.
    """

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config, _Bidirectional)
        if config._spelling == "bytes":
            self.blind_speller = _BlindSpeller(config.hidden_size)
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
            `logits` of [batch, ids, vocab_size], and given labels the mean `loss` of an id, or of a packed word.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, a text that is too long, or a softmax loss
                over packed ids without a lexicon.
        """
        spells = self.config._spelling == "bytes"
        text = shown = read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)
        if labels is not None:
            labels = self._checked_labels(labels, shown.ids.shape)
            if inputs_embeds is not None and (spells or self.config._reads_trigrams):
                raise ValueError("With labels, give input_ids: a word cannot be hidden once it has been embedded.")
            text = read_words(self.config, restored(shown.ids, labels), attention_mask, position_ids, inputs_embeds)
            shown = self._hide_labelled(text, labels) if spells else self._hide_replaced(text, shown.ids)
        elif spells and self.training:
            self._warn_of_masked_bytes(shown.ids)

        output = self.model._encode(shown, token_type_ids, **kwargs)
        states = output.last_hidden_state
        if labels is not None and spells:  # a hidden word's state stands at its first id
            states = states.gather(1, latest_flag(text.starts)[..., None].expand_as(states))
        logits = self._logits(self.blind_speller(states, text.places) if spells else states)
        loss = None
        if labels is not None:
            loss = share_of_step(self._loss(states, logits, text, labels), labels, num_items_in_batch)
        return MaskedLMOutput(loss, logits, output.hidden_states, output.attentions)

    def _loss(self, states: Tensor, logits: Tensor, text: Words, labels: Tensor) -> Tensor:
        if self.config._spelling == "bytes":
            return cross_entropy(logits, labels)
        targets = text.starts & (labels != IGNORED)
        return self._loss_of_words(states[targets], logits[targets], targets, text)

    def _hide_labelled(self, text: Words, labels: Tensor) -> Words:
        is_hidden = text.count_in_word(labels != IGNORED) > 0
        return _replace_words(text, is_hidden, self.config.mask_token_id or 0)

    def _hide_replaced(self, text: Words, masked_ids: Tensor) -> Words:
        is_replaced = text.starts & (text.ids != masked_ids)
        return _replace_words(text, text.count_in_word(is_replaced) > 0, masked_ids)

    def _warn_of_masked_bytes(self, ids: Tensor) -> None:
        if torch.compiler.is_compiling() or self.config.mask_token_id is None:
            return
        if (is_inner_byte(ids[:, :-1]) & (ids[:, 1:] == self.config.mask_token_id)).any():
            logger.warning_once(
                "A mask token stands inside a word, and without labels the model cannot hide the word's other bytes. "
                "Trainer keeps the labels back under label_smoothing_factor or compute_loss_func."
            )


def _replace_words(text: Words, is_hidden: Tensor, replacements: Tensor | int) -> Words:
    """One id stands for each hidden word, at its first, and the word's other ids become padding."""
    is_real = text.is_real & (text.cuts | ~is_hidden)
    ids = torch.where(is_hidden, replacements, text.ids) * is_real
    return text._replace(ids=ids, is_real=is_real, cuts=text.cuts | is_hidden)
