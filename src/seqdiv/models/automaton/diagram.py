"""Draw state diagrams with Graphviz."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import graphviz
import numpy as np

from seqdiv.errors import escape_controls
from seqdiv.models.automaton.chain_form import find_chain_marks
from seqdiv.models.automaton.traffic import BusiestArcs
from seqdiv.models.machine import STOP, Machine, iterate_arcs

_NOTEBOOK_ARCS = 200
#: A state with this share of the shading is drawn even if all its arcs are left out.
_NOTABLE_SHARE = 0.01
#: The width in points of an arc that is never used, and what the busiest one has beyond that.
_THINNEST, _WIDENING = 0.5, 3.5
#: This keeps a bare probability clear of a wide arc.
_PADDING = "  "
_DOWNWARDS = {"rankdir": "TB", "ranksep": "0.2", "labelloc": "t"}


def render_notebook_svg(m: Machine, states: Sequence[str], symbols: Sequence[str]) -> str | None:
    """Return the diagram as SVG, or None if it has too many arcs or Graphviz is not installed."""
    if len(m.event) > _NOTEBOOK_ARCS:
        return None
    try:
        return str(draw_diagram(m, states, symbols, {}, "").pipe(format="svg", encoding="utf-8"))
    except graphviz.ExecutableNotFound:
        return None


def _escape_label(lines: list[str]) -> Any:
    """Return the lines as one label, escaping the backslashes, entities and <…> of Graphviz."""
    escaped = (escape_controls(line).replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
    return graphviz.nohtml("\\n".join(escaped))


def draw_diagram(
    m: Machine,
    states: Sequence[str],
    symbols: Sequence[str],
    shares: dict[str, float],
    caption: str,
    busiest: BusiestArcs | None = None,
) -> Any:
    """Return the state diagram of a machine as a `graphviz.Digraph`.

    If there is a `caption`, each state is also labelled and shaded by its entry in `shares`, which
    maps the names of states to fractions from 0 to 1. With `busiest`, only those arcs are drawn,
    with the states that they touch and those that have a notable share.
    """
    is_drawn, captions = np.ones(m.size, bool), [caption] if caption else []
    if busiest is not None and busiest.left_out:
        is_drawn = np.array([shares.get(name, 0.0) >= _NOTABLE_SHARE for name in states])
        is_drawn[m.source[busiest.is_kept]] = is_drawn[m.target[busiest.is_kept]] = True
        captions.append(busiest.describe(int(np.count_nonzero(~is_drawn))))
    font = {"fontname": "Helvetica", "fontsize": "11"}
    # A model that needs pruning has long paths, and a page is read more easily downwards.
    layout = {"rankdir": "LR"} if busiest is None else _DOWNWARDS
    diagram = graphviz.Digraph(
        graph_attr={**layout, "label": "\\n".join(captions), **font},
        node_attr=font,
        edge_attr=font,
    )
    stopping = m.event == STOP
    stops = dict(zip(m.source[stopping].tolist(), m.prob[stopping].tolist(), strict=True))
    largest = max(shares.values(), default=0.0) or 1.0
    for state in np.flatnonzero(is_drawn).tolist():
        name = states[state]
        lines = [name, f"stop {stops[state]:.3g}"] if state in stops else [name]
        style = {"peripheries": "2"} if state in stops else {}
        if caption:
            lines.append(f"{shares.get(name, 0.0):.1%}")
            style |= {
                "style": "filled",
                "fillcolor": f"0.03 {0.7 * shares.get(name, 0.0) / largest:.3f} 1",
            }
        diagram.node(str(state), _escape_label(lines), **style)
    for state, prob in zip(m.start, m.start_prob, strict=True):
        if is_drawn[state]:
            diagram.node(f"start{state}", shape="point")
            diagram.edge(f"start{state}", str(state), f"{prob:.3g}" if len(m.start) > 1 else None)
    is_chain = find_chain_marks(m, states, symbols) is not None
    _add_edges(
        diagram, m, [_PADDING if is_chain else f"{symbol} : " for symbol in symbols], busiest
    )
    return diagram


def _add_edges(
    diagram: Any, m: Machine, prefixes: Sequence[str], busiest: BusiestArcs | None
) -> None:
    """Add one edge for the arcs between two states. With `busiest`, its width shows their uses.

    `prefixes` has the text before the probability for each symbol. In a chain it is blank, since
    the state that an arc enters names its symbol.
    """
    labels, uses = defaultdict(list), defaultdict[tuple[int, int], float](float)
    for arc, (source, event, target, prob) in enumerate(iterate_arcs(m)):
        if event != STOP and (busiest is None or busiest.is_kept[arc]):
            labels[source, target].append(f"{prefixes[event - 1]}{prob:.3g}")
            if busiest is not None:
                uses[source, target] += busiest.uses[arc]
    most = max(uses.values(), default=0.0)
    for edge, lines in labels.items():
        style = {"penwidth": f"{_THINNEST + _WIDENING * uses[edge] / most:.2f}"} if most else {}
        diagram.edge(*map(str, edge), _escape_label(lines), **style)
