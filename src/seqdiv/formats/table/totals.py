"""Totals: a row or a column that is the sum of the others, wherever it stands.

A line that is named as a total must be one. Any other sum is a total if the arithmetic shows it:
0.5, 0.5, 1 has one, and 0.5, 0.25, 0.25 has none. The counts 5, 3, 2 show neither, and are refused.
"""

import re

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.formats.table.cells import NUMBER, PERCENT, WORD, is_near, is_unit, is_whole
from seqdiv.formats.table.layouts import Grid
from seqdiv.io.numbers import is_number
from seqdiv.io.source import FileOptions
from seqdiv.io.tables.totals import NOT_THE_SUM, is_named_total
from seqdiv.models.automaton.validation import REPAIRABLE
from seqdiv.runtime.arrays import Bools

_BY_CHANCE = "is the sum of the others, which may be chance"


def drop_totals(grid: Grid, options: FileOptions) -> Grid:
    """Drop a row and a column of totals, but not one that the user has picked."""
    if options.totals is False:
        return grid
    sides = grid, grid.transpose()
    sums = [_find_sums(side) for side in sides]
    has_margins = all(is_sum.all(axis=1).any() for is_sum in sums)
    row, column = (
        _find_total(*each, has_margins, options) for each in zip(sides, sums, strict=True)
    )
    for line in row, column:
        if line is not None:
            grid = grid.keep_rows([i for i in range(len(grid.values)) if i != line])
            grid = grid.remark("totals ignored")
        grid = grid.transpose()
    return grid


def _find_sums(grid: Grid) -> Bools:
    """Mark each cell that is the sum of the others in its column, up to rounding."""
    values = grid.values.value
    are_counts = (values == np.floor(values)).all(axis=0)
    sums, slack = values.sum(axis=0), np.where(are_counts, 0, REPAIRABLE)
    is_sum: Bools = (sums / (2 + slack) <= values) & (values <= sums / (2 - slack))
    return is_sum


def _find_total(grid: Grid, is_sum: Bools, has_margins: bool, options: FileOptions) -> int | None:
    """Return the row of totals, or None if there is none."""
    values, names = grid.values.value, grid.rows
    picked = (options.selection or "").strip().casefold() or None
    if len(values) < 2:
        return None
    labelled = [row for row in _find_labelled(grid, is_sum) if names[row].casefold() != picked]
    for row in reversed(labelled):
        if _check_labelled(grid, row, is_sum[row], options):
            if len(labelled) > 1 and not is_sum[row].all():
                raise SeqdivError(
                    f"both {excerpt(names[labelled[0]])} and {excerpt(names[labelled[-1]])} look "
                    "like totals",
                    f"delete the subtotals, or give {spell_option('totals', False)} to keep them "
                    "all",
                    int(grid.values.line[labelled[0], 0]),
                )
            return row
    for row in reversed(np.flatnonzero(is_sum.all(axis=1) & values.any(axis=1)).tolist()):
        if names[row].casefold() != picked and _check_unlabelled(grid, row, has_margins, options):
            return row
    return None


def _find_labelled(grid: Grid, is_sum: Bools) -> list[int]:
    """Return the rows that are written as totals, and a last one that is a sum in most cells."""
    if grid.row_names is None:
        return []
    names, last = grid.rows, len(grid.values) - 1
    colons = [name[-1:] in ":：" for name in names]  # which holds for a blank name too
    rows = [
        i
        for i, name in enumerate(names)
        if (colons[i] and sum(colons) == 1) or is_named_total(name)
    ]
    sums = np.count_nonzero(is_sum[last] & ((grid.values.value[:last] > 0).sum(axis=0) > 1))
    is_slip = 2 < is_sum.shape[1] < 2 * sums and not is_sum[last].all()
    if is_slip and names[last] not in grid.columns and not _are_a_series(names):
        rows.append(last)
    return rows


def _check_labelled(grid: Grid, row: int, is_sum: Bools, options: FileOptions) -> bool:
    """Tell whether a row that is named as a total is one. Refuse it if it is a wrong one."""
    name, values, is_given = grid.rows[row], grid.values.value, grid.values.kind[row] == NUMBER
    if grid.values[row].have(WORD):
        return False
    own, others = values[row], np.delete(values, row, axis=0)
    # Whole percentages are rounded, but among words in lower case "sum" may well be one more.
    is_rounded = (own == PERCENT) & (np.abs(others.sum(axis=0) - PERCENT) <= len(others) / 2)
    if options.totals:
        return True
    may_be_a_share = len(own) == 1 < len(others) and values.sum() == PERCENT and is_sum.all()
    if may_be_a_share and "total" not in name.casefold():  # as in None 20, Some 30, All 50
        raise refuse_total(excerpt(name), _BY_CHANCE, int(grid.values.line[row, 0]))
    if (is_sum | ~is_given | (is_rounded & (not name.islower()))).all():
        return True
    if name not in grid.columns and not is_whole(values) and is_unit(own.sum()) and len(own) > 1:
        return True  # it is the margin of a cross table whose rows were each scaled to 1
    if (own < others.max(axis=0))[is_given].mean() >= 0.5 or not own.any():
        return False
    raise refuse_total(excerpt(name), NOT_THE_SUM, int(grid.values.line[row, 0]))


def _check_unlabelled(grid: Grid, row: int, has_margins: bool, options: FileOptions) -> bool:
    """Tell whether a row that is the sum of the others is their total, or else refuse it."""
    values, names = grid.values.value, grid.rows
    sums, width = values.sum(axis=0), np.count_nonzero(values[row])
    if np.count_nonzero(values.any(axis=1)) < 3 or is_unit(sums[sums > 0]).all():
        return bool(options.totals) and len(values) > 2 and is_whole(values)
    if not is_whole(values) and (is_near(sums.sum(), 1) or is_unit(values[row][sums > 0]).all()):
        return not is_near(sums.sum(), 1)
    if grid.row_names is None:
        if row < len(values) - 1 or (width == len(values) and not has_margins):
            return False
    elif _are_a_series(names) or (names[row] in grid.columns and not has_margins):
        return False
    elif width > 2 or (width == 2 and (has_margins or grid.values.width < len(values))):
        return True
    if options.totals:
        return True
    name = "the last value" if grid.row_names is None else excerpt(names[row])
    raise refuse_total(name, _BY_CHANCE, int(grid.values.line[row, 0]))


def refuse_total(name: str, fault: str, line: int) -> SeqdivError:
    """Return the error for a line that may or may not be a total, with both ways to say."""
    return SeqdivError(
        f"{name} {fault}",
        f"give {spell_option('totals', True)} to drop it as their total, "
        f"or {spell_option('totals', False)} to keep it",
        line,
    )


def _are_a_series(names: list[str]) -> bool:
    """Tell whether names are all numbers, all letters, or one word with numbers."""
    if all(len(name) == 1 for name in names) or all(map(is_number, names)):
        return True
    return len({re.sub(r"\d+", "", name) for name in names}) == 1
