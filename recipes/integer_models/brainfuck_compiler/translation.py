"""Translates any brainfuck program to C. It folds runs, clears and multiply loops, and checks every move."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import TypeAlias

_MODULUS = 1 << 32
_COMMENT = re.compile(r"[^-+<>\[\].,]+")
_RUN = re.compile(r"\++|-+|<+|>+")
_PIECE = re.compile(r"\[[-+<>]*\]|[-+<>]+|.")
_MOST_PIECES = 64  # in a block; each piece may lengthen the sums of all the others
_MOST_STATEMENTS = 120  # in a function; a C compiler's time grows faster than a function's length
_FEWEST_TABLED = 32  # so many additions in a row become a table, which costs the C compiler little

# A sum of multiples of what the cells held at the start of a block, by offset. None stands for the number 1.
Sum: TypeAlias = dict[int | None, int]


@dataclass(frozen=True)
class _Run:
    """What commands without brackets do: their additions by offset, their net move, and how far they reach."""

    additions: dict[int, int]
    move: int
    reach: range


@dataclass
class _Loop:
    """A loop being translated. The pointer is `offset` cells from `p`, and the offsets in `safe` are on the tape."""

    start: int
    offset: int
    safe: range
    statements: list[str] = field(default_factory=list)
    size: int = 0
    known_zero: int | None = None


def translate(program: str) -> str:
    """The C functions for `program`, and `program()`, which runs them. `machine.c` has the rest.

    Raises ValueError if a bracket has no partner.
    """
    _check_brackets(program)
    pieces = _pieces(_COMMENT.sub("", program))
    wandering = _wandering_loops(pieces)
    functions: list[str] = []
    loops = [_Loop(0, 0, range(1))]
    for number, piece in enumerate(pieces):
        loop = loops[-1]
        if isinstance(piece, list):
            _translate_block(piece, loop)
        elif piece == "[":
            if number in wandering:
                _settle(loop)
            loops.append(_Loop(loop.offset, loop.offset, loop.safe))
        elif piece == "]":
            _close(loops.pop(), loops[-1], wanders=number in wandering)
        else:
            cell = _cell(loop.offset)
            _append(loop, f"putchar({cell} & 255);" if piece == "." else f"{cell} = input();")
            loop.known_zero = None
        if loops[-1].size > _MOST_STATEMENTS:
            functions.append(_set_apart(loops[-1], f"part_{len(functions)}"))
    functions.append(_set_apart(loops[0], "program"))
    # A folded loop adds zero to its targets when it would not have run, even to one that is off the tape.
    bodies = (_run(text[1:-1]) for piece in pieces if isinstance(piece, list) for text in piece if text[0] == "[")
    margin = max((len(body.reach) for body in bodies), default=0)
    return f'#define MARGIN {margin}\n#include "machine.c"\n' + "".join(functions)


def _check_brackets(program: str) -> None:
    unclosed = []
    for bracket in re.finditer(r"[\[\]]", program):
        if bracket[0] == "[":
            unclosed.append(bracket.start())
        elif unclosed:
            unclosed.pop()
        else:
            raise ValueError(f"The ] at {_place(program, bracket.start())} closes no loop.")
    if unclosed:
        raise ValueError(f"The [ at {_place(program, unclosed[-1])} is never closed.")


def _place(program: str, index: int) -> str:
    lines = program[: index + 1].split("\n")
    return f"line {len(lines)}, column {len(lines[-1])}"


@cache
def _run(commands: str) -> _Run:
    additions: Counter[int] = Counter()
    offset = low = high = 0
    for run in _RUN.findall(commands):
        amount = len(run) if run[0] in "+>" else -len(run)
        if run[0] in "+-":
            additions[offset] += amount
        else:
            offset += amount
            low = min(low, offset)
            high = max(high, offset)
    return _Run(additions, offset, range(low, high + 1))


def _pieces(commands: str) -> list[str | list[str]]:
    """Brackets, input and output, and blocks: lists of the runs and folded loops that lie between those."""
    pieces: list[str | list[str]] = []
    for match in _PIECE.findall(commands):
        is_plain_loop = match[0] == "[" and len(match) > 1 and not _is_multiply_loop(match)
        for text in filter(None, ("[", match[1:-1], "]") if is_plain_loop else (match,)):
            if text in ("[", "]", ".", ","):
                pieces.append(text)
            elif pieces and isinstance(block := pieces[-1], list) and len(block) < _MOST_PIECES:
                block.append(text)
            else:
                pieces.append([text])
    return pieces


def _is_multiply_loop(loop: str) -> bool:
    body = _run(loop[1:-1])
    return body.move == 0 and body.additions.get(0) in (-1, 1)


def _wandering_loops(pieces: list[str | list[str]]) -> set[int]:
    """The numbers of the brackets of each loop that may end on another cell than it began on."""
    wandering: set[int] = set()
    opened: list[tuple[int, int, int]] = []
    offset = 0
    for number, piece in enumerate(pieces):
        if isinstance(piece, list):
            offset += sum(_run(text).move for text in piece if text[0] != "[")
        elif piece == "[":
            opened.append((number, offset, len(wandering)))
        elif piece == "]":
            start, offset_before, wandering_before = opened.pop()
            if offset != offset_before or len(wandering) > wandering_before:
                wandering |= {start, number}
    return wandering


def _translate_block(block: list[str], loop: _Loop) -> None:
    """Work out what the block leaves in each cell, and assign just that."""
    sums: dict[int, Sum] = {}
    folded: list[tuple[Sum, range]] = []
    reach = range(loop.offset, loop.offset + 1)
    for text in block:
        here = loop.offset
        run = _run(text.strip("[]"))
        run_reach = range(here + run.reach.start, here + run.reach.stop)
        rounds: Sum = {None: 1}
        if text[0] == "[":
            rounds = {term: -run.additions[0] * times for term, times in sums.get(here, {here: 1}).items()}
            folded.append((rounds, run_reach))
        else:
            reach = _hull(reach, run_reach)
            loop.offset += run.move
        for offset, amount in run.additions.items():
            _add_multiple(sums.setdefault(here + offset, {here + offset: 1}), rounds, amount)

    _check(loop, reach)
    loop.safe = _hull(loop.safe, reach)
    for rounds, run_reach in folded:
        _check(loop, run_reach, only_if=rounds)
    changed = {offset: value for offset, value in sums.items() if value != {offset: 1}}
    _assign(loop, changed)
    if changed.get(loop.offset) == {}:
        loop.known_zero = loop.offset
    elif loop.known_zero in changed:
        loop.known_zero = None


def _add_multiple(total: Sum, other: Sum, factor: int) -> None:
    for term, times in other.items():
        total[term] = (total.get(term, 0) + factor * times) % _MODULUS
        if not total[term]:
            del total[term]


def _hull(first: range, second: range) -> range:
    return range(min(first.start, second.start), max(first.stop, second.stop))


def _check(loop: _Loop, reach: range, only_if: Sum | None = None) -> None:
    condition = "" if only_if is None else f" && {_expression(only_if)}"
    if reach.start < loop.safe.start:
        _append(loop, f"if (p < {-reach.start}{condition}) off_left();")
    if reach.stop > loop.safe.stop:
        _append(loop, f"if (p > CELLS - {reach.stop}{condition}) off_right();")


def _assign(loop: _Loop, sums: dict[int, Sum]) -> None:
    additions = {offset: value[None] for offset, value in sums.items() if value == {offset: 1, None: value.get(None)}}
    if len(additions) < _FEWEST_TABLED:
        additions = {}
    others = {offset: value for offset, value in sums.items() if offset not in additions}
    # Every sum reads the cells as they were, so all are worked out before any is stored.
    computing = "".join(f"cell v{number} = {_expression(value)}; " for number, value in enumerate(others.values()))
    storing = "".join(f"{_cell(offset)} = v{number}; " for number, offset in enumerate(others))
    if additions:
        table = ",".join(f"{offset},{amount}" for offset, amount in additions.items())
        storing += f"static const long long table[] = {{{table}}}; add_all(p, table, {len(additions)}); "
    _append(loop, f"{{ {computing}{storing}}}", size=len(others))


def _expression(value: Sum) -> str:
    terms = [f"{times % _MODULUS}u" + ("" if term is None else f" * {_cell(term)}") for term, times in value.items()]
    return f"({' + '.join(terms) or 0})"


def _cell(offset: int) -> str:
    return f"tape[p + MARGIN + {offset}]"


def _append(loop: _Loop, statement: str, size: int = 1) -> None:
    loop.statements.append(statement)
    loop.size += size


def _settle(loop: _Loop) -> None:
    """Bring `p` to the pointer, as a loop that wanders needs it at each test."""
    _append(loop, f"p += {loop.offset};", size=0)
    loop.offset = 0
    loop.safe = range(1)
    loop.known_zero = None


def _close(loop: _Loop, outer: _Loop, wanders: bool) -> None:
    keyword = "if" if loop.known_zero == loop.offset else "while"
    if wanders:
        _settle(loop)
    body = "\n".join(loop.statements)
    _append(outer, f"{keyword} ({_cell(loop.start)}) {{\n{body}\n}}", size=loop.size + 1)
    outer.known_zero = outer.offset


def _set_apart(loop: _Loop, name: str) -> str:
    """Replace the loop's statements so far by a call, and return the function that it calls."""
    body = "\n".join(loop.statements)
    loop.statements = [f"p = {name}(p);"]
    loop.size = 1
    return f"APART long {name}(long p) {{\n{body}\nreturn p;\n}}\n"
