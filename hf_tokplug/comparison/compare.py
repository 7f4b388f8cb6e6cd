"""`compare`: stream a corpus through several tokenizers, and turn the counts into figures."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path

from hf_tokplug.comparison.counting.counts import Tally, TextCounts, check_group_count
from hf_tokplug.comparison.counting.shards import count_shard
from hf_tokplug.comparison.metrics.advice import advise
from hf_tokplug.comparison.result import Comparison
from hf_tokplug.comparison.summary import Summarizer
from hf_tokplug.core.progress import progress_bars
from hf_tokplug.core.validation import whole_number
from hf_tokplug.corpus.execution import SHARD_BYTES, Execution
from hf_tokplug.corpus.reader import Corpus, CorpusSource, read_corpus
from hf_tokplug.showing.view import Tokenizers, TokenizerView, open_views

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
    examples: bool = True,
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
        examples: Whether the report quotes the corpus. It never quotes text near a digit, an e-mail address or a link.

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
    context_limit = whole_number("context_limit", context_limit, 1)
    width = whole_number("width", width, 1)
    execution = Execution(workers, scheduler)
    if reference is not None and not parallel:
        raise ValueError("A premium over a reference needs parallel text: pass parallel=True (--parallel).")
    texts = read_corpus(corpus)
    views = open_views(tokenizers)
    # Without a group column the groups are known already, so a wrong reference is refused before the long count.
    if all(part.options.group_column is None for part in texts.parts):
        _check_reference(reference, texts.named_groups)

    tally = _count(views, read_corpus(texts, parallel=parallel), execution, progress)
    _check_reference(reference, tally.groups)
    if parallel and reference is None:
        reference = next(iter(tally.groups))

    summarizer = Summarizer(tally, reference, context_limit, width, examples)
    summaries = {name: summarizer.summarize(name, view) for name, view in views.items()}
    rows = [row for summary in summaries.values() for row in summary.rows]
    totals = [summary.total for summary in summaries.values()]
    advice = advise(rows, totals, views, tally.groups)
    return Comparison(
        rows=rows,
        totals=totals,
        reference=reference,
        context_limit=context_limit,
        width=width,
        advice=advice.sentences,
        corpus_name=corpus_name or _name_corpus(texts),
        _advice=advice,
        _details={name: summary.details for name, summary in summaries.items()},
        _sources=list_sources(texts, tokenizers.values() if isinstance(tokenizers, Mapping) else views),
    )


def list_sources(corpus: Corpus, specs: Iterable[object]) -> list[Path]:
    """List the files that a comparison reads: those of the corpus, and those of each tokenizer that a path names."""
    files = [Path("/dev/stdin") if path == Path("-") else path.absolute() for path in corpus.paths]
    for spec in specs:
        if isinstance(spec, str | os.PathLike):
            path = Path(spec).absolute()
            files += [path, path / "tokenizer.json", path / "tokenizer_config.json"]  # some may not exist
    return files


def _check_reference(reference: str | None, groups: Collection[str]) -> None:
    if reference is not None and reference not in groups:
        raise ValueError(f"The reference {reference!r} is not a group. The groups are {', '.join(groups):.400}.")


def _name_corpus(corpus: Corpus) -> str | None:
    """Name the corpus after its files, or after their folder if they are many. A whole path may be private."""
    paths = [Path(os.path.abspath(path)) for path in corpus.paths]
    if len(paths) > _FILES_NAMED:
        name = Path(os.path.commonpath(paths)).name
    else:
        name = ", ".join("standard input" if path.name == "-" else path.name for path in paths)
    if name and corpus.sample is not None:
        return f"a sample of {name}"
    return name or None


def _count(views: Mapping[str, TokenizerView], corpus: Corpus, execution: Execution, progress: bool) -> Tally:
    tally = Tally()
    tally.groups.update({group: TextCounts() for group in corpus.named_groups})
    check_group_count(len(tally.groups))
    with progress_bars(progress) as bars:
        task = bars.add_task("Counting texts", total=None)
        for counted in execution.map(partial(count_shard, views), corpus.shards(SHARD_BYTES)):
            tally.add(counted)
            check_group_count(len(tally.groups))
            bars.advance(task, sum(counts.texts for counts in counted.groups.values()))
    if not any(counts.texts for counts in tally.groups.values()):
        raise ValueError("The corpus is empty: it holds no text to compare on.")
    return tally
