"""The same tuning effort for every tokenizer: one grid on the development split, then the seeds."""

import math
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from transformers import set_seed

from harness.models import count_embedding_values, count_weights
from harness.results import Row, summarize
from harness.training import Example, train


class _Run(NamedTuple):
    model: Any
    dev_score: float
    times: dict[str, float]


def tune_and_measure(
    spec: str,
    options: Namespace,
    *,
    new_model: Callable[[], Any],
    examples: Sequence[Example],
    batch_size: int,
    label_smoothing: float = 0.0,
    dev_score: Callable[[Any], float],
    measure: Callable[[Any], dict[str, Any]],
) -> tuple[Row, Any]:
    """Choose the learning rate with the highest `dev_score` at seed 0, and `measure` a model of each seed at that rate.

    Returns the tokenizer's row of results and the model of seed 0.
    """
    epochs, rates = (1, options.learning_rates[:1]) if options.quick else (options.epochs, options.learning_rates)

    def run(rate: float, seed: int) -> _Run:
        set_seed(seed)
        model = new_model()
        wall, cpu = time.perf_counter(), time.process_time()
        train(
            model,
            examples,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=rate,
            seed=seed,
            label_smoothing=label_smoothing,
        )
        times = {"train_seconds": time.perf_counter() - wall, "train_cpu_seconds": time.process_time() - cpu}
        if math.isnan(score := dev_score(model)):
            sys.exit(f"error: Training under {spec!r} diverged at the rate {rate:g}. Give lower --learning-rates.")
        print(f"{spec}: rate {rate:g}, seed {seed}, dev {score:.4f}, {times['train_seconds']:.0f} s", file=sys.stderr)
        return _Run(model, score, times)

    grid = {rate: run(rate, seed=0) for rate in rates}
    best = max(grid, key=lambda rate: grid[rate].dev_score)
    runs = (run(best, seed) if seed else grid[best] for seed in range(options.seeds))
    row = {
        "tokenizer": spec,
        "embedding_values": count_embedding_values(grid[best].model),
        "weights": count_weights(grid[best].model),
        "epochs": epochs,
        "learning_rate": best,
        "dev_score_by_learning_rate": {rate: trial.dev_score for rate, trial in grid.items()},
        **summarize([measure(trial.model) | trial.times for trial in runs]),
    }
    return row, grid[best].model
