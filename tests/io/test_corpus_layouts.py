"""The strings of a corpus are found in records, tables and arrays, and split as they are meant."""

import csv
import gzip
import io
import json
import math
import tracemalloc
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import seqdiv
from seqdiv import SeqdivError, SeqdivWarning
from seqdiv.io import source
from seqdiv.io.corpus import chunks
from seqdiv.io.corpus.alphabet import PLAIN_TEXT
from seqdiv.io.corpus.options import CorpusOptions
from seqdiv.io.corpus.reader import read_corpus
from seqdiv.io.logs.options import LogOptions
from tests.oracles.logs import event, log
from tests.oracles.samples import workbook

pytestmark = pytest.mark.filterwarnings("ignore:.*estimate the discounts")
CASES = Path(__file__).parents[1] / "cases" / "corpora"
TEXTS = ['say "hi", Ann', "a; b", '"so" it is', "text"]


def trained(corpus, **options):
    return seqdiv.fit(corpus=corpus, order=2, **options)


def perplexity(model, corpus, **options):
    return pytest.approx(seqdiv.score(model, corpus, **options).models[0].perplexity, abs=5e-5)


def table(heading="text", delimiter=",", texts=TEXTS, **dialect):
    rows = [["id", heading, "label"], *([k, text, "x"] for k, text in enumerate(texts))]
    csv.writer(text := io.StringIO(), delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


def column(*rows):
    csv.writer(text := io.StringIO()).writerows([row] for row in rows)
    return text.getvalue()


def records(field="text"):
    return [{"id": k, field: text} for k, text in enumerate(TEXTS)]


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


FILES = {
    "JSON Lines": ("c.jsonl", json_lines(records()), {}),
    "JSON Lines under any name": ("c", "\n" + json_lines(records()) + "\n", {}),
    "JSON Lines of symbols": ("c", json_lines(text.split() for text in TEXTS), {}),
    "a field of symbols": ("c", json_lines({"w": t.split()} for t in TEXTS), {"field": "w"}),
    "a field": ("c.json.gz", gzip.compress(json_lines(records("b")).encode()), {"field": "b"}),
    "an array": ("c.txt", json.dumps(records()), {}),
    "an indented array": ("c.json", json.dumps(records(), indent=2), {}),
    "an array named as lines": ("c.jsonl", json.dumps(records(), indent=2), {}),
    "an array of texts": ("c", json.dumps(TEXTS, indent=2), {}),
    "a data frame": ("c.json", pd.DataFrame(records()).to_json(), {"field": "text"}),
    "an indented data frame": ("c", pd.DataFrame(records("b")).to_json(indent=2), {"field": "b"}),
    "a data frame named as lines": ("c.jsonl", pd.DataFrame(records()).to_json(), {}),
    "a data frame by rows": ("c.json", pd.DataFrame(records()).to_json(orient="index"), {}),
    "CSV": ("c.csv", table(), {}),
    "CSV under any name": ("c", table("Text", quoting=csv.QUOTE_ALL), {}),
    "CSV from Excel": ("c.csv", "\ufeffsep=;\n" + table(delimiter=";") + ";;\n", {}),
    "CSV with titles": ("c.csv", "Requests,,\n\n" + table("body"), {"field": "body"}),
    "CSV with line ends": ("c.csv", table(texts=[t.replace(" ", "\n") for t in TEXTS]), {}),
    "a delimiter": ("c.txt", table(delimiter="~"), {"delimiter": "~"}),
    "TSV": ("c.tsv", table(delimiter="\t"), {"tokens": "words"}),
    "TSV without quoting": ("c", "text\tid\n" + "".join(f"{t}\t1\n" for t in TEXTS), {}),
    "one column": ("c.csv", column("text", *TEXTS), {}),
    "one unquoted column": ("c.csv", "\n".join(["text", *TEXTS]), {}),
    "one column of TSV": ("c.tsv", "\n".join(["text", *TEXTS]), {}),
    "one column without a heading": ("c.csv", column(*TEXTS), {}),
    "a numbered column": ("c", "".join(f"{k}\t{t}\n" for k, t in enumerate(TEXTS)), {"field": "2"}),
    "a first column": ("c", "".join(f"{t}\t1\n\n" for t in TEXTS), {"field": "1"}),
    "a numbered column of CSV": ("c.csv", table().partition("\n")[2], {"field": 2}),
    "a numbered column from Excel": (
        "c.csv",
        "sep=;\n" + table(delimiter=";").partition("\n")[2],
        {"field": "2"},
    ),
    "a numbered column headed text": ("c.csv", table(), {"field": "2"}),
    "a numbered column of pandas": ("c.csv", pd.Series(TEXTS).to_csv(), {"field": "2"}),
    "one padded column": ("c.csv", column(*TEXTS).replace("\r\n", ",,\n"), {}),
}


@pytest.mark.parametrize(("name", "content", "options"), FILES.values(), ids=FILES)
def test_each_layout_holds_the_same_strings(write, monkeypatch, name, content, options):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 20)
    monkeypatch.setattr(chunks, "_LISTED_CHARACTERS", 10)
    path, model = write(name, content), trained(TEXTS).model
    assert seqdiv.kl(model, trained(path, **options).model).value == pytest.approx(0, abs=1e-12)
    assert perplexity(model, path, **options) == seqdiv.score(model, TEXTS).models[0].perplexity
    assert seqdiv.kl(model, model, corpus=path, **options).positions == 13
    assert seqdiv.fit(corpus=path, like=model, **options).inputs[0].startswith("Corpus: 4 strings")


def test_records_of_a_program(write):
    model = trained(TEXTS).model
    with write("c.csv", table("b")).open() as file:
        for corpus in records("b"), json_lines(records("b")).splitlines(), file:
            assert perplexity(model, corpus, field="b") == perplexity(model, TEXTS).expected


def test_a_workbook(command, tmp_path):
    model, path = tmp_path / "m.arpa", tmp_path / "c.xlsx"
    expected = perplexity(trained(TEXTS, output=model).model, TEXTS)
    assert perplexity(model, workbook(path, [[text] for text in TEXTS])).expected == expected
    book = openpyxl.load_workbook(workbook(path, [["n", "body"], *enumerate(TEXTS)]))
    book.create_sheet("Spare").append(["to do"])
    book.save(path)
    line = "--corpus", path, "--field", "body", "--json"
    assert "'Sheet', 'Spare' with --sheet" in command("score", model, *line).err
    found = command("score", model, *line, "--sheet", "Sheet").json
    assert found["models"][0]["perplexity"] == expected
    assert found["inputs"][-1] == "Corpus: 'body' of each row of a table"
    assert command("kl", model, model, *line, "--sheet", "Sheet").json["positions"] == 13
    fitted = command("fit", *line, "--sheet", "Sheet", "--order", 2, "-o", tmp_path / "x.arpa")
    assert fitted.json["size"] == trained(TEXTS).size


@pytest.mark.parametrize(
    "rows",
    ["0\tthe cat sat\n1\tthe dog sat\n", "pos\tthe cat sat\nneg\tit ran\npos\tthe dog sat\n"],
)
def test_a_row_of_data_is_not_offered_as_the_header(write, rows):
    with pytest.raises(SeqdivError, match="field= by its number from 1 to 2") as caught:
        trained(write("c.tsv", rows))
    assert "cat" not in str(caught.value)
    fitted = trained(write("c.tsv", rows), field="2")
    assert {"cat", "dog"} <= fitted.model.vocabulary
    assert fitted.inputs[0].endswith("from column 2 of each row of a table")


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_the_errors_of_a_data_frame_speak_of_its_columns_and_rows(write, orient):
    path = write("c.json", pd.DataFrame({"id": [7, 8], "body": ["a", None]}).to_json(orient=orient))
    with pytest.raises(SeqdivError, match=r"it has 'id', 'body'"):
        trained(path)
    with pytest.raises(SeqdivError, match="line 2: this document is null"):
        trained(path, field="body")


def test_digits_are_no_heading(write, tmp_path):
    path = write("c.tsv", "1\tthe cat sat\n0\tthe dog sat\n3\tit ran\n")
    assert trained(path, field="1", tokens="words").model.vocabulary == {"0", "1", "3", "<unk>"}
    for number in "0", "3":
        with pytest.raises(SeqdivError, match=f"no column {number}; .* from 1 to 2"):
            trained(path, field=number)
    book = workbook(tmp_path / "c.xlsx", [["a b"], ["c d", "x"], ["e f", "y"]])
    assert trained(book, field="1").inputs[0].startswith("Corpus: 3 strings")


def test_quotes_do_not_join_the_rows_of_a_tsv_file(write):
    model = trained(write("c.tsv", 'id\ttext\n1\t"a b\n2\tc d"\n')).model
    assert model.vocabulary == {'"a', "b", "c", 'd"', "<unk>"}


def test_a_report_gives_the_line_of_a_row(write):
    model = seqdiv.parse("S -> 'a' S [0.5] | [0.5]")
    result = seqdiv.score(model, write("c.csv", 'n,text\n1,"a\na"\n\n2,a b\n3,\n'))
    assert (result.models[0].first_impossible.line, result.empty_strings) == (5, 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", table("body")),
        ("c.txt", table("body")),
        ("c.tsv", table("body", "\t")),
        ("c.txt", "1\tturn on the light\n2\tplay the news\n"),
        ("c.csv", "open,close\nopen,wait,close\n"),
        ("c", json_lines(records("body"))),
    ],
)
def test_records_without_a_text_are_refused(write, name, content):
    with pytest.raises(SeqdivError, match="name one with field="):
        trained(write(name, content))


@pytest.mark.parametrize(
    "lines",
    [
        ["well, yes", "no, thanks"],
        ["call, text, or write", "we will answer", "in a day"],
        ["> how are you", "fine", "> and you"],
        ["[laughs] so", "{not json}"],
        ["text", "call home"],
    ],
)
def test_prose_is_no_records(write, lines):
    assert trained(write("c.txt", "\n".join(lines))).model.vocabulary == {
        *" ".join(lines).split(),
        "<unk>",
    }


def test_records_that_are_the_language_of_the_model_are_lines(write):
    text = '{"a":1}'
    letters = seqdiv.distribution(dict.fromkeys(text, 1 / len(set(text))))
    assert seqdiv.score(letters, write("c", text)).events == len(text)


def test_a_heading_is_no_word_though_the_model_knows_it(write):
    model = trained(["id text 1 call home"]).model
    assert seqdiv.score(model, write("c.tsv", "id\ttext\n1\tcall home\n")).events == 3
    assert seqdiv.score(model, write("c.tsv", "id\ttext\ncall\thome\n")).events == 6


def test_a_table_streams(write):
    def peak(rows):
        path = write("c.csv", table(texts=TEXTS * rows))
        tracemalloc.start()
        with read_corpus(path, CorpusOptions(), PLAIN_TEXT) as opened:
            assert sum(len(chunk.strings) for chunk in opened.chunks) == rows * len(TEXTS)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(60_000) < 1.5 * peak(20_000)


def test_the_field_text_needs_no_option():
    fitted = trained(CASES / "requests.jsonl")
    assert fitted.size == 40
    for model in fitted.model, CASES / "requests.arpa":
        assert perplexity(model, CASES / "requests-test.jsonl") == 6.1498


@pytest.mark.parametrize(
    "text",
    [
        ">one of two\nACG\nTa\n\n>two\nGG\n",
        "; old style\r\n>1\r\nacgta\r\n>2\r\nGG",
        "@one\nACGTA\n+\nIIIII\n@two\nGG\n+\n@I\n",
    ],
)
def test_sequences_are_read_without_their_headers(write, text):
    bases = seqdiv.distribution({"A": 0.5, "C": 0.125, "G": 0.25, "T": 0.125})
    assert seqdiv.score(bases, write("c", text)).models[0].per_string == pytest.approx((10 + 4) / 2)
    assert trained(write("c", text)).model.vocabulary == {*"ACGT", "<unk>"}


def test_text_without_spaces_is_characters_though_a_line_has_some():
    with pytest.warns(SeqdivWarning, match="so it was read as characters") as caught:
        fitted = trained(CASES / "chinese.txt")
    assert fitted.notes == tuple(str(warning.message) for warning in caught)
    assert (fitted.size, perplexity(fitted.model, CASES / "chinese-test.txt")) == (85, 6.6242)
    assert perplexity(CASES / "chinese-chars.arpa", CASES / "chinese-mixed-test.txt") == 13.0651


@pytest.mark.parametrize(
    "lines",
    [
        ["今天 天气 很 好", "我们 去 公园"],
        ["提交订单 支付成功", "提交订单 取消订单", "提交订单", "提交订单 支付成功 取消订单"],
        ["home"] * 50 + ["home pay"],
    ],
)
def test_words_stay_words(lines):
    assert trained(lines).model.vocabulary == {*" ".join(lines).split(), "<unk>"}


def test_symbols_between_tabs_may_hold_spaces():
    words = {"Open ticket", "Close ticket", "Wait", "<unk>"}
    assert trained(CASES / "tabs.tsv").model.vocabulary == words
    padded = [
        f" {line} ".replace("\t", "  \t ") for line in (CASES / "tabs.tsv").read_text().splitlines()
    ]
    assert trained(padded).model.vocabulary == words
    assert (
        perplexity(model := trained(padded).model, padded)
        == perplexity(model, CASES / "tabs.tsv").expected
    )


@pytest.mark.parametrize("block", [1, 2, 3, 1000])
def test_a_doubled_carriage_return_is_one_line_end(monkeypatch, block):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block)
    fitted = trained(CASES / "double-return.txt")
    assert fitted.inputs[0].startswith("Corpus: 5 strings (0 empty)")
    assert (fitted.size, perplexity(fitted.model, CASES / "double-return-test.txt")) == (25, 3.0462)


def test_there_is_one_unknown_word():
    with pytest.warns(SeqdivWarning, match="counted <UNK> as the unknown word"):
        model = trained(CASES / "upper-unk.txt").model
    assert perplexity(model, CASES / "upper-unk-test.txt") == 5.1621


def test_a_corpus_of_other_symbols_is_refused(examples):
    model, corpus = seqdiv.load(examples / "full.arpa"), CASES / "requests.jsonl"
    for use in (
        lambda: seqdiv.score(model, corpus),
        lambda: seqdiv.kl(model, model, corpus=corpus),
        lambda: seqdiv.fit(corpus=corpus, like=model),
    ):
        with pytest.raises(SeqdivError, match="of the corpus's symbols are unknown to every model"):
            use()


HMM = seqdiv.hmm([[0.95, 0.05], [0.05, 0.95]], [[0.9, 0.1], [0.1, 0.9]], initial=[0.5, 0.5])
COLUMN = np.array([0] * 10 + [1] * 10).reshape(-1, 1)


@pytest.mark.parametrize(
    "corpus",
    [COLUMN, COLUMN * 1.0, [COLUMN], COLUMN.T.astype(np.float32), (COLUMN.T * 1.0).tolist()],
)
def test_a_column_of_numbers_is_one_sequence_of_a_process(corpus):
    result = seqdiv.score(HMM, corpus)
    assert (result.strings, result.models[0].per_symbol) == (1, pytest.approx(0.467267874))


def test_a_column_is_refused_for_a_model_that_stops():
    model = seqdiv.parse("S -> '0' S [0.25] | '1' S [0.25] | [0.5]")
    with pytest.raises(SeqdivError, match=r"give \[X\] for one sequence, X.tolist\(\) for strings"):
        seqdiv.score(model, COLUMN)
    assert seqdiv.score(model, [COLUMN]).models[0].per_string == pytest.approx(41)
    assert seqdiv.score(model, COLUMN.tolist()).models[0].per_string == pytest.approx(3)


def test_a_float_stays_one_for_a_model_that_has_it():
    model = seqdiv.distribution({"1.0": 0.25, "1": 0.75})
    assert seqdiv.score(model, [[1.0]]).models[0].per_string == pytest.approx(2)


@pytest.mark.parametrize("symbol", ["é", "café", "한"])
@pytest.mark.parametrize(("ours", "theirs"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_corpus_is_read_in_the_unicode_form_of_the_model(write, symbol, ours, theirs):
    known, written = (unicodedata.normalize(form, symbol) for form in (ours, theirs))
    model = seqdiv.distribution({known: 0.25, "e": 0.75})
    for corpus in [written, known], [[written], [known]], write("c", f"{written}\n{known}\n"):
        with pytest.warns(SeqdivWarning, match="read 1 string in the Unicode form"):
            assert seqdiv.score(model, corpus).models[0].per_string == pytest.approx(2)
    for prefix in written, [written]:
        with pytest.warns(SeqdivWarning, match="Unicode form"):
            assert seqdiv.next(model, prefix).prefix == (known,)
    other = seqdiv.distribution({written: 0.25, "e": 0.75})
    with pytest.raises(SeqdivError, match="save them in one form"):
        seqdiv.score([model, other], ["e"])
    with pytest.raises(SeqdivError, match="save them in one form"):
        seqdiv.kl(model, other, corpus=["e"])


def test_a_model_with_both_forms_keeps_them_apart():
    model = seqdiv.distribution({"é": 0.25, "e\u0301": 0.75})
    bits = seqdiv.score(model, ["e\u0301"]).models[0].per_string
    assert (bits, seqdiv.kl(model, model).value) == (pytest.approx(-math.log2(0.75)), 0)


def read_texts(corpus, field=None, documents=None, **reading):
    options = CorpusOptions.of(None, documents, field, "utf-8", reading, LogOptions())
    with read_corpus(corpus, options, PLAIN_TEXT) as opened:
        return [text for chunk in opened.chunks for text in chunk.strings]


@pytest.mark.parametrize(
    ("data", "orient", "field"),
    [
        (pd.Series(TEXTS, name="text"), None, None),
        (pd.DataFrame(TEXTS), "columns", 0),
        (pd.DataFrame(TEXTS), "index", "0"),
        (pd.DataFrame({0: TEXTS, 1: TEXTS[::-1]}), "records", 0),
    ],
)
def test_pandas_json_without_column_names_keeps_every_row(write, data, orient, field):
    assert read_texts(write("c.json", data.to_json(orient=orient)), field) == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "field", "cause"),
    [
        ("c.json", pd.DataFrame({0: TEXTS, 1: TEXTS}).to_json(), "0", "both a row and a column"),
        ("c.json", '[["pos", "a b"], ["neg", "b"]]', "2", "no fields to pick"),
        ("c.json", pd.Series(TEXTS).to_json(), "0", "no fields to pick"),
        ("c.csv", "a b,\nb a,\nb b,text\na,code\n", "1", "may be a header"),
        ("c.csv", "", "1", "the corpus is empty"),
        ("c.tsv", "a\tb\n", -1, "no column headed '-1'"),
    ],
)
def test_a_field_that_would_lose_strings_is_refused(write, name, content, field, cause):
    with pytest.raises(SeqdivError, match=cause):
        read_texts(write(name, content), field)


@pytest.mark.parametrize(
    "corpus", [[("1", "a b")], {"a b": 2}, log(event("a")).splitlines(keepends=True)]
)
def test_a_field_is_never_ignored(corpus):
    with pytest.raises(SeqdivError, match="no fields to pick"):
        trained(corpus, field="2")


def test_items_are_cut_into_lines_only_on_request():
    assert read_texts(["a b\nb", "b"]) == ["a b\nb", "b"]
    assert read_texts(["a b\nb", "b"], documents="lines") == ["a b", "b", "b"]


def test_a_path_picks_the_worksheet_of_a_corpus_or_a_model(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "c.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"text": TEXTS}).to_excel(book, sheet_name="A")
        pd.Series({"a": 0.5, "b": 0.5}, name="p").to_excel(book, sheet_name="all")
    assert read_texts(f"{path}:A") == TEXTS
    assert seqdiv.entropy(f"{path}:all").value == pytest.approx(1)
    with pytest.raises(SeqdivError, match="the worksheet 'all' has no column headed 'text'"):
        read_texts(path, sheet="all")
