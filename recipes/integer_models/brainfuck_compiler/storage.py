"""Numbers as program text: the code that puts them on the tape, and the code that prints that code again."""

from brainfuck_compiler.arithmetic import DIGIT_BITS, add_constant, digits
from brainfuck_compiler.assembler import NAMED_CELLS, SLOT, Code, arrows, signs
from brainfuck_compiler.control import look_up
from brainfuck_compiler.printing import print_repeated, print_text
from brainfuck_compiler.vectors import Vector, walk
from toy_models.arithmetic32 import CELL_BITS
from toy_models.fixed_point import Ints

# A number is written as digits from -8 to 7, in the last cells of its slot. Small numbers then take few signs.
_RADIX = 1 << DIGIT_BITS
_DIGITS = CELL_BITS // DIGIT_BITS
_DIGIT_VALUES = range(-_RADIX // 2, _RADIX // 2)
_BIAS = sum(-_DIGIT_VALUES.start * _RADIX**power for power in range(_DIGITS))
_FIRST_DIGIT = SLOT - _DIGITS


def saved(values: Ints, cell: int) -> str:
    """Commands that add `values` to the named cell number `cell` of as many slots, from the pointer's on."""
    parts = []
    for value in values.tolist():
        parts.append(arrows(_FIRST_DIGIT))
        for power in range(_DIGITS):
            digit = _DIGIT_VALUES[(value + _BIAS) // _RADIX**power % _RADIX]
            parts.append(signs(digit) + ">")
    return "".join(parts) + _joining_digits(len(values), cell)


def print_saved(code: Code, vector: Vector) -> None:
    """Print what `saved` gives for `vector`, which has one named cell of each slot, and empty it."""
    with walk(code, vector):
        print_text(code, arrows(_FIRST_DIGIT), vector.first)
        add_constant(code, vector.first, _BIAS)
        for digit, _ in digits(code, vector.first, [DIGIT_BITS] * _DIGITS):
            with code.scratch(digit) as pluses, code.scratch(digit) as minuses:
                columns = {pluses: [max(0, value) for value in _DIGIT_VALUES]}
                columns[minuses] = [max(0, -value) for value in _DIGIT_VALUES]
                look_up(code, digit, columns)
                print_repeated(code, "+", pluses, spare=digit)
                print_repeated(code, "-", minuses, spare=digit)
            print_text(code, ">", digit)
    print_text(code, _joining_digits(vector.length, vector.first % SLOT), code.position)


def _joining_digits(slots: int, cell: int) -> str:
    """Commands that start past the last slot, join each slot's digits into its `cell`, and end at the first slot."""
    code = Code()
    code.position = slots * SLOT
    # The walk counts in the one scratch cell that has no digit, and starts in an empty slot, with room to set it.
    assert _FIRST_DIGIT == NAMED_CELLS + 1
    last_slot = (slots - 1) * SLOT
    with walk(code, Vector(slots * SLOT, slots, -SLOT)):
        for digit in reversed(range(last_slot + _FIRST_DIGIT + 1, last_slot + SLOT)):
            code.move(digit, {digit - 1: _RADIX})
        code.move(last_slot + _FIRST_DIGIT, {last_slot + cell: 1})
    code.emit(0, "")
    return code.text()
