"""Matching names, beside RapidFuzz on romanised names."""

from dataclasses import replace
from functools import partial

import numpy as np
from anyascii import anyascii

from benchmarks.harness import SEQDIV, Row, process, timed
from seqdiv import pair
from seqdiv.formats import pretrained
from seqdiv.pair.evaluation import evaluate_ranking
from seqdiv.pair.inputs import as_pair_model, as_pairs
from seqdiv.pair.linkage.choice import load_ready
from seqdiv.pair.text.dictionary import fold_token, load_dictionary
from seqdiv.pair.text.files import NameList
from tools.ready_models import FROM_GROUPS, Data, tokens_of, trained

#: A model without a test file is tested on one of so many folds, and on at most so many sources.
_FOLDS, _QUERIES = 10, 1000
_GIVEN = (
    "Ivan Иван,Pavel Павел,Sergey Сергей,Andrey Андрей,Nikolay Николай,Mikhail Михаил,"
    "Alexey Алексей,Dmitry Дмитрий,Vladimir Владимир,Boris Борис,Viktor Виктор,Pyotr Пётр"
)
_PATRONYMICS = (
    "Ivanovich Иванович,Pavlovich Павлович,Sergeyevich Сергеевич,Andreyevich Андреевич,"
    "Nikolayevich Николаевич,Mikhailovich Михайлович,Alexeyevich Алексеевич,"
    "Dmitrievich Дмитриевич,Vladimirovich Владимирович,Borisovich Борисович,"
    "Viktorovich Викторович,Petrovich Петрович"
)


def lines(path):
    return path.read_text("utf-8").splitlines()


def pairs(path):
    return [tuple(line.split("\t")) for line in lines(path)]


def romanised(names):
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

    yield from ready_speed(places, queries, candidates)


def saved(places, name, names):
    path = places.scratch / name
    path.write_text("\n".join(names), "utf-8")
    return path


def ready_speed(places, queries, candidates):
    """Time the ready models, as calls and as whole commands."""

    def call(asked, among, model="en-ru"):
        seconds, _ = timed(partial(pair.match, load_ready(model).model, asked, among))
        return f"{seconds:.2f} s"

    def real_names(model):
        folder = places.data / "names" / model
        asked = [source for source, _ in pairs(folder / "people-test.tsv")]
        job = f"`match`, {{}} full names, {model}"
        return partial(call, model=model), job, asked, lines(folder / "people-candidates.txt")

    def command(asked, among):
        files = saved(places, "queries.txt", asked), saved(places, "candidates.txt", among)
        arguments = "pair", "match", "en-ru", *files, "-o", places.scratch / "out.tsv"
        return str(process(*SEQDIV, *arguments, repeat=1))

    folder = places.data / "names/en-ru"
    full = [s for name in ("full", "people") for s, _ in pairs(folder / f"{name}-test.tsv")]
    listed = lines(folder / "full-candidates.txt") + lines(folder / "people-candidates.txt")
    tokens = [
        name + other[-3:] + chr(0x430 + k % 32)
        for k, other in enumerate(candidates[::400])
        for name in candidates
    ]
    people = [f"{name} {other}" for other in candidates[::400] for name in listed[:20_000]]
    for run, job, asked, among in (
        (call, "`match`, {} tokens", queries, candidates),
        (call, "`match`, {} full names", full, listed),
        *map(real_names, ("en-ko", "en-zh")),
        (command, "`pair match`, {} tokens", queries[:1000], tokens),
        (command, "`pair match`, {} full names", full[:1000], people),
    ):
        yield Row(job.format(f"{len(asked):,} × {len(among):,}"), run(asked, among))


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


def noisy(train, test, candidates):
    wrong, mixed = np.random.default_rng(0).permutation(len(train))[: len(train) // 2], list(train)
    for i, j in zip(wrong, np.roll(wrong, 1), strict=True):
        mixed[i] = train[i][0], train[j][1]
    model = pair.train(mixed, noisy=True)
    kept, true = pair.true_chances(model, mixed) > 0.5, (np.array(mixed) == train).all(axis=1)
    f_score = 2 * (kept & true).sum() / (kept.sum() + true.sum())
    return f"{ranked_first(model, test, candidates):.1%}, {f_score:.3f}"


def training(places):
    """Models that are trained here, on 10,000 pairs."""
    for language in ("en-ru", "en-ja", "en-ko"):
        folder = places.data / "names" / language
        train, test = pairs(folder / "train.tsv"), pairs(folder / "test.tsv")
        candidates = lines(folder / "candidates.txt")
        for kind in ("classic", "context"):
            model = pair.train(train, kind=kind)
            yield beside_peer(f"{language}, {kind}", model, test, candidates)
            if language == "en-ru":
                figures = ", ".join(f"{m.per_string:.2f}" for m in pair.score(model, test).models)
                yield Row(f"Bits a pair by Forward and Viterbi, {language}, {kind}", figures)
        yield Row(
            f"Right name first and F, {language}, half the pairs wrong, `--noisy`",
            noisy(train, test, candidates),
        )


def evaluate_unseen(model, test, candidates=()):
    """Evaluate with a dictionary that knows none of the tokens that are tested alone."""
    ready = load_dictionary()
    tested = {fold_token(t) for source, _ in test if " " not in source for t in tokens_of(source)}
    groups, shares = (
        {t: own for t, own in known.items() if t not in tested}
        for known in (ready.groups, ready.shares)
    )
    dictionary, given = (
        replace(ready, groups=groups, shares=shares),
        None if model == "auto" else as_pair_model(model),
    )
    return evaluate_ranking(given, as_pairs(test), NameList([*candidates], {}), dictionary, 0, None)


def evaluated(job, model, test, candidates):
    """The reverse direction has only the test's sources to look among, so it is set beside the
    forward one among the test's targets."""
    result = evaluate_unseen(model, test, candidates)
    own, turned = evaluate_unseen(model, test), evaluate_unseen(model, [p[::-1] for p in test])
    errors = max(own.calibration_error, turned.calibration_error)
    return Row(
        f"{job}, {result.queries:,} among {result.candidates:,}",
        f"{result.first:.1%}, {result.calibration_error:.3f}",
        f"{evaluate_unseen('auto', test, candidates).first:.1%}" if isinstance(model, str) else "",
        f"{own.first:.1%}, {turned.first:.1%}, {errors:.3f}",
    )


def held_out(name, tokens, people, latin, fold):
    """A model, the pairs that it was not trained on, and other candidates."""
    held = set(list(dict(tokens))[fold::_FOLDS][:_QUERIES])
    model = trained(name, [p for p in tokens if p[0] not in held], people, latin)
    others = [target for _, target in tokens if target not in held][:20_000]
    return model, [p for p in tokens if p[0] in held], others


def pooled(job, folds):
    """Like `evaluated`, over several folds, since a few hundred queries leave much to chance."""
    trials = (
        [(test, others), (test, ()), ([p[::-1] for p in test], ())] for _, test, others in folds
    )
    results = [
        [evaluate_unseen(f[0], *t) for t in own] for f, own in zip(folds, trials, strict=True)
    ]
    (queries, first, error), own, turned = map(together, zip(*results, strict=True))
    return Row(
        f"{job}, {queries:,} in all",
        f"{first:.1%}, {error:.3f}",
        "",
        f"{own[1]:.1%}, {turned[1]:.1%}, {max(own[2], turned[2]):.3f}",
    )


def together(results):
    """The queries, share ranked first and calibration error of several evaluations as one."""
    queries, gaps = sum(result.queries for result in results), np.zeros(10)
    for each in (each for result in results for each in result.bins):
        gaps[min(int(each.probability * 10), 9)] += each.queries * (each.probability - each.right)
    first = sum(result.first * result.queries for result in results)
    return queries, first / queries, abs(gaps).sum() / queries


def accuracy(places):
    """The ready models. One without a test file is trained again, less a tenth of its sources."""
    for name in [own for own in pretrained.MODELS if own not in FROM_GROUPS]:
        folder = places.data / "names" / name
        for prefix, kind in ("", "tokens"), ("people-", "full names"), ("full-", "made-up names"):
            if (test := folder / f"{prefix}test.tsv").exists():
                candidates = lines(folder / f"{prefix}candidates.txt")
                yield evaluated(f"{name}, {kind}", name, pairs(test), candidates)
        if not (folder / "test.tsv").exists():
            material = Data(places.data / "names", places.sources).material(name)
            first = held_out(name, *material, fold=0)
            yield evaluated(f"{name}, held-out tokens", *first)
            if len(dict(first[1])) < _QUERIES:
                rest = (held_out(name, *material, fold=k) for k in range(1, _FOLDS))
                yield pooled(f"{name}, every tenth held out in turn", [first, *rest])


def beside_romanisation(places):
    """Yield a row for each model of rigour's groups, with every tenth held out in turn."""
    data = Data(places.data / "names", places.sources)
    for name in FROM_GROUPS:
        material, ours, theirs = data.material(name), [], []
        for fold in range(_FOLDS):
            model, test, others = held_out(name, *material, fold=fold)
            ours.append(evaluate_unseen(model, test, others))
            spelled = [(source, anyascii(target)) for source, target in test]
            theirs.append(evaluate_unseen("en-en", spelled, romanised(others)))
        cells = (f"{first:.1%}, {error:.3f}" for _, first, error in map(together, (ours, theirs)))
        yield Row(f"{name}, {together(ours)[0]:,} tokens", *cells)


def people_who_are_namesakes(surnames, rng):
    """Each has a surname of their own, and one of a dozen given names and a dozen patronymics."""
    given, patronymics = ([n.split() for n in names.split(",")] for names in (_GIVEN, _PATRONYMICS))
    for latin, russian in surnames:
        first, second = given[rng.integers(12)], patronymics[rng.integers(12)]
        yield f"{first[0]} {second[0]} {latin.title()}", f"{russian.title()} {first[1]} {second[1]}"


def among_namesakes(job, listed, absent):
    """Half of the 1,000 people who are listed are looked for, and 500 who are not."""
    people = list(people_who_are_namesakes(listed + absent, np.random.default_rng(0)))
    queries, candidates = people[:500] + people[1000:], [name for _, name in people[:1000]]
    matches = pair.match("en-ru", [name for name, _ in queries], candidates)
    found = [m.probability > 0.5 and m.candidate_index == m.query_index for m in matches[:500]]
    wrong = [m.probability > 0.5 for m in matches[500:]]
    return Row(job, f"{np.mean(found):.1%}", f"{np.mean(wrong):.1%}")


def namesakes(places):
    folder, rng = places.data / "names", np.random.default_rng(0)
    test = pairs(folder / "en-ru/test.tsv")
    others = sorted(set(lines(folder / "en-ru/candidates.txt")) - {target for _, target in test})
    unasked = [("", name) for name in rng.permutation(others)[:500]]
    yield among_namesakes(
        "Namesakes with test tokens for surnames", test[:500] + unasked, test[500:]
    )
    tokens = {target: source for source, target in pairs(folder / "en-ru/train-large.tsv")}
    russian = [(tokens[name], name) for name in tokens if name.endswith(("ов", "ев", "ин"))]
    drawn = [russian[i] for i in rng.permutation(len(russian))[:1500]]
    job = "Namesakes with surnames in -ов, -ев and -ин, from training"
    yield among_namesakes(job, drawn[:1000], drawn[1000:])

    for name in "en-ru", "en-he", "en-ko", "en-zh":
        split = [
            own for s, _ in pairs(folder / name / "people-test.tsv") if len(own := s.split()) > 1
        ]
        changed = [
            " ".join([*own[:-1], other[-1]])
            for own, other in zip(split, split[1:] + split[:1], strict=True)
            if own[-1] != other[-1]
        ]
        matches = pair.match(name, changed, lines(folder / name / "people-candidates.txt"))
        wrong = np.mean([m.probability > 0.5 for m in matches])
        yield Row(f"Full names with the last word from another, {name}", "", f"{wrong:.1%}")
