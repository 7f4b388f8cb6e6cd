"""`retrofit`: the stages in their order."""

import random
import warnings
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import torch
from torch import nn
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.origin import Origin
from hf_tokplug.adapting.retrofitting.distillation import BATCH_SIZE, distil
from hf_tokplug.adapting.retrofitting.least_squares import ITERATIONS, fit_table
from hf_tokplug.adapting.retrofitting.reading import Reader
from hf_tokplug.adapting.retrofitting.report import FORMAT, Report, measure, warnings_for
from hf_tokplug.adapting.retrofitting.student import (
    build_model,
    build_tokenizer,
    choose_pre_tokenizer,
    with_known_words,
)
from hf_tokplug.adapting.retrofitting.target_words import collect_words
from hf_tokplug.adapting.retrofitting.teacher import Teacher
from hf_tokplug.adapting.retrofitting.texts import batches_by_length, split_texts
from hf_tokplug.adapting.sentence_modules import SentenceModules
from hf_tokplug.core.progress import progress_bars
from hf_tokplug.core.validation import torch_seed, whole_number
from hf_tokplug.corpus.reader import CorpusSource
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.models.model import HashedPreTrainedModel
from hf_tokplug.pretokenizers.registry import PreTokenizerSpec


@dataclass(frozen=True)
class Retrofitted:
    """What `retrofit` returns.

    Attributes:
        model: The hashed model, with the teacher's backbone and any classification head.
        tokenizer: Its trigram tokenizer.
        report: How close the two models are on held-out text.
    """

    model: HashedPreTrainedModel = field(repr=False)
    tokenizer: TrigramTokenizer = field(repr=False)
    report: Report
    _modules: SentenceModules = field(repr=False)

    def save_pretrained(self, folder: str | PathLike[str]) -> None:
        """Save the model, the tokenizer, the report, and the teacher's sentence-transformers modules if it had any.

        Args:
            folder: Where to save. It is made if need be, and an earlier model in it is replaced.

        Raises:
            OSError: If the folder cannot be written.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        self._modules.save(Path(folder))
        Path(folder, "retrofit_report.json").write_text(self.report.to_json() + "\n")


@torch.inference_mode(False)  # which also turns gradients on, whatever the caller has set
def retrofit(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: CorpusSource,
    *,
    num_buckets: int = 16384,
    steps: int = 700,
    eval_texts: CorpusSource | None = None,
    seed: int = 0,
    pre_tokenizer: PreTokenizerSpec | None = None,
    progress: bool = True,
    revision: str | None = None,
    subfolder: str | None = None,
    token: str | bool | None = None,
    cache_dir: str | PathLike[str] | None = None,
    local_files_only: bool = False,
    spelling: str = "packed",
) -> Retrofitted:
    """Replace a pretrained encoder's vocabulary with a trigram table that is fitted to unlabelled text.

    The backbone and any classification head are copied unchanged, and the arguments are left as they were. The result
    is a specialist: it is close to its teacher on text like `texts`, and further from it on other text.

    The arguments from `revision` to `local_files_only` are those of `from_pretrained`, and say where the model's
    sentence-transformers modules are.

    Args:
        model: The teacher: an encoder, bare or with a head that classifies texts or tokens.
        tokenizer: The teacher's own tokenizer.
        texts: Whatever `read_corpus` takes.
        num_buckets: The height of the new table.
        steps: The most steps of distillation, each on 16 texts. With 0 the table is the least-squares fit alone.
        eval_texts: The text for the report. By default some of `texts` are held out.
        seed: Decides the held-out texts, the batches and the typos.
        pre_tokenizer: By default "punctuation", or "unicode" for text that is written without spaces.
        progress: Whether to show progress bars in a terminal or notebook.
        revision: The branch, tag or commit of a Hub name. By default, the one whose weights are in the cache.
        subfolder: The model's subfolder, or "" for none. By default, the one that holds the weights.
        token: The Hub token for a private or gated repository.
        cache_dir: The Hub cache, if it is not the usual one.
        local_files_only: Whether to read the cache alone.
        spelling: "packed", or "bytes" for ids below `len(tokenizer)`. The tokenizer then also gets a lexicon.

    Returns:
        The new `model`, its `tokenizer` and a `report`, which `save_pretrained` saves together.

    Raises:
        TypeError: If the model is not a transformers model, or the tokenizer gives no offsets.
        ValueError: If the model, its head or its modules cannot be kept, if there is too little text, or if the model
            may have come from several revisions or subfolders whose modules differ.
        OSError: If the Hub cannot be asked for the model's modules.
    """
    steps = whole_number("steps", steps, 0)
    seed = torch_seed(seed)
    generator = random.Random(seed)
    origin = Origin(
        revision=revision, subfolder=subfolder, token=token, cache_dir=cache_dir, local_files_only=local_files_only
    )
    teacher = Teacher(model, tokenizer, origin)
    training, held_out = split_texts(texts, eval_texts, generator)
    trigrams = build_tokenizer(teacher, num_buckets, pre_tokenizer or choose_pre_tokenizer(training), spelling)
    if spelling == "bytes":
        trigrams = with_known_words(trigrams, teacher, training)
    student = build_model(teacher, trigrams)
    reader = Reader(teacher, student, trigrams)
    embedding = student.get_input_embeddings()

    with progress_bars(progress) as bars:
        words, vocabulary = collect_words(teacher, trigrams, training, generator)
        fit_table(embedding, trigrams, words, bars.track(range(ITERATIONS), description="Least squares"))
        distilled = False
        if steps:
            step_numbers = bars.track(range(steps), description="Distilling")
            distilled = distil(reader, training, vocabulary, steps, step_numbers, seed)
        batches = batches_by_length(held_out, trigrams, BATCH_SIZE)
        figures = measure(reader, bars.track(batches, description="Measuring"), generator)

    # Not before now: the two models could not be lined up under these.
    trigrams.truncation_side = tokenizer.truncation_side
    trigrams.split_special_tokens = tokenizer.split_special_tokens
    student.to(model.dtype).requires_grad_()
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
        table_bytes={"student": _bytes_of(embedding), "teacher": _bytes_of(model.get_input_embeddings())},
        **figures,
    )
    report["warnings"] = warnings_for(report)
    for warning in report["warnings"]:
        warnings.warn(warning, stacklevel=3)
    return Retrofitted(student, trigrams, report, teacher.modules)


def _bytes_of(table: nn.Module) -> int:
    return sum(weight.nbytes for weight in table.parameters())
