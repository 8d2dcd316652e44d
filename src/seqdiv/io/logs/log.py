"""An event log as its cases, each with its events in the order of time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timezone
from itertools import compress
from typing import NamedTuple

import numpy as np

from seqdiv import limits
from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.io.logs.options import ALL_TRANSITIONS, JOINER
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets, expand_row_indices
from seqdiv.runtime.jit import kernel

#: The code of an empty cell.
BLANK = -1
START, COMPLETE = "start", "complete"
_SHOWN_VALUES = 6
#: A case of more events than this is sorted by NumPy, whose call costs more than a short sort.
_SHORT_CASE = 100


class CodedColumn(NamedTuple):
    """A column of texts, as an index into its distinct `values` for each row, or `BLANK`."""

    codes: Ints
    values: Sequence[str]

    def select(self, rows: Ints | Bools) -> "CodedColumn":
        """Return these rows, with only the values that they have."""
        codes = self.codes if rows.dtype == bool and rows.all() else self.codes[rows]
        is_used = np.zeros(len(self.values) + 1, bool)
        is_used[codes] = True
        is_used = is_used[:BLANK]
        if is_used.all():
            return CodedColumn(codes, self.values)
        recoded = np.append(np.cumsum(is_used, dtype=np.int32) - 1, np.int32(BLANK))
        return CodedColumn(recoded[codes], list(compress(self.values, is_used)))

    def rename(self, names: Sequence[str]) -> "CodedColumn":
        """Return the column with new names for its values. Equal names merge, and "" is blank."""
        if names == self.values and "" not in names:
            return self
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
        joined = CodedColumn(codes.astype(np.int32), ()).rename(names)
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


def check_log_size(events: int) -> None:
    """Refuse a log of more events than the limit."""
    limits.check(events, limits.LOG_EVENTS, "events in this log", "give a part of it")


def gather_cases(rows: EventRows, lifecycle: str | None) -> EventLog:
    """Return the cases of the events that the option `lifecycle` keeps, each ordered by time.

    A case that loses all its events is left out. One that never had any is an empty string.
    """
    notes, cases = list(rows.notes), len(rows.case.values)
    is_chosen, case = _choose_events(rows, lifecycle, notes), rows.case.codes
    lengths, had_events = np.zeros(cases, np.int64), np.zeros(cases, bool)
    _count_rows(case, is_chosen, lengths, had_events)
    first, kept = compute_offsets(lengths), (lengths > 0) | ~had_events
    order: Ints = np.empty(first[-1], np.int32)
    _place_rows(case, is_chosen, first.copy(), order)
    first = compute_offsets(lengths[kept])
    if rows.clock:
        if _are_ties_backwards(first, order, rows, notes):
            order = _reverse_within_cases(first, order)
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


@kernel
def _count_rows(case: Ints, is_chosen: Bools, lengths: Ints, had_events: Bools) -> None:
    for row in range(len(case)):
        lengths[case[row]] += is_chosen[row]
        had_events[case[row]] = True


@kernel
def _place_rows(case: Ints, is_chosen: Bools, ends: Ints, order: Ints) -> None:
    """List the chosen rows case by case, by a counting sort. `ends` starts as each case's first."""
    for row in range(len(case)):
        if is_chosen[row]:
            order[ends[case[row]]] = row
            ends[case[row]] += 1


def _choose_events(rows: EventRows, wanted: str | None, notes: list[str]) -> Bools:
    """Return which events have the `wanted` transition, and add to the `notes` if any has not.

    By default that is "complete" if some events are starts, since each activity would count twice.
    An activity that never completes keeps its starts.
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
    completes = np.zeros(len(rows.activity.values), bool)
    completes[rows.activity.codes[is_kept]] = True
    if not completes.all():
        is_kept |= ~completes[rows.activity.codes] & column.find(START)
    notes.append(
        "the log has both starts and completions, so only the completions were read, without "
        f"{quantify(int((~is_kept).sum()), 'other event')}; "
        f"{spell_option('lifecycle', ALL_TRANSITIONS)} keeps each"
    )
    return is_kept


def _sort_within_cases(first: Ints, order: Ints, times: Floats) -> Ints:
    """Return the rows of each case by their `times`. Rows of one time keep their `order`."""
    order = order.copy()
    _sort_short_cases(first, order, times)
    for case in np.flatnonzero(np.diff(first) > _SHORT_CASE).tolist():
        rows = order[first[case] : first[case + 1]]
        rows[:] = rows[np.argsort(times[rows], kind="stable")]
    return order


@kernel
def _sort_short_cases(first: Ints, order: Ints, times: Floats) -> None:
    """Sort the rows of each short case by insertion."""
    for case in range(len(first) - 1):
        lo, hi = first[case], first[case + 1]
        for k in range(lo + 1, hi if hi - lo <= _SHORT_CASE else 0):
            row, place = order[k], k
            while place > lo and times[order[place - 1]] > times[row]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = row


def _are_ties_backwards(first: Ints, order: Ints, rows: EventRows, notes: list[str]) -> bool:
    """Tell whether rows run from new to old even among the events of one time, and note it.

    The rows may run so throughout the file, or only within each case. A spreadsheet keeps their
    ties as they were, and a database may reverse them. So each two tied activities are set against
    the order in which they come where their times differ.
    """
    times = rows.clock.readings[0] if rows.clock else np.empty(0)
    if not len(order):
        return False
    is_pair, own = np.diff(expand_row_indices(first)) == 0, times[order]
    is_tie = is_pair & (own[1:] == own[:-1])
    if not is_tie.any() or (is_pair & (own[1:] > own[:-1])).any():
        return False
    if (is_tie == is_pair).all() and (times[0] <= times[-1] or (np.diff(times) > 0).any()):
        return False  # no case has two times, and the file as a whole does not run backwards
    activity, size = rows.activity.codes[order].astype(np.int64), len(rows.activity.values)
    down, up = activity[:-1] * size + activity[1:], activity[1:] * size + activity[:-1]
    known = np.sort(up[is_pair & ~is_tie])  # the moves whose order the times show

    def count_known(moves: Ints) -> Ints:
        return np.searchsorted(known, moves, "right") - np.searchsorted(known, moves)

    votes = int(np.sign(count_known(up[is_tie]) - count_known(down[is_tie])).sum())
    ties = f"{quantify(int(is_tie.sum()), 'event')} at the time of a neighbour"
    if votes:
        way = "reversed" if votes > 0 else "kept"
        notes.append(f"the rows run from new to old; {way} the order of {ties}, to fit the others")
    else:
        notes.append(
            f"the rows run from new to old; kept the order of {ties}; "
            "reverse the rows if those run backwards too"
        )
    return votes > 0


def _reverse_within_cases(first: Ints, order: Ints) -> Ints:
    """Return the rows of each case from its last to its first."""
    case = expand_row_indices(first)
    return order[first[case] + first[case + 1] - 1 - np.arange(len(order))]


def _label_cases(first: Ints, order: Ints, column: CodedColumn) -> Label:
    """Return the first value of each case that is not blank. `order` lists the cases' rows."""
    of_case = np.full(len(first) - 1, BLANK, np.int32)
    mixed = _take_first_values(first, order, column.codes, of_case)
    return Label(CodedColumn(of_case, column.values).select(np.ones(len(of_case), bool)), mixed)


@kernel
def _take_first_values(first: Ints, order: Ints, codes: Ints, of_case: Ints) -> int:
    """Give each case its first code that is not blank, and count those that have another too."""
    mixed = 0
    for case in range(len(of_case)):
        is_mixed = False
        for row in order[first[case] : first[case + 1]]:
            if of_case[case] == BLANK:
                of_case[case] = codes[row]
            is_mixed |= codes[row] != BLANK and codes[row] != of_case[case]
        mixed += is_mixed
    return mixed
