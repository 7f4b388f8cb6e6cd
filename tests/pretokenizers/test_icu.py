import json
import sys
from importlib.metadata import version

import pytest
from transformers import AutoTokenizer

from hf_tokplug import ByteTokenizer, SubwordTokenizer, TrigramTokenizer, get_pre_tokenizer, train_tokenizer
from tests import suite
from tests.corpora import data, lines
from tests.pretokenizers.test_pre_tokenizers import span_f1

WORDS = ["𠮷", "ฉัน", "รัก", "ภาษา", "ไทย", "你好", "世界"]
TEXT = "".join(WORDS)


@pytest.mark.parametrize(("language", "with_icu", "without"), [("cmn", 78.44, 39.6), ("jpn", 81.2, 32.49)])
def test_agreement_with_gold_words(language, with_icu, without):
    scores = [span_f1(get_pre_tokenizer(spec).spans, f"ud_pud/{language}.jsonl") for spec in ("icu", "unicode")]
    assert scores == [with_icu, without]


def positions(spec, language):
    tokenizer = TrigramTokenizer(pre_tokenizer=spec)
    return sum(len(tokenizer.words(line)) for line in lines(data(f"udhr/{language}.txt")))


@pytest.mark.parametrize(
    ("language", "with_icu", "without"),
    [("tha", 1.23, 0.24), ("khm", 1.06, 0.33), ("cmn", 0.89, 1.41), ("jpn", 1.26, 1.56)],
)
def test_trigram_length_against_english(language, with_icu, without):
    ratios = [positions(spec, language) / positions(spec, "eng") for spec in ("icu", "unicode")]
    assert [round(ratio, 2) for ratio in ratios] == [with_icu, without]


@pytest.mark.parametrize(
    "make",
    [
        lambda spec: TrigramTokenizer(pre_tokenizer=spec),
        lambda spec: ByteTokenizer(pre_tokenizer=spec),
        lambda spec: SubwordTokenizer.wrap(suite.byte_bpe(), spec),
        lambda spec: train_tokenizer("word", [TEXT], 5 + len(WORDS), spec),
    ],
    ids=["trigram", "bytes", "wrapped", "trained"],
)
def test_a_tokenizer_keeps_its_words_when_saved(make, tmp_path):
    tokenizer = make("icu:th")
    tokenizer.save_pretrained(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    encoding = loaded(TEXT)
    assert loaded.pre_tokenizer.name == "icu:th"
    assert encoding["input_ids"] == tokenizer.encode(TEXT)
    assert [TEXT[slice(*encoding.word_to_chars(word))] for word in range(len(WORDS))] == WORDS
    saved = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert saved["tokplug"]["probe"]["versions"]["icu4py"] == version("icu4py")


def test_the_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    with pytest.raises(ImportError, match=r"pip install icu4py"):
        get_pre_tokenizer("icu")
