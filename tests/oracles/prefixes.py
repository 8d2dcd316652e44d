"""Measures of ambiguous automata from their tree of prefixes, with a dense matrix for each symbol.

It sees a model only through `rules()` and `initial`. Prefixes under `floor` are dropped.
"""

import numpy as np
from scipy.special import entr, rel_entr

import seqdiv


def _matrices(model, symbols):
    number = {state: i for i, state in enumerate(model.states)}
    size = len(number)
    moves, stop, start = np.zeros((len(symbols), size, size)), np.zeros(size), np.zeros(size)
    for state, symbol, target, prob in model.rules():
        if symbol is None:
            stop[number[state]] += prob
        else:
            moves[symbols.index(symbol), number[state], number[target]] += prob
    for state, prob in model.initial.items():
        start[number[state]] = prob
    return moves, stop, start[None]


def levels(p, q, floor, either):
    """For each length from 0: P's and Q's probabilities of its prefixes, and of its strings."""
    symbols = sorted({*p.symbols, *q.symbols})
    moves, stops, weights = zip(*(_matrices(model, symbols) for model in (p, q)), strict=True)
    while len(weights[0]):
        prefixes = np.array([w.sum(axis=1) for w in weights])
        yield prefixes, np.array([w @ stop for w, stop in zip(weights, stops, strict=True)])
        weights = [np.concatenate(w @ m) for w, m in zip(weights, moves, strict=True)]
        kept = weights[0].sum(axis=1) + either * weights[1].sum(axis=1) > floor
        assert kept.sum() < 2_000_000
        weights = [w[kept] for w in weights]


def _bits(kind, p, q):
    terms = {
        "entropy": lambda: entr(p),
        "cross_entropy": lambda: entr(p) + rel_entr(p, q),
        "kl": lambda: rel_entr(p, q),
        "js": lambda: (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)) / 2,
    }
    return terms[kind]().sum() / np.log(2)


def by_prefixes(kind, p, q=None, length=None, floor=1e-18):
    """Per string, or over the first `length` symbols."""
    total = 0.0
    for k, (prefixes, strings) in enumerate(levels(p, q or p, floor, either=kind == "js")):
        if k == length:
            return _bits(kind, *prefixes)
        total += _bits(kind, *strings)
    return total


def rate_by_prefixes(kind, p, q=None, length=16, floor=1e-22):
    """What one more symbol adds, for models that have forgotten their start by then."""
    shorter, longer = (by_prefixes(kind, p, q, n, floor) for n in (length - 1, length))
    return longer - shorter


def sparse_ambiguous(rng, states, symbols, mean_length):
    """As the PAutomaC targets are made: each state has some symbols, and each a few targets."""
    rules, share, most = [], rng.uniform(0.2, 0.6), int(rng.integers(2, 5))
    stops = rng.exponential(size=states) * (rng.random(states) < 0.6)
    stops[0] += 0.1
    for state in range(states):
        own = rng.choice(symbols, max(2, rng.binomial(symbols, share)), replace=False)
        arcs = [(own[0], (state + 1) % states)]
        for symbol in own:
            targets = rng.choice(states, rng.integers(1, most + 1), replace=False)
            arcs += [(symbol, int(target)) for target in targets]
        stop = min(stops[state] / stops.mean() / (mean_length + 1), 0.9)
        probs = rng.dirichlet(np.ones(len(arcs))) * (1 - stop)
        rules += [(state, str(a), to, x) for (a, to), x in zip(arcs, probs, strict=True)]
        rules.append((state, None, None, stop))
    return seqdiv.Automaton.from_rules(rules)
