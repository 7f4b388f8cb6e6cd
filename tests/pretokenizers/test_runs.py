"""The compiled splitters and packer against their slow twins, a whole batch at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_tokplug import TrigramTokenizer, get_pre_tokenizer
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.pretokenizers.pieces import piece_starts
from tests.engines.hashed.twins import pack
from tests.pretokenizers import twins
from tests.strategies import AWKWARD

NAMES = ["unicode", "whitespace", "punctuation"]
# The twins ask `regex` for clusters, whose Unicode version may differ from ours on rare characters.
batches = st.lists(st.lists(st.sampled_from(AWKWARD), max_size=16).map("".join), max_size=4)


@pytest.mark.many_cases
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=300)
@given(batches)
def test_spans_equal_their_twin(name, texts):
    batch = TextBatch.of(texts)
    expected = [
        (origin + start, origin + end)
        for origin, text in zip(batch.bounds, texts, strict=False)
        for start, end in twins.spans(name, text)
    ]
    assert list(zip(*get_pre_tokenizer(name).split(batch), strict=True)) == expected


@pytest.mark.many_cases
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("limit", [1, 2, 5, 32])
def test_ids_equal_their_twin(name, limit):
    tokenizer = TrigramTokenizer(pre_tokenizer=name, max_word_length=limit)

    @settings(max_examples=150)
    @given(batches.filter(len))
    def check(texts):
        expected = [[index for word in twins.words(name, text, limit) for index in pack(*word)] for text in texts]
        assert tokenizer(texts, add_special_tokens=False)["input_ids"] == expected

    check()


@given(batches, st.lists(st.tuples(st.integers(-5, 60), st.integers(-5, 60)), max_size=8), st.integers(1, 9))
def test_pieces_stay_inside_the_batch_whatever_the_spans(texts, spans, limit):
    batch = TextBatch.of(texts)
    starts, ends = np.array(spans, dtype=np.int64).reshape(-1, 2).T

    class Splitter(PreTokenizer):
        def split(self, batch):
            return starts, ends

    try:
        marks = piece_starts(batch, Splitter(), limit)
    except IndexError:
        assert not all(0 <= edge <= len(batch.joined) for span in spans for edge in span)
        return
    pieces = [*np.flatnonzero(marks), len(marks)]
    assert (pieces[0], pieces[-1]) == (0, len(batch.joined))
    assert set(batch.bounds) <= set(pieces)
    assert set(np.diff(pieces)) <= set(range(1, limit + 1))
