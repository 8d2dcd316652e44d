"""What the look of a cell, or of a column of cells, says about it in any language."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

Row = tuple[str, ...]
#: The rows that are looked at to judge a table.
SAMPLED_ROWS = 200
#: The kind of a cell that holds a digit, as ids and dates do.
DIGIT = "DIGIT"
#: An alphabet is written in the scripts that have this share of its letters.
_MAIN_SCRIPT = 0.2
#: A number without a plus sign or a leading zero. More digits before its point make an identifier.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]+)?")
#: A spreadsheet keeps this many digits of a number.
_KEPT_DIGITS = 15
#: Such as 250 and 1.500, whose point may set thousands apart.
_MAYBE_GROUPED = re.compile(r"-?(?:0|[1-9][0-9]{0,2}(?:\.[0-9]{3})?)")


def filled(rows: Iterable[Row], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column]]


def mostly(test: Callable[[str], bool], cells: Sequence[str]) -> bool:
    return 2 * sum(map(test, cells)) > len(cells)


def words(cell: str) -> list[str]:
    return re.findall(r"[^\s,;]+", cell.casefold())


def heading_words(cell: str) -> list[str]:
    """The words of a heading, which may be joined as in full_name or fullName."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold())


def has_several_words(cell: str) -> bool:
    return len(words(cell)) > 1


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def has_letter(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def script(cell: str) -> str:
    """The script of a cell's first letter."""
    return unicodedata.name(next(filter(str.isalpha, cell), " "), "OTHER").split()[0]


def kind(cell: str) -> str:
    return DIGIT if has_digit(cell) else script(cell)


def main_scripts(alphabet: Iterable[str]) -> set[str]:
    counts = Counter(map(script, filter(str.isalpha, alphabet)))
    return {name for name, count in counts.items() if count >= _MAIN_SCRIPT * counts.total()}


def as_numbers(column: Sequence[str]) -> Sequence[Decimal | str]:
    """A column's cells as numbers, if every filled one is a number beyond doubt."""
    cells = set(column) - {""}
    if not all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return column
    if any("." in cell for cell in cells) and all(map(_MAYBE_GROUPED.fullmatch, cells)):
        return column
    if any(len(Decimal(cell).as_tuple().digits) > _KEPT_DIGITS for cell in cells):
        return column
    return [Decimal(cell) if cell else cell for cell in column]
