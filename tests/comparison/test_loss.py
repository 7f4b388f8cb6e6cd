"""`lost_characters`, and what the advice and the tables make of it."""

import pytest
from tokenizers import normalizers
from transformers import BertTokenizerLegacy

from hf_tokplug import compare
from hf_tokplug.corpus.reader import SAMPLE
from tests import suite
from tests.corpora import data
from tests.showing.toys import like_bert

THAI = "มนุษย์ทั้งหลายเกิดมามีอิสระและเสมอภาคกัน"
SUGGESTION = 'Find them with pre_tokenizer="icu", as in the spec trigram:pre_tokenizer=icu.'


def lost(tokenizer, *texts):
    return compare({"it": tokenizer}, {"group": texts}).rows[0]["lost_characters"]


@pytest.mark.parametrize(
    ("text", "share"),
    [
        ("the \t cats", 0),
        ("The CAFÉ", 0),
        ("the hippopotamus", 12 / 15),
        ("the c\u200dat", 1 / 7),
        ("\x07\x07the dog", 5 / 8),
    ],
    ids=["white-space", "changed", "unknown", "dropped-inside-a-token", "dropped-and-unknown"],
)
def test_a_worked_example(text, share):
    assert lost(like_bert(), text) == share


def test_an_accent_that_joins_its_letter_shares_its_fate():
    assert lost(like_bert(normalizers.NFC()), "cafe\u0301") == 0
    assert lost(like_bert(normalizers.NFC()), "cat the\u0301") == 4 / 7


def test_a_tokenizer_without_offsets(tmp_path):
    class Slow(BertTokenizerLegacy):
        pass

    (tmp_path / "vocab.txt").write_text("\n".join(["[UNK]", "the", "cat", "[CLS]", "[SEP]"]), encoding="utf-8")
    row = compare({"it": Slow(tmp_path / "vocab.txt")}, {"group": ["the hippopotamus", "c\u200dat"]}).rows[0]
    assert (row["words_split"], row["lost_characters"]) == (None, 13 / 19)


@pytest.mark.parametrize("name", ["hash-char", "trigram", "bytes", "byte-bpe", "plugin"])
def test_a_lossless_tokenizer_loses_nothing(name):
    assert lost(suite.shared(name), THAI, "a\u200d\x07 \U0001f600 e\u0301") == 0


def test_the_total_weighs_each_group_by_its_characters():
    result = compare({"it": like_bert()}, {"a": ["the cat"], "b": ["ox"]})
    assert [row["lost_characters"] for row in result.rows + result.totals] == [0, 1, 2 / 8]


def test_one_unknown_token_that_swallows_a_phrase_rules_a_tokenizer_out():
    result = compare({"small": like_bert(), "bytes": "bytes"}, {"tha": ["the cat " * 1000 + THAI]})
    assert result.rows[0]["unknown_rate"] < 0.001 < result.rows[0]["lost_characters"]
    assert "start with bytes:" in result.advice[0]


def test_a_tokenizer_that_lumps_phrases_is_not_praised_for_it():
    advice = compare({"small": like_bert(), "trigram": "trigram"}, [THAI]).advice
    assert advice[0].endswith("first give it a pre-tokenizer that finds the words.")
    assert SUGGESTION in advice[1]


def test_markdown_marks_the_costs_that_hide_a_loss():
    header, _, *lines = compare({"it": like_bert()}, {"a": ["the cat"], "b": ["ox"]}).to_markdown().splitlines()
    kept, lossy = (dict(zip(header.split(" | "), line.split(" | "), strict=True)) for line in lines[:2])
    assert (kept["positions"], lossy["positions"], lossy["characters"]) == ("2", "!1", "2")
    assert lines[-1].startswith("! loses more than 0.1% of the characters")


@pytest.mark.parametrize("text", [THAI, "មនុស្សទាំងអស់កើតមកមានសេរីភាព"], ids=["thai", "khmer"])
def test_markdown_marks_the_costs_of_a_tokenizer_that_takes_phrases_for_words(text):
    result = compare(["trigram", "trigram:pre_tokenizer=icu"], {"a": ["the cat"], "b": [text]})
    header, _, *lines = result.to_markdown().splitlines()
    column = header.split(" | ").index("positions")
    assert [line.split(" | ")[column].startswith("!") for line in lines[:4]] == [False, True, False, False]
    assert lines[-1] == "! takes whole phrases for words, which can make it look cheap."
    assert [total["phrase_groups"] for total in result.totals] == [1, 0]


def test_phrases_are_found_in_just_the_languages_that_have_them():
    rows = compare(["trigram", "trigram:pre_tokenizer=icu"], data("udhr")).rows
    assert [(row["tokenizer"], row["group"]) for row in rows if row["phrase_groups"]] == [
        ("trigram", group) for group in ("khm", "mya", "tha")
    ]


@pytest.mark.hub
def test_multilingual_bert_on_thai():
    bert = "google-bert/bert-base-multilingual-cased"
    result = compare([bert, "trigram", "bytes"], data("udhr/tha.txt"))
    row = result.rows[0]
    visible = len("".join(data("udhr/tha.txt").read_text("utf-8").split()))
    assert (row["characters"], round(row["lost_characters"] * visible)) == (9021, 374)
    assert bert not in result.advice[0]


@pytest.mark.parametrize(
    ("specs", "corpus", "is_suggested"),
    [
        (["trigram", "bytes"], {"tha": [THAI]}, True),
        (["trigram"], SAMPLE / "cmn.txt", True),
        (["trigram", "bytes"], {"eng": ["The word 世界 means the world, and little else."]}, False),
        (["hash-char", "bytes"], {"tha": [THAI]}, False),
        (["trigram", "trigram:pre_tokenizer=icu"], {"tha": [THAI]}, False),
    ],
    ids=["thai", "chinese", "spaced", "no-words-needed", "in-use"],
)
def test_icu_is_suggested_when_the_corpus_needs_it(specs, corpus, is_suggested):
    assert any(sentence.endswith(SUGGESTION) for sentence in compare(specs, corpus).advice) == is_suggested


@pytest.mark.parametrize("others", [{}, {"eng": ["the cat"] * 200}], ids=["all-thai", "a-little-thai"])
def test_following_the_suggestion_changes_the_recommendation(others):
    advice = compare(["trigram", "trigram:pre_tokenizer=icu", "bytes"], {"tha": [THAI]} | others).advice
    assert "start with trigram:pre_tokenizer=icu:" in advice[0]
