"""Reading a column of birth dates, whose cells together settle how its numbers are meant."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.pair.records.cells import (
    MISSING_MARKERS,
    DistinctCells,
    add_note,
    split_values,
    squeeze_text,
)
from seqdiv.pair.records.dates import (
    ORDERS,
    YEARS,
    BirthDate,
    parse_date,
    parse_pattern,
    remove_time,
)

#: Dates that databases and spreadsheets store when they have none.
_NULL_DATES = {1_01_01, 1753_01_01, 1800_01_01, 1899_12_30, 1899_12_31, 1900_01_00, 1900_01_01}
_NULL_DATES |= {0, 9999_01_01, 9999_09_09, 9999_12_31, 9999_99_99}
#: Day 0 of a spreadsheet.
_SERIAL_EPOCH = date(1899, 12, 30)
#: What may stand between two dates of a cell, besides a semicolon.
_OR = re.compile(r"[,|\n]| / | or ")
#: What sanctions lists write before a further date.
_ALTERNATIVE = re.compile(r"^(?:alt\b\.?)? ?(?:dob\b)?")
#: A column has one order if so many times more dates need that order than contradict it.
_MAJORITY = 20
#: More mistyped cells than these count as unreadable when the whole column is judged.
_FEW_MISTYPED = 3


def read_dates(
    column: DistinctCells, format: str | None, notes: list[str]
) -> list[list[BirthDate]]:
    """Return the dates of each distinct cell. `format` is an order or a pattern for strptime."""
    cells = [_split_cell(text) for text in column.texts]
    texts = list(dict.fromkeys(text for cell in cells for text in cell))
    dates = _parse_texts(texts, format, column.place)
    filled = [i for i, cell in enumerate(cells) if cell]
    unread = [i for i in filled if not all(dates[text] for text in cells[i])]
    mistyped = [i for i in filled if any(_is_mistyped(dates[text]) for text in cells[i])]
    failed = [i for i in unread if not any(dates[text] for text in cells[i])]
    if column.count_rows(mistyped) > _FEW_MISTYPED:
        failed = sorted({*failed, *mistyped})
    if 2 * column.count_rows(failed) > column.count_rows(filled):
        raise SeqdivError(
            f"cannot read a birth date in {column.describe(failed)}",
            f"give another column as {spell_option('born')}, or the spelling of its dates, "
            f"as in {spell_option('born_format', '%d/%m/%Y')}",
        )
    if unread:
        add_note(notes, f"cannot read a date in {column.describe(unread)}; it is no evidence")
    if mistyped:
        problem = f"no one can be born on the date in {column.describe(mistyped)}"
        add_note(notes, f"{problem}; it is compared by its digits")
    return [
        [each for text in cell for each in dates[text] if each.low not in _NULL_DATES]
        for cell in cells
    ]


def _split_cell(cell: str) -> list[str]:
    """Return the text of each date in a cell, without markers such as "unknown" or 00/00/0000."""
    texts: list[str] = []
    for value in split_values(cell):
        parts = [part.strip() for part in _OR.split(_ALTERNATIVE.sub("", value))]
        # The comma of "April 9, 1956" does not have a year on both sides.
        texts += parts if all(re.search(r"\d{4}", part) for part in parts) else [value]
    return [text for text in texts if squeeze_text(text).strip("0x") not in MISSING_MARKERS]


def _is_mistyped(dates: list[BirthDate]) -> bool:
    """Tell whether a text has the digits of a date, but is no possible birth date."""
    return bool(dates) and not any(each.is_valid or each.low in _NULL_DATES for each in dates)


def _parse_texts(texts: list[str], format: str | None, place: str) -> dict[str, list[BirthDate]]:
    """Return what each text means. One that does not fit a given pattern is read in its order."""
    order = _find_given_order(format)
    dates = {}
    if format is not None and "%" in format:
        # strptime would take 1121956, which has lost a zero, for 11 February.
        tried = (text for text in texts if order is None or not text.isdecimal())
        dates = {text: found for text in tried if (found := parse_pattern(text, format))}
    texts = [text for text in texts if text not in dates]
    spelled = _split_digits(_spell_serials([remove_time(text) for text in texts]), order)
    meanings = dict(zip(texts, map(parse_date, spelled), strict=True))
    order = order or _settle_order(meanings, place)
    for text, by_order in meanings.items():
        dates[text] = by_order.get("") or by_order.get(order, [])
    return dates


def _find_given_order(format: str | None) -> str | None:
    """Return the order of day, month and year in the user's format, if it has all three."""
    if format is None or format.lower() in ORDERS:
        return format and format.lower()
    if not re.search("%[Yy]", format) or not parse_pattern(_spell_example(format), format):
        raise SeqdivError(
            f"{spell_option('born_format', format)} is no format of a date",
            "give dmy, mdy, ymd or a pattern with a year, such as %d/%m/%Y",
        )
    order = "".join(re.findall("%([dmbByY])", format)).lower().replace("b", "m")
    return order if order in ORDERS else None


def _spell_example(pattern: str) -> str:
    """Return some date as the pattern spells it, or nothing if it cannot."""
    try:
        return datetime(1956, 4, 9, tzinfo=UTC).strftime(pattern)
    except ValueError:
        return ""


def _spell_serials(texts: list[str]) -> list[str]:
    """Spell a spreadsheet's numbers of days as dates, if most of a column has their five digits."""
    matches = [re.fullmatch(r"(\d{1,5})(\.\d+)?", text) for text in texts]
    days = [int(found[1]) if found and int(found[1]) not in YEARS else 0 for found in matches]
    others = sum(found is None for found in matches)
    if sum(day >= 10_000 for day in days) <= max(others, len(list(filter(None, days))) / 2):
        return texts
    if max(days) > (date.today() - _SERIAL_EPOCH).days:  # postcodes, perhaps
        return texts
    return [
        str(_SERIAL_EPOCH + timedelta(day)) if day else text
        for day, text in zip(days, texts, strict=True)
    ]


def _split_digits(texts: list[str], order: str | None) -> list[str]:
    """Put dashes into dates such as 19560409, with the year at the end where more of them fit so.

    Six digits have too many meanings to be split unless the `order` is given.
    """
    compact = {text: text.zfill(8) for text in texts if re.fullmatch(r"\d{7,8}", text)}
    year_first = {text: f"{d[:4]}-{d[4:6]}-{d[6:]}" for text, d in compact.items()}
    year_last = {text: f"{d[:2]}-{d[2:4]}-{d[4:]}" for text, d in compact.items()}
    choices = [year_last, year_first] if order in ("dmy", "mdy") else [year_first, year_last]
    split = year_first if order == "ymd" else max(choices, key=lambda c: _count_valid(c.values()))
    if order is not None:
        split |= {t: f"{t[:2]}-{t[2:4]}-{t[4:]}" for t in texts if re.fullmatch(r"\d{6}", t)}
    return [split.get(text, text) for text in texts]


def _count_valid(texts: Iterable[str]) -> int:
    """Count the texts that are a date in some order."""
    return sum(bool(_find_valid_orders(parse_date(text))) for text in texts)


def _find_valid_orders(by_order: dict[str, list[BirthDate]]) -> list[str]:
    """Return the orders in which a text is a date of the calendar."""
    return [order for order, dates in by_order.items() if any(each.is_valid for each in dates)]


def _settle_order(meanings: dict[str, dict[str, list[BirthDate]]], place: str) -> str:
    """Return the order that fits most dates of three numbers, and refuse a column in doubt.

    If several orders fit, dots mean that the day is first. A rare date that fits only another
    order is taken to be mistyped.
    """
    valid = {
        text: orders
        for text, by_order in meanings.items()
        if "" not in by_order and (orders := _find_valid_orders(by_order))
    }
    votes = Counter(order for orders in valid.values() for order in orders)
    tied = [order for order in ORDERS if votes[order] == max(votes.values(), default=0)]
    best = tied[0]
    if against := [text for text in valid if best not in valid[text]]:
        rival = valid[against[0]][0]
        in_favour = [text for text in valid if best in valid[text] and rival not in valid[text]]
        if len(in_favour) < _MAJORITY * len(against):
            raise SeqdivError(
                f"{place} has dates in two orders, "
                f"{excerpt(in_favour[0])} and {excerpt(against[0])}",
                f"write them alike, or give {_offer_orders([best, rival])}",
            )
    for text in valid:
        is_dotted = best == "dmy" and re.match(r"\d+\. ?\d+\.", text)
        if not is_dotted and len({tuple(meanings[text].get(order, ())) for order in tied}) > 1:
            raise SeqdivError(
                f"no date in {place} tells the order of day, month and year in {excerpt(text)}",
                f"give {_offer_orders(tied)}",
            )
    return best


def _offer_orders(orders: list[str]) -> str:
    """Return the options that choose among these orders."""
    return " or ".join(spell_option("born_format", order) for order in orders)
