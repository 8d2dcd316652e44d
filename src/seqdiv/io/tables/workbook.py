"""Writing rows to an Excel workbook, in which text stays text.

The first row is the header. It is frozen and has filters, and each column is as wide as its cells.
"""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from rich.cells import cell_len
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from seqdiv.errors import SeqdivError
from seqdiv.io.replacing import make_scratch_folder, report_scratch_errors

#: In characters: what a filter's button covers, and the widest that a column is made.
_BUTTON, _WIDEST = 3, 60
#: The rows by which the widths are chosen.
_MEASURED_ROWS = 1000


class Worksheet:
    """The only sheet of a workbook. Its rows wait in files in `folder`, not in memory."""

    def __init__(self, folder: str) -> None:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        self._packed, self._rows = io.BytesIO(), 0
        self._widths: dict[int, int] = {}
        with report_scratch_errors(FileCreateError):
            self._book = Workbook(self._packed, options)
            self._sheet = self._book.add_worksheet()
            self._bold = self._book.add_format({"bold": True})

    def write(self, rows: Iterable[Sequence[Any]]) -> None:
        """Add rows below those written so far. The very first is the header."""
        for row in rows:
            with report_scratch_errors(FileCreateError):
                for column, cell in enumerate(row):
                    self._write_cell(column, cell)
            self._rows += 1

    def pack(self) -> bytes:
        """Finish the workbook, and return the bytes of its file."""
        with report_scratch_errors(FileCreateError):
            if self._widths:
                self._sheet.freeze_panes(1, 0)
                self._sheet.autofilter(0, 0, self._rows - 1, max(self._widths))
            for column, width in self._widths.items():
                self._sheet.set_column(column, column, min(width + 1, _WIDEST))
            self._book.close()
        return self._packed.getvalue()

    def _write_cell(self, column: int, cell: Any) -> None:
        """Write a cell of the current row: a finite number as one, and all else as text."""
        is_heading = self._rows == 0
        if self._rows < _MEASURED_ROWS:
            width = cell_len(str(cell)[:_WIDEST]) + (_BUTTON if is_heading else 0)
            self._widths[column] = max(width, self._widths.get(column, 0))
        if cell == "":  # an empty text would sort above every number
            return
        if isinstance(cell, str) or not math.isfinite(cell):
            style = self._bold if is_heading else None
            failed = self._sheet.write_string(self._rows, column, str(cell), style)
        else:
            failed = self._sheet.write_number(self._rows, column, cell)
        if failed:
            raise SeqdivError(
                "the result has more rows, columns or characters in a cell than a worksheet",
                "write a .tsv",
            )


@contextmanager
def open_worksheet(file: IO[bytes]) -> Iterator[Worksheet]:
    """Yield a sheet whose workbook is written to `file` if all goes well."""
    with make_scratch_folder() as folder:
        sheet = Worksheet(str(folder))
        yield sheet
        file.write(sheet.pack())
