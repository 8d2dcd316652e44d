"""The commands that test samples for change: compare and drift."""

from typing import Annotated

import typer

import seqdiv
from seqdiv.cli import common, groups
from seqdiv.cli import options as o
from seqdiv.errors import SeqdivError

app = typer.Typer()

_Unit = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column of users, if one may have several cases."),
]


@app.command()
@groups.add(groups.corpus, groups.files, groups.parallel)
def compare(
    context: typer.Context,
    logs: Annotated[
        list[str],
        typer.Argument(metavar="LOG", help="Two event logs or corpora, or one to divide."),
    ],
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the groups in this column.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Compare the cases that start before and from then."),
    ] = None,
    unit: _Unit = None,
    plot: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Draw the steps that changed: .png, .svg or .pdf."),
    ] = None,
    map: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw a map of the journeys, likewise.")
    ] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Test whether journeys differ by more than chance, and name the steps that do."""
    if len(logs) > 2:
        remedy = "give two, or one log with a column that --by names"
        raise SeqdivError(f"compare takes two logs, and not {len(logs)}", remedy)
    common.check_picture(plot)
    common.check_picture(map)
    with common.connect_workers(context) as workers:
        options = common.get_corpus_options(context)
        result = seqdiv.compare(
            *logs, by=by, split=split, unit=unit, seed=seed, workers=workers, **options
        )
    common.show(context, result)
    if plot is not None:
        seqdiv.plot(result, plot)
    if map is not None:
        seqdiv.plot(result, map, kind="map")


@app.command()
@groups.add(groups.corpus, groups.files, groups.parallel)
def drift(
    context: typer.Context,
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="An event log, or a corpus in the order of time.")
    ],
    unit: _Unit = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw a timeline: .png, .svg or .pdf.")
    ] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Find when the journeys of a log changed, and which steps did."""
    common.check_picture(plot)
    with common.connect_workers(context) as workers:
        options = common.get_corpus_options(context)
        result = seqdiv.drift(log, unit=unit, seed=seed, workers=workers, **options)
    common.show(context, result)
    if plot is not None:
        seqdiv.plot(result, plot)
