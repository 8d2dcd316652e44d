"""PyTorch's tensors that NumPy does not take, wherever a user gives numbers."""

import pytest

import seqdiv
from tests.oracles.neural import torch

pytestmark = pytest.mark.parametrize(
    "options", [{"requires_grad": True}, {"dtype": torch.bfloat16}], ids=["gradient", "bfloat16"]
)


def test_as_a_distribution(options):
    assert seqdiv.entropy(torch.tensor([0.5, 0.25, 0.25], **options)).value == pytest.approx(1.5)


def test_as_next_probabilities(options):
    class Geometric:
        symbols = ("a",)

        def next_probabilities(self, prefixes):
            return torch.tensor([[0.5, 0.5]] * len(prefixes), **options)

    assert seqdiv.score(Geometric(), ["a", "a a a"]).models[0].per_string == pytest.approx(3)


def test_as_the_steps_of_a_stepper(options):
    class OneSymbol:
        symbols = ("a",)

        def start(self, batch):
            return torch.zeros(batch, dtype=torch.int64)

        def next_log_probs(self, state):
            return torch.tensor([[0.0, 1.0], [1.0, 0.0]], **options)[state].log()

        def advance(self, state, keep, events):
            return state[keep] + 1

    assert set(seqdiv.sample(OneSymbol(), 5)) == {("a",)}
