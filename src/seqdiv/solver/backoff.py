"""Totals and visits on a graph whose nodes also inherit the arcs of an earlier node.

One step of the chain is (A·u)[s] = Σ weight·u[target] + alpha[s]·(A·u)[back[s]], where negative
weights take back the inherited arcs that s overrides. That costs one pass over the arcs as stored,
however many each node inherits.

**The bracket** is that of `bracket.py`, with plain steps for sweeps. After k of them let

    u = A^k·local    the next step's share of the total,
    z = A^k·1        the chance of still being inside, and the next step's share of the steps,
    w = z − A·z      the chance of leaving at that step.

With N = I + A + A² + …, what remains of the total is N·u, and N·w = z. So low·w ≤ u ≤ high·w puts
it in z·[low, high]. The same with z for u brackets the number of steps, S = N·1.

**Rounding.** A step subtracts, so its error at node s is not relative to its result. It is up to
δ[s]·max|u|, with δ given by the caller. An error made at a node counts once for each visit to it,
so the total from the start is off by at most

    Σ visits·(δ·peak + slack + stray)  ≤  S·max(δ·peak + slack + stray),  where

    peak  = Σ_k max|u| + max(|low|, |high|)·max|z|, about the largest total from any node,
    slack = the error of `local` itself,
    stray = the most by which u lies outside [low·w, high·w], at a node where w is not positive.

A long loop makes `peak` large however rarely it is entered, and then the error says so. The steps
obey the same bound, S ≤ Ŝ + S·leak, which gives S ≤ Ŝ / (1 − leak).
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqdiv.runtime.arrays import EPS, Bools, Floats, Ints, Singles, aligned_zeros
from seqdiv.runtime.jit import inlined, kernel, prefetch
from seqdiv.runtime.parallel import Workers, local_threads, map_chunks
from seqdiv.runtime.summation import added
from seqdiv.solver.bounded import Bounded
from seqdiv.solver.bracket import SLOWEST_PACE, narrow
from seqdiv.solver.graph import LOOKAHEAD

#: Subtraction leaves a floor of rounding noise, so this bracket aims less high than the other.
_TARGET = 5e-11
#: If rounding at the worst node may cost more than this share of a total, it is weighted by visits.
_WORTH_WEIGHTING = 1e-9
#: That takes a second solve, but only to this precision.
_ROUGH = 0.05
#: At this pace a bracket takes about 12,000 sweeps. A word that repeats itself 99 times in 100
#: sets a pace of 0.99.
_PATIENT_PACE = 0.998
_MOST_STEPS = 20_000
_STEPS_BETWEEN_CHECKS = 8
_ARCS_PER_SPAN = 400_000
#: A plain sum of so few arcs rounds little enough. Only the sum of such runs is compensated.
_PLAIN_RUN = 8
#: The columns of a sweep.
_U, _Z = range(2)


class BackoffGraph(NamedTuple):
    first: Ints
    target: Ints  # padded by LOOKAHEAD; a missing arc is an exit
    weight: Floats
    back: Ints  # less than the node itself wherever alpha is not 0
    alpha: Floats
    live: Bools  # the nodes that the start reaches; only those are targets
    start: int
    rounding: Singles  # δ


class Totals(NamedTuple):
    """The expected sum of the local terms from the start, and the expected number of steps."""

    total: Bounded
    steps: Bounded


def totals(
    graph: BackoffGraph, local: Floats, slack: Floats, patient: bool, workers: Workers = None
) -> Totals:
    """The totals of `local` ≥ 0, each of which is within `slack` of its true value.

    The errors are infinite where nothing can be guaranteed. Be `patient` if there is no cheap way
    round a bracket that closes slowly.
    """
    pace = _PATIENT_PACE if patient else SLOWEST_PACE
    (value, steps), radius, peak, stray = _Bracket(graph, local, workers).closed(_TARGET, pace)
    worst = float(graph.rounding.max(where=graph.live, initial=0))
    leak = worst * peak[_Z] + stray[_Z]
    if not leak < 1 / 2:
        return Totals(Bounded(0.0, np.inf), Bounded(1.0, np.inf))
    most_steps = (steps + radius[_Z]) / (1 - leak)
    per_visit = worst * peak[_U] + slack.max(where=graph.live, initial=0)
    rounding = most_steps * per_visit
    if rounding > _WORTH_WEIGHTING * value:
        rough = _Bracket(graph, graph.rounding * peak[_U] + slack, workers).closed(_ROUGH, pace)
        own_rounding = most_steps * (worst * rough.peak[_U] + rough.stray[_U])
        rounding = min(rounding, rough.middle[_U] + rough.radius[_U] + own_rounding)
    return Totals(
        Bounded(max(value, 0.0), float(radius[_U] + rounding + most_steps * stray[_U])),
        Bounded(steps, float(radius[_Z] + most_steps * leak)),
    )


class _Extremes(NamedTuple):
    """What a sweep found at the live nodes. Each pair is for u and for z."""

    low: tuple[float, float]  # of the ratio to w, where w and z are positive
    high: tuple[float, float]
    largest: tuple[float, float]  # in absolute value
    largest_stray: tuple[float, float]  # the same, at the other nodes
    stray_w: float  # the largest |w| there


class _Bounds(NamedTuple):
    """Each is a pair: for the total, and for the steps."""

    middle: list[float]
    radius: Floats
    peak: Floats
    stray: Floats


class _Bracket:
    def __init__(self, graph: BackoffGraph, local: Floats, workers: Workers) -> None:
        self.graph, self.waves, self.workers = graph, _waves(graph), workers
        self.now, self.then = aligned_zeros(len(local), 2), aligned_zeros(len(local), 2)
        self.now[:, _U], self.now[:, _Z] = local, 1.0
        self.gathered, self.largest_so_far = np.zeros((2, 2))
        self.sweeps = 0
        self.bounds = _Bounds([0.0, 1.0], *np.full((3, 2), np.inf))

    @np.errstate(over="ignore", invalid="ignore")  # a bound that is not finite is refused later
    def sweep(self) -> float:
        """Take a step, and return the larger relative half-width of the two brackets."""
        found = [extremes for wave in self.waves for extremes in self._swept(wave)]
        low, high = np.min([e.low for e in found], 0), np.max([e.high for e in found], 0)
        if low[_Z] == np.inf:  # no node has a ratio
            low = high = np.zeros(2)
        largest = np.max([e.largest for e in found], 0)
        ratio = np.maximum(np.abs(low), np.abs(high))
        stray = np.max([e.largest_stray for e in found], 0) + ratio * max(e.stray_w for e in found)

        share = self.now[self.graph.start].copy()
        middle = self.gathered + share[_Z] * (low + high) / 2
        # Adding up the shares at the start rounds once a sweep.
        radius = abs(share[_Z]) * (high - low) / 2 + EPS * (self.sweeps + 2) * np.abs(middle)
        peak = self.largest_so_far + ratio * largest[_Z]
        self.bounds = _Bounds(middle.tolist(), radius, peak, stray)

        self.gathered += share
        self.largest_so_far += largest
        self.now, self.then, self.sweeps = self.then, self.now, self.sweeps + 1
        width = radius + max(middle[_Z], 1.0) * stray
        return max(map(_relative, width.tolist(), middle.tolist()))

    def closed(self, target: float, pace: float) -> _Bounds:
        narrow(self.sweep, target=target, pace=pace)
        return self.bounds

    def _swept(self, wave: list[tuple[int, int]]) -> Iterable[_Extremes]:
        state = self.graph, self.now, self.then
        if len(wave) == 1:
            return [_sweep(state, wave[0])]
        return map_chunks(_sweep, state, wave, local_threads(self.workers))


def _relative(width: float, middle: float) -> float:
    if width == 0:
        return 0.0
    return width / middle if 0 < middle < np.inf else np.inf


def _waves(graph: BackoffGraph) -> list[list[tuple[int, int]]]:
    """Runs of nodes that back off only to earlier runs, each cut into spans for the workers."""
    latest, waves, lo = np.maximum.accumulate(graph.back), [], 0
    while lo < len(latest):
        hi = int(np.searchsorted(latest, lo))  # the first node that backs off to lo or later
        arcs = np.arange(int(graph.first[lo]), int(graph.first[hi]), _ARCS_PER_SPAN)[1:]
        waves.append(list(pairwise([lo, *np.searchsorted(graph.first, arcs).tolist(), hi])))
        lo = hi
    return waves


def visits(graph: BackoffGraph) -> Floats | None:
    """Expected visits to each node, or None if they do not settle.

    The steps still to come are taken to fall as the last one did, which nothing guarantees. So
    check the result against `totals`.
    """
    size = len(graph.back)
    here, there, settled = np.zeros(size), np.zeros(size), np.zeros(size)
    here[graph.start] = 1.0
    estimate: Floats = settled.copy()
    for step in range(1, _MOST_STEPS):
        settled += here
        inside = here.sum()
        _push(graph, here, there)
        here, there = there, here
        if inside == 0:
            settled[settled < 0] = 0.0
            return settled
        leaving = inside - here.sum()
        if step % _STEPS_BETWEEN_CHECKS == 0 and leaving > 0:
            previous, estimate = estimate, settled + here * float(inside / leaving)
            estimate[estimate < 0] = 0.0
            if np.abs(estimate - previous).sum() <= _TARGET / 10 * estimate.sum():
                return estimate
    return None


@inlined
def _stepped(graph: BackoffGraph, now: Floats, then: Floats, s: int) -> tuple[float, float]:
    """(A·u)[s] and (A·z)[s]. Unsigned indices spare Numba its test for negative ones."""
    u = z = 0.0
    if graph.alpha[s] > 0:
        b = np.uint64(graph.back[s])
        u, z = graph.alpha[s] * then[b, _U], graph.alpha[s] * then[b, _Z]
    lo, hi = np.uint64(graph.first[s]), np.uint64(graph.first[s + np.uint64(1)])
    u_sum = u_lost = z_sum = z_lost = 0.0
    for a in range(lo, hi):
        prefetch(now, 2 * graph.target[a + np.uint64(LOOKAHEAD)])
        t, weight = graph.target[a], graph.weight[a]
        u, z = u + weight * now[t, _U], z + weight * now[t, _Z]
        if a % np.uint64(_PLAIN_RUN) == 0:
            u_sum, u_lost = added(u_sum, u_lost, u)
            z_sum, z_lost = added(z_sum, z_lost, z)
            u = z = 0.0
    return u_sum + (u + u_lost), z_sum + (z + z_lost)


@kernel
def _sweep(state: tuple[BackoffGraph, Floats, Floats], span: tuple[int, int]) -> _Extremes:
    """Step the nodes of a span from `now` into `then`."""
    graph, now, then = state
    low_u = low_z = np.inf
    high_u = high_z = -np.inf
    largest_u = largest_z = stray_u = stray_z = stray_w = 0.0
    last = np.uint64(span[1] - 1)
    for s in range(np.uint64(span[0]), np.uint64(span[1])):
        prefetch(then, 2 * graph.back[min(s + np.uint64(LOOKAHEAD), last)])
        then[s, _U], then[s, _Z] = _stepped(graph, now, then, s)
        if not graph.live[s]:
            continue
        u, z = now[s, _U], now[s, _Z]
        w = z - then[s, _Z]
        largest_u, largest_z = max(largest_u, abs(u)), max(largest_z, abs(z))
        if w <= 0 or z <= 0:
            stray_u, stray_z = max(stray_u, abs(u)), max(stray_z, abs(z))
            stray_w = max(stray_w, abs(w))
        elif not (low_u * w <= u <= high_u * w and low_z * w <= z <= high_z * w):  # seldom divide
            low_u, high_u = min(low_u, u / w), max(high_u, u / w)
            low_z, high_z = min(low_z, z / w), max(high_z, z / w)
    return _Extremes(
        (low_u, low_z), (high_u, high_z), (largest_u, largest_z), (stray_u, stray_z), stray_w
    )


@kernel
def _push(graph: BackoffGraph, here: Floats, there: Floats) -> None:
    """Move the mass `here` one step into `there`. This uses up `here`."""
    for s in range(len(there)):
        there[s] = 0.0
    for s in range(len(here) - 1, -1, -1):
        soon = max(s - LOOKAHEAD, 0)
        prefetch(here, graph.back[soon])
        prefetch(there, graph.target[graph.first[soon]])
        if graph.alpha[s] > 0:
            here[graph.back[s]] += graph.alpha[s] * here[s]
        for a in range(graph.first[s], graph.first[s + 1]):
            there[graph.target[a]] += graph.weight[a] * here[s]
