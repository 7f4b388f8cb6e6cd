"""A compiled tokenizer gives what its source gives: on random calls, on every code point, and on real text."""

import random
from functools import cache

import pytest
from transformers import AutoTokenizer

from hf_tokplug import compile_tokenizer
from tests import corpora, suite
from tests.engines.compiled.fuzzing import CHARACTERS, assert_same_tokens, compare_calls, describe, put_in_context
from tests.engines.compiled.sources import KINDS, make_source

HUB_MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "FacebookAI/roberta-base",
    "answerdotai/ModernBERT-base",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
]


@cache
def load_pair(name):
    source = AutoTokenizer.from_pretrained(name)
    source.pad_token = source.pad_token or source.eos_token
    return source, compile_tokenizer(source)


@pytest.mark.many_cases
@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_random_calls_on_a_random_vocabulary(kind, seed):
    source = make_source(kind, seed, added_tokens=2 * seed)
    counts = compare_calls(source, compile_tokenizer(source), random.Random(seed), calls=80)
    assert counts["by kernels"] > 40


@pytest.mark.hub
@pytest.mark.parametrize("name", HUB_MODELS)
def test_random_calls_on_a_real_vocabulary(name):
    assert compare_calls(*load_pair(name), random.Random(0), calls=200)["by kernels"] > 100


@pytest.mark.hub
@pytest.mark.parametrize("name", HUB_MODELS)
def test_the_sample_in_all_its_scripts(name):
    assert_same_tokens(*load_pair(name), [*suite.CORPUS, "\n".join(suite.CORPUS)])


@pytest.mark.hub
@pytest.mark.parametrize("name", HUB_MODELS)
def test_public_corpora(name):
    assert_same_tokens(*load_pair(name), corpora.multilingual_texts())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["o200k", "bert", "xlmr"])
def test_every_character_of_the_planes_that_have_scripts(kind):
    """The other planes are left to `python -m tests.engines.compiled.fuzzing code-points`."""
    source = make_source(kind)
    characters = [character for character in CHARACTERS if character < "\U00020000"]
    assert_same_tokens(source, compile_tokenizer(source), put_in_context(characters))


@pytest.mark.many_cases
@pytest.mark.parametrize("word", ["a", "ab", "中", " ", "1", "e\u0301", "\u0301"], ids=ascii)
@pytest.mark.parametrize("kind", ["gpt2", "o200k", "llama2", "bert", "xlmr"])
def test_a_word_longer_than_any_buffer_or_cache_key(kind, word):
    source = make_source(kind)
    assert_same_tokens(source, compile_tokenizer(source), [word * 5000, f"x {word * 300} y"])


@pytest.mark.parametrize(
    "arguments",
    [("a\ud800",), (["a", "\udfff"],), (5,), ([],), ([[]],), (["a", None],), (["a"], ["b", "c"]), (b"a",), ([b"a"],)],
    ids=ascii,
)
def test_bad_input_meets_the_error_of_the_source(arguments):
    source = make_source("gpt2")

    def call(tokenizer):
        try:
            return describe(tokenizer(*arguments))
        except Exception as error:
            return type(error), str(error)

    assert call(compile_tokenizer(source)) == call(source)


def test_a_string_that_lies_about_its_length_is_read_as_it_is():
    class CountsBytes(str):
        def __len__(self):
            return 1000 * len(self.encode())

    source = make_source("gpt2")
    texts = [CountsBytes("naïve 世界"), CountsBytes("a")]
    assert describe(compile_tokenizer(source)(texts)) == describe(source(texts))


@pytest.mark.parametrize("ids", [[], [[]], 7, [10**6], [-1], [2**40], [1.5], ["a"], [[7], [8, 9]], (7, 8), None])
@pytest.mark.parametrize("method", ["decode", "batch_decode"])
def test_odd_ids_decode_or_fail_as_in_the_source(method, ids):
    source = make_source("gpt2")

    def call(tokenizer):
        try:
            return getattr(tokenizer, method)(ids)
        except Exception as error:
            return type(error)

    assert call(compile_tokenizer(source)) == call(source)
