"""The closest model to a source."""

import math
from pathlib import Path

import numpy as np
import pytest

import seqdiv
from seqdiv import Automaton, SeqdivError, SeqdivWarning, limits
from seqdiv.fitting import weights
from tests.oracles import fitting
from tests.oracles.automata import language, random_automaton, random_rules
from tests.oracles.ngrams import arpa_text, extreme_model

pytestmark = pytest.mark.filterwarnings("ignore:divided each context", "ignore:nothing reaches")
ANY = seqdiv.parse("S -> 'a' S [0.3] | 'b' S [0.3] | [0.4]")


def source_of(kind, rng, ngrams, words="ab"):
    """The source, and the automaton that the oracles take for it."""
    if kind == "ngrams":
        return ngrams(rng, rng.integers(1, 5), words=words, zeros=0.2 * rng.integers(2))
    model = random_automaton(rng, states=3, symbols=words, branches=1 + (kind == "ambiguous"))
    return model, model


KINDS = pytest.mark.parametrize("kind", ["ngrams", "deterministic", "ambiguous"])


def test_one_state_gets_the_frequencies_of_the_symbols():
    source = seqdiv.parse("S -> 'a' 'a' 'b' [0.5] | 'a' [0.5]")
    fitted = seqdiv.fit(source, like=ANY)
    probs = {symbol: prob for _, symbol, _, prob in fitted.model.rules()}
    assert probs == pytest.approx({"a": 1 / 2, "b": 1 / 6, None: 1 / 3}, rel=1e-14)
    assert fitted.loss == pytest.approx(1.5 + 0.5 * math.log2(6) + math.log2(3) - 1, rel=1e-13)
    assert (fitted.size, fitted.method, fitted.divergence.method) == (2, "exact", "exact")


@pytest.mark.parametrize("seed", range(20))
def test_an_automaton_gets_the_counts_of_the_enumerated_strings(seed):
    rng = np.random.default_rng(seed)
    source = random_automaton(rng, states=5, acyclic=True, branches=1 + seed % 2)
    like = random_automaton(rng, states=3, zeros=0)
    arcs = {(state, symbol): target for state, symbol, target, _ in like.rules()}
    counts = dict.fromkeys(arcs, 0.0)
    for string, prob in language(source, 5).items():
        (state,) = like.initial
        for symbol in (*string, None):
            counts[state, symbol] += prob
            state = arcs[state, symbol]
    totals = {s: sum(c for (state, _), c in counts.items() if state == s) for s in like.states}
    fitted = {rule[:2]: rule[3] for rule in seqdiv.fit(source, like=like).model.rules()}
    assert fitted == pytest.approx({a: c / totals[a[0]] for a, c in counts.items() if c}, rel=1e-12)


@KINDS
@pytest.mark.parametrize("seed", range(6))
def test_a_general_optimiser_agrees(ngrams, written, kind, seed):
    rng = np.random.default_rng(seed)
    source, plain = source_of(kind, rng, ngrams)
    like, _ = ngrams(rng, 2 + seed % 2, words="ab")
    model = written(seqdiv.fit(source, like=like).model)
    counts = fitting.expected_counts(plain, like.order - 1)
    ours, theirs = fitting.bits(counts, model), fitting.optimised_bits(counts, model)
    assert theirs * (1 - 1e-4) - 1e-6 < ours < theirs + 1e-8


@KINDS
@pytest.mark.parametrize("seed", range(15))
@pytest.mark.usefixtures("rough_loss")
def test_no_small_change_of_an_ngram_model_is_better(ngrams, written, kind, seed):
    rng = np.random.default_rng([1, seed])
    source, plain = source_of(kind, rng, ngrams, "abc")
    like, _ = ngrams(rng, rng.integers(1, 5), words="abcd"[: 3 + seed % 2], zeros=0.1)
    model = written(seqdiv.fit(source, like=like).model)
    counts = fitting.expected_counts(plain, like.order - 1)
    best = fitting.bits(counts, model)
    for gram, logs in model.items():
        for change in (1e-3, 0), (-1e-3, 0), (0, 1e-3), (0, -1e-3):
            assert fitting.bits(counts, model | {gram: np.add(logs, change)}) > best - 1e-11


@KINDS
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.usefixtures("rough_loss")
def test_no_small_change_of_an_automaton_is_better(ngrams, kind, seed):
    rng = np.random.default_rng([2, seed])
    source, plain = source_of(kind, rng, ngrams)
    fitted = seqdiv.fit(source, like=random_automaton(rng, zeros=0)).model
    best = seqdiv.cross_entropy(plain, fitted).value
    for _ in range(5):
        rules = [(*rule[:3], rule[3] * rng.uniform(0.999, 1.001)) for rule in fitted.rules()]
        with pytest.warns(SeqdivWarning, match="rescaled"):
            changed = Automaton.from_rules(rules, normalize=True)
        assert seqdiv.cross_entropy(plain, changed).value > best - 1e-12


@pytest.mark.parametrize("seed", range(30))
def test_its_own_structure_loses_nothing(ngrams, seed):
    rng = np.random.default_rng([3, seed])
    model, _ = ngrams(rng, rng.integers(1, 5), zeros=0.2 * (seed % 2))
    automaton = random_automaton(rng, states=6, stops=seed % 3 > 0)
    for source in model, automaton:
        assert seqdiv.fit(source, like=source).loss < 1e-12


@pytest.mark.parametrize("seed", range(20))
def test_its_own_structure_finds_the_weights_again(ngrams, write, seed):
    rng = np.random.default_rng([4, seed])
    source, _ = ngrams(rng, rng.integers(2, 5))
    grams = fitting.read_arpa(Path(source.name))
    like = write(
        "like.arpa", arpa_text({gram: tuple(rng.uniform(-2, 0, 2).tolist()) for gram in grams})
    )
    assert seqdiv.kl(source, like).value > 1e-3
    assert seqdiv.fit(source, like=like).loss < 1e-9


@pytest.mark.parametrize("seed", range(60))
def test_a_refit_never_raises_the_loss_even_of_extreme_models(ngrams, seed):
    rng = np.random.default_rng([5, seed])
    options = {"make": extreme_model, "lowest": -7, "zeros": 0.05} if seed % 2 else {}
    source, like = (ngrams(rng, rng.integers(1, 4), **options)[0] for _ in range(2))
    before, after = seqdiv.kl(source, like), seqdiv.fit(source, like=like)
    assert after.loss <= before.value + before.error + after.divergence.error
    again = seqdiv.fit(source, like=after.model)
    assert again.loss == pytest.approx(after.loss, rel=1e-7, abs=1e-8)


@KINDS
@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.usefixtures("rough_loss")
def test_an_order_gets_the_frequencies_of_every_history(ngrams, written, kind, order, seed):
    source, plain = source_of(kind, np.random.default_rng([6, seed]), ngrams)
    fitted, counts = seqdiv.fit(source, order=order), fitting.expected_counts(plain, order - 1)
    assert fitted.method == "exact"
    assert fitted.model.order <= order
    least = fitting.least_bits(counts)
    assert fitting.bits(counts, written(fitted.model)) == pytest.approx(least, rel=1e-9, abs=1e-9)


def test_an_hmm_gets_the_chain_of_its_pairs_of_symbols():
    moves, emits = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.8, 0.2], [0.1, 0.9]])
    pairs = emits.T @ np.diag([0.75, 0.25]) @ moves @ emits
    chain = seqdiv.markov_chain(pairs / pairs.sum(axis=1, keepdims=True), "xy")
    source = seqdiv.hmm(moves, emits, "xy", initial=[0, 1])
    for structure in {"order": 2}, {"like": seqdiv.markov_chain(np.full((2, 2), 0.5), "xy")}:
        fitted = seqdiv.fit(source, **structure)
        assert fitted.model.is_process
        assert fitted.divergence.per == "symbol"
        assert seqdiv.kl(chain, fitted.model).value < 1e-20


def test_what_a_process_does_only_at_its_start_stays_possible():
    source = seqdiv.parse("S -> 'x' T [1]\nT -> 'a' T [0.25] | 'b' T [0.75]")
    fitted = seqdiv.fit(source, order=1)
    assert fitted.loss < 1e-12
    assert fitted.model.probability("xab") > 0


def test_a_context_that_is_never_reached_keeps_its_probabilities(write, written):
    unigrams = {(word,): (math.log10(1 / 3), 0.0) for word in ("a", "b", "</s>")}
    like = {("<s>",): (-99.0, 0.0), **unigrams, ("b",): (math.log10(1 / 3), math.log10(0.6))}
    like |= {("b", "a"): (math.log10(0.6), 0.0)}
    source = seqdiv.parse("S -> 'a' S [0.2] | [0.8]")
    fitted = seqdiv.fit(source, like=write("like.arpa", arpa_text(like)))
    assert fitted.loss < 1e-12
    assert 10 ** written(fitted.model)["b", "a"][0] == pytest.approx(0.6, rel=1e-9)


def test_states_that_are_never_reached_are_reported():
    like = seqdiv.parse("S -> 'a' S [0.3] | 'b' T [0.3] | [0.4]\nT -> 'b' T [0.1] | [0.9]")
    with pytest.warns(SeqdivWarning, match="nothing reaches 1 state"):
        assert seqdiv.fit(seqdiv.parse("S -> 'a' S [0.5] | [0.5]"), like=like).loss == 0


@pytest.mark.parametrize("seed", range(30))
def test_a_witness_is_a_string_of_the_source_and_not_of_the_structure(ngrams, seed):
    rng = np.random.default_rng([7, seed])
    source, plain = source_of(("ngrams", "ambiguous")[seed % 2], rng, ngrams)
    like = random_automaton(rng, zeros=0.4)
    if math.isfinite(seqdiv.cross_entropy(plain, like).value):
        assert math.isfinite(seqdiv.fit(source, like=like).loss)
        return
    with pytest.raises(SeqdivError, match="no weights let this structure generate") as raised:
        seqdiv.fit(source, like=like)
    witness = raised.value.cause.split("generate ")[1].split(",")[0].replace(" ", "")
    assert plain.probability(witness) > 0 == like.probability(witness)


def test_a_zero_in_an_ngram_structure_is_only_a_weight(write):
    like = {
        ("<s>",): (-99.0, 0.0),
        ("</s>",): (0.0, 0.0),
        ("a",): (-99.0, 0.0),
        ("b",): (-99.0, 0.0),
    }
    assert seqdiv.fit(ANY, like=write("like.arpa", arpa_text(like))).loss < 1e-12
    del like[("b",)]
    with pytest.raises(SeqdivError, match="generate b, which"):
        seqdiv.fit(ANY, like=write("like.arpa", arpa_text(like)))


class Own:
    """ANY, as a model of the user's own."""

    symbols = "a", "b"

    def next_probabilities(self, prefixes):
        return [[0.3, 0.3, 0.4]] * len(prefixes)


@pytest.mark.parametrize("structure", [{"order": 2}, {"like": ANY}], ids=["order", "like"])
def test_a_source_without_counts_is_sampled_and_says_so(structure):
    fitted = seqdiv.fit(Own(), **structure, samples=20_000, seed=3)
    assert (fitted.method, fitted.samples, fitted.seed) == ("sampled", 20_000, 3)
    assert fitted.divergence.method == "estimate"
    assert "20,000 samples of the source" in str(fitted)
    assert 0 < seqdiv.kl(ANY, fitted.model).value < 1e-3
    again = seqdiv.fit(Own(), **structure, samples=20_000, seed=3, workers=1)
    assert again.loss == fitted.loss


def test_a_sample_leaves_nothing_impossible():
    for structure in {"order": 3}, {"like": ANY}:
        assert math.isfinite(seqdiv.fit(Own(), **structure, samples=1).loss)


def test_a_sample_shows_what_the_structure_lacks():
    with pytest.raises(SeqdivError, match=r"generate [a ]*b"):
        seqdiv.fit(Own(), like=seqdiv.parse("S -> 'a' S [0.5] | [0.5]"), samples=50)


@pytest.mark.parametrize("structure", ["order", "like"])
def test_too_many_pairs_of_states_are_sampled(monkeypatch, structure):
    rng = np.random.default_rng(0)
    source, like = (Automaton.from_rules(random_rules(rng, 8, zeros=0)) for _ in range(2))
    options = {"order": 3} if structure == "order" else {"like": like}
    exact = seqdiv.fit(source, **options)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "STATE_PAIRS", 9)
        sampled = seqdiv.fit(source, **options, samples=50_000)
    assert sampled.method == "sampled"
    assert "too many pairs" in sampled.why_not_exact
    assert exact.loss < seqdiv.kl(source, sampled.model).value < exact.loss + 0.005


def test_the_longest_ngrams_are_counted_without_their_states(monkeypatch):
    rng = np.random.default_rng(0)
    moves, emissions = rng.dirichlet(np.ones(20), 20), rng.dirichlet(np.ones(4), 20)
    source = seqdiv.hmm(moves, emissions, "abc.", initial=moves[0], stop=".")
    monkeypatch.setattr(limits, "STATE_PAIRS", 200)  # 12 bigrams end in any of 20 states
    assert seqdiv.fit(source, order=2).method == "exact"


def test_a_weight_that_would_grow_for_ever_stops_in_a_large_model(write, monkeypatch):
    """`b` only follows `a`, which does not list it, so its 1-gram should have no probability."""
    source = seqdiv.parse("S -> 'a' 'b' S [0.4] | 'c' S [0.3] | [0.3]")
    grams = [("<s>",), ("</s>",), ("a",), ("b",), ("c",), ("a", "a"), ("a", "c"), ("a", "</s>")]
    like = write("like.arpa", arpa_text(dict.fromkeys(grams, (-1.0, 0.0))))
    assert seqdiv.fit(source, like=like).loss < 1e-8
    monkeypatch.setattr(weights, "CHEAP_ARCS", 0)
    with pytest.warns(SeqdivWarning, match=r"in 1 context .* leaves about (\S+) bits") as caught:
        stopped = seqdiv.fit(source, like=like)
    assert stopped.notes == (str(caught[-1].message),)
    seqdiv.save(stopped.model, path := write("stopped.arpa", ""))
    assert seqdiv.kl(source, path).value == pytest.approx(stopped.loss, rel=1e-5)
    left = float(str(caught[-1].message).split("about ")[1].split()[0])
    assert left / 2 < stopped.divergence.per_symbol < 2 * left < 1e-2


def test_refitting_a_real_pruned_model_lowers_its_loss(data):
    folder = data / "arpa" / "opengrm"
    source, like = next(folder.glob("earnest.arpa*")), next(folder.glob("earnest.pruned*"))
    assert seqdiv.fit(source, like=like).loss < 0.95 * seqdiv.kl(source, like).value
