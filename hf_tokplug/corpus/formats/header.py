"""What CSV files and spreadsheets share: a header that names the columns, perhaps under a title."""

from collections.abc import Iterable, Iterator, Sequence

from hf_tokplug.corpus.records import CorpusError, ReadOptions
from hf_tokplug.corpus.rows import Row, find_column

MAX_ROWS_ABOVE_HEADER = 20


def wanted_columns(options: ReadOptions) -> list[str]:
    """The names that a header must hold."""
    return [name for name in (options.text_column, options.group_column) if name is not None]


def is_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether these cells name the text column, and the group column if there is one."""
    return all(find_column(name, cells) is not None for name in wanted_columns(options))


def is_blank(cells: Sequence[str]) -> bool:
    """Whether the cells hold only white space."""
    return not any(map(str.strip, cells))


def width_of(header: Sequence[str]) -> int:
    """The number of columns up to the last that has a name."""
    return max(number for number, name in enumerate(header, start=1) if name.strip())


def rows_under(header: Sequence[str], body: Iterable[Sequence[str]], options: ReadOptions) -> Iterator[Row]:
    """The wanted cells of each row. Blank rows are left out, and the header where joined files repeat it.

    Raises:
        CorpusError: If the first row could be the header too.
    """
    indices = {name: header.index(find_column(name, header)) for name in wanted_columns(options)}
    has_several_columns = width_of(header) > 1  # with one, a text may equal the column's name
    is_first = True
    for cells in body:
        if is_blank(cells) or (has_several_columns and cells == header):
            continue
        if is_first and has_several_columns and is_header(cells, options):
            raise CorpusError("this row and an earlier one could both be the header. Remove any title above it.")
        is_first = False
        yield {name: cells[index] if index < len(cells) else "" for name, index in indices.items()}


def no_header(options: ReadOptions, start: str, advice: str = "") -> CorpusError:
    """The error for a table in which no row names the wanted columns."""
    if not start:
        return CorpusError("the table is empty, without even a header.")
    wanted = " and the column ".join(map(repr, wanted_columns(options)))
    return CorpusError(
        f"no header so far has the column {wanted}; the file starts with {start!r:.120}. Name the text column{advice}."
    )
