"""The model of a whole name: the evidence that two names are one person's, in nats.

Two names of one token each have the evidence scale·log-odds + offset, by the model's calibration.
In any others, with the model's `NameWeights`, a link has the ratio of likelihoods

    r = exp(scale·log-odds + offset − likeness·information − join·(tokens joined) − rarity),

where `likeness` allows that long tokens have much in common by chance, and `rarity` takes away what
a common token gains. A token of a true match may be another name altogether, so the link's gain is
g = (1 − conflict)·r + conflict. Over the best links,

    L = Π g · exp(−omission·(tokens left over)).

The candidate also stands for its namesakes, who may share any of its tokens but not all. Each
token that differs has the weight `namesake` in place of its gain, so together they weigh

    S = L·(Π (1 + namesake/g′) − 1).

The tokens of namesakes are alike, as Petrovna and Pavlovna are, so g′ is g with a rarity of at
least kinship·information. A near spelling is more often a namesake's than its length suggests, so
the ratio in g′ is also at most namesake·exp(−doubt), with the doubt of `misfit.py`.

However strong the other links are, a conflict leaves the odds L/S near conflict/namesake. One link
does not make a longer name a match, so there S is at least namesake·g.

The namesake of a single token is another spelling of it. A list of N names is likelier to hold one
the longer it is, so there S = L·min(N/spellings, 0.15). Long single tokens also have much in
common by chance, so in a list both log L and log S lose the *allowance*

    likeness·(information − TYPICAL),

with the model's own `likeness`. The information is that of the query's best partner, so the
allowance is the same for all its candidates, and leaves their order alone.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from seqdiv.models.pair_hmm.whole_names import NameWeights
from seqdiv.pair.arrays import take_rows
from seqdiv.pair.linkage.assignment import chosen_links
from seqdiv.pair.linkage.comparison import NO_ODDS, TokenComparison, TokenOdds
from seqdiv.pair.linkage.links import MOST_JOINED, Links, links_of
from seqdiv.pair.linkage.misfit import doubts, signs_of
from seqdiv.pair.text.lists import CUT, HINT
from seqdiv.runtime.arrays import (
    Bools,
    Floats,
    Ints,
    compute_offsets,
    expand_row_indices,
    select_entries,
    sum_by,
)

_MOST_RESPELLED = 0.15
#: The information of a usual token, in nats.
TYPICAL = 15.0


class Pairings(NamedTuple):
    """Pairs of readings with their best links. Those of one pair of names lie together."""

    left: Ints
    right: Ints
    first: Ints  # pair of names k has the pairs of readings from first[k] up to first[k + 1]
    is_single: Bools  # whether both readings are one token
    surplus: Floats  # if so, the information of the query's best partner, beyond `TYPICAL`
    left_over: Ints
    links: Links  # in the order of their `pair` of readings
    rarity: Floats  # of each link
    doubt: Floats  # of each link, by `misfit.py`


class Weighing(Protocol):
    """The part of a pair HMM that turns log-odds into evidence."""

    @property
    def calibration(self) -> tuple[float, float]: ...
    @property
    def spellings(self) -> float: ...
    @property
    def likeness(self) -> float: ...
    @property
    def name_weights(self) -> NameWeights: ...


class Evidence(NamedTuple):
    """For pairs of names: log L and log S, each by its best readings."""

    match: Floats
    namesake: Floats
    reading: Ints  # the pair of readings that gives L


class Link(NamedTuple):
    rows: slice  # of the source reading's tokens
    columns: slice
    odds: float
    agrees: bool  # or else it is a conflict


@dataclass(frozen=True)
class BestPairings:
    """For some pairs of names, their best readings and the links between those."""

    segmentations: Ints  # a row for each pair, with the place of each name's reading among its own
    first: Ints
    links: Links
    agrees: Bools

    @classmethod
    def among(
        cls, comparison: TokenComparison, pairings: Pairings, reading: Ints
    ) -> "BestPairings":
        """`reading` has the pair of readings to take for each pair of names."""
        chosen = pairings.left[reading], pairings.right[reading]
        places = [
            r - n.segmentations[n.owner[r]]
            for r, (n, _) in zip(chosen, comparison.sides, strict=True)
        ]
        first = compute_offsets(np.bincount(pairings.links.pair, minlength=len(pairings.left)))
        kept = select_entries(first, reading)
        links, agrees = take_rows(pairings.links, kept), agreeing(pairings, comparison.model)[kept]
        return cls(np.array(places).T, compute_offsets(np.diff(first)[reading]), links, agrees)

    def only(self, pairs: Ints) -> "BestPairings":
        kept, first = select_entries(self.first, pairs), compute_offsets(np.diff(self.first)[pairs])
        return BestPairings(
            self.segmentations[pairs], first, take_rows(self.links, kept), self.agrees[kept]
        )

    def of(self, k: int) -> tuple[list[int], list[Link]]:
        own = take_rows(self.links, np.arange(self.first[k], self.first[k + 1]))
        odds, agrees = np.maximum(own.odds, own.by_initial), self.agrees[self.first[k] :]
        links = [
            Link(slice(row, row + rows), slice(column, column + columns), float(x), bool(agreed))
            for row, rows, column, columns, x, agreed in zip(*own.spans, odds, agrees, strict=False)
        ]
        return self.segmentations[k].tolist(), sorted(links, key=lambda link: link.rows.start)


def token_evidence(weights: NameWeights, odds: Floats, information: Floats) -> Floats:
    """log r for single tokens, before their rarity."""
    return weights.scale * odds - weights.likeness * information + weights.offset


def link_evidence(weights: NameWeights, links: Links, rarity: Floats | float = 0.0) -> Floats:
    """log r. The odds of an initial are counted frequencies, which need no mending."""
    joins = links.rows + links.columns - 2
    by_letters = token_evidence(weights, links.odds, links.information) - weights.join * joins
    return np.maximum(by_letters - rarity, links.by_initial)


def log_gains(weights: NameWeights, evidence: Floats) -> Floats:
    return np.logaddexp(evidence + math.log(1 - weights.conflict), math.log(weights.conflict))


def paired(
    comparison: TokenComparison,
    i: Ints,
    j: Ints,
    rarity: Floats,
    done: TokenOdds = NO_ODDS,
) -> Pairings:
    """Pair the tokens of source names i and target names j, given each source token's rarity."""
    sources, weights = comparison.sides[0].names, comparison.model.name_weights
    first, left, right = _reading_pairs(comparison, i, j)
    layout, links = links_of(comparison, left, right, done)
    start, rare = sources.first[left][links.pair] + links.row, np.zeros(len(links.pair))
    for k in range(MOST_JOINED):  # joined tokens are as rare as they are apart
        reaching = np.flatnonzero(links.rows > k)
        rare[reaching] += rarity[sources.token[start[reaching] + k]]
    gains = log_gains(weights, link_evidence(weights, links, rare))
    chosen = np.flatnonzero(chosen_links(layout, links.spans, gains, weights.omission))
    chosen = chosen[np.argsort(links.pair[chosen], kind="stable")]
    links = take_rows(links, chosen)
    linked = sum_by(links.pair, links.rows + links.columns, len(left)).astype(np.int64)
    is_single, left_over = layout.rows * layout.columns == 1, layout.rows + layout.columns - linked
    doubt = doubts(signs_of(comparison, links, (left, right), is_single))
    surplus = _surpluses(comparison, done)[sources.token[sources.first[left]]] * is_single
    return Pairings(left, right, first, is_single, surplus, left_over, links, rare[chosen], doubt)


def _surpluses(comparison: TokenComparison, shortlists: TokenOdds) -> Floats:
    """Of each source token. One without a shortlist has none."""
    (i, j), count = shortlists.tokens, len(comparison.sides[0].tokens.null_log_probs)
    highest, surplus = np.full(count, -np.inf), np.zeros(count)
    np.maximum.at(highest, i, shortlists.odds)
    best = np.flatnonzero(shortlists.odds == highest[i])
    surplus[i[best]] = comparison.information(i[best], j[best]) - TYPICAL
    return surplus


def allowances(pairings: Pairings, found: Evidence, model: Weighing) -> Floats:
    """The nats to take from log L and log S of each pair of names, if they are single tokens."""
    return model.likeness * pairings.surplus[found.reading]


def link_gains(pairings: Pairings, weights: NameWeights) -> Floats:
    """log g of each link."""
    return log_gains(weights, link_evidence(weights, pairings.links, pairings.rarity))


def weighed(pairings: Pairings, model: Weighing, candidates: int = 1) -> Evidence:
    weights, count = model.name_weights, len(pairings.left)
    gain = sum_by(pairings.links.pair, link_gains(pairings, weights), count)
    match, namesake = _of_full_names(pairings, weights, gain)

    # One link, with tokens left over: S ≥ namesake·g.
    is_lone = (np.bincount(pairings.links.pair, minlength=count) == 1) & (pairings.left_over > 0)
    namesake[is_lone] = np.maximum(namesake, math.log(weights.namesake) + gain)[is_lone]

    is_single = pairings.is_single
    odds = pairings.links.odds[is_single[pairings.links.pair]]
    match[is_single], namesake[is_single] = _of_single_tokens(odds, model, candidates)

    starts = pairings.first[:-1]
    best = np.maximum.reduceat(match, starts)
    is_best = match == np.repeat(best, np.diff(pairings.first))
    reading = np.minimum.reduceat(np.where(is_best, np.arange(count), count), starts)
    return Evidence(best, np.maximum.reduceat(namesake, starts), reading)


def _of_full_names(pairings: Pairings, weights: NameWeights, gain: Floats) -> tuple[Floats, Floats]:
    """log of L = Π g · exp(−omission·left over), and of S = L·(Π (1 + namesake/g′) − 1)."""
    match = gain - weights.omission * pairings.left_over
    swaps = math.log(weights.namesake) - _gains_among_kin(pairings, weights, pairings.rarity)
    any_subset = sum_by(pairings.links.pair, np.logaddexp(0, swaps), len(match))
    with np.errstate(divide="ignore"):
        return match, match + any_subset + np.log(-np.expm1(-any_subset))


def _of_single_tokens(odds: Floats, model: Weighing, candidates: int) -> tuple[Floats, Floats]:
    """log of L = exp(scale·log-odds + offset), and of S = L·min(N/spellings, 0.15)."""
    scale, offset = model.calibration
    match = scale * odds + offset
    return match, match + math.log(min(candidates / model.spellings, _MOST_RESPELLED))


def _gains_among_kin(pairings: Pairings, weights: NameWeights, rarity: Floats | float) -> Floats:
    """log g′ of each link. An initial is not doubted."""
    links = pairings.links
    ratio = link_evidence(weights, links, np.maximum(rarity, weights.kinship * links.information))
    most = np.maximum(math.log(weights.namesake) - pairings.doubt, links.by_initial)
    return log_gains(weights, np.minimum(ratio, most))


def of_pairs(comparison: TokenComparison, i: Ints, j: Ints) -> tuple[Pairings, Evidence]:
    """Compare names outside any list, and without regard to rarity."""
    pairings = paired(comparison, i, j, np.zeros(len(comparison.sides[0].tokens.null_log_probs)))
    return pairings, weighed(pairings, comparison.model)


def best_pairings(comparison: TokenComparison, i: Ints, j: Ints) -> BestPairings:
    pairings, found = of_pairs(comparison, i, j)
    return BestPairings.among(comparison, pairings, found.reading)


def log_odds(evidence: Floats, calibration: tuple[float, float]) -> Floats:
    """Evidence on the scale of the pair HMM, so that two single tokens keep their own log-odds."""
    scale, offset = calibration
    return (evidence - offset) / scale


def agreeing(pairings: Pairings, model: Weighing) -> Bools:
    """Whether each link speaks more for a match than for another person, were its tokens rare."""
    (scale, offset), weights, links = model.calibration, model.name_weights, pairings.links
    in_a_name = _gains_among_kin(pairings, weights, 0.0) > math.log(weights.namesake)
    alone = scale * links.odds + offset > model.likeness * pairings.surplus[links.pair]
    return np.where(pairings.is_single[links.pair], alone, in_a_name)


def _reading_pairs(comparison: TokenComparison, i: Ints, j: Ints) -> tuple[Ints, Ints, Ints]:
    """Each reading of i with each of j, but for hints, and for a cut one with one token."""
    (sources, _), (targets, _) = comparison.sides
    left = select_entries(sources.segmentations, i)
    pair = expand_row_indices(
        compute_offsets(sources.segmentations[i + 1] - sources.segmentations[i])
    )
    theirs = targets.segmentations[j[pair] + 1] - targets.segmentations[j[pair]]
    right, left, pair = (
        select_entries(targets.segmentations, j[pair]),
        left.repeat(theirs),
        pair.repeat(theirs),
    )
    ours, its = sources.role[left], targets.role[right]
    is_needless = (ours == HINT) | ((ours == CUT) & (targets.sizes[right] == 1))
    is_needless |= (its == HINT) | ((its == CUT) & (sources.sizes[left] == 1))
    kept = ~is_needless
    return compute_offsets(np.bincount(pair[kept], minlength=len(i))), left[kept], right[kept]
