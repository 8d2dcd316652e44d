"""What two samples from one chain would give, against closed forms and real samples."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import seqdiv
from seqdiv.models.automaton.model import Automaton
from seqdiv.models.machine import iterate_arcs
from seqdiv.routes.chance import divergences
from seqdiv.routes.chance.pooling import pool_tables
from seqdiv.routes.chance.samples import TableSampler

#: It has 4 free probabilities, and 100 journeys.
LOOPING = {
    ("Start", "a"): 70,
    ("Start", "b"): 30,
    ("a", "a"): 45,
    ("a", "b"): 50,
    ("a", "End"): 60,
    ("b", "a"): 40,
    ("b", "End"): 40,
}
#: It never ends, and has 3 free probabilities and 200 moves.
ENDLESS = {("a", "a"): 50, ("a", "b"): 30, ("b", "a"): 30, ("b", "c"): 35, ("c", "b"): 35}
ENDLESS["c", "c"] = 20


def as_table(moves, scale=1):
    rows = [(*move, count * scale) for move, count in moves.items()]
    return seqdiv.as_model(pd.DataFrame(rows, columns=["from", "to", "count"]))


def assert_quantiles(chance, distribution):
    """400 simulations put a quantile within three standard errors of its rank."""
    assert chance.simulations == 400
    assert distribution.cdf(chance.median) == pytest.approx(0.5, abs=0.075)
    assert distribution.cdf(chance.percentile_95) == pytest.approx(0.95, abs=0.033)


@pytest.mark.parametrize("scale", [5, 40, 10**6, 10**12])
@pytest.mark.parametrize(
    ("moves", "size", "counted", "free"), [(LOOPING, 100, "journey", 4), (ENDLESS, 200, "move", 3)]
)
def test_large_samples_follow_the_chi_squared_law(moves, size, counted, free, scale):
    p, q = as_table(moves, scale), as_table(moves, 3 * scale)
    n, m = size * scale, 3 * size * scale
    half = (1 / n + 1 / m) / 2
    chance = seqdiv.kl(p, q, base="e").chance
    assert (chance.sizes, chance.counted, chance.infinite_share) == ((n, m), counted, 0)
    assert_quantiles(chance, stats.chi2(free, scale=half))
    both = seqdiv.kl(p, q, symmetric=True).chance
    assert_quantiles(both, stats.chi2(free, scale=2 * half / math.log(2)))
    if counted == "journey":
        assert_quantiles(seqdiv.js(p, q, base="e").chance, stats.chi2(free, scale=half / 4))


def test_distributions_of_counts(write):
    path = write("dice.csv", "face,one,two\nx,300,610\ny,500,990\nz,200,400\n")
    result = seqdiv.js(f"{path}:one", f"{path}:two", base="e")
    assert (result.chance.sizes, result.chance.counted) == ((1000, 2000), "observation")
    assert_quantiles(result.chance, stats.chi2(2, scale=(1 / 1000 + 1 / 2000) / 8))
    assert "compare" not in str(result)


def test_the_share_of_infinite_values_matches_enumeration():
    p = as_table({("Start", "a"): 3, ("Start", "b"): 1, ("a", "End"): 3, ("b", "End"): 1})
    q = as_table({("Start", "a"): 6, ("a", "End"): 6})
    expected = sum(
        stats.binom.pmf(i, 4, 0.1) * stats.binom.pmf(j, 6, 0.1)
        for i, j in product(range(5), range(7))
        if (i > 0 and j == 0) or (i < 4 and j == 6)
    )
    shares = [seqdiv.kl(p, q, seed=seed).chance.infinite_share for seed in range(10)]
    assert np.mean(shares) == pytest.approx(expected, abs=0.02)
    assert len(set(shares)) > 1
    assert seqdiv.kl(p, q, seed=3).chance.infinite_share == shares[3]


def as_automaton(chain, table):
    symbols, states = (None, *chain.symbols), (*chain.states, None)
    arcs = iterate_arcs(chain.machine.replace(prob=table.prob))
    return Automaton.from_rules((states[s], symbols[e], states[t], x) for s, e, t, x in arcs)


@pytest.mark.parametrize("journeys", [4, 30])
def test_each_simulated_pair_is_measured_as_the_routes_measure_it(journeys):
    pooled, rng = pool_tables(as_table(LOOPING), as_table(LOOPING)), np.random.default_rng(1)
    sampler = TableSampler(pooled, journeys)
    for _ in range(8):
        tables = sampler.draw(rng), sampler.draw(rng)
        p, q = (as_automaton(pooled.chain, table) for table in tables)
        for smooth in 0, 0.01:
            if not smooth or len(set(p.symbols + q.symbols)) == 3:  # as the pooled chain has
                found = divergences.compute_kl(pooled.chain, *tables, smooth)
                assert found == pytest.approx(seqdiv.kl(p, q, smooth=smooth, base="e").value)
        estimates = [divergences.estimate_js(pooled.chain, *tables, rng) for _ in range(50)]
        expected = seqdiv.js(p, q, base="e", estimate=True, samples=20_000)
        assert abs(np.mean(estimates) - expected.value) <= 0.03 * expected.value + expected.error


def test_small_samples_match_tables_of_sampled_journeys():
    chain = as_table(LOOPING)

    def draw_table(seed):
        journeys = seqdiv.sample(chain, 100, seed=seed)
        counts = Counter(move for steps in journeys for move in pairwise(["Start", *steps]))
        leaving = Counter(state for state, _ in counts.elements())
        rules = [(s, t, t, count / leaving[s]) for (s, t), count in counts.items()]
        return Automaton.from_rules([*rules, ("End", None, None, 1)], "Start")

    real = np.array([seqdiv.kl(draw_table(k), draw_table(k + 1)).value for k in range(0, 600, 2)])
    chance = seqdiv.kl(chain, chain).chance
    assert (real < chance.median).mean() == pytest.approx(0.5, abs=0.11)
    assert (real < chance.percentile_95).mean() == pytest.approx(0.95, abs=0.05)


def test_a_matrix_has_the_sizes_of_its_edges(write):
    matrix = write(
        "m.csv", ",Start,a,b,End\nStart,0,70,30,0\na,0,45,50,60\nb,0,40,0,40\nEnd,0,0,0,1\n"
    )
    assert seqdiv.kl(matrix, matrix).chance.sizes == (100, 100)
    assert seqdiv.js(matrix, as_table(LOOPING, 2)).chance.sizes == (100, 200)


def test_only_tables_of_counts_have_it(write, examples):
    percentages = write("p.csv", ",a,b\na,90,10\nb,50,50\n")
    may, counts = examples / "may.csv", as_table(ENDLESS)
    assert seqdiv.kl(percentages, percentages).chance is None
    assert seqdiv.kl(counts, examples / "weather.csv").chance is None
    assert seqdiv.kl(counts, counts, length=3).chance is None
    assert seqdiv.cross_entropy(may, may).chance is None
    assert seqdiv.kl(may, may).chance is not None


def test_the_report_says_when_chance_alone_is_mostly_infinite(command, write):
    rare = "".join(f"Start,page{k},1\npage{k},End,1\n" for k in range(30))
    path = write("sparse.csv", f"from,to,count\n{rare}")
    text = command("kl", path, path).out
    assert "mostly infinite (100% of the simulations)" in text
    assert "seqdiv compare" in text
    chance = command("kl", path, path, "--json").json["chance"]
    assert (chance["median"], chance["sizes"]) == ("inf", [30, 30])
    assert command("kl", path, path, "--smooth", 1e-6, "--json").json["chance"]["median"] > 1


def test_a_ranking_has_it_for_each_table(examples):
    may, june = examples / "may.csv", examples / "june.csv"
    ranking = seqdiv.kl(may, [june, may])
    assert ranking.models[0].chance == seqdiv.kl(may, june).chance
    assert (str(ranking).count("by chance"), str(ranking).count("seqdiv compare")) == (2, 1)


def test_the_interval_of_js_says_that_it_is_no_test(examples):
    may, june = examples / "may.csv", examples / "june.csv"
    for q in june, [june, may]:
        assert "does not test" in str(seqdiv.js(may, q, estimate=True, samples=100))
