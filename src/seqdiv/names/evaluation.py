"""How well a model ranks and how far its probabilities can be trusted, on pairs that are known.

The sources are matched twice: against every candidate, for the share ranked first, and with half
of the targets removed, so that half of the sources have no match, as the default prior expects.
"""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from seqdiv.errors import SeqdivError, counted, shown, warn
from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.names import choice, lists
from seqdiv.names.choice import Choice
from seqdiv.names.given import PairsLike, as_pairs, texts
from seqdiv.names.matching import screened, screening_of
from seqdiv.names.tokens import has_tokens
from seqdiv.results.evaluation import Evaluation, evaluation_of
from seqdiv.runtime.arrays import Bools, Floats, Ints
from seqdiv.runtime.parallel import Workers


def evaluate(
    model: PairHMM | PathLike,
    pairs: PairsLike,
    candidates: Iterable[str] | None = None,
    *,
    seed: int = 0,
    workers: Workers = None,
) -> Evaluation:
    """Match the sources of true pairs against their targets, and against any other `candidates`.

    A source that has several targets counts once, and any of them is right. `seed` chooses the
    half of the targets that is removed.
    """
    table = as_pairs(pairs)
    known = [
        pair
        for pair in zip(table.sources, table.targets, strict=True)
        if all(map(has_tokens, pair))
    ]
    if len(known) < len(table.sources):
        warn(f"left out {counted(len(table.sources) - len(known), 'pair')} with an empty name")
    others = [] if candidates is None else texts(candidates, "candidates")
    listed = list(dict.fromkeys([*others, *(target for _, target in known)]))
    if others and (added := len(listed) - len(set(others))):
        logging.getLogger("seqdiv").info(f"added {counted(added, 'target')} to the candidates")
    alike = lists.first_alike(lists.read(listed)[0])
    truths = _truths(known, listed, alike)
    if len(truths) < 2 or len(set().union(*truths.values())) < 2:
        raise SeqdivError("half of the targets cannot be removed; give two different pairs or more")

    choices = choice.chosen(model, list(truths), listed, ("sources", "targets"))
    is_removed = np.isin(alike, _half(truths.values(), seed))
    is_first, _ = _outcomes(choices, truths, listed, alike, np.ones(len(listed), bool), workers)
    is_right, chances = _outcomes(choices, truths, listed, alike, ~is_removed, workers)
    has_match = np.array([not is_removed[list(own)].all() for own in truths.values()])
    models = dict.fromkeys(shown(each.described) for each in choices)
    distinct = len(np.unique(alike))
    return evaluation_of(is_first, is_right, chances, has_match, distinct, (*models, *table.inputs))


def _truths(known: list[tuple[str, str]], listed: list[str], alike: Ints) -> dict[str, set[int]]:
    """Each distinct source, and the first listings of its targets."""
    first = dict(zip(listed, alike.tolist(), strict=True))
    truths: dict[str, set[int]] = {}
    for source, target in known:
        truths.setdefault(source, set()).add(first[target])
    return truths


def _half(truths: Iterable[set[int]], seed: int) -> list[int]:
    """The targets of a random half of the sources, which go together where a source has several."""
    groups = list(dict.fromkeys(map(frozenset, truths)))
    order = np.random.default_rng(seed).permutation(len(groups))
    return [target for k in order[: len(groups) // 2] for target in groups[k]]


def _outcomes(
    choices: list[Choice],
    truths: dict[str, set[int]],
    listed: Sequence[str],
    alike: Ints,
    is_kept: Bools,
    workers: Workers,
) -> tuple[Bools, Floats]:
    """For each source, whether its best kept candidate is right, and that one's probability."""
    kept, wanted = np.flatnonzero(is_kept), list(truths.values())
    is_right, chances = np.zeros(len(truths), bool), np.zeros(len(truths))
    narrowed = [c._replace(candidates=np.flatnonzero(np.isin(kept, c.candidates))) for c in choices]
    narrowed = [each for each in narrowed if len(each.candidates)]
    if not narrowed:
        return is_right, chances
    screening = screening_of(narrowed, list(truths), [listed[j] for j in kept.tolist()])
    for hits, _ in screened(screening, len(truths), 1, workers):
        found = zip(hits.query.tolist(), alike[kept[hits.candidate]].tolist(), strict=True)
        is_right[hits.query] = [name in wanted[query] for query, name in found]
        chances[hits.query] = hits.probability
    return is_right, chances
