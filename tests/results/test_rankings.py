"""The report of several Qs keeps the cautions that each would have by itself."""

import re

import pytest

import seqdiv

P = seqdiv.parse("S -> 'a' [0.5] | 'b' [0.25] | 'c' [0.25]")
SMALL = seqdiv.parse("S -> 'a' [0.5] | 'b' [0.5]")
LARGE = seqdiv.parse("S -> 'a' [0.4] | 'b' [0.2] | 'c' [0.2] | 'd' [0.2]")


@pytest.mark.parametrize("corpus", [None, ["a", "b"]])
def test_it_says_what_each_model_lost_to_a_shared_vocabulary(corpus):
    report = str(seqdiv.kl(P, [SMALL, LARGE], vocabulary="shared", corpus=corpus))
    assert re.findall(r"  (\w.*) lost +(\d) words?, found in (\d+)%", report) == [
        ("P", "1", "25"),
        ("model 2", "2", "40"),
        ("model 1", "0", "0"),
    ]
    assert "lost" not in str(seqdiv.kl(P, [LARGE, P], corpus=corpus))


def test_it_says_which_estimate_may_be_infinite():
    class Even:
        symbols = ("a", "b", "c")

        def next_probabilities(self, prefixes):
            return [[0.25] * 4 for _ in prefixes]

    report = str(seqdiv.kl(P, [LARGE, Even()], samples=100))
    assert re.findall(r"(.*): An estimate can miss", report) == ["Even"]
