"""The figures of a stock model with another vocabulary, and the verdict on them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import torch
from torch import Tensor
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.report import Report, format_row
from hf_tokplug.adapting.stock.change import VocabularyChange
from hf_tokplug.adapting.stock.passages import BATCH_SIZE, align, cut_into_passages
from hf_tokplug.adapting.stock.source import Source
from hf_tokplug.adapting.stock.states import (
    Batch,
    compute_logits,
    compute_states,
    sum_copying_loss,
    sum_next_token_loss,
)
from hf_tokplug.adapting.texts import GENERAL_ENGLISH, MAX_HELD_OUT, batch_by_length
from hf_tokplug.core.files import JsonObject
from hf_tokplug.engines.subword.tokenizer_json.vocabulary import Vocabulary

_MAX_PASSAGES = 64
# One token's state cannot equal the mean of its pieces' states. MiniLM reaches 0.8 when it is extended to Russian.
_MIN_COSINE_WITH_NEW_TOKENS = 0.75
_MAX_LOST = 0.001  # as a share of the characters
_STAGES = ("before", "untrained", "after")
# The label and the number format of each figure that has a value for several stages.
_FIGURES = {
    "entries": ("Tokens", "{:,}"),
    "table_megabytes": ("Embeddings, MB", "{:.1f}"),
    "ids_per_text": ("  Tokens per text", "{:.1f}"),
    "unknown_per_text": ("  Unknown tokens per text", "{:.2f}"),
    "lost_characters": ("  Characters lost", "{:.2%}"),
    "bits_per_byte": ("  Bits per byte", "{:.3f}"),
    "copying_bits_per_byte": ("  Bits per byte in copying", "{:.3f}"),
    "cosine": ("  Cosine to the old states", "{:.3f}"),
}


class VocabularyReport(Report):
    """The report of extend, trim or transplant."""

    FILE_NAME = "vocabulary_report.json"

    def _format_figures(self) -> Iterator[str]:
        stages = _STAGES if "untrained" in self["general"]["cosine"] else ("before", "after")

        def format_rows(figures: JsonObject, keys: Sequence[str]) -> Iterator[str]:
            for key in filter(figures.get, keys):
                label, number = _FIGURES[key]
                values = figures[key]
                yield format_row(label, [number.format(values[stage]) if stage in values else "" for stage in stages])

        sizes, on_texts = list(_FIGURES)[:2], list(_FIGURES)[2:]
        yield format_row("", stages)
        yield from format_rows(self, sizes)
        yield f"{self['texts']:,} held-out texts"
        yield from format_rows(self, on_texts)
        if self.get("same_tokens") is not None:
            yield format_row("  Texts with the same tokens", ["", f"{self['same_tokens']:.1%}"])
        yield "General English"
        yield from format_rows(self["general"], on_texts)
        if self["untied"]:
            yield "The head was untied from the input embeddings, so the model now stores both matrices."


def measure(
    source: Source,
    change: VocabularyChange,
    students: Mapping[str, PreTrainedModel],
    held_out: list[str],
    progress: Progress,
) -> JsonObject:
    """Compare the students, each named by its stage, with the source on the held-out texts and on general English."""
    figures = _measure_texts(source, change, students, held_out, progress) if held_out else {"texts": 0}
    return figures | {"general": _measure_texts(source, change, students, GENERAL_ENGLISH, Progress(False))}


def _measure_texts(
    source: Source,
    change: VocabularyChange,
    students: Mapping[str, PreTrainedModel],
    texts: list[str],
    progress: Progress,
) -> JsonObject:
    figures: JsonObject = {"texts": len(texts), "ids_per_text": {}, "unknown_per_text": {}, "lost_characters": {}}
    measure_lost = measure_changed_characters if source.is_causal or source.is_seq2seq else _measure_unread_characters
    for stage, vocabulary in (("before", source.vocabulary), ("after", change.vocabulary)):
        rows = [encoding.ids for encoding in vocabulary.tokenizer.encode_batch_fast(texts)]
        figures["ids_per_text"][stage] = sum(map(len, rows)) / len(rows)
        figures["unknown_per_text"][stage] = sum(row.count(vocabulary.unknown_id) for row in rows) / len(rows)
        figures["lost_characters"][stage] = measure_lost(vocabulary, texts[:MAX_HELD_OUT])

    passages = list(islice(cut_into_passages(texts, source, change), _MAX_PASSAGES))
    if not passages:  # the normalizer has deleted all their characters
        return figures
    outputs: dict[str, list[_Output]] = {stage: [] for stage in ("before", *students)}
    for batch in progress.track(batch_by_length(passages, attrgetter("length"), BATCH_SIZE), "Measuring"):
        shares = align(batch, source.is_bidirectional).to(source.teacher.device)
        is_aligned = shares.any(-1)
        states, nats = _run(source.teacher, [passage.old.ids for passage in batch], source)
        outputs["before"].append(_Output((shares @ states)[is_aligned], nats))
        for stage, student in students.items():
            states, nats = _run(student, [passage.new.ids for passage in batch], source)
            outputs[stage].append(_Output(states[is_aligned], nats))

    # What all states share is taken out first, since it makes any two look alike.
    all_states = {stage: torch.cat([output.states for output in outputs[stage]]) for stage in outputs}
    centre = all_states["before"].mean(0)
    figures["cosine"] = {
        stage: float(torch.cosine_similarity(all_states[stage] - centre, all_states["before"] - centre).mean())
        for stage in students
    }
    if source.is_causal or source.is_seq2seq:
        byte_count = sum(len(passage.text.encode()) for passage in passages)
        figures["bits_per_byte" if source.is_causal else "copying_bits_per_byte"] = {
            stage: sum(output.nats for output in outputs[stage]) / math.log(2) / byte_count for stage in outputs
        }
    return figures


def _measure_unread_characters(vocabulary: Vocabulary, texts: list[str]) -> float:
    """Measure the share of the characters, apart from white space, that become an unknown token or vanish."""
    written = kept = 0
    for text, encoding in zip(texts, vocabulary.tokenizer.encode_batch(texts, add_special_tokens=False), strict=True):
        tokens = zip(encoding.ids, encoding.offsets, strict=True)
        covered = {at for index, span in tokens if index != vocabulary.unknown_id for at in range(*span)}
        written += sum(not character.isspace() for character in text)
        kept += sum(not text[at].isspace() for at in covered)
    return 1 - kept / max(written, 1)


def measure_changed_characters(vocabulary: Vocabulary, texts: list[str]) -> float:
    """Measure the share of the characters that a model cannot write, because decoding gives others or none.

    Unlike a reader, a writer needs the case, the accents and the white space too.
    """
    tokenizer = vocabulary.tokenizer
    changed = 0
    for text, encoding in zip(texts, tokenizer.encode_batch_fast(texts, add_special_tokens=False), strict=True):
        known_ids = [index for index in encoding.ids if index != vocabulary.unknown_id]
        wanted, written = Counter(text.strip()), Counter(tokenizer.decode(known_ids, skip_special_tokens=False).strip())
        changed += max((wanted - written).total(), (written - wanted).total())
    return changed / max(sum(map(len, texts)), 1)


class _Output(NamedTuple):
    states: Tensor
    nats: float  # the negative log-likelihood of the text, or 0 if the model writes none


def _run(model: PreTrainedModel, rows: list[list[int]], source: Source) -> _Output:
    batch = Batch.of(rows, model.device)
    if source.is_causal:
        states, logits = compute_logits(model, batch)
        return _Output(states, float(sum_next_token_loss(logits, batch)))
    nats = float(sum_copying_loss(model, batch)) if source.is_seq2seq else 0.0
    return _Output(compute_states(model, batch), nats)


def judge(
    figures: JsonObject, what: str, max_loss: float, remedy: str, min_cosine: float = _MIN_COSINE_WITH_NEW_TOKENS
) -> list[str]:
    """Say why the result is not good enough on some texts, if it is not. The comparisons are so put that NaN fails."""
    if "cosine" not in figures:
        return []
    newly_lost = figures["lost_characters"]["after"] - figures["lost_characters"]["before"]
    if newly_lost > _MAX_LOST:
        advice = "Choose one that covers this text and keeps its case and white space, such as a byte-level BPE."
        return [f"The new tokenizer loses {newly_lost:.1%} more of the characters of {what}. {advice}"]

    # Text that is lost costs no bits, so bits per byte compare only tokenizers that lose alike.
    loses_alike = newly_lost > -_MAX_LOST
    faults = []
    if loses_alike and (bits := figures.get("bits_per_byte")):
        rise = bits["after"] / bits["before"] - 1
        if not rise <= max_loss:
            faults.append(f"Bits per byte on {what} rise by {rise:.1%}, past the limit of {max_loss:.0%}.")
    elif not (cosine := figures["cosine"]["after"]) >= min_cosine:
        faults.append(f"The cosine to the old states on {what} is {cosine:.3f}, below the limit of {min_cosine}.")
    if loses_alike and (bits := figures.get("copying_bits_per_byte")):
        # A good copy costs next to nothing, and a share of that would forbid any change.
        limit = bits["before"] + max_loss * max(bits["before"], 1.0)
        if not bits["after"] <= limit:
            faults.append(
                f"The decoder copies {what} in {bits['after']:.3f} bits per byte, past the limit of {limit:.3f}."
            )
    return [" ".join([*faults, remedy])] if faults else []
