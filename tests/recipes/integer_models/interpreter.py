"""A slow, obvious interpreter: the oracle of the runner, and the machine on which kernels are tested alone."""

import re
from collections import Counter, defaultdict

MODULUS = 1 << 32


class OffTape(Exception):
    """The pointer left the tape, at the end that is the argument."""


class TooSlow(Exception):
    pass


def interpret(program, text=b"", tape=(), cells=1 << 24, folds=False, patience=2_000_000):
    """The output, the cells that are not zero, and the pointer. With `folds`, multiply loops take one step."""
    runs = re.findall(r"\++|-+|<+|>+|[\[\].,]", program)
    partners = partners_of(runs)
    multiples = {}
    tape = defaultdict(int, {cell: value % MODULUS for cell, value in dict(tape).items()})
    unread = iter(text)
    output = ""
    pointer = place = 0
    for _ in range(patience):
        if place == len(runs):
            return output, {cell: value for cell, value in tape.items() if value}, pointer
        command = runs[place][0]
        amount = len(runs[place]) * (1 if command in "+>" else -1)
        if command in "+-":
            tape[pointer] = (tape[pointer] + amount) % MODULUS
        elif command in "<>":
            pointer += amount
            if not 0 <= pointer < cells:
                raise OffTape("left" if pointer < 0 else "right")
        elif command == ".":
            output += chr(tape[pointer] % 256)
        elif command == ",":
            tape[pointer] = next(unread, 0)
        elif (command == "]") == bool(tape[pointer]):
            place = partners[place]
        elif command == "[" and folds:
            if place not in multiples:
                multiples[place] = multiples_of(runs[place + 1 : partners[place]])
            rounds = tape[pointer]
            for offset, factor in multiples[place].items():
                tape[pointer + offset] = (tape[pointer + offset] + rounds * factor) % MODULUS
            place = partners[place] if multiples[place] else place
        place += 1
    raise TooSlow


def partners_of(runs):
    partners = {}
    opened = []
    for place, run in enumerate(runs):
        if run == "[":
            opened.append(place)
        elif run == "]":
            partners[place] = opened.pop()
            partners[partners[place]] = place
    return partners


def multiples_of(body):
    """What one round adds at each offset, if this is a multiply loop."""
    additions = Counter()
    offset = 0
    for run in body:
        if run in "[].,":
            return {}
        offset += run.count(">") - run.count("<")
        additions[offset] += run.count("+") - run.count("-")
    return additions if offset == 0 and additions[0] == -1 else {}
