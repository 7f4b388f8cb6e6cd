"""A tiny tokenizer and model of each kind, for programs that must not be able to tell the kinds apart."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from hf_tokplug import HashCharTokenizer, TrigramTokenizer, build_lexicon
from tests.models import tiny

ANIMALS = ["cat", "dog", "hippopotamus", "żubr", "fox", "owl"]
PLACES = ["Oslo", "Copenhagen", "Kraków", "Rome"]
SENTENCES = [f"the {animal} went to {place} today." for animal in ANIMALS for place in PLACES]
SPECIAL = {"pad_token": "[PAD]", "bos_token": "[CLS]", "eos_token": "[SEP]", "mask_token": "[MASK]"}
SIZES = {"max_position_embeddings": 256}


def make_tokenizer(kind, causal=False, **options):
    pattern = {"special_tokens_pattern": "bos" if causal else "cls_sep"}
    spelling = "packed" if kind == "packed" else "bytes"
    if kind == "hash-char":
        return HashCharTokenizer(num_buckets=64, spelling=spelling, **pattern, **options)
    if kind != "stock":
        lexicon = build_lexicon(SENTENCES, 30 if kind == "packed" else 6, min_texts=1)
        return TrigramTokenizer(num_buckets=512, spelling=spelling, lexicon=lexicon, **pattern, **options)
    stock = Tokenizer(models.BPE())
    stock.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    stock.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=290, special_tokens=[*SPECIAL.values()], initial_alphabet=alphabet)
    stock.train_from_iterator(SENTENCES, trainer)
    single, pair = ("[CLS] $A", "[CLS] $A $B") if causal else ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]")
    stock.post_processor = processors.TemplateProcessing(single, pair, [("[CLS]", 1), ("[SEP]", 2)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=stock, **SPECIAL, **options)


def make_model(head, backbone, tokenizer, **options):
    sizes = {} if backbone == "t5" else SIZES
    if isinstance(tokenizer, HashCharTokenizer | TrigramTokenizer):
        return tiny.model(head, backbone, tokenizer, sizes, **options)
    torch.manual_seed(0)
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    if head == "seq2seq":
        ids["decoder_start_token_id"] = 0
    config = tiny.backbone(backbone, vocab_size=len(tokenizer), **sizes, **ids, **options)
    return (tiny.HEADS | tiny.MORE_HEADS)[head].from_config(config).eval()


def language_model(kind, backbone="llama", steps=0, **options):
    """A causal model and its tokenizer, after this many steps on all the sentences."""
    tokenizer = make_tokenizer(kind, causal=True, **options)
    model = make_model("causal", backbone, tokenizer)
    tiny.train(model, with_labels(tokenizer, SENTENCES), steps, rate=1e-2)
    return model, tokenizer


def with_labels(tokenizer, texts):
    batch = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt", return_token_type_ids=False)
    return {**batch, "labels": batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)}


def training(folder, **options):
    """The arguments of a quiet, short run on the CPU."""
    quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True, "use_cpu": True, "bf16": False}
    return {"output_dir": folder, "learning_rate": 1e-2, "logging_steps": 1, **quiet, **options}


def losses(trainer):
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
