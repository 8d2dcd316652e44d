"""What a pair HMM is trained on, and the part of it that is held out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqdiv.pair.text import tokens
from seqdiv.pair.text.segmentation import split_words
from seqdiv.pair.training.known_tokens import TokenLink

TokenPairs = list[tuple[str, str]]

#: A tenth is held out, up to the most, and nothing if that is fewer than the fewest.
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 20, 2000
#: With so many held-out pairs that were given as single tokens, the calibration uses only those.
_ENOUGH_SINGLES = 100


class HeldOutSplit(NamedTuple):
    """A training set, divided into the pairs that are held out and those that are kept.

    No held-out source is among the kept ones.
    """

    held_tokens: TokenPairs
    kept_tokens: TokenPairs
    held_singles: TokenPairs  # the pairs to calibrate single tokens on
    kept_singles: TokenPairs


@dataclass(frozen=True)
class TrainingSet:
    """The pairs to train on, sorted into single tokens and longer names."""

    singles: TokenPairs  # the pairs of one token each, normal
    names: TokenPairs  # the other pairs, as typed
    links: list[list[TokenLink]] = field(default_factory=list)  # the links within each of `names`

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> "TrainingSet":
        """Sort pairs of names by whether both are one token. No tokens are linked yet."""
        singles, names = [], []
        for pair in pairs:
            source, target = map(_split_and_normalize, pair)
            if len(source) == len(target) == 1:
                singles.append((source[0], target[0]))
            else:
                names.append(pair)
        return cls(singles, names)

    @cached_property
    def full_names(self) -> TokenPairs:
        """The distinct pairs with a name of several words. A hyphenated token is one word."""
        names = dict.fromkeys(self.names)
        return [pair for pair in names if any(len(split_words(n)) > 1 for n in pair)]

    def pair_all_tokens(self) -> TokenPairs:
        """Return each token of each longer name paired with each token of that name's partner."""
        split = (map(_split_and_normalize, pair) for pair in self.names)
        return [(a, b) for source, target in split for a in source for b in target]

    def list_links(self) -> Iterator[TokenLink]:
        """Yield the pairs of single tokens as links, and then the links within longer names."""
        yield from (TokenLink(*pair, is_sure=True) for pair in self.singles)
        for links in self.links:
            yield from links

    def collect_token_pairs(self) -> TokenPairs:
        """Return the pairs of tokens from which the letters are learned.

        They are the single tokens and the sure links within longer names, each link once however
        common. If there are none, all links serve, or failing that all pairings of tokens.
        """
        linked = [link for links in self.links for link in links]
        sure = [link for link in linked if link.is_sure]
        given = set(self.singles)
        found = dict.fromkeys(link[:2] for link in (sure if sure or given else linked))
        return (
            self.singles + [pair for pair in found if pair not in given] or self.pair_all_tokens()
        )

    def split(self) -> HeldOutSplit:
        """Hold out about a tenth of the source tokens.

        Pairs with one source stay together, and a token that several names have is never held out.
        """
        in_names = Counter(link.source for links in self.links for link in links)
        pairs = self.collect_token_pairs()
        sources = list(dict.fromkeys(source for source, _ in pairs))
        held = {source for source in _draw_tenth(sources) if in_names[source] < 2}
        # Tokens from full names are those whose letters agree, so they would flatter a calibration.
        has_enough = sum(source in held for source, _ in self.singles) >= _ENOUGH_SINGLES
        singles = self.singles if has_enough else pairs
        return HeldOutSplit(
            held_singles=[pair for pair in singles if pair[0] in held],
            kept_singles=[pair for pair in singles if pair[0] not in held],
            held_tokens=[pair for pair in pairs if pair[0] in held],
            kept_tokens=[pair for pair in pairs if pair[0] not in held],
        )


def _split_and_normalize(name: str) -> list[str]:
    """Return the normal tokens of a name's first segmentation, without their full stops."""
    return [
        tokens.normalize_spelling(own.text.removesuffix(".")) for own in tokens.split_name(name)
    ]


def _draw_tenth(tokens: Sequence[str]) -> list[str]:
    """Return a repeatable random tenth of the tokens, or none if that is too few."""
    count = min(len(tokens) // 10, _MOST_HELD_OUT)
    order = np.random.default_rng(0).permutation(len(tokens))
    return [tokens[i] for i in order[:count]] if count >= _FEWEST_HELD_OUT else []
