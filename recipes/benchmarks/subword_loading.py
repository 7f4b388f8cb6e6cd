"""What compiling adds to the time and memory of loading a tokenizer, and how time grows with the length of a word.

    python recipes/benchmarks/subword_loading.py openai-community/gpt2 FacebookAI/xlm-roberta-base

Each load is in a fresh process, and includes the first sentence. "Load" leaves out importing transformers, and
"process" includes it. Memory is the peak of the resident set. A figure is the median of the rounds.
"""

import random
import resource
import statistics
import string
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import typer
from transformers import AutoTokenizer, logging

from hf_tokplug import compile_tokenizer
from timer import measure


class Cost(NamedTuple):
    load_seconds: float
    process_seconds: float
    process_memory: int


def load(name: str, compiles: bool) -> Cost:
    start = time.process_time()
    tokenizer = compile_tokenizer(name) if compiles else AutoTokenizer.from_pretrained(name)
    tokenizer("A first sentence.")
    end = time.process_time()
    return Cost(end - start, end, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def compare_loading(name: str) -> list[float]:
    # The peak memory of a process outlives `exec`, so this process must not have loaded anything yet.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        stock, compiled = pool.map(load, [name, name], [False, True])
    return [ours / theirs for ours, theirs in zip(compiled, stock, strict=True)]


def compare_word_lengths(name: str) -> float:
    """Return how many times as long a word of a megabyte takes as one of a tenth of that."""
    tokenizer = compile_tokenizer(name)
    seconds = []
    for length in (100_000, 1_000_000):
        word = "".join(random.choices(string.ascii_lowercase, k=length))
        seconds.append(measure(partial(tokenizer, word)).cpu)
    return seconds[1] / seconds[0]


def main(models: list[str], rounds: int = 3) -> None:
    logging.set_verbosity_error()
    loading = {name: [compare_loading(name) for _ in range(rounds)] for name in models}
    print("| Model | Load time | Process time | Process memory | A word 10 times as long |\n|---|--:|--:|--:|--:|")
    for name in models:
        ratios = [[*of_loading, compare_word_lengths(name)] for of_loading in loading[name]]
        medians = (statistics.median(column) for column in zip(*ratios, strict=True))
        print(f"| {name} |", " | ".join(f"{median:.2f}" for median in medians), "|")


if __name__ == "__main__":
    typer.run(main)
