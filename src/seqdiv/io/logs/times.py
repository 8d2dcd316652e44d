"""The times in a column of a table: dates in any usual spelling, or numbers."""

import re
from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.io.logs.database import EventTable
from seqdiv.io.logs.log import Clock
from seqdiv.io.logs.options import NO_TIME
from seqdiv.io.logs.spellings import (
    COMPACT_DATE,
    ORDERS,
    TimeSpelling,
    count_per_second,
    find_spelling,
    find_zone,
)
from seqdiv.runtime.arrays import Floats, Ints

_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_DAY = 86_400
#: 1970 as a spreadsheet's number of days.
_SERIAL_EPOCH = 25_569
#: strptime takes the 26 of 01/05/26 for a year before this, the year 1000.
_ANTIQUITY = -30_610_224_000
#: The rows that are looked at for new spellings, and the most spellings that a column may have.
_SAMPLED, _MOST_SPELLINGS = 100, 60


class TimeColumn(NamedTuple):
    """The column or columns of a table that hold the times, and the rows that need one."""

    table: EventTable
    columns: Sequence[int]
    heading: str
    rows: Ints

    def sample(self, places: Ints | range) -> list[str]:
        """Return the texts of a few of these places among the rows, from the first on."""
        spread = np.array(places[:: max(1, len(places) // _SAMPLED)], np.int64)
        return self.table.get_texts(self.columns, self.rows[spread])

    def select(self, times: Floats) -> Floats:
        """Return those of the table's times that belong to these rows."""
        return times if len(times) == len(self.rows) else times[self.rows]

    def parse(self, spellings: Sequence[TimeSpelling]) -> Floats:
        """Return the seconds since 1970 of each row, or NaN where no spelling fits."""
        formats = [
            (each.format, (each.zone or UTC).utcoffset(None).total_seconds())
            for each in sorted(spellings, key=lambda each: "%y" not in each.format)
        ]
        times = self.select(self.table.parse_times(self.columns, formats))
        times[times < _ANTIQUITY] = np.nan
        return times

    def refuse(self, place: int, cause: str, remedy: str) -> SeqdivError:
        """Return an error at a row, whose text stands for the {} of the `cause`."""
        [text] = self.sample(range(place, place + 1))
        line = int(self.table.find_lines(self.rows[[place]])[0])
        if not text:
            return SeqdivError(
                f"this event has no time in {excerpt(self.heading)}",
                f"give it one, or give {spell_option('time', NO_TIME)} to keep the file's order",
                line,
            )
        return SeqdivError(cause.format(excerpt(text)), remedy, line)


def read_clock(column: TimeColumn, time_format: str | None) -> Clock:
    """Return the times of a column, by the user's format or else as they are spelled."""
    texts = column.sample(range(len(column.rows)))
    if time_format is not None:
        spelling = TimeSpelling(time_format, "%y" in time_format.lower() or "%c" in time_format)
        times = _check_complete(column, column.parse([spelling]), time_format)
        return Clock(
            [times], spelling.has_date, find_zone(texts[0]) if spelling.has_offset else None
        )
    if _NUMBER.fullmatch(texts[0]) and not all(map(COMPACT_DATE.fullmatch, filter(None, texts))):
        return _read_numbers(column)
    return _read_dates(column, texts)


def _check_complete(column: TimeColumn, times: Floats, time_format: str | None = None) -> Floats:
    """Return the times, unless one could not be read."""
    if not len(unread := np.flatnonzero(~np.isfinite(times))):
        return times
    if time_format is None:
        remedy = (
            f"correct it, or give its spelling, as in {spell_option('time_format', '%d/%m/%Y')}"
        )
    else:
        remedy = f"correct it, or give another {spell_option('time_format')} than {time_format!r}"
    raise column.refuse(int(unread[0]), "cannot read the time {}", remedy)


def _read_numbers(column: TimeColumn) -> Clock:
    """Return times that are numbers: Unix times, a spreadsheet's days, or else only an order."""
    numbers = _check_complete(column, column.select(column.table.parse_numbers(column.columns)))
    ends = np.array([numbers.min(), numbers.max()])
    if per_second := count_per_second(*ends):
        return Clock([numbers / per_second], has_dates=True)
    is_serial = count_per_second(*(ends - _SERIAL_EPOCH) * _DAY) == 1
    if is_serial and ("date" in column.heading.lower() or (numbers % 1).any()):
        return Clock([np.round((numbers - _SERIAL_EPOCH) * _DAY, 3)], has_dates=True)
    return Clock([numbers], has_dates=False)


def _read_dates(column: TimeColumn, texts: list[str]) -> Clock:
    """Return dates in each order of day, month and year that reads them all."""
    parsed: dict[tuple[TimeSpelling, ...], Floats] = {}
    attempts = dict(_learn_spellings(column, texts, order, parsed) for order in ORDERS)
    _check_complete(column, max(attempts.values(), key=lambda times: np.isfinite(times).sum()))
    whole = {key: times for key, times in attempts.items() if np.isfinite(times).all()}
    if len(whole) > 1:  # a log has more days than years, which tells 26/05/13 from 13/05/26
        years = {key: _count_years(times) for key, times in whole.items()}
        whole = {key: times for key, times in whole.items() if years[key] == min(years.values())}
    (spellings, times), *rivals = whole.items()
    _check_alike(column, spellings)
    clock = Clock([times], spellings[0].has_date, find_zone(texts[0]))
    rivals = [(key, other) for key, other in rivals if (other != times).any()]
    if not rivals:
        return clock
    choices = (spell_option("time_format", key[0].format) for key, _ in [(spellings, 0), *rivals])
    refusal = column.refuse(
        int(np.flatnonzero(rivals[0][1] != times)[0]),
        "the date {} may have its day or its month first, and the result depends on which",
        f"give {' or '.join(choices)}",
    )
    return clock._replace(readings=[times, *(other for _, other in rivals)], refusal=refusal)


def _learn_spellings(
    column: TimeColumn, texts: list[str], order: str, parsed: dict[tuple[TimeSpelling, ...], Floats]
) -> tuple[tuple[TimeSpelling, ...], Floats]:
    """Return the spellings of a column and its times, which are NaN where none fits.

    The spellings of the `texts` are tried on all rows, then those of some rows that failed, and so
    on. `parsed` keeps the results, since most dates are spelled the same in every `order`.
    """
    spellings: tuple[TimeSpelling, ...] = ()
    times = np.broadcast_to(np.nan, len(column.rows))
    while len(spellings) < _MOST_SPELLINGS:
        found = filter(None, (find_spelling(text, order) for text in texts))
        if (more := tuple(dict.fromkeys([*spellings, *found]))) == spellings:
            break
        spellings = more
        if spellings not in parsed:
            parsed[spellings] = column.parse(spellings)
        times = parsed[spellings]
        texts = column.sample(np.flatnonzero(np.isnan(times)))
    return spellings, times


def _count_years(times: Floats) -> int:
    """Count the calendar years in which there are times."""
    return len(np.unique(times.astype("datetime64[s]").astype("datetime64[Y]")))


def _check_alike(column: TimeColumn, spellings: Sequence[TimeSpelling]) -> None:
    """Refuse times that cannot be ordered, as only some have a date or only some an offset."""
    lacking = {
        "date": [each for each in spellings if not each.has_date],
        "offset from UTC": [each for each in spellings if not each.has_offset],
    }
    if all(each.zone == UTC for each in spellings if each.has_offset):
        del lacking["offset from UTC"]
    for what, bare in lacking.items():
        if 0 < len(bare) < len(spellings):
            place = int(np.flatnonzero(np.isfinite(column.parse(bare)))[0])
            cause = f"the time {{}} has no {what}, though others have"
            raise column.refuse(place, cause, "write all times alike")
