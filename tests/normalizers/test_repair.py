"""Offsets into repaired text. Each text is damaged a character at a time, so the right span of each is known."""

import random
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.normalizers import repair
from hf_tokplug.normalizers.repair import Repairer
from hf_tokplug.normalizers.rewriting import restore_offsets
from tests import strategies

REPAIRER = Repairer({})


def source_spans(texts):
    """The repaired texts, and for each of their characters its span in the original."""
    original = TextBatch.of(texts)
    repaired = REPAIRER.rewrite(original)
    indexes = [(row, index) for row, text in enumerate(repaired.texts) for index in range(len(text))]
    rows, starts = np.array(indexes, dtype=np.int64).reshape(-1, 2).T
    spans = iter(zip(*restore_offsets(REPAIRER, original, repaired, rows, starts, starts + 1), strict=True))
    return repaired.texts, [[next(spans) for _ in text] for text in repaired.texts]


def assert_each_character_finds_its_form(clean, forms):
    expected = list(pairwise(accumulate(map(len, forms), initial=0)))
    assert source_spans(["".join(forms)]) == ([clean], [expected])


def as_entity(character):
    return f"&#{ord(character)};"


def full_width(character):
    return "\u3000" if character == " " else chr(ord(character) + 0xFEE0)


def as_mojibake(character):
    return character.encode().decode("latin-1")


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        ("&lt;tt&gt;", ["&lt;", "t", "t", "&gt;"]),
        ("a&amp;amp;a", ["a", "&amp;amp;", "a"]),
        ("aÂ£5", ["a", "Â£", "5"]),
        ("ﬁn", ["ﬁ", "ﬁ", "n"]),
        ("e\u0301t", ["e\u0301", "t"]),
        ("a’\r\nb", ["a", "’", "\r\n", "b"]),
        ("\x1b[1mm\x1b[0m", ["m"]),
        ("a \x00 b", ["a", " ", " ", "b"]),
        ("\x00", []),
    ],
)
def test_known_sources(text, sources):
    _, [spans] = source_spans([text])
    assert [text[start:end] for start, end in spans] == sources


@given(st.lists(st.tuples(st.sampled_from("alt1 ,"), st.sampled_from([str, as_entity, full_width])), max_size=30))
def test_each_character_finds_its_form(choices):
    clean = "".join(character for character, _ in choices)
    assert_each_character_finds_its_form(clean, [damage(character) for character, damage in choices])


@pytest.mark.parametrize(
    ("letters", "damages"),
    [("ab ,", [str, as_entity, full_width]), ("привет мир,", [as_mojibake]), ("世界和平" * 5 + ",", [as_mojibake])],
)
def test_forms_are_found_far_beyond_one_window(letters, damages):
    generator = random.Random(0)
    clean = "".join(generator.choices(letters, k=3 * repair._WINDOW))
    assert_each_character_finds_its_form(clean, [generator.choice(damages)(character) for character in clean])


def test_a_text_is_found_again_after_windows_with_nothing_in_common():
    clean = "世界" * repair._WINDOW + " the end"
    assert_each_character_finds_its_form(clean, list(map(as_mojibake, clean)))


@given(strategies.batches)
def test_spans_are_in_order_inside_their_text_and_alike_in_any_batch(texts):
    _, spans_of_texts = source_spans(texts)
    for text, spans in zip(texts, spans_of_texts, strict=True):
        assert spans == sorted(spans) == source_spans([text])[1][0]
        assert all(0 <= start <= end <= len(text) for start, end in spans)


def test_an_empty_span_stays_empty_and_inside_its_text():
    original = TextBatch.of(["\x00", "&lt;a", ""])
    indexes = np.array([0, 0, 1, 2, 0])
    starts, ends = restore_offsets(
        REPAIRER, original, REPAIRER.rewrite(original), np.array([0, 1, 1, 1, 2]), indexes, indexes
    )
    assert starts.tolist() == ends.tolist() == [1, 0, 4, 5, 0]


def test_the_option_is_a_flag_or_settings():
    assert Repairer.from_option(False) is None
    assert Repairer.from_option(True).rewrite(TextBatch.of(["‘ﬁ’"])).texts == ["'fi'"]
    assert Repairer.from_option({"uncurl_quotes": False}).rewrite(TextBatch.of(["‘ﬁ’"])).texts == ["‘fi’"]
    with pytest.raises(TypeError, match="repair_text is True, False"):
        Repairer.from_option("yes")
