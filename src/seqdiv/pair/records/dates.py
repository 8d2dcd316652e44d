"""Reading one birth date, in any usual spelling. Texts come folded by `fold_text`."""

import re
from calendar import monthrange
from datetime import date, datetime
from typing import NamedTuple

from seqdiv.pair.records.cells import fold_text

#: The orders of the day, the month and the year in a date of three numbers.
ORDERS = "dmy", "mdy", "ymd"
#: The years in which one can be born. Hijri and Buddhist years lie outside, and so are noticed.
YEARS = range(1600, date.today().year + 1)
#: "circa 1950" reaches so many years to either side.
CIRCA_YEARS = 2

#: English, German, French, Spanish, Italian, Portuguese, Dutch and Russian.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari январь января",
    "february februar février febrero febbraio fevereiro februari февраль февраля",
    "march märz maerz mrz mars marzo março maart mrt марта",
    "april avril abril aprile апрель апреля",
    "may mai mayo maggio maio mei maj май мая",
    "june juni juin junio giugno junho июнь июня",
    "july juli juillet julio luglio julho июль июля",
    "august août agosto augustus августа",
    "september septembre septiembre setiembre settembre setembro сентябрь сентября",
    "october oktober octobre octubre ottobre outubro октябрь октября",
    "november novembre noviembre novembro ноябрь ноября",
    "december dezember décembre diciembre dicembre dezembro декабрь декабря",
)
#: Each name cut to three letters or more, but for "jui", which is both June and July.
_MONTHS = {
    name[:length]: str(month)
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in fold_text(names).split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
#: Words that add nothing to a date.
_FILLERS = frozenset(
    fold_text("dob born b st nd rd th er of the de del г года р 年 月 日 生 년 월 일 z").split()
)
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b")
_TIME_OF_DAY = re.compile(
    r"""(?: (?:(?<=\d)t|\b) \d\d?:\d\d (?::\d\d)? | (?<=^\d{8}) t?\d{6} ) (?:[.,]\d+)?
    (?:\s*[ap]\.?m\b)? (?:\s*(?:z|utc|[a-z]{2,3}t)\b)? (?:\s*[-+]\d\d(?::?\d\d)?)?""",
    re.VERBOSE,
)
_CIRCA = re.compile(r"\b(?:circa|ca|c|about|abt|around|approx(?:imately)?|um|vers)(?![a-z])|^~|\?$")
#: Two years, or two dates, with a word or a dash between them.
_RANGE = re.compile(
    r".*?\b(\d{4})\b(?:\s*[-/]|.*?(?:\b(?:to|and|or|bis)\b|[–—]| - )).*?\b(\d{4})\b"
)
#: "1950s" or "195?".
_DECADE = re.compile(r"(\d{3})(?:0'?s|[x?])")
#: "1956/57", whose second year could not be a month.
_SHORT_RANGE = re.compile(r"(\d\d)\d\d ?[-/–] ?(1[3-9]|[2-9]\d)")
#: "xx" and "??" stand for an unknown day or month.
_UNKNOWN_PART = re.compile(r"\b(?:xx|dd|mm)\b|\?\?")


class BirthDate(NamedTuple):
    """The first and the last day on which a person may be born, as numbers yyyymmdd.

    A month runs from its day 00 to 99, and a year from 0000 to 9999, so they hold mistyped dates.
    """

    low: int
    high: int

    @property
    def is_valid(self) -> bool:
        """Tell whether the calendar has this date, in a year in which one can be born."""
        year, month, day = self.low // 10_000, self.low // 100 % 100, self.low % 100
        if year not in YEARS or month > 12:
            return False
        return day <= (monthrange(year, month)[1] if month else 0)


def build_dates(year: str, month: str = "0", day: str = "0") -> list[BirthDate]:
    """Return what these numbers may mean, where a month or a day of 0 is unknown.

    A year of two digits is of the 1900s, and also of the 2000s unless that lies in the future.
    """
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return []
    years = [int(year)]
    if len(year) == 2:
        years = [each for each in (1900 + int(year), 2000 + int(year)) if each in YEARS]
    lows = [each * 10_000 + int(month) * 100 + int(day) for each in years]
    width = 0 if int(day) else 99 if int(month) else 9999
    return [BirthDate(low, low + width) for low in lows]


def remove_time(text: str) -> str:
    """Return a date without its time of day and its day of the week."""
    return _WEEKDAY.sub("", _TIME_OF_DAY.sub("", text)).strip(" ,")


def parse_date(text: str) -> dict[str, list[BirthDate]]:
    """Return what a text means in each order that it can have, or under "" if it shows its order.

    The result is empty if the text is no date. A range is widened to whole years.
    """
    if decade := _DECADE.fullmatch(text):
        text = f"{decade[1]}0 to {decade[1]}9"
    elif (ends := _SHORT_RANGE.fullmatch(text)) and ends[1] + ends[2] > text[:4]:
        text = f"{text[:4]} to {ends[1]}{ends[2]}"
    text, is_circa = _CIRCA.subn("", _UNKNOWN_PART.sub("00", text))
    if ends := _RANGE.match(text):
        years = [int(year) for year in ends.groups()]
    elif is_circa:
        years = [int(year) for year in re.findall(r"(?<!\d)\d{4}(?!\d)", text)]
    else:
        return {order: dates for order, dates in _parse_parts(text).items() if dates}
    if not years or any(year not in YEARS for year in years):
        return {}
    margin = CIRCA_YEARS if is_circa else 0
    return {"": [BirthDate((min(years) - margin) * 10_000, (max(years) + margin) * 10_000 + 9999)]}


def _parse_parts(text: str) -> dict[str, list[BirthDate]]:
    """Return the meanings of a date of up to three parts, of which one may be a month's name."""
    text = text.replace("1o ", "1 ")  # 1º de abril
    numbers = re.findall(r"\d+", text)
    words = [word for word in re.findall(r"[^\W\d_]+", text) if word not in _FILLERS]
    if not numbers or len(numbers) + len(words) > 3 or len(words) > 1:
        return {}
    if words and words[0] not in _MONTHS:
        return {}
    if max(map(len, numbers)) > 4:
        return {}
    starts_with_year = len(numbers[0]) == 4 or "年" in text
    if len(numbers) == 3 and not starts_with_year:
        return {
            order: build_dates(*(numbers[order.index(part)] for part in "ymd")) for order in ORDERS
        }
    if words and len(numbers[-1]) != 4 and int(numbers[0]) > 31:  # 56-APR-09
        starts_with_year = True
    year, *rest = numbers if starts_with_year else numbers[::-1]
    if words:
        rest.insert(0, _MONTHS[words[0]])
    if len(rest) < 2 and int(year) not in YEARS and not (rest and 31 < int(year) < 100):
        return {}  # "Apr 56" is a month, but "Apr 09" may be a birthday and "56" an age
    return {"": build_dates(year, *rest)}


def parse_pattern(text: str, pattern: str) -> list[BirthDate]:
    """Return what a text means by a pattern for strptime, or nothing if it does not fit."""
    try:
        found = datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return []
    year = f"{found.year % 100:02}" if "%y" in pattern else f"{found.year:04}"
    month = found.month if re.search("%[mbBj]", pattern) else 0
    return build_dates(year, str(month), str(found.day if re.search("%[dj]", pattern) else 0))
