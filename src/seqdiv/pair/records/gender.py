"""The match weight of genders, and the words, letters and codes in which lists give them."""

from collections import Counter

import numpy as np

from seqdiv.errors import SeqdivError, spell_option
from seqdiv.pair.records.cells import (
    MISSING_MARKERS,
    DistinctCells,
    FieldCells,
    add_note,
    find_distinct,
    fold_text,
    squeeze_text,
)
from seqdiv.pair.records.comparison import Field, index_rare_values, number_values
from seqdiv.runtime.arrays import Floats, Ints

LEVELS = "missing", "same", "differs"
#: log(m/u), where 1.5% of one person's records disagree, and half of two people's.
SAME_WEIGHT, DIFFERS_WEIGHT = 0.6, -3.5

_WORDS = {
    "male": "m h male man boy masculine männlich maennlich mann homme masculin hombre varón "
    "masculino homem maschio maschile uomo mannelijk mężczyzna erkek м муж мужской мужчина "
    "чоловіча άνδρας ذكر مرد זכר पुरुष 男 男性 남 남성 남자",
    "female": "f w k female woman girl feminine weiblich frau femme féminin mujer femenino "
    "feminino mulher femmina femminile donna vrouw vrouwelijk kobieta kvinna kvinde kadın ж жен "
    "женский женщина жіноча γυναίκα أنثى زن נקבה महिला 女 女性 여 여성 여자",
    "": "o u x d other others diverse divers nonbinary intersex autre otro outro altro "
    "prefernottosay undisclosed",
}
#: The gender that a word means, which is "" if the word is no evidence.
_GENDERS = {word: gender for gender, words in _WORDS.items() for word in fold_text(words).split()}
#: The two usual sets of codes. The first is ISO 5218, whose 0 and 9 mean unknown.
_ONE_TWO = {"1": "1", "2": "2", "0": "", "3": "", "9": ""}
_ZERO_ONE = {"0": "0", "1": "1", "9": ""}


class GenderScale:
    """Two genders are the same or they differ, however rare they are."""

    def weigh(self, left: Ints, right: Ints) -> tuple[Ints, Floats]:
        """Return the level and the weight of each pair of genders."""
        is_same = left == right
        return np.where(is_same, 1, 2), np.where(is_same, SAME_WEIGHT, DIFFERS_WEIGHT)


def read_gender(
    queries: FieldCells, candidates: FieldCells, entity: Ints, notes: list[str]
) -> Field:
    """Return the field of genders. Numbers are compared only if both lists use the same ones."""
    columns = find_distinct(queries), find_distinct(candidates)
    words = [[squeeze_text(fold_text(text)) for text in column.texts] for column in columns]
    counts: list[Counter[str]] = [Counter(), Counter()]
    for side, column in enumerate(columns):
        for word, count in zip(words[side], column.counts, strict=True):
            if word not in MISSING_MARKERS:
                counts[side][word] += count
    codes = _choose_codes(counts, columns)
    parsed = []
    for side, column in enumerate(columns):
        meanings = codes or _choose_words(counts[side], counts[1 - side])
        _check_words(column, words[side], meanings, notes)
        parsed.append([[meanings[word]] if meanings.get(word) else [] for word in words[side]])
    genders, rows, entities = number_values(parsed, [column.codes for column in columns], entity)
    blocks = index_rare_values(entities, np.zeros(len(genders), np.bool_))
    return Field("gender", LEVELS, rows, entities, blocks, GenderScale())


def _choose_codes(
    counts: list[Counter[str]], columns: tuple[DistinctCells, DistinctCells]
) -> dict[str, str] | None:
    """Return the codes that both columns use, or None if neither uses codes."""
    filled = [count for count in counts if count]
    are_coded = [2 * sum(count[code] for code in _ONE_TWO) > count.total() for count in filled]
    if not any(are_coded):
        return None
    has_two = any(count["2"] for count in filled)
    has_zero_one = any(count["0"] and not count["2"] for count in filled)
    if not all(are_coded) or (has_two and has_zero_one):
        raise SeqdivError(
            f"{columns[0].place} and {columns[1].place} give genders in different codes, "
            "and a number may mean either gender",
            f"write male and female in both, or leave out {spell_option('gender')}",
        )
    return _ONE_TWO if has_two else _ZERO_ONE


def _choose_words(own: Counter[str], other: Counter[str]) -> dict[str, str]:
    """Return what the words of a column mean, by the letter that stands beside its M.

    M is mujer or mulher beside H. Beside V it is man in Dutch and mujer in Spanish, so it has no
    meaning. A column with no letter but M is taken to be written as the other column is.
    """
    letters = own if any(own[letter] for letter in "fwkhv") else other
    partner = max("fwkhv", key=lambda letter: letters[letter])
    if partner in "fwk" or 10 * letters[partner] < letters["m"]:  # a stray H changes nothing
        return _GENDERS
    if partner == "h":
        return _GENDERS | {"m": "female"}
    return {word: gender for word, gender in _GENDERS.items() if word != "m"}


def _check_words(
    column: DistinctCells, words: list[str], meanings: dict[str, str], notes: list[str]
) -> None:
    """Refuse a column in which most cells are no gender, and make a note of a few such cells."""
    filled = [i for i, word in enumerate(words) if word not in MISSING_MARKERS]
    if not (strange := [i for i in filled if words[i] not in meanings]):
        return
    cause = f"cannot read a gender in {column.describe(strange)}"
    if 2 * column.count_rows(strange) > column.count_rows(filled):
        remedy = f"give {spell_option('gender')} a column that says male and female, or M and F"
        raise SeqdivError(cause, remedy)
    add_note(notes, f"{cause}; it is no evidence")
