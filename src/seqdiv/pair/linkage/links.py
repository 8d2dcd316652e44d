"""Every way in which tokens of two readings may belong together, with its log-odds.

A *link* ties a token of one name to a token of the other, or to a few neighbouring ones that are
read as one, like Yat Sen and Ятсен. Only one side of a link is joined, since joining both would
hide a token in which the names differ.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.pair.arrays import stack_tables, take_rows, take_strings
from seqdiv.pair.linkage.assignment import Layout, Spans
from seqdiv.pair.linkage.comparison import NO_ODDS, Side, TokenComparison, TokenOdds
from seqdiv.pair.text.lists import DIGITS, INITIAL, SHORTENED, WORD, TokenTable
from seqdiv.pair.text.tokens import SHORTENED_LETTERS
from seqdiv.runtime.arrays import (
    Bools,
    Floats,
    Ints,
    compute_offsets,
    expand_row_indices,
    select_entries,
)

#: The most tokens that are read as one, and the most characters in them.
MOST_JOINED, LONGEST_JOINED = 4, 64
#: Tokens are not joined if their first letter has lower log-odds than this with their partner's.
_UNLIKE_START = -2.0
#: Nor are they if the log-odds of one alone reach this share of the partner's information.
_EXPLAINED = 0.75
#: The few letters of a shortened token give at most these log-odds, and equal initials these.
_SHORTENED, _EQUAL_INITIALS = 8.0, 2.5


class Links(NamedTuple):
    pair: Ints
    row: Ints
    rows: Ints
    column: Ints
    columns: Ints
    odds: Floats
    information: Floats
    by_initial: Floats  # the log-odds of the first letters if a token is an initial, or -inf

    @property
    def spans(self) -> Spans:
        return Spans(self.row, self.rows, self.column, self.columns)


def links_of(
    comparison: TokenComparison, left: Ints, right: Ints, done: TokenOdds = NO_ODDS
) -> tuple[Layout, Links]:
    """The links of each source reading in `left` with its target reading in `right`."""
    (sources, _), (targets, _) = comparison.sides
    rows, columns = sources.sizes[left].astype(np.int64), targets.sizes[right].astype(np.int64)
    first = compute_offsets(rows * columns)
    pair = expand_row_indices(first).astype(np.int64)
    row, column = np.divmod(np.arange(len(pair)) - first[pair], columns[pair])
    at = sources.first[left][pair] + row, targets.first[right][pair] + column
    i, j, one = sources.token[at[0]], targets.token[at[1]], np.ones_like(pair)
    odds, by_initial = comparison.token_odds(i, j, done), np.full(len(pair), -np.inf)
    several = np.flatnonzero((rows * columns > 1)[pair] & ~comparison.are_numbers(i, j))
    odds[several] = np.maximum(odds[several], _by_prefix(comparison, i[several], j[several]))
    by_initial[several] = _by_initial(comparison, i[several], j[several])
    cells = Links(pair, row, one, column, one, odds, comparison.information(i, j), by_initial)

    joins = stack_tables(
        [take_rows(cells, pair[:0])]
        + [
            _joins(comparison, cells, at, (left, right), side, width)
            for side, sizes in enumerate((rows, columns))
            for width in range(2, min(MOST_JOINED, sizes.max(initial=0)) + 1)
        ]
    )
    joins = take_rows(joins, np.lexsort((-joins.odds, joins.pair)))
    join_first = len(pair) + compute_offsets(np.bincount(joins.pair, minlength=len(left)))
    return Layout(rows, columns, first, join_first), stack_tables([cells, joins])


def joined(side: Side, starts: Ints, widths: Ints) -> Strings:
    """The codes of widths[k] neighbouring tokens, from place starts[k] among those of all names."""
    codes, first = side.tokens.codes, compute_offsets(widths)
    parts = side.names.token[np.repeat(starts - first[:-1], widths) + np.arange(first[-1])]
    lengths = codes.first[parts + 1] - codes.first[parts]
    return Strings(
        compute_offsets(lengths)[first], codes.events[select_entries(codes.first, parts)]
    )


def _by_initial(comparison: TokenComparison, i: Ints, j: Ints) -> Floats:
    (_, source), (_, target) = comparison.sides
    has_initial = (source.kind[i] == INITIAL) | (target.kind[j] == INITIAL)
    odds = comparison.initials[source.letter[i], target.letter[j]]
    odds[(source.point[i] == target.point[j]) & (odds < _EQUAL_INITIALS)] = _EQUAL_INITIALS
    return np.where(has_initial, odds, -np.inf)


def _by_prefix(comparison: TokenComparison, i: Ints, j: Ints) -> Floats:
    """The best log-odds of a shortened token with the first letters of its partner, or -inf."""
    best, ids = np.full(len(i), -np.inf), (i, j)
    for side, (_, own) in enumerate(comparison.sides):
        at = np.flatnonzero(own.kind[ids[side]] == SHORTENED)
        every = np.arange(len(at))
        for letters in range(1, SHORTENED_LETTERS + 2) if len(at) else ():
            source, target = (
                take_strings(tokens.codes, ids[k][at], None if k == side else letters)
                for k, (_, tokens) in enumerate(comparison.sides)
            )
            best[at] = np.maximum(best[at], comparison.by_letters(source, target, every, every))
    return best.clip(max=_SHORTENED)


def _joins(
    comparison: TokenComparison,
    cells: Links,
    at: tuple[Ints, Ints],
    readings: tuple[Ints, Ints],
    side: int,
    width: int,
) -> Links:
    """The links that join `width` tokens of one side, and beat each of those tokens alone.

    `at` has the places of each cell's tokens among those of all names, and `segmentations` those
    of each pair. Only a name's first reading is joined, which gives all that the others would.
    """
    own, other = comparison.sides[side], comparison.sides[1 - side]
    sizes = [names.sizes[r] for (names, _), r in zip(comparison.sides, readings, strict=True)]
    is_first = own.names.segmentations[own.names.owner[readings[side]]] == readings[side]
    fits = (cells.row, cells.column)[side] + width <= sizes[side][cells.pair]
    start = np.flatnonzero(fits & is_first[cells.pair])
    letters = (s.tokens.letter[s.names.token[at[k][start]]] for k, s in enumerate(comparison.sides))
    is_whole_name = ((sizes[side] == width) & (sizes[1 - side] == 1))[cells.pair[start]]
    start = start[is_whole_name | (comparison.initials[tuple(letters)] > _UNLIKE_START)]

    parts = own.names.token[at[side][start][:, None] + np.arange(width)]
    partner = other.names.token[at[1 - side][start]]
    step = np.ones_like(start) if side else sizes[1][cells.pair[start]]  # to the next token's cell
    bar = cells.odds[start[:, None] + step[:, None] * np.arange(width)].max(axis=1).clip(min=0)
    is_open = bar < -_EXPLAINED * other.tokens.null_log_probs[partner]
    is_worth = is_open & (other.tokens.kind[partner] == WORD) & _may_be_joined(own.tokens, parts)
    start, partner, bar = start[is_worth], partner[is_worth], bar[is_worth]

    places, which = np.unique(at[side][start], return_inverse=True)
    codes = joined(own, places, np.full(len(places), width))
    odds, information = comparison.against_tokens(side, codes, which, partner, bar)
    links = take_rows(cells, start)._replace(
        rows=np.full(len(start), width if side == 0 else 1),
        columns=np.full(len(start), width if side == 1 else 1),
        odds=odds,
        information=information,
        by_initial=np.full(len(start), -np.inf),
    )
    return take_rows(links, odds > bar)


def _may_be_joined(tokens: TokenTable, parts: Ints) -> Bools:
    length = (tokens.codes.first[parts + 1] - tokens.codes.first[parts]).sum(axis=1)
    may: Bools = (tokens.kind[parts] != DIGITS).all(axis=1) & (length <= LONGEST_JOINED)
    return may
