"""A Markov chain among automata: its start and end in a corpus, and its smoothing."""

import math
from itertools import pairwise, product
from pathlib import Path

import pytest

import seqdiv
from seqdiv import SeqdivError, SeqdivWarning

CASES = Path(__file__).parents[1] / "cases" / "journeys"
NO_END = CASES / "no-end.csv"
#: The same chain as a square matrix, whose start has a column and so is a symbol.
MATRIX = """from,Start,Ad,Mail,Cart,Pay,Quit,End
Start,0,500,500,0,0,0,0
Ad,0,0,0,500,0,0,0
Mail,0,0,0,500,0,0,0
Cart,0,0,0,0,500,500,0
Pay,0,0,0,0,0,0,500
Quit,0,0,0,0,0,0,500
End,0,0,0,0,0,0,0
"""


def save_and_load(model, folder):
    seqdiv.save(model, folder / "saved.json")
    return seqdiv.load(folder / "saved.json")


def test_the_end_is_implied(command):
    result = command("score", NO_END, "--corpus", CASES / "no-end.txt", "--json")
    assert result.json["models"][0]["per_string"] == pytest.approx(2)
    assert result.err == ""
    assert "each journey ends in End" in result.json["inputs"][-1]


@pytest.mark.parametrize("form", ["edges", "matrix", "json"])
@pytest.mark.parametrize("smooth", [None, 0.01])
def test_a_typed_start_or_end_changes_no_figure(write, tmp_path, form, smooth):
    chain = seqdiv.load(write("m.csv", MATRIX) if form == "matrix" else NO_END)
    chain = save_and_load(chain, tmp_path) if form == "json" else chain
    figures = set()
    for start, end in product(["", "Start "], ["", " End"]):
        corpus = [f"{start}Ad Cart Pay{end}", "Mail Cart Quit"]
        [found] = seqdiv.score(chain, corpus, smooth=smooth).models
        figures.add((found.per_string, found.per_symbol, found.events))
    [(per_string, _, _)] = figures
    assert per_string == pytest.approx(2, abs=0.1 if smooth else 1e-12)


@pytest.mark.parametrize(
    "journey",
    ["Ad Cart", "", "Ad Start Cart Pay", "Start Start Ad Cart Pay", "Ad Cart Pay End End"],
)
def test_only_the_marks_at_the_two_ends_are_optional(journey):
    [found] = seqdiv.score(NO_END, ["Ad Cart Pay", journey, "Mail Cart Pay"]).models
    assert (found.impossible, found.first_impossible.line) == (1, 2)


def test_each_model_reads_the_journeys_with_its_own_marks(write):
    other = write("o.csv", NO_END.read_text().replace("End", "Done"))
    grammar = seqdiv.parse("S -> 'Ad' 'Cart' 'Pay' [0.125] | 'Ad' [0.875]")
    result = seqdiv.score([grammar, NO_END, other], ["Ad Cart Pay"] * 2)
    assert [model.per_string for model in result.models] == pytest.approx([3, 2, 2])


def test_a_start_that_is_entered_again_is_not_implied(examples):
    chain = seqdiv.load(examples / "shop.csv", start="home")
    [found] = seqdiv.score(chain, ["home cart", "cart exit"]).models
    assert (found.impossible, found.first_impossible.line) == (1, 2)
    assert found.rest.per_string == pytest.approx(-math.log2(0.3 * 0.3))


def test_a_chain_of_several_ends_implies_none(write):
    chain = write("c.csv", "from,to,count\nStart,Cart,8\nCart,Pay,2\nCart,Quit,6\n")
    with pytest.warns(SeqdivWarning, match=r"several ends \(Pay, Quit\)"):
        [found] = seqdiv.score(chain, ["Cart Pay", "Cart"]).models
    assert (found.impossible, found.rest.per_string) == (1, pytest.approx(2))


def test_the_last_word_of_a_grammar_is_never_implied(examples):
    [found] = seqdiv.score(examples / "target.pcfg", ["login view", "login logout"]).models
    assert (found.impossible, found.first_impossible.line) == (1, 1)


def test_the_name_of_the_start_does_not_change_how_lines_are_split(write):
    chain = write("c.csv", "from,to,count\nThe start,a,8\na,a,8\na,z,8\n")
    result = seqdiv.score(chain, ["aa", "aaz"])
    assert (result.tokens, result.models[0].per_string) == ("chars", pytest.approx(2))


def test_other_commands_read_journeys_in_the_same_way(examples):
    may, june = examples / "may.csv", examples / "june.csv"
    bare, typed = ["Home", "Search Product"], ["Start Home End", "Search Product End"]
    assert seqdiv.kl(may, june, corpus=bare).value == seqdiv.kl(may, june, corpus=typed).value > 0
    with pytest.warns(SeqdivWarning):
        fitted = seqdiv.fit(corpus=bare, like=may).model
    assert fitted.probability(["Home", "End"]) == pytest.approx(0.5)
    assert seqdiv.next(may, ["Start", "Home"]) == seqdiv.next(may, ["Home"])


@pytest.mark.parametrize("is_saved", [False, True])
def test_an_unseen_move_is_blamed_on_its_own_state(tmp_path, is_saved):
    q = seqdiv.load(CASES / "rare-move-q.csv")
    q = save_and_load(q, tmp_path) if is_saved else q
    result = seqdiv.kl(CASES / "rare-move-p.csv", q, smooth=1e-6, explain=True)
    assert result.explanation.by_state()["Home"] > 0.999 * result.value
    # Five symbols and the stop share the smoothing.
    seen, unseen = 1 - 1e-6 + 1e-6 / 6, 1e-6 / 6
    expected = 0.999 * math.log2(0.999 / seen**6) + 0.001 * math.log2(0.001 / (seen**4 * unseen))
    assert result.value == pytest.approx(expected, rel=1e-9)


def test_a_smoothed_chain_that_never_ends_goes_on_from_the_named_state():
    p = seqdiv.markov_chain([[0, 0.5, 0.5], [0, 0, 1], [1, 0, 0]], "abc")
    q = seqdiv.markov_chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]], "abc")
    seen, unseen = 0.97 + 0.01, 0.01
    expected = 0.4 * math.log2(0.5 / math.sqrt(seen * unseen)) - 0.6 * math.log2(seen)
    assert seqdiv.kl(p, q, smooth=0.03).value == pytest.approx(expected)


def test_smoothed_scores_follow_the_formula():
    moves = {("Start", "Ad"): 0.5, ("Ad", "Cart"): 1, ("Cart", "Pay"): 0.5, ("Pay", "End"): 1}
    moves["End", None] = 1
    events = 6 + 1 + 1  # the symbols, <unk> and the stop

    def smoothed(state, symbol):
        return 1 / events if state == "Chat" else 0.9 * moves.get((state, symbol), 0) + 0.1 / events

    for journey in "Ad Cart Pay", "Ad Pay", "Ad Chat Cart Pay", "Ad Cart Chat", "":
        steps = pairwise(["Start", *journey.split(), "End", None])
        [found] = seqdiv.score(NO_END, [journey], smooth=0.1).models
        assert found.per_string == pytest.approx(-sum(math.log2(smoothed(*s)) for s in steps))
        assert found.unknown_words == journey.count("Chat")


def test_smoothed_models_share_their_symbols_and_so_are_ranked(examples):
    models = [examples / "learned.pcfg", examples / "target.pcfg"]
    result = seqdiv.score(models, ["login add remove logout", "login chat logout"], smooth=0.01)
    assert [(m.rank, m.impossible, m.unknown_words) for m in result.models] == [
        (2, 0, 1),
        (1, 0, 1),
    ]


def test_what_cannot_be_smoothed_is_refused(examples):
    with pytest.raises(SeqdivError, match="applies only to automata"):
        seqdiv.score(examples / "full.arpa", ["a"], smooth=0.1)
    with pytest.raises(SeqdivError, match="cannot smooth by 2"):
        seqdiv.score(NO_END, ["Ad"], smooth=2)
