"""Event logs in tables give the same cases however they were saved, or a clear error."""

import gzip
import io
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import seqdiv
from seqdiv import LimitError, SeqdivError, SeqdivWarning, limits
from seqdiv.io.corpus.alphabet import CorpusAlphabet
from seqdiv.io.corpus.options import CorpusOptions
from seqdiv.io.corpus.reader import read_corpus
from seqdiv.io.logs.options import LogOptions
from tests.oracles.samples import workbook

#: Out of order, with a tie that the order of the rows settles.
EVENTS = [
    ("NA", "Pay now", datetime(2026, 5, 14, 15, 30)),
    ("007", "Home", datetime(2026, 5, 3, 9, 5)),
    ("NA", "Home", datetime(2026, 4, 30, 23, 59)),
    ("7", "Search", datetime(2026, 5, 13, 0, 0)),
    ("7", "Café", datetime(2026, 5, 13, 0, 0)),
    ("NA", "Cart", datetime(2026, 5, 14, 9, 30)),
]
CASES = {"NA": ["Home", "Cart", "Pay now"], "007": ["Home"], "7": ["Search", "Café"]}
SECONDS = sorted(time.replace(tzinfo=UTC).timestamp() for _, _, time in EVENTS)


def table(spell=str, header="case,activity,time"):
    rows = (f'{case},{activity},"{spell(time)}"' for case, activity, time in EVENTS)
    return "\n".join([header, *rows, ""])


PLAIN = table().replace('"', "")


def read(given, delimiter=None, encoding="utf-8", sheet=None, **log):
    options = CorpusOptions(None, None, None, encoding, sheet, delimiter, LogOptions(**log))
    with read_corpus(given, options, CorpusAlphabet(())) as corpus:
        return corpus.log


def cases_of(log):
    strings = ([log.activities[k] for k in string] for string in log.strings.iterate())
    return dict(zip(log.ids, strings, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        table(),
        gzip.compress(PLAIN.encode(), mtime=0),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r").rstrip(),
        *(PLAIN.replace(",", mark) for mark in (";", "\t", "|", ", ", " ,")),
        "sep=;\n" + PLAIN.replace(",", ";"),
        f'Export of 1 June, "all"\n\n{PLAIN}\n \n,,\n\x1a',
        PLAIN.replace("\n", "\n\n"),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("time\n", "time,note\n").replace("23:59:00", '23:59:00,"a,\n\nb"'),
        PLAIN.replace(",", "\t").replace("time\n", "time\tnote\n").replace(":00\n", ':00\t"5 in\n'),
        "".join(f"{k},{row}" if k else row for k, row in enumerate(PLAIN.splitlines(True))),
        "".join(f"{k or ''},{row}" for k, row in enumerate(PLAIN.splitlines(True))),
        table(header="Case ID,ACTIVITY,Complete Timestamp"),
        table(header="case:concept:name,concept:name,time:timestamp"),
        table(header="sessionId,event_name,Event time (UTC)"),
        table(header="ticket_no,status,Zeitpunkt"),
        PLAIN.replace("time\n", "date,time\n")
        .replace(" 0", ",0")
        .replace(" 15", ",15")
        .replace(" 23", ",23"),
    ],
    ids=lambda content: "",
)
def test_a_log_as_people_save_it(write, content):
    log = read(write("a [1]*.txt", content))
    assert cases_of(log) == CASES
    assert list(cases_of(log)) == ["NA", "007", "7"]
    assert sorted(log.clock.readings[0]) == SECONDS
    assert not log.notes


def shift(hours):
    return lambda time: time.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=hours)))


@pytest.mark.parametrize(
    "spell",
    [
        *(
            lambda time, format=format: time.strftime(format)
            for format in [
                "%Y-%m-%dT%H:%M:%SZ",
                "%Y/%m/%d %H:%M:%S.000",
                "%Y-%m-%d %H:%M:%S,000000000",
                "%Y-%m-%d %H:%M:%S UTC",
                "%Y%m%d%H%M%S",
                "%Y%m%dT%H%M%S",
                "%d.%m.%Y %H:%M",
                "%d.%m.%y %H.%M",
                "%d/%m/%Y %H:%M",
                "%m/%d/%Y %I:%M:%S %p",
                "%m/%d/%y %I:%M%p",
                "%d-%m-%y %H:%M",
                "%y-%m-%d %H:%M",
                "%d-%b-%y %H:%M",
                "%B %d, %Y at %I:%M %p",
                "%a, %d %b %Y %H:%M:%S GMT",
                "%a %b %d %H:%M:%S UTC %Y",
                "%Y年%m月%d日 %H:%M",
            ]
        ),
        lambda time: str(time).removesuffix(" 00:00:00"),
        lambda time: shift(5.5)(time).isoformat(),
        lambda time: shift(-8 if time.hour < 12 else 9)(time).strftime("%Y-%m-%d %H:%M:%S %z"),
        lambda time: shift(2)(time).strftime("%Y-%m-%d %H:%M:%S CEST"),
        *(lambda time, k=k: int(shift(0)(time).timestamp()) * 1000**k for k in range(4)),
        lambda time: (time - datetime(1899, 12, 30)) / timedelta(days=1),
    ],
)
def test_times_in_any_usual_spelling(write, spell):
    log = read(write("log.csv", table(spell)))
    assert cases_of(log) == CASES
    assert log.clock.has_dates
    assert sorted(log.clock.readings[0]) == pytest.approx(SECONDS, abs=1e-3, rel=0)


def test_numbers_order_the_events_and_give_no_dates(write):
    log = read(write("log.csv", "user,step,page\nu,10,c\nu,9,b\nu,1,a\n"))
    assert (cases_of(log), log.clock.has_dates) == ({"u": ["a", "b", "c"]}, False)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("case,activity,start_time,date", "{0},{1},2026-05-04 10:0{2},2026-05-04"),
        ("Issue key,Issue id,Status,Created,Updated", "K{0},{0},{1},1.5.26 9:00,4.5.26 10:0{2}"),
        ("case,activity,created_at,time (s)", "{0},{1},2026-05-04 10:0{2},{3}"),
        ("distinct_id,event,properties.time", "{0},{1},177759420{2}"),
        (
            "user_pseudo_id,event_name,event_date,event_timestamp",
            "{0},{1},20260504,177759420{2}000",
        ),
        ("patient,handling,activity,time,.order", "{0},x,{1},2026-05-04 10:0{2},{3}"),
        ("case,activity,time", "{0},{1},202605040{2}"),
    ],
)
def test_the_column_of_times_is_the_one_that_dates_each_event(write, header, row):
    rows = (row.format(case, "abc"[k], k, 9 - k) for case in range(4) for k in (2, 0, 1))
    log = read(write("log.csv", "\n".join([header, *rows])))
    assert list(cases_of(log).values()) == [["a", "b", "c"]] * 4
    assert datetime.fromtimestamp(log.clock.readings[0][0], UTC).strftime("%Y-%m") == "2026-05"


def test_a_table_of_texts_with_dates_is_no_log(write):
    assert read(write("chat.csv", "user,date,channel,text\nann,2026-05-01,web,a b\n")) is None


def test_a_placeholder_that_holds_many_cases_is_no_id(write):
    log = read(write("log.csv", PLAIN + "NA,Home,2026-05-01\n" * 30), case="case")
    assert list(cases_of(log)) == ["007", "7"]
    assert log.notes == ["left out 33 rows with nothing in 'case'; the first is on line 2"]


def test_ties_in_a_file_that_runs_backwards_get_a_note(write):
    log = read(
        write("log.csv", "case,activity,time\n1,c,2026-05-02\n1,b,2026-05-01\n1,a,2026-05-01\n")
    )
    assert cases_of(log) == {"1": ["b", "a", "c"]}
    assert log.notes[0].startswith("the rows run from new to old; kept the order of 1 event")


@pytest.mark.parametrize(("tied", "way"), [("ba", "reversed"), ("ab", "kept")])
def test_ties_in_a_file_that_runs_backwards_follow_the_other_cases(write, tied, way):
    rows = f"2,b,2026-05-04\n2,a,2026-05-03\n1,{tied[0]},2026-05-01\n1,{tied[1]},2026-05-01\n"
    log = read(write("log.csv", f"case,activity,time\n{rows}"))
    assert cases_of(log) == {"1": ["a", "b"], "2": ["a", "b"]}
    assert f"{way} the order" in log.notes[0]


def test_ties_follow_the_other_cases_if_only_each_case_runs_backwards(write):
    rows = "1,b,2026-05-01\n1,a,2026-05-01\n2,b,2026-05-04\n2,a,2026-05-03\n"
    log = read(write("log.csv", f"case,activity,time\n{rows}"))
    assert cases_of(log) == {"1": ["a", "b"], "2": ["a", "b"]}
    shuffled = read(write("log.csv", f"case,activity,time\n{rows}3,a,2026-05-05\n3,b,2026-05-06\n"))
    assert cases_of(shuffled)["1"] == ["b", "a"]


def test_an_activity_that_never_completes_keeps_its_starts(write):
    rows = "1,a,start\n1,a,complete\n1,b,schedule\n1,b,start\n2,b,start\n"
    path = write("log.csv", f"case,activity,lifecycle\n{rows}")
    assert cases_of(read(path)) == {"1": ["a", "b"], "2": ["b"]}


@pytest.mark.parametrize("heading", ["patient_id", "Student No", "subscriber"])
def test_whoever_has_several_cases_is_the_user(write, heading):
    rows = "".join(f"{k},a,{k // 2}\n{k},b,{k // 2}\n" for k in range(40))
    path = write("log.csv", f"case,activity,{heading}\n{rows}")
    assert seqdiv.compare(path, path).unit == heading


def test_two_logs_may_spell_an_activity_in_two_letter_cases():
    before, after = [["Open", "a", "Close"]] * 20, [["OPEN", "A", "Close"]] * 20
    with pytest.warns(seqdiv.SeqdivWarning, match="letter case: 'OPEN' as 'Open'"):
        result = seqdiv.compare(before, after)
    assert {step.symbol for step in result.steps} == {"a", "A"}


def test_without_times_the_order_is_that_of_the_rows(write):
    by_rows = CASES | {"NA": ["Pay now", "Home", "Cart"]}
    assert cases_of(read(write("log.csv", PLAIN), time="none")) == by_rows
    two = "".join(line.rpartition(",")[0] + "\n" for line in PLAIN.splitlines())
    assert cases_of(read(write("log.csv", two))) == by_rows


def test_long_cases_are_sorted_as_short_ones_are():
    rng = np.random.default_rng(0)
    size = [3, 99, 100, 101, 500]
    frame = pd.DataFrame({"case": np.repeat(range(5), size), "time": rng.integers(50, size=803)})
    frame = frame.assign(activity=range(803)).sample(frac=1, random_state=0).astype(str)
    ordered = frame.sort_values("time", key=pd.to_numeric, kind="stable")
    assert cases_of(read(frame)) == ordered.groupby("case")["activity"].agg(list).to_dict()


def test_a_date_of_two_meanings_is_refused_only_if_it_matters(write):
    def log(*dates):
        return write("log.csv", "case,activity,time\n1,a,{}\n1,b,{}\n".format(*dates))

    assert cases_of(read(log("03/05/2026", "02/05/2026"))) == {"1": ["b", "a"]}
    path = log("01/05/2026", "02/04/2026")
    with pytest.raises(SeqdivError, match=r"line 2: .*'01/05/2026'.*'%d/%m/%Y' or .*'%m/%d/%Y'"):
        read(path)
    assert cases_of(read(path, time_format="%d/%m/%Y")) == {"1": ["b", "a"]}
    assert cases_of(read(path, time_format="%m/%d/%Y")) == {"1": ["a", "b"]}


def test_dates_that_a_report_would_give_must_have_one_meaning(write):
    rows = (f"{k},{'ab'[k % 2]},{k % 2},0{k // 20 + 1}/05/2026 10:{k % 20:02}" for k in range(80))
    path = write("log.csv", "\n".join(["case,activity,group,time", *rows]))
    assert seqdiv.compare(path, by="group").changed
    for call in lambda: seqdiv.drift(path), lambda: seqdiv.compare(path, split="2026-05-03"):
        with pytest.raises(SeqdivError, match=r"log\.csv, line 2: .* its day or its month first"):
            call()


def test_other_containers(write, tmp_path):
    frame = pd.DataFrame(EVENTS, columns=["case", "activity", "time"])
    frame.to_parquet(tmp_path / "log")
    zoned = frame.assign(time=frame["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for given in [
        frame,
        frame.set_index("time"),
        frame.astype({"activity": "category"}),
        zoned,
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
        tmp_path / "log",
        workbook(tmp_path / "log.xlsx", [["A title"], [], list(frame), *EVENTS]),
        io.StringIO(PLAIN),
        PLAIN.splitlines(True),
    ]:
        log = read(given)
        assert (cases_of(log), sorted(log.clock.readings[0])) == (CASES, SECONDS)
    assert cases_of(read(write("log", PLAIN.encode("utf-16")), encoding="utf-16")) == CASES


def test_numbers_in_a_data_frame_are_ids_as_they_were_typed():
    frame = pd.DataFrame({"case": [1.0, np.nan, 1.0], "activity": [10, 11, 12]})
    log = read(frame)
    assert cases_of(log) == {"1": ["10", "12"]}
    assert log.notes == ["left out 1 row with nothing in 'case'; the first is on line 2"]


def test_columns_by_name_by_number_and_joined(write):
    path = write("log.csv", table(header='Fall,Schritt,"Zeit, ""lokal"""'))
    with pytest.raises(SeqdivError, match="give case= and activity= if each row is an event"):
        read(path)
    assert cases_of(read(path, case="fall", activity="2")) == CASES
    assert cases_of(read(path, case="1", activity="Schritt+Fall"))["007"] == ["Home+007"]
    bare = write("log.csv", PLAIN.partition("\n")[2])
    assert cases_of(read(bare, case="1", activity="2", time="3")) == CASES


def test_rows_that_are_left_out_are_counted_with_their_lines(write):
    text = PLAIN.replace("Cart", '"Ca\nrt"') + "\n,Home,2026-01-01\n8,,\nTotal\n" + PLAIN[:19]
    log = read(write("log.csv", text))
    assert log.notes == [
        "left out 1 row with nothing in 'case'; the first is on line 10",
        "left out 2 rows with nothing in 'activity'; the first is on line 11",
        "left out 1 row repeating the header; the first is on line 13",
    ]
    assert log.lines.tolist() == [2, 3, 5]


def test_completions_are_read_beside_starts(write):
    rows = "1,a,start\n1,a,COMPLETE\n1,b,\n2,a,start\n"
    path = write("log.csv", f"case,activity,lifecycle:transition\n{rows}")
    assert cases_of(read(path)) == {"1": ["a", "b"]}
    assert "without 2 other events" in read(path).notes[0]
    assert cases_of(read(path, lifecycle="all")) == {"1": ["a", "a", "b"], "2": ["a"]}
    assert cases_of(read(path, activity="2+3"))["1"] == ["a+start", "a+COMPLETE", "b"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (PLAIN, {"case": "order"}, "no column 'order'; give one of its own .'case', 'activity'"),
        (PLAIN.replace("2026-05-03", "2026-02-30"), {}, "line 3: cannot read the time '2026-02-30"),
        (PLAIN.replace("2026-05-03 09:05:00", "soon"), {}, "line 3: cannot read the time 'soon'"),
        (PLAIN.replace("2026-05-03 09:05:00", ""), {}, "line 3: this event has no time"),
        (PLAIN.replace("2026-05-03 ", ""), {}, "line 3: the time '09:05:00' has no date"),
        (PLAIN.replace("09:05:00", "09:05:00+02:00"), {}, "line 2: .* has no offset from UTC"),
        (PLAIN.replace("09:05:00", "09:05:00 XYZ"), {}, "line 3: cannot read the time"),
        (PLAIN, {"time_format": "%d/%m/%Y"}, "line 2: cannot read the time"),
        (PLAIN, {"time_format": "%Q"}, "no format of strptime"),
        (PLAIN, {"lifecycle": "start"}, "no event has the lifecycle transition 'start'"),
        (PLAIN.replace("Search", "Search,more"), {}, "line 5: this row has more than .* 3 cells"),
        (PLAIN.replace("Search", "a,b,c,d"), {}, "line 5: this row does not split"),
        (PLAIN.replace("Search", '"Search'), {}, "line 5: a quote in this row is never closed"),
        ("case,time\n1,2026-05-01\n", {}, "no headings for both the case and the activity"),
        (PLAIN[:19], {}, "this log has no events"),
        ("order_id,customer_id,event,time\n1,2,a,3\n", {}, "any of 'order_id', 'customer_id'"),
        ("id,event,time\n1,a,3\n2,b,4\n", {}, "each row has an 'id' of its own"),
        ("user,session,event\na,1,x\nb,1,y\n", {}, "case='user.session' if each user's"),
        ("a b\nb a\n", {"case": "1"}, "this is no event log"),
        (b"PAR1\0\0\0\1 and no more", {}, "cannot read this table"),
    ],
    ids=lambda each: "",
)
def test_bad_logs(write, content, options, message):
    with pytest.raises(SeqdivError, match=message):
        read(write("log.csv", content), **options)


def test_a_log_past_the_limit_is_refused_and_leaves_no_files(write, monkeypatch, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert cases_of(read(write("log.csv", PLAIN))) == CASES
    monkeypatch.setattr(limits, "LOG_EVENTS", 5)
    for given in write("log.csv", PLAIN), pd.read_csv(io.StringIO(PLAIN)):
        with pytest.raises(LimitError, match="more than 5 events"):
            read(given)
    assert list(scratch.iterdir()) == []


@pytest.mark.filterwarnings("ignore:.*estimate the discounts")
def test_every_command_takes_a_log(write, tmp_path):
    path, model = write("log.csv", table(header="a,b,c")), tmp_path / "chain.json"
    columns = {"case": "a", "activity": "b"}
    fitted = seqdiv.fit(corpus=path, order=2, output=model, **columns).model
    plain = seqdiv.fit(corpus=list(CASES.values()), order=2).model
    assert seqdiv.kl(fitted, plain, corpus=path, **columns).value == pytest.approx(0, abs=1e-12)
    later = write("later.csv", PLAIN.replace("Cart", "New step") + ",x,2026-01-01\n")
    with pytest.warns(SeqdivWarning, match="left out 1 row"):
        result = seqdiv.score(model, later, each=tmp_path / "each.csv")
    assert np.isfinite(result.models[0].per_string)
    each = pd.read_csv(tmp_path / "each.csv", dtype=str, keep_default_na=False)
    assert each["case"].tolist() == list(CASES)
    with pytest.raises(SeqdivError, match="case= needs a corpus="):
        seqdiv.kl(fitted, plain, case="a")


def test_duckdb_is_imported_only_for_a_log(examples):
    job = "import seqdiv, sys; seqdiv.score('target.pcfg', 'visits.txt')"
    job += "; print('duckdb' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", job], cwd=examples, capture_output=True, text=True)
    assert done.stdout == "False\n"
