"""Custom spaCy patterns match what `re` matches, and cannot run for ever."""

import re

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import TrigramTokenizer, get_pre_tokenizer
from hf_tokplug.pretokenizers import bounded_regex, spacy_rules
from hf_tokplug.pretokenizers.bounded_regex import build_bounded_matcher

# On several of these the `regex` package, given the pattern itself, differs from `re`.
PATTERNS = [
    r"\w+",
    r"[^\W\d_]+?\b|\B\d",
    r"(?a)\w+\s",
    r"(?i)[a-k]+|(?-i:S)|[^i]",
    r"a{e<=1}|[:a:]{2}",
    r"(?x) (?P<letter> [ab] ) (?P=letter)  # twice [",
    r"(?<=a)\S(?!b)|(?<!\d)\D$",
    r"(?ms)^.|.$",
    r"(a)?(?(1)b|1)|(?>a|ab)1|b++b|\A.\Z",
]


@pytest.mark.parametrize("source", PATTERNS)
def test_it_matches_what_re_matches(source):
    pattern = re.compile(source)
    find_all = build_bounded_matcher(pattern, "finditer", "A rule")

    @given(st.text("aabAS1_ :\n\x1c²é\u0301\u200dıİ\u212a", min_size=1, max_size=8))
    def check(text):
        assert [match.span() for match in find_all(text)] == [match.span() for match in pattern.finditer(text)]

    check()


@pytest.mark.parametrize(
    ("rule", "method", "source"), [("token_match", "search", "(a+)+$"), ("infix_finditer", "finditer", "(a|aa)*$")]
)
def test_a_folder_with_an_exponential_pattern_stops_with_an_error(rule, method, source, tmp_path, monkeypatch):
    nlp = spacy.blank("xx")
    setattr(nlp.tokenizer, rule, getattr(re.compile(source), method))
    TrigramTokenizer(pre_tokenizer=nlp).save_pretrained(tmp_path)
    tokenizer = TrigramTokenizer.from_pretrained(tmp_path)
    monkeypatch.setattr(bounded_regex, "TIME_LIMIT", 0.05)
    with pytest.raises(ValueError, match=f"The spaCy rule {rule} took over 0.05 seconds"):
        tokenizer("a" * 1000 + "b")


@pytest.mark.parametrize("source", ["(a{9999}){9999}", "(" * 40 + "a" + ")+" * 40])
def test_a_pattern_that_would_fill_the_memory_is_refused(source):
    with pytest.raises(ValueError, match="too long to run safely"):
        build_bounded_matcher(re.compile(source), "search", "A rule")


def test_only_patterns_other_than_spacys_own_pay_for_the_limit_and_they_split_alike(monkeypatch):
    text = "Dr. Müller (see https://a.example.org/b?c=1) didn't pay $5.50, 3km-long re-runs... :) 12°C."
    direct = get_pre_tokenizer("spacy:en")
    expected = direct.spans(text)
    assert isinstance(direct._tokenizer.suffix_search.__self__, re.Pattern)
    monkeypatch.setattr(spacy_rules, "_describe_default_matchers", lambda language: {})  # as after an upgrade of spaCy
    assert get_pre_tokenizer("spacy:en").spans(text) == expected
