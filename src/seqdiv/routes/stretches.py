"""Q against P at each position of some strings, for models of words or characters.

Each Q reads the events that P reads, and is asked about P's events alone. What it gives to any
others is lost to it, as in the divergence between strings.
"""

from collections.abc import Sequence

import numpy as np

from seqdiv.models.machine import UNKNOWN
from seqdiv.models.positions import Divergences
from seqdiv.models.strings import Strings, blocks, positions
from seqdiv.routes.along import Stretch
from seqdiv.routes.estimates.local import Reader
from seqdiv.runtime.arrays import EPS, Floats, Ints, row_of

#: Predictions are made this many numbers at a time, which stay in the cache.
_NUMBERS = 1 << 16
#: Log-probabilities that are this close are a tie.
_TIE = 64 * EPS


def stretch_of(readers: Sequence[Reader], lines: Ints, strings: Strings) -> Stretch:
    """`readers` are P's and each Q's. A string counts up to the first event that P rules out."""
    first, taken = positions(strings)
    found, done = [Divergences.empty(len(taken)) for _ in readers[1:]], 0
    size = max(1, _NUMBERS // len(readers[0].events))
    for part in blocks(strings, max(reader.width for reader in readers)):
        of_p, *of_qs = (reader.follow(part, None, 0)[1] for reader in readers)
        count = len(part.events) + len(part.lengths)
        for lo in range(0, count, size):
            hi = min(lo + size, count)
            log_p, rows = of_p(lo, hi), slice(done + lo, done + hi)
            for whole, of_q in zip(found, of_qs, strict=True):
                whole.put(rows, _divergences(log_p, of_q(lo, hi), taken[rows]))
        done += count
    is_kept = ~np.isnan(found[0].kl)
    if readers[0].model.is_process:
        is_kept[first[1:] - 1] = False  # nothing follows the last symbol
    kept = np.flatnonzero(is_kept)
    return Stretch(lines, row_of(first)[kept], taken[kept], [each.picked(kept) for each in found])


def _divergences(log_p: Floats, log_q: Floats, taken: Ints) -> Divergences:
    p, is_possible, rows = np.exp(log_p), log_p > -np.inf, np.arange(len(taken))
    log_ratio = np.subtract(log_p, log_q, out=np.zeros_like(p), where=is_possible)
    kl = np.vecdot(p, np.where(np.isinf(log_ratio), 0.0, log_ratio)).clip(min=0)
    kl[np.isinf(log_ratio).any(axis=1)] = np.inf
    kl[~is_possible.any(axis=1)] = np.nan
    entropy = -np.vecdot(p, np.where(is_possible, log_p, 0.0))
    ours, theirs = (np.where(taken == UNKNOWN, -np.inf, x[rows, taken]) for x in (log_p, log_q))
    return Divergences(kl, entropy, ours, theirs, *_likeliest(log_p, log_q))


def _likeliest(log_p: Floats, log_q: Floats) -> tuple[Ints, Ints]:
    """Among ties, an event that is likeliest in both."""
    in_p, in_q = (logs >= logs.max(axis=1, keepdims=True) - _TIE for logs in (log_p, log_q))
    in_both = in_p & in_q & (log_q > -np.inf)
    agree, shared = in_both.any(axis=1), in_both.argmax(axis=1)
    q_top = np.where(agree, shared, in_q.argmax(axis=1))
    q_top[log_q.max(axis=1) == -np.inf] = UNKNOWN
    return np.where(agree, shared, in_p.argmax(axis=1)), q_top
