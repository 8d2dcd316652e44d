"""seqdiv's own JSON. Every later release opens each version, so a change needs a new number.

Each kind of model has a schema, a `_load_…` that makes the model from it, and a `_dump_…` that
does the reverse.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.formats import jsontext
from seqdiv.io.source import FileOptions, Source
from seqdiv.models.automaton.arrays import as_floats, check_names, draft_from_arrays
from seqdiv.models.automaton.draft import Draft
from seqdiv.models.automaton.grammar import Item, Production
from seqdiv.models.automaton.hmms import build_hmm
from seqdiv.models.automaton.model import Automaton
from seqdiv.models.automaton.validation import RepairLog
from seqdiv.models.grammar.model import Grammar, build_grammar
from seqdiv.models.machine import STOP, iterate_arcs
from seqdiv.models.pair_hmm.model import PairHMM, Training
from seqdiv.models.pair_hmm.parts import (
    NORMALIZATION,
    BigramExtras,
    BigramNullModel,
    CharacterSet,
    EditModel,
)
from seqdiv.models.pair_hmm.whole_names import SpellingWeights, TokenMemory
from seqdiv.runtime.arrays import Floats

_Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class _SavedHeader(msgspec.Struct):
    """The keys with which every file begins, and which tell its schema."""

    format: str
    version: int
    kind: str


class _SavedAutomaton(_SavedHeader):
    """An automaton, with a probability of starting and of stopping for each state."""

    symbols: list[str]
    states: list[str]
    initial: list[float]
    stop: list[float]
    arcs: list[tuple[_Index, _Index, _Index, float]]  # source, symbol, target, probability


class _SavedHMM(_SavedHeader):
    """An HMM, as the matrices that it is made of."""

    symbols: list[str]
    states: list[str]
    initial: list[float]
    transitions: list[list[float]]
    emissions: list[list[float]]
    stop: list[float] | None = None  # each state's chance of emitting the stop


class _SavedGrammar(_SavedHeader):
    """A grammar, whose rules give a nonterminal by its index and a terminal by its text."""

    variables: Annotated[list[str], msgspec.Meta(min_length=1)]  # the start comes first
    rules: list[tuple[int, list[int | str], float]]  # left side, right side, probability


class _SavedBigrams(msgspec.Struct):
    """The arrays of `BigramExtras`, as lists."""

    keys: list[Annotated[int, msgspec.Meta(ge=0, lt=2**62)]]
    extra: list[float]


class _SavedEdits(msgspec.Struct):
    """The arrays of an `EditModel`, as lists."""

    transitions: list[list[float]]
    emissions: list[list[float]]
    bigrams: _SavedBigrams


class _SavedNullModel(msgspec.Struct):
    """The null model of the names in one script."""

    base: list[float]
    bigrams: _SavedBigrams


class _SavedPairHMM(_SavedHeader):
    """What a pair HMM has in every version."""

    normalization: str
    source: str
    target: str
    training: Training
    notes: tuple[str, ...]
    classic: _SavedEdits
    context: _SavedEdits | None
    backgrounds: tuple[_SavedNullModel, _SavedNullModel]
    initials: _SavedBigrams


class _SavedPairHMM1(_SavedPairHMM):
    """A pair HMM in version 1."""

    calibration: tuple[float, float]


class _SavedPairHMM2(_SavedPairHMM1):
    """A pair HMM in version 2. Its `name_weights` are for another model of a match."""

    spellings: Annotated[float, msgspec.Meta(ge=1)]
    memory: TokenMemory
    likeness: float = 0.0


class _SavedPairHMM3(_SavedPairHMM):
    """A pair HMM in version 3."""

    spelling_weights: SpellingWeights
    memory: TokenMemory


def matches(source: Source) -> bool:
    """Tell whether the text starts an object with the key "format", and mentions "seqdiv"."""
    return jsontext.has_key(source.head, "format") and '"seqdiv"' in source.head


def read(source: Source, options: FileOptions) -> Draft | Automaton | Grammar | PairHMM:
    """Return the model, read by the schema that the file's kind and version name."""
    text = source.read_text()
    header = jsontext.decode(text, _SavedHeader, "a seqdiv model")
    if header.format != "seqdiv":
        raise SeqdivError(
            f"its \"format\" is {excerpt(header.format)}, where a seqdiv model has 'seqdiv'",
            f"correct it, or name the file's {spell_option('format')}",
        )
    if header.kind not in _KINDS:
        raise SeqdivError(
            f'this release has no "kind" {excerpt(header.kind)}',
            f"correct it to one of {', '.join(_KINDS)}, or upgrade seqdiv",
        )
    noun, schemas, load = _KINDS[header.kind]
    if header.version not in schemas:
        raise SeqdivError(
            f"this release cannot read version {header.version} of {excerpt(header.kind)}",
            "upgrade seqdiv",
        )
    saved = jsontext.decode_checked(text.encode(), schemas[header.version], f"a seqdiv {noun}")
    return load(saved, options)


def write(model: Automaton | Grammar | PairHMM) -> dict[str, str]:
    """Return the text of the one file, in the latest version of the model's kind."""
    fields = msgspec.structs.asdict(_DUMPERS[type(model)](model))
    entries = (f'"{key}": {_format_value(value)}' for key, value in fields.items())
    return {"": "{\n" + ",\n".join(entries) + "\n}\n"}


def _format_value(value: Any) -> str:
    """Return compact JSON, but with a line for each row of a table."""
    if isinstance(value, list) and value and isinstance(value[0], list | tuple):
        return "[\n" + ",\n".join(map(_format_value, value)) + "\n]"
    return msgspec.json.encode(value).decode()


def _load_automaton(saved: _SavedAutomaton, options: FileOptions) -> Draft:
    """Return the draft of a saved automaton, whose arcs are (source, symbol, target, prob)."""
    source, symbol, target, prob = np.array(saved.arcs).reshape(-1, 4).T
    return draft_from_arrays(
        source, symbol, target, prob, saved.stop, saved.initial, saved.symbols, saved.states
    )


def _dump_automaton(automaton: Automaton) -> _SavedAutomaton | _SavedHMM:
    """Return an automaton's arcs or, if it stands for an HMM, the matrices of that."""
    if automaton.hidden.is_hmm:
        return _dump_hmm(automaton)
    m = automaton.machine
    stop = np.zeros(m.size)
    stop[m.source[m.event == STOP]] = m.prob[m.event == STOP]
    arcs = [
        (source, event - 1, target, prob)
        for source, event, target, prob in iterate_arcs(m)
        if event != STOP
    ]
    names = list(automaton.symbols), list(automaton.states)
    return _SavedAutomaton(
        "seqdiv", 1, "automaton", *names, m.initial.tolist(), stop.tolist(), arcs
    )


def _load_hmm(saved: _SavedHMM, options: FileOptions) -> Automaton:
    """Build the HMM of a saved file, after checking the shapes of its tables."""
    size, symbols = len(saved.states), check_names(saved.symbols, len(saved.symbols), "symbols")
    moves = _to_array(saved.transitions, "transitions", (size, size))
    emits = _to_array(saved.emissions, "emissions", (size, len(symbols)))
    first = _to_array(saved.initial, "initial", (size,))
    stop = _to_array([0.0] * size if saved.stop is None else saved.stop, "stop", (size,))
    tables = moves, np.column_stack([stop, emits]), first
    return build_hmm(*tables, symbols, saved.states, options.normalize, RepairLog())


def _to_array(values: list[float] | list[list[float]], key: str, shape: tuple[int, ...]) -> Floats:
    """Return the values of `key` as an array, and refuse them unless they have this shape."""
    array = as_floats(values, key, len(shape))
    if array.shape != shape:
        raise SeqdivError(
            f"{key} has the shape {array.shape}, but the states and symbols make it {shape}",
            "correct one or the other",
        )
    return array


def _dump_hmm(model: Automaton) -> _SavedHMM:
    """Return an HMM's names and tables in the saved form, with the stop apart from the symbols."""
    hidden, emits = model.hidden, model.hidden.tabulate_emissions()
    names = list(model.symbols), list(model.hidden_states)
    tables = hidden.machine.initial, hidden.moves, emits[:, 1:], emits[:, 0]
    return _SavedHMM("seqdiv", 2, "hmm", *names, *(table.tolist() for table in tables))


def _load_grammar(saved: _SavedGrammar, options: FileOptions) -> Grammar:
    """Build the grammar of a saved file, where a number is a nonterminal and a text a terminal."""
    variables = dict(enumerate(check_names(saved.variables, len(saved.variables), "variables")))

    def to_item(written: int | str) -> Item:
        if isinstance(written, str):
            return Item(written, terminal=True)
        if written not in variables:
            raise SeqdivError(
                f"there is no variable {written}", f"give one from 0 to {len(variables) - 1}"
            )
        return Item(variables[written], terminal=False)

    productions = [
        Production(to_item(left).name, tuple(map(to_item, right)), prob, 0)
        for left, right, prob in saved.rules
    ]
    return build_grammar(productions, variables[0], options.normalize, RepairLog())


def _dump_grammar(grammar: Grammar) -> _SavedGrammar:
    """Return a grammar in the saved form, with its nonterminals numbered."""
    number = {name: k for k, name in enumerate(grammar.variables)}
    rules: list[tuple[int, list[int | str], float]] = [
        (number[left], [name if terminal else number[name] for name, terminal in right], prob)
        for left, right, prob in grammar.rules()
    ]
    return _SavedGrammar("seqdiv", 2, "grammar", list(grammar.variables), rules)


def _load_pair_hmm(saved: _SavedPairHMM1 | _SavedPairHMM3, options: FileOptions) -> PairHMM:
    """Build the pair HMM of a saved file of any version. Weights that it lacks get defaults."""
    if saved.normalization != NORMALIZATION:
        raise SeqdivError(
            f"unknown text normalisation {excerpt(saved.normalization)}", "upgrade seqdiv"
        )
    source, target = (
        BigramNullModel(np.array(b.base), _load_bigrams(b.bigrams)) for b in saved.backgrounds
    )
    if isinstance(saved, _SavedPairHMM3):
        weights, memory = saved.spelling_weights, saved.memory
    elif isinstance(saved, _SavedPairHMM2):
        weights, memory = (
            SpellingWeights(*saved.calibration, saved.likeness, math.log(saved.spellings)),
            saved.memory,
        )
    else:
        weights, memory = SpellingWeights(*saved.calibration), TokenMemory()
    return PairHMM(
        source=CharacterSet(saved.source),
        target=CharacterSet(saved.target),
        classic=_load_edits(saved.classic),
        context=_load_edits(saved.context) if saved.context else None,
        backgrounds=(source, target),
        initials=_load_bigrams(saved.initials),
        spelling_weights=weights,
        training=saved.training,
        notes=saved.notes,
        memory=memory,
    )


def _dump_pair_hmm(model: PairHMM) -> _SavedPairHMM3:
    """Return a pair HMM in the saved form of the current version."""
    source, target = (
        _SavedNullModel(b.base.tolist(), _dump_bigrams(b.bigrams)) for b in model.backgrounds
    )
    return _SavedPairHMM3(
        format="seqdiv",
        version=3,
        kind="pair-hmm",
        normalization=NORMALIZATION,
        source=model.source.characters,
        target=model.target.characters,
        training=model.training,
        notes=model.notes,
        classic=_dump_edits(model.classic),
        context=_dump_edits(model.context) if model.context else None,
        backgrounds=(source, target),
        initials=_dump_bigrams(model.initials),
        spelling_weights=model.spelling_weights,
        memory=model.memory,
    )


def _load_bigrams(saved: _SavedBigrams) -> BigramExtras:
    return BigramExtras(np.array(saved.keys, np.int64), np.array(saved.extra))


def _dump_bigrams(bigrams: BigramExtras) -> _SavedBigrams:
    return _SavedBigrams(bigrams.keys.tolist(), bigrams.extra.tolist())


def _load_edits(saved: _SavedEdits) -> EditModel:
    tables = (
        as_floats(saved.transitions, "transitions", 2),
        as_floats(saved.emissions, "emissions", 2),
    )
    return EditModel(*tables, _load_bigrams(saved.bigrams))


def _dump_edits(edits: EditModel) -> _SavedEdits:
    return _SavedEdits(
        edits.transitions.tolist(), edits.emissions.tolist(), _dump_bigrams(edits.bigrams)
    )


_Load = Callable[[Any, FileOptions], Draft | Automaton | Grammar | PairHMM]
#: For each kind: what messages call it, the schema of each version, and what makes its model.
_KINDS: dict[str, tuple[str, dict[int, type[_SavedHeader]], _Load]] = {
    "automaton": ("automaton", {1: _SavedAutomaton}, _load_automaton),
    "hmm": ("HMM", {2: _SavedHMM}, _load_hmm),
    "grammar": ("grammar", {2: _SavedGrammar}, _load_grammar),
    "pair-hmm": (
        "pair model",
        {1: _SavedPairHMM1, 2: _SavedPairHMM2, 3: _SavedPairHMM3},
        _load_pair_hmm,
    ),
}
_DUMPERS: dict[type, Callable[[Any], _SavedHeader]] = {
    Automaton: _dump_automaton,
    Grammar: _dump_grammar,
    PairHMM: _dump_pair_hmm,
}
