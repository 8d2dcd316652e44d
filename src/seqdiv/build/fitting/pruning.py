"""Dropping the n-grams that a model can best spare, and refitting what is left.

Dropping h·w sends its t counts through the back-off of h to the arc for w in b, the suffix of h.
Until then h passed on F counts, and that arc emitted R. In the notation of `solver.choices`, the
best weights give h the rate u = F/Z and the arc the weight y = R/D. Afterwards they must also
explain t, by the product u·y. If only those two are refitted, and x is that product, then they
explain F + t − x and R + t − x of the other counts, so

    x·Z·D = (F + t − x)·(R + t − x),

and with k(p, q) = q − p − p·log(q/p) the log-likelihood falls by

    k(t, x) + k(F, F + t − x) + k(R, R + t − x).

Stolcke's criterion is the case in which y cannot move, with a guess in place of the true counts.
The losses of n-grams that share h or b·w do not simply add, so they are dropped in rounds. After
each the weights take a step towards the best.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from seqdiv.build.fitting.counts import Counts
from seqdiv.build.fitting.weights import Counted, Weights
from seqdiv.runtime.arrays import EPS, Bools, Floats, Ints
from seqdiv.runtime.jit import inlined, kernel
from seqdiv.runtime.parallel import Workers, together

#: A round drops this share of the n-grams that are still too many, so the closest calls come
#: last and in the smallest rounds. But it drops at least the second share of all that there are.
_OF_EXCESS, _OF_SIZE = 0.25, 0.02
#: It drops at most this share of those that can go, since others that cost less may then be free.
_OF_FREE = 0.3
#: A model below this size has rounds that are smaller in proportion, since they cost little.
_SMALL = 10_000
#: A round spends at most this share of the loss that is still allowed, as far as it can foresee.
_OF_ALLOWED = 0.5
#: The share of a log-likelihood that is rounding.
_ROUNDING = 256 * EPS


@dataclass(frozen=True)
class Stage:
    """A model on its way down, with weights that are nearly the best."""

    counted: Counted
    weights: Weights
    workers: Workers = None

    @property
    def size(self) -> int:
        return self.counted.trie.size - 1

    @property
    def log_likelihood(self) -> float:
        return self._judged[1]

    def losses(self) -> Floats:
        """What dropping each arc would lose. That is infinite for one that must stay."""
        return self._judged[0]

    @cached_property
    def _judged(self) -> tuple[Floats, float]:
        of_all = partial(self.counted.log_likelihood, *self._fit)
        return together(self._losses, of_all, self.workers)

    def _losses(self) -> Floats:
        counted, (_, sizes) = self.counted, self._fit
        trie, losses = counted.trie, np.empty(self.size)
        exposures = counted.choices.exposures(sizes)
        _losses(trie.first, trie.suffix, counted.counts, sizes, exposures, losses)
        return losses

    def without(self, arcs: Ints) -> "Stage":
        """The next stage. None of these arcs is the prefix or the suffix of another."""
        trie, source = self.counted.trie, self.counted.source
        visits, emitted, passed = (array.copy() for array in self.counted.counts)
        listed, rest = self.counted.weights(self._fit[0], self.weights)
        np.add.at(emitted, trie.suffix[arcs + 1] - 1, emitted[arcs])
        np.add.at(passed, source[arcs], emitted[arcs])
        np.add.at(rest, source[arcs], listed[arcs])
        contexts = arcs[arcs < trie.contexts - 1] + 1
        np.add.at(visits, trie.suffix[contexts], visits[contexts])
        nodes = np.ones(trie.size, bool)
        nodes[arcs + 1] = False
        states = nodes[: trie.contexts]
        counts = Counts(visits[states], emitted[nodes[1:]], passed[states])
        weights = Weights(listed[nodes[1:]], rest[states])
        return Stage(Counted(trie.kept(nodes), counts), weights, self.workers)

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        """The weights of the items, and the sizes of the menus."""
        choices = self.counted.choices
        items = choices.stepped(self.counted.items(self.weights))
        return items, choices.sizes(items)


def stages(stage: Stage, size: int, loss: float) -> Iterator[Stage]:
    """Ever smaller models, down to `size` n-grams or until they would lose more than `loss`."""
    least = stage.log_likelihood - loss - _ROUNDING * abs(stage.log_likelihood)
    yield stage
    while stage.size > size:
        losses = stage.losses()
        excess, free = stage.size - size, np.count_nonzero(losses < np.inf)
        wanted = max(_OF_EXCESS * excess, _OF_SIZE * stage.size)
        count = math.ceil(min(wanted, excess, _OF_FREE * free) * min(stage.size / _SMALL, 1))
        arcs = _cheapest(losses, count, stage.log_likelihood - least)
        while len(arcs) and (smaller := stage.without(arcs)).log_likelihood < least:
            arcs = arcs[np.argsort(losses[arcs], kind="stable")[: len(arcs) // 2]]
        if not len(arcs):
            return
        yield (stage := smaller)


def _cheapest(losses: Floats, count: int, allowed: float) -> Ints:
    """Up to `count` arcs, in their order. Of equal losses the longer n-gram goes first."""
    highest = np.partition(losses, count - 1)[count - 1]
    is_chosen: Bools = losses < highest
    equal = np.flatnonzero(losses == highest)
    is_chosen[equal[::-1][: count - np.count_nonzero(is_chosen)]] = True
    arcs = np.flatnonzero(is_chosen)
    if losses[arcs].sum() <= _OF_ALLOWED * allowed:
        return arcs
    arcs = arcs[np.argsort(losses[arcs], kind="stable")]
    affordable = np.searchsorted(np.cumsum(losses[arcs]), _OF_ALLOWED * allowed, side="right")
    return arcs[: max(1, int(affordable))]


@inlined
def _deviance(p: float, q: float) -> float:
    """k(p, q). It only ranks n-grams, so its cancelling near q = p does no harm."""
    if p == 0:
        return q
    return max(q - p - p * math.log(q / p), 0.0) if q > 0 else p


@inlined
def _loss(t: float, passed: float, emitted: float, exposure: float) -> float:
    """With A = F + t, B = R + t and E = Z·D, x is the smaller root of x² − (A + B + E)·x + A·B."""
    if t == 0:
        return 0.0
    a, b, e = passed + t, emitted + t, exposure
    x = a * (2 * b / (a + b + e + math.sqrt((a - b) ** 2 + e * (e + 2 * (a + b)))))
    return _deviance(t, x) + _deviance(passed, a - x) + _deviance(emitted, b - x)


@kernel
def _losses(
    first: Ints, suffix: Ints, counts: Counts, sizes: Floats, exposures: Floats, losses: Floats
) -> None:
    """Longer n-grams come first, so each knows in time whether it is the suffix of another."""
    contexts = len(first) - 1
    for arc in range(len(losses)):
        is_prefix = arc + 1 < contexts and first[arc + 2] > first[arc + 1]
        losses[arc] = np.inf if is_prefix or arc < first[1] else 0.0
    for h in range(contexts - 1, 0, -1):
        for arc in range(first[h], first[h + 1]):
            below = suffix[arc + 1] - 1
            losses[below] = np.inf
            if losses[arc] == 0:
                exposure = sizes[h - 1] * exposures[below]
                t, emitted = counts.emitted[arc], counts.emitted[below]
                losses[arc] = _loss(t, counts.passed[h], emitted, exposure)
