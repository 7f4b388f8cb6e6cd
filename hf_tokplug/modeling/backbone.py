"""Running any transformers model on vectors of ours. What differs between models is read from them, not listed."""

import inspect
from typing import Any

import torch
import transformers
from torch import Tensor, nn


class NoVocabulary(nn.Module):
    """Stands where the backbone's table was."""

    def forward(self, input_ids: Tensor) -> Tensor:
        raise ValueError("it looks up token ids of its own")


# The public tables behind the Auto classes.
_MAPPINGS = {
    "AutoModel": "MODEL_MAPPING",
    "AutoModelForSequenceClassification": "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
    "AutoModelForTokenClassification": "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING",
}


def model_class_of(config: Any, auto_name: str) -> Any:
    """The class that an Auto class builds for this configuration, if it has one."""
    return getattr(transformers, _MAPPINGS[auto_name]).get(type(config), None)


def build_backbone(config: Any, auto_name: str = "AutoModel") -> tuple[Any, int]:
    """The backbone without its table, and the width of the vectors that it takes."""
    auto_class = getattr(transformers, auto_name)  # not at import: loading the Auto classes imports this module
    try:
        model_class = auto_class._model_mapping[type(config)]
    except KeyError:
        raise cannot_wrap(config, f"{auto_class.__name__} has no model for it") from None
    if not hasattr(model_class, "forward") or "inputs_embeds" not in inspect.signature(model_class.forward).parameters:
        raise cannot_wrap(config, "it does not take inputs_embeds")
    has_pooler = "add_pooling_layer" in inspect.signature(model_class).parameters
    backbone = auto_class.from_config(config, **({"add_pooling_layer": False} if has_pooler else {}))
    width = vocabulary_table(backbone).embedding_dim  # ELECTRA's is narrower than its hidden size
    backbone.set_input_embeddings(NoVocabulary())
    return backbone, width


def vocabulary_table(backbone: Any) -> nn.Embedding:
    if not isinstance(table := backbone.get_input_embeddings(), nn.Embedding):
        raise cannot_wrap(backbone.config, f"its input table is a {type(table).__name__}, not an nn.Embedding")
    return table


def cannot_wrap(config: Any, reason: object) -> ValueError:
    return ValueError(f"{type(config).__name__} cannot be the backbone of this hashed model: {reason}.")


def can_be_causal(config: Any) -> bool:
    """Whether the backbone masks later positions itself, if need be once `is_decoder` is set."""
    return type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING


def causal_mask(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """[batch, positions] to the additive [batch, 1, positions, positions], for an encoder that has no causal mode."""
    earlier = torch.ones(mask.shape[1], mask.shape[1], dtype=torch.bool, device=mask.device).tril()
    return (~(earlier & mask[:, None, None, :])).to(dtype) * torch.finfo(dtype).min


def learned_positions(backbone: Any) -> range | None:
    """The rows of the backbone's position table that text may use. RoBERTa's start after its padding row."""
    for name, module in backbone.named_modules():
        if type(module) is nn.Embedding and name.endswith(("position_embeddings", "wpe")):
            return range(0 if module.padding_idx is None else module.padding_idx + 1, module.num_embeddings)
    return None
