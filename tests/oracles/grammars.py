"""Random context-free grammars, and their strings by listing their derivations."""

import math
from collections import defaultdict

import seqdiv

DYCK = "S -> '(' S ')' S [0.4] | [0.6]"
CATALAN = "S -> S S [0.3] | 'a' [0.7]"


def random_text(rng, variables=3, words="ab", longest=3, growth=0.3, extreme=False):
    """With empty rules, unit cycles and any recursion. A rule has at most `growth` children."""
    names, lines = [f"V{k}" for k in range(variables)], []
    for k, name in enumerate(names):
        items = [*names, *map(repr, words)]
        sides = [list(rng.choice(items, rng.integers(longest + 1))) for _ in range(3)]
        sides.append([names[(k + 1) % variables], *rng.choice(items, rng.integers(2))])
        weights = rng.random(len(sides)) ** (30 if extreme else 1)
        children = sum(
            w * sum(x in names for x in side) for w, side in zip(weights, sides, strict=True)
        )
        weights *= min(growth / children, 0.8 / weights.sum())
        sides.append(list(rng.choice(items[variables:], rng.choice([0, 1, 1, 1]))))
        rules = zip(sides, [*weights, 1 - weights.sum()], strict=True)
        lines.append(f"{name} -> " + " | ".join(f"{' '.join(s)} [{float(p)!r}]" for s, p in rules))
    return "\n".join(lines)


def random_grammar(rng, **options):
    return seqdiv.parse(random_text(rng, **options), as_grammar=True)


def language(grammar, longest, floor=0.0):
    """Each string of at most so many symbols, by expanding rules until nothing changes."""
    found = {variable: {} for variable in grammar.variables}
    while True:
        grown = {variable: defaultdict(float) for variable in found}
        for left, right, prob in grammar.rules():
            strings = {(): prob}
            for name, is_terminal in right:
                strings = _joined(
                    strings, {(name,): 1.0} if is_terminal else found[name], longest, floor
                )
            for string, share in strings.items():
                grown[left][string] += share
        if all(
            math.isclose(prob, found[variable].get(string, 0), rel_tol=1e-15)
            for variable, strings in grown.items()
            for string, prob in strings.items()
        ):
            return dict(grown[grammar.variables[0]])
        found = grown


def _joined(heads, tails, longest, floor):
    joined = defaultdict(float)
    for head, p in heads.items():
        for tail, q in tails.items():
            if len(head) + len(tail) <= longest and p * q > floor:
                joined[head + tail] += p * q
    return joined


def by_iteration(grammar, q):
    """The cross entropy in bits to a deterministic automaton, and the mass that it lacks.

    Each variable and state has the chance of each next state, and the expected cost on the way.
    """
    arcs = {(state, symbol): (target, prob) for state, symbol, target, prob in q.rules()}
    ways = {(v, state): {} for v in grammar.variables for state in q.states}

    def through(items, state):
        reached = {state: (1.0, 0.0)}
        for name, is_terminal in items:
            onward = defaultdict(lambda: (0.0, 0.0))
            for at, (mass, cost) in reached.items():
                steps = ways.get((name, at), {})
                if is_terminal:
                    to, prob = arcs.get((at, name), (None, 0))
                    steps = {to: (1.0, -math.log2(prob))} if prob else {}
                for to, (p, c) in steps.items():
                    onward[to] = onward[to][0] + mass * p, onward[to][1] + cost * p + mass * c
            reached = onward
        return reached

    whole, rules = [(grammar.variables[0], False), (None, True)], list(grammar.rules())
    for _ in range(150):
        grown = {key: defaultdict(lambda: (0.0, 0.0)) for key in ways}
        for left, right, prob in rules:
            for state in q.states:
                sums = grown[left, state]
                for to, (mass, cost) in through(right, state).items():
                    sums[to] = sums[to][0] + prob * mass, sums[to][1] + prob * cost
        ways = grown
    mass, cost = through(whole, *q.initial).get(None, (0.0, 0.0))
    return cost, 1 - mass


def bigram(rows):
    """An automaton over ( and ), from the chances of those and the stop: first, and after each."""
    return seqdiv.Automaton.from_rules(
        (state, symbol, symbol, prob)
        for state, row in zip("^()", rows, strict=True)
        for symbol, prob in zip(["(", ")", None], row, strict=True)
    )
