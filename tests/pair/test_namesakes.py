"""Namesakes and near spellings: people who have much in common with a query, and are not it."""

from dataclasses import replace

import numpy as np
import pytest

import seqdiv
from seqdiv import pair
from seqdiv.models.pair_hmm.whole_names import TokenMemory
from seqdiv.pair.text.syllables import are_other_syllables, to_wade_giles
from tests.oracles.pairs import cipher_pairs

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to the model")
HIGH, LOW = 0.9, 0.5
JUST_A_MATCH = pytest.mark.xfail(strict=True, reason="it gets between 0.5 and 0.6")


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
        ("en-en", "Wang Weiming", "Wang Weimin", "Wei-ming Wang"),
        ("en-en", "Zhang Lin", "Zhang Ling", "Chang Lin"),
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


@pytest.mark.parametrize(
    ("query", "candidate"),
    [
        ("Marie Curie", "Кюри Мария"),
        ("Sophie Orlova", "София Орлова"),
        ("Lucie Belova", "Лючия Белова"),
    ],
)
def test_another_last_letter_is_no_other_ending(query, candidate):
    assert pair.match("en-ru", [query], [candidate])[0].probability > HIGH
    assert pair.match("ru-en", [candidate], [query])[0].probability > HIGH


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("weiming", "weimin", True),
        ("zhang", "chang", False),
        ("chang", "zhang", False),
        ("zhang", "张", False),
        ("chang", "张", False),
        ("zhang", "昌", True),  # which is Chang in both systems
        ("xian", "西安", False),
        ("dana", "dan", False),
        ("lee", "张", False),
        ("", "张", False),
    ],
)
def test_syllables_are_the_same_in_pinyin_or_wade_giles(source, target, expected):
    readings = ["zhang", "chang", "xi", "an", "xian", "wei", "ming", "min", "da", "na", "dan"]
    memory = TokenMemory(syllables=({}, dict(zip("张昌西安先伟明民大娜丹", readings, strict=True))))
    assert are_other_syllables(memory, source, target) == expected
    assert are_other_syllables(memory.swap_sides(), target, source) == expected


def test_wade_giles():
    pinyin = "zhong xie jian zi shi ri guo ge qiu cai deng yi"
    expected = "chung hsieh chien tzu shih jih kuo ko chiu tsai teng i"
    assert list(map(to_wade_giles, pinyin.split())) == expected.split()


@pytest.mark.parametrize(
    ("query", "other"),
    [
        ("Mario Garcia", "Maria Garcia"),
        ("Alexander Orlov", "Alexandra Orlov"),
        ("Olga Ivanova", "Olga Ivanovna"),
        ("Mahmoud Abbas", "محمد عباس"),
        ("Ali bin Hassan", "Hassan bin Ali"),
        ("Ana Garcia Lopez", "Ana Lopez Garcia"),
        ("John Ashby Jr", "John Ashby Sr"),
        ("J. R. T.", "John Ronald Tolkien"),
        ("王志明", "王志强"),
        ("Norvexa Fund II LP", "Norvexa Fund III LP"),
        ("Norvexa Pumps GmbH", "Norvexa Pumps S.p.A."),
        pytest.param("Norvexa Airlines", "Norvexa Airlines Catering Ltd", marks=JUST_A_MATCH),
        pytest.param("KRV Metals Ltd", "KRB Metals Ltd", marks=JUST_A_MATCH),
    ],
)
def test_a_relative_or_a_sister_company_is_no_match(query, other):
    for a, b in (query, other), (other, query):
        assert pair.match("auto", [a], [b])[0].probability < LOW


@pytest.mark.filterwarnings("error")
def test_rare_characters_are_known_by_their_syllables():
    """Their letters were seen twice in training, which explains little."""
    syllables = seqdiv.load("en-zh").memory.syllables[1]
    names = np.random.default_rng(0).choice(sorted(syllables), (50, 3)).tolist()
    spaced = [" ".join(syllables[c] for c in (*given, surname)) for surname, *given in names]
    matches = pair.match("en-zh", spaced, ["".join(name) for name in names])
    assert [match.candidate_index for match in matches] == list(range(50))


@pytest.mark.parametrize("syllables", [{"张": ""}, {"张昌": "zhang"}, {"": "zhang"}])
def test_a_syllable_is_that_of_one_character(syllables):
    with pytest.raises(seqdiv.SeqdivError, match="a syllable is empty, or"):
        replace(seqdiv.load("en-el"), memory=TokenMemory(syllables=({}, syllables)))
