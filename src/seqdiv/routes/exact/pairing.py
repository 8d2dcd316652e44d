"""The pairs of states that one prefix reaches in P and in Q, and their local terms.

P lists all its arcs and may be ambiguous. Q has deterministic arcs and may back off. The pairs
form a chain that moves with P's probabilities (Carrasco's equation 25), and each pair has one arc
for each arc of its state of P. An event past the last is an HMM's silent move, which Q does not
see.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqdiv import limits
from seqdiv.errors import spell_option
from seqdiv.models.machine import STOP, Machine, find_arc, search_events
from seqdiv.routes.terms import kl_term
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets
from seqdiv.runtime.jit import inlined, kernel, prefetch
from seqdiv.runtime.parallel import map_chunks
from seqdiv.solver import EXIT, Graph
from seqdiv.solver.graph import Arcs

#: Up to this many possible pairs, each has its own slot and nothing is hashed.
_DIRECT_SLOTS = 1 << 25
#: The pairs for which there is room at first, and the factor by which that grows.
_FIRST_ROOM, _GROWTH = 1 << 18, 4
#: 2⁶⁴ over the golden ratio, which spreads consecutive keys evenly (Fibonacci hashing).
_MULTIPLIER = 0x9E3779B97F4A7C15
_LOOKAHEAD = 16
_PAIRS_PER_SPAN = 1 << 16
#: Q's mass outside P's events is added up, not taken as a remainder, when it is less than this.
SMALL_REMAINDER = 1 / 64


class _PairIndex(NamedTuple):
    """A hash table from a pair of states to its number, with linear probing.

    Pair i is (left[i], right[i]). A slot holds i + 1, or 0 if it is free.
    """

    left: Ints
    right: Ints
    slots: Ints
    width: int  # the states of Q if slots are direct, and 0 if they are hashed


@dataclass(frozen=True)
class Pairing:
    """The reachable pairs of states, as a graph with P's probabilities.

    Pair i is P's state left[i] with Q's state right[i]. The pairs are ordered by their state of P,
    and then breadth first.

    The arcs of one state's pairs then lead into a few short runs, which stay in the cache.
    """

    left: Ints
    right: Ints
    starts: Ints  # the pair of each initial state of P
    graph: Graph
    local: Floats
    missing: Bools  # the arcs that Q lacks; they are exits of the graph


def pair_states(p: Machine, q: Machine, to_q: Ints, kl: bool) -> Pairing:
    """Pair the states, with the local terms of KL or else of cross entropy.

    `to_q` turns P's events into Q's. If `q` is `p`, each initial state pairs with itself.
    """
    left = p.start
    right = p.start if q is p else np.repeat(q.start, len(p.start))
    degrees = np.diff(p.first)
    count, done, arcs = len(left), 0, int(degrees[left].sum())
    room = min(_FIRST_ROOM, limits.STATE_PAIRS + 1) + count
    while done < count:
        # The search pauses between pairs, so it may pass `room` by the arcs of one.
        index = _build_index(left[:count], right[:count], p.size, q.size, room + int(degrees.max()))
        done, count, arcs = _discover(p, q, to_q, index, done, count, arcs, room, limits.PAIR_ARCS)
        left, right = index.left, index.right
        remedy = f"use {spell_option('estimate', True)}"
        limits.check(count, limits.STATE_PAIRS, "pairs of states", remedy)
        limits.check(arcs, limits.PAIR_ARCS, "arcs between pairs of states", remedy)
        room = min(_GROWTH * room, limits.STATE_PAIRS + 1)
    number = np.empty(count, np.int32)
    _rank_keys(left[:count], compute_offsets(np.bincount(left[:count])), number)
    _renumber(index, number, left[:count].copy(), right[:count].copy())
    left, right = left[:count], right[:count]
    first = compute_offsets(degrees[left])
    graph = Graph(first, np.empty(arcs, np.int32), np.empty(arcs))
    local, missing = np.zeros(count), np.zeros(arcs, bool)
    to_p = np.full(int(q.event.max()) + 1, -1, np.int32)
    known = np.flatnonzero((to_q >= 0) & (to_q < len(to_p)))
    to_p[to_q[known]] = known
    shared = p, q, to_q, to_p, index, kl, Arcs(first, graph.target, graph.weight), local, missing
    list(map_chunks(_link_pairs, shared, pairwise([*range(0, count, _PAIRS_PER_SPAN), count])))
    return Pairing(left, right, number[: len(p.start)].copy(), graph, local, missing)


def _build_index(left: Ints, right: Ints, p_states: int, q_states: int, room: int) -> _PairIndex:
    """Return an index of the pairs (left[i], right[i]), with `room` for so many pairs in all."""
    if p_states * q_states <= _DIRECT_SLOTS:
        slots, width = p_states * q_states, q_states
    else:  # a power of two, of which at most two thirds are ever taken
        slots, width = 1 << (3 * room // 2).bit_length(), 0
    index = _PairIndex(
        np.empty(room, np.int32), np.empty(room, np.int32), np.zeros(slots, np.int32), width
    )
    index.left[: len(left)], index.right[: len(left)] = left, right
    _fill_slots(index, len(left))
    return index


@inlined
def _hash_pair(index: _PairIndex, s: int, t: int) -> int:
    """Return the first slot to try for the pair (s, t)."""
    if index.width:
        return np.int64(s) * index.width + t  # type: ignore[return-value]
    mixed = (np.uint64(s) << np.uint64(32) | np.uint64(t)) * np.uint64(_MULTIPLIER)
    return np.int64(mixed >> np.uint64(32)) & (len(index.slots) - 1)  # type: ignore[return-value]


@inlined
def _find_slot(index: _PairIndex, s: int, t: int) -> int:
    """Return the slot that holds the pair (s, t), or else the free slot where it belongs."""
    slot = _hash_pair(index, s, t)
    while not index.width and index.slots[slot]:
        i = index.slots[slot] - 1
        if index.left[i] == s and index.right[i] == t:
            break
        slot = (slot + 1) & (len(index.slots) - 1)
    return slot


@kernel
def _fill_slots(index: _PairIndex, count: int) -> None:
    """Enter the first `count` pairs into the slots of the index."""
    for i in range(count):
        ahead = min(i + _LOOKAHEAD, count - 1)
        prefetch(index.slots, _hash_pair(index, index.left[ahead], index.right[ahead]))
        index.slots[_find_slot(index, index.left[i], index.right[i])] = i + 1


@kernel
def _rank_keys(keys: Ints, fill: Ints, ranks: Ints) -> None:
    """Fill `ranks` with each key's place after a stable sort. Key k starts at fill[k]."""
    for i in range(len(keys)):
        ranks[i] = fill[keys[i]]
        fill[keys[i]] += 1


@kernel
def _renumber(index: _PairIndex, number: Ints, left: Ints, right: Ints) -> None:
    """Give pair i the new number number[i]. `left` and `right` are copies in the old order."""
    for i in range(len(number)):
        index.left[number[i]], index.right[number[i]] = left[i], right[i]
    for slot in range(len(index.slots)):
        if index.slots[slot]:
            index.slots[slot] = number[index.slots[slot] - 1] + 1


@kernel
def _discover(
    p: Machine,
    q: Machine,
    to_q: Ints,
    index: _PairIndex,
    done: int,
    count: int,
    arcs: int,
    room: int,
    most: int,
) -> tuple[int, int, int]:
    """Search breadth first from the pair `done` on, adding new pairs to the index.

    The search pauses at `room` pairs, or past `most` arcs. Return the new totals of pairs done,
    pairs found and arcs.
    """
    while done < count < room and arcs <= most:
        s, t = index.left[done], np.int64(index.right[done])
        for a in range(p.first[s], p.first[s + 1]):
            onward = t
            if p.event[a] < len(to_q):
                b, _, _ = find_arc(q, t, to_q[p.event[a]])  # type: ignore[arg-type]
                if p.event[a] == STOP or b < 0 or q.prob[b] == 0:
                    continue
                onward = np.int64(q.target[b])
            slot = _find_slot(index, p.target[a], onward)  # type: ignore[arg-type]
            if not index.slots[slot]:
                index.left[count], index.right[count] = p.target[a], onward
                count, arcs = count + 1, arcs + p.first[p.target[a] + 1] - p.first[p.target[a]]
                index.slots[slot] = count
        done += 1
    return done, count, arcs


@kernel
def _link_pairs(
    shared: tuple[Machine, Machine, Ints, Ints, _PairIndex, bool, Arcs, Floats, Bools],
    span: tuple[int, int],
) -> None:
    """Fill in the arcs, the local term and the arcs that Q lacks, for a `span` of pairs."""
    p, q, to_q, to_p, index, kl, (first, target, weight), local, missing = shared
    at = first[span[0]]
    for i in range(span[0], span[1]):
        s, t = index.left[i], np.int64(index.right[i])
        total, remainder, matched = 0.0, 1.0, 0
        for a in range(p.first[s], p.first[s + 1]):
            target[at], weight[at] = EXIT, p.prob[a]
            if p.event[a] == len(to_q):
                target[at] = index.slots[_find_slot(index, p.target[a], t)] - 1  # type: ignore[arg-type]
                at += 1
                continue
            b, owner, scale = find_arc(q, t, to_q[p.event[a]])  # type: ignore[arg-type]
            if b < 0 or q.prob[b] == 0:
                missing[at] = True
            else:
                if p.event[a] != STOP:
                    target[at] = index.slots[_find_slot(index, p.target[a], q.target[b])] - 1
                prob = scale * q.prob[b]
                if kl:
                    total += kl_term(p.prob[a], prob)
                elif prob > 1 - SMALL_REMAINDER:  # then the other events tell log(prob) better
                    total -= p.prob[a] * math.log1p(-_sum_rest(q, t, to_p, p.event, a, a + 1))  # type: ignore[arg-type]
                else:
                    total -= p.prob[a] * math.log(prob)
                remainder -= prob
                if owner == t:
                    matched += 1
            at += 1
        # An event that only Q has adds k(0, q) = q, so together they add Q's remaining mass.
        if kl and (matched < q.first[t + 1] - q.first[t] or q.alpha[t] > 0):
            if remainder < SMALL_REMAINDER:
                remainder = _sum_rest(q, t, to_p, p.event, p.first[s], p.first[s + 1])  # type: ignore[arg-type]
            total += remainder
        local[i] = total


@kernel
def _sum_rest(q: Machine, t: int, to_p: Ints, p_events: Ints, lo: int, hi: int) -> float:
    """Return the mass that state t of Q gives to events other than P's p_events[lo:hi]."""
    mass, scale, above = 0.0, 1.0, -1
    while scale > 0:
        for b in range(q.first[t], q.first[t + 1]):
            if search_events(p_events, lo, hi, to_p[q.event[b]]) < 0 and (
                above < 0
                or search_events(q.event, q.first[above], q.first[above + 1], q.event[b]) < 0
            ):
                mass += scale * q.prob[b]
        scale, above, t = scale * q.alpha[t], t, q.back[t]
    return mass
