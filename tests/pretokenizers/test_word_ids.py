"""Word ids index the tokens that the pre-tokenizer's library gives for the user's own text."""

from functools import cache

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer
from sacremoses import MosesTokenizer
from spacy.language import Language
from spacy.util import compile_infix_regex

from hf_tokplug import SubwordTokenizer, get_pre_tokenizer
from tests import suite

PARTS = ["Hi", "paid", "don't", "(it)", ".", " ", " ", "  ", "\n", "\t", "\xa0", "[MASK]", "<mask>", "New York", "世界"]
texts = st.lists(st.sampled_from(PARTS), max_size=10).map("".join)
blank = cache(spacy.blank)
get_splitter = cache(lambda language: get_pre_tokenizer(f"spacy:{language}"))


def check_word_ids(tokenizer, texts, tokenize):
    """Each token's word is the one of the library that holds the token's first visible character."""
    batch = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
    for row, text in enumerate(texts):
        word_of_visible = [index for index, word in enumerate(tokenize(text)) for _ in "".join(word.split())]
        for word_id, (start, end) in zip(batch.word_ids(row), batch["offset_mapping"][row], strict=True):
            if text[start:end].strip():
                assert word_id == word_of_visible[len("".join(text[:start].split()))]


def test_a_word_after_two_spaces_has_its_index_in_the_doc():
    encoding = SubwordTokenizer.wrap(suite.wordpiece(), "spacy:en")("Hi.  I paid")
    assert encoding.char_to_word(len("Hi.  ")) == 3
    assert blank("en")("Hi.  I paid")[3].text == "I"


@pytest.mark.many_cases
@pytest.mark.parametrize("language", ["en", "es", "zh", "ja"])
@given(text=texts)
def test_spans_are_the_tokens_of_the_doc(language, text):
    spans = get_splitter(language).spans(text)
    assert [text[start:end].strip() for start, end in spans] == [token.text.strip() for token in blank(language)(text)]


@pytest.mark.parametrize("source", [suite.wordpiece, suite.byte_bpe, suite.sentencepiece_processor])
def test_word_ids_index_the_doc_also_around_added_tokens(source):
    tokenizer = SubwordTokenizer.wrap(source(), get_splitter("en"))
    tokenizer.add_tokens(["New York"])

    @given(st.lists(texts, min_size=1, max_size=3))
    def check(batch):
        check_word_ids(tokenizer, batch, lambda text: [token.text for token in blank("en")(text)])

    check()


@pytest.mark.parametrize(
    ("spec", "tokenize"),
    [
        ("whitespace", str.split),
        ("nltk", NLTKWordTokenizer().tokenize),
        ("moses:en", lambda text: MosesTokenizer("en").tokenize(text, escape=False)),
    ],
)
@pytest.mark.parametrize("repair_text", [False, True])
def test_word_ids_index_the_tokens_of_other_libraries(spec, tokenize, repair_text):
    tokenizer = SubwordTokenizer.wrap(suite.wordpiece(), spec, repair_text=repair_text)
    tokenizer.add_tokens(["New York", "zorb"])
    check_word_ids(tokenizer, [" In New York\n I  don't [MASK] fish &amp; chips", "a zorbix[SEP]paid it"], tokenize)


def test_custom_rules_may_split_white_space():
    nlp = spacy.blank("en")
    nlp.tokenizer.infix_finditer = compile_infix_regex([*nlp.Defaults.infixes, r"\n"]).finditer
    text = "a\n\n\nb"
    assert get_pre_tokenizer(nlp).spans(text) == [(token.idx, token.idx + len(token)) for token in nlp(text)]
    assert len(nlp(text)) > 3


@Language.component("merge_all_without_saying_so")
def merge_all(doc):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:])
    return doc


@pytest.mark.parametrize("component", ["merge_entities", "token_splitter", "merge_all_without_saying_so"])
def test_a_pipeline_that_may_change_tokens_is_refused_with_a_remedy_that_works(component):
    nlp = spacy.blank("en")
    for name in ("sentencizer", "entity_ruler", "ner", component):
        nlp.add_pipe(name)
    with pytest.raises(ValueError, match=rf"nlp.select_pipes\(disable=\['{component}'\]\)"):
        get_pre_tokenizer(nlp)
    with nlp.select_pipes(disable=[component]):
        assert get_pre_tokenizer(nlp).spans("New York") == [(0, 3), (4, 8)]
