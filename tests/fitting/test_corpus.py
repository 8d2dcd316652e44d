"""Models from a corpus."""

import gzip
import math
from collections import Counter

import numpy as np
import pytest

import seqdiv
from seqdiv import LimitError, SeqdivError, SeqdivWarning, limits
from tests.oracles import fitting
from tests.oracles.ngrams import raw

pytestmark = pytest.mark.filterwarnings("ignore:divided each context", "ignore:the corpus is too")
SENTENCES = fitting.zipf_sentences(np.random.default_rng(0), 300)
TEXT = "".join(" ".join(sentence) + "\n" for sentence in SENTENCES)


def numbers(model):
    return {(gram, i): log for gram, logs in model.items() for i, log in enumerate(logs)}


@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize(("count", "words"), [(3, 2), (20, 5), (100, 60), (400, 500)])
def test_kneser_ney_against_plain_code(written, order, count, words):
    rng = np.random.default_rng([order, count])
    sentences = [*fitting.zipf_sentences(rng, count, words), ["w0"] * 4]
    probability, discounts = fitting.kneser_ney(sentences, order)
    fitted = seqdiv.fit(corpus=sentences, order=order)
    assert np.array(fitted.discounts) == pytest.approx(np.array(discounts), rel=1e-12)
    model = written(fitted.model)
    known = fitting.words_of(model)
    for history in list(fitting.corpus_counts(sentences, order - 1))[:60]:
        for word in known[:15]:
            assert raw(model, history, word) == pytest.approx(probability(history, word), rel=1e-9)


def test_a_small_corpus_gets_the_fallback_and_a_warning():
    with pytest.warns(SeqdivWarning, match="discounts of 1-grams, 2-grams, so they are 0.5, 1 and"):
        fitted = seqdiv.fit(corpus=["a b"], order=2)
    # Each of a, b and </s> has p = 1/6 + 1/2·1/4 as a 1-gram, and 1/2 + p/2 after its context.
    assert fitted.model.probability("a b") == pytest.approx((31 / 48) ** 3, rel=1e-14)
    assert fitted.loss is None
    assert fitted.method == "corpus"


def test_a_discount_of_zero_gets_the_fallback():
    """The 2-grams have t₁ = 4, t₂ = 1 and t₃ = 1, so D₂ = 0, and `d` is only followed by `c`."""
    fitted = seqdiv.fit(corpus=["a d c", "d c", "c"], order=2)
    assert fitted.discounts[1] == (0.5, 1.0, 1.5)
    # The 1-gram a has p = 0.5/6 + 1/2·1/5, and after `d` the back-off weight is D₂/2.
    assert fitted.model.probability("d a d c") / fitted.model.probability("d c") == pytest.approx(
        (1 / 2 * 11 / 60) * (1 / 2 + 1 / 2 * 16 / 60), rel=1e-14
    )


def test_an_order_beyond_the_sentences_is_lowered_with_a_warning():
    with pytest.warns(SeqdivWarning, match="the order is 4"):
        assert seqdiv.fit(corpus=["a b", "b"], order=9).model.order == 4


SAME = {
    "crlf": lambda write: write("c.txt", TEXT.replace("\n", "\r\n")),
    "byte order mark": lambda write: write("c.txt", "\ufeff" + TEXT),
    "spaces and tabs": lambda write: write("c.txt", TEXT.replace(" ", " \t ").replace("\n", " \n")),
    "compressed": lambda write: write("c.txt.gz", gzip.compress(TEXT.encode())),
    "lines": lambda write: iter(TEXT.splitlines()),
    "counts": lambda write: Counter(map(tuple, SENTENCES)),
    "marks": lambda write: [f"<s> {line} </s>" for line in TEXT.splitlines()],
}


@pytest.mark.filterwarnings("ignore:removed 600 sentence marks")
@pytest.mark.parametrize("form", SAME)
def test_every_form_of_a_corpus_gives_one_model(write, written, form):
    plain = seqdiv.fit(corpus=write("plain.txt", TEXT), order=3).model
    for structure in {"order": 3}, {"like": plain}:
        expected = written(seqdiv.fit(corpus=SENTENCES, **structure).model)
        found = written(seqdiv.fit(corpus=SAME[form](write), **structure).model)
        assert numbers(found) == pytest.approx(numbers(expected), abs=1e-9)


def test_characters_spell_their_spaces(write):
    corpus = write("c.txt", "ab ba\nб  a\n")
    model = seqdiv.fit(corpus=corpus, order=2, tokens="chars").model
    assert model.vocabulary == {"a", "b", "б", "<space>", "<unk>"}
    scored = seqdiv.score(model, corpus)
    assert scored.events == 10
    assert scored.models[0].unknown_words == 0


def test_an_automaton_gets_the_frequencies_along_the_corpus():
    like = seqdiv.parse("S -> 'a' T [0.5] | [0.5]\nT -> 'a' T [0.2] | 'b' S [0.8]")
    fitted = seqdiv.fit(corpus={"ab": 2, "aaab": 1, "": 4}, like=like)
    probs = {rule[:2]: rule[3] for rule in fitted.model.rules()}
    assert probs == pytest.approx(
        {("S", None): 0.7, ("S", "a"): 0.3, ("T", "a"): 0.4, ("T", "b"): 0.6}
    )


def test_a_chain_gets_the_frequencies_of_its_moves():
    like = seqdiv.markov_chain(np.full((2, 2), 0.5), "xy")
    fitted = seqdiv.fit(corpus=["xxxyxxyyx"], like=like).model
    assert fitted.is_process
    assert fitted.probability("xxyy") == pytest.approx(3 / 5 * 2 / 5 * 1 / 3)


@pytest.mark.parametrize("seed", range(5))
def test_a_general_optimiser_agrees_on_a_corpus(ngrams, written, seed):
    rng = np.random.default_rng(seed)
    like, _ = ngrams(rng, 3, words=["w0", "w1"])
    sentences = fitting.zipf_sentences(rng, 4 + 10 * seed, 2)
    model = written(seqdiv.fit(corpus=sentences, like=like).model)
    counts = fitting.corpus_counts(sentences, 2)
    ours, theirs = fitting.bits(counts, model), fitting.optimised_bits(counts, model)
    assert theirs * (1 - 1e-4) < ours < theirs * (1 + 1e-9)


def test_unknown_and_unused_words_are_reported(examples):
    with pytest.warns(SeqdivWarning) as caught:
        fitted = seqdiv.fit(corpus=["the cat flies", "the cat"], like=examples / "pruned.arpa")
    assert [str(warning.message) for warning in caught] == list(fitted.notes)
    assert "counted 1 word that the structure lacks as <unk>" in fitted.notes
    assert "the corpus lacks 2 symbols, which now cannot be generated" in fitted.notes
    assert math.isfinite(fitted.model.log_probability(["the", "cat", "<unk>"]))


@pytest.mark.parametrize("structure", ["order", "like"])
@pytest.mark.parametrize(
    ("text", "line"), [("the\nthe </s> cat\n", 2), ("the\n\ncat <s> cat\n", 3), ("", None)]
)
def test_a_corpus_that_holds_no_sentences_is_refused(write, examples, structure, text, line):
    options = {"order": 2} if structure == "order" else {"like": examples / "full.arpa"}
    with pytest.raises(SeqdivError) as raised:
        seqdiv.fit(corpus=write("c.txt", text), **options)
    assert raised.value.line == line
    assert raised.value.file.endswith("c.txt")


@pytest.mark.parametrize("limit", ["CORPUS_WORDS", "BUILT_NGRAMS"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 200)
    with pytest.raises(LimitError):
        seqdiv.fit(corpus=SENTENCES, order=3)
