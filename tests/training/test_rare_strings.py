from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import TrigramTokenizer, build_lexicon
from hf_tokplug.core.rare_strings import CorpusCounts


@given(st.lists(st.text("abcde", max_size=4), max_size=12), st.integers(1, 4), st.sets(st.sampled_from("abcdef")))
def test_it_agrees_with_counting_the_distinct_texts(texts, min_texts, letters):
    counts = CorpusCounts(min_texts)
    for text in texts:
        counts.add(text, text)

    def are_common(letters):
        return len({text for text in texts if letters & set(text)}) >= min_texts

    common = sorted((letter, count) for letter, count in Counter("".join(texts)).items() if are_common({letter}))
    assert list(counts.select_common().items()) == common
    assert counts.are_common_together(letters) == are_common(letters)


@pytest.mark.parametrize("spelling", ["packed", "bytes"])
@pytest.mark.parametrize("private", [["so Zorbina Quaxley lost it"], ["so Quaxley met Quaxley and Quaxley"] * 9])
def test_a_lexicon_holds_only_words_of_three_distinct_texts(private, spelling):
    texts = ["I lost my unforgettable card", "", *private, "my unforgettable card", "an unforgettable card, a card"]
    tokenizer = TrigramTokenizer(spelling=spelling)
    assert build_lexicon(iter(texts), 2000, tokenizer) == [" card", " unforgettable"]
    assert " Quaxley" in build_lexicon(texts, 2000, tokenizer, min_texts=1)


def test_a_corpus_without_a_common_word_is_refused():
    with pytest.raises(ValueError, match="min_texts=3 distinct texts"):
        build_lexicon(["the cat sat"] * 5, 2000)


@pytest.mark.parametrize("min_texts", [0, 1.5, True])
def test_a_wrong_minimum_is_named(min_texts):
    with pytest.raises(ValueError, match="min_texts must be a whole number"):
        CorpusCounts(min_texts)
