from itertools import pairwise

import numpy as np
import regex
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import get_pre_tokenizer
from hf_tokplug.core.graphemes import cluster_starts, cuts_within
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.unicode_tables import lower_case_shifts
from tests.corpora import data, lines
from tests.strategies import AWKWARD


def edges_of(texts):
    batch = TextBatch.of(texts)
    return [*np.flatnonzero(cluster_starts(batch)).tolist(), len(batch.joined)]


def unicode_cases():
    """Each case of the Unicode Consortium's test file, as a text and its cluster edges."""
    rows = filter(None, (line.partition("#")[0].split() for line in lines(data("unicode/GraphemeBreakTest.txt"))))
    return [
        ("".join(chr(int(code, 16)) for code in row[1::2]), [i for i, sign in enumerate(row[::2]) if sign == "÷"])
        for row in rows
    ]


def test_clusters_are_those_of_the_standard():
    cases = unicode_cases()
    assert len(cases) > 700
    assert [edges_of([text]) for text, _ in cases] == [edges for _, edges in cases]


def test_the_unicode_splitter_never_cuts_a_cluster():
    for text, edges in unicode_cases():
        assert {edge for span in get_pre_tokenizer("unicode").spans(text) for edge in span} <= set(edges), ascii(text)


def test_each_emoji_sequence_is_one_word():
    rows = filter(
        None, (line.partition("#")[0].partition(";")[0].split() for line in lines(data("unicode/emoji-test.txt")))
    )
    emoji = ["".join(chr(int(code, 16)) for code in row) for row in rows]
    assert len(emoji) > 5000
    for sequence in emoji:
        end = 1 + len(sequence)
        assert get_pre_tokenizer("unicode").spans(f"!{sequence}b") == (
            [(0, end), (end, end + 1)]
            if regex.fullmatch(r"\p{Emoji_Modifier}", sequence)
            else [(0, 1), (1, end), (end, end + 1)]
        )


@given(st.lists(st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join), max_size=6))
def test_no_cluster_reaches_into_the_next_text(texts):
    lengths = [len(cluster) for text in texts for cluster in regex.findall(r"\X", text)]
    assert edges_of(texts) == np.cumsum([0, *lengths]).tolist()


def test_long_spans_are_cut_between_clusters_unless_one_is_too_long():
    text = "ne\u0301e\u0301e" + "\u0301" * 5
    cuts = cuts_within(TextBatch.of([text]), np.array([0]), np.array([len(text)]), 4).tolist()
    assert [text[a:b] for a, b in pairwise([0, *cuts, len(text)])] == [
        "ne\u0301",
        "e\u0301",
        "e" + "\u0301" * 3,
        "\u0301" * 2,
    ]


def test_lower_case_agrees_with_python_wherever_python_has_one():
    shifts = lower_case_shifts()
    capitals = [code for code in range(len(shifts)) if chr(code).lower() != chr(code)]
    assert [chr(code + shifts[code]) for code in capitals] == [chr(code).lower()[0] for code in capitals]
    assert shifts[-1] == shifts[ord("a")] == 0
