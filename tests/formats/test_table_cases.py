"""Tables that were once misread, and others of their kinds."""

import random
import warnings
from collections import Counter
from pathlib import Path

import pytest

import seqdiv
from seqdiv import SeqdivError, SeqdivWarning
from tests.oracles import tables

CASES = Path(__file__).parents[1] / "cases/tables"
WEATHER = 1.359574651


def bits(value):
    return pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize(
    ("pattern", "entropy"),
    [
        ("first-row-thousands.csv", 0.008626487),
        ("margins.csv", WEATHER),
        ("total-with-colon.csv", 1.485475297),
        ("short-header-*", WEATHER),
        ("dice.csv", 2.398302995),
        ("binary.csv", 0.881290899),
        ("chain-names-*", WEATHER),
        ("numeric-states-*", WEATHER),
        ("spaces.txt", WEATHER),
        ("start-and-end-rows-journey.csv", 8.192354949),
        ("start-and-end-rows-zero-row.csv", 8.192354949),
        ("start-and-end-rows-unvisited.csv", 0.983861441),
        ("hidden.xlsx", 0.468995594),
    ],
)
def test_read_without_a_warning(pattern, entropy):
    values = [seqdiv.entropy(path).value for path in CASES.glob(pattern)]
    assert values
    assert values == [bits(entropy)] * len(values)


@pytest.mark.parametrize("column", ["", ":count"])
def test_numeric_outcomes_are_paired_by_name(column):
    p, q = (f"{CASES}/value-counts-{side}.csv{column}" for side in "pq")
    assert seqdiv.kl(p, q).value == bits(0.279585928)


@pytest.mark.parametrize(
    ("name", "warning", "entropy"),
    [
        ("year-header.csv", "give --no-header", 1.737754228),
        ("error-cell.xlsx", "cell D2 holds an error", 0.954434003),
        ("formula.xlsx", "cell D2 holds a formula", 0.954434003),
        ("formula2.xlsx", "cell D2 holds a formula", 0.954434003),
    ],
)
def test_read_with_a_warning(name, warning, entropy):
    with pytest.warns(SeqdivWarning, match=warning):
        assert seqdiv.entropy(CASES / name).value == bits(entropy)


@pytest.mark.parametrize(
    ("name", "entropy"), [("header-0-1.csv", 0.721928095), ("two-by-two.csv", 0.881290899)]
)
def test_a_tie_keeps_the_released_reading(command, name, entropy):
    with pytest.warns(SeqdivWarning, match="read as a chain.*give --format distribution"):
        assert seqdiv.load(CASES / name).read_as.startswith("Markov chain")
    result = command("entropy", CASES / name, "--format", "distribution", "--json")
    assert result.json["value"] == bits(entropy)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (
            "margins.csv",
            "Markov chain, 3 states (sun, fog, rain), stationary start; totals ignored",
        ),
        ("dice.csv", "distribution, 6 outcomes (2, 3, 4, 5, 6, …); column 'count'"),
        (
            "start-and-end-rows-unvisited.csv",
            "Markov chain, 2 states (u, v), stationary start; never visited: w",
        ),
    ],
)
def test_what_was_read_is_said(name, line):
    assert seqdiv.entropy(CASES / name).inputs == (f"P: {line}",)


@pytest.mark.parametrize(
    "text",
    [
        "Count,Labels,,\nRows,1,2,Gesamt\n1,9,1,10\n2,5,5,10\nGesamt,14,6,20\n",
        "col_0,a,b\nrow_0,,\na,9,1\nb,5,5\n",
        ",,to,\n,,a,b\nfrom,a,.9,.1\n,b,.5,.5\n",
        "a,b,\na,.9,.1\nb,.5,.5\n",
        '"a" "b"\n"a" 0,9 0,1\n"b" 0,5 0,5\n',
        '"","X.1","X1"\n"-1",9,1\n"1",5,5\n',
        ",caf\u00e9,b\ncafe\u0301,9,1\nb,5,5\n",
        ",S,F\nsun,.9,.1\nfog,.5,.5\n",
        ",All,a,b\nAll,20,14,6\na,10,9,1\nb,10,5,5\n",
        ",a,b,\na,9,1,10\nb,5,5,10\n,14,6,\n",
        "0.9 0.1\n0.5 0.5\n",
        "0 0 0.9\n0 1 0.1\n1 0 0.5\n1 1 0.5\n",
        "0 0 9\n0 1 1\n1 0 5\n1 1 5\n",
        "von;nach;n\na;a;4\na;a;5\na;b;1\nb;a;5\nb;b;5\nSumme;;20\n",
        "from,to,0\na,a,9\na,b,1\nb,a,5\nb,b,5\n",
    ],
)
def test_chains_as_people_save_them(write, text):
    assert seqdiv.entropy(write("t.txt", text)).value == bits(0.557496328)


@pytest.mark.parametrize(
    ("text", "probabilities"),
    [
        ("red,.5\ngreen,.25\nblue,.25\n", [0.5, 0.25, 0.25]),
        ("alle,1\nred,.5\ngreen,.25\nblue,.25\n", [0.5, 0.25, 0.25]),
        ("a,2\nb,1\nc,1\n", [0.5, 0.25, 0.25]),
        ("s1:,2\ns2:,1\ns3:,1\n", [0.5, 0.25, 0.25]),
        ("0,25\n0,75\n", [0.25, 0.75]),
        ("x;n\nEU;1 000\nNA;3'000\n", [0.25, 0.75]),
        ('x,n\na,"1,000"\nb,"1,999,000"\n', [0.0005, 0.9995]),
        ("Day 1,10\nDay 2,30\n", [0.25, 0.75]),
    ],
)
def test_counts_and_totals(write, text, probabilities):
    model = seqdiv.load(write("t.csv", text))
    assert [prob for *_, prob in model.rules()] == pytest.approx(probabilities)


@pytest.mark.parametrize("cell", ["NA", "#DIV/0!", "-", "300*", "<5"])
def test_a_first_row_without_a_number_is_no_header(write, cell):
    with pytest.raises(SeqdivError, match=r"line 2: .* is not a probability"):
        seqdiv.load(write("t.csv", f"city,n\nOslo,{cell}\nBergen,300\nAlta,500\n"))


@pytest.mark.parametrize("cell", ["NA", "about 9"])
def test_a_first_move_without_a_number_is_no_header(write, cell):
    with pytest.raises(SeqdivError, match=r"line 2: .* is not a probability"):
        seqdiv.load(write("t.csv", f"from,to,n\na,a,{cell}\na,b,1\nb,a,5\nb,b,5\n"))


def test_small_counts_under_two_names_are_a_tie(write):
    with pytest.warns(SeqdivWarning, match="read as a distribution.*--format chain"):
        seqdiv.load(write("t.csv", "sun,rain\n1,4\n2,1\n"))
    assert seqdiv.load(write("t.csv", "won,count\n1,70\n0,30\n")).probability("1") == 0.7


def test_a_column_of_counts_is_not_taken_for_states(write):
    with pytest.warns(SeqdivWarning, match="confirm that with --format chain"):
        model = seqdiv.load(write("t.csv", "s1,s2,s3\n3,6,8\n9,6,6\n2,8,3\n"))
    assert model.symbols == ("s1", "s2", "s3")


def test_two_columns_of_counts_stay_two_distributions(write):
    path = write("t.csv", "p,q\n10,30\n20,20\n30,10\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert seqdiv.kl(f"{path}:p", f"{path}:q").value == bits(0.528320834)


def test_any_layout_gives_the_right_model_or_the_option_that_does(tmp_path):
    outcomes = Counter()
    for seed in range(400):
        case = tables.random_case(random.Random(seed), tmp_path / str(seed))
        outcome = tables.outcome(case)
        assert outcome.startswith(("right", "needs an option")), (seed, case.layout)
        outcomes[outcome] += case.has_names
    assert outcomes["needs an option"] < 0.05 * outcomes.total()
