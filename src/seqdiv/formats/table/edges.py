"""The layout of a list of edges: a row for each move, with its two states and its value."""

import unicodedata
from itertools import pairwise

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.formats.table.cells import (
    EMPTY,
    PERCENT,
    Cells,
    check_separators,
    check_values,
    count_departures,
    is_near,
    is_unit,
    is_whole,
)
from seqdiv.formats.table.columns import describe_column, find_word_columns, is_note
from seqdiv.formats.table.layouts import Frame, Interpretation, Misfit
from seqdiv.formats.table.totals import refuse_total
from seqdiv.io.source import FileOptions
from seqdiv.io.tables.totals import NOT_THE_SUM, is_named_total
from seqdiv.models.automaton import labels
from seqdiv.models.automaton.chains import MarkovChain
from seqdiv.runtime.arrays import Floats, Ints, sum_by

#: The words in the headings of the column that a move leaves, and of the one that it enters.
FROM_WORDS = {"from", "fromstate", "source", "src", "origin", "origen", "previous", "prev"}
FROM_WORDS |= {"before", "old", "prior", "lag", "predecessor", "referrer", "start", "von", "откуда"}
TO_WORDS = {"to", "tostate", "target", "dst", "dest", "destination", "destino", "next"}
TO_WORDS |= {"after", "new", "successor", "end", "nach", "vers", "куда"}
#: A wider table is a matrix, whatever its headings.
_MOST_COLUMNS = 20


def read(frame: Frame, options: FileOptions) -> Interpretation:
    """Read a table as a list of edges, or raise `Misfit` if it does not have that shape."""
    is_default = frame.header is not None and frame.header.are_serial()
    if frame.body.width < 3 or (frame.is_header_guessed and not is_default):
        raise _refuse_shape()
    start, end = find_headed_states(frame) or _find_recurring_states(frame, options)
    others = [j for j in range(frame.body.width) if j not in (start, end)]
    if len(others) > 1 and others[0] == 0 and not frame.get_heading(0):
        del others[0]  # the row numbers
    values = _find_values(frame, others, options)
    rows = _drop_totals(frame.body, start, end, values, options)
    remarks = ["totals ignored"] if len(rows) < len(frame.body) else []
    if frame.header is None and options.header is None:
        _check_first_move(rows[:, [start, end]])
    check_values(rows[:, values])
    lacking = rows.line[(rows.kind[:, [start, end]] == EMPTY).any(axis=1), 0]
    if lacking.size:
        raise SeqdivError("this move lacks a state", "give both", int(lacking[0]))
    sources, targets = _name_states(rows[:, start], rows[:, end])
    for j in others:
        if j != values:
            heading = describe_column(frame, j)
            _check_one_chain(sources, targets, rows[:, j], heading)
            remarks.append(f"column {heading} ignored")
    chain = _build_chain(sources, targets, rows[:, values])
    layout = "list of edges"
    if frame.header is not None and frame.header[[start, end]].count_words() == 2:
        layout += f" ({frame.get_heading(start)} -> {frame.get_heading(end)})"
    leaving, source = np.unique(np.array(sources, object), return_inverse=True)
    counts = rows.value[:, values]
    departures = count_departures(leaving.tolist(), sum_by(source, counts, len(leaving)), counts)
    return Interpretation(chain, (layout, *remarks, *frame.remarks), departures=departures)


def _refuse_shape() -> Misfit:
    """Return the error for a table that has no two columns of states."""
    return Misfit("this is no list of edges", "give three columns: from, to and a probability")


def find_headed_states(frame: Frame) -> tuple[int, int] | None:
    """Return the columns that the moves lead from and to, if the headings tell them."""
    if frame.header is None or not 3 <= frame.body.width <= _MOST_COLUMNS:
        return None
    columns = range(frame.body.width)
    starts, ends = ([j for j in columns if frame.is_headed(j, w)] for w in (FROM_WORDS, TO_WORDS))
    words = find_word_columns(frame)
    if len(words) == 2 and len(starts + ends) == 1 and set(starts + ends) < set(words):
        unheaded = [j for j in words if j not in starts + ends]
        starts, ends = starts or unheaded, ends or unheaded
        if set(frame.body[:, starts[0]].text).isdisjoint(frame.body[:, ends[0]].text):
            return None  # `source,name,count` is a distribution
    if len(starts) != 1 or len(ends) != 1 or starts == ends:
        return None
    # In a matrix, headings such as before and after are states, which name its rows too.
    names = frame.body[:, words[0] if words else 0].text
    is_a_state = frame.get_heading(ends[0]) in names and ends[0] not in words
    return None if is_a_state else (starts[0], ends[0])


def _find_recurring_states(frame: Frame, options: FileOptions) -> tuple[int, int]:
    """Return the first two columns in which the states of the one recur in the other."""
    body, words = frame.body, find_word_columns(frame)
    pairs = [*pairwise(words), (0, 1)]
    for start, end in pairs:
        sources, targets = _name_states(body[:, start], body[:, end])
        leaving = set(sources)
        if not any(s != t and t in leaving for s, t in zip(sources, targets, strict=True)):
            continue
        if start in words and end in words:
            return start, end
        # Numbers also recur by chance, as in three distributions side by side.
        branches = len(leaving) < len(sources) == len(set(zip(sources, targets, strict=True)))
        is_closed = 2 * len(leaving.intersection(targets)) > len(set(targets))
        are_states = is_whole(body.value[:, :2]) and body.width == 3 and options.selection is None
        if branches and is_closed and are_states:
            return start, end
    if options.kind == "edges":
        return pairs[0]
    raise _refuse_shape()


def _find_values(frame: Frame, others: list[int], options: FileOptions) -> int:
    """Return the column of the moves' values: the only one among `others`, or the one picked."""
    columns = [j for j in others if not is_note(frame, j)] or others
    headings = [frame.get_heading(j) or str(j) for j in columns]
    if options.selection is None:
        if len(columns) == 1 and frame.is_headed(columns[0], {"id", "year"}):
            raise SeqdivError(
                f"the moves have no values but the column {excerpt(headings[0])}",
                "give each move a count or a probability",
            )
        if len(columns) == 1:
            return columns[0]
        cause = "the moves have several columns of values"
    else:
        folded, wanted = list(map(str.casefold, headings)), options.selection.strip().casefold()
        if wanted in folded:
            return columns[folded.index(wanted)]
        cause = f"the table has no {excerpt(options.selection)}"
    remedy = "pick one as FILE:NAME" if frame.is_file else "keep only one"
    raise SeqdivError(cause, f"{remedy}, from {labels.abbreviate(headings)}")


def _drop_totals(rows: Cells, start: int, end: int, values: int, options: FileOptions) -> Cells:
    """Return the moves without a row of totals, or without the margins of a cross table."""
    names = rows[:, [start, end]].text
    labels = [name for name in set(names.ravel()) if is_named_total(name)]
    is_total = np.isin(names[:, 0], labels) | np.isin(names[:, 1], labels)
    is_total[-1] |= not all(names[-1])
    if options.totals is False or is_total.all() or not is_total.any():
        return rows
    totals, others = rows.value[is_total, values], rows.value[~is_total, values]
    # The margins of the rows, those of the columns and their corner each repeat the sum.
    if options.totals or np.isclose(totals.sum(), others.sum() * np.arange(1, 4)).any():
        return rows[~is_total]
    if labels and totals.max() > others.max():
        raise refuse_total(excerpt(min(labels)), NOT_THE_SUM, int(rows.line[is_total, 0][0]))
    return rows


def _check_first_move(states: Cells) -> None:
    """Refuse a first row whose states occur in no other, such as `a,b,2024`."""
    if len(states) > 2 and set(states.text[0]).isdisjoint(states.text[1:].ravel()):
        raise SeqdivError(
            "the states of this row occur in no other, so it may be the header",
            f"give {spell_option('header', True)} if it is, or {spell_option('header', False)} if "
            "it is a move",
            int(states.line[0, 0]),
        )


def _name_states(sources: Cells, targets: Cells) -> tuple[list[str], list[str]]:
    """Give each state one spelling: 1.0 is 1, and é is one letter however Unicode writes it."""
    names = sources.to_names(), targets.to_names()
    if sources.are_whole() and targets.are_whole() and set(names[0]).isdisjoint(names[1]):
        return [f"{x:.0f}" for x in sources.value], [f"{x:.0f}" for x in targets.value]
    first: dict[str, str] = {}
    distinct = dict.fromkeys([*names[0], *names[1]])
    spelling = {
        name: first.setdefault(unicodedata.normalize("NFC", name), name) for name in distinct
    }
    return [spelling[name] for name in names[0]], [spelling[name] for name in names[1]]


def _check_one_chain(sources: list[str], targets: list[str], column: Cells, heading: str) -> None:
    """Refuse moves that are listed again for each value of another column, such as a region."""
    seen: dict[tuple[str, str], str] = {}
    for i, (source, target, text) in enumerate(zip(sources, targets, column.text, strict=True)):
        if seen.setdefault((source, target), text) != text:
            raise SeqdivError(
                f"a move is listed again, with another value in the column {heading}",
                "keep the rows of one value, or delete that column to add them all up",
                int(column.line[i]),
            )


def _build_chain(sources: list[str], targets: list[str], weights: Cells) -> MarkovChain:
    """Return the chain of these moves. A state that no move enters is one without a column."""
    states = list(dict.fromkeys([*sources, *targets]))
    numbers = {state: i for i, state in enumerate(states)}
    source, target = (np.array([numbers[s] for s in side], np.int64) for side in (sources, targets))
    values = _to_probabilities(source, weights, len(states))
    lines = dict(zip(reversed(sources), reversed(weights.line.tolist()), strict=True))
    has_column, kept = np.bincount(target, minlength=len(states)) > 0, values > 0
    return MarkovChain(states, source[kept], target[kept], values[kept], has_column, lines)


def _to_probabilities(source: Ints, weights: Cells, size: int) -> Floats:
    """Return the probability of each move. Counts and shares are divided by their state's sum."""
    sums = sum_by(source, weights.value, size)[source]
    if not is_unit(sums[sums > 0]).all():
        if not weights.are_shares():
            check_separators(weights)
        if not (weights.are_shares() or is_whole(weights.value)):
            return weights.value
    elif not is_whole(weights.value):
        sums = np.where(is_near(sums, PERCENT), PERCENT, 1.0)
    scaled: Floats = weights.value / np.where(sums > 0, sums, 1.0)
    return scaled
