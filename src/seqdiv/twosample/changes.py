"""The changes in cases that stand in the order of time, by circular binary segmentation.

After Olshen and others (2004): a stretch of cases is scanned for the interval that differs most
from the rest of it. If shuffles seldom give one as strong, the stretch is cut at the interval's
ends, and each part is scanned in turn. Then each cut is placed anew between its neighbours, a cut
whose two sides do not differ is dropped, and cuts that lie on one ramp are joined.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqdiv.results.comparison import LEVEL
from seqdiv.results.drift import Change, Drift
from seqdiv.runtime.arrays import Ints
from seqdiv.twosample.groups import shuffle_groups
from seqdiv.twosample.locating import choose_probes, fit_ramp, locate_cut
from seqdiv.twosample.residuals import Features
from seqdiv.twosample.shuffles import Dealer, RandomWork, UnitGrouping
from seqdiv.twosample.steps import CaseSteps
from seqdiv.twosample.testing import NullDistribution, ShuffleJob, pick_largest, shuffle_labels
from seqdiv.twosample.timeline import CaseCalendar, trace_timeline

#: The p-value up to which a stretch is cut. It is low because a log with changes has many scans.
SCAN_LEVEL = 0.01
#: The p-value up to which a cut is kept, once its scan has passed.
_CUT_LEVEL = 0.02
#: The fewest cases between two changes.
SHORTEST = 15
#: A scan takes the cases in at most this many bins, of at least this many cases.
_MOST_BINS, _LEAST_BIN = 128, 5
#: Each length of interval is this many times the last, and is tried at steps of a quarter of it.
_GROWTH = 1.5
_FEWEST_SHUFFLES, _MOST_SHUFFLES = 199, 999


class _Scan(NamedTuple):
    """A test of intervals of some cases, whose bins end at `edges`."""

    edges: Ints
    job: ShuffleJob
    null: NullDistribution

    def find_best(self) -> list[int]:
        """Return the ends of the interval that differs most from the rest."""
        statistics = self.job.summarize(self.job.count_observed())[:, self.null.strongest]
        ends: list[int] = self.edges[self.job.intervals[statistics.argmax()]].tolist()
        return ends


class _Shift(NamedTuple):
    """One change: a cut, or a ramp that was found as one cut or several."""

    cuts: tuple[int, ...]
    ramp: tuple[int, int] | None = None

    @property
    def ends(self) -> tuple[int, int]:
        return self.ramp or (self.cuts[0], self.cuts[0])

    @property
    def middle(self) -> int:
        return sum(self.ends) // 2


class ChangeFinder:
    """The search of one log. It keeps its tests, since it asks for many of them again."""

    def __init__(self, steps: CaseSteps, cuttable: Ints, chance: RandomWork) -> None:
        """`cuttable` lists the cases that start later than the one before them."""
        self._steps, self._cuttable, self._chance = steps, cuttable, chance
        self._tested: dict[tuple[int, int, int], NullDistribution] = {}

    def find_changes(self, calendar: CaseCalendar) -> Drift:
        """Return the changes, with the numbers and the times that the `calendar` gives them."""
        whole = self._scan(0, self._steps.cases)
        shifts = self._join_ramps(self._prune(self._split(0, self._steps.cases, whole)))
        changes, named = [], []
        for k, shift in enumerate(shifts):
            change, steps = self._describe(shift, *self._find_window(shifts, k, k), calendar)
            changes.append(change)
            named.append(steps)
        marks = [end for shift in shifts for end in (*shift.ends, shift.middle)]
        timeline = trace_timeline(self._steps, marks, named, calendar)
        cases, null = self._steps.cases, whole.null
        return Drift(tuple(changes), null.p_value, cases, cases, null.shuffles, timeline=timeline)

    def list_candidates(self, lo: int, hi: int) -> Ints:
        """Return the cases at which a stretch may be cut, counted from its start."""
        first, last = np.searchsorted(self._cuttable, [lo + SHORTEST, hi - SHORTEST + 1])
        return self._cuttable[first:last] - lo

    def _scan(self, lo: int, hi: int, cut: int | None = None) -> _Scan:
        """Test all intervals of a stretch or, to judge a `cut`, all ways of cutting it once."""
        steps, candidates = self._steps.slice_cases(lo, hi), self.list_candidates(lo, hi)
        even = np.linspace(0, hi - lo, min(_MOST_BINS, (hi - lo) // _LEAST_BIN) + 1)
        inner = candidates[np.searchsorted(candidates, even).clip(max=len(candidates) - 1)]
        edges = np.unique([0, *inner, hi - lo, 0 if cut is None else cut - lo])
        labels = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        units = UnitGrouping.of(steps.units, steps.cases)
        crowding = units.measure_crowding(np.arange(steps.cases) * 4 // steps.cases)
        features = Features(steps, units, crowding, len(edges) - 1)
        intervals = _list_intervals(edges, has_inner=cut is None)
        job = ShuffleJob(features, Dealer(labels, units), intervals, pick_largest)
        chance = self._chance.branch(lo, hi, cut or 0)
        null = shuffle_labels(job, chance, _FEWEST_SHUFFLES, _MOST_SHUFFLES, may_give_up=True)
        return _Scan(edges, job, null)

    def _split(self, lo: int, hi: int, scan: _Scan | None = None) -> list[int]:
        """Return the cuts within a stretch, which may have been scanned already."""
        if not len(self.list_candidates(lo, hi)):
            return []
        scan = scan or self._scan(lo, hi)
        if scan.null.p_value > SCAN_LEVEL:
            return []
        cuts = self._relocate([lo + end for end in scan.find_best() if 0 < end < hi - lo], lo, hi)
        return sorted(
            [*cuts, *(c for part in pairwise([lo, *cuts, hi]) for c in self._split(*part))]
        )

    def _relocate(self, cuts: Sequence[int], lo: int, hi: int) -> list[int]:
        """Return the cuts of a stretch, each placed anew between its neighbours."""
        edges = [lo, *cuts, hi]
        for k in range(1, len(edges) - 1):
            before, cut, after = edges[k - 1 : k + 2]
            if probes := choose_probes(self._steps.slice_cases(before, after), [cut - before]):
                edges[k] = before + locate_cut(probes, self.list_candidates(before, after))
        return edges[1:-1]

    def _test_cut(self, lo: int, cut: int, hi: int) -> NullDistribution:
        """Return the test of whether the stretch around a cut changes anywhere."""
        if (lo, cut, hi) not in self._tested:
            self._tested[lo, cut, hi] = self._scan(lo, hi, cut).null
        return self._tested[lo, cut, hi]

    def _prune(self, cuts: list[int]) -> list[int]:
        """Drop the weakest cut, and place the others anew, until the sides of each differ."""
        while cuts := self._relocate(cuts, 0, self._steps.cases):
            edges = [0, *cuts, self._steps.cases]
            p_values = [self._test_cut(*edges[k : k + 3]).p_value for k in range(len(cuts))]
            if max(p_values) <= _CUT_LEVEL:
                break
            del cuts[p_values.index(max(p_values))]
        return cuts

    def _find_window(self, shifts: Sequence[_Shift], first: int, last: int) -> tuple[int, int]:
        """Return the stretch around some changes, from the cut before them to the one after."""
        lo = shifts[first - 1].cuts[-1] if first else 0
        return lo, shifts[last + 1].cuts[0] if last + 1 < len(shifts) else self._steps.cases

    def _join_ramps(self, cuts: Sequence[int]) -> list[_Shift]:
        """Return the changes, among which cuts that lie on one ramp are one."""
        shifts, k = [_Shift((cut,)) for cut in cuts], 0
        while k < len(shifts):
            if k + 1 < len(shifts) and (joined := self._fit_ramp(shifts, k, k + 1)):
                shifts[k : k + 2], k = [joined], max(k - 1, 0)
            else:
                shifts[k], k = self._fit_ramp(shifts, k, k) or shifts[k], k + 1
        return shifts

    def _fit_ramp(self, shifts: Sequence[_Shift], first: int, last: int) -> _Shift | None:
        """Return some changes as one ramp, or None if their cuts explain the cases better."""
        lo, hi = self._find_window(shifts, first, last)
        cuts = [cut for shift in shifts[first : last + 1] for cut in shift.cuts]
        inner = [cut - lo for cut in cuts]
        probes = choose_probes(self._steps.slice_cases(lo, hi), inner)
        ramp = fit_ramp(probes, inner) if probes else None
        return _Shift(tuple(cuts), (lo + ramp[0], lo + ramp[1])) if ramp else None

    def _describe(
        self, shift: _Shift, lo: int, hi: int, calendar: CaseCalendar
    ) -> tuple[Change, list[int]]:
        """Return a change between the cases `lo` and `hi`, and its strongest steps."""
        # The cases on a ramp are not compared, but each side keeps at least a fifth of its own.
        before = max(shift.ends[0] - lo, (shift.middle - lo) // 5, 1)
        after = max(hi - shift.ends[1], (hi - shift.middle) // 5, 1)
        sides = self._steps.take_cases(np.r_[lo : lo + before, hi - after : hi])
        labels = np.repeat([0, 1], [before, after])
        findings = shuffle_groups(sides, labels, 2, self._chance.branch(shift.middle))
        changed, null = findings.list_changed(), self._test_cut(lo, shift.middle, hi)
        activities = findings.list_activities(changed)
        first, last = map(calendar.spell_time, shift.ends)
        begins, ends, middle = calendar.numbers[[*shift.ends, shift.middle]].tolist()
        change = Change(
            case=middle,
            time=calendar.spell_time(shift.middle),
            p_value=null.p_value,
            steps=tuple(map(findings.describe, changed)),
            activities=tuple(each for each in activities if each.p_value <= LEVEL),
            cases=(before, after),
            case_range=(begins, ends) if shift.ramp else None,
            time_range=(first, last) if shift.ramp and first and last else None,
            shuffles=null.shuffles,
            step_shuffles=findings.null.shuffles,
        )
        return change, changed or findings.rank_steps()[:1]


def _list_intervals(edges: Ints, has_inner: bool) -> Ints:
    """Return the runs of bins to test: all that start with the first, and perhaps inner ones."""
    bins, length = len(edges) - 1, 1
    runs = [(0, end) for end in range(1, bins)]
    while has_inner and length < bins - 1:
        runs += [(k, k + length) for k in range(1, bins - length, max(1, length // 4))]
        length = max(length + 1, int(length * _GROWTH))
    return np.array([(a, b) for a, b in runs if not a or edges[b] - edges[a] >= SHORTEST])
