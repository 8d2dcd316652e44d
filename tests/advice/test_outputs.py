"""Each remedy for an output that fails is followed. Dask's are in runtime/test_cluster.py."""

import sys
import tempfile
from pathlib import Path

import pytest
from xopen import xopen

import seqdiv
from seqdiv import SeqdivError, limits
from seqdiv.io import output

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's files and limits")
RUN = "S -> 'a' S [0.5] | [0.5]"
EACH = "line\tlength\tm\n1\t1\t-2.0\n"
SCORE = "score m --corpus c --each "


@pytest.fixture(autouse=True)
def folder(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("m", RUN), write("c", "a\n"), Path("d").mkdir()
    write("long.tsv", "ivan\tиван\n" + "a" * 40_000 + "\tа\n")
    write("ambiguous", "S -> 'a' S [0.3] | 'a' T [0.4] | [0.3]\nT -> 'a' T [0.6] | [0.4]")


#: The remedy, the command that fails, the one that follows it, and what its last file then holds.
COMMANDS = [
    ("write to another file", SCORE + "c", SCORE + "x", EACH),
    ("write to another file", SCORE + "x.svg --plot x.svg", SCORE + "x --plot x.svg", "<svg"),
    ("write it elsewhere", SCORE + "/dev/full", SCORE + "x", EACH),
    ("check the path", SCORE + "absent/x", SCORE + "d/x", EACH),
    ("the name of a file in it", SCORE + "d", SCORE + "d/x", EACH),
    ("end it with the name of a file", SCORE + "d/", SCORE + "d/x", EACH),
    ("in .png, .svg or .pdf", SCORE + "x --plot x.jpg", SCORE + "x --plot x.svg", "<svg"),
    ("end the name in .txt", "sample m -o x.xlsx", "sample m -o x.txt", "a\n"),
    ("in .dot, .svg", "draw m -o x.jpg", "draw m -o x.dot", "digraph"),
    ("draw P alone", "draw ambiguous m -o x.dot", "draw ambiguous -o x.dot", "digraph"),
    (
        "write a .tsv",
        "pair score en-ru long.tsv --each x.xlsx",
        "pair score en-ru long.tsv --each x.tsv",
        "a" * 40_000,
    ),
]


@pytest.mark.parametrize(
    ("remedy", "fails", "follows", "holds"), COMMANDS, ids=[row[1] for row in COMMANDS]
)
def test_commands(command, remedy, fails, follows, holds):
    assert remedy in command(*fails.split()).err
    assert command(*follows.split()).status == 0
    assert holds in Path(follows.split()[-1]).read_text("utf-8")


@pytest.mark.parametrize("name", ["x.xls", "x.ODS", "x.xlsm", "x.xls.gz", "x.parquet", "x.json"])
def test_a_format_that_we_do_not_write_is_named_otherwise(name):
    from openpyxl import load_workbook

    with pytest.raises(SeqdivError, match=r"in \.xlsx for a workbook, or in \.csv or \.tsv"):
        seqdiv.score("m", "c", each=name)
    assert not Path(name).exists()
    seqdiv.score("m", "c", each="x.tsv"), seqdiv.score("m", "c", each="x.xlsx")
    assert Path("x.tsv").read_text() == EACH
    assert list(load_workbook("x.xlsx").active.values)[1] == (1, 1, -2)


def test_a_table_is_refused_before_the_work(command):
    line = "pair train long.tsv -o model.json --each x.xls"
    assert "writes no table as .xls" in command(*line.split()).err
    assert not Path("model.json").exists()


def test_a_limit_on_size_is_raised():
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    seqdiv.score("m", "c")  # so that no compiled code is saved under the limit
    resource.setrlimit(resource.RLIMIT_FSIZE, (5, before[1]))
    try:
        with pytest.raises(SeqdivError, match="raise the limit on a file's size"):
            seqdiv.score("m", "c", each="x")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    seqdiv.score("m", "c", each="x")
    assert Path("x").read_text() == EACH


def test_another_temporary_folder_is_named(monkeypatch):
    from openpyxl import load_workbook

    monkeypatch.setattr(tempfile, "tempdir", "absent")
    with pytest.raises(SeqdivError, match="name another folder in TMPDIR"):
        seqdiv.score("m", "c", each="x.xlsx")
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("TMPDIR", "d")
    seqdiv.score("m", "c", each="x.xlsx")
    assert list(load_workbook("x.xlsx").active.values)[1] == (1, 1, -2)


def test_a_file_is_named_in_place_of_closed_standard_output(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    with pytest.raises(SeqdivError, match="give the name of a file"):
        seqdiv.score("m", "c", each="-")
    seqdiv.score("m", "c", each="x")
    assert Path("x").read_text() == EACH


def test_gzip_serves_where_zstandard_is_missing(monkeypatch):
    def without_zstandard(*arguments, **options):
        if options["format"] == "zst":
            raise ImportError
        return xopen(*arguments, **options)

    monkeypatch.setattr(output, "xopen", without_zstandard)
    with pytest.raises(SeqdivError, match=r"end the name in \.gz"):
        seqdiv.score("m", "c", each="x.zst")
    seqdiv.score("m", "c", each="x.gz")
    with xopen("x.gz", threads=0) as file:
        assert file.read() == EACH


def test_a_dot_file_serves_without_graphviz_and_past_its_limit(monkeypatch):
    monkeypatch.setenv("PATH", "d")
    with pytest.raises(SeqdivError, match=r"install it, or write a \.dot file"):
        seqdiv.draw("m", path="x.svg")
    monkeypatch.setattr(limits, "DRAWN_ARCS", 1)
    with pytest.raises(SeqdivError, match=r"write a \.dot file, and lay it out"):
        seqdiv.draw("m", path="x.svg")
    assert seqdiv.draw("m", path="x.dot").source == Path("x.dot").read_text()


def test_what_cannot_be_drawn_or_plotted():
    with pytest.raises(SeqdivError, match="try seqdiv info"):
        seqdiv.draw("en-ru")
    assert seqdiv.info("en-ru")["kind"] == "pair HMM (context)"
    with pytest.raises(
        SeqdivError, match=r"the result of compare, .* or give an automaton to draw"
    ):
        seqdiv.plot(model := seqdiv.load("m"))
    assert seqdiv.draw(model).source.startswith("digraph")
    assert seqdiv.plot(seqdiv.score(model, "c")).axes[0].lines[0].get_ydata()[-1] == 2


def test_workers_are_given_as_told(command, monkeypatch):
    for workers, remedy in (0, "give 1 or more"), ("2", "a number of threads as an integer"):
        with pytest.raises(SeqdivError, match=remedy):
            seqdiv.score("m", "c", workers=workers)
    assert seqdiv.score("m", "c", workers=1).models[0].per_string == 2
    assert "work without the cluster" in command("entropy", "m", "--cluster", "no://address").err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert '".[dask]"' in command("entropy", "m", "--cluster", "no://address").err
    assert command("entropy", "m", "--json").json["value"] == pytest.approx(2)
