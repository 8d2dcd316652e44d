"""Draw the table of counts of a random sample from a chain, in a time that its size does not set.

A small sample is walked step by step, so its counts are exactly those of real journeys. A state
that the sample is expected to leave `BUSY` times or more is not walked. Each of its moves gets a
Poisson count, which given their total is the multinomial that walking gives. The walks begin where
those moves enter a quieter state, and go on to the end or to the next busy state.

A chain without an end is cut at its most visited state into cycles, which take the journeys' part.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.models.machine import Machine
from seqdiv.models.sampler import accumulate_probs, find_first_above
from seqdiv.routes.chance.pooling import PooledTables
from seqdiv.runtime.arrays import Bools, Floats, Ints, divide_or_zero, sum_by
from seqdiv.runtime.jit import kernel
from seqdiv.runtime.splitmix import Stream, draw_uniform, start_stream
from seqdiv.solver import EXIT

#: The expected visits from which a state is no longer walked.
BUSY = 1000
#: About the nanoseconds that one table takes: in all, for each arc, and for each step of a walk.
_PER_TABLE, _PER_ARC, _PER_STEP = 1e5, 100.0, 25.0
#: NumPy draws no Poisson count with a larger mean. Its noise there is a billionth.
_LARGEST_MEAN = 1e18


class SampledTable(NamedTuple):
    """The chain that one sample's counts give, on the arcs and states of the pooled chain.

    Attributes:
        prob: the probability of each arc, which is 0 throughout a state that the sample lacks.
        visits: the visits to each state in a journey, or else its share of the moves.
    """

    prob: Floats
    visits: Floats


class TableSampler:
    """This draws tables of `size` journeys, or of about `size` moves, from a pooled chain."""

    def __init__(self, pooled: PooledTables, size: int) -> None:
        self.machine = m = pooled.chain.machine
        self.is_process, self.source = pooled.chain.is_process, m.source
        self.cumulative = accumulate_probs(m, m.prob)
        expected = pooled.visits * min(size, _LARGEST_MEAN / pooled.visits.max())
        is_busy, is_origin = expected >= BUSY, _mark_origins(pooled)
        self.ends_walk = is_busy | is_origin
        self.launched = np.where(is_origin & ~is_busy, np.maximum(expected.round(), 1), 0)
        self.means = np.where(is_busy[self.source], expected[self.source] * m.prob, 0.0)
        self.entering = np.flatnonzero((m.target != EXIT) & ~self.ends_walk[m.target])
        #: This is about the nanoseconds that drawing and measuring one table take.
        self.work = _PER_TABLE + _PER_ARC * len(m.prob) + _PER_STEP * expected[~is_busy].sum()

    def draw(self, rng: np.random.Generator) -> SampledTable:
        """Return the chain of one random sample."""
        m, counts = self.machine, rng.poisson(self.means).astype(np.float64)
        walkers = self.launched + sum_by(m.target[self.entering], counts[self.entering], m.size)
        stream = start_stream(rng)
        _count_walks(m, self.cumulative, walkers.astype(np.int64), self.ends_walk, stream, counts)
        departures = sum_by(self.source, counts, m.size)
        size = departures.sum() if self.is_process else departures[m.start[0]]
        return SampledTable(divide_or_zero(counts, departures[self.source]), departures / size)


def _mark_origins(pooled: PooledTables) -> Bools:
    """Mark the start of the journeys, or else the most visited state of each closed class."""
    m = pooled.chain.machine
    if not pooled.chain.is_process:
        return m.initial > 0
    order = np.argsort(-pooled.visits, kind="stable")
    first_of_class = np.unique(pooled.chain.hidden.graph.components.label[order], True)[1]
    is_origin = np.zeros(m.size, bool)
    is_origin[order[first_of_class]] = True
    return is_origin & (pooled.visits > 0)


@kernel
def _count_walks(
    m: Machine,
    cumulative: Floats,
    walkers: Ints,
    ends_walk: Bools,
    stream: Stream,
    counts: Floats,
) -> None:
    """Walk walkers[s] times from each state s, and add each arc that is taken to `counts`."""
    for origin in range(len(walkers)):
        for _ in range(walkers[origin]):
            state = origin
            while True:
                lo, hi = m.first[state], m.first[state + 1]
                arc = find_first_above(
                    cumulative, lo, hi, draw_uniform(stream) * cumulative[hi - 1]
                )
                counts[arc] += 1
                state = m.target[arc]
                if state == EXIT or ends_walk[state]:
                    break
