"""Names as a screening analyst meets them. Each kind of fault has several examples."""

import numpy as np
import pytest

import seqdiv
from seqdiv import pair
from tests.oracles.pairs import cipher_pairs

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to the model")
HIGH, LOW = 0.9, 0.5
GIVEN = ["Иван", "Павел", "Антон", "Юрий", "Роман", "Мария", "Ольга", "Борис", "Пётр", "Анна"]
PATRONYMICS = ["Иванович", "Павлович", "Николаевич", "Сергеевич", "Петровна", ""]


@pytest.fixture(scope="module")
def ready():
    return seqdiv.load("en-ru")


@pytest.fixture(scope="module", params=[0, 1000], ids=["alone", "among a thousand"])
def others(request):
    surnames = cipher_pairs(np.random.default_rng(0), request.param)
    return [
        f"{name.title()}в {GIVEN[k % 10]} {PATRONYMICS[k // 10 % 6]}".strip()
        for k, (_, name) in enumerate(surnames)
    ]


@pytest.mark.parametrize(
    ("query", "candidate"),
    [
        ("Pavel Ivanovich Nesterov", "Белов Павел Иванович"),
        ("Ivan Sergeyevich Petrov", "Петров Иван Николаевич"),
        ("Olga Petrovna Orlova", "Орлова Ольга Павловна"),
        ("Pieter van der Berg", "Питер ван дер Хейден"),
        ("Konstantin Li", "Константин Ким"),
        ("M. P. Chekhov", "Чехов Антон Павлович"),
        ("Yu. Tynyanov", "Тынянов Яков Николаевич"),
        ("Chekhov", "Чехов Антон"),
        ("Smith", "ыыыыыыыыыы"),
        ("Wolfgang", "щ" * 30),
        ("Prague 8", "Прага 9"),
        ("Prague 8", "Прага 88"),
        ("Alexander III", "Александр II"),
        ("Dr. Anton Chekhov", "д-р Антон Рубинштейн"),
    ],
)
def test_another_person_is_unlikely(ready, others, query, candidate):
    assert pair.match(ready, [query], [candidate, *others])[0].probability < LOW


@pytest.mark.parametrize(
    ("query", "right", "rivals", "least"),
    [
        ("Alexandra Ivanova", "Иванова, Александра", ["Иванов, Александр"], HIGH),
        ("Orlov", "Орлов", ["ыыыыыыыыыы"], HIGH),
        ("Roman Sakharov", "Роман Cахаров", ["Роман Захаров"], LOW),
        ("Аntоn Сhеkhоv", "Чехов Антон", [], HIGH),  # with Cyrillic А, о, С and е
        ("Anton Chekhov", "Anton Chekhov", ["Рубинштейн, Антон"], HIGH),
        ("Michael Foo", "Фу, Майкл", ["Зандерхоф, Михаэль"], LOW),
        ("Prague 8", "Прага 8", ["Прага", "Прага 9"], HIGH),
        ("Prague 08", "Прага ８", ["Прага 80"], HIGH),
        ("Alexander III", "Александр III", ["Александр I", "Александр II"], HIGH),
        ("Nicholas 2nd", "Николас ІІ", ["Николас І"], HIGH),  # in Ukrainian letters
        ("Yu. Tynyanov", "Тынянов Юрий Николаевич", [], LOW),
        ("Zh. I. Alferov", "Алфёров Жорес Иванович", [], LOW),
        ("John Kennedy", "Дж. Кеннеди", [], LOW),
        ("A. P. Chekhov", "Чехов Антон Павлович", ["Чехов Михаил Павлович"], LOW),
        ("Sun Yat Sen", "Сунь Ятсен", [], LOW),
        ("Abdulrahman Petrov", "Петров Абдул Рахман", [], LOW),
        ("Dr. Anton Chekhov", "Чехов Антон", [], HIGH),
        ("Chekhov, Prof Anton", "г-н Чехов Антон", [], HIGH),
    ],
)
def test_the_right_name_is_first_and_likely(ready, others, query, right, rivals, least):
    (best,) = pair.match(ready, [query], [*rivals, right, *others])
    assert best.candidate == right
    assert best.probability > least


@pytest.mark.parametrize(
    ("model", "query", "right", "wrong"),
    [
        ("en-ja", "Elizabeth II", "エリザベス2世", "エリザベス1世"),
        ("en-ja", "Elizabeth II", "エリザベスⅡ世", "エリザベスIII世"),
        ("en-ja", "Louis XIV", "ルイ14世", "ルイ15世"),
        ("en-ko", "Elizabeth II", "엘리자베스2세", "엘리자베스1세"),
        ("en-zh", "Elizabeth II", "伊丽莎白二世", "伊丽莎白一世"),
        ("en-zh", "George III", "乔治三世", "乔治十三世"),
        ("en-zh", "Louis XIV", "路易十四", "路易十六"),
        ("en-en", "John Smith Jr.", "John J. Smith Jr", "John J. Smith Sr."),
        ("en-en", "Ocean Star No1", "Ocean Star No. 1", "Ocean Star No2"),
        ("en-ru", "Prague8", "Прага8", "Прага9"),
        ("en-ru", "Shkola No. 12", "Школа №12", "Школа №21"),
        ("en-en", "John Smith Sr.", "John Smith, Senior", "John Smith Jr."),
        ("en-en", "John Smith Jr", "John Smith II", "John Smith III"),
        ("en-ru", "George Bush Jr.", "Джордж Буш-младший", "Джордж Буш-старший"),
    ],
)
def test_numbers_and_generations_are_compared_by_value(model, query, right, wrong):
    (best,) = pair.match(model, [query], [wrong, right])
    assert (best.candidate, best.probability > LOW) == (right, True)
    (other,) = pair.match(model, [query], [wrong])
    assert other.probability < LOW
    assert "conflict" in [token.status for token in other.tokens]


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("Dame Gruev", "Даме Груев", "Груев"),
        ("MS Dhoni", "M. S. Dhoni", "Dhoni"),
        ("Dame Agatha Christie", "Агата Кристи", "Даме Кристи"),
        ("Ms Petrova", "Петрова", "Петров"),
    ],
)
def test_a_title_that_may_be_a_name_stays_beside_a_single_token(query, right, wrong):
    best = pair.match("auto", [query], [wrong, right])[0]
    assert (best.candidate, best.probability > LOW) == (right, True)


@pytest.mark.parametrize(
    ("titled", "plain", "title"),
    [
        ("Herr Müller", "Müller", "Herr"),
        ("Herr Herrmann", "Herrmann", "Herr"),
        ("Frau Dr. Schneider", "Шнайдер", "Frau"),
        ("доктор Живаго", "Zhivago", "доктор"),
        ("Marple MS", "Marple", "MS"),
    ],
)
def test_a_title_that_may_be_a_name_is_also_read_as_a_title(titled, plain, title):
    for query, candidate in (titled, plain), (plain, titled):
        (best,) = pair.match("auto", [query], [candidate])
        assert best.probability > HIGH
        shown = {token.source or token.target: token.status for token in best.tokens}
        assert (shown[title], set(shown.values())) == ("title", {"title", "matched"})
        assert best.log_odds == pytest.approx(pair.align("auto", query, candidate).log_odds)


@pytest.mark.parametrize("mark", "_\\+!?*„‚№#&|@~^…\x00🙂")
def test_any_punctuation_splits_a_name(ready, mark):
    (best,) = pair.match(ready, [f"Anton{mark}Chekhov{mark}"], ["Чехов Антон"])
    assert [token.source for token in best.tokens] == ["Anton", "Chekhov"]


def test_names_that_are_equal_after_normalising_are_one_candidate(ready, others):
    copies = ["Чехов Антон", "Чехов Антон", "Чехов, Антон", "АНТОН ЧЕХОВ", "д-р Антон Чехов"]
    (once,) = pair.match(ready, ["Anton Chekhov"], [*others, copies[0]])
    matches = pair.match(ready, ["Anton Chekhov"], [*others, *copies], top=4)
    assert [(m.candidate_index - len(others), m.rank, m.copies) for m in matches] == [
        (k, k + 1, 5) for k in range(4)
    ]
    assert [m.probability for m in matches] == pytest.approx([once.probability] * 4, abs=1e-5)
    assert once.probability > HIGH


def test_a_common_token_is_less_evidence_than_a_rare_one(ready):
    crowd = [f"{name}в Антон Павлович" for _, name in cipher_pairs(np.random.default_rng(1), 300)]
    listed = ["Антон Чех", *crowd]
    short, long = (pair.match(ready, ["Anton Chekh"], own)[0] for own in (listed[:1], listed))
    assert long.weights[0].weight < short.weights[0].weight - 2
    assert long.weights[1] == short.weights[1]


def test_a_given_name_in_two_tokens_is_found_among_many_of_one_surname():
    syllables = [
        "민준",
        "민서",
        "미나",
        "미영",
        "명수",
        "명희",
        "문수",
        "만호",
        "지민",
        "태희",
        "태호",
        "영수",
        "수민",
        "은희",
        "도윤",
    ]
    korean = sorted({f"김{a[0]}{b[1]}" for a in syllables for b in syllables})
    latin = [
        f"{a} {b} Kim"
        for a in ("Tae", "Tan", "To", "Tu")
        for b in ["Ho", "Su", "Min", "Jun", "Na", "Seo", "Yun", "Sik"]
    ]
    assert pair.match("en-ko", ["Tae Hee Kim"], korean)[0].candidate == "김태희"
    assert pair.match("ko-en", ["김태희"], [*latin, "Tae Hee Kim"])[0].candidate == "Tae Hee Kim"


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("Park Jin-hee", "박진희", "김진희"),
        ("Jin Hee Park", "박진희", "박희진"),
        ("Mao Zedong", "毛泽东", "毛泽民"),
        ("Ke Qiang Li", "李克強", "李强"),
        ("Chen Xun Yao", "陈勋尧", "陈尧"),
        ("Kun Peng Zhao", "赵坤鹏", "赵鹏"),
    ],
)
def test_names_without_spaces(query, right, wrong):
    assert pair.match("auto", [query], [wrong, right])[0].candidate == right
    assert pair.match("auto", [right], [query])[0].probability > HIGH
    assert pair.match("auto", [query], [right])[0].probability > HIGH


@pytest.mark.parametrize("options", [{"top": 9}, {"one_to_one": True}, {"by": "forward", "top": 9}])
def test_a_name_without_letters_or_digits_matches_nothing(ready, options):
    blanks = ["", " ", "?", "***", "'", "❤️"]
    found = pair.match(ready, [*blanks, "A", "Orlov"], [*blanks, "Орлов"], **options)
    assert {m.candidate for m in found[: len(blanks)]} == {None}
    assert {m.candidate for m in found} == {None, "Орлов"}
    assert found[-1].probability == pytest.approx(pair.match(ready, ["Orlov"], ["Орлов"])[0][4])


@pytest.mark.parametrize(
    ("latin", "right", "wrong"),
    [
        ("Chan Kwok-keung", "陳國強", "陳國基"),
        ("Wong Chi Fung", "黃之鋒", "黃家駒"),
        ("LAM Man Wah", "林文华", "林文龙"),
        ("Au Chi Kwong", "區志光", "劉志光"),
        ("Yeung Chin-wah", "楊千嬅", "楊千明"),
        ("Samran Kaewkham", "สำราญ แก้วคำ", "สมชาย แก้วดี"),
        ("Anurak Thongprasert", "อนุรักษ์ ทองประเสริฐ", "อนุชา ทองประเสริฐ"),
        ("Wilaiwan Saengchan", "วิไลวรรณ แสงจันทร์", "วิไลวรรณ แสงทอง"),
    ],
)
def test_cantonese_and_thai_names_are_found_by_their_usual_spelling(latin, right, wrong):
    (best,) = pair.match("auto", [latin], [wrong, right])
    assert (best.candidate, best.status) == (right, "match")
    assert [row.status for row in pair.match("auto", [right], [latin])] == ["match"]


@pytest.mark.parametrize(
    ("latin", "characters", "is_same"),
    [
        ("Zhao Kun", "赵冠", False),
        ("Xu Lai", "徐丽", False),
        ("Zhou Ping", "周冰", False),
        ("Chen Ping", "陈冰", True),  # in Wade-Giles
        ("Chiang Ching-kuo", "蔣經國", True),
        ("Lai Ching-te", "賴清德", True),
        ("Chan Xiaoming", "陈小明", True),
        ("Yang Qianhua", "楊千嬅", True),
        ("Chan Wing Yan", "陳潁欣", True),  # with the older form of a rare character
        ("Lam Ka Wah", "林嘉鏵", True),
    ],
)
def test_only_a_surname_may_be_spelled_in_another_dialect(latin, characters, is_same):
    for query, candidate in (latin, characters), (characters, latin):
        assert (pair.match("auto", [query], [candidate])[0].status == "match") == is_same


def test_a_thai_word_is_aligned_as_it_is_spoken():
    steps = [step for step in pair.align("auto", "Saeng", "แสง").steps if step.target]
    assert "".join(step.target for step in steps) == "saeng"
    assert [step.target_span for step in steps[-2:]] == [(2, 3), (2, 3)]
