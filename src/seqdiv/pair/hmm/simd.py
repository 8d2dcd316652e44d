"""Scoring the three-state model against many candidates at once, in single-precision SIMD lanes.

State M emits a character of both strings, X one of the query alone, and Y one of the candidate
alone. With t the transitions and e the emissions, the weights after i characters of the query q
and j of the candidate c are

    M[i, j] = e(q[i], c[j]) · Σ t[S, M]·S[i-1, j-1]
    X[i, j] = e(q[i], gap)  · Σ t[S, X]·S[i-1, j]
    Y[i, j] = e(gap, c[j])  · Σ t[S, Y]·S[i, j-1]

with sums over the states S, or maxima for Viterbi's best path. The total is Σ t[S, END]·S at the
last cell, and M[0, 0] is the start. Candidates of one length share a block, one in each lane.

Three changes let this run without rescaling or logarithms:

- Every path emits each character once, so dividing e(a, b) by source[a]·target[b] divides every
  path by the same known factor. These bounds are chosen to leave no emission above 1. Then no
  weight exceeds that of the start, `_START`, and none overflows.
- `_FLOOR` is added to each weight, so none becomes subnormal. No emission magnifies it, so each
  cell adds at most _FLOOR·Σ 1/t[S, S] to the total. A total that is `_MARGIN` times what all cells
  can add is right to about six digits. The others are left for the lattice to redo.
- Each weight is kept times t[S, S], with that factor folded into the emissions and out of the other
  transitions. One term of each sum then needs no multiplication, which saves a third of them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.parts import END, GAP, EditModel, M, X, Y
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Floats, Ints, Singles, compute_offsets
from seqdiv.runtime.jit import inlined, kernel
from seqdiv.runtime.lanes import LANES, allocate_lanes, larger, load, plus, splat, store, times

#: Singles end just below 2^128.
_START = np.float32(2.0**126)
#: Singles are subnormal below 2^-126, which leaves room to multiply this by a small emission.
_FLOOR = np.float32(2.0**-100)
_ZERO = np.float32(0)
#: A total is trusted if it is this many times what the floor can have added.
_MARGIN = 2.0**20
#: Longer strings nearly always fall to the floor, so they are left to the lattice at once.
_LONGEST = 100
#: The rows for this many first characters are kept for the next query. Later ones are overwritten.
_SHARED = 4
#: Row i of the lattice reads row i of `feeds` and writes row i + 1. All from this one on are one.
_LAST_FEEDS_ROW = _SHARED + 2
#: The rows of `totals`: for the query at hand, and for the empty query.
_QUERY, _EMPTY = 0, 1


class CandidateBlocks(NamedTuple):
    """The candidates in blocks of one length, with the model as the kernels read it.

    A block has a candidate in each SIMD lane. Block b has the columns first[b] to first[b + 1] of
    `codes`.
    """

    first: Ints
    codes: Ints  # a row of lanes for each column
    members: Ints  # the candidate in each lane of each block, or -1
    bonus: Floats  # what to add to the logarithm of each lane's total
    transitions: Singles  # between states, divided by the self-transition of the one they leave
    emissions: Singles  # times the self-transition of their state
    least_trusted: float  # the least total to trust, for each cell of a lattice
    source_bounds: Floats  # the logarithm of what each source code's emissions were divided by


def build_blocks(model: EditModel, candidates: Strings, bonus: Floats) -> CandidateBlocks:
    """Lay out the candidates, whose scores will be their log-probabilities plus `bonus`."""
    source, target = _bound_emissions(model.emissions)
    bonus = bonus + candidates.sum_per_string(lambda part: np.log(target)[part.events])
    members, codes = _assign_lanes(candidates)
    stay = model.transitions.diagonal()
    transitions = model.transitions / stay[:, None]
    np.fill_diagonal(transitions, stay)
    stay_of_edit = np.append(stay, 1.0)[model.states].reshape(model.emissions.shape)  # 1 for END
    emissions = model.emissions / source[:, None] / target * stay_of_edit
    return CandidateBlocks(
        first=compute_offsets(candidates.lengths[members[:, 0]]),
        codes=codes,
        members=members,
        bonus=bonus[members] - math.log(_START),
        transitions=transitions.astype(np.float32),
        emissions=emissions.astype(np.float32),
        least_trusted=_MARGIN * float(_FLOOR) * float((1 / stay).sum()),
        source_bounds=np.log(source),
    )


def _bound_emissions(emissions: Floats) -> tuple[Floats, Floats]:
    """Return factors, 1 for the gap, such that emissions[a, b] ≤ source[a]·target[b].

    The root splits the likeliest match of a target character evenly between the two sides.
    """
    target = np.maximum(emissions[GAP], np.sqrt(emissions[1:].max(axis=0)))
    target[GAP] = 1.0
    return (emissions / target).max(axis=1), target


def _assign_lanes(candidates: Strings) -> tuple[Ints, Ints]:
    """Group the candidates by length, and return the `members` and `codes` of their blocks.

    A spare lane has the member -1, and spells another candidate of its length.
    """
    lengths, members, codes = candidates.lengths, [], []
    for length in np.flatnonzero(np.bincount(lengths)):
        group = np.flatnonzero(lengths == length)
        lanes = np.pad(group, (0, -len(group) % LANES), constant_values=-1).reshape(-1, LANES)
        starts = candidates.first[np.where(lanes < 0, group[0], lanes)]
        at = starts[:, None, :] + np.arange(length)[:, None]  # by block, column and lane
        members.append(lanes)
        codes.append(candidates.events[at].reshape(-1, LANES))
    return np.concatenate(members), np.concatenate(codes)


class _Workspace(NamedTuple):
    """A batch of queries, and the arrays in which they are scored against one block at a time."""

    queries: Strings  # of rows of `alphabet`
    alphabet: Ints  # the gap, then the source codes that the queries use
    table: Singles  # for the block at hand, each of those codes' emissions at each column
    feeds: Singles  # for each row, at 2j and 2j + 1, what cell j of the row above hands to M and X
    totals: Singles  # a row of lanes for _QUERY and one for _EMPTY
    order: Ints  # the queries, sorted
    shared: Ints  # the rows that each has in common with the one before it, and need not redo
    viterbi: bool


def _make_workspace(
    blocks: CandidateBlocks, queries: Strings, viterbi: bool
) -> tuple[_Workspace, Floats]:
    """Return room to score these queries, and the logarithm of what each total is divided by."""
    alphabet, codes = np.unique(np.append(GAP, queries.events), return_inverse=True)
    order, shared = _sort_by_prefix(queries)
    work = _Workspace(
        queries=Strings(queries.first, codes[1:].astype(np.int32)),
        alphabet=alphabet,
        table=allocate_lanes(len(alphabet) * _LONGEST, np.float32),
        feeds=allocate_lanes((_LAST_FEEDS_ROW + 1) * 2 * (_LONGEST + 1), np.float32),
        totals=allocate_lanes(2, np.float32),
        order=order,
        shared=shared,
        viterbi=viterbi,
    )
    return work, queries.sum_per_string(lambda part: blocks.source_bounds[part.events])


def _sort_by_prefix(queries: Strings) -> tuple[Ints, Ints]:
    """Return the queries' order by prefix, and how many rows each shares with the one before it.

    A query's last row is never shared, since it gives the total. One that is too long fills no
    rows, so it sorts as the empty one does.
    """
    lengths, row = np.where(queries.lengths > _LONGEST, 0, queries.lengths), np.arange(_SHARED)
    has_row = row < lengths[:, None]
    starts = np.full(has_row.shape, -1)  # the first codes of each query
    starts[has_row] = queries.events[(queries.first[:-1, None] + row)[has_row]]
    order = np.lexsort(starts.T[::-1])
    before, after = order[:-1], order[1:]
    is_same = (starts[before] == starts[after]) & (row < lengths[after, None] - 1)
    shared = np.zeros(len(order), np.int64)
    shared[after] = np.logical_and.accumulate(is_same, axis=1).sum(axis=1)
    return order, shared


def score_all(blocks: CandidateBlocks, queries: Strings, viterbi: bool, candidates: int) -> Singles:
    """Return each query's score against each of the `candidates`, of which that is the number.

    A score is a log-probability in nats plus the candidate's bonus. It is NaN where single
    precision was not enough, and the caller must redo those pairs on the lattice.
    """
    work, bounds = _make_workspace(blocks, queries, viterbi)
    scores = np.empty((len(bounds), candidates), np.float32)
    _score_all(blocks, work, bounds, scores)
    return scores


@inlined
def _fill_emission_table(blocks: CandidateBlocks, b: int, work: _Workspace, columns: int) -> None:
    """Fill `table` for block b, so that a cell loads the emissions of all its lanes at once."""
    lo = blocks.first[b]
    for a in range(len(work.alphabet)):
        emissions = blocks.emissions[work.alphabet[a]]
        for j in range(columns):
            for lane in range(LANES):
                work.table[a * columns + j, lane] = emissions[np.uint32(blocks.codes[lo + j, lane])]


@inlined
def _merge_states(own: Any, a: Any, to_a: Any, b: Any, to_b: Any, viterbi: bool) -> Any:
    """Return what a cell hands to a state: own + to_a·a + to_b·b, or for Viterbi the largest term.

    `own` is the cell's weight in that state, a and b are those in the other two, and to_a and to_b
    are the transitions from those two.
    """
    if viterbi:
        return larger(larger(own, times(to_a, a)), times(to_b, b))
    return plus(times(to_b, b), plus(times(to_a, a), own))


@inlined
def _fill_row(
    blocks: CandidateBlocks, work: _Workspace, code: int, columns: int, start: Any, i: int
) -> Any:
    """Fill row i of the lattice, whose character is `code`, and return what it hands to END.

    `start` is the weight of M at column 0. As turn j of the loop begins, m, x and y are the weights
    of cell j, and `diagonal` is what cell j of the row above hands to M. That is loaded a turn
    ahead because `here` may be `above`, and then this row overwrites it.
    """
    width = 2 * (columns + 1)
    above, here = min(i, _LAST_FEEDS_ROW) * width, min(i + 1, _LAST_FEEDS_ROW) * width
    t, table, feeds, viterbi = blocks.transitions, work.table, work.feeds, work.viterbi
    xm, ym, mx, yx = splat(t[X, M]), splat(t[Y, M]), splat(t[M, X]), splat(t[Y, X])
    my, xy, floor = splat(t[M, Y]), splat(t[X, Y]), splat(_FLOOR)
    row, deletion = code * columns, splat(blocks.emissions[work.alphabet[code], GAP])
    diagonal = load(feeds, above)
    m, x, y = start, plus(times(deletion, load(feeds, above + 1)), floor), floor
    for j in range(columns):
        store(feeds, here + 2 * j, _merge_states(m, x, xm, y, ym, viterbi))
        store(feeds, here + 2 * j + 1, _merge_states(x, m, mx, y, yx, viterbi))
        y = plus(times(load(table, j), _merge_states(y, m, my, x, xy, viterbi)), floor)
        m = plus(times(load(table, row + j), diagonal), floor)
        x = plus(times(deletion, load(feeds, above + 2 * j + 3)), floor)
        diagonal = load(feeds, above + 2 * j + 2)
    store(feeds, here + 2 * columns + 1, _merge_states(x, m, mx, y, yx, viterbi))
    return _merge_states(
        times(splat(t[M, END]), m), x, splat(t[X, END]), y, splat(t[Y, END]), viterbi
    )


@inlined
def _fill_first_row(blocks: CandidateBlocks, work: _Workspace, columns: int) -> None:
    """Fill row 0, which is the same for every query, and keep its total for the empty query."""
    for j in range(2 * (columns + 1)):
        store(work.feeds, j, splat(_ZERO))
    start = splat(_START * blocks.transitions[M, M])
    store(work.totals, _EMPTY, _fill_row(blocks, work, GAP, columns, start, 0))


@inlined
def _open_block(blocks: CandidateBlocks, b: int, work: _Workspace) -> int:
    """Make ready to score queries against block b, and return the length of its candidates."""
    columns: int = blocks.first[b + 1] - blocks.first[b]
    if columns <= _LONGEST:
        _fill_emission_table(blocks, b, work, columns)
        _fill_first_row(blocks, work, columns)
    return columns


@inlined
def _score_query(blocks: CandidateBlocks, work: _Workspace, q: int, columns: int) -> float:
    """Score one query against the open block, into `totals`. Return the least total to trust.

    Queries must come in `order`, so that the rows which they share are there.
    """
    lo, hi = work.queries.first[q], work.queries.first[q + 1]
    if max(columns, hi - lo) > _LONGEST:
        store(work.totals, _QUERY, splat(_ZERO))
        return np.inf
    total = load(work.totals, _EMPTY)
    for i in range(lo + work.shared[q], hi):
        total = _fill_row(blocks, work, work.queries.events[i], columns, splat(_FLOOR), i - lo + 1)
    store(work.totals, _QUERY, total)
    least: float = blocks.least_trusted * (hi - lo + 1) * (columns + 1)
    return least


@kernel
def _score_all(blocks: CandidateBlocks, work: _Workspace, bounds: Floats, scores: Singles) -> None:
    """Write every query's score against every candidate into `scores`, or NaN if not trusted."""
    for b in range(len(blocks.members)):
        columns = _open_block(blocks, b, work)
        for q in work.order:
            least = _score_query(blocks, work, q, columns)
            for lane in range(LANES):
                if blocks.members[b, lane] >= 0:
                    total = work.totals[_QUERY, lane]
                    score = math.log(total) + blocks.bonus[b, lane] + bounds[q]
                    scores[q, blocks.members[b, lane]] = score if total > least else np.nan
