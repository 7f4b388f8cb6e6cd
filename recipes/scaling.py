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
from typing import Annotated

import typer
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hf_tokplug import SubwordTokenizer, add_typos, compare, load_tokenizer, read_corpus

BERT, GPT2 = "google-bert/bert-base-cased", "openai-community/gpt2"
CRAWL: dict[str, Callable[[int], str]] = {
    "one word": lambda size: "ab" * (size // 2),
    "punctuation": lambda size: "".join(random.Random(0).choices("!?.,()\"'", k=size)),
    "spaces": lambda size: "a" + " " * size + "b",
    "base64": lambda size: base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode(),
    "stacked marks": lambda size: "e" + "\u0301" * size,
}
app = typer.Typer()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cost(tokenizer: PreTrainedTokenizerBase, text: str, repeats: int) -> tuple[float, int]:
    """Seconds and peak bytes to encode with offsets, each time with empty caches."""

    def encoder() -> Callable[[], object]:
        fresh = copy.deepcopy(tokenizer)
        fresh("a b", return_offsets_mapping=True)
        return partial(fresh, [text], return_offsets_mapping=True, return_tensors="np", verbose=False)

    fastest = min(seconds(encoder()) for _ in range(repeats))
    encode = encoder()
    tracemalloc.start()
    encode()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return fastest, peak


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
        costs = [[cost(tokenizer, make(length), repeats) for length in (size, 10 * size)] for make in CRAWL.values()]
        cells = [f"{large[0] / small[0]:.0f}, {large[1] / small[1]:.0f}" for small, large in costs]
        print(f"| {name} | {' | '.join(cells)} | {max(large[0] for _, large in costs):.2f} |", flush=True)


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
        elapsed, peak = subprocess.check_output([sys.executable, "-c", program, path, "trigram", folder]).split()
    return float(elapsed), int(peak)


@app.command()
def comparing(corpus: Annotated[Path, typer.Argument(exists=True)], megabytes: float = 10, repeats: int = 3) -> None:
    texts = list(read_corpus(corpus).texts())
    for name in (BERT, GPT2):
        stock, ours = AutoTokenizer.from_pretrained(name), {name: load_tokenizer(name)}
        rounds = [
            (seconds(partial(compare, ours, corpus, progress=False)), seconds(partial(stock, texts, verbose=False)))
            for _ in range(repeats)
        ]
        whole, bare = map(min, zip(*rounds, strict=True))
        print(f"{name}: compare takes {whole:.2f} s, {whole / bare:.2f} times the stock tokenizer's encoding")
    with TemporaryDirectory() as folder:
        runs = []
        for size in (megabytes, 10 * megabytes):
            write_corpus(texts, path := Path(folder, "corpus.txt"), size)
            runs.append((path.stat().st_size, *in_fresh_process(path)))
            print("{:,} bytes: {:.1f} s, {:,} kB".format(*runs[-1]), flush=True)
    growth = [large / small for small, large in zip(*runs, strict=True)]
    print("{:.2f} times the text: {:.2f} times the time, {:.2f} times the memory".format(*growth))


if __name__ == "__main__":
    app()
