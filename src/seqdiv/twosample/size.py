"""The size of a difference between groups, in bits a case.

Let a_g(c, s) be how often a case of group g takes a step, on average, and p_g(s | c) the group's
chain. The pooled chain m gives each group the same weight: m(s | c) ∝ Σ_g a_g(c, s). The size is

    D = mean over g of KL(p_g ‖ m) = mean over g of Σ_{c,s} a_g(c, s) · log₂(p_g(s | c) / m(s | c)).

It is finite, and does not depend on how large each group is. Counted on samples, D is too large.
Where the groups are alike, the bias is the D of shuffled cases. Where they are far apart, shuffles
overstate it, and a bootstrap of the units tells it. So each context's bias is a mean of those two,
in which the shuffles weigh as much as they explain of that context's part of D. The interval is the
bootstrap's, widened by half of what the estimate owes to that choice.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.results.moments import compute_t_quantile
from seqdiv.runtime.arrays import Bools, Floats, Ints, divide_or_zero, sum_by
from seqdiv.twosample.shuffles import Dealer, RandomWork
from seqdiv.twosample.steps import DEPTH, START, STOP, CaseSteps, count_cells, number_keys

#: The simple operations that the shuffles may take together, and so may the bootstrap.
_WORK = 2e8
#: The fewest and the most draws of each.
_SHUFFLES, _RESAMPLES = (10, 200), (40, 400)


class ChangeSize(NamedTuple):
    """A size in bits a case, with the half-width of its 95% interval."""

    value: float
    error: float
    shares: Floats  # of each step of the table whose context is no longer than those measured


class _Chains(NamedTuple):
    """The cases as the steps of their chains, which are numbered from 0."""

    cells: Strings
    context: Ints
    is_opening: Bools
    is_stop: Bools
    dealer: Dealer
    groups: int
    has_doubtful_ends: bool  # whether most cases lack both their opening and their stop

    def split_divergence(self, labels: Ints, weights: Floats | None = None) -> Floats:
        """Return a row with each step's part of D, and one that is 1 if groups share its context.

        No part is negative, as each has the form a·log(a/b) − a + b.
        """
        weights = np.ones(len(labels)) if weights is None else weights
        counts = count_cells(self.cells, labels, weights, (self.groups, len(self.context)))
        # An export takes the opening of some cases, and the stop of others.
        cases = np.maximum(counts[:, self.is_opening].sum(1), counts[:, self.is_stop].sum(1))
        if self.has_doubtful_ends:
            cases = np.bincount(labels, weights, self.groups)
        taken = counts / np.maximum(cases, 1)[:, None]
        visits = np.array([np.bincount(self.context, row)[self.context] for row in taken])
        expected = visits * divide_or_zero(taken.sum(0), visits.sum(0))
        ratio = np.divide(taken, expected, out=np.ones_like(taken), where=taken > 0)
        parts = (taken * np.log(ratio) - taken + expected).mean(0) / math.log(2)
        return np.array([parts, np.count_nonzero(visits, axis=0) > 1])


def measure_size(
    steps: CaseSteps, dealer: Dealer, groups: int, lengths: Ints, chance: RandomWork
) -> ChangeSize:
    """Return the size of the difference. A context that ends in symbol s has length lengths[s]."""
    table = steps.table
    last = table.oldest[table.of_cell[:, 0]]
    of_cell, own = number_keys(table.of_cell[np.arange(len(last)), lengths[last] - 1])
    cells, is_stop = steps.cells.map_events(of_cell), table.symbol[own] == STOP
    is_opening = table.oldest[table.find_shortest(own)] == START
    ends = max(is_opening[cells.events].sum(), is_stop[cells.events].sum())
    chains = _Chains(
        cells=cells,
        context=number_keys(table.context[own])[0],
        is_opening=is_opening,
        is_stop=is_stop,
        has_doubtful_ends=bool(2 * ends < steps.cases),
        dealer=dealer,
        groups=groups,
    )
    work = len(steps.cells.events) + 20 * steps.cases + 50 * groups * len(own) + 50_000
    shuffles, resamples = (int(np.clip(_WORK / work, *each)) for each in (_SHUFFLES, _RESAMPLES))
    parts, is_shared = chains.split_divergence(dealer.labels)
    draws = chance.branch(0).draw(_split_shuffled, chains, shuffles, work, "Measuring")
    shuffled, noise = _average_draws(draws)
    draws = chance.branch(1).draw(_split_resampled, chains, resamples, work, "Resampling")
    resampled, variance = _average_draws(draws)
    # A context that only one group has adds nothing to D, by chance or otherwise.
    if_alike, if_apart = is_shared * divide_or_zero(*shuffled), resampled[0] - parts
    explained, whole = (sum_by(chains.context, each, len(own)) for each in (if_alike, parts))
    alike = np.minimum(divide_or_zero(explained, whole), 1)[chains.context]
    corrected = parts - alike * if_alike - (1 - alike) * if_apart
    # Resampling adds the noise of a sample to that of the data, and so has it more than once.
    spread = math.sqrt(max(variance - noise, noise))
    units = min(len(dealer.units.sizes) // groups, resamples)
    doubt = abs((1 - alike) @ (if_alike - if_apart))
    error = compute_t_quantile(units, 0.975) * math.hypot(spread, doubt / 2)
    value = max(float(corrected.sum()), 0.0)
    shares = sum_by(own, corrected, len(table.symbol))
    for longer in range(DEPTH, 1, -1):
        among = table.length == longer
        shares += sum_by(table.suffix[among], shares[among], len(shares))
    return ChangeSize(round(value, 12), round(error, 12), shares)  # without what rounding leaves


def _split_shuffled(chains: _Chains, rng: np.random.Generator) -> Floats:
    return chains.split_divergence(chains.dealer.shuffle(rng))


def _split_resampled(chains: _Chains, rng: np.random.Generator) -> Floats:
    return chains.split_divergence(chains.dealer.labels, chains.dealer.resample(rng))


def _average_draws(draws: Iterable[Floats]) -> tuple[Floats, float]:
    """Return the mean of many results of `split_divergence`, and the variance of their D."""
    total, sizes = np.zeros(1), []
    for rows in draws:
        total = total + rows.sum(0)
        sizes += rows[:, 0].sum(1).tolist()
    return total / len(sizes), float(np.var(sizes, ddof=1))
