"""Choosing which tokens of two names belong together.

Single tokens are paired in the best order, by the Hungarian method. Then each link that joins
neighbouring tokens is tried, the likeliest first, and kept if it raises the total.
"""

from typing import NamedTuple

import numpy as np

from seqdiv import limits
from seqdiv.runtime.arrays import Bools, Floats, Ints
from seqdiv.runtime.jit import inlined, kernel


class Spans(NamedTuple):
    """What each link ties: `rows` source tokens from `row`, and `columns` targets from `column`."""

    row: Ints
    rows: Ints
    column: Ints
    columns: Ints


class Layout(NamedTuple):
    """Where the links of pair k lie, whose segmentations have rows[k] and columns[k] tokens."""

    rows: Ints
    columns: Ints
    cells: Ints  # from cells[k] on, a link for every two single tokens, row after row
    joins: Ints  # from joins[k] up to joins[k + 1], those that join tokens


class Assignment(NamedTuple):
    """Room for the Hungarian method. Row and column 0 are its usual dummies."""

    gain: Floats
    potential: Floats  # of the rows, of the columns, and the slack of the columns
    links: Ints  # the row in each column, the column before it on the path, and whether it is used
    taken: Bools  # the source tokens that a join holds, and the target tokens
    free: Ints  # the others

    @classmethod
    def empty(cls) -> "Assignment":
        """Return room enough for any two names."""
        size = limits.NAME_TOKENS + 1
        links, free = np.zeros((3, size), np.int64), np.zeros((2, size), np.int64)
        return cls(
            np.zeros((size, size)), np.zeros((3, size)), links, np.zeros((2, size), bool), free
        )


def choose_links(layout: Layout, spans: Spans, gains: Floats) -> Bools:
    """Tell which links give each pair its best sum of gains. No gain is negative.

    A link that gains nothing is never chosen.
    """
    chosen = np.zeros(len(gains), bool)
    _choose(layout, spans, gains, Assignment.empty(), chosen)
    return chosen


@inlined
def _run_hungarian(room: Assignment, rows: int, columns: int) -> float:
    """Return the best total of gain[1 + i, 1 + j] over pairs that share no row or column.

    Afterwards links[0, 1 + j] is 1 + the row paired with column j. The matrix is made square with
    partners that do not exist.
    """
    n = max(rows, columns)
    gain, (u, v, slack) = room.gain, (room.potential[0], room.potential[1], room.potential[2])
    row_in, before, used = room.links[0], room.links[1], room.links[2]
    for i in range(n + 1):
        u[i], v[i], row_in[i] = 0.0, 0.0, 0
        for j in range(columns + 1 if i <= rows else 1, n + 1):
            gain[i, j] = 0.0
    for i in range(1, n + 1):
        row_in[0], at = i, 0
        for j in range(n + 1):
            slack[j], used[j] = np.inf, 0
        while row_in[at]:
            used[at], row, step, nearest = 1, row_in[at], np.inf, 0
            for j in range(1, n + 1):
                if not used[j]:
                    if -gain[row, j] - u[row] - v[j] < slack[j]:
                        slack[j], before[j] = -gain[row, j] - u[row] - v[j], at
                    if slack[j] < step:
                        step, nearest = slack[j], j
            for j in range(n + 1):
                if used[j]:
                    u[row_in[j]], v[j] = u[row_in[j]] + step, v[j] - step
                else:
                    slack[j] -= step
            at = nearest
        while at:
            row_in[at], at = row_in[before[at]], before[at]
    total = 0.0
    for j in range(1, n + 1):
        total += gain[row_in[j], j]
    return total


@kernel
def _pair_free(layout: Layout, k: int, gains: Floats, room: Assignment) -> float:
    """Pair the tokens that no join holds, and return their total."""
    rows = _list_free(room, 0, layout.rows[k])
    columns = _list_free(room, 1, layout.columns[k])
    for i in range(rows):
        start = layout.cells[k] + room.free[0, i] * layout.columns[k]
        for j in range(columns):
            room.gain[1 + i, 1 + j] = gains[start + room.free[1, j]]
    return _run_hungarian(room, rows, columns)


@inlined
def _list_free(room: Assignment, side: int, tokens: int) -> int:
    """List the tokens of one side that no join holds, and return their number."""
    count = 0
    for token in range(tokens):
        if not room.taken[side, token]:
            room.free[side, count] = token
            count += 1
    return count


@inlined
def _is_free(room: Assignment, spans: Spans, link: int) -> bool:
    """Tell whether no join holds any token of the link."""
    taken = 0
    for i in range(spans.rows[link]):
        taken += room.taken[0, spans.row[link] + i]
    for j in range(spans.columns[link]):
        taken += room.taken[1, spans.column[link] + j]
    return taken == 0


@inlined
def _mark(room: Assignment, spans: Spans, link: int, is_taken: bool) -> None:
    """Record that a join holds the tokens of the link, or that it no longer does."""
    for i in range(spans.rows[link]):
        room.taken[0, spans.row[link] + i] = is_taken
    for j in range(spans.columns[link]):
        room.taken[1, spans.column[link] + j] = is_taken


@kernel
def _choose(layout: Layout, spans: Spans, gains: Floats, room: Assignment, chosen: Bools) -> None:
    """Mark the best links of every pair as `chosen`."""
    for k in range(len(layout.rows)):
        for token in range(max(layout.rows[k], layout.columns[k])):
            room.taken[0, token] = room.taken[1, token] = False
        rest = _pair_free(layout, k, gains, room)
        for link in range(layout.joins[k], layout.joins[k + 1]):
            if _is_free(room, spans, link):
                _mark(room, spans, link, True)
                rest_if_joined = _pair_free(layout, k, gains, room)
                if gains[link] + rest_if_joined > rest:
                    chosen[link], rest = True, rest_if_joined
                else:
                    _mark(room, spans, link, False)
        if layout.joins[k] < layout.joins[k + 1]:  # the room holds the last join that was tried
            _pair_free(layout, k, gains, room)
        rows = _list_free(room, 0, layout.rows[k])
        for j in range(_list_free(room, 1, layout.columns[k])):
            i = room.links[0, 1 + j] - 1
            if i < rows:
                row, column = room.free[0, i], room.free[1, j]
                link = layout.cells[k] + row * layout.columns[k] + column
                chosen[link] = gains[link] > 0
