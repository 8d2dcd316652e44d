"""Scoring corpora, beside hmmlearn."""

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import seqdiv
from benchmarks.harness import SEQDIV, Row, agree, process, timed


def scoring(places):
    rng, corpus = np.random.default_rng(0), places.scratch / "corpus.txt"
    peer = CategoricalHMM(50, n_features=10, implementation="scaling")
    peer.startprob_, peer.transmat_ = rng.dirichlet(np.ones(50)), rng.dirichlet(np.ones(50), 50)
    peer.emissionprob_ = rng.dirichlet(np.ones(10), 50)
    strings = [rng.integers(10, size=length) for length in rng.integers(5, 16, 100_000)]
    corpus.write_text("".join("".join(map(str, string)) + "\n" for string in strings))
    symbols = np.concatenate(strings)[:, None]
    lengths = list(map(len, strings))
    model = seqdiv.as_model(peer)
    theirs, total = timed(lambda: peer.score(symbols, lengths))
    for workers, threads in (None, "all cores"), (1, "one thread"):
        ours, result = timed(lambda w=workers: seqdiv.score(model, corpus, base="e", workers=w))
        agree(-result.models[0].per_string * len(strings), total, 1e-9)
        yield Row(
            f"100,000 short strings, 50-state HMM, {threads}",
            f"{ours:.2f} s",
            f"hmmlearn: {theirs:.2f} s",
            f"{theirs / ours:.1f} × as fast",
        )

    model, path = seqdiv.random_automaton(1000, 4, mean_length=20), places.scratch / "model.json"
    seqdiv.save(model, path)
    drawn = seqdiv.sample(model, 100_000)
    for separator, tokens in ("", "characters"), (" ", "words"):
        text = "".join(separator.join(string) + "\n" for string in drawn)
        corpus.write_text(text * 10)
        seconds, result = timed(lambda: seqdiv.score(model, corpus))
        speed = (result.events - result.strings) / seconds / 1e6
        yield Row(f"1,000-state automaton, a file of {tokens}", f"{speed:.0f} million symbols/s")

    small = process(*SEQDIV, "score", path, "--corpus", corpus, repeat=1)
    corpus.write_text(text * 100)
    large = process(*SEQDIV, "score", path, "--corpus", corpus, repeat=1)
    yield Row(
        "`score`, 10 million strings",
        str(large),
        f"1 million strings: {small}",
        f"{large.megabytes / small.megabytes:.2f} × the memory",
    )
