"""The size of a difference between groups, in bits a case.

Let a_g(c, s) be how often a case of group g takes a step, on average, and p_g(s | c) the group's
chain. The pooled chain m gives each group the same weight: m(s | c) ∝ Σ_g a_g(c, s). The size is

    D = mean over g of KL(p_g ‖ m) = mean over g of Σ_{c,s} a_g(c, s) · log₂(p_g(s | c) / m(s | c)).

It is finite, and does not depend on how large each group is. Two samples of one chain have a D
above 0, so the mean D of shuffled cases is taken off. The interval comes from a bootstrap of units.
"""

import math
from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.results.moments import compute_t_quantile
from seqdiv.runtime.arrays import Bools, Floats, Ints, sum_by
from seqdiv.twosample.shuffles import Chance, Dealer
from seqdiv.twosample.steps import START, STOP, CaseSteps, count_cells, number_keys

#: The simple operations that the shuffles may take together, and so may the bootstrap.
_WORK = 5e8
#: The fewest and the most draws of each.
_SHUFFLES, _RESAMPLES = (20, 200), (60, 400)


class ChangeSize(NamedTuple):
    """A size in bits a case, with the half-width of its 95% interval."""

    value: float
    error: float
    length: int  # of the contexts
    shares: Floats  # of each step of the table that has such a context, or a shorter one


class _Chains(NamedTuple):
    """The cases as their steps of one length, which are numbered from 0."""

    cells: Strings
    context: Ints
    is_opening: Bools
    is_stop: Bools
    dealer: Dealer
    groups: int

    def split_divergence(self, labels: Ints, weights: Floats | None = None) -> Floats:
        """Return each step's part of D. No part is negative, as each is a·log(a/b) − a + b."""
        weights = np.ones(len(labels)) if weights is None else weights
        counts = count_cells(self.cells, labels, weights, (self.groups, len(self.context)))
        # An export takes the opening of some cases, and the stop of others.
        cases = np.maximum(counts[:, self.is_opening].sum(1), counts[:, self.is_stop].sum(1))
        taken = counts / np.maximum(cases, 1)[:, None]
        visits = np.array([np.bincount(self.context, row)[self.context] for row in taken])
        expected = visits * (taken.sum(0) / np.maximum(visits.sum(0), 1e-300))
        ratio = np.divide(taken, expected, out=np.ones_like(taken), where=taken > 0)
        parts: Floats = (taken * np.log(ratio) - taken + expected).mean(0) / math.log(2)
        return parts


def measure_size(
    steps: CaseSteps, dealer: Dealer, groups: int, length: int, chance: Chance
) -> ChangeSize:
    """Return the size of the difference between the chains whose contexts have this length."""
    table = steps.table
    of_cell, own = number_keys(table.of_cell[:, length - 1])
    shortest = table.suffix[table.suffix[own]]
    chains = _Chains(
        cells=steps.cells.map_events(of_cell),
        context=number_keys(table.context[own])[0],
        is_opening=table.oldest[shortest] == START,
        is_stop=table.symbol[own] == STOP,
        dealer=dealer,
        groups=groups,
    )
    work = len(steps.cells.events) + 20 * steps.cases + 50 * groups * len(own) + 50_000
    shuffles, resamples = (int(np.clip(_WORK / work, *each)) for each in (_SHUFFLES, _RESAMPLES))
    parts, by_chance, shuffled = chains.split_divergence(dealer.labels), np.zeros(len(own)), []
    for rows in chance.branch(0).draw(_split_shuffled, chains, shuffles, work, "Measuring"):
        by_chance += rows.sum(0) / shuffles
        shuffled += rows.sum(1).tolist()
    draws = chance.branch(1).draw(_measure_resampled, chains, resamples, work, "Resampling")
    resampled = np.concatenate(list(draws))[:, 0]
    # Resampling adds the noise of a sample to that of the data, and so has it more than once.
    noise = np.var(shuffled, ddof=1)
    spread = math.sqrt(max(np.var(resampled, ddof=1) - noise, noise))
    # Resampling tells the bias too. Where it disagrees with the shuffles, either may be right.
    doubt = abs(resampled.mean() - parts.sum() - by_chance.sum())
    units = min(len(dealer.units.sizes) // groups, resamples)
    error = compute_t_quantile(units, 0.975) * spread + doubt
    shares = sum_by(own, parts - by_chance, len(table.symbol))
    for longer in range(length, 1, -1):
        among = table.length == longer
        shares += sum_by(table.suffix[among], shares[among], len(shares))
    return ChangeSize(max(float(parts.sum() - by_chance.sum()), 0.0), float(error), length, shares)


def _split_shuffled(chains: _Chains, rng: np.random.Generator) -> Floats:
    return chains.split_divergence(chains.dealer.shuffle(rng))


def _measure_resampled(chains: _Chains, rng: np.random.Generator) -> Floats:
    parts = chains.split_divergence(chains.dealer.labels, chains.dealer.resample(rng))
    return np.array([parts.sum()])
