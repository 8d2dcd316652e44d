"""Exact KL divergence and scoring with n-gram models, beside KenLM."""

import sys
from functools import partial

import seqdiv
from benchmarks.harness import SEQDIV, Row, agree, process, timed

_LOAD = "import kenlm, sys; models = [kenlm.Model(path) for path in sys.argv[1:]]"


def kl_and_scoring(places):
    import kenlm

    for order in (3, 5):
        paths = [places.arpa / f"gcide.{order}{kind}.arpa" for kind in ("", ".pruned")]
        repeat = 3 if order == 3 else 1
        ours = process(*SEQDIV, "kl", *paths, repeat=repeat)
        theirs = process(sys.executable, "-c", _LOAD, *paths, repeat=repeat)
        yield Row(
            f"`kl`, GCIDE {order}-gram to its pruned form",
            str(ours),
            f"KenLM loads both: {theirs}",
            f"{ours.seconds / theirs.seconds:.1f} × the time",
        )

    path, config = places.arpa / "gcide.3.arpa", kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    model, peer = seqdiv.load(path), kenlm.Model(str(path), config)

    def peer_score(corpus):
        with corpus.open(encoding="utf-8") as lines:
            return sum(map(peer.score, lines))

    for part in ("test", "train"):
        corpus = places.arpa / f"gcide.{part}.txt"
        ours, result = timed(partial(seqdiv.score, model, corpus, base=10), repeat=5)
        theirs, total = timed(partial(peer_score, corpus), repeat=5)
        agree(-result.models[0].per_string * result.strings, total, 1e-6)
        yield Row(
            f"Scoring {result.events:,} tokens, once loaded",
            f"{ours:.3f} s",
            f"KenLM's `score`: {theirs:.3f} s",
            f"{theirs / ours:.1f} × as fast",
        )
