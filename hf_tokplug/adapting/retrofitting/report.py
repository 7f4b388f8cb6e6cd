"""What a retrofit gave, measured on text that it did not learn from."""

import json
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from transformers.configuration_utils import PreTrainedConfig

from hf_tokplug.adapting.retrofitting.reading import Reader, Reading, in_common
from hf_tokplug.adapting.retrofitting.texts import misspell
from hf_tokplug.core.files import JsonObject

FORMAT = 1
TYPO_RATE = 0.3
LOW_CENTRED_COSINE = 0.9
LOW_AGREEMENT = 0.95
_IDS_AT_ONCE = 8192
_COLUMNS = {"clean": "clean", "typos": "typos", "teacher_typos": "teacher, typos"}


class Report(JsonObject):
    """A dict of plain values that prints as a table. docs/retrofit.md lists its keys."""

    def to_json(self) -> str:
        """The report as indented JSON, as `save_pretrained` writes it."""
        return json.dumps(self, indent=2)

    def __str__(self) -> str:
        rows = {"Cosine to the teacher": self["cosine"], "Centred cosine": self["centred_cosine"]}
        if self["agreement"]:
            rows[f"Head: {self['agreement']['measure']}"] = self["agreement"]
        table = self["table_bytes"]
        positions = self["positions"]
        lines = [_line(f"{self['texts']['held_out']:,} held-out texts", _COLUMNS.values())]
        for name, row in rows.items():
            lines.append(_line(name, [f"{row[column]:.3f}" for column in _COLUMNS]))
        lines.append(f"Table: {table['student'] / 1e6:.1f} MB, from {table['teacher'] / 1e6:.1f} MB")
        lines.append(f"Positions a text: {positions['student']:.1f}, from {positions['teacher']:.1f}")
        if self["settings"]["steps"] and not self["distilled"]:
            lines.append("Distillation did not help, so the table is the least-squares fit.")
        return "\n".join(lines + [f"Warning: {warning}" for warning in self["warnings"]])


def _line(name: str, cells: Iterable[str]) -> str:
    return name.ljust(24) + "".join(cell.rjust(16) for cell in cells)


@dataclass
class _Tally:
    """What one side made of the batches so far. The words' states are not kept, to save memory."""

    sentences: list[Tensor] = field(default_factory=list)
    logits: list[Tensor | None] = field(default_factory=list)
    positions: int = 0

    def add(self, reading: Reading) -> None:
        self.sentences.append(reading.sentences)
        self.logits.append(reading.logits)
        self.positions += reading.positions


@torch.no_grad()
def measure(reader: Reader, batches: Iterable[list[str]], generator: random.Random) -> JsonObject:
    """Each figure compares with the teacher's reading of the clean text."""
    found = {column: _Tally() for column in _COLUMNS}
    wanted = {column: _Tally() for column in _COLUMNS}  # the clean reading, cut to the words that a column has too
    for texts, misspelt in _clean_and_misspelt(reader, batches, generator):
        clean = reader.by_teacher(texts)
        readings = {
            "clean": reader.by_student(texts),
            "typos": reader.by_student(misspelt),
            "teacher_typos": reader.by_teacher(misspelt),
        }
        for column, reading in readings.items():
            ours, theirs = in_common(reading, clean)
            found[column].add(ours)
            wanted[column].add(theirs)

    reference = torch.cat(wanted["clean"].sentences)
    centre = reference.mean(0) if len(reference) > 1 else 0  # one text is its own mean
    sentences = {column: torch.cat(tally.sentences) for column, tally in found.items()}
    return {
        "cosine": {column: _cosine(ours, reference) for column, ours in sentences.items()},
        "centred_cosine": {column: _cosine(ours - centre, reference - centre) for column, ours in sentences.items()},
        "agreement": _agreements(reader.teacher.model.config, found, wanted) if reader.teacher.head else None,
        "positions": {
            "student": found["clean"].positions / len(reference),
            "teacher": wanted["clean"].positions / len(reference),
        },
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


def warnings_for(figures: JsonObject) -> list[str]:
    """What a user should know before relying on the student."""
    found = []
    cosine = figures["centred_cosine"]["clean"]
    agreement = figures["agreement"]
    if not cosine >= LOW_CENTRED_COSINE:  # so that NaN warns too
        found.append(
            f"The vectors have drifted from the teacher's (centred cosine {cosine:.2f}). Rebuild any index and retrain "
            "any head that was made with the teacher, or retrofit with more text, steps or buckets."
        )
    if agreement and not agreement["clean"] >= LOW_AGREEMENT:
        found.append(
            f"The head has drifted from the teacher's ({agreement['measure']}: {agreement['clean']:.2f}). "
            "Fine-tune the model on labelled text, or retrofit with more text, steps or buckets."
        )
    if figures["table_bytes"]["student"] >= figures["table_bytes"]["teacher"]:
        found.append("The table is no smaller than the teacher's. Choose fewer buckets.")
    return found


def _cosine(ours: Tensor, theirs: Tensor) -> float:
    return float(nn.functional.cosine_similarity(ours, theirs).mean())


def _agreements(config: PreTrainedConfig, found: dict[str, _Tally], wanted: dict[str, _Tally]) -> JsonObject:
    kind = _agreement_measure(config)
    agreements: JsonObject = {"measure": kind}
    for column in _COLUMNS:
        agreements[column] = _agreement(kind, torch.cat(found[column].logits), torch.cat(wanted[column].logits))
    return agreements


def _agreement_measure(config: PreTrainedConfig) -> str:
    if config.problem_type == "multi_label_classification":
        return "same labels"
    return "correlation" if config.problem_type == "regression" or config.num_labels == 1 else "same label"


def _agreement(measure: str, ours: Tensor, theirs: Tensor) -> float:
    if measure == "correlation":
        return _cosine((ours - ours.mean(0)).T, (theirs - theirs.mean(0)).T)
    if measure == "same label":
        same = ours.argmax(1) == theirs.argmax(1)
    else:
        same_by_label = (ours > 0) == (theirs > 0)
        same = same_by_label.all(1)
    return float(same.float().mean())
