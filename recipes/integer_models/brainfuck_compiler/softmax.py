"""From scores to probabilities, and from those to shares or to one random choice."""

from brainfuck_compiler.arithmetic import add, add_constant, evaluate, multiply, shift, transfer
from brainfuck_compiler.assembler import Cell, Code
from brainfuck_compiler.control import when
from brainfuck_compiler.vectors import Vector, add_sum, walk
from toy_models import arithmetic32 as rules


def softmax(code: Code, scores: Vector, rule: rules.Softmax, probabilities: Vector, log_total: Cell) -> None:
    """Add the two results of `rule` for `scores` to `probabilities` and `log_total`."""
    later_scores = scores.part(1, scores.length)
    with code.scratch(later_scores.first) as running:
        add(code, scores.first, running)
        with walk(code, later_scores, running), code.scratch(running) as gap:
            add(code, later_scores.first, gap)
            add(code, running, gap, -1)
            evaluate(code, gap, {gap: rule.softplus})
            transfer(code, gap, running, 1 << rule.bits - rules.SOFTPLUS_BITS)
        transfer(code, running, log_total)
    with code.scratch(scores.first) as copy:
        add(code, log_total, copy)
        with walk(code, scores, copy), code.scratch(copy) as gap:
            add(code, copy, gap)
            add(code, scores.first, gap, -1)
            evaluate(code, gap, {probabilities.first: rule.falling_exp})
        code.clear(copy)


def round_to_shares(code: Code, probabilities: Vector, shares: Vector) -> None:
    """Empty `probabilities`, and fill the empty `shares` as `shares_of` does."""
    with code.scratch(probabilities.first) as remainder:
        with walk(code, probabilities, remainder):
            transfer(code, probabilities.first, remainder)
            add(code, remainder, probabilities.first)
            shift(code, probabilities.first, shares.first, rules.TO_SHARE)
            add(code, shares.first, remainder, -1 << rules.TO_SHARE.bits)
        code.clear(remainder)


def draw(code: Code, state: Cell, target: Cell) -> None:
    """Take the random `state` one step on, and add its top DRAW_BITS bits to `target`."""
    with code.scratch(state) as copy:
        transfer(code, state, copy)
        transfer(code, copy, state, rules.RANDOM_MULTIPLIER)
        code.increase(state, 1)
        add(code, state, copy)
        add_constant(code, copy, -rules.TO_DRAW.bias)  # so that the shift rounds down, and sees no sign
        shift(code, copy, target, rules.TO_DRAW)
        add_constant(code, target, 1 << rules.DRAW_BITS - 1)


def choose(code: Code, probabilities: Vector, state: Cell, choice: Cell) -> None:
    """Empty `probabilities`, and put in the empty `choice` the number of one, drawn with the random `state`."""
    with code.scratch(probabilities.first) as threshold:
        with code.scratch(threshold) as product:
            draw(code, state, choice)
            add_sum(code, probabilities, threshold)
            multiply(code, choice, rules.DRAW, threshold, product)
            code.clear(choice, threshold)
            add_constant(code, product, -1 << rules.DRAW_BITS - 1)
            shift(code, product, threshold, rules.TO_THRESHOLD)
        # The choice is the number of entries that leave the threshold at zero or above.
        candidates = probabilities.part(0, probabilities.length - 1)
        with walk(code, candidates, threshold), code.scratch(threshold) as is_passed:
            transfer(code, candidates.first, threshold, -1)
            add(code, threshold, candidates.first)
            code.increase(candidates.first, 1)
            shift(code, candidates.first, is_passed, rules.SIGN, at_least_zero=True)
            with when(code, is_passed):
                code.increase(candidates.first, 1)
        code.clear(threshold, probabilities[-1])
    with code.scratch(candidates.first) as passed:
        with walk(code, candidates, passed):
            transfer(code, candidates.first, passed)
        transfer(code, passed, choice)
