"""A table of names, parted into its header and its rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.io.source import FileOptions, Source
from seqdiv.io.tables import read_sheets
from seqdiv.io.tables.header import MOST_TITLES, HeadedRows, find_table, is_comment, is_one_short
from seqdiv.io.tables.sheet import SAMPLED_ROWS, Row, Sheet, count_filled
from seqdiv.io.tables.worksheets import ALL, ERROR_CELL, SeveralWorksheets, explain_error
from seqdiv.pair.text import headings

#: A column's heading, or its number from 1.
Column = str | int | None

_SHOWN_CHOICES = 12
#: The start of a table from pandas or R, whatever its name: no heading above a column of numbers.
_INDEXED = re.compile(r'("")?,.*\n"?\d+"?,')


@dataclass
class NameTable:
    """The rows of a list or table of names, with the line of each and the header above them."""

    lines: list[int]
    rows: list[Row]
    header: Row  # empty if there is none
    width: int
    layout: str  # which line was the header, and what else was done, in words
    notes: tuple[str, ...]
    is_header_given: bool
    reserved: frozenset[int] = frozenset()  # the columns that options name as something else

    @cached_property
    def headings(self) -> list[str]:
        """A distinct name for each column: its heading, or else its number from 1."""
        names = [self.get_heading(j) or str(j + 1) for j in range(self.width)]
        return [f"{name}_{j + 1}" if name in names[:j] else name for j, name in enumerate(names)]

    @cached_property
    def sample(self) -> dict[int, list[str]]:
        """The filled cells of each free column that has any, in rows from all of the table."""
        rows = self.rows[:: 1 + len(self.rows) // SAMPLED_ROWS]
        columns = {j: headings.list_filled(rows, j) for j in range(self.width)}
        return {j: cells for j, cells in columns.items() if cells and j not in self.reserved}

    @property
    def has_index(self) -> bool:
        """Whether the first column is the row numbers of pandas or R."""
        return self.header[:1] == ("",) and headings.are_numbered(self.rows)

    def find(self, column: Column) -> int | None:
        """Return the place of a column. Unless asked for, pandas' 0, 1… give way to our 1, 2…"""
        name = str(column).strip().casefold()
        if self.is_header_given or not all(heading.isdigit() for heading in self.header if heading):
            for known in self.header, self.headings:
                if name and name in (folded := [heading.casefold() for heading in known]):
                    return folded.index(name)
        return int(name) - 1 if name in map(str, range(1, self.width + 1)) else None

    def require(self, column: Column, keyword: str) -> int:
        """Return the place of a column that the user named with the option `keyword`."""
        if (place := self.find(column)) is None:
            cause = f"there is no column {excerpt(str(column))}"
            raise SeqdivError(cause, f"give {spell_option(keyword)} from {self.list_choices()}")
        return place

    def get_names(self, column: int) -> list[str]:
        """Return the cells of a column. Refuse a row that lacks it, or has an error there."""
        for line, row in zip(self.lines, self.rows, strict=True):
            if len(row) <= column:
                cause = f"this row has no column {self.headings[column]}"
                raise SeqdivError(cause, "complete or remove it", line)
            if row[column].startswith("#") and ERROR_CELL.fullmatch(row[column]):
                raise explain_error(row[column], line)
        return [row[column] for row in self.rows]

    def list_choices(self) -> str:
        """Return what names each column in an option."""
        shown = enumerate(self.headings[:_SHOWN_CHOICES])
        return ", ".join(heading if self.find(heading) == j else str(j + 1) for j, heading in shown)

    def describe(self, item: str, columns: Sequence[int]) -> str:
        """Say how many of an `item`, such as "name", were read, and from where."""
        labels = (f"{j + 1} ({h})" if (h := self.get_heading(j)) else str(j + 1) for j in columns)
        where = f"column{'s' if len(columns) > 1 else ''} {' and '.join(labels)}"
        return f"{quantify(len(self.rows), item)} from {where}; {self.layout}"

    def get_heading(self, column: int) -> str:
        """Return a column's heading as it was written, or the empty string."""
        return self.header[column] if column < len(self.header) else ""


def read_tables(
    file: Source, options: FileOptions, columns: Sequence[Column], flag: str, is_list: bool
) -> list[NameTable]:
    """Read the table of a file, or those of a workbook's worksheets.

    `columns` are those that the user chose, and `flag` is the option that says whether there is a
    header. A file that `is_list` may have one name a line, commas and all.
    """
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        raise SeqdivError("names are not read from JSON", "save them as CSV, or one on each line")
    separators = "\t;" if is_list and not _has_commas_between_cells(file) else "\t;,|"
    try:
        sheets = read_sheets(file, options, separators)
    except SeveralWorksheets as error:
        remedy = f"{error.remedy}, or read every one with {spell_option('sheet', ALL)}"
        raise SeqdivError(error.cause, remedy) from None
    if not sheets[0].rows:
        raise SeqdivError("the file is empty", "give one with names in it")
    return [_part_sheet(sheet, options.header, columns, flag) for sheet in sheets]


def _has_commas_between_cells(file: Source) -> bool:
    """Tell a table from a list of names such as `Mann, Thomas`."""
    head = "" if file.is_workbook else file.head
    lines = [line for line in head.split("\n", SAMPLED_ROWS)[:SAMPLED_ROWS] if line.strip()]
    split = [re.split("[,|]", line) for line in lines[:MOST_TITLES]]
    if _INDEXED.match(head) or any(len(c) > 1 and any(map(headings.heads_names, c)) for c in split):
        return True
    if file.suffix != ".csv":
        return False
    if any(re.search(r'\||,(?! )|, "|^"', line) for line in lines):
        return True
    # A spreadsheet that separates by semicolons does not quote the commas of a lone column.
    return not any(map(headings.heads_names, lines[:MOST_TITLES])) and all(
        ", " in line for line in lines[2:] or lines
    )


def _part_sheet(
    sheet: Sheet, header: bool | None, columns: Sequence[Column], flag: str
) -> NameTable:
    """Part a sheet into its header and its rows. The arguments are those of `read_tables`."""
    wanted = {c.strip().casefold() for c in columns if isinstance(c, str) and not c.isdigit()} - {
        ""
    }
    width = Counter(map(len, sheet.rows[-SAMPLED_ROWS:][::-1])).most_common(1)[0][0]
    if width == 1 or not any(any(row[1:]) for row in sheet.rows):
        table = _part_list(sheet, header, wanted, flag)
    else:

        def is_header(row: Row, line: int, below: Sequence[Row]) -> bool:
            verdict = headings.is_header(row, below, wanted, sheet.quotes_names)
            above = [
                other for other in sheet.rows[: sheet.lines.index(line)] if count_filled(other) > 1
            ]
            if any(headings.heads_names(cell) for other in above for cell in other):
                return False  # it heads a second list, below the first
            if verdict is None and header is None and not above:
                raise headings.refuse_doubtful(row, line, flag)
            return bool(verdict)

        table = find_table(sheet, is_header, header)
    if not table.rows:
        remedy = f"add some, or give {spell_option(flag, False)}"
        raise SeqdivError("the file has a header and no names", remedy)
    first = _complete_header(
        table, sheet, all(str(c).isdigit() for c in columns if c is not None) and any(columns)
    )
    width = max(width, len(first))
    for line, row in zip(table.lines, table.rows, strict=True):
        if len(row) > width and any(row[width:]):
            cause = f"this row has {len(row)} cells and most have {width}"
            raise SeqdivError(cause, "put quotes round a name with a separator in it", line)
    layout = f"line {table.header_line} is the header" if table.header else "no header"
    layout = "; ".join([layout, *table.remarks])
    return NameTable(table.lines, table.rows, first, width, layout, sheet.notes, bool(header))


def _part_list(sheet: Sheet, header: bool | None, wanted: Collection[str], flag: str) -> HeadedRows:
    """Part a list of one column, which loses no line but a known heading and one title above it.

    A heading below other lines may have been sorted among the names, so the user must say.
    `wanted` holds the headings that the user named, case-folded, and `flag` is the option that
    says whether there is a header, for errors.
    """

    def is_heading(row: Row) -> bool:
        return row[0].casefold() in wanted or headings.is_list_heading(row[0], sheet.quotes_names)

    def is_header(row: Row, line: int, below: Sequence[Row]) -> bool:
        above = sheet.rows[: sheet.lines.index(line)]
        if not is_heading(row) or any(
            is_heading(other) for other in above if not is_comment(other)
        ):
            return False
        titles = sum(not is_comment(other) for other in above)
        is_set_apart = line - sheet.lines[0] > len(above)
        if titles > is_set_apart and header is None:
            raise headings.refuse_doubtful(row, line, flag)
        return True

    return find_table(sheet, is_header, header)


def _complete_header(table: HeadedRows, sheet: Sheet, are_numbered: bool) -> Row:
    """Put back the first cell that R's write.table leaves out, or refuse a short header."""
    if table.header is None or not is_one_short(table.header, table.rows[:SAMPLED_ROWS]):
        return table.header or ()
    is_counted = all(row[0] == str(i) for i, row in enumerate(table.rows[:SAMPLED_ROWS], 1))
    heads_numbers = headings.NO_NAME.fullmatch(headings.spell_heading(table.header[0]))
    if sheet.quotes_names or (is_counted and not heads_numbers):
        return ("", *table.header)
    if are_numbered:
        return ()
    raise SeqdivError(
        "the header has one cell fewer than the rows, so its headings may be shifted",
        "give the missing heading, or choose the columns by number",
        table.header_line,
    )
