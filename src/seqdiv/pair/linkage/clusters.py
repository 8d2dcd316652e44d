"""Clustering by average linkage, on a sparse graph of probabilities.

The two clusters whose members have the highest mean probability are merged, for as long as that is
over a half. Two members that were never compared count as 0. So a record that is like two people
who are unlike each other joins only one of them.
"""

import heapq
from collections import defaultdict

import numpy as np

from seqdiv.runtime.arrays import Floats, Ints

EVEN_CHANCE = 0.5


def merge_clusters(i: Ints, j: Ints, probability: Floats, count: int) -> Ints:
    """Return the cluster of each of so many members, as one of its members.

    Each pair of different members i and j is given at most once.
    """
    sums: dict[int, dict[int, float]] = defaultdict(dict)
    for a, b, chance in zip(i.tolist(), j.tolist(), probability.tolist(), strict=True):
        sums[a][b] = sums[b][a] = chance
    members = {a: [a] for a in sums}
    heap = [(-own, a, b) for a in sums for b, own in sums[a].items() if a < b and own > EVEN_CHANCE]
    heapq.heapify(heap)

    def compute_mean(a: int, b: int) -> float:
        return sums[a][b] / (len(members[a]) * len(members[b]))

    while heap:
        negated, a, b = heapq.heappop(heap)
        if a not in members or b not in members or compute_mean(a, b) != -negated:
            continue  # one of them has been merged since
        members[a] += members.pop(b)
        del sums[a][b], sums[b][a]
        for c, total in sums.pop(b).items():
            del sums[c][b]
            sums[a][c] = sums[c][a] = sums[a].get(c, 0.0) + total
        for c in sums[a]:
            if (mean := compute_mean(a, c)) > EVEN_CHANCE:
                heapq.heappush(heap, (-mean, min(a, c), max(a, c)))
    cluster = np.arange(count)
    for a, own in members.items():
        cluster[own] = a
    return cluster
