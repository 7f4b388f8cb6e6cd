"""A differential fuzzer: a compiled tokenizer has to give what its source gives, for any text and any options.

The tests run a few rounds. These two take longer:

    python -m tests.engines.compiled.fuzzing FIRST_SEED MINUTES
    python -m tests.engines.compiled.fuzzing code-points
"""

import itertools
import random
import sys
import time
from collections import Counter

import numpy as np

from hf_tokplug import compile_tokenizer
from tests.engines.compiled.sources import KINDS, make_source
from tests.engines.compiled.texts import draw_text

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
ROW_FIELDS = [
    "ids",
    "tokens",
    "offsets",
    "word_ids",
    "sequence_ids",
    "type_ids",
    "attention_mask",
    "special_tokens_mask",
    "n_sequences",
]
SWITCHES = [
    "return_offsets_mapping",
    "return_special_tokens_mask",
    "return_token_type_ids",
    "return_attention_mask",
    "return_length",
    "add_special_tokens",
    "split_special_tokens",
]


def describe_row(row):
    return {name: getattr(row, name) for name in ROW_FIELDS}


def describe(encoding, with_overflow=False):
    """All that a caller can read from a result, as plain values."""
    data = {}
    for name, value in encoding.items():
        is_array = isinstance(value, np.ndarray)
        data[name] = (value.dtype, value.shape, [np.asarray(row).tolist() for row in value]) if is_array else value
    overflow = [list(map(describe_row, row.overflowing)) for row in encoding.encodings[:1] if with_overflow]
    return data, list(data), list(map(describe_row, encoding.encodings)), encoding.n_sequences, overflow


def find_difference(ours, theirs, path=()):
    """The path to the first place where two descriptions differ, with what each has there."""
    if ours == theirs:
        return None
    if type(ours) is type(theirs) and isinstance(ours, dict | list | tuple) and len(ours) == len(theirs):
        keys = ours if isinstance(ours, dict) else range(len(ours))
        return next(filter(None, (find_difference(ours[key], theirs[key], (*path, key)) for key in keys)))
    return path, ours, theirs


def assert_same_tokens(source, compiled, texts):
    assert compiled.is_compiled
    theirs = source(texts, return_offsets_mapping=True, verbose=False)
    ours = compiled(texts, return_offsets_mapping=True, verbose=False)
    assert find_difference(ours.data, theirs.data) is None
    rows = range(len(texts))
    assert find_difference(list(map(ours.word_ids, rows)), list(map(theirs.word_ids, rows))) is None
    ids = theirs["input_ids"]
    assert find_difference(compiled(texts, verbose=False)["input_ids"], ids) is None  # it has a cache of its own
    assert find_difference(compiled.batch_decode(ids), source.batch_decode(ids)) is None


def put_in_context(characters):
    """Each character stands within a word, after a space, and before an accent."""
    pieces = [f"a{character}b {character}\u0301" for character in characters]
    return ["".join(pieces[start : start + 16]) for start in range(0, len(pieces), 16)]


def draw_call(rng):
    options = {name: rng.random() < 0.5 for name in SWITCHES if rng.random() < 0.25}
    if rng.random() < 0.5:
        strategy = rng.choice([True, True, "only_first", "only_second"])
        options |= {"truncation": strategy, "max_length": rng.choice([16, 24, 40])}
        if rng.random() < 0.4:
            options |= {"return_overflowing_tokens": True, "stride": 0 if strategy != True else rng.randrange(3)}  # noqa: E712
    if rng.random() < 0.4:
        options["padding"] = rng.choice([True, "max_length"]) if "max_length" in options else True
        options |= {"padding_side": rng.choice(["left", "right"]), "pad_to_multiple_of": rng.choice([None, 8])}
    if rng.random() < 0.2:
        options["return_tensors"] = "np"

    is_split = options["is_split_into_words"] = rng.random() < 0.15
    pieces = 10 if "truncation" in options else 24

    def draw_sample():
        return [draw_text(rng, 4) for _ in range(rng.randrange(1, 6))] if is_split else draw_text(rng, pieces)

    count = rng.choice([None, 1, 4])
    texts = [
        draw_sample() if count is None else [draw_sample() for _ in range(count)] for _ in range(rng.choice([1, 1, 2]))
    ]
    return texts, options


def outcome(call):
    try:
        return call()
    except Exception as error:
        return type(error), str(error)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None


def compare_calls(source, compiled, rng, calls):
    """Return how many results were compared, and how many of those came from the kernels."""
    counts = Counter()
    for _ in range(calls):
        texts, options = draw_call(rng)
        source.truncation_side = compiled.truncation_side = rng.choice(["left", "right"])
        theirs = outcome(lambda: source(*texts, **options))  # noqa: B023
        if theirs is None:  # Rust panics on some overlapping added tokens, and then there is nothing to compare
            continue
        ours = outcome(lambda: compiled(*texts, **options))  # noqa: B023
        if isinstance(theirs, tuple):
            assert isinstance(ours, tuple), (texts, options, theirs)
            assert ours[0] is theirs[0], (texts, options)
            continue
        # Rust's later windows have later windows of their own, which nobody reads.
        with_overflow = not options.get("return_overflowing_tokens") and len(texts) == 1
        difference = find_difference(describe(ours, with_overflow), describe(theirs, with_overflow))
        assert difference is None, (difference, texts, options)
        counts["calls"] += 1
        counts["by kernels"] += not isinstance(ours.encodings, list)
        if isinstance(texts[0], str):
            assert outcome(lambda: source.tokenize(texts[0])) in (None, compiled.tokenize(texts[0])), texts  # noqa: B023

        ids = [*theirs.encodings[0].ids, *rng.choices(range(len(source) + 3), k=rng.randrange(6))]
        ids = rng.choice([ids, ids[::-1], ids[1:-1]])
        skips = rng.random() < 0.5
        assert compiled.decode(ids, skip_special_tokens=skips) == source.decode(ids, skip_special_tokens=skips), ids
    return counts


def run_round(kind, seed, calls):
    source = make_source(kind, seed, added_tokens=seed % 2 * 4)
    compiled = compile_tokenizer(source)
    # Such as for two added tokens that normalize alike, between which Rust picks by chance.
    if not compiled.is_compiled:
        return Counter({"left to Rust": 1})
    return compare_calls(source, compiled, random.Random(seed), calls)


def run_rounds(first_seed, minutes):
    deadline = time.monotonic() + 60 * minutes
    totals = Counter()
    for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(first_seed)):
        for kind in KINDS:
            try:
                totals += run_round(kind, seed, calls=300) + Counter(tokenizers=1)
            except AssertionError as error:
                totals["mismatches"] += 1
                print(kind, seed, ascii(error)[:600], flush=True)
    print(dict(totals))
    sys.exit(bool(totals["mismatches"]))


def run_every_code_point():
    texts = put_in_context(CHARACTERS)
    for kind in ["gpt2", "smollm2", "qwen", "o200k", "llama2", "bert", "wordpiece", "xlmr"]:
        source = make_source(kind)
        compiled = compile_tokenizer(source)
        for start in range(0, len(texts), 4096):
            assert_same_tokens(source, compiled, texts[start : start + 4096])
        print(kind, "agrees on every code point", flush=True)


if __name__ == "__main__":
    run_every_code_point() if sys.argv[1] == "code-points" else run_rounds(int(sys.argv[1]), float(sys.argv[2]))
