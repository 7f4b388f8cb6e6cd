"""Writes brainfuck in terms of cells, so that no other module counts arrows.

A cell is an address. The tape is a row of slots: the first three cells of a slot can have names, and the others are
scratch. A scratch cell is zero unless it is borrowed, and borrowing one borrows the same cell of every slot. So code
that is written for one slot can slide along the tape and work in any other.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

Cell: TypeAlias = int

SLOT = 12
NAMED_CELLS = 3
_HOP_SCALE = 12  # a longer hop makes a long way quicker to run and longer to write
_FEWEST_HOPS = 5  # fewer would save no arrows
_ARROWS = re.compile("[<>]+")


def signs(amount: int) -> str:
    """The commands that add `amount` to a cell."""
    return "+" * amount + "-" * -amount


def arrows(distance: int) -> str:
    """The commands that move `distance` cells to the right."""
    return ">" * distance + "<" * -distance


class Code:
    """A program in the making. `position` is the cell that the pointer is on after the commands so far."""

    def __init__(self) -> None:
        self.position: Cell = 0
        self._parts: list[str] = []
        self._borrowed = 0

    def text(self) -> str:
        """The commands, without arrows that undo each other."""
        return _ARROWS.sub(lambda run: arrows(2 * run[0].count(">") - len(run[0])), "".join(self._parts))

    def emit(self, cell: Cell, commands: str) -> None:
        """Go to `cell`, and add `commands`, which must end there too."""
        self.travel(cell - self.position)
        self._parts.append(commands)

    def increase(self, cell: Cell, amount: int) -> None:
        """Add a small `amount` to `cell`."""
        if amount:
            self.emit(cell, signs(amount))

    def move(self, source: Cell, factors: Mapping[Cell, int]) -> None:
        """Empty `source`, and add it to each cell of `factors` that many times.

        This multiply loop is the only one whose rounds depend on the size of a number, so interpreters must fold it.
        """
        body = "-"
        here = source
        for target in sorted(factors):
            if factors[target]:
                body += arrows(target - here) + signs(factors[target])
                here = target
        self.emit(source, f"[{body}{arrows(source - here)}]")

    def clear(self, *cells: Cell) -> None:
        """Make each of `cells` zero."""
        for cell in cells:
            self.move(cell, {})

    @contextmanager
    def loop(self, cell: Cell) -> Iterator[None]:
        """Run the body while `cell` is not zero."""
        self.emit(cell, "[")
        yield
        self.emit(cell, "]")

    @contextmanager
    def scratch(self, near: Cell) -> Iterator[Cell]:
        """Borrow a cell in the slot of `near`. It is zero, and must be given back so."""
        if NAMED_CELLS + self._borrowed == SLOT:
            raise RuntimeError("A slot has no scratch cell left.")
        self._borrowed += 1
        yield near - near % SLOT + NAMED_CELLS + self._borrowed - 1
        self._borrowed -= 1

    def slide(self, distance: int, cargo: Sequence[Cell] = ()) -> None:
        """Make every address mean the cell `distance` further right, and take the values of `cargo` along."""
        for cell in cargo:
            self.move(cell, {cell + distance: 1})
        self._parts.append(arrows(distance))

    def travel(self, distance: int, cargo: Sequence[Cell] = ()) -> None:
        """Move the pointer and the values of `cargo` by `distance`. A long way is made in counted hops."""
        if not distance:
            return
        hops = math.isqrt(abs(distance)) // _HOP_SCALE
        if hops < _FEWEST_HOPS:
            self.slide(distance, cargo)
            self.position += distance
            return
        goal = self.position + distance
        hop = math.trunc(distance / SLOT / hops) * SLOT  # never too far, which could be off the tape
        with self.scratch(self.position) as left:
            self.increase(left, hops)
            with self.loop(left):
                self.increase(left, -1)
                self.slide(hop, [*cargo, left])
        covered = hops * hop
        self.position += covered
        self.travel(distance - covered, [cell + covered for cell in cargo])
        self.travel(goal - self.position)
