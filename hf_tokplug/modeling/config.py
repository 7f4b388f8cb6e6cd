"""The configuration of a hashed model. Importing this module teaches it to `AutoConfig`."""

import copy
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

from transformers.configuration_utils import PreTrainedConfig
from transformers.models.auto.configuration_auto import AutoConfig

from hf_tokplug.formats.model_match import MODEL_TYPE, check_match, describe
from hf_tokplug.formats.versions import FORMAT, upgrade_model
from hf_tokplug.hashing.mixing import RESERVED_IDS
from hf_tokplug.hf.hashed import hashed_engine_of
from hf_tokplug.text.batch import CODE_POINTS
from hf_tokplug.validation import one_of, whole_number

AUTO_CLASSES = {
    "AutoModel": "HashedModel",
    "AutoModelForSequenceClassification": "HashedForSequenceClassification",
    "AutoModelForTokenClassification": "HashedForTokenClassification",
    "AutoModelForMaskedLM": "HashedForMaskedLM",
    "AutoModelForCausalLM": "HashedForCausalLM",
}
_SHIM = "modeling_tokplug"
_TOKEN_IDS = ("pad_token_id", "unk_token_id", "bos_token_id", "eos_token_id")
_STOCK_OPTIONS = ("num_labels", "attn_implementation", "output_attentions")


class HashedConfig(PreTrainedConfig):
    """A hashed embedding under a transformers backbone. Make one with `for_tokenizer`.

    scaling: how a trigram bag is scaled; "sum", "sqrt" or "mean".
    pooling: what a sequence classifier reads; "mean", "first" or "last".
    lm_loss: "softmax" over the lexicon, or T-FREE's "multi-label" over buckets.
    backbone_head: the Auto class whose head the backbone brings along, as a retrofitted model's does.
    max_code_point: the last character that a character model can predict.
    """

    model_type = MODEL_TYPE
    sub_configs: ClassVar[dict[str, Any]] = {"backbone_config": AutoConfig}
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["cache"]

    tokplug_format: int = FORMAT
    backbone_config: Any = None
    tokenizer_settings: Any = None
    lexicon: Any = ()
    scaling: str = "sum"
    pooling: str = "mean"
    lm_loss: str = "softmax"
    backbone_head: str | None = None
    max_code_point: int = 255
    classifier_dropout: float = 0.1
    pad_token_id: int | None = None
    unk_token_id: int | None = None
    bos_token_id: int | None = None
    eos_token_id: Any = None

    def __post_init__(self, **kwargs: Any) -> None:
        if isinstance(self.backbone_config, dict):
            self.backbone_config = AutoConfig.for_model(**self.backbone_config)
        super().__post_init__(**kwargs)

    @classmethod
    def for_tokenizer(cls, tokenizer: Any, backbone: Any, **kwargs: Any) -> Self:
        """The configuration for a hashed tokenizer and a backbone's configuration, which is left as it is.

        >>> from transformers import AutoModel, BertConfig
        >>> from hf_tokplug import TrigramTokenizer
        >>> backbone = BertConfig(hidden_size=48, num_hidden_layers=1, intermediate_size=96)
        >>> model = AutoModel.from_config(HashedConfig.for_tokenizer(TrigramTokenizer(), backbone))
        """
        if not isinstance(backbone, PreTrainedConfig) or isinstance(backbone, cls):
            raise TypeError(f"The backbone must be a configuration such as BertConfig(), not {backbone!r:.60}.")
        if unknown := kwargs.keys() - {field.name for field in fields(cls)} - {*_STOCK_OPTIONS}:
            raise TypeError(
                f"HashedConfig has no setting {min(unknown)!r}. Those of the backbone go in its own config."
            )
        settings = describe(hashed_engine_of(tokenizer)) | {name: getattr(tokenizer, name) for name in _TOKEN_IDS}
        if "num_labels" not in kwargs and "id2label" not in kwargs:
            settings |= {"id2label": dict(backbone.id2label), "label2id": dict(backbone.label2id or {})}
        elif "id2label" in kwargs:
            settings["label2id"] = {label: int(index) for index, label in kwargs["id2label"].items()}
        config = cls(backbone_config=_without_vocabulary(backbone), **settings | kwargs)
        config._check_settings()
        return config

    def _check_settings(self) -> None:
        if self.backbone_config is None or self.tokenizer_settings is None:
            raise ValueError("Make this configuration with HashedConfig.for_tokenizer(tokenizer, backbone).")
        one_of("scaling", self.scaling, ("sum", "sqrt", "mean"))
        one_of("pooling", self.pooling, ("mean", "first", "last"))
        one_of("lm_loss", self.lm_loss, ("softmax", "multi-label") if self._reads_trigrams else ("softmax",))
        if self.backbone_head is not None:
            one_of("backbone_head", self.backbone_head, [name for name in AUTO_CLASSES if "Classification" in name])
        whole_number("max_code_point", self.max_code_point, 0, CODE_POINTS - 1)

    def check_tokenizer(self, tokenizer: Any) -> None:
        """Raise a ValueError that names the difference, unless this model was made for such a tokenizer."""
        check_match(hashed_engine_of(tokenizer), vars(self))

    @property
    def _reads_trigrams(self) -> bool:
        return self.tokenizer_settings["class"] == "TrigramTokenizer"

    @property
    def vocab_size(self) -> int:
        """The width of a language model's logits, whose index is a token id."""
        if self._reads_trigrams:
            return RESERVED_IDS + len(self.lexicon)
        return self.max_code_point + 1 + RESERVED_IDS * (self.tokenizer_settings["hash"]["scheme"] != "canine")

    @property
    def hidden_size(self) -> int:
        return self.backbone_config.hidden_size

    @property
    def max_position_embeddings(self) -> int:
        return self.backbone_config.max_position_embeddings

    def get_text_config(self, *args: Any, **kwargs: Any) -> Any:
        """The backbone's shape with our ids.

        It is a copy because Trainer writes the tokenizer's padding id into it, from which RoBERTa counts positions.
        """
        if self.backbone_config is None:
            return self
        view = copy.copy(self.backbone_config)
        vars(view).update({name: getattr(self, name) for name in ("vocab_size", *_TOKEN_IDS)})
        return view

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        config_dict = upgrade_model(config_dict)
        ours = {field.name for field in fields(HashedConfig)} - {field.name for field in fields(PreTrainedConfig)}
        if missing := ours - config_dict.keys():
            raise ValueError(f"The saved model is damaged: config.json lacks {', '.join(sorted(missing))}.")
        return super().from_dict(config_dict, **kwargs)

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """Also writes the line of code with which `trust_remote_code=True` finds the installed package."""
        names = {"AutoConfig": "HashedConfig", **AUTO_CLASSES}
        self.auto_map = {auto: f"{_SHIM}.{name}" for auto, name in names.items()}
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        Path(save_directory, f"{_SHIM}.py").write_text(f"from hf_tokplug import {', '.join(names.values())}  # noqa\n")
        super().save_pretrained(save_directory, *args, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoConfig") -> None:
        """Does nothing: after a load with `trust_remote_code`, the stock method makes saving copy our source files."""


def _without_vocabulary(backbone: Any) -> Any:
    """A copy whose table is small, since it is built only to be thrown away."""
    if backbone.is_encoder_decoder or not hasattr(backbone, "vocab_size"):
        reason = "it is an encoder-decoder" if backbone.is_encoder_decoder else "it has no vocabulary to replace"
        raise ValueError(f"{type(backbone).__name__} cannot be the backbone of a hashed model: {reason}.")
    backbone = copy.deepcopy(backbone)
    backbone.vocab_size, backbone.dtype = RESERVED_IDS, None
    for name, value in list(vars(backbone).items()):
        if name.endswith("_token_id") and isinstance(value, int) and value >= RESERVED_IDS:
            setattr(backbone, name, 0)
    return backbone


AutoConfig.register(MODEL_TYPE, HashedConfig, exist_ok=True)
