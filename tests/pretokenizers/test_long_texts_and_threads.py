"""The limits of the libraries behind the pre-tokenizers, which a user should never meet."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from nltk.tokenize.punkt import PunktLanguageVars, PunktSentenceTokenizer

from hf_tokplug import get_pre_tokenizer
from hf_tokplug.pretokenizers.spacy_segmenter import _cut_japanese
from tests import suite
from tests.pretokenizers.test_pre_tokenizers import SPLITTERS, pieces

JAPANESE = SPLITTERS["spacy:ja"]


def test_japanese_beyond_the_limit_of_sudachi_has_the_words_of_its_sentences():
    sentence = "インターナショナルのコミュニケーションはトレーニングです。"
    assert pieces(JAPANESE, sentence * 620) == pieces(JAPANESE, sentence) * 620


def test_a_short_text_that_normalizes_to_beyond_the_limit_is_split_too():
    text = "\ufdfa" * 2100  # 33 bytes each
    assert "".join(pieces(JAPANESE, text)) == text


def test_japanese_that_sudachi_takes_whole_is_not_cut():
    text = "ペンと" + "コミュニケーション" * 130  # a cut at 1,024 characters would fall inside a word
    assert pieces(JAPANESE, text) == [token.text for token in spacy.blank("ja")(text)]


@pytest.mark.parametrize(
    "parts",
    [
        ["あ" * 500 + "。", "あ" * 300 + "、" + "あ" * 300],
        ["あ" * 500 + "、", "あ" * 600],
        ["あ" * 1022, "か\u3099\u0301あ"],
        ["\u0301" * 1024, "\u0301"],
    ],
    ids=["sentence", "phrase", "cluster", "none"],
)
def test_long_japanese_is_cut_at_the_best_break_in_reach(parts):
    assert list(_cut_japanese("".join(parts))) == parts


@pytest.mark.parametrize("spec", SPLITTERS)
def test_threads_get_the_same_spans(spec):
    texts = suite.CORPUS[::3] + [text * 3 for text in suite.CORPUS if "の" in text] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(SPLITTERS[spec].spans, texts)) == list(map(SPLITTERS[spec].spans, texts))


def test_nltk_has_no_deadline_for_finding_the_sentences_of_a_text(monkeypatch):
    if isinstance(PunktLanguageVars().period_context_re(), re.Pattern):
        pytest.skip("the Punkt of this nltk has no time limit")
    text = "Yes, the ferry left. " * 50
    # With no time at all, any pattern fails. Without these two steps, only the search for the ends runs.
    monkeypatch.setattr(PunktSentenceTokenizer, "text_contains_sentbreak", lambda self, context: True)
    monkeypatch.setattr(PunktSentenceTokenizer, "_realign_boundaries", lambda self, text, slices: slices)
    ours = get_pre_tokenizer("nltk")._punkt
    monkeypatch.setattr("nltk.redos.DEFAULT_TIMEOUT", 0)
    with pytest.raises(TimeoutError):
        PunktSentenceTokenizer().tokenize(text)
    assert len(ours.tokenize(text)) == 50
