"""The training loop that every tokenizer gets: the same optimizer, schedule and number of steps."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

IGNORED = -100
_BATCHES_SORTED_TOGETHER = 20
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Example(NamedTuple):
    ids: list[int]
    labels: int | list[int]  # one for the text, or one for each id


def collate(examples: Sequence[Example]) -> dict[str, Tensor]:
    """Padding is masked, so it can be id 0 and the tokenizer needs no padding token."""
    ids = [torch.tensor(example.ids, dtype=torch.int64) for example in examples]
    labels = [torch.tensor(example.labels) for example in examples]
    batch = {
        "input_ids": pad_sequence(ids, batch_first=True),
        "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], batch_first=True),
        "labels": pad_sequence(labels, True, IGNORED) if labels[0].ndim else torch.stack(labels),
    }
    return {name: values.to(DEVICE) for name, values in batch.items()}


def shuffled_batches(examples: Sequence[Example], size: int, generator: random.Random) -> list[list[Example]]:
    """One epoch. Texts of like length share a batch, which saves most of the padding."""
    shuffled, batches = generator.sample(examples, len(examples)), []
    pool_size = size * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(shuffled), pool_size):
        pool = sorted(shuffled[start : start + pool_size], key=lambda example: len(example.ids))
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return generator.sample(batches, len(batches))


def train(
    model: Any,
    examples: Sequence[Example],
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    label_smoothing: float = 0.0,
) -> None:
    """Train a model in place. `label_smoothing` is for classifiers, whose logits line up with their labels."""
    steps = epochs * math.ceil(len(examples) / batch_size)
    model.to(DEVICE).train()
    optimizer = torch.optim.AdamW(model.parameters(), learning_rate, weight_decay=0.1, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    generator = random.Random(seed)
    batches = (batch for _ in range(epochs) for batch in shuffled_batches(examples, batch_size, generator))
    for batch in tqdm(batches, total=steps, unit="step", leave=False, disable=None):
        inputs = collate(batch)
        output = model(**inputs)
        if label_smoothing:
            cross_entropy(output.logits, inputs["labels"], label_smoothing=label_smoothing).backward()
        else:
            output.loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval()


@torch.no_grad()
def predict(model: Any, examples: Sequence[Example], batch_size: int = 64) -> Iterator[tuple[Any, Tensor]]:
    """The model's output and the padded labels of each batch, in the order of the examples."""
    for start in range(0, len(examples), batch_size):
        batch = collate(examples[start : start + batch_size])
        yield model(**batch), batch["labels"]
