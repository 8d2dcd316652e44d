"""The public surface as lines of text. `python -m tests.oracles.surface` prints it at a release."""

import contextlib
import dataclasses
import enum
import inspect
import io
import json
import tempfile
import typing
from pathlib import Path

import typer

import seqdiv
from seqdiv.cli.main import app, run

_EXAMPLES = Path(__file__).parents[2] / "examples"
#: The attributes that docs/python.md lists, beyond the fields of results.
_ATTRIBUTES = {
    "Automaton": "from_rules from_arrays probability log_probability rules initial states symbols "
    "is_deterministic is_process mean_length name notes",
    "NGramModel": "probability log_probability order counts vocabulary name notes",
    "PairHMM": "kind calibration training name notes",
    "NextSymbolModel": "symbols next_probabilities",
    "Measure": "to_dict __float__",
    "CorpusScore": "to_dict",
}
_PAIRS = "ivan\tиван\nanna\tанна\noleg\tолег\nnina\tнина\n"
_JSON = {
    "entropy": "entropy {e}/weather.csv --length 2",
    "cross-entropy": "cross-entropy {e}/target.pcfg {e}/learned.pcfg",
    "kl": "kl {e}/target.pcfg {e}/learned.pcfg --smooth 0.1 --explain --vocabulary shared",
    "kl --symmetric": "kl {e}/full.arpa {e}/pruned.arpa --symmetric",
    "kl, several": "kl {e}/full.arpa {e}/pruned.arpa {e}/full.arpa",
    "js": "js {e}/weather.csv {e}/weather.csv --length 2",
    "next": "next {e}/target.pcfg",
    "convergence": "convergence {e}/full.arpa {e}/pruned.arpa --samples 10 -o {t}/c.png",
    "score": "score {e}/target.pcfg {e}/learned.pcfg --corpus {e}/visits.txt",
    "info automaton": "info {e}/target.pcfg",
    "info n-gram": "info {e}/full.arpa",
    "info pair": "info en-ru",
    "pair train": "pair train {t}/pairs.tsv -o {t}/m.json --kind classic --each {t}/e.tsv",
    "pair score": "pair score en-ru {t}/pairs.tsv",
    "pair align": "pair align en-ru Ivan Иван",
}
_TABLES = {
    "score": "score {e}/target.pcfg --corpus {e}/visits.txt --each -",
    "pair train": "pair train {t}/pairs.tsv -o {t}/m.json --kind classic --each -",
    "pair score": "pair score en-ru {t}/pairs.tsv --each -",
    "pair match": "pair match en-ru {e}/queries.txt {e}/candidates.txt",
    "pair match --by": "pair match en-ru {e}/queries.txt {e}/candidates.txt --by forward",
}


def surface():
    """Each line is one promise. A later release may add lines, and may drop none."""
    return sorted({*_names(), *_results(), *_options("seqdiv"), *_outputs()})


def _names():
    for module, prefix in (seqdiv, "seqdiv"), (seqdiv.pair, "seqdiv.pair"):
        for name in [*module.__all__, *["next"] * (module is seqdiv)]:
            value, path = getattr(module, name), f"{prefix}.{name}"
            yield f"name {path}"
            if inspect.isfunction(value) or name == "SeqdivError":
                yield from _parameters(path, value)
            if inspect.isclass(value) and issubclass(value, BaseException):
                yield from (f"name {path} is a {base.__name__}" for base in value.__mro__[1:])
    yield from (f"name seqdiv.limits.{name}" for name in vars(seqdiv.limits) if name.isupper())
    yield from (f"field Match[{i}] {name}" for i, name in enumerate(seqdiv.pair.Match._fields))
    for owner, names in _ATTRIBUTES.items():
        kind = getattr(seqdiv, owner)
        for name in names.split():
            if hasattr(kind, name) or name in getattr(kind, "__dataclass_fields__", ()):
                yield f"name seqdiv.{owner}.{name}"
            if callable(value := getattr(kind, name, None)):
                yield from _parameters(f"seqdiv.{owner}.{name}", value)


def _parameters(path, function):
    parameters = inspect.signature(function).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty]
    yield f"call {path} needs ({', '.join(required)})"
    for i, p in enumerate(parameters):
        if p.kind is p.POSITIONAL_OR_KEYWORD:
            yield f"call {path} takes {p.name} at {i}"
        if p.default is not p.empty:
            yield f"call {path} has {p.name}={p.default!r}"


def _results():
    models = _EXAMPLES / "full.arpa", _EXAMPLES / "pruned.arpa"
    measure = seqdiv.kl(*models, explain=True, vocabulary="shared")
    corpus = seqdiv.score(_EXAMPLES / "learned.pcfg", _EXAMPLES / "visits.txt")
    convergence = seqdiv.convergence(*models, samples=10)
    alignment, [scored] = seqdiv.pair.align("en-ru", "Ivan", "Иван"), corpus.models
    results = [
        *(measure, measure.lost[0], measure.explanation[0], measure.explanation[0].symbols[0]),
        *(corpus, scored, scored.rest, scored.first_impossible),
        *(convergence, convergence.points[0], alignment, alignment.steps[0], alignment.tokens[0]),
        seqdiv.load("en-ru").training,
    ]
    for result in results:
        yield from (f"field {type(result).__name__}.{f.name}" for f in dataclasses.fields(result))
    for name in "shares", "by_state", "by_context_length":
        if hasattr(measure.explanation, name):
            yield f"field Explanation.{name}"


def _options(path, command=None):
    command = command or typer.main.get_command(app)
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    yield f"command {path} needs ({', '.join(p.name for p in command.params if p.required)})"
    yield from (f"command {path} takes {p.name} at {i}" for i, p in enumerate(arguments))
    for option in (p for p in command.params if p not in arguments):
        default = getattr(option.default, "value", option.default)
        for flag in (*option.opts, *option.secondary_opts):
            yield f"command {path} has {flag}" + f", by default {default}" * (not option.required)
        hint = typing.get_type_hints(inspect.unwrap(command.callback)).get(option.name)
        for kind in typing.get_args(hint) or [hint]:
            if isinstance(kind, enum.EnumType):
                yield from (f"command {path} has {option.opts[0]} {choice}" for choice in kind)
    for name, inner in getattr(command, "commands", {}).items():
        yield from _options(f"{path} {name}", inner)


def _outputs():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pairs.tsv").write_text(_PAIRS, "utf-8")
        for name, line in _JSON.items():
            fields = json.loads(_printed(f"{line} --json", folder))
            yield from (f"json {name}: {path}" for path in _paths(fields))
        for name, line in _TABLES.items():
            headings = _printed(line, folder).splitlines()[0].split("\t")
            yield from (f"column {name}[{i}] {Path(h).name}" for i, h in enumerate(headings))


def _printed(line, folder):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = run([word.format(e=_EXAMPLES, t=folder) for word in line.split()])
    assert status == 0, line
    return out.getvalue()


def _paths(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{path}[]")


if __name__ == "__main__":
    print("\n".join(surface()))
