"""The models' arithmetic for 32-bit cells, shared by the reference and the brainfuck compiler.

Sums may wrap on the way, since that cancels out. A range matters only where a number is taken apart: in a `Shift`, or
as a `Factor`. Each of these states its range, which the compiler relies on and the reference checks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from toy_models.fixed_point import Ints, shift

CELL_BITS = 32

# Bits after the point. A product costs more the longer its factor is, so factors are short.
WEIGHT_BITS = 12
FACTOR_BITS = 6  # hidden units and their slopes, queries, shares of probability, and the learning rate
SUM_BITS = WEIGHT_BITS + FACTOR_BITS
ERROR_BITS = 8
GRADIENT_BITS = ERROR_BITS + FACTOR_BITS
PROBABILITY_BITS = 12
SOFTPLUS_BITS = 8
_ROOT_OF_HEAD_BITS = 2  # attention scores are divided by 4, the root of the head's size

BATCH_BITS = 5  # 32 letters a step
MOMENTUM_BITS = 3  # the velocity loses an eighth a step
FIRST_RATE = 1 << FACTOR_BITS  # it falls by ones, to 1

RANDOM_MULTIPLIER = 69_069  # Marsaglia's congruential generator, which adds 1
DRAW_BITS = 12


def _check_range(values: Ints, low: int, high: int, name: str) -> None:
    if values.min() < low or values.max() > high:
        raise ValueError(f"This text drives {name} out of its range in 32-bit arithmetic, {low:,} to {high:,}.")


@dataclass(frozen=True)
class Shift:
    """Division by 2**bits to the nearest whole number, of `name`, which fits `width` bits with its sign."""

    name: str
    bits: int
    width: int = CELL_BITS

    @property
    def bias(self) -> int:
        """Added first, it rounds the quotient and makes every number of the range positive."""
        return (1 << self.bits - 1) + (1 << self.width - 1)

    def __call__(self, values: Ints) -> Ints:
        """The quotients of `values`. Raises ValueError if one is out of range."""
        _check_range(values, -self.bias, (1 << self.width) - 1 - self.bias, self.name)
        return shift(values, self.bits)


@dataclass(frozen=True)
class Factor:
    """The range of `name`, a number that others are multiplied by, one digit of `digit_bits` bits at a time."""

    name: str
    low: int
    high: int
    digit_bits: int

    def __call__(self, values: Ints) -> Ints:
        """`values` as they are. Raises ValueError if one is out of range."""
        _check_range(values, self.low, self.high, self.name)
        return values


@dataclass(frozen=True)
class Table:
    """A function whose argument, after `index`, picks one of `entries`; the first entry is for the index `first`.

    Below the table it has the first entry. Above, it rises from the last by `slope` an index.
    """

    index: Shift
    first: int
    entries: tuple[int, ...]
    slope: int = 0

    def __call__(self, values: Ints) -> Ints:
        """The function of `values`. Raises ValueError if one is out of the range of `index`."""
        places = self.index(values - (self.first << self.index.bits))
        beyond = (places + 1 - len(self.entries)).clip(min=0)
        return np.take(self.entries, places, mode="clip") + self.slope * beyond


def _tabulate(function: Callable[[Decimal], Decimal], indices: range, index_bits: int, bits: int) -> tuple[int, ...]:
    """Decimal's exp and ln are correctly rounded, so every machine gets the same entries."""
    return tuple(round(function(Decimal(index) / 2**index_bits) * 2**bits) for index in indices)


_TANH_INDEX_BITS = 5
_TANH_INDICES = range(-90, 91)
_TANH = _tabulate(lambda x: 1 - 2 / ((2 * x).exp() + 1), _TANH_INDICES, _TANH_INDEX_BITS, FACTOR_BITS)
TANH = Table(Shift("a unit's input", SUM_BITS - _TANH_INDEX_BITS, 25), _TANH_INDICES.start, _TANH)
_SLOPES = tuple(((1 << 2 * FACTOR_BITS) - value * value) >> FACTOR_BITS for value in _TANH)  # 1 - tanh squared
TANH_SLOPE = Table(TANH.index, TANH.first, _SLOPES)

_SCORE_INDEX_BITS = 4
_SOFTPLUS_INDICES = range(-101, 101)
_SOFTPLUS = _tabulate(lambda x: (1 + x.exp()).ln(), _SOFTPLUS_INDICES, _SCORE_INDEX_BITS, SOFTPLUS_BITS)
_FALLING_EXP = _tabulate(lambda x: (-x).exp(), range(146), _SCORE_INDEX_BITS, PROBABILITY_BITS)


@dataclass(frozen=True)
class Softmax:
    """A softmax without division, of scores with `bits` bits after the point.

    The log of the total grows a score at a time, as log(exp(a) + exp(b)) = a + softplus(b - a).
    """

    bits: int

    @property
    def _index(self) -> Shift:
        return Shift("a gap between scores", self.bits - _SCORE_INDEX_BITS, self.bits + 10)

    @property
    def softplus(self) -> Table:
        """log(1 + exp(x)), in SOFTPLUS_BITS."""
        return Table(self._index, _SOFTPLUS_INDICES.start, _SOFTPLUS, slope=1 << SOFTPLUS_BITS - _SCORE_INDEX_BITS)

    @property
    def falling_exp(self) -> Table:
        """exp(-x), in PROBABILITY_BITS."""
        return Table(self._index, 0, _FALLING_EXP)

    def __call__(self, scores: Ints) -> tuple[Ints, Ints]:
        """From [batch, classes] scores to their probabilities, and the [batch] logs of their totals."""
        log_total = scores[:, 0]
        for score in scores.T[1:]:
            log_total = log_total + (self.softplus(score - log_total) << self.bits - SOFTPLUS_BITS)
        return self.falling_exp(log_total[:, None] - scores), log_total


SYMBOL_SOFTMAX = Softmax(SUM_BITS)
PLACE_SOFTMAX = Softmax(SUM_BITS + _ROOT_OF_HEAD_BITS)

TO_SHARE = Shift("a probability", PROBABILITY_BITS - FACTOR_BITS, 14)
TO_QUERY = Shift("a query", WEIGHT_BITS - FACTOR_BITS, 18)
TO_UNIT_ERROR = Shift("a unit's error", SUM_BITS + FACTOR_BITS - ERROR_BITS)
TO_SHARE_ERROR = Shift("the error of attention", ERROR_BITS, 28)
TO_MEAN_ERROR = Shift("the mean error of attention", FACTOR_BITS, 26)
TO_SCORE_ERROR = Shift("a score's error", SUM_BITS + _ROOT_OF_HEAD_BITS - ERROR_BITS, 28)
TO_QUERY_GRADIENT = Shift("a query's gradient", ERROR_BITS + WEIGHT_BITS - GRADIENT_BITS, 30)
TO_MEAN_LOSS = Shift("a step's loss", BATCH_BITS + SUM_BITS - WEIGHT_BITS)
TO_THOUSANDTHS = Shift("a step's loss", WEIGHT_BITS)
TO_DRAW = Shift("a random number", CELL_BITS - DRAW_BITS)
TO_THRESHOLD = Shift("a random share", DRAW_BITS)
SIGN = Shift("a sum of probabilities", 1, 20)

HIDDEN = Factor("a hidden unit", -64, 64, digit_bits=4)
SLOPE = Factor("a unit's slope", 0, 64, digit_bits=3)
SHARE = Factor("a share of attention", 0, 64, digit_bits=3)
SYMBOL_ERROR = Factor("a symbol's error", -96, 64, digit_bits=4)
QUERY = Factor("a query", -2048, 2048, digit_bits=2)
UNIT_ERROR = Factor("a unit's error", -8192, 8192, digit_bits=2)
SCORE_ERROR = Factor("a score's error", -8192, 8192, digit_bits=2)
RATE = Factor("the rate", 1, FIRST_RATE, digit_bits=1)
DRAW = Factor("a random number", 0, 1 << DRAW_BITS, digit_bits=3)


def shares_of(probabilities: Ints) -> Ints:
    """Round [batch, classes] probabilities to FACTOR_BITS. Each passes its remainder on, so small ones still count."""
    shares = np.empty_like(probabilities)
    remainder = np.zeros_like(probabilities[:, 0])
    for place, probability in enumerate(probabilities.T):
        remainder += probability
        shares[:, place] = TO_SHARE(remainder)
        remainder -= shares[:, place] << TO_SHARE.bits
    return shares


def to_update(rate_bits: int) -> Shift:
    """From a velocity to the change of its weight, where the first step's learning rate is 2**-rate_bits."""
    return Shift("a velocity", GRADIENT_BITS + FACTOR_BITS + BATCH_BITS + rate_bits - WEIGHT_BITS)
