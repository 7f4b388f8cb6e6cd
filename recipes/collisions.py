"""What hashing loses: over all of Unicode, and among the words of a corpus.

python recipes/collisions.py CORPUS [--plot FILE]
"""

from functools import partial
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import Annotated

import typer
from matplotlib.figure import Figure

from hf_tokplug import HashCharTokenizer, TrigramTokenizer, collisions

SENTENCE = ["Dr. Alvarez didn't expect the low-cost re-analysis."]
HAN = list(map(chr, range(0x4E00, 0xA000)))
THREE_LETTERS = list(map("".join, product(ascii_lowercase, repeat=3)))
BUCKET_COUNTS = [2**power for power in range(2, 15)]
# A row's name, its texts (None for all of Unicode), and each setting to try as (buckets, hashes).
CHARACTER_CASES = [
    ("All {:,} code points", None, [(16384, 1), (16384, 2), (16384, 8), (256, 8), (93, 1), (93, 2)]),
    ("The {:,} of U+4E00 to U+9FFF", HAN, [(16384, 8)]),
    ("The {} of one English sentence", SENTENCE, [(64, 8), (32, 8)]),
]


def print_characters() -> None:
    print("| Characters | Buckets | Hashes | Told apart, `canine` | Told apart, `independent` |\n|---|--:|--:|--:|--:|")
    for name, texts, settings in CHARACTER_CASES:
        for buckets, hashes in settings:
            tokenizer_with = partial(HashCharTokenizer, num_buckets=buckets, num_hashes=hashes)
            canine = collisions(tokenizer_with(scheme="canine"), texts)
            independent = collisions(tokenizer_with(scheme="independent"), texts)
            told_apart = f"{canine.distinct:,} | {independent.distinct:,}"
            print(f"| {name.format(canine.total)} | {buckets:,} | {hashes} | {told_apart} |")


def print_words(corpus: Path) -> None:
    print("\n| Words | Buckets | Told apart, `polynomial` | Told apart, `independent` |\n|---|--:|--:|--:|")
    cases: list[tuple[str, list[str] | Path, int]] = [
        ("of three letters", THREE_LETTERS, 512),
        ("of the corpus", corpus, 512),
        ("of the corpus", corpus, 8192),
    ]
    for name, texts, buckets in cases:
        polynomial = collisions(TrigramTokenizer(num_buckets=buckets, scheme="polynomial"), texts)
        independent = collisions(TrigramTokenizer(num_buckets=buckets, scheme="independent"), texts)
        print(f"| The {polynomial.total:,} {name} | {buckets:,} | {polynomial.distinct:,} | {independent.distinct:,} |")


def draw(corpus: Path, plot: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = [("Characters", HashCharTokenizer, "canine"), ("Words", TrigramTokenizer, "polynomial")]
    for axes, (title, kind, other_scheme) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        for scheme in (other_scheme, "independent"):
            rows = collisions(kind(scheme=scheme), corpus).sweep(BUCKET_COUNTS)
            axes.plot(BUCKET_COUNTS, [100 * row["share"] for row in rows], marker="o", label=scheme)
        axes.set_xscale("log", base=2)
        axes.set_xticks(BUCKET_COUNTS[::2], [f"{count:,}" for count in BUCKET_COUNTS[::2]])
        axes.set(title=title, xlabel="Buckets")
        axes.legend(frameon=False)
    figure.supylabel("Occurrences that collide, %", fontsize="medium")
    figure.savefig(plot, dpi=110)


def main(corpus: Annotated[Path, typer.Argument(exists=True)], plot: Path | None = None) -> None:
    print_characters()
    print_words(corpus)
    if plot is not None:
        draw(corpus, plot)


if __name__ == "__main__":
    typer.run(main)
