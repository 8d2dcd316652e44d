"""Which pairs of a noisy list are true ones, and what share of the list they are."""

import math
from dataclasses import replace
from typing import Unpack

import numpy as np

from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.whole_names import TokenMemory
from seqdiv.pair.inputs import PairOptions, PairsLike, as_pair_model, as_pairs
from seqdiv.pair.linkage.comparison import Comparer
from seqdiv.pair.linkage.pairs import weigh_pairs
from seqdiv.pair.text.dictionary import Dictionary
from seqdiv.pair.text.files import NamePairs
from seqdiv.runtime.arrays import Floats

#: The share of true pairs stays this far from 0 and 1.
_LEAST_SHARE = 1e-6


def true_chances(
    model: PairHMM | PathLike, pairs: PairsLike, **reading: Unpack[PairOptions]
) -> Floats:
    """Return an array with the probability that each pair is a true one, judged by its letters.

    The prior is the share of true pairs that `noisy` training found, or else one half.

    Args:
        model: a pair model, its path, or a ready model such as "en-ru".
        pairs: the path of a table of two columns, a DataFrame, or (source, target) tuples.
        **reading: how to read a file of pairs; see `PairOptions`.

    Example:
        >>> import seqdiv
        >>> pairs = [("Chekhov", "Чехов"), ("Chekhov", "Эдисон")]
        >>> seqdiv.pair.true_chances("en-ru", pairs).round(1).tolist()
        [1.0, 0.0]
    """
    trained = as_pair_model(model)
    return _compute_posteriors(
        compute_name_odds(trained, as_pairs(pairs, reading)), trained.training.true_share or 0.5
    )


def estimate_true_share(odds: Floats) -> float:
    """Return the share of true pairs among pairs with these log-odds, in nats.

    The likeliest share is the one that equals the mean of the posteriors. The log-likelihood is
    concave, and its slope has the sign of their difference, so there is at most one such share.
    """
    from scipy.optimize import brentq  # which is slow to import

    def compute_excess(share: float) -> float:
        return float(_compute_posteriors(odds, share).mean()) - share

    low, high = _LEAST_SHARE, 1 - _LEAST_SHARE
    if compute_excess(high) >= 0:
        return high
    return low if compute_excess(low) <= 0 else float(brentq(compute_excess, low, high))


def _compute_posteriors(odds: Floats, share: float) -> Floats:
    """Return the probability that each pair is true, from its log-`odds` and the prior `share`."""
    chances: Floats = np.exp(-np.logaddexp(0, math.log((1 - share) / share) - odds))
    return chances


def compute_name_odds(model: PairHMM, table: NamePairs) -> Floats:
    """Return the log-odds of each pair of names, in nats, by their letters alone.

    The model's memory of whole tokens is left out, since it holds some wrong pairs too.
    """
    comparer = Comparer(replace(model, memory=TokenMemory()))
    batches = weigh_pairs(comparer, table.sources, table.targets, Dictionary())
    return np.concatenate([evidence.scores.log_odds for evidence in batches])
