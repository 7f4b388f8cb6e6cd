"""All that decides a 32-bit run apart from its text: the model, its alphabet, its tokenizer and its seed."""

import math
import string
from dataclasses import dataclass

import numpy as np

from toy_models.arithmetic32 import FIRST_RATE, WEIGHT_BITS, Shift, to_update
from toy_models.fixed_point import ONE, Ints, random_below
from toy_models.models import Model
from toy_models.network import Arrays

LINE_END = 0  # the first symbol of both alphabets
LONGEST_LINE = 120  # a child ends a line here, so that it stops whatever it has learned
MAX_BUCKETS = 256
_INITIAL_STEP = 1 << WEIGHT_BITS - 4  # a weight starts as -4 to 4 sixteenths, which takes few commands to write
_WEIGHTS, _SAMPLES = range(2)  # separate streams of random numbers


def alphabet_of(model: Model) -> str:
    """The characters that `model` knows. They are fixed, since a program is built before it sees its text."""
    if model.reads_lines:
        return "\n" + string.ascii_lowercase
    return "\n !$&',-.3:;?" + string.ascii_uppercase + string.ascii_lowercase


@dataclass(frozen=True)
class Design:
    """`buckets` is [symbols, hashes], each below `num_buckets`. Each hash picks the row for one slice of a table."""

    model: Model
    buckets: Ints
    num_buckets: int
    seed: int

    def __post_init__(self) -> None:
        if self.num_buckets > MAX_BUCKETS:
            raise ValueError(f"{self.num_buckets:,} buckets are too many: give num_buckets={MAX_BUCKETS} or fewer.")
        if not 0 <= self.seed < 1 << 32:
            raise ValueError(f"The seed must be from 0 to {(1 << 32) - 1}, not {self.seed}.")

    @property
    def alphabet(self) -> str:
        """The character of each symbol."""
        return alphabet_of(self.model)

    @property
    def symbol_of_byte(self) -> dict[int, int]:
        """The bytes that are read. All others are skipped."""
        symbols = {ord(character): symbol for symbol, character in enumerate(self.alphabet)}
        as_small_letters = {ord(capital): symbols[ord(capital.lower())] for capital in string.ascii_uppercase}
        return as_small_letters | symbols

    @property
    def steps_at_each_rate(self) -> int:
        """So many that the rate has fallen to 1 by the model's last step."""
        return max(1, self.model.steps // FIRST_RATE)

    @property
    def to_update(self) -> Shift:
        """From a velocity to the change of its weight."""
        return to_update(rate_bits=(ONE // self.model.rate).bit_length() - 1)

    @property
    def lines_to_write(self) -> int:
        """How many lines the child writes."""
        return 30 if self.model.reads_lines else 40

    @property
    def first_random_state(self) -> int:
        """Where the child's random numbers start."""
        return int(random_below(1 << 32, 1, _SAMPLES, self.seed)[0])

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array of weights, by name."""
        network = self.model.network
        symbols = len(self.alphabet)
        tables = {name: (self.num_buckets, width) for name, width in network.table_widths(symbols).items()}
        return {**tables, **network.other_shapes(symbols)}

    def rows(self, width: int) -> Ints:
        """[symbols, width]: the row that each symbol reads in each column of a table of this `width`."""
        hashes = self.buckets.shape[1]
        return self.buckets[:, np.arange(width) * hashes // width]

    def initial_weights(self) -> Arrays:
        """Random weights in WEIGHT_BITS, by name."""
        weights = {}
        for number, (name, shape) in enumerate(self.shapes.items()):
            sixteenths = random_below(9, math.prod(shape), _WEIGHTS, self.seed, number) - 4
            weights[name] = sixteenths.reshape(shape) * _INITIAL_STEP
        return weights
