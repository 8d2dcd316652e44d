"""The ladder: listing alignments checks the lattice, and the lattice checks the vector kernel."""

import math
from itertools import product

import numpy as np
import pytest

from seqdiv.models.strings import Strings
from seqdiv.pair.hmm import lattice, prefilter, simd
from seqdiv.pair.hmm.lattice import EditWeights
from tests.oracles.pairs import alignments, log_prob_by_diagonals, random_edits

SHAPE = 4, 5


def strings(rng, lengths, side):
    return Strings.of([rng.integers(1, SHAPE[side], length) for length in lengths])


@pytest.mark.parametrize("seed", range(6))
def test_against_every_alignment(seed):
    rng = np.random.default_rng(seed)
    model = random_edits(rng, SHAPE, context=seed % 2)
    weights, size = EditWeights.of(model), model.emissions.size
    for lengths in product(range(4), repeat=2):
        s, t = (strings(rng, [length], side) for side, length in enumerate(lengths))
        paths = list(alignments(model, s.events.tolist(), t.events.tolist()))
        total, best = sum(prob for _, prob in paths), max(prob for _, prob in paths)
        assert lattice.score_pairs(weights, s, t) == pytest.approx([math.log(total)], rel=1e-13)
        assert lattice.score_pairs(weights, s, t, viterbi=True) == pytest.approx(
            [math.log(best)], rel=1e-13
        )
        assert sum(
            step.log_prob for step in lattice.find_best_path(weights, s, t)
        ) == pytest.approx(math.log(best))

        truth = np.zeros((size, size))
        for edits, prob in paths:
            ids = [0, *(a * SHAPE[1] + b for a, b in edits)]
            np.add.at(truth, (ids[:-1], ids[1:]), prob / total)
        counts = lattice.count_edits(weights, s, t, np.array([-np.inf]), 0.0, bigrams=True)
        assert counts.emissions == pytest.approx(truth.sum(axis=0), abs=1e-11)
        assert counts.transitions[1, 0] == pytest.approx(
            truth[model.states == 1][:, model.states == 0].sum(), abs=1e-11
        )
        assert np.bincount(*counts.bigrams, minlength=size**2) == pytest.approx(
            truth.ravel(), abs=0.03
        )


@pytest.mark.parametrize("context", [False, True])
def test_all_pairs_sum_to_one(context):
    model = random_edits(np.random.default_rng(0), (3, 3), context, end=0.9)
    if context:  # make long pairs rare enough to leave out
        model = type(model)(
            model.transitions,
            model.emissions,
            model.bigrams._replace(extra=model.bigrams.extra / 20),
        )
    every = Strings.of([s for length in range(9) for s in product((1, 2), repeat=length)])
    pairs = tuple(np.indices((511, 511)).reshape(2, -1))
    assert np.exp(
        lattice.score_pairs(EditWeights.of(model), every, every, pairs=pairs)
    ).sum() == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("lengths", [(60, 70), (400, 380), (3, 700), (700, 0)])
def test_long_strings_do_not_underflow(lengths):
    rng = np.random.default_rng(0)
    model = random_edits(rng, SHAPE)
    s, t = (strings(rng, [length], side) for side, length in enumerate(lengths))
    for viterbi, combine in (False, np.logaddexp), (True, np.maximum):
        truth = log_prob_by_diagonals(model, s.events, t.events, combine)
        assert lattice.score_pairs(EditWeights.of(model), s, t, viterbi) == pytest.approx(
            [truth], rel=1e-12
        )
    counts = lattice.count_edits(
        EditWeights.of(model), s, t, np.array([-np.inf]), 0.0, False
    ).emissions.reshape(SHAPE)
    assert (counts[1:].sum(), counts[:, 1:].sum()) == pytest.approx(lengths)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("viterbi", [False, True])
def test_the_vector_kernel_is_right_or_says_that_it_does_not_know(seed, viterbi):
    rng = np.random.default_rng(seed)
    model = random_edits(rng, SHAPE, unseen=0.3)
    queries = strings(rng, [0, 1, 2, 5, 9, 20, 45, 100, 300], 0)
    candidates = strings(rng, [*rng.integers(0, 9, 150), *[4] * 40, 30, 60, 100, 101, 300], 1)
    shape = len(queries.lengths), len(candidates.lengths)
    bonus = 2.0 * candidates.lengths + rng.random(shape[1])
    pairs = tuple(np.indices(shape).reshape(2, -1))
    truth = (
        lattice.score_pairs(EditWeights.of(model), queries, candidates, viterbi, pairs).reshape(
            shape
        )
        + bonus
    )
    blocks = simd.build_blocks(model, candidates, bonus)

    scores = simd.score_all(blocks, queries, viterbi, shape[1])
    known = ~np.isnan(scores)
    assert known[:5, :190].all()
    assert scores[known] == pytest.approx(truth[known], abs=3e-5)


def estimate_plainly(model, query, target):
    """The best alignment under the model of one state, by the usual edit distance."""
    log_probs = prefilter._merge_states(model)
    row = np.append(0, np.cumsum(log_probs[0, target]))
    for a in query:
        above, row = row, [row[0] + log_probs[a, 0]]
        for j, b in enumerate(target):
            row.append(
                max(
                    above[j] + log_probs[a, b],
                    above[j + 1] + log_probs[a, 0],
                    row[j] + log_probs[0, b],
                )
            )
    return row[-1] + log_probs[0, 0]


def split(some):
    return np.split(some.events, some.first[1:-1])


@pytest.mark.parametrize("seed", range(3))
def test_the_prefilter_gives_the_best_alignment_of_one_state(seed, monkeypatch):
    """The targets have few letters, so many share their first rows."""
    rng = np.random.default_rng(seed)
    model = random_edits(rng, SHAPE, unseen=0.3)
    monkeypatch.setattr(prefilter, "_MOST_GAIN", 450)  # which a random model may reach
    queries, targets = (strings(rng, [0, *rng.integers(0, 9, 45), 64], side) for side in (0, 1))
    bonus = rng.random(47)
    truth = [
        [estimate_plainly(model, q, t) for t in split(targets)] for q in split(queries)
    ] + bonus
    ids, scores = prefilter.find_best(
        prefilter.build_prefilter(model, targets, bonus), queries, prefilter.Cutoff(99)
    )
    assert (np.sort(ids) == np.arange(47)).all()
    rounding = (1 + queries.lengths[:, None]) / 32 + 1e-6
    assert (abs(scores - np.take_along_axis(truth, ids, 1)) <= rounding).all()


@pytest.mark.parametrize(("fewest", "margin"), [(0, 1.0), (3, 0.5), (12, 2.0)])
def test_the_prefilter_leaves_out_only_what_is_not_wanted(fewest, margin):
    rng = np.random.default_rng(0)
    model = random_edits(rng, SHAPE, unseen=0.3)
    queries, targets = (strings(rng, rng.integers(0, 8, 300), side) for side in (0, 1))
    laid_out = prefilter.build_prefilter(model, targets, rng.random(300))
    every, scores = prefilter.find_best(laid_out, queries, prefilter.Cutoff(300))
    least = scores[:, 0] - 4 * rng.random(300)
    ids, _ = prefilter.find_best(laid_out, queries, prefilter.Cutoff(20, fewest, margin, least))
    is_wanted = (np.round(scores - scores[:, :1], 9) > -margin) | (np.arange(300) < fewest)
    is_doubtful = np.isclose(scores - scores[:, :1], -margin)
    expected = np.where(is_wanted & (scores > least[:, None]), every, -1)
    assert ((ids == expected[:, :20]) | is_doubtful[:, :20]).all()


def test_very_long_strings_do_not_overflow_the_prefilter():
    rng = np.random.default_rng(0)
    model, strange = random_edits(rng, SHAPE, unseen=1e-100), Strings.of([[1] * 5000, [2, 3]])
    ids, scores = prefilter.find_best(
        prefilter.build_prefilter(model, strange, np.zeros(2)), strange, prefilter.Cutoff(2)
    )
    assert (ids[1].tolist(), np.isfinite(scores).all()) == ([1, 0], True)
