"""Where a model keeps what on the tape. Every arrow is a character, so things that meet lie close together.

    output matrix, last row first | biases, vectors and single numbers | the tables side by side, a row at a time

A weight has a slot of its own, with its velocity and its gradient in the next two cells. A number that lasts from one
letter to the next lies where a weight would, and so is saved with the weights.
"""

from dataclasses import replace

import numpy as np

from brainfuck_compiler.assembler import SLOT, Cell
from brainfuck_compiler.vectors import Matrix, Vector
from toy_models.design32 import Design
from toy_models.fixed_point import Ints
from toy_models.network import HEAD_SIZE, Arrays

WEIGHT, VELOCITY, GRADIENT = range(3)  # the named cells of a slot


def beside(vector: Vector, cell: int) -> Vector:
    """The vector that lies `cell` cells further on in the same slots."""
    return vector.at(vector.first + cell)


def gradient_of(matrix: Matrix) -> Matrix:
    """The gradients of a `matrix` of weights."""
    return replace(matrix, top=beside(matrix.top, GRADIENT))


class Layout:
    """The named cells of `design`. `slots` has the first cell of every slot."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.biases: dict[str, Vector] = {}
        self.matrices: dict[str, Matrix] = {}  # the output matrix has a row for each symbol
        self._end: Cell = 0
        network = design.model.network

        if network.units:
            self._place_output_layer()
        else:
            self._place_scores(self._take(len(design.alphabet)), self._take(len(design.alphabet)))
            self.total = self.scores
            self.errors = self.shares
        self._place_numbers()
        self.context = self._take(network.window)  # the last symbols, oldest first
        self.biases["bias"] = self._take(self.total.length)
        if network.span:
            self._place_attention()
        self._place_tables()
        self.slots = Vector(0, self._end // SLOT)

    def spread(self, weights: Arrays) -> Ints:
        """The first cell of every slot, when the tape holds `weights` and nothing else."""
        values = np.zeros(self.slots.length, dtype=np.int64)
        for name, bias in self.biases.items():
            values[_slot_numbers(bias)] = weights[name]
        for name, matrix in self.matrices.items():
            rows = np.arange(matrix.height)[:, None] * matrix.stride // SLOT
            values[_slot_numbers(matrix.top) + rows] = weights[name].T if name == "output" else weights[name]
        return values

    def _take(self, slots: int) -> Vector:
        vector = Vector(self._end, slots)
        self._end += slots * SLOT
        return vector

    def _place_output_layer(self) -> None:
        symbols = len(self.design.alphabet)
        units = self.design.model.network.units
        columns = 3  # before the weights of a row: two slots of working values, and the bias
        self._take(columns + units)  # walks end one row past the last
        rows = [self._take(columns + units) for _ in range(symbols)]
        top = rows[-1]
        stride = -top.length * SLOT
        self._place_scores(Vector(top[0], symbols, stride), Vector(top[1], symbols, stride))
        self.biases["output_bias"] = Vector(top[2], symbols, stride)
        self.matrices["output"] = Matrix(top.part(columns, top.length), symbols, stride)

        self.hidden = self._take(units)
        self.slopes = beside(self.hidden, 1)
        self.total = beside(self.hidden, 2)  # the units' input, and later the error of their output
        self.errors = self._take(units)  # of the units' input
        self.value = beside(self.errors, 1)

    def _place_scores(self, first: Vector, second: Vector) -> None:
        self.scores = first
        self.probabilities = beside(first, 1)
        self.shares = second  # and later the symbols' errors

    def _place_numbers(self) -> None:
        self.rate = self._take(1).first
        self.steps_left_at_rate = self._take(1).first
        self.letters_left_in_step = self._take(1).first
        self.loss = self._take(1).first
        # These are zero whenever the tape is saved, or belong to the child.
        self.byte, self.was_fed, self.symbol = self._take_three()
        self.is_due, self.flag, self.log_total = self._take_three()
        self.random_state, self.lines_left, self.column = self._take_three()

    def _place_attention(self) -> None:
        span = self.design.model.network.span
        self.place, self.symbol_at_place, self.number = self._take_three()
        self.place_scores = self._take(span)  # and later their errors
        self.place_probabilities = beside(self.place_scores, 1)
        self.attention = beside(self.place_scores, 2)
        self.query = self._take(HEAD_SIZE)
        self.key = beside(self.query, 1)
        self.query_sum = beside(self.query, 2)
        self.biases["query_bias"] = self._take(HEAD_SIZE)

    def _place_tables(self) -> None:
        shapes = {name: shape for name, shape in self.design.shapes.items() if len(shape) == 2 and name != "output"}
        stride = sum(width for _, width in shapes.values()) * SLOT
        for name in sorted(shapes, key=lambda name: (name.startswith("recent"), shapes[name][1])):
            height, width = shapes[name]
            self.matrices[name] = Matrix(self._take(width), height, stride)
        self._end += (max(height for height, _ in shapes.values()) - 1) * stride

    def _take_three(self) -> tuple[Cell, Cell, Cell]:
        first = self._take(1).first
        return first, first + 1, first + 2


def _slot_numbers(vector: Vector) -> Ints:
    return (vector.first + np.arange(vector.length) * vector.stride) // SLOT
