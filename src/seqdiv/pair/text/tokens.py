"""Cutting a name, as it was typed, into tokens, and telling numbers and initials from words.

Look-alike letters are first written in one script. `normalize_token` gives the *normal* form of a
token, which is the one that a pair HMM reads.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from seqdiv import limits
from seqdiv.errors import excerpt
from seqdiv.models.pair_hmm.parts import normalize_text
from seqdiv.pair.text.scripts import UNSPACED

#: Apostrophes, loose accents and the sign for a lost letter. They belong to a word but make none.
_WITHIN_WORDS = "'‘’′＇׳״`´΄᾽᾿゛゜\ufffd"
#: Unicode's punctuation, symbols, spaces and controls. Of its higher planes, only the pictures.
_SEPARATING = "P", "S", "Z", "Cc"
_PICTURES = "\U0001f000-\U0001faff"


def _is_separator(character: str) -> bool:
    """Tell whether a character stands between tokens, and is never part of one."""
    if character.isalpha() or character in _WITHIN_WORDS:
        return False
    return unicodedata.category(character).startswith(_SEPARATING)


def _build_separator_ranges() -> str:
    """Return the separators below U+10000 as ranges for a character class of a pattern.

    Ranges compile far sooner than thousands of single characters.
    """
    grouped = groupby(map(chr, range(1 << 16)), _is_separator)
    runs = [list(run) for is_separator, run in grouped if is_separator]
    return "".join(f"{re.escape(run[0])}-{re.escape(run[-1])}" for run in runs)


_SEPARATORS = _build_separator_ranges() + _PICTURES
#: Marks of direction, joining and variant shapes, Arabic's stretching stroke, and the optional
#: vowel signs of Arabic and Hebrew.
_SILENT = (
    "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff"
    "\u0640\u064b-\u0652\u05b0-\u05bd\u05bf\u05c1\u05c2\u05c7"
)
#: What follows a regnal number in Chinese, Japanese and Korean. The last is 세, decomposed.
_REIGN = "世|세|\u1109\u1166"
_HAN_UNITS = "一二三四五六七八九"
_NUMBER = rf"\d+(?:{_REIGN}|(?i:st|nd|rd|th)(?![^\W\d_]))?"
_WORD = rf"[{_WITHIN_WORDS}]?[^\d{_SEPARATORS}{_WITHIN_WORDS}{_SILENT}][^\d{_SEPARATORS}]*"
#: The Russian Dr, Mr and Mrs, whose hyphen does not part two tokens.
_CONTRACTION = r"(?i:д-р|г-н|г-жа)\b"
_TOKEN = re.compile(rf"(?:{_CONTRACTION}|{_WORD}|{_NUMBER})\.?")
#: A numeral that ends a word, as in 查理三世, エリザベスII世 and, from eleven on, 路易十四.
_REGNAL = re.compile(
    rf"(?:[{_HAN_UNITS}十]{{1,3}}世|[IVXＩＶＸⅠ-Ⅻ]{{1,7}}(?:{_REIGN})"
    rf"|(?<=\w\w)(?<![{_HAN_UNITS}])[二三]?十[{_HAN_UNITS}])(?!\w)"
)
_SIGN_OF_REGNAL = re.compile("[世十세\u1166]")
_SILENT_OR_APOSTROPHE = re.compile(f"[{_SILENT}]|([’ʼ׳])")

_NO_NAME = frozenset(["N/A", "n/a", "#N/A", "NULL", "NaN", "Unknown", "unknown", "UNKNOWN"])

#: Latin, Cyrillic and Greek letters of one shape. A space stands where a script has none.
_TWINS = (
    "ABCEHIJKMNOPSTXYZaceijopsxyvëËïÏ",
    "АВСЕНІЈКМ ОРЅТХУ асеіјорѕху ёЁїЇ",
    "ΑΒ ΕΗΙ ΚΜΝΟΡ ΤΧΥΖ     ο    ν   Ϊ",
)
_TWINNED_SCRIPTS = tuple(
    re.compile(f"[{letters}]") for letters in ("A-Za-zÀ-ÖØ-öø-ɏ", "\u0400-\u052f", "\u0386-\u03ce")
)
_ONE_ALPHABET = re.compile(
    "[\u0400-\u052f]+|[\u0386-\u03ce]+|[\u05d0-\u05ea]+|[\u0621-\u063a\u0641-\u064a]+|[A-Za-zÀ-ɏ]+"
)
_INTO_SCRIPT = tuple(
    {ord(a): b for row in _TWINS for a, b in zip(row, own, strict=True) if " " not in (a, b)}
    for own in _TWINS
)

_DIGITS = re.compile(rf"(\d+)(?:st|nd|rd|th|{_REIGN})?")
_WITH_REIGN = re.compile(f"(.+)(?:{_REIGN})")
_UNITS = "", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"
_ROMAN = {"x" * (n // 10) + _UNITS[n % 10]: str(n) for n in range(1, 40)}
_HAN_NUMERALS = {
    tens + unit: str(10 * t + u)
    for t, tens in enumerate(["", "十", "二十", "三十"])
    for u, unit in enumerate(["", *_HAN_UNITS])
}
#: Senior and Junior are the first and the second of their name.
GENERATIONS = {
    **dict.fromkeys(normalize_text("sr sr. snr senior старший シニア 시니어").split(), "1"),
    **dict.fromkeys(normalize_text("jr jr. jnr junior младший ジュニア 주니어").split(), "2"),
}
_INTO_ROMAN = str.maketrans("іхιχ", "ixix")
#: A full stop marks a token of up to this many letters as shortened, like Yu. or Shch.
SHORTENED_LETTERS = 4


class Token(NamedTuple):
    """A token as typed, and the range of characters that it takes up in its name."""

    text: str
    start: int
    end: int


def split_name(name: str) -> list[Token]:
    """Return the tokens of a name. A name that has none gets a single empty one."""
    text = clean_name(name)
    split = [Token(found[0], *found.span()) for found in _TOKEN.finditer(text)]
    if not text.isascii() and _SIGN_OF_REGNAL.search(text):
        split = [part for token in split for part in _split_off_numeral(token)]
    if len(split) > limits.NAME_TOKENS:
        limits.check(
            len(split),
            limits.NAME_TOKENS,
            f"tokens in {excerpt(name)}",
            "shorten it, or choose the column that holds the names",
        )
    return split or [Token("", 0, 0)]


def _split_off_numeral(token: Token) -> list[Token]:
    """Return the word and the regnal numeral that ends it, or else the token alone."""
    found = _REGNAL.search(token.text)
    return cut_token(token, found.start()) if found and found.start() else [token]


def cut_token(token: Token, letters: int) -> list[Token]:
    """Return a token's first `letters` characters and the rest of it, as two tokens."""
    text, start, end = token
    return [
        Token(text[:letters], start, start + letters),
        Token(text[letters:], start + letters, end),
    ]


def list_words(name: str) -> list[str]:
    """Return the normal form of each token of a name, without any full stop."""
    return [normalize_token(token.text).removesuffix(".") for token in split_name(name)]


def is_one_word(name: str) -> bool:
    """Tell whether a name is only letters of one alphabet, and so is its own single token."""
    return name.isalpha() and (name.isascii() or _ONE_ALPHABET.fullmatch(name) is not None)


def has_tokens(name: str) -> bool:
    """Tell whether there is more to a name than spaces and punctuation, or a mark such as N/A."""
    return name not in _NO_NAME and (name[:1].isalpha() or _TOKEN.search(name) is not None)


def clean_name(name: str) -> str:
    """Return the name with one script in each token. No letter moves."""
    if name.isascii():
        return name
    latin, cyrillic, greek = _TWINNED_SCRIPTS
    if bool(latin.search(name)) + bool(cyrillic.search(name)) + bool(greek.search(name)) < 2:
        return name
    return _TOKEN.sub(partial(_write_in_one_script, _rank_scripts(name)), name)


def _rank_scripts(name: str) -> list[int]:
    """Return which of Latin (0), Cyrillic (1) and Greek (2) the name uses, the surest first.

    The surest has the most letters that look like no letter of the other two.
    """
    twins = set("".join(_TWINS))
    letters = [script.findall(name) for script in _TWINNED_SCRIPTS]
    use = {k: (sum(c not in twins for c in own), len(own)) for k, own in enumerate(letters) if own}
    return sorted(use, key=use.__getitem__, reverse=True)


def _write_in_one_script(scripts: list[int], token: re.Match[str]) -> str:
    """Return the token in the first of these scripts that can spell all of it, or else as it is."""
    for k in scripts:
        text = token[0].translate(_INTO_SCRIPT[k])
        if not any(
            other.search(text) for other in _TWINNED_SCRIPTS[:k] + _TWINNED_SCRIPTS[k + 1 :]
        ):
            return text
    return token[0]


def locate_letters(name: str, start: int, end: int) -> Iterator[int]:
    """Yield the indices from `start` up to `end` whose characters in the name are no separators."""
    return (at for at in range(start, end) if not _is_separator(name[at]))


def normalize_spelling(text: str) -> str:
    """Return the normal form of some letters, without silent marks and with one apostrophe."""
    if not text.isascii() and _SILENT_OR_APOSTROPHE.search(text):
        text = _SILENT_OR_APOSTROPHE.sub(lambda mark: "'" if mark[1] else "", text)
    return normalize_text(text)


def normalize_token(typed: str) -> str:
    """Return the normal form of a token.

    A full stop stays where it tells something: Yu. from Yu, and V. from five.
    """
    text = typed.lower() if typed.isascii() else normalize_spelling(typed)
    return _restore_full_stop(text.rstrip(".")) if text.endswith(".") else text


def _restore_full_stop(text: str) -> str:
    """Give a normal token back the full stop that it was typed with, if that tells anything."""
    letters = len(unicodedata.normalize("NFC", text))
    if f"{text}." in GENERATIONS:  # which then cannot be two initials
        return f"{text}."
    if parse_number(text) is not None:
        keeps_stop = letters == 1 and text.isalpha()
    else:
        keeps_stop = 1 < letters <= SHORTENED_LETTERS
    return f"{text}." if keeps_stop else text


@cache
def _may_start_number(character: str) -> bool:
    """Tell whether a numeral, in digits or in Roman or Chinese signs, can begin with this."""
    numerals = "i", "v", "x", "十", *_HAN_UNITS
    return character.isdecimal() or character.translate(_INTO_ROMAN) in numerals


def parse_number(token: str) -> str | None:
    """Return in digits the number that a normal token stands for, or None if it is no number.

    A number is written in digits, as a Roman or regnal numeral under forty, or as Sr (1) or Jr (2).
    """
    if token in GENERATIONS:
        return GENERATIONS[token]
    if not _may_start_number(token[:1]):
        return None
    if digits := _DIGITS.fullmatch(token):
        return "".join(str(int(digit)) for digit in digits[1]).lstrip("0") or "0"
    if regnal := _WITH_REIGN.fullmatch(token):
        return _HAN_NUMERALS.get(regnal[1]) or _ROMAN.get(regnal[1])
    if len(token) > 1 and token in _HAN_NUMERALS:  # one character alone is a common given name
        return _HAN_NUMERALS[token]
    return _ROMAN.get(token.translate(_INTO_ROMAN))


def is_only_number(number: str) -> bool:
    """Tell whether a token that is a number can be nothing else. Xi, V and Junior can be names."""
    is_regnal = _WITH_REIGN.fullmatch(number) is not None
    return number[0].isdecimal() or is_regnal or number.endswith(".")


def is_initial(token: str) -> bool:
    """Tell whether a normal token is one letter of an alphabet. A Chinese character is a word."""
    letter = unicodedata.normalize("NFC", token.removesuffix("."))
    return len(letter) == 1 and letter.isalpha() and not UNSPACED.match(letter)
