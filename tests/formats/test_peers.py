"""Files and objects that pass between seqdiv and the tools of the field."""

import math

import nltk
import numpy as np
import pytest
from aalpy import run_Alergia
from hmmlearn.hmm import CategoricalHMM, GaussianHMM

import seqdiv
from seqdiv import Automaton, SeqdivError
from tests.oracles import ngrams
from tests.oracles.automata import language, random_rules


def model_of(seed):
    rules = random_rules(np.random.default_rng(seed), symbols=["0", "it's"], branches=1 + seed % 2)
    return Automaton.from_rules(rules, start={0: 1e-7, 1: 1 - 1e-7} if seed % 3 else 0)


@pytest.mark.parametrize("seed", range(4))
def test_nltk_reads_our_grammars(tmp_path, seed):
    seqdiv.save(model := model_of(seed), path := tmp_path / "m.pcfg")
    grammar = nltk.PCFG.fromstring(path.read_text())

    def prob(variable, string):
        total = 0
        for rule in grammar.productions(variable):
            terminals = tuple(item for item in rule.rhs() if isinstance(item, str))
            if not rule.rhs():
                total += rule.prob() * (not string)
            elif string[: len(terminals)] == terminals:
                total += rule.prob() * prob(rule.rhs()[-1], string[len(terminals) :])
        return total

    for string, truth in language(model, 3).items():
        assert prob(grammar.start(), string) == pytest.approx(truth, rel=1e-12)


def test_we_read_nltks_grammars():
    grammar = nltk.PCFG.fromstring(
        """S -> NP VP [1.0]
        NP -> 'the' N [0.75] | "Ann's" N [0.25]
        N -> 'cat' [0.5] | 'old' N [0.5]
        VP -> 'sleeps' [0.625] | 'sees' NP [0.375]"""
    )
    model = seqdiv.parse("\n".join(map(str, grammar.productions())))
    sentence = ["the", "old", "cat", "sees", "Ann's", "cat"]
    (tree,) = nltk.ViterbiParser(grammar).parse(sentence)
    assert model.probability(sentence) == pytest.approx(tree.prob())


@pytest.mark.filterwarnings("ignore:.*rescaled")
@pytest.mark.parametrize("seed", range(4))
def test_openfst_both_ways(tmp_path, write, seed):
    fst = pytest.importorskip("pywrapfst")
    seqdiv.save(model := model_of(seed), path := tmp_path / "m.att")
    table = fst.SymbolTable.read_text(f"{path}.syms")

    def compiled(text):
        compiler = fst.Compiler(arc_type="log64", isymbols=table, osymbols=table)
        compiler.write(text)
        return compiler.compile()

    theirs = compiled(path.read_text())
    for string, truth in language(model, 3).items():
        line = compiled(
            "".join(f"{i} {i + 1} {s} {s}\n" for i, s in enumerate(string)) + f"{len(string)}\n"
        )
        paths = fst.compose(line, theirs.arcsort())
        cost = float(fst.shortestdistance(paths, delta=1e-15, reverse=True)[paths.start()])
        assert math.exp(-cost) == pytest.approx(truth, rel=1e-6)
    # OpenFst prints weights to six digits.
    for text in (
        theirs.print(),
        theirs.print(acceptor=True),
        theirs.print(isymbols=table, osymbols=table),
    ):
        assert language(
            seqdiv.load(write("back.txt", text), symbols=f"{path}.syms"), 3
        ) == pytest.approx(language(model, 3), rel=5e-5)


def test_aalpy_object_and_file(tmp_path):
    chain = run_Alergia([["^", "a b", "$"]] * 300 + [["^", "c", "$"]] * 100, "mc")
    chain.save(str(tmp_path / "chain"))
    for model in seqdiv.as_model(chain), seqdiv.load(tmp_path / "chain.dot"):
        assert language(model, 3) == {("a b",): 0.75, ("c",): 0.25}
    with pytest.raises(SeqdivError, match="not a Markov chain"):
        seqdiv.as_model(run_Alergia([["s", ("in", "out")]], "mdp"))


@pytest.mark.parametrize("states", [2, 7, 50])
def test_hmm_scores_agree_with_hmmlearn(states):
    rng = np.random.default_rng(states)
    theirs = CategoricalHMM(states, n_features=5)
    theirs.startprob_ = rng.dirichlet(np.ones(states))
    theirs.transmat_ = rng.dirichlet(np.ones(states), states)
    theirs.emissionprob_ = rng.dirichlet(np.ones(5), states)
    strings = [rng.integers(5, size=length) for length in (1, 2, 30, 5000)]
    truth = [theirs.score(string[:, None]) for string in strings]
    ours = seqdiv.as_model(theirs)
    assert [ours.log_probability(string) for string in strings] == pytest.approx(truth, rel=1e-11)
    assert seqdiv.score(theirs, strings, base="e").models[0].per_string == pytest.approx(
        -np.mean(truth), rel=1e-11
    )
    with pytest.raises(SeqdivError, match="CategoricalHMM"):
        seqdiv.as_model(GaussianHMM())


def test_sentence_scores_agree_with_kenlm(write):
    kenlm, rng = pytest.importorskip("kenlm"), np.random.default_rng(0)
    for order in (2, 3, 4):
        model = ngrams.random_model(rng, order, words=["a", "b", "c", "<unk>"])
        for gram in sorted(
            model, key=len
        ):  # KenLM wants prefixes, and has little room for suffixes
            if len(gram) > 1 and not (gram[:-1] in model and gram[1:] in model):
                del model[gram]
        path = write("m.arpa", ngrams.arpa_text(model))
        ours, theirs = seqdiv.load(path), kenlm.Model(str(path))
        for _ in range(200):
            sentence = " ".join(rng.choice(["a", "b", "c", "new"], rng.integers(8)))
            assert ours.log_probability(sentence) / math.log(10) == pytest.approx(
                theirs.score(sentence), rel=1e-5
            )
