"""Matching names, beside RapidFuzz on romanised names."""

from functools import partial

import numpy as np

import seqdiv
from benchmarks.harness import SEQDIV, Row, process, timed
from seqdiv import pair


def lines(path):
    return path.read_text("utf-8").splitlines()


def pairs(path):
    return [tuple(line.split("\t")) for line in lines(path)]


def romanised(names):
    from anyascii import anyascii

    return [anyascii(name).lower() for name in names]


def peer_scores(queries, candidates, full=False):
    from rapidfuzz import distance, fuzz, process

    scorer = fuzz.token_sort_ratio if full else distance.Levenshtein.normalized_similarity
    return process.cdist(queries, candidates, scorer=scorer, workers=-1)


def speed(places):
    folder = places.data / "names/en-ru"
    train, candidates = pairs(folder / "train.tsv"), lines(folder / "candidates.txt")
    queries, models = [source for source, _ in train], {}
    for kind in ("classic", "context"):
        seconds, models[kind] = timed(partial(pair.train, train, kind=kind))
        yield Row(f"Training `{kind}` on {len(train):,} pairs", f"{seconds:.2f} s")
    theirs = timed(partial(peer_scores, romanised(queries), romanised(candidates)))[0]
    classic, context = (
        timed(partial(pair.match, model, queries, candidates))[0] for model in models.values()
    )
    size = f"{len(queries):,} × {len(candidates):,}"
    yield Row(
        f"`match`, {size}, `classic`",
        f"{classic:.2f} s",
        f"RapidFuzz's `cdist`: {theirs:.2f} s",
        f"{theirs / classic:.2f} × as fast",
    )
    yield Row(
        f"`match`, {size}, `context`",
        f"{context:.2f} s",
        "the row above",
        f"{context / classic:.2f} × the time",
    )

    few, many = places.scratch / "queries.txt", places.scratch / "million.txt"
    few.write_text("\n".join(queries[:1000]), "utf-8")
    many.write_text(
        "\n".join(
            name + other[-3:] + chr(0x430 + k % 32)
            for k, other in enumerate(candidates[::400])
            for name in candidates
        ),
        "utf-8",
    )
    run = process(
        *SEQDIV, "pair", "match", "en-ru", few, many, "-o", places.scratch / "out.tsv", repeat=1
    )
    yield Row(f"`pair match`, 1,000 × {len(lines(many)):,}", str(run))


def ranked_first(model, test, candidates):
    matches = pair.match(model, [source for source, _ in test], candidates)
    return np.mean([match.candidate == test[match.query_index][1] for match in matches])


def beside_peer(job, model, test, candidates, full=False):
    best = peer_scores(romanised(source for source, _ in test), romanised(candidates), full).argmax(
        axis=1
    )
    theirs = np.mean([candidates[i] == target for i, (_, target) in zip(best, test, strict=True)])
    ours = ranked_first(model, test, candidates)
    return Row(
        f"Right name first, {job}",
        f"{ours:.1%}",
        f"RapidFuzz: {theirs:.1%}",
        f"{(1 - ours) / (1 - theirs):.2f} × the errors",
    )


def calibration(model, test, candidates, size):
    """With half of the targets removed: the expected calibration error, and the Brier score."""
    targets, removed = {target for _, target in test}, {target for _, target in test[::2]}
    others = [name for name in candidates if name not in targets]
    listed = (sorted(targets - removed) + np.random.default_rng(0).permutation(others).tolist())[
        :size
    ]
    matches = pair.match(model, [source for source, _ in test], listed)
    chance = np.array([match.probability for match in matches])
    miss = chance - [match.candidate == test[match.query_index][1] for match in matches]
    error = np.abs(np.bincount(np.minimum(10 * chance, 9).astype(int), miss)).sum() / len(miss)
    return f"{error:.3f}, {np.mean(miss**2):.3f}"


def noisy(train, test, candidates):
    wrong, mixed = np.random.default_rng(0).permutation(len(train))[: len(train) // 2], list(train)
    for i, j in zip(wrong, np.roll(wrong, 1), strict=True):
        mixed[i] = train[i][0], train[j][1]
    model = pair.train(mixed, noisy=True)
    kept, true = pair.true_chances(model, mixed) > 0.5, (np.array(mixed) == train).all(axis=1)
    f_score = 2 * (kept & true).sum() / (kept.sum() + true.sum())
    return f"{ranked_first(model, test, candidates):.1%}, {f_score:.3f}"


def accuracy(places):
    for language in ("en-ru", "en-ja", "en-ko"):
        folder = places.data / "names" / language
        train, test = pairs(folder / "train.tsv"), pairs(folder / "test.tsv")
        candidates = lines(folder / "candidates.txt")
        models = {kind: pair.train(train, kind=kind) for kind in ("classic", "context")}
        if language == "en-ru":
            models["ready"] = seqdiv.load("en-ru")
        for kind, model in models.items():
            yield beside_peer(f"{language}, {kind}", model, test, candidates)
            if language == "en-ru":
                figures = ", ".join(f"{m.per_string:.2f}" for m in pair.score(model, test).models)
                yield Row(f"Bits a pair by Forward and Viterbi, {language}, {kind}", figures)
        for size in (1_000, 20_000):
            figures = calibration(models["context"], test, candidates, size)
            yield Row(f"Calibration error and Brier score, {language}, among {size:,}", figures)
        yield Row(
            f"Right name first and F, {language}, half the pairs wrong, `--noisy`",
            noisy(train, test, candidates),
        )
        if language == "en-ru":
            full = pairs(folder / "full-test.tsv"), lines(folder / "full-candidates.txt")
            yield beside_peer("en-ru full names, context", models["context"], *full, full=True)
