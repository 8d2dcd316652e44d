"""Comparing Chinese names by their syllables, each of which stands for one character.

Pinyin leaves no room for other spellings, so Weimin is not Weiming, however alike they look. The
same syllable in Wade-Giles is no other one: Chang may be Zhang. Hong Kong spells the same
characters as Cantonese speaks them, so 陳 is both Chen and Chan.
"""

import re
from collections.abc import Iterator
from enum import IntFlag
from functools import cache
from itertools import chain, product

from seqdiv.formats import pretrained
from seqdiv.models.pair_hmm.whole_names import TokenMemory
from seqdiv.pair.text.folding import load_han_variants, romanize

#: A Chinese name has at most this many syllables. Longer ones are foreign names, spelled by ear.
MOST_SYLLABLES = 3
#: The letters in the longest syllable.
_LONGEST = 6
#: From Pinyin to Wade-Giles as passports have it, without apostrophes. The rules apply in order.
_WADE_GILES = {
    "^(zh|ch|sh|r)i$": r"\1ih",
    "^[zc]i$": "tZu",  # in capitals, which the later rules leave alone
    "^si$": "sZu",
    "^([gkh])e$": r"\1o",
    "^([gk])ui$": r"\1uei",
    "^(zh|ch|[dtnlrzcs])uo$": r"\1o",
    "(?<=[iy])an$": "en",
    "(?<=[iuy])e$": "eh",
    "ong$": "ung",
    "^you$": "yu",
    "^yi$": "i",
    "^er$": "erh",
    "^(zh|j|q)": "ch",
    "^(z|c(?!h))": "ts",
    "^x": "hs",
    "^r": "j",
    "^b": "p",
    "^d": "t",
    "^g": "k",
}


class System(IntFlag):
    """The ways of spelling Chinese characters in Latin letters."""

    PINYIN, WADE_GILES, CANTONESE = 1, 2, 4


@cache
def to_wade_giles(syllable: str) -> str:
    """Return a Pinyin syllable as passports write it in Wade-Giles: "chang" for "zhang"."""
    for pattern, replacement in _WADE_GILES.items():
        syllable = re.sub(pattern, replacement, syllable)
    return syllable.lower()


@cache
def load_cantonese() -> dict[str, list[str]]:
    """Return Hong Kong's spellings of each character, in its simplified and its older forms."""
    rows = map(str.split, pretrained.HAN_CANTONESE.read_text("utf-8").splitlines())
    table = {character: spellings for characters, *spellings in rows for character in characters}
    return table | {old: table[new] for old, new in load_han_variants().items() if new in table}


def spell_characters(memory: TokenMemory, side: int, token: str) -> list[str]:
    """Return a token's spellings in every system, or none unless it is in characters."""
    return list(dict.fromkeys(chain(*_spell_by_system(memory, side, token).values())))


def find_systems(memory: TokenMemory, source: str, target: str) -> System:
    """Return the systems in which a token that might be Pinyin spells the other's characters.

    Two tokens of which that cannot be said leave every system open.
    """
    side, characters, letters = (1, target, source) if source.isascii() else (0, source, target)
    spellings = _spell_by_system(memory, side, characters)
    found = System(sum(system for system, own in spellings.items() if letters in own))
    if found and any(_split_into_syllables(letters, memory.every_syllable)):
        return found
    return ~System(0)


def _spell_by_system(memory: TokenMemory, side: int, token: str) -> dict[System, list[str]]:
    """Return a token's spellings in each system, or nothing unless all its characters are known.

    A character that the model has no syllable for takes that of its romanisation. Only a surname
    or a given name is spelled in Cantonese, since a longer token would have too many spellings.
    """
    learned, cantonese = memory.syllables[side], load_cantonese()
    if not token or not all(own in learned or own in cantonese for own in token):
        return {}
    syllables = [learned.get(own) or romanize(own) for own in token]
    is_short = len(token) < MOST_SYLLABLES
    choices = product(*(cantonese.get(own, ()) for own in token)) if is_short else ()
    return {
        System.PINYIN: ["".join(syllables)],
        System.WADE_GILES: ["".join(map(to_wade_giles, syllables))],
        System.CANTONESE: list(map("".join, choices)),
    }


def count_syllables(memory: TokenMemory, side: int, token: str) -> int:
    """Return the fewest syllables that a token may be, or more than any Chinese name has."""
    return min(map(len, _find_syllables(memory, side, token)), default=MOST_SYLLABLES + 1)


def are_other_syllables(memory: TokenMemory, source: str, target: str) -> bool:
    """Tell whether two tokens are syllables, and surely not the same ones.

    Either token may be in characters or in letters. They agree if some way of cutting both gives
    the same syllables, in Pinyin or Wade-Giles, or if the model remembers them as a pair. Two
    tokens in letters must have equally many, since Dana and Dan need not be Chinese.
    """
    ways = [
        (own, written)
        for side, (token, other) in enumerate(((source, target), (target, source)))
        for written in _split_into_syllables(other, memory.every_syllable)
        for own in _find_syllables(memory, side, token)
        if len(own) == len(written) or not token.isascii()
    ]
    is_same = memory.has_pair(source, target) or any(
        len(own) == len(written)
        and all(b in (a, to_wade_giles(a)) for a, b in zip(own, written, strict=True))
        for own, written in ways
    )
    return bool(ways) and not is_same


def _find_syllables(memory: TokenMemory, side: int, token: str) -> Iterator[tuple[str, ...]]:
    """Yield each sequence of syllables that a token may be, by its characters or by its letters.

    `side` is 0 for a source token and 1 for a target token.
    """
    if memory.spell_syllables(side, token):
        yield tuple(memory.syllables[side][character] for character in token)
    yield from _split_into_syllables(token, memory.every_syllable)


def _split_into_syllables(
    letters: str, known: frozenset[str], most: int = MOST_SYLLABLES
) -> Iterator[tuple[str, ...]]:
    """Yield every way to cut the letters into at most `most` of the `known` syllables."""
    if letters in known:
        yield (letters,)
    for cut in range(1, min(len(letters), _LONGEST + 1)) if most > 1 else ():
        if letters[:cut] in known:
            yield from (
                (letters[:cut], *rest)
                for rest in _split_into_syllables(letters[cut:], known, most - 1)
            )
