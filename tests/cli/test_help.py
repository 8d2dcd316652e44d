"""What `--help` says, and what the shell completes."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from seqdiv.cli.examples import SUMMARIES


@pytest.mark.parametrize("group", [[], ["pair"]])
def test_no_summary_is_cut_off(command, group):
    listed = command(*group, "--help").out.partition("Commands:")[2].splitlines()[1:]
    assert len(listed) >= 6
    assert all(re.fullmatch(r"  [a-z-]+ +[A-Z].*\w\.", line) for line in listed)


@pytest.mark.filterwarnings("ignore::seqdiv.SeqdivWarning")
@pytest.mark.parametrize("name", SUMMARIES)
def test_each_example_runs(command, examples, tmp_path, monkeypatch, name):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    example = command(*name.split(), "--help").out.partition("Example:")[2]
    assert example.split()[0] == "seqdiv"
    assert command(*shlex.split(example)[1:]).status == 0


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("cro", "cross-entropy"), ("pair ev", "evaluate"), ("kl --corp", "--corpus")],
)
def test_the_shell_completes(typed, expected):
    words = {"COMP_WORDS": f"seqdiv {typed}", "COMP_CWORD": str(len(typed.split()))}
    environment = os.environ | words | {"_SEQDIV_COMPLETE": "complete_bash"}
    done = subprocess.run(
        [sys.executable, "-m", "seqdiv"],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.split() == [expected]
