"""Dealing the cases to the groups at random, as they would fall if the groups did not differ.

Cases that stand alone are simply shuffled. Where a user has several, those are alike, so the user
is the *unit* that is dealt: each user takes over the groups of another user's cases, in their order
of time but from a random point on, going round. This keeps all that makes chance larger than it is
for single cases: who owns which cases, and how a user's cases crowd into one group or one week.

If every user is in one group, that is a shuffle of whole users. Otherwise a user's pattern depends
on how many cases the user has, so users trade only with others of about their own number.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from seqdiv.runtime import progress
from seqdiv.runtime.arrays import Floats, Ints, compute_offsets, expand_row_indices
from seqdiv.runtime.jit import kernel
from seqdiv.runtime.parallel import Workers, map_chunks
from seqdiv.twosample.steps import MOST_LABELS, number_keys

_Shared = TypeVar("_Shared")

#: Users trade in blocks of about this many, in which none has more than twice the cases of another.
_BLOCK_UNITS, _BLOCK_RATIO = 20, 2
#: About the number of simple operations in a chunk of draws, and the most draws in one.
_CHUNK_WORK, _CHUNK_DRAWS = 50_000_000, 50


class UnitGrouping(NamedTuple):
    """Unit j has the cases members[first[j]:first[j + 1]]. Units with few cases come first."""

    first: Ints
    members: Ints

    @classmethod
    def of(cls, units: Ints | None, cases: int) -> "UnitGrouping":
        """Group the cases by their units, or without any make each a unit of its own."""
        if units is None:
            return cls(np.arange(cases + 1), np.arange(cases))
        units = number_keys(units)[0]
        sizes = np.bincount(units)
        return cls(compute_offsets(np.sort(sizes)), np.lexsort((units, sizes[units])))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.first)

    def measure_crowding(self, labels: Ints) -> float:
        """Return how alike the groups of a unit's cases are: 0 if by chance, and 1 if the same."""
        sizes = self.sizes.astype(np.float64)
        if not (pairs := sizes @ (sizes - 1)):
            return 0.0
        unit = np.repeat(np.arange(len(sizes)), self.sizes)
        together = np.unique(unit * MOST_LABELS + labels[self.members], return_counts=True)[1]
        shares = np.bincount(labels) / len(labels)
        same, chance = together @ (together - 1.0) / pairs, shares @ shares
        return float(np.clip((same - chance) / (1 - chance), 0, 1)) if chance < 1 else 1.0


class Dealer:
    """It draws new labels for the cases, and weights for a bootstrap of the units."""

    def __init__(self, labels: Ints, units: UnitGrouping) -> None:
        self.labels, self.units = labels.astype(np.uint8), units
        self._patterns, sizes = self.labels[units.members], units.sizes
        self.unit_of_case = np.empty(len(labels), np.int32)
        self.unit_of_case[units.members] = expand_row_indices(units.first)
        self._has_units = len(sizes) < len(labels)
        self._block_ends = np.full(len(sizes), len(sizes))
        if self._has_units and units.measure_crowding(labels) < 1:
            lo = 0
            for hi in (np.flatnonzero(np.diff(sizes)) + 1).tolist():
                if hi - lo >= _BLOCK_UNITS or sizes[hi] > _BLOCK_RATIO * sizes[lo]:
                    self._block_ends[lo:hi], lo = hi, hi

    def shuffle(self, rng: np.random.Generator) -> Ints:
        """Return a group for each case."""
        if not self._has_units:
            return rng.permutation(self.labels)
        labels, units = np.empty_like(self.labels), len(self._block_ends)
        donors, uniforms = np.arange(units), rng.random((units, 2))
        _trade_patterns(*self.units, self._patterns, self._block_ends, donors, uniforms, labels)
        return labels

    def resample(self, rng: np.random.Generator) -> Floats:
        """Return a weight for each case. Each unit counts twice or not at all, as a coin falls."""
        weights: Floats = 2.0 * rng.integers(0, 2, len(self._block_ends), bool)
        return weights[self.unit_of_case] if self._has_units else weights


@kernel
def _trade_patterns(
    first: Ints,
    members: Ints,
    patterns: Ints,
    block_ends: Ints,
    donors: Ints,
    uniforms: Floats,
    labels: Ints,
) -> None:
    """Give each unit the pattern of a donor of its block, turned and stretched to its own size."""
    for unit in range(len(donors)):
        other = unit + int(uniforms[unit, 0] * (block_ends[unit] - unit))  # Fisher and Yates
        donor, donors[other] = donors[other], donors[unit]
        size, donated = first[unit + 1] - first[unit], first[donor + 1] - first[donor]
        turn, stretch = uniforms[unit, 1] * donated, donated / size
        for k in range(size):
            slot = int(turn + k * stretch)
            slot -= donated * (slot >= donated)
            labels[members[first[unit] + k]] = patterns[first[donor] + min(slot, donated - 1)]


class RandomWork(NamedTuple):
    """Where random work runs, and what seeds it. Each `branch` has its own random numbers."""

    seed: tuple[int, ...]
    workers: Workers

    def branch(self, *key: int) -> "RandomWork":
        """Return the source of an independent job."""
        return self._replace(seed=(*self.seed, len(key), *key))

    def draw(
        self,
        function: Callable[[_Shared, np.random.Generator], Floats],
        shared: _Shared,
        count: int,
        work: float,
        label: str,
    ) -> Iterator[Floats]:
        """Yield the results of `count` calls in a few arrays, with a row for each call.

        `work` is about the number of simple operations in one call, and `label` names the job.
        """
        size = int(np.clip(_CHUNK_WORK / work, 1, _CHUNK_DRAWS))
        chunks = (((*self.seed, done), min(size, count - done)) for done in range(0, count, size))
        with progress.track(label, count) as advance:
            for rows in map_chunks(_draw_chunk, (function, shared), chunks, self.workers):
                yield rows
                advance(len(rows))


def _draw_chunk(
    job: tuple[Callable[[_Shared, np.random.Generator], Floats], _Shared],
    chunk: tuple[tuple[int, ...], int],
) -> Floats:
    """Call the function of a job as often as a chunk says, with the chunk's random numbers."""
    (function, shared), (seed, count) = job, chunk
    rng = np.random.default_rng(seed)
    return np.array([function(shared, rng) for _ in range(count)])
