"""P-values that allow for the many steps, and for the many ways in which a change could show.

Each family of features gives two statistics: the sum of its scores, which shows many small changes,
and the largest, which shows one. All eight are computed for the true labels and for each shuffle.
The *extremity* of a set of labels is the best rank that it has in any statistic, and the p-value is
the share of all the sets that are as extreme (Tippett's combination). A step's p-value is the share
that are as extreme as its own score would make them (Westfall and Young's maximum).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv.results.comparison import LEVEL
from seqdiv.runtime.arrays import Floats, Ints
from seqdiv.twosample.residuals import FAMILIES, Features
from seqdiv.twosample.shuffles import Chance, Dealer

#: The simple operations that the shuffles of one test may take together.
_WORK = 2e9
#: A test that may give up does so after this many shuffles, if its p-value is this large by then.
_FIRST_SHUFFLES, _HOPELESS = 100, 0.15


class ShuffleJob(NamedTuple):
    """What to compute for each set of labels."""

    features: Features
    dealer: Dealer
    intervals: Ints  # a row for each run of groups that is set against all other cases
    reduce: Callable[[Floats], Floats]  # from each interval's statistics to those of the test

    def summarize(self, labels: Ints) -> Floats:
        """Return the eight statistics of each interval."""
        found = self.features.summarize(self.features.accumulate(labels), self.intervals)
        return found.reshape(len(found), -1)


def pool_groups(statistics: Floats) -> Floats:
    """Return the statistics of a test of groups, from those of each group against the rest."""
    return np.append(statistics[:, :FAMILIES].sum(0), statistics[:, FAMILIES:].max(0))


def pick_largest(statistics: Floats) -> Floats:
    """Return the statistics of a scan, from those of each interval."""
    largest: Floats = statistics.max(0)
    return largest


@dataclass
class NullDistribution:
    """The statistics of the true labels, in the first row, and those of each shuffle."""

    statistics: Floats

    def __post_init__(self) -> None:
        self._sorted = np.sort(self.statistics, axis=0)
        self._middle, self._high = np.quantile(self.statistics, [0.5, 0.9], axis=0)
        #: A row for each set of labels, with its extremity in each statistic.
        self._rates = np.column_stack([self._rate(k, x) for k, x in enumerate(self.statistics.T)])
        self._extremities = np.sort(self._rates.max(1))

    def _rate(self, statistic: int, values: Floats) -> Floats:
        """Return minus the rank of each value from the top. Its size breaks ties of rank."""
        rank = len(self._sorted) - np.searchsorted(self._sorted[:, statistic], values)
        middle, high = self._middle[statistic], self._high[statistic]
        size = np.maximum(values - middle, 0) / (high - middle + 1)
        rates: Floats = size / (size + 1) - rank
        return rates

    def _find_share(self, extremities: Floats) -> Floats:
        """Return the share of all sets of labels that are at least as extreme."""
        count = len(self._extremities)
        shares: Floats = (count - np.searchsorted(self._extremities, extremities)) / count
        return shares

    @property
    def shuffles(self) -> int:
        return len(self.statistics) - 1

    @property
    def p_value(self) -> float:
        return float(self._find_share(self._rates[0].max()))

    @property
    def strongest(self) -> int:
        """The statistic in which the true labels are most extreme."""
        return int(self._rates[0].argmax())

    def adjust(self, family: int, scores: Floats) -> Floats:
        """Return the p-value of each of these scores of a family's features."""
        return self._find_share(self._rate(FAMILIES + family, scores))

    def find_threshold(self) -> float:
        """Return the score that a step of length 1 needs in order to be reported."""
        scores = self._sorted[:, FAMILIES]
        return float(scores[self.adjust(0, scores) > LEVEL].max(initial=0))


def shuffle_labels(
    job: ShuffleJob, chance: Chance, fewest: int, most: int, may_give_up: bool = False
) -> NullDistribution:
    """Return the statistics of as many shuffles as are quick, within these bounds.

    If it `may_give_up`, the test ends as soon as a small p-value is out of reach.
    """
    work = job.features.estimate_work(len(job.intervals))
    count = int(np.clip(_WORK / work // 100 * 100 - 1, fewest, most))
    first = _FIRST_SHUFFLES if may_give_up else 0
    rows = [job.reduce(job.summarize(job.dealer.labels))]
    for stage, size in enumerate([first, count - first]):
        rows += chance.branch(stage).draw(_summarize_shuffle, job, size, work, "Shuffling")
        if size and (null := NullDistribution(np.vstack(rows))).p_value > _HOPELESS:
            break
    return null


def _summarize_shuffle(job: ShuffleJob, rng: np.random.Generator) -> Floats:
    return job.reduce(job.summarize(job.dealer.shuffle(rng)))
