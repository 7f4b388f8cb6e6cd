import json
import pickle
import re

import pytest
import regex
import spacy
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from hf_tokplug import TrigramTokenizer, get_pre_tokenizer
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers import registry, spacy_rules
from hf_tokplug.pretokenizers.base import PreTokenizer, find_words, split_each
from tests import strategies
from tests.corpora import data, records

SPLITTERS = {
    spec: get_pre_tokenizer(spec)
    for spec in ["unicode", "whitespace", "punctuation", "spacy:en", "spacy:zh", "spacy:ja", "nltk", "moses:en", "icu"]
}


def pieces(splitter, text):
    return [text[start:end] for start, end in get_pre_tokenizer(splitter).spans(text)]


@pytest.mark.parametrize(
    ("spec", "text", "expected"),
    [
        ("punctuation", "I don't wanna keep secrets.", "I don ' t wanna keep secrets ."),
        ("spacy:en", "He holds 199 seats in the U.K. parliament.", "He holds 199 seats in the U.K. parliament ."),
        ("nltk", "Do you like this? I don't", "Do you like this ? I do n't"),
        ("nltk", "Dr. Lee left. She ran.", "Dr. Lee left . She ran ."),
        ("nltk", "''Fine,'' she said, \"go\"", "'' Fine , '' she said , \" go \""),
        ("unicode", "It's 42 世界のカメラ!? 👩‍👩‍👧🇳🇴🇸🇪", "It ' s 4 2 世 界 のカメラ ! ? 👩‍👩‍👧 🇳🇴 🇸🇪"),
        ("unicode", "می‌خواهم မြန်မာစာ", "می‌خواهم မြန်မာစာ"),
        ("moses:en", "Dr. Lee didn't go... <b> a\x00b DOTMULTI.", "Dr. Lee didn 't go ... < b > a \x00 b DOTMULTI ."),
        ("moses:fr", "L'eau, c'est ça.", "L' eau , c' est ça ."),
        ("spacy:zh", "你好 世界", "你 好 世 界"),
        ("spacy:ja", "これはペンです。", "これ は ペン です 。"),
        ("icu", "你好世界。これはペンです", "你好 世界 。 これ は ペン です"),
        ("icu:th", "ฉันรักภาษาไทย", "ฉัน รัก ภาษา ไทย"),
        ("icu", "👩‍👩‍👧 𠮷 isn't 3.14 a.b", "👩‍👩‍👧 𠮷 isn't 3.14 a.b"),
        ("icu:en_US_POSIX", "3.14 a.b", "3.14 a . b"),
    ],
)
def test_known_splits(spec, text, expected):
    assert pieces(spec, text) == expected.split(" ")


@pytest.mark.parametrize("spec", ["unicode", "whitespace", "punctuation", "spacy:hi", "nltk", "icu"])
def test_indic_words_keep_their_marks(spec):
    assert pieces(spec, "नमस्ते दुनिया வணக்கம் உலகம்") == ["नमस्ते", "दुनिया", "வணக்கம்", "உலகம்"]


def span_f1(spans_of, corpus="ud_ewt/test.jsonl"):
    shared = total = 0
    for record in records(data(corpus)):
        gold, found = set(find_words(record["tokens"], record["text"])), set(spans_of(record["text"]))
        shared, total = shared + len(gold & found), total + len(gold) + len(found)
    return round(200 * shared / total, 2)


@pytest.mark.many_cases
@pytest.mark.parametrize(
    ("spec", "f1"), [("spacy:en", 97.48), ("nltk", 96.42), ("punctuation", 91.97), ("whitespace", 79.04)]
)
def test_agreement_with_gold_words(spec, f1):
    assert span_f1(SPLITTERS[spec].spans) == f1


def test_nltk_is_the_treebank_rules_wherever_it_sees_one_sentence():
    punkt = SPLITTERS["nltk"]._punkt
    assert span_f1(SPLITTERS["nltk"]._treebank.span_tokenize) == 96.45
    for record in records(data("ud_ewt/dev.jsonl")):
        if len(punkt.tokenize(text := record["text"])) == 1:
            assert SPLITTERS["nltk"].spans(text) == list(NLTKWordTokenizer().span_tokenize(text))


@pytest.mark.many_cases
@given(strategies.batches)
@pytest.mark.parametrize("spec", SPLITTERS)
def test_spans_hold_all_but_white_space_and_a_batch_splits_like_its_texts(spec, texts):
    alone = [pieces(SPLITTERS[spec], text) for text in texts]
    assert ["".join("".join(words).split()) for words in alone] == ["".join(text.split()) for text in texts]
    batch = TextBatch.of(texts)
    together = [batch.joined[start:end] for start, end in zip(*SPLITTERS[spec].split(batch), strict=True)]
    assert together == [word for words in alone for word in words if not word.isspace()]
    assert all(together)


@given(st.lists(st.sampled_from(strategies.AWKWARD)).map("".join))
def test_simple_splitters_equal_their_definitions(text):
    assert pieces("whitespace", text) == text.split()
    assert pieces("punctuation", text) == regex.findall(r"\w+|[^\s\w\x1c-\x1f]+", text)


@pytest.mark.parametrize("spec", SPLITTERS)
def test_settings_survive_json_and_pickle(spec):
    text = "Dr. Müller didn't go (yet) caf\udce9. 你好!"
    copies = [
        get_pre_tokenizer(json.loads(json.dumps(SPLITTERS[spec].to_dict()))),
        pickle.loads(pickle.dumps(SPLITTERS[spec])),
    ]
    assert [copy.spans(text) for copy in copies] == [SPLITTERS[spec].spans(text.replace("\udce9", "\ufffd"))] * 2


class LineSplitter(PreTokenizer):
    def __init__(self, name):
        self.name = name

    def split(self, batch):
        return split_each(batch, lambda text: find_words(text.splitlines(), text))


def test_a_new_built_in_needs_only_a_class_and_a_line_in_the_registry(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.BUILT_IN, "lines", LineSplitter)
    TrigramTokenizer(pre_tokenizer="lines").save_pretrained(tmp_path)
    tokenizer = pickle.loads(pickle.dumps(TrigramTokenizer.from_pretrained(tmp_path)))
    assert tokenizer.words("New York\nOslo") == ["New York", "\n", "Oslo"]


@pytest.mark.other_library
@pytest.mark.parametrize(("language", "corpus"), [("en", "eng"), ("de", "deu"), ("tr", "tur"), ("ru", "rus")])
def test_rebuilt_rules_split_like_spacy(language, corpus):
    nlp, splitter = spacy.blank(language), get_pre_tokenizer(f"spacy:{language}")
    for record in records(data(f"ud_pud/{corpus}.jsonl")):
        assert pieces(splitter, record["text"]) == [token.text for token in nlp(record["text"])]


def test_custom_spacy_rules_keep_their_flags_and_method():
    nlp = spacy.blank("en")
    nlp.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    nlp.tokenizer.token_match = re.compile(r"covid-[a-z]+", re.IGNORECASE).fullmatch
    nlp.tokenizer.url_match = None
    saved = json.loads(json.dumps(get_pre_tokenizer(nlp).to_dict()))
    assert pieces(saved, "gimme COVID-x covid-x-y") == ["gim", "me", "COVID-x", "covid", "-", "x", "-", "y"]


def test_a_special_case_may_hold_a_space():
    text = "Vivo en EE. UU. ahora."
    assert (
        pieces("spacy:es", text)
        == [token.text for token in spacy.blank("es")(text)]
        == ["Vivo", "en", "EE. UU.", "ahora", "."]
    )


def test_spacy_rules_that_are_code_are_refused():
    nlp = spacy.blank("en")
    nlp.tokenizer.token_match = lambda text: None
    with pytest.raises(ValueError, match="token_match is a function"):
        get_pre_tokenizer(nlp)
    nlp.tokenizer = lambda text: None
    with pytest.raises(ValueError, match="custom spaCy tokenizer"):
        get_pre_tokenizer(nlp)


def test_trained_punkt_data_is_used_and_saved(tmp_path, monkeypatch):
    folder = tmp_path / "tokenizers" / "punkt_tab" / "german"
    folder.mkdir(parents=True)
    files = {"abbrev_types.txt": "bzw", "collocations.tab": "##number##\tmai", "sent_starters.txt": "dann"}
    for name, content in (files | {"ortho_context.tab": "tee\t4"}).items():
        (folder / name).write_text(content)
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    saved = json.dumps(get_pre_tokenizer("nltk:de").to_dict())
    monkeypatch.setattr("nltk.data.path", [])
    assert pieces(json.loads(saved), "Am 1. Mai Kaffee bzw. Tee.") == ["Am", "1.", "Mai", "Kaffee", "bzw.", "Tee", "."]
    assert pieces("nltk", "Kaffee bzw. Tee.") == ["Kaffee", "bzw", ".", "Tee", "."]


def test_only_chunks_that_would_stall_spacy_are_cut():
    url = "https://example.org/" + "a-b/" * 50
    assert pieces("spacy:en", url) == [url]
    assert list(map(len, pieces("spacy:en", "a" * 2000))) == [128] * 15 + [80]
    assert len(pieces("spacy:en", "!" * 10_000)) == 10_000


def test_spacy_forgets_words_past_a_limit(monkeypatch):
    monkeypatch.setattr(spacy_rules, "MAX_CACHED_WORDS", 2000)
    splitter = get_pre_tokenizer("spacy:en")
    for start in range(0, 6000, 500):
        words = [f"w{number}" for number in range(start, start + 500)]
        assert pieces(splitter, " ".join(words)) == words
    assert len(splitter._tokenizer.vocab) <= 2500


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("spaCy", ValueError, "Unknown pre-tokenizer 'spaCy'. Use one of unicode"),
        ("spacy:", ValueError, "spacy:LANG"),
        ("spacy:klingon", ValueError, "no language 'klingon'"),
        ("spacy:th", ImportError, "pip install pythainlp"),
        ("icu:", ValueError, "names no locale"),
        ("icu:thai", ValueError, "such as icu:th"),
        ("moses:xx", ValueError, "Moses has no language 'xx'"),
        ("nltk:klingon", ValueError, "nltk.downloader punkt_tab"),
        (str.split, TypeError, "A pre-tokenizer is a name"),
        ({"name": "spacy:zh", "settings": {"segmenter": {"@tokenizers": "other.v1"}}}, ValueError, "spaCy's own"),
    ],
)
def test_bad_specs(spec, error, message):
    with pytest.raises(error, match=message):
        get_pre_tokenizer(spec)
