"""The candidates that are worth comparing in full with each query.

Every reading that holds a shortlisted token gets a rough score. Each token of the query takes its
best gain with any token of that reading, where one that was not shortlisted counts as a conflict.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.pair.hmm.heaps import offer_to_heap
from seqdiv.pair.linkage.comparison import TokenComparison
from seqdiv.pair.text.lists import INITIAL, SHORTENED, TYPED, TokenizedNames, TokenTable
from seqdiv.runtime.arrays import Floats, Ints
from seqdiv.runtime.jit import inlined, kernel

#: A query's probabilities are shared among this many of its best candidates, or among those of them
#: that are within `_MARGIN` nats of the best.
RIVALS, _MARGIN = 20, 14.0
#: Among tokens that were not shortlisted, this share of the first letters' log-odds breaks ties.
_TIE_BREAK = 0.1


class Shortlists(NamedTuple):
    """Source token t has the entries from first[t] up to first[t + 1]."""

    first: Ints
    token: Ints
    gain: Floats
    single: Floats  # the evidence if the two tokens are whole names


class Holders(NamedTuple):
    """Target token t is in the readings reading[first[t]:first[t + 1]]."""

    first: Ints
    reading: Ints


class _Work(NamedTuple):
    queries: TokenizedNames
    query_tokens: TokenTable
    names: TokenizedNames
    tokens: TokenTable
    initials: Floats
    conflict: float  # the gain of one
    omission: float
    slot: Ints  # each target token's row of `gain`, or -1
    seen_by: Ints  # the last query reading that scored each target reading
    gain: Floats  # for each shortlisted token, its gain with each token of the query


def gathered(
    comparison: TokenComparison, holders: Holders, lists: Shortlists, readings: Ints, needed: int
) -> tuple[Ints, Ints]:
    """Each of these source readings, beside its `needed` best target readings and close rivals."""
    (queries, _), (names, tokens) = comparison.sides
    weights, widest = comparison.model.name_weights, queries.sizes[readings].max()
    work = _Work(
        *comparison.sides[0],
        *comparison.sides[1],
        comparison.initials,
        float(np.log(weights.conflict)),
        weights.omission,
        np.full(len(tokens.null_log_probs), -1, np.int32),
        np.full(len(names.sizes), -1, np.int32),
        np.empty((widest * np.diff(lists.first).max(), widest)),
    )
    shape = len(readings), min(max(needed, RIVALS), len(names.sizes))
    scores, best = np.full(shape, -np.inf), np.full(shape, -1)
    _gather(work, holders, lists, readings, scores, best)
    order = np.lexsort((best, -scores))
    scores, best = np.take_along_axis(scores, order, 1), np.take_along_axis(best, order, 1)
    is_wanted = (scores > scores[:, :1] - _MARGIN) | (np.arange(shape[1]) < needed)
    k, at = np.nonzero(is_wanted & (best >= 0))
    return readings[k], best[k, at]


@kernel
def _gather(
    work: _Work, holders: Holders, lists: Shortlists, readings: Ints, scores: Floats, best: Ints
) -> None:
    for k in range(len(readings)):
        r = readings[k]
        own = work.queries.token[work.queries.first[r] : work.queries.first[r + 1]]
        _open(work, lists, own)
        for i in range(len(own)):
            for entry in range(lists.first[own[i]], lists.first[own[i] + 1]):
                token = lists.token[entry]
                for at in range(holders.first[token], holders.first[token + 1]):
                    c = holders.reading[at]
                    if work.seen_by[c] == r or (len(own) == 1 and work.names.role[c] != TYPED):
                        continue
                    work.seen_by[c] = r
                    is_single = len(own) == 1 and work.names.sizes[c] == 1
                    score = lists.single[entry] if is_single else _rough(work, own, c)
                    offer_to_heap(scores[k], best[k], score, c)
        for i in range(len(own)):
            for entry in range(lists.first[own[i]], lists.first[own[i] + 1]):
                work.slot[lists.token[entry]] = -1


@inlined
def _open(work: _Work, lists: Shortlists, own: Ints) -> None:
    """Fill `slot` and `gain` for the tokens of one query reading."""
    slots = 0
    for i in range(len(own)):
        for entry in range(lists.first[own[i]], lists.first[own[i] + 1]):
            token = lists.token[entry]
            if work.slot[token] < 0:
                work.slot[token], slots = slots, slots + 1
                for other in range(len(own)):
                    work.gain[slots - 1, other] = work.conflict
            work.gain[work.slot[token], i] = lists.gain[entry]


@inlined
def _rough(work: _Work, own: Ints, c: int) -> float:
    lo, hi = work.names.first[c], work.names.first[c + 1]
    total = 0.0
    for i in range(len(own)):
        best, letter = work.conflict, work.query_tokens.letter[own[i]]
        is_short = _is_short(work.query_tokens.kind[own[i]])
        for at in range(lo, hi):
            token = work.names.token[at]
            by_letter = work.initials[letter, work.tokens.letter[token]]
            if not (is_short or _is_short(work.tokens.kind[token])):
                by_letter = work.conflict + _TIE_BREAK * by_letter
            best = max(best, by_letter)
            if work.slot[token] >= 0:
                best = max(best, work.gain[work.slot[token], i])
        total += best
    surplus: int = len(own) - (hi - lo)  # which are omitted, and no conflicts
    return total - max(surplus, 0) * work.conflict - abs(surplus) * work.omission


@inlined
def _is_short(kind: int) -> bool:
    return kind in (INITIAL, SHORTENED)
