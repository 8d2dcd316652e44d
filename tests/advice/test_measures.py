"""Each remedy that the measures offer is followed, and gives the right result."""

import math
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import seqdiv
from seqdiv import Automaton, SeqdivError, SeqdivWarning, limits
from seqdiv.solver import backward, sparse
from tests.oracles.ngrams import arpa_text

CASES = Path(__file__).parents[1] / "cases"
A_OR_B = seqdiv.parse("S -> 'a' [0.5] | 'b' [0.5]")
ONLY_A, ONLY_C = seqdiv.parse("S -> 'a' [1]"), seqdiv.parse("S -> 'c' [1]")
RUN = seqdiv.parse("S -> 'a' S [0.5] | [0.5]")
AMBIGUOUS = seqdiv.parse("S -> 'a' S [0.3] | 'a' T [0.4] | [0.3]\nT -> 'a' T [0.6] | [0.4]")
COIN, HALF = [0.5, 0.5], math.log10(0.5)
CHAIN = seqdiv.markov_chain([COIN, COIN])
RUN_ARPA = {("<s>",): (-99.0, 0.0), ("</s>",): (HALF, 0.0), ("a",): (HALF, 0.0)}
BIGRAM = RUN_ARPA | {("<s>", "a"): (HALF, 0.0)}


class Guess:
    """A user's model of `A_OR_B`."""

    symbols = ("a", "b")

    def __init__(self, first=(0.5, 0.5, 0)):
        self.first = first

    def next_probabilities(self, prefixes):
        return [(0, 0, 1) if prefix else self.first for prefix in prefixes]


def arrays(**changes):
    given = {"source": [0], "symbol": [0], "target": [0], "prob": [0.5], "stop": [0.5]}
    return Automaton.from_arrays(**given | changes)


#: The remedy, a function with the arguments that fail, the ones that follow it, and the bits.
OPTIONS = [
    ("leave them out", seqdiv.kl, ("en-ru", "en-ru"), {"smooth": 0.1}, {}, 0),
    ("leave it out for a model that stops", seqdiv.entropy, (RUN,), {"length": 3}, {}, 2),
    ("1 or more symbols", seqdiv.entropy, (COIN,), {"length": 0}, {"length": 1}, 1),
    ("'shared'", seqdiv.kl, (A_OR_B, ONLY_A), {"vocabulary": "all"}, {"vocabulary": "shared"}, 0),
    ("leave out voc", seqdiv.kl, (ONLY_A, ONLY_C), {"vocabulary": "shared"}, {}, math.inf),
    ("leave out voc", seqdiv.kl, (Guess(), ONLY_A), {"vocabulary": "shared"}, {}, math.inf),
    (
        "leave out voc",
        seqdiv.kl,
        (seqdiv.parse("S -> 'a' S [0.5] | 'b' [0.5]"), RUN),
        {"vocabulary": "shared"},
        {},
        math.inf,
    ),
    ("at most 1", seqdiv.kl, (RUN, RUN), {"smooth": 2}, {"smooth": 1}, 0),
    ("give 2, 'e' or 10", seqdiv.entropy, (COIN,), {"base": 3}, {"base": 10}, math.log10(2)),
    ("such as 0.001", seqdiv.entropy, (RUN,), {"precision": 2}, {"precision": 0.001}, 2),
    ("with length=", seqdiv.js, (CHAIN, COIN), {}, {"length": 3}, 0),
    (
        "or leave it out",
        seqdiv.kl,
        (RUN, RUN),
        {"estimate": True, "samples": 200, "precision": 0.1},
        {"estimate": True, "samples": 200},
        0,
    ),
    ("at least 2 samples", seqdiv.entropy, (Guess(),), {"samples": 1}, {"samples": 2}, 1),
    ("cannot be negative", seqdiv.entropy, (Guess(),), {"seed": -1}, {"seed": 1}, 1),
]


@pytest.mark.parametrize(("remedy", "function", "models", "bad", "good", "bits"), OPTIONS)
def test_another_option(remedy, function, models, bad, good, bits):
    with pytest.raises(SeqdivError, match=remedy):
        function(*models, **bad)
    assert function(*models, **good).value == pytest.approx(bits)


@pytest.mark.parametrize(
    ("remedy", "bad", "good", "bits"),
    [
        ("compare two processes", lambda: (COIN, RUN), lambda: (COIN, COIN), 1),
        ("with another pair model", lambda: ("en-ru", RUN), lambda: ("en-ru", "en-ru"), None),
        ("must sum to 1", lambda: (A_OR_B, Guess((0.5, 0.2, 0))), lambda: (A_OR_B, Guess()), 1),
        ("give one each", lambda: (arrays(initial=[1, 0]),), lambda: (arrays(initial=[1]),), 2),
        ("give one each", lambda: (arrays(states="xy"),), lambda: (arrays(states="x"),), 2),
        ("whole number below 1", lambda: (arrays(target=[1]),), lambda: (arrays(target=[0]),), 2),
        ("give it 1 dimension", lambda: (arrays(prob=0.5),), lambda: (arrays(prob=[0.5]),), 2),
        ("give numbers only", lambda: (arrays(prob=["x"]),), lambda: (arrays(prob=[0.5]),), 2),
    ],
)
def test_other_models(remedy, bad, good, bits):
    def cost(models):
        return seqdiv.cross_entropy(models[0], models[-1]).value

    with pytest.raises(SeqdivError, match=remedy):
        cost(bad())
    assert cost(good()) == pytest.approx(bits or seqdiv.entropy("en-ru").value)


@pytest.mark.filterwarnings("ignore:divided each context")
@pytest.mark.parametrize(
    ("remedy", "function", "bad", "good"),
    [
        (
            "let </s> follow it",
            seqdiv.entropy,
            {("a",): (HALF, -99.0)},
            {("a", "</s>"): (0.0, 0.0)},
        ),
        ("let </s> do so", seqdiv.sample, {("a",): (HALF, -99.0)}, {("a", "</s>"): (0.0, 0.0)}),
        (
            "make </s> likelier there",
            seqdiv.entropy,
            {("a", "</s>"): (-40.0, 0.0)},
            {("a", "</s>"): (0.0, 0.0), ("a", "a"): (-99.0, 0.0)},
        ),
        (
            "write -99 for a zero",
            seqdiv.entropy,
            {("a",) * k: (-97.0 if k > 1 else HALF, -97.0) for k in (1, 2, 3)}
            | {("a", "</s>"): (0.0, 0.0)},
            {("a",) * k: (-99.0 if k > 1 else HALF, -99.0) for k in (1, 2, 3)},
        ),
    ],
)
def test_a_corrected_ngram_model(write, remedy, function, bad, good):
    with pytest.raises(SeqdivError, match=remedy):
        function(write("m.arpa", arpa_text(BIGRAM | bad)))
    corrected = write("m.arpa", arpa_text(BIGRAM | bad | good))
    assert seqdiv.entropy(corrected).value == pytest.approx(1)
    assert set(seqdiv.sample(corrected, 50)) == {(), ("a",)}


def test_an_infinite_divergence_is_made_finite(write):
    assert "smooth=1e-6" in seqdiv.kl(A_OR_B, ONLY_A).notes[0]
    with pytest.raises(SeqdivError, match="smooth=1e-6"):
        seqdiv.convergence(A_OR_B, ONLY_A)
    smoothed = seqdiv.convergence(A_OR_B, ONLY_A, smooth=1e-6, samples=10).reference
    assert smoothed.value == pytest.approx(math.log2(3e6 * 3) / 2 - 1, rel=1e-6)
    ngrams = write("m.arpa", arpa_text(RUN_ARPA))
    assert "vocabulary='shared'" in seqdiv.kl(A_OR_B, ngrams).notes[0]
    with pytest.raises(SeqdivError, match="vocabulary='shared'"):
        seqdiv.kl(A_OR_B, ngrams, smooth=0.1)
    assert seqdiv.kl(A_OR_B, ngrams, vocabulary="shared").value == pytest.approx(2)


def test_symbols_are_saved_in_one_unicode_form():
    texts = [(CASES / f"formats/decomposed-{side}.pcfg").read_text("utf-8") for side in "pq"]
    for options in {}, {"smooth": 0.1}, {"symmetric": True}, {"vocabulary": "shared"}:
        with pytest.raises(SeqdivError, match=r"Unicode form of 1 symbol.*one form, such as NFC"):
            seqdiv.kl(*map(seqdiv.parse, texts), **options)
    result = seqdiv.kl(*(seqdiv.parse(unicodedata.normalize("NFC", text)) for text in texts))
    assert (result.value, result.notes) == (0, ())


def test_info_names_the_worst_context(write):
    path = write("m.arpa", arpa_text(BIGRAM | {("a", "a"): (0.0, 0.0)}))
    with pytest.warns(SeqdivWarning, match="up to 50%; seqdiv info names") as caught:
        result = seqdiv.kl(model := seqdiv.load(path), [model, model], symmetric=True)
    [note] = [str(warning.message) for warning in caught]
    assert result.to_dict()["notes"] == list(result.models[1].notes) == [note]
    facts = seqdiv.info(path)
    assert (facts["worst_context"], facts["worst_context_sum"]) == ("a", pytest.approx(1.5))


@pytest.mark.parametrize("limit", ["STATE_PAIRS", "PAIR_ARCS", "sweeps"])
def test_an_estimate_serves_past_a_limit(monkeypatch, limit):
    p, q = (seqdiv.random_automaton(30, 3, seed=seed) for seed in (1, 2))
    truth = seqdiv.kl(p, q).value
    if limit == "sweeps":
        monkeypatch.setattr(sparse, "eliminate", lambda block: None)
        monkeypatch.setattr(backward, "ACCEPTABLE", 0.0)
        monkeypatch.setattr(backward, "PROMISED", 0.0)
    else:
        monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(SeqdivError, match="estimate=True"):
        seqdiv.kl(p, q)
    estimate = seqdiv.kl(p, q, estimate=True, precision=0.002)
    assert abs(estimate.value - truth) < 1.5 * estimate.error


@pytest.mark.filterwarnings("ignore:divided each context")
@pytest.mark.parametrize(
    "extreme", [{("</s>",): (-9.0, 0.0)}, {("a",): (-12.0, 12.0), ("a", "</s>"): (0.0, 0.0)}]
)
def test_a_raised_limit_lets_contexts_be_listed(write, monkeypatch, extreme):
    path = write("m.arpa", arpa_text(BIGRAM | extreme))
    truth = seqdiv.entropy(path).value
    monkeypatch.setattr(limits, "ARCS", 1)
    with pytest.raises(SeqdivError, match=r"raise seqdiv\.limits\.ARCS"):
        seqdiv.entropy(path)
    monkeypatch.setattr(limits, "ARCS", 100)
    assert seqdiv.entropy(path).value == truth


def test_a_shorter_length_and_a_smaller_model_fit_the_limits(monkeypatch):
    monkeypatch.setattr(limits, "STRING_LENGTH", 5)
    monkeypatch.setattr(limits, "ARCS", 4)
    with pytest.raises(SeqdivError, match="a shorter length="):
        seqdiv.entropy(COIN, length=6)
    assert seqdiv.entropy(COIN, length=5).value == pytest.approx(5)
    with pytest.raises(SeqdivError, match="smooth a smaller model"):
        seqdiv.kl(RUN, A_OR_B, smooth=0.1)
    assert seqdiv.kl(RUN, RUN, smooth=0.1).value == pytest.approx(0)


def test_a_process_that_does_not_settle_is_measured_over_a_block():
    slow = seqdiv.hmm([[1 - 1e-7, 1e-7], [1e-7, 1 - 1e-7]], [COIN, COIN], initial=[1, 0])
    coins = SimpleNamespace(
        symbols="01", next_probabilities=lambda prefixes: [COIN] * len(prefixes)
    )
    with pytest.raises(SeqdivError, match="measure its first symbols with length="):
        seqdiv.cross_entropy(slow, coins, estimate=True, samples=4)
    block = seqdiv.cross_entropy(slow, coins, length=9, estimate=True, samples=4)
    assert block.value == pytest.approx(9)


def test_a_prefix_is_given_that_the_model_can_emit():
    for prefix, remedy in (["a", "b"], "from seqdiv sample"), (["c"], "such as 'b'"):
        with pytest.raises(SeqdivError, match=remedy):
            seqdiv.next(A_OR_B, prefix)
    assert seqdiv.next(A_OR_B, ["b"]).symbols == (None,)
    assert seqdiv.next(A_OR_B, seqdiv.sample(A_OR_B, 1)[0]).symbols == (None,)
    with pytest.raises(SeqdivError, match="give 1 or more"):
        seqdiv.next(A_OR_B, top=0)
    assert seqdiv.next(A_OR_B, top=1).rest == 0.5


@pytest.mark.parametrize(
    ("remedy", "changes"),
    [
        ("give initial too", {"initial": None}),
        ("give one of those", {"stop": "x"}),
        ("give another stop", {"stop": 2}),
        ("a way to emit the stop", {"emissions": [[0.5, 0.5, 0], [1, 0, 0]]}),
    ],
)
def test_an_hmm_is_given_a_way_to_stop(remedy, changes):
    right = {"emissions": [[0.5, 0.5, 0]] * 2, "initial": [0.5, 0.5], "stop": 1}
    with pytest.raises(SeqdivError, match=remedy):
        seqdiv.hmm(np.eye(2), **right | changes)
    assert seqdiv.entropy(seqdiv.hmm(np.eye(2), **right)).value == pytest.approx(2)


def test_a_stop_is_left_out_for_what_is_no_hmm():
    with pytest.raises(SeqdivError, match="leave it out"):
        seqdiv.as_model(COIN, stop=1)
    assert seqdiv.entropy(seqdiv.as_model(COIN)).value == pytest.approx(1)


def test_a_smaller_hmm_is_listed_and_a_shorter_block_followed(monkeypatch):
    model = seqdiv.hmm([[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5]] * 2)
    monkeypatch.setattr(limits, "ARCS", 11)
    monkeypatch.setattr(limits, "BELIEFS", 100_000)
    with pytest.raises(SeqdivError, match="use fewer states or symbols, or do without listing"):
        list(model.rules())
    assert len(list(seqdiv.hmm([[1]], [COIN]).rules())) == 4
    with pytest.raises(SeqdivError, match="a shorter length="):
        seqdiv.entropy(model, length=60_000, estimate=True, samples=2)
    assert seqdiv.entropy(model, length=60, estimate=True, samples=2).value == pytest.approx(60)


def test_a_diagram_is_drawn_otherwise(tmp_path, monkeypatch, examples):
    with pytest.raises(SeqdivError, match="try seqdiv info"):
        seqdiv.draw(examples / "full.arpa")
    assert seqdiv.info(examples / "full.arpa")["order"] == 2
    monkeypatch.setenv("PATH", "")
    for remedy, q, name, most in [
        ("draw P alone", RUN, "m.dot", 100),
        (r"end the name in \.dot", None, "m.jpg", 100),
        (r"or write a \.dot file", None, "m.svg", 100),
        (r"write a \.dot file, and lay it out", None, "m.svg", 1),
    ]:
        monkeypatch.setattr(limits, "DRAWN_ARCS", most)
        with pytest.raises(SeqdivError, match=remedy):
            seqdiv.draw(AMBIGUOUS, q, path=tmp_path / name)
        seqdiv.draw(AMBIGUOUS, path=tmp_path / "m.dot")
        assert (tmp_path / "m.dot").read_text("utf-8").startswith("digraph")


def test_a_larger_test_set_is_taken():
    with pytest.raises(SeqdivError, match="at least 10 samples"):
        seqdiv.convergence(RUN, RUN, samples=9)
    points = seqdiv.convergence(RUN, RUN, samples=10).points
    assert np.array([point.value for point in points]) == pytest.approx(0)


@pytest.mark.parametrize(
    ("call", "fewer"),
    [
        (lambda n: seqdiv.entropy(Guess(), samples=n).value, 1),
        (lambda n: seqdiv.cross_entropy(A_OR_B, Guess(), samples=n).value, 1),
        (lambda n: seqdiv.kl(A_OR_B, [Guess()], samples=n).models[0].value, 0),
        (lambda n: seqdiv.js(ONLY_A, ONLY_C, estimate=True, samples=n).value, 1),
        (lambda n: seqdiv.entropy(CHAIN, estimate=True, samples=n).value, 1),
        (lambda n: seqdiv.convergence(RUN, RUN, samples=n).points[-1].value, 0),
        (lambda n: len(seqdiv.sample(RUN, n)), 1000),
    ],
)
def test_fewer_samples_are_drawn(call, fewer):
    for count in 9 * 10**9, 10**12, 10**400:  # the first is too many only by the strings' length
        with pytest.raises(seqdiv.LimitError, match="draw fewer samples"):
            call(count)
    assert call(1000) == pytest.approx(fewer, abs=0.01)


def test_a_huge_cap_on_samples_does_not_lift_the_limit(monkeypatch):
    options = {"estimate": True, "samples": 10**12}
    assert seqdiv.entropy(RUN, precision=0.1, **options).value == pytest.approx(2, rel=0.1)
    monkeypatch.setattr(limits, "SAMPLED_SYMBOLS", 10_000)
    with pytest.raises(SeqdivError, match="out of reach within 10,000 sampled symbols"):
        seqdiv.entropy(AMBIGUOUS, precision=1e-9, **options)


def two_clusters(stop, size=200, coupling=1e-3):
    """Return an automaton that seldom moves between its two random halves."""
    rng, states = np.random.default_rng(0), np.arange(2 * size)
    inside = [*rng.integers(size, size=(3, 2 * size)), (states + 1) % size] + states // size * size
    probs = np.vstack([rng.dirichlet([weight] * 4, size) for weight in (1, 9)]).T
    return Automaton.from_arrays(
        source=np.tile(states, 5),
        symbol=np.repeat(np.arange(5), 2 * size),
        target=np.append(inside, (states + size) % (2 * size)),
        prob=np.append(probs * (1 - coupling - stop), np.full(2 * size, coupling)),
        stop=np.full(2 * size, stop),
    )


@pytest.mark.parametrize("stop", [0, 1e-4])
def test_a_bracket_within_the_promise_is_accepted(monkeypatch, stop):
    truth = seqdiv.entropy(two_clusters(stop)).value
    monkeypatch.setattr(sparse, "eliminate", lambda block: None)
    monkeypatch.setattr(backward, "_LAST_RESORT_ARCS", 8_000_000)
    result = seqdiv.entropy(two_clusters(stop), explain=True)
    assert result.method == "exact"
    assert abs(result.value - truth) <= result.error
    assert 1e-9 < result.error / truth < 1e-7
    assert result.explanation.shares.sum() == pytest.approx(truth, rel=1e-7)


def test_a_process_that_mixes_too_slowly_is_measured_over_a_block(monkeypatch):
    truth = seqdiv.entropy(two_clusters(0), length=100).value
    monkeypatch.setattr(sparse, "eliminate", lambda block: None)
    monkeypatch.setattr(backward, "_LAST_RESORT_ARCS", 1_000_000)
    with pytest.raises(SeqdivError, match=r"too slowly.*its first symbols with length="):
        seqdiv.entropy(two_clusters(0))
    assert seqdiv.entropy(two_clusters(0), length=100).value == truth


def test_an_estimate_that_may_be_infinite_says_so_in_its_notes():
    def says_so(result):
        return [note for note in result.to_dict()["notes"] if "would make this infinite" in note]

    result = seqdiv.kl(A_OR_B, Guess())
    assert len(says_so(result)) == str(result).count("would make this infinite") == 1
    assert says_so(seqdiv.kl(A_OR_B, Guess(), symmetric=True))
    assert says_so(seqdiv.kl(A_OR_B, [A_OR_B, Guess()])) == [f"Guess: {says_so(result)[0]}"]
    assert not says_so(seqdiv.kl(A_OR_B, A_OR_B))
    assert not says_so(seqdiv.kl(ONLY_A, Guess(), symmetric=True))  # which is infinite


@pytest.mark.parametrize(
    ("q", "options"), [("ru-en", {}), ("en-el", {"symmetric": True}), (["en-el", "en-ru"], {})]
)
def test_a_measure_of_pair_models_notes_that_it_is_over_alignments(q, options):
    notes = seqdiv.kl("en-ru", q, **options).to_dict()["notes"]
    assert sum("bound those over pairs from above" in note for note in notes) == 1


@pytest.mark.parametrize(
    ("model", "cause"), [(Guess(), "this one is an estimate"), (AMBIGUOUS, "no sum over pairs")]
)
def test_a_value_that_cannot_be_explained_says_so_in_its_notes(model, cause):
    with pytest.warns(SeqdivWarning, match=cause) as caught:
        result = seqdiv.entropy(model, explain=True)
    assert [str(warning.message) for warning in caught] == [n for n in result.notes if cause in n]
