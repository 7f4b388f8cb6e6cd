"""The base model: a hashed embedding under a backbone."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.cache_utils import Cache
from transformers.modeling_outputs import BaseModelOutputWithPast
from transformers.modeling_utils import PreTrainedModel
from transformers.utils import can_return_tuple

from hf_tokplug.formats.model_match import check_match
from hf_tokplug.hf.bridges import cache_argument
from hf_tokplug.hf.hashed import hashed_engine_of
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.modeling import backbone as backbones
from hf_tokplug.modeling.bags import BagReader
from hf_tokplug.modeling.config import HashedConfig
from hf_tokplug.modeling.embeddings import HashCharEmbedding, TrigramEmbedding
from hf_tokplug.modeling.positions import Positions


class HashedPreTrainedModel(PreTrainedModel):
    """What the base model and all heads share."""

    config: HashedConfig
    config_class = HashedConfig
    base_model_prefix = "model"
    supports_gradient_checkpointing = True
    # The backbone has the last word on these.
    _supports_sdpa = True
    _supports_flash_attn = True
    _supports_flex_attn = True
    _supports_attention_backend = True
    # Trainer counts labelled ids, and our losses count words.
    accepts_loss_kwargs = False

    def __init__(self, config: HashedConfig) -> None:
        config._check_settings()
        super().__init__(config)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, HashCharEmbedding | TrigramEmbedding):
            initialization.normal_(module.weight, std=getattr(self.config.backbone_config, "initializer_range", 0.02))
        if isinstance(module, TrigramEmbedding):
            initialization.zeros_(module.space)

    def get_input_embeddings(self) -> HashCharEmbedding | TrigramEmbedding:
        """The hashed embedding, which stands where a vocabulary's table would."""
        return self.base_model.embeddings

    def resize_token_embeddings(self, *args: object, **kwargs: object) -> HashCharEmbedding | TrigramEmbedding:
        """Do nothing: added tokens have reserved ids, which the table already serves.

        Args:
            *args: Ignored.
            **kwargs: Ignored.

        Returns:
            The embedding, as it was.
        """
        return self.get_input_embeddings()

    def use_lexicon_of(self, tokenizer: TrigramTokenizer) -> None:
        """Read and predict the words of another tokenizer's lexicon. No weight changes.

        Args:
            tokenizer: The model's tokenizer with another lexicon, as from `with_lexicon`.

        Raises:
            ValueError: If the tokenizer differs in more than its lexicon, or the model reads characters.
        """
        check_match(hashed_engine_of(tokenizer), self.config.__dict__, ignore_lexicon=True)
        if not self.config._reads_trigrams:
            raise ValueError("A character model has no lexicon.")
        embeddings = self.get_input_embeddings()
        embeddings._reader = BagReader(embeddings._reader.hashes, tokenizer.lexicon)
        self.config = copy.copy(self.config)  # other models may share it
        self.config.lexicon = list(tokenizer.lexicon)
        self.base_model.config = self.config

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoModel") -> None:
        """Does nothing: after a load with `trust_remote_code`, the stock method makes saving copy our source files."""


class HashedModel(HashedPreTrainedModel):
    """A backbone that reads a hashed embedding. It sees one position a word, and we return one vector for each id.

    Args:
        config: From `HashedConfig.for_tokenizer`.

    Raises:
        ValueError: If the backbone cannot be wrapped.
    """

    def __init__(self, config: HashedConfig, *, _causal: bool | None = None) -> None:
        """A language model says whether the backbone must be causal or must not be."""
        super().__init__(config)
        if config.backbone_head:
            for name in ("id2label", "label2id", "problem_type"):
                setattr(config.backbone_config, name, getattr(config, name))
        self.backbone, width = backbones.build_backbone(config.backbone_config, config.backbone_head or "AutoModel")
        hashes = config.tokenizer_settings["hash"]
        self.embeddings: HashCharEmbedding | TrigramEmbedding
        if config._reads_trigrams:
            self.embeddings = TrigramEmbedding(width, **hashes, lexicon=config.lexicon, scaling=config.scaling)
        else:
            self.embeddings = HashCharEmbedding(width, **hashes)
        self._accepted = frozenset(inspect.signature(self.backbone.base_model.forward).parameters)
        self._learned_positions = backbones.learned_positions(self.backbone)
        self._needs_causal_mask = bool(_causal) and not backbones.can_be_causal(config.backbone_config)
        self._can_cache = not self._needs_causal_mask and {cache_argument(), "position_ids"} <= self._accepted
        self.post_init()
        self._causal = _causal
        self._try_backbone()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> BaseModelOutputWithPast:
        """Encode a batch of texts.

        Args:
            input_ids: [batch, ids] of int64.
            attention_mask: [batch, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, ids], for a backbone that has token types.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `last_hidden_state` of [batch, ids, hidden], which is zero at padding. The ids of a long word share one
            vector. Attentions have one row for each word.

        Raises:
            TypeError: If the ids are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        return self._run(Positions(input_ids, attention_mask), token_type_ids, **kwargs)

    def _run(
        self, positions: Positions, token_type_ids: Tensor | None = None, **kwargs: Any
    ) -> BaseModelOutputWithPast:
        """What the heads call. With a `history`, `positions` must be laid out for a cache."""
        output = self.backbone.base_model(**self._backbone_inputs(positions, token_type_ids, **kwargs))
        cache_name = cache_argument()
        return BaseModelOutputWithPast(
            last_hidden_state=positions.spread(output.last_hidden_state),
            hidden_states=positions.spread_layers(output.hidden_states),
            attentions=output.get("attentions"),
            **{cache_name: output.get(cache_name)},
        )

    def _backbone_inputs(
        self,
        positions: Positions,
        token_type_ids: Tensor | None,
        cache: Cache | None = None,
        history: Tensor | None = None,
        **kwargs: Any,
    ) -> dict[str, object]:
        """A `history` asks for a cache. It is the mask of the cached positions, followed by that of the new ones."""
        for name in ("position_ids", "inputs_embeds"):
            if kwargs.get(name) is not None:
                raise ValueError(f"A hashed model takes no {name}: it works out each word's from the ids.")
        mask = positions.mask if history is None else history
        self._check_length(mask)

        vectors = positions.compact(self.embeddings(positions.ids))
        inputs = {"inputs_embeds": vectors, "attention_mask": mask.long(), "return_dict": True}
        for name in ("output_hidden_states", "output_attentions"):
            inputs[name] = getattr(self.config, name) if kwargs.get(name) is None else kwargs[name]
        if self._needs_causal_mask:
            inputs["attention_mask"] = backbones.causal_mask(mask, vectors.dtype)
        # GPT-2 would look token types up in its vocabulary.
        if token_type_ids is not None and getattr(self.backbone.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = positions.compact(token_type_ids)
        if "use_cache" in self._accepted:
            inputs["use_cache"] = history is not None or bool(kwargs.get("use_cache"))
        if inputs.get("use_cache"):
            words_before = (mask.cumsum(1) - 1).clamp(min=0)
            first_position = self._learned_positions.start if self._learned_positions else 0
            inputs["position_ids"] = first_position + words_before[:, -vectors.shape[1] :]
            inputs[cache_argument()] = cache
        return inputs

    def _check_length(self, mask: Tensor) -> None:
        table = self._learned_positions
        if table is None or mask.shape[1] <= len(table):
            return
        words = int(mask.sum(1).max())
        if words > len(table):
            raise ValueError(f"A text takes {words} positions, and the backbone has {len(table)}. Truncate it.")

    @torch.no_grad()
    def _try_backbone(self) -> None:
        """Find out now, on two short texts that differ in their last word, what would otherwise fail or leak later."""
        if any(weight.is_meta for weight in self.parameters()):  # while a checkpoint loads
            return
        config = self.config.backbone_config
        was_training = self.training
        ids = torch.tensor([[5, 6, 7, 8], [5, 6, 7, 9]], device=self.device)
        self.eval()
        try:
            states = self(ids, return_dict=True).last_hidden_state.float()
        except Exception as error:
            raise backbones.cannot_wrap(config, f"it fails on inputs_embeds alone ({error})") from error
        self.train(was_training)
        if states.shape[-1] != config.hidden_size:
            raise backbones.cannot_wrap(config, f"its output has the width {states.shape[-1]}, not its hidden_size")
        change = (states[0] - states[1]).abs()
        in_earlier_words = change[:-1].max()
        in_last_word = change[-1].max()
        rounding = max(1e-4, torch.finfo(self.dtype).eps)
        if self._causal and in_earlier_words > rounding * in_last_word:
            raise backbones.cannot_wrap(config, "it cannot be kept from reading later words")
        if self._causal is False and self.dtype == torch.float32 and in_earlier_words == 0 < in_last_word:
            raise backbones.cannot_wrap(config, "it cannot read later words, which a masked model needs")
