"""What a retrofit gave, measured on text that it did not learn from."""

import json
import random
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from hf_tokplug.adapting.retrofitting.reading import Reader, Reading, in_common
from hf_tokplug.adapting.retrofitting.texts import misspell

FORMAT = 1
TYPO_RATE = 0.3
LOW_CENTRED_COSINE = 0.9
LOW_AGREEMENT = 0.95
_IDS_AT_ONCE = 8192
_COLUMNS = {"clean": "clean", "typos": "typos", "teacher_typos": "teacher, typos"}


class Report(dict[str, Any]):
    """A dict of plain values that prints as a table. docs/retrofit.md lists its keys."""

    def to_json(self) -> str:
        return json.dumps(self, indent=2)

    def __str__(self) -> str:
        rows = {"Cosine to the teacher": self["cosine"], "Centred cosine": self["centred_cosine"]}
        if self["agreement"]:
            rows[f"Head: {self['agreement']['measure']}"] = self["agreement"]
        table, positions = self["table_bytes"], self["positions"]
        lines = [
            f"{self['texts']['held_out']:,} held-out texts".ljust(24) + "".join(f"{c:>16}" for c in _COLUMNS.values())
        ]
        lines += [f"{name:24}" + "".join(f"{row[key]:16.3f}" for key in _COLUMNS) for name, row in rows.items()]
        lines.append(f"Table: {table['student'] / 1e6:.1f} MB, from {table['teacher'] / 1e6:.1f} MB")
        lines.append(f"Positions a text: {positions['student']:.1f}, from {positions['teacher']:.1f}")
        if self["settings"]["steps"] and not self["distilled"]:
            lines.append("Distillation did not help, so the table is the least-squares fit.")
        return "\n".join(lines + [f"Warning: {warning}" for warning in self["warnings"]])


@torch.no_grad()
def measure(reader: Reader, batches: Iterable[list[str]], generator: random.Random) -> dict[str, Any]:
    """Each figure compares with the teacher's reading of the clean text."""
    pairs: dict[str, list[tuple[Reading, Reading]]] = {column: [] for column in _COLUMNS}
    for texts, misspelt in _clean_and_misspelt(reader, batches, generator):
        clean = reader.by_teacher(texts)
        readings = reader.by_student(texts), reader.by_student(misspelt), reader.by_teacher(misspelt)
        for column, reading in zip(_COLUMNS, readings, strict=True):
            ours, theirs = (side._replace(words=None) for side in in_common(reading, clean))  # to save memory
            pairs[column].append((ours, theirs))

    def joined(column: str, field: str) -> list[Tensor]:
        return [torch.cat([getattr(reading, field) for reading in side]) for side in zip(*pairs[column], strict=True)]

    sentences = {column: joined(column, "sentences") for column in _COLUMNS}
    reference = sentences["clean"][1]
    centre = reference.mean(0) * (len(reference) > 1)  # one text is its own mean
    agreement = None
    if reader.teacher.head:
        kind = _agreement_measure(reader.teacher.model.config)
        agreement = {"measure": kind} | {column: _agreement(kind, *joined(column, "logits")) for column in _COLUMNS}
    student, teacher = (sum(r.positions for r in side) / len(reference) for side in zip(*pairs["clean"], strict=True))
    return {
        "cosine": {column: _cosine(ours, theirs) for column, (ours, theirs) in sentences.items()},
        "centred_cosine": {column: _cosine(a - centre, b - centre) for column, (a, b) in sentences.items()},
        "agreement": agreement,
        "positions": {"student": student, "teacher": teacher},
    }


def _clean_and_misspelt(
    reader: Reader, batches: Iterable[list[str]], generator: random.Random
) -> Iterator[tuple[list[str], list[str]]]:
    """A batch of long texts comes in parts: reading them takes memory by the square of their length."""
    for texts in batches:
        misspelt = misspell(texts, reader.tokenizer, TYPO_RATE, generator.getrandbits(32))
        most_ids = min(max(map(len, texts)), reader.teacher.max_length)  # at about one id a character
        size = max(_IDS_AT_ONCE // most_ids, 1)
        for start in range(0, len(texts), size):
            yield texts[start : start + size], misspelt[start : start + size]


def warnings_for(figures: dict[str, Any]) -> list[str]:
    found = []
    # Written so that NaN warns too.
    if not (cosine := figures["centred_cosine"]["clean"]) >= LOW_CENTRED_COSINE:
        found.append(
            f"The vectors have drifted from the teacher's (centred cosine {cosine:.2f}). Rebuild any index and retrain "
            "any head that was made with the teacher, or retrofit with more text, steps or buckets."
        )
    if (agreement := figures["agreement"]) and not agreement["clean"] >= LOW_AGREEMENT:
        found.append(
            f"The head has drifted from the teacher's ({agreement['measure']}: {agreement['clean']:.2f}). "
            "Fine-tune the model on labelled text, or retrofit with more text, steps or buckets."
        )
    if figures["table_bytes"]["student"] >= figures["table_bytes"]["teacher"]:
        found.append("The table is no smaller than the teacher's. Choose fewer buckets.")
    return found


def _cosine(ours: Tensor, theirs: Tensor) -> float:
    return float(nn.functional.cosine_similarity(ours, theirs).mean())


def _agreement_measure(config: Any) -> str:
    if config.problem_type == "multi_label_classification":
        return "same labels"
    return "correlation" if config.problem_type == "regression" or config.num_labels == 1 else "same label"


def _agreement(measure: str, ours: Tensor, theirs: Tensor) -> float:
    if measure == "correlation":
        return _cosine((ours - ours.mean(0)).T, (theirs - theirs.mean(0)).T)
    same = ours.argmax(1) == theirs.argmax(1) if measure == "same label" else ((ours > 0) == (theirs > 0)).all(1)
    return float(same.float().mean())
