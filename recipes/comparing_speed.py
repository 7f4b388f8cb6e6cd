"""How fast `compare` is with hashed tokenizers, and what two hard corpora cost. Linux only.

    python recipes/comparing_speed.py CORPUS [--megabytes N] [--repeats N] [--baseline CHECKOUT]

CHECKOUT is a folder with another version of this repository, which then takes turns with the installed one. Times are
seconds of CPU, without start-up, and the best of the repeats.
"""

import json
import os
import subprocess
import sys
import time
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

def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start

path, *specs = sys.argv[1:]
tokenizers = {spec: load_tokenizer(spec) for spec in specs}
compare(tokenizers, {"warm-up": ["a few words"]}, progress=False)
found = {"compare": seconds(lambda: compare(tokenizers, path, progress=False))}
found["peak_mb"] = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
texts = list(read_corpus(path).texts())
found["bare"] = seconds(lambda: [tokenizer(texts, verbose=False) for tokenizer in tokenizers.values()])
print(json.dumps(found))
"""
BOTH = ["hash-char", "trigram"]


def measure(path: Path, specs: list[str], checkout: Path | None = None) -> dict[str, float]:
    """In a fresh process, which imports the package from the checkout if there is one."""
    environment = os.environ | ({} if checkout is None else {"PYTHONPATH": str(checkout.resolve())})
    command = [sys.executable, "-c", MEASURE, str(path), *specs]
    return json.loads(subprocess.check_output(command, cwd=path.parent, env=environment))


def print_speed(path: Path, repeats: int, baseline: Path | None) -> None:
    print("| Tokenizers | Seconds | MB a second | Times the bare encoding | Times as fast as the baseline |")
    print("|---|--:|--:|--:|--:|")
    megabytes = path.stat().st_size / 1e6
    for specs in (["hash-char"], ["trigram"], BOTH):
        ours = []
        theirs = []
        for _ in range(repeats):
            ours.append(measure(path, specs))
            if baseline is not None:
                theirs.append(measure(path, specs, baseline)["compare"])
        seconds = min(one["compare"] for one in ours)
        bare = min(one["bare"] for one in ours)
        speed_up = f"{min(theirs) / seconds:.1f}" if theirs else ""
        cells = [" and ".join(specs), f"{seconds:.2f}", f"{megabytes / seconds:.1f}", f"{seconds / bare:.2f}", speed_up]
        print(f"| {' | '.join(cells)} |", flush=True)


def print_memory(path: Path) -> None:
    one_line = path.with_name("one_line.txt")
    one_line.write_text(" ".join(read_corpus(path).texts()), encoding="utf-8")
    peaks = [measure(one, [*BOTH, "bytes"])["peak_mb"] for one in (path, one_line)]
    print(f"\nPeak memory: {peaks[0]:.0f} MB in lines, and {peaks[1]:.0f} MB as one line.")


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
