"""A diagram of only the busiest arcs."""

import re

import pytest

import seqdiv
from seqdiv import LimitError, SeqdivError, limits

#: The move from Help is certain but rare, and that from Home to Pay unlikely but common.
EDGES = """from,to,count
Start,Home,1000
Home,Pay,200
Home,Help,10
Home,End,790
Help,End,10
Pay,End,200
"""


def list_edges(diagram):
    names = dict(re.findall(r'^\t(\d+) \[label="?(\w+)', diagram.source, re.MULTILINE))
    edges = re.findall(r"^\t(\d+) -> (\d+)", diagram.source, re.MULTILINE)
    return {(names[source], names[target]) for source, target in edges}


def test_arcs_are_chosen_by_their_expected_uses(write, command):
    path = write("chain.csv", EDGES)
    diagram = seqdiv.draw(path, arcs=4)
    assert list_edges(diagram) == {
        ("Start", "Home"),
        ("Home", "End"),
        ("Home", "Pay"),
        ("Pay", "End"),
    }
    assert "Help" not in diagram.source
    caption = f"the rarest 2 of 6 arcs ({100 * 20 / 2210:.3g}% of the traffic), and 1 state"
    assert caption in diagram.source
    assert command("draw", path, "--arcs", 4).out == diagram.source


def test_nothing_is_said_if_nothing_is_left_out(write):
    diagram = seqdiv.draw(write("chain.csv", EDGES), arcs=6)
    assert len(list_edges(diagram)) == 6
    assert "Left out" not in diagram.source


def test_a_process_uses_its_long_run_shares():
    chain = seqdiv.markov_chain([[0.9, 0.1], [1, 0]], ["sun", "rain"], initial=[0, 1])
    assert list_edges(seqdiv.draw(chain, arcs=1)) == {("sun", "sun")}


def test_a_state_that_takes_the_blame_stays(write):
    p = write("p.csv", EDGES)
    q = write("q.csv", EDGES.replace("Help,End,10", "Help,End,1\nHelp,Pay,9"))
    source = seqdiv.draw(p, q, arcs=4).source
    assert r"Help\n100.0%" in source
    assert re.search(r"Shading: .*\\nLeft out: ", source)


def test_only_the_drawn_arcs_count_towards_the_limit(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DRAWN_ARCS", 4)
    monkeypatch.setattr("graphviz.Digraph.pipe", lambda self, **options: self.source.encode())
    path, picture = write("chain.csv", EDGES), tmp_path / "chain.svg"
    with pytest.raises(LimitError, match="draw the busiest with arcs="):
        seqdiv.draw(path, path=picture)
    seqdiv.draw(path, path=picture, arcs=4)
    assert "Left out" in picture.read_text()


@pytest.mark.parametrize("arcs", [0, 0.5, True])
def test_a_bad_count_is_refused(write, arcs):
    with pytest.raises(SeqdivError, match="a whole number above 0"):
        seqdiv.draw(write("chain.csv", EDGES), arcs=arcs)


def test_an_arc_names_its_symbol_unless_its_state_does(write, examples):
    assert '[label="  0.79"]' in seqdiv.draw(write("chain.csv", EDGES)).source
    assert '[label="login : 1"]' in seqdiv.draw(examples / "target.pcfg").source
