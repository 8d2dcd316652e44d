"""KL along a corpus: the mean, over its positions, of the divergence between the next events.

    Σ KL(P(· | prefix) ‖ Q(· | prefix)) / positions

Positions of one document depend on each other, so the interval is taken across documents, or across
the blocks of a lone one. Nothing is kept that grows with the corpus.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from seqdiv.errors import SeqdivError
from seqdiv.models.machine import STOP, UNKNOWN
from seqdiv.models.positions import Divergences
from seqdiv.results import batches
from seqdiv.results.along import WORST_POSITIONS, CorpusDivergence, Position
from seqdiv.results.moments import NOTHING, RULE_OF_THREE, Moments
from seqdiv.results.quantiles import Histogram
from seqdiv.results.summary import perplexity
from seqdiv.results.units import Unit
from seqdiv.runtime.arrays import Floats, Ints, sum_by

PERCENTILES = 50, 90, 95, 99, 99.9, 100
#: The symbols that are shown before a position.
_CONTEXT = 12
#: An interval of this share of the value shows only what a network rounds.
_ROUNDING = 1e-6


class Stretch(NamedTuple):
    """Some documents, by the positions of them that P can reach."""

    lines: Ints  # of each document
    document: Ints  # of each position
    taken: Ints  # the event there
    found: list[Divergences]  # for each Q

    def totals(self, values: Floats) -> Floats:
        return sum_by(self.document, values, len(self.lines))

    @property
    def lengths(self) -> Ints:
        return np.bincount(self.document, minlength=len(self.lines))


class Reading(NamedTuple):
    symbols: Sequence[str]  # P's, and then any that only a Q has
    spell: Callable[[Sequence[str]], str]
    is_one: bool  # whether the corpus is one document
    block: int | None  # the positions of a window, if the models read in windows


@dataclass
class _Tally:
    """Of one Q."""

    histogram: Histogram = field(default_factory=Histogram)
    same_top: int = 0
    log_p: float = 0.0
    log_q: float = 0.0
    worst: list[Position] = field(default_factory=list)


class _Mean:
    """Of a value at each position, with its interval."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.moments = reading, NOTHING
        self.error_by_pieces: float | None = None

    def add(self, stretch: Stretch, values: Floats) -> None:
        count, (_, _, is_one, block) = len(values), self.reading
        if not np.isfinite(values).all():  # then the mean is infinite, and has no use for these
            values = np.zeros(count)
        part = np.arange(count) // (block or count) if is_one else stretch.document
        sizes = np.bincount(part)
        self.moments += Moments.of(sum_by(part, values, len(sizes))[sizes > 0], sizes[sizes > 0])
        if is_one and block is None and count >= batches.FEWEST_EVENTS:
            piece = np.arange(count) * batches.PIECES // count
            sums, lengths = (sum_by(piece, x, batches.PIECES) for x in (values, np.ones(count)))
            self.error_by_pieces = batches.error_of_total(sums, lengths, unseen=0.0) / count

    def figure(self) -> tuple[float, float]:
        value, error = self.moments.ratio()
        if error <= _ROUNDING * abs(value):  # equal documents prove nothing of 3 in n others
            error = RULE_OF_THREE / self.moments.count * abs(value)
        return value, error if self.error_by_pieces is None else self.error_by_pieces


def along(
    names: Sequence[str], stretches: Iterable[Stretch], reading: Reading, unit: Unit
) -> list[CorpusDivergence]:
    """Each Q's divergence, with its rank and its paired difference from the best."""
    tallies, means = [_Tally() for _ in names], [_Mean(reading) for _ in names]
    gaps = {pair: _Mean(reading) for pair in combinations(range(len(names)), 2)}
    documents = 0
    for stretch in stretches:
        documents += len(stretch.lines)
        if len(stretch.taken):
            for tally, mean, found in zip(tallies, means, stretch.found, strict=True):
                mean.add(stretch, found.kl)
                _count(tally, stretch, found, reading, unit)
            for (i, j), mean in gaps.items():
                with np.errstate(invalid="ignore"):
                    mean.add(stretch, stretch.found[i].kl - stretch.found[j].kl)
    if not tallies[0].histogram.count:
        raise SeqdivError("the corpus is empty; give at least one symbol")
    figures = [
        (math.inf, 0.0) if tally.histogram.infinite else mean.figure()
        for tally, mean in zip(tallies, means, strict=True)
    ]
    order = sorted(range(len(names)), key=lambda i: (tallies[i].histogram.infinite, figures[i][0]))
    best, results = order[0], []
    for i, (name, tally, (value, error)) in enumerate(zip(names, tallies, figures, strict=True)):
        gap = 0.0 if i == best else value - figures[best][0]
        is_paired = i != best and math.isfinite(gap)
        gap_error = gaps[min(i, best), max(i, best)].figure()[1] if is_paired else 0.0
        count = tally.histogram.count
        results.append(
            CorpusDivergence(
                name=name,
                value=value * unit.per_nat,
                error=error * unit.per_nat,
                per_symbol=value * unit.per_nat,
                unit=unit.name,
                mean_length=count / documents,
                samples=documents,
                positions=count,
                infinite_positions=tally.histogram.infinite,
                by_blocks=reading.is_one,
                percentiles={
                    f"{p:g}": tally.histogram.quantile(p / 100) * unit.per_nat for p in PERCENTILES
                },
                same_top=tally.same_top / count,
                perplexity_p=perplexity(-tally.log_p / count * unit.per_nat, unit),
                perplexity_q=perplexity(-tally.log_q / count * unit.per_nat, unit),
                explanation=tuple(tally.worst),
                rank=order.index(i) + 1,
                difference=gap * unit.per_nat,
                difference_error=gap_error * unit.per_nat,
            )
        )
    return results


def _count(
    tally: _Tally, stretch: Stretch, found: Divergences, reading: Reading, unit: Unit
) -> None:
    # Every document starts from the empty prefix, which is listed only for the first.
    is_repeat = np.diff(stretch.document, prepend=-1) > 0
    is_repeat[0] = tally.histogram.count > 0
    listed = np.where(is_repeat, 0.0, found.kl)
    tally.histogram.add(found.kl)
    tally.same_top += int(np.count_nonzero(found.p_top == found.q_top))
    tally.log_p += float(found.log_p.sum())
    tally.log_q += float(found.log_q.sum())
    largest = np.argsort(-listed, kind="stable")[:WORST_POSITIONS].tolist()
    tally.worst += (_position(stretch, found, k, reading, unit) for k in largest if listed[k] > 0)
    tally.worst = sorted(tally.worst, key=lambda position: -position.value)[:WORST_POSITIONS]


def _position(
    stretch: Stretch, found: Divergences, k: int, reading: Reading, unit: Unit
) -> Position:
    def named(event: int) -> str | None:
        if event == STOP:
            return None
        return "(unknown)" if event == UNKNOWN else reading.symbols[event - 1]

    document = stretch.document[k]
    start = int(np.searchsorted(stretch.document, document))
    before = stretch.taken[max(start, k - _CONTEXT) : k].tolist()
    return Position(
        line=int(stretch.lines[document]),
        position=k - start + 1,
        value=float(found.kl[k]) * unit.per_nat,
        context=reading.spell([reading.symbols[event - 1] for event in before]),
        symbol=named(int(stretch.taken[k])),
        p=math.exp(found.log_p[k]),
        q=math.exp(found.log_q[k]),
        p_top=named(int(found.p_top[k])),
        q_top=named(int(found.q_top[k])),
    )
