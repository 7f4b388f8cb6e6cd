import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import HashCharTokenizer, TrigramTokenizer, load_tokenizer
from hf_tokplug.engines.hashed.ids.packed_ids import is_packed
from tests import suite
from tests.corpora import data, lines
from tests.suite import plain_ids

both = pytest.mark.parametrize("name", ["hash-char", "trigram"])


def test_character_offsets():
    encoding = HashCharTokenizer()("Oslo", return_offsets_mapping=True)
    assert encoding["input_ids"] == [2, *(ord(letter) + 1024 for letter in "Oslo"), 3]
    assert encoding["offset_mapping"] == [(0, 0), (0, 1), (1, 2), (2, 3), (3, 4), (0, 0)]


@both
@pytest.mark.slow
def test_all_the_corpora_round_trip(tokenizer):
    for path in filter(lambda path: path.is_file(), sorted(data().rglob("*"))):
        for texts in (lines(path), [path.read_bytes().decode()]):
            assert tokenizer.batch_decode(plain_ids(tokenizer, texts, split_special_tokens=True)) == texts, path


@pytest.mark.slow
@both
def test_every_code_point_round_trips_in_random_company(tokenizer):
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000] + list(" a\n") * 100_000
    random.Random(0).shuffle(characters)
    texts = ["".join(characters[start : start + 500]) for start in range(0, len(characters), 500)]
    assert tokenizer.batch_decode(plain_ids(tokenizer, texts)) == texts


@given(st.integers(2**61, 2**62) | st.integers(2**61, 2**61 + 2**22))
def test_an_integer_that_looks_spelled_decodes_like_its_token_or_is_refused(index):
    tokenizer = suite.shared("trigram")
    if is_packed(index):
        assert tokenizer.decode(
            tokenizer.convert_tokens_to_ids(tokenizer.convert_ids_to_tokens(index))
        ) == tokenizer.decode(index)
    else:
        with pytest.raises(ValueError, match="is not an id of this tokenizer"):
            tokenizer.decode(index)


@both
def test_reserved_ids(tokenizer):
    size = len(tokenizer)
    assert tokenizer.convert_ids_to_tokens(range(6)) == ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[unused5]"]
    assert (tokenizer.decode([17]), tokenizer.decode([17], skip_special_tokens=True)) == ("[unused17]", "")
    assert tokenizer.add_tokens([f"<{number}>" for number in range(1019)]) == 1019
    with pytest.raises(ValueError, match="all 1,024 ids for added tokens are taken"):
        tokenizer.add_tokens(["<one more>"])
    assert len(tokenizer) == size


@both
def test_an_unused_ids_name_cannot_displace_the_token_that_took_it(tokenizer):
    tokenizer.add_tokens(["<x>"])
    with pytest.raises(ValueError, match="its id, 5, belongs to '<x>'"):
        tokenizer.add_tokens(["[unused5]"])
    assert plain_ids(tokenizer, "<x>") == [5]


@both
def test_a_token_that_is_given_a_role_is_added(tokenizer):
    tokenizer.pad_token = "<pad>"
    padded = tokenizer(["a", "a b c"], padding=True)["input_ids"]
    assert (padded[0][-1], tokenizer.decode(padded[0], skip_special_tokens=True)) == (5, "a")
    assert tokenizer.add_special_tokens({"eos_token": "<end>", "extra_special_tokens": ["<turn>"]}) == 2


@pytest.mark.parametrize(("settings", "character"), [({"scheme": "canine"}, "\ue001"), ({"sep_token": "§"}, "§")])
def test_a_special_token_that_cannot_be_split_is_refused_in_untrusted_text(settings, character):
    tokenizer = HashCharTokenizer(**settings)
    assert tokenizer.sep_token_id in plain_ids(tokenizer, f"a{character}b")
    assert plain_ids(tokenizer, "ab", split_special_tokens=True) == plain_ids(tokenizer, "ab")
    with pytest.raises(ValueError, match="special token that cannot be split"):
        tokenizer(["ab", f"a{character}b"], split_special_tokens=True)


def test_words_and_tokens():
    tokenizer = TrigramTokenizer(pre_tokenizer="whitespace", max_word_length=12)
    text = " a  ▁b\n##c ␛ unquestionably [MASK] "
    assert tokenizer.words(text) == ["a", "  ", "▁b", "\n", "##c", "␛", "unquestionab", "ly", "[MASK]", " "]
    assert tokenizer.tokenize(text) == [
        "▁a",
        "  ",
        "␛▁b",
        "\n",
        "␛##c",
        "▁␛␛",
        "▁unquesti",
        "##onab",
        "ly",
        "[MASK]",
        " ",
    ]
    assert tokenizer(text, add_special_tokens=False).word_ids() == [0, 1, 2, 3, 4, 5, 6, 6, 7, 8, 9]
    assert tokenizer.tokenize("[SEP]", split_special_tokens=True) == ["␛[SEP]"]


def test_a_long_run_is_cut_between_clusters():
    assert TrigramTokenizer(max_word_length=4).words("น้ำน้ำน้ำ") == ["น้ำ"] * 3


def test_a_lexicon_word_always_gets_its_small_id():
    tokenizer = TrigramTokenizer(lexicon=["the", " the", " internat", " internationalization"])
    text = "the the internationalization internat internationalize"
    assert plain_ids(tokenizer, text)[:4] == [1024, 1025, 1027, 1026]
    assert tokenizer.tokenize(text)[2:] == ["▁internationalization", "▁internat", "▁␛internat", "##ionalize"]
    assert tokenizer.get_vocab()["▁the"] == 1025
    assert len(tokenizer) == len(tokenizer.get_vocab()) == 1028
    assert tokenizer.bucket_bags([text])[0].tolist() == TrigramTokenizer().bucket_bags([text])[0].tolist()


def test_added_tokens_never_share_a_string_with_another_id():
    tokenizer = TrigramTokenizer(lexicon=["the", " the"])
    assert (tokenizer.add_tokens(["the"]), tokenizer.convert_tokens_to_ids("the")) == (0, 1024)
    for token in ("▁the", "␛a"):
        with pytest.raises(ValueError, match="token string of another id"):
            tokenizer.add_tokens([token])
    assert tokenizer.get_added_vocab().keys() == {*tokenizer.all_special_tokens, "the"}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("cls_sep", "[CLS]a[SEP]b[SEP]"), ("bos", "[CLS]a[CLS]b"), ("eos", "a[SEP]b[SEP]"), ("none", "ab")],
)
def test_special_token_patterns(pattern, expected):
    tokenizer = TrigramTokenizer(special_tokens_pattern=pattern)
    assert tokenizer.decode(tokenizer.encode("a", "b")) == expected


def test_specs_carry_settings():
    tokenizer = load_tokenizer("trigram:num_buckets=512, pre_tokenizer=spacy:de")
    assert (tokenizer.num_buckets, tokenizer.pre_tokenizer.name) == (512, "spacy:de")
    with pytest.raises(ValueError, match="write '512' as name=value"):
        load_tokenizer("trigram:512")
    with pytest.raises(ValueError, match="Did you mean 'hash-char'"):
        load_tokenizer("hash char")


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (HashCharTokenizer, {"num_buckets": 0}, "num_buckets must be a whole number from 1"),
        (HashCharTokenizer, {"num_hashes": 17}, "num_hashes must be a whole number from 1 to 16"),
        (HashCharTokenizer, {"num_hashes": True}, "not True"),
        (HashCharTokenizer, {"scheme": "polynomial"}, "scheme must be one of 'independent', 'canine'"),
        (HashCharTokenizer, {"num_bucket": 5}, "no setting 'num_bucket'. Did you mean 'num_buckets'"),
        (TrigramTokenizer, {"num_buckets": 8192.0}, "num_buckets must be a whole number"),
        (TrigramTokenizer, {"num_hashes": 1, "lowercase_hashes": 2}, "lowercase_hashes"),
        (TrigramTokenizer, {"max_word_length": 10**9}, "max_word_length"),
        (TrigramTokenizer, {"lexicon": ["a", "a"]}, "'a' more than once"),
        (TrigramTokenizer, {"lexicon": [""]}, "empty word"),
        (TrigramTokenizer, {"lexicon": {"a"}}, "fixed order"),
        (TrigramTokenizer, {"lexicon": ["a" * 33]}, "longer than max_word_length=32"),
        (TrigramTokenizer, {"lexicon": ["[SEP]"]}, "token string of another id"),
        (TrigramTokenizer, {"special_tokens_pattern": "bert"}, "special_tokens_pattern must be one of"),
    ],
)
def test_wrong_settings_are_named(kind, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kind(**settings)
