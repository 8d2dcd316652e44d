"""What the divergence between two tables of counts would be if nothing had changed.

This is a parametric bootstrap. `pooling` adds the two tables up to one chain, `samples` draws
tables of the two sizes from it, and `divergences` measures each such pair.
"""

import numpy as np

from seqdiv.models.automaton.model import Automaton
from seqdiv.results.chance import Chance, Counted
from seqdiv.routes.chance.divergences import compute_kl, estimate_js, estimate_js_work
from seqdiv.routes.chance.pooling import pool_tables
from seqdiv.routes.chance.samples import TableSampler
from seqdiv.routes.question import Question

#: The work of all the simulations, in about nanoseconds, and the bounds on their number.
_BUDGET, _FEWEST, _MOST = 1e9, 40, 400


def simulate_chance(question: Question, smooth: float, symmetric: bool) -> Chance | None:
    """Return the divergence, in nats, between two samples from one chain of the tables' sizes.

    The models of `question` are not yet smoothed. Return None unless it asks for the KL or the
    Jensen-Shannon divergence of two tables of counts, per string or per symbol.
    """
    p, q = question.p, question.q
    if question.kind not in ("kl", "js") or question.length is not None:
        return None
    if not (isinstance(p, Automaton) and isinstance(q, Automaton)):
        return None
    if (pooled := pool_tables(p, q)) is None:
        return None
    samplers = [TableSampler(pooled, size) for size in pooled.sizes]
    work = sum(sampler.work for sampler in samplers)
    if question.kind == "js":
        work += estimate_js_work(pooled)
    rng = np.random.default_rng(question.seed)
    values = np.empty(int(np.clip(_BUDGET / work, _FEWEST, _MOST)))
    for i in range(len(values)):
        first, second = (sampler.draw(rng) for sampler in samplers)
        if question.kind == "js":
            values[i] = estimate_js(pooled.chain, first, second, rng)
        else:
            values[i] = compute_kl(pooled.chain, first, second, smooth)
            if symmetric:
                values[i] += compute_kl(pooled.chain, second, first, smooth)
    median, high = np.quantile(values, [0.5, 0.95], method="inverted_cdf").tolist()
    return Chance(
        sizes=pooled.sizes,
        counted=_name_counted(pooled.chain),
        median=median,
        percentile_95=high,
        infinite_share=float(np.isinf(values).mean()),
        simulations=len(values),
        seed=question.seed,
    )


def _name_counted(chain: Automaton) -> Counted:
    """Return the noun for what the size of a sample from this chain counts."""
    if chain.is_distribution:
        return "observation"
    return "move" if chain.is_process else "journey"
