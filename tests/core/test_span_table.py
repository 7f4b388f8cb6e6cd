"""The compiled hash table over spans, against Python's own dict."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug.core.ragged import flatten
from hf_tokplug.core.span_table import count_distinct_spans, index_rows


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@given(data=st.data())
def test_distinct_spans_are_counted_in_order_of_appearance(dtype, data):
    limits = np.iinfo(dtype)
    values = st.sampled_from([0, 1, 2, -1, limits.max // 2 + 1, limits.max, limits.min])
    rows = data.draw(st.lists(st.lists(values, max_size=3), max_size=60))
    joined, bounds = flatten(rows)
    firsts, counts = count_distinct_spans(joined.astype(dtype), bounds[:-1], bounds[1:])
    expected = [(rows.index(list(row)), count) for row, count in Counter(map(tuple, rows)).items()]
    assert list(zip(firsts, counts, strict=True)) == expected


@pytest.mark.parametrize("size", [1, 2, 3, 4, 1023, 1024])
def test_a_table_holds_as_many_keys_as_there_are_spans(size):
    values = np.arange(size)
    firsts, counts = count_distinct_spans(values, values, values + 1)
    assert (firsts.tolist(), counts.tolist()) == (list(range(size)), [1] * size)


@pytest.mark.parametrize(("start", "end"), [(-1, 2), (0, 5)])
def test_a_span_outside_the_values_is_refused(start, end):
    with pytest.raises(IndexError, match="outside"):
        count_distinct_spans(np.arange(4), np.array([start]), np.array([end]))


def test_a_repeated_row_is_refused_because_it_would_shift_the_numbers_of_later_rows():
    with pytest.raises(ValueError, match="Row 2 repeats"):
        index_rows(*flatten([[1, 2], [3], [1, 2]]))
