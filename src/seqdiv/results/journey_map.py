"""A map of the journeys: width for traffic, colour for change, and grey for what could be chance.

Activities stand in rows, from the start at the top to the stop at the foot. The layout is made
here, since Graphviz chooses its own shape and type size, and a slide fixes both.
"""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from seqdiv.errors import quantify
from seqdiv.models.ngram.joining import BEGIN
from seqdiv.results.comparison import (
    Comparison,
    JourneyMap,
    StepChange,
    format_activity,
    format_share,
)
from seqdiv.results.slides import (
    BLUE,
    INK,
    ORANGE,
    PURPLE,
    abbreviate,
    add_legend,
    shorten,
    start_slide,
)
from seqdiv.runtime.arrays import Floats

#: An activity, the start as <s>, or the stop as None.
_Node = str | None

_MOST_NODES, _MOST_ROWS, _MOST_COLUMNS = 42, 11, 7
#: The most rows if names take two lines, and the characters in a line.
_MOST_TALL_ROWS, _LINE = 8, 17
#: Grey arcs for each activity, and coloured arcs and their labels in all.
_ARCS_A_NODE, _MOST_CHANGED, _MOST_LABELS = 1.8, 24, 8
#: The size of the axes, in inches, which are also its coordinates.
_WIDTH, _HEIGHT = 12.2, 5.7
#: How far an arc may bow, in inches, from the least on.
_BOWS = 0.0, *(sign * 0.2 * 1.3**k for k in range(11) for sign in (1, -1))
_NOISE = "#c4c4c4"


class MapArc(NamedTuple):
    """A move, with the step that changed on it, if any did."""

    source: _Node
    target: _Node
    traffic: int
    change: StepChange | None


def plot_map(result: Comparison) -> Figure:
    """Return the busiest moves of all groups together, with those that changed in colour."""
    arcs = _choose_arcs(result)
    hidden = result.map.hidden + len(result.map.moves) - len(arcs)
    subtitle = "Width shows traffic, and colour a change beyond chance."
    if hidden:
        subtitle += f" Not shown: {quantify(hidden, 'rarer move')}."
    figure = start_slide(result.state_verdict(), subtitle)
    if not arcs:
        return figure
    axes = figure.add_subplot(xlim=(0, _WIDTH), ylim=(_HEIGHT, 0))
    axes.set_axis_off()
    labels = _label_nodes({node for arc in arcs for node in arc[:2]})
    most_rows = _MOST_TALL_ROWS if "\n" in "".join(labels.values()) else _MOST_ROWS
    rows = _arrange_rows(labels, result.map, most_rows)
    canvas = _MapCanvas(axes, _place_nodes(rows, arcs), labels)
    busiest = max(arc.traffic for arc in arcs)
    widths = ((1.2 if a.change else 0.5) + 6 * np.sqrt(a.traffic / busiest) for a in arcs)
    curves = [canvas.draw_arc(arc, width) for arc, width in zip(arcs, widths, strict=True)]
    for arc, curve in zip(arcs[:_MOST_LABELS], curves, strict=False):
        if arc.change:
            canvas.label_arc(curve, _label_change(arc.change, result.names), _choose_colour(arc))
    keys = {ORANGE: "became likelier", BLUE: "became less likely"}
    if len(result.groups) > 2:
        keys = {PURPLE: "differs among the groups"}
    keys[_NOISE] = "no change found"
    add_legend(figure, [Line2D([], [], color=c, linewidth=4) for c in keys], list(keys.values()))
    return figure


def _choose_arcs(result: Comparison) -> list[MapArc]:
    """Return the moves that changed, then each activity's busiest ways in and out, then others."""
    changes: dict[tuple[_Node, _Node], StepChange] = {}
    for step in result.steps:
        changes.setdefault((step.context[-1], step.symbol), step)
    arcs = {
        (key := (move.context[0], move.symbol)): MapArc(*key, sum(move.counts), changes.get(key))
        for move in result.map.moves
    }
    changed = [arcs[key] for key in changes if key in arcs]
    nodes: set[_Node] = {BEGIN, None}
    for arc in [*changed[:_MOST_LABELS], *arcs.values()]:
        if len(nodes | {arc.source, arc.target}) <= _MOST_NODES:
            nodes |= {arc.source, arc.target}
    inner = [arc for arc in arcs.values() if nodes.issuperset(arc[:2])]
    onward = [arc for arc in reversed(inner) if arc.source != arc.target]  # the busiest come last
    needed = [
        *{arc.source: arc for arc in onward}.values(),
        *{a.target: a for a in onward}.values(),
    ]
    changed = [arc for arc in changed if nodes.issuperset(arc[:2])][:_MOST_CHANGED]
    chosen = {arc[:2]: arc for arc in [*changed, *needed]}
    for arc in inner:
        if len(chosen) < len(changed) + _ARCS_A_NODE * len(nodes):
            chosen[arc[:2]] = arc
    return list(chosen.values())


def _choose_colour(arc: MapArc) -> str:
    if arc.change is None:
        return _NOISE
    if len(arc.change.counts) > 2:
        return PURPLE
    before, after = arc.change.probabilities
    return ORANGE if after > before else BLUE


def _label_change(step: StepChange, names: Sequence[str]) -> str:
    """Return the figures of a step, and the rest of its context if that is longer than a move's."""
    if len(names) == 2:
        label = " → ".join(map(format_share, step.counts, step.visits))
    else:
        k = step.outlier
        label = f"{format_share(step.counts[k], step.visits[k])} in {shorten(names[k], 14)}"
    earlier = shorten(", ".join(map(format_activity, step.context[:-1])), 24)
    return f"{label}\nafter {earlier}" if earlier else label


def _label_nodes(nodes: Iterable[_Node]) -> dict[_Node, str]:
    """Return the text of each node, in one line or two."""
    names = {node: format_activity(node) for node in nodes}
    tops = {name: (textwrap.wrap(name, _LINE + 1) or [""])[0] for name in names.values()}
    rests = {name: name.strip()[len(top) :].strip() for name, top in tops.items()}
    forms = abbreviate(rests.values(), _LINE + 1)
    return {node: f"{tops[name]}\n{forms[rests[name]]}".strip() for node, name in names.items()}


def _arrange_rows(nodes: Iterable[_Node], journeys: JourneyMap, most: int) -> list[list[_Node]]:
    """Return rows in which each activity is below the earlier one that leads to it most often."""
    names = [node for node in nodes if node and node != BEGIN]
    depths: dict[_Node, int] = {BEGIN: 0}
    for name in sorted(names, key=lambda name: (journeys.positions[name], name)):
        ways = (move.context[0] for move in journeys.moves if move.symbol == name)  # busiest first
        source = next((each for each in ways if each in depths), BEGIN)
        depths[name] = depths[source] + 1
    del depths[BEGIN]
    scale = min(1, (most - 2) / max(depths.values(), default=1))
    rows: list[list[_Node]] = [[BEGIN]]
    level = 0
    for node in sorted(depths, key=depths.__getitem__):
        wanted = int(np.ceil(depths[node] * scale))
        if wanted > level or len(rows[-1]) == _MOST_COLUMNS:
            rows.append([])
        rows[-1].append(node)
        level = wanted
    return [*rows, [None]]


def _place_nodes(rows: list[list[_Node]], arcs: Sequence[MapArc]) -> dict[_Node, Floats]:
    """Return the centre of each node. Each row is sorted by where its neighbours stand."""
    places: dict[_Node, Floats] = {}
    pulls: dict[_Node, list[tuple[_Node, float]]] = {node: [] for row in rows for node in row}
    for source, target, traffic, _ in arcs:
        pulls[source].append((target, traffic**0.5))
        pulls[target].append((source, traffic**0.5))

    def find_barycentre(node: _Node) -> float:
        known = [(places[other][0], pull) for other, pull in pulls[node] if other in places]
        return sum(x * pull for x, pull in known) / sum(pull for _, pull in known) if known else 0

    for level in [*range(len(rows))] * 4:
        row = sorted(rows[level], key=find_barycentre)
        # Every other row is narrower, so that arcs that skip a row find a way between its nodes.
        step = _WIDTH / (len(row) + (0.6 if level % 2 else 0))
        y = 0.2 + (_HEIGHT - 0.4) * level / (len(rows) - 1)
        for k, node in enumerate(row):
            places[node] = np.array([_WIDTH / 2 + (k - (len(row) - 1) / 2) * min(step, 3.6), y])
    return places


class _MapCanvas:
    """Axes with the nodes on them. It keeps arcs off the nodes, and labels off all else."""

    def __init__(self, axes: Axes, places: dict[_Node, Floats], labels: dict[_Node, str]) -> None:
        self._axes, self._places = axes, places
        self._taken: list[Floats] = []  # the centre and the half-sizes of each box
        self._coloured: list[Floats] = []  # the points of each arc that changed
        self._bows: dict[tuple[_Node, _Node], float] = {}
        self._boxes = {
            node: self._draw_node(node, labels.get(node, format_activity(node))) for node in places
        }

    def _draw_node(self, node: _Node, text: str) -> Floats:
        """Draw a node, and return its box."""
        face, ink = (INK, "white") if node in (BEGIN, None) else ("white", INK)
        box = {"boxstyle": "round,pad=0.3", "facecolor": face, "edgecolor": INK, "linewidth": 0.8}
        return self._write(
            self._places[node], text, 9.5 if "\n" in text else 10.5, color=ink, bbox=box
        )

    def _write(self, centre: Floats, text: str, size: float, **style: Any) -> Floats:
        """Draw a text above the arcs, and return the box that it takes."""
        style |= {"ha": "center", "va": "center", "parse_math": False, "zorder": 5, "size": size}
        self._axes.text(centre[0], centre[1], text, **style)
        self._taken.append(np.array([centre, _estimate_half_size(text, size)]))
        return self._taken[-1]

    def _count_hits(self, points: Floats, half_size: Floats | float) -> Floats:
        """Count for each point the boxes that a box of this size around it would overlap."""
        centres, halves = np.array(self._taken).transpose(1, 0, 2)
        hits: Floats = (np.abs(points[:, None] - centres) < halves + half_size).all(2).sum(1)
        return hits

    def draw_arc(self, arc: MapArc, width: float) -> Floats:
        """Draw an arc with the least bow that keeps it off other nodes, and return its points."""
        source, target = self._boxes[arc.source], self._boxes[arc.target]
        if arc.source == arc.target:
            turn = np.linspace(0.8 * np.pi, -0.8 * np.pi, 40)
            loop = np.c_[source[1, 0] + 0.14 + 0.17 * np.cos(turn), 0.17 * np.sin(turn)]
            curve = source[0] + loop * [-1 if source[0, 0] < _WIDTH / 2 else 1, 1]  # on the outside
            width = min(width, 3)
        else:
            curves = {bow: _bend_between(source, target, bow) for bow in _BOWS}
            if (back := self._bows.get((arc.target, arc.source))) is not None:
                for bow in [each for each in curves if abs(each + back) < 0.19]:
                    del curves[bow]  # which would lie on the arc that goes the other way
            bow = min(curves, key=lambda bow: self._rate_curve(curves[bow]) + abs(bow))
            curve, self._bows[arc[:2]] = curves[bow], bow
        head = f"-|>,head_length={5 + width / 2},head_width={2.2 + width / 5}"
        style: dict[str, Any] = {"color": _choose_colour(arc), "zorder": 3 if arc.change else 1}
        patch = FancyArrowPatch(path=Path(curve), arrowstyle=head, linewidth=width, **style)
        self._axes.add_patch(patch).set(capstyle="butt", joinstyle="miter", clip_on=False)
        points = np.asarray(curve, np.float64)
        if arc.change:
            self._coloured.append(points)
        return points

    def _rate_curve(self, curve: Floats) -> float:
        """Return how badly a curve runs over boxes or leaves the picture."""
        is_outside = (curve < 0) | (curve > [_WIDTH, _HEIGHT])
        return float(self._count_hits(curve, 0.02).sum() + is_outside.sum())

    def label_arc(self, curve: Floats, text: str, colour: str) -> None:
        """Write a label on or beside a curve, where it hides least and no other text."""
        half = _estimate_half_size(text, 9.5)
        along = curve[(np.linspace(0.15, 0.85, 15) * len(curve)).astype(int)]
        offsets = np.array([[0, 0], [0, -1], [0, 1], [1, 0], [-1, 0]]) * (half + 0.04)
        points = (along + offsets[:, None]).reshape(-1, 2)
        costs = 10.0 * self._count_hits(points, half)
        costs += 20 * (np.abs(points[:, 0] - _WIDTH / 2) > _WIDTH / 2 - half[0])
        costs += np.add.outer([0, 1, 1, 1, 1], np.abs(np.linspace(-0.5, 0.5, 15))).ravel()
        for other in self._coloured:  # a label may hide a little of its own arc, and no other
            covered = (np.abs(points[:, None] - other) < half).all(2).mean(1)
            costs += 4 * covered if other is curve else 3 * (covered > 0)
        best = points[costs.argmin()]
        if self._count_hits(best[None], half - 0.04).any():  # the colour must then do
            return
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.9}
        self._write(best, text, 9.5, color=colour, weight="bold", bbox=box)


def _estimate_half_size(text: str, size: float) -> Floats:
    """Return about half the width and half the height of a text's box, in inches."""
    lines = text.split("\n")
    em = size / 72
    return np.array([(0.29 * max(map(len, lines)) + 0.4) * em, (0.6 * len(lines) + 0.25) * em])


def _bend_between(source: Floats, target: Floats, bow: float) -> Floats:
    """Return the points of a parabola between the centres of two boxes that lie outside both."""
    t, way = np.linspace(0, 1, 200)[:, None], target[0] - source[0]
    across = np.array([-way[1], way[0]]) / np.hypot(*way)
    points = source[0] + t * way + 4 * t * (1 - t) * bow * across
    is_free = [(np.abs(points - centre) > half + 0.03).any(1) for centre, half in (source, target)]
    free: Floats = points[is_free[0] & is_free[1]]
    return free if len(free) > 2 else points
