"""Keeping the best few scores of each query, in heaps of a fixed size."""

from seqdiv.runtime.arrays import Floats, Ints
from seqdiv.runtime.jit import inlined


@inlined
def offer_to_heap(scores: Floats, ids: Ints, score: float, member: int) -> None:
    """Offer a score to a heap whose root is the worst one kept.

    The children of place k are 2k + 1 and 2k + 2, and neither is worse than k. A score that beats
    the root replaces it, and sinks past each worse child.
    """
    if score <= scores[0]:
        return
    at, child = 0, 1
    while child < len(scores):
        if child + 1 < len(scores) and scores[child + 1] < scores[child]:
            child += 1
        if scores[child] >= score:
            break
        scores[at], ids[at] = scores[child], ids[child]
        at, child = child, 2 * child + 1
    scores[at], ids[at] = score, member
