import csv
import math
import pickle
import random
import warnings
from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqdiv.errors import SeqdivError, SeqdivWarning, spell_options_as_flags
from seqdiv.pair.records import comparison
from seqdiv.pair.records.born import read_born
from seqdiv.pair.records.cells import FieldCells, find_distinct, spell_cell
from seqdiv.pair.records.date_columns import read_dates
from seqdiv.pair.records.gender import read_gender
from seqdiv.pair.records.same import read_same


def read(kind, queries, candidates, entity=None, formats=(None, None), notes=None):
    sides = FieldCells(queries, "column q"), FieldCells(candidates, "column c")
    entity = np.arange(len(candidates)) if entity is None else np.array(entity, np.int32)
    notes = [] if notes is None else notes
    if kind == "born":
        return read_born(*sides, entity, formats, notes)
    if kind == "gender":
        return read_gender(*sides, entity, notes)
    return read_same(kind, *sides, entity, notes)


def judge(field, query=0, entity=0):
    [level], [weight] = field.compare(np.array([query]), np.array([entity]))
    return field.levels[level], weight


def parse(cells, format=None):
    column = find_distinct(FieldCells(cells, "column q"))
    dates = read_dates(column, format, [])
    return [[tuple(each) for each in dates[code]] for code in column.codes]


def list_pairs(queries, entities):
    return np.divmod(np.arange(queries * entities), max(entities, 1))


DAY, MONTH, YEAR = (19560409, 19560409), (19560400, 19560499), (19560000, 19569999)
SPELLINGS = {
    DAY: "1956-04-09|1956-04-09T23:30:00Z|1956-04-09 00:00:00.000+0200|19560409|19560409.0|"
    "19560409T101500|1956/4/9|09.04.1956|9. 4. 1956|09.04.56|9 Apr 1956|April 9, 1956|09-APR-56|"
    "56-Apr-09|09APR1956|Monday, April 9th, 1956 8:05 PM|Mon Apr 09 00:00:00 CET 1956|"
    "9. April 1956|9 avril 1956|9 de abril de 1956|9 апреля 1956 г.|١٩٥٦/٠٤/٠٩|۱۹۵۶-۰۴-۰۹|"
    "1956年4月9日|１９５６年４月９日|1956년 4월 9일|1956.04.09|20554|20554.25|56/04/09|"
    "DOB: 9 Apr 1956|09.04.1956 г.р.|1956-04-09Z",
    MONTH: "1956-04|Apr 1956|04/1956|1956-04-00|1956-04-XX|19560400|1956年4月|Apr-56|00.04.1956",
    YEAR: "1956|1956.0|1956-00-00|00/00/1956|19560000|1956-??-??|1956年|b. 1956",
    (19500000, 19599999): "1950s|195X|195?",
    (19500000, 19529999): "1950 to 1952|1950-1952|1950 – 1952|1950/1952|between 1950 and 1952|"
    "01 Jan 1950 to 31 Dec 1952|1950-01-01 to 1952-12-31|1950/52|1950-52",
    (19480000, 19529999): "circa 1950|c. 1950|ca.1950|c1950|~1950|1950?|1950 (approx.)",
}


@pytest.mark.parametrize(
    ("text", "meaning"), [(text, key) for key, all in SPELLINGS.items() for text in all.split("|")]
)
def test_a_date_is_read_without_options(text, meaning):
    assert parse([text]) == [[meaning]]


def test_cells_of_data_frames():
    days = [date(1956, 4, 9), datetime(1956, 4, 9, 8, 5, tzinfo=UTC), 19560409, 19560409.0]
    days += [np.datetime64("1956-04-09", unit) for unit in ("D", "s", "ns")]
    assert parse([*days, 1956.0, np.int64(1956)]) == [[DAY]] * len(days) + [[YEAR]] * 2
    assert {spell_cell(cell) for cell in (None, math.nan, np.datetime64("NaT", "s"), " ")} == {""}
    assert [spell_cell(cell) for cell in (2119.0, 1.5, ["a", None, 2])] == ["2119", "1.5", "a; 2"]


def test_cells_of_pandas():
    pandas = pytest.importorskip("pandas")
    cells = pandas.NA, pandas.NaT, pandas.Timestamp("1956-04-09")
    assert list(map(spell_cell, cells)) == ["", "", "1956-04-09"]


def test_markers_and_null_dates_are_missing_without_a_note():
    cells = ["", "N/A", "unknown", "-", "0000-00-00", "1900-01-01", "9999-12-31", "01/01/1900"]
    with warnings.catch_warnings(action="error"):
        assert parse(cells) == [[]] * len(cells)


@pytest.mark.parametrize(
    ("cells", "format"),
    [
        (["09/04/1956", "25/12/1970"], None),
        (["4/9/56", "12/25/70"], None),
        (["04.09.1956", "12.25.1970"], None),
        ([9041956, "25121970"], None),
        (["20554", "1956", "9000", "30000"], None),
        (["09/04/1956"], "dmy"),
        (["04/09/1956"], "MDY"),
        (["560409"], "ymd"),
        (["1956-04-09"], "mdy"),
        (["04/09/56", "1970"], "%m/%d/%y"),
        (["1956 09 04"], "%Y %d %m"),
    ],
)
def test_the_column_or_the_format_settles_the_order(cells, format):
    assert parse(cells, format)[0] == [DAY]


@pytest.mark.parametrize("between", ["; ", ",", " or ", " / ", "|", "\n"])
def test_two_dates_in_a_cell_are_no_range(between):
    assert parse([f"1956-04-09{between}1990-05-03"]) == [[DAY, (19900503, 19900503)]]


def test_a_rare_date_in_the_other_order_is_a_slip():
    cells = ["04/25/1956"] + [f"25/04/{year}" for year in range(1956, 1980)]
    with pytest.warns(SeqdivWarning, match="1 cell of column q, such as '04/25/1956'"):
        assert judge(read("born", cells, cells[1:]))[0] == "one slip"


@pytest.mark.parametrize(
    ("text", "level"),
    [("1335-01-20", "missing"), ("2499-04-09", "missing"), ("2096-04-09", "one slip")],
)
def test_an_impossible_year_never_counts_against_a_match(text, level):
    with pytest.warns(SeqdivWarning, match="no one can be born"):
        assert judge(read("born", [text], ["1996-04-09"]))[0] == level


def test_a_date_of_digits_may_have_lost_its_first_zero():
    assert parse([1121956], "%d%m%Y") == [[(19561201, 19561201)]]


def test_an_order_that_makes_no_difference_is_not_asked_for():
    assert parse(["04/04/1956"]) == [[(19560404, 19560404)]]


def test_a_year_of_two_digits_fits_either_century_that_has_come():
    assert parse(["9 Apr 05"]) == [[(19050409, 19050409), (20050409, 20050409)]]


@pytest.mark.parametrize(
    ("kind", "queries", "candidates", "format", "message"),
    [
        ("born", ["09/04/1956"], [], None, "column q.*--born-format dmy or --born-format mdy"),
        ("born", [], ["25/04/1956", "04/25/1956"], None, "column c has .* two orders.*-format"),
        ("born", ["Herat", "Lima", "1956"], [], None, "2 cells of column q.*'Herat'.*--born,"),
        ("born", ["09/04/1956", "01.02.1970"], [], None, "tells the order.*'09/04/1956'"),
        ("born", ["20554", "50667"], [], None, "cannot read a birth date"),
        ("born", ["34", "56"], [], None, "cannot read a birth date"),
        ("born", [f"1335-01-{day}" for day in range(10, 20)], [], None, "'1335-01-10'"),
        ("born", ["1956"], [], "DD/MM/YYYY", "--born-format DD/MM/YYYY is no format"),
        ("born", ["1956"], [], "%Y%Q", "is no format"),
        ("born", ["1956"], [], "%Y%Y", "is no format"),
        ("gender", ["Iraq", "Peru", "m"], ["f"], None, "2 cells of column q.*'Iraq'.*--gender"),
        ("gender", ["M", "V"], ["male"], None, "cannot read a gender"),
        ("gender", [1, 2], ["m", "f"], None, "different codes.*--gender"),
        ("gender", [1, 2], [0, 1], None, "different codes"),
    ],
)
def test_errors(kind, queries, candidates, format, message):
    with spell_options_as_flags(), pytest.raises(SeqdivError, match=message):
        read(kind, queries, candidates, formats=(format, None))


@pytest.mark.parametrize(
    ("kind", "cells", "note", "level"),
    [
        ("born", ["19551192", "19551129"], "born on the date in 1 cell of column q", "one slip"),
        ("born", ["1O/04/1956", "1955", "1955"], "cannot read a date in 1 cell", "missing"),
        ("born", ["soon", "1955", "1955"], "cannot read a date in 1 cell .*'soon'", "missing"),
        ("gender", ["and", "m", "f"], "cannot read a gender in 1 cell .*'and'", "missing"),
    ],
)
def test_a_few_bad_cells_get_a_note(kind, cells, note, level):
    notes = []
    with pytest.warns(SeqdivWarning, match=note) as caught:
        field = read(kind, cells, cells[1:], notes=notes)
    assert notes == [str(each.message) for each in caught]
    assert judge(field)[0] == level


@pytest.mark.parametrize(
    ("kind", "left", "right", "level", "weight"),
    [
        ("born", "1956-04-09", "9 Apr 1956", "same", 9.9),
        ("born", "1956-04-09", "1970; 1956-04-09; 1956", "same", 9.9),
        ("born", "1956-01-01", "1956-01-01", "same", 6.4),
        ("born", "1956-04-09", "1956-04", "same month", 6.5),
        ("born", "1956-04-09", "1956", "same year", 4.1),
        ("born", "1956-04-09", "1956-01-01", "same year", 4.1),
        ("born", "1956-04-09", "1955 to 1957", "in range", 3.0),
        ("born", "1956-04-09", "circa 1958", "in range", 2.5),
        ("born", "1956-04-09", "1956-09-04", "one slip", 2.3),
        ("born", "1956-04-09", "1965-04-09", "one slip", 2.3),
        ("born", "1959-04-09", "1960-04-09", "one slip", 2.3),
        ("born", "1956-04-09", "1957", "next year", -0.5),
        ("born", "1956-04-09", "1956-08-20", "differs", -8),
        ("born", "1956", "1958", "differs", -8),
        ("born", "1956-04-09", None, "missing", 0),
        ("gender", "F", "Weiblich", "same", 0.6),
        ("gender", "男", "муж.", "same", 0.6),
        ("gender", "여", "أنثى", "same", 0.6),
        ("gender", "M", "woman", "differs", -3.5),
        ("gender", 1.0, "2", "differs", -3.5),
        ("gender", "m", "Non-binary", "missing", 0),
        ("place", "Łódź-Süd", "lodz sud", "same", 2.2),
        ("place", 800.0, "0800", "same", 2.2),
        ("place", "2119.0", "X; ٢١١٩", "same", 2.2),
        ("place", "AB 123456", "ab124356", "one slip", 0.0),
        ("place", "IRQ", "IRN", "differs", -2),
        ("place", "NA", "NA", "missing", 0),
        ("place", "Lima", "n/a", "missing", 0),
    ],
)
def test_levels_and_weights_in_lists_of_one_row(kind, left, right, level, weight):
    for pair in ([left], [right]), ([right], [left]):
        assert judge(read(kind, *pair)) == (level, pytest.approx(weight, abs=0.06))


def test_m_is_read_by_the_letter_beside_it():
    assert judge(read("gender", ["M", "H"], ["female"]))[0] == "same"
    assert judge(read("gender", ["M", "W"], ["male"]))[0] == "same"
    assert judge(read("gender", ["H", "F"], ["M", "F"]))[0] == "same"
    assert judge(read("gender", ["M"] * 50 + ["H"], ["male"]))[0] == "same"


def test_a_placeholder_counts_little_however_long_the_other_list_is():
    days = [date.fromordinal(710_000 + day) for day in range(5000)]
    field = read("born", ["1970-01-01", *days], ["1970-01-01"] * 50 + days[:50])
    assert judge(field)[1] < 1
    assert judge(field, 1, 50)[1] > 9


def test_aliases_and_the_pair_itself_do_not_make_a_value_common():
    cells = ["1956-04-09"] * 30
    assert judge(read("born", cells[:1], cells, entity=[0] * 30))[1] > 9.8
    assert judge(read("born", cells[:2], cells[:2]), 0, 1)[1] > 9.8


def test_agreement_and_slips_count_by_rarity():
    field = read("country", ["Iraq", "Tuvalu"], ["Iraq", "Iran"] * 500 + ["Tuvalu"])
    assert judge(field)[1] < 0.6
    assert judge(field, 1, 1000)[1] > 6
    assert judge(field, 0, 1) == ("one slip", -2)
    serial = [str(1_000_000 + number) for number in range(1000)]
    scattered = [str(number) for number in random.Random(0).sample(range(10**6, 10**7), 1000)]
    assert judge(read("id", ["1000000x"], serial))[1] < 1
    assert judge(read("id", [scattered[0] + "x"], scattered))[1] > 6


def test_columns_that_are_spelled_apart_are_no_evidence():
    with pytest.warns(SeqdivWarning, match="share no value.*'iraq' and 'iq'"):
        field = read("country", ["Iraq", "Peru", "Chile"], ["IQ", "PE", "CL"] * 10)
    assert judge(field) == ("missing", 0)
    passports = [[f"{letters}{n}" for n in range(500)] for letters in ("AB", "XY")]
    assert judge(read("passport", *passports)) == ("differs", -2)


def test_only_rare_exact_values_are_proposed():
    def propose(field, rows):
        return list(zip(*field.propose(np.array(rows, np.int32)), strict=True))

    cells = ["1956-04-09; 1957-04-09", "1956", "1960-02-03"]
    born = read("born", cells, [cells[1], cells[0]] + [cells[2]] * 21)
    assert propose(born, [2, 1, 0]) == [(0, 1)]
    assert propose(read("id", ["a", "b"], ["b", "c", "B"], entity=[1, 0, 2]), [1]) == [
        (1, 1),
        (1, 2),
    ]
    assert propose(read("gender", ["m"], ["m"]), [0]) == []


def is_slip(a, b):
    """Try every edit of the longer text."""
    a, b = sorted((a, b), key=len, reverse=True)
    edits = {a[:i] + letter + a[i + 1 :] for i in range(len(a)) for letter in ["", *b]}
    edits |= {a[:i] + a[i + 1] + a[i] + a[i + 2 :] for i in range(len(a) - 1)}
    return a != b and b in edits


def estimate_u(holds, sides, prior):
    """Return u for the holders whose set of values satisfies `holds`."""
    sizes = [sum(map(bool, side)) for side in sides]
    shares = [(sum(map(holds, side)) - 2) / (n + 20) for side, n in zip(sides, sizes, strict=True)]
    return max(0, *shares) + 1 / (max(sizes) + 1 / prior)


def judge_dates(a, b, sides):
    """Weigh two dates that are written yyyy, yyyy-mm or yyyy-mm-dd."""

    def estimate_year(text):
        return estimate_u(lambda held: any(v[:4] == text[:4] for v in held), sides, 1 / 60)

    def estimate_day(text):
        u = estimate_u(lambda held: text in held, sides, 1 / 20_000)
        return max(u, estimate_year(text) / 10) if text.endswith("-01-01") else u

    def estimate_span(text):
        share = {4: 1, 7: 1 / 12, 10: 0}[len(text.removesuffix("-01-01"))]
        return max(estimate_day(text), share * estimate_year(text))

    if a == b and len(a) == 10:
        return max(0, math.log(0.95 / estimate_day(a))), "same"
    short, long = sorted((a.removesuffix("-01-01"), b.removesuffix("-01-01")), key=len)
    if long.startswith(short):
        weight = max(0, math.log(0.95 / max(estimate_span(a), estimate_span(b))))
        return weight, "same year" if len(short) == 4 else "same month"
    is_next_year = abs(int(a[:4]) - int(b[:4])) == 1
    if len(a) == len(b) == 10 and (
        is_slip(a.replace("-", ""), b.replace("-", ""))
        or a == f"{b[:4]}-{b[8:]}-{b[5:7]}"
        or (is_next_year and a[4:] == b[4:])
    ):
        u = 40 * max(estimate_day(a), estimate_day(b), 1 / 20_000)
        return math.log(0.02 / min(u, 1)), "one slip"
    return (-0.5, "next year") if is_next_year and len(short) == 4 else (-8, "differs")


def draw_lists(seed, values):
    """Return cells for `read`, and the sets of values of the queries and of the entities."""
    draw = random.Random(seed)
    queries, rows = ([draw.sample(values, draw.randrange(3)) for _ in range(n)] for n in (12, 30))
    entity = [*range(15), *draw.choices(range(15), k=15)]
    entities = [set() for _ in range(15)]
    for row, number in zip(rows, entity, strict=True):
        entities[number].update(row)
    cells = [[";".join(cell) for cell in side] for side in (queries, rows)]
    return (*cells, entity), (list(map(set, queries)), entities)


@pytest.mark.parametrize("seed", range(6))
def test_dates_agree_with_the_oracle(seed, monkeypatch):
    monkeypatch.setattr(comparison, "_BATCH", 7)
    ends = "", "-01", "-12", "-01-01", "-01-12", "-12-01", "-01-21", "-11-12"
    cells, sides = draw_lists(seed, [f"{y}{end}" for y in (1959, 1960, 1995) for end in ends])
    field = pickle.loads(pickle.dumps(read("born", *cells)))
    pairs = list_pairs(12, 15)
    for query, entity, level, weight in zip(*pairs, *field.compare(*pairs), strict=True):
        found = [judge_dates(a, b, sides) for a in sides[0][query] for b in sides[1][entity]]
        found = found or [(0, "missing")]
        assert weight == pytest.approx(max(found)[0])
        assert (pytest.approx(weight), field.levels[level]) in found


@pytest.mark.parametrize("seed", range(6))
def test_texts_agree_with_the_oracle(seed):
    draw = random.Random(seed)
    values = sorted({"".join(draw.choices("ab", k=draw.randint(1, 5))) for _ in range(40)})
    cells, sides = draw_lists(seed, values)
    field = pickle.loads(pickle.dumps(read("code", *cells)))
    longer = max(([held for held in side if held] for side in sides), key=len)
    shared = [len(a & b) for i, a in enumerate(longer) for b in longer[:i]]
    prior = min((sum(shared) + 1) / (len(shared) + 10), 1)
    pairs, proposed = list_pairs(12, 15), []
    for query, entity, level, weight in zip(*pairs, *field.compare(*pairs), strict=True):
        left, right = sides[0][query], sides[1][entity]
        if common := left & right:
            proposed.append((query, entity))
            u = min(estimate_u(lambda held, v=v: v in held, sides, prior) for v in common)
            assert (field.levels[level], weight) == ("same", pytest.approx(math.log(0.85 / u)))
        elif any(is_slip(a, b) and max(len(a), len(b)) >= 4 for a in left for b in right):
            assert field.levels[level] == "one slip"
            assert -2 <= weight < 1
        else:
            expected = ("differs", -2) if left and right else ("missing", 0)
            assert (field.levels[level], weight) == expected
    assert list(zip(*field.propose(np.arange(12)), strict=True)) == proposed


NUMBERS = "1956", "04", "9", "00", "31", "99", "0001", "19560409", "20554"
PIECES = [*NUMBERS, "apr", "to", "NA", *"-/.;:,? Tcx年²٣mh�\x00"]
CELLS = st.lists(
    st.lists(st.sampled_from([*PIECES, "9" * 5000]), max_size=6).map("".join)
    | st.one_of(st.text(), st.none(), st.floats(), st.integers(), st.dates(), st.datetimes()),
    max_size=4,
)


@pytest.mark.filterwarnings("ignore::seqdiv.errors.SeqdivWarning")
@pytest.mark.parametrize(("kind", "filler"), [("born", "1956"), ("gender", "f"), ("id", "x")])
@settings(max_examples=150)
@given(CELLS, CELLS, st.sampled_from([0, 5]), st.sampled_from([None, "dmy", "ymd", "%Y%m%d"]))
def test_any_cells_are_refused_or_weighed(kind, filler, queries, candidates, padding, format):
    queries, candidates = queries + [filler] * padding, candidates + [filler] * padding
    try:
        field = read(kind, queries, candidates, formats=(format, format))
    except SeqdivError:
        return
    levels, weights = field.compare(*list_pairs(len(queries), len(candidates)))
    assert ((weights >= -8) & (weights < 15)).all()
    assert (weights[levels == 0] == 0).all()
    assert field.compare(*field.propose(np.arange(len(queries))))[1].min(initial=0) >= 0


@pytest.mark.filterwarnings("ignore::seqdiv.errors.SeqdivWarning")
def test_the_fields_of_febrl_tell_duplicates_from_strangers(data):
    with (data / "lists" / "febrl3.csv").open(encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file, skipinitialspace=True), key=lambda row: row["rec_id"])
    person = np.array([row["rec_id"].split("-")[1] for row in rows])
    first, is_match = np.arange(len(rows) - 1), person[:-1] == person[1:]
    for kind, heading in ("born", "date_of_birth"), ("id", "soc_sec_id"), ("code", "postcode"):
        cells = [row[heading] for row in rows]
        weights = read(kind, cells, cells).compare(first, first + 1)[1]
        assert (weights[is_match] > 0).mean() > 0.75
        assert (weights[~is_match] > 0).mean() < 0.02
