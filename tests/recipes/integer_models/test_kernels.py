"""Each kernel alone, against Python's arithmetic. The whole tape is compared, so a stray scratch cell fails a test."""

import random

import numpy as np
import pytest

from brainfuck_compiler import arithmetic, control, printing, quoting, softmax, storage, tables, vectors
from brainfuck_compiler.assembler import SLOT, Code
from brainfuck_compiler.vectors import Matrix, Vector
from tests.recipes.integer_models.interpreter import MODULUS, interpret
from toy_models import arithmetic32 as rules

A, B, C = 2 * SLOT, 3 * SLOT + 1, 4 * SLOT + 2
FIRST = Vector(10 * SLOT, 5)
SECOND = Vector(20 * SLOT + 1, 5)
MATRIX = Matrix(Vector(40 * SLOT, 5), height=3, stride=7 * SLOT)
BESIDE_MATRIX = Vector(39 * SLOT, 3, MATRIX.stride)
SHIFTS = [rule for rule in vars(rules).values() if isinstance(rule, rules.Shift)]
FACTORS = [rule for rule in vars(rules).values() if isinstance(rule, rules.Factor)]


def code_of(kernel, *arguments, **options):
    code = Code()
    kernel(code, *arguments, **options)
    return code


def check(code, before, after, prints=""):
    """`after` has just the cells that change."""
    output, tape, pointer = interpret(code.text(), tape=before, folds=True)
    assert tape == {cell: value % MODULUS for cell, value in (before | after).items() if value % MODULUS}
    assert (output, pointer) == (prints, code.position)


def holding(place, values):
    """The cells of a vector or a matrix, with these values."""
    values = np.asarray(values).tolist()
    if isinstance(place, Vector):
        return dict(zip([place[index] for index in range(place.length)], values, strict=True))
    return {place.top[x] + y * place.stride: value for y, row in enumerate(values) for x, value in enumerate(row)}


def samples(low, high, count=8):
    """The ends of a range, the numbers round zero, and random ones of all sizes."""
    chance = random.Random(0)
    drawn = [chance.randint(low, high) >> chance.randrange(high.bit_length()) for _ in range(count)]
    return [value for value in (low, high, -1, 0, 1, *drawn) if low <= value <= high]


def numbers(*shape, limit=10**6):
    return np.random.default_rng(shape).integers(-limit, limit, shape)


@pytest.mark.parametrize("distance", [17, 3_599, 3_600, 100_003])
def test_a_long_way_is_short_to_write_and_takes_its_cargo(distance):
    code = Code()
    code.increase(distance, 1)
    code.increase(0, 2)
    check(code, {}, {distance: 1, 0: 2})
    assert len(code.text()) < 30_000

    distance -= distance % SLOT
    code = Code()
    with code.scratch(0) as cargo:
        code.travel(distance, [cargo])
    check(code, {cargo: 7}, {cargo: 0, cargo + distance: 7})


@pytest.mark.parametrize("factor", [1, -1, 128, -129, 1000, 69_069, -(1 << 31), (1 << 32) - 1])
def test_multiplying_by_a_constant(factor):
    for value in samples(-(1 << 31), 1 << 31, count=2):
        check(code_of(arithmetic.add, A, B, factor), {A: value, B: 5}, {B: 5 + factor * value})
        check(code_of(arithmetic.transfer, A, B, factor), {A: value, B: 5}, {A: 0, B: 5 + factor * value})
        check(code_of(arithmetic.add_constant, A, factor), {A: value}, {A: value + factor})


@pytest.mark.parametrize("rule", SHIFTS, ids=lambda rule: rule.name)
def test_shift_rounds_halves_up_over_its_whole_range(rule):
    plain = code_of(arithmetic.shift, A, B, rule)
    rectified = code_of(arithmetic.shift, A, B, rule, at_least_zero=True)
    half = 1 << rule.bits - 1
    low = -(1 << rule.width - 1) - half
    high = (1 << rule.width - 1) - half - 1
    for value in [*samples(low, high), half, half - 1, -half, -half - 1]:
        expected = (value + half) // 2**rule.bits
        assert rule(np.array([value])) == expected
        check(plain, {A: value, B: 3}, {A: 0, B: 3 + expected})
        check(rectified, {A: value}, {A: 0, B: max(0, expected)})
    for value in (low - 1, high + 1):
        with pytest.raises(ValueError, match="out of its range"):
            rule(np.array([0, value]))


@pytest.mark.parametrize("rule", FACTORS, ids=lambda rule: rule.name)
def test_multiplying_a_number_and_a_vector_over_the_factors_whole_range(rule):
    of_number = code_of(arithmetic.multiply, A, rule, B, C)
    of_vector = code_of(vectors.add_scaled, A, rule, FIRST, SECOND)
    values = numbers(5)
    for factor in samples(rule.low, rule.high):
        check(of_number, {A: factor, B: -77_777, C: 1}, {C: 1 - 77_777 * factor})
        check(of_vector, {A: factor} | holding(FIRST, values), holding(SECOND, values * factor))
    for factor in (rule.low - 1, rule.high + 1):
        with pytest.raises(ValueError, match="out of its range"):
            rule(np.array([factor]))


def test_branches():
    code = Code()
    with arithmetic.when_equal(code, A, 3):
        code.increase(B, 1)
    for case in control.switch(code, A, 5):
        code.increase(C, 10 + case)
    for value in range(5):
        check(code, {A: value}, {A: 0, B: int(value == 3), C: 10 + value})


def test_table_lookup():
    entries = [4, -3, 0, 90, 90, 7]
    code = code_of(control.look_up, A, {B: entries, C: entries[::-1]}, slope=2)
    for index in range(6):
        check(code, {A: index}, {A: 0, B: entries[index], C: entries[5 - index]})
    check(code, {A: 1005}, {A: 0, B: 2007, C: 2004})


@pytest.mark.parametrize("table", [rules.TANH, rules.SYMBOL_SOFTMAX.softplus, rules.PLACE_SOFTMAX.falling_exp])
def test_functions_within_and_beyond_their_tables(table):
    code = code_of(arithmetic.evaluate, A, {B: table})
    for value in samples(-(1 << 23), 1 << 23, count=20):
        check(code, {A: value}, {A: 0, B: int(table(np.array([value]))[0])})


def test_vector_sums():
    values, factors = numbers(5), numbers(5, limit=2048)
    before = holding(FIRST, values) | holding(SECOND, factors)
    emptied = holding(FIRST, [0] * 5)
    check(code_of(vectors.add_vector, FIRST, SECOND, 300), before, holding(SECOND, factors + 300 * values))
    check(code_of(vectors.transfer_vector, FIRST, SECOND), before, emptied | holding(SECOND, factors + values))
    check(code_of(vectors.clear_vector, FIRST), before, emptied)
    check(code_of(vectors.add_sum, FIRST, A), before, {A: int(values.sum())})
    check(code_of(vectors.add_dot, SECOND, rules.QUERY, FIRST, A), before, {A: int(factors @ values)})


@pytest.mark.parametrize("index", range(5))
def test_entries_by_index(index):
    values = numbers(5).tolist()
    before = holding(FIRST, values) | {A: index, B: -9}
    check(code_of(vectors.add_entry, FIRST, A, B), before, {B: values[index] - 9})
    check(code_of(vectors.transfer_to_entry, B, FIRST, A), before, {B: 0, FIRST[index]: values[index] - 9})


def test_matrix_products():
    matrix, by_row, by_column = numbers(3, 5), np.array([-64, 0, 37]), np.array([64, -9, 1, 0, 8])
    before = holding(MATRIX, matrix) | holding(BESIDE_MATRIX, by_row) | holding(FIRST, by_column)
    code = code_of(vectors.add_weighted_rows, BESIDE_MATRIX, rules.HIDDEN, MATRIX, SECOND)
    check(code, before, holding(SECOND, by_row @ matrix))
    code = code_of(vectors.add_weighted_rows, FIRST, rules.HIDDEN, MATRIX.transposed(), BESIDE_MATRIX)
    check(code, before, holding(BESIDE_MATRIX, by_row + matrix @ by_column))
    code = code_of(vectors.add_outer, BESIDE_MATRIX, rules.HIDDEN, FIRST, MATRIX, 4)
    check(code, before, holding(MATRIX, matrix + 4 * np.outer(by_row, by_column)))


@pytest.mark.parametrize("symbol", range(4))
def test_each_slice_of_a_table_has_its_own_row(symbol):
    rows = np.array([[0, 0, 2, 2, 1], [1, 1, 0, 0, 1], [2, 2, 2, 2, 0], [1, 1, 1, 1, 2]])
    table, gradient = numbers(3, 5), numbers(5)
    before = holding(MATRIX, table) | holding(FIRST, gradient) | {A: symbol}
    code = code_of(tables.add_row, MATRIX, rows, A, SECOND)
    check(code, before, holding(SECOND, table[rows[symbol], range(5)]))
    table[rows[symbol], range(5)] += 64 * gradient
    check(code_of(tables.add_to_row, MATRIX, rows, A, FIRST, 64), before, holding(MATRIX, table))


@pytest.mark.parametrize("nats", [1, 30])
def test_softmax_and_shares(nats):
    scores = numbers(1, 5, limit=nats << rules.SUM_BITS)
    probabilities, log_total = rules.SYMBOL_SOFTMAX(scores)
    code = code_of(softmax.softmax, FIRST, rules.SYMBOL_SOFTMAX, SECOND, A)
    check(code, holding(FIRST, scores[0]), holding(SECOND, probabilities[0]) | {A: int(log_total[0])})
    after = holding(SECOND, [0] * 5) | holding(FIRST, rules.shares_of(probabilities)[0])
    check(code_of(softmax.round_to_shares, SECOND, FIRST), holding(SECOND, probabilities[0]), after)


def test_a_choice_is_where_the_random_number_falls():
    code = code_of(softmax.choose, FIRST, A, B)
    probabilities = [1024, 0, 2048, 0, 1024]
    for draw, choice in {0: 0, 1023: 0, 1024: 2, 3071: 2, 3072: 4, 4095: 4}.items():
        for state in (draw << 20, (draw + 1 << 20) - 1):
            earlier = (state - 1) * pow(69_069, -1, MODULUS)
            check(code, holding(FIRST, probabilities) | {A: earlier}, holding(FIRST, [0] * 5) | {A: state, B: choice})


def test_printing():
    text = "loss " + ">" * 300 + "\n"
    check(code_of(printing.print_text, text, A), {}, {}, prints=text)
    for number in (0, 7, 10, 100, 909, 2482):
        check(code_of(printing.print_decimal, A, 4), {A: number}, {A: 0}, prints=str(number))


@pytest.mark.parametrize("cell", range(3))
def test_saved_numbers_load_and_print_again(cell):
    values = np.array([0, -1, 8, (1 << 31) - 1, -(1 << 31), -123_456_789])
    vector = Vector(2 * SLOT + cell, len(values))
    text = storage.saved(values, cell)
    _, tape, pointer = interpret(">" * 2 * SLOT + text, folds=True)
    assert (tape, pointer) == (holding(vector.part(1, 6), values[1:] % MODULUS), 2 * SLOT)
    check(code_of(storage.print_saved, vector), tape, dict.fromkeys(tape, 0), prints=text)


def test_a_listing_prints_itself_and_its_text():
    text = "+" * 70 + "[->+<]" + ">" * 32 + ".,"
    code = Code()
    for kernel in (quoting.print_listing, quoting.print_listed_text):
        quoting.rewind(code, -quoting.GAP)
        kernel(code, -quoting.GAP)
    output, tape, _ = interpret(">" * quoting.GAP + quoting.listing(text) + code.text())
    assert (output, tape) == (quoting.listing(text) + text, {})
