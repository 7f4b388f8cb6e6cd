"""How fast `compare` is with hashed tokenizers, and what two hard corpora cost. Linux only.

    python recipes/comparing_speed.py CORPUS [--megabytes N] [--repeats N] [--baseline CHECKOUT]

CHECKOUT is a folder with another version of this repository, which then takes turns with the installed one. Times are
seconds of CPU, without start-up, and the best of the repeats. Bare encoding takes 1,000 texts a call.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from hf_tokplug import add_typos, collisions, read_corpus
from scaling import write_corpus

MEASURE = """
import json, re, sys, time
from hf_tokplug import compare, load_tokenizer, read_corpus

task, path, *specs = sys.argv[1:]
tokenizers = {spec: load_tokenizer(spec) for spec in specs}
compare(tokenizers, {"warm-up": ["a few words"]}, progress=False)
texts = [] if task == "compare" else list(read_corpus(path).texts())
start = time.process_time()
if task == "compare":
    compare(tokenizers, path, progress=False)
else:
    options = {"padding": True, "return_tensors": "np"} if task == "arrays" else {}
    for tokenizer in tokenizers.values():
        for first in range(0, len(texts), 1000):
            tokenizer(texts[first : first + 1000], verbose=False, **options)
seconds = time.process_time() - start
peak_mb = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
print(json.dumps({"seconds": seconds, "peak_mb": peak_mb}))
"""
BOTH = ["hash-char", "trigram"]


def measure(task: str, path: Path, specs: list[str], checkout: Path | None = None) -> dict[str, float]:
    """In a fresh process, which imports the package from the checkout if there is one."""
    environment = dict(os.environ)
    if checkout is not None:
        environment["PYTHONPATH"] = str(checkout.resolve())
    command = [sys.executable, "-c", MEASURE, task, str(path), *specs]
    return json.loads(subprocess.check_output(command, cwd=path.parent, env=environment))


def print_speed(path: Path, repeats: int, baseline: Path | None) -> None:
    print("| Tokenizers | MB a second | Time over encoding to lists | To arrays | Speed over the baseline |")
    print("|---|--:|--:|--:|--:|")
    megabytes = path.stat().st_size / 1e6
    for specs in (["hash-char"], ["trigram"], BOTH):
        times: defaultdict[str, list[float]] = defaultdict(list)
        for _ in range(repeats):
            for task in ("lists", "arrays", "compare"):
                times[task].append(measure(task, path, specs)["seconds"])
            if baseline is not None:
                times["baseline"].append(measure("compare", path, specs, baseline)["seconds"])
        seconds = min(times["compare"])
        ratios = [f"{seconds / min(times[task]):.1f}" for task in ("lists", "arrays")]
        speed_up = "" if baseline is None else f"{min(times['baseline']) / seconds:.1f}"
        cells = [" and ".join(specs), f"{megabytes / seconds:.1f}", *ratios, speed_up]
        print(f"| {' | '.join(cells)} |", flush=True)


def print_memory(path: Path) -> None:
    one_line = path.with_name("one_line.txt")
    one_line.write_text(" ".join(read_corpus(path).texts()), encoding="utf-8")
    in_lines = measure("compare", path, [*BOTH, "bytes"])["peak_mb"]
    as_one_line = measure("compare", one_line, [*BOTH, "bytes"])["peak_mb"]
    print(f"\nPeak memory: {in_lines:.0f} MB in lines, and {as_one_line:.0f} MB as one line.")


def print_search(texts: list[str], word_count: int) -> None:
    """The corpus's words, and misspellings of them until there are enough."""
    real = list(dict.fromkeys(word for text in texts for word in text.split() if word.isalpha()))
    words = dict.fromkeys(real)
    for seed in count():
        if len(words) >= word_count:
            break
        words.update(dict.fromkeys(add_typos(real, rate=1, seed=seed)))

    start = time.process_time()
    found = collisions("trigram", {"words": list(words)[:word_count]})
    counted = time.process_time()
    found.smallest_table()
    searched = time.process_time()
    times = f"{counted - start:.2f} s to count, and {searched - counted:.2f} s to find the smallest table"
    print(f"Collisions among {found.total:,} words: {times}.")


def main(
    corpus: Annotated[Path, typer.Argument(exists=True)],
    megabytes: float = 11,
    words: int = 589_000,
    repeats: int = 3,
    baseline: Annotated[Path | None, typer.Option(exists=True, file_okay=False)] = None,
) -> None:
    texts = list(read_corpus(corpus).texts())
    with TemporaryDirectory() as folder:
        path = Path(folder, "corpus.txt")
        write_corpus(texts, path, megabytes)
        print_speed(path, repeats, baseline)
        print_memory(path)
    print_search(texts, words)


if __name__ == "__main__":
    typer.run(main)
