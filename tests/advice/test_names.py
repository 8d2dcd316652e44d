"""Each remedy that the pair functions offer is followed, and gives the right result."""

import logging
import sys
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqdiv
from seqdiv import SeqdivError, SeqdivWarning, limits, pair
from seqdiv.models.pair_hmm.whole_names import SpellingWeights
from tests.oracles.pairs import cipher_pairs

PAIRS = [("ivan", "иван"), ("anna", "анна")]
TSV = "ivan\tиван\nanna\tанна\n"
FULL = "Ivan Petrov\nAnna Sedova\n"
DATED = "Ivan Petrov,1990\nAnna Sedova,1985\n"
SHORT = "name\tage\nr1\tIvan Petrov\t7\nr2\tAnna Sedova\t8\n"
FRAME = pd.DataFrame({"id": [1, 2], "en": ["ivan", "anna"], "ru": ["иван", "анна"]})
few_pairs = pytest.mark.filterwarnings("ignore:.*there were too few pairs")


@pytest.fixture(autouse=True)
def folder(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("c.txt", "Иван Петров\nАнна Седова\n")


@pytest.fixture
def said(command):
    """Run a command on a file, and give all that it said and its table."""

    def said(line, text):
        Path("f.csv").write_text(text, "utf-8")
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = command(*line.split())
        rows = [row.split("\t") for row in result.out.splitlines()[1:]]
        return " ".join([result.err, *(str(w.message) for w in caught)]), rows

    return said


#: The remedy, the file, the options that provoke it, and the file and options that follow it.
PAIR_FILES = [
    ("give one with names in it", "", "", TSV, ""),
    ("put a tab or a comma", "ivan иван\nanna анна\n", "", TSV, ""),
    ("put a tab or a comma", "ivan иван\nanna анна\n", "", TSV.replace("\t", ","), ""),
    ("add the other", ",en\n0,ivan\n1,anna\n", "", ",en,ru\n0,ivan,иван\n1,anna,анна\n", ""),
    ("add some", "source\ttarget\n", "", "source\ttarget\n" + TSV, ""),
    ("complete or remove it", "ivan\tиван\nx\nanna\tанна\n", "", TSV, ""),
    ("give --source from 1, 2", TSV, "--source en", TSV, "--source 1"),
    (
        "give --source and --target from a, b, c",
        "a,b,c\nomsk,ivan,иван\ntver,anna,анна\n",
        "--header",
        None,
        "--source b --target c",
    ),
    ("write _ for each gap", "i v a n\tи в а н\na n n a\tа нн а\n", "", None, None),
    ("use shorter strings", TSV + "a" * 4000 + "\t" + "а" * 4000, "", TSV, ""),
    ("unknown to the model", "иван\tivan\nанна\tanna\n", "", None, "--source 2 --target 1"),
]


@pytest.mark.parametrize(
    ("remedy", "text", "options", "mended", "follows"), PAIR_FILES, ids=[r[0] for r in PAIR_FILES]
)
def test_files_of_pairs(said, remedy, text, options, mended, follows):
    line = "pair score en-ru f.csv --each - "
    assert remedy in said(line + options, text)[0]
    if follows is None:
        mended, follows = text.replace("а нн а", "а нн _ а"), ""
    rows, clean = said(line + follows, mended or text)[1], said(line, TSV)[1]
    assert [row[3:] for row in rows] == [row[3:] for row in clean] != []


def test_numbers_are_one_side_of_pairs(said):
    line, text = "pair score en-ru f.csv --each -", ",а\n0,б\n1,в\n"
    assert "--no-header if the numbers are one side" in said(line, text)[0]
    rows = said(line + " --no-header", text)[1]
    assert [row[1:3] for row in rows] == [["", "а"], ["0", "б"], ["1", "в"]]


#: The remedy, the file of queries, the file and options that follow it, and the queries then read.
LISTS = [
    ("--query-header if it is", "Legal Entity,Year\n" + DATED, None, "--query-header", FULL),
    (
        "--no-query-header if it is not",
        "Oleg Orlov,pending\n" + DATED,
        None,
        "--no-query-header",
        "Oleg Orlov\n" + FULL,
    ),
    (
        "--query-header if it is",
        ",Who\n7,Ivan Petrov\n4,Anna Sedova\n",
        None,
        "--query-header",
        FULL,
    ),
    ("or give --no-query-header", "Name\n", None, "--no-query-header", None),
    (
        "choose with --query-column from 1, 2",
        "Old Town,Ivan Petrov\nNew City,Anna Sedova\n",
        None,
        "--query-column 2",
        FULL,
    ),
    ("columns by number", SHORT, None, "--query-column 2", FULL),
    ("give the missing heading", SHORT, "ref\t" + SHORT, "", FULL),
    ("join several as A+B", "Ivan,Petrov\nAnna,Sedova\n", None, "--query-column 1+2", FULL),
    ("with --delimiter", "1,Ivan Petrov,x;y\n2,Anna Sedova,x;y\n", None, "--delimiter ,", FULL),
    ("correct it", "#N/A\nAnna Sedova\n", FULL, "", FULL),
    (
        "put quotes round a name",
        "1,Petrov, Ivan\n2,Anna\n3,Oleg\n",
        '1,"Petrov, Ivan"\n2,Anna\n3,Oleg\n',
        "",
        "Petrov, Ivan\nAnna\nOleg\n",
    ),
    (
        "choose the column that holds the names",
        f"name,who\n{'Some words ' * 20},Ivan Petrov\nOther words,Anna Sedova\n",
        None,
        "--query-column 2",
        FULL,
    ),
]


@pytest.mark.parametrize(
    ("remedy", "text", "mended", "follows", "queries"), LISTS, ids=[row[0] for row in LISTS]
)
def test_lists_of_names(said, remedy, text, mended, follows, queries):
    line = "pair match en-ru f.csv c.txt "
    assert remedy in said(line, text)[0]
    messages, rows = said(line + follows, mended or text)
    assert ([row[0] for row in rows], messages) == ((queries or text).splitlines(), "")
    assert rows[0][2] == "Иван Петров" or not rows[0][0].startswith("Ivan")


def best(model="en-ru", queries=("ivan",), candidates=("анна", "иван"), **options):
    return pair.match(model, queries, candidates, **options)[0].candidate == "иван"


def is_nearer(model):
    return pair.cdist(model, ["ivan"], ["анна", "иван"]).argmax() == 1


def evaluates(pairs=PAIRS, seed=0):
    return pair.evaluate("en-ru", pairs, seed=seed).first == 1


def scores(pairs):
    return pair.score("en-ru", pairs) == pair.score("en-ru", PAIRS)


def trains(**options):
    return pair.train(PAIRS, **options).training.pairs == 2


#: The remedy, a function that tells if its result is right, and the arguments before and after.
CALLS = [
    ("at least one pair", scores, {"pairs": []}, {"pairs": PAIRS}),
    ("a source string and a target", scores, {"pairs": ["ivan", "иван"]}, {"pairs": PAIRS}),
    ("give a list of them", scores, {"pairs": 3}, {"pairs": PAIRS}),
    ("frame[['en', 'ru']]", scores, {"pairs": FRAME}, {"pairs": FRAME[["en", "ru"]]}),
    (
        "head them source and target",
        scores,
        {"pairs": FRAME},
        {"pairs": FRAME.set_axis(["id", "source", "target"], axis=1)},
    ),
    ("give a list of names", best, {"queries": "ivan"}, {"queries": ["ivan"]}),
    ("give strings only", best, {"queries": ["ivan", None]}, {"queries": ["ivan", ""]}),
    ("the one that holds the names", best, {"queries": FRAME}, {"queries": FRAME["en"]}),
    ("give at least one", best, {"candidates": []}, {"candidates": ["иван"]}),
    ("a top of 1 or more", best, {"top": 0}, {"top": 1}),
    ("a prior above 0", best, {"prior": 0}, {"prior": 0.01}),
    ("of at most 1", best, {"prior": 2}, {"prior": 1}),
    ("a probability from 0 to 1", best, {"min_probability": 2}, {"min_probability": 0.1}),
    *(
        (by, best, {"by": "odds"}, {"by": by})
        for by in ("log-odds", "forward", "viterbi", "viterbi-log-odds")
    ),
    (
        "its heading as query_column",
        best,
        {"queries": FRAME},
        {"queries": FRAME, "query_column": "en"},
    ),
    (
        "give query_column from ['id', 'en', 'ru']",
        best,
        {"queries": FRAME, "query_column": "name"},
        {"queries": FRAME, "query_column": "en"},
    ),
    ("leave out candidate_column", best, {"candidate_column": "ru"}, {}),
    (
        "give each one cell a row",
        best,
        {"queries": {"en": ["ivan", "anna"], "id": [1]}, "query_column": "en"},
        {"queries": {"en": ["ivan", "anna"], "id": [1, 2]}, "query_column": "en"},
    ),
    ("leave out top=", best, {"one_to_one": True, "top": 2}, {"one_to_one": True}),
    ("leave out by=", best, {"one_to_one": True, "by": "forward"}, {"one_to_one": True}),
    ("leave out by=", best, {"model": "auto", "by": "forward"}, {"model": "auto"}),
    ("name one model", is_nearer, {"model": "auto"}, {"model": "en-ru"}),
    ("two different pairs or more", evaluates, {"pairs": PAIRS[:1] * 2}, {"pairs": PAIRS}),
    ("a whole number of 0 or more", evaluates, {"seed": -1}, {"seed": 0}),
    ("seqdiv pair models lists", best, {"model": "en-fr"}, {"model": "en-ru"}),
    ("seqdiv pair models lists", is_nearer, {"model": "ru-ja"}, {"model": "en-ru"}),
    ("'context' or 'classic'", trains, {"kind": "plain"}, {"kind": "classic"}),
    ("at least 1 iteration", trains, {"iterations": 0}, {"iterations": 100}),
]


@few_pairs
@pytest.mark.parametrize(("remedy", "is_right", "fails", "follows"), CALLS)
def test_calls(remedy, is_right, fails, follows):
    with pytest.raises(SeqdivError) as raised:
        is_right(**fails)
    assert remedy in str(raised.value)
    assert is_right(**follows)


@few_pairs
def test_a_model_is_trained_in_place_of_a_wrong_or_damaged_one(command, write, monkeypatch):
    write("p.tsv", TSV), write("g.pcfg", "S -> 'a' [1]")
    assert "train one with seqdiv pair train" in command("pair", "score", "g.pcfg", "p.tsv").err
    with pytest.raises(SeqdivError, match="out of range; train it again"):
        replace(seqdiv.load("en-ru"), spelling_weights=SpellingWeights(scale=0.0))
    seqdiv.save(seqdiv.load("en-hy"), "large.json")
    monkeypatch.setattr(limits, "CONTEXT_EDITS", 4)
    assert "train it again" in command("pair", "score", "large.json", "p.tsv").err
    assert command("pair", "train", "p.tsv", "-o", "m.json").status == 0
    assert pair.match("m.json", ["ivan"], ["анна", "иван"])[0].candidate == "иван"


@few_pairs
def test_smaller_alphabets_fit(monkeypatch):
    monkeypatch.setattr(limits, "EDITS", 36)
    with pytest.raises(SeqdivError, match="use smaller alphabets"):
        pair.train([*PAIRS, ("oleg", "олег")])
    assert trains()


def test_the_library_reads_files_as_the_commands_do(write):
    queries = write("q.csv", "Who|Year\nIvan Petrov|1\n|2\n".encode("utf-16"))
    write("c.csv", "Иван Петров\nАнна Седова\n".encode("utf-16"))
    with pytest.warns(SeqdivWarning, match="the name is empty") as caught:
        found = pair.match("en-ru", queries, "c.csv", query_header=True, encoding="utf-16")
    assert [row.candidate for row in found] == ["Иван Петров", None]
    assert found.notes == (str(caught[0].message),)
    assert found.inputs[1] == "c.csv: 2 names from column 1; no header"
    write("p.csv", FRAME.to_csv())
    assert pair.evaluate("ru-en", "p.csv", source="ru", target="en").first == 1
    assert pair.score("ru-en", "p.csv", source="ru", target="en").unseen_characters == 0
    with pytest.raises(TypeError, match="heder"):
        pair.match("en-ru", ["ivan"], ["иван"], heder=True)


def test_auto_needs_no_reverse(command, write):
    line = "pair", "match", "auto", "c.txt", write("en.txt", FULL)
    assert "leave out --reverse" in command(*line, "--reverse").err
    assert "Иван Петров\t1\tIvan Petrov" in command(*line).out


def test_a_frame_needs_pandas(monkeypatch):
    matches = pair.match("en-ru", ["ivan"], ["иван"])
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "pandas", None)
        with pytest.raises(SeqdivError, match="pip install pandas"):
            matches.to_frame()
    assert matches.to_frame()["candidate"].tolist() == ["иван"]


def test_more_iterations_converge():
    pairs = cipher_pairs(np.random.default_rng(0), 300)
    with pytest.warns(SeqdivWarning, match="raise iterations=, or leave it out") as caught:
        capped = pair.train(pairs, iterations=1)
    assert (capped.training.converged, capped.notes) == (False, (str(caught[0].message),))
    assert pair.train(pairs).training.converged


@few_pairs
def test_a_pair_weighs_as_much_as_its_count():
    counts = Counter({("a", "а"): 9, ("a", "я"): 1})
    with pytest.raises(SeqdivError, match="divide the counts by a common factor"):
        pair.train({both: count * 10**9 for both, count in counts.items()})
    counted, repeated, once = (
        pair.score(pair.train(pairs), [("a", "а")]).models[0].per_string
        for pairs in (counts, list(counts.elements()), list(counts))
    )
    assert counted == repeated < once - 0.5


def test_a_model_of_few_pairs_gives_no_probability(command, write):
    pairs = cipher_pairs(np.random.default_rng(0), 250)
    (source, target), others = pairs[0], [target for _, target in pairs]
    with pytest.warns(SeqdivWarning, match="its matches have no probability"):
        small = pair.train(pairs[:100])
    with pytest.raises(SeqdivError, match="leave out min_probability=, or train on 200 different"):
        pair.match(small, [source], others, min_probability=0.5)
    for options in {}, {"one_to_one": True}, {"by": "forward"}:
        [best] = pair.match(small, [source], others, **options)
        assert (best.candidate, best.probability, best.any_match) == (target, None, None)
        assert best.log_odds > 10
    [best] = pair.match(pair.train(pairs), [source], others, min_probability=0.5)
    assert (best.candidate, best.probability > 0.9) == (target, True)
    seqdiv.save(small, "m.json")
    with pytest.warns(SeqdivWarning, match="not calibrated"):
        table = command("pair", "match", "m.json", write("q", source), write("c", target)).out
    row = dict(zip(*(line.split("\t") for line in table.splitlines()), strict=True))
    assert (row["candidate"], row["probability"], row["any_match"]) == (target, "", "")


@few_pairs
def test_the_commands_say_what_they_read(command, write, caplog):
    write("p.csv", FRAME.to_csv())
    read = "p.csv: 2 pairs from columns 3 (en) and 4 (ru); line 1 is the header"
    model = f"en-ru: {seqdiv.load('en-ru').describe()}"
    for line, inputs in {
        "train p.csv -o m.json": [read],
        "score en-ru p.csv": [model, read],
        "align en-ru ivan иван": [model],
    }.items():
        assert command("pair", *line.split(), "--json").json["inputs"] == inputs
    with caplog.at_level(logging.INFO, "seqdiv"):
        caplog.clear()
        assert command("pair", "match", "en-ru", "p.csv", "p.csv").status == 0
    assert [message for message in caplog.messages if "compiling" not in message] == [
        model,
        "p.csv: 2 names from column 3 (en); line 1 is the header",
        "p.csv: 2 names from column 4 (ru); line 1 is the header",
        "2 match, 0 review, 0 clear, 0 not screened",
    ]
