"""A machine is the one form in which kernels see a model.

An *event* is the stop (0) or a symbol (its index + 1). Each state lists arcs, sorted by event. A
state with alpha > 0 also has, for each event that it does not list, the arc of the state `back`
with its probability times alpha. Whatever a state lists, its back-off state lists too.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from seqdiv.runtime.arrays import Floats, Ints, expand_row_indices, freeze, sum_by
from seqdiv.runtime.jit import inlined
from seqdiv.solver import Graph
from seqdiv.solver.bounded import Bounded, solve_bounded_total

STOP = 0
#: The event of a symbol that the model does not have.
UNKNOWN = -1


class Machine(NamedTuple):
    """A machine holds weighted arcs in flat arrays.

    State s has the arcs from first[s] up to first[s + 1].
    """

    first: Ints
    event: Ints
    target: Ints  # EXIT for the stop
    prob: Floats
    back: Ints
    alpha: Floats
    start: Ints  # the initial states
    start_prob: Floats

    @classmethod
    def of(
        cls,
        first: Ints,
        event: Ints,
        target: Ints,
        prob: Floats,
        start: Sequence[int] | Ints = (0,),
        start_prob: Sequence[float] | Floats = (1.0,),
        back: Ints | None = None,
        alpha: Floats | None = None,
    ) -> "Machine":
        """Return a machine with read-only arrays of fixed types, so that kernels compile once."""
        size = len(first) - 1
        back = np.full(size, -1, np.int32) if back is None else back
        alpha = np.zeros(size) if alpha is None else alpha
        arrays = first, event, target, prob, back, alpha, start, start_prob
        types = "i8", "i4", "i4", "f8", "i4", "f8", "i4", "f8"
        return cls(*map(freeze, map(np.ascontiguousarray, arrays, types)))

    def replace(self, **arrays: Any) -> "Machine":
        """Return a copy with these fields replaced, and converted as `of` converts them."""
        return Machine.of(**self._asdict() | arrays)

    @property
    def size(self) -> int:
        """This is the number of states."""
        return len(self.first) - 1

    @property
    def source(self) -> Ints:
        """This is the state that each arc leaves."""
        return expand_row_indices(self.first)

    @property
    def initial(self) -> Floats:
        """This is the probability of starting in each state."""
        initial = np.zeros(self.size)
        initial[self.start] = self.start_prob
        return initial

    @property
    def repeats(self) -> Ints:
        """These are the arcs that have the same state and event as the arc before."""
        same = np.append(False, self.event[1:] == self.event[:-1])
        same[self.first[self.first < len(same)]] = False
        return np.flatnonzero(same)

    def to_graph(self) -> Graph:
        """Return the listed arcs without their events, in the form that the solver takes."""
        return Graph(self.first, self.target, self.prob)

    def solve_total(self, local: Floats, rounding: float = 0.0) -> Bounded:
        """Return the expected sum along a string of `local`, which has a term for each state.

        The machine must list all its arcs. `rounding` is the relative error of its probabilities.
        """
        return solve_bounded_total(self.to_graph(), local, self.start, self.start_prob, rounding)

    def solve_mean_length(self, rounding: float = 0.0) -> Bounded:
        """Return the expected number of symbols in a string, for a machine that lists all arcs."""
        emitting = np.where(self.event == STOP, 0.0, self.prob)
        return self.solve_total(sum_by(self.source, emitting, self.size), rounding)

    def predict_events(self, state: int, events: int) -> Floats:
        """Return the probability in `state` of each of so many `events`, backing off as needed."""
        row = slice(self.first[state], self.first[state + 1])
        probs = np.zeros(events)
        if self.alpha[state] > 0:
            probs = self.alpha[state] * self.predict_events(self.back[state], events)
            probs[self.event[row]] = 0.0
        np.add.at(probs, self.event[row], self.prob[row])
        return probs


def map_events(symbols: Sequence[str], among: Sequence[str]) -> Ints:
    """Return the stop, and then the event of each of `symbols` in a model of the symbols `among`.

    A symbol that is not among those is UNKNOWN.
    """
    index = dict(zip(among, range(1, len(among) + 1), strict=True))
    return np.array([STOP, *(index.get(symbol, UNKNOWN) for symbol in symbols)], np.int32)


@inlined
def search_events(events: Ints, lo: int, hi: int, event: int) -> int:
    """Return the first index of `event` in the sorted events[lo:hi], or -1."""
    for at in (lo + event, lo + event - 1):  # its place in a full row, with a stop or without
        if lo <= at < hi and events[at] == event and (at == lo or events[at - 1] < event):
            return at
    size = hi - lo
    while size > 1:
        half = size >> 1
        lo += half * (events[np.uint64(lo + half - 1)] < event)
        size -= half
    return lo if size > 0 and events[lo] == event else -1


@inlined
def find_arc(machine: Machine, state: int, event: int) -> tuple[int, int, float]:
    """Return a state's first arc for `event`, backing off until one is found, or else -1.

    Also return the state that lists the arc, and the product of the back-off weights on the way.
    """
    scale = 1.0
    arc = search_events(machine.event, machine.first[state], machine.first[state + 1], event)
    while arc < 0 and machine.alpha[state] > 0:
        scale *= machine.alpha[state]
        state = machine.back[state]
        arc = search_events(machine.event, machine.first[state], machine.first[state + 1], event)
    return arc, state, scale


def iterate_arcs(machine: Machine) -> Iterator[tuple[int, int, int, float]]:
    """Yield the source, event, target and probability of each arc."""
    columns = machine.source, machine.event, machine.target, machine.prob
    return zip(*(column.tolist() for column in columns), strict=True)
