"""Lists and pairs of names in tables: finding the header, and choosing the columns."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seqdiv.errors import SeqdivError, counted, excerpt, warn
from seqdiv.formats.sheet import Sheet, read_sheet
from seqdiv.formats.source import PathLike, Source, opened

#: A column's name in the header, or its number from 1.
Column = str | int | None

_SAMPLED_ROWS, _MOST_TITLE_ROWS = 200, 10
_HEADINGS = re.compile(
    r"\b(names?|surnames?|fullname|id|source|target|src|tgt|query|queries|candidates?|original|transliteration)\b"
)


class Pairs(NamedTuple):
    lines: Sequence[int]
    sources: list[str]
    targets: list[str]
    file: str | None = None

    def part(self, lo: int, hi: int) -> "Pairs":
        return Pairs(self.lines[lo:hi], self.sources[lo:hi], self.targets[lo:hi])


class NameList(NamedTuple):
    names: list[str]
    others: dict[str, list[str]]  # the remaining columns, by heading


def read_pairs(
    path: PathLike,
    source: Column = None,
    target: Column = None,
    header: bool | None = None,
    encoding: str = "utf-8",
) -> Pairs:
    """The pairs of a table. An empty cell is the empty string."""
    with opened(path, encoding) as file:
        table = _Table.read(file, "\t;,|", (source, target), header, fewest=2)
        chosen = [table.index(source, "--source"), table.index(target, "--target")]
        for side, heading in enumerate(("source", "target")):
            if chosen[side] is None and heading in table.folded:
                chosen[side] = table.folded.index(heading)
        free = [i for i in (range(2) if table.width == 2 else table.wordy()) if i not in chosen]
        if None in chosen and len(free) != chosen.count(None):
            raise SeqdivError(
                f"cannot tell which columns hold the pairs; "
                f"give --source and --target from {table.choices()}"
            )
        sources, targets = (table.column(free.pop(0) if i is None else i) for i in chosen)
    if empty := [
        line for line, *pair in zip(table.lines, sources, targets, strict=True) if not all(pair)
    ]:
        warn(
            f"{file.name}, line {empty[0]}: an empty cell counts as the empty string "
            f"({counted(len(empty), 'row')})"
        )
    return Pairs(table.lines, sources, targets, file.name)


def read_names(
    path: PathLike, column: Column, option: str, header: bool | None, encoding: str
) -> NameList:
    """The names of a list, one a line, or of a table. Only a .csv is split at commas."""
    with opened(path, encoding) as file:
        table = _Table.read(
            file, "\t;,|" if file.suffix == ".csv" else "\t;", (column,), header, fewest=1
        )
        if (at := table.index(column, option)) is None:
            named = [
                i
                for i, heading in enumerate(table.folded)
                if re.search("name|query|candidate", heading)
            ]
            choices = [i for i in table.wordy() if i in named] or table.wordy() or [0]
            at = choices[0]
            if len(choices) > 1:
                warn(
                    f"{file.name}: took the names from column {table.headings[at]}; "
                    f"choose with {option} from {table.choices()}"
                )
        names = table.column(at)
        if empty := [line for line, name in zip(table.lines, names, strict=True) if not name]:
            warn(f"{file.name}, line {empty[0]}: the name is empty ({counted(len(empty), 'row')})")
        others = {
            table.headings[i]: [row[i] if i < len(row) else "" for row in table.rows]
            for i in table.filled
            if i != at
        }
        return NameList(names, others)


@dataclass
class _Table:
    lines: list[int]
    rows: list[tuple[str, ...]]
    headings: list[str]  # numbers, if there is no header
    filled: list[int]  # the columns that hold anything

    @classmethod
    def read(
        cls,
        file: Source,
        separators: str,
        wanted: Sequence[Column],
        header: bool | None,
        fewest: int,
    ) -> "_Table":
        lines, rows = sheet = read_sheet(file, separators)
        if not rows:
            raise SeqdivError("the file is empty; give one with names in it")
        width = Counter(map(len, rows[-_SAMPLED_ROWS:][::-1])).most_common(1)[0][0]
        if width < fewest:
            raise SeqdivError(
                "this row has one column, not two; put a tab or a comma between them", lines[-1]
            )
        top, has_header = _top(sheet, width, wanted, header)
        for line, row in zip(lines[: top + has_header], rows, strict=False):
            role = "the header" if line == lines[top] else "a title"
            logging.getLogger("seqdiv").info(
                f"{file.name}, line {line}: took {excerpt(' '.join(filter(None, row)))} for {role}"
            )
        first = rows[top] if has_header else ()
        width = max(width, len(first))
        lines = lines[top + has_header :]
        rows = rows[top + has_header :]
        if not rows:
            raise SeqdivError("the file has a header and no names; add some, or give --no-header")
        for line, row in zip(lines, rows, strict=True):
            if len(row) > width and any(row[width:]):
                raise SeqdivError(
                    f"this row has {len(row)} cells and most have {width}; "
                    "put quotes round a name with a separator in it",
                    line,
                )
        names = [first[i] if i < len(first) and first[i] else str(i + 1) for i in range(width)]
        headings = [
            f"{name}_{i + 1}" if name in names[:i] else name for i, name in enumerate(names)
        ]
        return cls(
            lines,
            rows,
            headings,
            [i for i in range(width) if any(row[i] for row in rows if i < len(row))],
        )

    @property
    def width(self) -> int:
        return len(self.headings)

    @property
    def folded(self) -> list[str]:
        return [heading.casefold() for heading in self.headings]

    def index(self, column: Column, option: str) -> int | None:
        if column is None:
            return None
        if (name := str(column).strip().casefold()) in self.folded:
            return self.folded.index(name)
        if name not in map(str, range(1, self.width + 1)):
            raise SeqdivError(
                f"there is no column {excerpt(str(column))}; give {option} from {self.choices()}"
            )
        return int(name) - 1

    def column(self, i: int) -> list[str]:
        if short := [
            line for line, row in zip(self.lines, self.rows, strict=True) if len(row) <= i
        ]:
            raise SeqdivError(
                f"this row has no column {self.headings[i]} ({counted(len(short), 'such row')}); "
                "complete or remove it",
                short[0],
            )
        return [row[i] for row in self.rows]

    def wordy(self) -> list[int]:
        """The columns that are mostly words, and so not ids or dates."""
        kinds = {i: _kinds(self.rows[:_SAMPLED_ROWS], i) for i in self.filled}
        return [
            i
            for i, seen in kinds.items()
            if 2 * seen["DIGIT"] <= seen.total() and self.folded[i] != "id"
        ]

    def choices(self) -> str:
        return ", ".join(self.headings[:12])


def _top(
    sheet: Sheet, width: int, wanted: Sequence[Column], header: bool | None
) -> tuple[int, bool]:
    """The first row below any titles, and whether it is a header."""
    names = {
        str(column).strip().casefold() for column in wanted if column and not str(column).isdigit()
    }
    rows = sheet.rows[: _MOST_TITLE_ROWS + _SAMPLED_ROWS]
    for top, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        is_title = width > 1 and sum(map(bool, row)) < 2 and top + 1 < len(rows)
        if names & set(map(str.casefold, row)) and header is not False:
            return top, True
        if not is_title and not names:
            if header or (header is None and _is_header(row, rows[top + 1 :])):
                return top, True
            if (
                width > 1
                or top + 1 == len(rows)
                or header is False
                or not _is_header(rows[top + 1], rows[top + 2 :])
                or top
            ):
                break
    # Without a header, a row of full width with an empty cell is data.
    return next(
        (i for i, row in enumerate(rows[:_MOST_TITLE_ROWS]) if len(row) >= min(width, 2)), 0
    ), False


def _is_header(row: tuple[str, ...], below: Sequence[tuple[str, ...]]) -> bool:
    """Whether a row has a usual heading, or a cell in a script that its column never uses."""
    words = [re.sub(r"[\W_]+", " ", cell.casefold()).strip() for cell in row]
    if len(row) == 1:
        return bool(_HEADINGS.fullmatch(words[0].rpartition(" ")[2])) and words[0] != "id"
    if any(map(_HEADINGS.search, words)):
        return True
    kinds = [(_kind(cell), _kinds(below, i)) for i, cell in enumerate(row) if cell]
    return any(
        kind != "DIGIT" and seen and seen[kind] <= seen.total() // 50 for kind, seen in kinds
    ) and (len({kind for kind, _ in kinds}) == 1)


def _kinds(rows: Sequence[tuple[str, ...]], i: int) -> Counter[str]:
    return Counter(_kind(row[i]) for row in rows if i < len(row) and row[i])


def _kind(cell: str) -> str:
    """DIGIT for a cell with any digit, and otherwise the script of its first letter."""
    if any(map(str.isdigit, cell)):
        return "DIGIT"
    return unicodedata.name(next(filter(str.isalpha, cell), " "), "OTHER").split()[0]
