"""The steps that say nothing about a process, because an export cut cases off at its two ends.

A case that is under way when the export ends seems to stop, and one that was under way when it
began seems to open in the middle. Both can happen only within a *margin* of an end, which is longer
than nearly every gap between two events of a case. Near the end, moves are left out along with the
stops. Which steps go then depends only on when they start, and not on where they lead, so the
probabilities of a Markov chain are not biased.

That is enough for groups that the ends touch alike. To set one stretch of time against another, the
censoring is *evened out*, by leaving out more wherever the log shows the need:

- Most processes remember more than a chain, and go differently early and late in a case. Parts of
  cases then differ from whole ones, so the *edge cases* at a cut end are left out altogether.
- An export of closed cases has only the long ones at its start, and only the short ones at its end.
  Those are edge cases too.
- After some activities the next event may come later than any margin. A stop after such an activity
  is *doubtful* wherever it is, and so is an opening at an activity that comes after such a gap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import (
    Bools,
    Ints,
)

#: The standard deviations by which a chi-square must pass its mean.
BEYOND_CHANCE = 3


@dataclass(frozen=True)
class Censoring:
    """What is known of each case. A case of n events has n + 1 steps, the last being its stop."""

    opens_early: Bools  # whether it is first seen within the margin, and may have begun before
    is_late: Bools  # whether it starts too near the end to have run its course
    known_steps: Ints  # how many of its steps start before the margin at the end
    even_steps: Ints  # how many are used once the censoring is evened out
    margin: float = 0.0  # the wider of the two, in the unit of the times
    strays: int = 0  # events that lie far outside the time of all others
    doubtful_firsts: tuple[int, ...] = ()  # activities
    doubtful_lasts: tuple[int, ...] = ()
    is_even: bool = False

    @classmethod
    def stack(cls, parts: Sequence["Censoring"]) -> "Censoring":
        """Return the censoring of the cases of one log after those of another."""
        arrays = zip(*(part.list_arrays() for part in parts), strict=True)
        return parts[0].with_arrays([np.concatenate(each) for each in arrays])

    def list_arrays(self) -> list[np.ndarray]:
        """Return the fields that have a value for each case."""
        return [self.opens_early, self.is_late, self.known_steps, self.even_steps]

    def with_arrays(self, arrays: Sequence[np.ndarray]) -> "Censoring":
        """Return this censoring with other values for those fields."""
        early, late, known, even = arrays
        return replace(self, opens_early=early, is_late=late, known_steps=known, even_steps=even)

    def select(self, cases: Ints) -> "Censoring":
        """Return the censoring of these cases."""
        return self.with_arrays([each[cases] for each in self.list_arrays()])

    def is_uneven(self, labels: Ints) -> bool:
        """Tell whether some group has more than its share of the cases at either end."""
        ends = self.opens_early | ((self.even_steps == 0) & ~self.is_late), self.is_late
        return any(measure_difference(labels, each) > BEYOND_CHANCE for each in ends)

    def even_out(
        self, strings: Strings, firsts: Sequence[int], lasts: Sequence[int]
    ) -> "Censoring":
        """Leave out the edge cases, and the openings and stops at these doubtful activities."""
        lengths, events = strings.lengths, np.append(strings.events, -1)
        opens = np.isin(events[strings.first[:-1]], firsts) & (lengths > 0)
        stops = np.isin(events[strings.first[1:] - 1], lasts) & (lengths > 0)
        known = np.where(stops, np.minimum(self.even_steps, lengths), self.even_steps)
        is_even = bool((opens & ~self.opens_early).any() or (known < self.known_steps).any())
        return replace(
            self, opens_early=self.opens_early | opens, known_steps=known, is_even=is_even
        )

    @property
    def kept_steps(self) -> Ints:
        """How many steps of each case are used: the known ones, without a doubtful opening."""
        kept: Ints = self.known_steps - (self.opens_early & (self.known_steps > 0))
        return kept

    def count_left_out(self, strings: Strings) -> int:
        """Count the steps of these cases that are not used."""
        return int((strings.lengths + 1 - self.kept_steps).sum())


def measure_difference(values: Ints, is_marked: Bools, strata: Ints | None = None) -> float:
    """Return how far the values of the marked items are from those of the rest, as a z-score.

    That is Pearson's chi-square, within any `strata`, less its mean and over its deviation.
    """
    strata = np.zeros(len(values), np.int64) if strata is None else strata
    totals, marked = np.bincount(values), np.bincount(values, is_marked)
    stratum = np.zeros(len(totals), np.int64)
    stratum[values] = strata
    share = np.bincount(strata, is_marked)[stratum] / np.maximum(np.bincount(strata), 1)[stratum]
    is_used = (totals > 0) & (share > 0) & (share < 1)
    freedom = int(is_used.sum()) - len(np.unique(stratum[is_used]))
    if not freedom:
        return 0.0
    expected, rest = (share * totals)[is_used], 1 - share[is_used]
    statistic = ((marked[is_used] - expected) ** 2 / (expected * rest)).sum()
    return float((statistic - freedom) / np.sqrt(2 * freedom))
