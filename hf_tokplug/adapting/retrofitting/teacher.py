"""The pretrained encoder that is to be imitated, and whether it can be."""

import copy

import torch
from tokenizers import normalizers
from torch import Tensor
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.origin import Origin
from hf_tokplug.adapting.sentence_modules import SentenceModules
from hf_tokplug.adapting.stock.states import is_bidirectional
from hf_tokplug.hf.hashed import HashedTokenizer
from hf_tokplug.models.backbone import count_positions, get_model_class, get_vocabulary_embedding
from hf_tokplug.models.embeddings.row_sums import RowSums
from hf_tokplug.models.model import HashedPreTrainedModel

SEQUENCE_HEAD = "AutoModelForSequenceClassification"
TOKEN_HEAD = "AutoModelForTokenClassification"
_USUAL_LENGTH = 512


class Teacher:
    """Frozen float32 copies of the caller's model and tokenizer.

    head: the Auto class of the task head, if there is one to keep.
    embeddings: [vocabulary, width], the vectors as the backbone receives them.
    max_length: the most ids that a text may have.
    """

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, origin: Origin) -> None:
        _check_kinds(model, tokenizer)
        self.head = _find_head(model)
        self.modules = SentenceModules()
        if self.head != TOKEN_HEAD:
            self.modules = SentenceModules.read_for_retrofit(origin, model.config.model_type, self.head is not None)
        self.model = copy.deepcopy(model if self.head else model.base_model)
        self.model.float().eval().requires_grad_(False)
        self.tokenizer = _copy_tokenizer(tokenizer, self.modules.lowers_text)
        self.device = self.model.device

        embedding = get_vocabulary_embedding(self.model)
        self.embeddings = embedding(torch.arange(embedding.num_embeddings, device=self.device))
        if len(tokenizer) > len(self.embeddings):
            raise ValueError(
                f"The tokenizer is not the model's: it has {len(tokenizer):,} tokens for {len(self.embeddings):,} rows."
            )
        if not is_bidirectional(self.model):
            raise ValueError(f"{type(model).__name__} is a decoder, and retrofit takes an encoder such as BERT.")

        self.positions = count_positions(self.model) or _USUAL_LENGTH
        self.max_length = int(min(self.positions, self.modules.max_length or tokenizer.model_max_length))
        cased, lowered = self.encode(["The Quick Brown FOX", "the quick brown fox"])
        self.is_uncased = cased == lowered
        accented, plain = self.encode(["café naïve", "cafe naive"])
        self.strips_accents = accented == plain and tokenizer.unk_token_id not in plain

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Encode each text in the teacher's vocabulary, without special tokens around them."""
        ids_only = {"return_attention_mask": False, "return_token_type_ids": False}
        return self.tokenizer(texts, add_special_tokens=False, verbose=False, **ids_only)["input_ids"]

    def embed_words(self, pieces: list[list[int]]) -> Tensor:
        """Sum each word's pieces into [words, width], scaled to be about as long as one piece."""
        counts = torch.tensor([len(word) for word in pieces], device=self.device)
        flat = torch.tensor([piece for word in pieces for piece in word], device=self.device)
        return RowSums(flat, counts).of(self.embeddings) / counts.clamp(min=1).sqrt()[:, None]


def _copy_tokenizer(tokenizer: PreTrainedTokenizerBase, lowers_text: bool) -> PreTrainedTokenizerBase:
    """Make a working copy, since even a call with truncation changes a Rust tokenizer's state."""
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.truncation_side = "right"  # words are lined up by their number from the start
    tokenizer.split_special_tokens = False  # special tokens are looked up by their spelling
    if lowers_text:  # as sentence-transformers does it, which spares the special tokens and keeps the offsets
        rust = tokenizer.backend_tokenizer
        others = [] if rust.normalizer is None else [rust.normalizer]
        rust.normalizer = normalizers.Sequence([normalizers.Lowercase(), *others])
    return tokenizer


def _check_kinds(model: object, tokenizer: object) -> None:
    name = type(model).__name__
    if not isinstance(model, PreTrainedModel):
        raise TypeError(f"The model must be a transformers model, as from AutoModel.from_pretrained, not a {name}.")
    if isinstance(model, HashedPreTrainedModel):
        raise ValueError("This model is a hashed one already.")
    if model.config.is_encoder_decoder:
        raise ValueError(f"{name} is an encoder-decoder, and retrofit takes an encoder such as BERT.")
    if not hasattr(model.config, "vocab_size"):
        raise ValueError(f"{name} has no vocabulary to replace.")
    if isinstance(tokenizer, HashedTokenizer) or not getattr(tokenizer, "is_fast", False):
        raise TypeError(f"The tokenizer must be the model's own and give offsets, not a {type(tokenizer).__name__}.")


def _find_head(model: PreTrainedModel) -> str | None:
    """A pretraining head is left behind: it predicts or judges the tokens that are being replaced."""
    for head in (SEQUENCE_HEAD, TOKEN_HEAD):
        if isinstance(model, get_model_class(model.config, head) or ()):
            return head
    name = type(model).__name__
    if model is model.base_model or model.get_output_embeddings() is not None or name.endswith("ForPreTraining"):
        return None
    raise ValueError(
        f"A hashed model cannot keep the head of a {name}, only one that classifies texts or tokens. "
        "Pass model.base_model to retrofit the encoder alone, or save it to a folder for the command."
    )
