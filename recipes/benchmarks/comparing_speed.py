"""What `compare` and `collisions` cost in time and memory. Linux only.

    python recipes/benchmarks/comparing_speed.py CORPUS [--megabytes N] [--repeats N]

The corpus is repeated with fresh typos up to that size. Times are CPU time without start-up, and the best of the
repeats. Plain encoding takes 1,000 texts a call.
"""

import subprocess
import sys
from functools import partial
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from hf_tokplug import add_typos, collisions, compare, load_tokenizer, read_corpus
from timer import measure, race

SPECS = ["hash-char", "trigram", "google-bert/bert-base-cased", "openai-community/gpt2"]
PRINT_PEAK_KB = r"""
import re, sys, hf_tokplug
hf_tokplug.compare({spec: hf_tokplug.load_tokenizer(spec) for spec in sys.argv[2:]}, sys.argv[1], progress=False)
print(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
"""


def write_corpus(texts: list[str], path: Path, megabytes: float, separator: str = "\n") -> None:
    """Write the texts again and again with new typos, so that new words keep coming as they do in real text."""
    with path.open("w", encoding="utf-8") as file:
        for text in chain.from_iterable(add_typos(texts, rate=0.02, seed=seed) for seed in count()):
            megabytes -= len(text.encode()) / 1e6
            if megabytes < 0:
                return
            file.write(text + separator)


def encode_all(tokenizer: Any, texts: list[str]) -> None:
    for first in range(0, len(texts), 1000):
        tokenizer(texts[first : first + 1000], verbose=False)


def print_speed(path: Path, specs: list[str], repeats: int) -> None:
    print("| Tokenizer | MB per second | Time ÷ encoding to lists |\n|---|--:|--:|")
    megabytes = path.stat().st_size / 1e6
    texts = list(read_corpus(path).texts())
    for spec in specs:
        tokenizer = load_tokenizer(spec)
        compare_all = partial(compare, {spec: tokenizer}, path, progress=False)
        comparing, encoding = race([compare_all, partial(encode_all, tokenizer, texts)], repeats)
        print(f"| {spec} | {megabytes / comparing.cpu:.1f} | {comparing.cpu / encoding.cpu:.1f} |", flush=True)


def print_memory(texts: list[str], path: Path, megabytes: float) -> None:
    """Measure each corpus in a fresh process, since a process's peak memory never falls."""
    print("\n| Corpus | Peak MB |\n|---|--:|")
    for size, separator, shape in [(1, "\n", "in lines"), (10, "\n", "in lines"), (1, " ", "as one line")]:
        write_corpus(texts, path, size * megabytes, separator)
        peak = subprocess.check_output([sys.executable, "-c", PRINT_PEAK_KB, path, "hash-char", "trigram", "bytes"])
        print(f"| {size * megabytes:g} MB {shape} | {int(peak) / 1000:.0f} |", flush=True)


def print_collision_search(texts: list[str], word_count: int) -> None:
    """Search among the corpus's words, and misspellings of them until there are enough."""
    real = list(dict.fromkeys(word for text in texts for word in text.split() if word.isalpha()))
    words = dict.fromkeys(real)
    for seed in count():
        if len(words) >= word_count:
            break
        words.update(dict.fromkeys(add_typos(real, rate=1, seed=seed)))

    find = partial(collisions, "trigram", {"words": list(words)[:word_count]})
    found = find()
    times = f"{measure(find).cpu:.2f} s to count, and {measure(found.smallest_table).cpu:.2f} s for `smallest_table`"
    print(f"\nCollisions among {found.total:,} words: {times}.")


def main(
    corpus: Annotated[Path, typer.Argument(exists=True)],
    specs: Annotated[list[str], typer.Option("--tokenizer", "-t")] = SPECS,
    megabytes: float = 10,
    words: int = 589_000,
    repeats: int = 3,
) -> None:
    texts = list(read_corpus(corpus).texts())
    with TemporaryDirectory() as folder:
        path = Path(folder, "corpus.txt")
        write_corpus(texts, path, megabytes)
        print_speed(path, specs, repeats)
        print_memory(texts, path, megabytes)
    print_collision_search(texts, words)


if __name__ == "__main__":
    typer.run(main)
