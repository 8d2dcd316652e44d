"""The entropy of a grammar's strings is that of its derivations, less their mean *ambiguity*:

    H(string) = H(derivation) − E[−log P(derivation | its string)].

The first term is exact. The second is sampled, with the derivation's own cost −log P(derivation) as
a control, since its mean is the first term. A string's ambiguity lies between 0 and that cost. So
any cost that the sample has missed bounds the ambiguity that it has missed. A string that is too
long to parse counts as missed, and its cost as a bias.
"""

import math
from typing import NamedTuple

import numpy as np

from seqdiv import limits
from seqdiv.models.grammar.model import NO_EVENTS, PATIENCE, Grammar
from seqdiv.models.strings import positions
from seqdiv.routes.estimates.experiment import Known, Observed
from seqdiv.routes.estimates.sampling import AFTERMATH, estimate
from seqdiv.routes.interval import Bounds, Estimate, possible
from seqdiv.routes.question import Question
from seqdiv.runtime.arrays import EPS, row_of, sum_by
from seqdiv.runtime.draws import Draws
from seqdiv.solver.bounded import Bounded

#: Roughly the nanoseconds that a symbol takes besides its parsing.
_PER_SYMBOL = 500.0
#: An ambiguity below this share of the cost is rounding.
_ROUNDING = 1024 * EPS
_TOO_LONG = "The interval is wide because much of the entropy is in strings that are very long."


def entropy_bounds(p: Grammar) -> Bounds:
    bounds = Bounds.around(*p.derivation_entropy)
    return bounds if p.is_known_unambiguous else Bounds(0.0, bounds.upper, bounds.rounding)


def with_ambiguity(
    question: Question, p: Grammar, base: Bounded, sign: int, bounds: Bounds | None
) -> Estimate:
    """An estimate of base + sign·ambiguity."""

    def shifted(ambiguity: Bounded) -> Bounded:
        return Bounded(base.value + sign * ambiguity.value, base.error + ambiguity.error)

    (entropy, error), steps = p.derivation_entropy, p.mean_length + 1
    known = Known(
        steps=steps,
        work=steps * (_PER_SYMBOL + p.step_cost()),
        most=p.most_samples,
        worst_visit=1 / AFTERMATH,  # a missed nat of cost hides at most a nat
        worst_string=entropy + math.log(2),
        is_bounded=True,  # so that an ambiguity which no string has shown is allowed for
        means=np.array([entropy]),
        groups=1,
        error=error / entropy if entropy else 0.0,
        chunk_strings=p.chunk_strings,
    )
    patience = limits.GRAMMAR_STEPS if question.precision else min(PATIENCE, limits.GRAMMAR_STEPS)
    experiment = _Ambiguity(p, patience, known)
    found = estimate(question, experiment, lambda mean: possible(shifted(mean), bounds))
    return found._replace(mean=shifted(found.mean), doubt=found.doubt and _TOO_LONG)


class _Ambiguity(NamedTuple):
    grammar: Grammar
    patience: int
    known: Known

    def observe(self, draws: Draws) -> Observed:
        strings, cost = self.grammar.sampler.derive(draws.strings, draws.rng())
        taken = self.grammar.parser.attempt(strings, NO_EVENTS, self.patience).taken
        value = cost + sum_by(row_of(positions(strings)[0]), taken, len(cost))
        bias = np.where(np.isnan(value), cost, 0.0)
        value, cost = np.where(value > _ROUNDING * cost, value, 0.0), cost - bias
        ones, zeros = np.ones(len(cost)), np.zeros(len(cost))
        return Observed(value, ones, strings.lengths + ones, cost[:, None], bias, zeros)
