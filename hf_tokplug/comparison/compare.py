"""`compare`: stream a corpus through several tokenizers, and turn the counts into figures."""

import os
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from hf_tokplug.comparison.counting.counts import Tally, TextCounts, check_group_count
from hf_tokplug.comparison.counting.shards import count_shard
from hf_tokplug.comparison.metrics.advice import advise
from hf_tokplug.comparison.metrics.figures import ModelShape
from hf_tokplug.comparison.result import Comparison
from hf_tokplug.comparison.subject import Subject, Tokenizers, subjects_of
from hf_tokplug.comparison.summary import Summariser
from hf_tokplug.core.progress import progress_bars
from hf_tokplug.core.validation import whole_number
from hf_tokplug.corpus.execution import SHARD_BYTES, Execution
from hf_tokplug.corpus.files import FileShard
from hf_tokplug.corpus.reader import Corpus, CorpusSource, read_corpus

_FILES_NAMED = 3


def compare(
    tokenizers: Tokenizers,
    corpus: CorpusSource,
    parallel: bool = False,
    reference: str | None = None,
    *,
    context_limit: int = 512,
    width: int = 768,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    corpus_name: str | None = None,
) -> Comparison:
    """Measure each tokenizer on each group of a corpus.

    Args:
        tokenizers: Specs such as "trigram", or {name: tokenizer or spec}.
        corpus: {group: texts}, paths, or anything else that `read_corpus` takes or returns.
        parallel: Whether text n says the same in every group. Each group then gets a premium.
        reference: The group that premiums refer to. By default the first.
        context_limit: The most positions that your model takes.
        width: The width of your model's embeddings.
        workers: Count in this many local processes.
        scheduler: Count on the Dask cluster at this address.
        progress: Whether to show a progress bar in a terminal or a notebook.
        corpus_name: What the report calls the corpus. By default the name of its files or their folder.

    Returns:
        The figures and the advice, which can be written as a table or as a report.

    Raises:
        FileNotFoundError: A path names nothing.
        ValueError: A setting is out of range, a spec names no tokenizer, the corpus is empty or cannot be read, or
            parallel groups differ in size.
        TypeError: A loaded tokenizer is given without a name.

    Examples:
        >>> corpus = {"eng": ["good day"], "fin": ["päivää"]}
        >>> [row["premium"] for row in compare(["hash-char", "bytes"], corpus, parallel=True).rows]
        [1.0, 0.75, 1.0, 1.125]
    """
    model = ModelShape(whole_number("context_limit", context_limit, 1), whole_number("width", width, 1))
    execution = Execution(workers, scheduler)
    if reference is not None and not parallel:
        raise ValueError("A premium over a reference needs parallel text: pass parallel=True (--parallel).")
    texts = read_corpus(corpus)
    reference = _as_group(reference, texts)
    subjects = subjects_of(tokenizers)
    if all(part.options.group_column is None for part in texts.parts):  # then a mistake need not wait for the count
        _check_reference(reference, texts.named_groups)

    tally = _count(subjects, read_corpus(texts, parallel=parallel), execution, progress)
    _check_reference(reference, tally.groups)
    if parallel and reference is None:
        reference = next(iter(tally.groups))

    summariser = Summariser(tally, reference, model)
    summaries = {name: summariser.summarise(name, subject) for name, subject in subjects.items()}
    rows = [row for summary in summaries.values() for row in summary.rows]
    totals = [summary.total for summary in summaries.values()]
    return Comparison(
        rows=rows,
        totals=totals,
        reference=reference,
        context_limit=model.context_limit,
        width=model.width,
        advice=advise(rows, totals, subjects, tally.groups),
        corpus_name=corpus_name or _name_of_files(texts),
        _details={name: summary.details for name, summary in summaries.items()},
    )


def _as_group(reference: str | None, corpus: Corpus) -> str | None:
    """A reference may also be the path of a group's file."""
    groups = {Path(part.path).as_posix(): part.group for part in corpus.parts if isinstance(part, FileShard)}
    return reference if reference is None or reference in corpus.named_groups else groups.get(reference, reference)


def _check_reference(reference: str | None, groups: Collection[str]) -> None:
    if reference is not None and reference not in groups:
        raise ValueError(f"The reference {reference!r} is not a group. The groups are {', '.join(groups):.400}.")


def _name_of_files(corpus: Corpus) -> str | None:
    """A few files by name, and more by their folder. A report is shared, so it holds no whole path."""
    paths = [Path(os.path.abspath(str(part.path))) for part in corpus.parts if isinstance(part, FileShard)]
    if len(paths) > _FILES_NAMED:
        name = Path(os.path.commonpath(paths)).name
    else:
        name = ", ".join("standard input" if path.name == "-" else path.name for path in paths)
    if name and corpus.sample is not None:
        return f"a sample of {name}"
    return name or None


def _count(subjects: Mapping[str, Subject], corpus: Corpus, execution: Execution, progress: bool) -> Tally:
    tally = Tally()
    tally.groups.update({group: TextCounts() for group in corpus.named_groups})
    check_group_count(len(tally.groups))
    with progress_bars(progress) as bars:
        task = bars.add_task("Counting texts", total=None)
        for counted in execution.map(partial(count_shard, subjects), corpus.shards(SHARD_BYTES)):
            tally.add(counted)
            check_group_count(len(tally.groups))
            bars.advance(task, sum(counts.texts for counts in counted.groups.values()))
    if not any(counts.texts for counts in tally.groups.values()):
        raise ValueError("The corpus is empty: it holds no text to compare on.")
    return tally
