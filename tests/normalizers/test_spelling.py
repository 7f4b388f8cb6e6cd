import re
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from hf_tokplug import add_typos, read_corpus
from hf_tokplug.normalizers.spelling import corrector
from hf_tokplug.normalizers.spelling.candidates import CandidateFinder
from hf_tokplug.normalizers.spelling.corrector import Corrector
from hf_tokplug.normalizers.spelling.word_counts import WordCounts
from tests import strategies
from tests.corpora import data

COMMON = ["What is my card limit?", "My card was declined.", "I use zorbix for my card.", "my card is lost"]
OWN = [f"{number}. {text}" for number in range(400) for text in COMMON] + ["a typo in the trasnfer"] * 5


@pytest.fixture(scope="module")
def own():
    return Corrector(WordCounts.learn(OWN, further_words=["favorite"]))


@pytest.fixture(scope="module")
def general():
    return Corrector(WordCounts.learn([], further_words=[]))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("I recieved the (paymnet), thanks!", "I received the (payment), thanks!"),
        ("it is\tdefinately  here\r\nand wrking", "it is\tdefinitely  here\r\nand working"),
        ("the acomodation was fine", "the accommodation was fine"),  # two edits
        ("the trasnfer is late", "the transfer is late"),  # one text does not make it a word
        ("I use zorbxi for that", "I use zorbix for that"),
        ("my cad is lost", "my card is lost"),  # a real word, but the texts have "my card is"
        ("Whta is it? Whta is that", "What is it? What is that"),
        ("run `tokplug shwo` and chekc it", "run `tokplug shwo` and check it"),
        ("x = recieve(y)\nwe recieve it", "x = recieve(y)\nwe receive it"),
    ],
)
def test_typos_are_corrected(own, written, meant):
    assert own.correct(written) == meant


@pytest.mark.parametrize(
    "text",
    [
        "He is a cad and my favorite",
        "I couldnt go, thats all",
        "Ask Jonh Smtih or McDonlad about the RECIEPT. Whta Jones knows.",
        "order 12abc, reciept2 and 3rd",
        "see https://exmaple.org/recieve, exmaple.org or jonh@exmaple.org",
        "import numpy",
        "    elif json:\n\treturn params",
        "Ask Mr. Whta is here. Whta, please call.",
        "def recieve(paymnet):\n    retrun_value = paymnet\n$ grep recieve",
        "```\nwe recieve it\n```",
        "привет мирр, 你好, naïvve cafée",
        "Wir haben das nicht gewusst und sind dann nach Hause gegangen",
        "z" * 10_000,
    ],
)
def test_what_is_left_alone(own, text):
    assert own.correct(text) == text


@pytest.mark.parametrize("name", ["ozempic", "spotify", "venmo", "zelle", "wegovy", "revolut", "anika"])
def test_a_name_in_lower_case_is_not_taken_for_a_rare_word(own, general, name):
    text = f"i paid for it with {name} today"
    assert (own.correct(text), general.correct(text)) == (text, text)


def test_counts_that_were_saved_before_correct_as_they_did_also_after_saving_again(general):
    saved = {name: value for name, value in general.counts.to_dict().items() if name != "unknown_by_length"}
    saved_again = WordCounts.from_dict(saved).to_dict()
    assert Corrector(WordCounts.from_dict(saved_again)).correct("pay with venmo") == "pay with venom"


def test_the_users_texts_decide_between_words(own, general):
    assert (own.correct("my limitd"), general.correct("my limitd")) == ("my limit", "my limited")


@given(st.lists(strategies.texts | st.sampled_from(["recieve", "Whta is", " ", "teh cad", "`"])).map("".join))
def test_only_letters_change_and_the_cache_changes_nothing(own, text):
    corrected = own.correct(text)
    assert re.sub("[A-Za-z]+", "x", corrected) == re.sub("[A-Za-z]+", "x", text)
    assert own.correct(text) == corrected
    assert tuple(map(sum, zip(*own.align(text, corrected), strict=True))) == (len(text), len(corrected))


@given(st.text(ascii_lowercase, min_size=3, max_size=4))
def test_candidates_are_the_words_one_edit_away(written):
    words = dict.fromkeys(("cat", "act", "cart", "at", "cast", "tact", "aaa", "aaaa", "aab", "abab"), 9)
    found = CandidateFinder(WordCounts(words, {}, {})).find(written)
    near = set() if written in words else {word for word in words if OSA.distance(word, written) == 1}
    assert {word for word, _ in found} == near


def test_the_cache_is_bounded(own, monkeypatch):
    monkeypatch.setattr(corrector, "MAX_CACHED_CHUNKS", 50)
    small = Corrector(own.counts)
    assert small.correct(" ".join(map(str, range(500))) + " to recieve").endswith("499 to receive")
    assert 0 < len(small._correct_chunks) + len(small._typo_by_chunk) <= 50


def share_changed(texts, others):
    pairs = [
        pair for one, other in zip(texts, others, strict=True) for pair in zip(one.split(), other.split(), strict=True)
    ]
    return sum(first != second for first, second in pairs) / len(pairs)


@pytest.mark.slow
def test_on_real_text():
    correct = Corrector(WordCounts.learn(read_corpus(data("banking77/train.csv")).texts(), [])).correct
    queries = list(read_corpus(data("banking77/test.csv")).texts())
    misspelt = add_typos(queries, seed=1)
    assert share_changed(queries, list(map(correct, misspelt))) < 0.2 * share_changed(queries, misspelt)
    for language in ("eng", "deu", "fin"):
        news = list(read_corpus(data(f"ud_pud/{language}.jsonl")).texts())[:400]
        assert share_changed(news, list(map(correct, news))) < 0.003
