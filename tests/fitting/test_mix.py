"""`mix` joins n-gram models, and `fit --vocabulary` gives two models the same words."""

import json
import math
from collections import Counter, defaultdict

import numpy as np
import pytest

import seqdiv
from tests.oracles import fitting as plain
from tests.oracles.ngrams import extreme_model, raw

pytestmark = pytest.mark.filterwarnings("ignore:.*(discounts|sum to|missing|correction|context)")


def predict(model, history, word):
    """A model's normalised probability. It forgets all up to a word that it lacks."""
    history = history[max(len(history) - max(map(len, model)) + 1, 0) :]
    total = sum(raw(model, history, own) for own in plain.words_of(model))
    return raw(model, history, word) / total


def count_mixture(automata, models, weights, memory):
    """The mixture's events, with each history counted as often as the models visit it."""
    words, counts = (
        {word for model in models for word in plain.words_of(model)},
        defaultdict(Counter),
    )
    for automaton, weight in zip(automata, weights, strict=True):
        rows = plain.expected_counts(automaton, memory)
        steps = sum(row.total() for row in rows.values())
        for history, row in rows.items():
            for word in words:
                prob = np.dot(weights, [predict(model, history, word) for model in models])
                if prob:
                    counts[history][word] += weight * row.total() / steps * prob
    return counts


@pytest.mark.parametrize("seed", range(12))
def test_a_mixture_agrees_with_enumeration(seed, ngrams, written):
    rng = np.random.default_rng(seed)
    orders, weights = rng.integers(1, 4, 2), rng.dirichlet([2, 2])
    loaded, automata = zip(
        *(
            ngrams(rng, order, words=words)
            for order, words in zip(orders, ["ab", "bc"], strict=True)
        ),
        strict=True,
    )
    models = [written(model) for model in loaded]
    mixed = written(seqdiv.mix(loaded, weights=weights).model)
    assert set(mixed) == set(models[0]) | set(models[1])
    for history in {gram[:-1] for gram in mixed}:
        total = sum(raw(mixed, history, word) for word in plain.words_of(mixed))
        assert total == pytest.approx(1, abs=1e-8)
    for gram in (gram for gram in mixed if len(gram) == max(orders) and gram != ("<s>",)):
        expected = weights @ [predict(model, gram[:-1], gram[-1]) for model in models]
        assert 10 ** mixed[gram][0] == pytest.approx(expected, rel=1e-7)
    counts = count_mixture(automata, models, weights, max(orders) - 1)
    assert plain.bits(counts, mixed) <= plain.optimised_bits(counts, mixed) + 1e-7


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("options", [{"zeros": 0.2}, {"huge": True}, {"make": extreme_model}])
def test_a_model_mixed_with_itself_is_itself(seed, options, ngrams):
    model, _ = ngrams(np.random.default_rng(seed), 2 + seed % 2, **options)
    loss = seqdiv.kl(model, seqdiv.mix([model, model], weights=[0.3, 0.7]).model)
    assert loss.per_symbol < 1e-7


@pytest.fixture(scope="module")
def texts():
    """Two kinds of text, whose words overlap in part."""
    rng = np.random.default_rng(0)
    general = plain.zipf_sentences(rng, 2000)
    domain = [[f"w{10 + int(word[1:])}" for word in s] for s in plain.zipf_sentences(rng, 2600)]
    return general, domain


@pytest.fixture(scope="module")
def pair(texts):
    general, domain = texts
    return [
        seqdiv.fit(corpus=general, order=3).model,
        seqdiv.fit(corpus=domain[:600], order=2).model,
    ]


def test_the_weights_suit_the_text(pair, texts, written):
    models, rng = [written(model) for model in pair], np.random.default_rng(1)
    words, sentences = (
        sorted({w for model in models for w in plain.words_of(model)} - {"<unk>"}),
        [],
    )
    for _ in range(300):  # drawn from the linear mixture
        history = ("<s>",)
        while history[-1] != "</s>":
            model = models[int(rng.random() < 0.75)]
            probs = np.array([raw(model, history[-2:], word) for word in words])
            history += (str(rng.choice(words, p=probs / probs.sum())),)
        sentences.append(history[1:-1])
    assert seqdiv.mix(pair, corpus=sentences).weights == pytest.approx([0.25, 0.75], abs=0.04)


def test_the_mixture_beats_each_model_and_any_fixed_weights(pair, texts):
    general, domain = texts
    tuning, test = domain[600:800] + general[:60], domain[1600:] + general[60:360]
    result = seqdiv.mix(pair, corpus=tuning)
    fixed = [seqdiv.mix(pair, weights=[w, 1 - w]).model for w in (0.1, 0.25, 0.5)]
    found, *others = (seqdiv.score(m, test).models[0].perplexity for m in (result.model, *fixed))
    assert found < min(others)
    assert result.perplexity < min(own.perplexity for own in result.models)


def test_the_perplexities_are_over_the_words_that_all_know(pair, written):
    text = Counter({("w0", "w20", "w65", "w30", "w21"): 2, ("w20", "zebra", "w40"): 1})
    result = seqdiv.mix({"general": pair[0], "domain": pair[1]}, corpus=text)
    shared = pair[0].vocabulary & pair[1].vocabulary ^ {"<unk>", "</s>"}
    figures = [*(own.perplexity for own in result.models), result.perplexity]
    for model, figure in zip(map(written, [*pair, result.model]), figures, strict=True):
        counts = plain.corpus_counts(text.elements(), 2)
        logs = [
            math.log(
                predict(model, history, word) / sum(predict(model, history, w) for w in shared)
            )
            for history, row in counts.items()
            for word in row.elements()
            if word in shared
        ]
        assert figure == pytest.approx(math.exp(-np.mean(logs)))
    assert (result.compared, result.unknown_words) == (len(logs), 1)
    only = len(pair[0].vocabulary - pair[1].vocabulary)
    assert (result.models[0].name, result.models[0].own_words) == ("general", only)


def test_models_with_few_words_in_common_get_no_perplexities(pair, texts):
    models, text = [pair[0], _train("yes", "no", "yes please")], [*texts[1][:9], ["yes"]]
    with pytest.warns(seqdiv.SeqdivWarning, match="too few of the text's words"):
        result = seqdiv.mix(iter(models), corpus=[*texts[0][:99], *text, *[["no"]] * 30])
    assert [own.perplexity for own in (*result.models, result)] == [None] * 3
    assert "yes" in result.model.vocabulary


def test_the_overall_perplexity_is_that_of_score(pair):
    text = [["w20", "w30", "w0"], ["w21", "w40"]]
    result = seqdiv.mix(pair, corpus=text)
    scored = seqdiv.score(result.model, text).models[0]
    assert result.overall_perplexity == pytest.approx(scored.perplexity)


def test_a_size_prunes_the_mixture(pair):
    whole = seqdiv.mix(pair, weights=[0.5, 0.5])
    small = seqdiv.mix(pair, weights=[0.5, 0.5], size=300)
    assert (whole.loss, small.size) == (None, 300)
    assert small.loss == pytest.approx(seqdiv.prune(whole.model, size=300).loss)
    assert "cost of pruning" in str(small)


def test_a_model_without_weight_is_left_out(pair):
    with pytest.warns(seqdiv.SeqdivWarning, match="model 2 has no weight"):
        assert seqdiv.kl(pair[0], seqdiv.mix(pair, weights=[1, 0]).model).value < 1e-9


def test_a_text_that_a_model_was_trained_on_gets_a_note(pair, texts):
    with pytest.warns(seqdiv.SeqdivWarning, match="nearly all the weight goes to model 2"):
        assert min(seqdiv.mix(pair, corpus=texts[1][:600]).weights) > 0


def test_models_of_characters_take_plain_text():
    models = [seqdiv.fit(corpus=[x] * 9, order=2, tokens="chars").model for x in ("ab ba", "bc b")]
    assert seqdiv.mix(models, corpus=["ab bc", "ba b"]).unknown_words == 0


def _train(*lines, **options):
    return seqdiv.fit(corpus=lines, order=2, **({"tokens": "words"} | options)).model


@pytest.mark.parametrize(
    ("other", "options", "words"),
    [
        ("go left", {"weights": [0.5, 0.6]}, "sum to 1.1"),
        ("go left", {"weights": [1.5, -0.5]}, "numbers of 0 or more"),
        ("go left", {"weights": [math.nan, 1]}, "numbers of 0 or more"),
        ("go left", {"weights": "0.5,0.5"}, "are no weights"),
        ("go left", {"weights": [1]}, "give one for each"),
        ("go left", {"weights": [0.5, 0.5], "tokens": "chars"}, "needs a corpus"),
        ("go left", {}, "one source of weights"),
        ("go left", {"weights": [0.5, 0.5], "corpus": ["go"]}, "one source of weights"),
        ("go left", {"corpus": ["links ab", "rechts ab"]}, "unknown to every model"),
        ("go left", {"corpus": [""]}, "holds no word"),
        ("go left", {"weights": [0.5, 0.5], "size": 2}, "every word keeps its 1-gram"),
        ("g o <space> l e f t", {"weights": [0.5, 0.5]}, "model 2 is a model of characters"),
        ("GO RIGHT NOW", {"weights": [0.5, 0.5]}, "model 2 writes its words in capitals"),
    ],
)
def test_what_cannot_be_mixed_is_refused(other, options, words):
    with pytest.raises(seqdiv.SeqdivError, match=words):
        seqdiv.mix([_train("go right", "stop now"), _train(other)], **options)


def test_only_several_ngram_models_are_mixed(examples):
    with pytest.raises(seqdiv.SeqdivError, match="two models or more"):
        seqdiv.mix([examples / "full.arpa"], weights=[1])
    with pytest.raises(seqdiv.SeqdivError, match=r"target\.pcfg: only n-gram"):
        seqdiv.mix([examples / "full.arpa", examples / "target.pcfg"], weights=[0.5, 0.5])


def test_the_command(command, examples, tmp_path):
    models, out = (examples / "full.arpa", examples / "pruned.arpa"), tmp_path / "m.arpa"
    assert command("mix", *models, "--weights", "0.7, 0.3", "-o", out, "--json").json[
        "weights"
    ] == pytest.approx([0.7, 0.3])
    found = command(
        "mix", *models, "--corpus", examples / "sentences.txt", "-o", out, "--json"
    ).json
    assert (sum(found["weights"]), found["size"]) == (
        pytest.approx(1),
        sum(seqdiv.load(out).counts),
    )
    assert command("mix", *models, "--weights", "half", "-o", out).status == 2
    assert "also the input" in command("mix", out, models[0], "--weights", ".5,.5", "-o", out).err


WEEKS = "go left\ngo right\nstop\ngo left\n", "go left\ngo back\nstop now\n"
WORDS = "go", "left", "right", "back", "stop", "now"


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(WORDS),
        "\ufeff" + " \r\n\r\n".join([*WORDS, "go", "<s>", "</s>", "<unk>", "<UNK>"]),
        " ".join(WORDS),
        ", ".join(WORDS),
        "\n".join(f"{word} {k}" for k, word in enumerate(["<eps>", *WORDS, "#0"])),
        ",".join(WORDS),
        json.dumps(WORDS, indent=1),
        "\n".join(["<eps>", *WORDS, "#0"]),
        "\n".join(["## Vocab generated by a toolkit", "##", *WORDS]),
        "\n".join(["Words of the robot", *WORDS]),
        "\n".join(f'"{word}"' for word in WORDS),
        "\n".join(f"{word}\t0.08" for word in WORDS),
        "\n".join(["DICTIONARY 0 6", *(f"{word} 3" for word in WORDS), "   4"]),
        ",word,count\n" + "\n".join(f'{k},"{word}",7' for k, word in enumerate(WORDS)),
        "word,count\n" + "\n".join(f"{word},{k}" for k, word in enumerate(WORDS)),
        "\n".join(f"     {k} {word}" for k, word in enumerate(WORDS)),
        "\n".join(["Word;Count", *(f"{word};3" for word in WORDS), "Grand Total;18", ";"]),
        "\n".join([*(f"{word}\t3" for word in WORDS), "Grand Total\t18"]),
    ],
)
def test_a_vocabulary_gives_two_models_the_same_words(text, write, command, tmp_path):
    words, paths = write("words.txt", text), [tmp_path / "1.arpa", tmp_path / "2.arpa"]
    for week, path in zip(WEEKS, paths, strict=True):
        options = "--corpus", write("c.txt", week), "--order", 2, "--vocabulary", words
        assert command("fit", *options, "-o", path, "--json").json["counts"][0] == 9
    assert seqdiv.load(paths[0]).vocabulary == {*WORDS, "<unk>"}
    assert math.isfinite(seqdiv.kl(*paths).value)
    assert "also the input" in command("fit", *options, "--to", "arpa", "-o", words).err


@pytest.mark.parametrize("text", ["go 4\nleft 2\ntotal 1", "<eps> 0\ngo 1\nleft 2\ntotal 3"])
def test_the_word_total_stays_in_a_vocabulary(text, write):
    words = write("words.txt", text)
    model = seqdiv.fit(corpus=["go left"], order=1, vocabulary=words).model
    assert model.vocabulary == {"go", "left", "total", "<unk>"}


def test_other_words_become_the_unknown_word():
    with pytest.warns(seqdiv.SeqdivWarning, match="counted 2 words .* most often 'left'"):
        model = _train("go left", "go", "stop left", vocabulary={"go", "stop"})
    assert seqdiv.kl(_train("go <unk>", "go", "stop <unk>"), model).value < 1e-12


def test_a_vocabulary_may_be_an_open_file_but_no_number(write):
    with write("words.txt", "go\nstop\n").open() as file:
        assert _train("go", vocabulary=file).known_words == {"go", "stop"}
    with pytest.raises(seqdiv.SeqdivError, match="no list of words"):
        _train("go", vocabulary=500)
    with pytest.raises(seqdiv.SeqdivError, match="read as characters"):
        _train("go on", vocabulary=["go", "on"], tokens="chars")


def test_a_vocabulary_may_hold_phrases(write):
    words = write("steps.txt", "Step 1\nStep 2\nStep 3\n")
    model = _train(["Step 1", "Step 2"], vocabulary=words, tokens=None)
    assert model.probability(["Step 3"]) > 0
    assert "Step 3" in model.vocabulary


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("GO\nLEFT\n", "another letter case"),
        ("", "is empty"),
        ("links\nrechts\n", "no word of the corpus"),
        ("go G OW\nleft L EH F T\n", "line 1.*which word"),
    ],
)
def test_a_vocabulary_that_does_not_fit_is_refused(text, words, write):
    with pytest.raises(seqdiv.SeqdivError, match=words):
        _train("go left", vocabulary=write("words.txt", text))
