"""Made-up journeys whose truth is known: from Markov chains, and from trees of a process."""

import numpy as np
import pandas as pd

import seqdiv

START = pd.Timestamp("2026-01-01")


def make_chain(rng, activities, concentration=0.5, stop=0.15):
    """A matrix whose last row is the start, and whose last column is the stop."""
    moves = rng.dirichlet(np.full(activities, concentration), activities + 1)
    chain = np.c_[moves * (1 - stop), np.full(activities + 1, stop)]
    chain[-1] = [*moves[-1], 0]
    return chain


def draw_journeys(rng, chain, count):
    stop, ends = len(chain) - 1, chain.cumsum(1)
    journeys, alive, states = [[] for _ in range(count)], np.arange(count), np.full(count, -1)
    while len(alive):
        states = (rng.random(len(alive))[:, None] > ends[states]).sum(1)
        alive, states = alive[states < stop], states[states < stop]
        for case, state in zip(alive.tolist(), states.tolist(), strict=True):
            journeys[case].append(f"a{state}")
    return journeys


def measure_true_size(*chains):
    """The mean of the exact KL divergences from the chains to their pooled chain."""

    def count_per_case(chain):
        moves = np.c_[chain[:, :-1], np.zeros(len(chain))]
        visits = np.linalg.solve(np.eye(len(chain)) - moves.T, np.eye(len(chain))[-1])
        return visits[:, None] * chain

    def to_model(chain):
        names = [f"a{k}" for k in range(len(chain) - 1)]
        rules = [
            f"{left} -> "
            + " | ".join(
                f"{right} [{p:.17f}]"
                for right, p in zip([*(f"'{n}' {n}" for n in names), ""], row, strict=True)
                if p > 1e-15
            )
            for left, row in zip(["S", *names], np.roll(chain, 1, 0), strict=True)
        ]
        return seqdiv.parse("\n".join(rules))

    pooled = sum(map(count_per_case, chains))
    pooled = to_model(pooled / pooled.sum(1, keepdims=True))
    return np.mean([seqdiv.kl(to_model(chain), pooled).value for chain in chains])


def make_log(rng, journeys, days=100.0, gap_hours=1.0, starts=None, **columns):
    """A data frame in which the cases start in their order. `columns` have a value for each."""
    lengths = np.array([len(journey) for journey in journeys])
    starts = np.sort(rng.uniform(0, days, len(journeys))) if starts is None else starts
    case = np.repeat(np.arange(len(journeys)), lengths)
    elapsed = np.cumsum(rng.exponential(gap_hours / 24, len(case)))
    elapsed -= elapsed[(np.cumsum(lengths) - lengths)[case]]
    times = START + pd.to_timedelta(np.round((starts[case] + elapsed) * 86_400), "s")
    events = {"case": case, "activity": [a for journey in journeys for a in journey], "time": times}
    return pd.DataFrame(events | {name: np.asarray(each)[case] for name, each in columns.items()})


def cut_off(log, first_day, last_day):
    """The events of a window of time, as an export gives them."""
    days = (log["time"] - START) / pd.Timedelta(days=1)
    return log[(days >= first_day) & (days < last_day)]


def keep_closed(log, first_day, last_day):
    """The whole cases that end in a window of time."""
    days = (log.groupby("case")["time"].transform("max") - START) / pd.Timedelta(days=1)
    return log[(days >= first_day) & (days < last_day)]


def draw_users(rng, chain, users, sessions, likeness=3.0):
    """Journeys of users who each keep to a chain of their own, and the user of each journey."""
    journeys, owners = [], []
    for user in range(users):
        own = chain.copy()
        for row in own:
            row[:-1] = (1 - row[-1]) * rng.dirichlet(likeness * len(chain) * row[:-1] + 1e-3)
        count = 1 + rng.poisson(rng.gamma(2, (sessions - 1) / 2))
        journeys += draw_journeys(rng, own, count)
        owners += [user] * count
    return journeys, np.array(owners)


def make_tree(rng, activities):
    """A process as nested lists, such as ["sequence", "a0", ["parallel", "a1", "a2"]]."""

    def grow(names, kinds):
        if len(names) == 1:
            return names[0]
        kind = rng.choice(kinds)
        parts = min(len(names), 2 if kind == "loop" else 3 if kind != "sequence" else 4)
        cuts = np.sort(rng.choice(np.arange(1, len(names)), parts - 1, replace=False))
        inner = ["choice", "choice", "parallel", "loop"] if kind == "sequence" else ["sequence"]
        edges = [0, *cuts, len(names)]
        return [kind, *(grow(names[edges[k] : edges[k + 1]], inner) for k in range(parts))]

    names = [f"a{k}" for k in range(activities)]
    return ["sequence", names[0], grow(names[1:-1], ["sequence"]), names[-1]]


def play_tree(rng, tree):
    """One journey through a process."""
    if isinstance(tree, str):
        return [tree]
    kind, *parts = tree
    if kind == "choice":
        return play_tree(rng, parts[rng.integers(len(parts))])
    if kind == "loop":
        parts = [parts[0], *parts[::-1] * (rng.geometric(0.7) - 1)]
    branches = [play_tree(rng, part) for part in parts]
    turns = [k for k, branch in enumerate(branches) for _ in branch]
    if kind == "parallel":
        rng.shuffle(turns)
    return [branches[k].pop(0) for k in turns]


def plant(rng, journey, kind, activity, share):
    """A journey in which, with the probability `share`, an activity is treated differently."""
    if activity not in journey or rng.random() >= share:
        return journey
    k = journey.index(activity)
    before, after = journey[:k], journey[k + 1 :]
    return {
        "skipped": [*before, *after],
        "swapped": [*before, *after[:1], activity, *after[1:]],
        "repeated": [*before, activity, activity, *after],
        "replaced": [*before, "new", *after],
    }[kind] or journey


def add_noise(rng, journey, activities, share):
    """A journey that has lost some events and gained others, each with the probability `share`."""
    noisy = []
    for activity, draw in zip(journey, rng.random(len(journey)), strict=True):
        noisy += [f"a{rng.integers(activities)}"] * int(draw < share)
        noisy += [activity] * int(draw < 1 - share)
    return noisy or journey
