"""A list of words, as typed or as a toolkit or a spreadsheet writes it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence

import msgspec

from seqdiv.errors import SeqdivError, excerpt
from seqdiv.io.numbers import is_number, parse_exact
from seqdiv.io.source import PathLike, number_lines, open_source
from seqdiv.io.tables.totals import is_named_total
from seqdiv.models.ngram.characters import split_words

_COMMENT = re.compile(r"#+[ \t].*[^\d\s]|##+$")
#: In a table of symbols these are no words: epsilon, and Kaldi's marks for backing off.
_NO_WORD = re.compile(r"<eps>|<epsilon>|#\d+")

_Split = Callable[[str], list[str]]


def read_vocabulary(path: PathLike, encoding: str, has_phrases: bool) -> list[str]:
    """Return the words of a file that has one on each line, all on one line, or a JSON list.

    Each may have numbers beside it. With `has_phrases`, a word may hold spaces.
    """
    with open_source(path, encoding) as source:
        words = _parse_words(source.read_text(), has_phrases)
        if not words:
            raise SeqdivError("the vocabulary is empty", "put one word on each line")
    is_symbol_table = "<eps>" in words or "<epsilon>" in words
    return [word for word in words if not (is_symbol_table and _NO_WORD.fullmatch(word))]


def _parse_words(text: str, has_phrases: bool) -> list[str]:
    """Return the words of a text in any of the layouts."""
    if re.match(r'\s*\[\s*"', text):
        try:
            return msgspec.json.decode(text, type=list[str])
        except msgspec.MsgspecError as error:
            raise SeqdivError(f"this is no JSON list of words ({error})", "correct it") from None
    lines = {number: line for number, line in number_lines(text) if not _COMMENT.match(line)}
    at_gaps: _Split = _split_at_tabs if has_phrases else split_words
    if len(lines) == 1:
        [line] = lines.values()
        return _split_at(",")(line) if re.search(r"\S,", line) else at_gaps(line)
    for split in _split_at(","), _split_at(";"), _split_at_tabs, at_gaps:
        if words := _read_word_column({number: split(line) for number, line in lines.items()}):
            return words
    several = [number for number, line in lines.items() if len(at_gaps(line)) > 1]
    if several == list(lines)[:1] and len(lines) > 2:  # a title
        del lines[several.pop()]
    if several:
        raise _refuse_line(lines[several[0]], several[0])
    are_quoted = all(re.fullmatch('".+"', line) for line in lines.values())
    return [line[1:-1] if are_quoted else line for line in lines.values()]


def _split_at_tabs(line: str) -> list[str]:
    """Return the cells of one line of a TSV file, in which a quote is text."""
    return line.split("\t")


def _split_at(separator: str) -> _Split:
    """Return the function that splits one line of a CSV file."""
    return lambda line: next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _read_word_column(rows: dict[int, list[str]]) -> list[str]:
    """Return the words of a table that has numbers beside them, or none if it is no such table.

    They are in its first column that is mostly text. Titles, a header and a total are passed over.
    """
    cells = {number: [cell.strip(" ") for cell in row] for number, row in rows.items()}
    data = [row for row in cells.values() if len(row) > 1 and any(map(is_number, row))]
    if 2 * len(data) <= sum(map(any, cells.values())):
        return []
    [(width, _)] = Counter(map(len, data)).most_common(1)
    columns = zip(*(row for row in data if len(row) == width), strict=True)
    is_text = [2 * sum(bool(x) and not is_number(x) for x in own) > len(own) for own in columns]
    if not any(is_text):
        return []
    column, body, is_below_header = is_text.index(True), list[list[str]](), False
    for number, row in cells.items():
        if not any(cell and not is_number(cell) for cell in row) and len(row) != width:
            continue  # a count without a word
        if len(row) == width and (is_below_header or any(map(is_number, row))):
            body.append(row)
        elif body:
            raise _refuse_line(" ".join(row), number)
        is_below_header = is_below_header or (len(row) == width and sum(map(bool, row)) > 1)
    body = [row for row in body if row[column]]
    if is_named_total(body[-1][column]) and any(map(_ends_in_its_sum, zip(*body, strict=True))):
        body.pop()
    return [row[column] for row in body]


def _ends_in_its_sum(column: Sequence[str]) -> bool:
    """Tell whether a column's last cell is the sum of those above, and not the 3 of 1, 2, 3."""
    *above, last = map(parse_exact, column)
    numbers = list(filter(None, above))
    return len(numbers) > 2 and sum(numbers) == last


def _refuse_line(line: str, number: int) -> SeqdivError:
    """Return the error for a line in which the word cannot be told."""
    return SeqdivError(
        f"cannot tell which word {excerpt(line)} stands for",
        "put one word on each line; of a lexicon, keep the first column",
        number,
    )
