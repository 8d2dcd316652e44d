"""Check the arrays and names that a caller gives for a model, and make a draft of them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seqdiv.errors import SeqdivError, quantify
from seqdiv.models.automaton.draft import Draft
from seqdiv.models.machine import STOP
from seqdiv.runtime.arrays import Floats
from seqdiv.solver import EXIT


def draft_from_arrays(
    source: ArrayLike,
    symbol: ArrayLike,
    target: ArrayLike,
    prob: ArrayLike,
    stop: ArrayLike,
    initial: ArrayLike | None,
    symbols: Sequence[str] | None,
    states: Sequence[str] | None,
) -> Draft:
    """Return the draft of arrays that `Automaton.from_arrays` describes, after checking shapes."""
    weights, stops = as_floats(prob, "prob", 1), as_floats(stop, "stop", 1)
    size = len(stops)
    starts = np.eye(1, size)[0] if initial is None else as_floats(initial, "initial", 1)
    if len(starts) != size:
        raise SeqdivError(f"initial has {len(starts)} entries and stop has {size}", "give one each")
    indices: list[Any] = []
    most = len(symbols) if symbols is not None else 2**31
    for what, values, bound in (
        ("source", source, size),
        ("symbol", symbol, most),
        ("target", target, size),
    ):
        is_whole = isinstance(values, np.ndarray) and values.dtype.kind == "i" and values.ndim == 1
        index = np.asarray(values) if is_whole else as_floats(values, what, 1)
        is_in_range = index.min(initial=0) >= 0 and index.max(initial=-1) < bound
        if len(index) != len(weights) or not (is_in_range and (is_whole or (index % 1 == 0).all())):
            raise SeqdivError(f"{what} does not fit", f"give each arc a whole number below {bound}")
        indices.append(index.astype(np.int32, copy=False))
    if symbols is None:
        used, indices[1] = np.unique(indices[1], return_inverse=True)
        symbols = list(map(str, used))
    arcs: list[Any] = [indices[0], indices[1] + 1, indices[2], weights]
    if (stopping := np.flatnonzero(stops)).size:
        ends = stopping, np.full(len(stopping), STOP), np.full(len(stopping), EXIT), stops[stopping]
        arcs = [np.concatenate(both, dtype=both[0].dtype) for both in zip(arcs, ends, strict=True)]
    return Draft(
        states=check_names(states, size, "states", distinct=False),
        symbols=check_names(symbols, len(symbols), "symbols"),
        source=arcs[0],
        event=arcs[1],
        target=arcs[2],
        weight=arcs[3],
        initial=starts,
    )


def as_floats(values: ArrayLike, what: str, dimensions: int) -> Floats:
    """Return a copy of `values` as doubles, with so many dimensions. Errors call them `what`."""
    if hasattr(values, "detach"):  # NumPy takes no tensor with a gradient, on a GPU or in bfloat16
        values = values.detach().cpu().double().numpy()
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise SeqdivError(
            f"{what} is not an array of numbers", "give numbers only, in rows of equal length"
        ) from None
    if array.ndim != dimensions:
        shape = quantify(dimensions, "dimension")
        raise SeqdivError(f"{what} has the shape {array.shape}", f"give it {shape}")
    return array


def check_names(
    names: Iterable[object] | None, count: int, what: str, distinct: bool = True
) -> list[str]:
    """Return `count` names as text, which are 0, 1, 2, … if `names` is None.

    Refuse another number of names, and repeated names if they must be `distinct`.
    """
    listed = list(map(str, range(count) if names is None else names))
    if len(listed) != count or (distinct and len(set(listed)) != count):
        wanted = "different names" if distinct else "names"
        raise SeqdivError(f"{what} must be {count} {wanted}", "give one each")
    return listed
