"""Search for a good automaton with hidden states, by growing it too large and merging it back.

EM seldom finds the best automaton of the right size, but it usually finds one with states to spare
that is as good. So each attempt trains a large automaton, and then merges states for as long as
that raises its merit. The first attempts start at random or from the deterministic automaton of
state merging, and later ones split the states of the best so far. Merit is only a guess at how well
an automaton predicts, so the search also ends once a better one does worse on held-out strings.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from seqdiv import limits
from seqdiv.learning import moves
from seqdiv.learning.counts import StateCounts
from seqdiv.learning.em import Fitted, run_averaged, run_passes, run_stepwise
from seqdiv.learning.samples import Sample
from seqdiv.learning.state_merging import STRICTNESS, merge_prefix_tree
from seqdiv.runtime import progress
from seqdiv.runtime.lanes import LANES
from seqdiv.runtime.parallel import Workers, map_chunks

#: At an effort of 1: the steps of stepwise EM, the rounds after the first, and attempts in a round.
_STEPS, _ROUNDS, _ATTEMPTS = 900, 3, 2
#: A search starts from at most so many states, and grows to at most so many.
_FIRST_STATES, _MOST_STATES = 128, 256
#: A random start is slow, so it sees only so many steps, or so many for each state and symbol.
_FIRST_STEPS, _STEPS_PER_ARC = 200_000, 200
#: An automaton is split into this many times its states.
_GROWTH = 1.8
#: An automaton is widened to each of these sizes that is at least so many times its own.
_WIDER, _LEAST_WIDENING = (32, 64), 1.5
#: The passes of EM after training, and after a merge.
_SETTLING, _ADAPTING = 8, 4
#: One merge takes away at most this share of the states. If its size is free, it tries this share.
_MOST_MERGED, _TRIED = 0.25, 0.08
#: The search ends after a round that gains fewer nats of merit than this.
_WORTHWHILE = 5.0
#: A deterministic automaton can be measured exactly, which is worth so many nats.
_DETERMINISM = 15.0


class Goal(NamedTuple):
    """This is what a search is to find, and how hard it may try."""

    sample: Sample
    states: int | None  # if the size is given
    effort: float
    seed: int

    def rate(self, fitted: Fitted) -> float:
        """Return how good an automaton is: by its merit or, at a given size, by its likelihood."""
        figure = fitted.merit if self.states is None else fitted.log_likelihood
        return figure + _DETERMINISM if fitted.counts.is_deterministic else figure

    @property
    def most_states(self) -> int:
        """This is the size that no automaton in training passes."""
        fitting = math.isqrt(limits.ARCS // (self.sample.symbols + 2))
        return min(fitting, max(_MOST_STATES, (self.states or 0) + LANES))

    @property
    def useful_states(self) -> int:
        """This is about the most states that the sample can tell apart."""
        return math.isqrt(self.sample.steps) // 3 + 2

    def list_wider_sizes(self, size: int) -> list[int]:
        """Return the sizes to which it is worth widening an automaton of `size` states."""
        if self.states is not None:
            return [self.states] if size < self.states else []
        most = min(self.useful_states, self.most_states)
        return [wider for wider in _WIDER if _LEAST_WIDENING * size <= wider <= most]


class _Start(NamedTuple):
    """This starts from `size` states: those of a `parent` split, random ones, or a merged tree."""

    number: int
    size: int
    parent: StateCounts | None = None
    is_from_tree: bool = False


class Widening(NamedTuple):
    """This is an automaton to widen, and the states that it is to have."""

    origin: StateCounts
    size: int


def search_states(
    goal: Goal, is_worse: Callable[[StateCounts, StateCounts], bool], workers: Workers
) -> StateCounts:
    """Return the best automaton that the search finds. That does not depend on the workers.

    `is_worse` tells whether a new automaton predicts other strings worse than an old one.
    """
    rounds, attempts = (
        round(_ROUNDS * goal.effort),
        max(_ATTEMPTS, round(_ATTEMPTS * goal.effort**0.5)),
    )
    useful = min(_FIRST_STATES, goal.useful_states)
    if goal.states is not None:
        useful = max(min(useful, max(4 * goal.states, LANES)), 2 * goal.states)
    first = min(useful, goal.most_states)
    sizes = [max(first // (1 + k % 2), goal.states or 1) for k in range(attempts)]
    planned = [_Start(k, size) for k, size in enumerate(sizes)]
    planned.append(_Start(attempts, max(first, min(LANES, goal.most_states)), is_from_tree=True))
    best = None
    with progress.track("Learning", len(planned) + rounds * attempts) as advance:
        for _ in range(rounds + 1):
            before = best
            for found in map_chunks(_make_attempt, goal, planned, workers):
                best = found if best is None else max(best, found, key=goal.rate)
                advance(1)
            assert best is not None
            if before is not None:
                if best is not before and is_worse(best.counts, before.counts):
                    return before.counts
                if goal.rate(best) < goal.rate(before) + _WORTHWHILE / goal.effort:
                    break
            size = max(round(_GROWTH * best.counts.size), min(first, LANES), goal.states or 1)
            size, done = min(size, goal.most_states), planned[-1].number + 1
            planned = [_Start(done + k, size, best.counts) for k in range(attempts)]
    assert best is not None
    return best.counts


def _make_attempt(goal: Goal, attempt: _Start) -> Fitted:
    """Train one automaton, and merge it down to the goal's size or to its highest merit."""
    sample, rng = goal.sample, np.random.default_rng([goal.seed, attempt.number])
    if attempt.parent is None and not attempt.is_from_tree:
        sample = sample.cut_to(max(_FIRST_STEPS, _STEPS_PER_ARC * sample.symbols * attempt.size))
    if attempt.is_from_tree:
        counts = merge_prefix_tree(sample, STRICTNESS, attempt.size)
    else:
        if attempt.parent is None:
            counts = moves.draw_counts(attempt.size, sample, rng)
        else:
            counts = moves.split_states(attempt.parent, attempt.size, rng)
        counts = run_stepwise(counts, sample, math.ceil(_STEPS * goal.effort**0.5), rng)
    fitted = run_passes(counts, sample, _SETTLING)
    fitted = fitted._replace(counts=moves.drop_unused_states(fitted.counts))
    if goal.states is None:
        counts = _merge_while_better(fitted, sample).counts
    else:
        counts = _merge_down(fitted.counts, sample, goal.states)
    return run_passes(counts, goal.sample, _SETTLING)


def _merge_while_better(fitted: Fitted, sample: Sample) -> Fitted:
    """Merge states for as long as the merit rises.

    At most `most` pairs are merged at once. Each failure cuts that to a third, and 0 ends the work.
    """
    most = math.ceil(_MOST_MERGED * fitted.counts.size)
    while most and fitted.counts.size > 1:
        pairs, losses = moves.rank_merges(fitted.counts, sample)
        promising = max(int((losses < 0).sum()), 1 + int(_TRIED * fitted.counts.size))
        while count := min(most, promising):
            merged = run_passes(moves.merge_states(fitted.counts, pairs[:count]), sample, _ADAPTING)
            if merged.merit > fitted.merit:
                fitted = merged._replace(counts=moves.drop_unused_states(merged.counts))
                break
            most = count // 3
    return fitted


def _merge_down(counts: StateCounts, sample: Sample, size: int) -> StateCounts:
    """Merge states until so many are left, in steps that get smaller towards the end."""
    while counts.size > size:
        count = min(math.ceil(_MOST_MERGED * counts.size), math.ceil((counts.size - size) / 2))
        pairs = moves.rank_merges(counts, sample)[0][:count]
        counts = run_passes(moves.merge_states(counts, pairs), sample, _ADAPTING).counts
    return counts


def list_smaller(counts: StateCounts, sample: Sample) -> Iterator[StateCounts]:
    """Yield ever smaller automata down to one state, in steps that get larger."""
    step = 1
    while counts.size > 1:
        pairs = moves.rank_merges(counts, sample)[0][:step]
        counts = run_passes(moves.merge_states(counts, pairs), sample, _ADAPTING).counts
        yield counts
        step = min(2 * step, math.ceil(_MOST_MERGED * counts.size))


def widen(goal: Goal, plan: Widening) -> StateCounts:
    """Return an automaton split into a larger size, with averaged counts and nothing merged.

    Where the source has many states that are hard to tell apart, no single state or arc earns its
    cost, and so the search ends with few. Together they still predict better.
    """
    origin, size = plan
    rng = np.random.default_rng([goal.seed, size])
    return run_averaged(moves.split_states(origin, size, rng), goal.sample, rng)
