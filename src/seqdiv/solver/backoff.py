"""Totals and visits on a graph whose nodes also inherit the arcs of an earlier node.

One step of the chain is (A·V)[s] = Σ weight·V[target] + alpha[s]·(A·V)[back[s]], where negative
weights take back the inherited arcs that s overrides. That costs one pass over the arcs as stored,
however many each node inherits.

The bracket is that of `bracket.py` with plain steps for sweeps. Then w is the fall of z from one
step to the next, and z is also the next share of the number of steps, so two columns give both
totals.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.arrays import EPS, Bools, Floats, Ints, aligned_zeros
from seqdiv.jit import kernel, prefetch
from seqdiv.solver.bracket import ACCEPTABLE, narrow
from seqdiv.solver.graph import LOOKAHEAD

#: Subtraction leaves a floor of rounding noise, so this bracket aims less high.
_TARGET = 1e-11
_MOST_SWEEPS = 5_000


class BackoffGraph(NamedTuple):
    first: Ints
    target: Ints  # padded by LOOKAHEAD; a missing arc is an exit
    weight: Floats
    back: Ints  # less than the node itself wherever alpha is not 0
    alpha: Floats
    live: Bools  # the nodes that the start reaches; only those are targets
    start: int
    noise: float  # the factor by which subtraction magnifies rounding


class Total(NamedTuple):
    value: float
    error: float
    steps: float


def total(graph: BackoffGraph, local: Floats) -> Total | None:
    """The expected sum of `local` from the start, or None if the bracket does not close."""
    now, then = aligned_zeros(len(local), 2), aligned_zeros(len(local), 2)
    now[:, 0], now[:, 1] = local, 1.0
    gathered, middle, radius = np.zeros((3, 2))

    def sweep() -> float:
        nonlocal now, then, middle, radius
        low, high = np.reshape(_sweep(graph, now, then), (2, 2))
        share, inside = now[graph.start].copy(), now[graph.start, 1]
        now, then = then, now
        if inside == 0:
            middle, radius = gathered.copy(), np.zeros(2)
        elif np.isfinite([low, high]).all():
            middle, radius = gathered + inside * (low + high) / 2, inside * (high - low) / 2
        else:
            radius = np.full(2, np.inf)
        gathered[:] += share
        return max(
            r / abs(m) if m else np.inf if r else 0.0 for r, m in zip(radius, middle, strict=True)
        )

    gap, sweeps = narrow(sweep, target=_TARGET)
    rounding = EPS * graph.noise * (sweeps + middle[1])
    if not max(gap, rounding) <= 10 * ACCEPTABLE:
        return None
    value = max(float(middle[0]), 0.0)
    return Total(value, float(radius[0] + rounding * value), float(middle[1]))


def visits(graph: BackoffGraph) -> Floats | None:
    """Expected visits to each node, or None if they do not settle.

    The steps still to come are taken to fall as the last one did. Check the result against `total`.
    """
    here, (there, settled) = np.zeros(len(graph.back)), np.zeros((2, len(graph.back)))
    here[graph.start] = 1.0
    estimate = settled.copy()
    for step in range(_MOST_SWEEPS):
        settled += here
        inside = here.sum()
        _push(graph, here, there)
        here, there = there, here
        leaving = inside - here.sum()
        if step % 8 == 7 and (leaving > 0 or inside == 0):
            previous, estimate = estimate, settled + here * (inside / leaving if inside else 0.0)
            if np.abs(estimate - previous).sum() <= _TARGET * estimate.sum():
                return np.maximum(estimate, 0.0)
    return None


@kernel
def _sweep(graph: BackoffGraph, now: Floats, then: Floats) -> tuple[float, float, float, float]:
    """Step (u, z) from `now` into `then`. Return the least u/w and z/w, then the greatest."""
    low_u = low_z = np.inf
    high_u = high_z = -np.inf
    for s in range(np.uint64(len(now))):
        b = np.uint64(max(graph.back[s], 0))
        u, z = graph.alpha[s] * then[b, 0], graph.alpha[s] * then[b, 1]
        for a in range(np.uint64(graph.first[s]), np.uint64(graph.first[s + np.uint64(1)])):
            prefetch(now, 2 * graph.target[a + np.uint64(LOOKAHEAD)])
            t, weight = graph.target[a], graph.weight[a]
            u, z = u + weight * now[t, 0], z + weight * now[t, 1]
        then[s, 0], then[s, 1] = u, z
        if graph.live[s] and now[s, 1] > 0:
            per_exit = 1 / max(now[s, 1] - z, 0.0)
            u, z = now[s, 0] * per_exit if now[s, 0] else 0.0, now[s, 1] * per_exit
            low_u, high_u = min(low_u, u), max(high_u, u)
            low_z, high_z = min(low_z, z), max(high_z, z)
    return low_u, low_z, high_u, high_z


@kernel
def _push(graph: BackoffGraph, here: Floats, there: Floats) -> None:
    """Move the mass `here` one step into `there`. This uses up `here`."""
    for s in range(len(there)):
        there[s] = 0.0
    for s in range(len(here) - 1, -1, -1):
        if graph.alpha[s]:
            here[graph.back[s]] += graph.alpha[s] * here[s]
        for a in range(graph.first[s], graph.first[s + 1]):
            there[graph.target[a]] += graph.weight[a] * here[s]
