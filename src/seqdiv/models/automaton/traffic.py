"""Choose the arcs that carry most of an automaton's traffic.

An arc's expected uses are its probability times the expected visits to its source. So a likely move
from a state that is seldom reached is a rare arc.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.errors import quantify
from seqdiv.models.machine import STOP, Machine
from seqdiv.runtime.arrays import Bools, Floats


class BusiestArcs(NamedTuple):
    """A choice among the arcs of a machine. A stop is no arc here: it is neither kept nor left out.

    Attributes:
        uses: the expected uses of each arc.
        is_kept: whether each arc is among the busiest.
        left_out: the number of the other arcs.
    """

    uses: Floats
    is_kept: Bools
    left_out: int

    def describe(self, states: int) -> str:
        """Return the caption that says what was left out, with so many `states` among it."""
        arcs = quantify(self.left_out + int(np.count_nonzero(self.is_kept)), "arc")
        share = self.uses[~self.is_kept].sum() / self.uses.sum()
        caption = (
            f"Left out: the rarest {self.left_out:,} of {arcs} ({100 * share:.3g}% of the traffic)"
        )
        return f"{caption}, and {quantify(states, 'state')}" if states else caption


def select_busiest(m: Machine, visits: Floats, count: int) -> BusiestArcs:
    """Return the `count` arcs with the most uses. Of equal ones, those near the start are kept."""
    moves = np.flatnonzero(m.event != STOP)
    uses, is_kept = np.zeros(len(m.event)), np.zeros(len(m.event), bool)
    uses[moves] = (visits[m.source] * m.prob)[moves]
    is_kept[moves[np.argsort(-uses[moves], kind="stable")[:count]]] = True
    return BusiestArcs(uses, is_kept, max(len(moves) - count, 0))
