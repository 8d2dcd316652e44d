"""A user's `Stepper`, against the automaton that it stands for."""

import math

import numpy as np
import pytest

import seqdiv

AUTOMATON = seqdiv.parse("E -> 'a' O [0.6] | 'b' E [0.2] | [0.2]\nO -> 'a' E [0.3] | [0.7]")


class Parity:
    """Its state is whether each prefix has an odd number of a's."""

    symbols = ("a", "b")
    rows = np.array([[0.2, 0.6, 0.2], [0.7, 0.3, 0.0]])

    def start(self, batch):
        return np.zeros(batch, int)

    def next_log_probs(self, state):
        with np.errstate(divide="ignore"):
            return np.log(self.rows[state])

    def advance(self, state, keep, events):
        return state[keep] ^ (events == 1)


class Endless(Parity):
    is_process = True
    rows = np.array([[0.0, 0.5, 0.5], [0.0, 1.0, 0.0]])


class WithBoth(Parity):
    def next_probabilities(self, prefixes):
        assert prefixes == [()], "whole prefixes are not needed"
        return [[0.6, 0.2, 0.2]]


class WithAStartOfItsOwn:
    """A `NextSymbolModel` whose other attributes mean something else."""

    symbols, start = ("a",), "S"

    def next_probabilities(self, prefixes):
        return [[0.5, 0.5]] * len(prefixes)


@pytest.mark.parametrize("kind", [Parity, WithBoth])
def test_it_is_scored_sampled_and_measured(kind):
    strings = seqdiv.sample(kind(), 200)
    ours, theirs = seqdiv.score([kind(), AUTOMATON], strings).models
    assert ours.per_string == pytest.approx(theirs.per_string, rel=1e-12)
    estimate = seqdiv.entropy(kind())
    assert abs(estimate.value - seqdiv.entropy(AUTOMATON).value) < 1.5 * estimate.error < 0.2
    assert seqdiv.kl(AUTOMATON, kind(), corpus=strings).value == pytest.approx(0, abs=1e-15)
    assert seqdiv.next(kind(), "a").probabilities == pytest.approx((0.7, 0.3))


def test_a_process_says_so():
    result = seqdiv.entropy(Endless(), length=2)
    assert abs(result.value - 1.5) < 1.5 * result.error < 0.1


def test_a_next_symbol_model_is_not_taken_for_one():
    assert seqdiv.score(WithAStartOfItsOwn(), ["a"] * 2).models[0].per_string == pytest.approx(2)


@pytest.mark.parametrize(
    ("rows", "is_process", "message"),
    [
        ([[0.5, 0.5]] * 2, False, "with the stop first"),
        ([[0.5, 0.4, 0.4]] * 2, False, "sum"),
        ([[0.5, math.nan, 0.5]] * 2, False, "sum"),
        ([[0.2, 0.4, 0.4]] * 2, True, "lets a process stop"),
    ],
)
def test_its_answers_are_checked(rows, is_process, message):
    model = Parity()
    model.rows, model.is_process = np.array(rows), is_process
    with pytest.raises(seqdiv.SeqdivError, match=message):
        seqdiv.score(model, ["a b"])
