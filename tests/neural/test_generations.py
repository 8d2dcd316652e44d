"""Measures over a network's own generations, against the list of all its strings."""

import numpy as np
import pytest
from scipy import stats

import seqdiv
from seqdiv.models.neural import model as neural_model
from tests.oracles import neural as plain
from tests.oracles.neural import ARCHITECTURES, END, network, word_tokenizer

WORDS = word_tokenizer("abc")
START, LENGTH, SEEDS = WORDS.eos_token_id, 5, 200


def model_of(architecture, seed, **changes):
    return seqdiv.as_model((network(architecture, seed, len(WORDS), **changes), WORDS))


@pytest.fixture(scope="module")
def models():
    return model_of("gpt2", 0, n_layer=1), model_of("gpt2", 1, n_layer=1)


def truth(kind, p, q):
    log_p, log_q = (plain.every_string(m.network.module, START, LENGTH) for m in (p, q))
    log_mean = np.logaddexp(log_p, log_q) - np.log(2)
    return {
        "entropy": -np.exp(log_p) @ log_p,
        "cross_entropy": -np.exp(log_p) @ log_q,
        "kl": plain.divergences(log_p, log_q),
        "js": (plain.divergences(log_p, log_mean) + plain.divergences(log_q, log_mean)) / 2,
    }[kind]


@pytest.mark.parametrize("kind", ["entropy", "kl", "js"])
def test_intervals_cover_the_truth(models, kind):
    expected, given = truth(kind, *models), models[: 1 if kind == "entropy" else 2]
    options = {"length": LENGTH, "base": "e", "samples": 32, "estimate": True, "workers": 1}
    results = [getattr(seqdiv, kind)(*given, seed=seed, **options) for seed in range(SEEDS)]
    assert np.mean([abs(result.value - expected) <= result.error for result in results]) >= 0.9
    assert np.median([result.error for result in results]) < expected
    values = [result.value for result in results]
    assert abs(np.mean(values) - expected) < 4 * stats.sem(values)


@pytest.mark.parametrize("kind", ["entropy", "cross_entropy", "kl", "js"])
def test_the_defaults_give_an_estimate_near_the_truth(models, kind):
    given = models[: 1 if kind == "entropy" else 2]
    result = getattr(seqdiv, kind)(*given, length=LENGTH, base="e")
    assert (result.method, result.length) == ("estimate", LENGTH)
    assert abs(result.value - truth(kind, *models)) <= 1.5 * result.error


def test_several_qs_are_ranked_on_the_same_strings(models):
    (p, q), other = models, model_of("llama", 2)
    ranking = seqdiv.kl(p, [q, other], length=LENGTH, base="e", samples=400)
    gap = abs(truth("kl", p, q) - truth("kl", p, other))
    worse = max(ranking.models, key=lambda model: model.rank)
    assert abs(worse.difference - gap) <= 1.5 * worse.difference_error < gap


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_cache_gives_the_predictions_of_whole_prefixes(architecture):
    model = model_of(architecture, 0)
    ids = np.random.default_rng(0).integers(len(WORDS), size=(3, 12))
    stepper = model.stepper()
    state = stepper.start(3)
    for k in range(12):
        expected = [plain.after(model.network.module, [START, *row[:k]]) for row in ids]
        assert stepper.next_log_probs(state)[:, 1:] == pytest.approx(np.array(expected), abs=1e-4)
        state = stepper.advance(state, np.arange(3), ids[:, k] + 1)


def test_drawing_gives_the_network_each_token_once(models):
    p, tokens = models[0], []
    embeddings = p.network.module.get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, given: tokens.append(given[0].numel())):
        seqdiv.sample(p, 3, length=20)
    assert sum(tokens) == 3 * 20


def test_samples_follow_the_distribution_past_the_end_token(models, monkeypatch):
    monkeypatch.setattr(neural_model, "CACHED_TOKENS", 20)
    p, count = models[0], 2000
    strings = seqdiv.sample(p, count, length=2)
    expected = np.exp(plain.every_string(p.network.module, START, 2)) * count
    found = [strings.count((a, b)) for a in (*"abc", END) for b in (*"abc", END)]
    assert (abs(found - expected) < 1 + 4.5 * np.sqrt(expected)).all()
    assert seqdiv.sample(p, 40, length=2, workers=1) == seqdiv.sample(p, 40, length=2, workers=2)


def test_next_takes_text_or_tokens(models):
    p = models[0]
    expected = plain.after(p.network.module, [START, 0, 2])
    for prefix in "a c", ["a", "c"]:
        found = seqdiv.next(p, prefix, base="e")
        assert found.symbols == tuple(p.symbols[id] for id in np.argsort(-expected))
        assert found.probabilities == pytest.approx(np.sort(np.exp(expected))[::-1], rel=1e-5)
        assert found.entropy == pytest.approx(-np.exp(expected) @ expected, rel=1e-5)


def test_a_network_is_left_as_it_was_found():
    module = network("gpt2", 0, len(WORDS)).train()
    before = [set(vars(part)) for part in module.modules()]
    found = [seqdiv.score((module, WORDS), ["a b", "c"]).models[0].per_string for _ in range(2)]
    assert all(part.training for part in module.modules())
    assert not any(part._forward_pre_hooks for part in module.modules())
    assert [set(vars(part)) for part in module.modules()] == before
    assert found == [seqdiv.score((module.eval(), WORDS), ["a b", "c"]).models[0].per_string] * 2


def test_a_cluster_is_not_asked_to_run_a_network(models):
    class Untouchable:
        """It passes for a Dask client, and has nothing that work could be sent through."""

        get_executor = None

    (p, q), options = models, {"length": LENGTH, "samples": 8, "estimate": True}
    for job in (
        lambda **where: seqdiv.kl(p, [q, p], **options, **where).to_dict(),
        lambda **where: seqdiv.js(p, q, **options, **where).to_dict(),
        lambda **where: seqdiv.kl(p, q, corpus=["a b", "c"], **where).to_dict(),
        lambda **where: seqdiv.score(p, ["a b", "c"], **where).to_dict(),
        lambda **where: seqdiv.sample(p, 3, length=LENGTH, **where),
    ):
        assert job(workers=Untouchable()) == job()
