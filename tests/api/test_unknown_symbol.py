"""An automaton that has <unk> reads every symbol that it lacks as that."""

import math

import pytest

import seqdiv
from tests.oracles.logs import event, log

TRAINING = [["New order", "Check stock", "Ship"], ["New order", "Ship"], ["New order", "Cancel"]]
HELD_OUT = [["New order", "Call back", "Ship"], ["New order", "Cancel"]]


def as_log(journeys):
    return log(*("".join(map(event, journey)) for journey in journeys))


@pytest.mark.filterwarnings("ignore:.*estimate the discounts")
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", ["chain.json", "chain.pcfg"])
def test_a_saved_model_scores_as_the_ngram_model(command, write, tmp_path, order, name):
    training, held_out = write("a.xes", as_log(TRAINING)), write("b.xes", as_log(HELD_OUT))
    fitted = command("fit", "--corpus", training, "--order", order, "-o", tmp_path / name)
    assert fitted.status == 0
    assert "arpa" not in (fitted.out + fitted.err).lower()
    in_memory = seqdiv.fit(corpus=training, order=order).model
    [expected] = seqdiv.score(in_memory, held_out).models
    [found] = command("score", tmp_path / name, "--corpus", held_out, "--json").json["models"]
    assert math.isfinite(expected.per_string)
    assert found["unknown_words"] == expected.unknown_words == 1
    for field in "per_string", "per_symbol", "perplexity_without_unknown":
        assert found[field] == pytest.approx(getattr(expected, field), rel=1e-12)
    saved = seqdiv.load(tmp_path / name)
    assert saved.probability(HELD_OUT[0]) == pytest.approx(in_memory.probability(HELD_OUT[0]))


def test_an_ambiguous_automaton_sums_over_the_paths_of_the_unknown_word():
    model = seqdiv.parse(
        "S -> '<unk>' A [0.1] | '<unk>' B [0.3] | 'go' A [0.6]\n"
        "A -> 'go' [0.5] | [0.5]\nB -> 'go' [0.25] | [0.75]"
    )
    [found] = seqdiv.score(model, ["new go", "go"]).models
    first = 0.1 * 0.5 + 0.3 * 0.25
    assert found.per_string == pytest.approx(-math.log2(first * 0.3) / 2)
    assert found.perplexity_without_unknown == pytest.approx((first / 0.4 * 0.3) ** (-1 / 4))


def test_a_process_of_nothing_but_unknown_words_has_no_perplexity_without_them():
    [found] = seqdiv.score({"<unk>": 0.25, "go": 0.75}, [["<unk>", "<unk>"]]).models
    assert (found.per_symbol, found.unknown_words) == (pytest.approx(2), 2)
    assert found.perplexity_without_unknown is None


def test_an_automaton_without_it_still_rules_the_word_out():
    [found] = seqdiv.score(seqdiv.parse("S -> 'go' S [0.5] | [0.5]"), ["go go new"]).models
    assert (found.impossible, found.unknown_words) == (1, None)
