"""The arguments and options that several commands share."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option


class Base(StrEnum):
    BITS = "2"
    NATS = "e"
    HARTLEYS = "10"


class Vocabulary(StrEnum):
    SHARED = "shared"


class Tokens(StrEnum):
    WORDS = "words"
    CHARS = "chars"
    CHARACTERS = "characters"
    TABS = "tabs"
    PAUTOMAC = "pautomac"
    ABBADINGO = "abbadingo"
    XES = "xes"


class Documents(StrEnum):
    LINES = "lines"
    WHOLE = "whole"
    JSONL = "jsonl"


Model = Annotated[str, Argument(metavar="MODEL", help="A model file, TABLE:NAME or hf:NAME.")]
P = Annotated[str, Argument(metavar="P", help="The true model: a file, TABLE:NAME or hf:NAME.")]
Q = Annotated[str, Argument(metavar="Q", help="The model that is judged.")]
Qs = Annotated[list[str], Argument(metavar="Q...", help="The model to judge, or several to rank.")]
Output = Annotated[str, Option("--output", "-o", metavar="FILE", help="The file to write.")]
To = Annotated[
    str | None,
    Option(metavar="NAME", help="Write json, grammar, openfst or arpa, whatever the extension."),
]

InBase = Annotated[Base, Option("--base", help="Bits, nats or hartleys.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, at full precision.")]
Smooth = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        metavar="E",
        help="First mix each state of Q with E of the uniform distribution.",
    ),
]
Shared = Annotated[
    Vocabulary | None,
    Option("--vocabulary", help="First restrict both models to their common words."),
]
Length = Annotated[
    int | None, Option(min=1, metavar="N", help="Take the first N symbols of a process.")
]
Explain = Annotated[bool, Option("--explain", help="Show the states and symbols that add most.")]
Estimate = Annotated[bool, Option("--estimate", help="Sample even if there is an exact answer.")]
Samples = Annotated[
    int | None,
    Option(
        min=2,
        metavar="N",
        help="Strings in an estimate, or runs of a process; by default, a few seconds' worth.",
    ),
]
Precision = Annotated[
    float | None,
    Option(metavar="R", help="Work until the error is at most R of the value, as in 0.001."),
]
Seed = Annotated[int, Option(min=0, metavar="S", help="The seed of the random numbers.")]
Split = Annotated[
    Tokens | None, Option(help="How to split lines; by default, as the symbols suggest.")
]
Each = Annotated[
    str | None,
    Option(metavar="FILE", help="Write every log-probability to this .tsv, .csv or .xlsx."),
]
Plot = Annotated[
    str | None,
    Option(metavar="FILE", help="Draw the figure against corpus size: .png, .svg or .pdf."),
]

Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="Overrule the content: json, grammar, pautomac, flexfringe, sdfa, openfst, aalpy, "
        "arpa, tra or table. Or say what the tables hold: chain, distribution or edges.",
    ),
]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the first row of a table holds names."),
]
Totals = Annotated[
    bool | None,
    Option("--totals/--no-totals", help="Whether a line that sums the others is their total."),
]
Start = Annotated[str | None, Option(metavar="STATE", help="The first state of a Markov chain.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of the input files.")]
Normalize = Annotated[
    bool, Option("--normalize", help="Rescale every state, then condition on stopping.")
]
Symbols = Annotated[str | None, Option(metavar="FILE", help="The symbol table of OpenFst text.")]

Device = Annotated[
    str | None, Option(metavar="NAME", help="Where a neural model runs: cpu, cuda, mps… (cpu).")
]
Dtype = Annotated[
    str | None,
    Option(metavar="NAME", help="Its precision: float32, bfloat16, float16 or float64 (float32)."),
]
Cut = Annotated[
    Documents | None,
    Option("--documents", help="What a document is, for a neural model (lines, or by extension)."),
]
Field = Annotated[str | None, Option(metavar="NAME", help="The text of a JSON line (text).")]
Window = Annotated[
    int | None,
    Option(min=1, metavar="W", help="Tokens read at once (the model's context, up to 2,048)."),
]
Stride = Annotated[
    int | None, Option(min=1, metavar="S", help="Tokens scored by each later window (all of it).")
]

Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="Threads to use; by default, one a core.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler.")]
