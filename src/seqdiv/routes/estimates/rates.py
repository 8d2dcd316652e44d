"""Estimates of a rate: the mean local term in a window, over many independent runs.

Between automata, each run begins in the long run: P's state and the support of each Q's belief are
drawn together from their stationary distribution. A rate does not depend on the weights within that
support, so Q starts evenly over it, and P is told its own state. The beliefs then need a *burn-in*
to forget this. To measure how far they have, each run is read again from other beliefs: P's
stationary one, and Q's with nearly all its weight on one state. The difference is added to the
error. For the entropy the two readings are Birch's bounds.

Any other model must be run from its own start, until the local terms no longer drift.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv import solver
from seqdiv.errors import ConvergenceError, LimitError
from seqdiv.models.automaton.model import Automaton
from seqdiv.models.automaton.supports import Supports
from seqdiv.models.beliefs import Beliefs
from seqdiv.models.hidden import Hidden
from seqdiv.models.machine import Machine, events_of
from seqdiv.models.protocols import Model
from seqdiv.results.moments import Moments
from seqdiv.routes.estimates.design import Design
from seqdiv.routes.estimates.experiment import Known, Observed
from seqdiv.routes.estimates.local import Terms
from seqdiv.routes.estimates.sampling import BUDGET, TRIAL, observations
from seqdiv.routes.estimates.sources import Source
from seqdiv.routes.pairing import pair_states
from seqdiv.routes.question import Question
from seqdiv.routes.sides import supports
from seqdiv.runtime.arrays import Floats, Ints, entries, offsets, row_of, sum_by
from seqdiv.runtime.draws import Draws

#: A window has this many symbols, or fewer down to the least if it would take more nanoseconds.
_WINDOW, _LEAST_WINDOW, _WINDOW_WORK = 500, 20, 2e6
#: The first burn-in, the factor by which it grows, and the longest.
_FIRST_BURN_IN, _GROWTH, _LONGEST = 32, 4, 131_072
#: A long burn-in is at most this many windows.
_WINDOWS_OF_BURN_IN = 8
#: The runs that try a burn-in, and the most by default where a model is not an automaton.
_TRIAL_RUNS, _PLAIN_RUNS = 64, 200
#: A bias is negligible under this share of the value, or this many nats a symbol.
_BIAS_SHARE, _BIAS_PER_SYMBOL = 1e-5, 1e-9
#: Q's second reading leaves the other states at most this share of the weight of one.
_TILT = 1e-3


class _Ambiguous(NamedTuple):
    """A Q, and its support in each start."""

    members: Beliefs
    support: Ints
    tilt: float
    has_several_classes: bool


@dataclass(frozen=True)
class Stationary:
    """The experiment between automata."""

    terms: Terms
    source: Source
    states: Ints  # of P, in each of the source's starts
    classes: tuple[Beliefs, Ints] | None  # the stationary belief of each, and each state's class
    theirs: tuple[_Ambiguous, ...]
    burn_in: int
    window: int
    known: Known

    @property
    def must_forget(self) -> bool:
        is_mixed = (q.members.count < len(q.members.state) for q in self.theirs)
        return self.classes is not None or any(is_mixed)

    def observe(self, draws: Draws) -> Observed:
        rng = draws.rng()
        sample = self.source.draw(draws.strings, rng, self.burn_in + self.window - 1)
        states = self.states[sample.origins]
        evenly = [q.members.rows(q.support[sample.origins]) for q in self.theirs]
        ours = Beliefs.certain(states)
        seen = self.terms.along(sample, [ours, *evenly], self.burn_in)
        if not self.must_forget:
            return seen
        if self.classes is not None:
            ours = self.classes[0].rows(self.classes[1][states])
        tilted = [_tilted(b, q.tilt, rng) for b, q in zip(evenly, self.theirs, strict=True)]
        again = self.terms.along(sample, [ours, *tilted], self.burn_in)
        return seen._replace(bias=np.abs(again.value - seen.value))


class FromTheStart(NamedTuple):
    """The experiment for any models. A run is three windows long, of which the first is burn-in.

    The last two are weighted as a triangle, which all but removes the bias from a period.
    """

    terms: Terms
    source: Source
    window: int
    known: Known
    shows_drift: bool = False  # if so, the value is less that of the half window before

    def observe(self, draws: Draws) -> Observed:
        w = self.window
        rising = (np.arange(w) + 0.5) / w
        weights = np.concatenate([np.zeros(w), rising, 1 - rising])
        if self.shows_drift:
            weights[w // 2 : w] = -w / (w - w // 2)
        sample = self.source.draw(draws.strings, draws.rng(), 3 * w - 1)
        return self.terms.along(sample, weights=weights)


def settled(question: Question, design: Design) -> Stationary | FromTheStart:
    """The experiment whose runs are long enough."""
    try:
        starts = _starts(question, design.models)
    except (LimitError, ConvergenceError):
        starts = None
    if starts is None:
        return _without_drift(question, design)
    return _without_bias(question, design, *starts)


def _starts(
    question: Question, models: Sequence[Model]
) -> tuple[Automaton, Ints, Floats, tuple[_Ambiguous, ...]] | None:
    """P, and the starts: its state, their probability and each Q's support, in the long run."""
    automata = [model for model in models if isinstance(model, Automaton)]
    if len(automata) < len(models):
        return None
    p, *others = automata
    joint = p.hidden.unrolled
    nodes: list[Ints] = [np.arange(joint.size)]  # each one's state of P, and support of each Q
    found = [_supports(question, q) for q in others]
    for q, known in zip(others, found, strict=True):
        if known is None:
            return None
        pairs = pair_states(joint, known[0], events_of(p.symbols, q.symbols), kl=False)
        if pairs.missing.any():
            return None
        event = joint.event[entries(joint.first, pairs.left)]
        arcs = pairs.graph.first, event, pairs.graph.target, pairs.graph.weight
        joint = Machine.of(*arcs, pairs.starts, joint.start_prob)
        nodes = [*(each[pairs.left] for each in nodes), pairs.right]
    shares = solver.long_run(joint.graph(), joint.initial)
    kept = np.flatnonzero((shares > 0) & (nodes[0] < p.hidden.machine.size))
    theirs = tuple(
        _ambiguous(q.hidden, known[1], support[kept])
        for q, known, support in zip(others, filter(None, found), nodes[1:], strict=True)
    )
    return p, nodes[0][kept], shares[kept] / shares[kept].sum(), theirs


def _supports(question: Question, q: Automaton) -> tuple[Machine, Beliefs] | None:
    if q.hidden.is_deterministic:
        return q.machine, Beliefs.certain(np.arange(q.machine.size))
    found: Supports | None = supports(question, q)
    return None if found is None else (found.machine, found.members)


def _ambiguous(q: Hidden, members: Beliefs, support: Ints) -> _Ambiguous:
    """Within a class of states, one arc can tilt a belief by as much as its probability."""
    label, source = q.graph.components.label, row_of(q.graph.first)
    is_inner = label[source] == label[q.graph.target]
    tilt = q.graph.weight.min(where=is_inner, initial=_TILT)
    lasting = members.rows(np.unique(support))
    in_a_class = np.isin(label[lasting.state], label[source[is_inner]])
    pairs = np.array([row_of(lasting.first), label[lasting.state]])[:, in_a_class]
    classes_in_each = np.bincount(np.unique(pairs, axis=1)[0])
    return _Ambiguous(members, support, float(tilt), bool((classes_in_each > 1).any()))


def _tilted(even: Beliefs, tilt: float, rng: np.random.Generator) -> Beliefs:
    row, prob = row_of(even.first), np.full(len(even.state), tilt)
    prob[rng.integers(even.first[:-1], even.first[1:])] = 1.0
    return Beliefs.of(even.first, even.state, prob / sum_by(row, prob, even.count)[row])


def _classes(p: Automaton, states: Ints, prob: Floats) -> tuple[Beliefs, Ints] | None:
    """None if its state, once told, stays known."""
    if not p.hidden.is_hmm and p.has_deterministic_arcs:
        return None
    label, shares = p.hidden.graph.components.label, sum_by(states, prob, p.hidden.machine.size)
    lasting = np.flatnonzero(shares)
    lasting = lasting[np.argsort(label[lasting], kind="stable")]
    within = shares[lasting] / np.bincount(label, shares)[label[lasting]]
    return Beliefs.of(offsets(np.bincount(label[lasting])), lasting, within), label


def _lengths(first: int) -> Iterator[int]:
    while first <= _LONGEST:
        yield first
        first *= _GROWTH


def _without_bias(
    question: Question,
    design: Design,
    p: Automaton,
    states: Ints,
    prob: Floats,
    theirs: tuple[_Ambiguous, ...],
) -> Stationary:
    classes = _classes(p, states, prob)
    least_window = int(np.clip(_WINDOW_WORK / design.work_per_step, _LEAST_WINDOW, _WINDOW))
    source = design.source((states, prob))

    def planned(burn_in: int) -> Stationary:
        window = max(least_window, burn_in // _WINDOWS_OF_BURN_IN)
        work = 2 * (design.work_to_follow * burn_in + design.work_per_step * window)
        terms, known = design.for_window(window, work)
        return Stationary(terms, source, states, classes, theirs, burn_in, window, known)

    if not (runs := planned(0)).must_forget:
        return runs
    # Q can favour another class whenever P changes its ways, and then no belief shows the rate.
    must_mix = any(q.has_several_classes for q in theirs)
    mixed = np.random.default_rng(0).exponential(size=p.hidden.machine.size) ** 3
    for burn_in in _lengths(_FIRST_BURN_IN):
        if must_mix and not _has_mixed(p.hidden, mixed / mixed.sum(), burn_in):
            continue
        must_mix, runs = False, planned(burn_in)
        trial = observations(question, runs, _TRIAL_RUNS, TRIAL)
        bias, size = (float(np.mean(trial.weight * abs(x))) for x in (trial.bias, trial.value))
        is_costly = _GROWTH * _TRIAL_RUNS * runs.known.work > BUDGET / 2
        if is_costly or bias <= _BIAS_SHARE * size + _BIAS_PER_SYMBOL * runs.window:
            break
    if must_mix:
        raise _unsettled()
    return runs


def _without_drift(question: Question, design: Design) -> FromTheStart:
    hidden, source = design.models[0].hidden, design.source()
    for window in _lengths(_WINDOW):
        if hidden is not None and not _has_mixed(hidden, hidden.machine.initial, window):
            continue
        terms, known = design.for_window(window, 3 * window * design.work_per_step)
        runs = FromTheStart(terms, source, window, known._replace(most=_PLAIN_RUNS))
        count = min(max(question.samples or _TRIAL_RUNS, 2), _TRIAL_RUNS)
        trial = observations(question, runs._replace(shows_drift=True), count, TRIAL)
        drift, noise = Moments.of(trial.weight * trial.value).average()
        if trial.escape is not None or abs(drift) <= 2 * noise + _BIAS_PER_SYMBOL * window:
            return runs
    raise _unsettled()


def _has_mixed(hidden: Hidden, start: Floats, steps: int) -> bool:
    return solver.has_mixed(hidden.graph, start, solver.long_run(hidden.graph, start), steps)


def _unsettled() -> ConvergenceError:
    return ConvergenceError(
        f"the process has not settled after {_LONGEST:,} symbols, so its rate cannot be "
        "estimated; measure its first symbols with --length"
    )
