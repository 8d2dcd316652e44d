"""What is known of tokens whatever the model: their classes, equivalents and frequencies.

Every token here is folded. A phrase, such as `joint stock company`, is read as one token, and is
known by its words joined without spaces. The class of single letters, such as H.E., is listed with
full stops between them, since He is a name.
"""

import lzma
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache, cached_property

import msgspec
import numpy as np

from seqdiv.formats import pretrained
from seqdiv.pair.text import tokens
from seqdiv.pair.text.folding import fold
from seqdiv.pair.text.roles import WordClass
from seqdiv.runtime.arrays import Ints


class Relation(IntEnum):
    """How two tokens are related apart from what a pair HMM makes of them, the weakest first."""

    NONE = 0
    TWO_EDITS = 1  # a letter left out and another put in
    ONE_EDIT = 2  # a letter left out, put in or replaced
    SWAP = 3  # two neighbouring letters exchanged
    AKIN = 4  # Jeffrey and Geoffrey, which another script spells alike
    NICKNAME = 5  # Tom and Thomas
    VARIANT = 6  # Yevgeny and Евгений
    EQUIVALENT = 7  # Ltd and Limited
    EQUAL = 8


class SavedDictionary(msgspec.Struct):
    """The file of a dictionary. A group is a string of tokens with spaces between them."""

    classes: dict[str, list[str]]  # by the name of a `WordClass`
    phrases: list[str]
    groups: dict[str, list[str]]  # by the name of a `Relation`
    shares: dict[str, float]


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Lists of words, and the groups in which any two tokens have a known relation."""

    classes: Mapping[str, int] = field(default_factory=dict)
    phrases: frozenset[tuple[str, ...]] = frozenset()
    groups: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # those that hold a token
    relations: Ints = field(default_factory=lambda: np.empty(0, np.int8))  # within each group
    shares: Mapping[str, float] = field(default_factory=dict)  # of names that hold a common token

    @classmethod
    def of(cls, saved: SavedDictionary) -> "Dictionary":
        """Return the dictionary that a file holds."""
        classes = {
            word: int(WordClass[name.upper()])
            for name, words in saved.classes.items()
            for word in words
        }
        phrases = frozenset(tuple(phrase.split()) for phrase in saved.phrases)
        dictionary = cls(classes=classes, phrases=phrases, shares=saved.shares)
        for name, groups in saved.groups.items():
            dictionary = dictionary._add_groups(map(str.split, groups), Relation[name.upper()])
        return dictionary

    def classify(self, normal: str) -> int | None:
        """Return the `WordClass` that is listed for a normal token, if any."""
        return self.classes.get(".".join(map(fold, normal.removesuffix(".").split("."))))

    def add_equivalents(self, rows: Iterable[Sequence[str]]) -> "Dictionary":
        """Return a dictionary in which the words or phrases of each row, as typed, also agree."""
        groups = [[fold_phrase(cell) for cell in row] for row in rows]
        phrases = {phrase for group in groups for phrase in group if len(phrase) > 1}
        joined = [["".join(phrase) for phrase in group] for group in groups]
        return replace(
            self._add_groups(joined, Relation.EQUIVALENT), phrases=self.phrases | phrases
        )

    def _add_groups(self, added: Iterable[Sequence[str]], relation: Relation) -> "Dictionary":
        """Return a dictionary with more groups, whose tokens have this relation."""
        groups, count = dict(self.groups), len(self.relations)
        for group in added:
            own = (count,)
            for token in group:
                groups[token] = groups[token] + own if token in groups else own
            count += 1
        relations = np.append(
            self.relations, np.full(count - len(self.relations), relation, np.int8)
        )
        return replace(self, groups=groups, relations=relations)

    @cached_property
    def longest_phrases(self) -> dict[tuple[str, ...], int]:
        """The most words of any phrase, for each two words that begin one."""
        return {phrase[:2]: len(phrase) for phrase in sorted(self.phrases, key=len)}


def fold_phrase(text: str) -> tuple[str, ...]:
    """Return the folded form of each token of a text as it was typed."""
    return tuple(fold_token(tokens.normalize_token(own.text)) for own in tokens.split_name(text))


def join_phrase(words: Sequence[str]) -> str:
    """Return the words of a phrase as one token. Single letters get full stops between them."""
    return ("." if max(map(len, words)) == 1 else "").join(words)


def fold_token(normal: str) -> str:
    """Return the folded form of a normal token. That of a number in digits is its value."""
    if normal[:1].isdecimal():
        return tokens.parse_number(normal) or fold(normal)
    return fold(normal)


@cache
def load_dictionary() -> Dictionary:
    """Return the dictionary that comes with the package."""
    text = lzma.decompress(pretrained.DICTIONARY.read_bytes())
    return Dictionary.of(msgspec.json.decode(text, type=SavedDictionary))
