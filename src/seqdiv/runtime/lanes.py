"""A vector of 32 numbers for kernels, which LLVM maps onto the widest registers it has.

Left to vectorise a loop by itself, the compiler keeps every partial result in memory. With this
type they stay in registers. The numbers are floats, doubles or, but for `times`, signed integers.

The functions below define the operations on small arrays, and run only where the intrinsics of
`internals.py` do not. Those check no bounds, and may fuse `times` and `plus` into one rounding.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from seqdiv.runtime import internals
from seqdiv.runtime.arrays import aligned_zeros
from seqdiv.runtime.internals import LANES
from seqdiv.runtime.jit import inlined

__all__ = ["LANES", "allocate_lanes", "larger", "load", "plus", "splat", "store", "times"]


def allocate_lanes(runs: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that start on a cache line, with a row of LANES items for each run."""
    return aligned_zeros(runs, LANES * np.dtype(dtype).itemsize // 8).view(dtype)


def _prefer_intrinsic(plain: Callable[..., Any]) -> Any:
    """Return the intrinsic of the same name if it works, and otherwise this function, compiled."""
    return getattr(internals, plain.__name__) if internals.TUNED else inlined(plain)


@_prefer_intrinsic
def load(array: Any, run: int) -> Any:
    """Return run number `run` of LANES items of a C-ordered array, whatever its shape."""
    items, start = array.reshape(-1), np.int64(run) * LANES
    return items[start : start + LANES].copy()


@_prefer_intrinsic
def store(array: Any, run: int, lanes: Any) -> None:
    """Write the lanes over the items that `load` would return."""
    items, start = array.reshape(-1), np.int64(run) * LANES
    for lane in range(LANES):
        items[start + lane] = lanes[lane]


@_prefer_intrinsic
def splat(value: float) -> Any:
    """Return `value` in every lane, in its own precision."""
    return np.full(LANES, value)


@_prefer_intrinsic
def times(a: Any, b: Any) -> Any:
    return a * b


@_prefer_intrinsic
def plus(a: Any, b: Any) -> Any:
    return a + b


@_prefer_intrinsic
def larger(a: Any, b: Any) -> Any:
    return np.maximum(a, b)
