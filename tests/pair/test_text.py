"""Cutting names into tokens, folding those, and telling their roles and their relations."""

from itertools import product

import numpy as np
import pytest

from seqdiv.pair.arrays import split_keys
from seqdiv.pair.linkage.relations import TokenKeys, find_relations
from seqdiv.pair.text import tokens
from seqdiv.pair.text.dictionary import Dictionary, Relation, fold_phrase, load_dictionary
from seqdiv.pair.text.lists import Vocabulary, tokenize_names
from seqdiv.pair.text.roles import Role


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Dr.Anton CHEKHOV, PhD", ["dr", "anton", "chekhov", "phd"]),
        ("Caxapoв A. П.", ["сахаров", "а", "п"]),
        ("Иван Smith", ["иван", "smith"]),
        ("Νίκος ΠAΠAΣ", ["νι\u0301κοσ", "παπασ"]),
        ("O’Brien\u200e", ["o'brien"]),
        ("مُحَمَّـد", ["محمد"]),
    ],
)
def test_tokens(name, expected):
    assert tokens.list_words(name) == expected


def test_numbers_have_one_value_however_they_are_written():
    for value, written in {"14": "14 014 ١٤ １４ 14th XIV ⅩⅣ 14세 ХIV", "0": "0 00"}.items():
        assert set(map(tokens.parse_number, tokens.list_words(written))) == {value}
    assert {tokens.parse_number(token) for token in ("iiii", "vx", "li", "8a", "")} == {None}


@pytest.mark.parametrize(
    "spellings",
    [
        ("Пётр Фёдоров", "ПЕТР ФЕДОРОВ"),
        ("أسامة إبراهيم", "اسامه ابراهيم"),
        ("علی کریمی", "علي كريمي"),
        ("張國榮", "张国荣"),
        ("Søren O'Łącki", "soren olacki"),
        ("やまだ", "ヤマダ"),
    ],
)
def test_ways_of_typing_the_same_letters_fold_together(spellings):
    assert fold_phrase(spellings[0]) == fold_phrase(spellings[1])


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("Col. John Paul Smith Jr MBA", "title first middle last generation title"),
        ("SMITH, John P.", "first initial first"),
        ("King Salman Rashid", "rank first last"),
        ("Stephen King", "first last"),
        ("Anna Maria Lee MD", "first middle last title"),
        ("Jack Yun Ma", "first middle last"),
        ("He Jing", "first last"),
        ("Ali bin Hassan al Nuri", "first particle middle particle last"),
        ("Norvexa Shipping L.L.C.", "word trade_word legal_form"),
        ("M/V Selene 2", "particle word number"),
        ("Petrov M.V.", "first initial initial"),
        ("谷川精機株式会社", "word legal_form"),
    ],
)
def test_roles(name, roles):
    names, _ = tokenize_names([name], load_dictionary())
    assert [Role(role).name.lower() for role in names.role[: names.sizes[0]]] == roles.split()


def classify_typing_error(a, b):
    """The relation of two words, by trying every edit."""

    def shorten(word):
        return [word[:k] + word[k + 1 :] for k in range(len(word))]

    longest, swaps = (
        max(len(a), len(b)),
        {a[:k] + a[k + 1] + a[k] + a[k + 2 :] for k in range(len(a) - 1)},
    )
    is_replaced = len(a) == len(b) and sum(map(str.__ne__, a, b)) == 1
    if a == b:
        return Relation.EQUAL
    if b in swaps:
        return Relation.SWAP
    if longest >= 4 and (is_replaced or a in shorten(b) or b in shorten(a)):
        return Relation.ONE_EDIT
    if longest >= 6 and not set(shorten(a)).isdisjoint(shorten(b)):
        return Relation.TWO_EDITS
    return Relation.NONE


def test_typing_errors_are_those_that_enumeration_finds():
    rng, vocabulary = np.random.default_rng(0), Vocabulary(Dictionary())
    for length in rng.integers(1, 8, 300):
        vocabulary.number("".join(rng.choice(list("abc"), length)))
    words, keys = vocabulary.normal, TokenKeys(vocabulary)
    found = find_relations(keys, keys)
    expected = {(a, b): classify_typing_error(a, b) for a, b in product(words, words)}
    named = ((words[i], words[j]) for i, j in zip(*split_keys(found.keys), strict=True))
    assert dict(zip(named, found.values, strict=True)) == {
        both: own for both, own in expected.items() if own
    }
    assert len(set(found.values)) == 4
