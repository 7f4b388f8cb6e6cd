"""The recipes' data files, with errors that say what the recipe expects."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from hf_tokplug import read_corpus

_ADVICE_ON_OPTIONS = re.compile(r" Name (its encoding|the text column),.*")  # the recipes have no such options


def read_text(path: Path) -> str:
    """The whole file. `read_corpus` would drop the blank lines, which a language model needs."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8: see byte {error.start}.") from None
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None


def read_records(path: Path, expected: str, group_column: str | None = None) -> list[Any]:
    try:
        return list(read_corpus(path, group_column=group_column))
    except ValueError as error:
        raise ValueError(f"{_ADVICE_ON_OPTIONS.sub('', str(error))} Expected {expected}.") from None


def read_misspellings(path: Path) -> dict[str, list[str]]:
    wrong_forms = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        cells = [cell.strip() for cell in line.strip().split("\t")]
        if len(cells) == 2:
            wrong_forms[cells[1].lower()].append(cells[0])
        elif any(cells):
            raise ValueError(f"{path}, line {number}: expected a misspelling, a tab and the right word.")
    if not wrong_forms:
        raise ValueError(f"{path} has no misspellings.")
    return wrong_forms
