"""Turning what the user gives into a pair model, a table of pairs, or a list of names."""

import math
import os
import reprlib
from collections.abc import Iterable, Mapping, Set, Sized
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from seqdiv.api.loading import as_model
from seqdiv.errors import SeqdivError, quantify, warn
from seqdiv.formats import pretrained
from seqdiv.io.corpus.items import has_counts, split_counts
from seqdiv.io.source import FileOptions, PathLike, split_selection
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.pair.text.files import ListRequest, NameList, NamePairs, read_names, read_pairs
from seqdiv.pair.text.headings import heads_names
from seqdiv.pair.text.table import Column

#: A path to a table of two columns, a DataFrame of them, or (source, target) tuples.
PairsLike = PathLike | Iterable[tuple[str, str]] | NamePairs

_LISTS = {"query": "queries", "candidate": "candidates", "": "records"}
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class ListOptions(TypedDict, total=False):
    """The keywords that say how to read a list of names from a file, as the command's options do.

    `header` says whether the first row holds headings, and `query_header` and `candidate_header`
    say so for one list. `sheet` names a worksheet, and `delimiter` what separates the cells.
    """

    header: bool | None
    query_header: bool | None
    candidate_header: bool | None
    sheet: str | None
    delimiter: str | None
    encoding: str


class PairOptions(ListOptions, total=False):
    """The keywords that say how to read pairs from a file.

    They are those of `ListOptions`, and the `source` and `target` columns, each by its heading or
    by its number from 1.
    """

    source: Column
    target: Column


def _gather_options(reading: Mapping[str, Any], role: str = "") -> FileOptions:
    """Return the options for reading one file, and refuse a keyword that is none of them.

    If the file has a `role`, "query" or "candidate", its own header option overrides `header`.
    """
    if unknown := reading.keys() - PairOptions.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given = {name: reading[name] for name in ("sheet", "delimiter", "encoding") if name in reading}
    own = reading.get(f"{role}_header")
    return FileOptions(**given, header=reading.get("header") if own is None else own)


def as_pair_model(model: PairHMM | PathLike) -> PairHMM:
    """Return the pair model itself, or load it from a path or by the name of a ready model."""
    if isinstance(model, str) and pretrained.is_missing(model):
        raise SeqdivError(
            f"there is no ready model or file {model}", "choose one that seqdiv pair models lists"
        )
    loaded = as_model(model)
    if not isinstance(loaded, PairHMM):
        raise SeqdivError(
            "this is not a pair model", "train one with seqdiv pair train", file=loaded.name
        )
    return loaded


def as_pairs(pairs: PairsLike, reading: Mapping[str, Any] = _NOTHING) -> NamePairs:
    """Return a table of pairs from a path, a DataFrame, a mapping of columns, or tuples.

    Pairs may come with counts, as in a `Counter`. `reading` holds `PairOptions` for a path.
    """
    options = _gather_options(reading)
    if isinstance(pairs, NamePairs):
        return pairs
    if isinstance(pairs, str | os.PathLike):
        return read_pairs(pairs, reading.get("source"), reading.get("target"), options)
    table = _ColumnTable.of(pairs, "pairs") if _is_columns(pairs) else pairs
    if has_counts(table):
        listed, counts = split_counts(table)
        return as_pairs(listed)._replace(counts=counts)
    listed = _extract_pairs(table) if _is_table(table) else _as_list(table, "pairs")
    if not listed or not all(map(_is_pair, listed)):
        raise SeqdivError(
            "these are not pairs",
            "give at least one pair, each a source string and a target string",
        )
    sources, targets = (as_strings(side, "pairs") for side in zip(*listed, strict=True))
    return NamePairs(lines=list(range(1, len(listed) + 1)), sources=sources, targets=targets)


def as_strings(names: Iterable[str], what: str) -> list[str]:
    """Return the strings of an iterable, or of a table of one column. Refuse any other item.

    `what` is the plural by which an error calls them, such as "queries".
    """
    if isinstance(names, str | os.PathLike):
        raise SeqdivError(f"the {what} are one string or path", "they must be a list of strings")
    table = _ColumnTable.of(names, what) if _is_columns(names) else names
    listed = _get_only_column(table, what) if _is_table(table) else _as_list(table, what)
    for i, name in enumerate(listed):
        if not isinstance(name, str):
            raise SeqdivError(
                f"item {i} of the {what} is {reprlib.repr(name)}", "give strings only"
            )
    return listed


def as_name_list(names: Any, request: ListRequest, reading: Mapping[str, Any]) -> NameList:
    """Return the names of a file, of any iterable or of a table, with the columns requested.

    A missing value in a column or a Series is an empty name, as an empty cell of a file is.
    """
    role = request.keyword.removesuffix("column").removesuffix("_")
    what, options, column = _LISTS[role], _gather_options(reading, role), request.column
    if isinstance(names, str | os.PathLike):
        if os.fspath(names) != "-" and not Path(split_selection(names)[0]).exists():
            raise SeqdivError(
                "there is no such file", "check the path, or give a list of names", file=str(names)
            )
        joined = "+".join(map(str, column)) if isinstance(column, list) else column
        return read_names(names, request._replace(column=joined), options)
    table: Any = _ColumnTable.of(names, what) if _is_columns(names) else names
    headings = list(getattr(table, "columns", ()))
    if not headings and (column is not None or request.fields):
        option = request.keyword if column is not None else next(iter(request.fields.values()))
        raise SeqdivError(f"the {what} have no columns", f"leave out {option}")
    if not getattr(table, "shape", ()):
        return NameList(as_strings(table, what), {})
    if not headings:
        return _join_columns([_get_only_column(table, what) if _is_table(table) else table], what)

    places = {
        own: _find_heading(headings, own, what, option) for own, option in request.fields.items()
    }
    wanted = column if isinstance(column, list) else [column]
    if column is None:
        wanted = [heading for heading in headings if not request.reserves(heading)]
        if len(wanted) > 1:
            wanted = [heading for heading in wanted if heads_names(str(heading))]
        if len(wanted) != 1:
            raise SeqdivError(
                f"the {what} are a table of {len(headings)} columns",
                "give the one that holds the names, such as frame['name'], or its heading as "
                f"{request.keyword}",
            )
    chosen = [_find_heading(headings, own, what, request.keyword) for own in wanted or [column]]
    cells = np.asarray(table, object)
    others = {
        f"{heading}_{k + 1}" if heading in headings[:k] else str(heading): cells[:, k].tolist()
        for k, heading in enumerate(headings)
        if k not in chosen or request.carries_names
    }
    fields = {own: cells[:, k].tolist() for own, k in places.items()}
    return _join_columns([cells[:, k] for k in chosen], what)._replace(others=others, fields=fields)


def _find_heading(headings: list[Any], heading: Any, what: str, option: str) -> int:
    """Return the place of the one column with this heading, which the user gave as `option`."""
    if headings.count(heading) != 1:
        raise SeqdivError(
            f"the {what} have no single column {reprlib.repr(heading)}",
            f"give {option} from {reprlib.repr(headings)}",
        )
    return headings.index(heading)


def as_labelled_pairs(pairs: PairsLike, label: Any, reading: Mapping[str, Any]) -> NamePairs:
    """Return the pairs of a path or of a table, with the cells of its column `label`."""
    if isinstance(pairs, str | os.PathLike):
        columns = reading.get("source"), reading.get("target")
        return read_pairs(pairs, *columns, _gather_options(reading), label)
    table: Any = _ColumnTable.of(pairs, "pairs") if _is_columns(pairs) else pairs
    headings = list(getattr(table, "columns", ()))
    if not headings:
        raise SeqdivError("the pairs have no columns", "give a DataFrame, or a mapping of columns")
    place, cells = _find_heading(headings, label, "pairs", "label"), np.asarray(table, object)
    rest = _ColumnTable(headings[:place] + headings[place + 1 :], np.delete(cells, place, axis=1))
    return as_pairs(cast(PairsLike, rest))._replace(labels=cells[:, place].tolist())


def _join_columns(columns: list[Iterable[Any]], what: str) -> NameList:
    """Return the names made by joining each row's cells with spaces, and warn of empty ones."""
    parts = [as_strings(map(_blank_if_missing, column), what) for column in columns]
    listed = [" ".join(filter(None, row)) for row in zip(*parts, strict=True)]
    notes: tuple[str, ...] = ()
    if empty := listed.count(""):
        notes = (f"item {listed.index('')} of the {what} is empty ({quantify(empty, 'row')})",)
        warn(*notes)
    return NameList(listed, {}, notes=notes)


class _ColumnTable:
    """A mapping of headings to columns, with as much of a DataFrame as is needed here."""

    def __init__(self, columns: list[Any], cells: NDArray[np.object_]) -> None:
        self.columns, self.shape, self._cells = columns, cells.shape, cells

    @classmethod
    def of(cls, table: Any, what: str) -> "_ColumnTable":
        """Return the table of a mapping of headings to columns, which errors call `what`."""
        if len(lengths := set(map(len, table.values()))) > 1:
            raise SeqdivError(
                f"the columns of the {what} differ in length", "give each one cell a row"
            )
        cells = np.empty((lengths.pop(), len(table)), object)
        for k, column in enumerate(table.values()):
            cells[:, k] = np.fromiter(column, object)
        return cls(list(table), cells)

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[np.object_]:
        return self._cells


def _is_columns(value: object) -> bool:
    """Tell whether this maps headings to lists. Iterating over it would give the headings."""
    if not isinstance(value, Mapping) or not value:
        return False
    return all(isinstance(v, list | tuple) or getattr(v, "ndim", 0) == 1 for v in value.values())


def _blank_if_missing(cell: Any) -> Any:
    """Return "" for a missing value (None, NaN or pandas' NA), and any other cell as it is."""
    is_nan = isinstance(cell, float) and math.isnan(cell)
    return "" if cell is None or is_nan or type(cell).__name__ == "NAType" else cell


def _as_list(items: Any, what: str) -> list[Any]:
    """Return the items as a list, or refuse what cannot be iterated over, calling it `what`."""
    try:
        iterator = iter(items)
    except TypeError:
        raise SeqdivError(f"the {what} are {reprlib.repr(items)}", "give a list of them") from None
    return list(iterator)


def _is_pair(item: object) -> bool:
    """Tell whether an item has a first and a second part, which no string, mapping or set has."""
    return isinstance(item, Sized) and not isinstance(item, str | Mapping | Set) and len(item) == 2


def _is_table(value: object) -> bool:
    """Tell whether this is a DataFrame or an array of rows: anything with two dimensions."""
    return len(getattr(value, "shape", ())) == 2


def _get_only_column(table: Any, what: str) -> list[Any]:
    """Return the cells of a table's one column, and refuse a table that has more."""
    if table.shape[1] != 1:
        raise SeqdivError(
            f"the {what} are a table of {table.shape[1]} columns",
            "give the one that holds the names, such as frame['name']",
        )
    return list(np.asarray(table, object)[:, 0])


def _extract_pairs(table: Any) -> list[Any]:
    """Return the rows of the columns headed source and target, or else of the only two columns."""
    headings = [str(heading).strip().casefold() for heading in getattr(table, "columns", ())]
    if headings.count("source") == headings.count("target") == 1:
        chosen = [headings.index("source"), headings.index("target")]
    elif table.shape[1] == 2:
        chosen = [1, 0] if headings[:1] == ["target"] or headings[1:] == ["source"] else [0, 1]
    else:
        raise SeqdivError(
            f"the pairs are a table of {quantify(table.shape[1], 'column')}",
            "give two, such as frame[['en', 'ru']], or head them source and target",
        )
    return list(np.asarray(table, object)[:, chosen])
