"""Finding the best candidates for a batch of queries.

A candidate is compared in full if it holds tokens like those of the query, or if one of the two is
a single token that is like the whole of the other.

A token's agreement is evidence only as far as the token is rare (Fellegi and Sunter). With f(b) the
frequency of the token b in other names, of the list or of training, the query's token a has

    rarity(a) = log(1 + Σ f(b)·r(a, b)),

so its ratio r with a common partner comes down to 1/f(b), and that with any other in proportion.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.parts import GAP
from seqdiv.models.strings import Strings
from seqdiv.pair.arrays import stack_tables, take_rows, take_strings
from seqdiv.pair.hmm.lexicon import Partners, TargetLexicon
from seqdiv.pair.linkage import evidence
from seqdiv.pair.linkage.blocking import RIVALS, Holders, Shortlists, gathered
from seqdiv.pair.linkage.comparison import Side, TokenComparison, TokenOdds, key_of, parts_of
from seqdiv.pair.linkage.evidence import Pairings
from seqdiv.pair.linkage.links import MOST_JOINED, joined
from seqdiv.pair.text.lists import TYPED, find_first_alike
from seqdiv.runtime.arrays import (
    Floats,
    Ints,
    compute_offsets,
    expand_row_indices,
    select_entries,
    sum_by,
)

#: A list is counted as if it had this many more tokens, so that a short one makes nothing common.
_UNLISTED = 400
#: No token counts as commoner than this, since even a list of Ivans is searched for other names.
_COMMONEST = 0.05
#: A name of several tokens is looked for as one if it has at most this many characters, and at most
#: `_STRETCH` times as many as the longest query of one token leads one to expect.
_LONGEST_WHOLE, _STRETCH = 20, 2.5
#: A name has at most this many readings.
_READINGS = 3
_BATCH = 1 << 16
#: A token's evidence is cut to this many nats before its exponential is taken.
_LARGEST_EXPONENT = 600.0


class Found(NamedTuple):
    """Pairs of a query and a candidate, in the order of the queries."""

    query: Ints
    candidate: Ints  # the first of the names that are alike
    pairings: Pairings


class Listed(NamedTuple):
    """A lexicon of some tokens, or of some whole names."""

    lexicon: TargetLexicon
    ids: Ints  # of each string, or -1 for a token that is no whole name


@dataclass(frozen=True)
class Index:
    """The targets of a comparison, ready to be searched."""

    comparison: TokenComparison
    alike: Ints  # for each name, the first that is equal to it
    count: int  # of the distinct names
    holders: Holders
    share: Floats  # f(b) of each token
    tokens: Listed
    pieces: Listed | None  # the tokens that only cut readings and hints have
    singles: list[Listed]  # the names of one token, if a query has several
    several: list[Listed]  # the names of several, if a query has one

    @classmethod
    def of(cls, comparison: TokenComparison) -> "Index":
        model, targets = comparison.model, comparison.sides[1]
        names, tokens = targets
        alike = find_first_alike(names)
        is_first = alike == np.arange(len(alike))
        distinct = np.flatnonzero(is_first)
        holders = _holders(targets, np.flatnonzero(is_first[names.owner]))
        in_list = _other_holders(targets, holders) / (names.name_sizes[distinct].sum() + _UNLISTED)
        share = np.minimum(np.maximum(in_list, tokens.share), _COMMONEST)
        whole, pieces = _lexicons(model, targets)
        singles, several = _whole_names(comparison, distinct, whole)
        return cls(
            comparison, alike, len(distinct), holders, share, whole, pieces, singles, several
        )

    def search(self, queries: Ints, top: int) -> Found:
        """At least `top` candidates for each of these source names, which are in order."""
        sources, targets = (side.names for side in self.comparison.sides)
        odds, rarity = self.token_odds(queries, top)
        readings = select_entries(sources.segmentations, queries)
        lists, needed = self._shortlists(odds, rarity), _READINGS * top
        left, right = gathered(self.comparison, self.holders, lists, readings, needed)
        keys = [key_of(sources.owner[left], targets.owner[right]), *self._as_wholes(queries)]
        query, candidate = parts_of(np.unique(np.concatenate(keys)))
        pairings = evidence.paired(self.comparison, query, candidate, rarity, odds)
        return Found(query, candidate, pairings)

    def token_odds(self, queries: Ints, top: int = 1) -> tuple[TokenOdds, Floats]:
        """The shortlists of the tokens of these names, and the rarity of every source token."""
        comparison = self.comparison
        (names, _), (targets, _) = comparison.sides
        readings, needed = (
            select_entries(names.segmentations, queries),
            (top + 2) * int(targets.sizes.max()),
        )
        used = np.unique(names.token[select_entries(names.first, readings)])
        found = [self._partners(self.tokens, used, needed)]
        if self.pieces is not None and len(long := readings[names.sizes[readings] > 1]):
            in_several = np.unique(names.token[select_entries(names.first, long)])
            found.append(self._partners(self.pieces, in_several, 0))
        i, j, by_letters, is_close = stack_tables(found)
        odds = comparison.amended(i, j, by_letters)

        a, b = comparison.known.tokens
        close = TokenOdds.of(i[is_close], j[is_close], odds[is_close])
        is_missed = np.isin(a, used) & np.isnan(close.at(comparison.known.keys))
        a, b = a[is_missed], b[is_missed]
        i, j, odds = np.append(i, a), np.append(j, b), np.append(odds, comparison.token_odds(a, b))
        counts = np.append(is_close, np.ones(len(a), bool))
        return TokenOdds.of(i, j, odds), self._rarity(i[counts], j[counts], odds[counts])

    def _partners(self, listed: Listed, tokens: Ints, needed: int) -> Partners:
        codes = take_strings(self.comparison.sides[0].tokens.codes, tokens)
        found = listed.lexicon.find_partners(self.comparison.weights, codes, needed)
        return found._replace(query=tokens[found.query], string=listed.ids[found.string])

    def _rarity(self, i: Ints, j: Ints, odds: Floats) -> Floats:
        """The best partner of a source token is at least as common as that was in training."""
        trained = np.minimum(self.comparison.sides[0].tokens.share, _COMMONEST)
        ratios = np.exp(np.minimum(self._token_evidence(i, j, odds), _LARGEST_EXPONENT))
        by_chance = sum_by(i, self.share[j] * ratios, len(trained))
        np.maximum.at(by_chance, i, trained[i] * ratios)
        return np.log1p(by_chance)

    def _token_evidence(self, i: Ints, j: Ints, odds: Floats) -> Floats:
        weights = self.comparison.model.name_weights
        return evidence.token_evidence(weights, odds, self.comparison.information(i, j))

    def _shortlists(self, odds: TokenOdds, rarity: Floats) -> Shortlists:
        model, (i, j) = self.comparison.model, odds.tokens
        ratios = self._token_evidence(i, j, odds.odds) - rarity[i]
        scale, offset = model.calibration
        first = compute_offsets(np.bincount(i, minlength=len(rarity)))
        gains = evidence.log_gains(model.name_weights, ratios)
        return Shortlists(first, j, gains, scale * odds.odds + offset)

    def _as_wholes(self, queries: Ints) -> list[Ints]:
        """The keys of the pairs in which one name is a single token, like all of the other."""
        side, keys = self.comparison.sides[0], list[Ints]()
        lone = queries[side.names.sizes[side.names.segmentations[queries]] == 1]
        if self.singles:
            joinable = _joinable(side, queries, _LONGEST_WHOLE)
            keys += (self._like(wholes, joinable) for wholes in self.singles if len(joinable))
        return keys + [self._like(wholes, lone) for wholes in self.several if len(lone)]

    def _like(self, wholes: Listed, queries: Ints) -> Ints:
        codes = _as_one_token(self.comparison.sides[0], queries)
        found = wholes.lexicon.find_partners(self.comparison.weights, codes, 0)
        found = take_rows(found, wholes.ids[found.string] >= 0)
        order = np.lexsort((-found.odds, found.query))
        rank = np.arange(len(order)) - np.searchsorted(found.query, found.query)
        best = order[(rank < RIVALS // 2) & (found.odds[order] > 0)]
        return key_of(queries[found.query[best]], wholes.ids[found.string[best]])


def _holders(side: Side, readings: Ints) -> Holders:
    names, tokens = side
    held = names.token[select_entries(names.first, readings)]
    holder = readings.astype(np.int32).repeat(names.sizes[readings])
    first = compute_offsets(np.bincount(held, minlength=len(tokens.null_log_probs)))
    return Holders(first, holder[np.argsort(held, kind="stable")])


def _other_holders(side: Side, holders: Holders) -> Floats:
    """For each token the names that hold it, less the one that is being judged."""
    token, name = expand_row_indices(holders.first), side.names.owner[holders.reading]
    is_repeat = (token[1:] == token[:-1]) & (name[1:] == name[:-1])
    is_another = (token[1:] == token[:-1]) & ~is_repeat
    return sum_by(token[1:], is_another, len(side.tokens.null_log_probs))


def _lexicons(model: PairHMM, side: Side) -> tuple[Listed, Listed | None]:
    """Pieces are kept apart, or they would crowd the shortlist of a query of one token."""
    names, tokens = side
    if (names.role == TYPED).all():
        every = np.arange(len(tokens.null_log_probs))
        return Listed(TargetLexicon.of(model, tokens.codes, tokens.null_log_probs), every), None
    whole = np.unique(names.token[select_entries(names.first, np.flatnonzero(names.role == TYPED))])
    listed = [
        Listed(
            TargetLexicon.of(model, take_strings(tokens.codes, ids), tokens.null_log_probs[ids]),
            ids,
        )
        for ids in (whole, np.setdiff1d(np.arange(len(tokens.null_log_probs)), whole))
        if len(ids)
    ]
    return listed[0], listed[1] if len(listed) > 1 else None


def _whole_names(
    comparison: TokenComparison, distinct: Ints, whole: Listed
) -> tuple[list[Listed], list[Listed]]:
    """The `singles` and `several` of an index, whose lexicon of tokens may serve for the first."""
    model, (queries, targets) = comparison.model, comparison.sides

    def in_batches(names: Ints) -> list[Listed]:
        batches = (names[lo : lo + _BATCH] for lo in range(0, len(names), _BATCH))
        return [
            Listed(TargetLexicon.of(model, _as_one_token(targets, own)), own) for own in batches
        ]

    singles, several, is_lone = [], [], queries.names.name_sizes == 1
    if not is_lone.all():
        lone = distinct[targets.names.name_sizes[distinct] == 1]
        if 2 * len(lone) > len(whole.ids):
            name_of = np.full(len(whole.ids), -1)
            name_of[np.searchsorted(whole.ids, targets.names.first_tokens[lone])] = lone
            singles = [Listed(whole.lexicon, name_of)]
        else:
            singles = in_batches(lone)
    if is_lone.any():
        longest = queries.tokens.codes.lengths[queries.names.first_tokens[is_lone]].max()
        source_end, target_end = (background.base[GAP] for background in model.backgrounds)
        expected = longest * (1 / target_end - 1) / (1 / source_end - 1)
        several = in_batches(_joinable(targets, distinct, min(_STRETCH * expected, _LONGEST_WHOLE)))
    return singles, several


def _joinable(side: Side, names: Ints, longest: float) -> Ints:
    """Those of the names that have a few words, with at most so many characters in all."""
    readings = side.names.segmentations[names]
    sizes, starts = side.names.sizes[readings], side.names.first[readings]
    length, first = np.zeros(len(names), np.int64), side.tokens.codes.first
    for k in range(MOST_JOINED):
        token = side.names.token[starts[sizes > k] + k]
        length[sizes > k] += first[token + 1] - first[token]
    has_words = (
        side.names.sizes[side.names.segmentations[names + 1] - 1] > 1
    )  # with its hyphens closed
    return names[(sizes > 1) & has_words & (sizes <= MOST_JOINED) & (length <= longest)]


def _as_one_token(side: Side, names: Ints) -> Strings:
    readings = side.names.segmentations[names]
    return joined(side, side.names.first[readings], side.names.sizes[readings])
