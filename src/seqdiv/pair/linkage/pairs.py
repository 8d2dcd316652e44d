"""Weighing pairs of names, each as a query against a list of one."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.pair.linkage.choice import Choice, choose_models
from seqdiv.pair.linkage.comparison import Comparer, TokenComparison
from seqdiv.pair.linkage.links import NameComparison
from seqdiv.pair.linkage.listing import group_by_script
from seqdiv.pair.linkage.pairing import pair_names
from seqdiv.pair.linkage.relations import TokenKeys
from seqdiv.pair.linkage.scoring import Scorer
from seqdiv.pair.linkage.screening import Evidence
from seqdiv.pair.linkage.search import Found
from seqdiv.pair.linkage.weights import load_weights
from seqdiv.pair.text.dictionary import Dictionary
from seqdiv.pair.text.lists import tokenize_names
from seqdiv.runtime.arrays import Ints

PAIR_ROLES = "sources", "targets"
_PAIRS_PER_BATCH = 5000


def weigh_pairs(
    comparer: Comparer, sources: Sequence[str], targets: Sequence[str], dictionary: Dictionary
) -> Iterator[Evidence]:
    """Yield the evidence for each source with the target beside it, a batch at a time."""
    scorer = Scorer(comparer.model.spelling_weights, load_weights())
    for lo in range(0, len(sources), _PAIRS_PER_BATCH):
        sides = [
            tokenize_names(own[lo : lo + _PAIRS_PER_BATCH], dictionary)
            for own in (sources, targets)
        ]
        ours, theirs = (comparer.encode(side, TokenKeys(own[1])) for side, own in enumerate(sides))
        comparison = NameComparison.without_list(
            TokenComparison(comparer, ours, theirs), sides[0][0], sides[1][0]
        )
        every = np.arange(len(comparison.sources.name_sizes))
        pairings = pair_names(comparison, scorer, every, every)
        found = Found(every, every, np.zeros(len(every), bool), pairings, comparison)
        yield Evidence(found, scorer.score_names(pairings))


def choose_for_pairs(
    given: PairHMM | None, sources: Sequence[str], targets: Sequence[str]
) -> Iterator[tuple[Choice, Ints]]:
    """Yield each model that is needed, with the pairs that it compares, whose names have tokens."""
    of_targets = group_by_script(targets)
    for ours, these in group_by_script(sources).items():
        for theirs, those in of_targets.items():
            if len(both := np.intersect1d(these, those)):
                for choice in choose_models(
                    given, (sources, targets), ({ours: both}, {theirs: both}), PAIR_ROLES
                ):
                    if len(own := np.intersect1d(choice.queries, choice.candidates)):
                        yield choice, own
