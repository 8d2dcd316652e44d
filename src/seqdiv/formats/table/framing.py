"""Where a table of numbers stands in its sheet: below titles and a header, and above captions."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.formats.table.cells import EMPTY, MISSING, NUMBER, WORD, Cells, check_values, is_value
from seqdiv.formats.table.edges import find_headed_states
from seqdiv.formats.table.layouts import YEARS, Frame
from seqdiv.io.tables.header import MOST_TITLES, find_table, is_comment, is_one_short
from seqdiv.io.tables.sheet import SAMPLED_ROWS, Row, Sheet, count_filled
from seqdiv.io.tables.totals import is_named_total

#: So many rows are enough to show which columns hold numbers, and whether they name the states.
_ROWS_BELOW = 30
#: The most lines of a title that an empty line sets apart.
_TITLE_LINES = 3
_NUMBERED_TITLE = re.compile(r"tab(le|leau|elle|\.)|fig(ure|\.)|exhibit|sheet|page|week|wave", re.I)


def find_frame(sheet: Sheet, header: bool | None) -> Frame:
    """Return the header and the body of a sheet. `header` overrules the evidence."""
    sheet = _join_titles(sheet) if sheet.separator == " " else _drop_margin(sheet)
    table = find_table(sheet, partial(_is_header, sheet), header)
    rows, lines = _drop_text(table.rows, table.lines, table.header)
    remarks = table.remarks
    if len(rows) < len(table.rows):
        remarks += (f"{quantify(len(table.rows) - len(rows), 'line')} of text ignored",)
    if table.header is not None and table.header_line is not None:
        rows, lines = [_complete_header(table.header, rows), *rows], [table.header_line, *lines]
    elif sheet.separator == " " and header is None and not sheet.quotes_names:
        _check_first_line(rows, lines)
    _check_widths(rows, lines, sheet.separator == " ")
    cells = Cells.of(rows, lines)
    if not (is_filled := (cells.kind != EMPTY).any(axis=0)).all():
        cells = cells[:, is_filled]
    body = cells[table.header is not None :]
    has_notes = sheet.separator != " " or sheet.quotes_names
    if not body.have(NUMBER):
        check_values(body[body.kind == MISSING])
        raise SeqdivError("the table has no numbers", "give probabilities, percentages or counts")
    return Frame(None if table.header is None else cells[0], body, remarks, has_notes=has_notes)


def _drop_margin(sheet: Sheet) -> Sheet:
    """Drop the columns to the left of a table, which hold nothing but its titles."""
    if any(row[0] and count_filled(row) > 1 for row in sheet.rows):
        return sheet
    wide = (row for row in sheet.rows if count_filled(row) > 1)
    left = min((next(j for j, cell in enumerate(row) if cell) for row in wide), default=0)
    if not left:
        return sheet
    kept = [i for i, row in enumerate(sheet.rows) if any(row[left:])]
    return sheet._replace(
        rows=[sheet.rows[i][left:] for i in kept], lines=[sheet.lines[i] for i in kept]
    )


def _join_titles(sheet: Sheet) -> Sheet:
    """Join the words of titles again, which were split at their spaces as the rows were."""
    rows = [(f"# {row[1]}", *row[2:]) if row[0] == "#" and row[1:] else row for row in sheet.rows]
    rows = [row if row[-1] else row[:-1] for row in rows]  # a space may end a line
    shapes = Counter(tuple(map(is_value, row)) for row in reversed(rows[-SAMPLED_ROWS:]))
    usual = next((shape for shape, _ in shapes.most_common() if any(shape)), ())
    gaps = np.flatnonzero(np.diff(sheet.lines[: _TITLE_LINES + 1]) > 1)
    for i, row in enumerate(rows[:MOST_TITLES]):
        shape = tuple(map(is_value, row))
        if is_comment(row) or not any(shape):
            is_title = len(usual) - len(row) not in (0, 1)
        else:
            is_set_apart = bool(gaps.size) and i <= gaps[0] and not shape[0]
            is_title = is_set_apart and (shape != usual or sheet.quotes_names)
            if not is_title:
                break
        if is_title:
            rows[i] = (" ".join(row),)
    return sheet._replace(rows=rows)


def _is_header(sheet: Sheet, row: Row, line: int, below: Sequence[Row]) -> bool:
    """Tell whether a row is surely a header. A row of numbers that only may be one is not."""
    data = [other for other in below[:_ROWS_BELOW] if any(map(is_value, other))]
    if not data:
        return False
    if is_comment(sheet.rows[sheet.lines.index(line)]):
        return len(row) == len(data[0]) and count_filled(row) >= count_filled(data[0])
    cells = Cells.of([row, *data], range(len(data) + 1))
    cells = cells[:, (cells.kind != EMPTY).any(axis=0)]
    first, rest = cells[0], cells[1:]
    corner = int(np.argmax(first.kind != EMPTY))  # how many empty cells stand above the names
    if corner:
        return (
            corner <= 2 and not first[corner:-1].have(EMPTY) and rest.kind[0, corner - 1] != EMPTY
        )
    if count_filled(row) < cells.width - 1 or count_filled(row) == 1 < cells.width:
        return False
    if is_one_short(row, data) and (sheet.quotes_names or first[:-1].are_whole()):
        return True
    return _has_headings(first, rest)


def _has_headings(first: Cells, rest: Cells) -> bool:
    """Tell whether a row has words where its columns have numbers, or headings that are known."""
    if sum(word in rest.text[:, j] for j, word in enumerate(first.text) if not is_value(word)) > 1:
        return False  # it is a move, between states that recur
    has_numbers = 2 * (rest.kind == NUMBER).sum(axis=0) >= len(rest)
    numbers, words = first[first.kind == NUMBER], first[has_numbers & (first.kind == WORD)]
    if not len(numbers):
        # Above names and counts, `Apple,45 pcs` is a faulty row.
        is_faulty = len(first) == 2 and not has_numbers[0] and first.text[1][:1].isdigit()
        return words.count_words() > 0 and not is_faulty
    if not (numbers.are_whole() and numbers.are_distinct()):
        return False
    if first.are_serial():  # as pandas numbers the columns
        return first.value[0] == 0 and not has_numbers.all()
    is_unnamed_series = list(numbers.text) == ["0"] == list(first.text[-1:])
    if is_unnamed_series or find_headed_states(Frame(first, rest)):
        return len(first) > 1 and first.text[0] not in rest.text[:, 0]
    if len(first) <= 2:
        return False
    is_total = list(map(is_named_total, words.text))
    if not has_numbers[0]:
        are_years = len(numbers) > 1 and np.isin(numbers.value, YEARS).all()
        return any(is_total) or bool(are_years and not np.isin(rest.value, YEARS).any())
    return words.count_words() > 0 and not (is_total[0] and first.kind[0] == WORD and len(rest) > 1)


def _drop_text(
    rows: list[Row], lines: list[int], header: Row | None
) -> tuple[list[Row], list[int]]:
    """Drop the lines of text at both ends of the rows: titles, units and captions."""
    width = max(map(count_filled, rows[:SAMPLED_ROWS]), default=0)

    def is_text(row: Row) -> bool:
        if is_comment(row):
            return True
        if row[0] and row[0] in (header or ())[1:]:  # a state, whose values are missing
            return False
        first, *rest = cells = [cell for cell in row if cell]
        if first.endswith(":"):
            return not all(map(is_value, rest)) or not rest
        if ": " in first and not any(":" in other[0] for other in rows[:2] if other is not row):
            return True
        is_lone = len(cells) == 1 and (width > 1 or " " in first)
        is_units = not row[0] and row is rows[0]
        return not any(map(is_value, cells)) and (is_lone or is_units)

    top, bottom = 0, len(rows)
    while top < bottom and is_text(rows[top]) and not (header and _lacks_separator(rows[top])):
        top += 1
    while top < bottom and is_text(rows[bottom - 1]):
        is_close = bottom > 1 and lines[bottom - 1] == lines[bottom - 2] + 1
        if is_close and _lacks_separator(rows[bottom - 1]):
            break
        bottom -= 1
    return rows[top:bottom], lines[top:bottom]


def _lacks_separator(row: Row) -> bool:
    """Tell whether a row is one cell such as `Plum 18`, which may be a name and its count."""
    return len(row) == 1 and bool(re.fullmatch(r"[^:#]+[\s;,|][\d.]+", row[0]))


def _complete_header(header: Row, rows: list[Row]) -> Row:
    """Put back the corner that R's write.table leaves out, even if a spreadsheet has padded it."""
    names = {row[0] for row in rows}
    if len(header) > 2 and header[0] and not header[-1] and set(header[:-1]) <= names:
        header = header[:-1]
    if not is_one_short(header, rows) or len(names) < len(rows):
        return header
    if len(header) == 2 and all(row[1] == "0" and row[2].isdigit() for row in rows):
        return header  # its decimal commas were taken for separators
    lacks_last = set(header[1:]) == names or not any(is_value(row[-1]) for row in rows)
    return (*header, "") if lacks_last else ("", *header)


def _check_first_line(rows: list[Row], lines: list[int]) -> None:
    """Refuse `Table 3` above names and counts, since only spaces would tell it from a row."""
    if len(rows) > 2 and len(rows[0]) == 2 and not is_value(rows[0][0]):
        is_set_apart = lines[1] - lines[0] > 1 and lines[-1] - lines[1] == len(lines) - 2
        if is_set_apart or _NUMBERED_TITLE.fullmatch(rows[0][0]):
            raise SeqdivError(
                f"{excerpt(' '.join(rows[0]))} may be a title, or an outcome and its count",
                f"give {spell_option('header', True)} for a title, "
                f"or {spell_option('header', False)} for an outcome",
                lines[0],
            )


def _check_widths(rows: list[Row], lines: list[int], is_spaced: bool) -> None:
    """Refuse a row that is out of step with the first, since its cells may have shifted."""
    for line, row in zip(lines, rows, strict=True):
        if is_spaced and len(row) != len(rows[0]):
            raise SeqdivError(
                f"this row has {quantify(len(row), 'cell')}, and the first has {len(rows[0])}",
                "if a name holds a space or a cell is empty, separate the cells with commas",
                line,
            )
        if len(rows[0]) > 1 and _lacks_separator(row):
            raise SeqdivError(
                f"{excerpt(row[0])} has no separator",
                "add one or, if it is a caption, put an empty line above it",
                line,
            )
        if any(map(is_value, row[len(rows[0]) :])):
            raise SeqdivError(
                "this row has more cells than the first", "quote any decimal commas", line
            )
