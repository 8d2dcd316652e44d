"""One code path, on threads and on a real Dask scheduler with two worker processes."""

import os
import signal
import socket

import numpy as np
import pytest
from distributed import Client, LocalCluster

import seqdiv
from seqdiv import pair
from seqdiv.runtime.cluster import ClusterJob
from seqdiv.runtime.parallel import map_chunks
from tests.oracles.pairs import cipher_pairs

P, Q = (seqdiv.random_automaton(seed=seed) for seed in (1, 2))
FILES = {
    "tree.pcfg": "S -> S S [0.3] | 'a' [0.4] | 'b' [0.3]",
    "other.pcfg": "S -> S S [0.2] | 'a' [0.3] | 'b' [0.5]",
    "coin.pcfg": "S -> 'a' S [0.3] | 'b' S [0.3] | [0.4]",
    "forks.pcfg": "S -> 'a' S [0.3] | 'a' T [0.2] | 'b' T [0.4] | [0.1]\n"
    "T -> 'a' S [0.1] | 'b' S [0.3] | 'b' T [0.5] | [0.1]",
    "strings.txt": "a b a\nb\nb b a a\n" * 100,
}
#: Each is run among those files and the examples.
ON_WORKERS = [
    "js forks.pcfg coin.pcfg tree.pcfg --samples 500 --estimate --json",
    "js full.arpa pruned.arpa --samples 500 --estimate --json",
    "kl forks.pcfg coin.pcfg --estimate --precision 0.01 --json",
    "entropy channel.json --estimate --samples 20 --json",
    "kl coin.pcfg forks.pcfg coin.pcfg --estimate --samples 500 --json",
    "kl tree.pcfg other.pcfg forks.pcfg --samples 500 --json",
    "kl forks.pcfg coin.pcfg tree.pcfg --corpus strings.txt --explain --each - --json",
    "kl full.arpa pruned.arpa --corpus sentences.txt --json",
    "entropy tree.pcfg --samples 500 --json",
    "convergence forks.pcfg coin.pcfg --samples 20 -o plot.svg --json",
    "score tree.pcfg other.pcfg --corpus strings.txt --each -",
    "score coin.pcfg forks.pcfg --corpus strings.txt --smooth 0.01 --worst 5 --json",
    "compare checkout.csv --by device --json",
    "drift checkout.csv --json",
    "sample tree.pcfg -n 100",
    "sample en-el -n 100",
    "fit tree.pcfg --order 2 --samples 500 --to arpa -o -",
    "fit tree.pcfg --states 3 --samples 200 --effort 0.2 --to json -o -",
    "pair match auto queries.txt watchlist.txt --top 2",
    "pair match auto queries.txt watchlist.txt --one-to-one",
    "pair match en-ru queries.txt candidates.txt --by viterbi",
    "pair evaluate auto known.tsv --json",
    "pair score en-ru known.tsv --each -",
]
LOCAL = [
    "kl target.pcfg learned.pcfg --smooth 0.01 --explain --json",
    "kl full.arpa pruned.arpa --json",
    "kl may.csv june.csv --json",
    "fit full.arpa --like pruned.arpa --to arpa -o -",
    "fit sentences.pcfg --order 2 --to arpa -o -",
    "fit --corpus strings.txt --order 2 --to arpa -o -",
    "fit --corpus strings.txt --like coin.pcfg --to json -o -",
]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def sent(monkeypatch):
    """The tasks that have gone to a cluster."""
    tasks, submit = [], ClusterJob.submit
    monkeypatch.setattr(ClusterJob, "submit", lambda job, t: tasks.append(t) or submit(job, t))
    return tasks


def test_few_chunks_are_in_flight():
    taken = []
    results = map_chunks(pow, 2, (taken.append(i) or i for i in range(100)), workers=2)
    assert [next(results), next(results)] == [1, 2]
    assert len(taken) <= 6
    assert list(results) == [2**i for i in range(2, 100)]


def test_estimates_and_scores_equal_those_from_threads(client, command, examples):
    options = {"estimate": True, "samples": 100_000}
    assert seqdiv.kl(P, Q, workers=client, **options) == seqdiv.kl(P, Q, **options)
    arguments = (
        "score",
        examples / "full.arpa",
        examples / "pruned.arpa",
        "--corpus",
        examples / "sentences.txt",
    )
    remote = command(*arguments, "--cluster", client.scheduler.address)
    assert (remote.status, remote.out) == (0, command(*arguments).out)


@pytest.mark.filterwarnings("ignore:the corpus is too small")
@pytest.mark.parametrize("line", ON_WORKERS + LOCAL)
def test_a_command_prints_what_it_does_on_threads(
    client, command, examples, write, tmp_path, monkeypatch, sent, line
):
    for name, content in FILES.items():
        write(name, content)
    monkeypatch.chdir(tmp_path)
    words = [examples / word if (examples / word).is_file() else word for word in line.split()]
    local, remote = command(*words), command(*words, "--cluster", client.scheduler.address)
    assert (local.status, remote.status) == (0, 0), remote.err
    assert remote.out.partition('"settings"')[0] == local.out.partition('"settings"')[0]
    assert bool(sent) == (line in ON_WORKERS)


@pytest.mark.usefixtures("rough_loss")
def test_a_fit_from_samples_equals_that_on_threads(client, monkeypatch, sent):
    monkeypatch.setattr(seqdiv.limits, "STATE_PAIRS", 1)  # so that no count is exact
    source, like = (seqdiv.parse(FILES[name]) for name in ("forks.pcfg", "coin.pcfg"))
    for structure in {"order": 2}, {"like": like}:
        sent.clear()
        remote = seqdiv.fit(source, samples=500, workers=client, **structure)
        assert remote.method == "sampled"
        assert sent
        assert remote.to_dict() == seqdiv.fit(source, samples=500, **structure).to_dict()


def test_a_model_of_your_own_stays_here(client, sent):
    class Coin:
        symbols = "0", "1"

        def next_probabilities(self, prefixes):
            return [[0.3, 0.3, 0.4]] * len(prefixes)

    for job in (
        lambda **where: seqdiv.js(Coin(), P, samples=100, estimate=True, **where),
        lambda **where: seqdiv.kl(P, [Q, Coin()], samples=100, **where),
        lambda **where: seqdiv.kl(P, Coin(), corpus=["0 1", "1"], **where),
        lambda **where: seqdiv.score([P, Coin()], ["0 1", "1"], **where),
        lambda **where: seqdiv.fit(Coin(), order=2, samples=100, **where),
    ):
        assert job(workers=client).to_dict() == job().to_dict()
    assert not sent


def test_training_and_matching_equal_those_on_threads(client):
    pairs = cipher_pairs(np.random.default_rng(0), 2000)
    local, remote = pair.train(pairs), pair.train(pairs, workers=client)
    assert local.training == remote.training
    assert np.array_equal(local.context.bigrams.extra, remote.context.bigrams.extra)
    sources, targets = zip(*pairs, strict=True)
    assert pair.match(local, sources, targets, top=2, workers=client) == pair.match(
        local, sources, targets, top=2
    )


def test_an_error_on_a_worker_stays_ours(client, write):
    with pytest.raises(seqdiv.SeqdivError, match="sample, line 5"):
        seqdiv.score(P, write("sample", "4 2\n0\n1 1\n1 0\n3 1\n"), workers=client)


def test_a_worker_killed_in_the_middle_changes_nothing(client):
    lines = ["".join(string) for string in seqdiv.sample(P, 120_000)]
    before = set(client.run(os.getpid).values())

    def killing():
        for i, line in enumerate(lines):
            if i == 60_000:
                os.kill(min(before), signal.SIGKILL)
            yield line

    assert seqdiv.score([P, Q], killing(), workers=client) == seqdiv.score([P, Q], lines)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before


def test_an_unreachable_scheduler_is_a_clear_error(command, examples):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = command(
            "entropy", examples / "target.pcfg", "--cluster", f"127.0.0.1:{unused.getsockname()[1]}"
        )
    assert result.status == 1
    assert "no Dask scheduler answers" in result.err
