"""Reading models: from files, from grammar text, and from the objects of other libraries."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from seqdiv.api import hmmlearn
from seqdiv.api.models import distribution
from seqdiv.errors import SeqdivError, spell_option, warn
from seqdiv.formats import aalpy, neural, pcfg, pretrained, table
from seqdiv.formats.pcfg import nltk
from seqdiv.formats.registry import (
    FORMATS,
    Loaded,
    Stored,
    choose_module,
)
from seqdiv.formats.table.frames import read_pandas
from seqdiv.io.source import (
    FileOptions,
    PathLike,
    open_source,
    split_selection,
)
from seqdiv.models.automaton.draft import Draft
from seqdiv.models.automaton.labels import is_frame, is_series
from seqdiv.models.automaton.model import Automaton, build_automaton
from seqdiv.models.automaton.validation import RepairLog
from seqdiv.models.grammar import model as grammars
from seqdiv.models.grammar.model import Grammar
from seqdiv.models.neural.engine import TRANSFORMERS
from seqdiv.models.neural.model import NeuralModel
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.runtime.parallel import Workers, map_chunks
from seqdiv.transforms.productions import build_from_productions


def load(
    path: PathLike,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    normalize: bool = False,
    symbols: PathLike | None = None,
    header: bool | None = None,
    totals: bool | None = None,
    start: object = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> Loaded:
    """Read a model from a file, and return it. The format is told from the content.

    Anything that had to be repaired raises a warning, and is among the model's `notes`.

    Args:
        path: a file, or "-" for standard input. `FILE:NAME` picks a row or column of a table.
            hf:NAME, a folder or a GGUF file is a neural model, and a name such as "en-ru" is a
            ready pair model.
        format: read the file as this format, or the table as this kind, whatever it looks like.
        encoding: the encoding of a text file.
        normalize: rescale every state to sum to 1, and then condition on stopping.
        symbols: the symbol table of OpenFst text.
        header: whether the first row of a table holds names; by default, as it looks.
        totals: whether a line of a table that sums the others is their total.
        start: the first state of a Markov chain.
        sheet: the worksheet to read, if a workbook has several.
        delimiter: what separates the cells of a table: a character, "tab" or "space".
        device: where a neural model runs; by default, on a GPU if there is one.
        dtype: the arithmetic of a model that transformers runs; by default, "float32".

    Example:
        >>> import seqdiv
        >>> sorted(seqdiv.load("examples/weather.csv").symbols)
        ['rain', 'sun']
    """
    of_tables = {"header": header, "totals": totals, "sheet": sheet, "delimiter": delimiter}
    others = {"format": format, "normalize": normalize, "symbols": symbols, "start": start}
    options = FileOptions.of(of_tables | others | {"device": device, "dtype": dtype}, encoding)
    [model] = read_models([os.fspath(path)], options, workers=1)
    if isinstance(model, NeuralModel):
        model.weights.keep()
    return cast(Loaded, model)


class _ModelRead(NamedTuple):
    """A model, and what kind of input it came from. That decides which options it has used."""

    model: Loaded
    is_table: bool = False
    is_chain: bool = False


def read_models(values: Sequence[Any], options: FileOptions, workers: Workers) -> list[Any]:
    """Return `values` with each path, table or list of numbers replaced by its model.

    The files are read side by side, and each distinct one once. The weights of a neural model are
    left on the disk until they are needed.
    """
    names = [os.fspath(value) if isinstance(value, str | os.PathLike) else None for value in values]
    paths = [name for name in dict.fromkeys(names) if name is not None]
    files = dict(zip(paths, map_chunks(_read_file, options, paths, workers), strict=True))
    found = [
        _read_values(value, options) if name is None else files[name]
        for name, value in zip(names, values, strict=True)
    ]
    _check_options_apply([each for each in found if each], options)
    return [each.model if each else value for each, value in zip(found, values, strict=True)]


def _read_values(value: Any, options: FileOptions) -> _ModelRead | None:
    """Return the model in a DataFrame, Series, mapping or array, or None for any other value."""
    if is_frame(value) or is_series(value):
        draft = read_pandas(value, options)
        return _ModelRead(
            build_automaton(draft, options.normalize), is_table=True, is_chain=draft.is_chain
        )
    is_listed = isinstance(value, Mapping | list | tuple) and not neural.is_pair(value)
    if is_listed or hasattr(value, "__array__"):
        return _ModelRead(distribution(value, normalize=options.normalize))
    return None


def _check_options_apply(found: Sequence[_ModelRead], options: FileOptions) -> None:
    """Refuse a `start`, and warn of any other option, that applies to none of these models."""
    names = ", ".join(dict.fromkeys(each.model.name for each in found))
    if options.start is not None and not any(each.is_chain for each in found):
        raise SeqdivError(
            f"{spell_option('start')} names the first state of a Markov chain in a table or a .tra "
            "file, and there is none",
            "leave it out",
            file=names,
        )
    unused = [] if any(each.is_table for each in found) else ["header", "totals"]
    engines = {m.weights.facts.engine for m, _, _ in found if isinstance(m, NeuralModel)}
    if not engines:
        unused.append("device")
    if TRANSFORMERS not in engines:
        unused.append("dtype")
    for name in unused:
        if (value := getattr(options, name)) is not None:
            warn(
                f"{spell_option(name, value)} applies to none of these models, so it had no effect"
            )


def _read_file(options: FileOptions, name: str) -> _ModelRead:
    """Read the model that `name` stands for, and warn of whatever had to be repaired.

    `name` is a path, perhaps with a `:NAME` to pick, or the name of a neural or a ready model.
    """
    if neural.matches(name) and not (Path(name).is_dir() and pretrained.find_file(name)):
        return _ModelRead(neural.read(name, options.device, options.dtype))
    if neural.may_be_on_the_hub(name):
        remedy = f"check the path or, for a model on the Hugging Face Hub, give {neural.HUB}{name}"
        raise SeqdivError("cannot read it (No such file or directory)", remedy, file=name)
    if not Path(name).is_file() and pretrained.find_file(name):
        return _ModelRead(read_ready_model(name))
    file, selection = split_selection(name)
    with open_source(file, options.encoding) as source:
        options = replace(options, selection=selection)
        module = choose_module(source, options)
        if not source.is_workbook and not source.head.strip():
            raise SeqdivError("the file is empty", "give one that holds a model")
        if selection is not None and module is not table:
            raise SeqdivError("only a table has parts to pick", f"leave out :{selection}")
        parsed = module.read(source, options)
        is_chain = isinstance(parsed, Draft) and parsed.is_chain
        model, repairs = _build_model(parsed, options.normalize, name)
    if not model.read_as:
        format = next(name for name, row in FORMATS.items() if row.module is module)
        model = replace(model, read_as=f"{model.outline()}; read as {format}")
    for repair in repairs:
        warn(f"{name}: {repair}")
    return _ModelRead(model, is_table=module is table, is_chain=is_chain)


@cache
def read_ready_model(name: str) -> PairHMM:
    """Read a ready model, even if a file here has its name. It is kept, since it cannot change."""
    path, is_reversed = cast(tuple[Path, bool], pretrained.find_file(name))
    model = cast(PairHMM, _read_file(FileOptions(), os.fspath(path)).model)
    if is_reversed:
        model = model.reversed()
    return replace(model, name=name, read_as=f"{model.outline()}; read as json")


def _build_model(parsed: Any, normalize: bool, name: str) -> tuple[Stored, Sequence[str]]:
    """Return the model, called `name`, and the repairs to warn of.

    `parsed` is what a format's reader returns: a draft, a model, or a model with its repairs.
    """
    if isinstance(parsed, Draft):
        log = RepairLog()
        return build_automaton(parsed, normalize, name, log), log.repairs
    model, repairs = parsed if isinstance(parsed, tuple) else (parsed, parsed.notes)
    return replace(model, name=name), repairs


def parse(text: Any, *, normalize: bool = False, as_grammar: bool = False) -> Automaton | Grammar:
    """Return the model of a probabilistic grammar that is given as text or as an `nltk.PCFG`.

    Rules that are regular in form give an `Automaton`, and any others a `Grammar`.

    Args:
        text: the rules, each with its probability in brackets, or an `nltk.PCFG`.
        normalize: rescale the rules of each variable to sum to 1, and condition on stopping.
        as_grammar: return a `Grammar` even if the rules are regular.

    Example:
        >>> import seqdiv
        >>> model = seqdiv.parse("S -> 'a' S [0.5] | 'a' [0.5]")
        >>> round(seqdiv.entropy(model).value, 6)  # bits per string
        2.0
    """
    if nltk.is_grammar(text):
        (productions, start), log = nltk.read_productions(text), RepairLog()
    else:
        productions, start, log = pcfg.parse(text.removeprefix("\ufeff"))
    model = (grammars.build_grammar if as_grammar else build_from_productions)(
        productions, start, normalize, log
    )
    for repair in log.repairs:
        warn(repair)
    return model


def as_model(value: Any, *, stop: object = None, tokenizer: Any = None) -> Loaded:
    """Return the seqdiv model for a path, or for an object of Python or of another library.

    Args:
        value: a path, a list or mapping of probabilities, a Series or DataFrame, an `nltk.PCFG`,
            an AALpy chain, an hmmlearn HMM, or a causal network of transformers, which is run
            as it is. One of seqdiv's own models is returned unchanged.
        stop: the symbol that ends each sequence of an hmmlearn HMM.
        tokenizer: the tokenizer of a network. `value` may also be the pair of the two.

    Example:
        >>> import seqdiv
        >>> seqdiv.as_model({"heads": 0.5, "tails": 0.5}).symbols
        ('heads', 'tails')
    """
    if neural.is_pair(value):
        value, tokenizer = value
    if neural.is_network(value):
        return neural.from_objects(value, tokenizer)
    if tokenizer is not None:
        raise SeqdivError("a tokenizer goes with a network of transformers", "leave it out")
    if stop is not None and not hmmlearn.is_hmm(value):
        raise SeqdivError(
            "stop names a symbol of an hmmlearn HMM, and this is none", "leave it out"
        )
    if isinstance(value, Loaded):
        return value
    if isinstance(value, str | os.PathLike):
        return load(value)
    if nltk.is_grammar(value):
        return parse(value)
    if found := _read_values(value, FileOptions()):
        return found.model
    if hasattr(value, "initial_state") and hasattr(value, "states"):
        return build_automaton(aalpy.from_object(value))
    if hmmlearn.is_hmm(value):
        return hmmlearn.from_object(value, stop)
    raise SeqdivError(
        f"a {type(value).__name__} is not a model that seqdiv knows",
        "give a path, a distribution, an nltk.PCFG, an AALpy chain, a fitted CategoricalHMM, a "
        "network with its tokenizer, or an object that follows NextSymbolModel or Stepper",
    )
