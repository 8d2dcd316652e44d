"""P-values that allow for the many steps, and for the many ways in which a change could show.

Each family of features gives two statistics: the sum of its scores, which shows many small changes,
and the largest, which shows one. All eight are computed for the true labels and for each shuffle.
The *extremity* of a set of labels is the best rank that it has in any statistic, and the p-value is
the share of all the sets that are as extreme (Tippett's combination). A step's p-value is the share
that are as extreme as its own score would make them (Westfall and Young's maximum).

Each shuffle of a large log would take a pass over all its steps. So a few passes are made, with the
counts kept apart for a dozen parts of the units. Taking each part from a pass chosen at random then
gives a new shuffle for the cost of a dozen additions of counts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seqdiv.results.comparison import LEVEL
from seqdiv.runtime.arrays import Floats, Ints
from seqdiv.twosample.residuals import FAMILIES, Features
from seqdiv.twosample.shuffles import Dealer, RandomWork
from seqdiv.twosample.steps import MOST_LABELS

#: The simple operations that the shuffles of one test may take together.
_WORK = 2e9
#: A test that may give up does so after this many shuffles, if its p-value is this large by then.
_FIRST_SHUFFLES, _HOPELESS = 100, 0.15
#: The parts of a large log, the shuffles that are spliced, and the most counts that those may have.
_PARTS, _SPLICED, _MOST_PIECES = 12, 16, 40_000_000


class ShuffleJob(NamedTuple):
    """What to compute for each set of labels."""

    features: Features
    dealer: Dealer
    intervals: Ints  # a row for each run of groups that is set against all other cases
    reduce: Callable[[Floats], Floats]  # from each interval's statistics to those of the test
    pieces: Sequence[Floats] = ()  # the counts of some shuffles, with each part of the units apart

    def count_observed(self) -> Floats:
        """Return the counts of the true labels."""
        return self.features.count(self.dealer.labels)

    def count_shuffled(self, rng: np.random.Generator) -> Floats:
        """Return the counts of a shuffle, which is new or else spliced from the pieces."""
        if not self.pieces:
            return self.features.count(self.dealer.shuffle(rng))
        counts = np.zeros(self.pieces[0].shape[1:], np.float32)
        for part, shuffle in enumerate(rng.integers(len(self.pieces), size=_PARTS)):
            counts += self.pieces[shuffle][part]
        return counts.astype(np.float64)

    def summarize(self, counts: Floats) -> Floats:
        """Return the eight statistics of each interval."""
        found = self.features.summarize(counts, self.intervals)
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
    job: ShuffleJob, chance: RandomWork, fewest: int, most: int, may_give_up: bool = False
) -> NullDistribution:
    """Return the statistics of as many shuffles as are quick, within these bounds.

    If it `may_give_up`, the test ends as soon as a small p-value is out of reach.
    """
    counting, size = job.features.counting_work, _PARTS * job.features.groups * job.features.cells
    is_large = counting * most > _WORK * 4 and counting > 4 * size
    if is_large and size * _SPLICED <= _MOST_PIECES and _PARTS * job.features.groups <= MOST_LABELS:
        pieces = chance.branch(2).draw(_count_by_part, job, _SPLICED, counting, "Shuffling")
        job, counting = job._replace(pieces=[each for rows in pieces for each in rows]), size
    work = counting + job.features.estimate_scoring_work(len(job.intervals))
    count = int(np.clip(_WORK / work // 100 * 100 - 1, fewest, most))
    first = _FIRST_SHUFFLES if may_give_up else 0
    rows = [job.reduce(job.summarize(job.count_observed()))]
    for stage, draws in enumerate([first, count - first]):
        rows += chance.branch(stage).draw(_summarize_shuffle, job, draws, work, "Shuffling")
        if draws and (null := NullDistribution(np.vstack(rows))).p_value > _HOPELESS:
            break
    return null


def _summarize_shuffle(job: ShuffleJob, rng: np.random.Generator) -> Floats:
    return job.reduce(job.summarize(job.count_shuffled(rng)))


def _count_by_part(job: ShuffleJob, rng: np.random.Generator) -> Any:
    """Return the counts of a shuffle for each part of the units."""
    groups = job.features.groups
    labels = job.dealer.unit_of_case % _PARTS * groups + job.dealer.shuffle(rng)
    return (
        job.features.count(labels, _PARTS * groups).reshape(_PARTS, groups, -1).astype(np.float32)
    )
