"""Program text as numbers on the tape, so that a program can print its child's code, and its own.

A listing has a record for each run of one command, and empty cells on both sides. Its length need not be known, which
is what lets a program hold its own: to the assembler, the first record and the end of a listing have one address.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

from brainfuck_compiler.assembler import Cell, Code, signs
from brainfuck_compiler.control import look_up, repeat

_COMMANDS = "><+-[].,"  # the most common first; a record numbers them from 1
_COMMAND, _ONES, _MANY, _SPARE = range(4)
_RECORD = 4
_MANY_IS = 32  # a run is _MANY_IS * many + ones commands long
GAP = 24  # empty cells before and after a listing


def listing(text: str) -> str:
    """Commands that write the listing of `text` from the pointer on, and end GAP cells past it."""
    parts = []
    for command, run in groupby(text):
        many, ones = divmod(len(list(run)), _MANY_IS)
        parts.append(f"{signs(_COMMANDS.index(command) + 1)}>{signs(ones)}>{signs(many)}>>")
    return "".join(parts) + ">" * GAP


def rewind(code: Code, address: Cell) -> None:
    """Go from the end of the listing at `address` to its first record."""
    with code.loop(address - _RECORD):
        code.slide(-_RECORD)


def skip(code: Code, address: Cell) -> None:
    """Go from the first record of the listing at `address` to its end."""
    with code.loop(address):
        code.slide(_RECORD)


def print_listing(code: Code, address: Cell) -> None:
    """From the first record, print what `listing` gave. This keeps the listing, and ends at its end."""
    character = address + _SPARE
    copy = character - _RECORD
    with _each_record(code, address):
        code.increase(character, ord("+"))
        for cell in range(address, address + _RECORD):
            if cell != character:
                with repeat(code, cell):
                    code.emit(character, ".")
                    code.increase(copy, 1)
                code.move(copy, {cell: 1})
            code.increase(character, ord(">") - ord("+"))
            code.emit(character, ".")
            code.increase(character, ord("+") - ord(">"))
        code.clear(character)
    code.increase(character, ord(">"))
    code.emit(character, "." * GAP)
    code.clear(character)


def print_listed_text(code: Code, address: Cell) -> None:
    """From the first record, print the text that was listed. This erases the listing, and ends at its end."""
    character = address + _SPARE
    with _each_record(code, address):
        look_up(code, address + _COMMAND, {character: [0, *map(ord, _COMMANDS)]})
        code.move(address + _MANY, {address + _ONES: _MANY_IS})
        with repeat(code, address + _ONES):
            code.emit(character, ".")
        code.clear(character)


@contextmanager
def _each_record(code: Code, address: Cell) -> Iterator[None]:
    with code.loop(address + _COMMAND):
        yield
        code.slide(_RECORD)
