"""`retrofit`: the stages in their order."""

import random
import warnings
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from hf_tokplug.adapting.retrofitting.distillation import BATCH_SIZE, distil
from hf_tokplug.adapting.retrofitting.least_squares import ITERATIONS, fit_table
from hf_tokplug.adapting.retrofitting.reading import Reader
from hf_tokplug.adapting.retrofitting.report import FORMAT, Report, measure, warnings_for
from hf_tokplug.adapting.retrofitting.sentence_modules import SentenceModules
from hf_tokplug.adapting.retrofitting.student import build_model, build_tokenizer, choose_pre_tokenizer
from hf_tokplug.adapting.retrofitting.teacher import Teacher
from hf_tokplug.adapting.retrofitting.texts import batches_by_length, split_texts
from hf_tokplug.adapting.retrofitting.words import collect_words
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.progress import progress_bars
from hf_tokplug.validation import whole_number

_MAX_SEED = 2**64 - 1  # the most that torch takes


@dataclass(frozen=True)
class Retrofitted:
    model: Any = field(repr=False)
    tokenizer: TrigramTokenizer = field(repr=False)
    report: Report
    _modules: SentenceModules = field(repr=False)

    def save_pretrained(self, folder: str | PathLike[str]) -> None:
        """Save the model, the tokenizer, the report, and the teacher's sentence-transformers modules if it had any."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        self._modules.save(Path(folder))
        Path(folder, "retrofit_report.json").write_text(self.report.to_json() + "\n")


@torch.inference_mode(False)  # which also turns gradients on, whatever the caller has set
def retrofit(
    model: Any,
    tokenizer: Any,
    texts: Any,
    *,
    num_buckets: int = 16384,
    steps: int = 700,
    eval_texts: Any = None,
    seed: int = 0,
    pre_tokenizer: Any = None,
    progress: bool = True,
) -> Retrofitted:
    """Replace a pretrained encoder's vocabulary with a trigram table that is fitted to unlabelled `texts`.

    The backbone and any classification head are copied unchanged, and the arguments are left as they were. The result
    is a specialist: it is close to its teacher on text like `texts`, and further from it on other text.

    texts, eval_texts: whatever `read_corpus` takes. Without `eval_texts`, the report holds out some of `texts`.
    steps: of distillation, each on 16 texts. With 0 the table is the least-squares fit alone.
    pre_tokenizer: by default "punctuation", or "unicode" for text that is written without spaces.
    """
    steps, seed = whole_number("steps", steps, 0), whole_number("seed", seed, 0, _MAX_SEED)
    generator, teacher = random.Random(seed), Teacher(model, tokenizer)
    training, held_out = split_texts(texts, eval_texts, generator)
    trigrams = build_tokenizer(teacher, num_buckets, pre_tokenizer or choose_pre_tokenizer(training))
    student = build_model(teacher, trigrams)
    reader, embedding = Reader(teacher, student, trigrams), student.get_input_embeddings()

    with progress_bars(progress) as bars:
        words, vocabulary = collect_words(teacher, trigrams, training, generator)
        fit_table(embedding, trigrams, words, bars.track(range(ITERATIONS), description="Least squares"))
        distilled = steps > 0 and distil(
            reader, training, vocabulary, steps, bars.track(range(steps), description="Distilling"), seed
        )
        batches = batches_by_length(held_out, trigrams, BATCH_SIZE)
        figures = measure(reader, bars.track(batches, description="Measuring"), generator)

    # Not before now: the two models could not be lined up under these.
    trigrams.truncation_side, trigrams.split_special_tokens = tokenizer.truncation_side, tokenizer.split_special_tokens
    student.to(model.dtype).requires_grad_()
    tables = {"student": embedding, "teacher": model.get_input_embeddings()}
    report = Report(
        format=FORMAT,
        settings={
            "num_buckets": trigrams.num_buckets,
            "steps": steps,
            "seed": seed,
            "pooling": teacher.modules.pooling,
        },
        distilled=distilled,
        texts={"training": len(training), "held_out": len(held_out)},
        table_bytes={name: sum(weight.nbytes for weight in table.parameters()) for name, table in tables.items()},
        **figures,
    )
    report["warnings"] = warnings_for(report)
    for warning in report["warnings"]:
        warnings.warn(warning, stacklevel=3)
    return Retrofitted(student, trigrams, report, teacher.modules)
