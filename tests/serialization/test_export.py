"""Exports of wrapped models, and exports into a checkpoint's folder."""

import json
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import Tokenizer, models, normalizers
from transformers import AutoTokenizer

from hf_tokplug import SubwordTokenizer
from tests import strategies, suite

wrap = SubwordTokenizer.wrap
UNNORMALIZED = {"normalization_rule_name": "identity", "vocab_size": 1400}
MODELS = {
    "default": {"byte_fallback": True, "vocab_size": 1400},
    "like-llama": {"model_type": "bpe", "byte_fallback": True, "remove_extra_whitespaces": False, **UNNORMALIZED},
    "user-pieces": {"model_type": "bpe", "user_defined_symbols": ("<x>", "he"), **UNNORMALIZED},
}


def exported(tokenizer, folder, **options):
    tokenizer.export(folder / "tokenizer.json", **options)
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_a_sentencepiece_model_keeps_its_ids(model, tmp_path):
    processor = suite.sentencepiece_processor(**MODELS[model])
    wrapped = wrap(processor, special_tokens_pattern="bos")
    wrapped.add_tokens(["<new>"])
    plain = exported(wrapped, tmp_path, allow_rare_differences=model == "default")
    texts = [*suite.CORPUS, "<0x41> <x> ｶﾞ Ａ\u0301 ê\u0301 e\u0323\u0302"]
    texts += [unicodedata.normalize("NFD", text) for text in texts]
    assert [row.ids for row in plain.encode_batch(texts)] == processor.encode(texts, add_bos=True)
    with_tokens = "<new>a </s> b<new> "
    assert plain.encode(with_tokens, "a").ids == wrapped.encode(with_tokens, "a")
    assert plain.decode(plain.encode("All human beings").ids) == "All human beings"

    @given(strategies.texts)
    def check(text):
        assert plain.encode(text).ids == processor.encode(text, add_bos=True)

    check()


def test_a_trained_sentencepiece_model_keeps_its_pre_tokenizer(tmp_path):
    tokenizer = suite.trained("sentencepiece-bpe", "punctuation")
    texts = [*suite.CORPUS, "a [MASK]\ufdd0\ufdd1"]
    assert [row.ids for row in exported(tokenizer, tmp_path).encode_batch(texts)] == tokenizer(texts)["input_ids"]


def test_a_model_that_the_library_splits_otherwise_is_refused(tmp_path):
    processor = suite.sentencepiece_processor(treat_whitespace_as_suffix=True, model_type="bpe", **UNNORMALIZED)
    with pytest.raises(ValueError, match=r"would give other ids: the `tokenizers` library splits .* otherwise"):
        exported(wrap(processor), tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "example"), [(UNNORMALIZED, "-------"), ({}, "-------"), ({"model_type": "bpe"}, "＜/s＞")]
)
def test_a_sentencepiece_model_that_would_differ_on_rare_texts_is_refused(options, example, tmp_path):
    with pytest.raises(ValueError, match=f"{example}.*allow_rare_differences=True"):
        exported(wrap(suite.sentencepiece_processor(**options)), tmp_path)
    assert list(tmp_path.iterdir()) == []


def unigram_of(scores):
    return wrap(Tokenizer(models.Unigram([(f"p{index}", score) for index, score in enumerate(scores)], unk_id=0)))


def test_the_library_reads_back_every_unigram_score_to_the_last_bit(tmp_path):
    """Scores that were float32, as SentencePiece's are. The library's own file changes a quarter of them."""
    scores = [0.0, -1e9, -1e-7, *np.random.default_rng(0).uniform(-14, -8, 2000).astype(np.float32).tolist()]
    plain = exported(unigram_of(scores), tmp_path)
    for text in (plain.to_str(), (tmp_path / "tokenizer.json").read_text()):
        assert [score for _, score in json.loads(text)["model"]["vocab"]] == scores


def test_a_score_that_the_library_cannot_read_back_is_refused(tmp_path):
    with pytest.raises(ValueError, match="would round a score"):
        exported(unigram_of([-7.4563751220703125]), tmp_path)


def test_an_export_replaces_neither_its_source_nor_a_saved_tokenizers_file(tmp_path):
    suite.shared("byte-bpe").save_pretrained(tmp_path)
    before = (tmp_path / "tokenizer.json").read_bytes()
    with pytest.raises(FileExistsError, match="is the source's own file"):
        exported(wrap(tmp_path / "tokenizer.json"), tmp_path)
    with pytest.raises(ValueError, match="belongs to another tokenizer"):
        exported(suite.shared("bytes"), tmp_path)
    assert (tmp_path / "tokenizer.json").read_bytes() == before


def test_the_callers_texts_are_checked_too(tmp_path):
    """sentencepiece adds scores with less precision, so for it "x"+"yz" ties with "xy"+"z"."""
    proto = ModelProto()
    proto.normalizer_spec.add_dummy_prefix = False
    proto.pieces.add(piece="<unk>", type=ModelProto.SentencePiece.UNKNOWN)
    for piece, score in {"x": -8.0, "y": -20.0, "yz": -8.0, "z": -15.0, "xy": -1.0 + 2**-24}.items():
        proto.pieces.add(piece=piece, score=score)
    tokenizer = wrap(SentencePieceProcessor(model_proto=proto.SerializeToString()))
    plain = exported(tokenizer, tmp_path, check_on=["xy"], allow_rare_differences=True)
    assert plain.encode("xyz").ids != tokenizer.encode("xyz")
    with pytest.raises(ValueError, match="splits 'xyz' otherwise"):
        exported(tokenizer, tmp_path, check_on=["xy", "xyz"], allow_rare_differences=True)


def test_an_empty_normalizer_is_no_obstacle(tmp_path):
    source = suite.byte_bpe()
    source.normalizer = normalizers.Sequence([])
    tokenizer = wrap(source, "unicode")
    rows = exported(tokenizer, tmp_path).encode_batch(suite.CORPUS)
    assert [row.ids for row in rows] == tokenizer(suite.CORPUS)["input_ids"]


def make_checkpoint(folder, tokenizer_class, model_type):
    roles = dict.fromkeys(["bos_token", "eos_token", "unk_token", "pad_token"], "</s>")
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": tokenizer_class, **roles}))
    (folder / "config.json").write_text(json.dumps({"model_type": model_type}))
    (folder / "tokenizer.json").write_text("the old file")


def test_an_export_that_the_folders_class_would_ignore_is_refused_with_the_class_to_set(tmp_path):
    tokenizer = wrap(suite.shared("byte-bpe"), "unicode")
    make_checkpoint(tmp_path, "GPT2Tokenizer", "gpt2")
    with pytest.raises(ValueError, match=r'as a GPT2Tokenizer .* Set "tokenizer_class" to "PreTrainedTokenizerFast"'):
        exported(tokenizer, tmp_path)
    assert (tmp_path / "tokenizer.json").read_text() == "the old file"
    tokenizer.export(tmp_path / "another name.json")

    make_checkpoint(tmp_path, "PreTrainedTokenizerFast", "gpt2")
    exported(tokenizer, tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)(suite.CORPUS)["input_ids"] == tokenizer(suite.CORPUS)["input_ids"]


def test_a_class_that_gives_the_same_ids_is_no_obstacle(tmp_path):
    make_checkpoint(tmp_path, "GPT2Tokenizer", "gpt2")
    tokenizer = suite.shared("byte-bpe")
    exported(tokenizer, tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)(suite.CORPUS)["input_ids"] == tokenizer(suite.CORPUS)["input_ids"]


def test_no_class_is_advised_where_the_model_type_overrules_it(tmp_path):
    make_checkpoint(tmp_path, "Qwen2Tokenizer", "qwen2")
    with pytest.raises(ValueError, match=r"does not help\. Export to another folder"):
        exported(suite.shared("byte-bpe"), tmp_path)
