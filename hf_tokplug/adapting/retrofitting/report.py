"""What a retrofit gave, measured on text that it did not learn from."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from transformers.configuration_utils import PreTrainedConfig

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.report import MIN_COSINE, Report, format_row
from hf_tokplug.adapting.retrofitting.reading import Reader, Reading, select_common_words
from hf_tokplug.adapting.retrofitting.texts import misspell
from hf_tokplug.adapting.texts import GENERAL_ENGLISH, batch_by_length
from hf_tokplug.core.files import JsonObject

FORMAT = 1
TYPO_RATE = 0.3
MIN_AGREEMENT = 0.95
_TEXTS_AT_ONCE = 16
_IDS_AT_ONCE = 8192
_COLUMNS = {"clean": "clean", "typos": "typos", "teacher_typos": "teacher, typos"}


class RetrofitReport(Report):
    """The report of a retrofit."""

    FILE_NAME = "retrofit_report.json"

    def _format_figures(self) -> Iterator[str]:
        rows = {"Cosine to the teacher": self["cosine"], "Centred cosine": self["centred_cosine"]}
        if self["agreement"]:
            rows[f"Head: {self['agreement']['measure']}"] = self["agreement"]
        yield format_row(f"{self['texts']['held_out']:,} held-out texts", _COLUMNS.values())
        for name, row in rows.items():
            yield format_row(name, [f"{row[column]:.3f}" for column in _COLUMNS])
        yield format_row(
            "Cosine on general English", [f"{self['general']['cosine'][column]:.3f}" for column in _COLUMNS]
        )
        size, positions = self["table_bytes"], self["positions"]
        yield f"Embeddings: {size['student'] / 1e6:.1f} MB, from {size['teacher'] / 1e6:.1f} MB"
        yield f"Positions per text: {positions['student']:.1f}, from {positions['teacher']:.1f}"
        if self["settings"]["steps"] and not self["distilled"]:
            yield "Distillation did not help, so the embeddings are the least-squares fit."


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


def measure(reader: Reader, held_out: list[str], generator: random.Random, progress: Progress) -> JsonObject:
    """Compare with what the teacher makes of the clean text, on the held-out texts and on general English."""
    batches = progress.track(batch_by_length(held_out, len, _TEXTS_AT_ONCE), "Measuring")
    return _measure_batches(reader, batches, generator) | {
        "general": _measure_batches(reader, [GENERAL_ENGLISH], generator)
    }


@torch.no_grad()
def _measure_batches(reader: Reader, batches: Iterable[list[str]], generator: random.Random) -> JsonObject:
    found = {column: _Tally() for column in _COLUMNS}
    wanted = {column: _Tally() for column in _COLUMNS}  # the clean reading, cut to the words that a column has too
    for texts, misspelt in _pair_with_typos(reader, batches, generator):
        clean = reader.run_teacher(texts)
        readings = {
            "clean": reader.run_student(texts),
            "typos": reader.run_student(misspelt),
            "teacher_typos": reader.run_teacher(misspelt),
        }
        for column, reading in readings.items():
            ours, theirs = select_common_words(reading, clean)
            found[column].add(ours)
            wanted[column].add(theirs)

    reference = torch.cat(wanted["clean"].sentences)
    centre = reference.mean(0) if len(reference) > 1 else 0  # one text is its own mean
    sentences = {column: torch.cat(tally.sentences) for column, tally in found.items()}
    return {
        "cosine": {column: _mean_cosine(ours, reference) for column, ours in sentences.items()},
        "centred_cosine": {
            column: _mean_cosine(ours - centre, reference - centre) for column, ours in sentences.items()
        },
        "agreement": _measure_agreements(reader.teacher.model.config, found, wanted) if reader.teacher.head else None,
        "positions": {
            "student": found["clean"].positions / len(reference),
            "teacher": wanted["clean"].positions / len(reference),
        },
    }


def _pair_with_typos(
    reader: Reader, batches: Iterable[list[str]], generator: random.Random
) -> Iterator[tuple[list[str], list[str]]]:
    """A batch of long texts comes in parts: reading them takes memory by the square of their length."""
    for texts in batches:
        misspelt = misspell(texts, reader.tokenizer, TYPO_RATE, generator.getrandbits(32))
        most_ids = min(max(map(len, texts)), reader.teacher.max_length)  # at about one id a character
        size = max(_IDS_AT_ONCE // most_ids, 1)
        for start in range(0, len(texts), size):
            yield texts[start : start + size], misspelt[start : start + size]


def judge(figures: JsonObject) -> list[str]:
    """Say why the student is too far from its teacher, if it is. It is a specialist, so general English has no say."""
    found = []
    cosine = figures["centred_cosine"]["clean"]
    agreement = figures["agreement"]
    if not cosine >= MIN_COSINE:  # so that NaN fails too
        found.append(
            f"The vectors have drifted from the teacher's (centred cosine {cosine:.2f}). Rebuild any index and retrain "
            "any head that was made with the teacher, or retrofit with more text, steps or buckets."
        )
    if agreement and not agreement["clean"] >= MIN_AGREEMENT:
        found.append(
            f"The head has drifted from the teacher's ({agreement['measure']}: {agreement['clean']:.2f}). "
            "Fine-tune the model on labelled text, or retrofit with more text, steps or buckets."
        )
    return found


def _mean_cosine(ours: Tensor, theirs: Tensor) -> float:
    return float(nn.functional.cosine_similarity(ours, theirs).mean())


def _measure_agreements(config: PreTrainedConfig, found: dict[str, _Tally], wanted: dict[str, _Tally]) -> JsonObject:
    kind = _choose_measure(config)
    agreements: JsonObject = {"measure": kind}
    for column in _COLUMNS:
        agreements[column] = _measure_agreement(kind, torch.cat(found[column].logits), torch.cat(wanted[column].logits))
    return agreements


def _choose_measure(config: PreTrainedConfig) -> str:
    if config.problem_type == "multi_label_classification":
        return "same labels"
    return "correlation" if config.problem_type == "regression" or config.num_labels == 1 else "same label"


def _measure_agreement(measure: str, ours: Tensor, theirs: Tensor) -> float:
    if measure == "correlation":
        return _mean_cosine((ours - ours.mean(0)).T, (theirs - theirs.mean(0)).T)
    if measure == "same label":
        same = ours.argmax(1) == theirs.argmax(1)
    else:
        same_by_label = (ours > 0) == (theirs > 0)
        same = same_by_label.all(1)
    return float(same.float().mean())
