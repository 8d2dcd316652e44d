"""Writing a model to a file, in the format that its name or the caller gives."""

import os
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from seqdiv.api.loading import (
    as_model,
)
from seqdiv.errors import SeqdivError, blame_file
from seqdiv.formats import (
    arpa,
    native,
    pcfg,
)
from seqdiv.formats.arpa.writer import check_words
from seqdiv.formats.registry import (
    FORMATS,
    Loaded,
)
from seqdiv.io.output import write_together
from seqdiv.io.replacing import is_stream
from seqdiv.io.source import (
    PathLike,
    get_suffix,
)
from seqdiv.models.grammar.model import Grammar
from seqdiv.models.neural.model import NeuralModel
from seqdiv.models.ngram.model import NGramModel
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.transforms.expand import expand_ngram_model


def save(model: Any, path: PathLike, *, format: str | None = None) -> None:
    """Write a model to a file.

    An n-gram model is written as an automaton in any format but ARPA. A context-free grammar can be
    written only as grammar text or JSON, and a pair model only as JSON.

    Args:
        model: a model, or anything that `as_model` takes. A neural model is refused.
        path: the file to write, or "-" for standard output. OpenFst text gets its symbol table
            in a second file beside it.
        format: "json", "grammar", "openfst" or "arpa"; by default, as the extension says.

    Example:
        >>> import seqdiv
        >>> seqdiv.save(seqdiv.parse("S -> 'a' S [0.5] | [0.5]"), "-", format="grammar")
        S -> [0.5] | 'a' S [0.5]
    """
    if not hasattr(model, "symbols"):  # which a class of the user's has, as our own models do
        model = as_model(model)
    with blame_file(os.fspath(path)):
        is_ngrams = isinstance(model, NGramModel)
        module = _choose_writer(path, format, is_ngrams)
        if isinstance(model, NeuralModel):
            raise SeqdivError("seqdiv writes no neural model", "use transformers' save_pretrained")
        if not isinstance(model, Loaded):
            raise SeqdivError(
                f"cannot write a {type(model).__name__}", "write the model that seqdiv.fit gives"
            )
        if isinstance(model, PairHMM) and module is not native:
            raise SeqdivError("a pair model can be written only as JSON", "end the name in .json")
        if isinstance(model, Grammar) and module not in (native, pcfg):
            raise SeqdivError(
                "a context-free grammar can be written only as .pcfg or .json",
                "for the closest finite-state model, use seqdiv fit",
            )
        _check_kind(module, is_ngrams)
        if isinstance(model, NGramModel) and module is not arpa:
            model = expand_ngram_model(model, "end the name in .arpa")
        texts = module.write(model)
    endings = [""] if is_stream(path) else texts  # a stream has no place for a side file
    write_together({os.fspath(path) + ending: texts[ending] for ending in endings})


def check_writable(
    path: PathLike | None, format: str | None, is_ngrams: bool = True, words: Sequence[str] = ()
) -> None:
    """Refuse, before a model is built, an output that `save` would refuse afterwards.

    `is_ngrams` says whether it will be an n-gram model, and `words` are its symbols, if known.
    """
    if path is not None:
        with blame_file(os.fspath(path)):
            module = _choose_writer(path, format, is_ngrams)
            _check_kind(module, is_ngrams)
            if module is arpa:
                check_words(words)


def _choose_writer(path: PathLike, format: str | None, is_ngrams: bool) -> ModuleType:
    """Return the module that writes `format`, or else the format that the path's extension says.

    A stream without an extension gets ARPA for an n-gram model, and JSON for any other.
    """
    writable = {name: row for name, row in FORMATS.items() if hasattr(row.module, "write")}
    suffix = get_suffix(path)
    if not suffix and is_stream(path):
        suffix = ".arpa" if is_ngrams else ".json"
    name = format or next((name for name, row in writable.items() if suffix in row.suffixes), "")
    if name.lower() not in writable:
        choices = ", ".join(f"{name} ({row.suffixes[0]})" for name, row in writable.items())
        raise SeqdivError(
            f"cannot write {format or suffix or 'this name'}", f"choose among {choices}"
        )
    return writable[name.lower()].module


def _check_kind(module: ModuleType, is_ngrams: bool) -> None:
    """Refuse to write anything but an n-gram model as ARPA."""
    if module is arpa and not is_ngrams:
        raise SeqdivError(
            "an ARPA file holds only an n-gram model of strings that end", "end the name in .json"
        )
