import numpy as np
import pytest
import torch
from transformers import CanineConfig, CanineTokenizer
from transformers.models.canine.modeling_canine import CanineEmbeddings

from hf_tokplug import HashCharTokenizer, collisions
from hf_tokplug.core.mixing import mix
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.hf.base import engine_of

SENTENCE = "Dr. Alvarez didn't expect the low-cost re-analysis."


def canine(**settings):
    return HashCharTokenizer(scheme="canine", **settings)


def test_canine_buckets():
    assert canine().buckets("a").tolist() == [[3038, 4214, 5782, 5978, 7154, 9506, 10094, 11074]]
    assert canine().buckets("A䁁").tolist() == [[2046, 2838, 3894, 4026, 4818, 6402, 6798, 7458]] * 2
    assert canine().buckets(SENTENCE).shape == (51, 8)


@pytest.mark.parametrize(
    ("num_buckets", "distinct", "groups"), [(16384, 24, []), (64, 23, [".n"]), (32, 21, [".n", "Aa", "Dd"])]
)
def test_collisions_in_one_sentence(num_buckets, distinct, groups):
    found = collisions(canine(num_buckets=num_buckets), [SENTENCE])
    assert (found.total, found.distinct) == (24, distinct)
    assert sorted("".join(sorted(group)) for group in found.groups) == groups


@pytest.mark.many_cases
@pytest.mark.parametrize("num_hashes", [1, 2, 4, 8])
def test_more_canine_hashes_tell_no_more_apart(num_hashes):
    found = collisions(canine(num_hashes=num_hashes))
    assert (found.total, found.distinct, set(map(len, found.groups))) == (1_114_112, 16384, {68})


@pytest.mark.slow
def test_a_second_canine_hash_helps_only_at_multiples_of_31():
    def classes(height, num_hashes):
        buckets = CharacterHash(height, num_hashes, "canine").of_codes(np.arange(2 * height))
        return len(np.unique(buckets[:, 0] * height + buckets[:, -1]))

    assert [collisions(canine(num_buckets=93, num_hashes=count)).distinct for count in (1, 2)] == [3, 93]
    short = [height for height in range(2, 2001) if classes(height, 1) < height]
    assert (len(short), short) == (64, list(range(31, 2001, 31)))
    assert all(classes(height, 2) == height for height in range(2, 2001))


def test_han_characters_that_canine_confuses():
    found = collisions(canine(), map(chr, range(0x4E00, 0xA000)))
    assert (found.total, sum(map(len, found.groups))) == (20992, 9216)


def test_independent_hashes_tell_all_of_unicode_apart_with_256_buckets():
    found = collisions(HashCharTokenizer(num_buckets=256))
    assert (found.total, found.distinct, found.groups) == (1_114_112, 1_114_112, [])


def test_the_mixer_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # for the state 1234567
    assert [mix(np.array([1234567]), seed).item() % 2**64 for seed in range(3)] == published


@pytest.mark.parametrize("scheme", ["independent", "canine"])
def test_torch_and_numpy_agree(scheme):
    ids, hashes = np.arange(0, 1_115_136, 37), CharacterHash(1000, 16, scheme)
    assert np.array_equal(hashes.of_ids(torch.from_numpy(ids)).numpy(), hashes.of_ids(ids))


@pytest.mark.slow
def test_canine_scheme_equals_the_stock_classes():
    ours, stock = canine(num_hashes=16), CanineTokenizer()
    for tokenizer in (ours, stock):
        tokenizer.add_tokens(["<x>"])
    texts = [SENTENCE, "नमस्ते 世界 👩‍👧", "a \ue003 b<x>\x00", ""]
    for arguments in ([texts], [texts, texts[::-1]]):
        assert ours(*arguments, padding=True).data == stock(*arguments, padding=True).data
    assert ours(["New", "York"], is_split_into_words=True).data == stock(["New", "York"], is_split_into_words=True).data

    ids = torch.tensor(stock(texts, padding=True)["input_ids"])
    embeddings = CanineEmbeddings(CanineConfig(hidden_size=16, num_hash_functions=16))
    assert torch.equal(
        engine_of(ours).hashes.of_ids(ids), torch.stack(embeddings._hash_bucket_tensors(ids, 16, 16384), -1)
    )
