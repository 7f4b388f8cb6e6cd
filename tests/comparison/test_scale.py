"""However the work is cut up and wherever it runs, the figures are the same."""

import gzip
import os
import random
import signal
import sys
from itertools import product

import pytest
from distributed import LocalCluster

from hf_tokplug import collisions, compare, read_corpus
from hf_tokplug.comparison.counting import items, long_texts
from hf_tokplug.corpus.reader import Corpus
from hf_tokplug.showing.view import TokenizerView
from tests import suite

TOKENIZERS = {name: suite.shared(name) for name in ("hash-char", "trigram-lexicon", "unigram-unicode")}
ON_THIS_MACHINE = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture
def corpus(tmp_path):
    generator, words = random.Random(0), " ".join(suite.CORPUS).split()
    lines = [" ".join(generator.choices(words, k=generator.randrange(20))) for _ in range(900)]
    (tmp_path / "plain.txt").write_text("\n".join(lines[:600]))
    (tmp_path / "packed.txt.gz").write_bytes(gzip.compress("\n".join(lines[600:]).encode()))
    return tmp_path


def figures(corpus, **options):
    result = compare(TOKENIZERS, corpus, **options)
    examples = [details.examples for details in result._details.values()]
    return [row | {"bytes_per_second": None} for row in result.rows + result.totals], examples


def use_small_shards(monkeypatch):
    monkeypatch.setattr(sys.modules[compare.__module__], "SHARD_BYTES", 3000)


@pytest.mark.slow
def test_shards_and_processes_change_nothing(corpus, monkeypatch):
    whole = figures(corpus)
    use_small_shards(monkeypatch)
    assert figures(corpus) == figures(corpus, workers=2) == whole


def test_the_sample_of_words_is_bounded_and_the_same_for_any_shards(corpus, monkeypatch):
    monkeypatch.setattr(items, "MAX_SAMPLED_ITEMS", 50)

    def sample():
        return compare(["trigram"], corpus)._details["trigram"].collisions.counts

    whole = sample()
    use_small_shards(monkeypatch)
    assert sample() == whole
    assert len(whole) == 50


def test_colliding_words_are_sampled_together(corpus, monkeypatch):
    monkeypatch.setattr(items, "MAX_SAMPLED_ITEMS", 40)
    words = [first + rest for rest in map("".join, product("abcd", repeat=4)) for first in "xX"]
    assert compare(["trigram:lowercase_hashes=2"], {"words": words}).rows[0]["collision_rate"] == 1


@pytest.mark.other_library
def test_dask_gives_the_same_figures_although_a_worker_is_killed(corpus, monkeypatch):
    whole = figures(corpus)
    use_small_shards(monkeypatch)
    with LocalCluster(n_workers=2, **ON_THIS_MACHINE) as cluster:
        victim, shards, killed = cluster.workers[0].pid, Corpus.shards, []

        def shards_with_a_death(self, size):
            for number, shard in enumerate(shards(self, size)):
                if number == 15:
                    os.kill(victim, signal.SIGKILL)
                    killed.append(victim)
                yield shard

        monkeypatch.setattr(Corpus, "shards", shards_with_a_death)
        assert figures(corpus, scheduler=cluster.scheduler_address) == whole
    assert killed == [victim]


def test_a_large_file_reaches_workers_as_byte_ranges(corpus):
    ranges = [(shard.parts[0].start, shard.parts[0].stop) for shard in read_corpus(corpus / "plain.txt").shards(3000)]
    assert len(ranges) > 10
    assert [start for start, _ in ranges[1:]] == [stop for _, stop in ranges[:-1]]


@pytest.mark.slow
def test_a_fault_that_a_worker_finds_is_named(tmp_path):
    (tmp_path / "a.jsonl").write_text('"fine"\n{')
    with pytest.raises(ValueError, match=r"a\.jsonl, line 2"):
        compare(["hash-char"], tmp_path, workers=2)


@pytest.mark.other_library
def test_collisions_are_the_same_in_processes_and_on_dask(corpus, monkeypatch):
    def found(**options):
        result = collisions("trigram:num_buckets=8", corpus, **options)
        return result.counts, result.groups, result.share, result.load

    whole = found()
    assert whole[1]
    monkeypatch.setattr(sys.modules[collisions.__module__], "SHARD_BYTES", 3000)
    assert found() == found(workers=2) == whole
    with LocalCluster(n_workers=2, processes=False, protocol="tcp", **ON_THIS_MACHINE) as cluster:
        assert found(scheduler=cluster.scheduler_address) == whole


@pytest.mark.parametrize("name", ["hash-char", "trigram", "byte-bpe", "wordpiece-spacy"])
@pytest.mark.parametrize(
    "text", ["The zebra left the library ☃ today. " * 40, "世界人权宣言，" * 200], ids=["eng", "cmn"]
)
def test_a_long_text_is_counted_in_parts(name, text, monkeypatch):
    def row():
        return compare({"it": suite.shared(name)}, {"group": [text]}).rows[0]

    def encode_and_note(view, batch):
        longest.append(max(map(len, batch.texts), default=0))
        return encode(view, batch)

    whole = row()
    longest = []
    encode = TokenizerView.encode
    monkeypatch.setattr(TokenizerView, "encode", encode_and_note)
    monkeypatch.setattr(long_texts, "BATCH_CHARACTERS", 200)
    in_parts = row()
    assert max(longest) <= 200
    assert [key for key in whole if whole[key] != in_parts[key]] == ["bytes_per_second"]
