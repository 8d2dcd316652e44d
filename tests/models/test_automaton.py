import math

import numpy as np
import pytest

import seqdiv
from seqdiv import Automaton, SeqdivError, SeqdivWarning
from seqdiv.models.strings import Strings
from tests.oracles.automata import language, random_automaton, random_rules


@pytest.mark.parametrize("seed", range(20))
def test_probabilities_against_every_path(seed):
    rng = np.random.default_rng(seed)
    rules = random_rules(rng, states=(3, 30)[seed % 2], branches=1 + seed % 3, stops=seed % 5 > 0)
    model = Automaton.from_rules(rules, start={0: 0.3, 1: 0.7} if seed % 4 else 0)
    for string, prob in language(model, 4).items():
        assert model.probability(string) == pytest.approx(prob, rel=1e-12)
    assert model.probability("a?") == 0


@pytest.mark.parametrize("seed", range(15))
def test_epsilon_arcs_are_removed_exactly(seed):
    rules = random_rules(np.random.default_rng(seed), states=5, symbols=["a", None, None])
    moves, stop = {"a": np.zeros((5, 5)), None: np.zeros((5, 5))}, np.zeros(5)
    for state, symbol, target, prob in rules:
        if target is None:
            stop[state] += prob
        else:
            moves[symbol][state, target] += prob
    closure, model = np.linalg.inv(np.eye(5) - moves[None]), Automaton.from_rules(rules)
    for length in range(4):
        truth = (np.linalg.matrix_power(closure @ moves["a"], length) @ closure @ stop)[0]
        assert model.probability("a" * length) == pytest.approx(truth, rel=1e-12)


def test_a_path_that_underflows_can_still_finish():
    model = seqdiv.parse(
        "S -> A [0.5] | B [0.5]\nA -> a A [0.9] | b [0.1]\nB -> a B [0.01] | c [0.99]"
    )
    truth = math.log(0.5 * 0.99) + 1000 * math.log(0.01)
    assert model.log_probability("a" * 1000 + "c") == pytest.approx(truth, rel=1e-13)
    a, c = (model.symbols.index(symbol) + 1 for symbol in "ac")
    rows = model.predictions(Strings.of([[a] * 1000]), np.array([c], np.int32))
    assert rows[-1, 0] == pytest.approx(truth - math.log(0.5) - 1000 * math.log(0.9), rel=1e-12)


def test_arrays_build_what_rules_do():
    model = Automaton.from_arrays(
        [0, 0, 1], [0, 1, 0], [0, 1, 1], [0.2, 0.3, 0.6], [0.5, 0.4], symbols="ab"
    )
    assert model.probability("aba") == pytest.approx(0.2 * 0.3 * 0.6 * 0.4)
    with pytest.raises(SeqdivError, match="target does not fit"):
        Automaton.from_arrays([0], [0], [1], [0.5], [0.5])


def test_it_is_immutable():
    model = random_automaton(np.random.default_rng(0))
    with pytest.raises(ValueError, match="read-only"):
        model.machine.prob[0] = 1
    with pytest.raises(AttributeError):
        model.symbols = ()


def test_sums():
    assert seqdiv.parse("S -> a [0.5] | b [0.4999999]").notes == ()
    with pytest.warns(SeqdivWarning, match=r"state 'S' sum to 0\.99"):
        assert seqdiv.parse("S -> a [0.33] | b [0.33] | c [0.33]").probability(
            "a"
        ) == pytest.approx(1 / 3)
    with pytest.raises(SeqdivError, match=r"line 2: .* state 'B' sum to 0\.9, not 1; correct"):
        seqdiv.parse("S -> a B [1]\nB -> b [0.9]")
    with pytest.warns(SeqdivWarning, match="never reaches the rules of 'Unused'"):
        assert seqdiv.parse("S -> a [1]\nUnused -> b [7]").states == ("S", "(end)")


def test_normalize_rescales_and_then_conditions_on_stopping():
    with pytest.warns(SeqdivWarning):
        model = seqdiv.parse("S -> a S [2] | b [1] | c L [1]\nL -> c L [5]", normalize=True)
    assert model.probability("ab") == pytest.approx(0.5 * 0.25 / 0.5)
    assert model.symbols == ("a", "b")


def test_a_random_automaton_is_the_papers():
    model = seqdiv.random_automaton(seed=3)
    assert (len(model.states), len(list(model.rules())), model.is_deterministic) == (10, 30, True)
    assert list(model.rules()) == list(seqdiv.random_automaton(seed=3).rules())
    sparse = seqdiv.random_automaton(50, 4, rules=120, mean_length=200)
    assert (len(sparse.states), len(list(sparse.rules())), sparse.mean_length) == (
        50,
        120,
        pytest.approx(200),
    )


def test_an_automaton_shares_no_array_with_its_caller():
    source, target = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.int32)
    model = Automaton.from_arrays(source, target, target, [0.5, 0.5, 0.9, 0.1], [0, 0])
    rules = list(model.rules())
    target[0] = 1
    assert list(model.rules()) == rules
