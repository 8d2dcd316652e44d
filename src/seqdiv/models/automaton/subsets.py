"""The weighted subset construction, in exact arithmetic and within a small budget.

A subset is what a prefix tells about the hidden state: a vector of weights, up to scale. Doubles
are whole multiples of a power of two, so the vectors are kept in integers and two of them merge
only when they are exactly proportional. Most ambiguous automata have infinitely many such vectors,
and then the budget ends the attempt.
"""

from collections import defaultdict
from functools import cache
from math import gcd
from typing import NamedTuple

import numpy as np

from seqdiv.models.machine import STOP, Machine
from seqdiv.runtime.arrays import Floats
from seqdiv.solver import EXIT

_MIXED_STATES = 5_000
ARCS_FOLLOWED = 500_000
_BITS = 4_000
#: A smaller probability would be rounded coarsely, or lost.
_LEAST_PROB = 1e-300

Subset = tuple[tuple[int, int], ...]


class Subsets(NamedTuple):
    """A deterministic automaton that starts in its first state."""

    states: list[Subset]  # each a list of hidden states and their weights
    arcs: list[tuple[int, int, int, float]]  # source, event, target and probability


def subsets_of(m: Machine, depth: int | None = None) -> Subsets | None:
    """The subsets that prefixes of up to `depth` symbols reach, or None if they pass the budget."""
    shift = _shift(m.prob)

    @cache
    def row(state: int) -> list[tuple[int, int, int]]:
        span = slice(m.first[state], m.first[state + 1])
        weights = _integers(m.prob[span], shift)
        return list(zip(m.event[span].tolist(), m.target[span].tolist(), weights, strict=True))

    def reduced(weights: dict[int, int]) -> Subset:
        common = gcd(*weights.values())
        return tuple(sorted((s, w // common) for s, w in weights.items()))

    initial = _integers(m.start_prob, _shift(m.start_prob))
    subsets, depths = [reduced(dict(zip(m.start.tolist(), initial, strict=True)))], [0]
    number = {subsets[0]: 0}
    arcs: list[tuple[int, int, int, float]] = []
    followed = 0
    for source, subset in enumerate(subsets):
        if depths[source] == depth:
            arcs.append((source, row(subset[0][0])[0][0], source, 1.0))
            continue
        if len(subset) > 1:
            followed += sum(int(m.first[state + 1] - m.first[state]) for state, _ in subset)
        too_fine = max(weight for _, weight in subset).bit_length() > _BITS
        if too_fine or followed > ARCS_FOLLOWED or len(subsets) > 2 * m.size + _MIXED_STATES:
            return None
        after: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for state, weight in subset:
            for event, target, prob in row(state):
                after[event][target] += weight * prob
        total = sum(sum(weights.values()) for weights in after.values())
        for event, weights in after.items():
            onward = reduced(weights)
            if event != STOP and number.setdefault(onward, len(subsets)) == len(subsets):
                subsets.append(onward)
                depths.append(depths[source] + 1)
            chance = sum(weights.values()) / total
            if chance < _LEAST_PROB:
                return None
            arcs.append((source, event, EXIT if event == STOP else number[onward], chance))
    return Subsets(subsets, arcs)


def _shift(probs: Floats) -> int:
    """A power of two that makes all of `probs` whole."""
    return 53 - int(np.frexp(probs.min())[1])


def _integers(probs: Floats, shift: int) -> list[int]:
    return [(n << shift) // d for n, d in map(float.as_integer_ratio, probs.tolist())]
