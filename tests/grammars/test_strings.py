"""Scoring, predicting and sampling, against listed derivations and against NLTK."""

import itertools
import math
from collections import Counter

import nltk
import numpy as np
import pytest

import seqdiv
from seqdiv import LimitError, limits
from seqdiv.models.grammar import model as grammar_model
from tests.oracles.grammars import CATALAN, DYCK, language, random_grammar


def strings_up_to(longest, words="ab"):
    return [s for n in range(longest + 1) for s in itertools.product(words, repeat=n)]


@pytest.mark.parametrize("seed", range(24))
def test_probabilities_are_those_of_the_listed_derivations(seed):
    rng = np.random.default_rng(seed)
    grammar = random_grammar(rng, growth=0.7, longest=4, extreme=seed % 3 == 0)
    expected = language(grammar, 4)
    for string in strings_up_to(4):
        assert grammar.probability(string) == pytest.approx(
            expected.get(string, 0), rel=1e-11, abs=0
        )


@pytest.mark.parametrize("seed", range(8))
def test_nltk_agrees(seed):
    """Its parser takes neither empty rules nor cycles."""
    rng, lines = np.random.default_rng(seed), []
    for k, name in enumerate("SAB"):
        sides = {" ".join(rng.choice([*"SAB", "'a'", "'b'"], rng.integers(2, 4))) for _ in range(3)}
        sides = [*sorted(sides), "'a'", *["A", "B", "'b'"][k : k + 1]]
        weights = rng.random(len(sides)) * ([0.1] * (len(sides) - 2) + [1, 1]) + 0.01
        lines += (
            f"{name} -> {s} [{w:.17f}]" for s, w in zip(sides, weights / weights.sum(), strict=True)
        )
    pcfg = nltk.PCFG.fromstring("\n".join(lines))
    grammar, parser = seqdiv.parse(pcfg, as_grammar=True), nltk.InsideChartParser(pcfg)
    for string in strings_up_to(3)[1:]:
        expected = sum(tree.prob() for tree in parser.parse(list(string)))
        assert grammar.probability(string) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("length", [4, 300])
def test_all_the_parses_of_a_run(length):
    parses = math.comb(2 * length - 2, length - 1) // length
    expected = math.log(parses) + (length - 1) * math.log(0.3) + length * math.log(0.7)
    assert seqdiv.parse(CATALAN).log_probability("a" * length) == pytest.approx(expected, rel=1e-13)


def test_nothing_underflows():
    nested = "(" * 3000 + ")" * 3000
    expected = 3000 * math.log(0.4) + 3001 * math.log(0.6)
    assert seqdiv.parse(DYCK).log_probability(nested) == pytest.approx(expected, rel=1e-13)
    garden_path = seqdiv.parse(
        "S -> A [0.5] | B 'c' [0.5]\nA -> 'a' A 'b' [0.9] | [0.1]\nB -> 'a' B 'b' [1e-200] | [1]"
    )
    found = garden_path.log_probability("a" * 50 + "b" * 50 + "c")
    assert found == pytest.approx(math.log(0.5) + 50 * math.log(1e-200), rel=1e-13)


@pytest.mark.parametrize("seed", range(8))
def test_next_is_a_ratio_of_sums_over_strings(seed):
    grammar = random_grammar(np.random.default_rng(seed), growth=0.02)
    strings = language(grammar, 40, floor=1e-11)

    def mass(prefix):
        return sum(prob for string, prob in strings.items() if string[: len(prefix)] == prefix)

    for prefix in (prefix for prefix in strings_up_to(2) if mass(prefix) > 1e-3):
        found = seqdiv.next(grammar, prefix)
        assert sum(found.probabilities) == pytest.approx(1, abs=1e-13)
        for symbol, prob in zip(found.symbols, found.probabilities, strict=True):
            longer = strings.get(prefix, 0) if symbol is None else mass((*prefix, symbol))
            assert prob == pytest.approx(longer / mass(prefix), abs=1e-5)


def test_a_prefix_that_it_cannot_generate():
    with pytest.raises(seqdiv.SeqdivError, match=r"cannot emit '\)' after \( \)"):
        seqdiv.next(seqdiv.parse(DYCK), "())")


@pytest.mark.parametrize("seed", range(3))
def test_samples_follow_the_distribution(seed):
    grammar, count = random_grammar(np.random.default_rng(seed), growth=0.7), 20_000
    found, expected = Counter(seqdiv.sample(grammar, count)), language(grammar, 3)
    for string in strings_up_to(3):
        mean = count * expected.get(string, 0)
        assert abs(found[string] - mean) <= 4.5 * math.sqrt(mean) + 2 * bool(mean)


def test_sampling_does_not_recurse_and_has_a_limit(monkeypatch):
    deep = seqdiv.parse("S -> 'a' S 'b' [0.99999] | [0.00001]")
    assert max(map(len, seqdiv.sample(deep, 5))) > 100_000
    monkeypatch.setattr(limits, "STRING_LENGTH", 1000)
    with pytest.raises(LimitError, match="symbols in one string"):
        seqdiv.sample(deep, 5)


@pytest.mark.parametrize("form", ["file", "list", "counts"])
def test_a_corpus_in_small_chunks_on_threads(write, monkeypatch, tmp_path, form):
    grammar = seqdiv.parse(DYCK)
    lines = [*("".join(string) for string in seqdiv.sample(grammar, 50)), ")(", "x"]
    corpus = {"file": write("c.txt", "\n".join(lines)), "list": lines, "counts": Counter(lines)}
    whole = seqdiv.score(grammar, corpus[form], each=tmp_path / "whole.tsv").models[0]
    monkeypatch.setattr(grammar_model, "_RULES_PER_CHUNK", 6)
    cut = seqdiv.score(grammar, corpus[form], each=tmp_path / "cut.tsv", workers=2).models[0]
    assert (tmp_path / "cut.tsv").read_text() == (tmp_path / "whole.tsv").read_text()
    assert (cut.impossible, cut.first_impossible) == (2, whole.first_impossible)
    expected = -np.mean([grammar.log_probability(line) for line in lines[:-2]]) / math.log(2)
    assert cut.rest.per_string == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("limit", "value"), [("GRAMMAR_STEPS", 10**5), ("GRAMMAR_CELLS", 2000)])
@pytest.mark.parametrize("length", [100, 100_000])
def test_a_string_past_a_limit_is_refused(monkeypatch, limit, value, length):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(LimitError, match=f"string of {length:,} symbols.*use shorter strings"):
        seqdiv.score(seqdiv.parse(CATALAN), ["a", "a" * length])
    assert seqdiv.score(seqdiv.parse(CATALAN), ["a", "a" * 10]).strings == 2
