"""What evaluating a pair model returns, and its report.

The calibration error is Σ |probability − share right| · queries / all queries, over ten equal bins
of the best candidate's probability.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv

from seqdiv.errors import quantify
from seqdiv.results.base import NOT_IN_JSON, Displayed
from seqdiv.results.text import align_columns
from seqdiv.runtime.arrays import Bools, Floats, sum_by

_THRESHOLDS = 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99
_BINS = 10


@dataclass(frozen=True)
class Threshold:
    """What comes of accepting each query's best candidate if it is at least so probable.

    Attributes:
        threshold: that probability.
        accepted: the number of queries whose best candidate is accepted.
        precision: the share of those that is right, or None if there are none.
        recall: of the queries whose match is listed, the share that gets it.
        false_alarms: of the other queries, the share that gets a candidate.
    """

    threshold: float
    accepted: int
    precision: float | None
    recall: float | None
    false_alarms: float | None


@dataclass(frozen=True)
class Bin:
    """The queries whose best candidate has a probability in one tenth of the range.

    Attributes:
        queries: their number.
        probability: the mean probability of their best candidates.
        right: the share whose best candidate is right.
    """

    queries: int
    probability: float
    right: float


@dataclass(frozen=True)
class Evaluation(Displayed):
    """How often the right name comes first, and how well its probability is calibrated.

    The fields after `absent` are measured with the right names of half the queries removed.

    Attributes:
        queries: the number of queries.
        candidates: the number of names in the list.
        first: the share of queries whose right name comes first.
        first_interval: its 95% interval, by Clopper and Pearson's method.
        absent: the number of queries whose right names were then removed.
        calibration_error: the mean gap between stated probability and share right, from 0 to 1.
        bins: the bins of probability that hold a query.
        thresholds: precision, recall and false alarms at each of several thresholds.
        inputs: lines that say what was read.
        notes: the repairs that were made to the inputs, and other remarks.
    """

    queries: int
    candidates: int
    first: float
    first_interval: tuple[float, float]
    absent: int
    calibration_error: float
    bins: tuple[Bin, ...]
    thresholds: tuple[Threshold, ...]
    inputs: tuple[str, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        low, high = self.first_interval
        lines = [
            f"Right name first: {self.first:.1%} of {self.queries:,} ({low:.1%} to {high:.1%}), "
            f"among {quantify(self.candidates, 'candidate')}",
            f"With the targets of {self.absent:,} removed, the calibration error is "
            f"{self.calibration_error:.3f}",
            *_tabulate_thresholds(self.thresholds),
        ]
        return "\n".join([*lines, *self.inputs, *self.notes])


@dataclass(frozen=True)
class LabelledEvaluation(Displayed):
    """How well true pairs are told from false ones. A pair is accepted from a probability of 0.5.

    Attributes:
        pairs: the number of pairs.
        true_pairs: the number of those that are true.
        precision: the share of the accepted pairs that is true, or None if none is accepted.
        recall: the share of the true pairs that is accepted, or None if none is true.
        f1: the harmonic mean of precision and recall.
        f1_interval: its 95% interval.
        calibration_error: the mean gap between stated probability and share true, from 0 to 1.
        bins: the bins of probability that hold a pair.
        thresholds: precision, recall and false alarms at each of several thresholds.
        probabilities: that of each pair in the input, or NaN for one that was left out.
        inputs: lines that say what was read.
        notes: the repairs that were made to the inputs, and other remarks.
    """

    pairs: int
    true_pairs: int
    precision: float | None
    recall: float | None
    f1: float
    f1_interval: tuple[float, float]
    calibration_error: float
    bins: tuple[Bin, ...]
    thresholds: tuple[Threshold, ...]
    probabilities: Floats = field(compare=False, repr=False, metadata=NOT_IN_JSON)
    inputs: tuple[str, ...] = field(default=(), compare=False)
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        low, high = self.f1_interval
        lines = [
            f"F1 {self.f1:.3f} ({low:.3f} to {high:.3f}) at a probability of 0.5, "
            f"on {quantify(self.pairs, 'pair')} of which {self.true_pairs:,} are true",
            f"The calibration error is {self.calibration_error:.3f}",
            *_tabulate_thresholds(self.thresholds),
        ]
        return "\n".join([*lines, *self.inputs, *self.notes])


def build_labelled_evaluation(
    probabilities: Floats, is_true: Bools, inputs: tuple[str, ...], notes: tuple[str, ...]
) -> LabelledEvaluation:
    """Return the evaluation of pairs with these labels, leaving out those whose probability is NaN.

    F1 is 2J/(1 + J), where J is the share of pairs that are both true and accepted among those that
    are either. So Clopper and Pearson's interval for J gives one for F1.
    """
    is_judged = ~np.isnan(probabilities)
    chances, is_true = probabilities[is_judged], is_true[is_judged]
    is_accepted = chances >= 0.5
    both, either = int((is_true & is_accepted).sum()), int((is_true | is_accepted).sum())
    f1, low, high = (2 * j / (1 + j) for j in (both / max(either, 1), *_bound_share(both, either)))
    bins, error = _measure_calibration(chances, is_true)
    return LabelledEvaluation(
        pairs=len(chances),
        true_pairs=int(is_true.sum()),
        precision=_compute_share(is_true[is_accepted]),
        recall=_compute_share(is_accepted[is_true]),
        f1=f1,
        f1_interval=(low, high),
        calibration_error=error,
        bins=bins,
        thresholds=tuple(
            _evaluate_threshold(t, chances >= t, is_true, is_true) for t in _THRESHOLDS
        ),
        probabilities=probabilities,
        inputs=inputs,
        notes=notes,
    )


def build_evaluation(
    is_first: Bools,
    is_right: Bools,
    chances: Floats,
    has_match: Bools,
    candidates: int,
    inputs: tuple[str, ...],
) -> Evaluation:
    """Return the evaluation of some queries. Each array has an entry for each query.

    Args:
        is_first: whether the right name came first, with every right name listed.
        is_right: whether the best candidate was right, with half of the right names removed.
        chances: the probability of that best candidate.
        has_match: whether the query's right name was still listed.
        candidates: the number of names in the list.
        inputs: lines that say what was read.
    """
    bins, error = _measure_calibration(chances, is_right)
    return Evaluation(
        queries=len(is_first),
        candidates=candidates,
        first=float(is_first.mean()),
        first_interval=_bound_share(int(is_first.sum()), len(is_first)),
        absent=int((~has_match).sum()),
        calibration_error=error,
        bins=bins,
        thresholds=tuple(
            _evaluate_threshold(t, chances >= t, is_right, has_match) for t in _THRESHOLDS
        ),
        inputs=inputs,
    )


def _measure_calibration(chances: Floats, is_right: Bools) -> tuple[tuple[Bin, ...], float]:
    """Return the bins of these probabilities, and the calibration error."""
    which = np.minimum(chances * _BINS, _BINS - 1).astype(int)
    queries, expected, right = (sum_by(which, x, _BINS) for x in (None, chances, is_right))
    bins = [
        Bin(int(queries[k]), float(expected[k] / queries[k]), float(right[k] / queries[k]))
        for k in np.flatnonzero(queries)
    ]
    return tuple(bins), float(abs(expected - right).sum() / len(chances))


def _tabulate_thresholds(thresholds: tuple[Threshold, ...]) -> list[str]:
    """Return the lines of the table of thresholds."""
    rows = [
        [
            f"{t.threshold:g}",
            f"{t.accepted:,}",
            *map(_format_share, (t.precision, t.recall, t.false_alarms)),
        ]
        for t in thresholds
    ]
    return align_columns([["threshold", "accepted", "precision", "recall", "false alarms"], *rows])


def _evaluate_threshold(
    threshold: float, is_accepted: Bools, is_right: Bools, has_match: Bools
) -> Threshold:
    """Return the precision, recall and false alarms of accepting the queries in `is_accepted`."""
    return Threshold(
        threshold,
        accepted=int(is_accepted.sum()),
        precision=_compute_share(is_right[is_accepted]),
        recall=_compute_share((is_accepted & is_right)[has_match]),
        false_alarms=_compute_share(is_accepted[~has_match]),
    )


def _bound_share(hits: int, trials: int) -> tuple[float, float]:
    """Return Clopper and Pearson's 95% interval for the share of `hits` among `trials`."""
    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1.0
    return float(low), float(high)


def _compute_share(holds: Bools) -> float | None:
    """Return the share of entries that are true, or None if there are no entries."""
    return float(holds.mean()) if len(holds) else None


def _format_share(share: float | None) -> str:
    """Return a share as a percentage with one decimal, or nothing for None."""
    return "" if share is None else f"{share:.1%}"
