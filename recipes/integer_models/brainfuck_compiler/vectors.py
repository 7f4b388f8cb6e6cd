"""Kernels for vectors and matrices. The code for the first entry is written once, and slides over the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from brainfuck_compiler.arithmetic import add, add_constant, multiply, terms, transfer
from brainfuck_compiler.assembler import SLOT, Cell, Code
from brainfuck_compiler.control import repeat
from toy_models.arithmetic32 import Factor


@dataclass(frozen=True)
class Vector:
    """`length` cells, `stride` apart. Vectors that meet in a kernel must have the same stride."""

    first: Cell
    length: int
    stride: int = SLOT

    def __getitem__(self, index: int) -> Cell:
        return self.first + range(self.length)[index] * self.stride

    def part(self, start: int, stop: int) -> "Vector":
        """The entries from `start` to before `stop`."""
        return Vector(self.first + start * self.stride, stop - start, self.stride)

    def at(self, first: Cell) -> "Vector":
        """A vector of the same shape that starts at `first`."""
        return replace(self, first=first)


@dataclass(frozen=True)
class Matrix:
    """`height` rows, `stride` apart, the first of which is `top`."""

    top: Vector
    height: int
    stride: int

    def column(self, index: int) -> Vector:
        """The column number `index`."""
        return Vector(self.top[index], self.height, self.stride)

    def transposed(self) -> "Matrix":
        """The same cells, with the columns as rows."""
        return Matrix(self.column(0), self.top.length, self.top.stride)


@contextmanager
def walk(code: Code, vector: Vector, *cargo: Cell) -> Iterator[None]:
    """Run the body, written for `vector.first`, at each entry. The scratch cells of `cargo` come along, and back."""
    distance = vector.length * vector.stride
    with code.scratch(vector.first) as left:
        add_constant(code, left, vector.length)
        with repeat(code, left):
            yield
            code.slide(vector.stride, [*cargo, left])
    code.position += distance
    if cargo:
        code.travel(-distance, [cell + distance for cell in cargo])


def add_vector(code: Code, source: Vector, target: Vector, factor: int = 1) -> None:
    """target += factor * source."""
    with walk(code, source):
        add(code, source.first, target.first, factor)


def transfer_vector(code: Code, source: Vector, target: Vector, factor: int = 1) -> None:
    """target += factor * source, and `source` is emptied."""
    with walk(code, source):
        transfer(code, source.first, target.first, factor)


def clear_vector(code: Code, vector: Vector) -> None:
    """Make every entry zero."""
    with walk(code, vector):
        code.clear(vector.first)


def add_scaled(code: Code, factor: Cell, rule: Factor, source: Vector, target: Vector) -> None:
    """target += factor * source, where `factor` is in the range of `rule`."""
    for term in terms(code, factor, rule, near=source.first):
        add_vector(code, source, target, term)


def add_sum(code: Code, source: Vector, target: Cell) -> None:
    """target += the sum of `source`."""
    with code.scratch(source.first) as total:
        with walk(code, source, total):
            add(code, source.first, total)
        transfer(code, total, target)


def add_dot(code: Code, factors: Vector, rule: Factor, source: Vector, target: Cell) -> None:
    """target += the dot product of `factors`, which are in the range of `rule`, and `source`."""
    with code.scratch(source.first) as total:
        with walk(code, source, total):
            multiply(code, factors.first, rule, source.first, total)
        transfer(code, total, target)


def add_entry(code: Code, vector: Vector, index: Cell, target: Cell) -> None:
    """target += vector[index]."""
    with code.scratch(vector.first) as value:
        with _visit(code, vector, index, returning=value):
            add(code, vector.first, value)
        transfer(code, value, target)


def transfer_to_entry(code: Code, source: Cell, vector: Vector, index: Cell) -> None:
    """vector[index] += source, and `source` is emptied."""
    with code.scratch(vector.first) as value:
        transfer(code, source, value)
        with _visit(code, vector, index, going=value):
            transfer(code, value, vector.first)


def add_weighted_rows(code: Code, factors: Vector, rule: Factor, matrix: Matrix, target: Vector) -> None:
    """target += factors @ matrix, where `factors` are in the range of `rule`."""
    # From the last row to the first, so that the sums arrive near the target.
    last_row = matrix.top.at(matrix.column(0)[-1])
    with code.scratch(last_row.first) as first_sum:
        sums = last_row.at(first_sum)
        with walk(code, Vector(last_row.first, matrix.height, -matrix.stride)):
            add_scaled(code, factors[-1], rule, last_row, sums)
            transfer_vector(code, sums, sums.at(sums.first - matrix.stride))
        transfer_vector(code, sums.at(sums.first - matrix.height * matrix.stride), target)


def add_outer(code: Code, factors: Vector, rule: Factor, source: Vector, matrix: Matrix, scale: int) -> None:
    """matrix += scale * the outer product of `factors`, which are in the range of `rule`, and `source`."""
    with code.scratch(matrix.top.first) as first_copy:
        copy = matrix.top.at(first_copy)
        add_vector(code, source, copy, scale)
        with walk(code, matrix.column(0)):
            add_scaled(code, factors.first, rule, copy, matrix.top)
            transfer_vector(code, copy, copy.at(copy.first + matrix.stride))
        clear_vector(code, copy.at(copy.first + matrix.height * matrix.stride))


@contextmanager
def _visit(
    code: Code, vector: Vector, index: Cell, going: Cell | None = None, returning: Cell | None = None
) -> Iterator[None]:
    """Run the body, written for `vector.first`, at the entry number `index`. A trail of ones marks the way back."""
    with code.scratch(vector.first) as left, code.scratch(vector.first) as trail:
        add(code, index, left)
        with repeat(code, left):
            code.slide(vector.stride, [left] if going is None else [going, left])
            code.increase(trail, 1)
        yield
        with repeat(code, trail):
            code.slide(-vector.stride, [] if returning is None else [returning])
