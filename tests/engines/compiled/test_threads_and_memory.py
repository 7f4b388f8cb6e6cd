"""The kernels under threads and fork, and the bound of their caches."""

import multiprocessing
import random
import string
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hf_tokplug import compile_tokenizer
from hf_tokplug.engines.subword.compiled.threads import count_threads
from tests.engines.compiled.sources import make_source
from tests.engines.compiled.texts import draw_text
from tests.processes import python


def draw_texts(seed, count):
    rng = random.Random(seed)
    return [draw_text(rng) for _ in range(count)]


@pytest.mark.parametrize("kind", ["gpt2", "xlmr"])
def test_threads_share_a_tokenizer_while_its_tables_fill_and_each_batch_has_threads_too(kind, monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    monkeypatch.setenv("RAYON_NUM_THREADS", "4")
    source = make_source(kind)
    compiled = compile_tokenizer(source)
    calls = [(draw_texts(seed, 2000), {"return_offsets_mapping": seed % 2 == 0}) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda call: compiled(call[0], **call[1]).data, calls))
    assert results == [source(texts, **options).data for texts, options in calls]


@pytest.mark.slow  # which also keeps it from the sanitizer, whose own locks are not safe across a fork
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_child_that_is_forked_while_another_thread_encodes_can_encode(monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    source = make_source("gpt2")
    compiled = compile_tokenizer(source)
    texts = draw_texts(0, 2000)
    expected = source(texts)["input_ids"]
    is_done = threading.Event()

    def keep_encoding():
        while not is_done.is_set():
            compiled(texts)

    def check():
        assert compiled(texts)["input_ids"] == expected

    children = [multiprocessing.get_context("fork").Process(target=check, daemon=True) for _ in range(4)]
    with ThreadPoolExecutor(1) as thread:
        thread.submit(keep_encoding)
        for child in children:
            child.start()
            child.join(60)
        is_done.set()
    assert [child.exitcode for child in children] == [0] * 4


@pytest.mark.slow
def test_python_exits_cleanly_while_a_daemon_thread_encodes(tmp_path):
    make_source("xlmr").save_pretrained(tmp_path)
    program = """
import threading, time
from hf_tokplug import compile_tokenizer
tokenizer = compile_tokenizer(sys.argv[1])
def keep_encoding(text):
    while True:
        tokenizer([text] * 8)
for text in ("some text " * 5000, "a" + "\\u0301" * 50_000):  # for the second, the kernels call back into Python
    threading.Thread(target=keep_encoding, args=[text], daemon=True).start()
time.sleep(0.3)
print(json.dumps(tokenizer.is_compiled))
"""
    assert python(program, tmp_path)


@pytest.mark.parametrize(
    ("parallelism", "rayon", "expected"), [("false", "8", 1), ("0", "8", 1), ("", "8", 1), ("true", "3", 3)]
)
def test_the_variables_of_the_rust_library_are_followed(parallelism, rayon, expected, monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", parallelism)
    monkeypatch.setenv("RAYON_NUM_THREADS", rayon)
    assert count_threads() == expected


@pytest.mark.slow
def test_the_caches_stay_within_64_megabytes_and_right_when_they_start_afresh():
    source = make_source("xlmr")
    compiled = compile_tokenizer(source)
    rng = random.Random(0)
    sizes = []
    for _ in range(8):
        texts = ["".join(rng.choices(string.ascii_lowercase + "    ", k=10_000)) for _ in range(100)]
        for has_offsets in (False, True):
            ids = compiled(texts, return_offsets_mapping=has_offsets, truncation=True, max_length=100)["input_ids"]
            assert ids[:3] == source(texts[:3], truncation=True, max_length=100)["input_ids"]
        sizes.append(compiled._get_backend().get_pipeline().encoder.cache_bytes)
    assert 50e6 < sizes[-2] == sizes[-1] <= 64e6
