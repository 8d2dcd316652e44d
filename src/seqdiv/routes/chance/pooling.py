"""Add two tables of counts up to the one chain that explains both best."""

from typing import NamedTuple

import numpy as np

from seqdiv.models.automaton.draft import DraftBuilder
from seqdiv.models.automaton.model import Automaton, build_automaton
from seqdiv.models.automaton.validation import RepairLog
from seqdiv.models.machine import STOP, iterate_arcs
from seqdiv.runtime.arrays import Floats, sum_by

#: The two initial states become this one, whatever their names. No name is equal to it.
_INITIAL = ()


class PooledTables(NamedTuple):
    """The chain of two tables' summed counts.

    Attributes:
        chain: that chain.
        sizes: the journeys in each table or, if they never end, its moves.
        visits: the expected visits to each state in a journey, or else its long-run share of time.
    """

    chain: Automaton
    sizes: tuple[int, int]
    visits: Floats


def pool_tables(p: Automaton, q: Automaton) -> PooledTables | None:
    """Return the sum of two tables, or None unless both are chains or distributions of counts."""
    if not (p.departures and q.departures) or p.is_distribution != q.is_distribution:
        return None
    (p_size, p_departures), (q_size, q_departures) = _count_departures(p), _count_departures(q)
    if not (p_size and q_size):
        return None
    builder = DraftBuilder()
    builder.start(_INITIAL)
    _add_counts(builder, p, p_departures)
    _add_counts(builder, q, q_departures)
    chain = build_automaton(builder.to_draft(), normalize=True, log=RepairLog())
    return PooledTables(chain, (p_size, q_size), chain.count_visits())


def _count_departures(table: Automaton) -> tuple[int, Floats]:
    """Return the size of a table's sample, and how often each state was left.

    The table counts neither the stops at its ends nor the moves from an added start, so these
    follow from the other moves. A journey counts whether it is seen to begin or to end.
    """
    m = table.machine
    departures = np.array([table.departures.get(state, 0.0) for state in table.states])
    ends, moves = m.source[m.event == STOP], m.event != STOP
    entries = sum_by(m.target[moves], (departures[m.source] * m.prob)[moves], m.size)
    departures[ends] = entries[ends]
    size = departures.sum()
    if not table.is_process:
        size = max(entries[ends].sum(), (departures - entries).max())
    departures[m.start] = departures[m.start] if departures[m.start].any() else size
    return round(size), departures


def _add_counts(builder: DraftBuilder, table: Automaton, departures: Floats) -> None:
    """Add the count of each arc of a table to the `builder`."""
    symbols, states = (None, *table.symbols), list[object]([*table.states, None])
    states[table.machine.start[0]] = _INITIAL
    for source, event, target, prob in iterate_arcs(table.machine):
        builder.add(states[source], symbols[event], states[target], prob * departures[source])
