"""Scoring under a context-free grammar beside NLTK, and its exact cross entropy as it grows."""

import json

import numpy as np

import seqdiv
from benchmarks.harness import SEQDIV, Row, process, timed

VARIABLES, RULES, WORDS, STATES = 50, 5000, 1000, 50
SHORTEST, LONGEST, SENTENCES = 20, 40, 100
#: The expected variables on the right of a rule, which gives strings of about ten words.
GROWTH = 0.95


def random_text(rules, seed=0):
    """Two rules in five have one word. The others have two or three variables."""
    rng, lines, own = np.random.default_rng(seed), [], rules // VARIABLES
    for variable in range(VARIABLES):
        certain = np.arange(variable, WORDS, VARIABLES)  # so that every word has a rule
        others = rng.permutation(np.setdiff1d(np.arange(WORDS), certain))
        words = [f"'{word}'" for word in np.append(certain, others)[: 2 * own // 5]]
        sides = {}
        while len(sides) < own - len(words):
            items = rng.integers(VARIABLES, size=2 + (rng.random() < 1 / 3))
            sides[" ".join(f"V{item}" for item in items)] = len(items)
        branching, ending = rng.random(len(sides)), rng.random(len(words))
        branching *= GROWTH / (branching @ list(sides.values()))
        probs = np.append(branching, ending * (1 - branching.sum()) / ending.sum())
        for side, prob in zip([*sides, *words], probs, strict=True):
            lines.append(f"V{variable} -> {side} [{np.format_float_positional(prob)}]")
    return "\n".join(lines)


def _scoring(text, sentences):
    import nltk

    grammar = seqdiv.parse(text)
    seqdiv.score(grammar, sentences[:2])
    parser = nltk.ViterbiParser(nltk.PCFG.fromstring(text), max_time=None)
    words = min(sentences, key=len)
    theirs, tree = timed(lambda: next(parser.parse(list(words))), repeat=1)
    ours, log_prob = timed(lambda: grammar.log_probability(words))
    if not np.log(tree.prob()) <= log_prob:
        raise RuntimeError("one parse is likelier than all of them")
    return Row(
        f"Scoring a sentence of {len(words)} words, one thread",
        f"{ours:.3f} s",
        f"NLTK's `ViterbiParser`: {theirs:.0f} s",
        f"{theirs / ours:,.0f} × as fast",
    )


def scoring_and_cross_entropy(places):
    texts = {rules: random_text(rules) for rules in (RULES, 10 * RULES)}
    drawn = seqdiv.sample(seqdiv.parse(texts[RULES]), 100 * SENTENCES)
    sentences = [words for words in drawn if SHORTEST <= len(words) <= LONGEST][:SENTENCES]
    yield _scoring(texts[RULES], sentences)
    p, q, corpus = (places.scratch / name for name in ("p.pcfg", "q.json", "sentences.txt"))
    seqdiv.save(seqdiv.random_automaton(STATES, WORDS, seed=0), q)
    corpus.write_text("\n".join(map(" ".join, sentences)), "utf-8")
    jobs = {
        f"`score`, {len(sentences)} sentences": ("score", p, "--corpus", corpus),
        f"`cross-entropy` to {STATES} states": ("cross-entropy", p, q),
        "`fit --order 2`, with its loss": ("fit", p, "--order", 2, "-o", q.with_suffix(".arpa")),
    }
    for job, arguments in jobs.items():
        runs = []
        for text in texts.values():
            p.write_text(text, "utf-8")
            runs.append(process(*SEQDIV, *arguments, "--json", repeat=2 if not runs else 1))
            if json.loads(runs[-1].output).get("method", "exact") != "exact":
                raise RuntimeError(f"{job} was not exact")
        ratio = runs[1].seconds / runs[0].seconds
        yield Row(job, str(runs[0]), f"ten times the rules: {runs[1]}", f"{ratio:.1f} × the time")
