"""`retrofit`: the stages in their order."""

import random
from functools import partial
from os import PathLike
from pathlib import Path

import torch
from torch import nn
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.origin import Origin
from hf_tokplug.adapting.progress import Progress
from hf_tokplug.adapting.report import add_verdict
from hf_tokplug.adapting.result import Adapted
from hf_tokplug.adapting.retrofitting.imitation import imitate_teacher
from hf_tokplug.adapting.retrofitting.least_squares import ITERATIONS, fit_embeddings
from hf_tokplug.adapting.retrofitting.reading import Reader
from hf_tokplug.adapting.retrofitting.report import FORMAT, RetrofitReport, judge, measure
from hf_tokplug.adapting.retrofitting.student import (
    add_lexicon,
    build_model,
    build_tokenizer,
    choose_pre_tokenizer,
)
from hf_tokplug.adapting.retrofitting.target_words import collect_words
from hf_tokplug.adapting.retrofitting.teacher import Teacher
from hf_tokplug.adapting.sentence_modules import SentenceModules
from hf_tokplug.adapting.stock.folder.source_folder import write_files
from hf_tokplug.adapting.texts import draw_sample, hold_out, read_texts
from hf_tokplug.core.validation import torch_seed, whole_number
from hf_tokplug.corpus.reader import CorpusSource
from hf_tokplug.pretokenizers.registry import PreTokenizerSpec

MIN_TRAINING_TEXTS = 16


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
) -> Adapted:
    """Replace a pretrained encoder's vocabulary with trigram embeddings that are fitted to unlabelled text.

    The backbone and any classification head are copied unchanged, and the arguments are left as they were. The result
    is a specialist: it is close to its teacher on text like `texts`, and further from it on other text.

    The arguments from `revision` to `local_files_only` are those of `from_pretrained`, and say where the model's
    sentence-transformers modules are.

    Args:
        model: The teacher: an encoder, bare or with a head that classifies texts or tokens.
        tokenizer: The teacher's own tokenizer.
        texts: Whatever `read_corpus` takes.
        num_buckets: The number of rows of the new embedding matrix.
        steps: The most steps of distillation, each on 16 texts. With 0 the embeddings are the least-squares fit alone.
        eval_texts: The text for the report. By default some of `texts` are held out.
        seed: Decides the held-out texts, the batches and the typos.
        pre_tokenizer: By default "punctuation", or "unicode" for text that is written without spaces.
        progress: Whether to show progress on standard error.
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
    shown = Progress(progress)
    origin = Origin(getattr(model, "name_or_path", ""), revision, subfolder, token, cache_dir, local_files_only)
    teacher = Teacher(model, tokenizer, origin)
    training, held_out = hold_out(draw_sample(shown.track(read_texts(texts), "Reading"), seed), eval_texts, seed)
    if len(training) < MIN_TRAINING_TEXTS:
        raise ValueError(
            f"Too little text: retrofit needs at least {MIN_TRAINING_TEXTS} different texts beside the held-out ones, "
            f"and has {len(training)}. A few thousand sentences are a good amount."
        )
    trigrams = build_tokenizer(teacher, num_buckets, pre_tokenizer or choose_pre_tokenizer(training), spelling)
    if spelling == "bytes":
        trigrams = add_lexicon(trigrams, teacher, training)
    student = build_model(teacher, trigrams)
    reader = Reader(teacher, student, trigrams)
    embedding = student.get_input_embeddings()

    words, vocabulary = collect_words(teacher, trigrams, training, generator)
    fit_embeddings(embedding, trigrams, words, shown.track(range(ITERATIONS), "Least squares"))
    distilled = bool(steps) and imitate_teacher(reader, training, vocabulary, steps, seed, shown)
    figures = measure(reader, held_out, generator, shown)

    # Not before now: the two models could not be lined up under these.
    trigrams.truncation_side = tokenizer.truncation_side
    trigrams.split_special_tokens = tokenizer.split_special_tokens
    student.to(model.dtype).requires_grad_()
    report = RetrofitReport(
        format=FORMAT,
        settings={
            "num_buckets": trigrams.num_buckets,
            "steps": steps,
            "seed": seed,
            "pooling": teacher.modules.pooling,
        },
        distilled=distilled,
        texts={"training": len(training), "held_out": len(held_out)},
        table_bytes={"student": _count_bytes(embedding), "teacher": _count_bytes(model.get_input_embeddings())},
        **figures,
    )
    is_smaller = report["table_bytes"]["student"] < report["table_bytes"]["teacher"]
    size_warnings = [] if is_smaller else ["The embeddings are no smaller than the teacher's. Choose fewer buckets."]
    add_verdict(report, judge(report), size_warnings)
    sources = origin.list_folders(model.config.model_type)
    return Adapted(student, trigrams, report, partial(_write_folder, teacher.modules), sources)


def _write_folder(
    modules: SentenceModules, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path
) -> None:
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    write_files(modules.files, folder)


def _count_bytes(embedding: nn.Module) -> int:
    return sum(weight.nbytes for weight in embedding.parameters())
