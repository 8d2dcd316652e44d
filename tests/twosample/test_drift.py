"""`drift` dates what was planted, and finds nothing in steady logs."""

import numpy as np
import pandas as pd
import pytest

import seqdiv
from seqdiv import SeqdivError
from tests.oracles.journeys import (
    START,
    cut_off,
    keep_closed,
    make_log,
    make_tree,
    plant,
    play_tree,
)


def draw(seed, count, *changes):
    """Journeys through a tree. Each change is a kind, an activity, and its share at each case."""
    rng = np.random.default_rng(seed)
    tree = make_tree(rng, 10)
    journeys = [play_tree(rng, tree) for _ in range(count)]
    for kind, activity, share in changes:
        journeys = [plant(rng, j, kind, activity, share(k)) for k, j in enumerate(journeys)]
    return rng, journeys


@pytest.mark.parametrize(
    ("changes", "cases"),
    [
        ([("replaced", "a9", lambda k: 0.6 * (k >= 600))], [600]),
        ([("skipped", "a0", lambda k: k >= 450)], [450]),
        ([("replaced", "a9", lambda k: 0.8 * (500 <= k < 540))], [500, 540]),
        ([("replaced", "a9", lambda k: 0.8 * (k >= 1170))], [1170]),
        ([("repeated", "a9", lambda k: k // 200 % 2)], [200, 400, 600, 800, 1000]),
        ([("replaced", "a9", lambda k: k // 400 / 2)], [400, 800]),
        (
            [
                ("repeated", "a0", lambda k: 0.5 * (k >= 500)),
                ("replaced", "a9", lambda k: 0.5 * (k >= 700)),
            ],
            [500, 700],
        ),
    ],
)
@pytest.mark.parametrize("has_times", [False, True])
def test_sudden_changes_are_dated(changes, cases, has_times):
    rng, journeys = draw(0, 1200, *changes)
    result = seqdiv.drift(make_log(rng, journeys, gap_hours=2) if has_times else journeys)
    assert [change.case for change in result.changes] == pytest.approx(cases, abs=8)
    assert all(change.steps and change.case_range is None for change in result.changes)
    assert all((change.time is not None) == has_times for change in result.changes)


def test_a_gradual_change_is_one_change_with_a_range():
    rng, journeys = draw(0, 2400, ("replaced", "a9", lambda k: (k - 800) / 800))
    log = make_log(rng, journeys, starts=np.arange(2400) / 24)
    [change] = (result := seqdiv.drift(log)).changes
    assert change.case_range == pytest.approx((800, 1600), abs=70)
    assert change.time_range == tuple(
        (START + pd.Timedelta(hours=k)).isoformat() for k in change.case_range
    )
    assert "gradually, from 2026-0" in str(result)


@pytest.mark.parametrize(
    ("export", "gap_hours"), [(cut_off, 12), (cut_off, 72), (cut_off, 240), (keep_closed, 48)]
)
def test_steady_logs_have_no_change_however_they_were_exported(export, gap_hours):
    found = 0
    for seed in range(12):
        rng, journeys = draw(seed, 3000)
        log = export(make_log(rng, journeys, 300, gap_hours), 180, 280)
        found += bool(seqdiv.drift(log).changes)
    assert found <= 1


@pytest.mark.parametrize("stray", ["1970-01-01", "2026-08-01"])
def test_a_stray_time_does_not_move_the_ends(stray):
    rng, journeys = draw(1, 3000)
    log = cut_off(make_log(rng, journeys, 200, 24), 80, 180)
    row = pd.DataFrame({"case": [-1], "activity": "a0", "time": pd.Timestamp(stray)})
    clean, result = seqdiv.drift(log), seqdiv.drift(pd.concat([log, row]))
    assert (result.changes, result.searched) == ((), clean.searched)
    assert "without 1 event far outside" in str(result)
    assert f"in {result.searched:,} of {result.cases:,} cases, which start from" in str(result)


def test_a_change_in_a_log_that_is_cut_off_is_counted_among_all_its_cases():
    rng, journeys = draw(0, 2000, ("replaced", "a9", lambda k: 0.7 * (k >= 1250)))
    log = cut_off(make_log(rng, journeys, gap_hours=24, starts=np.arange(2000) / 10), 80, 180)
    [change] = seqdiv.drift(log).changes
    starts = log.groupby("case")["time"].min().sort_values(kind="stable")
    assert change.time == starts.iloc[change.case].isoformat()
    assert starts.index[change.case] == pytest.approx(1250, abs=5)


def test_the_order_of_cases_that_start_together_is_no_change():
    rng, journeys = draw(0, 1200, ("replaced", "a9", lambda k: k % 100 < 50))
    log = make_log(rng, journeys, gap_hours=0, starts=np.arange(1200) // 100)
    assert seqdiv.drift(log).changes == ()


@pytest.mark.parametrize(
    ("given", "message"),
    [([["a"]] * 29, "too little to date a change in: 29 usable cases"), ({"a b": 99}, "no order")],
)
def test_what_cannot_be_dated(given, message):
    with pytest.raises(SeqdivError, match=message):
        seqdiv.drift(given)


def test_the_command_gives_json(command, write):
    path = write("corpus.txt", "ab\n" * 40 + "ac\n" * 40)
    [change] = command("drift", path, "--tokens", "chars", "--json").json["changes"]
    assert (change["case"], change["time"], change["steps"][0]["context"]) == (40, None, ["a"])


def test_the_payment_fault_of_the_shop_is_dated(data):
    *_, begins, ends = seqdiv.drift(data / "logs/ecom.csv.gz").changes
    assert (begins.time[:10], ends.time[:10]) == ("2024-05-19", "2024-06-08")
    assert begins.steps[0].symbol == ends.steps[0].symbol == "payment_error"
