"""Choosing one candidate for each query, and one query for each candidate.

Among all such matchings this takes the likeliest: the one with the greatest sum of advantages,
the log-odds of each query's candidate against its having none. Every query also has a column of
its own, with advantage 0, so it may stay unmatched.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from seqdiv.runtime.arrays import Floats, Ints, compute_offsets, expand_row_indices

#: Of a name that is listed many times, a query is offered this many copies.
_COPIES_OFFERED = 16
#: The solver gets whole numbers, this many to a nat, so that rounding cannot make it circle.
_STEPS_PER_NAT = 4096
#: Its time grows with the square of its input, so it gets separate groups of about this size.
_NODES_PER_GROUP = 2000


def assign_offers(query: Ints, name: Ints, copies: Ints, advantage: Floats) -> tuple[Ints, Ints]:
    """Return the offers that are taken, and for each which copy of its name, from 0.

    Offer k is of a name with copies[k] listings to a query. It counts as better than none,
    however low its advantage.
    """
    if not len(query):
        return query, query
    offer, copy = _offer_copies(name, copies, advantage)
    row = np.unique(query[offer], return_inverse=True)[1]
    column = np.unique(name[offer].astype(np.int64) << 32 | copy, return_inverse=True)[1]
    steps = np.ceil(advantage[offer] * _STEPS_PER_NAT).clip(min=1)
    taken = np.concatenate(
        [own[_match_edges(row[own], column[own], steps[own])] for own in _split_edges(row, column)]
    )
    taken = taken[np.argsort(offer[taken])]
    return offer[taken], copy[taken]


def _offer_copies(name: Ints, copies: Ints, advantage: Floats) -> tuple[Ints, Ints]:
    """Offer copy n to the n-th keenest query for a name, and the next few if there are too few."""
    order = np.lexsort((-advantage, name))
    start, end = (np.searchsorted(name[order], name[order], side) for side in ("left", "right"))
    listed, takers = copies[order], end - start
    keenness = np.arange(len(order)) - start  # the place among the takers of the name, from 0
    first = compute_offsets(np.where(listed >= takers, 1, np.minimum(listed, _COPIES_OFFERED)))
    offer = expand_row_indices(first)  # each one, as many times as it gets copies
    further = np.arange(len(offer)) - first[offer]  # 0, 1, 2… within each offer
    copy = (keenness[offer] + further) % listed[offer]  # after the last copy comes the first
    return order[offer], copy


def _split_edges(row: Ints, column: Ints) -> list[Ints]:
    """Return the edges, in groups that share no row and no column."""
    nodes = row.max() + column.max() + 2
    graph = csr_array((np.ones(len(row)), (row, row.max() + 1 + column)), shape=(nodes, nodes))
    component = connected_components(graph, directed=False)[1]
    group = (compute_offsets(np.bincount(component)) // _NODES_PER_GROUP)[component[row]]
    order = np.argsort(group, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(group[order])) + 1)


def _match_edges(row: Ints, column: Ints, steps: Floats) -> Ints:
    """Return the edges of the best matching. Weights are raised by 1, since 0 would be no edge."""
    row, column = (np.unique(side, return_inverse=True)[1] for side in (row, column))
    rows, columns = row.max() + 1, column.max() + 1
    i = np.append(row, np.arange(rows)).astype(np.int32)
    j = np.append(column, columns + np.arange(rows)).astype(np.int32)
    graph = csr_array((np.append(steps, np.zeros(rows)) + 1, (i, j)), shape=(rows, columns + rows))
    matched_rows, matched_columns = min_weight_full_bipartite_matching(graph, maximize=True)
    partner = matched_columns[np.argsort(matched_rows)]
    return np.flatnonzero(partner[row] == column)
