"""The base model of the heads that write text: each id's state predicts the id after it."""

from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache
from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions as DecoderOutput
from transformers.utils import ModelOutput, can_return_tuple

from hf_tokplug.engines.hashed.ids import byte_ids
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.generation.byte_decoder import ByteDecoder
from hf_tokplug.models.generation.packed_lm import extend_cached_mask
from hf_tokplug.models.generation.word_cache import WordCache
from hf_tokplug.models.model import Direction, HashedModel
from hf_tokplug.models.positions import Positions
from hf_tokplug.models.stack import CACHE
from hf_tokplug.models.word_layout import Words, read_words

_LAYERS_WITH_KEYS = {"full_attention", "sliding_attention", "chunked_attention"}


class HashedDecoder(HashedModel):
    """A causal base model, which returns a state for each id as TRL and PEFT assume.

    With packed ids, each id of a word has the word's state. With bytes, only the word's last id has it, and the byte
    decoder computes the states before that. An unfinished word has no position in the backbone, since it is not yet
    known what the word will be.
    """

    _direction = Direction.CAUSAL

    def _add_parts(self, config: HashedConfig) -> None:
        self._can_cache = self._stack.can_cache
        self._keeps_sequences_apart = False
        if config._spelling == "bytes":
            self.speller = ByteDecoder(config.hidden_size, config.speller_layers)  # its name in saved weights
            self.embeddings._marked_ids = "inner bytes"
            # `WordCache` moves keys and values, and cannot do that to a recurrent layer's state.
            self._can_cache &= _has_only_attention(config)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        cache: Cache | None = None,
        use_cache: bool | None = None,
        **kwargs: Any,
    ) -> DecoderOutput:
        """Compute a state for each id. `HashedForCausalLM.forward` describes the arguments."""
        if cache is None:
            cache = kwargs.pop("past_key_values", None)
        words = self.read_new_words(input_ids, attention_mask, position_ids, inputs_embeds, cache)
        if torch.is_grad_enabled() and not torch.compiler.is_compiling():
            # A token may be added after the model is made. Once the model is trained on it, it may generate it.
            self.config._allow_ids(words.ids[words.is_real & (words.ids < self.config._reserved_logits)].tolist())

        if cache is not None and not self._can_cache:
            raise ValueError("This backbone cannot go on from a cache. Give it the whole text.")
        use_cache = self._can_cache and (use_cache or cache is not None)
        if use_cache and words.restarts is not None:
            if not words.restarts.any():
                words = words._replace(restarts=None)
            elif cache is not None:
                raise ValueError("A cache cannot hold packed sequences. Give each sequence a row of its own.")
            else:
                use_cache = False
        if not use_cache:
            return self._decode_at_once(words, token_type_ids, **kwargs)
        if self.config._spelling == "bytes":
            return self._continue_bytes(words, token_type_ids, cache, **kwargs)
        return self._continue_packed(words, token_type_ids, cache, **kwargs)

    def read_new_words(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        position_ids: Tensor | None,
        inputs_embeds: Tensor | None,
        cache: Cache | None,
    ) -> Words:
        """Find the words as `read_words` does, where the mask may also cover the ids that a cache has seen."""
        given = inputs_embeds if input_ids is None else input_ids
        if cache is not None and attention_mask is not None and given is not None:
            attention_mask = attention_mask[:, -given.shape[1] :]
        return read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)

    def _decode_at_once(self, words: Words, token_type_ids: Tensor | None, **kwargs: Any) -> DecoderOutput:
        in_bytes = self.config._spelling == "bytes"
        is_inner = byte_ids.is_inner_byte(words.ids)
        anchors = words.is_real & ~is_inner if in_bytes else words.starts
        positions = Positions(words, anchors, share_rows=self._keeps_sequences_apart)
        output = self._run_layers(positions.compact(self._embed(words)), positions, token_type_ids, **kwargs)
        states = positions.spread(output.last_hidden_state)
        if in_bytes:
            states = self.speller(states, words.ids, words.indices_in_word, is_inner)
        return _make_output(states, output, positions, cache=None)

    def _continue_packed(
        self, words: Words, token_type_ids: Tensor | None, cache: Cache | None, **kwargs: Any
    ) -> DecoderOutput:
        positions = Positions(words, for_cache=True)
        cached_mask = extend_cached_mask(cache, positions.mask)
        vectors = positions.compact(self._embed(words))
        output = self._run_layers(vectors, positions, token_type_ids, cache, cached_mask, **kwargs)
        cache = output[CACHE]
        cache.word_mask = cached_mask
        return _make_output(positions.spread(output.last_hidden_state), output, positions, cache)

    def _continue_bytes(
        self, words: Words, token_type_ids: Tensor | None, cache: Cache | None, **kwargs: Any
    ) -> DecoderOutput:
        """Go on from a cache. The backbone reads the words that the new ids finish, and the byte decoder the rest."""
        cache, past = WordCache.install(cache, self.config.is_encoder_decoder)
        past.match_batch_size(len(words.ids))
        whole = _prepend_unfinished_words(words, past, self.config)
        new = slice(-words.ids.shape[1], None)
        is_inner = byte_ids.is_inner_byte(words.ids)
        ends = words.is_real & ~is_inner
        positions = Positions(words, ends)

        # Each id starts from the state of the latest finished word, which may be in the cache.
        states = past.get_last_states()
        if states is None:
            states = self.embeddings.weight.new_zeros(len(words.ids), 1, self.config.hidden_size, device=ends.device)
        output = None
        if ends.any():
            vectors = positions.compact(self._embed(whole)[:, new])
            cached_mask = past.extend_mask(positions.mask)
            output = self._run_layers(vectors, positions, token_type_ids, past.backbone_cache, cached_mask, **kwargs)
            latest = positions.spread(output.last_hidden_state, at_padding=True)
            states = torch.where(ends.cumsum(1)[..., None] > 0, latest, states)
        states = states.expand(-1, words.ids.shape[1], -1)
        past.add(words.ids, ends, states)

        if is_inner.any():
            states = self.speller(states, whole.ids, whole.indices_in_word[:, new], is_inner)
        states = states * words.is_real[..., None]
        if output is None:
            # No word has ended, so the backbone did not run. A caller who wants each layer's states gets these.
            layers = (states,) * (self.config.get_text_config().num_hidden_layers + 1)
            return DecoderOutput(states, cache, layers if self._get_option("output_hidden_states", kwargs) else None)
        return _make_output(states, output, positions, cache)

    def _run_sanity_check(self) -> None:
        """Also find out whether the layers keep packed sequences apart, which saves padding each to a row."""
        super()._run_sanity_check()
        # Recurrent layers are ruled out without the check, since in half precision rounding can hide what they leak.
        self._keeps_sequences_apart = self._stack.takes_positions and _has_only_attention(self.config)
        ids = torch.tensor([[5, 6, 7, 8], [9, 10, 7, 8]], device=self.device)
        position_ids = torch.tensor([[0, 1, 0, 1]], device=self.device)
        states = self(ids, position_ids=position_ids, return_dict=True).last_hidden_state
        self._keeps_sequences_apart &= torch.equal(states[0, 2:], states[1, 2:])


def _has_only_attention(config: HashedConfig) -> bool:
    layer_types = getattr(config.backbone_config, "layer_types", None) or ()
    return set(layer_types) <= _LAYERS_WITH_KEYS


def _make_output(states: Tensor, layers: ModelOutput, positions: Positions, cache: Cache | None) -> DecoderOutput:
    """Assemble the output. As in a stock model, the last of the hidden states is the one that the head reads."""
    hidden_states = positions.spread_layers(layers.hidden_states)
    if hidden_states is not None:
        hidden_states = (*hidden_states[:-1], states)
    return DecoderOutput(states, cache, hidden_states, layers.get("attentions"), layers.get("cross_attentions"))


def _prepend_unfinished_words(words: Words, past: WordCache, config: HashedConfig) -> Words:
    """Put the cached bytes of unfinished words before the new ids, so that those words can be hashed whole."""
    earlier = past.get_unfinished_ids()
    if earlier is None:
        return words
    if words.vectors is not None:
        raise ValueError("inputs_embeds cannot go on with a word that the cache has begun. Give input_ids.")
    return read_words(config, torch.cat([earlier, words.ids], 1))
