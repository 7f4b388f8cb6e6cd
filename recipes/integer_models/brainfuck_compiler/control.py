"""Branches, counted loops and table lookups. Each empties the cell that steers it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from brainfuck_compiler.assembler import Cell, Code


@contextmanager
def when(code: Code, condition: Cell) -> Iterator[None]:
    """Run the body once if `condition` is not zero."""
    with code.loop(condition):
        yield
        code.clear(condition)


@contextmanager
def repeat(code: Code, times: Cell) -> Iterator[None]:
    """Run the body `times` times. Within it, `times` holds the rounds that are still to come."""
    with code.loop(times):
        code.increase(times, -1)
        yield


def switch(code: Code, selector: Cell, cases: int) -> Iterator[int]:
    """Yield each number below `cases`. The code written for it runs if `selector` holds that number."""
    with code.scratch(selector) as undecided:
        code.increase(undecided, 1)
        loops = [ExitStack() for _ in range(cases)]
        for loop in loops[1:]:
            loop.enter_context(repeat(code, selector))
        code.clear(selector)
        for case in reversed(range(cases)):
            with when(code, undecided):
                yield case
            loops[case].close()


def look_up(code: Code, index: Cell, columns: Mapping[Cell, Sequence[int]], slope: int = 0) -> None:
    """Add to each cell of `columns` its entry number `index`. Past the last entry, they rise by `slope` an index.

    The table is a staircase of nested loops, each of which adds the difference to the next entry.
    """
    for cell, entries in columns.items():
        code.increase(cell, entries[0])
    with ExitStack() as stairs:
        for place in range(1, min(map(len, columns.values()))):
            stairs.enter_context(repeat(code, index))
            for cell, entries in columns.items():
                code.increase(cell, entries[place] - entries[place - 1])
        code.move(index, dict.fromkeys(columns, slope))
