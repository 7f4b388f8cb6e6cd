"""One small tokenizer of every kind, made offline."""

import copy
import io
import warnings
from functools import cache

import pytest
import sentencepiece
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from hf_tokplug import (
    ByteTokenizer,
    HashCharTokenizer,
    SubwordTokenizer,
    TrigramTokenizer,
    load_tokenizer,
    train_tokenizer,
)
from hf_tokplug.corpus.reader import SAMPLE

ASCII = "".join(map(chr, range(33, 127)))
CORPUS = [line for path in sorted(SAMPLE.glob("*.txt")) for line in path.read_text("utf-8").splitlines()]
CORPUS += [" ".join(ASCII), ASCII, "Dr. Alvarez didn't expect the low-cost re-analysis."] * 3
LEXICON = ["the", " the", " internationalization", " internat", ".", " ", "  ", "▁", "##", " word", "[unused7]"]


def wordpiece():
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer.train_from_iterator(CORPUS, trainers.WordPieceTrainer(vocab_size=1200, special_tokens=special))
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def byte_bpe(add_prefix_space=False):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    tokenizer.decoder = decoders.ByteLevel()
    special, alphabet = ["<s>", "<pad>", "</s>", "<mask>"], pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=900, special_tokens=special, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=add_prefix_space)
    return tokenizer


def unigram():
    """Built like T5, from the pieces of a SentencePiece model."""
    pieces = sentencepiece_processor()
    vocabulary = [(pieces.id_to_piece(index), pieces.get_score(index)) for index in range(len(pieces))]
    tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=0))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>", "<pad>"])
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", "$A </s> $B </s>", [("</s>", 2)])
    return tokenizer


@cache
def sentencepiece_processor(**options):
    model = io.BytesIO()
    options = {"vocab_size": 900, "hard_vocab_limit": False, "character_coverage": 1.0, "pad_id": 3} | options
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS), model_writer=model, minloglevel=2, num_threads=1, **options
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def trained(algorithm, pre_tokenizer, **options):
    with warnings.catch_warnings(action="ignore"):
        return train_tokenizer(algorithm, CORPUS, 1400, pre_tokenizer, exact_size=False, **options)


wrap = SubwordTokenizer.wrap
LOSSLESS = {
    "hash-char": HashCharTokenizer,
    "trigram": TrigramTokenizer,
    "trigram-lexicon": lambda: TrigramTokenizer(scheme="polynomial", pre_tokenizer="whitespace", lexicon=LEXICON),
    "trigram-spacy": lambda: TrigramTokenizer(pre_tokenizer="spacy:en"),
    "hash-char-bytes": lambda: HashCharTokenizer(spelling="bytes"),
    "trigram-bytes": lambda: TrigramTokenizer(spelling="bytes", lexicon=[*LEXICON, "a@@"]),
    "byte-bpe": lambda: wrap(byte_bpe()),
    "byte-bpe-nltk": lambda: wrap(byte_bpe(), "nltk"),
    "bytes": ByteTokenizer,
    "plugin": lambda: load_tokenizer("pairs"),  # from examples/plugin, which `make test` installs
    "trained-byte-bpe": lambda: trained("byte-bpe", "moses:en"),
}
LOSSY = {
    "canine": lambda: HashCharTokenizer(scheme="canine"),
    "wordpiece-spacy": lambda: wrap(wordpiece(), "spacy:en"),
    "unigram-unicode": lambda: wrap(unigram(), "unicode"),
    "sentencepiece": lambda: wrap(sentencepiece_processor()),
    "sentencepiece-punctuation": lambda: wrap(sentencepiece_processor(), "punctuation", special_tokens_pattern="eos"),
    "trained-bpe": lambda: trained("bpe", "unicode", longest_match=True),
    "trained-wordpiece": lambda: trained("wordpiece", "nltk", wordpiece_score="likelihood", repair_text=True),
    "trained-unigram": lambda: trained("unigram", "punctuation"),
    "trained-sentencepiece": lambda: trained("sentencepiece-bpe", "spacy:en"),
    "trained-word": lambda: trained("word", None),
    "trained-char": lambda: trained("char", None),
}
NAMES = [*LOSSLESS, *LOSSY]

# A test that takes `name` or `tokenizer` runs on all of these. Where the settings of an engine cannot matter, or the
# engine itself cannot, one of these two decorators narrows that down.
ONE_PER_ENGINE = [
    "hash-char",
    "hash-char-bytes",
    "trigram-lexicon",
    "trigram-bytes",
    "plugin",
    "byte-bpe-nltk",
    "trained-bpe",
    "sentencepiece-punctuation",
]
once_per_engine = pytest.mark.parametrize("name", ONE_PER_ENGINE)
once = pytest.mark.parametrize("name", ["trigram"])  # its ids are the largest


@cache
def shared(name):
    """For tests that leave it as it is."""
    return (LOSSLESS | LOSSY)[name]()


def fresh(name):
    return copy.deepcopy(shared(name))


def plain_ids(tokenizer, text, **options):
    return tokenizer(text, add_special_tokens=False, **options)["input_ids"]
