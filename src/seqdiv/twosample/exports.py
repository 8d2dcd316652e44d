"""What the times of a log show about its two ends, and so how `censoring` must treat each case."""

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
from seqdiv.twosample.censoring import BEYOND_CHANCE, Censoring, measure_difference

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
#: The cases by which a process is told from a chain.
_SAMPLED_CASES = 50_000


def censor_export(strings: Strings, times: Floats | None) -> Censoring:
    """Return the censoring of cases whose events have these times, in order within each."""
    lengths = strings.lengths
    nobody, filled = np.zeros(len(lengths), bool), np.flatnonzero(lengths)
    whole = Censoring(nobody, nobody.copy(), lengths + 1, lengths + 1)
    # If most cases start at one instant, each counts its own time from 0.
    if times is None or 2 * (times[strings.first[filled]] == times.min()).sum() > len(filled):
        return whole
    cut = _Export(Strings(compute_offsets(lengths[filled]), strings.events), times).censor()
    for of_all, of_filled in zip(whole.list_arrays(), cut.list_arrays(), strict=True):
        of_all[filled] = of_filled
    return cut.with_arrays(whole.list_arrays())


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
        is_cut_first = measure_difference(events[self.heads], is_near) > BEYOND_CHANCE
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
        return measure_difference(moves, is_later, events) > BEYOND_CHANCE - 1

    def _find_selected(self) -> Bools:
        """Return the cases at an end where the log has only long ones, or only short ones."""
        durations = self.ends - self.starts
        usual, long = np.quantile(durations, [0.75, 0.97])
        is_long, is_selected = durations > usual, np.zeros(len(durations), bool)
        before_any_ends = self.starts < self.ends[self.ends >= self.earliest].min()
        after_long_start = self.starts > self.latest - min(long, _LONGEST_WAIT * self.span)
        after_long_start &= self.starts.max() >= self.latest - usual  # or else all were awaited
        for is_at_end, has_more_long in (before_any_ends, True), (after_long_start, False):
            if measure_difference(is_long.astype(np.int64), is_at_end) > BEYOND_CHANCE:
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
