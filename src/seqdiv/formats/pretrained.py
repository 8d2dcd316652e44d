"""The trained pair models that come with the package. Each serves both directions."""

import re
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "pair" / "pretrained"
#: What all models share: the word lists, the tables of Han characters, and the weights of a match.
DICTIONARY = FOLDER / "dictionary.json.xz"
HAN_VARIANTS = FOLDER / "han-variants.txt"
HAN_CANTONESE = FOLDER / "han-cantonese.txt"
MATCH_WEIGHTS = FOLDER / "weights.json"


class PretrainedModel(NamedTuple):
    """A model from Latin letters to another script."""

    script: str
    languages: str


MODELS = {
    "en-ru": PretrainedModel("Cyrillic", "Russian, Ukrainian"),
    "en-ar": PretrainedModel("Arabic", "Arabic, Persian"),
    "en-he": PretrainedModel("Hebrew", "Hebrew"),
    "en-ja": PretrainedModel("Kana", "Japanese"),
    "en-ko": PretrainedModel("Hangul", "Korean"),
    "en-zh": PretrainedModel("Han", "Chinese"),
    "en-el": PretrainedModel("Greek", "Greek"),
    "en-bn": PretrainedModel("Bengali", "Bengali"),
    "en-ka": PretrainedModel("Georgian", "Georgian"),
    "en-hi": PretrainedModel("Devanagari", "Hindi, Marathi, Nepali"),
    "en-hy": PretrainedModel("Armenian", "Armenian"),
    "en-en": PretrainedModel("Latin", "spellings of one name"),
}


def reverse_name(name: str) -> str:
    """Return the name of the opposite direction, such as ru-en for en-ru."""
    return "-".join(name.split("-")[::-1])


def is_missing(name: str) -> bool:
    """Tell whether a name such as en-fr looks like a ready model's, but is none and no file."""
    looks_ready = re.fullmatch("[a-z]{2}-[a-z]{2}", name, re.IGNORECASE) is not None
    return looks_ready and find_file(name) is None and not Path(name).exists()


def find_file(name: str) -> tuple[Path, bool] | None:
    """Return the file of a name such as en-ru or ru-en, and whether its model must be reversed."""
    for stored in name, reverse_name(name):
        if stored in MODELS:
            return FOLDER / f"{stored}.json.xz", stored != name
    return None
