"""Recognise a Markov chain among automata, and find where its journeys begin and end.

An automaton is a chain if it has one initial state, and every arc leads to the state that is named
as its symbol. That holds for a chain from a table or a matrix, and still holds once it is saved as
JSON, so no flag has to travel with the model.
"""

from collections.abc import Sequence

import numpy as np

from seqdiv.models.machine import STOP, Machine
from seqdiv.models.scoring import ChainMarks

#: The name of the state that emits the first symbol of a chain or an HMM.
START = "(start)"


def find_chain_marks(
    m: Machine, states: Sequence[str], symbols: Sequence[str]
) -> ChainMarks | None:
    """Return the start and the ends of a chain, or None if the automaton is no chain."""
    if len(m.start) > 1 or not _enters_named_states(m, states, symbols):
        return None
    degrees, initial = np.diff(m.first), int(m.start[0])
    stopping = m.source[m.event == STOP]
    ends: tuple[str, ...] = ()
    if (degrees[stopping] == 1).all() and initial not in stopping:
        ends = tuple(states[state] for state in stopping.tolist())
    entries = np.bincount(m.target[m.event != STOP], minlength=m.size)
    if states[initial] != START:
        if entries[initial]:
            return ChainMarks(ends)
        return ChainMarks(ends, silent_start=states[initial])
    first = int(m.target[m.first[initial]])
    if degrees[initial] == 1 and entries[first] == 1:
        return ChainMarks(ends, emitted_start=states[first])
    return ChainMarks(ends)


def _enters_named_states(m: Machine, states: Sequence[str], symbols: Sequence[str]) -> bool:
    """Tell whether there are symbols, and every arc of each leads to the state of its name."""
    if not 0 < len(symbols) <= len(states):
        return False
    entered = np.zeros(len(symbols) + 1, m.target.dtype)
    entered[m.event] = m.target
    if [states[state] for state in entered[1:].tolist()] != list(symbols):
        return False
    return bool((entered[m.event] == m.target).all())
