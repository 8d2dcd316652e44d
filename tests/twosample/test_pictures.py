"""The pictures are 16:9, keep their texts apart and in view, and show users' text as text."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text

import seqdiv
from seqdiv import SeqdivError
from seqdiv.results.slides import BLUE, ORANGE
from tests.oracles.journeys import draw_journeys, make_chain, make_log, plant


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    journeys = draw_journeys(rng, make_chain(rng, 30, 0.08), 2400)
    journeys = [plant(rng, j, "repeated", "a3", k > 1200) for k, j in enumerate(journeys)]
    log = make_log(rng, journeys, half=np.arange(2400) // 1200, sixth=np.arange(2400) // 400)
    return log.assign(activity="Check $\\frac$ of form " + log["activity"], coin=log["case"] % 2)


def list_texts(figure):
    figure.draw_without_rendering()
    return [
        text for text in figure.findobj(Text) if text.get_visible() and "form" in text.get_text()
    ]


@pytest.mark.parametrize("kind", [None, "map"])
@pytest.mark.parametrize("by", ["half", "sixth", "coin"])
def test_thirty_activities_are_readable(log, by, kind):
    figure = seqdiv.plot(seqdiv.compare(log, by=by), kind=kind)
    assert figure.get_figwidth() / figure.get_figheight() == pytest.approx(16 / 9)
    texts = list_texts(figure)
    boxes = [text.get_window_extent() for text in texts]
    assert len(boxes) >= (30 if kind else 1)
    assert all(text.get_size() >= 9.5 and "$\\frac$" in text.get_text() for text in texts)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_only_a_change_beyond_chance_has_a_colour(log):
    def list_colours(by):
        [axes] = seqdiv.plot(seqdiv.compare(log, by=by), kind="map").axes
        return {to_hex(arc.get_edgecolor()) for arc in axes.patches}

    assert {BLUE, ORANGE} < list_colours("half")
    assert list_colours("coin") == {"#c4c4c4"}


def test_the_timeline_marks_each_change(log):
    result = seqdiv.drift(log)
    figure = seqdiv.plot(result)
    assert list_texts(figure)[0].get_text() == result.changes[0].steps[0].describe()
    assert result.changes[0].time[:10] in [text.get_text() for text in figure.findobj(Text)]
    first, last = figure.axes[-1].get_xlabel().split(" to ")
    assert first < result.changes[0].time < last
    with pytest.raises(SeqdivError, match="no picture of the kind 'map'"):
        seqdiv.plot(result, kind="map")


def test_results_with_nothing_to_show_still_have_a_picture():
    for result, kind in [
        (seqdiv.compare([["a"]] * 2, [["b"]]), None),
        (seqdiv.compare([["a"]] * 2, [["b"]]), "map"),
        (seqdiv.compare([["a"]] * 20, [["a"]] * 20), "map"),
        (seqdiv.drift([["a"]] * 40), None),
    ]:
        figure = seqdiv.plot(result, kind=kind)
        figure.draw_without_rendering()
        assert figure.texts[0].get_text() == str(result).partition("\n")[0]


def test_a_picture_may_not_overwrite_the_log(command, write):
    path = write("log.svg", "case,activity\n1,a\n")
    assert "this is also the input" in command("compare", path, path, "--map", path).err
