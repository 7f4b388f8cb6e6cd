from collections import Counter, defaultdict
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tokplug import HashCharTokenizer, TrigramTokenizer, collisions
from hf_tokplug.comparison.collisions.catalogue import Catalogue

words = st.lists(st.text("abcAé", min_size=1, max_size=4), min_size=1, max_size=30)


@given(words, st.integers(1, 12))
def test_groups_and_load_equal_a_count_of_fingerprints(texts, num_buckets):
    tokenizer, by_fingerprint = TrigramTokenizer(num_buckets=num_buckets), defaultdict(set)
    for word in texts:
        by_fingerprint[tokenizer.fingerprint(word)].add(word)
    shared = [group for group in by_fingerprint.values() if len(group) > 1]
    found = collisions(tokenizer, {"words": texts})
    assert (found.total, found.distinct) == (len(set(texts)), len(by_fingerprint))
    assert sorted(map(sorted, found.groups)) == sorted(map(sorted, shared))
    assert found.share == sum(texts.count(word) for group in shared for word in group) / len(texts)
    readers = Counter(bucket for word in set(texts) for bucket in tokenizer.fingerprint(word))
    assert +Counter(found.load) == Counter(readers[bucket] for bucket in range(num_buckets))


def test_the_commonest_come_first():
    found = collisions(HashCharTokenizer(scheme="canine", num_buckets=32), ["Dddd aaaaAAAAA x"])
    assert (found.groups, found.counts["A"], found.share) == ([["A", "a"], ["d", "D"]], 5, 13 / 16)


@given(words)
@pytest.mark.parametrize("kind", [HashCharTokenizer, TrigramTokenizer])
def test_the_smallest_table_loses_nothing_and_every_smaller_one_does(kind, texts):
    found = collisions(kind(), {"words": texts})
    smallest = found.smallest_table()
    lossless = [row["distinct"] == found.total for row in found.sweep(range(1, smallest + 1))]
    assert lossless == [False] * (smallest - 1) + [True]
    assert collisions(kind(num_buckets=smallest), {"words": texts}).groups == []


def test_no_table_helps_words_with_the_same_trigrams():
    assert collisions(TrigramTokenizer(scheme="polynomial"), ["aaa aaaa"]).smallest_table() is None


def test_a_sweep_over_hash_counts():
    rows = collisions(HashCharTokenizer(scheme="canine")).sweep([93], [1, 2])
    assert [(row["num_hashes"], row["distinct"], row["share"]) for row in rows] == [(1, 3, 1), (2, 93, 1)]


@pytest.mark.parametrize(
    ("spec", "texts", "message"),
    [("bytes", ["a"], "nothing in it collides"), ("trigram", None, "need a corpus"), ("trigram", [""], "empty")],
)
def test_mistakes_are_named(spec, texts, message):
    with pytest.raises(ValueError, match=message):
        collisions(spec, texts)


def test_a_saved_folder_may_be_given_as_a_path(tmp_path):
    HashCharTokenizer(scheme="canine").save_pretrained(tmp_path)
    assert collisions(tmp_path, ["A䁁A"]).groups == [["A", "䁁"]]


def test_the_search_for_the_smallest_table_hashes_each_word_only_a_few_times(monkeypatch):
    def hash_and_note(catalogue, hashes, numbers):
        hashed.append(len(numbers))
        return signatures(catalogue, hashes, numbers)

    found = collisions("trigram", {"words": map("".join, product("abcdefghijklmnopq", repeat=4))})
    hashed = []
    signatures = Catalogue.signatures
    monkeypatch.setattr(Catalogue, "signatures", hash_and_note)
    sizes_tried = found.smallest_table()
    assert sum(hashed) < found.total * sizes_tried / 4
