"""Event logs as corpora: telling a table of events from one of strings, and listing its cases.

DuckDB takes a quarter of a second to import, so the readers are imported only once there is a log.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from seqdiv.errors import SeqdivError, spell_option
from seqdiv.io.corpus.alphabet import CorpusAlphabet
from seqdiv.io.corpus.chunks import ListedStrings, String
from seqdiv.io.corpus.options import CorpusOptions
from seqdiv.io.corpus.records import TEXT_FIELD, advise_lines
from seqdiv.io.corpus.text_column import SEPARATORS, sample_rows
from seqdiv.io.logs.headings import has_log_headings, has_time_column, look_up_columns
from seqdiv.io.logs.options import LogOptions
from seqdiv.io.tables.header import MOST_TITLES, HeadedRows
from seqdiv.io.tables.sheet import SAMPLED_ROWS, Row, Sheet, count_filled
from seqdiv.io.tables.text import choose_separator

if TYPE_CHECKING:
    from seqdiv.io.logs.log import EventLog

#: The layouts of a log, which are also what a result gives as its `tokens`.
XES_LAYOUT, EVENTS_LAYOUT = "xes", "events"
#: The cases and events that make a chunk.
_CHUNK_SIZE = 1 << 14


def list_cases(log: "EventLog") -> Iterator[ListedStrings]:
    """Yield the cases of a log as strings of activities, with their ids."""
    first, names = log.strings.first, np.array(log.activities, object)
    sizes = first + np.arange(len(first))
    cuts = np.searchsorted(sizes, np.arange(0, sizes[-1], _CHUNK_SIZE))
    for lo, hi in pairwise(np.unique(np.append(cuts, len(log.ids))).tolist()):
        part = log.strings.slice_strings(lo, hi)
        symbols = names[part.events].tolist()
        strings: list[String] = [symbols[a:b] for a, b in pairwise(part.first.tolist())]
        yield ListedStrings(log.lines[lo:hi].tolist(), strings, names=list(log.ids[lo:hi]))


def refuse_log_options(options: LogOptions) -> None:
    """Refuse any option that names a column, for a corpus that is no event log."""
    cause = "this is no event log, with a row for each event"
    if options.labels:
        remedy = (
            f"name the log's columns with {spell_option('case')} and {spell_option('activity')}, "
            "or give each group as a corpus of its own"
        )
        raise SeqdivError(f"{cause}, so it has no column {options.labels[0]!r}", remedy)
    if name := next(iter(options.list_given()), None):
        raise SeqdivError(
            cause, f"give one as a table or in XES, or leave out {spell_option(name)}"
        )


def read_text(
    blocks: Iterable[str], head: str, options: CorpusOptions, alphabet: CorpusAlphabet
) -> "EventLog | None":
    """Read a text that begins with `head` if it is a log. If not, its blocks are left untouched."""
    is_asked = _is_asked(options)
    try:
        separator = choose_separator(head, SEPARATORS, options.delimiter)
    except SeqdivError:  # prose may have several separators
        if is_asked:
            raise
        return None
    start = _find_log(sample_rows(head, separator), options, alphabet)
    if start is None or (alphabet.words and alphabet.can_spell(head) and not is_asked):
        return None
    _check_options(options)
    from seqdiv.io.logs.table import read_text_log

    return read_text_log(blocks, start, separator, options.log)


def read_worksheets(
    sheets: Sequence[Sheet], options: CorpusOptions, alphabet: CorpusAlphabet
) -> "EventLog | None":
    """Read the worksheets of a workbook as one log, if the first holds a log."""
    start, *others = (_find_log(sheet, options, alphabet) for sheet in sheets)
    if start is None:
        return None
    _check_options(options)
    for other in others:
        if other is None or other.header != start.header:
            cause = "the worksheets do not all have the same headings"
            raise SeqdivError(cause, f"pick one with {spell_option('sheet')}")
        start = start._replace(lines=start.lines + other.lines, rows=start.rows + other.rows)
    from seqdiv.io.logs.table import read_worksheet_log

    log = read_worksheet_log(start, options.log)
    return replace(log, notes=[*(note for sheet in sheets for note in sheet.notes), *log.notes])


def read_xes(
    parts: Iterable[bytes] | Iterable[str], options: LogOptions, known: Sequence[str]
) -> "EventLog":
    """Read the parts of a log in XES, for models of the `known` words."""
    from seqdiv.io.logs.traces import read_xes_log

    return read_xes_log(parts, options, known)


def read_parquet(parts: Iterable[bytes], options: CorpusOptions) -> "EventLog":
    """Read the bytes of a Parquet file as a log."""
    _check_options(options)
    from seqdiv.io.logs.table import read_parquet_log

    return read_parquet_log(parts, options.log)


def read_frame(frame: Any, options: CorpusOptions, alphabet: CorpusAlphabet) -> "EventLog":
    """Read a data frame as a log, or refuse one that is none."""
    headings = tuple(map(str, getattr(frame, "column_names", frame.columns)))
    if alphabet.is_text or options.field or (len(headings) < 2 and not _is_asked(options)):
        raise SeqdivError("the corpus is a table", "give the column that holds the strings")
    _check_options(options)
    from seqdiv.io.logs.table import read_frame_log

    return read_frame_log(frame, options.log)


def _is_asked(options: CorpusOptions) -> bool:
    """Tell whether the user has named a column that only a log has."""
    return any([options.log.case, options.log.activity, options.log.time])


def _check_options(options: CorpusOptions) -> None:
    """Refuse the options that split or pick strings, which a log does not have."""
    if options.field:
        remedy = f"leave out {spell_option('field')}, or give it as {spell_option('activity')}"
        raise SeqdivError("this is an event log, with a row for each event", remedy)
    if options.tokens not in (None, EVENTS_LAYOUT):
        remedy = f"leave out {spell_option('tokens')}, or {advise_lines()}"
        raise SeqdivError("this is an event log, whose events are not split", remedy)


def _find_log(sheet: Sheet, options: CorpusOptions, alphabet: CorpusAlphabet) -> HeadedRows | None:
    """Return the rows of a log below its header, or None if the sheet holds no log."""
    tops = [(row[0].removeprefix("# "), *row[1:]) for row in sheet.rows[: MOST_TITLES + 1]]
    if alphabet.is_text or not any(count_filled(row) > 1 for row in tops):
        return None
    if _is_asked(options):
        place = _find_named_header(sheet, tops, options.log)
    else:
        fitting = (k for k, row in enumerate(tops) if _is_log_header(row, sheet, k, options.field))
        if (place := next(fitting, None)) is None:
            return None
    if place is None:
        return HeadedRows(None, None, sheet.lines, sheet.rows, ())
    below = place + 1
    return HeadedRows(tops[place], sheet.lines[place], sheet.lines[below:], sheet.rows[below:], ())


def _is_log_header(row: Row, sheet: Sheet, place: int, field: str | None) -> bool:
    """Tell whether a row names the columns of a log, and the rows below it bear that out.

    A table with a column of strings is no log if the user picks that column, or unless it has times
    and headings that only a log has.
    """
    others = tuple(cell for cell in row if cell.casefold() != (field or TEXT_FIELD).casefold())
    if not has_log_headings(row, others == row) or (field and has_log_headings(others, True)):
        return False
    below = [other for other in sheet.rows[place + 1 : place + SAMPLED_ROWS] if other != row]
    cells = {cell for other in below for cell in other if cell}
    if has_time_column(row, below[0] if below else ()):
        return not below or any(map(str.isdigit, "".join(cells)))
    is_even = 2 * sum(len(other) == len(row) for other in below) > len(below)
    has_strings = field or others != row
    return is_even and has_log_headings(row, False) and not has_strings and cells.isdisjoint(row)


def _find_named_header(sheet: Sheet, tops: Sequence[Row], options: LogOptions) -> int | None:
    """Return the place of the header of a log whose columns the user names, or None if it has none.

    Where columns are given by number, the first row is data if one of its cells there recurs.
    """
    time = None if options.ignores_time else options.time
    names = [name for name in (options.case, options.activity, time) if name]
    headings = [name for name in names if not name.isdecimal()]
    widest = max(map(count_filled, tops))
    scores = [
        (
            sum(bool(look_up_columns(row, name)) for name in headings),
            count_filled(row) >= widest - 1,
        )
        if count_filled(row) > 1
        else (0, False)
        for row in tops
    ]
    place = scores.index(max(scores))
    if place or headings:
        return place
    columns = [k for name in names for k in look_up_columns(tops[0], name)]
    cells = {(k, row[k]) for row in sheet.rows[1:SAMPLED_ROWS] for k in columns if k < len(row)}
    is_data = any((k, tops[0][k]) in cells or tops[0][k][:1].isdigit() for k in columns)
    return None if is_data else 0
