import math
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import seqdiv
from seqdiv import SeqdivError, SeqdivWarning, pair
from seqdiv.models.pair_hmm.parts import UNICODE, UNSEEN
from seqdiv.models.pair_hmm.whole_names import SpellingWeights, TokenMemory
from seqdiv.pair.training.wrong_pairs import estimate_true_share
from tests.oracles.pairs import alignments, cipher_pairs, random_model

PAIRS = cipher_pairs(np.random.default_rng(0), 1500)
SAVED = Path(__file__).parents[1] / "saved"
TRAIN, TEST = PAIRS[:1200], PAIRS[1200:]


def accuracy(model):
    matches = pair.match(model, [s for s, _ in TEST], [t for _, t in PAIRS])
    return np.mean([match.candidate == t for match, (_, t) in zip(matches, TEST, strict=True)])


@pytest.mark.parametrize("noisy", [False, True])
def test_no_step_lowers_the_objective(noisy):
    from seqdiv.pair.training import baum_welch, stages

    truth = random_model(np.random.default_rng(1), "abcd", "wxyz")
    sample = stages._encode_pairs(seqdiv.sample(truth, 1000), noisy)[0]
    fit = stages._train_classic(sample, None, 1, None)
    objective = [
        (fit := baum_welch.run_baum_welch(sample, fit, 1, None)).objective[0] for _ in range(40)
    ]
    assert np.diff(objective).min() > 0


def test_training_recovers_a_known_model():
    truth = random_model(np.random.default_rng(2), "abcd", "wxyz", unseen=1e-9)
    truth.classic.transitions[:] = [
        [0.7, 0.1, 0.05, 0.15],
        [0.5, 0.3, 0.05, 0.15],
        [0.6, 0.05, 0.2, 0.15],
    ]
    learned = pair.train(seqdiv.sample(truth, 20_000), kind="classic")
    assert learned.training.converged
    assert learned.classic.transitions[0] == pytest.approx(truth.classic.transitions[0], abs=0.02)
    assert learned.classic.emissions[2:, 2:] == pytest.approx(
        truth.classic.emissions[2:, 2:], abs=0.01
    )
    test = seqdiv.sample(truth, 5000, seed=1)
    assert (
        pair.score(learned, test).models[0].per_string
        - pair.score(truth, test).models[0].per_string
        < 0.03
    )


def test_training_is_repeatable_and_saves_whole(tmp_path):
    for workers in (1, 3):
        seqdiv.save(model := pair.train(PAIRS * 2, workers=workers), tmp_path / f"{workers}.json")
    seqdiv.save(loaded := seqdiv.load(tmp_path / "1.json"), tmp_path / "again.json")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    assert pair.score(loaded, TEST) == pair.score(model, TEST)


def test_version_1_of_our_format_opens():
    with pytest.warns(SeqdivWarning, match="not calibrated"):
        model = seqdiv.load(SAVED / "pair-hmm-v1.json")
    truth = sum(prob for _, prob in alignments(model.context, [2, 3], [3]))
    assert pair.score(model, [("ab", "y")]).models[0].per_string == pytest.approx(-math.log2(truth))
    assert (model.kind, model.calibration, model.training.pairs) == ("context", (0.6, 0.0), 4)


def test_version_2_of_our_format_opens():
    with pytest.warns(SeqdivWarning, match="not calibrated"):
        model = seqdiv.load(SAVED / "pair-hmm-v2.json")
    assert model.memory == TokenMemory({"ab": ("yy",)}, ({"ab": 0.25}, {}), ({}, {"x": "ba"}))
    assert model.spelling_weights == SpellingWeights(*model.calibration, 0, math.log(200_000))
    truth = sum(prob for _, prob in alignments(model.context, [2, 3], [3]))
    assert pair.score(model, [("ab", "y")]).models[0].per_string == pytest.approx(-math.log2(truth))
    odds = [
        pair.align(m, "baba", "xx").log_odds for m in (model, replace(model, memory=TokenMemory()))
    ]
    assert odds[0] > odds[1]


def test_version_3_of_our_format_opens():
    with pytest.warns(SeqdivWarning, match="not calibrated"):
        new, old = (seqdiv.load(SAVED / f"pair-hmm-v{version}.json") for version in (3, 2))
    assert new.spelling_weights == SpellingWeights(0.7, 1.5, 0.2, 13.0, 0.8, 3.0)
    assert new.memory == old.memory
    assert (
        pair.score(new, [("ab", "y")]).models[0].per_string
        == pair.score(old, [("ab", "y")]).models[0].per_string
    )


@pytest.mark.filterwarnings("ignore:.*not calibrated")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_saved_model_of_any_version_matches(version):
    model = seqdiv.load(SAVED / f"pair-hmm-v{version}.json")
    first, second = pair.match(model, ["ab ba"], ["xxxx xxxx", "yx xy"], top=2)
    assert first.model == model.name
    assert first.log_odds >= second.log_odds


def test_the_usual_fit_of_true_pairs_is_measured():
    """Where a letter is often another, true pairs reach less of their information."""
    rng = np.random.default_rng(0)
    sloppy = [
        (s, "".join(rng.choice(list(t)) if rng.random() < 0.3 else c for c in t)) for s, t in TRAIN
    ]
    clean, noisy = (pair.train(own).spelling_weights for own in (TRAIN, sloppy))
    assert clean.fit > 0.85 > 0.6 > noisy.fit
    assert noisy.spread > clean.spread


def test_a_common_pair_is_remembered_and_a_lone_mistake_is_not():
    nickname, mistake = ("bobuzi", "ремата"), ("takuvo", "зилепи")
    model = pair.train([*TRAIN[:400], nickname, nickname, mistake], kind="classic")
    for either in model, model.reversed():
        order = slice(None, None, 1 if either is model else -1)
        assert pair.align(either, *nickname[order]).log_odds > 10
        assert pair.align(either, *mistake[order]).log_odds < 0
    assert pair.true_chances(model, [nickname])[0] < 0.5  # which goes by the letters


def test_one_odd_pair_spoils_nothing():
    folder = Path(__file__).parents[1] / "cases/names"
    model = pair.train(folder / "one-odd-pair.tsv")
    asked, listed = (
        (folder / f"one-odd-pair-{end}.txt").read_text("utf-8").split() for end in "qc"
    )
    (best,) = pair.match(model, asked, [*listed, "Константинопольский"])
    assert (best.candidate, best.probability > 0.99) == (listed[0], True)


def test_the_cap_and_too_few_pairs_are_reported():
    with pytest.warns(SeqdivWarning, match="cap of 2 iterations"):
        assert not pair.train(TRAIN, iterations=2).training.converged
    with pytest.warns(SeqdivWarning, match="not calibrated"):
        assert (
            pair.match(pair.train([("ab", "xy"), ("", ""), ("b", "y")]), ["ab"], ["y", "xy"])[
                0
            ].candidate
            == "xy"
        )
    with pytest.raises(SeqdivError, match="at least one pair"):
        pair.train([])


def test_context_lowers_the_cross_entropy():
    classic, context = (pair.train(TRAIN, kind=kind) for kind in ("classic", "context"))
    assert (
        float(pair.score(context, TEST).models[0]) < float(pair.score(classic, TEST).models[0]) - 5
    )
    assert accuracy(context) > 0.99


def test_full_names_in_any_order_train_a_model():
    names = [
        (f"{a} {b}".title(), f"{y}, {x}" if i % 2 else f"{x} {y} {x[::-1]}")
        for i, ((a, x), (b, y)) in enumerate(zip(TRAIN[::2], TRAIN[1::2], strict=True))
    ]
    assert accuracy(pair.train(names)) > 0.99


@pytest.mark.parametrize("kind", ["classic", "context"])
def test_noisy_training_finds_the_wrong_pairs(kind):
    noisy = [(s, t if i % 2 else TRAIN[i - 2][1]) for i, (s, t) in enumerate(TRAIN)]
    model = pair.train(noisy, kind=kind, noisy=True)
    assert model.training.true_share == pytest.approx(0.5, abs=0.02)
    assert np.mean((pair.true_chances(model, noisy) > 0.5) == np.arange(1200) % 2) > 0.98
    assert accuracy(model) > 0.95


def test_scores_ignore_case_and_composition_and_charge_unseen_characters():
    same = [("Émile Işık", "Йозеф"), ("émile ışık".upper(), unicodedata.normalize("NFD", "йозеф"))]
    assert len({pair.score("en-ru", [both]).models[0].per_string for both in same}) == 1
    model = random_model(np.random.default_rng(0))
    with pytest.warns(SeqdivWarning, match="unknown to the model") as caught:
        result = pair.score(model, [("a語", "")])
    assert result.notes == (str(caught[0].message),)
    truth = sum(prob for _, prob in alignments(model.classic, [2, UNSEEN], [])) / (UNICODE - 2)
    assert (result.unseen_characters, result.models[0].per_string) == (
        1,
        pytest.approx(-math.log2(truth)),
    )
    assert result.models[0].per_symbol == pytest.approx(-math.log2(truth) / 3)


def test_an_aligned_corpus():
    aligned = pair.score("en-ru", [("_ j o e", "д ж о _"), ("a n n a", "а н н а")])
    plain = pair.score("en-ru", [("joe", "джо"), ("anna", "анна")])
    for ours, theirs in zip(aligned.models, plain.models, strict=True):
        assert (ours.per_string, ours.per_aligned_character) == (
            theirs.per_string,
            pytest.approx(theirs.per_string / 4),
        )
    with pytest.raises(SeqdivError, match="line 2: the corpus is aligned"):
        pair.score("en-ru", [("_ j o e", "д ж о _"), ("a n n a", "а н а")])


@pytest.mark.parametrize("seed", range(4))
def test_measures_over_alignments_against_a_dense_chain(seed):
    """Q knows a character that P does not, so both are widened to the union of their alphabets."""
    from tests.oracles.pairs import step

    rng = np.random.default_rng(seed)
    p = random_model(rng, "a", "xy", seed % 2, unseen=0.3)
    q = random_model(rng, "ab", "y", seed > 1, unseen=0.3)
    edits = [(a, b) for a in ("", "a", "b", "?") for b in ("", "x", "y", "?")]

    def chain(model):
        def code(char, alphabet):
            return (
                (0, 1)
                if not char
                else (alphabet.index(char) + 2, 1)
                if char in alphabet
                else (1, 1 / (UNICODE - len(alphabet)))
            )

        coded = [
            tuple(
                zip(code(a, model.source.characters), code(b, model.target.characters), strict=True)
            )
            for a, b in edits
        ]
        return np.array(
            [[step(model.edits, e, f) * math.prod(share) for f, share in coded] for e, _ in coded]
        )

    ours, theirs = chain(p), chain(q)
    moves = ours * [(UNICODE - 2) ** edit.count("?") for edit in edits]
    visits = np.linalg.inv(np.eye(16) - moves * (np.arange(16) > 0))[0]
    kl, entropy = seqdiv.kl(p, q, explain=True), seqdiv.entropy(p)
    assert (kl.per, kl.method) == ("alignment", "exact")
    assert "bound those over pairs from above" in str(kl)
    assert kl.value == pytest.approx(
        visits @ (moves * np.log2(ours / theirs)).sum(axis=1), rel=1e-9
    )
    assert entropy.value == pytest.approx(visits @ (moves * -np.log2(ours)).sum(axis=1), rel=1e-9)
    assert seqdiv.cross_entropy(p, q).value == pytest.approx(entropy.value + kl.value, rel=1e-9)
    assert kl.mean_length == pytest.approx(
        visits @ moves @ [len(a + b) for a, b in edits], rel=1e-9
    )
    estimate = seqdiv.kl(p, q, estimate=True)
    assert abs(estimate.value - kl.value) < 2 * estimate.error


def test_samples_follow_the_context_model():
    model = random_model(np.random.default_rng(3), context=True)
    drawn = seqdiv.sample(model, 30_000)
    for both in ("", ""), ("a", "x"), ("ab", "z"), ("b", ""):
        expected = 30_000 * 2 ** -pair.score(model, [both]).models[0].per_string
        assert abs(drawn.count(both) - expected) < 4.5 * math.sqrt(expected)


@pytest.mark.parametrize(("likely", "share"), [(51, 0.8), (52, 1), (49, 0)])
def test_the_share_of_true_pairs_converges_on_weak_evidence(likely, share):
    # With likelihood ratios 1 ± ε, the likeliest share is (2·likely/100 − 1)/ε, within 0 and 1.
    ratios = np.repeat([1.025, 0.975], [likely, 100 - likely])
    assert estimate_true_share(np.log(ratios)) == pytest.approx(share, abs=2e-6)
