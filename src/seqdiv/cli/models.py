"""The commands that describe, convert, draw and invent a model: info, convert, draw and random."""

from typing import Annotated

import typer

import seqdiv
from seqdiv.cli import common, groups
from seqdiv.cli import options as o

app = typer.Typer()


@app.command()
@groups.add(groups.reading, groups.neural)
def info(
    context: typer.Context,
    model: o.Model,
    as_json: o.Json = False,
) -> None:
    """A model's kind, size and mean length, and anything repaired on loading."""
    common.show(context, seqdiv.info(common.load(context, model)))


@app.command()
@groups.add(groups.reading)
def convert(
    context: typer.Context,
    model: o.Model,
    output: Annotated[
        str, typer.Argument(metavar="OUT", help="A .json, .pcfg, .att or .arpa file.")
    ],
    to: o.To = None,
) -> None:
    """Write a model as seqdiv's JSON, grammar text, OpenFst text or ARPA."""
    seqdiv.save(common.load(context, model), output, format=to)


@app.command()
@groups.add(groups.reading)
def draw(
    context: typer.Context,
    model: o.Model,
    q: Annotated[
        str | None,
        typer.Argument(
            metavar="Q", help="Shade the states by their shares of the KL divergence to this model."
        ),
    ] = None,
    output: o.Output = "-",
    smooth: o.Smooth = None,
    arcs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Draw only the N arcs that are used most."),
    ] = None,
) -> None:
    """Draw a state diagram: .dot, or .svg, .png and .pdf through Graphviz."""
    models = common.load_all(context, [model] if q is None else [model, q])
    seqdiv.draw(*models, path=output, smooth=smooth, arcs=arcs)


@app.command()
def random(
    output: o.Output = "-",
    states: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="States, or variables."),
    ] = 10,
    symbols: Annotated[
        int, typer.Option(min=1, metavar="N", help="Symbols, named 0, 1 and so on.")
    ] = 2,
    rules: Annotated[
        int | None,
        typer.Option(metavar="N", help="Rules, stops included; by default, every possible one."),
    ] = None,
    mean_length: Annotated[
        float | None, typer.Option(metavar="L", help="The mean length of a string.")
    ] = None,
    seed: o.Seed = 0,
    to: o.To = None,
) -> None:
    """Write a random deterministic grammar; by default, 10 variables and 30 rules."""
    model = seqdiv.random_automaton(
        states, symbols, rules=rules, mean_length=mean_length, seed=seed
    )
    seqdiv.save(model, output, format=to or ("grammar" if output == "-" else None))
