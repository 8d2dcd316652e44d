"""Slow, plain ways to measure automata. They see a model only through `rules()` and `initial`."""

import math
from collections import defaultdict

import mpmath
import numpy as np

from seqdiv import Automaton

mpmath.mp.dps = 60


def random_rules(rng, states=4, symbols="ab", zeros=0.25, branches=1, acyclic=False, stops=True):
    """Rules with zeros among them. `branches` above 1 makes them ambiguous."""
    rules = []
    for state in range(states):
        arcs = [
            (symbol, int(rng.integers(state + 1 if acyclic else 0, states)))
            for symbol in symbols
            for _ in range(branches)
            if not acyclic or state + 1 < states
        ]
        weights = rng.exponential(size=len(arcs)) ** 2 * (rng.random(len(arcs)) >= zeros)
        if stops:
            arcs, weights = [*arcs, (None, None)], np.append(weights, rng.uniform(0.05, 1))
        elif not weights.any():
            weights[0] = 1
        rules += [(state, *arc, w) for arc, w in zip(arcs, weights / weights.sum(), strict=True)]
    return rules


def random_automaton(rng, **options):
    return Automaton.from_rules(random_rules(rng, **options))


def _rows(automaton):
    rows = defaultdict(list)
    for state, symbol, target, prob in automaton.rules():
        rows[state].append((symbol, target, prob))
    return rows


def language(automaton, length):
    """Every string of at most `length` symbols, or for a process every prefix of that length."""
    rows, strings = _rows(automaton), defaultdict(float)
    paths = {((), state): prob for state, prob in automaton.initial.items()}
    for _ in range(length + (not automaton.is_process)):
        onward = defaultdict(float)
        for (prefix, state), weight in paths.items():
            for symbol, target, prob in rows[state]:
                if symbol is None:
                    strings[prefix] += weight * prob
                else:
                    onward[(*prefix, symbol), target] += weight * prob
        paths = onward
    if automaton.is_process:
        for (prefix, _), weight in paths.items():
            strings[prefix] += weight
    return dict(strings)


def enumerated(kind, p, q):
    """A measure in bits between two mappings of strings to probabilities."""
    if p.keys() - q.keys():
        return math.inf
    return math.fsum(x * math.log2((x if kind == "kl" else 1) / q[s]) for s, x in p.items())


def _pair_system(kind, p, q):
    """Carrasco's A (equation 25) and the local terms of his equation 21, in 60 digits."""
    ours, theirs = _rows(p), _rows(q)
    (q_start,) = q.initial
    pairs = [(state, q_start) for state in p.initial]
    moves, local = defaultdict(mpmath.mpf), []
    for i, (s, t) in enumerate(pairs):
        p_sum, q_sum = (mpmath.fsum(arc[2] for arc in row) for row in (ours[s], theirs[t]))
        q_arcs = {symbol: (target, prob / q_sum) for symbol, target, prob in theirs[t]}
        local.append(mpmath.mpf(0))
        for symbol, target, prob in ours[s]:
            if symbol not in q_arcs:
                return None
            x, (q_target, y) = prob / p_sum, q_arcs[symbol]
            local[i] += x * mpmath.log((x if kind == "kl" else 1) / y, 2)
            if symbol is not None:
                if (target, q_target) not in pairs:
                    pairs.append((target, q_target))
                moves[pairs.index((target, q_target)), i] += x
    start = [*p.initial.values(), *[0] * (len(pairs) - len(p.initial))]
    return moves, local, start


def by_mpmath(kind, p, q):
    if (system := _pair_system(kind, p, q)) is None:
        return math.inf
    moves, local, start = system
    matrix = mpmath.eye(len(local))
    for place, prob in moves.items():
        matrix[place] -= prob
    return mpmath.fdot(mpmath.lu_solve(matrix, start), local)


def by_iteration(kind, p, q):
    """The paper's own iteration (equation 24), run until it stands still."""
    if (system := _pair_system(kind, p, q)) is None:
        return math.inf
    moves, local, start = system
    matrix, visits = np.zeros((len(local), len(local))), np.zeros(len(local))
    for place, prob in moves.items():
        matrix[place] = prob
    while ((onward := start + matrix @ visits) > visits).any():
        visits = np.maximum(visits, onward)
    return float(visits @ np.array(local, float))
