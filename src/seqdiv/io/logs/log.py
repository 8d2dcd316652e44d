"""An event log as its cases, each with its events in the order of time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timezone
from itertools import compress
from typing import NamedTuple

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.io.logs.options import ALL_TRANSITIONS, JOINER
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets, expand_row_indices

#: The code of an empty cell.
BLANK = -1
START, COMPLETE = "start", "complete"
_SHOWN_VALUES = 6


class CodedColumn(NamedTuple):
    """A column of texts, as an index into its distinct `values` for each row, or `BLANK`."""

    codes: Ints
    values: Sequence[str]

    def select(self, rows: Ints | Bools) -> "CodedColumn":
        """Return these rows, with only the values that they have."""
        codes = self.codes[rows]
        is_used = np.bincount(codes + 1, minlength=len(self.values) + 1)[1:] > 0
        if is_used.all():
            return CodedColumn(codes, self.values)
        recoded = np.append(np.cumsum(is_used, dtype=np.int32) - 1, np.int32(BLANK))
        return CodedColumn(recoded[codes], list(compress(self.values, is_used)))

    def rename(self, names: Sequence[str]) -> "CodedColumn":
        """Return the column with new names for its values. Equal names merge, and "" is blank."""
        values = [name for name in dict.fromkeys(names) if name]
        if len(values) == len(names):
            return CodedColumn(self.codes, values)
        index = {value: k for k, value in enumerate(values)}
        recoded = np.array([*(index.get(name, BLANK) for name in names), BLANK], np.int32)
        return CodedColumn(recoded[self.codes], values)

    def find(self, value: str) -> Bools:
        """Return which rows hold this value."""
        if value not in self.values:
            return np.zeros(len(self.codes), bool)
        found: Bools = self.codes == self.values.index(value)
        return found


def join_columns(columns: Sequence[CodedColumn]) -> CodedColumn:
    """Return the column of values such as "A+B". An empty cell adds nothing to its row's value."""
    joined, *others = columns
    for other in others:
        left, right = ["", *joined.values], ["", *other.values]
        pairs, codes = np.unique(
            (joined.codes + np.int64(1)) * len(right) + other.codes + 1, return_inverse=True
        )
        parts = (divmod(pair, len(right)) for pair in pairs.tolist())
        names = [JOINER.join(filter(None, [left[a], right[b]])) for a, b in parts]
        joined = CodedColumn(codes.astype(np.int32), names).rename(names)
    return joined


def stack_columns(columns: Sequence[CodedColumn]) -> CodedColumn:
    """Return the rows of one column after those of another, with the values in sorted order."""
    values = sorted({value for column in columns for value in column.values})
    index = {value: k for k, value in enumerate(values)}
    codes = (
        np.array([*map(index.get, each.values), BLANK], np.int32)[each.codes] for each in columns
    )
    return CodedColumn(np.concatenate(list(codes)), values)


class Clock(NamedTuple):
    """The time of each event, in every reading that the times allow."""

    #: Dates are seconds since 1970. There are several readings of dates such as 01/05/2026.
    readings: Sequence[Floats]
    has_dates: bool  # or else the times are plain numbers, or times of day
    zone: timezone | None = None  # of the first time, if the times have offsets
    refusal: SeqdivError | None = None  # to raise if the readings give different results

    def select(self, rows: Ints | Bools) -> "Clock":
        """Return the times of these rows."""
        return self._replace(readings=[times[rows] for times in self.readings])


@dataclass
class EventRows:
    """The events of a log in the order of its file. Each has a case and an activity."""

    case: CodedColumn  # its values are in the order of the file, and XES may repeat one
    lines: Ints  # on which each case begins
    activity: CodedColumn
    lifecycle: CodedColumn | None
    clock: Clock | None
    labels: dict[str, CodedColumn]
    user: str | None = None  # the label that holds each case's user, by its heading
    part: str = ""  # says which columns were read
    notes: list[str] = field(default_factory=list)


class Label(NamedTuple):
    """The first value that each case has in some column."""

    column: CodedColumn
    mixed: int  # how many cases have another value later


@dataclass(frozen=True)
class EventLog:
    """The cases of a log, in the order in which its file first names them."""

    strings: Strings  # of indices into the activities
    activities: Sequence[str]
    ids: Sequence[str]
    lines: Ints
    clock: Clock | None = None  # with a time for each event of the strings
    labels: dict[str, Label] = field(default_factory=dict)
    user: str | None = None
    part: str = ""
    notes: Sequence[str] = ()


def gather_cases(rows: EventRows, lifecycle: str | None) -> EventLog:
    """Return the cases of the events that the option `lifecycle` keeps, each ordered by time.

    A case that loses all its events is left out. One that never had any is an empty string.
    """
    notes, cases = list(rows.notes), len(rows.case.values)
    order: Ints = np.flatnonzero(_choose_events(rows, lifecycle, notes))
    order = order[np.argsort(rows.case.codes[order], kind="stable")]
    lengths = np.bincount(rows.case.codes[order], minlength=cases)
    kept = (lengths > 0) | (np.bincount(rows.case.codes, minlength=cases) == 0)
    first = compute_offsets(lengths[kept])
    if rows.clock:
        order, *others = (_sort_within_cases(first, order, t) for t in rows.clock.readings)
        if rows.clock.refusal and any((other != order).any() for other in others):
            raise rows.clock.refusal
    activity = rows.activity.select(order)
    return EventLog(
        strings=Strings(first, activity.codes),
        activities=activity.values,
        ids=list(compress(rows.case.values, kept)),
        lines=rows.lines[kept],
        clock=rows.clock.select(order) if rows.clock else None,
        labels={name: _label_cases(first, order, each) for name, each in rows.labels.items()},
        user=rows.user,
        part=rows.part,
        notes=notes,
    )


def _choose_events(rows: EventRows, wanted: str | None, notes: list[str]) -> Bools:
    """Return which events have the `wanted` transition, and add to the `notes` if any has not.

    By default that is "complete" if some events are starts, since each activity would count twice.
    """
    everything, wanted = np.ones(len(rows.case.codes), bool), wanted and wanted.lower()
    if wanted == ALL_TRANSITIONS:
        return everything
    column = rows.lifecycle or CodedColumn(np.empty(0, np.int32), [])
    column = column.rename([value.lower() for value in column.values])
    shown = ", ".join(map(excerpt, sorted(column.values)[:_SHOWN_VALUES]))
    if wanted and wanted not in column.values:
        raise SeqdivError(
            f"no event has the lifecycle transition {excerpt(wanted)}",
            f"give one of {shown}, or {ALL_TRANSITIONS}"
            if shown
            else f"leave out {spell_option('lifecycle')}",
        )
    if wanted:
        return np.isin(column.codes, [column.values.index(wanted), BLANK])
    if not {START, COMPLETE}.issubset(column.values):
        if len(column.values) > 1:
            notes.append(
                f"the events carry several lifecycle transitions ({shown}), and each event was "
                "counted as a symbol"
            )
        return everything
    is_kept = np.isin(column.codes, [column.values.index(COMPLETE), BLANK])
    notes.append(
        "the log has both starts and completions, so only the completions were read, without "
        f"{quantify(int((~is_kept).sum()), 'other event')}; "
        f"{spell_option('lifecycle', ALL_TRANSITIONS)} keeps each"
    )
    return is_kept


def _sort_within_cases(first: Ints, order: Ints, times: Floats) -> Ints:
    """Return the rows of each case by their `times`. Rows of one time keep their `order`."""
    case, times = expand_row_indices(first), times[order]
    is_unsorted = np.zeros(len(first) - 1, bool)
    is_unsorted[case[1:][(times[1:] < times[:-1]) & (case[1:] == case[:-1])]] = True
    places, order = np.flatnonzero(is_unsorted[case]), order.copy()
    order[places] = order[places[np.lexsort((times[places], case[places]))]]
    return order


def _label_cases(first: Ints, order: Ints, column: CodedColumn) -> Label:
    """Return the first value of each case that is not blank. `order` lists the cases' rows."""
    codes = column.codes[order]
    is_filled = codes != BLANK
    case, codes = expand_row_indices(first)[is_filled], codes[is_filled]
    is_first = np.diff(case, prepend=-1) > 0
    of_case = np.full(len(first) - 1, BLANK, np.int32)
    of_case[case[is_first]] = codes[is_first]
    mixed = len(np.unique(case[codes != of_case[case]]))
    return Label(CodedColumn(of_case, column.values).select(np.arange(len(of_case))), mixed)
