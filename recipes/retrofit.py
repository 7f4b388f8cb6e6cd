"""Retrofit a sentence encoder on banking77, and measure it beside its teacher and two controls.

python recipes/retrofit.py banking77/train.csv banking77/test.csv codespell.tsv pud_english.jsonl

Needs sentence-transformers and scikit-learn. No label and no real misspelling is used in training.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from transformers import AutoModel, AutoTokenizer

from harness.command_line import exit_on_bad_input
from harness.text_files import read_misspellings, read_records
from hf_tokplug import add_typos, retrofit
from retrofit_controls import distil_own_table, spelling_corrector

TYPO_RATE = 0.3
HEADER = """\
| Model | Table | Teacher's probe | Retrained probe: clean / edits / real | Cosine: domain / general | CPU / wall |
|---|---|---|---|---|---|"""

Vectors: TypeAlias = dict[str, np.ndarray]  # by the name of a set of texts
Result = TypeVar("Result")


def read_labelled(path: Path) -> tuple[list[str], list[str]]:
    records = read_records(path, "a CSV file with the columns text and label", "label")
    if not records:
        raise ValueError(f"{path} has no texts.")
    return [record.text for record in records], [record.group for record in records]


def timed(work: Callable[[], Result]) -> tuple[Result, str]:
    cpu_start = time.process_time()
    wall_start = time.perf_counter()
    result = work()
    return result, f"{time.process_time() - cpu_start:.0f} s / {time.perf_counter() - wall_start:.0f} s"


def encode(encoder: SentenceTransformer, sets: dict[str, list[str]]) -> Vectors:
    return {name: encoder.encode(texts, normalize_embeddings=True) for name, texts in sets.items()}


class Scorer:
    """Measures an encoder's vectors against the labels and against the teacher's vectors."""

    def __init__(self, teachers_vectors: Vectors, train_labels: list[str], test_labels: list[str]) -> None:
        self.teachers_vectors = teachers_vectors
        self.train_labels = train_labels
        self.test_labels = test_labels
        self.teachers_probe = self.fit_probe(teachers_vectors)

    def fit_probe(self, vectors: Vectors) -> LogisticRegression:
        return LogisticRegression(C=30, max_iter=1000).fit(vectors["train"], self.train_labels)

    def accuracy(self, probe: LogisticRegression, vectors: np.ndarray) -> str:
        return f"{100 * probe.score(vectors, self.test_labels):.1f}"

    def cosine(self, vectors: Vectors, name: str) -> str:
        cosines = (vectors[name] * self.teachers_vectors[name]).sum(1)  # the vectors have length 1
        return f"{cosines.mean():.3f}"

    def print_row(self, label: str, encoder: SentenceTransformer, vectors: Vectors, cost: str = "") -> None:
        table = encoder[0].auto_model.get_input_embeddings()
        table_bytes = sum(weight.nbytes for weight in table.parameters())
        own_probe = self.fit_probe(vectors)
        cells = [
            label,
            f"{table_bytes / 1e6:.1f} MB",
            self.accuracy(self.teachers_probe, vectors["clean"]),
            " / ".join(self.accuracy(own_probe, vectors[name]) for name in ("clean", "edits", "real")),
            " / ".join(self.cosine(vectors, name) for name in ("clean", "general")),
            cost,
        ]
        print("|", " | ".join(cells), "|", flush=True)


def main(options: argparse.Namespace) -> None:
    with exit_on_bad_input():
        train, train_labels = read_labelled(options.train)
        test, test_labels = read_labelled(options.test)
        misspellings = read_misspellings(options.misspellings)
        general = [record.text for record in read_records(options.general, "text from outside the domain")]
    sets = {
        "train": train,
        "clean": test,
        "edits": add_typos(test, rate=TYPO_RATE, seed=1),
        "real": add_typos(test, rate=TYPO_RATE, seed=1, misspellings=misspellings),
        "general": general,
    }

    teacher = SentenceTransformer(options.model)
    teachers_vectors = encode(teacher, sets)
    scorer = Scorer(teachers_vectors, train_labels, test_labels)
    print(HEADER)
    scorer.print_row("Teacher", teacher, teachers_vectors)

    model = AutoModel.from_pretrained(options.model).to(teacher.device)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    for steps, name in ((0, "least squares only"), (options.steps, "then distilled")):
        result, cost = timed(partial(retrofit, model, tokenizer, train, num_buckets=options.num_buckets, steps=steps))
        with tempfile.TemporaryDirectory() as folder:
            result.save_pretrained(folder, accept_loss=True)
            student = SentenceTransformer(folder)
            scorer.print_row(f"{options.num_buckets:,} rows, {name}", student, encode(student, sets), cost)

    control, cost = timed(partial(distil_own_table, teacher, train, options.steps))
    scorer.print_row("Teacher's own table, distilled alike", control, encode(control, sets), cost)

    correct = spelling_corrector(train, tokenizer)  # it knows each word of the training texts, and so changes none
    corrected = {name: list(map(correct, texts)) for name, texts in sets.items() if name != "train"}
    corrected_vectors = teachers_vectors | encode(teacher, corrected)
    scorer.print_row("Teacher behind a one-edit spelling corrector", teacher, corrected_vectors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path, help="CSV with the columns text and label")
    parser.add_argument("test", type=Path, help="the same")
    parser.add_argument("misspellings", type=Path, help="lines of a wrong form, a tab and the right word")
    parser.add_argument("general", type=Path, help="text from outside the domain")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--num-buckets", type=int, default=8192)
    parser.add_argument("--steps", type=int, default=700)
    main(parser.parse_args())
