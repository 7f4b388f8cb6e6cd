"""How many bytes of text a causal model trains on, and generates, in a second under each tokenizer.

    python recipes/benchmarks/language_model_speed.py tinyshakespeare.txt [-t SPEC]... [--width 512 --layers 8]

All models get the same backbone and the same passages. `generate` is steered to write those passages, so the weights
need no training, and no model gains by writing longer words. Ratios are to the first tokenizer.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from torch import Tensor
from transformers import LlamaConfig, LogitsProcessor

sys.path.append(str(Path(__file__).parents[1]))  # for the recipes' harness

from harness.command_line import exit_on_bad_input
from harness.language_models import PASSAGE, add_lexicon, encode, model_maker
from harness.models import count_weights
from harness.specs import tokenizers_for
from harness.text_files import read_text
from harness.training import DEVICE, Example, collate
from timer import Work, race

BATCH_SIZE = 16
HEAD_WIDTH = 32


class ForcedIds(LogitsProcessor):
    """Leaves each row no choice but its next id of `ids`, which is [batch, ids]."""

    def __init__(self, ids: Tensor) -> None:
        self.ids = ids

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        next_ids = self.ids[:, input_ids.shape[1], None]
        return torch.full_like(scores, -torch.inf).scatter(1, next_ids, 0)


def train_step(model: Any, optimizer: torch.optim.Optimizer, examples: list[Example]) -> None:
    model.train()
    model(**collate(examples)).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def write(model: Any, examples: list[Example], batch_size: int) -> None:
    model.eval()
    for start in range(0, len(examples), batch_size):
        ids = collate(examples[start : start + batch_size])["input_ids"]
        prompts = ids[:, :1]
        boundary = int(prompts[0])
        ends = {"eos_token_id": boundary, "pad_token_id": 0, "max_new_tokens": ids.shape[1] - 1}
        mask = torch.ones_like(prompts)
        written = model.generate(prompts, attention_mask=mask, logits_processor=[ForcedIds(ids)], **ends)
        if not torch.equal(written, ids):
            raise RuntimeError("The model did not write the passages.")


def works_of(model: Any, examples: list[Example]) -> dict[str, Work]:
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    return {
        "Training": partial(train_step, model, optimizer, examples),
        "Generating a text at a time": partial(write, model, examples, 1),
        f"Generating {BATCH_SIZE} at a time": partial(write, model, examples, BATCH_SIZE),
    }


def main(
    text: Path,
    specs: Annotated[list[str] | None, typer.Option("--tokenizer", "-t")] = None,
    width: Annotated[int, typer.Option(min=HEAD_WIDTH)] = 64,
    layers: Annotated[int, typer.Option(min=1)] = 2,
    repeats: Annotated[int, typer.Option(min=1)] = 5,
) -> None:
    with exit_on_bad_input():
        passages = PASSAGE.findall(read_text(text))
        tokenizers = tokenizers_for(specs or ["byte-bpe:2000", "trigram:spelling=bytes"], passages, width)
        shape = {"num_hidden_layers": layers, "num_attention_heads": width // HEAD_WIDTH}
        backbone = LlamaConfig(hidden_size=width, intermediate_size=2 * width, **shape)
    batch = passages[:: max(len(passages) // BATCH_SIZE, 1)][:BATCH_SIZE]
    size = len("".join(batch).encode())

    works = {}
    for spec, bare in tokenizers.items():
        tokenizer = add_lexicon(bare, passages)
        model = model_maker(tokenizer, passages, backbone)().to(DEVICE)
        examples = encode(tokenizer, batch)
        if max(max(example.ids) for example in examples) >= model.config.vocab_size:
            raise SystemExit(f"error: A model on {spec!r} cannot write this text. Add spelling=bytes.")
        works[spec] = works_of(model, examples)
        print(f"{spec}: {count_weights(model):,} weights")

    print("\n| Work | Tokenizer | Bytes per second | Times as fast |\n|---|---|--:|--:|")
    for name in next(iter(works.values())):
        best = [seconds.elapsed for seconds in race([works[spec][name] for spec in works], repeats)]
        for spec, taken in zip(works, best, strict=True):
            print(f"| {name} | {spec} | {size / taken:,.0f} | {best[0] / taken:.2f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
