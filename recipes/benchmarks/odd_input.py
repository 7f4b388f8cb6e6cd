"""Whether the time and memory of encoding grow in step with the odd texts that crawls contain.

    python recipes/benchmarks/odd_input.py [--size N]

Each cell says how many times the time, and the memory, one text takes when it is ten times as long.
"""

import base64
import copy
import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import typer
from transformers import PreTrainedTokenizerBase

from hf_tokplug import SubwordTokenizer, load_tokenizer
from timer import Work, measure, measure_peak_bytes

BERT = "google-bert/bert-base-cased"
GPT2 = "openai-community/gpt2"
CRAWL: dict[str, Callable[[int], str]] = {
    "one word": lambda size: "ab" * (size // 2),
    "punctuation": lambda size: "".join(random.Random(0).choices("!?.,()\"'", k=size)),
    "spaces": lambda size: "a" + " " * size + "b",
    "base64": lambda size: base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode(),
    "stacked marks": lambda size: "e" + "\u0301" * size,
}


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def measure_cost(tokenizer: PreTrainedTokenizerBase, text: str, repeats: int) -> Cost:
    """Measure encoding with offsets, each time with empty caches."""

    def make_encoder() -> Work:
        fresh = copy.deepcopy(tokenizer)
        fresh("a b", return_offsets_mapping=True)
        return partial(fresh, [text], return_offsets_mapping=True, return_tensors="np", verbose=False)

    fastest = min(measure(make_encoder()).elapsed for _ in range(repeats))
    return Cost(fastest, measure_peak_bytes(make_encoder()))


def main(size: int = 12_800, repeats: int = 3) -> None:
    specs = ["hash-char", "trigram", *(f"trigram:pre_tokenizer={name}" for name in ("spacy:en", "nltk", "moses:en"))]
    tokenizers = {spec: load_tokenizer(spec) for spec in specs}
    tokenizers |= {
        "BERT behind spaCy": SubwordTokenizer.wrap(BERT, "spacy:en"),
        "GPT-2 behind nltk": SubwordTokenizer.wrap(GPT2, "nltk"),
    }
    print(f"| Tokenizer | {' | '.join(CRAWL)} | Slowest, s |\n|---{'|--:' * (len(CRAWL) + 1)}|")
    for name, tokenizer in tokenizers.items():
        cells = []
        slowest = 0.0
        for make_text in CRAWL.values():
            small = measure_cost(tokenizer, make_text(size), repeats)
            large = measure_cost(tokenizer, make_text(10 * size), repeats)
            cells.append(f"{large.seconds / small.seconds:.0f}, {large.peak_bytes / small.peak_bytes:.0f}")
            slowest = max(slowest, large.seconds)
        print(f"| {name} | {' | '.join(cells)} | {slowest:.2f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
