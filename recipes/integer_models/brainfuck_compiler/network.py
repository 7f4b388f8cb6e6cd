"""A model's prediction, its gradients and its update, step for step as in `toy_models/reference32.py`."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from brainfuck_compiler import tables
from brainfuck_compiler.arithmetic import add, evaluate, multiply, shift, transfer
from brainfuck_compiler.assembler import Cell, Code
from brainfuck_compiler.control import repeat, when
from brainfuck_compiler.layout import GRADIENT, VELOCITY, Layout, beside, gradient_of
from brainfuck_compiler.softmax import round_to_shares, softmax
from brainfuck_compiler.vectors import (
    Vector,
    add_dot,
    add_entry,
    add_outer,
    add_scaled,
    add_sum,
    add_vector,
    add_weighted_rows,
    clear_vector,
    transfer_to_entry,
    transfer_vector,
    walk,
)
from toy_models import arithmetic32 as rules
from toy_models.arithmetic32 import ERROR_BITS, FACTOR_BITS, GRADIENT_BITS
from toy_models.fixed_point import Ints


def predict(code: Code, tape: Layout) -> None:
    """From `tape.context` to `tape.scores`, `tape.probabilities` and `tape.log_total`."""
    network = tape.design.model.network
    recent_sum = tape.errors  # which is free until the way back
    add_vector(code, tape.biases["bias"], recent_sum)
    for back in range(1, network.recent + 1):
        _read(code, tape, f"recent_{back}", tape.context[-back], recent_sum)
    transfer_vector(code, recent_sum, tape.total, 1 << FACTOR_BITS)
    if network.span:
        _attend(code, tape)
    if network.units:
        with walk(code, tape.total):
            evaluate(code, tape.total.first, {tape.hidden.first: rules.TANH, tape.slopes.first: rules.TANH_SLOPE})
        add_weighted_rows(code, tape.hidden, rules.HIDDEN, tape.matrices["output"].transposed(), tape.scores)
        add_vector(code, tape.biases["output_bias"], tape.scores, 1 << FACTOR_BITS)
    softmax(code, tape.scores, rules.SYMBOL_SOFTMAX, tape.probabilities, tape.log_total)


def learn(code: Code, tape: Layout) -> None:
    """After `predict`, add the loss of `tape.symbol` to `tape.loss`, and its gradients to the weights' slots."""
    network = tape.design.model.network
    with code.scratch(tape.symbol) as number:
        add_entry(code, tape.scores, tape.symbol, number)
        transfer(code, number, tape.loss, -1)
        add(code, tape.log_total, tape.loss)

    round_to_shares(code, tape.probabilities, tape.shares)
    with code.scratch(tape.symbol) as total, code.scratch(tape.symbol) as negated:
        add_sum(code, tape.shares, total)
        transfer(code, total, negated, -1)
        transfer_to_entry(code, negated, tape.shares, tape.symbol)

    if network.units:
        _learn_output_layer(code, tape)
    to_gradient = 1 << GRADIENT_BITS - (ERROR_BITS if network.units else FACTOR_BITS)
    add_vector(code, tape.errors, beside(tape.biases["bias"], GRADIENT), to_gradient)
    for back in range(1, network.recent + 1):
        _write(code, tape, f"recent_{back}", tape.context[-back], tape.errors, to_gradient)
    if network.span:
        _learn_attention(code, tape)
    clear_vector(code, tape.errors)


def forget(code: Code, tape: Layout) -> None:
    """Empty what `predict` left, except for the probabilities."""
    network = tape.design.model.network
    vectors = [tape.scores]
    if network.units:
        vectors += [tape.hidden, tape.slopes]
    if network.span:
        vectors += [tape.query, tape.attention]
    for vector in vectors:
        clear_vector(code, vector)
    code.clear(tape.log_total)


def update(code: Code, tape: Layout) -> None:
    """Empty the gradients into the velocities at `tape.rate`, and let those move the weights."""
    to_update = tape.design.to_update
    velocities = beside(tape.slots, VELOCITY)
    gradients = beside(tape.slots, GRADIENT)
    add_scaled(code, tape.rate, rules.RATE, gradients, velocities)
    with walk(code, tape.slots), code.scratch(velocities.first) as velocity, code.scratch(velocity) as change:
        code.clear(gradients.first)
        add(code, velocities.first, velocity)
        with when(code, velocity):
            shift(code, velocity, change, to_update)
            add(code, change, tape.slots.first, -1)
            transfer(code, change, velocities.first, -1 << to_update.bits - rules.MOMENTUM_BITS)


def _learn_output_layer(code: Code, tape: Layout) -> None:
    """From the symbols' errors, in `tape.shares`, to the units'."""
    output = tape.matrices["output"]
    to_gradient = 1 << GRADIENT_BITS - 2 * FACTOR_BITS
    add_outer(code, tape.shares, rules.SYMBOL_ERROR, tape.hidden, gradient_of(output), to_gradient)
    add_weighted_rows(code, tape.shares, rules.SYMBOL_ERROR, output, tape.total)
    transfer_vector(code, tape.shares, beside(tape.biases["output_bias"], GRADIENT), 1 << GRADIENT_BITS - FACTOR_BITS)
    with walk(code, tape.total), code.scratch(tape.total.first) as product:
        multiply(code, tape.slopes.first, rules.SLOPE, tape.total.first, product)
        code.clear(tape.total.first)
        shift(code, product, tape.total.first, rules.TO_UNIT_ERROR)
        transfer(code, tape.total.first, tape.errors.first)


def _attend(code: Code, tape: Layout) -> None:
    _read(code, tape, "query", tape.context[-1], tape.query_sum)
    add_vector(code, tape.biases["query_bias"], tape.query_sum)
    with walk(code, tape.query):
        shift(code, tape.query_sum.first, tape.query.first, rules.TO_QUERY)

    with _each_place(code, tape, "key", tape.key):
        add_dot(code, tape.query, rules.QUERY, tape.key, tape.number)
        transfer_to_entry(code, tape.number, tape.place_scores, tape.place)
    softmax(code, tape.place_scores, rules.PLACE_SOFTMAX, tape.place_probabilities, tape.number)
    code.clear(tape.number)
    clear_vector(code, tape.place_scores)
    round_to_shares(code, tape.place_probabilities, tape.attention)

    with _each_place(code, tape, "value", tape.value, only_where=tape.attention):
        add_scaled(code, tape.number, rules.SHARE, tape.value, tape.total)


def _learn_attention(code: Code, tape: Layout) -> None:
    place_errors = tape.place_scores
    with _each_place(code, tape, "value", tape.value, only_where=tape.attention):
        with code.scratch(tape.number) as dot:
            add_dot(code, tape.errors, rules.UNIT_ERROR, tape.value, tape.flag)
            shift(code, tape.flag, dot, rules.TO_SHARE_ERROR)
            transfer_to_entry(code, dot, place_errors, tape.place)
        clear_vector(code, tape.value)
        add_scaled(code, tape.number, rules.SHARE, tape.errors, tape.value)
        _write_at_place(code, tape, "value", tape.value)

    add_dot(code, tape.attention, rules.SHARE, place_errors, tape.number)
    with code.scratch(place_errors.first) as mean:
        shift(code, tape.number, mean, rules.TO_MEAN_ERROR)
        product = tape.place_probabilities.first
        with walk(code, place_errors, mean):
            add(code, mean, place_errors.first, -1)
            multiply(code, tape.attention.first, rules.SHARE, place_errors.first, product)
            code.clear(place_errors.first)
            shift(code, product, place_errors.first, rules.TO_SCORE_ERROR)
        code.clear(mean)

    with _each_place(code, tape, "key", tape.key, only_where=place_errors):
        add_scaled(code, tape.number, rules.SCORE_ERROR, tape.key, tape.query_sum)
        clear_vector(code, tape.key)
        add_scaled(code, tape.number, rules.SCORE_ERROR, tape.query, tape.key)
        _write_at_place(code, tape, "key", tape.key)
    clear_vector(code, place_errors)

    query_gradient = tape.key
    with walk(code, tape.query):
        shift(code, tape.query_sum.first, query_gradient.first, rules.TO_QUERY_GRADIENT)
    _write(code, tape, "query", tape.context[-1], query_gradient)
    transfer_vector(code, query_gradient, beside(tape.biases["query_bias"], GRADIENT))


@contextmanager
def _each_place(
    code: Code, tape: Layout, name: str, vector: Vector, only_where: Vector | None = None
) -> Iterator[None]:
    """Run the body for each `tape.place` of the span, with its key or its value in `vector`, as `name` says.

    With `only_where`, `tape.number` holds the place's entry of that vector, and places with zero are skipped.
    """
    span = tape.design.model.network.span
    code.increase(tape.place, span)
    with repeat(code, tape.place):
        if only_where is None:
            code.increase(tape.is_due, 1)
        else:
            add_entry(code, only_where, tape.place, tape.number)
            add(code, tape.number, tape.is_due)
        with when(code, tape.is_due):
            add_entry(code, tape.context.at(tape.context[-span]), tape.place, tape.symbol_at_place)
            _read(code, tape, name, tape.symbol_at_place, vector)
            _read(code, tape, f"{name}_place", tape.place, vector)
            yield
            clear_vector(code, vector)
            code.clear(tape.symbol_at_place, tape.number)


def _write_at_place(code: Code, tape: Layout, name: str, gradient: Vector) -> None:
    _write(code, tape, name, tape.symbol_at_place, gradient)
    _write(code, tape, f"{name}_place", tape.place, gradient)


def _read(code: Code, tape: Layout, name: str, symbol: Cell, target: Vector) -> None:
    tables.add_row(code, tape.matrices[name], _rows(tape, name), symbol, target)


def _write(code: Code, tape: Layout, name: str, symbol: Cell, gradient: Vector, factor: int = 1) -> None:
    tables.add_to_row(code, gradient_of(tape.matrices[name]), _rows(tape, name), symbol, gradient, factor)


def _rows(tape: Layout, name: str) -> Ints:
    table = tape.matrices[name]
    if name.endswith("_place"):  # places are not hashed
        return np.arange(table.height)[:, None].repeat(table.top.length, axis=1)
    return tape.design.rows(table.top.length)
