"""`compare`: stream a corpus through several tokenizers, and turn the counts into figures."""

import warnings
from collections import Counter
from collections.abc import Mapping
from functools import partial
from itertools import groupby, islice
from typing import Any

from hf_tokplug.comparison import metrics
from hf_tokplug.comparison.collisions import Collisions
from hf_tokplug.comparison.counting import count_shard
from hf_tokplug.comparison.counts import (
    MAX_HASHED_ITEMS,
    Tally,
    TextCounts,
    TokenCounts,
    check_group_count,
    keep_sample,
)
from hf_tokplug.comparison.positions import split_into_positions
from hf_tokplug.comparison.result import Comparison, Details
from hf_tokplug.comparison.subject import Subject, subjects_of
from hf_tokplug.corpus.execution import SHARD_BYTES, Execution
from hf_tokplug.corpus.reader import Corpus, read_corpus
from hf_tokplug.hf.hashed import hashed_engine_of
from hf_tokplug.progress import progress_bars
from hf_tokplug.validation import whole_number

_GROUPS_WITH_EXAMPLES = 50


def compare(
    tokenizers: Any,
    corpus: Any,
    parallel: bool = False,
    reference: str | None = None,
    *,
    context_limit: int = 512,
    width: int = 768,
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> Comparison:
    """Measure each tokenizer on each group of a corpus.

    tokenizers: specs, or {name: tokenizer}.
    corpus: {group: texts}, paths, or anything else that `read_corpus` takes or returns.
    parallel: text n says the same in every group. Each then gets a premium over `reference`, by default the first.
    context_limit, width: of the model that you have in mind.
    workers, scheduler: count in this many local processes, or on the Dask cluster at this address.

    >>> corpus = {"eng": ["good day"], "fin": ["päivää"]}
    >>> [row["premium"] for row in compare(["hash-char", "bytes"], corpus, parallel=True).rows]
    [1.0, 0.75, 1.0, 1.125]
    """
    context_limit, width = whole_number("context_limit", context_limit, 1), whole_number("width", width, 1)
    execution = Execution(workers, scheduler)
    if reference is not None and not parallel:
        raise ValueError("A premium over a reference needs parallel text: pass parallel=True (--parallel).")
    corpus, subjects = read_corpus(corpus), subjects_of(tokenizers)
    if parallel and all(part.can_reread for part in corpus.parts):  # a quick pass saves a long one
        _check_parallel(dict.fromkeys(_named_groups(corpus), 0) | Counter(record.group for record in corpus), reference)
        _warn_of_shifted_lines(corpus)

    tally = _count(subjects, corpus, execution, progress)
    if parallel:
        _check_parallel({group: counts.texts for group, counts in tally.groups.items()}, reference)
        reference = next(iter(tally.groups)) if reference is None else reference
    return _summarise(subjects, tally, reference, context_limit, width)


def _named_groups(corpus: Corpus) -> list[str]:
    """The groups that exist even if they hold no text."""
    return [part.group for part in corpus.parts if part.options.group_column is None]


def _check_parallel(sizes: Mapping[str, int], reference: str | None) -> None:
    if reference is not None and reference not in sizes:
        raise ValueError(f"The reference {reference!r} is not a group. The groups are {', '.join(sizes):.400}.")
    if len(set(sizes.values())) > 1:
        counts = ", ".join(f"{group} has {size:,}" for group, size in sizes.items())
        raise ValueError(f"Parallel groups need equally many texts, blank lines aside, but {counts}.")


def _warn_of_shifted_lines(corpus: Corpus) -> None:
    """Blank lines are skipped, so files that have them in different places may no longer say the same."""
    patterns = set()
    for part in corpus.parts:
        is_blank = (not record.text.strip() for record in part)
        pattern, texts = 0, 0
        for blank, run in groupby(is_blank):
            if not blank:
                pattern = hash((pattern, texts)) if texts else 0  # a blank run came after this many texts
                texts += sum(1 for _ in run)
        patterns.add(pattern)
    if len(patterns - {0}) > 1:
        warnings.warn("The groups have blank lines in different places. Do their texts still match?", stacklevel=3)


def _count(subjects: Mapping[str, Subject], corpus: Corpus, execution: Execution, progress: bool) -> Tally:
    tally = Tally()
    tally.groups.update({group: TextCounts() for group in _named_groups(corpus)})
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


def _summarise(
    subjects: Mapping[str, Subject], tally: Tally, reference: str | None, limit: int, width: int
) -> Comparison:
    all_text = TextCounts()
    for text in tally.groups.values():
        all_text.add(text)
    rows, totals, details = [], [], {}
    for name, subject in subjects.items():
        by_group, all_tokens = {group: tally.tokens[name, group] for group in tally.groups}, TokenCounts()
        items: Counter[tuple[int, str]] = Counter()
        for tokens in by_group.values():
            keep_sample(tokens.hashed_items, MAX_HASHED_ITEMS)
            items.update(tokens.hashed_items)
            all_tokens.add(tokens)
        all_tokens.hashed_items = items
        sample = {item: count for (_, item), count in items.items()}
        found = Collisions(hashed_engine_of(subject.tokenizer).hashes, sample) if subject.is_hashed else None
        colliding = {item for group in found.groups for item in group} if found else set()

        own_rows = [
            {
                "tokenizer": name,
                "group": group,
                **metrics.figures(subject, text, by_group[group], colliding, limit, width),
            }
            for group, text in tally.groups.items()
        ]
        total = {"tokenizer": name, **metrics.figures(subject, all_text, all_tokens, colliding, limit, width)}
        if reference is not None and (baseline := by_group[reference].positions):
            total["premium_gini"] = metrics.gini([row["positions"] for row in own_rows])
            for row in own_rows:
                row.update(premium=row["positions"] / baseline, premium_gini=total["premium_gini"])
        rows += own_rows
        totals.append(total)
        examples = {
            group: [split_into_positions(subject.tokenizer, example) for example in text.examples]
            for group, text in islice(tally.groups.items(), _GROUPS_WITH_EXAMPLES)
        }
        details[name] = Details(all_tokens.lengths, found, examples)
    return Comparison(rows, totals, reference, limit, width, details)
