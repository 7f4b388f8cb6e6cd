"""Save a small tokenizer and model of every kind, with what each gives, as a test of one format version.

    python -m scripts.freeze_format tests/release/format_N

Run it once, when a format version is new. The folders of a released version never change.
"""

import io
import json
import sys
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers

import hf_tokplug
from hf_tokplug.corpus.reader import SAMPLE
from hf_tokplug.normalizers.spelling.word_counts import WordCounts

TEXTS = ["Dr. Alvarez didn't  expect<x> the internationalization [MASK].\n", "IŞIK नमस्ते 世界 👩‍👩‍👧 cafÃ© \x00"]
TYPOS = ["the exepct", "the excpet,", "teh carx", "the axpact", "Crad", "x = exepct"]
BACKBONE = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
BACKBONE["max_position_embeddings"] = 80
T5 = {"d_model": 8, "num_layers": 1, "num_heads": 2, "d_kv": 4, "d_ff": 8}
MODEL_SETTINGS_OF_FORMAT_3 = ("closed_lexicon", "max_code_point", "pool_words", "tokenizer_appends_eos", "added_tokens")


def train_like_llama() -> sentencepiece.SentencePieceProcessor:
    """Train a model whose conversion finds added tokens otherwise than we do, so its folder has both kinds."""
    model = io.BytesIO()
    options = {"model_type": "bpe", "vocab_size": 80, "normalization_rule_name": "identity", "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter((SAMPLE / "eng.txt").read_text("utf-8").splitlines()),
        model_writer=model,
        pad_id=3,
        **options,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def make_tokenizers() -> dict[str, Any]:
    def train(algorithm: str, pre_tokenizer: str | None, size: int = 80, **options: Any) -> Any:
        return hf_tokplug.train_tokenizer(
            algorithm, SAMPLE / "eng.txt", size, pre_tokenizer, exact_size=False, **options
        )

    # Few words, to keep the folder small.
    counts = WordCounts({"expect": 900, "except": 800, "the": 9000, "cart": 1}, {".": 9, "card": 9}, {". card": 9})
    lexicon = [" the", " internationalization", "."]
    prompts: dict[str, Any] = {"special_tokens_pattern": "bos"}  # a causal model refuses an end token after each text
    return {
        "hash-char": hf_tokplug.HashCharTokenizer(num_buckets=32, num_hashes=4),
        "canine": hf_tokplug.HashCharTokenizer(scheme="canine"),
        "trigram": hf_tokplug.TrigramTokenizer(num_buckets=64, lexicon=lexicon),
        "trigram-polynomial-spacy": hf_tokplug.TrigramTokenizer(scheme="polynomial", pre_tokenizer="spacy:xx"),
        "bytes": hf_tokplug.ByteTokenizer(),
        "bpe-longest-match-punctuation": train("bpe", "punctuation", 100, longest_match=True),
        "byte-bpe-nltk": train("byte-bpe", "nltk", 290),
        "wordpiece-moses-repair": train("wordpiece", "moses:en", 100, repair_text=True),
        "unigram-whitespace": train("unigram", "whitespace"),
        "sentencepiece-chinese-spacy": train("sentencepiece-unigram", "spacy:zh"),
        "word": train("word", None, 20),
        "plugin": hf_tokplug.load_tokenizer("pairs:width=1"),
        "trigram-uncased": hf_tokplug.TrigramTokenizer(num_buckets=64, scheme="uncased"),
        "trigram-icu": hf_tokplug.TrigramTokenizer(pre_tokenizer="icu"),
        "trigram-in-bytes": hf_tokplug.TrigramTokenizer(num_buckets=64, lexicon=lexicon, spelling="bytes"),
        "hash-char-in-bytes": hf_tokplug.HashCharTokenizer(num_buckets=32, num_hashes=4, spelling="bytes"),
        "bytes-trimmed-chat": hf_tokplug.ByteTokenizer(trim_offsets=True, chat_template="{{ messages[0].content }}"),
        "unigram-byte-fallback": train("unigram", None, 340, byte_fallback=True),
        "bpe-mending": hf_tokplug.SubwordTokenizer.wrap(train("bpe", None, 100), mend_typos=counts),
        "bpe-dropout": hf_tokplug.SubwordTokenizer.wrap(train("bpe", None, 100), dropout=0.1),
        "trigram-prompts": hf_tokplug.TrigramTokenizer(num_buckets=64, lexicon=lexicon, **prompts),
        "hash-char-prompts": hf_tokplug.HashCharTokenizer(num_buckets=32, num_hashes=4, **prompts),
        "trigram-prompts-in-bytes": hf_tokplug.TrigramTokenizer(
            num_buckets=64, lexicon=lexicon, spelling="bytes", **prompts
        ),
        # These open without the package too, as every subword tokenizer above does if it could be exported.
        "bpe-plain-unicode": train("bpe", "unicode", 100, extra_special_tokens=["<tool>"]),
        "sentencepiece-plain": hf_tokplug.SubwordTokenizer.wrap(train_like_llama(), special_tokens_pattern="bos"),
        "sentencepiece-sampling": hf_tokplug.SubwordTokenizer.wrap(
            train("sentencepiece-unigram", None), sampling_alpha=0.1
        ),
    }


def describe(folder: Path, auto_class: str | None) -> dict[str, Any]:
    """Open a saved folder, and record what it gives. An older format has only the records that it was frozen with."""
    saved_format = json.loads((folder / "tokenizer_config.json").read_bytes())["tokplug"]["format"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    result: dict[str, Any] = {}
    if getattr(tokenizer, "mend_typos", False):
        result["mended"] = [tokenizer.mend(text) for text in TYPOS]
    sampling = [getattr(tokenizer, name, None) for name in ("dropout", "sampling_alpha")]
    if any(sampling):
        result["sampling"] = sampling
        tokenizer = tokenizer.without_sampling()
    if tokenizer.chat_template:
        result["chat_template"] = tokenizer.chat_template
    encoding = tokenizer(TEXTS, padding=True, return_offsets_mapping=True)
    result |= {
        "ids": encoding["input_ids"],
        "offsets": encoding["offset_mapping"],
        "decoded": tokenizer.batch_decode(encoding["input_ids"]),
    }
    if saved_format >= 3:
        result |= {"class": type(tokenizer).__name__, "word_ids": [row.word_ids for row in encoding.encodings]}
    if (folder / "tokenizer.json").exists():
        result["plain_ids"] = encode_without_package(folder)
    if isinstance(tokenizer, hf_tokplug.HashCharTokenizer):
        result["buckets"] = tokenizer.buckets(TEXTS[1]).tolist()
    if isinstance(tokenizer, hf_tokplug.TrigramTokenizer):
        result["buckets"] = tokenizer.bucket_bags(TEXTS)[0].tolist()
    if auto_class is not None:
        model = getattr(transformers, auto_class).from_pretrained(folder)
        inputs = dict(tokenizer(TEXTS[0], return_tensors="pt"))
        if model.config.is_encoder_decoder:
            inputs["decoder_input_ids"] = inputs["input_ids"][:, :12]
        if auto_class == "AutoModelForMultipleChoice":
            inputs = {name: torch.tensor([encoding[name]]) for name in inputs}
        if saved_format >= 3:
            result["settings"] = {name: getattr(model.config, name) for name in MODEL_SETTINGS_OF_FORMAT_3}
        output = model(**inputs)[0]
        result["output"] = output[..., -4:].flatten()[-40:].tolist()
    return json.loads(json.dumps(result))


def encode_without_package(folder: Path) -> list[list[int]]:
    stock = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    if getattr(stock.backend_tokenizer.model, "dropout", None):
        stock.backend_tokenizer.model.dropout = None
    return stock(TEXTS)["input_ids"]


def main(root: Path) -> None:
    root.mkdir()
    tokenizers = make_tokenizers()
    kinds: dict[str, str | None] = {}
    for name, tokenizer in tokenizers.items():
        tokenizer.add_tokens(["<x>"])
        tokenizer.save_pretrained(root / name)
        kinds[name] = None
    torch.manual_seed(0)
    own_head: dict[str, Any] = {"backbone_head": "AutoModelForSequenceClassification"}
    models: list[tuple[str, str, str, str, dict[str, Any]]] = [
        ("model-base", "hash-char", "AutoModel", "bert", {}),
        ("model-pooling-ids", "trigram-in-bytes", "AutoModel", "bert", {"pool_words": False}),
        ("model-sequence", "trigram", "AutoModelForSequenceClassification", "roberta", {"scaling": "mean"}),
        ("model-uncased", "trigram-uncased", "AutoModelForSequenceClassification", "bert", {}),
        ("model-backbone-head", "trigram", "AutoModelForSequenceClassification", "bert", own_head),
        ("model-token", "trigram", "AutoModelForTokenClassification", "bert", {"scaling": "sqrt"}),
        ("model-masked", "trigram", "AutoModelForMaskedLM", "bert", {"lm_loss": "multi-label"}),
        (
            "model-causal",
            "trigram-prompts",
            "AutoModelForCausalLM",
            "llama",
            {"scaling": "sum", "closed_lexicon": True},
        ),
        ("model-causal-characters", "hash-char-prompts", "AutoModelForCausalLM", "llama", {"max_code_point": 127}),
        ("model-narrow-answers", "trigram", "AutoModelForQuestionAnswering", "bert", {"table_width": 4}),
        ("model-choice", "hash-char-in-bytes", "AutoModelForMultipleChoice", "bert", {"pooling": "first"}),
        ("model-causal-in-bytes", "trigram-prompts-in-bytes", "AutoModelForCausalLM", "llama", {"speller_layers": 1}),
        ("model-masked-in-bytes", "trigram-in-bytes", "AutoModelForMaskedLM", "bert", {}),
        ("model-seq2seq-in-bytes", "trigram-in-bytes", "AutoModelForSeq2SeqLM", "t5", {}),
    ]
    for name, tokenizer_name, auto_class, backbone, options in models:
        tokenizer = tokenizers[tokenizer_name]
        shape = transformers.AutoConfig.for_model(backbone, **(T5 if backbone == "t5" else BACKBONE))
        model = getattr(transformers, auto_class).from_config(
            hf_tokplug.HashedConfig.for_tokenizer(tokenizer, shape, **options)
        )
        for weight in model.parameters():
            torch.nn.init.normal_(weight, std=0.5)
        model.save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
        kinds[name] = auto_class
    lines = [
        json.dumps({"folder": name, "auto_class": kind, **describe(root / name, kind)}) for name, kind in kinds.items()
    ]
    (root / "expected.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
