"""The steps and the activities that a report names, with their figures in each group."""

import math
from collections.abc import Iterator

import numpy as np

from seqdiv.models.ngram.joining import BEGIN
from seqdiv.results.comparison import LEVEL, ActivityChange, StepChange
from seqdiv.runtime.arrays import Floats, divide_or_zero
from seqdiv.twosample.steps import FIRST_ACTIVITY, START, STOP, CaseSteps, StepTable, count_cells
from seqdiv.twosample.testing import NullDistribution, ShuffleJob

#: Quantiles of the normal distribution: for an interval of 95%, and for a power of 80%.
_Z_95, _Z_80 = 1.959964, 0.841621


def name_step(table: StepTable, step: int) -> tuple[tuple[str, ...], str | None]:
    """Return the activities of a step's context, with <s> for the start, and its next one."""
    *context, symbol = (
        BEGIN if each == START else table.activities[max(each - FIRST_ACTIVITY, 0)]
        for each in (*table.spell_context(step), table.symbol[step])
    )
    return tuple(context), None if table.symbol[step] == STOP else symbol


class Findings:
    """The scores and p-values of one test of groups, and the groups' counts."""

    def __init__(self, steps: CaseSteps, job: ShuffleJob, null: NullDistribution) -> None:
        self.null, self.dealer = null, job.dealer
        self._steps, self._table = steps, steps.table
        features, labels = job.features, job.dealer.labels
        self.counts = steps.count_steps(labels, features.groups)
        self._visits = np.array([steps.table.sum_by_context(row) for row in self.counts])
        self._design_effect = features.moments.compute_design_effect()
        scores = features.score(features.count(labels), job.intervals)
        families = np.split(scores.max(0), features.bounds[1:-1])
        p_values = np.concatenate([null.adjust(k, each) for k, each in enumerate(families)])
        size, chosen = len(self._table.symbol), len(features.steps)
        self._p_values, self._scores = np.ones(size), np.zeros(size)
        self._outliers = np.zeros(size, np.int64)
        self._p_values[features.steps] = p_values[:chosen]
        self._scores[features.steps] = scores.max(0)[:chosen]
        self._outliers[features.steps] = scores.argmax(0)[:chosen]
        #: The p-value of the arrivals at each symbol.
        self._arrivals = np.ones(FIRST_ACTIVITY + len(self._table.activities))
        self._arrivals[features.symbols] = p_values[chosen:]
        #: The z-score that a step needs in order to be named.
        self._least_z = math.sqrt(null.find_threshold())
        scored = features.steps[features.is_scored[:chosen]]
        #: The scored steps whose context is one symbol.
        self._shortest = scored[self._table.length[scored] == 1]
        self._test_within_arrivals()

    def _test_within_arrivals(self) -> None:
        """Give the steps into a symbol whose arrivals changed a second, less strict test.

        They need allow only for one another, by Bonferroni's bound on the tail of a chi-square. No
        p-value falls below that of the arrivals, so this raises no false alarm of its own.
        """
        table, groups = self._table, len(self.counts)
        steps = self._shortest[self._arrivals[table.symbol[self._shortest]] <= LEVEL]
        tests = len(steps) * (groups if groups > 2 else 1)
        bounds = [tests * math.erfc(math.sqrt(score / 2)) for score in self._scores[steps]]
        second = np.maximum(bounds, self._arrivals[table.symbol[steps]])
        self._p_values[steps] = np.minimum(self._p_values[steps], second)

    def rank_steps(self) -> list[int]:
        """Return the steps that were scored, by their p-values and then by their scores."""
        order = np.lexsort((-self._scores, self._p_values))
        ranked: list[int] = order[self._scores[order] > 0].tolist()
        return ranked

    def list_changed(self) -> list[int]:
        """Return the steps that changed, strongest first, but none that a suffix explains."""
        changed = (step for step in self.rank_steps() if self._p_values[step] <= LEVEL)
        return [step for step in changed if not self._is_explained(step)]

    def _is_explained(self, step: int) -> bool:
        """Tell whether a suffix of the step changed too, and as much in its other contexts."""
        suffix = step
        for _ in range(self._table.length[step] - 1):
            suffix = int(self._table.suffix[suffix])
            if self._p_values[suffix] > LEVEL:
                continue
            group, design_effect = int(self._outliers[step]), self._design_effect[suffix]
            counts, visits = self.counts[:, step], self._visits[:, step]
            inside, inside_variance = _contrast(counts, visits, group)
            others = self.counts[:, suffix] - counts, self._visits[:, suffix] - visits
            outside, outside_variance = _contrast(*others, group)
            excess = (inside - outside) * np.sign(inside)
            noise = np.sqrt(design_effect * (inside_variance + outside_variance))
            if excess < max(self._least_z * noise, abs(inside) / 2):
                return True
        return False

    def describe(self, step: int, shares: Floats | None = None) -> StepChange:
        """Return a step with its figures, and with its part of the `shares` of a size."""
        counts, visits = self.counts[:, step], self._visits[:, step]
        p, (context, symbol) = divide_or_zero(counts, visits), name_step(self._table, step)
        low, high = _find_wilson_interval(p, visits / self._design_effect[step])
        return StepChange(
            context=context,
            symbol=symbol,
            probabilities=tuple(np.where(visits > 0, p, np.nan).tolist()),
            intervals=tuple(zip(low.tolist(), high.tolist(), strict=True)),
            counts=tuple(map(int, counts)),
            visits=tuple(map(int, visits)),
            p_value=float(self._p_values[step]),
            outlier=int(self._outliers[step]),
            bits=None if shares is None else float(shares[step]),
        )

    def list_activities(self, named: list[int]) -> Iterator[ActivityChange]:
        """Yield the activities that a group lacks, and the arrivals that no `named` step explains.

        All events count here, even those near the ends of an export. If k units have an activity,
        a group with the share π of the units lacks it by chance with probability (1 − π)^k at most.
        """
        table, strings, groups = self._table, self._steps.strings, len(self.counts)
        labels, units, width = self.dealer.labels, self.dealer.units, len(table.activities)
        counts = count_cells(strings, labels, np.ones(len(labels)), (groups, width)).T.astype(int)
        is_lacking = (counts.max(1) > 0) & (counts.min(1) == 0)
        unit = self.dealer.unit_of_case.astype(np.int64)
        places = np.flatnonzero(is_lacking[strings.events])
        case = np.searchsorted(strings.first, places, side="right") - 1
        pairs = np.unique(unit[case] * width + strings.events[places])
        shares = np.bincount(labels, 1 / units.sizes[unit]) / len(units.sizes)
        chances = (1 - ((counts == 0) * shares).max(1)) ** np.bincount(pairs % width, None, width)
        arrivals = self._arrivals[FIRST_ACTIVITY:]
        p_values = np.minimum(np.count_nonzero(counts.max(1)) * groups * chances, arrivals)
        is_unexplained = ~np.isin(np.arange(width) + FIRST_ACTIVITY, table.symbol[named])
        listed = np.flatnonzero(is_lacking | ((arrivals <= LEVEL) & is_unexplained))
        rates = counts / np.bincount(labels)
        for k in listed[np.lexsort((-counts[listed].sum(1), p_values[listed]))].tolist():
            figures = tuple(counts[k].tolist()), tuple(rates[k].tolist())
            yield ActivityChange(table.activities[k], *figures, float(p_values[k]))

    def find_detectable(self) -> float | None:
        """Return how far an even choice must move in order to be named four times in five.

        That is for the smallest group, after the activity that the median step follows.
        """
        if not len(scored := self._shortest):
            return None
        visits = self._visits[:, scored] / self._design_effect[scored]
        least = np.maximum(visits.min(0), 1e-9)
        errors = 0.5 * np.sqrt(1 / least + 1 / np.maximum(visits.sum(0) - least, 1e-9))
        traffic = self.counts[:, scored].sum(0)
        typical = np.quantile(errors, 0.5, weights=traffic, method="inverted_cdf")
        return min(float((self._least_z + _Z_80) * typical), 1.0)


def _contrast(counts: Floats, visits: Floats, group: int) -> tuple[float, float]:
    """Return a group's probability less that of the others, and the variance of that."""
    own = np.array([counts[group], counts.sum() - counts[group]])
    of = np.array([visits[group], visits.sum() - visits[group]])
    if not of.all():
        return 0.0, np.inf
    smoothed = (own + 1) / (of + 2)
    return float(own[0] / of[0] - own[1] / of[1]), float((smoothed * (1 - smoothed) / of).sum())


def _find_wilson_interval(p: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Return each probability's 95% interval, by Wilson. Without trials it is 0 to 1."""
    middle = trials * p + _Z_95**2 / 2
    half = _Z_95 * np.sqrt(trials * p * (1 - p) + _Z_95**2 / 4)
    low, high = (np.clip(end / (trials + _Z_95**2), 0, 1) for end in (middle - half, middle + half))
    return np.minimum(low, p), np.maximum(high, p)
