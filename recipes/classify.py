"""Train the same small text classifier under each tokenizer, and test it on clean text, under typos and in capitals.

    python recipes/classify.py --train train.csv --test test.csv -t char-tfidf trigram bpe:4000 --json results.json

In place of a tokenizer, -t takes a linear model on character n-grams: char-tfidf (scikit-learn's own), trigram-tfidf
(on TrigramVectorizer) or fasttext (pip install fasttext-wheel).

The files have the columns text and label; a row without a text is skipped. A tenth of the training file is held out
as the development split. Without --test the results are those of that split: use them to choose settings.
"""

import random
import sys
import time
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transformers import AutoModelForSequenceClassification, BertConfig

from harness.command_line import add_training_options, check_outputs, exit_on_bad_input, positive, recipe_parser
from harness.linear_models import LINEAR_MODELS, Predict
from harness.models import build_model
from harness.plots import bar_chart
from harness.positions import count_positions
from harness.protocol import tune_and_measure
from harness.results import Column, Row, report, summarize
from harness.specs import tokenizers_for
from harness.text_files import read_misspellings, read_records
from harness.training import Example, predict
from hf_tokplug import add_typos

FILE_FORMAT = "a UTF-8 .csv file with the columns text and label"
USUAL = ["char-tfidf", "trigram-tfidf", "trigram:lowercase_hashes=2", "bpe:4000"]
MAX_IDS = 512
BACKBONE = BertConfig(
    hidden_size=128,
    num_hidden_layers=1,
    num_attention_heads=4,
    intermediate_size=256,
    max_position_embeddings=MAX_IDS,
    attention_probs_dropout_prob=0,
)
SCORES = [
    Column("accuracy", "Clean", ".1%"),
    Column("typo_accuracy", "Typos", ".1%"),
    Column("misspelling_accuracy", "Misspellings", ".1%"),
    Column("capitals_accuracy", "Capitals", ".1%"),
]
COSTS = [
    Column("embedding_values", "Embedding parameters", ","),
    Column("positions_per_text", "Positions per text", ".1f"),
    Column("learning_rate", "Learning rate", "g"),
    Column("train_cpu_seconds", "CPU seconds", ".0f", shows_spread=False),
]

Split = list[tuple[str, int]]  # each text with the index of its label


def read_splits(train_file: Path, test_file: Path | None) -> tuple[Split, Split, Split]:
    """The training, development and test splits."""
    records = read_records(train_file, FILE_FORMAT, "label")
    index_of = {label: index for index, label in enumerate(sorted({record.group for record in records}))}
    if len(index_of) < 2:
        raise ValueError(f"{train_file} must have texts of two labels or more.")
    texts = [(record.text, index_of[record.group]) for record in random.Random(0).sample(records, len(records))]
    held_out = max(len(texts) // 10, 1)
    train, dev = texts[held_out:], texts[:held_out]
    if test_file is None:
        return train, dev, dev
    if not (records := read_records(test_file, FILE_FORMAT, "label")):
        raise ValueError(f"{test_file} has no texts.")
    if unseen := {record.group for record in records} - index_of.keys():
        raise ValueError(f"{test_file} has the label {min(unseen)!r}, which {train_file} lacks.")
    return train, dev, [(record.text, index_of[record.group]) for record in records]


def misspell(split: Split, misspellings: dict[str, list[str]] | None = None, seed: int = 0) -> Split:
    texts, labels = zip(*split, strict=True)
    return list(zip(add_typos(texts, rate=0.3, seed=seed, misspellings=misspellings), labels, strict=True))


def encode(tokenizer: Any, split: Split) -> list[Example]:
    texts, labels = zip(*split, strict=True)
    return list(map(Example, tokenizer(list(texts), truncation=True, max_length=MAX_IDS)["input_ids"], labels))


def accuracy(model: Any, examples: list[Example]) -> float:
    correct = sum(int((output.logits.argmax(-1) == labels).sum()) for output, labels in predict(model, examples))
    return correct / len(examples)


def evaluate(spec: str, tokenizer: Any, train: Split, dev: Split, tests: dict[str, Split], options: Namespace) -> Row:
    num_labels = 1 + max(label for _, label in train + dev)

    def new_model() -> Any:
        embedding = (options.scaling, options.table_width)
        return build_model(AutoModelForSequenceClassification, tokenizer, BACKBONE, *embedding, num_labels=num_labels)

    row, _ = tune_and_measure(
        spec,
        options,
        new_model=new_model,
        examples=encode(tokenizer, train),
        batch_size=32,
        label_smoothing=options.label_smoothing,
        dev_score=lambda model: accuracy(model, encode(tokenizer, dev)),
        measure=lambda model: {name: accuracy(model, encode(tokenizer, split)) for name, split in tests.items()},
    )
    texts = [text for text, _ in tests["accuracy"]]
    # The limit is in ids, so a tokenizer with more of them to a word shows the model less of a long text.
    if cut := sum(len(ids) > MAX_IDS for ids in tokenizer(texts, verbose=False)["input_ids"]):
        print(f"warning: {spec} cuts {cut:,} of the {len(texts):,} scored texts at {MAX_IDS} ids.", file=sys.stderr)
    return row | {"positions_per_text": count_positions(tokenizer, texts) / len(texts), "truncated_texts": cut}


def evaluate_linear(name: str, train: Split, dev: Split, tests: dict[str, Split], options: Namespace) -> Row:
    """Give a linear model the same splits and the same effort: one setting chosen at seed 0, and then the seeds."""
    fit, settings = LINEAR_MODELS[name]
    train_texts, train_labels = zip(*train, strict=True)

    def score(predict: Predict, split: Split) -> float:
        texts, labels = zip(*split, strict=True)
        return sum(int(guess == label) for guess, label in zip(predict(texts), labels, strict=True)) / len(split)

    def run(setting: float, seed: int) -> Row:
        start = time.process_time()
        predict = fit(train_texts, train_labels, setting, seed)
        figures = {"train_cpu_seconds": time.process_time() - start, "dev_score": score(predict, dev)}
        print(f"{name}: setting {setting:g}, seed {seed}, dev {figures['dev_score']:.4f}", file=sys.stderr)
        return figures | {key: score(predict, split) for key, split in tests.items()}

    grid = {setting: run(setting, seed=0) for setting in (settings[:1] if options.quick else settings)}
    best = max(grid, key=lambda setting: grid[setting]["dev_score"])
    runs = [grid[best], *(run(best, seed) for seed in range(1, options.seeds))]
    return {"tokenizer": name, "setting": best, **summarize(runs)}


def main(arguments: list[str] | None = None) -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--train", type=Path, required=True, metavar="FILE")
    parser.add_argument("--test", type=Path, metavar="FILE")
    parser.add_argument(
        "--misspellings", type=Path, metavar="FILE", help="also test on these: lines of wrong<TAB>right"
    )
    copies_help = "train every model on N copies of the training split, each with its own random typos"
    parser.add_argument("--typo-copies", type=positive(int), metavar="N", help=copies_help)
    parser.add_argument("--label-smoothing", type=float, default=0.0, metavar="SHARE", help="default: 0")
    add_training_options(parser, epochs=6, learning_rates=[1e-3, 3e-3, 1e-2])
    options = parser.parse_args(arguments)

    with exit_on_bad_input():
        check_outputs(options)
        specs = list(dict.fromkeys(options.specs or USUAL))
        if "fasttext" in specs and not find_spec("fasttext"):
            raise ValueError("fastText is not installed: pip install fasttext-wheel")
        if not 0 <= options.label_smoothing < 1:
            raise ValueError("--label-smoothing must be at least 0 and less than 1.")
        train, dev, test = read_splits(options.train, options.test)
        in_capitals = [(text.upper(), label) for text, label in test]
        tests = {"accuracy": test, "typo_accuracy": misspell(test), "capitals_accuracy": in_capitals}
        if options.misspellings:
            tests["misspelling_accuracy"] = misspell(test, read_misspellings(options.misspellings))
        texts = [text for text, _ in train]
        table_width = options.table_width or BACKBONE.hidden_size
        tokenizers = tokenizers_for([spec for spec in specs if spec not in LINEAR_MODELS], texts, table_width)

    if options.typo_copies:
        train = misspell(train * options.typo_copies, seed=1)
    print(f"Texts: {len(train):,} to train on, {len(dev):,} for development, {len(test):,} to score.", file=sys.stderr)
    rows = [
        evaluate_linear(spec, train, dev, tests, options)
        if spec in LINEAR_MODELS
        else evaluate(spec, tokenizers[spec], train, dev, tests, options)
        for spec in specs
    ]
    title = f"Accuracy on the {'test' if options.test else 'development'} split"
    report(options, rows, [Column("tokenizer", "Tokenizer"), *SCORES, *COSTS], lambda: bar_chart(rows, SCORES, title))


if __name__ == "__main__":
    main()
