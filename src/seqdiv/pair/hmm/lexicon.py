"""Finding, among very many target strings, those that are likeliest to go with each query.

The prefilter proposes strings, and the full model scores those.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.strings import Strings
from seqdiv.pair.arrays import take_rows
from seqdiv.pair.hmm import lattice
from seqdiv.pair.hmm.prefilter import Cutoff, Prefilter, build_prefilter, find_best
from seqdiv.runtime.arrays import Bools, Floats, Ints

#: Up to this many strings are scored in full, if their estimates are within `_MARGIN` nats of the
#: best one. The estimates are nearer to the scores of a model without contexts, so it needs fewer.
_MOST_SCORED, _MOST_IF_CLASSIC, _MARGIN = 100, 25, 13.0
#: Of those, the ones within so many nats of the best are listed.
_CLOSE = 12.0
#: `find_alike` scores so many strings, if their estimates reach this part of what it asks for.
_MOST_ALIKE, _ESTIMATED = 10, 0.5


class Partners(NamedTuple):
    """Pairs of a query and a target string, by their indices, with their log-odds in nats."""

    query: Ints
    string: Ints
    odds: Floats
    is_close: Bools  # whether it would be listed however few were needed


@dataclass(frozen=True)
class TargetLexicon:
    """Target strings, laid out so that a query can be compared with them all."""

    model: PairHMM
    strings: Strings
    null_log_probs: Floats  # each string's log-probability under the null model
    prefilter: Prefilter

    @classmethod
    def of(cls, model: PairHMM, strings: Strings) -> "TargetLexicon":
        """Lay out the strings, so that they are ranked by their log-odds under a model."""
        prefilter = build_prefilter(
            model.classic, strings, -model.null_log_probs(1, strings, classic=True)
        )
        return cls(model, strings, model.null_log_probs(1, strings), prefilter)

    def find_alike(self, weights: lattice.EditWeights, queries: Strings, share: float) -> Partners:
        """Return the best few pairs whose log-odds reach this share of their mean information."""
        least = (1 - share * _ESTIMATED) * self.model.null_log_probs(0, queries, classic=True)
        ids = find_best(self.prefilter, queries, Cutoff(_MOST_ALIKE, least=least))[0]
        i, at = np.nonzero(ids >= 0)
        j = ids[i, at]
        nulls = self.model.null_log_probs(0, queries)[i] + self.null_log_probs[j]
        odds = lattice.score_pairs(weights, queries, self.strings, pairs=(i, j)) - nulls
        return take_rows(Partners(i, j, odds, np.ones(len(i), bool)), odds > -share * nulls / 2)

    def find_partners(
        self, weights: lattice.EditWeights, queries: Strings, needed: int
    ) -> Partners:
        """Return at least the `needed` best strings for each query, with their letters' log-odds.

        If none is needed, only those whose estimated log-odds are positive are listed.
        """
        most = _MOST_SCORED if self.model.context else _MOST_IF_CLASSIC
        least = -np.inf if needed else self.model.null_log_probs(0, queries, classic=True)
        ids, estimates = find_best(
            self.prefilter, queries, Cutoff(max(needed, most), needed, _MARGIN, least)
        )
        i, at = np.nonzero(ids >= 0)
        j = ids[i, at]
        together = lattice.score_pairs(weights, queries, self.strings, pairs=(i, j))
        odds = np.full(ids.shape, -np.inf)
        odds[i, at] = together - self.model.null_log_probs(0, queries)[i] - self.null_log_probs[j]
        is_close = (np.arange(ids.shape[1]) < most) & (estimates > estimates[:, :1] - _MARGIN)
        is_close &= odds > np.where(is_close, odds, -np.inf).max(axis=1, keepdims=True) - _CLOSE
        is_kept = is_close.copy()
        np.put_along_axis(is_kept, np.argsort(-odds)[:, :needed], True, axis=1)
        i, at = np.nonzero(is_kept & (ids >= 0))
        return Partners(query=i, string=ids[i, at], odds=odds[i, at], is_close=is_close[i, at])
