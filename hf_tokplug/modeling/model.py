"""The base model: a hashed embedding under a backbone."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.modeling_outputs import BaseModelOutputWithPast
from transformers.modeling_utils import PreTrainedModel
from transformers.utils import can_return_tuple

from hf_tokplug.formats.model_match import check_match
from hf_tokplug.hf.hashed import hashed_engine_of
from hf_tokplug.modeling import backbone as backbones
from hf_tokplug.modeling.bags import BagReader
from hf_tokplug.modeling.config import HashedConfig
from hf_tokplug.modeling.embeddings import HashCharEmbedding, TrigramEmbedding
from hf_tokplug.modeling.positions import Positions


class HashedPreTrainedModel(PreTrainedModel):
    config: HashedConfig
    config_class = HashedConfig
    base_model_prefix = "model"
    supports_gradient_checkpointing = True
    # The backbone has the last word on these.
    _supports_sdpa = _supports_flash_attn = _supports_flex_attn = _supports_attention_backend = True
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

    def get_input_embeddings(self) -> nn.Module:
        return self.base_model.embeddings

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Module:
        """Does nothing: added tokens have reserved ids, which the table already serves."""
        return self.get_input_embeddings()

    def use_lexicon_of(self, tokenizer: Any) -> None:
        """Read and predict the words of another tokenizer's lexicon. No weight changes."""
        check_match(hashed_engine_of(tokenizer), vars(self.config), ignore_lexicon=True)
        if not self.config._reads_trigrams:
            raise ValueError("A character model has no lexicon.")
        embeddings = self.get_input_embeddings()
        embeddings._reader = BagReader(embeddings._reader.hashes, tokenizer.lexicon)
        self.config = self.base_model.config = copy.copy(self.config)  # other models may share it
        self.config.lexicon = list(tokenizer.lexicon)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoModel") -> None:
        """Does nothing: after a load with `trust_remote_code`, the stock method makes saving copy our source files."""


class HashedModel(HashedPreTrainedModel):
    """The backbone sees one position a word. Hidden states come back with one vector for each id."""

    def __init__(self, config: HashedConfig, *, _causal: bool | None = None) -> None:
        """A language model says whether the backbone must be causal or must not be."""
        super().__init__(config)
        if config.backbone_head:
            for name in ("id2label", "label2id", "problem_type"):
                setattr(config.backbone_config, name, getattr(config, name))
        self.backbone, width = backbones.build_backbone(config.backbone_config, config.backbone_head or "AutoModel")
        hashes = config.tokenizer_settings["hash"]
        self.embeddings = (
            TrigramEmbedding(width, **hashes, lexicon=config.lexicon, scaling=config.scaling)
            if config._reads_trigrams
            else HashCharEmbedding(width, **hashes)
        )
        self._accepted = frozenset(inspect.signature(self.backbone.base_model.forward).parameters)
        self._learned_positions = backbones.learned_positions(self.backbone)
        self._needs_causal_mask = bool(_causal) and not backbones.can_be_causal(config.backbone_config)
        self._can_cache = not self._needs_causal_mask and {"cache", "position_ids"} <= self._accepted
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
        return self._run(Positions(input_ids, attention_mask), token_type_ids, **kwargs)

    def _run(
        self, positions: Positions, token_type_ids: Tensor | None = None, **kwargs: Any
    ) -> BaseModelOutputWithPast:
        """What the heads call. With `use_cache`, `positions` must be laid out for a cache."""
        output = self.backbone.base_model(**self._backbone_inputs(positions, token_type_ids, **kwargs))
        return BaseModelOutputWithPast(
            last_hidden_state=positions.spread(output.last_hidden_state),
            cache=output.get("cache"),
            hidden_states=output.hidden_states and tuple(map(positions.spread, output.hidden_states)),
            attentions=output.get("attentions"),
        )

    def _backbone_inputs(
        self,
        positions: Positions,
        token_type_ids: Tensor | None,
        use_cache: bool = False,
        cache: Any = None,
        history: Tensor | None = None,
        **kwargs: Any,
    ) -> dict[str, Any]:
        """`history` is the mask of the cached positions, followed by that of the new ones."""
        if refused := [name for name in ("position_ids", "inputs_embeds") if kwargs.get(name) is not None]:
            raise ValueError(f"A hashed model takes no {refused[0]}: it works out each word's from the ids.")
        mask = positions.mask if history is None else history
        table = self._learned_positions
        if table is not None and mask.shape[1] > len(table) and (words := int(mask.sum(1).max())) > len(table):
            raise ValueError(f"A text takes {words} positions, and the backbone has {len(table)}. Truncate it.")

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
            inputs["use_cache"] = use_cache
        if use_cache:
            counted = (mask.cumsum(1) - 1).clamp(min=0)[:, -vectors.shape[1] :]
            inputs |= {"cache": cache, "position_ids": counted + (table.start if table else 0)}
        return inputs

    @torch.no_grad()
    def _try_backbone(self) -> None:
        """Find out now, on two short texts that differ in their last word, what would otherwise fail or leak later."""
        if any(weight.is_meta for weight in self.parameters()):  # while a checkpoint loads
            return
        config, was_training = self.config.backbone_config, self.training
        self.eval()
        try:
            states = self(torch.tensor([[5, 6, 7, 8], [5, 6, 7, 9]], device=self.device), return_dict=True)[0].float()
        except Exception as error:
            raise backbones.cannot_wrap(config, f"it fails on inputs_embeds alone ({error})") from error
        self.train(was_training)
        if states.shape[-1] != config.hidden_size:
            raise backbones.cannot_wrap(config, f"its output has the width {states.shape[-1]}, not its hidden_size")
        earlier, last = (states[0] - states[1]).abs().split([3, 1])
        if self._causal and earlier.max() > max(1e-4, torch.finfo(self.dtype).eps) * last.max():
            raise backbones.cannot_wrap(config, "it cannot be kept from reading later words")
        if self._causal is False and self.dtype == torch.float32 and earlier.max() == 0 < last.max():
            raise backbones.cannot_wrap(config, "it cannot read later words, which a masked model needs")
