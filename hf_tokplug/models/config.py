"""The configuration of a hashed model."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from transformers.configuration_utils import PreTrainedConfig
from transformers.models.auto.configuration_auto import AutoConfig

from hf_tokplug.core.files import JsonObject, StrPath
from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.core.text_batch import CODE_POINTS
from hf_tokplug.core.validation import one_of, whole_number
from hf_tokplug.engines.hashed.ids.byte_ids import FIRST_LEXICON_ID
from hf_tokplug.engines.hashed.ids.layouts import check_spelling
from hf_tokplug.hf.hashed import HashedTokenizer, hashed_engine_of
from hf_tokplug.serialization.migrations import FORMAT, upgrade_model
from hf_tokplug.serialization.model_match import MODEL_TYPE, check_match, describe
from hf_tokplug.serialization.staging import saving_to
from hf_tokplug.serialization.without_package import build_shim

AUTO_CLASSES = {
    "AutoModel": "HashedModel",
    "AutoModelForSequenceClassification": "HashedForSequenceClassification",
    "AutoModelForTokenClassification": "HashedForTokenClassification",
    "AutoModelForQuestionAnswering": "HashedForQuestionAnswering",
    "AutoModelForMultipleChoice": "HashedForMultipleChoice",
    "AutoModelForMaskedLM": "HashedForMaskedLM",
    "AutoModelForCausalLM": "HashedForCausalLM",
    "AutoModelForSeq2SeqLM": "HashedForSeq2SeqLM",
}
# These run whenever a configuration is made, loaded or unpickled. `integrations` sets its hooks from here.
BEFORE_USE: list[Callable[[], None]] = []
_SHIM = "modeling_tokplug"
_LAST_OF_LATIN_1 = 0xFF
_TOKEN_IDS = ("pad_token_id", "unk_token_id", "bos_token_id", "eos_token_id", "mask_token_id")
# Other libraries read these from any configuration, so `to_dict` lists them. They are computed, and never loaded.
_SIZES = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads")
_STOCK_OPTIONS = ("num_labels", "attn_implementation", "output_attentions")


class HashedConfig(PreTrainedConfig):
    """A hashed embedding under a transformers backbone. Make one with `for_tokenizer`.

    Attributes:
        tokplug_format: The version of the saved format.
        backbone_config: The backbone's own configuration.
        tokenizer_settings: The tokenizer's class, hash settings, spelling and word splitting.
        lexicon: The words that a trigram model predicts as one id each.
        scaling: How a word's sum of rows is scaled: "sum", "sqrt" or "mean".
        pooling: What a sequence classifier reads: "mean", "first" or "last".
        table_width: The width of the embedding matrix, if it is narrower than the backbone and projected to its width.
        speller_layers: The depth of the byte decoder, which a model that writes in bytes has beside its backbone.
        closed_lexicon: Whether a generative model may be built on packed trigram ids, and so write only its lexicon.
        lm_loss: "softmax" over the ids, or for packed trigram ids T-FREE's "multi-label" over buckets.
        backbone_head: The Auto class whose head the backbone brings along, as a retrofitted model's does.
        max_code_point: The last character that a character model with packed ids can predict. A generative model
            needs it. Without it, a masked model predicts Latin-1 and refuses other labels.
        classifier_dropout: The dropout before a classifier.
        pool_words: Whether sentence-transformers pools one vector for each word, or else one for each id.
        tokenizer_appends_eos: Whether the tokenizer ends each text with a special token, which a causal model refuses.
        pad_token_id: The id of the tokenizer's padding token.
        unk_token_id: The id of its unknown token.
        bos_token_id: The id that starts a text.
        eos_token_id: The id that ends a text, or several such ids.
        mask_token_id: The id of its mask token.
        added_token_ids: The reserved ids that `generate` may give: the tokenizer's added tokens, and any that the
            model has since been trained on, or shown by a tokenizer. None allows all 1,024.
        added_tokens: The id of each added token that a tokenizer has shown the model, by the token's text.
    """

    model_type = MODEL_TYPE
    sub_configs: ClassVar[dict[str, type]] = {"backbone_config": AutoConfig}
    keys_to_ignore_at_inference: ClassVar[list[str]] = ["cache", "past_key_values"]

    tokplug_format: int = FORMAT
    # These two are required. They have defaults only because transformers builds a configuration without arguments.
    backbone_config: PreTrainedConfig = None
    tokenizer_settings: JsonObject = None  # type: ignore[assignment]
    lexicon: Sequence[str] = ()
    scaling: str = "sum"
    pooling: str = "mean"
    table_width: int | None = None
    speller_layers: int = 2
    closed_lexicon: bool = False
    lm_loss: str = "softmax"
    backbone_head: str | None = None
    max_code_point: int | None = None
    classifier_dropout: float = 0.1
    pool_words: bool = True
    tokenizer_appends_eos: bool = False
    pad_token_id: int | None = None
    unk_token_id: int | None = None
    bos_token_id: int | None = None
    eos_token_id: int | list[int] | None = None
    mask_token_id: int | None = None
    added_token_ids: list[int] | None = None
    added_tokens: dict[str, int] = field(default_factory=dict)

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        for prepare in BEFORE_USE:
            prepare()
        return super().__new__(cls)

    def __post_init__(self, **kwargs: Any) -> None:
        if isinstance(self.backbone_config, dict):
            self.backbone_config = AutoConfig.for_model(**self.backbone_config)
        super().__post_init__(**{name: value for name, value in kwargs.items() if name not in _SIZES})

    @classmethod
    def for_tokenizer(cls, tokenizer: HashedTokenizer, backbone: PreTrainedConfig, **kwargs: Any) -> Self:
        """Make the configuration of a model that reads a hashed tokenizer's ids.

        Args:
            tokenizer: A `HashCharTokenizer` or a `TrigramTokenizer`.
            backbone: The configuration of any encoder, decoder or encoder-decoder. It is left as it is.
            **kwargs: Settings of this class such as `pooling`, and stock ones such as `num_labels` or `id2label`.

        Returns:
            A configuration for the `from_config` of an Auto class.

        Raises:
            TypeError: If the backbone is no configuration, or a setting is unknown.
            ValueError: If the tokenizer is not a hashed one, if the backbone has no vocabulary, or if a setting is
                out of range.

        Examples:
            >>> from transformers import AutoModel, BertConfig
            >>> from hf_tokplug import TrigramTokenizer
            >>> backbone = BertConfig(hidden_size=48, num_hidden_layers=1, intermediate_size=96)
            >>> model = AutoModel.from_config(HashedConfig.for_tokenizer(TrigramTokenizer(), backbone))
        """
        if not isinstance(backbone, PreTrainedConfig) or isinstance(backbone, cls):
            raise TypeError(f"The backbone must be a configuration such as BertConfig(), not {backbone!r:.60}.")
        unknown = kwargs.keys() - _list_fields(cls) - {*_STOCK_OPTIONS}
        if unknown:
            raise TypeError(
                f"HashedConfig has no setting {min(unknown)!r}. Those of the backbone go in its own config."
            )
        settings = describe(hashed_engine_of(tokenizer))
        settings |= {name: getattr(tokenizer, name) for name in _TOKEN_IDS}
        settings["added_token_ids"] = sorted(tokenizer.added_tokens_decoder)
        settings["added_tokens"] = tokenizer.get_added_vocab().copy()
        settings["tokenizer_appends_eos"] = appends_eos(tokenizer)
        if backbone.is_encoder_decoder:
            settings |= {"is_encoder_decoder": True, "decoder_start_token_id": tokenizer.pad_token_id or 0}
        if "num_labels" not in kwargs and "id2label" not in kwargs:
            settings |= {"id2label": dict(backbone.id2label), "label2id": dict(backbone.label2id or {})}
        elif "id2label" in kwargs:
            settings["label2id"] = {label: int(index) for index, label in kwargs["id2label"].items()}
        config = cls(backbone_config=_copy_without_vocabulary(backbone), **settings | kwargs)
        config._check_settings()
        return config

    def _check_settings(self) -> None:
        if self.backbone_config is None or self.tokenizer_settings is None:
            raise ValueError("Make this configuration with HashedConfig.for_tokenizer(tokenizer, backbone).")
        one_of("scaling", self.scaling, ("sum", "sqrt", "mean"))
        one_of("pooling", self.pooling, ("mean", "first", "last"))
        check_spelling(self.tokenizer_settings.get("spelling", ""))
        if self.table_width is not None:
            whole_number("table_width", self.table_width, 1)
        whole_number("speller_layers", self.speller_layers, 1)
        losses = ("softmax", "multi-label") if self._scores_buckets else ("softmax",)
        one_of("lm_loss", self.lm_loss, losses)
        if self.backbone_head is not None:
            one_of("backbone_head", self.backbone_head, [name for name in AUTO_CLASSES if "Classification" in name])
        if self.max_code_point is not None:
            whole_number("max_code_point", self.max_code_point, 0, CODE_POINTS - 1)

    def check_tokenizer(self, tokenizer: HashedTokenizer) -> None:
        """Check that this model was made for such a tokenizer.

        Args:
            tokenizer: The tokenizer whose ids the model is to read.

        Raises:
            ValueError: If its class, hash settings, spelling, pre-tokenizer's name, `max_word_length` or lexicon
                differs, or an added token has another id. The message names the difference.
        """
        check_match(hashed_engine_of(tokenizer), self.__dict__)

    def add_tokens_of(self, tokenizer: HashedTokenizer) -> None:
        """Check the tokenizer and record its added tokens, which `generate` may then give.

        `Trainer`, `pipeline` and `generate(tokenizer=...)` call this.

        Args:
            tokenizer: The model's tokenizer, to which tokens may have been added since the model was made.

        Raises:
            ValueError: As `check_tokenizer` does.
        """
        self.check_tokenizer(tokenizer)
        self.added_tokens = self.added_tokens | tokenizer.get_added_vocab()
        self.added_token_ids = sorted({*(self.added_token_ids or ()), *self.added_tokens.values()})

    def _allow_ids(self, ids: Iterable[int]) -> None:
        """Let `generate` give these reserved ids too."""
        if self.added_token_ids is not None:
            self.added_token_ids = sorted({*self.added_token_ids, *ids})

    @property
    def _reads_trigrams(self) -> bool:
        return self.tokenizer_settings["class"] == "TrigramTokenizer"

    @property
    def _spelling(self) -> str:
        return self.tokenizer_settings["spelling"]

    @property
    def _scores_buckets(self) -> bool:
        """Whether a language model scores a word from its buckets, and has no row for it."""
        return self._reads_trigrams and self._spelling == "packed"

    @property
    def _reserved_logits(self) -> int:
        """How many of the first logits belong to reserved ids. CANINE's reserved ids come last, and have none."""
        return 0 if self.tokenizer_settings["hash"]["scheme"] == "canine" else RESERVED_IDS

    @property
    def _unused_ids(self) -> set[int]:
        """The ids that have a logit but, as far as the model knows, no token."""
        if self.added_token_ids is None:
            return set()
        return set(range(self._reserved_logits)) - set(self.added_token_ids)

    @property
    def vocab_size(self) -> int:
        """The width of a language model's logits, whose index is a token id."""
        if self._spelling == "bytes":
            return FIRST_LEXICON_ID + len(self.lexicon)
        if self._reads_trigrams:
            return self._reserved_logits + len(self.lexicon)
        return self._reserved_logits + 1 + (_LAST_OF_LATIN_1 if self.max_code_point is None else self.max_code_point)

    @property
    def hidden_size(self) -> int:
        """The width of the backbone's hidden states."""
        return self.backbone_config.hidden_size

    @property
    def num_hidden_layers(self) -> int:
        """The backbone's depth."""
        return self.backbone_config.num_hidden_layers

    @property
    def num_attention_heads(self) -> int:
        """The number of attention heads in each of the backbone's layers."""
        return self.backbone_config.num_attention_heads

    @property
    def max_position_embeddings(self) -> int:
        """The backbone's own setting. It counts words or characters, not ids."""
        return self.backbone_config.max_position_embeddings

    def get_text_config(self, *args: object, **kwargs: object) -> PreTrainedConfig:
        """Give `generate` and Trainer the backbone's shape with our ids.

        Args:
            *args: Ignored: there is one backbone.
            **kwargs: Ignored.

        Returns:
            A copy, because Trainer writes the tokenizer's padding id into it, from which RoBERTa counts positions.
        """
        if self.backbone_config is None:
            return self
        view = copy.copy(self.backbone_config)
        vars(view).update({name: getattr(self, name) for name in ("vocab_size", *_TOKEN_IDS)})
        if self.is_encoder_decoder:
            view.decoder_start_token_id = self.decoder_start_token_id
        for name in ("bos_token_id", "eos_token_id"):
            if getattr(view, f"forced_{name}", None) is not None:  # BART's are ids of its own vocabulary
                setattr(view, f"forced_{name}", getattr(self, name))
        return view

    def to_dict(self) -> JsonObject:
        """List the settings.

        Returns:
            What config.json holds, with the sizes that other libraries look for there.
        """
        settings = super().to_dict()
        if self.backbone_config is not None and self.tokenizer_settings is not None:
            settings |= {name: getattr(self, name) for name in _SIZES if hasattr(self, name)}
        return settings

    @classmethod
    def from_dict(cls, config_dict: JsonObject, **kwargs: Any) -> Self | tuple[Self, JsonObject]:
        """Read the contents of a config.json, in any format up to this release's.

        Args:
            config_dict: The contents.
            **kwargs: Settings that replace the saved ones.

        Returns:
            The configuration, or with `return_unused_kwargs` the configuration and those arguments.

        Raises:
            ValueError: If the format is newer than this release's, or a setting is missing.
        """
        config_dict = upgrade_model(config_dict)
        missing = _list_fields(HashedConfig) - _list_fields(PreTrainedConfig) - config_dict.keys()
        if missing:
            raise ValueError(f"The saved model is damaged: config.json lacks {', '.join(sorted(missing))}.")
        return super().from_dict(config_dict, **kwargs)

    def save_pretrained(self, save_directory: StrPath, push_to_hub: bool = False, **kwargs: Any) -> None:
        """Save config.json, and the few lines of code with which `trust_remote_code=True` finds the installed package.

        Args:
            save_directory: The folder, which is made if need be.
            push_to_hub: Whether to upload both files afterwards.
            **kwargs: For the upload: `repo_id`, by default the folder's name, and the options of `push_to_hub`.

        Raises:
            OSError: If the folder cannot be written. It is then as it was.
        """
        names = {"AutoConfig": "HashedConfig", **AUTO_CLASSES}
        self.auto_map = {auto: f"{_SHIM}.{name}" for auto, name in names.items()}
        with saving_to(save_directory) as draft:
            (draft / f"{_SHIM}.py").write_text(build_shim(names.values()))
            super().save_pretrained(draft)
        if push_to_hub:
            self.push_to_hub(kwargs.pop("repo_id", Path(save_directory).name), **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: str | type = "AutoConfig") -> None:
        """Do nothing. After a load with `trust_remote_code`, the stock method would make saving copy our source files.

        Args:
            auto_class: Ignored.
        """


def appends_eos(tokenizer: HashedTokenizer) -> bool:
    """Tell whether the tokenizer puts a special token after each text."""
    return tokenizer.encode("a")[-1] != tokenizer.encode("a", add_special_tokens=False)[-1]


def _list_fields(config_class: type) -> set[str]:
    return {setting.name for setting in fields(config_class)}


def _copy_without_vocabulary(backbone: PreTrainedConfig) -> PreTrainedConfig:
    """Copy the configuration with a small vocabulary, since the embedding matrix is built only to be thrown away."""
    if not hasattr(backbone, "vocab_size"):
        raise ValueError(f"{type(backbone).__name__} cannot be the backbone: it has no vocabulary to replace.")
    backbone = copy.deepcopy(backbone)
    backbone.vocab_size = RESERVED_IDS
    backbone.dtype = None
    for name, value in list(vars(backbone).items()):
        if name.endswith("_token_id") and isinstance(value, int) and value >= RESERVED_IDS:
            setattr(backbone, name, 0)
    return backbone
