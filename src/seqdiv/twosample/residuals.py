"""How far the steps of a group of cases are from what all the cases together lead one to expect.

Case i has, for the step from context c to symbol s, the residual

    r[i, c, s] = w_i · (n_i(c, s) − n_i(c) · p(s | c)),

where n_i counts in that case, p is counted on all cases, and the weight w_i is below 1 only for a
case so long that it would drown the others. Let S be the sum of r over a group that has the share π
of the visits to c, and let V and K be the sums of r² and r³ over all cases. The group's score is

    z² = S² / d(π, S) + S² / d(1 − π, −S),

which has a term for the group and one for all other cases. With d(π, S) = πV that would be the
square of a z-score. But a rare step is counted like a Poisson variable, in jumps of about b = K/V,
and its z-score would win shuffles by luck in a small group, and make too little of its absence. So

    d(π, S) = πV + bS/4  if bS > 0,  and otherwise  max(πV + bS/2, πV/2),

by which each term follows the Poisson deviance without a logarithm.

A *feature* is a step that is scored, or an *arrival*: the sum of all shortest steps into a symbol.
Arrivals show an activity that became commoner a little everywhere. Features form four *families*:
the steps of each length, and the arrivals.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, Floats, Ints, Singles, divide_or_zero, sum_by
from seqdiv.runtime.jit import inlined, kernel
from seqdiv.twosample.shuffles import UnitGrouping
from seqdiv.twosample.steps import DEPTH, UNSEEN, CaseSteps, count_cells, number_keys

FAMILIES = DEPTH + 1
#: A step is scored if this many units take it, and this many take another from its context.
LEAST_SUPPORT = 5
#: A context is not scored if it has this share of its suffix's visits, as the suffix then will do.
_SAME_CONTEXT = 0.9
#: Groups × steps of one length that are scored. Past it, those that few units take are left out.
_MOST_SCORES = 500_000
#: A case has less weight if it is longer than twice this quantile of the lengths.
_USUAL_LENGTH = 0.95
#: Scores are whole multiples of 1/64, so that their sums are exact and the compiler may vectorise.
_SCALE, _LARGEST_SCORE = 64, 2.0**24


class StepMoments(NamedTuple):
    """For each step of a table, facts about its residuals in some cases."""

    counts: Floats  # weighted, like the visits
    visits: Floats  # to its context
    variance: Floats  # V
    third: Floats  # K
    takers: Floats  # the units that take it
    avoiders: Floats  # the units that take another step from its context

    @property
    def probability(self) -> Floats:
        return divide_or_zero(self.counts, self.visits)

    def compute_design_effect(self) -> Floats:
        """Return how many visits to each step's context are worth one that stands alone."""
        binomial = self.counts * (1 - self.probability)
        return np.maximum(divide_or_zero(self.variance, binomial), 1)


class _Folding(NamedTuple):
    """How to get from the counts of cells to the features. The last of each index is a bin."""

    cell_features: Ints  # a row for each cell, with its feature of each length
    cell_contexts: Ints
    context: Ints  # of each feature that is a step
    probability: Floats
    visits: Floats
    arrival: Ints  # that each feature of the first family adds to
    share: Floats  # of that arrival's variance


class Features:
    """The features of some cases, ready to be scored for any labels."""

    def __init__(self, steps: CaseSteps, units: UnitGrouping, crowding: float, groups: int) -> None:
        """Choose the features. `crowding` says how far a unit's cases will share a group."""
        table, self.groups = steps.table, groups
        lengths = np.maximum(steps.cells.lengths, 1)
        self.weights = np.minimum(1, 2 * np.quantile(lengths, _USUAL_LENGTH) / lengths)
        self.moments = moments = _measure_moments(steps, self.weights, units, crowding)
        is_scored = _find_scored(steps, moments)
        #: The step of each feature but the arrivals, and the symbol of each arrival.
        self.steps = _keep_commonest(steps, moments, is_scored, _MOST_SCORES // groups)
        shortest = self.steps[table.length[self.steps] == 1]
        arrival, self.symbols = number_keys(table.symbol[shortest])
        sizes = np.bincount(table.length[self.steps], minlength=FAMILIES)
        #: Family k has the features from bounds[k] up to bounds[k + 1].
        self.bounds = np.cumsum([*sizes, len(self.symbols)])
        variance, third, takers = (
            np.append(each[self.steps], sum_by(arrival, each[shortest], len(self.symbols)))
            for each in (moments.variance, moments.third, moments.takers)
        )
        #: The rare steps of length 1 are features only for the sake of their arrivals.
        self.is_scored = np.append(
            is_scored[self.steps], takers[len(self.steps) :] >= LEAST_SUPPORT
        )
        self.is_scored &= variance > 0
        skew = divide_or_zero(third, variance)
        self._constants = np.array([variance, skew, self.is_scored * _SCALE], np.float32)
        share = divide_or_zero(variance[: len(shortest)], variance[len(self.steps) + arrival])
        self._cells, self._folding = _plan_folding(steps, moments, self.steps, arrival, share)

    @property
    def cells(self) -> int:
        """How many kinds of position the features tell apart."""
        return len(self._folding.cell_features)

    @property
    def counting_work(self) -> int:
        """About how many simple operations it takes to shuffle the cases and to count them."""
        return len(self._cells.events) + 20 * len(self.weights)

    def estimate_scoring_work(self, intervals: int) -> int:
        """Return about how many simple operations it takes to score the counts."""
        return 10 * self.groups * self.cells + intervals * len(self.is_scored) + 50_000

    def count(self, labels: Ints, groups: int | None = None) -> Floats:
        """Return a row for each group, with the weighted count of each cell."""
        return count_cells(self._cells, labels, self.weights, (groups or self.groups, self.cells))

    def _accumulate(self, counts: Floats) -> Singles:
        """Return S and π of each feature for the first 0, 1, 2, … groups together."""
        running = np.zeros((self.groups + 1, 2, len(self.is_scored)), np.float32)
        visits = np.zeros(int(self._folding.cell_contexts.max(initial=0)) + 1)
        _fold_counts(counts, self._folding, np.zeros(len(self.steps) + 1), visits, running)
        return running

    def summarize(self, counts: Floats, intervals: Ints) -> Floats:
        """Return the sum and the largest of the scores in each family, for each run of groups."""
        found = np.zeros((len(intervals), 2, FAMILIES))
        _summarize_scores(self._accumulate(counts), intervals, self.bounds, self._constants, found)
        return found / _SCALE

    def score(self, counts: Floats, intervals: Ints) -> Floats:
        """Return the score of each feature, for each run of groups."""
        found = np.zeros((len(intervals), 2, len(self.is_scored)))
        bounds = np.arange(len(self.is_scored) + 1)
        _summarize_scores(self._accumulate(counts), intervals, bounds, self._constants, found)
        return found[:, 0] / _SCALE


def _measure_moments(
    steps: CaseSteps, weights: Floats, units: UnitGrouping, crowding: float
) -> StepMoments:
    """Return the moments of whole units if `crowding` is 1, of cases if it is 0, or a mixture."""
    counts = steps.count_steps(np.zeros(steps.cases, np.uint8), 1, weights)[0]
    visits = steps.table.sum_by_context(counts)
    p = divide_or_zero(counts, visits)
    found = _sum_powers(steps, weights, units, p)
    if crowding < 1 and len(units.sizes) < steps.cases:
        alone = _sum_powers(steps, weights, UnitGrouping.of(None, steps.cases), p)
        found[:2] = crowding * found[:2] + (1 - crowding) * alone[:2]
    found[0, found[0] < 1e-9 * counts] = 0  # what rounding leaves of a variance of 0
    return StepMoments(counts, visits, *found)


def _sum_powers(steps: CaseSteps, weights: Floats, units: UnitGrouping, p: Floats) -> Floats:
    """Return rows of Σr², Σr³, the takers and the avoiders of each step, summed over units.

    A unit has a residual for every step of each context that it visits. So that the time does not
    grow with those, the units that do not take the step are summed for the context as a whole.
    """
    table = steps.table
    by_step, by_context = np.zeros((len(p), 5)), np.zeros((table.contexts, 4))
    touched = np.empty(len(p), np.int64)
    _add_powers(
        steps.cells, table.of_cell, table.context, p, weights, units, by_step, by_context, touched
    )
    _, squares, cubes, takers, faithful = by_step.T
    _, visit_squares, visit_cubes, visitors = by_context[table.context].T
    return np.array(
        [squares + p**2 * visit_squares, cubes - p**3 * visit_cubes, takers, visitors - faithful]
    )


@kernel
def _add_powers(
    cells: Strings,
    of_cell: Ints,
    context: Ints,
    p: Floats,
    weights: Floats,
    units: UnitGrouping,
    by_step: Floats,
    by_context: Floats,
    touched: Ints,
) -> None:
    """Add up the columns that `_sum_powers` names. The first of each holds the present unit."""
    for unit in range(len(units.first) - 1):
        count = 0
        for case in units.members[units.first[unit] : units.first[unit + 1]]:
            for place in range(cells.first[case], cells.first[case + 1]):
                for step in of_cell[cells.events[place]]:
                    if by_step[step, 0] == 0:
                        touched[count] = step
                        count += 1
                    by_step[step, 0] += weights[case]
                    by_context[context[step], 0] += weights[case]
        for step in touched[:count]:
            taken, visits = by_step[step, 0], by_context[context[step], 0]
            expected = p[step] * visits
            by_step[step, 0] = 0
            by_step[step, 1] += (taken - expected) ** 2 - expected**2
            by_step[step, 2] += (taken - expected) ** 3 + expected**3
            by_step[step, 3] += 1
            by_step[step, 4] += taken == visits
        for step in touched[:count]:
            row = by_context[context[step]]
            row[1] += row[0] ** 2
            row[2] += row[0] ** 3
            row[3] += row[0] > 0
            row[0] = 0


def _find_scored(steps: CaseSteps, moments: StepMoments) -> Bools:
    """Return which steps enough units take and avoid, in a context that is known and distinct."""
    table = steps.table
    is_distinct = moments.visits < _SAME_CONTEXT * moments.visits[table.suffix]
    is_supported = np.minimum(moments.takers, moments.avoiders) >= LEAST_SUPPORT
    found: Bools = is_supported & (table.oldest != UNSEEN) & (is_distinct | (table.length == 1))
    return found


def _keep_commonest(steps: CaseSteps, moments: StepMoments, is_scored: Bools, most: int) -> Ints:
    """Return the steps that are features, in order, with no more than `most` of one length."""
    is_feature = is_scored | ((steps.table.length == 1) & (moments.variance > 0))
    kept = []
    for length in range(1, DEPTH + 1):
        own = np.flatnonzero(is_feature & (steps.table.length == length))
        kept.append(np.sort(own[np.argsort(-moments.takers[own], kind="stable")[:most]]))
    return np.concatenate(kept)


def _plan_folding(
    steps: CaseSteps, moments: StepMoments, chosen: Ints, arrival: Ints, share: Floats
) -> tuple[Strings, _Folding]:
    """Return the cases with one cell for all that no feature tells apart, and how to fold those."""
    table = steps.table
    context, contexts = number_keys(table.context[chosen])
    feature_of = np.full(len(table.symbol), len(chosen))
    context_of = np.full(table.contexts, len(contexts))
    feature_of[chosen], context_of[contexts] = np.arange(len(chosen)), np.arange(len(contexts))
    rows = np.hstack([feature_of[table.of_cell], context_of[table.context[table.of_cell]]])
    merged: Ints = np.zeros(len(rows), np.int32)
    for column in rows.T:
        merged, distinct = number_keys(merged.astype(np.int64) * (len(chosen) + 1) + column)
    examples = np.empty(len(distinct), np.int64)
    examples[merged] = np.arange(len(rows))
    features, places = (part.astype(np.uint32) for part in np.hsplit(rows[examples], 2))
    p, visits = moments.probability[chosen], moments.visits[chosen]
    folding = _Folding(features, places, context, p, visits, arrival, share)
    return steps.cells.map_events(merged), folding


@kernel
def _fold_counts(
    counts: Floats, folding: _Folding, taken: Floats, visits: Floats, running: Singles
) -> None:
    """Fill in the running S and π. `taken` and `visits` keep the running counts, from 0."""
    steps = len(folding.context)
    for group in range(len(counts)):
        for cell in range(counts.shape[1]):
            for k in range(DEPTH if counts[group, cell] else 0):
                taken[folding.cell_features[cell, k]] += counts[group, cell]
                visits[folding.cell_contexts[cell, k]] += counts[group, cell]
        sums, shares = running[group + 1, 0], running[group + 1, 1]
        for f in range(steps):
            seen = visits[folding.context[f]]
            sums[f] = taken[f] - seen * folding.probability[f]
            shares[f] = seen / folding.visits[f]
        for f in range(len(folding.arrival)):
            sums[steps + folding.arrival[f]] += sums[f]
            shares[steps + folding.arrival[f]] += shares[f] * folding.share[f]


@inlined
def _compute_spread(variance: np.float32, jumps: np.float32) -> np.float32:
    """Return d, given πV and bS. The 0.01 keeps rounding from counting where π is 0."""
    half, quarter = np.float32(0.5), np.float32(0.25)
    return variance + max(min(jumps * quarter, jumps * half), -variance * half) + np.float32(0.01)


@inlined
def _compute_score(
    total: np.float32, share: np.float32, variance: np.float32, skew: np.float32
) -> np.float32:
    """Return z², given S, π, V and b."""
    own = min(max(share, np.float32(0)), np.float32(1)) * variance
    inside = _compute_spread(own, skew * total)
    outside = _compute_spread(variance - own, -skew * total)
    score = total * total * (inside + outside) / (inside * outside)
    return min(score, np.float32(_LARGEST_SCORE))


@kernel
def _summarize_scores(
    running: Singles, intervals: Ints, bounds: Ints, constants: Singles, found: Floats
) -> None:
    """For each interval and each range of features, store the sum and the largest of the scores.

    `constants` has the rows V, b, and `_SCALE` or else 0 for a feature that is not scored.
    """
    variance, skew, scale = constants[0], constants[1], constants[2]
    for i in range(len(intervals)):
        low, high = running[intervals[i, 0]], running[intervals[i, 1]]
        for family in range(len(bounds) - 1):
            total, largest = np.int64(0), np.int32(0)
            for f in range(np.uint64(bounds[family]), np.uint64(bounds[family + 1])):
                sums, share = high[0, f] - low[0, f], high[1, f] - low[1, f]
                score = np.int32(_compute_score(sums, share, variance[f], skew[f]) * scale[f])
                total += score
                largest = np.int32(max(largest, score))
            found[i, 0, family], found[i, 1, family] = total, largest
