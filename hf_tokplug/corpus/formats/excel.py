"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import IO, TYPE_CHECKING

from hf_tokplug.corpus.formats.header import MAX_ROWS_ABOVE_HEADER, is_blank, is_header, no_header, rows_under
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record, naming_faults
from hf_tokplug.corpus.rows import to_record

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet


def read_xlsx(file: IO[bytes], group: str, options: ReadOptions) -> Iterator[Record]:
    """A record for each row of each visible sheet whose header names the text column."""
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds
        raise _damaged(error) from None

    with closing(workbook):
        sheets = [_Sheet(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        skipped = []
        for sheet in sheets:
            with naming_faults(sheet.place):
                header = sheet.find_header(options)
                if header is None:
                    skipped.append(sheet)
                else:
                    yield from (to_record(row, group, options) for row in rows_under(header, sheet.rows, options))

    not_empty = [sheet for sheet in skipped if sheet.first_row]
    if len(skipped) == len(sheets):
        raise no_header(options, ", ".join(not_empty[0].first_row) if not_empty else "")
    if not_empty:
        titles = ", ".join(repr(sheet.title) for sheet in not_empty)
        warnings.warn(f"Skipped sheets of {group} that lack the column {options.text_column!r}: {titles}", stacklevel=2)


class _Sheet:
    """The rows of a sheet that are not blank, as text, to be read once."""

    def __init__(self, sheet: "ReadOnlyWorksheet") -> None:
        self.title = sheet.title
        self.rows = self._read(sheet)
        self.first_row: list[str] = []
        self._row_number = 0

    def place(self) -> str:
        return f"sheet {self.title!r}, row {self._row_number}"

    def find_header(self, options: ReadOptions) -> list[str] | None:
        for cells in islice(self.rows, MAX_ROWS_ABOVE_HEADER + 1):
            self.first_row = self.first_row or cells
            if is_header(cells, options):
                return cells
        return None

    def _read(self, sheet: "ReadOnlyWorksheet") -> Iterator[list[str]]:
        from openpyxl.utils.escape import unescape

        sheet.reset_dimensions()  # some programs state a wrong size, and rows beyond it would be lost
        try:
            for values in sheet.iter_rows(values_only=True):
                self._row_number += 1
                cells = ["" if value is None else unescape(str(value)) for value in values]
                if not is_blank(cells):
                    yield cells
        except Exception as error:
            raise _damaged(error) from None


def _damaged(error: Exception) -> CorpusError:
    return CorpusError(f"this is not a whole .xlsx workbook, or it has a password ({error!s:.200}).")
