"""The strings of a table that take two of its columns: texts with counts, and chats of one turn."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import tee

import numpy as np

from seqdiv.errors import SeqdivError, excerpt
from seqdiv.io.corpus.chats import EXCHANGES, find_chat
from seqdiv.io.corpus.chunks import ListedStrings, Numbered, gather_records
from seqdiv.io.corpus.text_column import COUNT_HEADING, find_header, has_heading
from seqdiv.io.numbers import parse_approximate
from seqdiv.io.tables.sheet import Sheet
from seqdiv.io.tables.totals import is_named_total

_MOST_COUNT = 1e12
#: This gives the line and the cell of each row, for each heading. None stands for the text's.
ReadColumns = Callable[[Sequence[str | None]], list[Iterator[tuple[int, str]]]]


def find_count_heading(sheet: Sheet, field: str | None) -> str | None:
    """Return the heading of the counts, if the table has one beside that of its strings."""
    header = find_header(sheet, field).header or ()
    counts = [cell for cell in header if COUNT_HEADING.fullmatch(cell)]
    is_asked_for = field is not None and (field.isdecimal() or COUNT_HEADING.fullmatch(field))
    return counts[0] if len(counts) == 1 and not is_asked_for else None


def gather_counted(
    strings: Iterator[Numbered], counts: Iterator[tuple[int, str]]
) -> Iterator[ListedStrings]:
    """Yield the strings in chunks with their counts, and leave out those that never occur.

    A last row is left out too, if it is named as a total and is the sum of the others.
    """
    pending: list[int] = []

    def keep_counted() -> Iterator[Numbered]:
        total, (cells, later) = 0, tee(counts)
        next(later, None)
        for (line, string), (_, cell) in zip(strings, cells, strict=True):
            count, is_last = _parse_count(cell, line), next(later, None) is None
            is_total = is_last and count == total and is_named_total("".join(string))
            if count and not is_total:
                total += count
                pending.append(count)
                yield line, string

    for chunk in gather_records(keep_counted()):
        yield chunk._replace(counts=np.array(pending, np.int64))
        pending.clear()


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
