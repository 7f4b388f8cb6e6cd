"""Workers, interruptions, and input at and beyond the limits."""

import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader
from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerFast

from hf_tokplug import ByteTokenizer, SubwordTokenizer, TrigramTokenizer, load_tokenizer
from hf_tokplug.hf.base import engine_of
from tests import strategies, suite
from tests.processes import python

TEXTS = suite.CORPUS[::9]
CRAWL = ["ab" * 5000, "!?.," * 500, "a" + " " * 10_000 + "b", "QUJD+/9x" * 1000, "e" + "\u0301" * 10_000]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_same_ids(method):
    tokenizers = list(map(suite.shared, suite.NAMES))
    expected = [tokenizer(TEXTS).data for tokenizer in tokenizers]  # so that Rust's threads have started
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert [pool.submit(tokenizer, TEXTS).result(timeout=120).data for tokenizer in tokenizers] == expected


@pytest.mark.many_cases
@suite.once_per_engine
def test_a_data_loader_gives_the_same_ids_and_word_ids(tokenizer):
    collate = partial(tokenizer, padding=True, return_tensors="pt")
    batches = list(DataLoader(TEXTS, batch_size=4, num_workers=1, collate_fn=collate, timeout=120))
    expected = collate(TEXTS[4:8])
    assert (batches[1]["input_ids"].tolist(), batches[1].word_ids(1)) == (
        expected["input_ids"].tolist(),
        expected.word_ids(1),
    )


@pytest.mark.many_cases
@pytest.mark.parametrize("text", CRAWL, ids=["one word", "punctuation", "spaces", "base64", "stacked marks"])
def test_what_crawls_contain(name, text):
    tokenizer = suite.shared(name)
    encoding = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    assert max(end for _, end in encoding["offset_mapping"]) <= len(text)
    assert name in suite.LOSSY or tokenizer.decode(encoding["input_ids"]) == text


@given(st.lists(st.integers(-5, 2000) | st.integers(-(2**64), 2**64), max_size=4))
@suite.once_per_engine
def test_any_integers_decode_to_text_or_a_clear_error(name, ids):
    try:
        text, message = suite.shared(name).decode(ids), None
    except ValueError as error:
        text, message = "", str(error)
    assert text.encode().decode() == text
    assert message is None or "is not an id" in message or "64-bit integers" in message


@pytest.mark.slow
def test_saved_equals_loaded_on_random_text(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    loaded = load_tokenizer(tmp_path)

    @given(strategies.batches)
    def check(texts):
        assert loaded(texts, return_offsets_mapping=True).data == tokenizer(texts, return_offsets_mapping=True).data

    check()


@pytest.mark.parametrize(
    "names", [("trigram-lexicon", "trigram-bytes"), ("byte-bpe", "trained-bpe"), ("bytes", "sentencepiece")]
)
def test_an_interrupted_save_never_gives_other_ids(names, tmp_path, monkeypatch):
    old, new = map(suite.fresh, names)
    old.chat_template, new.chat_template = "old", "new"
    AutoConfig.for_model("qwen2").save_pretrained(tmp_path)  # whose stock tokenizer would step in
    real_open = open
    real_replace = Path.replace

    def behaviour(tokenizer):
        return tokenizer(TEXTS).data, tokenizer.chat_template

    for last_write in count():
        old.save_pretrained(tmp_path)
        writes = count()

        def open_until_interrupted(path, mode="r", *args, writes=writes, last_write=last_write, **kwargs):
            if "w" in mode and next(writes) == last_write:
                raise KeyboardInterrupt
            return real_open(path, mode, *args, **kwargs)

        def replace_until_interrupted(path, target, writes=writes, last_write=last_write):
            if next(writes) == last_write:
                raise KeyboardInterrupt
            return real_replace(path, target)

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr("builtins.open", open_until_interrupted)
            patch.setattr(Path, "open", open_until_interrupted)
            patch.setattr(Path, "replace", replace_until_interrupted)
            new.save_pretrained(tmp_path)
            break
        try:
            outcome = behaviour(AutoTokenizer.from_pretrained(tmp_path))
        except ValueError as error:
            outcome = str(error)
        assert outcome == behaviour(old) or "not to the end" in outcome
    assert last_write >= 6
    assert behaviour(load_tokenizer(tmp_path)) == behaviour(new)


def test_a_refused_save_leaves_the_old_folder(tmp_path):
    tokenizer = ByteTokenizer()
    tokenizer.save_pretrained(tmp_path)
    tokenizer.backend_tokenizer.add_tokens(["<x>"])
    with pytest.raises(ValueError, match="was edited"):
        tokenizer.save_pretrained(tmp_path)
    assert load_tokenizer(tmp_path)(TEXTS).data == ByteTokenizer()(TEXTS).data


class CountsBytes(str):
    def __len__(self):
        return len(self.encode())


class LooksEmpty(str):
    def __len__(self):
        return 0

    def __getitem__(self, index):
        return ""


@pytest.mark.many_cases
@pytest.mark.parametrize("kind", [CountsBytes, LooksEmpty])
@pytest.mark.parametrize("name", [*suite.ONE_PER_ENGINE, "byte-bpe", "trained-wordpiece"])
def test_a_subclass_of_str_gets_the_ids_of_its_characters(name, kind):
    encode = partial(suite.shared(name), return_offsets_mapping=True)
    texts = ["世界 é" * 2000, "the end"]
    odd = list(map(kind, texts))
    assert suite.shared(name)(odd[0]).data == suite.shared(name)(texts[0]).data
    assert encode(odd).data == encode(texts).data
    assert encode(*odd).data == encode(*texts).data
    assert encode(odd, is_split_into_words=True).data == encode(texts, is_split_into_words=True).data


@pytest.mark.parametrize("kind", [CountsBytes, LooksEmpty])
def test_a_subclass_of_str_gets_the_buckets_of_its_characters(kind):
    tokenizer = suite.shared("trigram")
    assert tokenizer.fingerprint(kind("世界")) == tokenizer.fingerprint("世界")
    assert tokenizer.words(kind("né à 世界")) == tokenizer.words("né à 世界")
    assert TrigramTokenizer(lexicon=[kind("né")]).encode("né") == [2, 1024, 3]


def test_many_added_tokens_get_the_ids_of_transformers():
    source = PreTrainedTokenizerFast(tokenizer_object=suite.wordpiece())
    tokenizer = SubwordTokenizer.wrap(source)
    known = sorted(source.get_vocab().keys() & set(suite.ASCII))
    tokens = [token for number in range(5000) for token in (f"<{number}>", known[number % len(known)])]
    source.add_tokens(tokens)
    tokenizer.add_tokens(tokens)
    assert tokenizer.get_vocab() == source.get_vocab()


@pytest.mark.parametrize("name", ["byte-bpe", "sentencepiece", "plugin"])
def test_a_new_id_is_found_without_a_search_that_would_make_adding_quadratic(name):
    class NotToBeSearched(dict):
        def __iter__(self):
            pytest.fail("The engine went through all added tokens.")

    tokenizer = suite.shared(name)
    engine = engine_of(tokenizer)
    assert engine.id_for_new_token("<new>", NotToBeSearched(engine.added_tokens)) == len(tokenizer)


def test_an_id_beyond_int64_is_named_as_it_was_given():
    with pytest.raises(ValueError, match=f"^{2**63} is not an id"):
        TrigramTokenizer().decode([2**63])


def test_truncating_to_no_limit_cuts_nothing():
    tokenizer = TrigramTokenizer()
    assert tokenizer(TEXTS, truncation=True, max_length=tokenizer.model_max_length).data == tokenizer(TEXTS).data


def test_offsets_of_a_repaired_text_hold_beyond_the_window_of_comparison():
    words = random.Random(0).choices([f"w{number}" for number in range(150)] + ["Ã© \x01"] * 15, k=3000)
    text = " ".join(words)
    encoding = ByteTokenizer(repair_text=True, special_tokens_pattern="none")(text, return_offsets_mapping=True)
    spans = zip(encoding["input_ids"], encoding["offset_mapping"], strict=True)
    assert [start for index, (start, _) in spans if index == ord("w") + 5] == [
        index for index, character in enumerate(text) if character == "w"
    ]


@pytest.mark.slow
def test_settings_beyond_the_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    TrigramTokenizer().save_pretrained(tmp_path)
    (tmp_path / "endless.txt").write_bytes(b"a" * 2**25)
    program = """
import resource, pathlib, hf_tokplug as h
from hf_tokplug import TrigramTokenizer, train_tokenizer
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**30, size + 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
path = pathlib.Path(sys.argv[1], "tokenizer_config.json")
original, windows = path.read_text(), {"return_overflowing_tokens": True, "truncation": True}

def load_with(name):
    config = json.loads(original)
    config["tokplug"]["settings"][name] = 10**15
    path.write_text(json.dumps(config))
    TrigramTokenizer.from_pretrained(sys.argv[1])

def message(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except ValueError as error:
        return str(error)

print(json.dumps([
    *(message(load_with, name) for name in ("num_buckets", "num_hashes", "word_hashes", "max_word_length")),
    message(train_tokenizer, "bpe", ["a"], 10**12),
    message(list, h.read_corpus(path.with_name("endless.txt"))),
    message(TrigramTokenizer(), ["a"], padding="max_length", max_length=10**12),
    message(TrigramTokenizer(), "a " * 50_000, "b " * 50_000, max_length=100, stride=45, **windows),
]))
"""
    expected = [
        "num_buckets",
        "num_hashes",
        "word_hashes",
        "max_word_length",
        "vocab_size",
        "the limit",
        "the limit",
        "the limit",
    ]
    assert [part in text for part, text in zip(expected, python(program, tmp_path), strict=True)] == [True] * 8
