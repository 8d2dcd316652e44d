"""The true value lies within `error` of every exact result, or there is no result.

SEQDIV_TRIALS sets how many random comparisons each family gets.
"""

import math
import os
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import seqdiv
from seqdiv import ConvergenceError, Measure, SeqdivError
from seqdiv.models.backoff import chain
from seqdiv.routes import table
from seqdiv.solver import backoff
from tests.oracles import precise
from tests.oracles.automata import random_automaton
from tests.oracles.ngrams import arpa_text, extreme_model, nudged, random_model

pytestmark = pytest.mark.filterwarnings("ignore:divided each context")

TRIALS = int(os.environ.get("SEQDIV_TRIALS", 60))
NUMBERS = Path(__file__).parents[1] / "cases" / "numbers"
FAMILIES = {
    "ordinary": lambda rng, order: random_model(rng, order, "ab"),
    "extreme": lambda rng, order: extreme_model(rng, order, zeros=rng.choice([0, 0, 0.1])),
    "absurd": lambda rng, order: extreme_model(rng, order, lowest=-60, zeros=rng.choice([0, 0.1])),
}


def comparison(rng, family, write):
    """A measure, and two models: each as seqdiv has it and as the oracle does."""

    def ngrams(model, name):
        return seqdiv.load(write(name, arpa_text(model))), precise.of_ngrams(model)

    def automaton():
        model = random_automaton(rng, symbols="ab")
        return model, precise.of_automaton(model)

    first, second = (FAMILIES[family](rng, int(rng.integers(1, 5))) for _ in range(2))
    p, kind = ngrams(first, "p.arpa"), str(rng.choice(["kl", "cross-entropy"]))
    match rng.integers(6):
        case 0:
            return "entropy", p, p
        case 1:
            return kind, p, automaton()
        case 2:
            return kind, automaton(), p
        case 3:
            return "kl", p, ngrams(nudged(rng, first, 10.0 ** -int(rng.integers(2, 12))), "q.arpa")
    return kind, p, ngrams(second, "q.arpa")


def outcome_of(kind, p, q):
    truth = precise.truth(kind, p[1], q[1])
    try:
        if kind == "entropy":
            result = seqdiv.entropy(p[0])
        else:
            result = (seqdiv.kl if kind == "kl" else seqdiv.cross_entropy)(p[0], q[0])
    except SeqdivError as error:
        if truth.stops:
            return "refused"
        assert "no sentence can end" in error.cause or "powers of ten" in error.cause  # noqa: PT017
        return "never stops"
    assert truth.stops
    assert result.method == "exact"
    assert abs(result.mean_length - truth.mean_length) <= result.mean_length_error
    if truth.missing_mass is not None:
        assert result.value == math.inf
        assert abs(result.missing_mass - truth.missing_mass) <= result.missing_mass_error
        return "infinite"
    assert abs(result.value - truth.value) <= result.error
    assert 0 <= result.error <= max(1e-7 * result.value, 1e-10 * (result.mean_length + 1))
    return "finite"


@pytest.mark.parametrize("as_if_large", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_no_true_value_falls_outside_the_error(family, as_if_large, write, monkeypatch):
    if as_if_large:  # then the bracket's own bound stands wherever it keeps the promise
        monkeypatch.setattr(chain, "CHEAP_ARCS", 0)
    outcomes = Counter()
    for seed in range(TRIALS):
        rng = np.random.default_rng([seed, as_if_large])
        try:
            outcomes[outcome_of(*comparison(rng, family, write))] += 1
        except AssertionError as failure:
            failure.add_note(f"seed {seed}")
            raise
    print(family, dict(outcomes))
    most_refused = {"ordinary": 0, "extreme": 0.05, "absurd": 0.5}[family]
    assert outcomes["refused"] <= most_refused * TRIALS
    assert outcomes["finite"] >= TRIALS / 5


def test_a_sticky_loop():
    result = seqdiv.kl(NUMBERS / "sticky.arpa", NUMBERS / "coin.arpa", explain=True)
    assert result.value == pytest.approx(99901.0615112, abs=result.error + 5e-8)
    same = seqdiv.kl(NUMBERS / "sticky.pcfg", NUMBERS / "coin.arpa")
    assert abs(result.value - same.value) <= result.error + same.error < 1e-6
    assert (result.explanation[0].p_state, result.explanation[0].prefix) == ("a", ("a",))
    assert result.explanation.by_context_length[1] == pytest.approx(result.value)


@pytest.mark.parametrize(
    "arguments",
    [("kl", "hidden-loop.arpa", "hidden-loop.pcfg"), ("entropy", "endless.arpa")],
)
def test_a_model_that_all_but_never_stops_is_refused(command, arguments):
    outcome = command(arguments[0], *(NUMBERS / name for name in arguments[1:]))
    assert (outcome.status, outcome.out) == (1, "")
    assert "all but never stops" in outcome.err


def test_an_error_is_never_negative():
    result = seqdiv.kl(NUMBERS / "negative-error.arpa", NUMBERS / "negative-error.pcfg")
    # All but 1e-52 of P is the empty string, which Q gives 0.457…
    assert abs(result.value + math.log2(0.4570529545528276)) <= result.error < 1e-11


def test_a_missing_mass_that_takes_very_long_to_gather():
    result = seqdiv.kl(NUMBERS / "mass0-p.arpa", NUMBERS / "mass0-q.arpa")
    assert (result.missing_mass, result.witness) == (pytest.approx(0.5, rel=1e-12), ("b",))


@pytest.mark.parametrize("as_if_large", [False, True])
@pytest.mark.parametrize(("barred", "left"), [(-32, -46), (-40, -70), (-60, -72)])
def test_a_tiny_missing_mass_that_is_left_by_a_subtraction(
    write, monkeypatch, barred, left, as_if_large
):
    """Q lacks x and y. Every context of P bars x, so the mass is that of y against the stop."""
    if as_if_large:
        monkeypatch.setattr(chain, "CHEAP_ARCS", 0)
    q = {("<s>",): (-99.0, 0.0), ("</s>",): (-1.0, 0.0), ("a",): (-1.0, 0.0)}
    p = q | {("x",): (barred, 0.0), ("y",): (left, 0.0)}
    p |= {("<s>", "x"): (-99.0, 0.0), ("a", "x"): (-99.0, 0.0)}
    result = seqdiv.kl(write("p.arpa", arpa_text(p)), write("q.arpa", arpa_text(q)))
    assert abs(result.missing_mass - 10.0 ** (left + 1)) <= result.missing_mass_error
    assert result.missing_mass_error < (1e-36 if as_if_large else 1e-9 * result.missing_mass)


def test_a_model_too_large_to_list_is_refused(monkeypatch, write):
    model = {("<s>",): (-99.0, 0.0), ("</s>",): (-9.0, 0.0), ("a",): (0.0, 0.0)}
    path = write("m.arpa", arpa_text(model | {("<s>", "a"): (0.0, 0.0)}))
    assert seqdiv.entropy(path).mean_length == pytest.approx(1e9)
    monkeypatch.setattr(seqdiv.limits, "ARCS", 1)
    with pytest.raises(seqdiv.LimitError, match="leaves too rarely"):
        seqdiv.entropy(path)


def test_a_large_model_with_a_repeating_word_needs_no_listing(write, monkeypatch):
    words = [f"w{i}" for i in range(1200)]
    model = {("<s>",): (-99.0, 0.0), ("</s>",): (-1.5, 0.0), ("-",): (-4.0, -2.0)}
    model |= {(word,): (-3.1, 0.0) for word in words} | {("-", "-"): (-0.005, 0.0)}
    p, q = (
        write("p.arpa", arpa_text(model)),
        write("q.arpa", arpa_text(nudged(np.random.default_rng(0), model, 0.1))),
    )
    with monkeypatch.context() as patch:
        patch.setattr(chain, "CHEAP_ARCS", math.inf)
        listed = seqdiv.kl(p, q)
    monkeypatch.setattr(seqdiv.limits, "ARCS", 1)
    result = seqdiv.kl(p, q, explain=True)
    assert abs(result.value - listed.value) <= result.error + listed.error < 1e-8 * result.value


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("way_out", [-0.5, -2, -4])
def test_a_likely_loop_does_not_set_the_pace(write, monkeypatch, order, way_out):
    """Plain steps would shrink it by 10^way_out each, and listing is barred."""
    model = {("<s>",): (-99.0, 0.0), ("</s>",): (-0.7, 0.0), ("a",): (-0.4, -0.1)}
    model |= {("b",): (-0.5, 0.0), ("b", "a"): (-0.3, 0.0), ("a", "a"): (-0.6, 0.0)}
    loop = ("a",) * (order - 1)
    model |= {loop: (model[loop][0], way_out), (*loop, "a"): (0.0, 0.0)}
    other = nudged(np.random.default_rng(0), model, 0.5)
    p, q = (seqdiv.load(write("m.arpa", arpa_text(each))) for each in (model, other))
    truth = precise.truth("kl", precise.of_ngrams(model), precise.of_ngrams(other))
    monkeypatch.setattr(chain, "CHEAP_ARCS", 0)
    monkeypatch.setattr(seqdiv.limits, "ARCS", 1)
    monkeypatch.setattr(backoff, "narrow", partial(backoff.narrow, budget=50))
    result = seqdiv.kl(p, q)
    assert abs(result.value - truth.value) <= result.error < 1e-7 * result.value
    assert abs(result.mean_length - truth.mean_length) <= result.mean_length_error


@pytest.mark.parametrize("stays", [(0.6, 0.7), (0.9, 0.8), (0.6, 0.51, 0.99)], ids=str)
def test_likely_loops_that_lead_to_each_other(write, monkeypatch, stays):
    words, stop = "abc"[: len(stays)], 1e-4
    model = {("<s>",): (-99.0, 0.0), ("</s>",): (-1.0, 0.0)}
    for word, after, stay in zip(words, words[1:] + words[0], stays, strict=True):
        model[word,] = -0.5, -99.0
        for event, prob in (word, stay), (after, 1 - stay - stop), ("</s>", stop):
            model[word, event] = round(math.log10(prob), 6), 0.0
    truth = precise.truth("entropy", *[precise.of_ngrams(model)] * 2)
    monkeypatch.setattr(chain, "CHEAP_ARCS", 0)
    monkeypatch.setattr(seqdiv.limits, "ARCS", 1)
    monkeypatch.setattr(backoff, "narrow", partial(backoff.narrow, budget=100))
    result = seqdiv.entropy(write("m.arpa", arpa_text(model)))
    assert abs(result.value - truth.value) <= result.error < 1e-7 * result.value


def test_info_prints_only_the_digits_that_stand(write, command, monkeypatch):
    monkeypatch.setattr(chain, "CHEAP_ARCS", 0)
    model = {("<s>",): (-99.0, 0.0), ("</s>",): (-5.5, 0.0), ("a",): (0.0, 0.0)}
    path = write("m.arpa", arpa_text(model))
    facts = seqdiv.info(path)
    assert 1e-4 < facts["mean_length_error"] > abs(facts["mean_length"] - 10**5.5)
    assert re.search(r"mean length +316227\.(8|77)\n", command("info", path).out)


def test_automata_with_astronomical_strings():
    def run(stop):
        return seqdiv.Automaton.from_rules([(0, "a", 0, 1 - stop), (0, None, None, stop)])

    assert seqdiv.kl(run(1e-300), run(0.5)).value == pytest.approx(1e300)
    assert seqdiv.kl(run(1e-30), run(1e-30)).value == 0


def test_probabilities_that_would_underflow_are_refused(write, examples):
    model = {("<s>",): (-99.0, 0.0), ("</s>",): (-0.3, 0.0), ("b",): (-97.0, 0.0)}
    model |= {("a",) * k: (-0.3, -97.0) for k in range(1, 5)}
    with pytest.raises(SeqdivError, match="powers of ten"):
        seqdiv.kl(examples / "full.arpa", write("q.arpa", arpa_text(model)))


GOOD = Measure(measure="kl", value=2.0, error=1e-9, per="string", per_symbol=1.0, mean_length=1.0)


@pytest.mark.parametrize(
    "fault",
    [
        {"error": -1e-12},
        {"error": 3e-7},
        {"error": math.nan},
        {"value": math.nan},
        {"value": -1e-3},
        {"value": 0.0, "error": 1e70, "mean_length": 1e87},
        {"value": math.inf, "missing_mass": 0.0, "missing_mass_error": 0.5},
        {"value": math.inf, "missing_mass": 0.5, "missing_mass_error": 0.0, "error": -1.0},
        {"value": math.inf},
        {"mean_length_error": 1e-3},
    ],
)
def test_the_promise_binds_every_route(monkeypatch, fault):
    monkeypatch.setattr(table, "ROUTES", [lambda question: GOOD])
    assert seqdiv.kl([1.0], [1.0], base="e").value == 2
    monkeypatch.setattr(table, "ROUTES", [lambda question: replace(GOOD, **fault)])
    with pytest.raises(ConvergenceError, match="too much to call exact"):
        seqdiv.kl([1.0], [1.0])
