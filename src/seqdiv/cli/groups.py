"""The groups of options that several commands share. Each is defined once, as a signature.

A command takes a group through `add`, and finds its values in the context's `params`.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from seqdiv.cli import options as o

Command = Callable[..., None]


def reading(
    format: o.Format = None,
    header: o.Header = None,
    totals: o.Totals = None,
    start: o.Start = None,
    sheet: o.Sheet = None,
    delimiter: o.Delimiter = None,
    encoding: o.Encoding = "utf-8",
    normalize: o.Normalize = False,
    symbols: o.Symbols = None,
) -> None:
    """These say how to read the files of models."""


def neural(device: o.Device = None, dtype: o.Dtype = None) -> None:
    """These say how to run a neural model."""


def sampling(
    estimate: o.Estimate = False,
    samples: o.Samples = None,
    precision: o.Precision = None,
    seed: o.Seed = 0,
) -> None:
    """These say when and how to estimate a measure from samples."""


def corpus(
    tokens: o.Split = None,
    documents: o.Cut = None,
    field: o.Field = None,
    case: o.Case = None,
    activity: o.Activity = None,
    time: o.Time = None,
    time_format: o.TimeFormat = None,
    lifecycle: o.Lifecycle = None,
) -> None:
    """These say how to read a corpus."""


def files(
    sheet: o.Sheet = None, delimiter: o.Delimiter = None, encoding: o.Encoding = "utf-8"
) -> None:
    """These say how to read the files of a command that takes no model."""


def windows(window: o.Window = None, stride: o.Stride = None) -> None:
    """These say how a neural model moves through a long document."""


def name_tables(
    header: Annotated[
        bool | None,
        typer.Option(
            "--header/--no-header",
            help="Whether the first row holds headings; by default, as it looks.",
        ),
    ] = None,
    sheet: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The worksheet to read, or all, if a workbook has several."
        ),
    ] = None,
    delimiter: o.Delimiter = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """These say how to read lists and pairs of names."""


def pair_columns(source: o.Column = None, target: o.Column = None) -> None:
    """These name the two columns of a table of pairs."""


def records(
    aliases: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="More names, between semicolons. Repeatable."),
    ] = None,
    born: Annotated[
        str | None, typer.Option(metavar="COLUMN[:COLUMN]", help="The birth dates of both lists.")
    ] = None,
    born_format: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT[:FORMAT]", help="dmy, mdy, ymd or a pattern such as %d/%m/%Y."
        ),
    ] = None,
    gender: Annotated[
        str | None, typer.Option(metavar="COLUMN[:COLUMN]", help="The genders of both lists.")
    ] = None,
    same: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN[:COLUMN]", help="Another field that should agree. Repeatable."
        ),
    ] = None,
    equivalents: o.Equivalents = None,
) -> None:
    """These say what else is known of each name."""


def parallel(threads: o.Threads = None, cluster: o.Cluster = None) -> None:
    """These say where the work runs."""


def add(*groups: Command) -> Callable[[Command], Command]:
    """Return a decorator that gives a command the options of these groups, after its own."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command)
        shared = [p for group in groups for p in inspect.signature(group).parameters.values()]

        @wraps(command)
        def run(**values: Any) -> None:
            command(**{name: values[name] for name in own.parameters})

        # Typer builds the options from these two.
        run.__annotations__ = command.__annotations__ | {p.name: p.annotation for p in shared}
        vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *shared])
        return run

    return decorate


def get_values(context: typer.Context, *groups: Command) -> dict[str, Any]:
    """Return what the user gave for those options of these groups that the command has."""
    names = (name for group in groups for name in inspect.signature(group).parameters)
    return {name: context.params[name] for name in names if name in context.params}
