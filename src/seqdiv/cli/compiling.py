"""The command `compile`. It runs a tiny job of each kind, whose compiled code is then kept."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import seqdiv

app = typer.Typer()

_GRAMMAR = "S -> '0' S '1' [0.3] | S S [0.1] | '0' [0.6]"
_AMBIGUOUS = "S -> '0' S [0.3] | '0' X [0.3] | '1' [0.4]\nX -> '0' X [0.6] | '1' S [0.2] | [0.2]"
_NAMES = ["Anton Chekhov", "Maria Curie", "A. P. Chekov", "Yat Sen", "Acme Trading Ltd"]
_LISTED = ["Чехов Антон Павлович", "Marie Curie", "Ятсен", "محمد عباس", "毛泽东", "Acme Limited"]


@app.command("compile")
def compile_kernels() -> None:
    """Compile the code of every kind of job for this machine, so that later jobs do not wait."""
    from seqdiv.runtime import progress

    jobs: list[Callable[[Path], None]] = [
        _measure_automata,
        _measure_large_automata,
        _measure_processes,
        _measure_grammars,
        _build_ngrams,
        _learn_automata,
        _compare_journeys,
        _match_names,
    ]
    with (
        TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=seqdiv.SeqdivWarning),
        _silence_jobs(),
        progress.track("Compiling", len(jobs)) as advance,
    ):
        for job in jobs:
            job(Path(folder))
            advance(1)


@contextmanager
def _silence_jobs() -> Iterator[None]:
    """Hide what the jobs log. The logger of the compiler still says what hinders it."""
    logger = logging.getLogger("seqdiv")
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = False


def _write_corpus(folder: Path) -> Path:
    """Write some strings of the symbols 0 and 1 to a file."""
    strings = seqdiv.sample(seqdiv.random_automaton(3), 100)
    return _write_lines(folder / "strings.txt", [" ".join(string) for string in strings])


def _write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def _measure_automata(folder: Path) -> None:
    p, q = (seqdiv.random_automaton(30, seed=seed) for seed in (1, 2))
    ambiguous, corpus = seqdiv.parse(_AMBIGUOUS), _write_corpus(folder)
    for name in "p.att", "p.pcfg":
        seqdiv.save(p, folder / name)
        seqdiv.info(folder / name)
    str(seqdiv.kl(p, q, explain=True))
    seqdiv.kl(p, ambiguous)
    seqdiv.kl(ambiguous, q, samples=100)
    seqdiv.kl(p, q, corpus=corpus)
    seqdiv.js(p, q)
    seqdiv.js(p, ambiguous, estimate=True, samples=100)
    seqdiv.score([p, ambiguous], corpus, worst=1)
    seqdiv.fit(p, like=q)
    seqdiv.fit(p, order=2)
    seqdiv.fit(corpus=corpus, like=q)
    seqdiv.next(p, "0")
    seqdiv.info(_write_lines(folder / "unpushed.att", ["0 1 a 2.5", "1 0 b 1.5", "1 0.5"]))


def _measure_large_automata(folder: Path) -> None:
    """Solve a large graph that mixes fast, and one that mixes too slowly for sweeps."""
    seqdiv.kl(*(seqdiv.random_automaton(450, 4, seed=seed) for seed in (1, 2)))
    size = 500
    moves = [(f"s{k}", "a", f"s{(k + 1) % size}", 0.49999) for k in range(size)]
    moves += [(f"s{k}", "b", f"s{(k - 1) % size}", 0.5) for k in range(size)]
    ring = seqdiv.Automaton.from_rules(
        [*moves, *((own[0], None, None, 1e-5) for own in moves[:size])]
    )
    seqdiv.kl(ring, ring, explain=True)


def _measure_processes(folder: Path) -> None:
    p, q = (seqdiv.hmm([[0.9, 0.1], [0.2, 0.8]], [[x, 1 - x], [0.5, 0.5]]) for x in (0.9, 0.8))
    seqdiv.kl(p, q, samples=100)
    seqdiv.entropy(p, length=5)
    seqdiv.score(p, seqdiv.sample(p, 1, length=300))
    for last in "c,a,30", "c,c,30":  # a process, and journeys that end
        moves = "from,to,count", "a,b,30", "b,b,{}", "b,c,30", last
        tables = [_write_lines(folder / f"{n}.csv", [m.format(n) for m in moves]) for n in (5, 9)]
        seqdiv.kl(tables[0], tables[1])
    seqdiv.js(tables[0], tables[1])


def _measure_grammars(folder: Path) -> None:
    grammar = seqdiv.parse(_GRAMMAR)
    seqdiv.kl(grammar, seqdiv.random_automaton(3), samples=100)
    seqdiv.kl(grammar, seqdiv.parse("S -> '0' [1]"))
    seqdiv.score(grammar, seqdiv.sample(grammar, 5))
    seqdiv.fit(grammar, order=2, samples=100)


def _build_ngrams(folder: Path) -> None:
    corpus, full, small = _write_corpus(folder), folder / "full.arpa", folder / "small.arpa"
    seqdiv.fit(corpus=corpus, order=4, output=full)
    seqdiv.prune(full, size=10, output=small)
    str(seqdiv.kl(full, small, explain=True))
    seqdiv.kl(full, seqdiv.random_automaton(3), vocabulary="shared")
    seqdiv.score([full, small], corpus)
    seqdiv.mix([full, small], corpus=corpus)
    seqdiv.info(full)
    seqdiv.sample(full, 1)
    seqdiv.next(full, "0")


def _learn_automata(folder: Path) -> None:
    corpus = _write_corpus(folder)
    seqdiv.fit(corpus=corpus, states="auto", effort=0.2)
    seqdiv.fit(corpus=corpus, deterministic=True)
    seqdiv.fit(corpus=corpus, order="auto")


def _compare_journeys(folder: Path) -> None:
    rows, start = ["case,activity,time,user"], datetime(2026, 1, 1)
    for case in range(200):
        for step, activity in enumerate("abc" if case < 100 or case % 2 else "acbd"):
            rows.append(f"{case},{activity},{start + timedelta(case, 60 * step)},{case // 3}")
    log = _write_lines(folder / "log.csv", rows)
    seqdiv.compare(log, split="2026-04-10")
    seqdiv.compare(log, split="2026-04-10", unit="case")
    seqdiv.drift(log, unit="case")


def _match_names(folder: Path) -> None:
    pairs = [("Anna", "Анна"), ("Ivan", "Иван"), ("Anton Chekhov", "Антон Чехов")]
    seqdiv.pair.match("auto", _NAMES, _LISTED, one_to_one=True)
    born = [f"19{50 + k}-04-13" for k in range(len(_NAMES + _LISTED))]
    seqdiv.pair.dedupe("auto", {"name": _NAMES + _LISTED, "born": born}, born="born")
    seqdiv.pair.align("en-ru", *pairs[2])
    seqdiv.pair.cdist("en-ru", _NAMES, _LISTED[:1])
    seqdiv.pair.score(seqdiv.pair.train(pairs), pairs)
    seqdiv.pair.cdist(seqdiv.pair.train(pairs, kind="classic"), ["Anna"], ["Анна"], by="forward")
