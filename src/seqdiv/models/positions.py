"""Q against P at single positions of some strings, which is what a divergence along them sums."""

from typing import NamedTuple

import numpy as np

from seqdiv.runtime.arrays import Floats, Ints


class Divergences(NamedTuple):
    """For each position, in nats."""

    kl: Floats  # between the two distributions of the next event
    entropy: Floats  # of P's
    log_p: Floats  # of the event that does come next
    log_q: Floats
    p_top: Ints  # the likeliest event
    q_top: Ints

    @classmethod
    def empty(cls, count: int) -> "Divergences":
        kl, entropy, log_p, log_q = np.empty((4, count))
        return cls(kl, entropy, log_p, log_q, *np.empty((2, count), np.int32))

    def put(self, positions: Ints | slice, found: "Divergences") -> None:
        for column, values in zip(self, found, strict=True):
            column[positions] = values

    def picked(self, positions: Ints) -> "Divergences":
        return Divergences._make(column[positions] for column in self)
