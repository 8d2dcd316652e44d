"""Build discrete hidden Markov models, which keep their transitions and emissions apart."""

from itertools import compress

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, quantify
from seqdiv.models.automaton import labels
from seqdiv.models.automaton.arrays import draft_from_arrays
from seqdiv.models.automaton.chain_form import START
from seqdiv.models.automaton.draft import Draft, check_weight
from seqdiv.models.automaton.model import Automaton
from seqdiv.models.automaton.validation import RepairLog, number_repeats, validate_draft
from seqdiv.models.hidden import Hidden
from seqdiv.models.machine import STOP
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets
from seqdiv.solver import Graph


def find_stop_column(stop: object, symbols: list[str]) -> int:
    """Return the index of the symbol that the caller has named as the stop."""
    if str(stop) not in symbols:
        raise SeqdivError(
            f"stop is {excerpt(str(stop))}, which is not among its "
            f"{labels.count_and_list(symbols, 'symbol')}",
            "give one of those",
        )
    return symbols.index(str(stop))


def build_hmm(
    moves: Floats,
    emits: Floats,
    first: Floats,
    symbols: list[str],
    states: list[str],
    normalize: bool,
    log: RepairLog,
) -> Automaton:
    """Validate an HMM, and return it without the states and symbols that cannot occur.

    `moves` is the transition matrix and `first` the initial distribution. `emits` has a row for
    each state and a column for each event, with the stop first.
    """
    goes_on = ~(emits[:, STOP] > 0) | emits[:, 1:].any(axis=1)
    moves = np.where(goes_on[:, None], moves, first)  # no move follows a state that only stops
    order = _list_reachable(moves, first)
    reached = np.isin(np.arange(len(states)), order)
    entering = np.vstack([moves, first])
    entering = _normalize_rows(entering, [*states, START], np.append(reached, True), normalize, log)
    emits = _normalize_rows(emits, states, reached, normalize, log)[order]
    is_used = emits[:, 1:].any(axis=0)
    emits = emits[:, np.append(True, is_used)]
    hidden = Hidden.of_hmm(entering[np.ix_(order, order)], emits, entering[-1, order])
    names = number_repeats([START, *(states[state] for state in order)])
    _check_stopping(hidden, names[1:])
    if unreachable := len(states) - len(order):
        log.remarks.append(f"ignored {quantify(unreachable, 'unreachable state')}")
    used = tuple(compress(symbols, np.asarray(is_used)))
    return Automaton(used, tuple(names), hidden, (*log.repairs, *log.remarks))


def _list_reachable(moves: Floats, first: Floats) -> Ints:
    """Return the states that the chain can ever be in, in breadth-first order."""
    source, target = np.nonzero(moves > 0)
    arcs = compute_offsets(np.bincount(source, minlength=len(moves))), target.astype(np.int32)
    return Graph(*arcs, np.empty(0)).find_paths(np.flatnonzero(first > 0)).order


def _normalize_rows(
    matrix: Floats, names: list[str], reached: Bools, normalize: bool, log: RepairLog
) -> Floats:
    """Return the matrix with its `reached` rows rescaled, checked and repaired as any automaton's.

    The others become 0: training leaves the rows of an unused state as zeros or NaN.
    """
    check_weight(float(np.nanmin(matrix, initial=0)))
    used = matrix[reached]
    draft = validate_draft(_draft_rows(used, list(compress(names, reached))), normalize, log)
    rows = np.zeros_like(matrix)
    rows[np.flatnonzero(reached)[draft.source], draft.event - 1] = draft.weight
    return rows


def _draft_rows(matrix: Floats, names: list[str]) -> Draft:
    """Return a draft with a state for each row, all of them initial, and a loop for each entry."""
    row, column = np.nonzero(matrix)
    stop, initial = np.zeros(len(names)), np.full(len(names), 1 / len(names))
    columns = list(map(str, range(matrix.shape[1])))
    return draft_from_arrays(row, column, row, matrix[row, column], stop, initial, columns, names)


def _check_stopping(hidden: Hidden, states: list[str]) -> None:
    """Refuse an HMM in which some states can reach the stop and others cannot."""
    stops = hidden.graph.count_arcs_to_exit() >= 0
    if stops.any() and not stops.all():
        raise SeqdivError(
            f"some strings never stop: they reach state {excerpt(states[int(np.argmin(stops))])}, "
            "for one",
            "give that state a way to emit the stop",
        )
