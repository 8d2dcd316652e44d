"""The steps that say nothing about a process, because an export cut cases off at its two ends.

A case that is under way when the export ends seems to stop, and one that was under way when it
began seems to open in the middle. Both can happen only within a *margin* of an end, which is longer
than nearly every gap between two events of a case. Near the end, moves are left out along with the
stops. Which steps go then depends only on when they start, and not on where they lead, so the
probabilities of the rest are not biased.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, Floats, Ints, expand_row_indices

_GAP_QUANTILE = 0.99
#: The margin is at most this share of the log's span.
_WIDEST = 0.1


class Censoring(NamedTuple):
    """What is known of each case. A case of n events has n + 1 steps, the last being its stop."""

    opens_early: Bools  # whether it is first seen within the margin, and may have begun before
    known_steps: Ints  # how many of its steps start before the margin at the end
    margin: float = 0.0  # in the unit of the times

    @classmethod
    def of(cls, strings: Strings, times: Floats | None) -> "Censoring":
        """Return the censoring of cases whose events have these times, in order within each."""
        lengths = strings.lengths
        opens_early = np.zeros(len(lengths), bool)
        if times is None or not len(times):
            return cls(opens_early, lengths + 1)
        starts, earliest, latest = times[strings.first[:-1][lengths > 0]], times.min(), times.max()
        if 2 * (starts == earliest).sum() > len(starts):  # each case counts its own time from 0
            return cls(opens_early, lengths + 1)
        case = expand_row_indices(strings.first)
        margin = choose_margin(np.diff(times)[case[1:] == case[:-1]], latest - earliest)
        opens_early[lengths > 0] = starts < earliest + margin
        late = np.bincount(case[times > latest - margin], minlength=len(lengths))
        # The opening step starts with the first event, and every other with the event before it.
        return cls(opens_early, np.where(late == lengths, lengths == 0, lengths + 1 - late), margin)

    @property
    def kept_steps(self) -> Ints:
        """How many steps of each case are used: the known ones, without a doubtful opening."""
        kept: Ints = self.known_steps - (self.opens_early & (self.known_steps > 0))
        return kept

    def count_left_out(self, strings: Strings) -> int:
        """Count the steps of these cases that are not used."""
        return int((strings.lengths + 1 - self.kept_steps).sum())


def choose_margin(gaps: Floats, span: float) -> float:
    """Return the margin for a log of this span, with these gaps between the events of its cases.

    About Σ max(gap − margin, 0) / span cases are cut off at an end and yet not seen within the
    margin. In a large log the 99th percentile leaves many such, so it is widened to leave one.
    """
    if not len(gaps):
        return 0.0
    margin = float(np.quantile(gaps, _GAP_QUANTILE))
    longest = np.sort(gaps[gaps > margin])[::-1]
    # The margin m with Σ max(gap − m, 0) = span is the largest of these.
    margins = (np.cumsum(longest) - span) / np.arange(1, len(longest) + 1)
    return min(float(margins.max(initial=margin)), _WIDEST * span)
