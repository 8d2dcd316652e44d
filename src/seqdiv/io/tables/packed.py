"""Long rows of plain numbers, kept as their text.

A string for each cell of a large matrix would take several times the memory of its file.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from seqdiv.io.source import Source

#: A row is packed if it has so many cells after its first.
_FEWEST_CELLS = 200


class PackedRow(Sequence[str]):
    """This acts as the tuple of a `first` cell and of the numbers in `rest`, between commas."""

    def __init__(self, first: str, rest: bytes) -> None:
        self.first, self.rest = first, rest
        self._size = int(np.count_nonzero(np.frombuffer(rest, np.uint8) == ord(","))) + 2

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[str]:
        return iter((self.first, *self.rest.decode().split(",")))

    def __getitem__(self, index: Any) -> Any:
        """Return a cell or a tuple of cells. The row is split no further than is needed."""
        if isinstance(index, slice):
            return tuple(self)[index] if range(self._size)[index] else ()
        place = range(self._size)[index]
        return self.rest.split(b",", place)[place - 1].decode() if place else self.first

    def count(self, cell: str) -> int:
        """Count the cells that equal `cell`. Only the first can be empty."""
        return super().count(cell) if cell else int(not self.first)

    def parse_rest(self) -> list[float] | None:
        """Return the value of each cell after the first, or None unless all are as in JSON."""
        try:
            return msgspec.json.decode(b"[%b]" % self.rest, type=list[float])
        except msgspec.MsgspecError:
            return None


def read_packed(source: Source, separator: str) -> tuple[str, dict[int, bytes]]:
    """Return a text whose long rows of numbers are cut short, and the rest of each by its line."""
    lines, rests, quotes = list[str](), dict[int, bytes](), 0
    for block in source.read_limited_blocks():
        if len(block.text) < _FEWEST_CELLS * block.text.count("\n"):
            lines.append(block.text)
            quotes += block.text.count('"')
            continue
        for number, line in enumerate(block.text.split("\n")[:-1], block.line):
            first, _, rest = line.partition(separator)
            is_in_quotes = quotes % 2 or first.count('"') % 2
            if not is_in_quotes and (packed := _pack(rest, separator)):
                rests[number], line = packed, f"{first}{separator}0"
            lines.append(line + "\n")
            quotes += line.count('"')
    return "".join(lines), rests


def _pack(rest: str, separator: str) -> bytes | None:
    """Return the cells with commas between them, if they are many and look like plain numbers."""
    if not rest.isascii() or (separator != "," and "," in rest):
        return None
    cells = rest.replace(separator, ",").encode()
    if cells.translate(None, b"0123456789.eE+-,"):
        return None
    codes = np.frombuffer(b",%b,   " % cells, np.uint8)
    is_comma, exponents = codes == ord(","), np.flatnonzero(codes >= ord("E"))
    has_empty_cell = (is_comma[1:] & is_comma[:-1]).any()
    # A number with a longer exponent may be too small for a double.
    are_short = is_comma[exponents[:, None] + (2, 3, 4)].any(axis=1).all()
    are_many = np.count_nonzero(is_comma) - 2 >= _FEWEST_CELLS
    return cells if are_many and are_short and not has_empty_cell else None
