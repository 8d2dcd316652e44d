"""Random numbers for a kernel that cannot take NumPy's generator: Steele's SplitMix64.

A kernel that takes a generator needs Numba's runtime, whose start is a third of a small command.
"""

import numpy as np
from numpy.typing import NDArray

from seqdiv.runtime.jit import inlined

#: The state of a stream, as an array of one number.
Stream = NDArray[np.uint64]


def start_stream(rng: np.random.Generator) -> Stream:
    """Return a stream that the generator seeds."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inlined
def draw_uniform(stream: Stream) -> float:
    """Return the next number of a stream, from 0 up to 1."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
