"""Folding a token, so that ways of typing the same letters become equal, and romanising it.

Folding stays within a script. It drops accents and apostrophes, and picks one of the letters that
keyboards and countries use for each other: е for ё, ه for ة, ك for ک, and 张 for 張.
"""

import re
import unicodedata
from functools import cache

from anyascii import anyascii

from seqdiv.formats import pretrained
from seqdiv.pair.text.thai import respell_thai

#: Accents, Arabic's hamza and madda, Devanagari's nukta, apostrophes, hyphens and full stops.
_DROPPED = [*map(chr, range(0x300, 0x370)), *"\u0621\u0653\u0654\u0655\u0670\u093c'‘`´ʻʿʾʹ″״\"-."]
_LETTERS = {
    **dict(zip("øłđðħŧəґ", "olddhteг", strict=True)),
    **{"æ": "ae", "œ": "oe", "þ": "th"},
    **dict(zip("ةەہھۃىیےکڪٱ", "هههههيييككا", strict=True)),
    **dict(zip("ךםןףץ", "כמנפצ", strict=True)),
    **{chr(hiragana): chr(hiragana + 0x60) for hiragana in range(0x3041, 0x3097)},
}
_NOT_A_LETTER = re.compile("[^a-z0-9]")

#: Endings that tell a man from a woman, and a patronymic from a surname.
OPEN, MASCULINE, FEMININE, SON_OF, DAUGHTER_OF = range(5)
_ENDING = re.compile(
    r"(.*sk[iy]+j?|.*(?<!k)o|.*[^aeiuyh](?<![vw]i[cz])(?<!wicz))"
    r"|(.*(?<![vw]n)ah?)"
    r"|(.*[vw][iy]t?(?:s?ch|cz?))"
    r"|(.*[vw]na)"
)
#: Latin, Greek and Cyrillic end here. Later scripts leave out vowels or add some, so their endings
#: tell nothing.
_END_OF_ALPHABETS = "\u0530"


def load_han_variants() -> dict[str, str]:
    """Return the simplified form of each Han character that has one."""
    return {pair[0]: pair[1] for pair in pretrained.HAN_VARIANTS.read_text("utf-8").split()}


@cache
def _build_table() -> dict[int, str | None]:
    """Return the table of folding."""
    return str.maketrans({**dict.fromkeys(_DROPPED), **_LETTERS, **load_han_variants()})


def fold(token: str) -> str:
    """Return the folded form of a normal token."""
    return token if token.isascii() and token.isalnum() else token.translate(_build_table())


class _Romanizations(dict[int, str]):
    """The table for `str.translate` that romanises, which fills as characters are met."""

    def __missing__(self, point: int) -> str:
        return self.setdefault(point, _NOT_A_LETTER.sub("", anyascii(chr(point)).lower()))


_ROMANIZATIONS = _Romanizations()


def romanize(token: str) -> str:
    """Return a normal token in the letters a to z and digits, by AnyAscii and Thai's rules."""
    return respell_thai(unicodedata.normalize("NFC", token)).translate(_ROMANIZATIONS)


def classify_ending(folded: str) -> int:
    """Return the class of a folded token's ending: `FEMININE` for Ivanova, and `OPEN` for Marie."""
    if not folded or folded[-1] >= _END_OF_ALPHABETS:
        return OPEN
    found = _ENDING.fullmatch(
        folded[-6:] if folded.isascii() else folded[-6:].translate(_ROMANIZATIONS)
    )
    return found.lastindex or OPEN if found else OPEN
