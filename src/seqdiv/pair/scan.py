"""The three-state model against many candidates at once, in single precision.

Candidates of one length share a block, one in each lane. Each character's emissions are divided by
a bound on them, so no weight ever exceeds `_START`, and `_FLOOR` is added at each cell, so none
becomes subnormal. A total far enough above the floor is then right to single precision; the others
come back as NaN, for the lattice to redo.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seqdiv.arrays import Floats, Ints, Singles, aligned_zeros, offsets, row_of, sum_by
from seqdiv.jit import inlined, kernel
from seqdiv.models.forward import Strings
from seqdiv.models.pair_hmm import END, GAP, EditModel, M, X, Y
from seqdiv.pair.lanes import LANES, larger, load, plus, splat, store, times

_START, _FLOOR = 2.0**126, 2.0**-100
#: A total is trusted if it is this many times what the floor can have added.
_MARGIN = 2.0**20
#: Longer strings nearly always fall to the floor, so they are left to the lattice at once.
_LONGEST = 100


class Blocks(NamedTuple):
    """The candidates. Block b has the columns first[b] to first[b + 1] of `codes`."""

    first: Ints
    codes: Ints  # a row of lanes for each column
    members: Ints  # the candidate in each lane of each block, or -1
    bonus: Floats  # what to add to the logarithm of each lane's total
    transitions: Singles
    emissions: Singles
    source_bounds: Floats  # the logarithm of what each source code's emissions were divided by


def blocks_of(model: EditModel, candidates: Strings, bonus: Floats) -> Blocks:
    """Lay out the candidates, whose scores will be their log-probabilities plus `bonus`."""
    emissions = model.emissions
    target = np.maximum(emissions[GAP], np.sqrt(emissions[1:].max(axis=0)))
    target[GAP] = 1.0
    source = (emissions / target).max(axis=1)
    lengths = candidates.lengths
    bonus = bonus + sum_by(
        row_of(candidates.first), np.log(target)[candidates.events], len(lengths)
    )
    groups = [np.flatnonzero(lengths == length) for length in np.flatnonzero(np.bincount(lengths))]
    padded = [
        np.pad(group, (0, -len(group) % LANES), constant_values=-1).reshape(-1, LANES)
        for group in groups
    ]
    codes = [
        candidates.events[
            candidates.first[np.where(lanes < 0, lanes[0, 0], lanes)][:, None]
            + np.arange(lengths[lanes[0, 0]])[:, None]
        ]
        for lanes in padded
    ]
    members = np.concatenate(padded)
    return Blocks(
        offsets(lengths[members[:, 0]]),
        np.concatenate([block.reshape(-1, LANES) for block in codes]),
        members,
        bonus[members] - math.log(_START),
        model.transitions.astype(np.float32),
        (emissions / source[:, None] / target).astype(np.float32),
        np.log(source),
    )


class _Work(NamedTuple):
    queries: Strings  # of rows of `alphabet`
    alphabet: Ints  # the gap, then the source codes that the queries use
    table: Singles  # for the block at hand, each of those codes' emissions at each column
    feeds: Singles  # for each column, what the row above hands to M and to X
    totals: Singles
    viterbi: bool


def _work(blocks: Blocks, queries: Strings, viterbi: bool) -> tuple[_Work, Floats]:
    alphabet, codes = np.unique(np.append(GAP, queries.events), return_inverse=True)
    table, feeds, totals = (
        aligned_zeros(rows, LANES // 2).view(np.float32)
        for rows in (len(alphabet) * _LONGEST, 2 * _LONGEST + 2, 1)
    )
    bounds = sum_by(
        row_of(queries.first), blocks.source_bounds[queries.events], len(queries.first) - 1
    )
    return _Work(
        Strings(queries.first, codes[1:].astype(np.int32)), alphabet, table, feeds, totals, viterbi
    ), bounds


def all_scores(blocks: Blocks, queries: Strings, viterbi: bool, candidates: int) -> Singles:
    """Each query's score against each candidate, or NaN."""
    work, bounds = _work(blocks, queries, viterbi)
    scores = np.empty((len(bounds), candidates), np.float32)
    _all(blocks, work, bounds, scores)
    return scores


def best_scores(
    blocks: Blocks, queries: Strings, viterbi: bool, count: int
) -> tuple[Ints, Floats, Ints]:
    """Each query's `count` best candidates, in no order, with their scores; -1 fills a short row.

    Also the pairs (query, candidate) that could not be scored, and might have been among them.
    """
    work, bounds = _work(blocks, queries, viterbi)
    top = blocks.bonus.max(axis=1)
    gain = np.exp(blocks.bonus - top[:, None]) * (blocks.members >= 0)
    scores, ids = np.full((len(bounds), count), -np.inf), np.full((len(bounds), count), -1)
    doubted = np.zeros((len(bounds), len(top)), bool)
    _best(blocks, work, top, gain, scores, ids, doubted)
    rows, block = np.nonzero(doubted)
    pairs = np.array([np.repeat(rows, LANES), blocks.members[block].ravel()])
    return ids, scores + bounds[:, None], pairs[:, pairs[1] >= 0]


@inlined
def _lay_out(blocks: Blocks, b: int, work: _Work) -> int:
    lo, columns = blocks.first[b], blocks.first[b + 1] - blocks.first[b]
    for a in range(len(work.alphabet) * (columns <= _LONGEST)):
        emissions = blocks.emissions[work.alphabet[a]]
        for j in range(columns):
            for lane in range(LANES):
                work.table[a * columns + j, lane] = emissions[np.uint32(blocks.codes[lo + j, lane])]
    return columns  # type: ignore[no-any-return]


@inlined
def _feed(t: Any, m: Any, x: Any, y: Any, viterbi: bool) -> Any:
    """What a cell hands to the next state, whose transitions from M, X and Y are `t`."""
    if viterbi:
        return larger(larger(larger(times(t[M], m), splat(_FLOOR)), times(t[X], x)), times(t[Y], y))
    return plus(times(t[Y], y), plus(times(t[X], x), plus(times(t[M], m), splat(_FLOOR))))


@inlined
def _into(transitions: Singles, state: int) -> Any:
    return splat(transitions[M, state]), splat(transitions[X, state]), splat(transitions[Y, state])


@kernel
def _totals(blocks: Blocks, work: _Work, q: int, columns: int) -> float:
    """Score one query against the block that is laid out. Return the least total to trust."""
    lo, hi = work.queries.first[q], work.queries.first[q + 1]
    zero, table, feeds, viterbi = splat(0.0), work.table, work.feeds, work.viterbi
    if max(columns, hi - lo) > _LONGEST:
        store(work.totals, 0, zero)
        return np.inf
    to_m, to_x, to_y = (
        _into(blocks.transitions, M),
        _into(blocks.transitions, X),
        _into(blocks.transitions, Y),
    )
    for j in range(2 * columns + 2):
        store(feeds, j, zero)
    m = x = y = zero
    for i in range(lo - 1, hi):
        code = work.queries.events[i] if i >= lo else 0
        row, alone = code * columns, splat(blocks.emissions[work.alphabet[code], GAP])
        m, x, y = splat(_START if i < lo else 0.0), times(alone, load(feeds, 1)), zero
        for j in range(columns):
            diagonal = load(feeds, 2 * j)
            store(feeds, 2 * j, _feed(to_m, m, x, y, viterbi))
            store(feeds, 2 * j + 1, _feed(to_x, m, x, y, viterbi))
            y = times(load(table, j), _feed(to_y, m, x, y, viterbi))
            m, x = times(load(table, row + j), diagonal), times(alone, load(feeds, 2 * j + 3))
        store(feeds, 2 * columns + 1, _feed(to_x, m, x, y, viterbi))
    store(work.totals, 0, _feed(_into(blocks.transitions, END), m, x, y, viterbi))
    return _MARGIN * _FLOOR * (hi - lo + 1) * (columns + 1)  # type: ignore[no-any-return]


@kernel
def _all(blocks: Blocks, work: _Work, bounds: Floats, scores: Singles) -> None:
    for b in range(len(blocks.members)):
        columns = _lay_out(blocks, b, work)
        for q in range(len(bounds)):
            least = _totals(blocks, work, q, columns)
            for lane in range(LANES):
                if blocks.members[b, lane] >= 0:
                    total = work.totals[0, lane]
                    score = math.log(total) + blocks.bonus[b, lane] + bounds[q]
                    scores[q, blocks.members[b, lane]] = score if total > least else np.nan


@kernel
def _best(
    blocks: Blocks, work: _Work, top: Floats, gain: Floats, scores: Floats, ids: Ints, doubted: Any
) -> None:
    for b in range(len(blocks.members)):
        columns = _lay_out(blocks, b, work)
        for q in range(len(scores)):
            least = _totals(blocks, work, q, columns)
            bar = math.exp(scores[q, 0] - top[b])  # the worst score kept, as a total times its gain
            passing = 0
            for lane in range(LANES):
                passing += max(np.float64(work.totals[0, lane]), least) * gain[b, lane] >= bar
            for lane in range(LANES if passing else 0):
                total = np.float64(work.totals[0, lane])
                if blocks.members[b, lane] >= 0 and not max(total, least) * gain[b, lane] < bar:
                    if total > least:
                        keep(
                            scores[q],
                            ids[q],
                            math.log(total) + blocks.bonus[b, lane],
                            blocks.members[b, lane],
                        )
                    else:
                        doubted[q, b] = True


@inlined
def keep(scores: Floats, ids: Ints, score: float, member: int) -> None:
    """Offer a score to a heap whose root is the worst one kept."""
    if score <= scores[0]:
        return
    at, child = 0, 1
    while child < len(scores):
        child += child + 1 < len(scores) and scores[child + 1] < scores[child]
        if scores[child] >= score:
            break
        scores[at], ids[at] = scores[child], ids[child]
        at, child = child, 2 * child + 1
    scores[at], ids[at] = score, member
