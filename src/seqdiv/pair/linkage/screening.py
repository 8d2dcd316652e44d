"""Screening queries against the entities of a list, under every model that was chosen for them.

An entity's odds o are the sum of exp(W) over its names, times the Bayes factor of each field. A
query has a match with the probability `prior`, so that of entity c is

    p(c) = prior·o(c) / (prior·Σ o + 1 − prior).

Every model's W is on one scale, so candidates in different scripts compete on equal terms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv.pair.arrays import (
    expand_ranges,
    join_keys,
    rank_within,
    stack_tables,
    sum_in_logs,
    take_rows,
)
from seqdiv.pair.linkage.blocking import Wanted
from seqdiv.pair.linkage.choice import Choice
from seqdiv.pair.linkage.entities import Entities
from seqdiv.pair.linkage.listing import CandidateList
from seqdiv.pair.linkage.scoring import NameScores
from seqdiv.pair.linkage.search import Found, Index
from seqdiv.pair.records.comparison import Field
from seqdiv.pair.text.scripts import SYLLABARIES
from seqdiv.runtime.arrays import Bools, Floats, Ints

#: A name is not compared in full if its rough log-odds, prior included, are lower than this. Each
#: field lowers the bar, since its agreement may yet raise the name.
_NEGLIGIBLE, _PER_FIELD = -10.0, -2.0


class NameHits(NamedTuple):
    """Pairs of a query and a distinct name that were compared in full."""

    query: Ints
    name: Ints
    weight: Floats  # W
    log_odds: Floats
    is_equal: Bools
    part: Ints
    pairing: Ints  # among what that part found


class Hits(NamedTuple):
    """Pairs of a query and an entity, each by the entity's best name."""

    best: NameHits  # whose `is_equal` says whether any of its names is
    entity: Ints
    weight: Floats  # log o
    aliases: Floats  # what the other names add to it
    levels: Ints  # a row for each pair, with the level of each field
    fields: Floats  # and with its weight


class Evidence(NamedTuple):
    """What one part found for some queries."""

    found: Found
    scores: NameScores


@dataclass(frozen=True)
class Part:
    """The names that one model compares."""

    choice: Choice
    index: Index
    is_member: Bools  # of each name in the whole list


@dataclass(frozen=True, eq=False)
class Screening:
    """A list of entities, ready for some queries."""

    queries: Sequence[str]
    candidates: CandidateList
    entities: Entities
    parts: list[Part]
    prior: float = 0.5
    fields: Sequence[Field] = ()
    query_rows: Ints | None = None  # of each query in the `fields`, if that is not its own place

    @property
    def prior_weight(self) -> float:
        """The log-odds of the prior."""
        return math.log(self.prior / (1 - self.prior)) if self.prior < 1 else math.inf

    @property
    def is_calibrated(self) -> bool:
        """Whether every model can give probabilities."""
        return all(part.choice.model.is_calibrated for part in self.parts)

    def weigh(
        self, queries: Ints, top: int, also: tuple[Ints, Ints] | None = None
    ) -> tuple[Hits, dict[int, Evidence]]:
        """Return at least `top` entities for each of these queries, and each part's evidence.

        The queries are in order, and so are the hits. `also` has more pairs of a query and a name.
        """
        proposed = [self._propose(field, queries) for field in self.fields]
        none = np.empty(0, np.int64), np.empty(0, np.int64)
        asked, names = map(np.concatenate, zip(also or none, *proposed, strict=True))
        names = self.candidates.alike[names]
        wanted = Wanted(top, _NEGLIGIBLE + _PER_FIELD * len(self.fields) - self.prior_weight)
        tables, evidence = [_NO_NAME_HITS], {}
        for k, part in enumerate(self.parts):
            choice, index = part.choice, part.index
            own = queries[np.isin(queries, choice.queries)]
            if not len(own):
                continue
            is_own = np.isin(asked, own) & part.is_member[names]
            pairs = (
                np.searchsorted(own, asked[is_own]),
                np.searchsorted(index.listing.places, names[is_own]),
            )
            texts = [self.queries[i] for i in own.tolist()]
            found = index.search(texts, wanted, pairs, choice.scripts[1] in SYLLABARIES)
            scores = index.scorer.score_names(found.pairings)
            evidence[k], count = Evidence(found, scores), len(found.query)
            tables.append(
                NameHits(
                    query=own[found.query],
                    name=index.listing.places[found.name],
                    weight=scores.weight,
                    log_odds=scores.log_odds,
                    is_equal=found.is_equal,
                    part=np.full(count, k),
                    pairing=np.arange(count),
                )
            )
        return self._gather_entities(stack_tables(tables)), evidence

    def _propose(self, field: Field, queries: Ints) -> tuple[Ints, Ints]:
        """Return each query beside the names of the entities that share a rare value with it."""
        rows = self._get_rows(queries)
        row, entity = field.propose(np.unique(rows))
        order = np.argsort(rows, kind="stable")
        lo, hi = (np.searchsorted(rows[order], row, side) for side in ("left", "right"))
        which, at = expand_ranges(lo, hi - lo)
        pair, name = self.entities.held.expand(entity[which])
        return queries[order[at]][pair], name

    def _get_rows(self, queries: Ints) -> Ints:
        return queries if self.query_rows is None else self.query_rows[queries]

    def _gather_entities(self, found: NameHits) -> Hits:
        """Return a hit for each entity that holds one of these names, with its fields compared."""
        which, name = self.entities.holders.expand(found.name)
        found = take_rows(found, which)._replace(name=name)
        keys = join_keys(found.query, self.entities.of_name[name])
        order = np.lexsort((name, -found.weight, ~found.is_equal, keys))
        found, is_first = take_rows(found, order), rank_within(keys[order]) == 0
        best = take_rows(found, is_first)
        entity = self.entities.of_name[best.name]
        by_names = sum_in_logs(np.cumsum(is_first) - 1, found.weight, len(entity))
        levels = np.zeros((len(entity), len(self.fields)), np.int8)
        weights = np.zeros(levels.shape)
        for k, field in enumerate(self.fields):
            levels[:, k], weights[:, k] = field.compare(self._get_rows(best.query), entity)
        return Hits(
            best=best,
            entity=entity,
            weight=by_names + weights.sum(axis=1),
            aliases=by_names - best.weight,
            levels=levels,
            fields=weights,
        )

    def compute_chances(self, hits: Hits, queries: Ints) -> tuple[Floats, Floats]:
        """Return the probability of each hit, and that of any match for each of the queries."""
        query = np.searchsorted(queries, hits.best.query)
        listed = sum_in_logs(query, hits.weight, len(queries))
        everything = np.logaddexp(listed, -self.prior_weight)
        everything[np.isinf(everything)] = 0.0  # of a query without hits, if the prior is 1
        return np.exp(hits.weight - everything[query]), np.exp(listed - everything)


_NO_INTS, _NO_FLOATS = np.empty(0, np.int64), np.empty(0)
_NO_NAME_HITS = NameHits(
    query=_NO_INTS,
    name=_NO_INTS,
    weight=_NO_FLOATS,
    log_odds=_NO_FLOATS,
    is_equal=np.empty(0, bool),
    part=_NO_INTS,
    pairing=_NO_INTS,
)
