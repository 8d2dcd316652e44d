"""`compare` finds what was planted, and raises false alarms only by chance."""

import math
import pickle
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqdiv
from seqdiv import LimitError, SeqdivError, SeqdivWarning, limits
from seqdiv.twosample import groups
from tests.oracles.journeys import (
    cut_off,
    draw_journeys,
    draw_users,
    make_chain,
    make_log,
    make_tree,
    measure_true_size,
    plant,
    play_tree,
)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(groups, "_FEWEST_SHUFFLES", 199)
    monkeypatch.setattr(groups, "_MOST_SHUFFLES", 199)


def name_steps(result):
    return [(*step.context, step.symbol) for step in result.steps]


@pytest.mark.parametrize("sizes", [(150, 150), (30, 270)])
def test_samples_of_one_chain_have_even_p_values(quick, sizes):
    rng = np.random.default_rng(1)
    chain = make_chain(rng, 10, 0.2)
    samples = ([draw_journeys(rng, chain, size) for size in sizes] for _ in range(60))
    results = [seqdiv.compare(*each, seed=k, workers=1) for k, each in enumerate(samples)]
    assert sum(result.changed for result in results) <= 7  # passed by chance one time in 100
    assert np.mean([result.p_value for result in results]) == pytest.approx(0.5, abs=0.1)
    assert all(result.changed for result in results if result.steps)


def test_users_with_like_sessions_raise_no_alarm(quick):
    alarms = Counter()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        journeys, owner = draw_users(rng, make_chain(rng, 5), 40, 12, likeness=1)
        log = make_log(rng, journeys, user_id=owner, group=owner % 2)
        alarms["users"] += seqdiv.compare(log, by="group").changed
        alarms["cases"] += seqdiv.compare(log, by="group", unit="case").changed
    assert alarms["users"] <= 4
    assert alarms["cases"] >= 15


def test_the_default_users_survive_a_few_odd_cells():
    rng = np.random.default_rng(0)
    journeys, owner = draw_users(rng, make_chain(rng, 5), 14, 30)
    log = make_log(rng, journeys, user_id=[""] * len(owner), user_pseudo_id=owner, group=owner % 2)
    log.loc[log["case"].duplicated().idxmax(), "user_pseudo_id"] = 99
    result = seqdiv.compare(log, by="group")
    assert (result.unit, [group.units for group in result.groups]) == ("user_pseudo_id", [7, 7])
    result = seqdiv.compare(log[log["user_pseudo_id"] < 2], by="group")
    assert result.unit is None
    assert "holds only for these values of 'user_pseudo_id'" in str(result)


def test_a_change_in_users_who_span_the_date_is_found():
    rng = np.random.default_rng(0)
    journeys, owner = draw_users(rng, make_chain(rng, 5), 40, 20, likeness=1)
    starts = rng.uniform(0, 100, len(owner))
    journeys = [
        plant(rng, j, "replaced", "a1", 0.3 * (t > 50))
        for j, t in zip(journeys, starts, strict=True)
    ]
    log = make_log(rng, journeys, starts=starts, who=owner)
    result = seqdiv.compare(log, split=date(2026, 2, 20), unit="who")
    assert (result.unit, result.steps[0].symbol, result.activities[0].name) == ("who", "new", "new")


def test_the_ends_of_an_export_are_no_change(quick):
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        tree = make_tree(rng, 15)
        log = make_log(rng, [play_tree(rng, tree) for _ in range(2000)], 200, gap_hours=48)
        result = seqdiv.compare(cut_off(log, 80, 180), split="2026-05-01")
        alarms += result.changed
        assert result.left_out > 0
    assert alarms <= 4


@pytest.mark.parametrize(("share", "sizes"), [(0.2, (400, 400)), (1, (60, 300))])
def test_the_interval_covers_the_true_size(quick, share, sizes):
    rng = np.random.default_rng(2)
    p, other = make_chain(rng, 6), make_chain(rng, 6)
    chains = p, (1 - share) * p + share * other
    truth = measure_true_size(*chains)
    results = [seqdiv.compare(*map(draw_journeys, [rng] * 2, chains, sizes)) for _ in range(30)]
    assert sum(abs(result.value - truth) <= result.error for result in results) >= 26
    assert np.mean([result.value for result in results]) == pytest.approx(truth, rel=0.08)
    assert max(result.error for result in results) < truth


def test_groups_that_the_first_step_tells_apart_are_one_bit_apart():
    result = seqdiv.compare({"a x": 50}, {"b y": 5000})
    assert result.value == pytest.approx(1, abs=1e-3)
    assert sum(step.bits for step in result.steps) == pytest.approx(result.value)


def test_a_change_that_only_two_steps_of_context_show():
    def cross(same, other):
        return {"a m x": same, "a m y": other, "b m x": other, "b m y": same}

    result = seqdiv.compare(cross(150, 50), cross(50, 150))
    assert sorted(name_steps(result)) == [(a, "m", z) for a in "ab" for z in "xy"]
    assert result.context_length == 2
    assert result.value == pytest.approx(1 + 0.75 * math.log2(0.75) - 0.5, abs=0.01)


def test_a_longer_context_is_not_shown_if_its_suffix_explains_it():
    def fork(x, y):
        return {f"{first} m {last}": n for first in "abc" for last, n in (("x", x), ("y", y))}

    result = seqdiv.compare(fork(150, 50), fork(50, 150))
    assert sorted(name_steps(result)) == [("m", "x"), ("m", "y")]
    [step] = (step for step in result.steps if step.symbol == "x")
    assert (step.counts, step.visits, step.probabilities) == ((450, 150), (600, 600), (0.75, 0.25))
    assert step.intervals[0] == pytest.approx((0.7138, 0.783), abs=0.008)


def test_an_activity_that_comes_a_little_everywhere_is_found():
    usual = {f"s{k} end": 30 for k in range(20)}
    result = seqdiv.compare(usual, usual | {f"s{k} error end": 2 for k in range(20)})
    assert (result.changed, result.steps) == (True, ())
    assert "New activities: error (0 → 40 times)." in str(result)


def test_a_move_of_the_detectable_size_is_mostly_found(quick):
    def draw(p):
        return [["ab"[int(x < p)]] for x in rng.random(300)]

    rng = np.random.default_rng(0)
    same = seqdiv.compare(*[draw(0.5)] * 2)
    assert "could have been missed" in str(same)
    found = [seqdiv.compare(draw(0.5), draw(0.5 + same.detectable)).changed for _ in range(40)]
    assert 25 <= sum(found) <= 38


def test_many_groups_and_one_that_is_too_small():
    rng = np.random.default_rng(0)
    names = np.repeat(["v10", "v2", "v1", "v3", "v4", "tiny", ""], [150] * 5 + [3, 2])
    names = rng.permutation(names)
    journeys = [
        ["home", "pay" if rng.random() < (0.2 if n == "v2" else 0.6) else "quit"] for n in names
    ]
    with pytest.warns(SeqdivWarning, match="left out 2 cases with nothing in 'version'"):
        result = seqdiv.compare(make_log(rng, journeys, version=names), by="version")
    assert [group.name for group in result.groups] == ["v1", "v2", "v3", "v4", "v10"]
    assert [(group.name, group.cases) for group in result.too_small] == [("tiny", 3)]
    assert (result.steps[0].outlier, len(result.steps[0].counts)) == (1, 5)
    assert "Too small to judge: tiny (3 cases)." in str(result)


def test_too_few_cases_give_no_verdict_and_no_size():
    result = seqdiv.compare([["a"]] * 3, [["b"]] * 300)
    assert str(result).startswith("Too few cases")
    assert (result.changed, result.to_dict()["value"]) == (False, None)


def test_the_result_does_not_depend_on_the_rows_order_or_the_threads(examples):
    log = pd.read_csv(examples / "checkout.csv")
    result = seqdiv.compare(log, by="device", workers=1)
    assert seqdiv.compare(log.sample(frac=1, random_state=0), by="device", workers=3) == result
    assert pickle.loads(pickle.dumps(result)).steps == result.steps


@pytest.mark.parametrize("split", ["2026-05-18", "18.05.2026", "May 18, 2026", date(2026, 5, 18)])
def test_the_date_of_a_split(examples, split):
    result = seqdiv.compare(examples / "checkout.csv", split=split)
    assert [group.cases for group in result.groups] == [298, 302]


def test_a_split_is_at_the_offset_of_the_log(examples):
    log = pd.read_csv(examples / "checkout.csv")
    log["time"] += "+09:00"
    assert seqdiv.compare(log, split="2026-05-18").groups[0].cases == 298
    assert seqdiv.compare(log, split="2026-05-17T15:00Z").groups[0].cases == 298


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs one way to tell the groups apart"),
        ({"by": "device", "split": "2026-05-18"}, "needs one way"),
        ({"by": "colour"}, "no column 'colour'"),
        ({"by": "device", "unit": "user"}, "no column 'user'"),
        ({"by": "shop"}, "only the value 'ours', which leaves nothing to compare"),
        ({"split": "2027-01-01"}, "no case starts at or after 2027-01-01; .* between 2026-05-04"),
        ({"split": "05/06/2026"}, "may have its day or its month first"),
        ({"split": "soon"}, "'soon' is no date"),
        ({"split": "2026-05-18", "time": "none"}, "no times at which to split"),
        ({"by": "device", "seed": -1}, "the seed is -1"),
    ],
)
def test_bad_requests(examples, options, message):
    with pytest.raises(SeqdivError, match=message):
        seqdiv.compare(pd.read_csv(examples / "checkout.csv").assign(shop="ours"), **options)


def test_groups_may_be_periods_of_pandas(examples):
    log = pd.read_csv(examples / "checkout.csv", parse_dates=["time"])
    log = log.assign(week=log["time"].dt.to_period("W"), junk=[{}, []] * (len(log) // 2))
    log["week"] = log.groupby("case")["week"].transform("first")
    assert seqdiv.compare(log, by="week").groups[0].name == "2026-05-04/2026-05-10"


def test_too_many_groups(examples, monkeypatch):
    monkeypatch.setattr(limits, "GROUPS", 1)
    with pytest.raises(LimitError, match="more than 1 groups"):
        seqdiv.compare(examples / "checkout.csv", by="device")


def test_the_command_takes_corpora_and_gives_json(command, write):
    a, b = write("a.txt", "ab\n" * 30 + "ac\n" * 30), write("b.txt", "ab\n" * 60)
    found = command("compare", a, b, "--tokens", "chars", "--json").json
    assert (found["changed"], [group["name"] for group in found["groups"]]) == (
        True,
        ["a.txt", "b.txt"],
    )
    [step] = (step for step in found["steps"] if step["symbol"] == "c")
    assert (step["context"], step["probabilities"], step["counts"]) == (["a"], [0.5, 0], [30, 0])
    assert command("compare", a, b, "--tokens", "words", "--json").json["steps"][0]["context"] == [
        "<s>"
    ]


JOURNEYS = st.lists(st.lists(st.sampled_from(["a", "b", "c d"]), max_size=5), max_size=25)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(JOURNEYS, JOURNEYS, st.integers(1, 4))
def test_any_journeys_give_a_sound_result(a, b, copies):
    result = seqdiv.compare([["a"], *a] * copies, [["a"], *b] * 8)
    assert 0 < result.p_value <= 1
    assert not result.shuffles or (result.value >= 0 and 0 <= result.error < math.inf)
    assert all(result.p_value <= step.p_value <= 0.05 for step in result.steps)
    assert str(result)


def test_both_incidents_of_the_shop_are_found(data):
    log = pd.read_csv(data / "logs/ecom.csv.gz")
    start = log.groupby("session_id")["timestamp"].transform("min")
    fault, loop = (
        start.between("2024-05-19", "2024-06-08"),
        start.between("2024-04-09", "2024-05-10"),
    )
    assert ("payment_details", "payment_error") in name_steps(
        seqdiv.compare(log[~fault], log[fault])
    )
    assert ("cart", "checkout_bug") in name_steps(seqdiv.compare(log[loop], by="platform"))


def test_the_halves_of_the_hospital_log_do_not_differ(data):
    result = seqdiv.compare(data / "logs/sepsis.csv.gz", split="2014-07-01")
    assert (result.changed, sum(group.cases for group in result.groups)) == (False, 1050)
