"""How a time is spelled: the strptime format of a text such as "2 Mar 2026, 8:05 PM"."""

import re
from datetime import timedelta, timezone
from typing import NamedTuple

#: The orders of the day, the month and the year in a date of three numbers.
ORDERS = "dmy", "mdy", "ymd"

#: A date without marks, such as 20260302 or 20260302080500.
COMPACT_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d([0-2]\d(\d\d){0,2})?")
#: The years 1990 and 2100, in seconds since 1970. Numbers between them are taken for dates.
_EARLIEST, _LATEST = 631_152_000, 4_102_444_800
#: Hours east of Greenwich.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
_ZONES |= {"EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_TIME_OF_DAY = re.compile(
    r"""(?: (?<!\d) \d\d? (?P<mark>:)                       # 8:05
      | (?<=\d[ T]) \d\d (?P<dot>\.) (?=\d\d(?:\.\d\d|$))  # 08.05
      | (?<=\d{8}) T? \d\d )                               # 0805, after a date without marks
    \d\d (?P<seconds>[:.]?\d\d)? (?P<fraction>[.,:]\d+)? (?P<half>\s*[AP]M)?
    (?: (?P<gap>\s*) (?P<zone>[A-Z]{1,4})? (?P<space>\s*) (?P<offset>[-+]\d\d(?::?\d\d)?)? )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_PARTS = re.compile(r"[0-9]+|[^\W\d_]+|.")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_NAMES = {
    name[:length].lower(): field
    for names, fields in ((_MONTHS, ("%B", "%b")), (_DAYS, ("%A", "%a")))
    for name in names.split()
    for length, field in zip((None, 3), fields, strict=True)
}
#: Words that say nothing about the time.
_FILLERS = {"t", "at", "st", "nd", "rd", "th", "年", "月", "日"}


class TimeSpelling(NamedTuple):
    """A format, and what the times that it reads are like."""

    format: str
    has_date: bool
    zone: timezone | None = None  # that the format names; an offset in it is read by strptime

    @property
    def has_offset(self) -> bool:
        return self.zone is not None or "%z" in self.format.lower()


def find_spelling(text: str, order: str) -> TimeSpelling | None:
    """Return the spelling of a time, or None if it is none. `order` settles 01/05/26."""
    before, clock, after, zone = text.strip(), "", "", None
    if found := _TIME_OF_DAY.search(before):
        before, after = before[: found.start()], before[found.end() :]
        clock = _spell_time_of_day(found)
        if name := found["zone"]:
            if name.upper() not in _ZONES:
                return None
            zone = None if found["offset"] else timezone(timedelta(hours=_ZONES[name.upper()]))
    parts = [*_PARTS.findall(before), None, *_PARTS.findall(after)]
    fields = iter(_name_numbers([part for part in parts if part], order))
    spelled = []
    for part in parts:
        if part is None:
            spelled.append(clock)
        elif part.isdecimal():
            spelled.append(next(fields, ""))
        elif part.isalpha() and part.lower() not in _FILLERS:
            spelled.append(_NAMES.get(part.lower(), ""))
        else:
            spelled.append(part.replace("%", "%%"))
        if part and not spelled[-1]:
            return None
    format = "".join(spelled)
    return TimeSpelling(format, "%d" in format, zone) if clock or "%d" in format else None


def _spell_time_of_day(found: re.Match[str]) -> str:
    """Return the format of a match of `_TIME_OF_DAY`."""
    mark, fraction = found["mark"] or found["dot"] or "", found["fraction"]
    return "".join(
        [
            "T" if found[0].startswith("T") else "",
            f"{'%I' if found['half'] else '%H'}{mark}%M",
            f"{mark}%S" if found["seconds"] else "",
            f"{fraction[0]}{'%f' if len(fraction) <= 7 else '%n'}" if fraction else "",
            f"{found['half'][:-2]}%p" if found["half"] else "",
            f"{found['gap']}{found['zone'] or ''}{found['space']}",
            "%z" if found["offset"] else "",
        ]
    )


def _name_numbers(parts: list[str], order: str) -> list[str]:
    """Return the field that each number of a date stands for, or none if they make no date."""
    widths = [len(part) for part in parts if part.isdecimal()]
    if widths in ([8], [10]):
        return ["%Y%m%d" if widths == [8] else "%Y%m%d%H"]
    has_month_name = any(_NAMES.get(part.lower()) in ("%b", "%B") for part in parts)
    if len(widths) + has_month_name != 3:
        return []
    if widths[0] == 4 or "年" in parts:
        order = "ymd"
    elif (
        has_month_name or (order == "ymd" and widths[-1] == 4) or (order == "mdy" and "." in parts)
    ):
        order = "dmy"  # nobody writes the month first between full stops
    fields = {"d": "%d", "m": "%m", "y": "%Y" if 4 in widths else "%y"}
    return [fields[letter] for letter in order if not (letter == "m" and has_month_name)]


def count_per_second(least: float, most: float) -> float | None:
    """Return how many units a second has if numbers in this range are Unix times, or else None."""
    units = (1, 1e3, 1e6, 1e9)
    return next((n for n in units if least / n >= _EARLIEST and most / n < _LATEST), None)


def find_zone(text: str) -> timezone | None:
    """Return the offset that a time names, if any."""
    found = _TIME_OF_DAY.search(text)
    if found and (offset := found["offset"]):
        size = timedelta(hours=int(offset[1:3]), minutes=int(offset[3:].lstrip(":") or 0))
        return timezone(-size if offset[0] == "-" else size)
    hours = _ZONES.get((found["zone"] or "").upper()) if found else None
    return None if hours is None else timezone(timedelta(hours=hours))
