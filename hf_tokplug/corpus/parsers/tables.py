"""What CSV files and spreadsheets share: a header that names the columns, perhaps under a title."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, groupby

from hf_tokplug.corpus.records import CorpusError, ReadOptions
from hf_tokplug.corpus.rows import find_column

MAX_LINES_SEARCHED = 100  # for the header


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def measure_width(cells: Sequence[str]) -> int:
    """Count the cells up to the last that is not blank."""
    return max((number for number, cell in enumerate(cells, start=1) if cell.strip()), default=0)


def find_columns(cells: Sequence[str], options: ReadOptions) -> dict[str, int] | None:
    """Find the index of the text column and of any group column, or return None if the cells do not name them."""
    found = {name: find_column(name, cells) for name in filter(None, (options.text_column, options.group_column))}
    return None if None in found.values() else {name: cells.index(cell) for name, cell in found.items()}


def is_header(cells: Sequence[str], rows_above: Iterable[Sequence[str]], options: ReadOptions) -> bool:
    """Tell whether a row names the wanted columns, and has at most a title above it.

    A title is narrower than its table. A row above that is as wide is the real header, and then this row is data that
    happens to hold the word "text". Nothing is narrower than one column, so there a blank row must end the title.
    """
    if find_columns(cells, options) is None:
        return False
    # In a title such as "Reviews, March", what follows a comma and a space is not another cell.
    rows = [[*row[:1], *(cell for cell in row[1:] if not cell.startswith(" "))] for row in rows_above]
    if (width := measure_width(cells)) > 1:
        return all(measure_width(row) < width for row in rows)
    rows = [row for row in rows if not "".join(row).startswith(("#", "sep="))]  # comments, and Excel's hint
    blank_runs = [blank for blank, _ in groupby(dropwhile(is_blank, rows), is_blank)]
    return blank_runs in ([], [False, True]) and all(measure_width(row) <= 1 for row in rows)


def read_body(header: Sequence[str], body: Iterable[Sequence[str]], options: ReadOptions) -> Iterator[dict[str, str]]:
    """Yield the wanted cells of each row. Blank rows count, so that parallel tables stay in step."""
    columns = find_columns(header, options) or {}
    has_several_columns = measure_width(header) > 1  # with one, a text may equal the column's name
    is_first = True
    for cells in body:
        if has_several_columns and cells == header:  # files that were joined repeat it
            continue
        if is_first and not is_blank(cells):
            is_first = False
            if has_several_columns and find_columns(cells, options):
                raise CorpusError("this row and an earlier one could both be the header. Remove any title above it.")
        yield {name: cells[index] if index < len(cells) else "" for name, index in columns.items()}


def describe_missing_header(options: ReadOptions, first_row: str) -> str:
    if not first_row:
        return "the table is empty, without even a header."
    wanted = " and the column ".join(repr(name) for name in (options.text_column, options.group_column) if name)
    return (
        f"no header has the column {wanted}; the table starts with {first_row!r:.120}. "
        "Name the text column, or if that row is a title, remove it."
    )
