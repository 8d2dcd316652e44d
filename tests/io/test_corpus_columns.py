"""A corpus may have marks between its symbols, counts beside it, or a heading of its own."""

import json

import pytest

import seqdiv
from seqdiv import SeqdivError
from seqdiv.io.corpus.alphabet import PLAIN_TEXT
from seqdiv.io.corpus.options import CorpusOptions
from seqdiv.io.corpus.reader import read_corpus
from tests.oracles.samples import workbook

pytestmark = pytest.mark.filterwarnings("ignore:.*estimate the discounts")
TRACES = [["Log in", *["View"] * views, *["Pay"] * (views % 2), "Log out"] for views in range(8)]


def fit(corpus, **options):
    return seqdiv.fit(corpus=corpus, order=2, **options).model


def assert_same(found, expected):
    assert set(found.symbols) == set(expected.symbols)
    assert seqdiv.kl(found, expected).value == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("name", ["traces.txt", "traces.csv"])
@pytest.mark.parametrize("mark", [",", ", ", ";", " -> ", "→", " > ", "|"])
def test_symbols_may_stand_between_marks(write, name, mark):
    path = write(name, "".join(mark.join(trace) + "\n" for trace in TRACES))
    assert_same(model := fit(path), fit(TRACES))
    scored = seqdiv.score(model, path)
    assert scored.models[0].per_string == seqdiv.score(model, TRACES).models[0].per_string


def test_a_spreadsheet_pads_its_rows_with_empty_cells(write):
    rows = (";".join([*trace, *[""] * (12 - len(trace))]) + "\n" for trace in TRACES)
    assert_same(fit(write("traces.csv", "".join(rows))), fit(TRACES))


def test_a_delimiter_splits_lines_too_few_to_show_it(write):
    model = fit(write("few.txt", "a b/c\nd/c\n"), delimiter="/")
    assert model.vocabulary == {"a b", "c", "d", "<unk>"}


def test_commas_stay_in_prose_and_in_a_language_that_has_them(write):
    prose = [f"yes, I saw {k} of them{', twice' * (k % 2)}" for k in range(30)]
    assert "yes," in seqdiv.fit(corpus=prose, order=1).model.vocabulary
    model = seqdiv.parse("S -> 'a' ',' S [0.5] | 'a' [0.5]")
    path = write("lists.txt", "".join(",".join("a" * n) + "\n" for n in range(1, 9)))
    assert seqdiv.score(model, path).models[0].per_string == pytest.approx(4.5)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("text;count", "{0};{1}"),
        ("Frequency;Variant", "{1}.0;{0}"),
        ("id;text;count", "x;{0};{1}E+0"),
    ],
)
def test_a_string_counts_as_often_as_its_row_says(write, header, row):
    counts = {"a b": 30, "a": 0, "b b a": 5}
    rows = [header, *(row.format(*own) for own in counts.items())]
    path = write("variants.csv", "\n".join(rows))
    assert_same(model := fit(path), fit(counts))
    assert seqdiv.score(model, path).strings == 35
    sheet = workbook(path.with_suffix(".xlsx"), [own.split(";") for own in rows])
    assert seqdiv.score(model, sheet).strings == 35


@pytest.mark.parametrize("totals", ["Gesamt;5", "Grand Total;5\n;", "Total;5\nGrand Total;5"])
def test_a_total_of_the_counts_is_left_out_with_a_note(write, totals):
    path = write("counts.csv", f"text;count\na b;2\nb a;3\n{totals}\n")
    sheet = workbook(
        path.with_suffix(".xlsx"), [own.split(";") for own in path.read_text().splitlines()]
    )
    for corpus in path, sheet:
        with pytest.warns(seqdiv.SeqdivWarning, match="left out line .*, which is the total"):
            assert_same(fit(corpus), fit({"a b": 2, "b a": 3}))


@pytest.mark.parametrize(
    "counts",
    [
        {"a b": 2, "all": 2, "b a": 3},
        {"a b": 2, "b a": 3, "all": 4},
        {"a b": 2, "b a": 3, "show my total": 5},
        {"show my total": 5, "a b": 2, "b a": 3},
    ],
)
def test_a_string_that_only_resembles_a_total_is_kept(write, counts):
    rows = "".join(f"{text};{count}\n" for text, count in counts.items())
    assert_same(fit(write("counts.csv", f"text;count\n{rows}")), fit(counts))


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ("Total;5\nb a;3\na b;2", "line 2: this row looks like the total"),
        ("Total;9\nb a;3\na b;2", "line 2: this row looks like the total"),
        ("b a;3\na b;2\nTotal;9", "line 4: this row looks like a total, but is not the sum"),
    ],
)
def test_a_total_at_the_top_or_of_more_rows_is_refused(write, rows, error):
    with pytest.raises(seqdiv.SeqdivError, match=error):
        fit(write("counts.csv", f"text;count\n{rows}\n"))


def test_the_variants_of_a_log_have_marks_and_counts(write):
    rows = (f'"{",".join(trace)}",{k + 1}\n' for k, trace in enumerate(TRACES))
    path = write("variants.csv", "variant,count\n" + "".join(rows))
    assert_same(fit(path), fit({tuple(trace): k + 1 for k, trace in enumerate(TRACES)}))


@pytest.mark.parametrize("cell", ["0.5", "-1", "1.000", "", "NaN"])
def test_a_count_must_be_whole(write, cell):
    with pytest.raises(SeqdivError, match=f"line 3: '{cell}' is no count"):
        fit(write("variants.csv", f"text,count\na b,3\nb,{cell}\n"))


@pytest.mark.parametrize("heading", ["sentence", "Utterances", "content"])
def test_the_heading_of_a_lone_column_is_no_string(write, examples, heading):
    path = write("test.csv", f"{heading}\nthe cat sleeps\nthe dog sleeps\n")
    assert seqdiv.score(examples / "full.arpa", path).strings == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps({"prompt": "Sum it.\n\n1 2", "completion": "3"})),
        ("a.json", json.dumps([{"instruction": "Sum it.", "input": "1 2", "output": "3"}])),
        ("a.csv", 'id;Prompt;Completion\n1;"Sum it.\n\n1 2";3\n'),
        ("a.csv", "instruction,context,response\nSum it.,1 2,3\n"),
    ],
)
def test_a_prompt_and_its_reply_are_a_chat(write, name, content):
    with read_corpus(write(name, content), CorpusOptions(), PLAIN_TEXT) as corpus:
        [chat] = next(corpus.chunks).strings
    assert [tuple(own.values()) for own in chat.messages] == [
        ("user", "Sum it.\n\n1 2"),
        ("assistant", "3"),
    ]
