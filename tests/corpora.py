"""Public corpora, read from the folder that TOKPLUG_DATA names. A test that needs one skips without it."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def data(name=""):
    folder = os.environ.get("TOKPLUG_DATA")
    if folder is None or not Path(folder, name).exists():
        pytest.skip(f"needs the corpus {name or 'folder'}; set TOKPLUG_DATA")
    return Path(folder, name)


def lines(path):
    return path.read_bytes().decode().removesuffix("\n").split("\n")


def records(path):
    return [json.loads(line) for line in lines(path)]


def multilingual_texts():
    """All of Parallel Universal Dependencies and of the Universal Declaration of Human Rights."""
    sentences = [record["text"] for path in sorted(data("ud_pud").iterdir()) for record in records(path)]
    return sentences + [line for path in sorted(data("udhr").iterdir()) for line in lines(path)]
