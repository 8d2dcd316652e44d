"""The Jensen-Shannon divergence of two deterministic machines, as an integral in one variable.

The divergence is no sum along a string, so Carrasco's equations do not give it. But it is a mixture
of such sums. For any two distributions, in nats,

    JS = ∫ (1 − Re M(t))·sech(πt)/(1 + 4t²) dt,   where   M(t) = Σ √(p·q)·(p/q)^(it) over strings.

The term of a string in M(t) is a product of one factor for each arc of its path through the pairs
of states, so the Forward algorithm sums it. The paths that are still open can add no more than
their own sum at t = 0.

Where |Im t| < 1/2 the integrand is analytic, and |M| ≤ 1. So the trapezoid rule with the step h is
off by a multiple of exp(−π/h).
"""

from itertools import count, islice
from typing import NamedTuple

import numpy as np

from seqdiv.models.filtering import ForwardVectors
from seqdiv.models.machine import STOP, UNKNOWN, map_events
from seqdiv.models.protocols import Model
from seqdiv.routes.interval import Bounds
from seqdiv.runtime.arrays import EPS, Floats, Ints, sum_by

#: The points of the trapezoid rule, and the most that its step and its end can lose together.
_POINTS, _QUADRATURE_ERROR = np.arange(9 * 12 + 1) / 12, 1e-13
#: Paths are followed until those that are open weigh no more than this.
_NEGLIGIBLE = 1e-14
#: The most events of all pairs of states, and the most arcs times steps, that are worth following.
_MOST_EVENTS, _MOST_WORK = 200_000, 2_000_000
#: A step costs as much as so many more arcs, and a level of the search as so many more events.
_PER_STEP, _PER_LEVEL = 20, 200


class _SharedArcs(NamedTuple):
    """These are the arcs that both models allow. Pair 0 is the start, and the last is the exit."""

    source: Ints
    target: Ints
    log_p: Floats
    log_q: Floats
    size: int


def bound_by_spectrum(p: Model, q: Model, length: int | None) -> Bounds | None:
    """Return close bounds on the divergence over strings, or over the first `length` symbols.

    Return None unless both models are deterministic machines, and small enough.
    """
    if not all(m.hidden is not None and m.hidden.is_deterministic for m in (p, q)):
        return None
    if (arcs := _find_shared_arcs(p, q)) is None:
        return None
    roots, ratios = np.exp((arcs.log_p + arcs.log_q) / 2), arcs.log_p - arcs.log_q
    if (open_weights := _weigh_open_paths(arcs, roots, length)) is None:
        return None
    transform = _sum_paths(arcs, roots, ratios, len(open_weights))
    weights = 2 * _POINTS[1] / np.cosh(np.pi * _POINTS) / (1 + 4 * _POINTS**2)
    weights[0] /= 2
    value = float(weights @ (1 - transform))
    logs = float(np.abs(np.append(arcs.log_p, arcs.log_q)).max(initial=0))
    per_step = EPS * (64 + 4 * logs) + p.rounding + q.rounding
    return Bounds.around(value, _QUADRATURE_ERROR + 2 * _NEGLIGIBLE + per_step * sum(open_weights))


def _find_shared_arcs(p: Model, q: Model) -> _SharedArcs | None:
    """Search the pairs of states breadth first, in an order that does not tell P from Q."""
    symbols = sorted(set(p.symbols) & set(q.symbols))
    steppers, events = (p.stepper(), q.stepper()), [map_events(symbols, m.symbols) for m in (p, q)]
    vectors = [stepper.start(1) for stepper in steppers]
    number = {(int(vectors[0].state[0]), int(vectors[1].state[0])): 0}
    parts, done = [], 0
    for level in count(1):
        if len(number) * len(events[0]) + level * _PER_LEVEL > _MOST_EVENTS:
            return None
        sides = list(zip(steppers, vectors, events, strict=True))
        log_p, log_q = (stepper.next_log_probs(now)[:, own] for stepper, now, own in sides)
        row, event = np.nonzero(np.minimum(log_p, log_q) > -np.inf)
        on = event != STOP
        reached = [
            stepper.advance(now, row[on], own[event[on]]).state for stepper, now, own in sides
        ]
        pairs, known = zip(*(states.tolist() for states in reached), strict=True), len(number)
        target = np.full(len(row), UNKNOWN)
        target[on] = [number.setdefault(pair, len(number)) for pair in pairs]
        parts.append((row + done, target, log_p[row, event], log_q[row, event]))
        if len(number) == known:
            break
        fresh = np.array(list(islice(number, known, None)))
        vectors, done = [ForwardVectors.from_states(states) for states in fresh.T], known
    source, target, log_p, log_q = map(np.concatenate, zip(*parts, strict=True))
    target[target == UNKNOWN] = len(number)
    return _SharedArcs(source, target, log_p, log_q, size=len(number) + 1)


def _weigh_open_paths(arcs: _SharedArcs, roots: Floats, length: int | None) -> list[float] | None:
    """Return Σ √(p·q) over the open paths before each step, or None if the steps are too many."""
    weights, totals = np.eye(1, arcs.size)[0], list[float]()
    while len(totals) != length and (total := float(weights[:-1].sum())) > _NEGLIGIBLE:
        totals.append(total)
        if len(totals) * (len(roots) + _PER_STEP) > _MOST_WORK:
            return None
        weights = sum_by(arcs.target, weights[arcs.source] * roots, arcs.size)
    return totals


def _sum_paths(arcs: _SharedArcs, roots: Floats, ratios: Floats, steps: int) -> Floats:
    """Return Re M(t) at each point, over the paths that have ended or have taken so many steps."""
    from scipy import sparse  # which would add a tenth to the start of every other measure

    factors = roots[:, None] * np.exp(1j * np.outer(ratios, _POINTS))
    places = arcs.target, np.arange(len(roots))
    entering = sparse.csr_array((np.ones(len(roots)), places), shape=(arcs.size, len(roots)))
    weights, ended = np.zeros((arcs.size, len(_POINTS)), complex), np.zeros(len(_POINTS))
    weights[0] = 1.0
    for _ in range(steps):
        weights = (entering @ (weights[arcs.source] * factors).view(float)).view(complex)
        ended += weights[-1].real
    transform: Floats = ended + weights[:-1].real.sum(axis=0)
    return transform
