"""Finding which tokens of the training names belong together, and which a model should remember."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.whole_names import TokenMemory
from seqdiv.pair.hmm import lattice
from seqdiv.pair.linkage.comparison import REMEMBERED_DOUBT, Comparer
from seqdiv.pair.linkage.pairs import weigh_pairs
from seqdiv.pair.linkage.search import Found
from seqdiv.pair.text import tokens
from seqdiv.pair.text.dictionary import Dictionary, fold_token, load_dictionary
from seqdiv.pair.text.lists import tokenize_names
from seqdiv.runtime.arrays import Bools

#: A pair that was seen once is remembered only with such log-odds, which are higher among noise.
_PLAUSIBLE, _PLAUSIBLE_IN_NOISE = -3.0, 3.0
#: A pair is remembered only if that raises its log-odds by this much.
_WORTH_REMEMBERING = 1.0
#: A pair is remembered only if it makes up this share of its rarer token's pairs.
_USUAL = 0.1
#: A token is common if this many full names hold it.
_COMMON = 3


class TokenLink(NamedTuple):
    """A normal token of a source name with its partner. Either may be several tokens joined."""

    source: str
    target: str
    is_sure: bool  # whether it was given alone, or its letters agree


def list_token_sets(names: Sequence[str]) -> Iterator[set[str]]:
    """Yield for each name the normal tokens of all its segmentations."""
    if names:
        tokenized, vocabulary = tokenize_names(names, Dictionary())
        for own in np.split(tokenized.token, tokenized.first[tokenized.segmentations[1:-1]]):
            yield {vocabulary.normal[token] for token in own.tolist()}


def link_tokens(model: PairHMM, pairs: Sequence[tuple[str, str]]) -> list[list[TokenLink]]:
    """Return for each pair of full names the tokens that the model links, but for abbreviations."""
    linked: list[list[TokenLink]] = []
    sources, targets = zip(*pairs, strict=True)
    for found, _ in weigh_pairs(Comparer(model), sources, targets, Dictionary()):
        links, batch = found.pairings.links, [list[TokenLink]() for _ in found.query]
        spelled = _spell_links(found, 0), _spell_links(found, 1)
        for pair, odds, *both in zip(
            links.pair.tolist(), links.features.odds.tolist(), *spelled, strict=True
        ):
            if all(map(_is_word, both)):
                batch[pair].append(TokenLink(both[0], both[1], is_sure=odds > 0))
        linked += batch
    return linked


def _spell_links(found: Found, side: int) -> Iterator[str]:
    """Yield the source (0) or target (1) tokens of each link, joined and in their normal form."""
    (names, encoded), links = found.comparison.sides[side], found.pairings.links
    place, width = (links.column, links.columns) if side else (links.row, links.rows)
    starts = (
        names.first[(found.pairings.right if side else found.pairings.left)[links.pair]] + place
    )
    normal, token = encoded.keys.vocabulary.normal, names.token.tolist()
    for start, count, turn in zip(
        starts.tolist(), width.tolist(), links.turn.tolist(), strict=True
    ):
        yield "".join([normal[token[start + (k + turn) % count]] for k in range(count)])


def _is_word(token: str) -> bool:
    """Tell whether a normal token is neither shortened, nor an initial, nor a number in digits."""
    return not ("." in token or tokens.is_initial(token) or token[:1].isdigit())


def build_memory(
    model: PairHMM, links: Iterable[TokenLink], names: Sequence[tuple[str, str]], noisy: bool
) -> TokenMemory:
    """Return what a model should remember: pairs of whole tokens, and how common tokens are.

    A pair among the `links` is remembered if its letters alone would score it too low, or if both
    tokens are common, which would make them look like two names. It must be a usual pairing of its
    tokens, and be repeated or plausible. With `noisy` it takes more to be plausible. The
    frequencies of tokens are those in the full `names`.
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
    is_worth = -null_log_probs.max(axis=0) - REMEMBERED_DOUBT > odds + _WORTH_REMEMBERING
    is_worth |= _are_common(sources, shares[0]) & _are_common(targets, shares[1])

    of_source, of_target = Counter[str](), Counter[str]()
    for (source, target), count in counts.items():
        of_source[source] += count
        of_target[target] += count
    partners: dict[str, tuple[str, ...]] = {}
    plausible = _PLAUSIBLE_IN_NOISE if noisy else _PLAUSIBLE
    for k in np.flatnonzero(is_worth):
        source, target = sources[k], targets[k]
        count, rarer = counts[source, target], min(of_source[source], of_target[target])
        if count >= _USUAL * rarer and (count > 1 or odds[k] > plausible):
            partners[source] = (*partners.get(source, ()), target)
    return TokenMemory(dict(sorted(partners.items())), shares)


def _are_common(normals: list[str], counted: dict[str, float]) -> Bools:
    """Tell for each token whether it was `counted` as common, or the dictionary says that it is."""
    listed = load_dictionary().shares
    return np.array([own in counted or fold_token(own) in listed for own in normals])


def find_common_tokens(names: Sequence[str]) -> dict[str, float]:
    """Return each common token with the share of names that hold it, not counting one of them."""
    counts = Counter(token for own in list_token_sets(names) for token in own)
    common = ((token, count) for token, count in sorted(counts.items()) if count >= _COMMON)
    return {token: float(f"{(count - 1) / len(names):.3g}") for token, count in common}
