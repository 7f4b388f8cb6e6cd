"""`SubwordTokenizer` gives the same on the kernels as on Rust, with and without a pre-tokenizer."""

import random

import pytest

from hf_tokplug import SubwordTokenizer
from hf_tokplug.engines.subword.compiled import encoder
from tests.engines.compiled.fuzzing import describe, draw_call, find_difference, outcome
from tests.engines.compiled.sources import KINDS, make_source


@pytest.mark.many_cases
@pytest.mark.parametrize("pre_tokenizer", [None, "unicode", "punctuation"])
@pytest.mark.parametrize("kind", KINDS)
def test_random_calls(kind, pre_tokenizer, monkeypatch):
    source = make_source(kind, seed=1, added_tokens=2)
    rng = random.Random(0)
    calls = [draw_call(rng) for _ in range(60)]

    def observe():
        tokenizer = SubwordTokenizer.wrap(source, pre_tokenizer)
        results = [outcome(lambda: describe(tokenizer(*texts, **options))) for texts, options in calls]  # noqa: B023
        return tokenizer.is_compiled, results

    is_compiled, on_kernels = observe()
    monkeypatch.setattr(encoder, "HAS_KERNELS", False)
    is_still_compiled, on_rust = observe()
    assert (is_compiled, is_still_compiled) == (True, False)
    for ours, theirs, call in zip(on_kernels, on_rust, calls, strict=True):
        assert theirs is None or find_difference(ours, theirs) is None, call
