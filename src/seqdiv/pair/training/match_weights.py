"""Fitting weights of a match, by screening names whose true candidates are known.

Each query counts twice, as it is and with its true candidates taken away. So the matches are real,
and the non-matches are the near misses that the search itself proposes. The weights are those under
which the true outcomes are likeliest, with a mild pull towards the defaults.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.whole_names import SpellingWeights
from seqdiv.pair.linkage.blocking import Wanted
from seqdiv.pair.linkage.comparison import Comparer
from seqdiv.pair.linkage.listing import Listing
from seqdiv.pair.linkage.scoring import Pairings, Scorer
from seqdiv.pair.linkage.search import Index
from seqdiv.pair.linkage.weights import load_weights
from seqdiv.pair.text.dictionary import load_dictionary
from seqdiv.runtime.arrays import Bools, Floats, Ints, sum_by
from seqdiv.runtime.parallel import Workers, map_chunks

_PairList = Sequence[tuple[str, str]]

#: The held-out names are matched among up to this many candidates, in two trials.
_POOLS = 1_000, 20_000
_QUERIES_PER_CHUNK = 1000
#: The chance that a label is wrong, which bounds what any one query can do to the fit.
_MISLABELLED = 0.002
#: The search proposes candidates down to this match weight.
_WANTED = Wanted(top=2, least=-14.0)


class Trial(NamedTuple):
    """The candidates that a search found for some queries, and which of them are true."""

    pairings: Pairings
    query: Ints  # of each pairing, from 0
    is_true: Bools
    weight: Floats  # of each query
    list_size: int


class FreeWeight(NamedTuple):
    """A weight to fit: its default, how far it may be expected to stray, and its bounds."""

    default: float
    spread: float
    bounds: tuple[float, float]


_USUAL = SpellingWeights()
_FREE_WEIGHTS = {
    "scale": FreeWeight(default=_USUAL.scale, spread=0.2, bounds=(0.2, 1.4)),
    "offset": FreeWeight(default=_USUAL.offset, spread=1.4, bounds=(-6, 6)),
    "log_spellings": FreeWeight(default=_USUAL.log_spellings, spread=1.0, bounds=(12, 20)),
    "likeness": FreeWeight(default=0.2, spread=0.15, bounds=(0, 0.6)),
}
#: The spread of log-odds counts as at least this many nats, however regular the pairs are.
_LEAST_SPREAD = 2.5


def fit_spelling_weights(
    model: PairHMM, held: _PairList, others: Sequence[str], workers: Workers
) -> PairHMM:
    """Return the model with its own weights fitted to the `held`-out pairs of tokens.

    `others` are more targets, which fill the list that the sources are matched against.
    """
    if not held:
        return model
    model = replace(model, spelling_weights=_measure_fit(model, held))
    trials = list(_run_trials(model, held, others, workers))

    def compute_total_loss(tried: dict[str, float]) -> float:
        scorer = Scorer(replace(model.spelling_weights, **tried), load_weights())
        return sum(compute_loss(trial, scorer) for trial in trials)

    best = minimize_near_defaults(_FREE_WEIGHTS, compute_total_loss)
    return replace(model, spelling_weights=replace(model.spelling_weights, **best))


def _measure_fit(model: PairHMM, held: _PairList) -> SpellingWeights:
    """Return the `fit` of true pairs and its `spread`, by medians, which resist wrong pairs."""
    sources, targets = zip(*held, strict=True)
    codes = model.source.encode(sources), model.target.encode(targets)
    odds = Comparer(model).score_letters(*codes)
    information = -(model.null_log_probs(0, codes[0]) + model.null_log_probs(1, codes[1])) / 2
    fit = float(np.median(odds / information.clip(min=1)))
    spread = 1.4826 * float(np.median(abs(odds - fit * information)))  # σ, if they were normal
    return SpellingWeights(fit=round(fit, 3), spread=round(max(spread, _LEAST_SPREAD), 3))


def _run_trials(
    model: PairHMM, held: _PairList, others: Sequence[str], workers: Workers
) -> Iterator[Trial]:
    """Search for the held-out sources in a short list and in a long one.

    The lists hold the held-out targets and then the others. The dictionary's groups are left out,
    since they may hold those very names.
    """
    dictionary = replace(load_dictionary(), groups={})
    sources, comparer = {source for source, _ in held}, Comparer(model)
    wrong = (name for name in others if name not in sources)  # a query itself is no wrong answer
    pool = list(dict.fromkeys([*(target for _, target in held), *wrong]))
    place = {target: j for j, target in enumerate(pool)}
    for size in sorted({min(size, len(pool)) for size in _POOLS}):
        asked = [(source, place[target]) for source, target in held if place[target] < size]
        listing = Listing.of(pool, np.arange(size), dictionary)
        scorer = Scorer(model.spelling_weights, load_weights(), len(listing.distinct))
        index = Index.of(comparer, scorer, listing, listing.distinct)
        chunks = (
            asked[lo : lo + _QUERIES_PER_CHUNK] for lo in range(0, len(asked), _QUERIES_PER_CHUNK)
        )
        yield from map_chunks(_run_trial, index, chunks, workers)


def _run_trial(index: Index, asked: list[tuple[str, int]]) -> Trial:
    """Search for some names, each beside the place of its true candidate."""
    names, truth = [name for name, _ in asked], np.array([j for _, j in asked])
    found = index.search(names, _WANTED)
    truth = index.listing.alike[truth]
    return Trial(
        pairings=found.pairings,
        query=found.query,
        is_true=found.name == truth[found.query],
        weight=np.ones(len(asked)),
        list_size=index.scorer.list_size,
    )


def compute_loss(trial: Trial, scorer: Scorer) -> float:
    """Return −Σ log P(true outcome) over a trial's queries, with and without their true candidates.

    A query that has none counts twice as one without.
    """
    odds = np.exp(scorer._replace(list_size=trial.list_size).score_names(trial.pairings).weight)
    right, wrong = (
        sum_by(trial.query, odds * own, len(trial.weight))
        for own in (trial.is_true, ~trial.is_true)
    )
    is_listed = sum_by(trial.query, trial.is_true, len(trial.weight)) > 0
    if_absent = 1 / (1 + wrong)
    as_it_is = np.where(is_listed, right / (1 + right + wrong), if_absent)
    return -float(trial.weight @ np.log((as_it_is + _MISLABELLED) * (if_absent + _MISLABELLED)))


def minimize_near_defaults(
    free: Mapping[str, FreeWeight], loss: Callable[[dict[str, float]], float]
) -> dict[str, float]:
    """Return the values, in bounds, that minimise `loss` + Σ ((value − default)/spread)²/2."""
    from scipy.optimize import minimize  # which is slow to import

    default, spread, bounds = map(np.array, zip(*free.values(), strict=True))

    def name_values(z: Floats) -> dict[str, float]:
        return dict(zip(free, (default + spread * z).tolist(), strict=True))

    def compute_penalized_loss(z: Floats) -> float:
        return loss(name_values(z)) + float(z @ z) / 2

    limits = ((bounds - default[:, None]) / spread[:, None]).tolist()
    best = minimize(compute_penalized_loss, np.zeros(len(free)), bounds=limits, tol=1e-6)
    return {name: round(value, 3) for name, value in name_values(best.x).items()}
