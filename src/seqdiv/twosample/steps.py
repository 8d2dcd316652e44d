"""The steps of some cases. A *step* is a context of one to three symbols, and the symbol after it.

Each position in a case has one step of each length, and its longest step tells the other two. So a
case is held as the numbers of its longest steps, which are called its *cells*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets, sum_by
from seqdiv.runtime.jit import kernel
from seqdiv.twosample.censoring import Censoring

#: The longest context.
DEPTH = 3
#: These come before the activities' own numbers. UNSEEN stands for what an export may have cut off.
STOP, START, UNSEEN, FIRST_ACTIVITY = range(4)
#: A case's label is a byte.
MOST_LABELS = 256
#: Keys up to this many, or up to their own number, are numbered by a table and not by sorting.
_DENSE_KEYS = 1 << 16


class StepTable(NamedTuple):
    """The distinct steps, of all lengths. Shorter ones have lower numbers, as their contexts do."""

    symbol: Ints
    context: Ints
    length: Ints  # of the context
    suffix: Ints  # the step without the oldest symbol of its context, or itself for length 1
    oldest: Ints  # that symbol
    of_cell: Ints  # a row for each cell, with its step of each length
    activities: Sequence[str]

    @property
    def contexts(self) -> int:
        return int(self.context.max(initial=-1)) + 1

    def find_shortest(self, steps: Ints | list[int]) -> Ints:
        """Return for each step the one with only the last symbol of its context."""
        shortest: Ints = self.suffix[self.suffix[steps]]
        return shortest

    def spell_context(self, step: int) -> list[int]:
        """Return the symbols of a step's context, from the oldest on."""
        rest = [] if self.length[step] == 1 else self.spell_context(int(self.suffix[step]))
        return [int(self.oldest[step]), *rest]

    def sum_by_context(self, counts: Floats) -> Floats:
        """Return for each step the sum of the `counts` of all steps with its context."""
        return sum_by(self.context, counts, self.contexts)[self.context]


class CaseSteps(NamedTuple):
    """Some cases as their cells, along with the table of steps and the cases' whole strings."""

    cells: Strings
    table: StepTable
    strings: Strings  # of activities, numbered from 0
    units: Ints | None  # of each case, if some users have several

    @property
    def cases(self) -> int:
        return len(self.cells.first) - 1

    def slice_cases(self, lo: int, hi: int) -> "CaseSteps":
        """Return the cases from `lo` up to `hi`."""
        units = None if self.units is None else self.units[lo:hi]
        cells, strings = self.cells.slice_strings(lo, hi), self.strings.slice_strings(lo, hi)
        return CaseSteps(cells, self.table, strings, units)

    def take_cases(self, cases: Ints) -> "CaseSteps":
        """Return the cases with these numbers."""
        units = None if self.units is None else self.units[cases]
        cells, strings = self.cells.take_strings(cases), self.strings.take_strings(cases)
        return CaseSteps(cells, self.table, strings, units)

    def count_steps(self, labels: Ints, groups: int, weights: Floats | None = None) -> Floats:
        """Return a row for each group, with how often its cases take each step."""
        weights = np.ones(self.cases) if weights is None else weights
        counts = count_cells(self.cells, labels, weights, (groups, len(self.table.of_cell)))
        steps, size = self.table.of_cell.ravel(), len(self.table.symbol)
        return np.array([sum_by(steps, np.repeat(row, DEPTH), size) for row in counts])


def number_steps(
    strings: Strings, activities: Sequence[str], censoring: Censoring, units: Ints | None = None
) -> CaseSteps:
    """Return the steps of these cases that the `censoring` leaves."""
    offsets, width = compute_offsets(censoring.kept_steps), len(activities) + FIRST_ACTIVITY
    # A step of length k is the pair of its oldest symbol and its suffix, and so is its context.
    cells: Ints = np.zeros(offsets[-1], np.int32)
    keys = np.empty(len(cells), np.int64)
    _pair_with_earlier(strings, censoring.opens_early, offsets, 0, width, cells, keys)
    cells, symbol = keys.astype(np.int32), np.arange(width)
    context: Ints = np.zeros(width, np.int64)
    levels, steps, contexts = list[tuple[Ints, ...]](), 0, 0
    for length in range(1, DEPTH + 1):
        _pair_with_earlier(strings, censoring.opens_early, offsets, length, width, cells, keys)
        cells, found = number_keys(keys)
        suffix, oldest = np.divmod(found, width)
        symbol, (context, distinct) = symbol[suffix], number_keys(context[suffix] * width + oldest)
        context = context.astype(np.int64)
        own = steps + np.arange(len(found))
        suffix = own if length == 1 else suffix + steps - len(levels[-1][0])
        levels.append((symbol, context + contexts, np.full(len(found), length), suffix, oldest))
        steps, contexts = steps + len(found), contexts + len(distinct)
    symbol, context, lengths, suffix, oldest = map(np.concatenate, zip(*levels, strict=True))
    of_cell = np.column_stack([suffix[suffix[own]], suffix[own], own])
    table = StepTable(symbol, context, lengths, suffix, oldest, of_cell, activities)
    return CaseSteps(Strings(offsets, cells), table, strings, units)


@kernel
def _pair_with_earlier(
    strings: Strings,
    opens_early: Bools,
    offsets: Ints,
    back: int,
    width: int,
    cells: Ints,
    keys: Ints,
) -> None:
    """Give each step the key of its cell so far and the symbol that is `back` places before it."""
    for case in range(len(opens_early)):
        events = strings.events[strings.first[case] : strings.first[case + 1]]
        for k in range(offsets[case], offsets[case + 1]):
            place = k - offsets[case] + opens_early[case] - back
            if place < 0:
                symbol = UNSEEN if opens_early[case] else START
            else:
                symbol = events[place] + FIRST_ACTIVITY if place < len(events) else STOP
            keys[k] = cells[k] * width + symbol


def number_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Return the rank of each key among the distinct ones, and those in order."""
    size = int(keys.max(initial=0)) + 1
    if size > max(_DENSE_KEYS, len(keys)):
        distinct, ranks = np.unique(keys, return_inverse=True)
        return ranks.astype(np.int32), distinct
    is_used = np.zeros(size, bool)
    is_used[keys] = True
    return (np.cumsum(is_used, dtype=np.int32) - 1)[keys], np.flatnonzero(is_used)


def count_cells(cells: Strings, labels: Ints, weights: Floats, shape: tuple[int, int]) -> Floats:
    """Return how often each group has each cell. Case i is in group labels[i], with a weight."""
    counts = np.zeros(shape)
    _add_cells(cells.first, cells.events, labels.astype(np.uint8, copy=False), weights, counts)
    return counts


@kernel
def _add_cells(first: Ints, cells: Ints, labels: Ints, weights: Floats, counts: Floats) -> None:
    for case in range(len(labels)):
        row, weight = counts[labels[case]], weights[case]
        for place in range(np.uint64(first[case]), np.uint64(first[case + 1])):
            row[np.uint32(cells[place])] += weight
