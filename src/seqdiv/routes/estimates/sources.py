"""Where the strings of an estimate come from.

A sample of P alone never shows what follows an event of probability 1e-9. So some of a machine's
walks take one *detour*: at the start, or at a random step, they choose evenly among the ways on,
however rare. With f for those even chances, such walks are drawn with a probability G where

    G/P = (1 − d) + d·(s·f(start)/P(start) + (1 − s)·(Σ π(t)·f(arc t)/P(arc t) + π(past the end))),

d is the share of walks with a detour, s the share of those that take it at the start, and π(t) the
chance of step t. Each string gets the weight P/G, which is at most 1/(1 − d). So nothing is biased,
and the variance can grow by no more than that.
"""

from typing import NamedTuple, Protocol

import numpy as np

from seqdiv.models.machine import STOP, Machine
from seqdiv.models.protocols import Model
from seqdiv.models.sampler import Detours, Sampler, Walks, accumulated
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Floats, Ints
from seqdiv.runtime.jit import kernel

#: d, and s for a machine with several starts.
_DETOURS, _AT_THE_START = 1 / 4, 1 / 4
#: A detour is less likely to lead where strings are this many times the usual length,
_LONG = 100
#: and it does not lead where they have this many symbols.
_TOO_LONG = 300_000
#: The part that the usual probabilities keep in a detour, so that there always is one to take.
_USUAL = 0.01


class Sample(NamedTuple):
    strings: Strings
    weights: Floats
    origins: Ints | None = None  # the start of each walk, as an index into those of the source
    states: Ints | None = None  # after each prefix of each string


class Source(Protocol):
    def draw(self, count: int, rng: np.random.Generator, length: int | None) -> Sample: ...


class Plain(NamedTuple):
    """A model whose arcs are unknown."""

    model: Model

    def draw(self, count: int, rng: np.random.Generator, length: int | None) -> Sample:
        return Sample(self.model.draw(count, rng, length), np.ones(count))


class Detouring:
    """Walks from the states `starts`, which need not be distinct, by default the machine's own."""

    def __init__(
        self,
        sampler: Sampler,
        typical_length: float,
        steps_left: Floats | None = None,
        starts: tuple[Ints, Floats] | None = None,
    ) -> None:
        m = sampler.machine
        self.sampler, self.typical_steps = sampler, typical_length + 1
        self.starts, self.start_prob = starts or (m.start, m.start_prob)
        appeal = np.ones(m.size + 1)  # of each target, with EXIT last
        if steps_left is not None:
            shorter = np.minimum(_LONG * self.typical_steps / steps_left, 1)
            appeal[:-1] = np.tile(np.sqrt(shorter) * (steps_left < _TOO_LONG), sampler.stride)
        self.even = _favouring_the_rare(m.source, m.prob, appeal[m.target])
        self.cumulative = accumulated(m, self.even)
        rows = np.zeros(len(self.starts), np.int32)
        self.even_start = _favouring_the_rare(rows, self.start_prob, appeal[self.starts])

    def draw(self, count: int, rng: np.random.Generator, length: int | None) -> Sample:
        sampler, kind = self.sampler, rng.random(count) / _DETOURS
        at_start = _AT_THE_START if len(self.starts) > 1 else 0.0
        usual, even = (
            rng.choice(len(self.starts), count, p=p) for p in (self.start_prob, self.even_start)
        )
        origins = np.where(kind < at_start, even, usual)
        if length is None:  # the step is at least t with the chance h/(t + h), so any may be
            h = sampler.stride * self.typical_steps / 2
            step = (h / (1 - rng.random(count)) - h).clip(max=np.iinfo(np.int32).max)
        else:
            h, step = 0.0, rng.random(count) * sampler.stride * length
        step = np.where((at_start <= kind) & (kind < 1), step.astype(np.int64), -1)
        walks = sampler.walk(self.starts[origins], rng, length, Detours(step, self.cumulative))
        on_the_way = np.empty(count)
        _lifts(sampler.machine, self.even, self.cumulative, walks, h, on_the_way)
        with np.errstate(over="ignore"):
            lift = (1 - at_start) * on_the_way
            lift += at_start * self.even_start[origins] / self.start_prob[origins]
        weights = 1 / (1 - _DETOURS + _DETOURS * lift)
        return Sample(sampler.strings(walks), weights, origins, sampler.states(walks))


def _favouring_the_rare(row: Ints, prob: Floats, appeal: Floats) -> Floats:
    """Chances within each row that are about even, but for a choice that is nearly certain."""
    weight = np.where(prob > 0, appeal * np.maximum(1 - prob, 0) + _USUAL * prob, 0.0)
    sums = np.bincount(row, weight)[row]
    return np.divide(weight, sums, out=weight, where=sums > 0)


@kernel
def _lifts(
    m: Machine, even: Floats, cumulative: Floats, walks: Walks, h: float, out: Floats
) -> None:
    """Σ π(t)·f(arc t)/P(arc t) + π(past the end), for each walk.

    If h is 0 the walks have one length, and every step is as likely.
    """
    for i in range(len(out)):
        state, steps = np.int64(walks.starts[i]), walks.first[i + 1] - walks.first[i]
        choices = steps + (h > 0)  # with that of the stop
        out[i] = h / (choices + h) if choices else 1.0
        for t in range(choices):
            lo, hi = m.first[state], m.first[state + 1]
            arc = walks.arcs[walks.first[i] + t] if t < steps else lo
            ratio = 0.0  # for an inherited arc
            if lo == hi or cumulative[hi - 1] == 0:
                ratio = 1.0  # there is no detour to take
            elif lo <= arc < hi and (t < steps or m.event[arc] == STOP):
                ratio = even[arc] / m.prob[arc]
            out[i] += ratio * (h / ((t + h) * (t + h + 1)) if h > 0 else 1 / choices)
            if t < steps:
                state = np.int64(m.target[arc])
