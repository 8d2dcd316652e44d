"""Read distributions and transition matrices from arrays whose axes may have labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from seqdiv.errors import SeqdivError, excerpt
from seqdiv.models.automaton import labels
from seqdiv.models.automaton.arrays import as_floats, check_names, draft_from_arrays
from seqdiv.models.automaton.draft import Draft
from seqdiv.runtime.arrays import Bools, Floats

Probabilities: TypeAlias = ArrayLike | Mapping[Any, float]


def draft_distribution(probs: ArrayLike, outcomes: Sequence[str] | None, name: str = "0") -> Draft:
    """Return the draft of independent draws: one state, `name`, with a loop for each outcome."""
    weights = as_floats(probs, "a distribution", 1)
    loops, each = np.zeros(len(weights)), np.arange(len(weights))
    draft = draft_from_arrays(loops, each, loops, weights, [0.0], None, outcomes, [name])
    return replace(
        draft, read_as=f"distribution, {labels.count_and_list(draft.symbols, 'outcome')}"
    )


def read_transitions(
    matrix: ArrayLike, named: bool = False, may_end: bool = False
) -> tuple[Floats, list[str], Bools]:
    """Return a square transition matrix, the labels of its states, and which states had a column.

    The columns are put in the order of the rows. `named` tells that the caller has names of its own
    for the states. If the chain `may_end`, a column needs no row.
    """
    values, rows, columns = labels.read_matrix(matrix, "the transition matrix")
    if not rows or not columns:
        if values.shape[0] != values.shape[1] or not values.size:
            raise SeqdivError(
                f"the transition matrix must be square, but its shape is {values.shape}",
                "give a row and a column for each state",
            )
        return values, check_names(None, len(values), "states"), np.ones(len(values), bool)
    if rows[-1] == columns[-1] and _has_margins(values):
        raise SeqdivError(
            f"the row and the column {excerpt(rows[-1])} are the sums of the others",
            "drop them, or give a plain array if they are a state",
        )
    if may_end:
        rows = rows + labels.list_rowless_columns(columns, rows)
    places = labels.match_columns(columns, rows, named)
    moves = np.zeros((len(rows), len(rows)))  # a state without a column is never entered
    moves[: len(values), places] = values
    has_column = np.isin(np.arange(len(rows)), places)
    if labels.are_default(rows) and not labels.are_among(columns, rows):
        return moves, columns, has_column
    whole = {f"{column}.0": column for column in set(columns) - set(rows)}
    return moves, [whole.get(row, row) for row in rows], has_column


def _has_margins(values: Floats) -> bool:
    """Tell whether the last row and the last column are each the sum of at least two others."""
    return min(values.shape) > 2 and all(
        side[-1].any() and np.allclose(side[:-1].sum(axis=0), side[-1], rtol=1e-9, atol=0)
        for side in (values, values.T)
    )


def align_initial(initial: labels.LabelledVector, states: list[str]) -> Floats:
    """Return the chance of starting in each of `states`, which is 0 for one that has no label."""
    if initial.labels is None:
        if len(initial.values) != len(states):
            raise SeqdivError(
                f"initial has {len(initial.values)} entries for {len(states)} states",
                "give one each",
            )
        return initial.values
    first = np.zeros(len(states))
    first[labels.match_labels(initial.labels, states, "initial")] = initial.values
    return first
