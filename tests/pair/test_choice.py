"""The ready models, both directions, and the choice by script."""

import logging
import math

import numpy as np
import pytest

import seqdiv
from seqdiv import SeqdivWarning, pair
from seqdiv.formats import pretrained
from seqdiv.pair.text.scripts import detect_script
from seqdiv.pair.text.tokens import list_words
from tests.oracles.pairs import cipher_pairs, random_model
from tools.ready_models import Data, read_pairs

PEOPLE = {
    "en-ru": ("Taras Shevchenko", "Шевченко Тарас Григорович"),
    "en-ar": ("Naguib Mahfouz", "نجيب محفوظ"),
    "en-he": ("Golda Meir", "גולדה מאיר"),
    "en-ja": ("Albert Einstein", "アルベルト・アインシュタイン"),
    "en-ko": ("Kim Dae-jung", "김대중"),
    "en-zh": ("Deng Xiaoping", "邓小平"),
    "en-el": ("Nikos Kazantzakis", "Νίκος Καζαντζάκης"),
    "en-bn": ("Satyajit Ray", "সত্যজিৎ রায়"),
    "en-ka": ("Shota Rustaveli", "შოთა რუსთაველი"),
    "en-hi": ("Raj Kapoor", "राज कपूर"),
    "en-hy": ("Aram Khachaturyan", "Արամ Խաչատրյան"),
    "en-en": ("Yevgeny Zamyatin", "Evgeniy Zamiatin"),
}
LATIN, NATIVE = map(list, zip(*PEOPLE.values(), strict=True))


def test_auto_finds_each_name_in_a_list_of_every_script(caplog):
    with caplog.at_level(logging.INFO, "seqdiv"):
        *found, absent = pair.match("auto", [*LATIN, "Golda Einstein"], NATIVE)
    assert [(m.candidate, m.model) for m in found] == list(zip(NATIVE, PEOPLE, strict=True))
    assert min(m.probability for m in found) > 0.9 > 0.5 > absent.probability
    assert (
        "auto: en-ko compares 13 of the queries (Latin) and 1 of the candidates (Hangul)"
        in caplog.text
    )


def test_auto_goes_the_other_way_too():
    found = pair.match("auto", NATIVE, LATIN)
    assert [(m.candidate, m.model) for m in found] == [
        (name, pretrained.reverse_name(model)) for name, model in zip(LATIN, PEOPLE, strict=True)
    ]
    assert min(m.probability for m in found) > 0.9


def test_candidates_in_several_scripts_share_one_probability():
    listed = ["Golda Meir", "Голда Меир", "גולדה מאיר"]
    chances = [m.probability for m in pair.match("auto", listed[:1], listed, top=3)]
    assert sum(chances) == pytest.approx(1, abs=0.02)
    assert chances == sorted(chances, reverse=True)
    assert pair.match("auto", LATIN, NATIVE[:1])[0] == pair.match("en-ru", LATIN, NATIVE[:1])[0]


@pytest.mark.parametrize("one_to_one", [False, True])
def test_aliases_do_not_hide_a_match(one_to_one):
    aliases = ["Anton Chekhov", "Антон Чехов", "アントン・チェーホフ", "אנטון צ'כוב", "안톤 체호프"]
    every = pair.match("auto", aliases[:1], aliases, top=5)
    assert every[0].any_match == pytest.approx(sum(m.probability for m in every))
    options = {"one_to_one": one_to_one, "top": 1 if one_to_one else 5}
    queries = ["Anton Chekhov", "Anton Rubinstein"]
    for least in 0.5, 0.9:
        found, absent = pair.match("auto", queries, aliases, min_probability=least, **options)
        assert (found.candidate, found.probability) == (every[0].candidate, every[0].probability)
        assert found.any_match > 0.9 > found.probability
        assert (absent.candidate, absent.any_match < 0.5) == (None, True)


@pytest.mark.parametrize(
    ("query", "right", "wrong", "model"),
    [
        ("Somchai Kanchana", "สมชาย กาญจนา", "สมศรี บุญมี", "en-en, romanised"),
        ("Петров, Иван", "Иван Петоров", "Иван Орлов", "en-en, romanised"),
        ("Нагиб Махфуз", "نجيب محفوظ", "طه حسين", "en-ar, romanised"),
        ("גולדה מאיר", "Голда Меир", "Голда Левина", "he-en, romanised"),
        ("Дэн Сяопин", "邓小平", "毛泽东", "en-zh, romanised"),
        ("Νίκος Καζαντζάκης", "Никос Казандзакис", "Никос Скалкотас", "en-ru, romanised"),
    ],
)
@pytest.mark.parametrize("given", ["auto", "en-ko"])
def test_any_two_scripts_are_compared(given, query, right, wrong, model):
    (best,) = pair.match(given, [query], [wrong, right])
    assert (best.candidate, best.status != "clear", best.model) == (right, True, model)
    assert pair.match(given, [query], [wrong])[0].status != "match"


@pytest.mark.parametrize("others", [0, 200])
def test_names_in_a_script_that_the_given_model_lacks_go_to_a_ready_one(others):
    russian = [target for _, target in cipher_pairs(np.random.default_rng(0), others)]
    found = pair.match("en-ru", LATIN, [*russian, *NATIVE])
    assert [(m.candidate, m.model) for m in found] == list(zip(NATIVE, PEOPLE, strict=True))
    assert min(m.probability for m in found) > 0.9
    back = pair.match("ru-en", [*russian, *NATIVE], LATIN)[others:]
    assert [m.candidate for m in back] == LATIN


def test_scores_of_one_model_count_the_names_whose_script_it_lacks():
    listed = [NATIVE[0]] * 20 + [NATIVE[2]]
    with pytest.warns(SeqdivWarning, match=r"the script of 1 of the candidates \(Hebrew"):
        assert pair.cdist("en-ru", LATIN[:1], listed).argmax() == 0
    with pytest.warns(SeqdivWarning, match="the script of 1 of the candidates"):
        assert pair.match("en-ru", LATIN[:1], listed, by="forward")[0].candidate == NATIVE[0]


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("Łódź 8", "Latin"),
        ("", "Latin"),
        ("Ｊｏｈｎ ʻAbd", "Latin"),
        ("Пётр III", "Cyrillic"),
        ("D. B. 쿠퍼", "Hangul"),
        ("山田たろう", "Kana"),
        ("ｱﾝﾅ", "Kana"),
        ("佐々木", "Han"),
        ("ﷴ", "Arabic"),
        ("Արամ", "Armenian"),
    ],
)
def test_scripts(name, script):
    assert detect_script(name) == script


@pytest.mark.filterwarnings("ignore:.*unknown to the model")
@pytest.mark.parametrize("context", [False, True])
def test_a_reversed_model_is_the_same_distribution(context):
    model = random_model(np.random.default_rng(0), context=context)
    for source, target in ("", ""), ("ab", ""), ("a", "zxy"), ("abba?", "yz"):
        ours = pair.score(model, [(source, target)]).models
        theirs = pair.score(model.reversed(), [(target, source)]).models
        assert [m.per_string for m in theirs] == pytest.approx([m.per_string for m in ours])


def test_a_model_turns_round_by_itself_and_says_so(caplog, command, write):
    known = cipher_pairs(np.random.default_rng(0), 330)
    model, (sources, targets) = pair.train(known[:300]), zip(*known[300:], strict=True)
    with caplog.at_level(logging.INFO, "seqdiv"):
        found = pair.match(model, targets, sources)
    assert "reversed compares 30 of the queries (Cyrillic)" in caplog.text
    assert tuple(m.candidate for m in found) == sources
    assert found == pair.match(model.reversed(), targets, sources)
    forward = pair.align(model, sources[0], targets[0]).log_odds
    assert math.isclose(found[0].log_odds, forward)
    assert pair.match("en-ru", NATIVE[:1], LATIN)[0].model == "ru-en"

    seqdiv.save(model, saved := write("m.json", ""))
    files = write("q.txt", targets[0]), write("c.txt", "\n".join(sources))
    row = command("pair", "match", saved, *files, "--reverse").out.splitlines()[1].split("\t")
    assert (row[2], row[9]) == (sources[0], f"{saved} reversed")


def test_the_ready_models_are_listed_credited_and_small(command):
    listed = command("pair", "models", "--json").json["models"]
    assert [row["name"] for row in listed] == list(PEOPLE)
    assert min(row["pairs"] for row in listed) > 1000
    assert "en-ru  ru-en    Cyrillic    Russian, Ukrainian" in command("pair", "models").out
    files = {path.name: path.stat().st_size for path in pretrained.FOLDER.glob("[!_]*")}
    assert set(files) == {
        "NOTICE",
        "dictionary.json.xz",
        "han-cantonese.txt",
        "han-variants.txt",
        "weights.json",
        *(f"{name}.json.xz" for name in PEOPLE),
    }
    assert sum(files.values()) < 10e6


def test_no_test_name_gets_into_training(tmp_path):
    files = {
        "en-he/test.tsv": "held\tx",
        "en-he/people-test.tsv": "Anna Rare\tx y",
        "en-ru/people-test.tsv": "Other Tested\tx z",
        "en-he/train-large.tsv": "held\ta\nrare\tb\nanna\tc\nfree\td",
        "en-he/people-train.tsv": "Rare, Anna\te f\nTested Other\tg h\nJo Held\ti j\nAnna Lee\tk l",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    tokens, people, latin = Data(tmp_path, None).material("en-he")
    assert (tokens, people, latin) == (
        [("anna", "c"), ("free", "d")],
        [("Anna Lee", "k l")],
        ["Anna Lee"],
    )


@pytest.mark.parametrize(
    ("name", "tokens", "people"),
    [
        ("en-ru", 0.931, 0.99),
        ("en-he", 0.879, 0.97),
        ("en-ko", 0.777, 0.89),
        ("en-zh", 0.57, 0.77),
        ("en-ja", 0.854, None),
        ("en-ar", 0.881, None),
    ],
)
@pytest.mark.filterwarnings("ignore:left out 1 pair")  # one en-ja source is only "+"
def test_the_ready_models_on_real_names(data, name, tokens, people):
    folder, model = data / "names" / name, seqdiv.load(name)
    tested = {
        list_words(source)[0] for source, _ in read_pairs(folder / "test.tsv") if source.isalpha()
    }
    assert tested.isdisjoint([*model.memory.partners, *model.memory.shares[0]])
    for prefix, least in {"": tokens, "people-": people}.items():
        if least is not None:
            listed = (folder / f"{prefix}candidates.txt").read_text("utf-8").splitlines()
            result = pair.evaluate(model, read_pairs(folder / f"{prefix}test.tsv"), listed)
            assert result.first >= least
            assert result.calibration_error <= 0.05
