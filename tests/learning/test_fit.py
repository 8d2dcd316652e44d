"""`fit` learns automata and orders, with nothing to tune."""

import itertools
from collections import Counter

import numpy as np
import pytest

import seqdiv
from benchmarks.learning import has_structure
from benchmarks.problems import make_problem

pytestmark = pytest.mark.filterwarnings("ignore:.*estimate the discounts")
QUICK = {"effort": 0.2}
#: Its two branches begin alike, so no deterministic automaton is equal to it.
AMBIGUOUS = seqdiv.parse(
    """
    S -> 'a' X [0.5] | 'a' Y [0.5]
    X -> 'a' X [0.7] | 'b' X [0.1] | 'c' [0.2]
    Y -> 'a' Y [0.1] | 'b' Y [0.7] | 'd' [0.2]
    """
)
STRINGS = seqdiv.sample(AMBIGUOUS, 1500)
COINS = seqdiv.hmm([[0.95, 0.05], [0.1, 0.9]], [[0.9, 0.1], [0.2, 0.8]], ["a", "b"])


@pytest.fixture(scope="module")
def learned():
    return seqdiv.fit(corpus=STRINGS, states="auto", **QUICK)


def test_auto_finds_the_hidden_states(learned):
    assert len(learned.model.states) == len(AMBIGUOUS.states)
    assert seqdiv.kl(AMBIGUOUS, learned.model).value < 0.02


def test_the_smallest_model_within_chance_is_chosen(learned):
    sizes = [own.size for own in learned.tried]
    assert (sizes == sorted(sizes), sizes[0]) == (True, 1)
    chosen = next(own for own in learned.tried if own.difference <= own.standard_error)
    assert [own for own in learned.tried if own.chosen] == [chosen]
    assert chosen.size == len(learned.model.states)
    assert chosen.bits == pytest.approx(seqdiv.entropy(AMBIGUOUS).value, rel=0.15)
    assert learned.to_dict()["tried"][0].keys() >= {"size", "bits"}
    assert f"{chosen.bits:.4f}" in str(learned)
    assert seqdiv.plot(learned).axes[0].lines[0].get_xdata() == [chosen.size]


def test_states_that_are_hard_to_tell_apart_are_kept_together_and_not_learned_by_heart():
    problem = make_problem(1049, 2000)  # of 71 states
    result = seqdiv.fit(corpus=problem.train, states="auto")
    *merged, widened = result.tried
    assert (widened.size, widened.kind, widened.chosen) == (32, "averaged", True)
    assert merged[-1].size < 10
    (axes,) = seqdiv.plot(result).axes
    assert axes.get_legend().get_texts()[-1].get_text().startswith("averaged")
    assert axes.transLimits.transform(axes.transScale.transform((1, 0)))[1] < 0.2
    given = [
        seqdiv.fit(corpus=problem.train, states=own.size).model for own in (merged[-1], widened)
    ]
    fresh = seqdiv.sample(problem.target, 2000, seed=1)
    best, *others = seqdiv.score([problem.target, *given, result.model], fresh).models
    small, large, chosen = (own.per_string - best.per_string for own in others)
    assert max(large, chosen) < 0.75 * small


def test_the_search_stops_growing_when_rare_symbols_are_learned_by_heart():
    rng = np.random.default_rng(0)
    strings = [[str(word) for word in rng.zipf(1.2, 8) % 100] for _ in range(400)]
    sizes = [own.size for own in seqdiv.fit(corpus=strings, states="auto").tried]
    assert max(sizes) < 50  # by merit alone it grows past 100


def test_a_few_copies_of_one_string_are_learned():
    model = seqdiv.fit(corpus=["a b c a b"] * 25, states="auto").model
    assert (len(model.states), model.probability("abcab") > 0.8) == (6, True)


@pytest.mark.parametrize(
    "options", [{"states": "auto", **QUICK}, {"states": 3, **QUICK}, {"deterministic": True}]
)
def test_no_string_is_impossible_and_threads_change_nothing(options):
    one, two = (
        seqdiv.fit(corpus=STRINGS[:300], workers=k, seed=5, **options).model for k in (1, 2)
    )
    assert list(one.rules()) == list(two.rules())
    every = (s for length in range(5) for s in itertools.product("abcd", repeat=length))
    assert min(map(one.probability, every)) > 0


@pytest.mark.parametrize("states", [1, 2, 9, 40])
def test_a_given_size_is_kept(states):
    result = seqdiv.fit(corpus=STRINGS[:300], states=states, **QUICK)
    assert (len(result.model.states), result.tried) == (states, ())


def test_one_state_gives_the_frequencies():
    model = seqdiv.fit(corpus=Counter({("a", "a", "b"): 1000}), states=1).model
    assert model.probability("ab") == pytest.approx(1 / 2 * 1 / 4 * 1 / 4, rel=1e-2)


@pytest.mark.parametrize("seed", [1000, 1001, 1002])
def test_state_merging_recovers_a_grammar(seed):
    target = seqdiv.random_automaton(5, seed=seed)
    strings = seqdiv.sample(target, 20_000)
    model = seqdiv.fit(corpus=strings, deterministic=True).model
    assert has_structure(target, model, strings)
    assert seqdiv.kl(target, model).method == "exact"
    small = seqdiv.fit(corpus=strings, deterministic=True, states=2).model
    assert (len(small.states), has_structure(target, small, strings)) == (2, False)


def test_one_long_sequence_gives_a_process():
    sequence = seqdiv.sample(COINS, 1, length=20_000)
    result = seqdiv.fit(corpus=sequence, states="auto", **QUICK)
    assert (result.model.is_process, len(result.model.states), result.per) == (True, 2, "symbol")
    assert seqdiv.kl(COINS, result.model).value < 2e-3
    assert seqdiv.fit(corpus=sequence, deterministic=True).model.is_process


@pytest.mark.parametrize("options", [{"states": "auto", **QUICK}, {"deterministic": True}])
def test_a_process_holds_over_its_whole_run(options, examples):
    flips = np.random.default_rng(0).random(1800) < 0.02
    periodic = ["".join("ab"[int(flip) ^ (k % 12 < 6)] for k, flip in enumerate(flips))]
    model = seqdiv.fit(corpus=periodic, **options).model
    assert seqdiv.score(model, periodic).models[0].per_symbol < 0.3  # a bigram has 0.7
    channel = seqdiv.load(examples / "channel.json")
    model = seqdiv.fit(corpus=seqdiv.sample(channel, 1, length=1000, seed=3), **options).model
    assert seqdiv.kl(channel, model).value < 0.03  # one state has 0.047


def test_rare_words_leave_state_merging_deterministic():
    counts = Counter({f"w{k % 7} v{k % 5}": 10**4 for k in range(35)})
    counts.update(f"rare{k} w1" for k in range(40))
    assert seqdiv.fit(corpus=counts, deterministic=True).model.is_deterministic


def test_a_size_at_the_limit_gets_a_note(monkeypatch):
    monkeypatch.setattr("seqdiv.learning.search._MOST_STATES", 16)
    with pytest.warns(seqdiv.SeqdivWarning, match="states are the most"):
        seqdiv.fit(corpus=Counter({f"w{k} v{k}": 30 for k in range(99)}), deterministic=True)


def test_characters_score_alike_however_the_space_is_spelt(tmp_path):
    names = ["anna lee", "lee anna", "anna ann", "nell lea"] * 20
    ngrams = seqdiv.fit(corpus=names, order=3, tokens="chars", output=tmp_path / "m.json").model
    merged = seqdiv.fit(corpus=names, deterministic=True, tokens="chars").model
    bits = [own.per_string for own in seqdiv.score([ngrams, tmp_path / "m.json"], names).models]
    assert seqdiv.score(tmp_path / "m.json", names).models[0].per_string == pytest.approx(bits[0])
    assert bits[0] == pytest.approx(bits[1])
    assert seqdiv.score([ngrams, merged], names).models[1].per_string < 2.5


@pytest.mark.parametrize(("source", "states"), [(AMBIGUOUS, 4), (COINS, 2)])
def test_a_source_is_sampled_and_its_loss_reported(source, states):
    result = seqdiv.fit(source, states=states, samples=20 if source is COINS else 2000, **QUICK)
    assert (result.method, result.model.is_process) == ("sampled", source.is_process)
    assert 0 <= result.loss < 0.02
    assert "KL from source" in str(result)


def test_an_ngram_source_keeps_its_rare_words(examples):
    result = seqdiv.fit(examples / "full.arpa", states=2, samples=30, **QUICK)
    assert result.model.vocabulary == seqdiv.load(examples / "full.arpa").vocabulary
    assert np.isfinite(result.loss)


def test_a_sample_file_keeps_the_symbols_that_its_header_promises(write):
    sample = write("train.txt", "30 3\n" + "2 0 1\n1 1\n3 0 0 1\n" * 10)
    assert seqdiv.fit(corpus=sample, states="auto", **QUICK).model.probability("2") > 0


@pytest.mark.parametrize("order", [1, 2, 3])
def test_auto_finds_the_order(order):
    source = seqdiv.fit(seqdiv.random_automaton(8, 3, mean_length=6), order=order).model
    strings = seqdiv.sample(source, 4000)
    result = seqdiv.fit(corpus=strings, order="auto")
    assert [own.size for own in result.tried if own.chosen] == [order]
    assert seqdiv.kl(result.model, seqdiv.fit(corpus=strings, order=order).model).value < 1e-12


def _choose_order(corpus):
    return next(own.size for own in seqdiv.fit(corpus=corpus, order="auto").tried if own.chosen)


@pytest.mark.parametrize(
    "corpus", [["a b c d e f", "g h i j k l"] * 500, ["a b c"] * 100, Counter({"a b": 50, "a": 20})]
)
def test_regular_strings_remember_one_step(corpus):
    assert _choose_order(corpus) == 2


def test_a_step_may_depend_on_one_far_back_alone():
    bits = [0, 1, 1, 0, 1]
    for flip in np.random.default_rng(0).random(20_000) < 0.05:
        bits.append(bits[-5] ^ int(flip))
    assert _choose_order([" ".join(map(str, bits))]) == 6


def test_the_command(command, write, tmp_path):
    corpus = write("c.txt", "".join(f"{' '.join(own)}\n" for own in STRINGS[:200]))
    files = "--corpus", corpus, "-o", tmp_path / "m.json", "--plot", tmp_path / "m.svg", "--json"
    for options in ["--states", "auto", "--effort", 0.2], ["--deterministic"], ["--order", "AUTO"]:
        assert sum(own["chosen"] for own in command("fit", *files, *options).json["tried"]) == 1
        assert seqdiv.load(tmp_path / "m.json").probability("dd") > 0
    assert command("fit", *files, "--states", "many").status == 2
    assert "--plot draws the sizes that auto tries" in command("fit", *files, "--states", 2).err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"corpus": [], "states": "auto"}, "holds no word"),
        ({"corpus": STRINGS[:19], "states": "auto"}, "19 strings, which are too few"),
        ({"corpus": STRINGS[:19], "order": "auto"}, "or a number for order="),
        ({"corpus": STRINGS[:3], "states": 400}, "more than the .* steps"),
        ({"corpus": STRINGS, "states": 10**6}, "more than 512 states"),
        ({"corpus": STRINGS, "states": 0}, "no number of states"),
        ({"corpus": STRINGS, "states": 2.5}, "no number of states"),
        ({"corpus": STRINGS, "states": 2, "order": 2}, "one structure"),
        ({"corpus": STRINGS, "states": 2, "effort": 0}, "no effort"),
        ({"corpus": STRINGS, "order": 2, "effort": 2}, "applies to the search"),
        ({"corpus": STRINGS, "states": 2, "seed": -1}, "the seed"),
        ({"corpus": STRINGS, "states": 2, "output": "m.arpa"}, "only an n-gram model"),
        ({"corpus": [[str(k)] for k in range(10_001)], "states": 2}, "give order='auto'"),
        ({"corpus": [*STRINGS, ["a"] * 100_001], "states": 2}, "symbols in one string"),
        ({"corpus": STRINGS, "states": 2, "samples": 9}, "needs a source"),
        ({"source": AMBIGUOUS, "states": "auto", "samples": 5}, "give samples=20"),
        ({"source": AMBIGUOUS, "order": "auto"}, "always comes closer"),
    ],
)
def test_what_cannot_be_learned_is_refused(options, words):
    with pytest.raises(seqdiv.SeqdivError, match=words):
        seqdiv.fit(**options)


def test_models_may_be_given_by_name(examples):
    target, other = examples / "target.pcfg", seqdiv.parse("S -> 'login' [1]")
    named = {"itself": target, "other": other}
    frame = seqdiv.kl(target, named).to_frame()
    assert (list(frame.index), list(frame["rank"])) == (list(named), [1, 2])
    assert list(frame["value"]) == [0, np.inf]
    corpus = examples / "visits.txt"
    for result in seqdiv.js(target, named), seqdiv.kl(target, named, corpus=corpus):
        assert [own.name for own in result.models] == list(result.to_frame().index) == list(named)
    assert seqdiv.score(named, corpus).to_frame()["per_string"].idxmin() == "itself"
    assert seqdiv.kl({"a": 0.5, "b": 0.5}, {"a": 0.5, "b": 0.5}).value == 0
