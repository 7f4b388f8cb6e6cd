"""Templates, truncation, windows and padding, against the Rust library doing the same."""

import copy
import pickle
from unittest.mock import patch

import pytest
import torch
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from hf_tokplug import HashCharTokenizer, SubwordTokenizer
from hf_tokplug.batching.output import Output
from tests import strategies, suite


def rust_tokenizer():
    vocabulary = {token: index for index, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *"abcdefgh _<>"])}
    backend = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Split("", "isolated")
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]")


SOURCE = rust_tokenizer()
WRAPPED = SubwordTokenizer.wrap(SOURCE)
ALL_FIELDS = dict.fromkeys(
    ["return_offsets_mapping", "return_special_tokens_mask", "return_token_type_ids", "return_length"], True
)
SWITCHES = [*sorted(ALL_FIELDS.keys() - {"return_length"}), "add_special_tokens", "is_split_into_words"]
texts = st.text("abcdefgh", max_size=14)


def fields_of(row):
    masks = row.attention_mask, row.special_tokens_mask
    return row.ids, row.tokens, row.type_ids, row.offsets, row.word_ids, row.sequence_ids, row.n_sequences, masks


@settings(max_examples=600)
@given(
    samples=st.lists(texts, min_size=1, max_size=3) | st.lists(st.tuples(texts, texts), min_size=1, max_size=3),
    side=st.sampled_from(["left", "right"]),
    options=st.fixed_dictionaries(
        {
            "truncation": st.sampled_from([False, "longest_first", "only_first", "only_second"]),
            "max_length": st.sampled_from([10, 12, 14]),
            "stride": st.integers(0, 2),
            "padding": st.sampled_from([False, "longest", "max_length"]),
            "padding_side": st.sampled_from(["left", "right"]),
            "pad_to_multiple_of": st.sampled_from([None, 2]),
            "return_overflowing_tokens": st.booleans(),
            "add_special_tokens": st.booleans(),
        }
    ),
)
def test_every_field_equals_the_rust_librarys(samples, side, options):
    SOURCE.truncation_side = WRAPPED.truncation_side = side
    try:
        ours = WRAPPED(samples, **options, **ALL_FIELDS)
    except ValueError as error:
        assume("stride" not in str(error))  # there Rust panics
        with pytest.raises(Exception, match="Truncation error"):
            SOURCE(samples, **options | {"stride": 0})  # or its threads may first panic on another sample
        return
    options["stride"] *= options["return_overflowing_tokens"]
    theirs = SOURCE(samples, **options, **ALL_FIELDS)
    assert ours.data == theirs.data
    for row in range(len(ours["input_ids"])):
        assert (ours.tokens(row), ours.word_ids(row)) == (theirs.tokens(row), theirs.word_ids(row))


@settings(max_examples=200)
@example(text=" a [SEP]  b ", side="right", options={}, max_length=None)  # a call without options has a path of its own
@given(
    text=strategies.texts,
    side=st.sampled_from(["left", "right"]),
    options=st.dictionaries(st.sampled_from(SWITCHES), st.booleans()),
    max_length=st.none() | st.integers(3, 12),
)
def test_one_short_text_gets_the_fields_of_the_general_path(text, side, options, max_length):
    tokenizer = copy.copy(suite.shared("trigram-lexicon"))
    tokenizer.truncation_side = side
    if options.get("is_split_into_words"):
        text = text.split(" ")
    if max_length is not None:
        options = options | {"truncation": True, "max_length": max_length}
    # Only the general path builds an `Output` during the call, so this shows that the two calls take different paths.
    with patch("hf_tokplug.hf.call.Output", wraps=Output) as build_output:
        alone = tokenizer(text, **options)
        assert build_output.call_count == 0
        batch = tokenizer([text], **options)
        assert build_output.call_count == 1
    assert alone.data == {name: rows[0] for name, rows in batch.items()}
    assert fields_of(alone[0]) == fields_of(batch[0])


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("options", [{}, {"stride": 1}, {"padding": "max_length"}, {"text_pair": "hgfedcba"}])
def test_a_row_has_the_overflow_of_the_rust_librarys(side, options):
    SOURCE.truncation_side = WRAPPED.truncation_side = side
    rows = [one("abcdefghabc", truncation=True, max_length=7, **options)[0] for one in (WRAPPED, SOURCE)]
    ours, theirs = ([(one.ids, one.offsets, one.attention_mask) for one in row.overflowing] for row in rows)
    assert ours == theirs != []
    assert WRAPPED("abc", truncation=True, max_length=7)[0].overflowing == []
    with pytest.raises(ValueError, match="keeps no overflow"):
        _ = copy.deepcopy(rows[0]).overflowing


@pytest.mark.parametrize("texts", ["a b", [], ["", "an unforgettable day " * 50, ("a", "b c")]])
def test_rows_survive_pickling_together_and_alone(texts):
    encoding = suite.shared("trigram")(texts, padding=True)
    expected = list(map(fields_of, encoding.encodings))
    restored = pickle.loads(pickle.dumps(encoding)).encodings
    assert list(map(fields_of, restored)) == expected
    for rows in (encoding.encodings, restored):
        assert [fields_of(copy.deepcopy(row)) for row in rows] == expected


@pytest.mark.parametrize("texts", ["abc", ["abc", "def"]])
def test_tensors_are_on_torchs_default_device(texts):
    with torch.device("meta"):
        ours, theirs = (tokenizer(texts, return_tensors="pt")["input_ids"] for tokenizer in (WRAPPED, SOURCE))
    assert ours.device == theirs.device == torch.device("meta")


def test_lookups_equal_the_rust_librarys():
    ours, theirs = (tokenizer("abc", "de", padding="max_length", max_length=10)[0] for tokenizer in (WRAPPED, SOURCE))
    assert (ours.n_sequences, ours.sequence_ids, len(ours)) == (2, theirs.sequence_ids, 10)
    for index in range(11):
        for method in ("token_to_sequence", "token_to_word", "token_to_chars"):
            assert getattr(ours, method)(index) == getattr(theirs, method)(index)
        for method in ("word_to_tokens", "word_to_chars", "char_to_token", "char_to_word"):
            assert [getattr(ours, method)(index, n) for n in (0, 1)] == [
                getattr(theirs, method)(index, n) for n in (0, 1)
            ]


@settings(max_examples=300)
@given(
    st.text("ab _<>", max_size=14),
    st.fixed_dictionaries(dict.fromkeys(["lstrip", "rstrip", "single_word"], st.booleans())),
)
def test_added_tokens_match_as_in_the_rust_library(text, options):
    ours, theirs = HashCharTokenizer(), rust_tokenizer()
    for tokenizer in (ours, theirs):
        tokenizer.add_tokens([AddedToken("ab", **options), AddedToken("aba", **options), "<>"])
    assert ours.tokenize(text) == theirs.convert_ids_to_tokens(theirs.encode(text, add_special_tokens=False))


def test_too_short_a_limit_is_refused():
    with pytest.raises(ValueError, match="max_length=1 cannot hold the 2 special tokens"):
        WRAPPED("abc", truncation=True, max_length=1)
