"""Whether time and memory grow in step with the input. Linux only.

python recipes/scaling.py encoding            # on what crawls contain
python recipes/scaling.py comparing CORPUS    # `compare` against bare encoding, and on ten times the text
"""

import base64
import copy
import random
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import typer
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hf_tokplug import SubwordTokenizer, add_typos, compare, load_tokenizer, read_corpus

BERT = "google-bert/bert-base-cased"
GPT2 = "openai-community/gpt2"
CRAWL: dict[str, Callable[[int], str]] = {
    "one word": lambda size: "ab" * (size // 2),
    "punctuation": lambda size: "".join(random.Random(0).choices("!?.,()\"'", k=size)),
    "spaces": lambda size: "a" + " " * size + "b",
    "base64": lambda size: base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode(),
    "stacked marks": lambda size: "e" + "\u0301" * size,
}
app = typer.Typer()


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost(tokenizer: PreTrainedTokenizerBase, text: str, repeats: int) -> Cost:
    """What it takes to encode with offsets, each time with empty caches."""

    def encoder() -> Callable[[], object]:
        fresh = copy.deepcopy(tokenizer)
        fresh("a b", return_offsets_mapping=True)
        return partial(fresh, [text], return_offsets_mapping=True, return_tensors="np", verbose=False)

    fastest = min(seconds(encoder()) for _ in range(repeats))
    encode = encoder()
    tracemalloc.start()
    encode()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Cost(fastest, peak)


@app.command()
def encoding(size: int = 12_800, repeats: int = 3) -> None:
    """Each cell: how many times the time, and the memory, that one text of ten times `size` characters takes."""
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
            small = cost(tokenizer, make_text(size), repeats)
            large = cost(tokenizer, make_text(10 * size), repeats)
            cells.append(f"{large.seconds / small.seconds:.0f}, {large.peak_bytes / small.peak_bytes:.0f}")
            slowest = max(slowest, large.seconds)
        print(f"| {name} | {' | '.join(cells)} | {slowest:.2f} |", flush=True)


def write_corpus(texts: list[str], path: Path, megabytes: float) -> None:
    """The texts again and again with new typos, so that new words keep coming as they do in real text."""
    with path.open("w", encoding="utf-8") as file:
        for text in chain.from_iterable(add_typos(texts, rate=0.02, seed=seed) for seed in count()):
            megabytes -= len(text.encode()) / 1e6
            if megabytes < 0:
                return
            file.write(text + "\n")


def in_fresh_process(path: Path) -> tuple[float, int]:
    """Seconds without start-up, and the peak resident size."""
    program = """
import re, sys, time, hf_tokplug
tokenizers = {spec: hf_tokplug.load_tokenizer(spec) for spec in sys.argv[2:]}
start = time.perf_counter()
hf_tokplug.compare(tokenizers, sys.argv[1])
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    with TemporaryDirectory() as folder:  # a bare file loads without torch, whose memory would hide any growth
        SubwordTokenizer.wrap(GPT2).export(Path(folder, "tokenizer.json"))
        output = subprocess.check_output([sys.executable, "-c", program, path, "trigram", folder])
    elapsed, peak = output.split()
    return float(elapsed), int(peak)


def print_overhead(name: str, corpus: Path, texts: list[str], repeats: int) -> None:
    stock = AutoTokenizer.from_pretrained(name)
    ours = {name: load_tokenizer(name)}
    comparing_times = []
    encoding_times = []
    for _ in range(repeats):  # they take turns, so that a busy moment hits them alike
        comparing_times.append(seconds(partial(compare, ours, corpus, progress=False)))
        encoding_times.append(seconds(partial(stock, texts, verbose=False)))
    whole = min(comparing_times)
    bare = min(encoding_times)
    print(f"{name}: compare takes {whole:.2f} s, {whole / bare:.2f} times the stock tokenizer's encoding")


def print_growth(texts: list[str], megabytes: float) -> None:
    runs = []
    with TemporaryDirectory() as folder:
        path = Path(folder, "corpus.txt")
        for size in (megabytes, 10 * megabytes):
            write_corpus(texts, path, size)
            text_bytes = path.stat().st_size
            elapsed, peak = in_fresh_process(path)
            print(f"{text_bytes:,} bytes: {elapsed:.1f} s, {peak:,} kB", flush=True)
            runs.append((text_bytes, elapsed, peak))
    growth = [large / small for small, large in zip(*runs, strict=True)]
    print("{:.2f} times the text: {:.2f} times the time, {:.2f} times the memory".format(*growth))


@app.command()
def comparing(corpus: Annotated[Path, typer.Argument(exists=True)], megabytes: float = 10, repeats: int = 3) -> None:
    """What `compare` costs beside bare encoding, and how that grows from `megabytes` of text to ten times as much."""
    texts = list(read_corpus(corpus).texts())
    for name in (BERT, GPT2):
        print_overhead(name, corpus, texts, repeats)
    print_growth(texts, megabytes)


if __name__ == "__main__":
    app()
