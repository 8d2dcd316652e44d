"""The group and the unit of evidence to which each case belongs."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqdiv.api.cases import CaseSource
from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.io.logs.log import BLANK, CodedColumn, stack_columns
from seqdiv.results.comparison import CaseGroup
from seqdiv.runtime.arrays import Floats, Ints, compute_offsets

#: The cases, or else the users, that a group needs in order to be judged.
_LEAST_CASES, _LEAST_USERS = 8, 5


def group_by_source(sources: Sequence[CaseSource]) -> CodedColumn:
    """Return a group for each of two inputs, named by as little of its path as tells them apart."""
    files = [source.file or name for source, name in zip(sources, "AB", strict=True)]
    choices = [Path(file).name for file in files], files, ["A", "B"]
    names = next(names for names in choices if names[0] != names[1])
    return CodedColumn(np.repeat([0, 1], [source.cases for source in sources]), names)


def group_by_date(source: CaseSource, split: str | date | float) -> CodedColumn:
    """Return the cases that start before a date as one group, and the others as a second."""
    time = source.parse_time(split)
    is_after = source.settle(lambda times: source.find_starts(times) >= time)
    if is_after.all() or not is_after.any():
        starts = source.find_starts(source.times)
        first, last = (source.spell_time(t) or f"{t:g}" for t in (starts.min(), starts.max()))
        raise SeqdivError(
            f"no case starts {'before' if is_after.all() else 'at or after'} {split}",
            f"give {spell_option('split')} a time between {first} and {last}",
            file=source.file,
        )
    return CodedColumn(is_after.astype(np.int32), ["before", "after"])


def group_by_column(source: CaseSource, name: str, notes: list[str]) -> CodedColumn:
    """Return the groups of a column, and add to the `notes` if some cases have none.

    Groups that follow one another in time are put in that order, and any others by their names.
    """
    codes, values = source.log.labels[name].column
    if len(values) < 2:
        found = f"only the value {excerpt(values[0])}" if values else "no value"
        cause = f"the column {excerpt(name)} has {found}, which leaves nothing to compare"
        raise SeqdivError(cause, "choose a column with two values or more", file=source.file)
    if blank := int((codes == BLANK).sum()):
        notes.append(f"left out {quantify(blank, 'case')} with nothing in {excerpt(name)}")
    by_name = np.array(sorted(range(len(values)), key=lambda k: _make_sort_key(values[k])))

    def order_groups(times: Floats | None) -> Ints:
        starts = np.arange(len(codes), dtype=float) if times is None else source.find_starts(times)
        members = np.lexsort((starts, codes))[blank:]
        first = compute_offsets(np.bincount(codes[members]))
        early, late = (starts[members[first[:-1] + np.diff(first) * k // 10]] for k in (1, 9))
        by_time: Ints = np.argsort(early, kind="stable")
        return by_time if (late[by_time[:-1]] < early[by_time[1:]]).all() else by_name

    order = source.settle(order_groups)
    return CodedColumn(np.append(np.argsort(order), BLANK)[codes], [values[k] for k in order])


def _make_sort_key(name: str) -> tuple[list[str], str]:
    """Return a key by which v2 comes before v10, and "before" before "after"."""
    parts = re.split(r"([0-9]+)", name.casefold())
    is_baseline = parts[0] in ("before", "pre", "old", "control", "baseline")
    return ["" if is_baseline else "-", *(p.zfill(20) if p.isdigit() else p for p in parts)], name


class EvidenceUnits(NamedTuple):
    """The units of evidence, and how many of them each group has."""

    column: str | None  # or None if the units are the cases
    units: Ints | None  # of each case of the sources
    groups: list[CaseGroup]
    lines: tuple[str, ...] = ()  # that tell the report what became of a column of users

    @property
    def least(self) -> int:
        """The units that a group needs in order to be judged."""
        return _LEAST_CASES if self.column is None else _LEAST_USERS

    def select_units(self, cases: Ints) -> Ints | None:
        return None if self.units is None else self.units[cases]


def choose_evidence(
    sources: Sequence[CaseSource], unit: str | None, grouping: CodedColumn, cases: Ints
) -> EvidenceUnits:
    """Return the units of the column that was asked for, or else any users that the logs name.

    `cases` are those that have a step to be used. Users who were not asked for are passed over if
    they are too few for any test, or if they are themselves the groups.
    """
    codes, names = grouping.codes[cases], grouping.values
    sizes = np.bincount(grouping.codes[grouping.codes != BLANK], minlength=len(names)).tolist()
    used = np.bincount(codes, minlength=len(names)).tolist()
    alone = EvidenceUnits(
        None, None, [CaseGroup(*each) for each in zip(names, sizes, used, strict=True)]
    )
    columns = [unit or source.log.user or "" for source in sources]
    if not all(columns):
        return alone
    labels = (source.log.labels[name] for source, name in zip(sources, columns, strict=True))
    units, values = stack_columns([label.column for label in labels])
    units = np.where(units == BLANK, len(values) + np.arange(len(units)), units)
    if np.bincount(units[cases]).max(initial=0) <= 1:
        return alone
    pairs = np.unique(units[cases].astype(np.int64) * len(names) + codes)
    counts = np.bincount(pairs % len(names), minlength=len(names))
    name, total = excerpt(columns[0]), np.count_nonzero(np.bincount(units[cases]))
    if unit is None and (total < 2 * _LEAST_USERS or counts.max() == 1):
        line = f"Cases count as independent, so the verdict holds only for these values of {name}."
        return alone._replace(lines=(line,))
    groups = [CaseGroup(*each) for each in zip(names, sizes, counts.tolist(), strict=True)]
    line = f"The cases of one {name} count as one piece of evidence."
    return EvidenceUnits(columns[0], units, groups, (line,))
