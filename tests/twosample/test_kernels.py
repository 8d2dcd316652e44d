"""Plain code, written from the equations, checks the steps, the scores and the shuffles."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from seqdiv.models.strings import Strings
from seqdiv.twosample import testing
from seqdiv.twosample.exports import censor_export, choose_margin
from seqdiv.twosample.groups import shuffle_groups
from seqdiv.twosample.naming import name_step
from seqdiv.twosample.residuals import Features
from seqdiv.twosample.shuffles import Dealer, RandomWork, UnitGrouping
from seqdiv.twosample.steps import number_keys, number_steps
from tests.oracles.journeys import draw_journeys, make_chain


def to_steps(journeys, units=None):
    names = sorted({activity for journey in journeys for activity in journey})
    strings = Strings.of([[names.index(a) for a in journey] for journey in journeys])
    return number_steps(strings, names, censor_export(strings, None), units)


def count_plainly(journey):
    padded = ["<s>"] * 3 + journey + [None]
    return Counter(
        (tuple(padded[k - length : k]), padded[k])
        for k in range(3, len(padded))
        for length in (1, 2, 3)
    )


def draw(seed, count=120, activities=3):
    rng = np.random.default_rng(seed)
    return rng, [*draw_journeys(rng, make_chain(rng, activities, 1), count - 2), [], ["a0"] * 300]


@pytest.mark.parametrize("seed", range(3))
def test_steps_are_counted_as_plain_code_counts_them(seed):
    rng, journeys = draw(seed)
    steps, labels = to_steps(journeys), rng.integers(3, size=len(journeys))
    for group, row in enumerate(steps.count_steps(labels, 3)):
        own = (
            count_plainly(j) for j, label in zip(journeys, labels, strict=True) if label == group
        )
        assert {name_step(steps.table, k): n for k, n in enumerate(row) if n} == sum(own, Counter())


def test_keys_are_ranked_alike_by_a_table_and_by_sorting():
    keys = np.array([7, 3, 7, 0])
    for scale in 1, 10**12:
        ranks, distinct = number_keys(keys * scale)
        assert (ranks.tolist(), distinct.tolist()) == ([2, 1, 2, 0], [0, 3 * scale, 7 * scale])


@pytest.mark.parametrize("users", [None, 40])
@pytest.mark.parametrize("seed", range(3))
def test_scores_follow_their_equation(seed, users):
    rng, journeys = draw(seed)
    owner = np.arange(len(journeys)) if users is None else rng.integers(users, size=len(journeys))
    labels, steps = (owner % 4 == 0).astype(int), to_steps(journeys, owner)
    features = Features(steps, UnitGrouping.of(owner, len(journeys)), 1, 2)
    scores = features.score(features.count(labels), np.array([[1, 2]]))[0]
    counts, lengths = list(map(count_plainly, journeys)), np.array([len(j) + 1 for j in journeys])
    weights = np.minimum(1, 2 * np.quantile(lengths, 0.95) / lengths)

    def spread(variance, jumps):
        return variance + (jumps / 4 if jumps > 0 else max(jumps, -variance) / 2) + 0.01

    scored = np.flatnonzero(features.is_scored[: len(features.steps)])
    assert len(scored) > 30
    for feature in scored:
        context, symbol = name_step(steps.table, features.steps[feature])
        taken = weights * [each[context, symbol] for each in counts]
        visits = weights * [sum(n for (c, _), n in e.items() if c == context) for e in counts]
        residuals = taken - visits * taken.sum() / visits.sum()
        of_units = np.bincount(owner, residuals)
        v, s, share = (of_units**2).sum(), residuals @ labels, visits @ labels / visits.sum()
        jumps = (of_units**3).sum() / v * s
        expected = s**2 / spread(share * v, jumps) + s**2 / spread((1 - share) * v, -jumps)
        assert scores[feature] == pytest.approx(expected, rel=1e-4, abs=1 / 60)


@pytest.mark.parametrize(("inside", "outside"), [(0, 23), (5, 20), (30, 12)])
def test_a_rare_step_scores_about_its_deviance(inside, outside):
    journeys = [["rare" if k < n else "usual"] for n in (inside, outside) for k in range(2000)]
    steps, labels = to_steps(journeys), np.repeat([0, 1], 2000)
    features = Features(steps, UnitGrouping.of(None, 4000), 0, 2)
    mean = (inside + outside) / 2
    deviance = 2 * sum(n * np.log(n / mean) for n in (inside, outside) if n)
    score = features.score(features.count(labels), np.array([[0, 1]])).max()
    assert score == pytest.approx(deviance, rel=0.08)


def test_the_p_value_is_that_of_all_ways_to_deal_the_cases():
    takers = np.array([1] * 6 + [0] * 2 + [1] * 2 + [0] * 6)
    gaps = [abs(takers[list(half)].sum() - 4) for half in combinations(range(16), 8)]
    steps = to_steps([["ab"[k]] for k in takers])
    found = shuffle_groups(steps, np.repeat([0, 1], 8), 2, RandomWork((0,), 1)).null.p_value
    assert found == pytest.approx(np.mean(np.array(gaps) >= 2), abs=0.025)


def test_spliced_shuffles_are_like_whole_ones(monkeypatch):
    rng = np.random.default_rng(0)
    steps = to_steps(draw_journeys(rng, make_chain(rng, 4, 1), 6000))
    labels = (rng.random(6000) < 0.2).astype(int)
    whole = shuffle_groups(steps, labels, 2, RandomWork((0,), 1)).null.statistics
    passes, count_by_part = [], testing._count_by_part
    monkeypatch.setattr(testing, "_WORK", 1e7)
    monkeypatch.setattr(testing, "_count_by_part", lambda *a: passes.append(1) or count_by_part(*a))
    spliced = shuffle_groups(steps, labels, 2, RandomWork((0,), 1)).null.statistics
    assert (len(passes), len(spliced)) == (16, 400)
    for share in 0.5, 0.95:
        assert np.quantile(spliced, share, 0) == pytest.approx(
            np.quantile(whole, share, 0), rel=0.2
        )


def test_users_in_one_group_are_dealt_whole():
    rng = np.random.default_rng(0)
    owner = rng.permutation(np.repeat(np.arange(60), rng.integers(1, 9, 60)))
    dealer = Dealer(owner % 3 == 0, UnitGrouping.of(owner, len(owner)))
    dealt = [np.bincount(owner, dealer.shuffle(rng)) / np.bincount(owner) for _ in range(300)]
    assert all(sorted(each) == [0] * 40 + [1] * 20 for each in dealt)
    assert np.mean(dealt, axis=0) == pytest.approx(1 / 3, abs=0.11)


def test_a_user_who_spans_the_groups_keeps_runs_of_cases_together():
    rng, owner = np.random.default_rng(0), np.repeat(np.arange(30), 10)
    dealer = Dealer(np.tile([0] * 7 + [1] * 3, 30), UnitGrouping.of(owner, 300))
    dealt = np.array([dealer.shuffle(rng) for _ in range(200)]).reshape(-1, 10)
    assert set(dealt.sum(1)) == {3}
    assert set((dealt != np.roll(dealt, 1, axis=1)).sum(1)) == {2}
    assert dealt.mean(0) == pytest.approx(0.3, abs=0.03)


def test_steps_near_the_ends_are_left_out():
    times = [[0, 1], [0.5, 1.5], *([t, t + 1] for t in range(1, 98)), [98.5, 99.5], [100]]
    strings = Strings.of([[0] * len(each) for each in times])
    censoring = censor_export(strings, np.concatenate(times))
    assert censoring.margin == 1
    assert censoring.kept_steps.tolist() == [2, 2, *[3] * 97, 2, 0]


def test_the_margin_of_a_large_log_leaves_one_case_that_is_cut_unseen():
    gaps = np.random.default_rng(0).exponential(1, 100_000)
    assert np.maximum(gaps - choose_margin(gaps, 50), 0).sum() == pytest.approx(50)
    assert choose_margin(gaps, 1e6) == np.quantile(gaps, 0.99)
