"""CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

from hf_tokplug.corpus.decoding import MAX_TEXT_LENGTH, TextStream
from hf_tokplug.corpus.formats.header import (
    MAX_ROWS_ABOVE_HEADER,
    is_blank,
    is_header,
    no_header,
    rows_under,
    width_of,
)
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record, naming_faults
from hf_tokplug.corpus.rows import to_record

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 100  # for the header, which may span lines


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    has_quotes: bool
    has_spaces: bool  # after each delimiter

    def rows(self, lines: Iterable[str], strict: bool) -> "Reader":
        return csv.reader(
            (f"{line}\n" for line in lines),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            skipinitialspace=self.has_spaces,
            strict=strict,
        )


def read_delimited(
    stream: TextStream, group: str, options: ReadOptions, usual_delimiter: str, has_quotes: bool
) -> Iterator[Record]:
    """A record for each row. The header is the first row that names the text column, and it tells the delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    lines = iter(stream)
    top = list(islice(lines, _LINES_SEARCHED))
    with naming_faults(lambda: stream.place(1)):
        lines_above, dialect = _find_header(top, options, usual_delimiter, has_quotes)

    header_rows = dialect.rows(top[lines_above:], strict=False)
    header = next(header_rows)
    lines_above += header_rows.line_num

    rows = dialect.rows(chain(top[lines_above:], lines), strict=True)
    with naming_faults(lambda: stream.place(lines_above + rows.line_num)):
        for row in rows_under(header, _checked(rows, width_of(header), dialect.delimiter), options):
            yield to_record(row, group, options)


def _find_header(
    top: Sequence[str], options: ReadOptions, usual_delimiter: str, has_quotes: bool
) -> tuple[int, _Dialect]:
    """The number of lines above the header, and the dialect in which it is written."""
    starts = [index for index, line in enumerate(top) if line.strip()]
    for start in starts[: MAX_ROWS_ABOVE_HEADER + 1]:
        for delimiter in usual_delimiter + _DELIMITERS:
            dialect = _Dialect(delimiter, has_quotes, has_spaces=f"{delimiter} " in top[start])
            try:
                cells = next(dialect.rows(top[start:], strict=False))
            except csv.Error:  # such as a stray carriage return in a title
                continue
            if is_header(cells, options):
                return start, dialect
    raise no_header(options, top[starts[0]] if starts else "", ", or use the format text if each line is a text")


def _checked(rows: "Reader", width: int, delimiter: str) -> Iterator[list[str]]:
    """The rows, as long as each fits the header."""
    advice = " If quotes are ordinary text here, use the format plain-tsv." if delimiter == "\t" else ""
    lines_done = 0
    try:
        for cells in rows:
            spans_lines = rows.line_num > lines_done + 1
            lines_done = rows.line_num
            fits = len(cells) >= width and is_blank(cells[width:])
            if not fits and not is_blank(cells):
                raise CorpusError(
                    f"the row has {len(cells)} cells, the header {width}. A text with {delimiter!r} needs quotes."
                )
            if delimiter == "\t" and spans_lines and any(map(_has_tab_in_later_line, cells)):
                raise CorpusError(f"a quoted cell seems to have swallowed whole rows.{advice}")
            yield cells
    except csv.Error as error:
        above = rows.line_num - lines_done - 1
        where = f" in the row that starts {above:,} lines above" if above > 0 else ""
        raise CorpusError(f"a quote or a line end is out of place{where} ({error}).{advice}") from None


def _has_tab_in_later_line(cell: str) -> bool:
    _, _, later_lines = cell.partition("\n")
    return "\t" in later_lines
