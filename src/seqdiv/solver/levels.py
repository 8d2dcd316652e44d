"""Pass over the nodes of a back-off graph on several threads, one level at a time.

A node's value needs that of the earlier node that it backs off to. So the nodes are cut into
*levels*, which back off only to earlier levels, and each level into spans that can run side by
side. In an n-gram model a level is the contexts of one length. No result depends on the threads.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from seqdiv.runtime.arrays import Ints
from seqdiv.runtime.parallel import Workers, count_local_threads, map_chunks

#: The nodes from the first number up to the second.
Span = tuple[int, int]

_ARCS_PER_SPAN = 150_000

_Shared = TypeVar("_Shared")
_Result = TypeVar("_Result")


class Levels:
    """This cuts the nodes into levels, and each level into spans with about equally many arcs.

    Node s has the arcs from first[s] up to first[s + 1], and backs off to back[s].
    """

    def __init__(self, first: Ints, back: Ints, workers: Workers = None) -> None:
        self._levels: list[list[Span]] = []
        self._threads = count_local_threads(workers)  # a pass is too brief for a cluster
        latest, lo = np.maximum.accumulate(back), 0
        while lo < len(latest):
            hi = _search_sorted(latest, lo)  # the first node that backs off to lo or later
            arcs = range(int(first[lo]) + _ARCS_PER_SPAN, int(first[hi]), _ARCS_PER_SPAN)
            cuts = sorted({lo, hi, *(_search_sorted(first, arc) for arc in arcs)})
            self._levels.append(list(pairwise(cuts)))
            lo = hi

    def run(self, function: Callable[[_Shared, Span], _Result], shared: _Shared) -> list[_Result]:
        """Call function(shared, span) for every span, level by level, and return the results."""
        results: list[_Result] = []
        for level in self._levels:
            results += map_chunks(function, shared, level, self._threads)
        return results


def _search_sorted(rising: Ints, value: int) -> int:
    """Return the first index at which a sorted array reaches `value`.

    The value is given the array's type, or else NumPy would first convert the whole array.
    """
    return int(np.searchsorted(rising, rising.dtype.type(value)))
