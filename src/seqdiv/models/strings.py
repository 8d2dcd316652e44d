"""A batch of strings, as flat arrays of events."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.models.machine import STOP
from seqdiv.runtime.arrays import Floats, Ints, entries, offsets, row_of, sum_by

_BATCH = 1 << 15
_NUMBERS_PER_BLOCK = 1 << 20


class Strings(NamedTuple):
    """String i is events[first[i]:first[i + 1]], without its stop."""

    first: Ints
    events: Ints

    @classmethod
    def of(cls, strings: Sequence[Sequence[int] | Ints]) -> "Strings":
        events = np.concatenate([np.empty(0), *strings]).astype(np.int32)
        return cls(offsets([len(string) for string in strings]), events)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.first)

    def each(self) -> Iterator[Ints]:
        return (self.events[lo:hi] for lo, hi in zip(self.first, self.first[1:], strict=False))

    def part(self, lo: int, hi: int) -> "Strings":
        first = self.first[lo : hi + 1]
        return Strings(first - first[0], self.events[first[0] : first[-1]])

    def picked(self, strings: Ints) -> "Strings":
        return Strings(offsets(self.lengths[strings]), self.events[entries(self.first, strings)])

    def totals(self, values: Callable[["Strings"], Floats], extra: int = 0) -> Floats:
        """Each string's sum of `values`, which has one an event, and `extra` more a string."""
        parts = (self.part(lo, lo + _BATCH) for lo in range(0, len(self.first) - 1, _BATCH))
        sums = (
            sum_by(row_of(offsets(part.lengths + extra)), values(part), len(part.first) - 1)
            for part in parts
        )
        return np.concatenate([np.empty(0), *sums])

    def renamed(self, events: Ints) -> "Strings":
        return Strings(self.first, events[self.events])


class Prefixes(NamedTuple):
    """A tree of prefixes. A root is its own parent."""

    parent: Ints
    event: Ints  # that leads from the parent

    def events_to(self, node: int) -> list[int]:
        events = []
        while self.parent[node] != node:
            events.append(int(self.event[node]))
            node = self.parent[node]
        return events[::-1]


def positions(strings: Strings) -> tuple[Ints, Ints]:
    """The rows of each string among those of all prefixes, and the event that follows each row."""
    return strings.first + np.arange(len(strings.first)), np.insert(
        strings.events, strings.first[1:], STOP
    )


def block_sums(strings: Strings, values: Floats, count: int, stops: bool) -> Floats:
    """A row of `count` sums for each string, from a value at each of its positions.

    Of n events, event k is in the block ⌊k·count/n⌋. Without `stops` the last value is left out.
    """
    first, events = positions(strings)[0], strings.lengths + stops
    string = row_of(first).astype(np.int64)
    place = np.arange(len(values)) - first[string]
    scored = np.flatnonzero(place < events[string])
    string = string[scored]
    block = (string * count + place[scored] * count // events[string]).astype(np.int64)
    return sum_by(block, values[scored], len(events) * count).reshape(-1, count)


def blocks(strings: Strings, columns: int, skip: int = 0) -> Iterator[Strings]:
    """Runs of strings whose predictions take about a million numbers, if each has `skip` fewer."""
    count, lo = len(strings.first) - 1, 0
    rows = strings.first + np.arange(count + 1) * (1 - skip)
    while lo < count:
        full = int(np.searchsorted(rows, rows[lo] + _NUMBERS_PER_BLOCK // columns))
        hi = min(count, max(lo + 1, full))
        yield strings.part(lo, hi)
        lo = hi
