"""The cells of a column as text, with each distinct text held once."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from seqdiv.errors import escape_controls, excerpt, quantify, warn
from seqdiv.runtime.arrays import Ints

#: What people write for a missing value, as `squeeze_text` leaves it.
MISSING_MARKERS = frozenset(
    {"", "na", "nan", "nat", "null", "nil", "none", "missing", "unknown", "unk", "notknown"}
    | {"notavailable", "notapplicable", "notstated", "unspecified", "undefined"}
    | {"notprovided", "notgiven", "notspecified", "unbekannt", "inconnu", "desconocido"}
)
_MIDNIGHT = re.compile(r"[T ]00(:00)*(\.0+)?([-+]\d\d:\d\d)?$")
#: A whole number that went through a column of floats.
_FLOATED = re.compile(r"^(\d+)\.0$")
#: Letters whose accent Unicode does not split off.
_STROKED = str.maketrans("øłđı", "oldi")


class FieldCells(NamedTuple):
    """One column of one list."""

    values: Sequence[Any]  # a cell for each row
    place: str  # for messages, such as "column dob of the queries"


class DistinctCells(NamedTuple):
    """A column in which row i has the text `texts[codes[i]]`, and `counts[j]` rows have text j."""

    texts: list[str]
    codes: Ints
    counts: list[int]
    place: str

    def count_rows(self, which: Sequence[int]) -> int:
        """Count the rows that have one of the texts with these indices."""
        return sum(self.counts[index] for index in which)

    def describe(self, which: Sequence[int]) -> str:
        """Return how many cells have one of these texts, with their place and an example."""
        cells = quantify(self.count_rows(which), "cell")
        return f"{cells} of {self.place}, such as {excerpt(self.texts[which[0]])}"


def spell_cell(cell: Any) -> str:
    """Return a cell as stripped text, which is empty if the cell is missing."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    if isinstance(cell, list | tuple | np.ndarray):
        return "; ".join(filter(None, map(spell_cell, cell)))
    text = str(cell).strip()
    if text in ("None", "nan", "NaN", "NaT", "<NA>"):
        return ""
    return _MIDNIGHT.sub("", text) if isinstance(cell, date | np.datetime64) else text


def find_distinct(cells: FieldCells) -> DistinctCells:
    """Return the distinct texts of a column, in the order of their first rows."""
    index: dict[str, int] = {}
    numbered = (index.setdefault(spell_cell(cell), len(index)) for cell in cells.values)
    codes = np.fromiter(numbered, np.int64)
    return DistinctCells(list(index), codes, np.bincount(codes).tolist(), cells.place)


def fold_text(text: str) -> str:
    """Return a text without case, accents and invisible marks, and with the digits 0 to 9."""
    if not text.isascii():
        text = "".join(
            str(unicodedata.decimal(letter, letter))
            for letter in unicodedata.normalize("NFKD", text).casefold().translate(_STROKED)
            if not unicodedata.combining(letter) and unicodedata.category(letter) != "Cf"
        )
    return _FLOATED.sub(r"\1", text.lower().strip())


def split_values(text: str) -> list[str]:
    """Return the folded values that a cell has between semicolons."""
    return [fold_text(part) for part in re.split("[;；؛]", text)]


def squeeze_text(text: str) -> str:
    """Return a text without its spaces, punctuation and symbols."""
    if text.isalnum():
        return text
    return "".join(letter for letter in text if unicodedata.category(letter)[0] in "LMN")


def is_missing(text: str) -> bool:
    """Tell whether a cell is empty, or has a mark such as N/A."""
    return squeeze_text(fold_text(text)) in MISSING_MARKERS


def add_note(notes: list[str], note: str) -> None:
    """Keep a note for the result and warn of it, unless it is there already."""
    if (note := escape_controls(note)) not in notes:
        notes.append(note)
        warn(note)
