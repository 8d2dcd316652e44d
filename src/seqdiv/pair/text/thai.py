"""Putting a Thai word in the order in which it is spoken, so that it can be romanised by letter.

Thai writes some vowels before or around their consonant, leaves others out, and keeps silent
letters. The rules write the vowels that they find in Latin letters.
"""

import re

_CONSONANT, _VOWEL = "[ก-ฮ]", "[ะ-ูa-z]"
#: The consonants that begin a syllable.
_ONSET = f"([กขคปพ][รลว]|ตร|{_CONSONANT})"
#: The rules apply in order.
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        f"แ({_CONSONANT})[็-๋]ว": r"\1aew",  # the tone mark shows that this is no cluster
        f"(?:{_CONSONANT}[ิุ]?)์|[็-๋]|ห(?=[งญนมยรลว])": "",  # silent letters, and tones
        "ํา": "am",  # as Unicode decomposes ำ
        f"เ{_ONSET}ีย": r"\1ia",
        f"เ{_ONSET}ือ": r"\1uea",
        f"เ{_ONSET}(?:ิ|อ)": r"\1oe",
        f"เ{_ONSET}า": r"\1ao",
        f"[ใไ]{_ONSET}ย?": r"\1ai",
        f"([เแโ]){_ONSET}": r"\2\1",
        f"(?<={_CONSONANT})รร(?=[มณคพ])": "a",
        f"(?<={_CONSONANT})รร": "an",
        f"อ(?=[เแโ]|{_VOWEL})": "",  # which only carries the vowel
        "^อ(?!ร)": "a",
        f"^(?![กขคปพ][รลว]|ตร|ทร|ศร|อ)({_CONSONANT})(?=(?!อ){_CONSONANT})": r"\1a",
        f"(?<=[ะ-ูเแโa-z])ย(?![เแโ]|{_VOWEL})": "i",
    }.items()
]
_THAI = re.compile(_CONSONANT)


def respell_thai(token: str) -> str:
    """Return a token with its Thai letters as they are spoken. Other scripts stay as they are."""
    if _THAI.search(token):
        for pattern, replacement in _RULES:
            token = pattern.sub(replacement, token)
    return token
