"""Running any transformers model on vectors of ours. What differs between models is read from them, not listed."""

import inspect

import torch
import transformers
from torch import Tensor, nn
from transformers.configuration_utils import PreTrainedConfig
from transformers.modeling_utils import PreTrainedModel

# The names of the tables behind the Auto classes. They load on first use, since loading them imports this module.
_MAPPINGS = {
    "AutoModel": "MODEL_MAPPING",
    "AutoModelForSequenceClassification": "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
    "AutoModelForTokenClassification": "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING",
}


class NoVocabulary(nn.Module):
    """Stands where the backbone's table was."""

    def forward(self, input_ids: Tensor) -> Tensor:
        raise ValueError("it looks up token ids of its own")


def model_class_of(config: PreTrainedConfig, auto_name: str) -> type[PreTrainedModel] | None:
    """The class that an Auto class builds for this configuration, if it has one."""
    return getattr(transformers, _MAPPINGS[auto_name]).get(type(config), None)


def build_backbone(config: PreTrainedConfig, auto_name: str = "AutoModel") -> tuple[PreTrainedModel, int]:
    """The backbone without its table, and the width of the vectors that it takes."""
    model_class = model_class_of(config, auto_name)
    if model_class is None:
        raise cannot_wrap(config, f"{auto_name} has no model for it")
    if not hasattr(model_class, "forward") or "inputs_embeds" not in inspect.signature(model_class.forward).parameters:
        raise cannot_wrap(config, "it does not take inputs_embeds")
    has_pooler = "add_pooling_layer" in inspect.signature(model_class).parameters
    options = {"add_pooling_layer": False} if has_pooler else {}
    backbone = getattr(transformers, auto_name).from_config(config, **options)
    width = vocabulary_table(backbone).embedding_dim  # ELECTRA's is narrower than its hidden size
    backbone.set_input_embeddings(NoVocabulary())
    _untie_tables(backbone)
    return backbone, width


def _untie_tables(backbone: PreTrainedModel) -> None:
    """An encoder and its decoder share the table that has just been removed."""
    if backbone.config.is_encoder_decoder:
        backbone._tied_weights_keys = None
        backbone.all_tied_weights_keys = {}


def table_std(config: PreTrainedConfig) -> float:
    """How large a new table's values are, to suit the backbone's own weights."""
    if hasattr(config, "relative_attention_num_buckets") and hasattr(config, "initializer_factor"):
        return 0.25 * config.initializer_factor  # T5 wants vectors of about 1, and a word adds up a dozen rows
    return getattr(config, "initializer_range", getattr(config, "init_std", 0.02))


def vocabulary_table(backbone: PreTrainedModel) -> nn.Embedding:
    """The backbone's input table, or a ValueError if that is of a kind that we cannot stand in for."""
    table = backbone.get_input_embeddings()
    if not isinstance(table, nn.Embedding):
        raise cannot_wrap(backbone.config, f"its input table is a {type(table).__name__}, not an nn.Embedding")
    return table


def cannot_wrap(config: PreTrainedConfig, reason: str) -> ValueError:
    """The error for a backbone that is refused."""
    return ValueError(f"{type(config).__name__} cannot be the backbone of this hashed model: {reason}.")


def can_be_causal(config: PreTrainedConfig) -> bool:
    """Whether the backbone masks later positions itself, if need be once `is_decoder` is set."""
    return type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING


def causal_mask(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """[batch, positions] to the additive [batch, 1, positions, positions], for an encoder that has no causal mode."""
    earlier = torch.ones(mask.shape[1], mask.shape[1], dtype=torch.bool, device=mask.device).tril()
    is_visible = earlier & mask[:, None, None, :]
    return (~is_visible).to(dtype) * torch.finfo(dtype).min


def learned_positions(backbone: nn.Module) -> range | None:
    """The rows of the backbone's position table that text may use. RoBERTa's start after its padding row."""
    for name, module in backbone.named_modules():
        if type(module) is nn.Embedding and name.endswith(("position_embeddings", "wpe")):
            first = 0 if module.padding_idx is None else module.padding_idx + 1
            return range(first, module.num_embeddings)
        if isinstance(module, nn.Embedding) and name == "embed_positions" and backbone.config.is_encoder_decoder:
            return range(backbone.config.max_position_embeddings)  # BART adds its own offset
    return None


def count_positions(backbone: PreTrainedModel) -> int:
    """How many positions the backbone has for text, or 0 if it states no limit."""
    return len(learned_positions(backbone) or range(getattr(backbone.config, "max_position_embeddings", 0)))
