"""Learn an automaton from a sample: try sizes on a part of it, choose one, and refit it on all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqdiv.learning import moves
from seqdiv.learning.counts import Smoothing, StateCounts
from seqdiv.learning.em import run_passes
from seqdiv.learning.samples import HeldOut, Sample
from seqdiv.learning.search import Goal, Widening, list_smaller, search_states, widen
from seqdiv.learning.selection import (
    AVERAGED,
    DETERMINISTIC,
    HIDDEN,
    JudgedSize,
    Tried,
    choose_size,
    is_clearly_worse,
)
from seqdiv.learning.state_merging import STRICTNESS, merge_prefix_tree
from seqdiv.models.automaton.model import Automaton
from seqdiv.models.ngram.joining import END
from seqdiv.runtime.parallel import Workers, map_chunks

#: State merging is tried with each of these, in nats.
_STRICTNESSES = STRICTNESS, STRICTNESS / 2, 0.0
#: And the smoothing of the chosen automaton with each of these strengths.
_STRENGTHS = 1.0, 0.3, 3.0, 10.0
#: The last fit ends when a pass changes its merit by no more than this, in nats, or after so many.
_SETTLED, _MOST_PASSES = 0.5, 60
#: An automaton with this share of the most states that can be tried might gain from more.
_NEARLY = 0.9


class Learned(NamedTuple):
    """This is a learned automaton, with what was tried if its size had to be chosen."""

    model: Automaton
    tried: tuple[Tried, ...] = ()
    held_out: int = 0  # strings, or symbols of a process
    is_capped: bool = False  # whether the best that was tried has about as many states as can be


class _Candidate(NamedTuple):
    """These are the counts of an automaton, with its kind."""

    counts: StateCounts
    kind: str
    origin: StateCounts | None = None  # the automaton that was widened into it, if any

    @classmethod
    def of(cls, counts: StateCounts) -> "_Candidate":
        """Return a result of the search, which stays deterministic if it happens to be so."""
        return cls(counts, DETERMINISTIC if counts.is_deterministic else HIDDEN)

    def build(self, symbols: tuple[str, ...], stops: bool, strength: float = 1.0) -> Automaton:
        """Return the smoothed automaton."""
        smoothing = Smoothing(stops, self.kind == DETERMINISTIC, strength)
        return self.counts.smooth(smoothing).to_automaton(symbols)


class _Judge(NamedTuple):
    """This judges automata over the `symbols` by what was held out."""

    symbols: tuple[str, ...]
    held: HeldOut

    def score(self, candidate: _Candidate, strength: float) -> JudgedSize:
        """Return its size and kind, with its scores under smoothing of this strength."""
        model = candidate.build(self.symbols, self.held.sample.stops, strength)
        log_probs = self.held.score(model.make_scorer((END, *self.symbols)))
        return JudgedSize(candidate.counts.size, candidate.kind, log_probs)

    def choose_strength(self, candidate: _Candidate) -> float:
        """Return the strength of smoothing that suits an automaton best."""
        return max(_STRENGTHS, key=lambda own: self.score(candidate, own).log_probs.sum())

    def score_all(self, candidates: list[_Candidate]) -> tuple[list[JudgedSize], float]:
        """Return the scores of all under the smoothing that suits the first, and its strength."""
        strength = self.choose_strength(candidates[0])
        return [self.score(candidate, strength) for candidate in candidates], strength

    def is_worse(self, new: StateCounts, old: StateCounts) -> bool:
        """Tell whether the new automaton clearly predicts worse than the old."""
        return is_clearly_worse(*(self.score(_Candidate.of(own), 1.0) for own in (new, old)))


def learn_automaton(
    goal: Goal, symbols: tuple[str, ...], is_deterministic: bool, workers: Workers
) -> Learned:
    """Return an automaton over the `symbols`, under which no string of them is impossible."""
    sample, rng = goal.sample, np.random.default_rng(goal.seed)
    if goal.states is not None and is_deterministic:
        merged = _Candidate(_merge_tree(sample, (STRICTNESS, goal.states)), DETERMINISTIC)
        return Learned(merged.build(symbols, sample.stops))
    if goal.states is not None and not sample.can_hold_out:
        pieces = sample.shuffle(rng)
        counts = search_states(goal._replace(sample=pieces), lambda new, old: False, workers)
        filled = _Candidate(_fill_up(counts, pieces, goal.states, rng), HIDDEN)
        return Learned(filled.build(symbols, sample.stops))

    train, held = sample.hold_out(rng)
    judge = _Judge(symbols, held)
    if is_deterministic:
        trees = _merge_trees(goal._replace(sample=train), workers)
        found = [_Candidate(counts, DETERMINISTIC) for counts in trees]
        judged, _ = judge.score_all(found)
    else:
        found, judged = _try_hidden_states(goal._replace(sample=train.shuffle(rng)), judge, workers)
    index, tried = choose_size(judged, held.size)
    chosen = found[index]
    strength = judge.choose_strength(chosen)
    model = _refit(chosen, goal, strength, rng).build(symbols, sample.stops, strength)
    if goal.states is not None:
        return Learned(model)
    is_capped = min(tried, key=lambda own: own.bits).size >= _NEARLY * goal.most_states
    return Learned(model, tried, held.size, is_capped)


def _try_hidden_states(
    goal: Goal, judge: _Judge, workers: Workers
) -> tuple[list[_Candidate], list[JudgedSize]]:
    """Return the automata to choose from, with their scores.

    They are the best of the search, those that merging makes of it, and the choice among these,
    widened. If the size is given, the merged ones serve only to be widened.
    """
    best = search_states(goal, judge.is_worse, workers)
    found = [_Candidate.of(counts) for counts in (best, *list_smaller(best, goal.sample))]
    judged, strength = judge.score_all(found)
    origin = found[choose_size(judged, judge.held.size)[0]].counts
    if goal.states is not None:
        found, judged = [_Candidate(best, HIDDEN)], judged[:1]
    plans = [Widening(origin, size) for size in goal.list_wider_sizes(origin.size)]
    wide = [_Candidate(own, AVERAGED, origin) for own in map_chunks(widen, goal, plans, workers)]
    return found + wide, judged + [judge.score(candidate, strength) for candidate in wide]


def _refit(chosen: _Candidate, goal: Goal, strength: float, rng: np.random.Generator) -> _Candidate:
    """Return the chosen automaton with the counts of the whole sample."""
    if chosen.kind == DETERMINISTIC:
        return chosen._replace(counts=chosen.counts.recount(goal.sample))
    pieces = goal.sample.shuffle(rng)
    if chosen.origin is not None:
        plan = Widening(chosen.origin, chosen.counts.size)
        return chosen._replace(counts=widen(goal._replace(sample=pieces), plan))
    start = chosen.counts.smooth(Smoothing(pieces.stops, False, strength))
    if goal.states is not None:
        return chosen._replace(counts=_fill_up(start, pieces, goal.states, rng))
    return chosen._replace(counts=run_passes(start, pieces, _MOST_PASSES, enough=_SETTLED).counts)


def _merge_trees(goal: Goal, workers: Workers) -> Iterator[StateCounts]:
    """Yield deterministic automata, by each strictness and then within ever smaller sizes."""
    free = list(
        map_chunks(
            _merge_tree, goal.sample, [(own, goal.most_states) for own in _STRICTNESSES], workers
        )
    )
    yield from free
    least = min(counts.size for counts in free)
    caps = [(STRICTNESS, least >> halvings) for halvings in range(1, least.bit_length())]
    yield from map_chunks(_merge_tree, goal.sample, caps, workers)


def _merge_tree(sample: Sample, settings: tuple[float, int]) -> StateCounts:
    """Return the automaton of state merging, by a strictness and within a size, with its counts."""
    return moves.drop_unused_states(merge_prefix_tree(sample, *settings).recount(sample))


def _fill_up(
    counts: StateCounts, sample: Sample, size: int, rng: np.random.Generator
) -> StateCounts:
    """Return the settled automaton, with copies of its states if fewer than `size` are in use."""
    counts = moves.drop_unused_states(
        run_passes(counts, sample, _MOST_PASSES, enough=_SETTLED).counts
    )
    if counts.size == size:
        return counts
    return run_passes(moves.split_states(counts, size, rng), sample, 3, discount=0.0).counts
