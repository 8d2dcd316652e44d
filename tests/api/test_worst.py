"""The strings that surprise a model most."""

import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import seqdiv
from seqdiv import SeqdivError
from seqdiv.io import source
from tests.oracles.logs import event, log, named

ROOT = Path(__file__).parents[2]
NO_END = ROOT / "tests" / "cases" / "journeys" / "no-end.csv"


class Fading:
    symbols = ("aa", "bb")

    def next_probabilities(self, prefixes):
        return [[0.7 / (1 + len(x)), 0.2, 0.8 - 0.7 / (1 + len(x))] for x in prefixes]


MODELS = {
    "chain": ROOT / "examples" / "may.csv",
    "ambiguous": seqdiv.parse(
        "S -> 'a' S [0.3] | 'a' T [0.2] | 'b' T [0.4] | [0.1]\n"
        "T -> 'a' S [0.1] | 'b' S [0.3] | 'b' T [0.45] | [0.15]"
    ),
    "HMM": ROOT / "examples" / "channel.json",
    "grammar": ROOT / "examples" / "sentences.pcfg",
    "n-grams": ROOT / "examples" / "full.arpa",
    "own model": Fading(),
}


def list_costs(model, string, stops):
    """The bits of each step, from the prediction after each prefix."""
    costs = []
    for k, symbol in enumerate([*string, None] if stops else string):
        following = seqdiv.next(model, list(string[:k]))
        costs.append(-math.log2(following.probabilities[following.symbols.index(symbol)]))
    return np.array(costs)


@pytest.mark.parametrize("kind", MODELS)
def test_the_cases_and_their_steps_match_the_predictions(kind):
    model, stops = MODELS[kind], kind != "HMM"
    strings = seqdiv.sample(model, 12, **({} if stops else {"length": 9}))
    costs = [list_costs(model, string, stops) for string in strings]
    [found] = seqdiv.score(model, strings, worst=4).models
    expected = sorted((own.mean() for own in costs), reverse=True)[:4]
    assert [case.per_step for case in found.worst] == pytest.approx(expected, rel=1e-4)
    for case in found.worst:
        own, string, at = costs[case.line - 1], strings[case.line - 1], case.step.position - 1
        assert (case.id, case.steps) == (None, len(own))
        assert case.per_step == pytest.approx(own.mean(), rel=1e-4)
        assert (case.step.cost, own[at]) == pytest.approx((own.max(), own.max()), rel=1e-4)
        assert (case.step.context, case.step.symbol) == (string[:at][-3:], [*string, None][at])


def test_impossible_cases_come_first_with_their_ids_and_unknown_symbols(command, write):
    journeys = {
        "usual": ["Ad", "Cart", "Pay"],
        "new\nactivity": ["Start", "Ad", "Live\tchat", "Other", "Cart", "Pay"],
        "cut short": ["Mail", "Cart"],
    }
    traces = (named(name) + "".join(map(event, steps)) for name, steps in journeys.items())
    path = write("log.xes", log(*traces))
    [found] = command("score", NO_END, "--corpus", path, "--worst", 9, "--json").json["models"]
    assert [(case["id"], case["per_step"], *case["step"].values()) for case in found["worst"]] == [
        ("new\nactivity", "inf", 2, ["Ad"], "Live\tchat", "inf"),
        ("cut short", "inf", 3, ["Mail", "Cart"], "End", "inf"),
        ("usual", pytest.approx(0.4), 1, [], "Ad", pytest.approx(1)),
    ]
    table = command("score", NO_END, "--corpus", path, "--worst", 1).out.splitlines()[-2:]
    assert table[0].split()[0] == "case"
    assert table[1].split() == [
        "new\\nactivity",
        "impossible",
        "7",
        "2",
        "inf",
        "Ad",
        "Live\\tchat",
    ]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("01\n1\n 0x1 \n", 3),
        ("0 1\n1\n0 x 1\n", 3),
        ("3 2\n2 0 1\n1 1\n3 0 x 1\n", 4),
        ("3 2\n1 2 0 1\n1 1 1\n1 3 0 x:7 1\n", 4),
    ],
)
def test_an_unknown_symbol_is_shown_as_written_in_every_layout(write, text, line):
    model = seqdiv.parse("S -> '0' S [0.25] | '1' S [0.5] | [0.25]")
    for corpus in write("corpus", text), text.splitlines(keepends=True):
        [case] = seqdiv.score(model, corpus, worst=1).models[0].worst
        assert (case.line, case.step.context, case.step.symbol) == (line, ("0",), "x")


def test_a_smoothed_model_ranks_what_was_impossible():
    [found] = seqdiv.score(NO_END, ["Ad Cart Pay", "Ad Pay"], smooth=0.008, worst=1, base=10).models
    [case] = found.worst
    assert (case.line, case.step.symbol, case.step.cost) == (2, "Pay", pytest.approx(3))


def test_an_empty_prefix_of_a_process_has_no_step():
    [found] = seqdiv.score({"a": 0.25, "b": 0.75}, ["", "a", "bb"], worst=5).models
    assert [(case.line, case.step.position) for case in found.worst] == [(2, 1), (3, 1)]
    assert found.worst[0].step.cost == pytest.approx(2)


def test_neither_chunks_nor_workers_change_the_list(write, monkeypatch):
    model = MODELS["chain"]
    path = write("corpus", "".join(" ".join(s) + "\n" for s in seqdiv.sample(model, 400)))
    whole = seqdiv.score(model, path, worst=60, workers=1).models[0].worst
    ranks = [(-case.per_step, case.line) for case in whole]
    assert ranks == sorted(ranks)
    assert len({case.per_step for case in whole}) < len(whole) == 60  # so there are ties
    monkeypatch.setattr(source, "_BLOCK_BYTES", 200)
    for workers in 1, 3:
        assert seqdiv.score(model, path, worst=60, workers=workers).models[0].worst == whole


def test_memory_does_not_grow_with_the_corpus():
    def measure_peak(strings):
        tracemalloc.start()
        seqdiv.score(NO_END, ("Ad Cart Pay" for _ in range(strings)), worst=500, workers=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    measure_peak(10)  # which loads the kernels
    assert measure_peak(160_000) < 1.2 * measure_peak(40_000)


@pytest.mark.parametrize("worst", [0, -1, 2.5, True, "3"])
def test_a_bad_count_is_refused(worst):
    with pytest.raises(SeqdivError, match="a whole number above 0"):
        seqdiv.score(NO_END, ["Ad Cart Pay"], worst=worst)
