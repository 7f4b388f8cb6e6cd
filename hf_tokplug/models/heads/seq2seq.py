"""An encoder-decoder backbone, such as T5 or BART, with one hashed embedding for both of its halves."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.cache_utils import Cache
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput
from transformers.utils import can_return_tuple

from hf_tokplug.engines.hashed.ids.byte_ids import is_inner_byte
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation import packed_lm
from hf_tokplug.models.generation.decoder import HashedDecoder
from hf_tokplug.models.heads.language_models import GenerativeModel
from hf_tokplug.models.losses import IGNORED, cross_entropy, scale_for_accumulation
from hf_tokplug.models.positions import Positions
from hf_tokplug.models.stack import CACHE, Stack
from hf_tokplug.models.word_layout import Words, read_words, require_single_texts


class _EncoderDecoder(HashedDecoder):
    """Its `forward` is the decoder, which also takes `encoder_hidden_states` as `encode` gives them."""

    _is_encoder_decoder = True

    def _add_parts(self, config: HashedConfig) -> None:
        super()._add_parts(config)
        self._encoder_stack = Stack(self.backbone.get_encoder())

    @property
    def _layers(self) -> nn.Module:
        return self.backbone.get_decoder()

    def encode(self, words: Words, **kwargs: Any) -> BaseModelOutput:
        """Run the encoder. A word's state stands at its first id, and the states at all other ids are zero.

        The decoder must attend to each word once, however many ids it has. `generate` keeps only these states and a
        mask over ids, so the zeros are how the decoder finds the words again.
        """
        positions = Positions(words)
        vectors = positions.compact(self._embed_source(words), at=words.ends)
        inputs = self._encoder_stack.build_inputs(vectors, positions)
        output = self.backbone.get_encoder()(**inputs, **super()._select_layer_options(kwargs))
        states = positions.spread(output.last_hidden_state) * words.starts[..., None]
        return BaseModelOutput(states, positions.spread_layers(output.hidden_states), output.attentions)

    def _embed_source(self, words: Words) -> Tensor:
        """Embed the source, including a word that truncation has cut short.

        The embedding is shared with the decoder, so in `inputs_embeds` such a word has only markers. They hold its
        bytes, from which it is embedded here.
        """
        if words.vectors is None or self.config._spelling == "packed":
            return self._embed(words)
        from_ids = self._embed(words._replace(vectors=None))
        return torch.where(is_inner_byte(words.ids)[..., None], from_ids, words.vectors)

    def _select_layer_options(self, options: dict[str, Any]) -> dict[str, object]:
        states = options.get("encoder_hidden_states")
        if states is None:
            return super()._select_layer_options(options)
        is_word = (states != 0).any(-1)
        positions = Positions(Words(is_word.long(), is_word, is_word, restarts=None, vectors=None))
        source = {"encoder_hidden_states": positions.compact(states), "encoder_attention_mask": positions.mask.long()}
        return super()._select_layer_options(options) | source


class _Encoder(nn.Module):
    """What `generate` calls once, before it decodes."""

    main_input_name = "input_ids"

    def __init__(self, model: _EncoderDecoder) -> None:
        super().__init__()
        self.model = model

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> BaseModelOutput:
        words = read_words(self.model.config, input_ids, attention_mask, inputs_embeds=inputs_embeds)
        return self.model.encode(words, **kwargs)


class HashedForSeq2SeqLM(GenerativeModel):
    """Reads one text and writes another. With bytes it can write any text, and with packed ids what has a logit.

    Args:
        config: From `HashedConfig.for_tokenizer`, with an encoder-decoder backbone. The model keeps a copy.

    Raises:
        ValueError: If the backbone is no encoder-decoder or cannot be wrapped, or if the ids are packed and the
            configuration does not ask for a closed vocabulary.
    """

    model: _EncoderDecoder

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config, _EncoderDecoder)

    def get_encoder(self, *args: object, **kwargs: object) -> nn.Module:
        """Get the encoding half.

        Args:
            *args: Ignored: there is one encoder.
            **kwargs: Ignored.

        Returns:
            A module that takes `input_ids` and `attention_mask`, and gives this model's `encoder_outputs`.
        """
        return _Encoder(self.model)

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        """Make what the decoder reads while it learns to write these labels.

        Args:
            labels: [batch, ids], with -100 at padding.

        Returns:
            The labels shifted right by one, after the decoder's start token.
        """
        start = self.config.decoder_start_token_id
        ids = labels.masked_fill(labels == IGNORED, start)
        return nn.functional.pad(ids[:, :-1], (1, 0), value=start)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: BaseModelOutput | tuple[Tensor, ...] | None = None,
        labels: Tensor | None = None,
        cache: Cache | None = None,
        use_cache: bool | None = None,
        inputs_embeds: Tensor | None = None,
        decoder_inputs_embeds: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> Seq2SeqLMOutput:
        """Score each id of the vocabulary as the next one of the output.

        Args:
            input_ids: [batch, ids] of the source. Packed ids must be int64.
            attention_mask: [batch, ids], 0 at the source's padding. With `encoder_outputs`, the decoder does not see a
                word whose first id has a 0.
            decoder_input_ids: [batch, ids] of the output so far. By default they are made from the labels.
            decoder_attention_mask: [batch, ids], 0 at the output's padding.
            encoder_outputs: From `get_encoder()`, in place of the source.
            labels: [batch, ids] of the output, with -100 wherever there is nothing to predict.
            cache: From the output of an earlier call on this batch. It may also be passed as `past_key_values`.
            use_cache: Whether to return a cache. By default, only outside training and without labels.
            inputs_embeds: [batch, ids, width] of the source, as in `HashedModel`.
            decoder_inputs_embeds: The same for the output so far.
            num_items_in_batch: Trainer's count of a step's labels. The loss is scaled to this batch's share of them.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `logits` of [batch, ids, vocab_size], the cache, and given labels the mean `loss` of an id, or of a packed
            word.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, a text that is too long, or a softmax loss
                over packed ids without a lexicon.
        """
        position_ids = kwargs.pop("position_ids", None)  # they number the source
        if encoder_outputs is None:
            source = read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)
            source = require_single_texts(source)
            encoder_outputs = self.model.encode(source, **kwargs)
        encoded = BaseModelOutput(*encoder_outputs) if isinstance(encoder_outputs, tuple) else encoder_outputs
        source_states = encoded.last_hidden_state
        if attention_mask is not None:
            if attention_mask.shape != source_states.shape[:2]:
                raise ValueError("attention_mask must have one value for each id that encoder_outputs was made from.")
            source_states = source_states.masked_fill(attention_mask[..., None] == 0, 0)
        if decoder_input_ids is None and decoder_inputs_embeds is None:
            if labels is None:
                raise ValueError("Give labels, decoder_input_ids or decoder_inputs_embeds.")
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)

        output = self.model(
            decoder_input_ids,
            decoder_attention_mask,
            inputs_embeds=decoder_inputs_embeds,
            cache=cache,
            use_cache=self._wants_cache(use_cache, labels),
            encoder_hidden_states=source_states,
            return_dict=True,
            **kwargs,
        )
        states = output.last_hidden_state
        logits = self._compute_logits(states)
        loss = None
        if labels is not None:
            loss = scale_for_accumulation(self._compute_loss(states, logits, labels), labels, num_items_in_batch)
        return Seq2SeqLMOutput(
            loss,
            logits,
            output.get(CACHE),
            decoder_hidden_states=output.hidden_states,
            decoder_attentions=output.attentions,
            cross_attentions=output.cross_attentions,
            encoder_last_hidden_state=encoded.last_hidden_state,
            encoder_hidden_states=encoded.hidden_states,
            encoder_attentions=encoded.attentions,
        )

    def _compute_loss(self, states: Tensor, logits: Tensor, labels: Tensor) -> Tensor:
        labels = self._check_labels(labels, states.shape[:2])
        if self.config._spelling == "bytes":
            return cross_entropy(logits, labels)
        text = read_words(self.config, labels, labels != IGNORED)
        targets = text.starts
        return packed_lm.compute_word_loss(self, states[targets], logits[targets], targets, text)
