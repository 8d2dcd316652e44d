"""Each remedy that an error about a context-free grammar offers is followed."""

import pytest

from tests.oracles.grammars import CATALAN, DYCK

pytestmark = pytest.mark.filterwarnings("ignore::seqdiv.SeqdivWarning")
FILES = {
    "dyck": DYCK,
    "runs": CATALAN,
    "often": "S -> S S [0.6] | 'a' [0.4]",
    "critical": "S -> S S [0.5] | 'a' [0.5]",
    "never": "S -> S S [1]",
    "b": "S -> 'b' S [0.5] | 'a' 'b' [0.5]",
    "bs": "S -> 'a' S 'a' [0.5] | 'c' [0.5]",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(name, text)


#: The remedy, the command that fails, and the one that follows it.
COMMANDS = [
    ("with --normalize", "info often", "info often --normalize"),
    ("the rules of 'S' that end likelier", "info often", "info runs"),
    ("the rules that end them likelier", "info critical", "info runs"),
    ("such as A -> 'a'", "info never --normalize", "info runs"),
    ("only as .pcfg or .json", "convert dyck x.att", "convert dyck x.pcfg"),
    ("use seqdiv fit", "convert dyck x.arpa", "fit dyck --order 2 -o x.arpa"),
    ("try seqdiv info", "draw dyck", "info dyck"),
    ("--vocabulary shared", "kl b runs --smooth 0.1", "kl dyck dyck --vocabulary shared"),
    ("leave out --vocabulary shared", "kl bs b --vocabulary shared", "kl bs b"),
    ("a larger --precision", "entropy runs --precision 1e-9", "entropy runs --precision 0.05"),
]


@pytest.mark.parametrize(("remedy", "fails", "follows"), COMMANDS, ids=[r[1] for r in COMMANDS])
def test_commands(command, remedy, fails, follows):
    failed = command(*fails.split())
    assert failed.status == 1
    assert remedy in failed.err
    assert command(*follows.split()).status == 0
