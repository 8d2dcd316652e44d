"""Read arrays whose axes have labels: mappings, and the Series and DataFrames of pandas.

Labels are matched as text, so the row 1 of a CSV file is its column "1". The labels 0, 1, 2, …
that pandas gives by default may be real ones or none, so they are matched where they can be.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from seqdiv.errors import SeqdivError, escape_controls, excerpt, quantify
from seqdiv.models.automaton.arrays import as_floats, check_names
from seqdiv.models.automaton.spellings import match_by_name
from seqdiv.runtime.arrays import Floats, Ints

#: How many labels a message lists, and how many characters of each.
_LISTED, _LABEL_WIDTH = 5, 20


class LabelledVector(NamedTuple):
    """This holds the numbers of a vector, and its labels if it had any."""

    values: Floats
    labels: list[str] | None


class LabelledMatrix(NamedTuple):
    """This holds the numbers of a matrix, and the labels of its axes if it had any."""

    values: Floats
    rows: list[str] | None
    columns: list[str] | None


def is_frame(value: Any) -> bool:
    """Tell whether a value looks like a DataFrame, without importing pandas."""
    return getattr(value, "ndim", None) == 2 and hasattr(value, "columns")


def is_series(value: Any) -> bool:
    """Tell whether a value looks like a Series, without importing pandas."""
    return getattr(value, "ndim", None) == 1 and hasattr(value, "keys")


def read_vector(value: Any, what: str) -> LabelledVector:
    """Return the numbers and labels of a mapping, a Series or an array. Errors call it `what`."""
    if isinstance(value, Mapping):
        return LabelledVector(as_floats(list(value.values()), what, 1), check_distinct(value, what))
    labels = check_distinct(value.keys(), what) if is_series(value) else None
    return LabelledVector(as_floats(value, what, 1), labels)


def read_matrix(value: Any, what: str) -> LabelledMatrix:
    """Return the numbers and labels of a DataFrame or an array. Errors call it `what`."""
    values = as_floats(value, what, 2)
    if not is_frame(value):
        return LabelledMatrix(values, None, None)
    rows = check_distinct(value.index, f"the rows of {what}")
    return LabelledMatrix(values, rows, check_distinct(value.columns, f"the columns of {what}"))


def check_distinct(labels: Iterable[object], what: str) -> list[str]:
    """Return the labels as text, or refuse them if one is repeated. Errors call them `what`."""
    texts = list(map(str, labels))
    repeated = [text for text, count in Counter(texts).items() if count > 1]
    if repeated:
        raise SeqdivError(
            f"the label {excerpt(repeated[0])} is repeated in {what}",
            "add up its entries, or rename one",
        )
    return texts


def are_default(labels: Sequence[str]) -> bool:
    """Tell whether the labels are 0, 1, 2, …, as pandas gives them by default."""
    return all(label == str(i) for i, label in enumerate(labels))


def are_among(labels: Sequence[str], states: Sequence[str]) -> bool:
    """Tell whether every label names one of the states, in some spelling."""
    return bool((_look_up(labels, states) >= 0).all())


def _look_up(labels: Sequence[str], states: Sequence[str]) -> Ints:
    """Return the number of the state that each label names, or -1."""
    places = np.array(match_by_name(list(states), list(labels)).places, np.int64)
    return np.where(places < len(states), places, -1)


def match_labels(labels: Sequence[str], states: Sequence[str], what: str) -> Ints:
    """Return the state of each label: by name, or else by position if one side has no names."""
    numbers = _look_up(labels, states)
    if (numbers >= 0).all():
        return numbers
    if len(labels) == len(states) and (are_default(labels) or are_default(states)):
        return np.arange(len(states))
    raise _make_no_row_error(labels[int(numbers.argmin())], what)


def match_columns(columns: Sequence[str], rows: Sequence[str], named: bool) -> Ints:
    """Return the row of each column of a transition matrix, whose states may have been `named`.

    Rows 0, 1 and columns 1, 2 may be counts of a state that was never left, so default labels
    stand for positions only if the axes share none. To name the states is to give positions.
    """
    numbers = _look_up(columns, rows)
    if (numbers >= 0).all():
        return numbers
    default, disjoint = are_default(columns) or are_default(rows), (numbers < 0).all()
    if len(columns) == len(rows) and ((disjoint and (default or named)) or (default and named)):
        return np.arange(len(rows))
    if disjoint:
        raise SeqdivError(
            "the columns of the transition matrix have other labels than its rows",
            "label them alike or, to match them by position, name the states with symbols=",
        )
    raise SeqdivError(
        f"the label {excerpt(columns[int(numbers.argmin())])} in the columns has no row in the "
        "transition matrix",
        "give it one or, if the chain ends there, name its first state as start=",
    )


def list_rowless_columns(columns: Sequence[str], rows: Sequence[str]) -> list[str]:
    """Return the columns that name no row.

    If no column names a row, return none, since all of them are then matched by position.
    """
    numbers = _look_up(columns, rows)
    return (
        [columns[j] for j in np.flatnonzero(numbers < 0).tolist()] if (numbers >= 0).any() else []
    )


def _make_no_row_error(label: str, what: str) -> SeqdivError:
    """Return the error for a label in `what` that names no state."""
    return SeqdivError(
        f"the label {excerpt(label)} in {what} has no row in the transition matrix",
        "give it one, label them alike, or give plain arrays to match by position",
    )


def choose_names(labels: list[str] | None, symbols: Sequence[str] | None, count: int) -> list[str]:
    """Return `count` names: the `symbols` if given, or else the labels, or else 0, 1, 2, ….

    Symbols replace the labels in order. They are refused if they are the labels in another order,
    which could mean either to reorder or to rename.
    """
    if symbols is None:
        return check_names(labels, count, "symbols")
    names = check_names(symbols, count, "symbols")
    if labels and not are_default(labels) and names != labels and set(names) == set(labels):
        raise SeqdivError(
            "symbols has the labels in another order, so it may reorder or rename them",
            "leave it out to keep the labels, or give a plain array to rename by position",
        )
    return names


def abbreviate(labels: Sequence[str]) -> str:
    """Return the first few labels, joined by commas and cut short enough for a line."""
    cut = [
        label if len(label) <= _LABEL_WIDTH else label[: _LABEL_WIDTH - 1] + "…"
        for label in labels[:_LISTED]
    ]
    if len(labels) > _LISTED:
        cut.append("…")
    return escape_controls(", ".join(cut))


def count_and_list(labels: Sequence[str], noun: str) -> str:
    """Return a phrase such as "3 states (sun, fog, rain)"."""
    return f"{quantify(len(labels), noun)} ({abbreviate(labels)})"
