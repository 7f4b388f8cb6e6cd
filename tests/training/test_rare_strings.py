from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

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


@pytest.mark.parametrize("min_texts", [0, 1.5, True])
def test_a_wrong_minimum_is_named(min_texts):
    with pytest.raises(ValueError, match="min_texts must be a whole number"):
        CorpusCounts(min_texts)
