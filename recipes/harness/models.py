"""One backbone and one head under any tokenizer, so that only the embedding differs."""

import copy
from typing import Any

from torch import Tensor, nn
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification
from transformers.modeling_outputs import TokenClassifierOutput

from hf_tokplug import HashCharTokenizer, HashedConfig, TrigramTokenizer


def build_model(
    auto_class: Any,
    tokenizer: Any,
    backbone: Any,
    scaling: str | None,
    table_width: int | None = None,
    **head_settings: Any,
) -> Any:
    """A new model with random weights. A tokenizer from the Hub brings only its vocabulary.

    `scaling` and `table_width` are for a hashed tokenizer. With None they are the package's defaults.
    """
    if isinstance(tokenizer, HashCharTokenizer | TrigramTokenizer):
        settings = head_settings | {"table_width": table_width}
        if scaling:
            settings["scaling"] = scaling
        return auto_class.from_config(HashedConfig.for_tokenizer(tokenizer, backbone, **settings))
    config = copy.deepcopy(backbone)
    config.update({"vocab_size": len(tokenizer), "pad_token_id": None, **head_settings})
    if auto_class is AutoModelForCausalLM:
        return auto_class.from_config(config)
    return PlainClassifier(config, pooled=auto_class is AutoModelForSequenceClassification)


def count_embedding_values(model: Any) -> int:
    return sum(weights.numel() for weights in model.get_input_embeddings().parameters())


def count_weights(model: Any) -> int:
    return sum(weights.numel() for weights in model.parameters())


class PlainClassifier(nn.Module):
    """A stock backbone under the head that hashed classifiers have. Stock heads add layers, or pool another way."""

    def __init__(self, config: Any, pooled: bool) -> None:
        super().__init__()
        self.pooled = pooled
        self.backbone = AutoModel.from_config(config)
        self.dropout = nn.Dropout(HashedConfig.classifier_dropout)
        self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        nn.init.normal_(self.classifier.weight, std=0.02)
        nn.init.zeros_(self.classifier.bias)

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor) -> TokenClassifierOutput:
        states = self.backbone(input_ids, attention_mask).last_hidden_state
        if self.pooled:
            mask = attention_mask[..., None]
            states = (states * mask).sum(1) / mask.sum(1).clamp(min=1)
        logits = self.classifier(self.dropout(states))
        return TokenClassifierOutput(nn.functional.cross_entropy(logits.flatten(0, -2), labels.flatten()), logits)
