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
    Floats,
    Ints,
    compute_offsets,
    select_entries,
    sum_by,
)

_GAP_QUANTILE = 0.99
#: A margin is at most this share of the log's span, or the second if its end is cut.
_WIDEST, _WIDEST_IF_CUT = 0.1, 0.25
#: A case has run its course once it has had the time in which this share of all steps start.
_AGE_QUANTILE = 0.97
#: No case is awaited for more than this share of the span.
_LONGEST_WAIT = 0.3
#: An activity is doubtful if this many cases are expected to be cut at it beyond the margin.
_DOUBTFUL_CASES = 3
#: At most this share of the events, at each end, may lie apart from the rest.
_STRAY_SHARE = 0.005
#: The standard deviations by which a chi-square must pass its mean.
_BEYOND_CHANCE = 3
#: The cases by which a process is told from a chain.
_SAMPLED_CASES = 50_000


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
    def of(cls, strings: Strings, times: Floats | None) -> "Censoring":
        """Return the censoring of cases whose events have these times, in order within each."""
        lengths = strings.lengths
        nobody, filled = np.zeros(len(lengths), bool), np.flatnonzero(lengths)
        whole = cls(nobody, nobody.copy(), lengths + 1, lengths + 1)
        # If most cases start at one instant, each counts its own time from 0.
        if times is None or 2 * (times[strings.first[filled]] == times.min()).sum() > len(filled):
            return whole
        cut = _Export(Strings(compute_offsets(lengths[filled]), strings.events), times).censor()
        for mine, theirs in zip(whole.list_arrays(), cut.list_arrays(), strict=True):
            mine[filled] = theirs
        return cut.with_arrays(whole.list_arrays())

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
        return any(_measure_difference(labels, each) > _BEYOND_CHANCE for each in ends)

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


class _Export:
    """Cases that each have an event, and what their times show about the two ends of their log."""

    def __init__(self, strings: Strings, times: Floats) -> None:
        self.strings, self.times = strings, times
        self.earliest, self.latest, self.strays = find_ends(times)
        self.span = self.latest - self.earliest
        self.heads, self.tails = strings.first[:-1], strings.first[1:] - 1
        self.starts, self.ends = times[self.heads], times[self.tails]
        #: The gap after each event. It is 0 for a case's last, and within the ends for a stray.
        self.gaps = np.diff(times.clip(self.earliest, self.latest), append=0)
        self.gaps[self.tails] = 0
        self.needed = choose_margin(np.delete(self.gaps, self.tails), self.span)

    def censor(self) -> Censoring:
        """Return what is known of each case."""
        events, narrow = self.strings.events, min(self.needed, _WIDEST * self.span)
        wide = min(self.needed, _WIDEST_IF_CUT * self.span)
        # A start is cut if cases open at unusual activities, and an end if cases go on starting.
        is_near = self.starts < self.earliest + narrow
        is_cut_first = _measure_difference(events[self.heads], is_near) > _BEYOND_CHANCE
        is_cut_last = bool((self.starts[self.starts <= self.latest] > self.latest - narrow).any())
        first, last = (wide if is_cut else narrow for is_cut in (is_cut_first, is_cut_last))
        opens_early, horizon = self.starts < self.earliest + first, self.latest - last
        known = self._count_steps(self.times <= horizon)
        known[self.starts < self.earliest] = 0
        wait = self._measure_wait(opens_early)
        is_late = self.starts > horizon - min(wait, _LONGEST_WAIT * self.span)
        even = np.where(self._find_selected(), 0, known)
        if (is_cut_first or is_cut_last) and self._has_memory():
            even[(opens_early & is_cut_first) | (is_late & is_cut_last)] = 0
            if is_cut_last and wait > _LONGEST_WAIT * self.span:  # then all are followed as long
                ages = self.times - np.repeat(self.starts, self.strings.lengths)
                even = np.minimum(even, self._count_steps(ages <= _LONGEST_WAIT * self.span))
        return Censoring(
            opens_early=opens_early,
            is_late=is_late,
            known_steps=known,
            even_steps=even,
            margin=max(first, last),
            strays=self.strays,
            doubtful_firsts=self._find_doubtful(first, 1) if is_cut_first else (),
            doubtful_lasts=self._find_doubtful(last, 0) if is_cut_last else (),
        )

    def _count_steps(self, is_in_time: Bools) -> Ints:
        """Count the steps of each case that start with an event that is in time.

        The opening step starts with the first event, and every other with the event before it.
        """
        events = np.add.reduceat(is_in_time, self.heads, dtype=np.int64)
        return np.where(events > 0, events + 1, 0)

    def _sample_cases(self) -> tuple[Ints, Strings]:
        """Return some cases from all over the log, and the places of their events."""
        cases = np.arange(0, len(self.heads), len(self.heads) // _SAMPLED_CASES + 1)
        first = compute_offsets(self.strings.lengths[cases])
        return cases, Strings(first, select_entries(self.strings.first, cases))

    def _measure_wait(self, opens_early: Bools) -> float:
        """Return how long after its start a case has taken nearly all its steps."""
        cases, places = self._sample_cases()
        case = np.repeat(cases, places.lengths)
        ages = self.times[places.events] - self.starts[case]
        return float(
            np.quantile(
                ages if opens_early[case].all() else ages[~opens_early[case]], _AGE_QUANTILE
            )
        )

    def _has_memory(self) -> bool:
        """Tell whether what follows an activity differs between early and late in a case."""
        places = self._sample_cases()[1]
        events = self.strings.events[places.events].astype(np.int64)
        following = np.append(events[1:] + 1, 0)
        following[places.first[1:] - 1] = 0
        position = np.arange(len(events)) - np.repeat(places.first[:-1], places.lengths)
        is_later = position * np.bincount(events)[events] > np.bincount(events, position)[events]
        moves = np.unique(events * (events.max() + 2) + following, return_inverse=True)[1]
        return _measure_difference(moves, is_later, events) > _BEYOND_CHANCE - 1

    def _find_selected(self) -> Bools:
        """Return the cases at an end where the log has only long ones, or only short ones."""
        durations = self.ends - self.starts
        usual, long = np.quantile(durations, [0.75, 0.97])
        is_long, is_selected = durations > usual, np.zeros(len(durations), bool)
        before_any_ends = self.starts < self.ends[self.ends >= self.earliest].min()
        after_long_start = self.starts > self.latest - min(long, _LONGEST_WAIT * self.span)
        after_long_start &= self.starts.max() >= self.latest - usual  # or else all were awaited
        for is_at_end, has_more_long in (before_any_ends, True), (after_long_start, False):
            if _measure_difference(is_long.astype(np.int64), is_at_end) > _BEYOND_CHANCE:
                is_selected |= is_at_end & (has_more_long == (is_long[is_at_end].mean() > 0.25))
        return is_selected

    def _find_doubtful(self, margin: float, offset: int) -> tuple[int, ...]:
        """Return the activities before long gaps or, with an `offset` of 1, those after them."""
        places = np.flatnonzero(self.gaps > margin)
        activities, width = self.strings.events[places + offset], int(self.strings.events.max()) + 1
        unseen = sum_by(activities, self.gaps[places] - margin, width)
        return tuple(np.flatnonzero(unseen > _DOUBTFUL_CASES * self.span).tolist())


def find_ends(times: Floats) -> tuple[float, float, int]:
    """Return the first and the last time of a log, and how many strays lie beyond those.

    A stray is one of a few events that a gap parts from the rest, twice as long as any among them.
    """
    times, few = np.sort(times), max(int(_STRAY_SHARE * len(times)), min(len(times) // 50, 1))
    gaps = np.diff(times)
    inner = gaps[few : len(gaps) - few].max(initial=0)
    is_wide = gaps > max(2 * inner, 0.02 * (times[-1 - few] - times[few])) if inner else gaps < 0
    lo = int(np.flatnonzero(is_wide[:few]).max(initial=-1)) + 1
    hi = int(np.flatnonzero(is_wide[few:]).min(initial=len(gaps) - few)) + few
    return float(times[lo]), float(times[hi]), lo + len(gaps) - hi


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


def _measure_difference(values: Ints, is_marked: Bools, strata: Ints | None = None) -> float:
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
