from functools import cache

import pytest
from hypothesis import example, given
from transformers import AutoTokenizer

from hf_tokplug import train_tokenizer
from tests import strategies, suite
from tests.training.test_train import ENGLISH, exported

pytestmark = pytest.mark.filterwarnings("ignore:This corpus supports")
every_algorithm = pytest.mark.parametrize("algorithm", ["unigram", "sentencepiece-bpe", "sentencepiece-unigram"])


@cache
def trained(algorithm, pre_tokenizer):
    return train_tokenizer(algorithm, [*ENGLISH, "<0x41> " * 50], 400, pre_tokenizer, byte_fallback=True)


def round_trip(tokenizer, text):
    return tokenizer.decode(suite.plain_ids(tokenizer, text))


@every_algorithm
def test_an_unseen_character_is_encoded_in_bytes_also_after_saving(algorithm, tmp_path):
    trained(algorithm, None).save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    encoding = tokenizer("the é", add_special_tokens=False, return_offsets_mapping=True)
    assert encoding.tokens()[-2:] == ["<0xC3>", "<0xA9>"]
    assert encoding["offset_mapping"][-1] == (4, 5)
    assert tokenizer.convert_tokens_to_string(encoding.tokens()) == "the é"
    assert len(tokenizer) == len(tokenizer.get_vocab()) == 400
    assert tokenizer.convert_ids_to_tokens([4, 5, 260]) == ["[MASK]", "<0x00>", "<0xFF>"]


@every_algorithm
@pytest.mark.parametrize("pre_tokenizer", [None, "whitespace"])
@given(text=strategies.texts)
@example(text="<0x41> <0xe9>\t\x00\u2585")
def test_any_text_comes_back(algorithm, pre_tokenizer, text):
    assert round_trip(trained(algorithm, pre_tokenizer), text) == text.replace("▁", " ")


@every_algorithm
def test_what_the_alphabet_lacks_comes_back_even_a_space(algorithm):
    tokenizer = train_tokenizer(algorithm, ["ababc"] * 3, 270, exact_size=False, max_alphabet=2, byte_fallback=True)
    assert tokenizer.tokenize("c") == ["<0x63>"]
    assert round_trip(tokenizer, "a c <0x41>\n") == "a c <0x41>\n"


@every_algorithm
@pytest.mark.parametrize(
    ("text", "kept", "expected"), [("the 東京港", slice(-1), "the 東京"), ("🙂é<0x41>", slice(1, None), "é<0x41>")]
)
def test_a_cut_character_spares_its_neighbours(algorithm, text, kept, expected):
    tokenizer = trained(algorithm, None)
    ids = suite.plain_ids(tokenizer, text)[kept]
    by_tokens = tokenizer.convert_tokens_to_string(tokenizer.convert_ids_to_tokens(ids))
    assert tokenizer.batch_decode([ids, ids]) == [by_tokens, by_tokens]
    assert "\ufffd" in by_tokens
    assert by_tokens.strip("\ufffd") == expected


@every_algorithm
def test_the_bytes_count_towards_the_size(algorithm):
    with pytest.raises(ValueError, match="259 base symbols and 5 special tokens need at least 264"):
        train_tokenizer(algorithm, ["a b"], 263, byte_fallback=True)
    assert len(train_tokenizer(algorithm, ["a b"], 264, byte_fallback=True)) == 264


def test_an_export_falls_back_too(tmp_path):
    text = "café <0x41> 世界"
    tokenizer = trained("unigram", "whitespace")
    plain = exported(tokenizer, tmp_path)
    assert plain.encode(text).ids == tokenizer.encode(text)
    assert plain.decode(tokenizer.encode(text)) == text


def test_byte_bpe_has_no_need_of_it():
    with_it, without = (train_tokenizer("byte-bpe", ENGLISH, 300, byte_fallback=flag) for flag in (True, False))
    assert with_it._files() == without._files()
