"""The comparison of two or more groups of cases."""

from collections.abc import Sequence

import numpy as np

from seqdiv import limits
from seqdiv.results.comparison import LEVEL, CaseGroup, Comparison, JourneyMap
from seqdiv.runtime.arrays import Ints, expand_row_indices, sum_by
from seqdiv.twosample.naming import Findings
from seqdiv.twosample.residuals import FAMILIES, Features
from seqdiv.twosample.shuffles import Dealer, RandomWork, UnitGrouping
from seqdiv.twosample.size import measure_size
from seqdiv.twosample.steps import DEPTH, FIRST_ACTIVITY, UNSEEN, CaseSteps
from seqdiv.twosample.testing import ShuffleJob, pool_groups, shuffle_labels

_FEWEST_SHUFFLES, _MOST_SHUFFLES = 399, 1999
_CLOSEST_STEPS = 8
#: The moves that a map may choose from, and the cases by which it places the activities.
_MAPPED_MOVES, _PLACED_CASES = 400, 100_000


def shuffle_groups(steps: CaseSteps, labels: Ints, count: int, chance: RandomWork) -> Findings:
    """Test whether so many groups differ. Case i is in group labels[i]."""
    size = count * len(steps.table.symbol)
    limits.check(size, limits.GROUP_STEPS, "groups × distinct steps", "give fewer groups")
    units = UnitGrouping.of(steps.units, steps.cases)
    features = Features(steps, units, units.measure_crowding(labels), count)
    each_group = np.column_stack([np.arange(count), np.arange(count) + 1])
    job = ShuffleJob(features, Dealer(labels, units), each_group, pool_groups)
    return Findings(steps, job, shuffle_labels(job, chance, _FEWEST_SHUFFLES, _MOST_SHUFFLES))


def compare_groups(
    steps: CaseSteps, labels: Ints, groups: Sequence[CaseGroup], chance: RandomWork
) -> Comparison:
    """Test whether the groups differ, and measure by how much. Case i is in groups[labels[i]]."""
    findings = shuffle_groups(steps, labels, len(groups), chance.branch(0))
    null, changed, table = findings.null, findings.list_changed(), steps.table
    # Longer contexts are noisier, so only an activity whose longer context changed gets them.
    lengths = np.ones(FIRST_ACTIVITY + len(table.activities), np.int64)
    np.maximum.at(lengths, table.oldest[table.find_shortest(changed)], table.length[changed])
    if null.p_value <= LEVEL and not changed:
        family = null.strongest % FAMILIES
        lengths[:] = family + 1 if family < DEPTH else 1  # arrivals consist of the shortest steps
    size = measure_size(steps, findings.dealer, len(groups), lengths, chance.branch(1))
    closest = [] if changed else findings.rank_steps()[:_CLOSEST_STEPS]
    return Comparison(
        changed=null.p_value <= LEVEL,
        p_value=null.p_value,
        value=size.value,
        error=size.error,
        groups=tuple(groups),
        steps=tuple(findings.describe(step, size.shares) for step in changed),
        activities=tuple(findings.list_activities(changed)),
        context_length=int(lengths.max()),
        detectable=findings.find_detectable(),
        shuffles=null.shuffles,
        closest=tuple(map(findings.describe, closest)),
        map=_collect_map(steps, findings, changed),
    )


def _collect_map(steps: CaseSteps, findings: Findings, changed: list[int]) -> JourneyMap:
    """Return the busiest moves and those that changed, and where each activity comes in a case."""
    table = steps.table
    strings = steps.strings.take_strings(
        np.arange(0, steps.cases, steps.cases // _PLACED_CASES + 1)
    )
    traffic = findings.counts.sum(0) * ((table.length == 1) & (table.oldest != UNSEEN))
    busiest = np.argsort(-traffic, kind="stable")[: min(_MAPPED_MOVES, np.count_nonzero(traffic))]
    suffixes = table.find_shortest(changed[:_MAPPED_MOVES])
    moves = tuple(map(findings.describe, dict.fromkeys([*busiest.tolist(), *suffixes.tolist()])))
    # The logarithm keeps a few long cases from pushing an early activity to the end.
    places = np.arange(len(strings.events)) - strings.first[expand_row_indices(strings.first)]
    counts = np.maximum(np.bincount(strings.events, minlength=len(table.activities)), 1)
    typical = np.exp(sum_by(strings.events, np.log1p(places), len(counts)) / counts)
    shown = {name for move in moves for name in (*move.context, move.symbol)}
    pairs = zip(table.activities, typical.tolist(), strict=True)
    positions = {name: position for name, position in pairs if name in shown}
    return JourneyMap(moves, positions, int(np.count_nonzero(traffic)) - len(moves))
