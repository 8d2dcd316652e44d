"""Finding which tokens of the training names belong together, and which a model should remember."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.whole_names import TokenMemory
from seqdiv.pair.hmm import lattice
from seqdiv.pair.linkage import evidence
from seqdiv.pair.linkage.comparison import (
    PLAUSIBLE,
    REMEMBERED_DOUBT,
    WORTH_REMEMBERING,
    TokenComparison,
)
from seqdiv.pair.text import tokens

#: A pair that was seen once is remembered only if it is plausible, which takes more among noise.
_PLAUSIBLE_IN_NOISE = 3.0
#: A pair is remembered only if it makes up this share of its rarer token's pairs.
_USUAL = 0.1
#: A token is common if this many full names hold it.
_COMMON = 3
_NAMES_PER_BATCH = 20_000


class TokenLink(NamedTuple):
    """A normal token of a source name with its partner. Either may be several tokens joined."""

    source: str
    target: str
    is_sure: bool  # whether it was given alone, or its letters agree


def list_normal_segmentations(name: str) -> list[list[str]]:
    """Return a name's segmentations as normal tokens, in the order that `tokenize_names` gives."""
    return [tokens.normalize_tokens(own) for own in tokens.list_segmentations(name)]


def link_tokens(model: PairHMM, pairs: Sequence[tuple[str, str]]) -> list[list[TokenLink]]:
    """Return for each pair of full names the tokens that the model links, but for abbreviations."""
    linked: list[list[TokenLink]] = []
    for lo in range(0, len(pairs), _NAMES_PER_BATCH):
        batch = pairs[lo : lo + _NAMES_PER_BATCH]
        comparison = TokenComparison.of(model, *zip(*batch, strict=True))
        every = np.arange(len(batch))
        best = evidence.best_pairings(comparison, every, every)
        for k, (source, target) in enumerate(batch):
            (left, right), links = best.of(k)
            ours, theirs = (
                list_normal_segmentations(source)[left],
                list_normal_segmentations(target)[right],
            )
            spans = [(ours[link.rows], theirs[link.columns], link.odds > 0) for link in links]
            spelled = (TokenLink("".join(a), "".join(b), is_sure) for a, b, is_sure in spans)
            linked.append([link for link in spelled if all(map(_is_word, link[:2]))])
    return linked


def _is_word(token: str) -> bool:
    """Tell whether a normal token is neither shortened, nor an initial, nor a number in digits."""
    return not ("." in token or tokens.is_initial(token) or token[:1].isdigit())


def build_memory(
    model: PairHMM, links: Iterable[TokenLink], names: Sequence[tuple[str, str]], noisy: bool
) -> TokenMemory:
    """Return what a model should remember: pairs of whole tokens, and how common tokens are.

    A pair among the `links` is remembered if its letters alone would score it too low, if it is a
    usual pairing of its tokens, and if it is repeated or plausible. With `noisy` it takes more to
    be plausible. The frequencies of tokens are those in the full `names`.
    """
    counts = Counter((link.source, link.target) for link in links if link.source != link.target)
    shares = (
        find_common_tokens([name for name, _ in names]),
        find_common_tokens([name for _, name in names]),
    )
    if not counts:
        return TokenMemory({}, shares)
    sources, targets = (list(side) for side in zip(*counts, strict=True))
    codes = model.source.encode(sources), model.target.encode(targets)
    null_log_probs = np.array(
        [model.null_log_probs(side, strings) for side, strings in enumerate(codes)]
    )
    odds = lattice.score_pairs(lattice.EditWeights.of(model.edits), *codes) - null_log_probs.sum(
        axis=0
    )
    is_worth = -null_log_probs.max(axis=0) - REMEMBERED_DOUBT > odds + WORTH_REMEMBERING

    of_source, of_target = Counter[str](), Counter[str]()
    for (source, target), count in counts.items():
        of_source[source] += count
        of_target[target] += count
    partners: dict[str, tuple[str, ...]] = {}
    plausible = _PLAUSIBLE_IN_NOISE if noisy else PLAUSIBLE
    for k in np.flatnonzero(is_worth):
        source, target = sources[k], targets[k]
        count, rarer = counts[source, target], min(of_source[source], of_target[target])
        if count >= _USUAL * rarer and (count > 1 or odds[k] > plausible):
            partners[source] = (*partners.get(source, ()), target)
    return TokenMemory(dict(sorted(partners.items())), shares)


def find_common_tokens(names: Sequence[str]) -> dict[str, float]:
    """Return each common token with the share of names that hold it, not counting one of them."""
    counts = Counter(
        token
        for name in names
        for token in {t for own in list_normal_segmentations(name) for t in own}
    )
    common = ((token, count) for token, count in sorted(counts.items()) if count >= _COMMON)
    return {token: float(f"{(count - 1) / len(names):.3g}") for token, count in common}
