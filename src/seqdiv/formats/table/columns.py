"""Which column of a table holds its names, and which columns add nothing to its values."""

from dataclasses import replace

import numpy as np

from seqdiv.errors import excerpt
from seqdiv.formats.table.cells import EMPTY, NUMBER, PERCENT, WORD, Cells
from seqdiv.formats.table.layouts import Frame

#: Words in the heading of a column of values, of one that numbers the rows, and of one of notes.
VALUE_WORDS = {"n", "count", "counts", "freq", "frequency", "weight", "share", "proportion", "%"}
VALUE_WORDS |= {"prob", "probability", "percent", "percentage", "pct", "anzahl", "количество"}
_SERIAL_WORDS = {"id", "index", "rank", "no", "nr", "row", "unnamed"}
_NOTE_WORDS = {"note", "notes", "comment", "comments", "remark", "remarks"}
#: Numbers with more decimal places than this were not rounded for show.
_PLACES = 9


def find_word_columns(frame: Frame) -> list[int]:
    """Return the columns that could hold names: they have words, and a cell in nearly every row."""
    body = frame.body
    filled = (body.kind != EMPTY).sum(axis=0)
    is_full = (filled >= len(body) - 1) & (2 * filled > len(body))
    has_text = (body.kind > NUMBER).any(axis=0)
    return [
        j
        for j in np.flatnonzero(is_full & has_text).tolist()
        if body[:, j].count_words() and (j == 0 or not frame.is_headed(j, _NOTE_WORDS))
    ]


def drop_row_numbers(frame: Frame) -> Frame:
    """Drop a first column that only numbers the rows, as pandas and R do unasked."""
    body, last = frame.body, frame.body.width - 1
    if last < 2 or not (body[:, 0].are_whole() and body[:, 0].are_distinct()):
        return frame
    if frame.get_heading(0) not in ("", "#", "№") and not frame.is_headed(0, _SERIAL_WORDS):
        return frame
    if words := find_word_columns(frame):
        is_spare = words[0] < last and (frame.header is not None or body[:, 0].are_serial())
    else:
        is_spare = frame.header is not None and body[:, 0].are_serial() and _names_values(frame)
    if not is_spare:
        return frame
    return drop_columns(frame, [0]) if frame.get_heading(0) else frame.keep([*range(1, last + 1)])


def _names_values(frame: Frame) -> bool:
    """Tell whether row numbers are followed by one or two columns of numeric names, and values."""
    body, last = frame.body, frame.body.width - 1
    if last > 3 or any(frame.is_headed(j, VALUE_WORDS) for j in range(1, last)):
        return False
    ends_in_values = frame.is_headed(last, VALUE_WORDS) or not body[:, last].are_whole()
    return ends_in_values and body[:, 1:last].are_whole()


def put_names_first(frame: Frame) -> tuple[Frame, bool]:
    """Return the frame without its notes, and whether its first column now surely holds names."""
    body, words = frame.body, find_word_columns(frame)
    if body.width == 1 or not body.have(NUMBER):
        return frame, False
    words = [j for j in words if j == 0 or _may_hold_names(frame, j)]
    frame = move_names(frame, words[0] if words else 0)
    states = set(frame.body[:, 0].text)
    wordy = np.flatnonzero(~(frame.body.kind == NUMBER).any(axis=0)).tolist()
    notes = [j for j in wordy if j and is_note(frame, j) and frame.get_heading(j) not in states]
    return drop_columns(frame, notes), bool(words) or _has_corner(frame)


def move_names(frame: Frame, column: int) -> Frame:
    """Return the frame with its column of names first."""
    if not column:
        return frame
    moved = frame.keep([column, *(j for j in range(frame.body.width) if j != column)])
    return replace(
        moved, remarks=(*frame.remarks, f"names from column {describe_column(frame, column)}")
    )


def _may_hold_names(frame: Frame, column: int) -> bool:
    """Tell whether a later column of words holds the names, and not notes or faulty values."""
    body = frame.body
    numeric = np.flatnonzero((body.kind == NUMBER).any(axis=0))
    if column in numeric or (frame.header is None and numeric[0] < column < numeric[-1]):
        return False
    is_numbered = column > 1 and len(body) > 2 and body[:, 0].are_a_run()
    return len(numeric) == 1 or (
        len(body) > 1 and body[:, column].are_distinct() and not is_numbered
    )


def _has_corner(frame: Frame) -> bool:
    """Tell whether the first heading is empty, or a word beside numbers, as in `state,1,2`."""
    header, first = frame.header, frame.body[:, 0]
    if header is None or not frame.get_heading(0):
        return header is not None
    is_numbered = header.kind[0] == WORD and 2 * (header.kind == NUMBER).sum() >= len(header)
    return bool(is_numbered) and len(first) > 1 and first.are_whole() and first.are_distinct()


def is_note(frame: Frame, column: int) -> bool:
    """Tell whether a column has only text, or nothing, and so holds no values."""
    cells = frame.body[:, column]
    if cells.have(NUMBER) or not frame.has_notes:
        return False
    is_text = cells.count_words() > 0 and len(cells) > 1
    return is_text or cells.are(EMPTY) or frame.is_headed(column, _NOTE_WORDS)


def drop_columns(frame: Frame, columns: list[int]) -> Frame:
    """Return the frame without these columns, and with a remark that names each."""
    if not columns:
        return frame
    remarks = (f"column {describe_column(frame, j)} ignored" for j in columns)
    kept = frame.keep([j for j in range(frame.body.width) if j not in columns])
    return replace(kept, remarks=(*frame.remarks, *remarks))


def describe_column(frame: Frame, column: int) -> str:
    """Return a column's heading in quotes, or its number from 1 if it has none."""
    return excerpt(frame.get_heading(column)) if frame.get_heading(column) else str(column + 1)


def find_counts(values: Cells) -> int | None:
    """Return the first or the last column, if it holds counts from which all the others follow."""
    for counts in 0, values.width - 1:
        others = (j for j in range(values.width) if j != counts)
        if all(_follows(values[:, j], values[:, counts]) for j in others):
            return counts
    return None


def _follows(column: Cells, counts: Cells) -> bool:
    """Tell whether a column gives the shares, percentages or running sums of counts, as rounded."""
    if not (counts.are_whole() and column.are(NUMBER)) or np.count_nonzero(counts.value) < 2:
        return False
    shown, running = column.value, np.cumsum(counts.value)
    if np.array_equal(shown, counts.value):
        return False
    if len(shown) > 2 and np.array_equal(shown, running):  # two may agree by chance
        return True
    places = next((n for n in range(_PLACES) if (shown.round(n) == shown).all()), _PLACES)
    for unit in 1, PERCENT:
        rounding = min(10.0**-places, unit / 100) / 2 + 1e-9
        for sums in counts.value, running:
            if (np.abs(unit * sums / running[-1] - shown) <= rounding).all():
                return True
    return False
