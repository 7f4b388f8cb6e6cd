"""Training's first pass against its twin, here and on other processes."""

from collections import Counter

import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, normalizers

from hf_tokplug import get_pre_tokenizer, read_corpus, train_tokenizer
from hf_tokplug.batching.added_tokens import TokenFinder
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.corpus.execution import Execution
from hf_tokplug.training import chunks, own_splitters
from hf_tokplug.training.counting import count_spans
from hf_tokplug.training.word_counts import repeated
from tests import strategies, suite
from tests.training import twins

pytestmark = pytest.mark.filterwarnings("ignore:This corpus supports")
OWN_SPLITTERS = {
    "words": own_splitters.without_spaces(False),
    "words behind": own_splitters.without_spaces(True),
    "short words": own_splitters.short_words(False),
    "spaces": own_splitters.with_spaces(),
    "marks": own_splitters.with_space_marks(False),
    "marks and bytes": own_splitters.with_space_marks(True),
    "bytes": own_splitters.in_bytes(False),
    "bytes behind": own_splitters.in_bytes(True),
}
pieces = st.one_of(strategies.pieces, st.sampled_from(["<s>", "'ll", "'s", "'x", "<0x41>", "7", "b" * 130]))
corpora = st.lists(st.lists(pieces, max_size=12).map("".join), max_size=4)


@pytest.mark.parametrize("name", OWN_SPLITTERS)
@given(corpora, st.sampled_from(["whitespace", "unicode"]))
def test_word_counts_equal_their_twin(name, texts, spec):
    pre_tokenizer = get_pre_tokenizer(spec)
    counter = chunks.ChunkCounter(pre_tokenizer, TokenFinder({0: AddedToken("<s>")}), repairer=None)
    counted = counter.count(read_corpus(iter(texts * 2)), Execution(), advance=lambda done: None)
    expected = twins.count_words(texts * 2, "<s>", pre_tokenizer, OWN_SPLITTERS[name].in_rust)
    assert OWN_SPLITTERS[name].count_words(counted) == expected


@pytest.mark.parametrize("name", ["words", "spaces", "bytes"])
@pytest.mark.parametrize(("stand_in", "least"), [("a", 40_000), ("\u0301", 500)])
def test_no_splitter_tells_the_letters_or_the_marks_of_a_shape_apart(name, stand_in, least):
    characters = [chr(code) for code, shape in enumerate(own_splitters._shape_table()) if shape == ord(stand_in)]
    assert len(characters) > least
    assert len(OWN_SPLITTERS[name].in_rust.pre_tokenize_str("".join(characters))) == 1


def test_every_byte_is_spelled_as_the_library_spells_it():
    text = "".join(map(chr, [*range(0x1000), *range(0x1000, 0x110000, 0xF00)]))
    assert OWN_SPLITTERS["bytes"].convert(text) == normalizers.ByteLevel().normalize_str(text)


def test_many_distinct_chunks_are_added_to_the_earlier_counts():
    words = [f"{number % 40_000:x}" for number in range(90_000)]
    batch = TextBatch.of(words)
    counts = {"0": 5}
    count_spans(batch, batch.bounds[:-1], batch.bounds[1:], counts)
    assert counts == Counter(words) + Counter({"0": 5})


@given(st.dictionaries(st.text("ab", min_size=1), st.integers(1, 1100), max_size=6))
def test_each_word_is_repeated_as_often_as_it_occurs(counts):
    assert " ".join(repeated(counts.items())).split() == [word for word in counts for _ in range(counts[word])]


def saved_model(corpus, pre_tokenizer, **options):
    return train_tokenizer("byte-bpe", corpus, 900, pre_tokenizer, exact_size=False, **options)._files()


def test_workers_learn_the_same_model(tmp_path, monkeypatch):
    (tmp_path / "corpus.txt").write_text("\n".join([*suite.CORPUS, "cafÃ© [SEP]"] * 2), encoding="utf-8")
    monkeypatch.setattr(chunks, "SHARD_BYTES", 2000)
    assert saved_model(tmp_path, "icu", repair_text=True, workers=2) == saved_model(tmp_path, "icu", repair_text=True)


@pytest.mark.other_library
def test_the_threads_of_a_dask_worker_learn_the_same_model_behind_sudachi(monkeypatch):
    texts = [text for text in suite.CORPUS if "の" in text] * 60
    monkeypatch.setattr(chunks, "SHARD_BYTES", 500)
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=4, processes=False, **local) as cluster:
        on_dask = saved_model(iter(texts), "spacy:ja", scheduler=cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count > 4
    assert on_dask == saved_model(texts, "spacy:ja")
