import math
from itertools import pairwise

import numpy as np
import pytest

import seqdiv
from seqdiv import SeqdivError, pair
from tests.oracles.pairs import cipher_pairs

PAIRS = cipher_pairs(np.random.default_rng(0), 600)
PEOPLE = [
    "Эдисон, Томас",
    "Джефферсон, Томас",
    "Джефферсон, Марта",
    "Сартр Жан Поль",
    "Пак Чисон",
    "Чехов Антон Павлович",
]


@pytest.fixture(scope="module")
def ready():
    return seqdiv.load("en-ru")


@pytest.fixture(scope="module", params=["classic", "context"])
def model(request):
    return pair.train(PAIRS[:400], kind=request.param)


@pytest.mark.parametrize("by", ["log-odds", "forward", "viterbi", "viterbi-log-odds"])
def test_match_gives_the_top_of_the_full_matrix(model, by):
    queries = [s for s, _ in PAIRS[400:430]] + ["a", "ba" * 150]
    candidates = [t for _, t in PAIRS[400:480]] + [PAIRS[400][1].upper(), "ба" * 150, "а"]
    matrix, odds = (pair.cdist(model, queries, candidates, by=name) for name in (by, "log-odds"))
    matches = pair.match(model, queries, candidates, top=3, by=by)
    assert [(m.query, m.rank) for m in matches] == [
        (query, rank) for query in queries for rank in (1, 2, 3)
    ]
    for m in matches:
        place = m.query_index, m.candidate_index
        assert (m.score, m.log_odds) == pytest.approx(
            (matrix[place], odds[place]), abs=2e-4, rel=2e-7
        )
        if by != "log-odds" and (m.rank == 1 or model.kind == "classic"):
            assert m.score == pytest.approx(
                np.sort(matrix[m.query_index])[-m.rank], abs=2e-4, rel=2e-7
            )
    if by in ("forward", "viterbi"):
        scored = pair.score(model, [(queries[0], candidates[0])]).models[by == "viterbi"]
        assert matrix[0, 0] == pytest.approx(-scored.per_string, abs=2e-4, rel=2e-7)


def test_full_names_match_as_the_full_matrix_says(model):
    queries = [
        f"{PAIRS[i][0]}-{PAIRS[i + 1][0]} {PAIRS[i + 2][0][:k]}"
        for i in range(400, 430)
        for k in (1, 99)
    ]
    candidates = [" ".join(t for _, t in PAIRS[i : i + 1 + i % 3][::-1]) for i in range(400, 500)]
    matrix = pair.cdist(model, queries, candidates)
    for m in pair.match(model, queries, candidates, workers=2):
        assert m.log_odds == pytest.approx(matrix[m.query_index, m.candidate_index], abs=2e-4)
        assert m.candidate == pair.match(model, [m.query], candidates, top=100)[0].candidate
        (alone,) = pair.match(model, [m.query], [m.candidate])
        assert alone.log_odds == pytest.approx(pair.align(model, m.query, m.candidate).log_odds)
        assert alone.log_odds >= m.log_odds - 1e-9  # since a list only makes tokens common


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Thomas Jefferson", 1),
        ("JEFFERSON T.", 1),
        ("Jean-Paul Sartre", 3),
        ("Pak Chi-son", 4),
        ("Anton Chekhov", 5),
    ],
)
def test_names_as_people_write_them(ready, query, found):
    (best,) = pair.match(ready, [query], PEOPLE)
    assert (best.query, best.candidate) == (query, PEOPLE[found])
    assert best.probability > 0.6


def test_one_shared_token_is_no_match(ready):
    for candidates in PEOPLE, PEOPLE[:1]:
        assert pair.match(ready, ["Thomas Wilkinson"], candidates)[0].probability < 0.2
    unmatched, matched = pair.match(
        ready, ["Thomas Wilkinson", "Martha Jefferson"], PEOPLE, top=3, min_probability=0.5
    )
    assert (unmatched.query, unmatched.candidate, matched.candidate) == (
        "Thomas Wilkinson",
        None,
        PEOPLE[2],
    )


def test_a_name_in_one_token_is_found_among_tokens(ready):
    tokens = [target for _, target in PAIRS]
    for listed in tokens, [f"{a} {b}" for a, b in pairwise(tokens)]:
        (best,) = pair.match(ready, ["Kim Il Sen"], [*listed, "Кимирсен", "Ким-Ли", "Кимильсен"])
        assert (best.candidate, best.probability > 0.5) == ("Кимильсен", True)


def test_another_script_and_bad_arguments(ready):
    [best] = pair.match(ready, ["Thomas Jefferson"], ["토머스 제퍼슨"])
    assert (best.model, best.probability > 0.9) == ("en-ko", True)
    for queries, candidates in (
        ("anna", PEOPLE),
        (["anna"], []),
        ([math.nan], PEOPLE),
        (["a " * 40], PEOPLE),
    ):
        with pytest.raises(SeqdivError):
            pair.match(ready, queries, candidates)
    assert pair.match(ready, [], PEOPLE) == pair.match("auto", [], PEOPLE, one_to_one=True) == []
    assert pair.cdist(ready, [], PEOPLE).shape == (0, len(PEOPLE))


def test_an_alignment_points_into_the_names_as_typed(ready):
    result = pair.align(ready, "Mr Jefferson", "Джефферсон")
    assert [(t.source, t.target) for t in result.tokens] == [
        ("Mr", None),
        ("Jefferson", "Джефферсон"),
    ]
    assert "".join(step.source for step in result.steps) == "Jefferson"
    assert all(result.source[slice(*step.source_span)] == step.source for step in result.steps)
    assert result.cost == pytest.approx(
        pair.score(ready, [("jefferson", "джефферсон")]).models[1].per_string
    )
    spans = [step.target_span for step in pair.align(ready, "Roy", "Рой").steps if step.target]
    assert spans == [(0, 1), (1, 2), (2, 3), (2, 3)]


@pytest.mark.filterwarnings("ignore:.*unknown to the model")
def test_strange_characters_and_empty_names_are_no_evidence(model, ready):
    strangers = ["Wolfgang Schwarzenegger", "John Lee", "東京都千代田区", "Иван Qwxz", "x" * 60, ""]
    for trained in model, ready:
        assert (
            pair.cdist(trained, ["Anton Chekhov", "Marie Curie", "語語語", ""], strangers).max() < 3
        )
    found, empty = pair.match(ready, ["Anton Chekhov", " "], strangers + PEOPLE)
    assert (found.candidate, empty.candidate) == (PEOPLE[5], None)
