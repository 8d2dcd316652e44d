"""Where exactly a change lies among cases in the order of time, and whether it is sudden.

Both questions are put to a few *probes*: the features that differ most across the change. Using
all steps would let their noise hold a cut wherever it happened to be first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_entropy_terms
from seqdiv.twosample.residuals import Features
from seqdiv.twosample.shuffles import UnitGrouping
from seqdiv.twosample.steps import MOST_LABELS, CaseSteps

_MOST_PROBES = 12
#: A probe has this share of the highest score, and more than noise has unless no feature does.
_WEAKEST_PROBE, _NOISE = 0.25, 16
#: The places that are tried as the ends of a ramp.
_RAMP_GRID = 120
_SHORTEST_RAMP = 50
#: What fitting one more cut gains by chance, in the units of a chi-square, besides its probes.
_GAIN_OF_A_CUT = 12


class Probe(NamedTuple):
    """How often the first 0, 1, 2, … cases take a step, and how often they have its context."""

    counts: Floats
    visits: Floats

    @classmethod
    def of(cls, steps: CaseSteps, takes: Bools, visits: Bools, weights: Floats) -> "Probe":
        """Count the cells that are marked as taking the step, and as having its context."""

        def accumulate(is_marked: Bools) -> Floats:
            places = np.flatnonzero(is_marked[steps.cells.events])
            of_case = np.diff(np.searchsorted(places, steps.cells.first))
            return np.append(0, np.cumsum(of_case * weights))

        return cls(accumulate(takes), accumulate(visits))

    @classmethod
    def of_step(cls, steps: CaseSteps, step: int, weights: Floats) -> "Probe":
        """Return the probe of one step of the table."""
        table = steps.table
        own = table.of_cell[:, table.length[step] - 1]
        return cls.of(steps, own == step, table.context[own] == table.context[step], weights)

    def compute_log_likelihood(self, cuts: Ints) -> Floats:
        """Return for each cut the log-likelihood of one probability before it and one after."""
        counts, visits = self.counts[cuts], self.visits[cuts]
        total = np.zeros(len(cuts))
        for n, of in (counts, visits), (self.counts[-1] - counts, self.visits[-1] - visits):
            total += compute_entropy_terms(of) - compute_entropy_terms(n)
            total -= compute_entropy_terms(of - n)
        return total


def choose_probes(steps: CaseSteps, cuts: Sequence[int]) -> list[Probe]:
    """Return the features by which each stretch between these cuts differs most from the rest."""
    table, edges = steps.table, [0, *cuts, steps.cases]
    units, probes = UnitGrouping.of(steps.units, steps.cases), []
    labels = np.repeat(np.arange(len(edges) - 1), np.diff(edges)).clip(max=MOST_LABELS - 1)
    features = Features(steps, units, units.measure_crowding(labels), int(labels[-1]) + 1)
    each = np.arange(features.groups)
    scores = features.score(features.count(labels), np.column_stack([each, each + 1]))
    chosen = {
        feature
        for row in scores
        for feature in np.argsort(-row, kind="stable")[:_MOST_PROBES].tolist()
        if row[feature] > max(_WEAKEST_PROBE * row.max(), min(_NOISE, scores.max() / 2))
    }
    for feature in sorted(chosen):
        if feature < len(features.steps):
            probes.append(Probe.of_step(steps, int(features.steps[feature]), features.weights))
        else:
            arrives = (
                table.symbol[table.of_cell[:, 0]] == features.symbols[feature - len(features.steps)]
            )
            probes.append(Probe.of(steps, arrives, np.ones_like(arrives), features.weights))
    return probes


def locate_cut(probes: Sequence[Probe], candidates: Ints) -> int:
    """Return the median of the candidates, each weighted by its likelihood as the one cut.

    The likeliest cut would be any of a run of cases that do not reach the steps that changed.
    """
    log_likelihood = np.sum([probe.compute_log_likelihood(candidates) for probe in probes], axis=0)
    weights = np.cumsum(np.exp(log_likelihood - log_likelihood.max()))
    return int(candidates[np.searchsorted(weights, weights[-1] / 2)])


def fit_ramp(probes: Sequence[Probe], cuts: Sequence[int]) -> tuple[int, int] | None:
    """Return the ends of a straight ramp, if that explains the probes better than the cuts do.

    Let y be the probes' residuals, case by case, whitened. A shape t explains |tᵀy|² / |t − t̄|² of
    them, which is like a chi-square. The ramp from a to b is the mean of the steps at a, …, b − 1.
    """
    running = _whiten(probes)
    cases, edges = len(running) - 1, np.array([0, *cuts, len(running) - 1])
    stairs = (np.diff(running[edges], axis=0) ** 2).sum(1) @ (1 / np.diff(edges))
    grid = np.unique(np.linspace(1, cases, _RAMP_GRID).astype(np.int64))
    a, b = (each.ravel() for each in np.meshgrid(grid[grid <= cuts[-1]], grid[grid > cuts[0]]))
    a, b = a[b - a >= _SHORTEST_RAMP], b[b - a >= _SHORTEST_RAMP]
    if not len(a):
        return None
    twice, width = np.cumsum(running, axis=0), (b - a).astype(np.float64)
    total = cases - b + (width + 1) / 2
    squares = cases - b + (width + 1) * (2 * width + 1) / (6 * width)
    gains = ((twice[b - 1] - twice[a - 1]) ** 2).sum(1) / width**2 / (squares - total**2 / cases)
    allowance = (len(cuts) - 1) * (_GAIN_OF_A_CUT + len(probes))  # each has a level for every probe
    if len(cuts) == 1:  # a ramp has one end more, which gains most where the cases vary most
        sides = np.split(np.diff(running, axis=0), cuts)
        allowance = -_GAIN_OF_A_CUT * max(1, *(side.var(0).max() for side in sides))
    best = int(gains.argmax())
    return (int(a[best]), int(b[best]) - 1) if gains[best] + allowance > stairs else None


def _whiten(probes: Sequence[Probe]) -> Floats:
    """Return the running sums of the probes' residuals, in directions that are not correlated.

    A direction in which the cases hardly vary is not blown up, or a few odd cases would decide.
    """
    residuals = np.array([p.counts - p.visits * p.counts[-1] / p.visits[-1] for p in probes]).T
    residuals /= np.diff(residuals, axis=0).std(0) + 1e-12
    by_case = np.diff(residuals, axis=0)
    variances, axes = np.linalg.eigh(by_case.T @ by_case / len(by_case))
    whitened: Floats = residuals @ (axes / np.sqrt(np.maximum(variances, 1)))
    return whitened
