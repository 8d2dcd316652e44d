"""Run the benchmarks, and print the tables of docs/performance.md."""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import seqdiv
from benchmarks import (
    ambiguous,
    automata,
    building,
    corpora,
    gguf,
    grammars,
    journeys,
    learning,
    linking,
    mixing,
    names,
    neural,
    ngrams,
    reading,
    screening,
)
from benchmarks.harness import SEQDIV, Places, timed

#: Each group, and the folder that it needs.
GROUPS = {
    "start": (automata.start, "scratch"),
    "automata": (automata.kl, "scratch"),
    "solver": (automata.hard_cases, "scratch"),
    "ambiguous": (ambiguous.entropies, "scratch"),
    "hmms": (ambiguous.large_hmms, "scratch"),
    "coverage": (ambiguous.coverages, "scratch"),
    "corpora": (corpora.scoring, "scratch"),
    "reading": (reading.large_files_and_rows, "scratch"),
    "ngrams": (ngrams.kl_and_scoring, "arpa"),
    "pruning": (building.pruning, "arpa"),
    "growth": (building.growth, "arpa"),
    "fitting": (building.training, "arpa"),
    "mixing": (mixing.quality_and_speed, "arpa"),
    "problems": (learning.problems, "scratch"),
    "learning": (learning.others, "data"),
    "grammars": (grammars.scoring_and_cross_entropy, "scratch"),
    "neural": (neural.along_a_corpus, "arpa"),
    "gguf": (gguf.agreement, "gguf"),
    "turns": (gguf.turns, "gguf"),
    "alarms": (journeys.false_alarms, "data"),
    "steady": (journeys.steady_logs, "scratch"),
    "size": (journeys.size_coverage, "scratch"),
    "power": (journeys.power, "data"),
    "drift": (journeys.drift_dates, "scratch"),
    "logs": (journeys.speed, "scratch"),
    "matching": (names.speed, "data"),
    "accuracy": (names.accuracy, "data"),
    "scripts": (names.beside_romanisation, "sources"),
    "namesakes": (names.namesakes, "data"),
    "training": (names.training, "data"),
    "screening": (screening.trials_beside_peers, "data"),
    "customers": (screening.many_customers, "data"),
    "linking": (linking.febrl, "data"),
}
#: The headings of a group's last three columns, where they are not the usual ones.
HEADINGS = {
    "gguf": "seqdiv | `llama-perplexity` | Ratio",
    "problems": "seqdiv's size, excess and time | Its KL | That of ALERGIA, hmmlearn, Kneser-Ney",
    "coverage": "Covered | With rare events | ",
    "alarms": 'The verdict is "changed" | A step is named | ',
    "steady": "`drift` finds a change | `compare --split` does | ",
    "size": "True size | Mean estimate | Covered",
    "power": "`compare` | Chi-square of whole journeys | ",
    "drift": "F1 of `drift` | F1 of pm4py | Its time over ours",
    "logs": "seqdiv | pandas | Its time over ours",
    "accuracy": "First, calibration error | `auto` | Among the test: first, reversed, worse error",
    "scripts": "First, calibration error | By romanisation | ",
    "namesakes": "Listed, and found above 0.5 | Absent, and matched above 0.5 | ",
    "screening": "seqdiv | nomenklatura's logic-v2 | RapidFuzz",
    "linking": "seqdiv | Peer | Difference",
}

#: These groups time nothing, so they run last, and side by side.
UNTIMED = (
    *("steady", "alarms", "coverage", "accuracy", "screening", "size", "scripts", "power"),
    *("training", "namesakes", "linking"),
)


def print_table(name, folders):
    """Run one group in this process."""
    function, folder = GROUPS[name]
    with tempfile.TemporaryDirectory() as scratch:
        places = Places(Path(scratch), **folders)
        if getattr(places, folder) is None:
            print(f"Skipped {name}, which needs --{folder}.\n")
            return
        print(f"| `{name}` | {HEADINGS.get(name, 'seqdiv | Peer | Ratio')} |\n|---|---|---|---|")
        for row in function(places):
            print(f"| {' | '.join(row)} |", flush=True)
        print()


def run_apart(folders, name):
    """Run one group in a process of its own, print its table, and tell whether it came through."""
    options = [f"--{key.replace('_', '-')}={own}" for key, own in folders.items() if own]
    command = sys.executable, "-m", "benchmarks", name, *options
    seconds, done = timed(partial(subprocess.run, command, stdout=subprocess.PIPE, text=True), 1)
    print(done.stdout, end="", flush=True)
    print(f"{name} took {seconds:.0f} s, with the status {done.returncode}", file=sys.stderr)
    return not done.returncode


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"some of: {', '.join(GROUPS)}; by default, all")
parser.add_argument("--data", type=Path, help="the folder that holds names/, lists/ and logs/")
parser.add_argument("--sources", type=Path, help="the folder that holds rigour's lists")
parser.add_argument("--arpa", type=Path, help="the folder that holds gcide.3.arpa and its like")
parser.add_argument("--gguf", type=Path, help="the folder that holds F16.gguf and its like")
parser.add_argument("--xes-megabytes", type=int, default=1000, help="the size of the XES log")
given = vars(parser.parse_args())
groups = given.pop("groups") or list(GROUPS)

compileall.compile_dir(Path(seqdiv.__file__).parent, quiet=1)  # as pip does when it installs
if len(groups) == 1:
    print_table(groups[0], given)
else:
    subprocess.run([*SEQDIV, "compile"], check=True)
    passed = [run_apart(given, name) for name in groups if name not in UNTIMED]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed += pool.map(partial(run_apart, given), [own for own in UNTIMED if own in groups])
    sys.exit(not all(passed))
