"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from hf_tokplug.corpus.decoding import MAX_TEXT_LENGTH, TextStream
from hf_tokplug.corpus.parsers import tables
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record, locate_errors
from hf_tokplug.corpus.rows import make_record

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"


def parse_delimited(
    stream: TextStream, group: str, options: ReadOptions, usual_delimiter: str, has_quotes: bool
) -> Iterator[Record]:
    """Yield a record for each row. The delimiter is the one with which the header names the text column."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_LENGTH))
    lines = (f"{line}\n" for line in stream)
    top = list(islice(lines, tables.MAX_LINES_SEARCHED))
    with locate_errors(lambda: "line 1"):
        lines_above, dialect = _find_header(top, options, usual_delimiter, has_quotes)

    header_reader = csv.reader(top[lines_above:], **dialect)
    header = next(header_reader)
    lines_above += header_reader.line_num

    reader = csv.reader(chain(top[lines_above:], lines), **dialect, strict=True)
    with locate_errors(lambda: f"line {lines_above + reader.line_num}"):
        for row in tables.read_body(header, _check_rows(reader, tables.measure_width(header)), options):
            yield make_record(row, group, options)


def _find_header(
    top: Sequence[str], options: ReadOptions, usual_delimiter: str, has_quotes: bool
) -> tuple[int, dict[str, Any]]:
    """Return the number of lines above the header, and the dialect in which it is written."""
    quoting = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    starts = [index for index, line in enumerate(top) if line.strip()]
    delimiters = list(dict.fromkeys(usual_delimiter + _DELIMITERS))
    for start in starts:
        for delimiter in delimiters:
            has_spaces = f"{delimiter} " in top[start]
            dialect: dict[str, Any] = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": has_spaces}
            rows_above = (next(csv.reader([line], **dialect)) for line in top[:start])
            if tables.is_header(next(csv.reader(top[start:], **dialect)), rows_above, options):
                return start, dialect
        # If this line was the header after all, another delimiter must not find a false one in the texts below it.
        delimiters = [mark for mark in delimiters if re.search(f"[{mark}](?! )", top[start])] or delimiters
    message = tables.describe_missing_header(options, top[starts[0]].rstrip() if starts else "")
    raise CorpusError(f"{message} If each line is a text, use the format text." if starts else message)


def _holds_a_row(cell: str, width: int) -> bool:
    return "\n" in cell and cell.count("\t") >= max(width - 1, 1)


def _check_rows(reader: "Reader", width: int) -> Iterator[list[str]]:
    """Yield the rows, as long as each fits the header."""
    delimiter = reader.dialect.delimiter
    advice = " If quotes are ordinary text here, use the format plain-tsv." if delimiter == "\t" else ""
    lines_done = 0
    try:
        for cells in reader:
            spans_lines = reader.line_num > lines_done + 1
            lines_done = reader.line_num
            fits = len(cells) == width or tables.is_blank(cells[width:] if len(cells) > width else cells)
            if not fits:
                raise CorpusError(
                    f"the row has {len(cells)} cells, the header {width}. A text with {delimiter!r} needs quotes."
                )
            # A quote that opens in one row and closes in a later one holds a line end and a whole row's tabs.
            if delimiter == "\t" and spans_lines and any(_holds_a_row(cell, width) for cell in cells):
                raise CorpusError(f"a quoted cell seems to have swallowed whole rows.{advice}")
            yield cells
    except csv.Error as error:
        above = reader.line_num - lines_done - 1
        where = f" in the row that starts {above:,} lines above" if above > 0 else ""
        raise CorpusError(f"a quote is out of place{where} ({error}).{advice}") from None
