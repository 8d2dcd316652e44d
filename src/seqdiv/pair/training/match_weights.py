"""Fitting the weights of matching, by screening held-out names against a list.

Each query counts twice, as it is and with its true candidate taken away. A full name also yields a
namesake, by taking one token from another name. The weights are those under which the true outcomes
are likeliest, with a mild pull towards the defaults.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.whole_names import SPELLINGS, NameWeights
from seqdiv.pair.linkage import calibration
from seqdiv.pair.linkage.comparison import TokenComparison
from seqdiv.pair.linkage.evidence import allowances, weighed
from seqdiv.pair.linkage.search import Found, Index
from seqdiv.pair.text import tokens
from seqdiv.runtime.arrays import Bools, Floats, Ints
from seqdiv.runtime.parallel import Workers, map_chunks

_PairList = Sequence[tuple[str, str]]

#: The scale and offset of a model with too few pairs to hold any out.
DEFAULT_CALIBRATION = 0.6, 0.0
#: The held-out names are matched among up to this many candidates, in two trials.
_POOLS = 1_000, 20_000
_QUERIES_PER_CHUNK = 1000
#: The chance that a label is wrong, which bounds what any one pair can do to the fit.
_MISLABELLED = 0.002
#: How much a made-up namesake counts beside a real query.
_NAMESAKE_WEIGHT = 0.25
#: A conflict may have at most these odds against a namesake, so it never makes a likely match.
_CONFLICT_ODDS = 0.5
#: Two lists omit and change more tokens than pairs made for training do.
_MOST_OMISSION, _LEAST_CONFLICT = 2.5, 0.04
_FEWEST_SPELLINGS = 50_000
#: The likeness of single tokens as a share of the scale. At 1, no length would make a match.
_USUAL_LIKENESS, _MOST_LIKENESS = 0.4, 0.6


class Trial(NamedTuple):
    """The candidates that a search found for some held-out queries, and which of them are true."""

    found: Found  # with its queries numbered from 0
    is_true: Bools  # of each pair
    weight: Floats  # of each query
    candidates: int


class _FreeParameter(NamedTuple):
    """A parameter to fit: its default, how far it may be expected to stray, and its bounds."""

    default: float
    spread: float
    bounds: tuple[float, float]


class _TrialWeights(NamedTuple):
    """The weights of matching that the optimiser is trying, under their names in `PairHMM`."""

    calibration: tuple[float, float]
    spellings: float
    likeness: float
    name_weights: NameWeights


def fit_token_weights(
    model: PairHMM, held: _PairList, others: Sequence[str], workers: Workers
) -> PairHMM:
    """Return the model with its weights for single tokens fitted to the `held`-out pairs.

    `others` are more targets, which fill the list that the sources are matched against.
    """
    trials = _run_trials(model, held, [], others, workers)
    free = (
        _FreeParameter(default=DEFAULT_CALIBRATION[0], spread=0.2, bounds=(0.2, 1.4)),
        _FreeParameter(default=DEFAULT_CALIBRATION[1], spread=1.4, bounds=(-6, 6)),
        _FreeParameter(
            default=math.log(SPELLINGS), spread=1.0, bounds=(math.log(_FEWEST_SPELLINGS), 20)
        ),
        _FreeParameter(default=_USUAL_LIKENESS, spread=0.2, bounds=(0, _MOST_LIKENESS)),
    )

    def to_weights(x: Sequence[float]) -> _TrialWeights:
        scale, offset, log_spellings, share = x
        return _TrialWeights(
            calibration=(scale, offset),
            spellings=math.exp(log_spellings),
            likeness=share * scale,
            name_weights=model.name_weights,
        )

    best = to_weights(
        _minimize_near_defaults(free, lambda x: _compute_total_loss(trials, to_weights(x)))
    )
    scale, offset = (round(x, 2) for x in best.calibration)
    spellings, likeness = round(best.spellings, -3), round(best.likeness, 2)
    return replace(model, calibration=(scale, offset), spellings=spellings, likeness=likeness)


def fit_name_weights(
    model: PairHMM, held: _PairList, others: Sequence[str], workers: Workers
) -> PairHMM:
    """Return the model with its weights for full names fitted to the `held`-out pairs.

    `others` are more targets, to fill the list. The links and the term-frequency adjustments depend
    on the weights, so the fit is made twice.
    """
    usual = NameWeights.from_calibration(model.calibration)
    free = (
        _FreeParameter(default=usual.scale, spread=0.2, bounds=(0.2, 1.4)),
        _FreeParameter(default=usual.offset, spread=1.4, bounds=(-8, 8)),
        _FreeParameter(default=usual.likeness, spread=0.1, bounds=(0, 0.5)),
        _FreeParameter(default=usual.kinship, spread=0.1, bounds=(0, 0.5)),
        _FreeParameter(default=usual.join, spread=1.0, bounds=(0, 6)),
        _FreeParameter(default=usual.omission, spread=1.0, bounds=(0.5, _MOST_OMISSION)),
        _FreeParameter(
            default=usual.conflict,
            spread=0.05,
            bounds=(_LEAST_CONFLICT, _CONFLICT_ODDS * usual.namesake),
        ),
    )

    def refit(model: PairHMM) -> PairHMM:
        trials = _run_trials(
            model, held, _make_namesakes([name for name, _ in held]), others, workers
        )
        rest = model.calibration, model.spellings, model.likeness
        best = _minimize_near_defaults(
            free, lambda x: _compute_total_loss(trials, _TrialWeights(*rest, NameWeights(*x)))
        )
        return replace(model, fitted_weights=NameWeights(*(round(x, 3) for x in best)))

    return refit(refit(model))


def _make_namesakes(names: Sequence[str]) -> list[str]:
    """Return made-up namesakes: each full name with its first or last token from another name.

    Namesakes come from one culture, so every second one gets a token that ends most like its own.
    """
    split = [own for name in names if len(own := tokens.segment_name(name.lower())[-1]) > 1]
    by_ending = sorted({token[::-1] for own in split for token in own})
    following = dict(zip(by_ending, by_ending[1:] + by_ending[:1], strict=True))
    made = []
    for k, own in enumerate(split):
        place, changed = -(k % 2), list(own)
        changed[place] = following[own[place][::-1]][::-1] if k % 4 < 2 else split[k - 1][place]
        if changed != own:
            made.append(" ".join(changed))
    return made


def _run_trials(
    model: PairHMM,
    held: _PairList,
    namesakes: Sequence[str],
    others: Sequence[str],
    workers: Workers,
) -> list[Trial]:
    """Search for the `held`-out sources and the `namesakes` in a short list and in a long one.

    The lists hold the held-out targets and then the `others`. Return a trial for each chunk of
    queries against each list.
    """
    sources = {source for source, _ in held}
    wrong = (name for name in others if name not in sources)  # a query itself is no wrong answer
    pool = list(dict.fromkeys([*(target for _, target in held), *wrong]))
    place = {target: j for j, target in enumerate(pool)}
    trials = []
    for size in sorted({min(size, len(pool)) for size in _POOLS}):
        listed = [(source, place[target]) for source, target in held if place[target] < size]
        asked = listed + [(name, -1) for name in namesakes[: len(listed)]]
        if not asked:
            continue
        index = Index.of(TokenComparison.of(model, [name for name, _ in asked], pool[:size]))
        truth = np.array([index.alike[j] if j >= 0 else -1 for _, j in asked])
        chunks = np.array_split(np.arange(len(asked)), 1 + len(asked) // _QUERIES_PER_CHUNK)
        for chunk, found in zip(
            chunks, map_chunks(_search_without_misfit, index, chunks, workers), strict=True
        ):
            weight = np.where(truth[chunk] < 0, _NAMESAKE_WEIGHT / 2, 1.0)
            is_true = found.candidate == truth[found.query]
            found = found._replace(query=found.query - chunk[0])
            trials.append(
                Trial(found=found, is_true=is_true, weight=weight, candidates=index.count)
            )
    return trials


def _search_without_misfit(index: Index, queries: Ints) -> Found:
    """Return the queries' candidates, without the penalties that `misfit.py` gives near spellings.

    Those are judgements laid over the fitted weights, so they take no part in the fit.
    """
    found = index.search(queries, 2)
    no_doubt = np.full(len(found.pairings.doubt), -np.inf)
    return found._replace(pairings=found.pairings._replace(doubt=no_doubt))


def _compute_total_loss(trials: list[Trial], tried: _TrialWeights) -> float:
    """Return the loss of all the trials, in nats, under the weights that are `tried`."""
    loss = 0.0
    for trial in trials:
        found = weighed(trial.found.pairings, tried, trial.candidates)
        allowance = allowances(trial.found.pairings, found, tried)
        loss += compute_loss(trial, found.match - allowance, found.namesake - allowance)
    return loss


def compute_loss(trial: Trial, match: Floats, namesake: Floats) -> float:
    """Return −Σ log P(true outcome) over a trial's queries, with and without their true candidates.

    `match` and `namesake` are each pair's log Bayes factors, in nats, for one person and for two
    namesakes.
    """
    (found, is_true, weight, candidates), loss = trial, 0.0
    for kept in np.ones(len(match), bool), ~is_true:
        query, is_listed = found.query[kept], is_true[kept]
        totals = calibration.totals(
            query, match[kept], namesake[kept], len(weight), candidates, prior=0.5
        )
        outcome = totals.absent.copy()
        outcome[query[is_listed]] = match[kept][is_listed]
        loss -= float(weight @ np.log(np.exp(outcome - totals.everything) + _MISLABELLED))
    return loss


def _minimize_near_defaults(
    free: Sequence[_FreeParameter], loss: Callable[[Sequence[float]], float]
) -> list[float]:
    """Return the values, in bounds, that minimise `loss` + Σ ((value − default)/spread)²/2."""
    from scipy.optimize import minimize  # which is slow to import

    default, spread = np.array([p.default for p in free]), np.array([p.spread for p in free])
    bounds = (np.array([p.bounds for p in free]) - default[:, None]) / spread[:, None]

    def compute_penalized_loss(z: Floats) -> float:
        return loss((default + spread * z).tolist()) + float(z @ z) / 2

    best = minimize(compute_penalized_loss, np.zeros(len(free)), bounds=bounds.tolist(), tol=1e-6)
    return [float(x) for x in default + spread * best.x]
