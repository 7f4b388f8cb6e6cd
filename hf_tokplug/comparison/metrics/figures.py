"""From counts to figures."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from hf_tokplug.comparison.counting.counts import TextCounts, TokenCounts
from hf_tokplug.comparison.counting.robustness import Changes, mean_overlap
from hf_tokplug.comparison.metrics.definitions import Figures
from hf_tokplug.comparison.subject import Subject

RENYI_ORDER = 2.5


@dataclass(frozen=True)
class ModelShape:
    """The model that the user has in mind."""

    context_limit: int
    width: int


def figures(
    subject: Subject,
    text: TextCounts,
    tokens: TokenCounts,
    changes: Changes,
    collision_rate: float | None,
    model: ModelShape,
) -> Figures:
    """All figures but the premium and its spread, which compare groups."""
    id_counts = tokens.id_counts
    too_long = sum(count for length, count in tokens.lengths.items() if length > model.context_limit)
    return Figures(
        texts=text.texts,
        characters=text.characters,
        bytes=text.bytes,
        words=text.words,
        ids=tokens.ids,
        positions=tokens.positions,
        premium=None,
        premium_gini=None,
        bytes_per_position=ratio(text.bytes, tokens.positions),
        characters_per_position=ratio(text.characters, tokens.positions),
        fertility=ratio(tokens.positions, text.words),
        words_split=ratio(tokens.split_words, text.located_words) if subject.has_offsets else None,
        length_p50=percentile(tokens.lengths, 50),
        length_p90=percentile(tokens.lengths, 90),
        length_p99=percentile(tokens.lengths, 99),
        length_max=max(tokens.lengths, default=None),
        over_limit=ratio(too_long, text.texts),
        unknown_rate=None if subject.unknown_id is None else ratio(id_counts[subject.unknown_id], tokens.ids),
        collision_rate=collision_rate,
        round_trip=ratio(tokens.exact_texts, text.texts),
        vocabulary_used=len(id_counts) / subject.table_rows if id_counts else None,
        renyi_efficiency=renyi_efficiency(id_counts.values(), subject.table_rows) if id_counts else None,
        boundary_f1=ratio(tokens.boundaries.hits, tokens.boundaries.total),
        span_f1=ratio(tokens.spans.hits, tokens.spans.total),
        typo_overlap=mean_overlap(subject, changes.typos),
        case_overlap=mean_overlap(subject, changes.cases),
        table_values=subject.table_rows * model.width,
        lookups_per_position=ratio(tokens.lookups, tokens.positions),
        bytes_per_second=ratio(text.bytes, tokens.seconds),
        lost_characters=ratio(tokens.lost_characters, text.visible_characters),
    )


def ratio(part: float, whole: float) -> float | None:
    """None if there is nothing to divide by."""
    return float(part / whole) if whole else None


def percentile(histogram: Counter[int], percent: int) -> int | None:
    """The least value that this share of all do not exceed."""
    total = histogram.total()
    seen = 0
    for value in sorted(histogram):
        seen += histogram[value]
        if 100 * seen >= percent * total:
            return value
    return None


def renyi_efficiency(counts: Collection[int], vocabulary_size: int) -> float | None:
    """The Rényi entropy of these counts, over the most that such a vocabulary could have."""
    shares = np.sort(np.fromiter(counts, dtype=np.float64)) / sum(counts)  # sorted, so that the sum is always the same
    entropy = abs(math.log((shares**RENYI_ORDER).sum())) / (RENYI_ORDER - 1)
    return ratio(entropy, math.log(vocabulary_size))


def gini(values: Sequence[float]) -> float | None:
    """The mean difference between two values, over twice their mean."""
    if len(values) < 2:
        return None
    weights = 2 * np.arange(1, len(values) + 1) - len(values) - 1
    return ratio(float(weights @ np.sort(values)), len(values) * sum(values))
