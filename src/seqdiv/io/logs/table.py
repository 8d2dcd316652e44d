"""An event log with a row for each event: CSV, a worksheet, Parquet or a data frame."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.io.logs.columns import LogColumns, choose_columns
from seqdiv.io.logs.database import EventTable, open_event_table
from seqdiv.io.logs.headings import is_session_heading
from seqdiv.io.logs.log import BLANK, CodedColumn, EventLog, EventRows, gather_cases, join_columns
from seqdiv.io.logs.options import JOINER, LogOptions
from seqdiv.io.logs.times import TimeColumn, read_clock
from seqdiv.io.tables.header import HeadedRows, is_one_short
from seqdiv.io.tables.sheet import SAMPLED_ROWS, Row
from seqdiv.io.tables.worksheets import ERROR_CELL, explain_error
from seqdiv.runtime.arrays import Bools, Ints

#: What programs write for a missing value.
_PLACEHOLDERS = "na|n/a|#n/a|NaN|null|none|undefined|unknown|(not set)|-"
_MISSING = {w for s in (str, str.lower, str.upper, str.title) for w in s(_PLACEHOLDERS).split("|")}
#: A column of users is one if at most this share of the cases have several.
_MOST_MIXED = 0.2
#: It loads a table, and returns its headings and the columns of each role.
_Load = Callable[[EventTable], tuple[Row, LogColumns]]


def read_text_log(
    blocks: Iterable[str], start: HeadedRows, separator: str, options: LogOptions
) -> EventLog:
    """Read blocks of whole lines, whose header and first rows are `start`."""
    headings = _find_headings(start)
    columns = choose_columns(headings, start.rows, options)

    def load(table: EventTable) -> tuple[Row, LogColumns]:
        top = start.header_line or start.lines[0] - 1
        table.load_text(blocks, separator, top, len(headings), columns.list_all())
        return headings, columns

    return _read(load, options)


def read_worksheet_log(sheet: HeadedRows, options: LogOptions) -> EventLog:
    """Read the rows of a worksheet."""
    headings = _find_headings(sheet)
    columns = choose_columns(headings, sheet.rows, options)
    wanted = columns.list_all()
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        if errors := [row[k] for k in wanted if k < len(row) and ERROR_CELL.fullmatch(row[k])]:
            raise explain_error(errors[0], line)

    def load(table: EventTable) -> tuple[Row, LogColumns]:
        table.load_rows(sheet.rows, sheet.lines, wanted)
        return headings, columns

    return _read(load, options)


def read_parquet_log(parts: Iterable[bytes], options: LogOptions) -> EventLog:
    """Read the bytes of a Parquet file."""
    return _read(lambda table: _load_typed(table, *table.open_parquet(parts), options), options)


def read_frame_log(frame: Any, options: LogOptions) -> EventLog:
    """Read a table of pandas, Polars or Arrow."""
    if not hasattr(frame, "iloc"):
        return _read(lambda table: _load_typed(table, *table.open_frame(frame), options), options)
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    def load(table: EventTable) -> tuple[Row, LogColumns]:
        headings, everything = tuple(map(str, frame.columns)), range(frame.shape[1])
        rows = table.open_frame(_simplify_pandas(frame.head(SAMPLED_ROWS), everything))[1]
        columns = choose_columns(headings, rows, options)
        table.open_frame(_simplify_pandas(frame, columns.list_all()))
        table.load(columns.list_all())
        return headings, columns

    return _read(load, options)


def _simplify_pandas(frame: Any, wanted: Sequence[int]) -> Any:
    """Return a frame whose `wanted` columns have types that DuckDB knows, and whose others are 0.

    A period, an interval or any other object becomes its text, and a duration its seconds.
    """
    simple = {}
    for k in range(frame.shape[1]):
        column = frame.iloc[:, k].reset_index(drop=True)
        if k not in wanted:
            column = 0
        elif column.dtype.kind == "m":
            column = column.dt.total_seconds()
        elif column.dtype.kind not in "biufM":
            column = column.astype("string")
        simple[f"c{k}"] = column
    return type(frame)(simple)


def _find_headings(start: HeadedRows) -> Row:
    """Return a heading for each column, which is empty where the table has none."""
    if start.header is None:
        return ("",) * max(map(len, start.rows))
    return ("", *start.header) if is_one_short(start.header, start.rows) else start.header


def _load_typed(
    table: EventTable, headings: Row, rows: list[Row], options: LogOptions
) -> tuple[Row, LogColumns]:
    """Load the columns that have a role, from a table that is open."""
    columns = choose_columns(headings, rows, options)
    table.load(columns.list_all())
    return headings, columns


def _read(load: _Load, options: LogOptions) -> EventLog:
    """Load a table, and gather its rows into cases."""
    with open_event_table() as table:
        headings, columns = load(table)
        rows = _list_events(table, headings, columns, options)
    log = gather_cases(rows, options.lifecycle)
    if options.case is None:
        _check_cases(log, _name(headings, columns.case))
    # One who handles events, and not one whose case it is, changes within many cases.
    is_user = log.user is not None and log.labels[log.user].mixed <= _MOST_MIXED * len(log.ids)
    return log if is_user else replace(log, user=None)


def _name(headings: Row, columns: Sequence[int]) -> str:
    """Return the name by which a user would ask for these columns."""
    return JOINER.join(headings[k] or str(k + 1) for k in columns)


def _list_events(
    table: EventTable, headings: Row, columns: LogColumns, options: LogOptions
) -> EventRows:
    """Return the rows that hold an event, with a note on those that are left out."""

    def encode(role: Sequence[int]) -> CodedColumn:
        return join_columns([table.encode(k) for k in role])

    case, activity = _drop_placeholder(encode(columns.case)), encode(columns.activity)
    case_name, activity_name = _name(headings, columns.case), _name(headings, columns.activity)
    roles = {"case": (case_name, case), "activity": (activity_name, activity)}
    is_event, notes = _find_events(table, roles, columns.time, options)
    case, first_rows = _number_as_they_come(case.select(is_event))
    time_name, user_name = _name(headings, columns.time), _name(headings, columns.user)
    rows = np.flatnonzero(is_event)
    times = TimeColumn(table, columns.time, time_name, rows)
    labels = {name: encode(role).select(is_event) for name, role in columns.labels.items()}
    if columns.user:
        users = encode(columns.user).select(is_event)
        labels.setdefault(
            user_name, users.rename(["" if v in _MISSING else v for v in users.values])
        )
    order = f"by {excerpt(time_name)}" if columns.time else "in the order of the rows"
    return EventRows(
        case=case,
        lines=table.find_lines(rows[first_rows]),
        activity=activity.select(is_event),
        lifecycle=encode(columns.lifecycle).select(is_event) if columns.lifecycle else None,
        clock=read_clock(times, options.time_format) if columns.time else None,
        labels=labels,
        user=user_name or None,
        part=f"{excerpt(activity_name)} for each {excerpt(case_name)}, {order}",
        notes=notes,
    )


def _find_events(
    table: EventTable,
    roles: dict[str, tuple[str, CodedColumn]],
    time: Sequence[int],
    options: LogOptions,
) -> tuple[Bools, list[str]]:
    """Return which rows are events, and notes on all others but the empty ones.

    `roles` has the heading and the column of the case, and of the activity.
    """
    is_empty = np.all([column.codes == BLANK for _, column in roles.values()], axis=0)
    if time and is_empty.any():
        is_empty &= ~table.find_filled(time[0])
    is_event, notes = ~is_empty, []
    for role, (heading, column) in roles.items():
        lines = table.find_lines(np.flatnonzero(is_event & (column.codes == BLANK)))
        is_event &= column.codes != BLANK
        if len(lines) > is_event.sum() and getattr(options, role) is None:
            raise SeqdivError(
                f"most rows have nothing in {excerpt(heading)}",
                f"name the column of each event's {role} with {spell_option(role)}",
                int(lines[0]),
            )
        notes += _note_rows(lines, f"with nothing in {excerpt(heading)}")
    is_header = np.all([column.find(heading) for heading, column in roles.values()], axis=0)
    notes += _note_rows(table.find_lines(np.flatnonzero(is_header)), "repeating the header")
    is_event &= ~is_header
    if not is_event.any():
        raise SeqdivError("this log has no events", "give one with a row for each event")
    return is_event, notes


def _drop_placeholder(case: CodedColumn) -> CodedColumn:
    """Make an id such as NA blank if it has far more rows than any real case."""
    suspects = [case.values.index(value) for value in _MISSING.intersection(case.values)]
    if not suspects:
        return case
    sizes = np.bincount(case.codes + 1)[1:]
    longest, names = np.delete(sizes, suspects).max(initial=0), list(case.values)
    for k in suspects:
        names[k] = "" if sizes[k] > max(3 * longest, 20) else names[k]
    return case.rename(names)


def _note_rows(lines: Ints, reason: str) -> list[str]:
    """Return the note that the rows on these lines were left out, if there are any."""
    if not len(lines):
        return []
    return [f"left out {quantify(len(lines), 'row')} {reason}; the first is on line {lines[0]}"]


def _number_as_they_come(column: CodedColumn) -> tuple[CodedColumn, Ints]:
    """Return a column with its values in the order of their first rows, and those rows."""
    first_rows = np.full(len(column.values), len(column.codes), np.int32)
    np.minimum.at(first_rows, column.codes, np.arange(len(column.codes), dtype=np.int32))
    order = np.argsort(first_rows, kind="stable")
    codes = np.argsort(order).astype(np.int32)[column.codes]
    return CodedColumn(codes, np.array(column.values, object)[order].tolist()), first_rows[order]


def _check_cases(log: EventLog, heading: str) -> None:
    """Refuse a column that only looked like that of the cases."""
    remedy = f"name the column of the cases with {spell_option('case')}"
    if heading.lower() == "id" and len(log.strings.events) == len(log.ids):
        raise SeqdivError(f"each row has an {excerpt(heading)} of its own", remedy)
    if log.user and is_session_heading(heading) and 2 * log.labels[log.user].mixed > len(log.ids):
        raise SeqdivError(
            f"most values of {excerpt(heading)} occur with several of {excerpt(log.user)}",
            f"give {spell_option('case', f'{log.user}{JOINER}{heading}')} if each user's sessions "
            f"are numbered anew, or else {spell_option('case', heading)}",
        )
