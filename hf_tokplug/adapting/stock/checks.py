"""Whether a model and its tokenizer can be given another vocabulary."""

from dataclasses import replace

import torch
import transformers
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase
from transformers.tokenization_utils_tokenizers import TokenizersBackend

from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.model import SIZE_NAMES, change_rows, count_rows, find_vocabulary_axes
from hf_tokplug.adapting.stock.named_ids import find_named_ids, walk_settings
from hf_tokplug.adapting.stock.states import Batch
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

_ALGORITHMS = ("BPE", "Unigram", "WordPiece")
_MORE_THAN_ROUNDING = 0.01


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
    if not _has_one_vocabulary(model):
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


@torch.no_grad()
def check_only_rows_matter(model: PreTrainedModel, change: VocabularyChange, end_id: int | None) -> None:
    """Refuse a model that also uses the values of its ids, as OWL-ViT does when it pools a text at the highest one.

    A toy model in which every new id has the row of its first piece must give what the source gives for those pieces.
    """
    first_pieces = [ids[:1] for ids in change.pieces]
    toy = change_rows(model, replace(change, pieces=first_pieces), end_id)
    special = {*change.vocabulary.added_ids.values(), *find_named_ids(toy.config)}
    old_special = find_named_ids(model.config) | {end_id}
    size = change.vocabulary.size
    ordinary = [index for index in range(size) if index not in special and first_pieces[index][0] not in old_special]
    tokenizer = change.vocabulary.tokenizer
    framed = tokenizer.encode("").ids
    new_ids = [*framed[:-1], *ordinary[:1], *ordinary[-2:], *framed[-1:]]
    old_ids = [first_pieces[index][0] for index in new_ids]
    outputs = []
    for one, ids in ((model, old_ids), (toy, new_ids)):
        reader = one.get_encoder() if one.config.is_encoder_decoder else one.base_model
        batch = Batch.of([ids], one.device)
        values = reader(input_ids=batch.ids, attention_mask=batch.mask, return_dict=True).values()
        outputs.append(torch.cat([value.flatten() for value in values if isinstance(value, torch.Tensor)]))
    if (outputs[0] - outputs[1]).abs().max() > _MORE_THAN_ROUNDING:
        raise ValueError(
            f"{type(model).__name__} uses the values of its ids, and not only their embeddings, so it would give "
            "wrong outputs with this vocabulary."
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
    return len(heights) == 1 and bool(find_vocabulary_axes(model))
