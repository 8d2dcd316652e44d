"""What the readers of the three layouts are given, and what they return."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqdiv.errors import SeqdivError
from seqdiv.formats.table.cells import Cells, is_near
from seqdiv.io.tables.header import split_heading
from seqdiv.models.automaton.chains import MarkovChain
from seqdiv.models.automaton.labels import LabelledVector
from seqdiv.runtime.arrays import sum_by

#: Numbers that may well head a column.
YEARS = range(1900, 2101)


@dataclass(frozen=True)
class Frame:
    """The cells of the table itself, without its titles and captions."""

    header: Cells | None
    body: Cells
    remarks: tuple[str, ...] = ()
    is_header_guessed: bool = False  # whether it is a row of numbers that is only tried as one
    has_notes: bool = True  # or else a word after a bare space may be the rest of a name
    is_file: bool = True  # or else a DataFrame

    def get_heading(self, column: int) -> str:
        """Return the heading of a column, or the empty string if there is no header."""
        return "" if self.header is None else str(self.header.text[column])

    def is_headed(self, column: int, words: set[str]) -> bool:
        """Tell whether the heading of a column holds one of these lower-case words."""
        return not words.isdisjoint(split_heading(self.get_heading(column)))

    def keep(self, columns: list[int]) -> "Frame":
        """Return the frame with only these columns, in this order."""
        header = None if self.header is None else self.header[columns]
        return replace(self, header=header, body=self.body[:, columns])


@dataclass(frozen=True)
class Grid:
    """The values of a table, with the cells that name its rows and its columns, if any do."""

    values: Cells
    row_names: Cells | None
    column_names: Cells | None
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: Frame, has_names: bool) -> "Grid":
        """Part a frame whose names, if it `has_names`, are in its first column."""
        columns = None if frame.header is None else frame.header[has_names:]
        rows = frame.body[:, 0] if has_names else None
        return cls(frame.body[:, has_names:], rows, columns, frame.remarks)

    @property
    def rows(self) -> list[str]:
        """The name of each row, or its number from 0 if the rows have no names."""
        if self.row_names is None:
            return list(map(str, range(len(self.values))))
        return self.row_names.to_names()

    @property
    def columns(self) -> list[str]:
        """The name of each column, or its number from 0 if the columns have no names."""
        return self.transpose().rows

    def transpose(self) -> "Grid":
        return Grid(self.values.transpose(), self.column_names, self.row_names, self.remarks)

    def keep_rows(self, rows: list[int]) -> "Grid":
        """Return the grid with only these rows."""
        names = None if self.row_names is None else self.row_names[rows]
        return replace(self, values=self.values[rows], row_names=names)

    def remark(self, remark: str) -> "Grid":
        """Return the grid with one more remark for the line that says what was read."""
        return replace(self, remarks=tuple(dict.fromkeys((*self.remarks, remark))))


class Interpretation(NamedTuple):
    """A model that explains every cell of a table."""

    model: MarkovChain | LabelledVector
    remarks: tuple[str, ...]  # for the line that says what was read
    is_evident: bool = True  # or else an option must confirm it, even if there is no other
    notes: tuple[str, ...] = ()
    name: str = "0"  # of a distribution
    line: int | None = None
    departures: Mapping[str, float] = {}  # how often each state was left, if the values are counts

    def find_wrong_sum(self) -> tuple[str, float] | None:
        """Return the first state whose probabilities do not sum to about 1, with their sum."""
        model = self.model
        if isinstance(model, MarkovChain):
            states, sums = model.states, sum_by(model.source, model.weight, len(model.states))
        else:
            states, sums = [self.name], np.array([model.values.sum()])
        wrong = np.flatnonzero((sums > 0) & ~is_near(sums, 1))
        return (states[wrong[0]], float(sums[wrong[0]])) if wrong.size else None


class Misfit(SeqdivError):
    """A table does not have the shape of a layout. It may have that of another."""
