"""TrigramVectorizer against scikit-learn's own n-grams, and inside scikit-learn's tools."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks

from hf_tokplug import TrigramVectorizer, get_pre_tokenizer
from tests import strategies, suite
from tests.engines.hashed.twins import splitmix
from tests.processes import python

TEXTS = ["my mastercard", "a new mastercard", "mastercard lost", "the mortgage", "my mortgage rate", "a mortgage"]
LABELS = ["card"] * 3 + ["loan"] * 3
MISSPELLED = ["MASTERCRAD", "morgage"]


def list_rows(matrix):
    return [dict(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in matrix]


def count_buckets_slowly(text, n_features, ngram_range):
    counts = Counter()
    for start, end in get_pre_tokenizer("punctuation").spans(text):
        symbols = [0x110000, *map(ord, text[start:end].casefold()), 0x110000]
        for n in range(min(ngram_range[0], len(symbols)), ngram_range[1] + 1):
            for first in range(len(symbols) - n + 1):
                bits = 0
                for symbol in symbols[first : first + n]:
                    bits = splitmix(symbol, bits)
                counts[(bits >> 32) * n_features >> 32] += 1
    return counts


@given(st.lists(strategies.texts, max_size=4), st.sampled_from([1, 7, 2**31 - 1]), st.integers(1, 5), st.integers(0, 2))
def test_counts_equal_their_twin(texts, n_features, shortest, more):
    ngram_range = (shortest, shortest + more)
    matrix = TrigramVectorizer(n_features=n_features, ngram_range=ngram_range).transform(texts)
    valid = [text.encode("utf-32-le", "surrogatepass").decode("utf-32-le", "replace") for text in texts]
    assert matrix.shape == (len(texts), n_features)
    assert list_rows(matrix) == [count_buckets_slowly(text, n_features, ngram_range) for text in valid]


@pytest.mark.parametrize("ngram_range", [(2, 3), (4, 6)])
def test_without_collisions_texts_are_as_similar_as_under_char_wb(ngram_range):
    texts = suite.CORPUS[:40]
    settings = {"ngram_range": ngram_range, "lowercase": False}
    ours = TrigramVectorizer(n_features=2**31 - 1, pre_tokenizer="whitespace", **settings).transform(texts).tocoo()
    used_columns = np.unique(ours.col, return_inverse=True)[1]
    ours = type(ours)((ours.data, (ours.row, used_columns)))
    theirs = CountVectorizer(analyzer="char_wb", **settings).fit_transform(texts)
    assert np.array_equal((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray())


@pytest.mark.parametrize("texts", [["error 404", "error 440"], ["上海", "海上"], ["7", "8"]])
@pytest.mark.parametrize("ngram_range", [(2, 3), (5, 6)])
def test_numbers_chinese_and_short_words_are_told_apart(texts, ngram_range):
    first, second = list_rows(TrigramVectorizer(ngram_range=ngram_range).transform(texts))
    assert {} != first != second != {}


def test_the_pre_tokenizer_sees_the_text_as_it_is_written():
    """spaCy keeps the full stop in "Mr.", but not in "mr."."""
    texts = ["Straße Mr. X", "ﬁne Dr. Y"]
    as_split_by_spacy = TrigramVectorizer(pre_tokenizer="whitespace").transform(["strasse mr. x", "fine dr. y"])
    assert list_rows(TrigramVectorizer(pre_tokenizer="spacy:en").transform(texts)) == list_rows(as_split_by_spacy)


def test_a_stream_of_several_batches_gives_each_text_its_own_sorted_row():
    texts = [f"{'word ' * 2000}{number}" for number in range(60)]
    matrix = TrigramVectorizer().fit_transform(iter(texts))
    assert list_rows(matrix) == [list_rows(TrigramVectorizer().transform([text]))[0] for text in texts]
    assert all((np.diff(row.indices) > 0).all() for row in matrix)


@pytest.mark.parametrize("text", ["Where is my card?", "die Straße", "ο λόγος"])
def test_capitals_are_ignored_unless_they_are_asked_for(text):
    as_written, in_capitals = list_rows(TrigramVectorizer().transform([text, text.upper()]))
    assert as_written == in_capitals
    as_written, in_capitals = list_rows(TrigramVectorizer(lowercase=False).transform([text, text.upper()]))
    assert as_written != in_capitals


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_the_estimator_checks_that_need_no_numeric_input(check):
    getattr(estimator_checks, check)("TrigramVectorizer", TrigramVectorizer())


def test_a_grid_search_over_a_pipeline_survives_pickling():
    pipeline = make_pipeline(TrigramVectorizer(), TfidfTransformer(), LinearSVC())
    grid = {"trigramvectorizer__n_features": [1, 512]}
    search = pickle.loads(pickle.dumps(GridSearchCV(pipeline, grid, cv=3).fit(TEXTS, LABELS)))
    assert search.best_params_ == {"trigramvectorizer__n_features": 512}
    assert search.predict(MISSPELLED).tolist() == ["card", "loan"]


def test_partial_fit_loop():
    vectorizer = TrigramVectorizer(pre_tokenizer=get_pre_tokenizer("unicode"))
    model = SGDClassifier(random_state=0)
    for text, label in zip(TEXTS, LABELS, strict=True):
        model.partial_fit(vectorizer.partial_fit([text]).transform([text]), [label], classes=["card", "loan"])
    assert model.predict(vectorizer.transform(MISSPELLED)).tolist() == ["card", "loan"]


def test_a_column_of_a_data_frame_is_read_and_the_whole_frame_is_refused():
    frame = pd.DataFrame({"text": TEXTS, "label": LABELS})
    columns = make_column_transformer((TrigramVectorizer(), "text"))
    assert list_rows(columns.fit_transform(frame)) == list_rows(TrigramVectorizer().transform(TEXTS))
    for table in (frame[["text"]], {"text": TEXTS}):
        with pytest.raises(TypeError, match="Select the column"):
            TrigramVectorizer().transform(table)


@pytest.mark.parametrize(("texts", "message"), [("one text", "Put it in a list"), (["a", float("nan")], "not float")])
def test_what_is_not_several_texts_is_refused(texts, message):
    with pytest.raises(TypeError, match=message):
        TrigramVectorizer().transform(texts)


@pytest.mark.parametrize(
    "setting",
    [{"n_features": 0}, {"ngram_range": 3}, {"ngram_range": (3, 2)}, {"ngram_range": (0, 2)}, {"lowercase": "no"}],
)
@pytest.mark.parametrize("method", ["fit", "transform"])
def test_a_bad_setting_is_named(setting, method):
    with pytest.raises(ValueError, match=min(setting)):
        getattr(TrigramVectorizer(**setting), method)(TEXTS)


@pytest.mark.slow
def test_neither_torch_nor_transformers_is_imported():
    program = """
import sys
from hf_tokplug import TrigramVectorizer
TrigramVectorizer().transform(["a text"])
print([name for name in ("torch", "transformers") if name in sys.modules])
"""
    assert python(program) == []
