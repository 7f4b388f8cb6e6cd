"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from hf_tokplug.corpus.parsers import tables
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record, locate_errors
from hf_tokplug.corpus.rows import make_record


def parse_xlsx(file: IO[bytes], group: str, options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each row of each visible sheet whose header names the text column."""
    sheets = [_Sheet(file, worksheet) for worksheet in _open_workbook(file, saved_values=False).worksheets]
    skipped = []
    for sheet in sheets:
        with locate_errors(sheet.locate):
            if header := sheet.find_header(options):
                yield from (make_record(row, group, options) for row in sheet.read_body(header, options))
            else:
                skipped.append(sheet)

    not_empty = [sheet for sheet in skipped if sheet.first_row]
    if len(skipped) == len(sheets):
        raise CorpusError(tables.describe_missing_header(options, not_empty[0].first_row if not_empty else ""))
    if not_empty:
        titles = ", ".join(repr(sheet.title) for sheet in not_empty)
        message = f"Skipped the sheets of {group} that are hidden or lack the column {options.text_column!r}: {titles}"
        warnings.warn(message, stacklevel=2)


class _Sheet:
    """The rows of a sheet, to be read once."""

    def __init__(self, file: IO[bytes], worksheet: Any) -> None:
        self.title = worksheet.title
        self.first_row = ""
        self._is_visible = worksheet.sheet_state == "visible"
        self._row_number = 0
        self._rows = self._read_rows(worksheet)
        self._saved_rows = _read_saved_rows(file, self.title)  # the file is opened again only if a formula needs it

    def locate(self) -> str:
        return f"sheet {self.title!r}, row {self._row_number}"

    def find_header(self, options: ReadOptions) -> list[str] | None:
        rows_above: list[list[str]] = []
        for cells in islice(self._rows, tables.MAX_LINES_SEARCHED):
            if self._is_visible and tables.is_header(cells, rows_above, options):
                return cells
            self.first_row = self.first_row or ", ".join(filter(str.strip, cells))
            rows_above.append(cells)
        return None

    def read_body(self, header: list[str], options: ReadOptions) -> Iterator[dict[str, str]]:
        """Yield the wanted cells of each row, with the saved value in the place of each formula."""
        columns = tables.find_columns(header, options) or {}
        for row in tables.read_body(header, self._rows, options):
            formulas = {name: cell for name, cell in row.items() if cell.startswith("=")}
            if formulas:
                saved_cells = next(cells for number, cells in self._saved_rows if number == self._row_number)
            for name, formula in formulas.items():
                saved = saved_cells[columns[name]]
                # pandas writes a text such as "=) thanks" as a formula, whose saved value is then nothing or 0.
                is_placeholder = saved.value is None or (saved.value == 0 and name == options.text_column)
                if saved.data_type == "e" or (saved.data_type == "n" and is_placeholder):
                    raise CorpusError(
                        f"the cell {formula!r:.60} is stored as a formula, and no text is saved for it. "
                        "Save the table as CSV from the program that wrote it, or recalculate and save it in Excel."
                    )
                row[name] = _format_value(saved.value)
            yield row

    def _read_rows(self, worksheet: Any) -> Iterator[list[str]]:
        for values in _iterate_rows(worksheet, values_only=True):
            self._row_number += 1
            yield [*map(_format_value, values)]


def _format_value(value: Any) -> str:
    if hasattr(value, "ref"):  # an array formula, which openpyxl gives as an object
        return getattr(value, "text", None) or "="
    text = "" if value is None else str(value)
    if "_x" not in text:  # the start of an escape, such as _x000A_ for a line feed
        return text
    from openpyxl.utils.escape import unescape

    return unescape(text)


def _read_saved_rows(file: IO[bytes], title: str) -> Iterator[tuple[int, Any]]:
    """openpyxl gives either the formulas or their saved values, so the values take a second reading."""
    yield from enumerate(_iterate_rows(_open_workbook(file, saved_values=True)[title], values_only=False), start=1)


def _open_workbook(file: IO[bytes], saved_values: bool) -> Any:
    import openpyxl

    try:
        return openpyxl.load_workbook(file, read_only=True, data_only=saved_values, keep_links=False)
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds
        raise CorpusError(f"this is not a whole .xlsx workbook ({error!s:.200}).") from None


def _iterate_rows(worksheet: Any, values_only: bool) -> Iterator[Any]:
    worksheet.reset_dimensions()  # some programs state a wrong size, and rows beyond it would be lost
    try:
        yield from worksheet.iter_rows(values_only=values_only)
    except Exception as error:
        raise CorpusError(f"this is not a whole .xlsx workbook ({error!s:.200}).") from None
