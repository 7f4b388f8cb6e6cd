"""Training a whole-number network whose characters may share rows, with stops and resumes that change nothing."""

import hashlib
import math
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from toy_models.fixed_point import BITS, FINE_BITS, FINE_ONE, ONE, Ints, negative_log, random_below, shift
from toy_models.network import Arrays, Network

_BATCH_BITS = 5  # 32 characters a step
_MOMENTUM_BITS = 3  # the velocity loses an eighth a step
_INITIAL_RANGE = FINE_ONE // 4
_WEIGHTS, _BATCHES, _SAMPLES = range(3)  # separate streams of random numbers


class Learner:
    """`buckets` is [symbols, hashes]. As in `HashCharEmbedding`, each hash picks the row for one slice of a table.

    `weights` is flat, and keeps ten bits more than the network reads, so that small updates add up.
    """

    def __init__(self, network: Network, buckets: Ints, num_buckets: int, seed: int) -> None:
        self.network, self.seed, self.step = network, seed, 0
        symbols, hashes = buckets.shape
        self.places: Arrays = {}  # where in `weights` each of the network's arrays is read from
        size = 0
        for name, width in network.table_widths(symbols).items():
            columns = np.arange(width)
            self.places[name] = size + buckets[:, columns * hashes // width] * width + columns
            size += num_buckets * width
        for name, shape in network.other_shapes(symbols).items():
            self.places[name] = size + np.arange(math.prod(shape)).reshape(shape)
            size += math.prod(shape)
        self.weights = random_below(2 * _INITIAL_RANGE + 1, size, _WEIGHTS, seed) - _INITIAL_RANGE
        self.velocity = np.zeros_like(self.weights)

    def learn(self, contexts: Ints, targets: Ints, rate: int) -> None:
        """One step of gradient descent with momentum, on a batch drawn from these. `rate` counts 16,384ths."""
        batch = self.next_batch(len(targets))
        self.velocity -= shift(self.velocity, _MOMENTUM_BITS)
        for name, gradient in self.network.gradients(self._arrays(), contexts[batch], targets[batch]).items():
            np.add.at(self.velocity, self.places[name].ravel(), gradient.ravel())
        self.weights -= shift(self.velocity * rate, BITS + _BATCH_BITS)
        self.step += 1

    def next_batch(self, examples: int) -> Ints:
        return random_below(examples, 1 << _BATCH_BITS, _BATCHES, self.seed, self.step)

    def loss(self, contexts: Ints, targets: Ints) -> float:
        """Nats a character."""
        arrays, total = self._arrays(), 0
        for start in range(0, len(targets), 256):
            batch = slice(start, start + 256)
            probabilities = self.network.forward(arrays, contexts[batch])["probabilities"]
            total += int(negative_log(np.take_along_axis(probabilities, targets[batch, None], 1)).sum())
        return total / (ONE * len(targets))

    def sample(self, length: int, line_end: int, forget_at_line_end: bool) -> list[int]:
        arrays, start = self._arrays(), [line_end] * self.network.window
        context, symbols = start, []
        for draw in random_below(FINE_ONE, length, _SAMPLES, self.seed):
            cumulative = self.network.forward(arrays, np.array([context]))["probabilities"][0].cumsum()
            symbols.append(int(cumulative.searchsorted(draw * cumulative[-1] >> FINE_BITS, side="right")))
            context = start if forget_at_line_end and symbols[-1] == line_end else [*context[1:], symbols[-1]]
        return symbols

    def save(self, path: Path) -> None:
        unfinished = path.with_suffix(".part.npz")  # so that an interruption leaves the last checkpoint whole
        np.savez(unfinished, weights=self.weights, velocity=self.velocity, step=self.step)
        unfinished.replace(path)

    def restore(self, path: Path) -> None:
        try:
            with path.open("rb") as file, np.load(file) as saved:
                self.weights, self.velocity, self.step = saved["weights"], saved["velocity"], int(saved["step"])
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise ValueError(f"The checkpoint {path} is damaged. Delete it to train that run again.") from None

    def _arrays(self) -> Arrays:
        return {name: shift(self.weights[places], FINE_BITS - BITS) for name, places in self.places.items()}


def checksum(*arrays: Ints) -> str:
    """The same on machines of either byte order."""
    return hashlib.sha256(b"".join(array.astype("<i8").tobytes() for array in arrays)).hexdigest()[:16]
