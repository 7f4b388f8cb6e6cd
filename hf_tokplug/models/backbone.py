"""Running any transformers model on our vectors. We inspect each backbone, and keep no list of architectures."""

import inspect

import transformers
from torch import Tensor, nn
from transformers.configuration_utils import PreTrainedConfig
from transformers.modeling_utils import PreTrainedModel

# The names of the mappings behind the Auto classes. They load on first use, since loading them imports this module.
_MAPPINGS = {
    "AutoModel": "MODEL_MAPPING",
    "AutoModelForSequenceClassification": "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
    "AutoModelForTokenClassification": "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING",
}


class NoVocabulary(nn.Module):
    """Takes the place of the backbone's embedding matrix, and fails if the backbone still looks up an id."""

    def forward(self, input_ids: Tensor) -> Tensor:
        raise ValueError("it looks up token ids of its own")


def get_model_class(config: PreTrainedConfig, auto_name: str) -> type[PreTrainedModel] | None:
    """Get the class that an Auto class builds for this configuration, if it has one."""
    return getattr(transformers, _MAPPINGS[auto_name]).get(type(config), None)


def build_backbone(config: PreTrainedConfig, auto_name: str = "AutoModel") -> tuple[PreTrainedModel, int]:
    """Build the backbone without its embedding matrix, and give the width of the vectors that it takes."""
    model_class = get_model_class(config, auto_name)
    if model_class is None:
        raise cannot_wrap(config, f"{auto_name} has no model for it")
    if not hasattr(model_class, "forward") or "inputs_embeds" not in inspect.signature(model_class.forward).parameters:
        raise cannot_wrap(config, "it does not take inputs_embeds")
    has_pooler = "add_pooling_layer" in inspect.signature(model_class).parameters
    options = {"add_pooling_layer": False} if has_pooler else {}
    backbone = getattr(transformers, auto_name).from_config(config, **options)
    width = get_vocabulary_embedding(backbone).embedding_dim  # ELECTRA's is narrower than its hidden size
    backbone.set_input_embeddings(NoVocabulary())
    if config.is_encoder_decoder:  # its two halves are tied to the matrix that has just been removed
        backbone._tied_weights_keys = None
        backbone.all_tied_weights_keys = {}
    return backbone, width


def choose_embedding_std(config: PreTrainedConfig) -> float:
    """Choose the standard deviation of a new embedding matrix, to suit the backbone's own weights."""
    if hasattr(config, "relative_attention_num_buckets") and hasattr(config, "initializer_factor"):
        return 0.25 * config.initializer_factor  # T5 wants vectors of about 1, and a word adds up a dozen rows
    return getattr(config, "initializer_range", getattr(config, "init_std", 0.02))


def get_vocabulary_embedding(backbone: PreTrainedModel) -> nn.Embedding:
    """Get the backbone's input embeddings, or raise a ValueError if they are of a kind that we cannot replace."""
    embedding = backbone.get_input_embeddings()
    if not isinstance(embedding, nn.Embedding):
        raise cannot_wrap(backbone.config, f"its input embedding is a {type(embedding).__name__}, not an nn.Embedding")
    return embedding


def cannot_wrap(config: PreTrainedConfig, reason: str) -> ValueError:
    """Make the error for a backbone that is refused."""
    return ValueError(f"{type(config).__name__} cannot be the backbone of this hashed model: {reason}.")


def can_be_causal(config: PreTrainedConfig) -> bool:
    """Tell whether the backbone masks later positions itself, if need be once `is_decoder` is set."""
    return type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING


def find_learned_positions(backbone: nn.Module) -> range | None:
    """Find the rows of the learned position embeddings that text may use. RoBERTa's start after its padding row."""
    for name, module in backbone.named_modules():
        if type(module) is nn.Embedding and name.endswith(("position_embeddings", "wpe")):
            first = 0 if module.padding_idx is None else module.padding_idx + 1
            return range(first, module.num_embeddings)
        if isinstance(module, nn.Embedding) and name == "embed_positions" and backbone.config.is_encoder_decoder:
            return range(backbone.config.max_position_embeddings)  # BART adds its own offset
    return None


def count_positions(backbone: PreTrainedModel) -> int:
    """Count the positions that the backbone has for text, or give 0 if it states no limit."""
    return len(find_learned_positions(backbone) or range(getattr(backbone.config, "max_position_embeddings", 0)))
