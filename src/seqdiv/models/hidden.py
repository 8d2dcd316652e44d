"""A machine with the transitions of an HMM kept apart from its emissions.

An HMM's state i emits the symbol a with E[i, a], and then moves to j with T[i, j]. As one machine
it would need an arc for each i, a and j. So E alone is the machine, whose arcs are all loops, and
each symbol is followed by a *silent move* through T. Any other model has no such moves.
"""

import math
import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqdiv.models.machine import STOP, Machine
from seqdiv.runtime.arrays import Floats, Ints, entries, frozen, offsets, sum_by
from seqdiv.solver import EXIT, Graph
from seqdiv.solver.bounded import Bounded

#: Quick sums leave out a probability under this. Its products may be subnormal numbers, on which
#: arithmetic is a hundred times slower.
FAINT = 1e-140
_INDEXED_CELLS = 1 << 20


def without_faint(probs: Floats) -> Floats:
    return np.where(probs < FAINT, 0.0, probs)


@dataclass(frozen=True, eq=False)
class Hidden:
    machine: Machine
    moves: Floats  # T, or an empty matrix

    @classmethod
    def of(cls, machine: Machine, moves: Floats | None = None) -> "Hidden":
        moves = np.empty((0, 0)) if moves is None else np.array(moves, np.float64, order="C")
        return cls(machine, frozen(moves))

    @classmethod
    def of_hmm(cls, moves: Floats, emissions: Floats, initial: Floats) -> "Hidden":
        """`emissions` has a column for each event."""
        state, event = np.nonzero(emissions)
        target, start = np.where(event == STOP, EXIT, state), np.flatnonzero(initial)
        first = offsets(np.bincount(state))
        loops = Machine.of(first, event, target, emissions[state, event], start, initial[start])
        return cls.of(loops, moves)

    @property
    def is_hmm(self) -> bool:
        return self.moves.size > 0

    @property
    def stride(self) -> int:
        """The arcs that `unrolled` takes for each symbol."""
        return 2 if self.is_hmm else 1

    @cached_property
    def events(self) -> int:
        return int(self.machine.event.max()) + 1

    @cached_property
    def sure_moves(self) -> Floats:
        return without_faint(self.moves)

    @cached_property
    def by_event(self) -> Ints:
        """The first arc of each state for each event and the one past the last, or else nothing.

        This spares a search, where all arcs are listed and possible and the table is small.
        """
        m, width = self.machine, self.events + 1
        if m.size * width > _INDEXED_CELLS or m.alpha.any() or not m.prob.all():
            return np.empty((0, 0), np.int32)
        first = np.searchsorted(m.source * np.int64(width) + m.event, np.arange(m.size * width))
        return first.astype(np.int32).reshape(m.size, width)

    @cached_property
    def emission(self) -> Machine:
        """The machine with the arcs of each state and event added up, for looking up only."""
        m = self.machine
        if not len(repeats := m.repeats):
            return m
        new = np.delete(np.arange(len(m.event)), repeats)
        first, prob = np.searchsorted(new, m.first), np.add.reduceat(m.prob, new)
        return m.replace(first=first, event=m.event[new], target=m.target[new], prob=prob)

    def emissions(self) -> Floats:
        """The same as a matrix, for a machine that lists all its arcs."""
        m = self.machine
        cells = sum_by(m.source * np.int64(self.events) + m.event, m.prob, m.size * self.events)
        return cells.reshape(m.size, self.events)

    @cached_property
    def graph(self) -> Graph:
        """The chain of its states, with a step for each event."""
        m = self.machine
        if not self.is_hmm:
            return m.graph()
        stop = sum_by(m.source, m.prob * (m.event == STOP), m.size)
        going_on = sum_by(m.source, m.prob * (m.event != STOP), m.size)
        weights = np.column_stack([stop, going_on[:, None] * self.moves])
        source, column = np.nonzero(weights)
        target = np.where(column == 0, EXIT, column - 1).astype(np.int32)
        return Graph(offsets(np.bincount(source)), target, weights[source, column])

    def mean_length(self) -> Bounded:
        """The expected number of symbols in a string, for a machine that lists all its arcs."""
        return self.unrolled.mean_length().scaled(1 / self.stride)

    @cached_property
    def unrolled(self) -> Machine:
        """A machine in which each silent move is an arc too, with the event after the last.

        State i + size is state i once it has emitted.
        """
        m = self.machine
        if not self.is_hmm:
            return m
        source, target = np.nonzero(self.moves)
        return m.replace(
            first=np.append(m.first, m.first[-1] + np.cumsum(np.bincount(source))),
            event=np.append(m.event, np.full(len(source), self.events)),
            target=np.append(np.where(m.event == STOP, EXIT, m.target + m.size), target),
            prob=np.append(m.prob, self.moves[source, target]),
            back=None,
            alpha=None,
        )

    @cached_property
    def worst_cost(self) -> float:
        """−log of the least probability of one way to emit an event, if all arcs are listed."""
        prob, moves = self.machine.prob, self.moves
        least_prob, least_move = (x.min(where=x > 0, initial=1) for x in (prob, moves))
        return -math.log(least_prob) - math.log(least_move)

    @property
    def least_prob(self) -> float:
        return math.exp(-self.worst_cost)

    @cached_property
    def symbol_arcs(self) -> int:
        """The arcs of `expanded` that emit a symbol."""
        m = self.machine
        emitting = sum_by(m.source, m.event != STOP, m.size)
        ways_in = np.count_nonzero(self._entering(), axis=0) if self.is_hmm else np.ones(m.size)
        return int(ways_in @ emitting)

    @cached_property
    def is_deterministic(self) -> bool:
        """Whether a prefix always tells its state, which an HMM's does not."""
        return not self.is_hmm and len(self.machine.start) == 1 and self.has_deterministic_arcs

    @cached_property
    def has_deterministic_arcs(self) -> bool:
        """Whether `expanded` has at most one arc for each state and symbol."""
        if not self.is_hmm:
            return len(self.machine.repeats) == 0
        can_enter, can_emit = np.sign(self._entering()), np.sign(self.emissions()[:, 1:])
        return bool((can_enter @ can_emit).max(initial=0) <= 1)

    def expanded(self) -> Machine:
        """An HMM as one machine. State 0 is the start, and i + 1 follows a symbol from state i."""
        m, entering = self.machine, self._entering()
        source, entered = np.nonzero(entering)
        degrees, arc = np.diff(m.first)[entered], entries(m.first, entered)
        weight = np.repeat(entering[source, entered], degrees) * m.prob[arc]
        source, event = np.repeat(source, degrees), m.event[arc]
        target = np.where(event == STOP, EXIT, m.target[arc] + 1)
        order = np.argsort(source * self.events + event, kind="stable")
        source, event, target = source[order], event[order], target[order]
        # A state has one arc to stop by, whichever state it enters to do so.
        new = np.flatnonzero((event != STOP) | (np.diff(source, prepend=-1) != 0))
        prob = np.maximum(np.add.reduceat(weight[order], new), sys.float_info.min)
        return Machine.of(offsets(np.bincount(source[new])), event[new], target[new], prob)

    def _entering(self) -> Floats:
        """The chance of each state: at the start, and after each state."""
        return np.vstack([self.machine.initial, self.moves])
