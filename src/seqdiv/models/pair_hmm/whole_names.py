"""Hold what a pair HMM knows of whole tokens and whole names, beyond their letters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True)
class SpellingWeights:
    """These turn a model's log-odds into the terms of `pair/linkage/scoring.py`.

    The defaults are for a model with too few pairs to fit its own.
    """

    scale: float = 0.6  # on the log-odds of two tokens
    offset: float = 0.0
    likeness: float = 0.0  # for each nat of their information, what strangers' tokens may share
    log_spellings: float = 14.0  # of the number of tokens among which one has a look-alike
    fit: float = 0.65  # the share of their information that a true pair's log-odds usually reach
    spread: float = 4.0  # the nats by which they usually stray from that

    @property
    def are_valid(self) -> bool:
        """Tell whether every weight lies in its allowed range."""
        sizes = self.likeness, self.log_spellings, abs(self.offset), abs(self.fit)
        return (
            0 < self.scale < 100
            and 0 < self.spread < 100
            and all(0 <= size < 100 for size in sizes)
        )


@dataclass(frozen=True)
class TokenMemory:
    """This holds what is remembered of the whole tokens of the training names."""

    #: For a source token, the target tokens that it was paired with and that letters explain badly.
    partners: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: For each side, the share of the full names that hold each common token.
    shares: tuple[Mapping[str, float], Mapping[str, float]] = ({}, {})
    #: For each side, characters that the other spells as a syllable, as Pinyin does 毛.
    syllables: tuple[Mapping[str, str], Mapping[str, str]] = ({}, {})

    def spell_syllables(self, side: int, token: str) -> str | None:
        """Return a token's syllables joined up, or None unless each of its characters has one.

        `side` is 0 for the source and 1 for the target.
        """
        syllables = self.syllables[side]
        if token[:1] not in syllables:
            return None
        try:
            return "".join([syllables[character] for character in token])
        except KeyError:
            return None

    @cached_property
    def every_syllable(self) -> frozenset[str]:
        """These are the syllables of both sides."""
        return frozenset(syllable for side in self.syllables for syllable in side.values())

    def has_pair(self, source: str, target: str) -> bool:
        """Tell whether two tokens are remembered partners, or one spells the other's syllables."""
        is_spelled = (
            self.spell_syllables(0, source) == target or self.spell_syllables(1, target) == source
        )
        return is_spelled or target in self.partners.get(source, ())

    @property
    def pairs(self) -> int:
        """This is the number of remembered pairs of tokens."""
        return sum(map(len, self.partners.values()))

    def swap_sides(self) -> "TokenMemory":
        """Return the memory with the source and the target exchanged."""
        partners: dict[str, tuple[str, ...]] = {}
        for source, targets in self.partners.items():
            for target in targets:
                partners[target] = (*partners.get(target, ()), source)
        return TokenMemory(partners, self.shares[::-1], self.syllables[::-1])
