"""The steps and the activities that a report names, with their figures in each group."""

from collections.abc import Iterator

import numpy as np

from seqdiv.models.ngram.joining import BEGIN
from seqdiv.results.comparison import LEVEL, ActivityChange, StepChange
from seqdiv.runtime.arrays import Floats, Ints, divide_or_zero, expand_row_indices
from seqdiv.twosample.residuals import Features
from seqdiv.twosample.shuffles import UnitGrouping
from seqdiv.twosample.steps import FIRST_ACTIVITY, START, STOP, CaseSteps, StepTable
from seqdiv.twosample.testing import NullDistribution

_Z_95 = 1.959964
#: The standard errors by which a step must change more than its suffix does in other contexts.
_Z_APART = 3


def name_step(table: StepTable, step: int) -> tuple[tuple[str, ...], str | None]:
    """Return the activities of a step's context, with <s> for the start, and its next one."""
    *context, symbol = (
        BEGIN if each == START else table.activities[max(each - FIRST_ACTIVITY, 0)]
        for each in (*table.spell_context(step), table.symbol[step])
    )
    return tuple(context), None if table.symbol[step] == STOP else symbol


class Findings:
    """The scores and p-values of one test, and the counts of the groups that it compared."""

    def __init__(
        self,
        steps: CaseSteps,
        features: Features,
        scores: Floats,
        null: NullDistribution,
        labels: Ints,
    ) -> None:
        """Take a row of `scores` for each group. Cases with a label past those are not counted."""
        self._steps, self._table, self._labels = steps, steps.table, labels
        self._features, self._groups = features, len(scores)
        self.counts = steps.count_steps(labels, len(scores) + 1)[:-1]
        self._visits = np.array([steps.table.sum_by_context(row) for row in self.counts])
        self._design_effect = features.moments.compute_design_effect()
        families = np.split(scores.max(0), features.bounds[1:-1])
        p_values = np.concatenate([null.adjust(k, each) for k, each in enumerate(families)])
        size, chosen = len(self._table.symbol), len(features.steps)
        self._p_values, self._scores = np.ones(size), np.zeros(size)
        self._outliers = np.zeros(size, np.int64)
        self._p_values[features.steps] = p_values[:chosen]
        self._scores[features.steps] = scores.max(0)[:chosen]
        self._outliers[features.steps] = scores.argmax(0)[:chosen]
        self._arrival_p_values = p_values[chosen:]

    def rank_steps(self) -> list[int]:
        """Return the steps that were scored, from the highest score down."""
        order = np.argsort(-self._scores, kind="stable")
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
            if excess < max(_Z_APART * noise, abs(inside) / 2):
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

    def list_activities(self, named: list[int], units: UnitGrouping) -> Iterator[ActivityChange]:
        """Yield the activities that a group lacks, and the arrivals that no `named` step explains.

        All events count here, even those near the ends of an export. If k units have an activity,
        a group with the share π of the units lacks it by chance with probability (1 − π)^k at most.
        """
        table, strings, groups = self._table, self._steps.strings, self._groups
        width, case = len(table.activities), expand_row_indices(strings.first)
        keys = self._labels.astype(np.int64)[case] * width + strings.events
        counts = np.bincount(keys, minlength=(groups + 1) * width).reshape(-1, width)[:groups].T
        is_lacking = (counts.max(1) > 0) & (counts.min(1) == 0)
        unit = np.empty(len(self._labels), np.int64)
        unit[units.members] = expand_row_indices(units.first)
        places = np.flatnonzero(is_lacking[strings.events] & (keys < groups * width))
        having = np.bincount(np.unique(unit[case[places]] * width + strings.events[places]) % width)
        weights = 1 / units.sizes[unit]
        shares = np.bincount(self._labels, weights, groups + 1)[:groups]
        tests = np.count_nonzero(counts.any(1)) * groups
        found: dict[int, float] = {}
        for activity in np.flatnonzero(is_lacking).tolist():
            absent = shares[counts[activity] == 0].max() / shares.sum()
            found[activity] = min(1.0, tests * float(1 - absent) ** int(having[activity]))
        explained = set(table.symbol[named].tolist())
        for symbol, p in zip(self._features.symbols.tolist(), self._arrival_p_values, strict=True):
            if p <= LEVEL and symbol not in explained and symbol != STOP:
                found[symbol - FIRST_ACTIVITY] = min(p, found.get(symbol - FIRST_ACTIVITY, 1))
        for activity in sorted(found, key=lambda k: (found[k], -counts[k].sum())):
            name, own = table.activities[activity], tuple(counts[activity].tolist())
            yield ActivityChange(name, own, float(found[activity]))

    def find_detectable(self, threshold: float) -> float | None:
        """Return how far an even choice must move to reach this score four times in five.

        That is for the smallest group, after the activity that the median step follows.
        """
        scored = self._features.steps[self._features.is_scored[: len(self._features.steps)]]
        if not len(scored := scored[self._table.length[scored] == 1]):
            return None
        visits = self._visits[:, scored] / self._design_effect[scored]
        least = np.maximum(visits.min(0), 1e-9)
        errors = 0.5 * np.sqrt(1 / least + 1 / np.maximum(visits.sum(0) - least, 1e-9))
        traffic = self.counts[:, scored].sum(0)
        typical = np.quantile(errors, 0.5, weights=traffic, method="inverted_cdf")
        return min(float((np.sqrt(threshold) + 0.84) * typical), 1.0)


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
