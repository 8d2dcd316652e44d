"""Which columns of an event log hold its cases, its activities and its times."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.io.logs.options import JOINER, LogOptions
from seqdiv.io.logs.spellings import ORDERS, TimeSpelling, find_spelling
from seqdiv.io.numbers import is_number
from seqdiv.io.tables.header import split_heading
from seqdiv.io.tables.sheet import Row

#: Each role has patterns for a heading's words run together, from the surest pattern on.
_ID = "(id|ids|identifier|key|no|nr|num|number|uuid|ref|name)?"
_SESSION = f"(ga|user|web)?(session|visit|journey){_ID}"
_USER = f"(user|customer|visitor|client|member|account|person|player|distinct)(pseudo)?{_ID}"
_THING = "ticket|incident|order|claim|application|patient|request|issue|conversation|sequence"
_CASE = (
    f"(case|trace)(concept)?{_ID}",
    _SESSION,
    f"({_THING}|(process)?instance){_ID}|{_USER}",
    "id",
)
_ACTIVITY = (
    "activity(name|label|type)?|(event)?conceptname",
    "(event|action)(name|label)?",
    "(event|action)(type|id)(?<!eventid)|activity(id|code|en)",
    "(page|screen|task|step|touchpoint)(name|type|title|path)?|operation",
    "status|state|stage|url|path|channel",
)
_WHEN = "(time(stamp)?|date(time)?|ts)(utc|local|s|ms|micros|millis)?"
_TIME = (
    f"(event|activity|time)?{_WHEN}|when|eventat|(occurred|happened)at",
    f"(complete|completed|completion|end){_WHEN}|(completed|ended)at",
    f"(start|begin){_WHEN}|startedat",
    f"(created|logged|recorded)({_WHEN}|at|on)?",
)
#: These order the events of a log without times, if they hold numbers.
_POSITION = "(event|step|hit)?(step|seq|sequence|order|position|index|number|no|nr)(no|nr|number)?"
_LIFECYCLE = "(event)?lifecycle(transition)?|transition"
_SHOWN_HEADINGS = 12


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


def _fold(heading: str) -> str:
    """Return the words of a heading run together, without a unit or a remark in brackets."""
    return "".join(split_heading(re.sub(r"(?<=\S)\s*[(\[（].*", "", heading)))


def _match(headings: Row, patterns: Sequence[str], taken: Sequence[int] = ()) -> list[int]:
    """Return the columns that are not `taken` and fit the first of the patterns that any fits."""
    folded = {k: _fold(heading) for k, heading in enumerate(headings) if k not in taken}
    fitting = ([k for k, text in folded.items() if re.fullmatch(p, text)] for p in patterns)
    return next(filter(None, fitting), [])


def has_log_headings(headings: Row, has_times: bool) -> bool:
    """Tell whether columns are named as a case and an activity.

    Headings that other tables have too, such as "id" and "status", count only beside times.
    """
    usable = slice(None if has_times else -1)
    return bool(_match(headings, _CASE[usable]) and _match(headings, _ACTIVITY[usable]))


def has_time_column(headings: Row, first: Row = ()) -> bool:
    """Tell whether a column is named as the time of an event, or has a date in the `first` row."""
    return bool(_match(headings, _TIME)) or any(map(_find_date_spelling, first))


def _find_date_spelling(cell: str) -> TimeSpelling | None:
    """Return the spelling of a cell that is a time by its look, which a bare number never is."""
    return None if is_number(cell) else find_spelling(cell, ORDERS[0])


def is_session_heading(heading: str) -> bool:
    """Tell whether a heading names sessions, which a site may number from 1 for each user."""
    return bool(_match((heading,), [_SESSION]))


def look_up_columns(headings: Row, name: str) -> tuple[int, ...]:
    """Return the columns that a user's name stands for, or none if the table lacks one.

    A name is a heading, in any case and spacing, a number from 1, or several of those joined by +.
    """
    for spell in str, str.casefold, _fold:
        found = [k for k, heading in enumerate(headings) if spell(heading) == spell(name)]
        if len(found) > 1 and spell(name):
            cause = f"{len(found)} columns are headed {excerpt(name)}"
            raise SeqdivError(cause, f"give the number of one, such as {found[0] + 1}")
        if found and spell(name):
            return (found[0],)
    if name.isdecimal():
        return (int(name) - 1,) if 1 <= int(name) <= len(headings) else ()
    names = name.split(JOINER) if JOINER in name else []
    parts = [look_up_columns(headings, part.strip()) for part in names]
    return tuple(k for [k] in parts) if all(parts) else ()


def choose_columns(headings: Row, rows: Sequence[Row], options: LogOptions) -> LogColumns:
    """Return the columns that the options name, and for other roles those that the headings do.

    `rows` are the first of the table. Headings that fit a role equally well are refused.
    """
    labels = {name: _require(headings, name) for name in options.labels}
    case, activity, time = (
        () if name is None else _require(headings, name)
        for name in (options.case, options.activity, None if options.ignores_time else options.time)
    )
    case = case or _choose_one(headings, _match(headings, _CASE, activity + time), "case")
    cells = [next((r[k] for r in rows if k < len(r) and r[k]), "") for k in range(len(headings))]
    positions = [k for k in _match(headings, [_POSITION], case + activity) if is_number(cells[k])]
    taken = (*case, *time, *positions)
    activity = activity or _choose_one(headings, _match(headings, _ACTIVITY, taken), "activity")
    if options.time is None:
        time = _find_time(headings, cells, case + activity, positions)
    if options.time_format is not None and not time:
        remedy = f"name it with {spell_option('time')}, or leave out {spell_option('time_format')}"
        raise SeqdivError("this log has no column of times", remedy)
    # Transitions that are part of the activity are all kept, unless the user chooses one.
    lifecycle = tuple(_match(headings, [_LIFECYCLE], () if options.lifecycle else activity)[:1])
    user = tuple(_match(headings, [_USER], activity)[:1])
    return LogColumns(case, activity, time, lifecycle, () if user == case else user, labels)


def _list_headings(headings: Sequence[str]) -> str:
    """Return the first headings of a table, for a message."""
    shown = [excerpt(heading, 30) for heading in headings if heading]
    return ", ".join(shown[:_SHOWN_HEADINGS] + ["…"] * (len(shown) > _SHOWN_HEADINGS)) or "none"


def _require(headings: Row, name: str) -> tuple[int, ...]:
    """Return the columns that a user's name stands for, or refuse it."""
    if found := look_up_columns(headings, name):
        return found
    cause = f"this log has no column {excerpt(name)}"
    raise SeqdivError(cause, f"give one of its own ({_list_headings(headings)})")


def _choose_one(headings: Row, found: Sequence[int], role: str) -> tuple[int, ...]:
    """Return the one column that was found for a role, or ask for it."""
    if len(found) == 1:
        return (found[0],)
    if found:
        cause = f"the {role} may be in any of {_list_headings([headings[k] for k in found])}"
        raise SeqdivError(cause, f"choose with {spell_option(role)}")
    raise SeqdivError(
        f"no heading of this log names the {role} of an event",
        f"name its column with {spell_option(role)} (it has {_list_headings(headings)})",
    )


def _find_time(
    headings: Row, cells: Sequence[str], taken: Sequence[int], positions: list[int]
) -> tuple[int, ...]:
    """Return the column of times, or one of dates and one of times of day, or none.

    Without a usual heading, it is the column whose first cell is a date, or else the one among the
    `positions`, which number the events.
    """
    times = {k: found for k, cell in enumerate(cells) if (found := _find_date_spelling(cell))}
    found = _match(headings, _TIME, taken) or [k for k in times if k not in taken] or positions
    dates = [k for k in found if k not in times or times[k].has_date]
    of_day = [k for k in found if k in times and not times[k].has_date]
    precise = [k for k in dates if k not in times or "%M" in times[k].format]
    if len(precise) == 1 and not of_day:
        return (precise[0],)
    if len(dates) == len(of_day) == 1:
        return dates[0], of_day[0]
    return _choose_one(headings, found, "time") if found else ()
