"""Which columns of an event log hold its cases, its activities, its times and its users."""

from collections.abc import Sequence
from typing import NamedTuple

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.io.logs.headings import (
    ACTIVITY,
    CASE,
    LIFECYCLE,
    POSITION,
    TIME,
    USER,
    find_date_spelling,
    look_up_columns,
    match_headings,
    strip_id,
)
from seqdiv.io.logs.options import LogOptions
from seqdiv.io.logs.spellings import COMPACT_DATE, ORDERS, count_per_second, find_spelling
from seqdiv.io.numbers import is_number, parse_approximate
from seqdiv.io.tables.sheet import Row

_SHOWN_HEADINGS = 12
#: A column is constant within cases if it is so in this many of the first rows that repeat a case.
_REPEATS = 5


class LogColumns(NamedTuple):
    """The columns of each role, counted from 0. The values of several columns are joined."""

    case: tuple[int, ...]
    activity: tuple[int, ...]
    time: tuple[int, ...]  # empty if the events are in the order of the file
    lifecycle: tuple[int, ...]
    user: tuple[int, ...]  # who may have several cases
    labels: dict[str, tuple[int, ...]]

    def list_all(self) -> list[int]:
        """Return every column that has a role."""
        roles = self.case, self.activity, self.time, self.lifecycle, self.user
        return [k for role in (*roles, *self.labels.values()) for k in role]


class _TableStart:
    """The headings and the first rows of a table, by which its columns are chosen."""

    def __init__(self, headings: Row, rows: Sequence[Row]) -> None:
        self.headings, self._rows = headings, rows
        #: The first cell of each column that is not empty.
        self.cells = [next(filter(None, self.list_cells([k])), "") for k in range(len(headings))]

    def list_cells(self, columns: Sequence[int]) -> list[str]:
        """Return each row's cells in these columns, joined."""
        return [" ".join(row[k] for k in columns if k < len(row)) for row in self._rows]

    def list_headings(self, columns: Sequence[int] | None = None) -> str:
        """Return the headings of some columns or the first of all, for a message."""
        headings = self.headings if columns is None else [self.headings[k] for k in columns]
        shown = [excerpt(heading, 30) for heading in headings if heading]
        if len(shown) > _SHOWN_HEADINGS:
            shown[_SHOWN_HEADINGS:] = "…"
        return ", ".join(shown) or "none"

    def require(self, name: str | None) -> tuple[int, ...]:
        """Return the columns that a user's name stands for, or refuse it. None stands for none."""
        if name is None:
            return ()
        if found := look_up_columns(self.headings, name):
            return found
        cause = f"this log has no column {excerpt(name)}"
        raise SeqdivError(cause, f"give one of its own ({self.list_headings()})")

    def choose_one(self, found: Sequence[int], role: str) -> tuple[int, ...]:
        """Return the one column that was found for a role, or ask for it."""
        if len(found) == 1:
            return (found[0],)
        if found:
            cause = f"the {role} may be in any of {self.list_headings(found)}"
            raise SeqdivError(cause, f"choose with {spell_option(role)}")
        raise SeqdivError(
            f"no heading of this log names the {role} of an event",
            f"name its column with {spell_option(role)} (it has {self.list_headings()})",
        )

    def find_case(self, taken: Sequence[int], positions: Sequence[int]) -> tuple[int, ...]:
        """Return the column of the cases. Of "Issue key" and "Issue id", either will do."""
        found = match_headings(self.headings, CASE, taken)
        found = [k for k in found if k not in positions] or found  # "order" may number the rows
        if len({strip_id(self.headings[k]) for k in found}) == 1:
            kinds = {len(set(self.list_cells(each))) for each in (found, *([k] for k in found))}
            found = found[:1] if len(kinds) == 1 else found
        return self.choose_one(found, "case")

    def find_user(self, taken: Sequence[int]) -> tuple[int, ...]:
        """Return the fullest column of users, if there is any."""
        found = match_headings(self.headings, [USER], taken)
        return tuple(sorted(found, key=lambda k: self.list_cells([k]).count(""))[:1])

    def find_time(
        self, case: Sequence[int], taken: Sequence[int], positions: Sequence[int]
    ) -> tuple[int, ...]:
        """Return the column of times, or one of dates and one of times of day, or none.

        Of those that are named as times or hold dates, the best is one that varies within cases,
        has dates, has times of day, and has the surest heading, in that order. Without any, it is
        the one among the `positions`, which number the events.
        """
        ranks = {k: len(TIME) for k, cell in enumerate(self.cells) if find_date_spelling(cell)}
        for rank, pattern in reversed(list(enumerate(TIME))):
            ranks |= dict.fromkeys(match_headings(self.headings, [pattern]), rank)
        ranks = {
            k: rank for k, rank in ranks.items() if k not in taken and (self.cells[k] or not rank)
        }
        kinds = {k: _classify_time(self.cells[k]) for k in ranks}
        options: dict[tuple[int, ...], tuple[bool, bool]] = {(k,): kinds[k] for k in ranks}
        for k in ranks:  # a date stands next to its time of day
            for other in k + 1, k - 1:
                if (kinds[k], kinds.get(other)) == ((True, False), (False, True)):
                    options[k, other] = True, True
        merits = {
            columns: (not self._is_constant(columns, case), *kind, -ranks[columns[0]])
            for columns, kind in options.items()
        }
        best = [columns for columns, merit in merits.items() if merit == max(merits.values())]
        if len(best) == 1:
            return best[0]
        found = [columns[0] for columns in best] or positions
        return self.choose_one(found, "time") if found else ()

    def _is_constant(self, columns: Sequence[int], case: Sequence[int]) -> bool:
        """Tell whether the first rows show that each case has one value in these columns."""
        cases = self.list_cells(case)
        pairs = set(zip(cases, self.list_cells(columns), strict=True))
        return len(pairs) == len(set(cases)) <= len(cases) - _REPEATS


def _classify_time(cell: str) -> tuple[bool, bool]:
    """Tell whether a cell has a date, and whether it has a time of day."""
    if is_number(cell) and not COMPACT_DATE.fullmatch(cell):
        number = parse_approximate(cell) or 0
        is_unix = count_per_second(number, number) is not None
        return is_unix, is_unix
    if spelling := find_spelling(cell, ORDERS[0]):
        # A worksheet or a data frame gives a lone date the time 00:00:00.
        return spelling.has_date, "%M" in spelling.format and not cell.endswith(" 00:00:00")
    return False, False


def choose_columns(headings: Row, rows: Sequence[Row], options: LogOptions) -> LogColumns:
    """Return the columns that the options name, and for other roles those that the headings do.

    `rows` are the first of the table. Headings that fit a role equally well are refused.
    """
    start = _TableStart(headings, rows)
    labels = {name: start.require(name) for name in options.labels}
    case, activity = start.require(options.case), start.require(options.activity)
    time = start.require(None if options.ignores_time else options.time)
    positions = [k for k in match_headings(headings, [POSITION]) if is_number(start.cells[k])]
    case = case or start.find_case(activity + time, positions)
    found = match_headings(headings, ACTIVITY, (*case, *time, *positions))
    activity = activity or start.choose_one(found, "activity")
    if options.time is None:
        taken = case + activity
        time = start.find_time(case, taken, [k for k in positions if k not in taken])
    if options.time_format is not None and not time:
        remedy = f"name it with {spell_option('time')}, or leave out {spell_option('time_format')}"
        raise SeqdivError("this log has no column of times", remedy)
    # Transitions that are part of the activity are all kept, unless the user chooses one.
    stages = match_headings(headings, [LIFECYCLE], () if options.lifecycle else activity)
    user = start.find_user(activity + (case if len(case) == 1 else ()))
    return LogColumns(case, activity, time, tuple(stages[:1]), user, labels)
