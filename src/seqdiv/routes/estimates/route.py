"""The route through sampling, which takes any models."""

import math
from dataclasses import replace

from seqdiv.models.machine import STOP
from seqdiv.models.protocols import Model
from seqdiv.models.stepping import completed
from seqdiv.results.measure import Measure
from seqdiv.routes.estimates import rates
from seqdiv.routes.estimates.design import Design
from seqdiv.routes.estimates.experiment import Experiment
from seqdiv.routes.estimates.sampling import Finish, estimate
from seqdiv.routes.interval import Bounds, Estimate, blank_result, possible, sampled_result
from seqdiv.routes.question import Question
from seqdiv.solver.bounded import Bounded


def by_sampling(question: Question, bounds: Bounds | None = None) -> Measure:
    models = (question.p,) if question.kind == "entropy" else (question.p, question.q)
    design = Design(question, models)
    found = _estimated(design, lambda mean: possible(mean, bounds))
    is_known = design.states is not None or question.p.exact_length is not None
    length = design.typical_length if is_known else found.steps - 1
    result = sampled_result(question, blank_result(question, length), found, bounds)
    return result if found.escape is None else as_infinite(result, question.p, found)


def difference(question: Question, baseline: Model) -> Bounded:
    """By how much Q's figure exceeds the baseline's, on the same strings. Both must be finite."""
    if question.precision is not None:  # which is that of the figures, not of a tiny difference
        question = replace(question, precision=None, samples=None)
    return _estimated(Design(question, (question.p, question.q, baseline)), lambda x: x).mean


def _estimated(design: Design, finish: Finish) -> Estimate:
    question = design.question
    if question.p.is_process and question.length is None:
        runs = rates.settled(question, design)
        experiment: Experiment = runs
        scale = 1 / runs.window
    else:
        experiment, scale = design.over_strings(), 1.0
    found = estimate(question, experiment, lambda mean: finish(mean.scaled(scale)))
    return found._replace(mean=found.mean.scaled(scale))


def as_infinite(result: Measure, p: Model, found: Estimate) -> Measure:
    events = list(found.escape or ())
    if events[-1] != STOP and not p.is_process:
        events = completed(p.stepper(), events)
    return replace(
        result,
        value=math.inf,
        error=0.0,
        lower=None,
        upper=None,
        per_symbol=math.inf,
        witness=tuple(p.symbols[event - 1] for event in events if event != STOP),
        witness_of="P",
        missing_mass=found.missing,
        notes=(),
    )
