"""The arithmetic behind the metrics. Each formula gives None where it is not defined."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

RENYI_ORDER = 2.5


def ratio(part: float, whole: float) -> float | None:
    """The part divided by the whole."""
    return float(part / whole) if whole else None


def percentile(histogram: Counter[int], percent: int) -> int | None:
    """The least value that this share of all values do not exceed."""
    total = histogram.total()
    seen = 0
    for value in sorted(histogram):
        seen += histogram[value]
        if 100 * seen >= percent * total:
            return value
    return None


def share_above(histogram: Counter[int], limit: int) -> float | None:
    """The share of all values that exceed the limit."""
    return ratio(sum(count for value, count in histogram.items() if value > limit), histogram.total())


def renyi_efficiency(counts: Collection[int], vocabulary_size: int) -> float | None:
    """The Rényi entropy of these counts, divided by the most that such a vocabulary could have."""
    total = sum(counts)
    if not total:
        return None
    # fsum gives the same result in any order, and the order depends on how the corpus was sharded.
    power_sum = math.fsum((count / total) ** RENYI_ORDER for count in counts)
    entropy = abs(math.log(power_sum)) / (RENYI_ORDER - 1)
    return ratio(entropy, math.log(vocabulary_size))


def gini(values: Sequence[float]) -> float | None:
    """The mean difference between two values, divided by twice their mean."""
    count = len(values)
    if count < 2:
        return None
    weighted_sum = sum((2 * rank - count - 1) * value for rank, value in enumerate(sorted(values), start=1))
    return ratio(weighted_sum, count * sum(values))
