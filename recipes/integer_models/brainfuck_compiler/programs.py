"""Whole programs. Each is data, which fills the tape, and then code.

child:      the weights, and code that writes lines
trainer:    a listing of the child's code, the weights and counters, and code that learns
generation: a listing of its own code, and then as a trainer, with the velocities and gradients too
"""

from typing import NamedTuple

import numpy as np

from brainfuck_compiler import network, quoting
from brainfuck_compiler.arithmetic import add, add_constant, shift, transfer, when_equal
from brainfuck_compiler.assembler import SLOT, Cell, Code, arrows
from brainfuck_compiler.control import look_up, when
from brainfuck_compiler.layout import GRADIENT, VELOCITY, WEIGHT, Layout, beside
from brainfuck_compiler.printing import print_decimal, print_text
from brainfuck_compiler.softmax import choose
from brainfuck_compiler.storage import print_saved, saved
from brainfuck_compiler.vectors import clear_vector
from toy_models import arithmetic32 as rules
from toy_models.design32 import LINE_END, LONGEST_LINE, Design
from toy_models.network import Arrays

_CHILD_LISTING: Cell = -quoting.GAP
_OWN_LISTING: Cell = -2 * quoting.GAP
_MARGIN = arrows(quoting.GAP)  # walks to the left end one slot before the first


class Program(NamedTuple):
    """The commands, with a line end after them, and the cells of tape that suffice for them."""

    text: str
    tape: int


def child(design: Design, weights: Arrays) -> Program:
    """The program that writes lines with `weights`, exactly as a trainer of `design` prints it."""
    tape = Layout(design)
    return _program(tape, _MARGIN, saved(tape.spread(weights), WEIGHT) + _writing_code(tape))


def trainer(design: Design, generations: bool = False) -> Program:
    """The program that trains `design`. With `generations`, it prints its next generation unless it is fed nothing."""
    tape = Layout(design)
    numbers = tape.spread(design.initial_weights())
    numbers[tape.rate // SLOT] = rules.FIRST_RATE
    numbers[tape.steps_left_at_rate // SLOT] = design.steps_at_each_rate
    numbers[tape.letters_left_in_step // SLOT] = 1 << rules.BATCH_BITS
    data = saved(numbers, WEIGHT)
    listings = quoting.listing(_writing_code(tape))
    code = _training_code(tape, generations)
    if generations:
        listings = quoting.listing(code) + listings
        data += saved(np.zeros_like(numbers), VELOCITY) + saved(np.zeros_like(numbers), GRADIENT)
    return _program(tape, _MARGIN + listings, data + code)


def _program(tape: Layout, before_slots: str, rest: str) -> Program:
    slots = tape.slots.length + 2  # walks end past the last
    return Program(f"{before_slots}{rest}\n", before_slots.count(">") + slots * SLOT)


def _training_code(tape: Layout, generations: bool) -> str:
    code = Code()
    code.emit(tape.byte, ",")
    if generations:
        add(code, tape.byte, tape.was_fed)
    with code.loop(tape.byte):
        _learn_byte(code, tape)
        code.emit(tape.byte, ",")

    if generations:
        code.increase(tape.is_due, 1)
        with when(code, tape.was_fed):
            code.clear(tape.was_fed, tape.is_due)
            _print_generation(code, tape)
        with when(code, tape.is_due):
            code.clear(tape.is_due)
            _print_child(code, tape)
    else:
        _print_child(code, tape)
    print_text(code, "\n", code.position)
    return code.text()


def _learn_byte(code: Code, tape: Layout) -> None:
    """Empty `tape.byte`. If it is a letter, learn it, and take a step if it is the last of its batch."""
    symbol_of_byte = tape.design.symbol_of_byte
    counted_from_one = [symbol_of_byte.get(byte, -1) + 1 for byte in range(max(symbol_of_byte) + 2)]
    look_up(code, tape.byte, {tape.symbol: counted_from_one})
    if tape.design.model.reads_lines:
        _skip_blank_line(code, tape)
    with when(code, tape.symbol):
        code.increase(tape.symbol, -1)
        network.predict(code, tape)
        network.learn(code, tape)
        network.forget(code, tape)
        _remember_symbol(code, tape)
        code.increase(tape.letters_left_in_step, -1)
        with when_equal(code, tape.letters_left_in_step, 0):
            code.increase(tape.letters_left_in_step, 1 << rules.BATCH_BITS)
            network.update(code, tape)
            _print_loss(code, tape)
            _lower_rate(code, tape)


def _skip_blank_line(code: Code, tape: Layout) -> None:
    with when_equal(code, tape.context[-1], LINE_END), when_equal(code, tape.symbol, LINE_END + 1):
        code.clear(tape.symbol)


def _remember_symbol(code: Code, tape: Layout) -> None:
    context = tape.context
    code.clear(context.first)
    for place in range(1, context.length):
        transfer(code, context[place], context[place - 1])
    add(code, tape.symbol, context[-1])
    if tape.design.model.reads_lines:
        with when_equal(code, tape.symbol, LINE_END):
            clear_vector(code, context)


def _print_loss(code: Code, tape: Layout) -> None:
    print_text(code, "loss ", tape.loss)
    with code.scratch(tape.loss) as number:
        shift(code, tape.loss, number, rules.TO_MEAN_LOSS)
        transfer(code, number, tape.loss, 1000)
        shift(code, tape.loss, number, rules.TO_THOUSANDTHS, at_least_zero=True)
        transfer(code, number, tape.loss)
    print_decimal(code, tape.loss, most_digits=6)
    print_text(code, "\n", tape.loss)


def _lower_rate(code: Code, tape: Layout) -> None:
    code.increase(tape.steps_left_at_rate, -1)
    with when_equal(code, tape.steps_left_at_rate, 0):
        add_constant(code, tape.steps_left_at_rate, tape.design.steps_at_each_rate)
        code.increase(tape.rate, -1)
        with when_equal(code, tape.rate, 0):
            code.increase(tape.rate, 1)


def _print_child(code: Code, tape: Layout) -> None:
    code.clear(tape.rate, tape.steps_left_at_rate, tape.letters_left_in_step, tape.loss)
    clear_vector(code, tape.context)
    print_text(code, _MARGIN, tape.slots.first)
    print_saved(code, tape.slots)
    code.emit(tape.slots.first, "")  # long ways are made among the slots, where scratch cells are free
    quoting.rewind(code, _CHILD_LISTING)
    quoting.print_listed_text(code, _CHILD_LISTING)
    code.emit(tape.slots.first, "")


def _print_generation(code: Code, tape: Layout) -> None:
    print_text(code, _MARGIN, tape.slots.first)
    quoting.rewind(code, _CHILD_LISTING)
    quoting.rewind(code, _OWN_LISTING)
    quoting.print_listing(code, _OWN_LISTING)
    quoting.print_listing(code, _CHILD_LISTING)
    for cell in (WEIGHT, VELOCITY, GRADIENT):
        print_saved(code, beside(tape.slots, cell))
    code.emit(tape.slots.first, "")
    quoting.rewind(code, _CHILD_LISTING)
    quoting.rewind(code, _OWN_LISTING)
    quoting.print_listed_text(code, _OWN_LISTING)
    quoting.skip(code, _CHILD_LISTING)
    code.emit(tape.slots.first, "")


def _writing_code(tape: Layout) -> str:
    design = tape.design
    code = Code()
    add_constant(code, tape.random_state, design.first_random_state)
    code.increase(tape.lines_left, design.lines_to_write)
    with code.loop(tape.lines_left):
        network.predict(code, tape)
        network.forget(code, tape)
        if design.model.reads_lines:
            with when_equal(code, tape.column, 0):
                code.clear(tape.probabilities[LINE_END])
        choose(code, tape.probabilities, tape.random_state, tape.symbol)
        with when_equal(code, tape.column, LONGEST_LINE):
            code.clear(tape.symbol)
        code.increase(tape.column, 1)
        with when_equal(code, tape.symbol, LINE_END):
            code.clear(tape.column)
            code.increase(tape.lines_left, -1)
        _remember_symbol(code, tape)
        look_up(code, tape.symbol, {tape.byte: list(design.alphabet.encode())})
        code.emit(tape.byte, ".")
        code.clear(tape.byte)
    return code.text()
