"""`dropout` and `sampling_alpha`."""

import json
import multiprocessing
import pickle
import random
from functools import cache

import pytest
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer, models, pre_tokenizers

from hf_tokplug import SubwordTokenizer
from hf_tokplug.hf.base import engine_of
from hf_tokplug.serialization import canary
from tests import suite
from tests.suite import plain_ids

wrap = SubwordTokenizer.wrap
TEXT = "All human beings are born free and equal in dignity and rights, and everyone is entitled to them"
SOURCES = {
    "rust-bpe": (suite.byte_bpe, {"dropout": 0.3}),
    "rust-unigram": (suite.unigram, {"sampling_alpha": 0.1}),
    "model-bpe": (lambda: suite.sentencepiece_processor(model_type="bpe"), {"dropout": 0.3}),
    "model-unigram": (suite.sentencepiece_processor, {"sampling_alpha": 0.1}),
}
every_kind = pytest.mark.parametrize("kind", SOURCES)


@cache
def source_of(kind):
    return SOURCES[kind][0]()


def sampler(kind, pre_tokenizer=None):
    return wrap(source_of(kind), pre_tokenizer, **SOURCES[kind][1])


def samples(tokenizer, **options):
    """The distinct results of ten calls. Each kind has thousands of ways to split the text."""
    return {tuple(plain_ids(tokenizer, TEXT, **options)) for _ in range(10)}


@every_kind
@pytest.mark.parametrize("pre_tokenizer", [None, "unicode"])
def test_samples_differ_and_decode_to_the_text(kind, pre_tokenizer):
    tokenizer = sampler(kind, pre_tokenizer)
    first_batch, second_batch = (plain_ids(tokenizer, [TEXT] * 10) for _ in range(2))
    assert first_batch != second_batch
    for rows in (samples(tokenizer), samples(tokenizer, split_special_tokens=True), set(map(tuple, first_batch))):
        assert len(rows) > 1
        assert {tokenizer.decode(list(row)) for row in rows} == {TEXT}


@every_kind
@pytest.mark.parametrize("pre_tokenizer", [None, "unicode"])
def test_offsets_that_are_read_later_fit_the_sample(kind, pre_tokenizer):
    text = f"{TEXT}</s>{TEXT}"
    batch = sampler(kind, pre_tokenizer)([TEXT, text] * 3, add_special_tokens=False)
    alone = sampler(kind, pre_tokenizer)(TEXT, add_special_tokens=False)
    for row in [*batch.encodings, *alone.encodings]:
        pairs = zip(row.tokens, row.offsets, strict=True)
        stripped = [(token.strip("Ġ▁"), text[start:end].strip()) for token, (start, end) in pairs]
        assert [(token, span) for token, span in stripped if token and token != span] == []


def test_the_cache_of_chunks_does_not_hide_it():
    source = Tokenizer(models.BPE({"a": 0, "aa": 1}, [("a", "a")]))
    source.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = wrap(source, "spacy:en")
    assert tokenizer.tokenize("aa " * 60) == ["aa"] * 60
    tokenizer.dropout = 0.5
    assert set(tokenizer.tokenize("aa " * 60)) == {"a", "aa"}


@every_kind
def test_it_is_saved_and_can_be_switched_off(kind, tmp_path):
    [(setting, value)] = SOURCES[kind][1].items()
    tokenizer = sampler(kind)
    tokenizer.add_tokens(["<x>"])
    tokenizer.save_pretrained(tmp_path)
    copies = [SubwordTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer)), wrap(tokenizer)]
    steady = [tokenizer.without_sampling(), SubwordTokenizer.from_pretrained(tmp_path, **{setting: None})]
    for one in [tokenizer, *copies]:
        assert (getattr(one, setting), len(samples(one)) > 1) == (value, True)
    setattr(tokenizer, setting, 0)
    for one in [tokenizer, *steady]:
        assert (getattr(one, setting), engine_of(one).is_random) == (None, False)
        assert samples(one) == {tuple(plain_ids(wrap(source_of(kind)), TEXT))}


@every_kind
def test_a_save_records_the_ids_without_sampling_and_loading_checks_them(kind, tmp_path):
    sampler(kind).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    recorded = config["tokplug"]["probe"]["ids"]
    steady = wrap(source_of(kind))
    assert recorded == {text: " ".join(map(str, plain_ids(steady, text))) for text in canary.TEXTS}
    assert engine_of(SubwordTokenizer.from_pretrained(tmp_path)).is_random

    recorded[canary.TEXTS[0]] += " 7"
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="gives other ids than when it was saved"):
        SubwordTokenizer.from_pretrained(tmp_path)


def test_a_source_that_samples_goes_on_sampling():
    bpe = Tokenizer(models.BPE({"a": 0, "aa": 1}, [("a", "a")], dropout=0.1))
    unigram = Tokenizer(models.Unigram([("a", -1.0)], unk_id=0, alpha=0.2))
    proto = suite.sentencepiece_processor().serialized_model_proto()
    processor = SentencePieceProcessor(model_proto=proto, enable_sampling=True, alpha=0.3)
    assert (wrap(bpe).dropout, wrap(unigram).sampling_alpha, wrap(processor).sampling_alpha) == (0.1, 0.2, 0.3)
    assert wrap(bpe, dropout=0).tokenize("aa" * 200) == ["aa"] * 200


def test_sentencepiece_follows_pythons_seed():
    tokenizer = sampler("model-unigram")
    runs = []
    for _ in range(2):
        random.seed(0)
        runs.append(samples(tokenizer))
    assert runs[0] == runs[1]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize("kind", ["rust-bpe", "model-unigram"])
def test_forked_workers_do_not_repeat_each_other(kind):
    tokenizer = sampler(kind)
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    for _ in range(2):
        worker = context.Process(target=lambda: results.put(samples(tokenizer)))
        worker.start()
        worker.join()
        assert worker.exitcode == 0
    assert results.get() != results.get()


def test_an_export_keeps_dropout_and_refuses_alpha(tmp_path):
    sampler("rust-bpe").export(tmp_path / "plain.json", check_on=[TEXT])
    assert json.loads((tmp_path / "plain.json").read_bytes())["model"]["dropout"] == 0.3
    with pytest.raises(ValueError, match="without_sampling"):
        sampler("rust-unigram").export(tmp_path / "plain.json")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("byte-bpe", {"sampling_alpha": 0.1}, "is for Unigram models, and this one is BPE. Use dropout"),
        ("sentencepiece", {"dropout": 0.1}, "is for BPE models, and this one is Unigram. Use sampling_alpha"),
        ("wordpiece-spacy", {"dropout": 0.1}, "only one way"),
        ("trained-bpe", {"dropout": 0.1}, "longest-match BPE"),
        ("byte-bpe", {"dropout": 1.5}, "from 0 to 1, not 1.5"),
        ("byte-bpe", {"dropout": True}, "from 0 to 1, not True"),
        ("sentencepiece", {"sampling_alpha": float("nan")}, "of at least 0, not nan"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        wrap(suite.shared(name), **options)
