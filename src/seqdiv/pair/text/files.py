"""Lists and pairs of names in files."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

from seqdiv.errors import SeqdivError, escape_controls, quantify, warn
from seqdiv.io.source import FileOptions, PathLike, Source, open_with_sheet
from seqdiv.io.tables import read_sheets
from seqdiv.io.tables.header import is_comment
from seqdiv.pair.text.columns import choose_name_columns, choose_pair_columns
from seqdiv.pair.text.headings import heads_names
from seqdiv.pair.text.table import Column, NameTable, read_tables
from seqdiv.pair.text.tokens import has_tokens
from seqdiv.runtime.arrays import Ints

#: What R and databases write for a missing name.
MISSING = {"NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "-"}
_DEFAULTS = FileOptions()
_NO_FIELDS: Mapping[Any, Any] = MappingProxyType({})


class NamePairs(NamedTuple):
    """Pairs of names as two lists, with the line or the position of each pair."""

    lines: Sequence[int]
    sources: list[str]
    targets: list[str]
    file: str | None = None
    counts: Ints | None = None  # how often each occurs, if a program gave them with counts
    inputs: tuple[str, ...] = ()  # what was read, if they come from a file
    notes: tuple[str, ...] = ()
    labels: Sequence[Any] = ()  # the cells of the column of labels, if one was asked for

    def part(self, lo: int, hi: int) -> "NamePairs":
        """Return the pairs from position `lo` up to `hi`."""
        counts = None if self.counts is None else self.counts[lo:hi]
        return NamePairs(self.lines[lo:hi], self.sources[lo:hi], self.targets[lo:hi], counts=counts)


class NameList(NamedTuple):
    """The names of a list, with its other columns and what reading it reported."""

    names: list[str]
    others: dict[str, list[str]]  # the remaining columns, by heading
    inputs: tuple[str, ...] = ()  # what was read, if they come from a file
    notes: tuple[str, ...] = ()
    fields: Mapping[Any, Sequence[Any]] = _NO_FIELDS  # the columns that were asked for


class ListRequest(NamedTuple):
    """What to take from a table of names."""

    column: Any = None  # of the names, or of their parts as in "first+last"
    keyword: str = "query_column"  # the option that names it
    alphabet: Iterable[str] = ()  # the model's, which helps to find it
    fields: Mapping[Any, str] = _NO_FIELDS  # more columns, each with the option that names it
    carries_names: bool = False  # whether the columns of the names stay among the `others`

    def reserves(self, column: Any) -> bool:
        """Tell whether an option says that a column holds something other than the names."""
        return column in self.fields and not (
            self.fields[column] == "same" and heads_names(str(column))
        )


def read_pairs(
    path: PathLike,
    source: Column = None,
    target: Column = None,
    options: FileOptions = _DEFAULTS,
    label: Column = None,
) -> NamePairs:
    """Return the pairs of a table. An empty cell is the empty string."""
    lines, sources, targets, inputs = list[int](), list[str](), list[str](), []
    labels: list[str] = []
    with _open_file(path, options) as (file, options):
        tables = read_tables(file, options, (source, target, label), "header", is_list=False)
        for table in tables:
            if label is not None:
                place = table.require(label, "label")
                labels += _get_cells(table, place)
                table = replace(table, reserved=frozenset([place]))
            columns = choose_pair_columns(table, source, target)
            if not table.reserved.isdisjoint(columns):
                raise SeqdivError(
                    "the labels are also a column of names", "give a table of two names and a label"
                )
            lines += table.lines
            sources += table.get_names(columns[0])
            targets += table.get_names(columns[1])
            inputs.append(table.describe("pair", columns))
    empty = [line for line, *pair in zip(lines, sources, targets, strict=True) if not all(pair)]
    said = _announce(file.name, tables, inputs, empty, "an empty cell counts as the empty string")
    return NamePairs(lines, sources, targets, file.name, None, *said, labels)


def read_names(
    path: PathLike,
    request: ListRequest = ListRequest(),  # noqa: B008
    options: FileOptions = _DEFAULTS,
) -> NameList:
    """Return the names of a list, one a line, or of a table, with its other columns."""
    names, lines, inputs, others = list[str](), list[int](), [], dict[str, list[str]]()
    column, keyword, fields = (
        request.column,
        request.keyword,
        {own: list[str]() for own in request.fields},
    )
    parts: list[Column] = [*column.split("+")] if isinstance(column, str) else [column]
    with _open_file(path, options) as (file, options):
        flag = keyword.replace("column", "header")
        tables = read_tables(file, options, (column, *parts, *fields), flag, is_list=not fields)
        for table in tables:
            places = {own: table.require(own, option) for own, option in request.fields.items()}
            if column is None:
                free = replace(
                    table,
                    reserved=frozenset(
                        place for own, place in places.items() if request.reserves(own)
                    ),
                )
                chosen = choose_name_columns(free, keyword, request.alphabet)
            else:
                wanted = parts if table.find(column) is None else [column]
                chosen = [table.require(part, keyword) for part in wanted]
            filled = (
                j for j in range(table.width) if j not in chosen and any(_get_cells(table, j))
            )
            _carry(
                table, range(table.width) if request.carries_names else filled, others, len(names)
            )
            for own, place in places.items():
                fields[own] += _get_cells(table, place)
            first, *rest = map(table.get_names, chosen)
            names += map(join_parts, zip(first, *rest, strict=True)) if rest else first
            lines += table.lines
            inputs.append(table.describe("name", chosen))
    empty = [line for line, name in zip(lines, names, strict=True) if not name]
    said = _announce(file.name, tables, inputs, empty, "the name is empty")
    return NameList(names, others, *said, fields)


def read_equivalents(path: PathLike, encoding: str) -> list[list[str]]:
    """Return the rows of a table without a header, each of which has words that mean the same."""
    with _open_file(path, FileOptions(encoding=encoding)) as (file, options):
        rows = []
        for sheet in read_sheets(file, options, "\t;,|="):
            for line, row in zip(sheet.lines, sheet.rows, strict=True):
                words = list(filter(has_tokens, row))
                if len(words) > 1 and not is_comment(row):
                    rows.append(words)
                elif rows and not is_comment(row):  # a lone cell above the rows is a title
                    remedy = "give two or more that mean the same, with commas between them"
                    raise SeqdivError("this row has only one word or phrase", remedy, line)
        if not rows:
            raise SeqdivError("no row has two words or phrases", "give rows such as Bill,William")
    return rows


def _get_cells(table: NameTable, column: int) -> list[str]:
    """Return the cells of a column, which are empty in a row that ends before it."""
    return [row[column] if column < len(row) else "" for row in table.rows]


def join_parts(parts: Sequence[str]) -> str:
    """Join the parts of a name, without the marks that R and databases write for a missing one."""
    given = [part for part in parts if part not in MISSING]
    is_in_capitals = all(part.isupper() for part in given if part)  # then NA may be a surname
    if len(parts) == 1 or (is_in_capitals and "NA" in (parts[0], parts[-1])):
        given = [*parts]
    return " ".join(filter(None, given))


@contextmanager
def _open_file(path: PathLike, options: FileOptions) -> Iterator[tuple[Source, FileOptions]]:
    """Open a file. In FILE:NAME, the name is that of a worksheet."""
    with open_with_sheet(path, options.encoding) as (file, sheet):
        yield file, replace(options, sheet=sheet or options.sheet)


def _carry(
    table: NameTable, columns: Iterable[int], others: dict[str, list[str]], before: int
) -> None:
    """Add these columns of a table to those of the `before` rows of earlier worksheets."""
    for j in columns:
        others.setdefault(table.headings[j], [""] * before).extend(_get_cells(table, j))
    for cells in others.values():
        cells += [""] * (before + len(table.rows) - len(cells))


def _announce(
    file: str, tables: list[NameTable], read: list[str], empty: list[int], fact: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Log what was read and warn of the notes, among them the `fact` of the `empty` lines."""
    inputs = tuple(f"{file}: {line}" for line in read)
    notes = [f"{file}: {note}" for table in tables for note in table.notes]
    if empty:
        notes.append(f"{file}, line {empty[0]}: {fact} ({quantify(len(empty), 'row')})")
    for line in inputs:
        logging.getLogger("seqdiv").info(escape_controls(line))
    for note in notes:
        warn(note)
    return inputs, tuple(notes)
