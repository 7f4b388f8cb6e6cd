from collections import Counter
from itertools import product
from string import ascii_lowercase

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers.normalizers import BertNormalizer

from hf_tokplug import TrigramTokenizer, collisions
from hf_tokplug.hf.base import engine_of
from hf_tokplug.models.embeddings.bags import BagReader
from hf_tokplug.models.embeddings.trigram_hash import _hash_trigrams
from tests import strategies, suite
from tests.engines.hashed import twins
from tests.processes import python

polynomial = TrigramTokenizer(scheme="polynomial", pre_tokenizer="whitespace")
default = TrigramTokenizer()


def test_polynomial_fingerprints():
    assert polynomial.fingerprint("cat") == {2002, 5665, 6052}
    assert polynomial.fingerprint("cats") == {1676, 2002, 5665, 6072}


@pytest.mark.parametrize(
    ("a", "b", "sizes", "shared"), [("analysis", "reanalysis", (8, 10), 7), ("cost", "costs", (4, 5), 3)]
)
def test_related_words_share_buckets(a, b, sizes, shared):
    first, second = polynomial.fingerprint(a), polynomial.fingerprint(b)
    assert ((len(first), len(second)), len(first & second)) == (sizes, shared)
    assert polynomial.similarity(a, b) == shared / (sum(sizes) - shared)


def test_one_sentence():
    buckets, words, texts = polynomial.bucket_bags(["Dr. Alvarez didn't expect the low-cost re-analysis."])
    assert (len(buckets), len(words), texts.tolist()) == (45, 7, [0])


def test_load_of_all_runs_of_three():
    runs = list(map("".join, product(ascii_lowercase + "_", repeat=3)))
    columns = np.array([list(map(ord, run)) for run in runs]).T
    trigrams = torch.from_numpy(2 ** np.array([42, 21, 0]) @ columns)
    bucket = dict(zip(runs, _hash_trigrams(trigrams, 0, engine_of(polynomial).hashes).tolist(), strict=True))
    load = Counter(bucket.values())
    assert (len(runs), len(load), max(load.values())) == (19683, 8122, 5)
    assert bucket["nal"] == bucket["yme"] == bucket["aaa"] == 3245
    assert 3245 in polynomial.fingerprint("analysis")


def test_three_letter_words_in_512_buckets():
    words = map("".join, product(ascii_lowercase, repeat=3))
    found = collisions(TrigramTokenizer(scheme="polynomial", num_buckets=512), words)
    assert (found.total, found.distinct) == (17576, 17570)
    assert ["fek", "hab"] in found.groups


@pytest.mark.parametrize("num_buckets", [512, 8192, 1_000_000])
def test_only_a_word_hash_tells_repeats_apart(num_buckets):
    without = TrigramTokenizer(scheme="polynomial", num_buckets=num_buckets).fingerprint
    assert without("aaa") == without("aaaa") == without("aaaaa")
    assert without("baa") != without("baaa")
    assert len({TrigramTokenizer(num_buckets=num_buckets).fingerprint("a" * n) for n in (3, 4, 5)}) == 3


def test_case_shares_some_rows_or_all():
    assert 0 < default.similarity("Cat", "cat") < 1
    assert TrigramTokenizer(lowercase_hashes=2).similarity("ÇAT", "çat") == 1


def test_the_uncased_scheme_reads_a_letter_as_berts_normalizer_does():
    uncased = TrigramTokenizer(scheme="uncased")
    normalize = BertNormalizer(lowercase=True).normalize_str
    letters = filter(str.isalpha, map(chr, [*range(0x41, 0x250), *range(0x386, 0x500), *range(0x1E00, 0x2000)]))
    assert [letter for letter in letters if uncased.fingerprint(letter) != uncased.fingerprint(normalize(letter))] == []
    assert uncased.fingerprint("Naïve") == TrigramTokenizer(lowercase_hashes=2).fingerprint("naive")
    assert uncased.fingerprint("한") != uncased.fingerprint("하")


@given(strategies.texts.filter(len), st.integers(1, 2**31 - 1), st.integers(0, 2), st.integers(0, 2))
def test_fingerprint_equals_its_twin(word, num_buckets, lowercase_hashes, word_hashes):
    counts = {"num_hashes": 2, "lowercase_hashes": lowercase_hashes, "word_hashes": word_hashes}
    assert TrigramTokenizer(num_buckets=num_buckets, **counts).fingerprint(word) == twins.fingerprint(
        word, num_buckets, **counts
    )


@given(strategies.texts)
def test_packing_equals_its_twin(text):
    expected, position = [], 0
    for word in default.words(text):
        after_space = not text.startswith(word, position)
        expected += twins.pack(word, after_space)
        position += after_space + len(word)
    assert (suite.plain_ids(default, text), position) == (expected, len(text))


@pytest.mark.parametrize(("letter", "per_id"), [("a", 8), ("é", 7), ("ж", 5), ("ب", 5), ("क", 4), ("世", 3), ("𞤀", 3)])
def test_characters_in_an_id(letter, per_id):
    assert [len(polynomial.tokenize(letter * count)) for count in (per_id, per_id + 1)] == [1, 2]


@given(strategies.batches)
@pytest.mark.parametrize("kind", ["trigram", "trigram-lexicon", "trigram-bytes"])
def test_bags_are_the_fingerprints_of_the_words(kind, texts):
    tokenizer = suite.shared(kind)
    buckets, word_offsets, text_offsets = tokenizer.bucket_bags(texts)
    words = [tokenizer.words(text) for text in texts]
    bags = [set(bag.tolist()) for bag in np.split(buckets, word_offsets)[1:]]
    assert bags == [tokenizer.fingerprint(word) for of_text in words for word in of_text]
    assert text_offsets.tolist() == np.cumsum([0, *map(len, words)])[:-1].tolist()


def test_a_large_batch_gives_the_bags_of_its_texts():
    texts = [f"{text} {number * 'x'}{text[::-1]}" for number in range(12) for text in suite.CORPUS]
    assert default.bucket_bags(texts)[0].tolist() == [
        bucket for text in texts for bucket in default.bucket_bags([text])[0]
    ]


def test_bags_feed_an_embedding_bag():
    buckets, word_offsets, _ = map(torch.from_numpy, default.bucket_bags(["a cat", "dogs"]))
    table = torch.nn.EmbeddingBag(8192, 4, mode="sum")
    assert torch.allclose(
        table(buckets, word_offsets)[2], table.weight[list(default.fingerprint("dogs"))].sum(0), atol=1e-5
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lexicon": suite.LEXICON, "lowercase_hashes": 2, "word_hashes": 3, "num_buckets": 2**31 - 1},
        {"scheme": "polynomial", "num_hashes": 16, "lowercase_hashes": 5, "pre_tokenizer": "whitespace"},
        {"num_buckets": 3, "scheme": "uncased"},
    ],
)
@pytest.mark.parametrize("spelling", ["packed", "bytes"])
def test_the_torch_hash_equals_the_compiled_one(settings, spelling):
    tokenizer = TrigramTokenizer(**settings, spelling=spelling)
    engine = engine_of(tokenizer)
    reader = BagReader(engine.hashes, engine.lexicon)

    @given(strategies.texts, st.booleans())
    def check(text, add_special_tokens):
        ids = torch.tensor(tokenizer.encode(text, add_special_tokens=add_special_tokens), dtype=torch.int64)
        starts = engine.starts_position(ids)
        assert twins.bags_in_torch(reader, ids, starts) == twins.as_lists(reader.read(ids, starts))

    check()


def test_a_very_long_word_equals_its_twin():
    word = "".join(suite.CORPUS)[:3000]
    assert default.fingerprint(word) == twins.fingerprint(word, 8192, 2, 1, 1)


def test_nearest_finds_the_word_behind_a_typo():
    found = default.nearest(default.fingerprint("recieved"), ["deceased", "", "received", "zebra"], k=3)
    assert found[0] == ("received", default.similarity("recieved", "received"))
    assert [score for _, score in found] == sorted((score for _, score in found), reverse=True)
    assert default.nearest(default.fingerprint("cat"), []) == []


@pytest.mark.slow
def test_buckets_do_not_depend_on_the_hash_seed():
    program = "import hf_tokplug; print(sorted(hf_tokplug.TrigramTokenizer().fingerprint('cat')))"
    results = [python(program, env={"PYTHONHASHSEED": seed}) for seed in "12"]
    assert results == [sorted(twins.fingerprint("cat", 8192, 2, 1, 1))] * 2
