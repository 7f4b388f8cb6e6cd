"""The recipes that count and time, on the sample. No test reads a time."""

import json

import pytest

from hf_tokplug.corpus.reader import SAMPLE
from tests.adapting.stock.sources import source
from tests.commands import script
from tests.corpora import ROOT

PROSE = ROOT / "LICENSE"  # long enough for several documents
BERT = "google-bert/bert-base-uncased"


def recipe(name, *arguments):
    return script(ROOT / "recipes" / f"{name}.py", *arguments).splitlines()


def test_languages(tmp_path):
    (tmp_path / "eng.jsonl").write_text(json.dumps({"text": "I don't", "tokens": ["I", "do", "n't"]}))
    lines = recipe("languages", SAMPLE, tmp_path, "-t", "trigram", "-t", "bytes")
    assert ("| eng | 1.00 | 1.00 |" in lines, lines[-1]) == (True, "| eng | 1.33 | 2.33 |")


@pytest.mark.slow
def test_collisions(tmp_path):
    lines = recipe("collisions", SAMPLE, "--plot", tmp_path / "plot.png")
    assert "| All 1,114,112 code points | 256 | 8 | 256 | 1,114,112 |" in lines
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_language_model_speed(tmp_path):
    (tmp_path / "text.txt").write_text("A żubr is no cat.\n" * 30)
    lines = recipe("benchmarks/language_model_speed", tmp_path / "text.txt", "--repeats", 1)
    assert lines[-1].startswith("| Generating 16 at a time | trigram:spelling=bytes |")


def test_vectorizer_speed():
    lines = recipe("benchmarks/vectorizer_speed", SAMPLE / "eng.txt", "--repeats", 1)
    assert lines[-1].startswith("| … with `VarianceThreshold` and TF-IDF |")


@pytest.mark.hub
@pytest.mark.parametrize(
    ("arguments", "last_line"),
    [
        (["benchmarks/hashed_speed", SAMPLE / "eng.txt", "--repeats", 1], "Building a TrigramTokenizer takes"),
        (["benchmarks/odd_input", "--size", 100, "--repeats", 1], "| GPT-2 behind nltk |"),
        (
            ["benchmarks/comparing_speed", SAMPLE, "--megabytes", 0.01, "--words", 100, "--repeats", 1, "-t", BERT],
            "Collisions among 100 words",
        ),
        (["benchmarks/subword_speed", *[PROSE] * 3, "--model", BERT, "--rounds", 1, "--only", "ocuments"], "arrays"),
    ],
    ids=["hashed-speed", "odd-input", "comparing-speed", "subword-speed"],
)
def test_benchmarks_run_to_the_end(arguments, last_line):
    assert last_line in recipe(*arguments)[-1]


@pytest.mark.other_library
def test_mend_typos(tmp_path):
    for part in source("bert"):
        part.save_pretrained(tmp_path / "encoder")
    labels = ("card", "transfer") * 4
    queries = ["text,label", *(f"my {word} has not arrived {number},{word}" for number, word in enumerate(labels))]
    (tmp_path / "queries.csv").write_text("\n".join(queries))
    (tmp_path / "wrong.tsv").write_text("arived\tarrived")
    files = [tmp_path / "queries.csv", tmp_path / "queries.csv", tmp_path / "wrong.tsv", SAMPLE / "eng.txt"]
    lines = recipe("mend_typos", *files, "--encoder", tmp_path / "encoder")
    assert "| `mend_typos=` the training texts | 100.0 | 100.0 | 100.0 |" in lines
