"""`compare` and `drift`: false alarms, power, the dates of changes, and speed."""

import random
import sys
from collections import Counter

import numpy as np
import pandas as pd

import seqdiv
from benchmarks.harness import SEQDIV, Row, in_turns, timed
from seqdiv.errors import quantify
from tests.oracles.journeys import (
    add_noise,
    cut_off,
    draw_journeys,
    draw_users,
    keep_closed,
    make_chain,
    make_log,
    make_tree,
    measure_true_size,
    plant,
    play_tree,
)

SPLITS, LOGS, PLANTINGS = 400, 100, 100
#: Two rows of `compare --split` are high on their first hundred logs, so they get more.
MORE_LOGS = 1400
#: A change counts as found within this many cases of its place.
LAG = 200
_PANDAS = """
import sys
from itertools import pairwise
import pandas as pd
log = pd.read_csv(sys.argv[1], parse_dates=["time"])
journeys = log.sort_values("time", kind="stable").groupby("case")["activity"].agg(list)
moves = [move for steps in journeys for move in pairwise(["Start", *steps, "End"])]
pd.DataFrame(moves, columns=["from", "to"]).value_counts()
"""


def _read_public_logs(places):
    """Each log as a data frame with the columns case, activity and time, and ecom's user_id."""
    folder, text = places.data / "logs", {"dtype": str, "keep_default_na": False}
    sepsis = pd.read_csv(folder / "sepsis.csv.gz", sep=";", **text).iloc[:, :3]
    ecom = pd.read_csv(folder / "ecom.csv.gz", **text).iloc[:, [1, 2, 3, 0]]
    names = ["case", "activity", "time", "user_id"]
    return {"sepsis": sepsis.set_axis(names[:3], axis=1), "ecom": ecom.set_axis(names, axis=1)}


def _count_alarms(job, results):
    results = list(results)
    changed, named = sum(r.changed for r in results), sum(bool(r.steps) for r in results)
    return Row(job, f"{changed} of {len(results)}", f"{named} of {len(results)}")


def false_alarms(places):
    for name, log in _read_public_logs(places).items():
        case, ids = pd.factorize(log["case"])

        def split_at_random(sizes, log=log, case=case, ids=ids):
            for seed in range(SPLITS):
                group = np.repeat([0, 1, 2], [*sizes, len(ids) - sum(sizes)])
                group = np.random.default_rng(seed).permutation(group)[case]
                yield seqdiv.compare(log.assign(group=group)[group < 2], by="group", seed=seed)

        yield _count_alarms(f"{name}, random halves", split_at_random([len(ids) // 2] * 2))
        yield _count_alarms(f"{name}, 100 against 900", split_at_random([100, 900]))
    for job, how in {
        "each in one group": {"by": "of_user", "unit": "owner"},
        "the same without `--unit`": {"by": "of_user"},
        "one in five in the smaller group": {"by": "of_few", "unit": "owner"},
        "each in both groups": {"by": "of_case", "unit": "owner"},
        "each active for a fortnight, split at a date": {"split": "2026-03-15", "unit": "owner"},
    }.items():
        results = (seqdiv.compare(_make_users_log(s), seed=s, **how) for s in range(SPLITS))
        yield _count_alarms(f"80 users of about 12 like sessions, {job}", results)


def _make_users_log(seed):
    rng = np.random.default_rng(seed)
    journeys, owner = draw_users(rng, make_chain(rng, 8), 80, 12, likeness=1)
    starts = rng.uniform(0, 86, 80)[owner] + rng.uniform(0, 14, len(owner))
    groups = {
        "of_user": owner % 2,
        "of_few": owner % 5 == 0,
        "of_case": rng.integers(2, size=len(owner)),
    }
    return make_log(rng, journeys, gap_hours=0.02, starts=starts, owner=owner, **groups)


def steady_logs(places):
    def make_cut_log(seed, has_tree, cases, gap_hours, export):
        rng = np.random.default_rng(seed)
        if has_tree:
            tree = make_tree(rng, 15)
            journeys = [play_tree(rng, tree) for _ in range(2 * cases)]
        else:
            journeys = draw_journeys(rng, make_chain(rng, 10, 0.2), 2 * cases)
        return export(make_log(rng, journeys, 200, gap_hours), 80, 180)

    for cases, source, remark, gap_hours, export, compared in [
        (1000, "chain", "a day between events", 24, cut_off, LOGS),
        (1000, "process tree", "a day between events", 24, cut_off, MORE_LOGS),
        (1000, "process tree", "three days between events", 72, cut_off, LOGS),
        (10_000, "process tree", "a day between events", 24, cut_off, LOGS),
        (1000, "chain", "ten days between events", 240, cut_off, LOGS),
        (1000, "chain", "only those that closed", 24, keep_closed, LOGS),
        (1000, "process tree", "only those that closed", 24, keep_closed, MORE_LOGS),
    ]:
        job, found = f"{cases:,} cases of a {source}, {remark}", np.zeros(2, int)
        for seed in range(compared):
            log = make_cut_log(seed, source == "process tree", cases, gap_hours, export)
            found[0] += seed < LOGS and bool(seqdiv.drift(log, seed=seed).changes)
            found[1] += seqdiv.compare(log, split="2026-05-11", seed=seed).changed
        yield Row(job, f"{found[0]} of {LOGS}", f"{found[1]} of {compared:,}")
    logs = (_make_users_log(seed) for seed in range(LOGS))
    found = sum(bool(seqdiv.drift(log, unit="owner").changes) for log in logs)
    yield Row("80 users, each active for a fortnight, with `--unit`", f"{found} of {LOGS}")


def size_coverage(places):
    for activities, concentration, share, sizes in [
        (6, 1, 0, (500, 500)),
        (6, 1, 0.15, (500, 500)),
        (6, 1, 0.15, (5000, 5000)),
        (6, 1, 0.3, (100, 900)),
        (15, 0.2, 1, (100, 100)),
        (30, 0.1, 0.05, (1000, 1000)),
    ]:
        rng = np.random.default_rng(activities)
        p, other = (make_chain(rng, activities, concentration) for _ in range(2))
        chains = p, (1 - share) * p + share * other
        truth = measure_true_size(*chains)
        results = [
            seqdiv.compare(*map(draw_journeys, [rng] * 2, chains, sizes), seed=seed)
            for seed in range(2 * LOGS)
        ]
        covered = sum(abs(result.value - truth) <= result.error for result in results)
        value, error = np.mean([(result.value, result.error) for result in results], axis=0)
        job = "{} activities, {:,} and {:,} cases".format(activities, *sizes)
        yield Row(job, f"{truth:.3f}", f"{value:.3f} ± {error:.3f}", f"{covered} of {len(results)}")


def _test_whole_journeys(rng, a, b, shuffles=199):
    """The p-value of a chi-square of whole journeys, by shuffles."""
    kinds = pd.factorize(pd.Series(map(tuple, a + b)))[0]
    expected = np.bincount(kinds) * len(a) / len(kinds)

    def measure(kinds):
        return (
            (np.bincount(kinds[: len(a)], None, len(expected)) - expected) ** 2 / expected
        ).sum()

    shuffled = [measure(rng.permutation(kinds)) for _ in range(shuffles)]
    return (1 + np.sum(shuffled >= measure(kinds) - 1e-9)) / (shuffles + 1)


def power(places):
    for name, log in _read_public_logs(places).items():
        journeys = log.sort_values("time", kind="stable").groupby("case")["activity"].agg(list)
        having = Counter(activity for journey in journeys for activity in set(journey))
        common = sorted(a for a, cases in having.items() if cases > len(journeys) / 4)
        for kind, share in ("skipped", 0.2), ("swapped", 0.2), ("repeated", 0.1), ("rarer", 0.5):
            found = np.zeros(2, int)
            for seed in range(PLANTINGS):
                rng = np.random.default_rng(seed)
                drawn = [journeys.iloc[k] for k in rng.permutation(len(journeys))]
                a, rest, activity = drawn[:400], drawn[400:], rng.choice(common)
                if kind == "rarer":
                    b = _make_step_rarer(rng, rest, activity, share)[:400]
                else:
                    b = [plant(rng, journey, kind, activity, share) for journey in rest[:400]]
                found += (
                    seqdiv.compare(a, b, seed=seed).changed,
                    _test_whole_journeys(rng, a, b) <= 0.05,
                )
            yield Row(f"{name}, {kind} in {share:.0%}", *(f"{k} of {PLANTINGS}" for k in found))


def _make_step_rarer(rng, journeys, activity, share):
    """The journeys, less a share of those that take the second commonest move from an activity."""
    after = [{b for a, b in zip(j, [*j[1:], ""], strict=True) if a == activity} for j in journeys]
    [*_, (move, _)] = Counter(b for each in after for b in sorted(each)).most_common(2)
    return [
        j
        for j, each in zip(journeys, after, strict=True)
        if move not in each or rng.random() > share
    ]


def _make_drifting_log(seed, noise, activities, edges):
    """Journeys through a tree, of which every second stretch has one change planted."""
    rng = np.random.default_rng(seed)
    tree = make_tree(rng, activities)
    journeys = [play_tree(rng, tree) for _ in range(edges[-1])]
    having = Counter(activity for journey in journeys for activity in set(journey[:-1]))
    common = sorted(a for a, cases in having.items() if cases > len(journeys) / 5)
    for lo, hi in zip(edges[::2], edges[1::2], strict=False):
        kind = rng.choice(["skipped", "swapped", "repeated", "replaced"])
        change = kind, rng.choice(common), rng.choice([0.3, 1])
        journeys[lo:hi] = [plant(rng, journey, *change) for journey in journeys[lo:hi]]
    return [add_noise(rng, journey, activities, noise) for journey in journeys]


def _find_with_pm4py(journeys, is_tuned):
    """The changes that Bose's method finds. Tuned, it keeps the best of each run below 0.01."""
    from pm4py.algo.concept_drift.variants.bose import detect_concept_drift

    random.seed(0)
    options = {"thresh_p_value": 0.01, "max_no_change_points": 1000} if is_tuned else {}
    cases = [50 * place for place, _ in detect_concept_drift(journeys, **options)[1]]
    if not is_tuned:
        return cases
    runs = np.split(np.sort(cases), np.flatnonzero(np.diff(np.sort(cases)) > 100) + 1)
    return [np.median(run) for run in runs if len(run)]


def _measure_f1(found, truths):
    """F1 over all logs. Changes are further apart than twice the lag, so each is found once."""
    hits = sum(any(abs(case - t) <= LAG for case in each) for each in found for t in truths)
    return 2 * hits / (sum(map(len, found)) + len(found) * len(truths))


def drift_dates(places):
    for activities, edges in (
        (15, [500, 1000]),
        (40, [1000, 2000, 3000]),
        (15, range(1200, 6001, 1200)),
    ):
        truths = list(edges)[:-1]
        for noise in 0, 0.05:
            logs = [_make_drifting_log(s, noise, activities, edges) for s in range(30)]
            frames = [make_log(np.random.default_rng(0), log, gap_hours=12) for log in logs]
            ours, results = timed(lambda frames=frames: list(map(seqdiv.drift, frames)), 1)
            found = [[change.case for change in result.changes] for result in results]
            theirs, plain = timed(lambda logs=logs: [_find_with_pm4py(x, False) for x in logs], 1)
            tuned = [_find_with_pm4py(log, True) for log in logs]
            miss = np.median(
                [min(abs(case - t) for t in truths) for each in found for case in each]
            )
            yield Row(
                f"{edges[-1]:,} cases, {activities} activities, {noise:.0%} noise",
                f"{_measure_f1(found, truths):.2f}, {quantify(round(miss), 'case')} off",
                f"{_measure_f1(plain, truths):.2f}; tuned {_measure_f1(tuned, truths):.2f}",
                f"{theirs / ours:.2f}×",
            )


def speed(places):
    for cases in 1000, 1_000_000:
        rng, path = np.random.default_rng(0), places.scratch / "log.csv"
        journeys = draw_journeys(rng, make_chain(rng, 30, 0.1, 0.1), cases)
        log = make_log(rng, journeys, gap_hours=0.05, group=rng.choice(["old", "new"], cases))
        log.assign(case="c" + log["case"].astype(str)).sort_values("time").to_csv(path, index=False)
        ours, drift, theirs = in_turns(
            (*SEQDIV, "compare", path, "--by", "group"),
            (*SEQDIV, "drift", path),
            (sys.executable, "-c", _PANDAS, path),
            repeat=2,
        )
        size = f"{len(log):,} events in {cases:,} cases"
        yield Row(
            f"`compare`, {size}", str(ours), str(theirs), f"{theirs.seconds / ours.seconds:.1f}×"
        )
        yield Row("`drift`, the same log", str(drift))
