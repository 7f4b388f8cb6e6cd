"""Tiny stock models of every kind, each with a stock tokenizer that has seen only English."""

import json
from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from hf_tokplug.corpus.reader import SAMPLE
from tests.corpora import lines
from tests.suite import ASCII

ENGLISH, RUSSIAN, GERMAN, HINDI = (lines(SAMPLE / f"{name}.txt") for name in ("eng", "rus", "deu", "hin"))
SEEN = [*ENGLISH, *GERMAN, " ".join(ASCII), ASCII]
CHAT = "{% for turn in messages %}<|turn|>the {{ turn.role }}: {{ turn.content }}{% endfor %}"
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 24}


def learned(model, pre_tokenizer, trainer):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.train_from_iterator(SEEN, trainer)
    return json.loads(tokenizer.to_str())["model"]


def byte_level(before=(), after=()):
    trainer = trainers.BpeTrainer(vocab_size=500, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    model = learned(models.BPE(), pre_tokenizers.ByteLevel(add_prefix_space=False), trainer)
    entries = [*before, *model["vocab"], *after]
    return {"vocab": dict(zip(entries, range(len(entries)), strict=True)), "merges": list(map(tuple, model["merges"]))}


def gpt2():
    """Tied, with its end token last, an added token beyond the vocabulary, and a padded table."""
    tokenizer = transformers.GPT2Tokenizer(**byte_level(after=["<|endoftext|>"]), chat_template=CHAT)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|turn|>"]})
    end = tokenizer.eos_token_id
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer) + 10, n_embd=16, n_layer=1, n_head=2, bos_token_id=end, eos_token_id=end
    )
    return transformers.GPT2LMHeadModel(config), tokenizer


def llama():
    """Untied, with SentencePiece's kind of BPE: no splitter, and bytes for what it lacks."""
    special = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(vocab_size=600, special_tokens=special)
    model = learned(models.BPE(), pre_tokenizers.Metaspace(), trainer)
    merges = list(map(tuple, model["merges"]))
    tokenizer = transformers.LlamaTokenizer(vocab=model["vocab"], merges=merges, add_bos_token=True)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), tie_word_embeddings=False, **SIZES)
    return transformers.LlamaForCausalLM(config), tokenizer


def roberta():
    """Its positions count from the padding id, which here follows entries that no text uses."""
    before = ["<s>", "unusedone", "unusedtwo", "<pad>", "</s>", "<unk>"]
    tokenizer = transformers.RobertaTokenizer(**byte_level(before, after=["<mask>"]))
    config = transformers.RobertaConfig(vocab_size=len(tokenizer), pad_token_id=3, eos_token_id=4, **SIZES)
    return transformers.RobertaForMaskedLM(config), tokenizer


def bart():
    """Its table scales its rows, and its head has a bias of the shape [1, vocabulary]."""
    tokenizer = transformers.BartTokenizer(**byte_level(["<s>", "<pad>", "</s>", "<unk>"], after=["<mask>"]))
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 24}
    sizes = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.BartConfig(vocab_size=len(tokenizer), d_model=16, scale_embedding=True, **sizes)
    model = transformers.BartForConditionalGeneration(config)
    model.final_logits_bias.normal_()
    return model, tokenizer


def bert(model_class=transformers.BertModel):
    """WordPiece, with its special tokens after unused ones, as BERT has them."""
    special = ["[PAD]", "[unused0]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(vocab_size=500, special_tokens=special)
    model = learned(models.WordPiece(), pre_tokenizers.BertPreTokenizer(), trainer)
    tokenizer = transformers.BertTokenizer(vocab=model["vocab"], do_lower_case=False)
    return model_class(transformers.BertConfig(vocab_size=len(tokenizer), **SIZES)), tokenizer


def t5():
    """Unigram, with sentinel tokens and a padded table."""
    trainer = trainers.UnigramTrainer(vocab_size=300, special_tokens=["<pad>", "</s>", "<unk>"], unk_token="<unk>")
    pieces = list(map(tuple, learned(models.Unigram(), pre_tokenizers.Metaspace(), trainer)["vocab"]))
    tokenizer = transformers.T5Tokenizer(vocab=pieces, extra_ids=4)
    config = transformers.T5Config(
        vocab_size=len(tokenizer) + 5, d_model=16, d_kv=8, d_ff=24, num_layers=1, num_heads=2, decoder_start_token_id=0
    )
    return transformers.T5ForConditionalGeneration(config), tokenizer


def generic():
    """A classifier whose tokenizer is no more than its file: BPE with a mark at each word's end, that pads."""
    backend = Tokenizer(models.BPE(unk_token="<unk>", end_of_word_suffix="</w>"))
    backend.normalizer = normalizers.NFC()
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.decoder = decoders.BPEDecoder()
    trainer = trainers.BpeTrainer(vocab_size=500, special_tokens=["<unk>"], end_of_word_suffix="</w>")
    backend.train_from_iterator(SEEN, trainer)
    backend.add_special_tokens(["<cls>", "<pad>"])
    template = processors.TemplateProcessing("<cls> $A", "<cls> $A <cls> $B", [("<cls>", backend.token_to_id("<cls>"))])
    backend.post_processor = processors.Sequence([template])
    backend.enable_padding(pad_id=backend.token_to_id("<pad>"), pad_token="<pad>")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>", cls_token="<cls>")
    config = transformers.ElectraConfig(
        vocab_size=len(tokenizer), embedding_size=8, pad_token_id=tokenizer.pad_token_id, **SIZES
    )
    return transformers.ElectraForSequenceClassification(config), tokenizer


KINDS = {build.__name__: build for build in (gpt2, llama, roberta, bart, bert, t5, generic)}


@cache
def source(kind):
    """For tests that leave it as it is."""
    torch.manual_seed(0)
    model, tokenizer = KINDS[kind]()
    return model.eval(), tokenizer


@torch.no_grad()
def outputs(model, tokenizer, text):
    """The logits, or the states of a model without a head."""
    ids = tokenizer(text, return_tensors="pt")["input_ids"]
    return model(ids, **({"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}))[0][0]
