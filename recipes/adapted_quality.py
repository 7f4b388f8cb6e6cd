"""Score a causal model and the folders that were adapted from it, on text that none of them has seen.

    python recipes/adapted_quality.py SOURCE FOLDER... --texts russian_test.txt --texts english_test.txt

It uses transformers alone, so it checks the reports of extend and transplant, and can score another tool's folder too.
"""

import math
from pathlib import Path
from typing import Annotated

import torch
import typer
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from hf_tokplug import read_corpus

PROMPTS = 16
PROMPT_WORDS = 6
GENERATED_TOKENS = 32
HEADER = """\
| Model | Texts | Tokens per text | Bits per byte | After the first word | New tokens: in the texts / in its writing |
|---|---|--:|--:|--:|--:|"""


def encode(tokenizer: PreTrainedTokenizerBase, text: str, after_line_end: bool) -> list[int]:
    """Put one token before the text, so that its first token is predicted too."""
    start = "\n" if after_line_end else tokenizer.bos_token or tokenizer.eos_token
    return [tokenizer.encode(start, add_special_tokens=False)[-1], *tokenizer.encode(text, add_special_tokens=False)]


@torch.no_grad()
def measure_bits_per_byte(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: list[str], after_line_end: bool
) -> list[float]:
    """Score the whole texts, and then all but their first words.

    A model that has only learned which language to expect gains in the first figure, but not in the second.
    """
    nats = torch.zeros(2)
    byte_counts = torch.zeros(2)
    for text in texts:
        ids = torch.tensor(encode(tokenizer, text, after_line_end), device=model.device)
        losses = torch.nn.functional.cross_entropy(model(ids[None]).logits[0, :-1].float(), ids[1:], reduction="none")
        first_word, space, rest = text.partition(" ")
        first_length = len(tokenizer.encode(first_word, add_special_tokens=False))
        nats += torch.stack([losses.sum(), losses[first_length:].sum()]).cpu()
        byte_counts += torch.tensor([len(text.encode()), len((space + rest).encode())])
    return (nats / math.log(2) / byte_counts).tolist()


def write_on(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, texts: list[str]) -> list[int]:
    """Sample continuations of some texts' first words, and return their ids up to the end of the first line."""
    torch.manual_seed(0)
    prompts = [encode(tokenizer, " ".join(text.split()[:PROMPT_WORDS]), False) for text in texts[:PROMPTS]]
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer.pad({"input_ids": prompts}, padding_side="left", return_tensors="pt").to(model.device)
    rows = model.generate(**batch, do_sample=True, top_k=0, max_new_tokens=GENERATED_TOKENS)
    written = []
    for row in rows[:, batch["input_ids"].shape[1] :].tolist():
        for index in row:
            if index in tokenizer.all_special_ids or "\n" in tokenizer.decode([index]):
                break
            written.append(index)
    return written


def main(
    models: list[str], texts: Annotated[list[Path], typer.Option()], after_line_end: bool = False, device: str = "cpu"
) -> None:
    """The first of the models is the source.

    A text is scored after the start token. Where the folders differ in that token, --after-line-end is fairer.
    """
    old_tokens = AutoTokenizer.from_pretrained(models[0]).get_vocab()
    print(HEADER)
    for name in models:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
        new_ids = {index for token, index in tokenizer.get_vocab().items() if token not in old_tokens}
        for path in texts:
            held_out = list(read_corpus(path).texts())
            real = [index for text in held_out for index in tokenizer.encode(text, add_special_tokens=False)]
            whole, later = measure_bits_per_byte(model, tokenizer, held_out, after_line_end)
            samples = (real, write_on(model, tokenizer, held_out)) if new_ids else ()
            shares = " / ".join(f"{sum(index in new_ids for index in ids) / len(ids):.0%}" for ids in samples)
            cells = [Path(name).name, path.stem, f"{len(real) / len(held_out):.1f}", f"{whole:.3f}", f"{later:.3f}"]
            print(f"| {' | '.join(cells)} | {shares} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
