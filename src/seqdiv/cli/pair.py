"""The commands under `seqdiv pair`, which train pair HMMs and match names with them."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import seqdiv
from seqdiv.cli import common, examples, groups, guard
from seqdiv.cli import options as o
from seqdiv.errors import SeqdivError, escape_controls

if TYPE_CHECKING:
    from seqdiv.models.pair_hmm.model import PairHMM
    from seqdiv.pair.linkage.rows import Match, Others
    from seqdiv.pair.text.files import NamePairs

app = typer.Typer(
    name="pair",
    no_args_is_help=True,
    help="Match names across scripts, and train pair HMMs.",
    epilog=examples.format_example("pair match"),
)


class Kind(StrEnum):
    """The values of --kind."""

    CONTEXT = "context"
    CLASSIC = "classic"


class By(StrEnum):
    """The values of --by."""

    LOG_ODDS = "log-odds"
    FORWARD = "forward"
    VITERBI = "viterbi"
    VITERBI_LOG_ODDS = "viterbi-log-odds"


_Model = Annotated[
    str, Argument(metavar="MODEL", help="A trained pair model, or a ready one such as en-ru.")
]
_ModelOrAuto = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A trained pair model, a ready one such as en-ru, or auto to choose by script.",
    ),
]
_Pairs = Annotated[str, Argument(metavar="PAIRS", help="A .tsv, .csv or .xlsx of pairs.")]
_TableOutput = Annotated[
    str | None, Option("--output", "-o", metavar="FILE", help="A .tsv, .csv or .xlsx to write.")
]
_QueryHeader = Annotated[
    bool | None, Option("--query-header/--no-query-header", help="As --header, for QUERIES alone.")
]
_CandidateHeader = Annotated[
    bool | None,
    Option("--candidate-header/--no-candidate-header", help="As --header, for CANDIDATES alone."),
]


def _get_read_options(context: typer.Context) -> Any:
    """Return the options of the command that say how to read its lists or its pairs."""
    from seqdiv.pair.inputs import ListOptions, PairOptions

    keywords = ListOptions.__annotations__ | PairOptions.__annotations__
    return {name: value for name, value in context.params.items() if name in keywords}


def _read_pairs(context: typer.Context) -> "NamePairs":
    """Read the table that the command's PAIRS argument names."""
    from seqdiv.pair.inputs import as_pairs

    return as_pairs(context.params["pairs"], _get_read_options(context))


def _get_record_options(context: typer.Context) -> dict[str, Any]:
    """Return the options of the command that name the fields of its records."""
    options = groups.get_values(context, groups.records)
    return options | {"same": list(options["same"] or ())}


def _load_model(path: str, reverse: bool = False) -> "PairHMM | None":
    """Load a pair model, perhaps reversed, and say on standard error what it is.

    It is for the commands whose output has no line for the model. Return None for "auto", whose
    models are chosen once the names are known.
    """
    from seqdiv.pair.inputs import as_pair_model
    from seqdiv.pair.linkage import choice

    if choice.is_auto(path):
        if reverse:
            raise SeqdivError("auto finds the direction by itself", "leave out --reverse")
        return None
    model = choice.reverse_model(as_pair_model(path)) if reverse else as_pair_model(path)
    logging.getLogger("seqdiv").info(escape_controls(f"{model.name}: {model.describe()}"))
    return model


def _format_cell(value: object) -> object:
    """Return a value as the table of matches shows it: rounded if a float, and empty if None.

    Probabilities rest partly on scores in single precision, so more digits would be noise.
    """
    if isinstance(value, float):
        return round(value, 6) if abs(value) > 1 else float(f"{value:.5g}")
    return "" if value is None else value


def _carry_columns(columns: "Others", output: str) -> "Others":
    """Return the columns of a list as they are carried along to the file `output`.

    For a workbook, which alone tells numbers from text, columns of numbers are converted.
    """
    from seqdiv.io.numbers import as_numbers
    from seqdiv.io.source import get_suffix

    if get_suffix(output) != ".xlsx":
        return columns
    return {heading: as_numbers(column) for heading, column in columns.items()}


@contextmanager
def _open_table(
    output: str | None, as_json: bool
) -> Iterator[Callable[[list[str], Iterator[list[Any]]], None]]:
    """Yield a function that writes headings and rows. Without a file, --json takes their place."""
    from seqdiv.io.output import open_table_output

    if output is None and as_json:
        yield lambda headings, rows: deque(rows, 0).clear()
        return
    with open_table_output(output or "-") as write:

        def write_table(headings: list[str], rows: Iterator[list[Any]]) -> None:
            cells = (list(map(_format_cell, row)) for row in rows)
            write([headings, next(cells)])  # so that an error comes before any output
            write(cells)

        yield write_table


@app.command()
@groups.add(groups.parallel, groups.pair_columns, groups.name_tables)
def train(
    context: typer.Context,
    pairs: _Pairs,
    output: o.Output,
    kind: Annotated[
        Kind, Option(help="context: each edit depends on the one before. classic: three states.")
    ] = Kind.CONTEXT,
    noisy: Annotated[bool, Option("--noisy", help="Allow that many pairs are wrong.")] = False,
    each: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Write each pair's chance of being true; --noisy does, beside the model.",
        ),
    ] = None,
    iterations: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Stop each stage after N steps, converged or not."),
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Train a model on pairs of names."""
    from seqdiv.io.output import open_table_output
    from seqdiv.io.replacing import is_stream

    if each is None and noisy and not is_stream(output):
        each = str(Path(output).with_name(f"{Path(output).name.partition('.json')[0]}.pairs.tsv"))
        guard.check_files(context.params | {"each": each})
    with common.connect_workers(context) as workers:
        table = _read_pairs(context)
        model = seqdiv.pair.train(
            table, kind=kind.value, noisy=noisy, iterations=iterations, workers=workers
        )
    facts: dict[str, Any] = seqdiv.info(model) | {"name": output, "inputs": list(table.inputs)}
    facts["notes"] = [*table.notes, *facts["notes"]]
    seqdiv.save(model, output, format="json")
    if each is not None:
        with open_table_output(each) as write:
            write([["line", "source", "target", "probability"]])
            write(
                zip(
                    table.lines,
                    table.sources,
                    table.targets,
                    seqdiv.pair.true_chances(model, table).tolist(),
                    strict=True,
                )
            )
        facts["pair_probabilities"] = each
    common.show(context, facts)


@app.command()
@groups.add(groups.parallel, groups.pair_columns, groups.name_tables)
def score(
    context: typer.Context,
    model: _Model,
    pairs: _Pairs,
    each: o.Each = None,
    plot: o.Plot = None,
    base: o.InBase = o.Base.BITS,
    as_json: o.Json = False,
) -> None:
    """Corpus cross entropy of pairs, by Forward and by Viterbi."""
    common.check_picture(plot)
    with common.connect_workers(context) as workers:
        result = seqdiv.pair.score(
            model, _read_pairs(context), base=base, each=each, workers=workers
        )
    if plot is not None:
        seqdiv.plot(result, plot)
    common.show(context, result)


@app.command()
def align(
    context: typer.Context,
    model: _ModelOrAuto,
    source: Annotated[str, Argument(metavar="SOURCE", help="A name in the model's first script.")],
    target: Annotated[str, Argument(metavar="TARGET", help="A name in its second.")],
    base: o.InBase = o.Base.BITS,
    as_json: o.Json = False,
) -> None:
    """Show the likeliest alignment of two names."""
    common.show(context, seqdiv.pair.align(_load_model(model) or model, source, target, base=base))


@app.command()
@groups.add(groups.records, groups.parallel, groups.name_tables)
def match(
    context: typer.Context,
    model: _ModelOrAuto,
    queries: Annotated[
        str, Argument(metavar="QUERIES", help="The names to look for: a list or a table.")
    ],
    candidates: Annotated[str, Argument(metavar="CANDIDATES", help="The names to look among.")],
    output: _TableOutput = None,
    top: Annotated[int, Option(min=1, metavar="K", help="Entities for each query.")] = 1,
    by: Annotated[By, Option(help="What to rank by.")] = By.LOG_ODDS,
    prior: Annotated[
        float,
        Option(min=0, max=1, metavar="P", help="The share of queries expected to have a match."),
    ] = 0.5,
    min_probability: Annotated[
        float, Option(min=0, max=1, metavar="P", help="Leave out less likely candidates.")
    ] = 0.0,
    one_to_one: Annotated[
        bool, Option("--one-to-one", help="Give no candidate to two queries.")
    ] = False,
    reverse: Annotated[
        bool,
        Option("--reverse", help="Use the model from target to source, whatever the scripts."),
    ] = False,
    query_column: o.Column = None,
    candidate_column: o.Column = None,
    candidate_id: Annotated[
        str | None, Option(metavar="COLUMN", help="Candidates that agree here are one entity.")
    ] = None,
    query_header: _QueryHeader = None,
    candidate_header: _CandidateHeader = None,
    base: o.InBase = o.Base.BITS,
    as_json: o.Json = False,
) -> None:
    """Find the best candidates for each query. Other columns are carried along."""
    from seqdiv.pair.linkage.rows import STATUSES, Table
    from seqdiv.pair.matching import MatchSettings, generate_matches, read_lists
    from seqdiv.pair.records.options import RecordOptions

    with common.connect_workers(context) as workers, _open_table(output, as_json) as write:
        trained = _load_model(model, reverse)
        options = RecordOptions(id=candidate_id, **_get_record_options(context))
        columns = query_column, candidate_column
        lists = read_lists(
            trained, (queries, candidates), columns, options, _get_read_options(context)
        )
        settings = MatchSettings(
            top=top,
            by=by.value,
            prior=prior,
            min_probability=min_probability,
            one_to_one=one_to_one,
            base=base,
            workers=workers,
        )
        table = Table(
            with_score=by != By.LOG_ODDS,
            queries=_carry_columns(lists.queries.others, output or "-"),
            candidates=_carry_columns(lists.candidates.others, output or "-"),
        )
        notes, kept = [*(trained.list_notes() if trained else ()), *lists.notes], []
        statuses: dict[int, str] = {}

        def list_cells(row: "Match") -> list[Any]:
            statuses[row.query_index] = row.status
            if as_json:
                kept.append(table.describe(row))
            return table.list_cells(row)

        write(table.headings, map(list_cells, generate_matches(trained, lists, settings, notes)))
    counts = dict.fromkeys(STATUSES, 0) | Counter(statuses.values())
    logging.getLogger("seqdiv").info(
        ", ".join(f"{count:,} {status}" for status, count in counts.items())
    )
    if as_json:
        common.show(
            context, {"statuses": counts, "matches": kept, "inputs": lists.inputs, "notes": notes}
        )


@app.command()
@groups.add(groups.records, groups.parallel, groups.name_tables)
def dedupe(
    context: typer.Context,
    model: _ModelOrAuto,
    records: Annotated[str, Argument(metavar="LIST", help="The names: a list or a table.")],
    output: _TableOutput = None,
    column: o.Column = None,
    id: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Rows that agree here are known to be one entity."),
    ] = None,
    prior: Annotated[
        float,
        Option(min=0, max=1, metavar="P", help="The share of rows expected to have a duplicate."),
    ] = 0.5,
    base: o.InBase = o.Base.BITS,
    as_json: o.Json = False,
) -> None:
    """Find the rows of one list that are the same person or organisation."""
    with common.connect_workers(context) as workers, _open_table(output, as_json) as write:
        result = seqdiv.pair.dedupe(
            _load_model(model) or model,
            records,
            column=column,
            id=id,
            prior=prior,
            base=base,
            workers=workers,
            **_get_record_options(context),
            **_get_read_options(context),
        )
        written = replace(result, columns=_carry_columns(result.columns, output or "-"))
        write(written.headings, written.list_cells())
    if as_json or output is not None:
        common.show(context, result)


@app.command()
@groups.add(groups.parallel, groups.pair_columns, groups.name_tables)
def evaluate(
    context: typer.Context,
    model: _ModelOrAuto,
    pairs: _Pairs,
    candidates: Annotated[
        str | None, Option(metavar="FILE", help="More names to look among, beside the targets.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that says whether each pair is true.")
    ] = None,
    each: Annotated[
        str | None, Option(metavar="FILE", help="With --label, write every pair's probability.")
    ] = None,
    equivalents: o.Equivalents = None,
    plot: Annotated[
        str | None,
        Option(metavar="FILE", help="Draw calibration, precision and recall: .png, .svg or .pdf."),
    ] = None,
    candidate_column: o.Column = None,
    candidate_header: _CandidateHeader = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Measure ranking, calibration, precision and recall on true pairs, or on labelled ones."""
    common.check_picture(plot)
    with common.connect_workers(context) as workers:
        result = seqdiv.pair.evaluate(
            model,
            pairs,
            candidates,
            label=label,
            each=each,
            equivalents=equivalents,
            seed=seed,
            candidate_column=candidate_column,
            workers=workers,
            **_get_read_options(context),
        )
    if plot is not None:
        seqdiv.plot(result, plot)
    common.show(context, result)


@app.command()
def models(context: typer.Context, as_json: o.Json = False) -> None:
    """List the ready models."""
    from seqdiv.results.text import align_columns

    ready = seqdiv.pair.models()
    if as_json:
        common.show(context, {"models": [row._asdict() for row in ready]})
    else:
        rows = [[*row[:-1], f"{row.pairs:,}"] for row in ready]
        common.show(context, "\n".join(align_columns([ready[0]._fields, *rows])))
