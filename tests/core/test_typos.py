import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import edit_distance

from hf_tokplug import add_typos
from hf_tokplug.core.typos import edit_once


@given(st.text("abcж", min_size=1, max_size=8), st.integers())
def test_a_typo_is_exactly_one_edit(word, seed):
    assert edit_distance(word, edit_once(word, random.Random(seed)), transpositions=True) == 1


def test_typos_are_seeded_and_hit_their_share_of_the_long_words():
    texts = ["the 12345 transfer"] * 2000
    typed = add_typos(texts, seed=1)
    assert typed == add_typos(texts, seed=1) != add_typos(texts, seed=2)
    assert all(text.startswith("the 12345 ") for text in typed)
    assert sum(text != texts[0] for text in typed) / len(texts) == pytest.approx(0.3, abs=0.03)


def test_real_misspellings_keep_the_words_case():
    assert add_typos(["Their THEIR card"], rate=1, misspellings={"their": ["thier"]}) == ["Thier THIER card"]
