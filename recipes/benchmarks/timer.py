"""How the benchmarks measure time and memory."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Work = Callable[[], object]


class Seconds(NamedTuple):
    elapsed: float
    cpu: float  # of all threads, which other work on the machine disturbs less


def measure(work: Work) -> Seconds:
    start = time.perf_counter()
    cpu_start = time.process_time()
    work()
    return Seconds(time.perf_counter() - start, time.process_time() - cpu_start)


def measure_with_result(work: Work) -> tuple[Seconds, Any]:
    """Time the work, and keep what it returns. Unlike in `measure`, freeing that is not on the clock."""
    results = []
    seconds = measure(lambda: results.append(work()))
    return seconds, results[0]


def measure_peak_bytes(work: Work) -> int:
    """Measure the most memory that Python and NumPy have allocated at one time during the work."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def race(works: Sequence[Work], repeats: int, prepare: Work = lambda: None) -> list[Seconds]:
    """Return each work's best times. The works take turns, so that a busy moment hits them alike.

    `prepare` runs before each round, off the clock.
    """
    rounds = []
    for _ in range(repeats):
        prepare()
        rounds.append([measure(work) for work in works])
    return [
        Seconds(min(run.elapsed for run in runs), min(run.cpu for run in runs)) for runs in zip(*rounds, strict=True)
    ]
