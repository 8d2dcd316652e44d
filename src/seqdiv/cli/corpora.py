"""The commands that take or give strings: score, sample and next."""

from typing import Annotated

import typer

import seqdiv
from seqdiv.cli import common, groups
from seqdiv.cli import options as o

app = typer.Typer()


@app.command()
@groups.add(groups.reading, groups.neural, groups.corpus, groups.windows, groups.parallel)
def score(
    context: typer.Context,
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL", help="One model, or several to rank.")
    ],
    corpus: Annotated[
        str, typer.Option(metavar="FILE", help="One string a line, or JSON, a table, FASTA or XES.")
    ],
    smooth: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="E",
            help="First mix each state with E of the uniform distribution.",
        ),
    ] = None,
    worst: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="List the N most surprising strings or cases."),
    ] = None,
    each: o.Each = None,
    plot: o.Plot = None,
    base: o.InBase = o.Base.BITS,
    as_json: o.Json = False,
) -> None:
    """Cross entropy and perplexity on a corpus, with 95% intervals."""
    common.check_picture(plot)
    with common.connect_workers(context) as workers:
        loaded = common.load_all(context, models)
        options = common.get_corpus_options(context)
        result = seqdiv.score(
            loaded,
            corpus,
            base=base,
            smooth=smooth,
            worst=worst,
            each=each,
            workers=workers,
            **options,
        )
    if plot is not None:
        seqdiv.plot(result, plot)
    common.show(context, result)


@app.command()
@groups.add(groups.reading, groups.neural, groups.parallel)
def sample(
    context: typer.Context,
    model: o.Model,
    count: Annotated[
        int, typer.Option("--count", "-n", min=0, metavar="N", help="How many to draw.")
    ] = 10,
    output: o.Output = "-",
    seed: o.Seed = 0,
    length: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Symbols from a model that never stops; by default, 100."
        ),
    ] = None,
    words: Annotated[
        bool, typer.Option("--words", help="Put spaces even between single characters.")
    ] = False,
) -> None:
    """Draw strings from a model, one a line, or pairs from a pair HMM."""
    from seqdiv.api.sample_files import write_sample
    from seqdiv.api.sampling import sample_batches

    with common.connect_workers(context) as workers:
        loaded = common.load(context, model)
        batches = sample_batches(loaded, count, seed, length, workers)
        write_sample(loaded, batches, output, gaps=words)


@app.command("next")
@groups.add(groups.reading, groups.neural)
def next_symbol(
    context: typer.Context,
    model: o.Model,
    prefix: Annotated[
        list[str] | None,
        typer.Argument(metavar="SYMBOL", help="The prefix: symbols, or one line of a corpus."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="List only the K likeliest.")
    ] = None,
    base: o.InBase = o.Base.BITS,
    as_json: o.Json = False,
) -> None:
    """The probability of each next symbol after a prefix."""
    loaded = common.load(context, model)
    given = loaded.join_arguments(prefix or [])
    common.show(context, seqdiv.next(loaded, given, top=top, base=base))
