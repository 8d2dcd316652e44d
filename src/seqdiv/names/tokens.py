"""A name as typed, cut into tokens.

Titles are set aside, and look-alike letters are written in one script. A name then has one or two
*readings*, each a list of tokens as typed, and `normal_tokens` gives the form that is compared.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, partial

from seqdiv import limits
from seqdiv.errors import excerpt
from seqdiv.models.pair_hmm.parts import normal
from seqdiv.names.scripts import HAN, UNSPACED

_HYPHENS = "\\-\u05be\u2010-\u2015\u30a0\uff0d\uff1d="
_SEPARATORS = f'\\s{_HYPHENS},.;:/()\\[\\]"«»“”·‧•،、。・，．･（）'
#: Marks of direction and joining, Arabic's stretching stroke, and the optional vowel signs of
#: Arabic and Hebrew.
_SILENT = (
    "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
    "\u0640\u064b-\u0652\u05b0-\u05bd\u05bf\u05c1\u05c2\u05c7"
)
_TOKEN = re.compile(f"[^{_SEPARATORS}{_SILENT}][^{_SEPARATORS}]*\\.?")
_HYPHEN = re.compile(f"(?<!\\.)[{_HYPHENS}]")
_SILENT_OR_APOSTROPHE = re.compile(f"[{_SILENT}]|([’ʼ׳])")

#: Titles. The second kind may be a surname, so it must stand before another word, and the third
#: may be a given name, so it must have a full stop.
_TITLES = (
    "mr|mrs|ms|mx|dr|prof|mme|mlle|phd|ph\\.d|esq|д-р|г-н|г-жа|проф|δρ|"
    "ד[\"״]ר|פרופ['׳]|الدكتور|دكتور|دکتر|박사|博士"
)
_LEADING_TITLES = "miss|professor|sir|dame|herr|frau|доктор|профессор|господин|госпожа|сэр"
_SHORT_TITLES = "rev|hon|gen|col|maj|capt|lt|sgt|adm|ing|ген|акад"
_TITLE = re.compile(
    rf"(?<![^\s,(.])(?:(?:{_TITLES})(?:\.|(?![^\s,)]))"
    rf"|(?:{_LEADING_TITLES})(?=\s+\w)|(?:{_SHORT_TITLES})\.)",
    re.IGNORECASE,
)

#: Latin, Cyrillic and Greek letters of one shape. A space stands where a script has none.
_TWINS = (
    "ABCEHIJKMNOPSTXYZaceijopsxyvëËïÏ",
    "АВСЕНІЈКМ ОРЅТХУ асеіјорѕху ёЁїЇ",
    "ΑΒ ΕΗΙ ΚΜΝΟΡ ΤΧΥΖ     ο    ν   Ϊ",
)
_TWINNED_SCRIPTS = tuple(
    re.compile(f"[{letters}]") for letters in ("A-Za-zÀ-ÖØ-öø-ɏ", "\u0400-\u052f", "\u0386-\u03ce")
)
_INTO_SCRIPT = tuple(
    {ord(a): b for row in _TWINS for a, b in zip(row, own, strict=True) if " " not in (a, b)}
    for own in _TWINS
)

_SYLLABLE = f"(?:[{HAN}]|[가-힣]|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?)"
#: A Chinese or Korean name of two to four syllables: one or two of surname, and the given name.
UNSPACED_NAME = re.compile(f"({_SYLLABLE}{{1,2}}?)({_SYLLABLE}{{1,2}})")
#: The most letters in a given name of two syllables.
_TWO_SYLLABLES = 10

_DIGITS = re.compile(r"(\d+)(?:st|nd|rd|th|世|\u1109\u1166)?")  # the last is 세, decomposed
_UNITS = "", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"
_ROMAN = {"x" * (n // 10) + _UNITS[n % 10]: str(n) for n in range(1, 40)}
_INTO_ROMAN = str.maketrans("іхιχ", "ixix")
#: A full stop marks a token of up to this many letters as shortened, like Yu. or Shch.
SHORTENED_LETTERS = 4


def readings(name: str) -> list[list[str]]:
    """The tokens as they are split, and again with the hyphens closed if there are any.

    A name without tokens is a single empty one.
    """
    text = prepared(name)
    split = [text] if text.isalpha() else _TOKEN.findall(text) or [""]
    if len(split) > limits.NAME_TOKENS:
        limits.check(
            len(split),
            limits.NAME_TOKENS,
            f"tokens in {excerpt(name)}",
            "shorten it, or choose the column that holds the names",
        )
    if len(split) > 1 and _HYPHEN.search(text):
        closed = _TOKEN.findall(_HYPHEN.sub("", text))
        if len(closed) < len(split):
            return [split, closed]
    return [split]


def surname_apart(reading: list[str]) -> list[str] | None:
    """The surname and the given name, if this may be a full name written without a space."""
    found = UNSPACED_NAME.fullmatch(reading[0]) if len(reading) == 1 else None
    return list(found.groups()) if found else None


def hints(reading: list[str]) -> list[list[str]]:
    """Ways to find a name of three tokens in which two short ones may be one, like Tae Hee Kim."""
    if len(reading) != 3 or not all(map(str.isalpha, reading)):
        return []
    a, b, c = reading
    ways = ([a + b, c], a + b), ([a, b + c], b + c)
    return [way for way, joined in ways if len(joined) <= _TWO_SYLLABLES]


def all_readings(name: str) -> list[list[str]]:
    own = readings(name)
    return [*own, apart] if (apart := surname_apart(own[0])) else own


def prepared(name: str) -> str:
    """The name with spaces for its titles and one script in each token. No letter moves."""
    if not name.isalpha() and _TITLE.search(name):
        untitled = _TITLE.sub(lambda title: " " * len(title[0]), name)
        name = untitled if _TOKEN.search(untitled) else name
    if name.isascii():
        return name
    latin, cyrillic, greek = _TWINNED_SCRIPTS
    if bool(latin.search(name)) + bool(cyrillic.search(name)) + bool(greek.search(name)) < 2:
        return name
    return _TOKEN.sub(partial(_in_one_script, _scripts_by_use(name)), name)


def _scripts_by_use(name: str) -> list[int]:
    """The name's scripts, the one with the most letters that have no twin first."""
    twins = set("".join(_TWINS))
    letters = [script.findall(name) for script in _TWINNED_SCRIPTS]
    use = {k: (sum(c not in twins for c in own), len(own)) for k, own in enumerate(letters) if own}
    return sorted(use, key=use.__getitem__, reverse=True)


def _in_one_script(scripts: list[int], token: re.Match[str]) -> str:
    """The token in the first of these scripts that can spell all of it, or else as it is."""
    for k in scripts:
        text = token[0].translate(_INTO_SCRIPT[k])
        if not any(
            other.search(text) for other in _TWINNED_SCRIPTS[:k] + _TWINNED_SCRIPTS[k + 1 :]
        ):
            return text
    return token[0]


def titles(name: str) -> list[str]:
    """The titles that `prepared` sets aside."""
    text = prepared(name)
    return [title[0] for title in _TITLE.finditer(name) if text[title.start()] == " "]


def places(name: str, reading: list[str]) -> Iterator[list[int]]:
    """For each token of a reading, where its characters stand in the name."""
    text, at = prepared(name), -1
    for token in reading:
        own = []
        for character in token.removesuffix("."):
            at = text.index(character, at + 1)
            own.append(at)
        yield own


def spelling(text: str) -> str:
    """The normal form of some letters, without silent marks and with one kind of apostrophe."""
    if not text.isascii() and _SILENT_OR_APOSTROPHE.search(text):
        text = _SILENT_OR_APOSTROPHE.sub(lambda mark: "'" if mark[1] else "", text)
    return normal(text)


def normal_tokens(typed: list[str]) -> list[str]:
    """Their spellings. A full stop stays where it tells something: Yu. from Yu, V. from five."""
    spelled = spelling("\n".join(typed)).split("\n") if typed else []  # far quicker than one by one
    return [_stopped(text.rstrip(".")) if text.endswith(".") else text for text in spelled]


def _stopped(text: str) -> str:
    letters = len(unicodedata.normalize("NFC", text))
    if number_of(text) is not None:
        return text + "." * (letters == 1 and text.isalpha())
    return text + "." * (1 < letters <= SHORTENED_LETTERS)


@cache
def may_start_number(character: str) -> bool:
    return character.isdecimal() or character.translate(_INTO_ROMAN) in ("i", "v", "x")


def number_of(token: str) -> str | None:
    """The value of a normal token of digits in any script, or of a Roman numeral under forty."""
    if not may_start_number(token[:1]):
        return None
    if digits := _DIGITS.fullmatch(token):
        return "".join(str(int(digit)) for digit in digits[1]).lstrip("0") or "0"
    return _ROMAN.get(token.translate(_INTO_ROMAN))


def is_initial(token: str) -> bool:
    """Whether a normal token is one letter of an alphabet. A Chinese character is a whole word."""
    letter = unicodedata.normalize("NFC", token.removesuffix("."))
    return len(letter) == 1 and letter.isalpha() and not UNSPACED.match(letter)
