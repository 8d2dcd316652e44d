"""Namesakes and near spellings: people who have much in common with a query, and are not it."""

import numpy as np
import pytest

from seqdiv import pair
from tests.oracles.pairs import cipher_pairs

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to the model")
HIGH, LOW = 0.9, 0.5


@pytest.fixture(scope="module", params=[0, 1000], ids=["alone", "among a thousand"])
def others(request):
    surnames = cipher_pairs(np.random.default_rng(0), request.param)
    return [f"{name.title()}в Роман" for _, name in surnames]


@pytest.mark.parametrize(
    ("query", "right", "namesake"),
    [
        ("Anton Pavlovich Chekhov", "Чехов Антон", "Белов Антон Павлович"),
        ("Sergei Viktorovich Lavrov", "Лавров Сергей", "Белов Сергей Викторович"),
        ("Sergei Viktorovich Lavrov", "Лавров С. В.", "Белов Сергей Викторович"),
        ("Orlova Irina Konstantinovna", "Ирина Орлова", "Зуева Ирина Константиновна"),
    ],
)
def test_a_namesake_does_not_bury_a_shorter_name(others, query, right, namesake):
    (best,) = pair.match("en-ru", [query], [namesake, right, *others])
    assert best.candidate == right
    assert best.probability > HIGH


def test_bare_initials_do_not_outrank_a_name_with_one_conflict():
    listed = ["Б. К.", "Уильям Джефферсон Клинтон"]
    assert pair.match("en-ru", ["Bill Jefferson Clinton"], listed)[0].candidate == listed[1]


@pytest.mark.parametrize(
    ("query", "candidate"),
    [
        ("Elena Vladimirova", "Белова Елена Владимировна"),
        ("Olga Ivanova", "Белова Ольга Ивановна"),
        ("Dmitry Alexandrov", "Белов Дмитрий Александрович"),
        ("Andrei Nikolaev", "Белов Андрей Николаевич"),
        ("Alexandra Ivanova", "Иванов Александр"),
    ],
)
def test_one_stem_with_another_ending_is_another_name(others, query, candidate):
    assert pair.match("en-ru", [query], [candidate, *others])[0].probability < LOW
    assert pair.match("ru-en", [candidate], [query])[0].probability < LOW


@pytest.mark.parametrize(
    ("model", "query", "wrong", "right"),
    [
        ("en-en", "Kim Jong Un", "Kim Jong Il", "Kim Jong-un"),
        ("en-zh", "Wang Wei", "王文", "王伟"),
        ("en-zh", "Wu Peng", "王鹏", "吴鹏"),
        ("zh-en", "王文", "Wang Wei", "Wang Wen"),
    ],
)
def test_another_syllable_is_another_name(model, query, wrong, right):
    assert pair.match(model, [query], [wrong])[0].probability < LOW
    (best,) = pair.match(model, [query], [wrong, right])
    assert best.candidate == right
    assert best.probability > HIGH


@pytest.mark.parametrize(
    ("query", "candidate"),
    [
        ("Pyotr Fyodorov", "Петр Федоров"),
        ("Pyotr Fyodorov", "Пётр Фёдоров"),
        ("Semyon Kiselyov", "Семен Киселев"),
    ],
)
def test_the_dots_of_yo_are_optional(others, query, candidate):
    assert pair.match("en-ru", [query], [candidate, *others])[0].probability > HIGH
