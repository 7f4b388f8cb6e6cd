"""Kernels that print text and numbers."""

from itertools import groupby

from brainfuck_compiler.arithmetic import add, add_constant, transfer, when_equal
from brainfuck_compiler.assembler import Cell, Code
from brainfuck_compiler.control import repeat, when

_LONGEST_PLAIN_RUN = 40


def print_text(code: Code, text: str, near: Cell) -> None:
    """Print `text`, which is ASCII, from the slot of `near`."""
    with code.scratch(near) as character:
        held = 0
        for letter, run in groupby(text):
            code.increase(character, ord(letter) - held)
            held = ord(letter)
            if (length := len(list(run))) <= _LONGEST_PLAIN_RUN:
                code.emit(character, "." * length)
                continue
            with code.scratch(near) as times:
                add_constant(code, times, length)
                with repeat(code, times):
                    code.emit(character, ".")
        code.clear(character)


def print_repeated(code: Code, letter: str, times: Cell, spare: Cell) -> None:
    """Print `letter` `times` times, which empties that cell. `spare` is an empty cell to work in."""
    code.increase(spare, ord(letter))
    with repeat(code, times):
        code.emit(spare, ".")
    code.clear(spare)


def print_decimal(code: Code, number: Cell, most_digits: int) -> None:
    """Print `number`, which is not negative, and empty it. This counts, so it suits only small numbers."""
    with code.scratch(number) as has_begun, code.scratch(number) as digit:
        for power in reversed(range(most_digits)):
            _divide(code, number, 10**power, digit)
            add(code, digit, has_begun)
            with code.scratch(number) as is_shown:
                add(code, has_begun, is_shown)
                code.increase(is_shown, int(power == 0))
                with when(code, is_shown):
                    code.increase(digit, ord("0"))
                    code.emit(digit, ".")
                    code.clear(digit)
        code.clear(has_begun)


def _divide(code: Code, number: Cell, divisor: int, quotient: Cell) -> None:
    """quotient += number // divisor, and `number` keeps the remainder."""
    with code.scratch(number) as missing:
        add_constant(code, missing, divisor)
        with repeat(code, number):
            code.increase(missing, -1)
            with when_equal(code, missing, 0):
                add_constant(code, missing, divisor)
                code.increase(quotient, 1)
        add_constant(code, number, divisor)
        transfer(code, missing, number, -1)
