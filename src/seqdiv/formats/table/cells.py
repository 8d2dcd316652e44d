"""The cells of a table, each parsed once, and the probabilities that lines of them give."""

import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdiv import limits
from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.io.numbers import is_number, parse_approximate, parse_grouped, parse_plain_decimals
from seqdiv.io.tables.packed import PackedRow
from seqdiv.io.tables.sheet import Row
from seqdiv.io.tables.worksheets import ERROR_CELL, explain_error
from seqdiv.models.automaton.validation import REPAIRABLE
from seqdiv.runtime.arrays import Bools, Floats, Ints

#: The kinds of cell. A MISSING one holds a program's mark for no value, or a spreadsheet's error.
EMPTY, NUMBER, MISSING, WORD = range(4)
PERCENT = 100
#: So few cells of a packed row are looked up one by one.
_FEW_CELLS = 3
_GLIMPSE = 100

_MISSING = re.compile(rf"<?(?:N/?A|NaN|null|inf)>?|[-–—?.]+|{ERROR_CELL.pattern}", re.I)
#: A number with something attached, such as 300*, ~300, <5, $12 or 1.2k.
_MARRED_NUMBER = re.compile(r"\W{0,2}\d[\d.,]*(?:\W{0,2}|k)")
_DECIMAL_OR_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Cells:
    """Arrays of one shape, which are indexed together. What is no number has the value 0."""

    rows: Sequence[Row]  # of the whole table
    row: Ints  # each cell's place in those
    column: Ints
    kind: NDArray[np.int8]
    value: Floats
    line: Ints

    @classmethod
    def of(cls, rows: Sequence[Row], lines: Sequence[int]) -> "Cells":
        """Parse rows of text, whose line numbers are `lines`. Short rows are padded."""
        shape = len(rows), max(map(len, rows), default=0)
        remedy = "give a large chain as a list of edges"
        limits.check(shape[0] * shape[1], limits.WORKSHEET_CELLS, "cells in a table", remedy)
        value, kind = np.zeros(shape), np.full(shape, EMPTY, np.int8)
        loose = [
            _parse_packed(row, value[i], kind[i]) if isinstance(row, PackedRow) else row
            for i, row in enumerate(rows)
        ]
        texts = list(chain.from_iterable(loose))
        if any(len(a) < len(b) for a, b in zip(loose, rows, strict=True)) and _find_separators(
            texts
        ):
            return cls.of(list(map(tuple, rows)), lines)  # 1.200 may then be a count in any row
        values = _parse_values(texts)
        kinds, others = np.full(len(texts), NUMBER, np.int8), np.flatnonzero(np.isnan(values))
        kinds[others], values[others] = [_classify(texts[i]) for i in others.tolist()], 0.0
        is_loose = np.arange(shape[1]) < np.array(list(map(len, loose)), np.int64)[:, None]
        value[is_loose], kind[is_loose] = values, kinds
        places: tuple[Any, ...] = *np.indices(shape, np.int32, True), np.array(lines, int)[:, None]
        row, column, line = (np.broadcast_to(place, shape) for place in places)
        return cls(rows, row, column, kind, value, line)

    @cached_property
    def text(self) -> NDArray[np.object_]:
        """The text of each cell. Ask a few lines for it, and not the whole of a large table."""
        texts = np.empty(self.kind.size, object)
        row, column = self.row.ravel(), self.column.ravel()
        order = np.argsort(row, kind="stable")
        runs = groupby(zip(row[order].tolist(), column[order].tolist(), strict=True), itemgetter(0))
        found: list[str] = []
        for i, places in runs:
            columns = [j for _, j in places]
            cells = self.rows[i] if len(columns) <= _FEW_CELLS else tuple(self.rows[i])
            found += (cells[j] if j < len(cells) else "" for j in columns)
        texts[order] = found
        return texts.reshape(self.kind.shape)

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(self.rows, *(array[index] for array in self._arrays))

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def _arrays(self) -> tuple[Any, ...]:
        return self.row, self.column, self.kind, self.value, self.line

    @property
    def width(self) -> int:
        return int(self.kind.shape[1])

    def transpose(self) -> "Cells":
        return Cells(self.rows, *(array.T for array in self._arrays))

    def are(self, kind: int) -> bool:
        """Tell whether every cell is of this kind."""
        return bool((self.kind == kind).all())

    def have(self, kind: int) -> bool:
        """Tell whether any cell is of this kind."""
        return bool((self.kind == kind).any())

    def are_whole(self) -> bool:
        return self.are(NUMBER) and is_whole(self.value)

    def are_distinct(self) -> bool:
        return len(set(self.text)) == len(self)

    def count_words(self) -> int:
        """Count the cells of a line that are words, and not numbers with something attached."""
        return sum(not _MARRED_NUMBER.fullmatch(word) for word in self[self.kind == WORD].text)

    def are_a_run(self) -> bool:
        """Tell whether a line holds whole numbers without a gap, in any order."""
        return self.are_whole() and bool((np.diff(np.sort(self.value)) == 1).all())

    def are_serial(self) -> bool:
        """Tell whether a line counts up from 0 or from 1, as row numbers do."""
        return (
            self.are(NUMBER) and self.value[0] in (0, 1) and bool((np.diff(self.value) == 1).all())
        )

    def are_ascending(self) -> bool:
        return self.are(NUMBER) and bool((np.diff(self.value) > 0).all())

    def are_evenly_spaced(self) -> bool:
        """Tell whether a line holds numbers that go up in equal steps, once they are sorted."""
        steps = set(np.diff(np.sort(self.value)).round(9).tolist())
        return self.are(NUMBER) and len(steps) == 1 and 0 not in steps

    def are_shares(self) -> bool:
        """Tell whether a line holds fractions that sum to 1, or percentages with decimals."""
        return not is_whole(self.value) and bool(is_unit(self.value.sum()))

    def to_names(self) -> list[str]:
        """Return a line of cells as names. NumPy writes the name 2 as 2.000000000000000000e+00."""
        if self.are(NUMBER) and all("e+" in text or "e-" in text for text in self.text):
            return [f"{value:.15g}" for value in self.value]
        return list(self.text)


def _parse_packed(row: PackedRow, value: Floats, kind: NDArray[np.int8]) -> Sequence[str]:
    """Fill in the numbers of a packed row, and return the cells that remain to be read."""
    if (numbers := row.parse_rest()) is None:
        return row
    struct.pack_into(f"{len(numbers)}d", value[1:].data, 0, *numbers)  # thrice as fast as NumPy
    kind[1 : len(row)] = NUMBER
    return (row.first,)


def _parse_values(texts: list[str]) -> Floats:
    """Return each cell's number, or NaN. 1,200 is a count if 1,200,000 stands in the table."""
    values = parse_plain_decimals(texts)
    others = np.flatnonzero(np.isnan(values)).tolist()
    numbers = {text: parse_approximate(text) for text in {texts[i] for i in others}}
    values[others] = np.array([numbers[texts[i]] for i in others], np.float64)
    if separators := _find_separators(text for text, number in numbers.items() if number is None):
        for i, text in enumerate(texts):
            if (grouped := parse_grouped(text)) and grouped[1] in separators:
                values[i] = grouped[0]
    return values


def _find_separators(texts: Iterable[str]) -> set[str]:
    """Return the marks that surely set thousands apart in some of these cells."""
    return {found[1] for text in texts if (found := parse_grouped(text)) and not is_number(text)}


def is_value(text: str) -> bool:
    """Tell whether a cell is a number, perhaps with its thousands set apart."""
    return is_number(text) or parse_grouped(text) is not None


def _classify(text: str) -> int:
    """Return the kind of a cell that is no number: EMPTY, MISSING or WORD."""
    return EMPTY if not text else MISSING if _MISSING.fullmatch(text) else WORD


def is_whole(values: Floats) -> bool:
    """Tell whether all the values are whole numbers."""
    glimpse = values.flat[:_GLIMPSE]  # which mostly settles it
    return bool((glimpse == np.floor(glimpse)).all() and (values == np.floor(values)).all())


def is_near(sums: Any, target: float) -> Any:
    """Mark the sums that are as near to `target` as rounding may leave them."""
    return np.abs(sums / target - 1) <= REPAIRABLE


def is_unit(sums: Any) -> Any:
    """Mark the sums that are about 1 or about 100."""
    return is_near(sums, 1) | is_near(sums, PERCENT)


def count_departures(states: Sequence[str], sums: Floats, values: Floats) -> dict[str, float]:
    """Return the `sums` of the `values` by state if those are counts, and else nothing.

    Whole numbers are probabilities or percentages if every state's sum is about 1 or 100.
    """
    if not is_whole(values) or is_unit(sums[sums > 0]).all():
        return {}
    return dict(zip(states, sums.tolist(), strict=False))


def check_values(cells: Cells) -> None:
    """Refuse the first cell that is neither empty nor a number from 0 up."""
    unusable: Bools = (cells.kind >= MISSING) | (cells.value < 0)
    if unusable.any():
        first = np.unravel_index(unusable.argmax(), unusable.shape)
        text, line = cells[first].text.item(), int(cells.line[first])
        if ERROR_CELL.fullmatch(text):
            raise explain_error(text, line)
        remedy = "give a number of 0 or more"
        if cells.kind[first] == WORD:
            remedy += (
                " or, if this row is the header, put it first and give "
                f"{spell_option('header', True)}"
            )
        raise SeqdivError(f"{excerpt(text)} is not a probability or a count", remedy, line)


def to_probabilities(rows: Cells) -> Floats:
    """Scale each row: whole numbers are counts, and those that sum to about 100 percentages."""
    sums = rows.value.sum(axis=1)
    are_percentages = len(rows) > 1 and is_near(sums, PERCENT).all()
    for i in np.flatnonzero(~is_near(sums, 1) & (not are_percentages)).tolist():
        if not _has_marks(rows, i):
            continue
        if not is_near(sums[i], PERCENT) or any(text.isdigit() for text in rows[i].text):
            check_separators(rows[i])
    counts = (rows.value == np.floor(rows.value)).all(axis=1) & (sums > 0)
    scale = np.where(counts, sums, np.where(is_near(sums, PERCENT), PERCENT, 1))
    scaled: Floats = rows.value / scale[:, None]
    return scaled


def _has_marks(rows: Cells, i: int) -> bool:
    """Tell whether a line may have a point or a comma in a cell. Packed counts are not unpacked."""
    first, last = rows.row[i, 0], rows.row[i, -1]
    source = rows.rows[first]
    if not isinstance(source, PackedRow) or first != last:
        return True
    return b"." in source.rest or not source.first.isalnum()


def check_separators(row: Cells) -> None:
    """Refuse 1,200 where nothing shows whether it is 1.2 or 1200."""
    for j in np.flatnonzero((row.value >= 1) & (row.value < 1000)).tolist():
        if _DECIMAL_OR_GROUPED.fullmatch(row.text[j]):
            raise SeqdivError(
                f"{excerpt(row.text[j])} may be a decimal or have a thousands separator",
                "write counts without separators, or decimals with a fourth place",
                int(row.line[j]),
            )
