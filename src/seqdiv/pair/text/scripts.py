"""Telling the script in which a name is written."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np

from seqdiv.runtime.arrays import Ints

LATIN = "Latin"
HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
#: A character of Chinese, Japanese or Korean.
UNSPACED = re.compile(f"[{HAN}\u3040-\u30ff\uac00-\ud7a3]")
#: In these scripts a name has a few syllables, and each of them counts.
SYLLABARIES = "Han", "Hangul"
#: The first word of a letter's name in Unicode is its script, but for these.
_RENAMED = {
    "CJK": "Han",
    "IDEOGRAPHIC": "Han",
    "HIRAGANA": "Kana",
    "KATAKANA": "Kana",
    "KATAKANA-HIRAGANA": "Kana",
    "MODIFIER": None,
}


def detect_script(name: str) -> str:
    """Return the script of a name, such as "Cyrillic".

    That is the script of most of its letters that are not Latin, since initials and numerals often
    are. Han beside Kana or Hangul belongs to those. A name without letters counts as Latin.
    """
    if name.isascii():
        return LATIN
    if len(name) == 1:
        return _look_up_script(name) or LATIN
    scripts = find_scripts(name) - {LATIN}
    if scripts & {"Kana", "Hangul"}:
        scripts.discard("Han")
    if len(scripts) > 1:
        counts = Counter(script for script in map(_look_up_script, name) if script in scripts)
        return counts.most_common(1)[0][0] or LATIN
    return next(iter(scripts), None) or LATIN


def find_scripts(characters: Iterable[str]) -> set[str]:
    """Return the scripts of all the letters among these characters."""
    return set(filter(None, map(_look_up_script, characters)))


def number_script(script: str | None) -> int:
    """Return a number that stands for a script."""
    return zlib.crc32((script or LATIN).encode())


def number_scripts(points: Ints) -> Ints:
    """Return the number of each code point's script. Whatever is no letter counts as Latin."""
    distinct, which = np.unique(points, return_inverse=True)
    scripts = map(_look_up_script, map(chr, distinct.tolist()))
    return np.fromiter(map(number_script, scripts), np.int64, len(distinct))[which]


@cache
def _look_up_script(character: str) -> str | None:
    """Return the script of a letter by its name in Unicode, or None for any other character."""
    letter = unicodedata.normalize("NFKD", character)[0]
    if not (character.isalpha() and letter.isalpha()):
        return None
    word = unicodedata.name(letter, "UNNAMED").partition(" ")[0]
    return _RENAMED.get(word, word.capitalize())
