"""Whether a model and its tokenizer can be given another vocabulary."""

import transformers
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import TokenizersBackend

from hf_tokplug.adapting.stock.model import SIZE_NAMES, count_rows, find_vocabulary_axes
from hf_tokplug.adapting.stock.named_ids import find_named_ids, walk_settings
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

_ALGORITHMS = ("BPE", "Unigram", "WordPiece")


def check_model(model: PreTrainedModel) -> None:
    name = type(model).__name__
    if not isinstance(model, PreTrainedModel):
        raise TypeError(f"The model must be a transformers model, as from AutoModel.from_pretrained, not a {name}.")
    if getattr(transformers, name, None) is not type(model):
        raise ValueError(f"{name} is not one of transformers' own classes, so the result would not be a stock model.")
    if model.main_input_name != "input_ids":
        raise ValueError(f"{name} reads {model.main_input_name}, and only a model that reads text is supported.")
    if getattr(model.config, "quantization_config", None) is not None:
        raise ValueError("The model is quantized. Change the vocabulary of the original, and quantize the result.")
    if getattr(model, "peft_config", None):
        raise ValueError("The model has adapters. Merge them into its weights first.")
    if len({weight.device for weight in model.parameters()}) > 1 or model.device.type == "meta":
        raise ValueError("The model is spread over several devices, or offloaded. Load it onto one.")


def read_vocabulary_axes(model: PreTrainedModel) -> dict[str, int]:
    """Find the tensors that have a row for each id, or say why there are none to change."""
    if _has_one_vocabulary(model) and (axes := find_vocabulary_axes(model)):
        return axes
    name = type(model).__name__
    raise ValueError(f"{name} has no single embedding matrix with a row for each token, sized by vocab_size.")


def read_vocabulary(tokenizer: PreTrainedTokenizerBase) -> Vocabulary:
    """Read a stock tokenizer's vocabulary, or say why it cannot be changed."""
    if not isinstance(tokenizer, TokenizersBackend):
        raise TypeError(
            "The tokenizer must be a stock one that runs on the `tokenizers` library, as from "
            f"AutoTokenizer.from_pretrained, not a {type(tokenizer).__name__}."
        )
    try:
        vocabulary = Vocabulary.of(tokenizer.backend_tokenizer)
    except Exception as error:  # the library raises nothing more specific
        raise ValueError(f"The tokenizer has a custom Python part, which cannot be saved: {error}") from None
    if vocabulary.algorithm not in _ALGORITHMS:
        raise ValueError(f"The tokenizer's algorithm is {vocabulary.algorithm}, not one of {', '.join(_ALGORITHMS)}.")
    return vocabulary


def check_sizes(model: PreTrainedModel, vocabulary: Vocabulary) -> None:
    if vocabulary.size > count_rows(model):
        raise ValueError(
            f"The tokenizer has {vocabulary.size:,} tokens, but the model has only {count_rows(model):,} rows. If "
            "you have added tokens, call model.resize_token_embeddings first."
        )
    if beyond := [index for index in find_named_ids(model.config) if vocabulary.size <= index < count_rows(model)]:
        raise ValueError(
            f"The model's configuration names the id {min(beyond)}, which has a row but no token. Add that token to "
            "the tokenizer, or name another id."
        )


def _has_one_vocabulary(model: PreTrainedModel) -> bool:
    try:
        heights = {count_rows(model)}
    except (NotImplementedError, AttributeError):
        return False
    if model.config.is_encoder_decoder:
        heights.add(len(model.get_decoder().get_input_embeddings().weight))
    for settings in walk_settings(model.config.get_text_config()):
        heights.update(filter(None, map(settings.get, SIZE_NAMES)))
    return len(heights) == 1
