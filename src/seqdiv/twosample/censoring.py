"""The steps that say nothing about a process, because an export cut cases off at its two ends.

A case that is under way when the export ends seems to stop, and one that was under way when it
began seems to open in the middle. Both can happen only within a *margin* of an end, which is longer
than nearly every gap between two events of a case. Near the end, moves are left out along with the
stops. Which steps go then depends only on when they start, and not on where they lead, so the
probabilities of a Markov chain are not biased.

Most processes remember more than a chain, and go differently early and late in a case. So parts of
cases must not be set against whole ones. Where that would happen, and the activities at an end show
that it is cut, the *edge cases* there are left out altogether.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets, expand_row_indices

_GAP_QUANTILE = 0.99
#: A margin is at most this share of the log's span, or the second if its end is seen to be cut.
_WIDEST, _WIDEST_IF_CUT = 0.1, 0.25
#: A case is an edge case unless it has had the time in which this share of all steps start.
_AGE_QUANTILE = 0.97
#: If that is more than this share of the span, all cases are followed for that share only.
_LONGEST_AGE = 0.3
#: The standard deviations by which a chi-square must pass its mean.
_BEYOND_CHANCE = 4


class Censoring(NamedTuple):
    """What is known of each case. A case of n events has n + 1 steps, the last being its stop."""

    opens_early: Bools  # whether it is first seen within the margin, and may have begun before
    known_steps: Ints  # how many of its steps start before the margin at the end
    even_steps: Ints  # how many are used if no case may be seen for less time than another
    margin: float = 0.0  # the wider of the two, in the unit of the times
    is_even: bool = False

    @classmethod
    def of(cls, strings: Strings, times: Floats | None) -> "Censoring":
        """Return the censoring of cases whose events have these times, in order within each."""
        lengths = strings.lengths
        opens_early, filled = np.zeros(len(lengths), bool), np.flatnonzero(lengths)
        heads, tails = strings.first[filled], strings.first[filled + 1] - 1
        # If most cases start at one instant, each counts its own time from 0.
        if times is None or 2 * (times[heads] == times.min()).sum() > len(filled):
            return cls(opens_early, lengths + 1, lengths + 1)
        starts, earliest, latest = times[heads], float(times.min()), float(times.max())
        span, gaps = latest - earliest, np.delete(np.diff(times), tails[:-1])
        needed = choose_margin(gaps, span)
        margin, wide = min(needed, _WIDEST * span), min(needed, _WIDEST_IF_CUT * span)
        is_cut_first = _differ_beyond_chance(strings.events[heads], starts < earliest + margin)
        is_cut_last = _differ_beyond_chance(strings.events[tails], times[tails] > latest - margin)
        is_cut_last &= bool(starts.max() > latest - margin)  # or else the last cases were awaited
        margins = [wide if is_cut else margin for is_cut in (is_cut_first, is_cut_last)]
        opens_early[filled], horizon = starts < earliest + margins[0], latest - margins[1]
        known = even = _count_steps_until(strings, times <= horizon)
        if is_cut_last:
            ages = times - np.repeat(starts, lengths[filled])
            is_whole = ~opens_early[expand_row_indices(strings.first)]
            age = float(np.quantile(ages[is_whole] if is_whole.any() else ages, _AGE_QUANTILE))
            if age > _LONGEST_AGE * span:
                age = _LONGEST_AGE * span
                even = _count_steps_until(strings, ages <= age)
            even = even.copy()
            even[filled[starts + age > horizon]] = 0
        return cls(opens_early, known, even * ~(opens_early & is_cut_first), max(margins))

    @classmethod
    def stack(cls, parts: Sequence["Censoring"]) -> "Censoring":
        """Return the censoring of the cases of one log after those of another."""
        opens_early, known, even = (np.concatenate([part[k] for part in parts]) for k in range(3))
        return cls(opens_early, known, even)

    def select(self, cases: Ints) -> "Censoring":
        """Return the censoring of these cases."""
        opens_early, known = self.opens_early[cases], self.known_steps[cases]
        return Censoring(opens_early, known, self.even_steps[cases], self.margin, self.is_even)

    def is_uneven(self, labels: Ints) -> bool:
        """Tell whether some group has more than its share of the edge cases at either end."""
        is_edge = self.even_steps < self.known_steps
        ends = is_edge & self.opens_early, is_edge & ~self.opens_early
        return any(_differ_beyond_chance(labels, is_at_end) for is_at_end in ends)

    def even_out(self) -> "Censoring":
        """Return the censoring that leaves out the edge cases."""
        is_even = bool((self.even_steps < self.known_steps).any())
        return self._replace(known_steps=self.even_steps, is_even=is_even)

    @property
    def kept_steps(self) -> Ints:
        """How many steps of each case are used: the known ones, without a doubtful opening."""
        kept: Ints = self.known_steps - (self.opens_early & (self.known_steps > 0))
        return kept

    def count_left_out(self, strings: Strings) -> int:
        """Count the steps of these cases that are not used."""
        return int((strings.lengths + 1 - self.kept_steps).sum())


def _count_steps_until(strings: Strings, is_in_time: Bools) -> Ints:
    """Count the steps of each case that start with an event that is in time.

    The opening step starts with the first event, and every other with the event before it.
    """
    events = np.diff(compute_offsets(is_in_time)[strings.first])
    return np.where(events > 0, events + 1, strings.lengths == 0)


def choose_margin(gaps: Floats, span: float) -> float:
    """Return the margin that a log of this span needs, given the gaps within its cases.

    About Σ max(gap − margin, 0) / span cases are cut off at an end and yet not seen within the
    margin. In a large log the 99th percentile leaves many such, so it is widened to leave one.
    """
    if not len(gaps):
        return 0.0
    margin = float(np.quantile(gaps, _GAP_QUANTILE))
    longest = np.sort(gaps[gaps > margin])[::-1]
    # The margin m with Σ max(gap − m, 0) = span is the largest of these.
    margins = (np.cumsum(longest) - span) / np.arange(1, len(longest) + 1)
    return float(margins.max(initial=margin))


def _differ_beyond_chance(values: Ints, is_marked: Bools) -> bool:
    """Tell whether the marked items have other values than the rest, by Pearson's chi-square."""
    totals, share = np.bincount(values), is_marked.mean()
    if not 0 < share < 1:
        return False
    marked, is_seen = np.bincount(values[is_marked], minlength=len(totals)), totals > 0
    expected, freedom = share * totals[is_seen], is_seen.sum() - 1
    statistic = ((marked[is_seen] - expected) ** 2 / expected).sum() / (1 - share)
    return bool(freedom and statistic > freedom + _BEYOND_CHANCE * np.sqrt(2 * freedom))
