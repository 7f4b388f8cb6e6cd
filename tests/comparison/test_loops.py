"""Each compiled loop of a comparison against a slow, obvious twin."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug.comparison.counting.loops import count_split_words, rank_words
from hf_tokplug.core.mixing import mix
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.character_classes import WhitespaceSplitter

edges = st.lists(st.integers(0, 30), unique=True).map(sorted)


def columns(spans):
    return np.array(spans, dtype=np.int64).reshape(-1, 2).T


@given(st.lists(st.text("aé𐐀1.", min_size=1, max_size=8)))
def test_ranks_of_words(words):
    def rank(word):
        state = np.array([len(word)])
        for letter in word[:3] + word[-2:]:
            state = mix(state + ord(letter), 0)
        return state[0]

    batch = TextBatch.of([" ".join(words)])
    indices, ranks = rank_words(batch, *WhitespaceSplitter().split(batch), 4, 6)
    expected = [(index, rank(word)) for index, word in enumerate(words) if 4 <= len(word) <= 6 and word[0].isalpha()]
    assert list(zip(indices, ranks, strict=True)) == expected


@given(edges, edges, st.integers(1, 2))
def test_split_words(word_edges, position_edges, copies):
    words = list(pairwise(word_edges))[::2]
    positions = sorted(list(pairwise(position_edges)) * copies)  # the bytes of a character share its span
    overlaps = [
        sum(start < word_end and word_start < end for start, end in positions) for word_start, word_end in words
    ]
    assert count_split_words(*columns(words), *columns(positions)) == sum(count > 1 for count in overlaps)


@pytest.mark.parametrize("span", [(-1, 2), (0, 5)])
def test_a_span_outside_the_values_is_refused(span):
    with pytest.raises(IndexError, match="outside"):
        rank_words(TextBatch.of(["word"]), *columns([span]), 3, 9)
