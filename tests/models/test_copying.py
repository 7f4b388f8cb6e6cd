"""A model whose ids are bytes writes words that were in no training text and no lexicon."""

import itertools
import random

import pytest
import torch
from transformers import get_linear_schedule_with_warmup

from hf_tokplug import TrigramTokenizer
from tests.models import tiny

SYLLABLES = ["".join(letters) for letters in itertools.product("bdkłm", "aeiou")]
STEPS = 1500  # the last letter, whose ids no other letter trains, comes after about 800


@pytest.mark.slow
def test_a_model_that_learns_to_copy_writes_words_that_it_never_saw():
    generator = random.Random(0)
    words = ["".join(syllables) for syllables in itertools.product(SYLLABLES, repeat=3)]
    generator.shuffle(words)
    unseen, seen = words[:200], words[200:]
    tokenizer = TrigramTokenizer(num_buckets=2048, spelling="bytes", special_tokens_pattern="bos", lexicon=[":"])
    model = tiny.model("causal", "llama", tokenizer, {"hidden_size": 64, "num_hidden_layers": 1})

    colon = tokenizer.convert_tokens_to_ids(":")
    optimizer = torch.optim.Adam(model.parameters(), 3e-3, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, STEPS // 10, STEPS)
    for _ in range(STEPS):
        batch = tiny.encode(tokenizer, [f"{word}: {word}" for word in generator.sample(seen, 32)])
        is_copy = (batch["input_ids"] == colon).cumsum(1) * batch["attention_mask"] > 0
        labels = batch["input_ids"].masked_fill(~is_copy, -100)
        model(**batch, labels=labels).loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    prompts = tiny.encode(tokenizer, [f"{word}:" for word in unseen], padding_side="left")
    written = model.generate(**prompts, max_new_tokens=10)[:, prompts["input_ids"].shape[1] :]
    copies = sum(
        text.startswith(f" {word}") for word, text in zip(unseen, tokenizer.batch_decode(written), strict=True)
    )
    assert copies > 0.8 * len(unseen)
