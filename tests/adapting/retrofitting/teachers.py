"""Tiny teachers with random weights, and model-written texts for them."""

import json
import random
from functools import cache
from itertools import product
from string import ascii_letters, digits

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from hf_tokplug import retrofit

_PARTS = (
    ["my sister", "the manager", "Alice", "our neighbour", "a customer"],
    ["ordered", "cancelled", "lost", "received", "disputed"],
    ["the card", "an international transfer", "two refunds", "the statement"],
    ["today.", "in Copenhagen.", "again, sadly!", "on 12 March?"],
)
TEXTS = [" ".join(parts) for parts in product(*_PARTS)]
random.Random(0).shuffle(TEXTS)
UNSEEN_WORDS = ["volcano", "giraffe", "symphony"]  # in the vocabulary, and in no text
_SIZE = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "max_position_embeddings": 66,
    "initializer_range": 0.1,
}


def word_piece(cased=False, **options):
    text = " ".join(TEXTS).translate(str.maketrans(dict.fromkeys(".,!?", " ")))
    words = sorted(set((text if cased else text.lower()).split()) - {"international"})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *UNSEEN_WORDS, "inter", "##national", *".,!?"]
    pieces += [mark + letter for mark in ("", "##") for letter in ascii_letters + digits]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    return transformers.BertTokenizer(vocab=vocabulary, do_lower_case=not cased, model_max_length=48, **options)


@cache
def _byte_level_model():
    trained = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trained.train_from_iterator(TEXTS, 500, special_tokens=special, show_progress=False)
    return json.loads(trained.to_str())["model"]


def byte_level():
    model = _byte_level_model()
    return transformers.RobertaTokenizer(vocab=model["vocab"], merges=list(map(tuple, model["merges"])))


def teacher(kind="bert", head="AutoModel", tokenizer=None, **options):
    tokenizer = tokenizer or (byte_level() if kind == "roberta" else word_piece())
    ids = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **_SIZE | ids | options)
    return getattr(transformers, head).from_config(config).eval(), tokenizer


def saved(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def sentence_folder(folder, pooling, cased=False, **settings):
    """In the layout of the models on the Hub, with a dense layer and normalisation."""
    saved(folder, *teacher(tokenizer=word_piece(cased)))
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Dense": "2_Dense", "Normalize": "3_Normalize"}
    modules = [
        {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for index, (kind, path) in enumerate(paths.items())
    ]
    for name, content in {
        "modules.json": modules,
        "sentence_bert_config.json": {"max_seq_length": 24} | settings,
        "1_Pooling/config.json": {"word_embedding_dimension": 32, f"pooling_mode_{pooling}": True},
        "2_Dense/config.json": {"in_features": 32, "out_features": 8, "bias": False},
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    torch.save({"linear.weight": torch.randn(8, 32) / 8}, folder / "2_Dense/pytorch_model.bin")
    return folder


def quickly(model, tokenizer, texts=TEXTS, **options):
    return retrofit(model, tokenizer, texts, **{"num_buckets": 1024, "steps": 3, "progress": False} | options)


@torch.no_grad()
def run(model, tokenizer, *texts):
    return model(**tokenizer(*texts, padding=True, return_tensors="pt"))
