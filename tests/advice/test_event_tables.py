"""An event log that is given as a model is named for what it is, and the remedy is followed."""

import pandas as pd
import pytest

import seqdiv
from seqdiv import SeqdivError
from tests.oracles.logs import event, log
from tests.oracles.samples import workbook

EVENTS = [(1, "Home"), (2, "Home"), (1, "Pay"), (3, "Home"), (4, "Home")]
TIMES = "2026-05-01 10:0{}", "01/05/2026 10:0{}", "177759420{}"
HEADINGS = [
    "case,activity,time",
    "Case ID,Activity,Complete Timestamp",
    "case:concept:name,concept:name,time:timestamp",
    "sessionId,event_name,event_time",
]


def text_of(headings=HEADINGS[0], time=TIMES[0], prefix=""):
    rows = (f"{prefix}{case},{what},{time.format(k)}" for k, (case, what) in enumerate(EVENTS))
    return "\n".join([headings, *rows, ""])


@pytest.mark.parametrize("prefix", ["", "C"])
@pytest.mark.parametrize("time", TIMES)
@pytest.mark.parametrize("headings", HEADINGS)
def test_it_is_no_model(write, headings, time, prefix):
    with pytest.raises(SeqdivError, match=r"an event log.*; give it to compare"):
        seqdiv.load(write("log.csv", text_of(headings, time, prefix)))


@pytest.mark.parametrize("time", TIMES)
def test_nor_is_its_data_frame(write, time):
    with pytest.raises(SeqdivError, match=r"an event log.*; give it to compare"):
        seqdiv.as_model(pd.read_csv(write("log.csv", text_of(time=time))))


@pytest.mark.filterwarnings("ignore:.*estimate the discounts")
def test_a_model_is_made_of_it(tmp_path):
    path = workbook(tmp_path / "log.xlsx", [line.split(",") for line in text_of().splitlines()])
    with pytest.raises(SeqdivError, match="make a model of it with fit"):
        seqdiv.load(path)
    assert seqdiv.fit(corpus=path, order=2).model.vocabulary == {"Home", "Pay", "<unk>"}


def test_a_table_of_such_headings_that_can_be_read_is_read(write):
    assert seqdiv.load(write("t.csv", "user,event,time\n.5,.25,.25\n")).probability(["user"]) == 0.5


@pytest.mark.filterwarnings("ignore:.*estimate the discounts")
@pytest.mark.parametrize("separator", ",;\t")
def test_its_rows_are_not_split(write, separator):
    def words(text, **options):
        return seqdiv.fit(corpus=write("corpus", text), order=2, **options).model.vocabulary

    table = text_of().replace(",", separator)
    for text in table, f"Exported on Monday\n\n{table}":
        for options in {"tokens": "words"}, {"tokens": "tabs"}, {"field": "activity"}:
            with pytest.raises(SeqdivError, match=f"an event log.*; leave out {min(options)}="):
                words(text, **options)
        assert words(text) == {"Home", "Pay", "<unk>"}
    traces = log(event("Home") + event("Pay"))
    assert words("Home Pay\nHome\n") == words(traces) == {"Home", "Pay", "<unk>"}


@pytest.mark.filterwarnings("ignore:.*estimate the discounts")
def test_prose_is_not_taken_for_one():
    seqdiv.fit(corpus=["In that case, one step, at a time", "he said, and went, slowly"], order=2)
    seqdiv.fit(
        corpus=["In that case, one step, at a later time", "he said, in 1990, slowly"], order=2
    )
