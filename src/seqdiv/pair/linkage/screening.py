"""Screening a batch of queries, under every model that was chosen for them.

Each model's evidence is a calibrated ratio of likelihoods, so candidates in different scripts
compete for one query on equal terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.pair.arrays import stack_tables, take_rows
from seqdiv.pair.linkage import calibration, evidence, rivals
from seqdiv.pair.linkage.choice import Choice
from seqdiv.pair.linkage.comparison import TokenComparison
from seqdiv.pair.linkage.evidence import BestPairings, Pairings
from seqdiv.pair.linkage.matrices import WholeScores
from seqdiv.pair.linkage.search import Index
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets, expand_row_indices


class Hits(NamedTuple):
    """Candidates of some queries, query by query and best first, by their places in the lists."""

    query: Ints
    candidate: Ints
    alike: Ints  # the first candidate that is the same name
    copies: Ints  # how often that name is listed
    log_odds: Floats
    score: Floats  # what it is ranked by
    match: Floats  # log L
    namesake: Floats  # log S
    probability: Floats
    advantage: Floats  # the log-odds of this candidate against none at all
    any_match: Floats  # the chance that some candidate is the query's match
    part: Ints  # of the screening
    pairing: Ints  # among that part's `BestPairings`


_NO_INTS, _NO_FLOATS = np.empty(0, np.int64), np.empty(0)
_NO_HITS = Hits(
    query=_NO_INTS,
    candidate=_NO_INTS,
    alike=_NO_INTS,
    copies=_NO_INTS,
    log_odds=_NO_FLOATS,
    score=_NO_FLOATS,
    match=_NO_FLOATS,
    namesake=_NO_FLOATS,
    probability=_NO_FLOATS,
    advantage=_NO_FLOATS,
    any_match=_NO_FLOATS,
    part=_NO_INTS,
    pairing=_NO_INTS,
)


class Screened(NamedTuple):
    hits: Hits
    pairings: dict[int, BestPairings]  # of each part

    def only(self, kept: Bools) -> "Screened":
        """Some of the hits, and no more of the pairings than those need."""
        hits, pairings = take_rows(self.hits, kept), {}
        for k, own in self.pairings.items():
            rows = np.flatnonzero(hits.part == k)
            pairings[k], hits.pairing[rows] = own.only(hits.pairing[rows]), np.arange(len(rows))
        return Screened(hits, pairings)


@dataclass(frozen=True)
class Part:
    """The names that one model compares."""

    choice: Choice
    index: Index
    copies_first: Ints  # the names like name n are copies[copies_first[n]:copies_first[n + 1]]
    copies: Ints
    whole: WholeScores | None  # if the ranking is by anything but log-odds

    @classmethod
    def of(
        cls, choice: Choice, queries: Sequence[str], candidates: Sequence[str], by: str
    ) -> "Part":
        lists = _some(queries, choice.queries), _some(candidates, choice.candidates)
        index = Index.of(TokenComparison.of(choice.model, *lists))
        first = compute_offsets(np.bincount(index.alike, minlength=len(index.alike)))
        whole = None if by == "log-odds" else WholeScores.of(choice.model, *lists, by)
        return cls(choice, index, first, np.argsort(index.alike, kind="stable"), whole)

    @property
    def model(self) -> PairHMM:
        return self.choice.model

    def between(self, lo: int, hi: int) -> Ints:
        """Its own numbers of the queries that stand from lo up to hi in the whole list."""
        return np.arange(*np.searchsorted(self.choice.queries, [lo, hi]))


def _some(names: Sequence[str], which: Ints) -> Sequence[str]:
    return names if len(which) == len(names) else [names[i] for i in which.tolist()]


@dataclass(frozen=True)
class Screening:
    parts: list[Part]
    candidates: int  # the distinct ones, with any that no model compares
    prior: float

    @classmethod
    def of(
        cls,
        choices: list[Choice],
        queries: Sequence[str],
        candidates: Sequence[str],
        by: str = "log-odds",
        prior: float = 0.5,
    ) -> "Screening":
        parts = [Part.of(choice, queries, candidates, by) for choice in choices if len(queries)]
        is_repeat = np.zeros(len(candidates), bool)
        for part in parts:
            is_repeat[part.choice.candidates] = part.index.alike != np.arange(len(part.index.alike))
        return cls(parts, len(candidates) - int(is_repeat.sum()), prior)

    def screened(self, lo: int, hi: int, top: int, with_copies: bool = True) -> Screened:
        """The `top` rows of the queries from lo up to hi. A name has a row for each copy."""
        asked = {k: own for k, part in enumerate(self.parts) if len(own := part.between(lo, hi))}
        found = {k: self.parts[k].index.search(own, top) for k, own in asked.items()}
        scored = {k: self._hits(k, *own) for k, own in found.items()}
        hits = stack_tables([_NO_HITS, *scored.values()])
        totals = calibration.totals(
            hits.query - lo, hits.match, hits.namesake, hi - lo, self.candidates, self.prior
        )
        pairings = {k: own.pairings for k, own in found.items()}
        if any(part.whole for part in self.parts):  # and then there is only one part
            hits, pairings[0] = self._by_whole_scores(asked[0], top)
        elif with_copies:
            hits = self._with_copies(_best(hits, top), top)
        hits, best = _best(hits, top), {}
        for k, every in pairings.items():
            rows = np.flatnonzero(hits.part == k)
            best[k] = BestPairings.among(self.parts[k].index.comparison, every, hits.pairing[rows])
            hits.pairing[rows] = np.arange(len(rows))
        probability = np.exp(np.minimum(hits.match - totals.everything[hits.query - lo], 0))
        advantage = hits.match - totals.absent[hits.query - lo]
        any_match = -np.expm1(totals.absent - totals.everything)
        hits = hits._replace(any_match=any_match[hits.query - lo])
        return Screened(hits._replace(probability=probability, advantage=advantage), best)

    def _hits(self, k: int, query: Ints, candidate: Ints, pairings: Pairings) -> Hits:
        """Part k's pairs, still without probabilities, and with their best pairs of readings."""
        part, unknown = self.parts[k], np.full(len(query), np.nan)
        found = evidence.weighed(pairings, part.model, self.candidates)
        discount = rivals.discounts(query, pairings, found, part.model, self.candidates)
        discount += evidence.allowances(pairings, found, part.model)
        match, alike = found.match - discount, part.index.alike[candidate]
        return Hits(
            query=part.choice.queries[query],
            candidate=part.choice.candidates[candidate],
            alike=part.choice.candidates[alike],
            copies=part.copies_first[alike + 1] - part.copies_first[alike],
            log_odds=evidence.log_odds(found.match, part.model.calibration),
            score=match,
            match=match,
            namesake=found.namesake - discount,
            probability=unknown,
            advantage=unknown,
            any_match=unknown,
            part=np.full(len(query), k),
            pairing=found.reading,
        )

    def _by_whole_scores(self, queries: Ints, top: int) -> tuple[Hits, Pairings]:
        (part,) = self.parts
        assert part.whole is not None
        query, candidate, scores = part.whole.best(queries, top)
        odds, rarity = part.index.token_odds(queries)
        alike = part.index.alike[candidate]
        pairings = evidence.paired(part.index.comparison, query, alike, rarity, odds)
        return self._hits(0, query, candidate, pairings)._replace(score=scores), pairings

    def _with_copies(self, hits: Hits, top: int) -> Hits:
        """Each hit once for each listing of its name, as far as a query has room."""
        before = np.cumsum(hits.copies) - hits.copies
        before -= before[np.searchsorted(hits.query, hits.query)]
        first = compute_offsets(np.minimum(hits.copies, top - before).clip(0))
        hits = take_rows(hits, expand_row_indices(first))
        nth = np.arange(len(hits.query)) - first[expand_row_indices(first)]
        return hits._replace(candidate=self.copy_of(hits, nth))

    def copy_of(self, hits: Hits, nth: Ints) -> Ints:
        """The place in the list of the nth listing of each hit's name, from 0."""
        places = hits.alike.copy()
        for k, part in enumerate(self.parts):
            rows = np.flatnonzero(hits.part == k)
            own = np.searchsorted(part.choice.candidates, hits.alike[rows])
            places[rows] = part.choice.candidates[part.copies[part.copies_first[own] + nth[rows]]]
        return places


def ranks(hits: Hits) -> Ints:
    """Each hit's place among those of its query, from 0."""
    return np.arange(len(hits.query)) - np.searchsorted(hits.query, hits.query)


def _best(hits: Hits, top: int) -> Hits:
    hits = take_rows(hits, np.lexsort((hits.candidate, hits.alike, -hits.score, hits.query)))
    return take_rows(hits, ranks(hits) < top)
