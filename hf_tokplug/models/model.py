"""The base model: a hashed embedding under a backbone."""

import copy
from contextlib import nullcontext
from enum import Enum, auto
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import torch
from torch import Tensor, distributed, nn
from transformers import initialization
from transformers.cache_utils import Cache
from transformers.modeling_outputs import BaseModelOutputWithPast
from transformers.modeling_utils import PreTrainedModel
from transformers.utils import ModelOutput, can_return_tuple

from hf_tokplug.core.files import StrPath
from hf_tokplug.engines.hashed.lexicon import Lexicon
from hf_tokplug.hf.hashed import hashed_engine_of
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.models import backbone as backbones
from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.embeddings.bags import BagReader
from hf_tokplug.models.embeddings.modules import HashCharEmbedding, HashedEmbedding, Projection, TrigramEmbedding
from hf_tokplug.models.positions import Positions
from hf_tokplug.models.stack import CACHE, Stack, refuse_a_cache
from hf_tokplug.models.word_layout import Words, read_words
from hf_tokplug.serialization.model_match import check_match
from hf_tokplug.serialization.old_files import find_weight_files
from hf_tokplug.serialization.staging import saving_to


class Direction(Enum):
    """Which other words a word's state must depend on."""

    AS_CONFIGURED = auto()
    CAUSAL = auto()
    BIDIRECTIONAL = auto()


class HashedPreTrainedModel(PreTrainedModel):
    """What the base model and all heads share."""

    config: HashedConfig
    config_class = HashedConfig
    base_model_prefix = "model"
    supports_gradient_checkpointing = True
    # The backbone checks these again, and refuses what it does not support.
    _supports_sdpa = True
    _supports_flash_attn = True
    _supports_flex_attn = True
    _supports_attention_backend = True
    accepts_loss_kwargs = True

    def __init__(self, config: HashedConfig) -> None:
        config._check_settings()
        super().__init__(config)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, Projection):
            initialization.normal_(module.weight, std=module.in_features**-0.5)
        else:
            super()._init_weights(module)
        if isinstance(module, HashedEmbedding):
            initialization.normal_(module.weight, std=backbones.choose_embedding_std(self.config.backbone_config))
        if isinstance(module, TrigramEmbedding):
            initialization.zeros_(module.space)

    def get_input_embeddings(self) -> HashedEmbedding:
        """Get the module that takes the place of a vocabulary's embedding matrix.

        Returns:
            The hashed embedding.
        """
        return self.base_model.embeddings

    def resize_token_embeddings(self, *args: object, **kwargs: object) -> HashedEmbedding:
        """Do nothing: added tokens have reserved ids, which the embedding already hashes.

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
            ValueError: If the tokenizer differs in more than its lexicon, if the model reads characters, or if it is a
                language model whose ids are bytes, whose head has a row for each word.
        """
        check_match(hashed_engine_of(tokenizer), self.config.__dict__, ignore_lexicon=True)
        if not self.config._reads_trigrams:
            raise ValueError("A character model has no lexicon.")
        if self.config._spelling == "bytes" and hasattr(self, "lm_head"):
            raise ValueError(
                'With spelling="bytes" a language model keeps its lexicon, and writes other words in bytes.'
            )
        embeddings = self.get_input_embeddings()
        embeddings._reader = BagReader(embeddings._reader.hashes, Lexicon(tokenizer.lexicon, tokenizer.spelling))
        self.config = copy.copy(self.config)  # other models may share it
        self.config.lexicon = list(tokenizer.lexicon)
        self.base_model.config = self.config

    def save_pretrained(
        self,
        save_directory: StrPath,
        is_main_process: bool = True,
        state_dict: dict[str, Tensor] | None = None,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save the model as transformers does, but so that an interruption never leaves a mixture of two models.

        The folder's older weights are deleted, in whatever format. A tokenizer and any other files stay.

        Args:
            save_directory: The folder, which is made if need be.
            is_main_process: As in transformers.
            state_dict: As in transformers.
            push_to_hub: Whether to upload the model afterwards. If that fails, the folder is still saved.
            **kwargs: As in transformers.

        Raises:
            OSError: If the folder cannot be written. It is then as it was.
        """
        save = super().save_pretrained
        if kwargs.get("distributed_checkpoint"):  # every process writes its own shard, so there is no one draft
            save(save_directory, is_main_process, state_dict, push_to_hub, **kwargs)
            return

        # Every process must call the stock method, which may gather the weights, but only one writes.
        rank = distributed.get_rank() if distributed.is_available() and distributed.is_initialized() else 0
        writes = is_main_process and rank == 0
        adds_to_old_weights = kwargs.get("variant") or getattr(self, "_hf_peft_config_loaded", False)
        old_files = None if adds_to_old_weights else find_weight_files
        with saving_to(save_directory, old_files) if writes else nullcontext(save_directory) as draft:
            save(draft, writes, copy.copy(state_dict), **kwargs)  # the stock method empties the dict
        if push_to_hub:
            kwargs.setdefault("repo_id", Path(save_directory).name)
            with TemporaryDirectory() as upload:
                save(upload, writes, state_dict, push_to_hub=True, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoModel") -> None:
        """Do nothing. After a load with `trust_remote_code`, the stock method would make saving copy our source files.

        Args:
            auto_class: Ignored.
        """


class HashedHead(HashedPreTrainedModel):
    """What the heads share."""

    @property
    def embeddings(self) -> HashedEmbedding:
        """The hashed embedding, under the name by which PEFT looks for it."""
        return self.get_input_embeddings()


class HashedModel(HashedPreTrainedModel):
    """A backbone that reads a hashed embedding. It sees one position a word, and we return one vector for each id.

    Args:
        config: From `HashedConfig.for_tokenizer`.

    Raises:
        ValueError: If the backbone cannot be wrapped.
    """

    _direction: ClassVar[Direction] = Direction.AS_CONFIGURED
    _is_encoder_decoder: ClassVar[bool] = False

    def __init__(self, config: HashedConfig) -> None:
        super().__init__(config)
        if config.is_encoder_decoder != self._is_encoder_decoder:
            reason = "AutoModelForSeq2SeqLM takes an encoder-decoder, and no other head does"
            raise backbones.cannot_wrap(config.backbone_config, reason)
        if config.backbone_head:
            for name in ("id2label", "label2id", "problem_type"):
                setattr(config.backbone_config, name, getattr(config, name))
        self.backbone, width = backbones.build_backbone(config.backbone_config, config.backbone_head or "AutoModel")
        self.embeddings = _build_embedding(config, width)
        lacks_causal_mode = not config.is_encoder_decoder and not backbones.can_be_causal(config.backbone_config)
        self._stack = Stack(self._layers, needs_causal_mask=self._direction is Direction.CAUSAL and lacks_causal_mode)
        self._add_parts(config)
        self.post_init()
        self._check_backbone()

    def _add_parts(self, config: HashedConfig) -> None:
        """Set up what differs between an encoder and a decoder, before the weights are initialised."""
        if config._spelling == "bytes":
            self.embeddings._marked_ids = "all but the last id"

    @property
    def _layers(self) -> nn.Module:
        return self.backbone.base_model

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> BaseModelOutputWithPast:
        """Encode a batch of texts.

        Args:
            input_ids: [batch, ids]. Packed ids must be int64.
            attention_mask: [batch, ids], 0 at padding, which may be on either side.
            token_type_ids: [batch, ids], for a backbone that has token types.
            position_ids: [batch, ids]. Where they fall back, a new sequence starts that sees none of the others. The
                model numbers each sequence's words itself.
            inputs_embeds: [batch, ids, width], from `get_input_embeddings()`, to read in place of the ids. Packed
                trigram ids must be given too.
            **kwargs: `output_hidden_states`, `output_attentions` and `return_dict`.

        Returns:
            `last_hidden_state` of [batch, ids, hidden], which is zero at padding. The ids of a word share one vector.
            Attentions have one row for each word.

        Raises:
            TypeError: If the ids are not integers, or packed ones are not int64.
            ValueError: For a wrong shape, an id of another tokenizer, or a text that is too long.
        """
        words = read_words(self.config, input_ids, attention_mask, position_ids, inputs_embeds)
        return self._encode(words, token_type_ids, **kwargs)

    def _encode(self, words: Words, token_type_ids: Tensor | None = None, **kwargs: Any) -> BaseModelOutputWithPast:
        """Do the work of `forward`, for a head that has found the words already."""
        refuse_a_cache(kwargs)
        positions = Positions(words)
        vectors = positions.compact(self._embed(words), at=words.ends)
        cached_mask = positions.mask if kwargs.get("use_cache") and self._stack.can_cache else None
        output = self._run_layers(vectors, positions, token_type_ids, cached_mask=cached_mask, **kwargs)
        return BaseModelOutputWithPast(
            positions.spread(output.last_hidden_state),
            output.get(CACHE),
            positions.spread_layers(output.hidden_states),
            output.get("attentions"),
        )

    def _embed(self, words: Words) -> Tensor:
        """Give [batch, ids, width] vectors, in which each word's vector stands at least at its last id."""
        return self.embeddings(words.ids, _starts=words.boundaries) if words.vectors is None else words.vectors

    def _run_layers(
        self,
        vectors: Tensor,
        positions: Positions,
        token_type_ids: Tensor | None,
        cache: Cache | None = None,
        cached_mask: Tensor | None = None,
        **kwargs: Any,
    ) -> ModelOutput:
        inputs = self._stack.build_inputs(vectors, positions, token_type_ids, cache, cached_mask)
        return self._layers(**inputs, **self._select_layer_options(kwargs))

    def _select_layer_options(self, options: dict[str, Any]) -> dict[str, object]:
        """Select the keyword arguments that the backbone gets. Others, such as sequence lengths, count ids."""
        return {name: self._get_option(name, options) for name in ("output_hidden_states", "output_attentions")}

    def _get_option(self, name: str, options: dict[str, Any]) -> bool:
        return getattr(self.config, name) if options.get(name) is None else options[name]

    @torch.no_grad()
    def _check_backbone(self) -> None:
        """Run the backbone once, so that one which would fail or leak later words is refused before any training."""
        if any(weight.is_meta for weight in self.parameters()):  # while a checkpoint loads
            return
        was_training = self.training
        self.eval()
        self._run_sanity_check()
        self.train(was_training)

    def _run_sanity_check(self) -> None:
        """Encode two texts that differ only in their last word, and see which states change."""
        config = self.config.backbone_config
        ids = torch.tensor([[5, 6, 7, 8], [5, 6, 7, 9]], device=self.device)
        try:
            states = self(ids, return_dict=True).last_hidden_state.float()
        except Exception as error:
            raise backbones.cannot_wrap(config, f"it fails on inputs_embeds alone ({error})") from error
        if states.shape[-1] != config.hidden_size:
            raise backbones.cannot_wrap(config, f"its output has the width {states.shape[-1]}, not its hidden_size")
        change = (states[0] - states[1]).abs()
        in_earlier_words = change[:-1].max()
        in_last_word = change[-1].max()
        rounding = max(1e-4, torch.finfo(self.dtype).eps)
        if self._direction is Direction.CAUSAL and in_earlier_words > rounding * in_last_word:
            raise backbones.cannot_wrap(config, "it cannot be kept from reading later words")
        ignores_later_words = self.dtype == torch.float32 and in_earlier_words == 0 < in_last_word
        if self._direction is Direction.BIDIRECTIONAL and ignores_later_words:
            raise backbones.cannot_wrap(config, "it cannot read later words, which a masked model needs")


def _build_embedding(config: HashedConfig, width: int) -> HashedEmbedding:
    settings = config.tokenizer_settings["hash"] | {"spelling": config._spelling, "table_width": config.table_width}
    if config._reads_trigrams:
        return TrigramEmbedding(width, **settings, lexicon=config.lexicon, scaling=config.scaling)
    return HashCharEmbedding(width, **settings)
