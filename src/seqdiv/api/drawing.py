"""Drawing the state diagram of an automaton, perhaps shaded by a divergence."""

import math
from numbers import Integral
from typing import Any, Unpack

import graphviz

from seqdiv import limits
from seqdiv.api.inputs import ModelLike, load_inputs, to_automaton
from seqdiv.api.measures import kl
from seqdiv.errors import SeqdivError, blame_file, spell_option
from seqdiv.io.output import open_binary_output, open_text_output
from seqdiv.io.overlap import check_outputs
from seqdiv.io.replacing import is_stream
from seqdiv.io.source import PathLike, ReadOptions, get_suffix
from seqdiv.models.automaton.diagram import draw_diagram
from seqdiv.models.automaton.traffic import select_busiest
from seqdiv.results.measure import describe_unit
from seqdiv.transforms.determinize import determinize


def draw(
    p: ModelLike,
    q: ModelLike | None = None,
    *,
    path: PathLike | None = None,
    smooth: float | None = None,
    arcs: int | None = None,
    encoding: str = "utf-8",
    **reading: Unpack[ReadOptions],
) -> Any:
    """Return the state diagram of an automaton as a `graphviz.Digraph`.

    Args:
        p: the automaton, or its path.
        q: a second model. Each state of P is then shaded by its share of the KL divergence from
            P to Q or, if that is infinite, of the missing mass.
        path: a file in which to save the diagram too: .dot, or else .svg, .png or .pdf, which
            need Graphviz's `dot` program.
        smooth: first mix each state of Q with this share of the uniform distribution.
        arcs: draw only so many arcs, those with the most expected uses. The caption then says how
            many were left out.
        encoding: the encoding of the models' files.
        **reading: how to read those files, as in `load`.

    Example:
        >>> import seqdiv
        >>> diagram = seqdiv.draw("examples/target.pcfg", "examples/learned.pcfg", smooth=0.01)
        >>> "share of the KL divergence" in diagram.source
        True
    """
    if arcs is not None and (isinstance(arcs, bool) or not isinstance(arcs, Integral) or arcs < 1):
        raise SeqdivError(
            f"cannot draw {arcs!r} arcs", f"give {spell_option('arcs')} a whole number above 0"
        )
    check_outputs([path], [p, q])
    p, q = load_inputs([p, q], reading, encoding=encoding)
    model = to_automaton(p, "only automata can be drawn", "try seqdiv info")
    if q is not None:
        model = determinize(model) or model
    if path is not None and not _is_text(path):
        with blame_file(str(path)):
            _check_picture(min(len(model.machine.event), arcs or math.inf), path)
    shares, caption = {}, ""
    if q is not None:
        result = kl(model, q, smooth=smooth, explain=True) if model.has_deterministic_arcs else None
        if result is None or result.explanation is None:
            raise SeqdivError(
                "shading needs an exact divergence, and these models are ambiguous", "draw P alone"
            )
        total = float(result.explanation.shares.sum()) or 1.0
        shares = {state: share / total for state, share in result.explanation.by_state().items()}
        caption = f"Shading: share of the KL divergence, {result.value:.6g} {describe_unit(result)}"
        if result.missing_mass is not None:
            caption = (
                f"Shading: share of the missing mass, {result.missing_mass:.6g} (KL is infinite)"
            )
    busiest = None
    if arcs is not None:
        busiest = select_busiest(model.machine, model.count_visits(), int(arcs))
    diagram = draw_diagram(model.machine, model.states, model.symbols, shares, caption, busiest)
    if path is not None:
        with blame_file(str(path)):
            _save_diagram(diagram, path)
    return diagram


def _is_text(path: PathLike) -> bool:
    """Tell whether a path asks for DOT text, and not for a picture."""
    suffix = get_suffix(path)
    return suffix in (".dot", ".gv") or (not suffix and is_stream(path))


def _check_picture(arcs: float, path: PathLike) -> None:
    """Refuse a picture of an unknown format, or of more `arcs` than Graphviz should lay out."""
    if get_suffix(path) not in (".svg", ".png", ".pdf"):
        raise SeqdivError(
            "cannot tell what picture to draw", "end the name in .dot, .svg, .png or .pdf"
        )
    remedy = (
        f"draw the busiest with {spell_option('arcs', 50)}, or write a .dot file, and lay it out "
        "with sfdp"
    )
    limits.check(arcs, limits.DRAWN_ARCS, "arcs in a picture", remedy)


def _save_diagram(diagram: Any, path: PathLike) -> None:
    """Write a diagram as DOT text, or as the picture that Graphviz makes of it."""
    if _is_text(path):
        with open_text_output(path) as stream:
            stream.write(diagram.source)
        return
    try:
        picture = diagram.pipe(format=get_suffix(path)[1:], quiet=True)
    except (graphviz.ExecutableNotFound, graphviz.CalledProcessError):
        raise SeqdivError(
            "Graphviz's dot program is missing or failed", "install it, or write a .dot file"
        ) from None
    with open_binary_output(path) as file:
        file.write(picture)
