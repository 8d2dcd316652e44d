import gzip
import io
import re
import tracemalloc
from pathlib import Path

import pytest

import seqdiv
from seqdiv import SeqdivError, SeqdivWarning, limits
from seqdiv.io import source
from seqdiv.io.corpus import events
from seqdiv.io.logs.xes import XesFile
from tests.oracles.logs import DECLARATION, event, log, named

CASES = Path(__file__).parents[1] / "cases/journeys"
MODEL = seqdiv.parse("S -> 'new order' S [0.5] | 'é & b' S [0.25] | [0.25]")
A, B = event("new order"), event("é & b")
LOG = log(named("first") + A + B, "", B + named("third"))
BITS = (5 + 2 + 4) / 3
DECOYS = f"""<global scope="event">{named("global")}</global>{named("of the log")}
<!-- <trace>{A}</trace> --><classifier name="Activity" keys="concept:name"/><trace>"""
NESTED = f'<event><list key="items">{named("inner")}<values>{named("deep")}</values></list>'


def declared(encoding):
    return LOG.replace("UTF-8", encoding).encode(encoding)


@pytest.mark.parametrize(
    "content",
    [
        LOG,
        gzip.compress(LOG.encode(), mtime=0),
        "\ufeff" + LOG.replace("\n", "\r\n"),
        LOG.replace("\n", ""),
        LOG.removeprefix(DECLARATION).replace(' xes.version="1.0"', ""),
        LOG.replace("<log", "<!-- made by hand -->\n<!DOCTYPE log>\n<log"),
        LOG.replace("<log", '<log xmlns="http://www.xes-standard.org/"'),
        re.sub(r"<(/?)(?=\w)", r"<\1x:", LOG).replace("<x:log", '<x:log xmlns:x="urn:x"'),
        LOG.replace("<trace>", DECOYS, 1),
        LOG.replace("<event>", NESTED),
        LOG.replace('b"/>', f'b">{named("of the name")}</string>'),
        LOG.replace("<trace></trace>", "<trace/>").replace("é", "&#233;"),
        LOG + "\x1a",
        *(f"\ufeff{LOG}".encode(encoding) for encoding in ["utf-16-le", "utf-16-be"]),
        "\ufeff" + LOG.replace("UTF-8", "ISO-8859-1"),
        *map(declared, ["ISO-8859-1", "windows-1252", "UTF-16", "UTF-16BE"]),
    ],
    ids=lambda content: "",
)
def test_a_trace_is_a_string_of_its_events_names(write, content):
    result = seqdiv.score(MODEL, write("corpus", content))
    assert (result.tokens, result.strings, result.empty_strings) == ("xes", 3, 1)
    assert result.models[0].per_string == pytest.approx(BITS)


def test_an_open_log_and_its_lines_score_as_its_path(write):
    path = write("log.xes", declared("ISO-8859-1"))
    with path.open(encoding="latin-1") as file:
        for corpus in file, io.StringIO(LOG + "\x1a"), LOG.splitlines(True), LOG.splitlines():
            assert seqdiv.score(MODEL, corpus) == seqdiv.score(MODEL, path)


def test_the_encoding_of_the_model_is_not_the_logs(write):
    result = seqdiv.score(MODEL, write("log", LOG), encoding="utf-16")
    assert result.models[0].per_string == pytest.approx(BITS)


def test_rows_and_reports_give_the_line_and_the_trace(write, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 70)
    monkeypatch.setattr(events, "_CHUNK_SIZE", 2)
    path = write("log", log(named("first") + A, "", named("odd") + A + event("x")))
    result = seqdiv.score(MODEL, path, each=tmp_path / "each.csv")
    rows = (tmp_path / "each.csv").read_text().splitlines()
    assert [row.rpartition(",")[0] for row in rows] == [
        "line,length,trace",
        "3,1,first",
        "4,0,2",
        "5,2,odd",
    ]
    assert "the first is on line 5: trace odd: new order, x" in str(result)


def test_traces_on_one_line_are_told_apart(write):
    path = write("log", log(A, event("x"), B).replace("\n", ""))
    assert seqdiv.score(MODEL, path).models[0].first_impossible.text == "trace 2: x"


def test_only_completions_are_read_beside_starts(write):
    one = log(event("new order", "complete") + event("new order", "COMPLETE") + A)
    assert seqdiv.score(MODEL, write("log", one)).notes == ()
    both = write("log", one.replace("COMPLETE", "start"))
    with pytest.warns(SeqdivWarning, match="only the completions were read, without 1 other event"):
        assert seqdiv.score(MODEL, both).events == 3
    assert seqdiv.score(MODEL, both, lifecycle="all").events == 4
    with pytest.warns(SeqdivWarning, match=r"several lifecycle transitions \('complete', 'plan'\)"):
        assert seqdiv.score(MODEL, write("log", one.replace("COMPLETE", "plan"))).events == 4


@pytest.mark.filterwarnings("ignore:.*estimate the discounts")
@pytest.mark.parametrize("activity", [None, "Activity", "concept:name+lifecycle:transition"])
def test_a_classifier_joins_the_name_and_a_status(activity):
    model = seqdiv.fit(corpus=CASES / "classifier.xes", order=2, activity=activity).model
    assert (len(model.vocabulary - {"<unk>"}), sum(model.counts)) == (5, 16)
    assert seqdiv.score(model, CASES / "classifier.xes").models[0].unknown_words == 0


@pytest.mark.filterwarnings("ignore:.*several lifecycle")
def test_a_model_of_plain_names_is_scored_without_the_classifier():
    model = seqdiv.parse("S -> 'Open' S [0.5] | 'Done' [0.5]")
    assert seqdiv.score(model, CASES / "classifier.xes").models[0].per_string == pytest.approx(3.5)


def test_events_are_put_in_the_order_of_their_times(write):
    def score(path, **options):
        return seqdiv.score(CASES / "orders.pcfg", path, **options).models[0].per_string

    text = (CASES / "unsorted.xes").read_text()
    assert score(CASES / "unsorted.xes") == pytest.approx(0.152003093)
    assert score(write("log", text.replace("T11:00:00+00", "T08:30:00-03"))) < 0.16
    assert score(CASES / "unsorted.xes", time="none") == pytest.approx(1.7369656)
    with pytest.warns(SeqdivWarning, match="found no time for 1 event"):
        assert score(write("log", text.replace("time:timestamp", "other", 1))) > 1.7
    with pytest.raises(SeqdivError, match="line 5: cannot read the time 'noon'"):
        score(write("log", text.replace("2026-03-02T11:00:00+00:00", "noon")))


def test_attributes_of_traces_and_of_events_name_groups(write):
    def trace(k):
        plan = f'<string key="plan" value="p{k % 2}"/>'
        return (A + B if k % 2 else A) + plan

    path = write("log", log(*map(trace, range(40))))
    for by in "plan", "case:plan":
        result = seqdiv.compare(path, by=by)
        assert [(group.name, group.cases) for group in result.groups] == [("p0", 20), ("p1", 20)]
        assert result.changed
    with pytest.raises(SeqdivError, match=r"no attribute 'tier'.*'plan'"):
        seqdiv.compare(path, by="tier")


def test_events_outside_traces_are_counted(write):
    with pytest.warns(SeqdivWarning, match="ignored 2 events outside any trace; .* on line 6"):
        result = seqdiv.score(MODEL, write("log", LOG.replace("</log>", f"{A}\n{B}</log>")))
    assert result.notes[0].startswith("ignored 2 events")
    assert result.models[0].per_string == pytest.approx(BITS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (log(A, A + "<event/>"), "line 4: event 2 of trace '2' has no concept:name"),
        (log(NESTED + "</event>"), "line 3: event 1 of trace '1' has no concept:name"),
        (log(f"<event>{named('a')}{named('b')}</event>"), "line 3: .* a second concept:name"),
        (LOG[:-30], "line 5: this XES log is truncated"),
        (LOG.replace("&amp;", "&"), "line 3: this XES log is not valid XML"),
        (LOG.replace("&amp;", "&name;"), "undefined entity"),
        (LOG + LOG, "line 7: this XES log is not valid XML"),
        (log(), "has no traces"),
        (LOG.replace("UTF-8", "no-such"), "cannot read XML in this log's encoding"),
        (LOG.replace("<log", '<!DOCTYPE log [<!ENTITY a "b">]><log'), "line 2: .*DOCTYPE"),
        (LOG.replace("<log", '<!DOCTYPE log SYSTEM "log.dtd"><log'), "line 2: .*DOCTYPE"),
        (log("<list>" * 200), "more than 100 levels of nesting"),
    ],
    ids=lambda content: "",
)
def test_bad_logs(write, content, message):
    with pytest.raises(SeqdivError, match=message):
        seqdiv.score(MODEL, write("log", content))


@pytest.mark.parametrize(
    ("trace", "message"), [(A * 500, "events in a trace"), (event("a" * 5000), "bytes in one tag")]
)
def test_what_would_grow_without_end_is_refused(write, monkeypatch, trace, message):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(limits, "STRING_LENGTH", 100)
    monkeypatch.setattr(limits, "LINE_LENGTH", 1000)
    with pytest.raises(SeqdivError, match=f"line 3: more than .* {message}"):
        seqdiv.score(MODEL, write("log", log(trace)))


def test_the_parser_keeps_no_traces():
    def peak(traces):
        parts = [b"<log>", *[f"<trace>{A * 5}</trace>".encode()] * traces, b"</log>"]
        tracemalloc.start()
        assert sum(1 for _ in XesFile(parts).read_traces()) == traces
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2000) < 2 * peak(200)
