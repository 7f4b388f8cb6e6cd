"""Measure `mend_typos` in front of a sentence encoder and a classifier, beside a one-edit spelling corrector.

    python recipes/mend_typos.py banking77/train.csv banking77/test.csv codespell.tsv clean_english.jsonl
        [--reviews reviews.csv]

The CSV files have the columns text and label. Needs sentence-transformers and scikit-learn.
"""

import copy
import random
import re
import time
from collections.abc import Callable
from pathlib import Path

import torch
import typer
from sklearn.linear_model import LogisticRegression
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from harness.text_files import read_misspellings
from hf_tokplug import SubwordTokenizer, add_typos, read_corpus
from retrofit import TYPO_RATE, read_labelled
from retrofit_controls import spelling_corrector

BATCH_SIZE = 64
HELD_OUT_REVIEWS = 1000
Encode = Callable[[list[str]], dict[str, torch.Tensor]]
# A capitalized word that follows a word in lower case is most likely a name.
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
HEADER = "| In front of the model | Clean | Random edits | Real misspellings |\n|---|--:|--:|--:|"


def build_encoders(tokenizer: PreTrainedTokenizerBase, training: list[str]) -> dict[str, Encode]:
    def encoder(splitter: PreTrainedTokenizerBase, correct: Callable[[str], str] = str) -> Encode:
        return lambda texts: splitter(list(map(correct, texts)), padding=True, truncation=True, return_tensors="pt")

    return {
        "Nothing": encoder(tokenizer),
        "A one-edit corrector": encoder(tokenizer, spelling_corrector(training, tokenizer)),
        "`mend_typos=True`": encoder(SubwordTokenizer.wrap(tokenizer, mend_typos=True)),
        "`mend_typos=` the training texts": encoder(SubwordTokenizer.wrap(tokenizer, mend_typos=training)),
    }


def make_versions(texts: list[str], misspellings: dict[str, list[str]]) -> list[list[str]]:
    edited = add_typos(texts, rate=TYPO_RATE, seed=1)
    misspelt = add_typos(texts, rate=TYPO_RATE, seed=1, misspellings=misspellings)
    return [texts, edited, misspelt]


@torch.no_grad()
def run_model(model: PreTrainedModel, encode: Encode, texts: list[str]) -> torch.Tensor:
    """Return a classifier's logits, or an encoder's normalized mean states."""
    order = torch.tensor(list(map(len, texts))).argsort()  # texts of like length need little padding
    rows = []
    for numbers in order.split(BATCH_SIZE):
        inputs = encode([texts[number] for number in numbers])
        output = model(**inputs)[0]
        if output.ndim == 3:
            without_padding = output * inputs["attention_mask"][..., None]
            output = torch.nn.functional.normalize(without_padding.sum(1))
        rows.append(output)
    return torch.cat(rows)[order.argsort()]


def print_row(name: str, accuracies: list[float]) -> None:
    print(f"| {name} |", " | ".join(f"{100 * accuracy:.1f}" for accuracy in accuracies), "|", flush=True)


def measure_encoder(name: str, train: Path, test: Path, misspellings: dict[str, list[str]]) -> None:
    training, training_labels = read_labelled(train)
    texts, labels = read_labelled(test)
    model = AutoModel.from_pretrained(name)
    encoders = build_encoders(AutoTokenizer.from_pretrained(name), training)
    training_vectors = run_model(model, encoders["Nothing"], training)
    regression = LogisticRegression(C=30, max_iter=1000).fit(training_vectors, training_labels)
    print(HEADER)
    for label, encode in encoders.items():
        vectors = [run_model(model, encode, version) for version in make_versions(texts, misspellings)]
        print_row(label, [regression.score(of_version, labels) for of_version in vectors])


def measure_classifier(name: str, reviews: Path, misspellings: dict[str, list[str]]) -> None:
    """The labels must be the classifier's own, such as POSITIVE."""
    examples = list(zip(*read_labelled(reviews), strict=True))
    random.Random(0).shuffle(examples)
    model = AutoModelForSequenceClassification.from_pretrained(name)
    texts = [text for text, _ in examples[:HELD_OUT_REVIEWS]]
    labels = torch.tensor([model.config.label2id[label] for _, label in examples[:HELD_OUT_REVIEWS]])
    training = [text for text, _ in examples[HELD_OUT_REVIEWS:]]
    print(f"\n{HEADER}")
    for label, encode in build_encoders(AutoTokenizer.from_pretrained(name), training).items():
        guesses = [run_model(model, encode, version).argmax(1) for version in make_versions(texts, misspellings)]
        print_row(label, [float((guess == labels).float().mean()) for guess in guesses])


def measure_on_clean_text(name: str, train: Path, general: Path) -> None:
    """Count what changes in text without typos. A capital protects a name, so names are tried in lower case."""
    source = AutoTokenizer.from_pretrained(name)
    texts = list(read_corpus(general).texts())
    training, _ = read_labelled(train)
    print("\n| Clean text | Words changed | Names in lower case changed |\n|---|--:|--:|")
    correcting = SubwordTokenizer.wrap(source, mend_typos=training)
    correctors = {
        "A one-edit corrector": spelling_corrector(training, source),
        "`mend_typos=True`": SubwordTokenizer.wrap(source, mend_typos=True).mend,
        "`mend_typos=` the training texts": correcting.mend,
    }
    for label, correct in correctors.items():
        words = [pair for text in texts for pair in zip(text.split(), correct(text).split(), strict=True)]
        names = [pair for text in texts for pair in correct_names(text, correct)]
        print(f"| {label} | {describe_changes(words)} | {describe_changes(names)} |")
    print_slowdown(source, correcting, texts)


def correct_names(text: str, correct: Callable[[str], str]) -> list[tuple[str, str]]:
    """List each name of a text in lower case, with what the corrector makes of it in the lower-case text."""
    written = text.lower().split(" ")
    corrected = correct(text.lower()).split(" ")
    indexes = [text.count(" ", 0, match.start()) for match in NAME.finditer(text)]
    return [(written[index], corrected[index]) for index in indexes]


def describe_changes(pairs: list[tuple[str, str]]) -> str:
    return f"{sum(old != new for old, new in pairs):,} of {len(pairs):,}"


def print_slowdown(source: PreTrainedTokenizerBase, correcting: SubwordTokenizer, texts: list[str]) -> None:
    """The first pass starts with empty caches, in the source too."""
    times: dict[tuple[str, str], list[float]] = {}
    for _ in range(5):
        for side, tokenizer in (("source", source), ("ours", correcting)):
            fresh = copy.deepcopy(tokenizer)
            fresh("a wrod")  # builds the tables
            for which in ("first", "second"):
                start = time.perf_counter()
                fresh(texts)
                times.setdefault((side, which), []).append(time.perf_counter() - start)
    for which in ("first", "second"):
        slowdown = min(times["ours", which]) / min(times["source", which])
        print(f"The {which} pass takes {slowdown:.2f} times the source's.")


def main(
    train: Path,
    test: Path,
    misspellings: Path,
    general: Path,
    reviews: Path | None = None,
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    classifier: str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
) -> None:
    wrong_forms = read_misspellings(misspellings)
    measure_encoder(encoder, train, test, wrong_forms)
    measure_on_clean_text(encoder, train, general)
    if reviews:
        measure_classifier(classifier, reviews, wrong_forms)


if __name__ == "__main__":
    typer.run(main)
