"""The strings of a table that take two of its columns: texts with counts, and chats of one turn."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seqdiv.errors import SeqdivError, excerpt
from seqdiv.io.corpus.chats import EXCHANGES, find_chat
from seqdiv.io.corpus.chunks import ListedStrings, Numbered, String, gather_records
from seqdiv.io.corpus.text_column import COUNT_HEADING, find_header, has_heading
from seqdiv.io.numbers import parse_approximate
from seqdiv.io.tables.sheet import Sheet
from seqdiv.io.tables.totals import NOT_THE_SUM, is_named_total

_MOST_COUNT = 1e12
#: This gives the line and the cell of each row, for each heading. None stands for the text's.
ReadColumns = Callable[[Sequence[str | None]], list[Iterator[tuple[int, str]]]]


@dataclass(slots=True)
class _Counted:
    """A string, with its line and how often it occurs."""

    line: int
    string: String
    count: int

    def is_named_total(self) -> bool:
        """Tell whether the string is a name for a total, and no sentence with such a word."""
        text = "".join(self.string)
        return len(text.split()) <= 2 and is_named_total(text)


def find_count_heading(sheet: Sheet, field: str | None) -> str | None:
    """Return the heading of the counts, if the table has one beside that of its strings."""
    header = find_header(sheet, field).header or ()
    counts = [cell for cell in header if COUNT_HEADING.fullmatch(cell)]
    is_asked_for = field is not None and (field.isdecimal() or COUNT_HEADING.fullmatch(field))
    return counts[0] if len(counts) == 1 and not is_asked_for else None


def gather_counted(
    strings: Iterator[Numbered], counts: Iterator[tuple[int, str]], notes: list[str]
) -> Iterator[ListedStrings]:
    """Yield the strings in chunks with their counts, without a total or those that never occur."""
    pending: list[int] = []

    def keep_counted() -> Iterator[Numbered]:
        rows = (
            _Counted(line, string, count)
            for (line, string), (_, cell) in zip(strings, counts, strict=True)
            if (count := _parse_count(cell, line))
        )
        for row in _drop_totals(rows, notes):
            pending.append(row.count)
            yield row.line, row.string

    for chunk in gather_records(keep_counted()):
        yield chunk._replace(counts=np.array(pending, np.int64))
        pending.clear()


def _drop_totals(rows: Iterator[_Counted], notes: list[str]) -> Iterator[_Counted]:
    """Yield the rows without the totals at their end, and note those.

    A row that may be a total waits until another kind of row follows it. A total in the first row
    is refused, since it has been yielded before the sum is known.
    """
    total, first, waiting = 0, None, list[_Counted]()
    for row in rows:
        first = first or row
        waiting.append(row)
        if not (0 < total <= row.count and row.is_named_total()):
            total += sum(own.count for own in waiting)
            yield from waiting
            waiting.clear()
    remedy = "delete it or, if it is a string, move it between the other rows"
    if first and 0 < total - first.count <= first.count and first.is_named_total():
        raise SeqdivError("this row looks like the total of the others", remedy, first.line)
    for row in waiting:
        if row.count != total:
            raise SeqdivError(f"this row {NOT_THE_SUM}", remedy, row.line)
        notes.append(f"left out line {row.line:,}, which is the total of the other rows")


def _parse_count(cell: str, line: int) -> int:
    """Return the whole number in a cell, which a spreadsheet may have written as 12.0 or 1.2E+1."""
    number = parse_approximate(cell.strip())
    is_grouped = re.search(r"[.,]\d{3}$", cell.strip())  # 1.000 may be one or a thousand
    if number is None or is_grouped or not (0 <= number < _MOST_COUNT and number.is_integer()):
        raise SeqdivError(f"{excerpt(cell)} is no count", "give a whole number in digits", line)
    return int(number)


def read_exchanges(sheet: Sheet, read: ReadColumns) -> Iterator[Numbered] | None:
    """Return a chat for each row, if the table has no text but a prompt and its reply."""
    if has_heading(sheet, None):
        return None
    for exchange in EXCHANGES:
        if has_heading(sheet, exchange.prompt) and has_heading(sheet, exchange.reply):
            names = [name for name in exchange if name and has_heading(sheet, name)]
            return _join_columns(names, read)
    return None


def _join_columns(names: list[str], read: ReadColumns) -> Iterator[Numbered]:
    """Yield the chat that these columns make in each row."""
    for cells in zip(*read(names), strict=True):
        line, record = cells[0][0], {n: cell for n, (_, cell) in zip(names, cells, strict=True)}
        yield line, find_chat(record, None, line) or ""
