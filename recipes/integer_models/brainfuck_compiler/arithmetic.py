"""Kernels for single numbers. They add to their target, and wrap as the cells do.

Multiplying by a constant is cheap, since interpreters fold it. That is enough to take a number apart: shifted to the
top of a cell, a digit loses all the digits above it, and can be counted down.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from brainfuck_compiler.assembler import Cell, Code
from brainfuck_compiler.control import look_up, repeat, switch, when
from toy_models.arithmetic32 import CELL_BITS, Factor, Shift, Table

DIGIT_BITS = 4
_RADIX = 64  # of large constants
_LARGEST_PLAIN = 128  # constants up to this are written as that many signs


def transfer(code: Code, source: Cell, target: Cell, factor: int = 1) -> None:
    """target += factor * source, and `source` is emptied."""
    if abs(factor) <= _LARGEST_PLAIN:
        code.move(source, {target: factor})
        return
    sign = 1 if factor > 0 else -1
    rest = abs(factor)
    with code.scratch(source) as spare:
        while rest > _LARGEST_PLAIN:
            rest, digit = divmod(rest, _RADIX)
            code.move(source, {target: sign * digit, spare: _RADIX})
            source, spare = spare, source
        code.move(source, {target: sign * rest})


def add(code: Code, source: Cell, target: Cell, factor: int = 1) -> None:
    """target += factor * source."""
    with code.scratch(source) as copy:
        if abs(factor) <= _LARGEST_PLAIN:
            code.move(source, {target: factor, copy: 1})
            code.move(copy, {source: 1})
        else:
            add(code, source, copy)
            transfer(code, copy, target, factor)


def add_constant(code: Code, target: Cell, amount: int) -> None:
    """target += amount."""
    if abs(amount) <= _LARGEST_PLAIN:
        code.increase(target, amount)
        return
    with code.scratch(target) as one:
        code.increase(one, 1)
        transfer(code, one, target, amount)


@contextmanager
def when_equal(code: Code, cell: Cell, value: int) -> Iterator[None]:
    """Run the body once if `cell` holds `value`."""
    with code.scratch(cell) as is_equal:
        with code.scratch(cell) as difference:
            add(code, cell, difference)
            add_constant(code, difference, -value)
            code.increase(is_equal, 1)
            with when(code, difference):
                code.increase(is_equal, -1)
        with when(code, is_equal):
            yield


def digits(code: Code, source: Cell, sizes: Sequence[int]) -> Iterator[tuple[Cell, int]]:
    """Empty `source`, and yield its digits from the lowest: a cell, which the caller empties, and its place in bits.

    `sizes` are the digits' lengths in bits, each at most DIGIT_BITS.
    """
    with code.scratch(source) as top_unit, code.scratch(source) as digit:
        add_constant(code, top_unit, 1 << CELL_BITS - DIGIT_BITS)
        place = 0
        for size in sizes:
            with code.scratch(source) as raised:
                add(code, source, raised, 1 << CELL_BITS - place - size)
                with code.loop(raised):
                    add(code, top_unit, raised, -(1 << DIGIT_BITS - size))
                    code.increase(digit, 1)
            add(code, digit, source, -(1 << place))
            yield digit, place
            place += size
        code.clear(top_unit, source)


def shift(code: Code, source: Cell, target: Cell, rule: Shift, *, at_least_zero: bool = False) -> None:
    """target += rule(source), and `source` is emptied. With `at_least_zero`, `target` must start empty."""
    sign_bits = [1] if at_least_zero else []
    sizes = _digit_sizes(rule.bits) + _digit_sizes(rule.width - rule.bits - len(sign_bits)) + sign_bits
    add_constant(code, source, rule.bias)
    for digit, place in digits(code, source, sizes):
        if place < rule.bits:
            code.clear(digit)
        elif at_least_zero and place == rule.width - 1:
            with when_equal(code, digit, 0):
                code.clear(target)
            code.clear(digit)
        else:
            transfer(code, digit, target, 1 << place - rule.bits)
    if not at_least_zero:
        add_constant(code, target, -(rule.bias >> rule.bits))


def evaluate(code: Code, source: Cell, tables: Mapping[Cell, Table]) -> None:
    """Add table(source) to each cell of `tables`, which differ only in their entries. `source` is emptied."""
    table = next(iter(tables.values()))
    add_constant(code, source, -table.first << table.index.bits)
    with code.scratch(source) as index:
        shift(code, source, index, table.index, at_least_zero=True)
        look_up(code, index, {cell: tables[cell].entries for cell in tables}, table.slope)


def multiply(code: Code, factor: Cell, rule: Factor, source: Cell, target: Cell) -> None:
    """target += factor * source, where `factor` is in the range of `rule`."""
    with code.scratch(source) as rest:
        add(code, factor, rest)
        add_constant(code, rest, -rule.low)
        add(code, source, target, rule.low)
        for digit, place in digits(code, rest, _digit_sizes((rule.high - rule.low).bit_length())):
            with code.scratch(source) as multiple:
                with repeat(code, digit):
                    add(code, source, multiple)
                transfer(code, multiple, target, 1 << place)


def terms(code: Code, factor: Cell, rule: Factor, near: Cell) -> Iterator[int]:
    """Yield constants, and run the code written for just a few of them, which sum to `factor`.

    So a whole vector is multiplied by constants alone. Digits may be negative, so that a small factor of either sign
    has few terms. The work is done in the slot of `near`.
    """
    radix = 1 << rule.digit_bits
    choices: list[range] = []
    low, high = rule.low, rule.high
    while high - low >= radix:
        choices.append(range(-radix // 2, radix // 2))
        low = (low + radix // 2) // radix
        high = (high + radix // 2) // radix
    choices.append(range(low, high + 1))

    with code.scratch(near) as rest:
        add(code, factor, rest)
        add_constant(code, rest, -sum(values.start * radix**power for power, values in enumerate(choices)))
        sizes = [rule.digit_bits] * len(choices)
        for power, (digit, place) in enumerate(digits(code, rest, sizes)):
            for case in switch(code, digit, len(choices[power])):
                if term := choices[power][case] << place:
                    yield term


def _digit_sizes(bits: int) -> list[int]:
    return [min(DIGIT_BITS, bits - place) for place in range(0, bits, DIGIT_BITS)]
