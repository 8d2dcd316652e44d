"""The command as a process: its streams, signals and limits."""

import gzip
import math
import os
import signal
import subprocess
import sys
import time

import pytest

import seqdiv

SEQDIV = [sys.executable, "-m", "seqdiv"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


def run(*arguments, **options):
    return subprocess.run(
        [*SEQDIV, *map(str, arguments)], capture_output=True, text=True, timeout=200, **options
    )


def test_help_imports_nothing_heavy():
    imports = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "cross-entropy" in imports.stdout
    assert "typer" in imports.stderr
    assert not any(name in imports.stderr for name in ("numba", "scipy", "numpy"))


def test_standard_input_and_warnings():
    result = run("entropy", "-", input="S -> a [0.33] | b [0.33] | c [0.33]")
    assert result.stdout.startswith("Entropy: 1.58496250072 bits per string (exact")
    assert "seqdiv: warning: -: rescaled 1 sum to 1" in result.stderr


def test_a_closed_pipe_is_silent(examples):
    arguments = [*SEQDIV, "sample", examples / "target.pcfg", "-n", "100000000"]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout.readline().startswith("login")
        process.stdout.close()
        assert [line for line in process.stderr if "compiling" not in line] == []


def test_ctrl_c_leaves_no_partial_file(tmp_path, examples):
    arguments = [
        *SEQDIV,
        "sample",
        examples / "target.pcfg",
        "-n",
        "1000000000",
        "-o",
        tmp_path / "out.txt",
    ]
    with subprocess.Popen(
        arguments,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(
            path.stat().st_size for path in tmp_path.iterdir()
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def grammar(lines):
    return "\n".join(lines).encode()


def two_random(folder, states, symbols):
    for seed in (1, 2):
        seqdiv.save(seqdiv.random_automaton(states, symbols, seed=seed), folder / f"{seed}.json")
    return ["kl", "1.json", "2.json"]


def one_file(content, *arguments):
    def prepare(folder):
        (folder / "file").write_bytes(content())
        return arguments or ["info", "file"]

    return prepare


def ideographs(count):
    return "".join(f"{chr(0x4E00 + i)}\t{chr(0x6000 + i)}\n" for i in range(count)).encode()


def epsilon_chain(states=3000):
    """As OpenFst text, since the same rules in grammar text would simply stay a grammar."""
    half = repr(math.log(2))
    arcs = (f"{i} {i + 1} <eps> {half}\n{i} {states} a{i} {half}\n" for i in range(states))
    return f"{''.join(arcs)}{states}\n".encode()


PAST_LIMITS = {
    "pairs of states": lambda folder: two_random(folder, 30_000, 2),
    "arcs between pairs": lambda folder: two_random(folder, 2_000, 40),
    "arcs,": lambda folder: ["random", "--states", 10**9],
    "arcs from expanding": one_file(
        lambda: grammar([*(f"X{i} -> X{i + 1} X{i + 1} [1]" for i in range(60)), "X60 -> 'a' [1]"])
    ),
    "in place of epsilon": one_file(epsilon_chain),
    "characters in a line": one_file(lambda: gzip.compress(b"a" * 10**7) * 1000),
    "characters in this file": one_file(lambda: gzip.compress(b"S -> 'a' [1]\n" * 10**6) * 1000),
    "n-grams in the header": one_file(lambda: b"\\data\\\nngram 1=9000000000\n"),
    "orders": one_file(lambda: grammar(["\\data\\", *(f"ngram {k}=1" for k in range(1, 99))])),
    "symbols in one string": one_file(
        lambda: b"S -> a S [0.999999999999] | [1e-12]", "sample", "file"
    ),
    "cells in the lattice": lambda folder: ["pair", "align", "en-ru", "a" * 50_000, "а" * 50_000],
    "pairs of characters": one_file(
        lambda: ideographs(3000), "pair", "train", "file", "-o", "out.json"
    ),
    "tokens in": lambda folder: ["pair", "align", "en-ru", "a " * 1000, "а"],
    "arcs in a picture": lambda folder: ["draw", two_random(folder, 2000, 2)[1], "-o", "out.png"],
}


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_input_past_a_limit_is_refused_in_2_gb(tmp_path, limit):
    import resource

    arguments = PAST_LIMITS[limit](tmp_path)
    result = run(
        *arguments,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert limit in result.stderr.splitlines()[-1]
    assert "which is the limit" in result.stderr
