"""Each kind of interval, on ordinary models and on ones with rare events, beside the truth in bits.

A case gives the truth, and a function from a seed to a value and its error.
"""

import seqdiv
from tests.oracles.prefixes import by_prefixes, rate_by_prefixes


def loops(rare, fast, slow, share):
    """One short string but for a rare long one, from either of two loops."""
    return seqdiv.parse(
        f"S -> a [{0.7 - rare}] | a c [0.3] | b A [{rare * share}] | b B [{rare * (1 - share)}]\n"
        f"A -> b A [{fast}] | [{1 - fast}]\nB -> b B [{slow}] | [{1 - slow}]"
    )


def mixture(first, second, share):
    return seqdiv.parse(
        f"S -> A [{share}] | B [{1 - share}]\nA -> a A [{first}] | b A [0.01] | [{0.99 - first}]\n"
        f"B -> a B [{second}] | b B [0.002] | [{0.998 - second}]"
    )


def channel(rare, recovery=0.5, noise=0.5):
    """Gilbert and Elliott's: a quiet state, and rare bursts of noise."""
    moves = [[1 - rare, rare], [recovery, 1 - recovery]]
    return seqdiv.hmm(moves, [[1 - 1e-9, 1e-9], [1 - noise, noise]])


def flipping(switch, flip):
    return seqdiv.hmm(
        [[1 - switch, switch], [switch, 1 - switch]], [[1 - flip, flip], [flip, 1 - flip]]
    )


def _sampled(kind, *models, rate=None, length=None, floor=1e-18, **options):
    if rate:
        truth = rate_by_prefixes(kind, *models, length=rate)
    else:
        truth = by_prefixes(kind, *models, length=length, floor=floor)

    def run(seed):
        measure = getattr(seqdiv, kind)
        result = measure(*models, length=length, estimate=True, seed=seed, workers=1, **options)
        return result.value, result.error

    return truth, run


def _difference(p, *qs, rate=None, floor=1e-13, **options):
    oracle = (lambda q: rate_by_prefixes("kl", p, q, rate)) if rate else None
    first, second = map(oracle or (lambda q: by_prefixes("kl", p, q, floor=floor)), qs)

    def run(seed):
        a, b = seqdiv.kl(p, qs, estimate=True, seed=seed, workers=1, **options).models
        return a.difference - b.difference, a.difference_error + b.difference_error

    return first - second, run


def _one_sequence(p, q, rate, length):
    def run(seed):
        corpus = ["".join(seqdiv.sample(p, 1, seed=seed, length=length, workers=1)[0])]
        (model,) = seqdiv.score(q, corpus, workers=1).models
        return model.per_symbol, model.per_symbol_error

    return rate, run


P, Q, R = mixture(0.1, 0.4, 0.5), mixture(0.3, 0.45, 0.7), mixture(0.05, 0.25, 0.2)
HMM, OTHER, THIRD = flipping(0.2, 0.1), flipping(0.3, 0.2), flipping(0.15, 0.25)
STICKY = seqdiv.markov_chain([[0.998, 0.002], [0.3, 0.7]])
FEW, RUNS = {"samples": 400}, {"samples": 30}

CASES = {
    "entropy": lambda: _sampled("entropy", P, floor=1e-13, **FEW),
    "KL": lambda: _sampled("kl", P, Q, floor=1e-13, **FEW),
    "JS": lambda: _sampled("js", P, Q, floor=1e-13, **FEW),
    "difference": lambda: _difference(P, Q, R, **FEW),
    "entropy rate": lambda: _sampled("entropy", HMM, rate=16, **RUNS),
    "KL rate": lambda: _sampled("kl", HMM, OTHER, rate=16, **RUNS),
    "difference of rates": lambda: _difference(HMM, OTHER, THIRD, rate=16, **RUNS),
    "first symbols": lambda: _sampled("kl", HMM, OTHER, length=12, **FEW),
    "JS of first symbols": lambda: _sampled("js", HMM, OTHER, length=12, **FEW),
    "precision": lambda: _sampled("kl", P, Q, floor=1e-13, precision=2e-3),
    "one sequence": lambda: _one_sequence(
        HMM, OTHER, rate_by_prefixes("cross_entropy", HMM, OTHER), 5000
    ),
    "one sticky sequence": lambda: _one_sequence(
        STICKY, STICKY, seqdiv.entropy(STICKY).value, 5000
    ),
}


def _with_rare_events(rare):
    p, q = loops(rare, 0.9, 0.99, 0.5), loops(rare, 0.5, 0.93, 0.3)
    r, bursts, others = loops(rare, 0.7, 0.97, 0.9), channel(rare), channel(rare, 0.8, 0.2)
    cases = {
        "entropy": lambda: _sampled("entropy", p, floor=1e-24, **FEW),
        "KL": lambda: _sampled("kl", p, q, floor=1e-24, **FEW),
        "JS": lambda: _sampled("js", p, q, floor=1e-24, **FEW),
        "difference": lambda: _difference(p, q, r, floor=1e-24, **FEW),
        "entropy rate": lambda: _sampled("entropy", bursts, rate=20, **RUNS),
        "KL rate": lambda: _sampled("kl", bursts, others, rate=20, **RUNS),
        "first symbols": lambda: _sampled("kl", bursts, others, length=14, floor=1e-30, **FEW),
        "precision": lambda: _sampled("kl", p, q, floor=1e-24, precision=0.05),
        "one sequence": lambda: _one_sequence(
            bursts, bursts, rate_by_prefixes("entropy", bursts, length=20), 20_000
        ),
    }
    return {f"{name}, events of {rare:.0e}": case for name, case in cases.items()}


for _rare in 1e-4, 1e-6, 1e-9:
    CASES |= _with_rare_events(_rare)


def coverage(name, seeds):
    """The shares of the seeds that cover the truth and that are refused, and the median error.

    A refusal covers, and so does an interval without end. The error is a share of the truth.
    """
    truth, run = CASES[name]()
    covered, errors = 0, []
    for seed in range(seeds):
        try:
            value, error = run(seed)
        except seqdiv.ConvergenceError:
            value, error = 0.0, float("inf")
        assert error > 0
        covered += abs(value - truth) <= error
        errors.append(error / abs(truth))
    return covered / seeds, errors.count(float("inf")) / seeds, sorted(errors)[seeds // 2]
