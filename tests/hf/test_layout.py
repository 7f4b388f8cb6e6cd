"""Templates, truncation, windows and padding, against the Rust library doing the same."""

import copy
from unittest.mock import patch

import pytest
from hypothesis import assume, given, settings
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
texts = st.text("abcdefgh", max_size=14)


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
@given(
    text=strategies.texts,
    side=st.sampled_from(["left", "right"]),
    options=st.fixed_dictionaries(
        {},
        optional=dict.fromkeys(
            ["add_special_tokens", "return_token_type_ids", "return_offsets_mapping"], st.booleans()
        ),
    ),
    max_length=st.none() | st.integers(3, 12),
)
def test_one_short_text_gets_the_fields_of_the_general_path(text, side, options, max_length):
    tokenizer = copy.copy(suite.shared("trigram-lexicon"))
    tokenizer.truncation_side = side
    if max_length is not None:
        options = options | {"truncation": True, "max_length": max_length}
    # Only the general path builds an `Output` during the call, so this shows that the two calls take different paths.
    with patch("hf_tokplug.hf.call.Output", wraps=Output) as build_output:
        alone = tokenizer(text, **options)
        assert build_output.call_count == 0
        batch = tokenizer([text], **options)
        assert build_output.call_count == 1
    assert alone.data == {name: rows[0] for name, rows in batch.items()}
    assert (alone[0].offsets, alone.word_ids()) == (batch[0].offsets, batch.word_ids())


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
