"""Arbitrary integers and text against the compiled loops. `make test-bounds` runs this with every index checked."""

import random

import numpy as np
import pytest

from hf_tokplug.engines.hashed.ids.packed_ids import PACKED
from tests import strategies, suite

HASHED = ["hash-char", "canine", "trigram", "trigram-lexicon"]


def arbitrary_id(rng, real_ids):
    """Mostly near a real id, since nearly every random integer is refused at once."""
    real = rng.choice(real_ids)
    flipped = real ^ 1 << rng.randrange(63)
    spelled = PACKED | rng.getrandbits(PACKED.bit_length() - 1)
    return rng.choice([real, real, flipped, spelled, rng.getrandbits(rng.randrange(64)), -rng.getrandbits(63)])


@pytest.mark.parametrize("name", HASHED)
def test_any_integers_decode_to_text_or_are_refused(name):
    tokenizer = suite.shared(name)
    rng = random.Random(0)
    real_ids = tokenizer.encode(" ".join(suite.CORPUS[::7]))
    decoded = 0
    for _ in range(3000):
        rows = [[arbitrary_id(rng, real_ids) for _ in range(rng.randrange(3))] for _ in range(2)]
        try:
            texts = tokenizer.batch_decode(rows, skip_special_tokens=rng.random() < 0.5)
        except ValueError as error:
            assert "is not an id" in str(error)  # noqa: PT017  # either outcome is right
        else:
            decoded += len("".join(texts).encode()) > 0
    assert decoded > 300


@pytest.mark.parametrize("name", ["hash-char", "trigram", "trigram-lexicon"])
def test_any_code_points_make_the_round_trip(name):
    tokenizer = suite.shared(name)
    rng = random.Random(0)
    pieces = [*strategies.AWKWARD, *(chr(rng.choice([rng.randrange(0xD800), 0x10FFFF - n])) for n in range(200))]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(60))) for _ in range(300)]
    ids = tokenizer(texts, padding=True, return_tensors="np")["input_ids"]
    assert tokenizer.batch_decode(ids, skip_special_tokens=True) == texts
    assert tokenizer.batch_decode(np.asfortranarray(ids), skip_special_tokens=True) == texts
