"""Tiny models of every backbone and head."""

import torch
import transformers

from hf_tokplug import HashCharTokenizer, HashedConfig, TrigramTokenizer, build_lexicon

TEXTS = [
    "the internationalization of Copenhagen is unforgettable",
    "a cat sat",
    "the cat saw Kristiansand (Oslo) and a hippopotamus there",
]
_SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 96}
_HALF = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
BACKBONES = {
    "bert": {"intermediate_size": 64},
    "roberta": {"intermediate_size": 64},
    "modernbert": {"intermediate_size": 64},
    "gpt2": {},
    "llama": {"intermediate_size": 64},
}
HEADS = {
    "base": transformers.AutoModel,
    "sequence": transformers.AutoModelForSequenceClassification,
    "token": transformers.AutoModelForTokenClassification,
    "masked": transformers.AutoModelForMaskedLM,
    "causal": transformers.AutoModelForCausalLM,
}
MORE_HEADS = {
    "answer": transformers.AutoModelForQuestionAnswering,
    "choice": transformers.AutoModelForMultipleChoice,
    "seq2seq": transformers.AutoModelForSeq2SeqLM,
}
ENCODER_DECODERS = {
    "t5": {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2, "dropout_rate": 0.0},
    "bart": {"d_model": 32, "max_position_embeddings": 96, "dropout": 0.0}
    | {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in _HALF.items()},
}


def backbone(name, **options):
    if name in ENCODER_DECODERS:
        return transformers.AutoConfig.for_model(name, **ENCODER_DECODERS[name] | options)
    return transformers.AutoConfig.for_model(name, **_SIZE | BACKBONES.get(name, {}) | options)


def tokenizer(kind="trigram", **options):
    if kind == "hash-char":
        return HashCharTokenizer(num_buckets=64, **options)
    # Some long words stay outside the lexicon, so that they take several ids.
    lexicon = [word for word in build_lexicon(TEXTS, 100, min_texts=1) if len(word) < 9 or word == " unforgettable"]
    return TrigramTokenizer(**{"num_buckets": 512, "lexicon": lexicon} | options)


def model(head, name, tokenizer, backbone_options=None, **options):
    """A generative model asks for a closed vocabulary, and takes any tokenizer. test_defaults.py tests the refusals."""
    if head in ("causal", "seq2seq"):
        options = {"closed_lexicon": True, "max_code_point": 255, "tokenizer_appends_eos": False} | options
    torch.manual_seed(0)
    config = HashedConfig.for_tokenizer(tokenizer, backbone(name, **backbone_options or {}), **options)
    return (HEADS | MORE_HEADS)[head].from_config(config).eval()


def enliven(model):
    """Give it weights so large that every word bears on every output that may read it."""
    for weight in model.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=0.2)
    return model


def encode(tokenizer, texts=TEXTS, **options):
    return tokenizer(texts, padding=True, return_tensors="pt", **options)


def train(model, batch, steps, rate=3e-3):
    """Fit one batch, and return the losses."""
    optimizer, losses = torch.optim.Adam(model.parameters(), rate), []
    for _ in range(steps):
        loss = model(**batch).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
