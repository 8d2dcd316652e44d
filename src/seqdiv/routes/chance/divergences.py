"""Measure two sampled tables, which share their states and arcs, without solving anything.

A sample's own counts give the visits V(s) to each state, so KL = Σ V_P(s)·KL(P(s), Q(s)).

The Jensen-Shannon divergence is what a journey tells about which table it came from. A step from
the state s adds I(s, w) = w·KL(P(s), M) + (1 − w)·KL(Q(s), M), where w is the chance of P given
the steps so far and M = w·P(s) + (1 − w)·Q(s). With w taken to be V_P(s)/(V_P(s) + V_Q(s)), the
sum over the states is an upper bound that is tight for close tables. A few random journeys then
give the ratio of the true sum to that one.
"""

import math

import numpy as np

from seqdiv.models.automaton.model import Automaton
from seqdiv.models.machine import Machine
from seqdiv.routes.chance.pooling import PooledTables
from seqdiv.routes.chance.samples import SampledTable
from seqdiv.routes.terms import kl_term
from seqdiv.runtime.arrays import Floats, divide_or_zero
from seqdiv.runtime.jit import inlined, kernel
from seqdiv.runtime.splitmix import Stream, draw_uniform, start_stream
from seqdiv.solver import EXIT

#: The journeys that give the ratio, of which half come from each table, and the steps of each.
_JOURNEYS, _MOST_STEPS = 128, 10_000
#: About the nanoseconds that one arc of a state takes in a step of such a journey.
_PER_ARC = 40.0


def compute_kl(chain: Automaton, p: SampledTable, q: SampledTable, smooth: float) -> float:
    """Return the KL divergence in nats between two samples from `chain`, after smoothing Q."""
    events = len(chain.symbols) + (not chain.is_process)
    return _sum_kl(chain.machine, p, q, float(smooth), events)


def estimate_js(
    chain: Automaton, p: SampledTable, q: SampledTable, rng: np.random.Generator
) -> float:
    """Return the Jensen-Shannon divergence in nats between two samples from `chain`.

    The chain has journeys that end, or else is a distribution.
    """
    m, both = chain.machine, p.visits + q.visits
    bounding = np.empty(m.size)
    _fill_information(m, p.prob, q.prob, divide_or_zero(p.visits, both), bounding)
    bound = float(both @ bounding) / 2
    if chain.is_process:
        return bound
    return min(bound * _estimate_ratio(m, p.prob, q.prob, bounding, start_stream(rng)), math.log(2))


def estimate_js_work(pooled: PooledTables) -> float:
    """Return about the nanoseconds that one call of `estimate_js` takes."""
    arcs = float(pooled.visits @ np.diff(pooled.chain.machine.first))
    return _PER_ARC * _JOURNEYS * arcs * min(1.0, _MOST_STEPS / pooled.visits.sum())


@kernel
def _sum_kl(m: Machine, p: SampledTable, q: SampledTable, smooth: float, events: int) -> float:
    """Return the sum of the states' KL divergences, each weighted by P's visits.

    Smoothing spreads its share over so many `events`, and makes a state that Q lacks uniform.
    """
    total = 0.0
    for state in range(len(m.first) - 1):
        if p.visits[state] == 0:
            continue
        lo, hi = m.first[state], m.first[state + 1]
        uniform = (1.0 if smooth > 0 and q.visits[state] == 0 else smooth) / events
        local = uniform * (events - (hi - lo))  # the terms of the events that have no arc
        for arc in range(lo, hi):
            smoothed = (1 - smooth) * q.prob[arc] + uniform
            if smoothed == 0 and p.prob[arc] > 0:
                return math.inf
            local += kl_term(p.prob[arc], smoothed)
        total += p.visits[state] * local
    return total


@inlined
def _compute_information(m: Machine, p: Floats, q: Floats, state: int, w: float) -> float:
    """Return I(state, w), which is 0 once it is certain which table the journey is from."""
    total = 0.0
    if 0 < w < 1:
        for arc in range(m.first[state], m.first[state + 1]):
            mixed = w * p[arc] + (1 - w) * q[arc]
            if mixed > 0:
                total += w * kl_term(p[arc], mixed) + (1 - w) * kl_term(q[arc], mixed)
    return total


@kernel
def _fill_information(m: Machine, p: Floats, q: Floats, w: Floats, out: Floats) -> None:
    """Set out[s] to I(s, w[s]) for each state s."""
    for state in range(len(out)):
        out[state] = _compute_information(m, p, q, state, w[state])


@kernel
def _estimate_ratio(m: Machine, p: Floats, q: Floats, bounding: Floats, stream: Stream) -> float:
    """Return the ratio of the true terms to the `bounding` ones, along random journeys."""
    true_sum, bounding_sum = 0.0, 0.0
    for journey in range(_JOURNEYS):
        prob = p if journey % 2 else q
        state, w = np.int64(m.start[0]), 0.5
        for _ in range(_MOST_STEPS):
            true_sum += _compute_information(m, p, q, state, w)  # type: ignore[arg-type]
            bounding_sum += bounding[state]
            arc, left = m.first[state], draw_uniform(stream)
            while left >= prob[arc] and arc + 1 < m.first[state + 1]:
                arc, left = arc + 1, left - prob[arc]
            state = np.int64(m.target[arc])
            if state == EXIT:
                break
            w = w * p[arc] / (w * p[arc] + (1 - w) * q[arc])
    return true_sum / bounding_sum if bounding_sum > 0 else 1.0
