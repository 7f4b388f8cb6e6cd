"""Printing in which users' text stays text, never markup or escape codes."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hf_tokplug.core.display import visible

_UNLIMITED = 10_000


def console(stderr: bool = False) -> Console:
    """A console that reads nothing in a string as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(value: object, style: str = "") -> Text:
    """Any value as text that cannot steer the terminal."""
    return Text(visible(str(value)), style=style)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """Print a table, and never cut it short, even if it is wider than the terminal.

    The first `text_columns` are aligned left. A cell that `plain` has made keeps its style.
    """
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(plain(title), justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    output = console()
    output.width = _UNLIMITED
    output.print(table)
