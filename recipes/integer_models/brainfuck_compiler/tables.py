"""The tokenizer's lookups: from a symbol to its row in each slice of a table, and gradients back to those rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

import numpy as np

from brainfuck_compiler.arithmetic import add
from brainfuck_compiler.assembler import Cell, Code
from brainfuck_compiler.control import look_up
from brainfuck_compiler.vectors import Matrix, Vector, add_entry, transfer_to_entry, walk
from toy_models.fixed_point import Ints


def add_row(code: Code, table: Matrix, rows: Ints, symbol: Cell, target: Vector) -> None:
    """target += the symbol's entry in each column of `table`. `rows` is [symbols, width], and says which that is."""
    with _each_column(code, table, rows, symbol) as row:
        add_entry(code, table.column(0), row, target.first)


def add_to_row(code: Code, table: Matrix, rows: Ints, symbol: Cell, source: Vector, factor: int = 1) -> None:
    """Add factor * source to the entries of `table` that `add_row` reads for `symbol`."""
    with _each_column(code, table, rows, symbol) as row, code.scratch(row) as value:
        add(code, source.first, value, factor)
        transfer_to_entry(code, value, table.column(0), row)


@contextmanager
def _each_column(code: Code, table: Matrix, rows: Ints, symbol: Cell) -> Iterator[Cell]:
    """Run the body, written for the first column, in each. The cell it gets holds the symbol's row in that column."""
    with code.scratch(table.top.first) as first_row:
        chosen_rows = table.top.at(first_row)
        with code.scratch(first_row) as near_symbol:
            add(code, symbol, near_symbol)
            start = 0
            for buckets, columns in groupby(rows.T.tolist()):
                stop = start + len(list(columns))
                _fill_with_bucket(code, chosen_rows.part(start, stop), buckets, near_symbol)
                start = stop
            code.clear(near_symbol)
        with walk(code, table.top):
            yield first_row
            code.clear(first_row)


def _fill_with_bucket(code: Code, vector: Vector, buckets: list[int], symbol: Cell) -> None:
    with code.scratch(vector.first) as bucket:
        if np.array_equal(buckets, range(len(buckets))):
            add(code, symbol, bucket)
        else:
            with code.scratch(bucket) as index:
                add(code, symbol, index)
                look_up(code, index, {bucket: buckets})
        with walk(code, vector, bucket):
            add(code, bucket, vector.first)
        code.clear(bucket)
