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
from typing import Any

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


def read_labelled(path: Path) -> tuple[list[str], list[str]]:
    if not (records := read_records(path, "a CSV file with the columns text and label", "label")):
        raise ValueError(f"{path} has no texts.")
    return [record.text for record in records], [record.group for record in records]


def timed(work: Callable[[], Any]) -> tuple[Any, str]:
    cpu, wall = time.process_time(), time.perf_counter()
    result = work()
    return result, f"{time.process_time() - cpu:.0f} s / {time.perf_counter() - wall:.0f} s"


def main(options: argparse.Namespace) -> None:
    with exit_on_bad_input():
        (train, train_labels), (test, test_labels) = read_labelled(options.train), read_labelled(options.test)
        misspellings = read_misspellings(options.misspellings)
        general = [record.text for record in read_records(options.general, "text from outside the domain")]
    sets = {
        "train": train,
        "clean": test,
        "edits": add_typos(test, rate=TYPO_RATE, seed=1),
        "real": add_typos(test, rate=TYPO_RATE, seed=1, misspellings=misspellings),
        "general": general,
    }

    def encode(encoder: Any, sets: dict[str, list[str]] = sets) -> dict[str, np.ndarray]:
        return {name: encoder.encode(texts, normalize_embeddings=True) for name, texts in sets.items()}

    def fit_probe(vectors: dict[str, np.ndarray]) -> Any:
        return LogisticRegression(C=30, max_iter=1000).fit(vectors["train"], train_labels)

    def print_row(name: str, encoder: Any, vectors: dict[str, np.ndarray], cost: str = "") -> None:
        table = sum(weight.nbytes for weight in encoder[0].auto_model.get_input_embeddings().parameters())
        probe, kept = fit_probe(vectors), teachers_probe.score(vectors["clean"], test_labels)
        accuracies = [f"{100 * probe.score(vectors[name], test_labels):.1f}" for name in ("clean", "edits", "real")]
        cosines = [f"{(vectors[name] * reference[name]).sum(1).mean():.3f}" for name in ("clean", "general")]
        cells = name, f"{table / 1e6:.1f} MB", f"{100 * kept:.1f}", " / ".join(accuracies), " / ".join(cosines), cost
        print("|", " | ".join(cells), "|", flush=True)

    teacher = SentenceTransformer(options.model)
    reference = encode(teacher)
    teachers_probe = fit_probe(reference)
    print(HEADER)
    print_row("Teacher", teacher, reference)

    model = AutoModel.from_pretrained(options.model).to(teacher.device)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    for steps, name in ((0, "least squares only"), (options.steps, "then distilled")):
        result, cost = timed(partial(retrofit, model, tokenizer, train, num_buckets=options.num_buckets, steps=steps))
        with tempfile.TemporaryDirectory() as folder:
            result.save_pretrained(folder)
            student = SentenceTransformer(folder)
            print_row(f"{options.num_buckets:,} rows, {name}", student, encode(student), cost)

    control, cost = timed(partial(distil_own_table, teacher, train, options.steps))
    print_row("Teacher's own table, distilled alike", control, encode(control), cost)

    correct = spelling_corrector(train, tokenizer)  # it knows each word of the training texts, and so changes none
    corrected = {name: list(map(correct, texts)) for name, texts in sets.items() if name != "train"}
    print_row("Teacher behind a one-edit spelling corrector", teacher, reference | encode(teacher, corrected))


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
