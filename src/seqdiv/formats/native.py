"""seqdiv's own JSON. Every later release opens each version, so a change needs a new number."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np

from seqdiv.errors import SeqdivError, excerpt
from seqdiv.formats import jsontext, nativehmm
from seqdiv.io.source import Options, Source
from seqdiv.models.automaton.draft import Draft
from seqdiv.models.automaton.model import Automaton, draft_from_arrays, floats
from seqdiv.models.machine import STOP, arcs_of
from seqdiv.models.pair_hmm.model import PairHMM, Training
from seqdiv.models.pair_hmm.parts import NORMALIZATION, Alphabet, Background, Bigrams, EditModel

VERSION = 1
_KINDS = "automaton", "pair-hmm"
_Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class _Header(msgspec.Struct):
    format: str
    version: int
    kind: str


class _Automaton(_Header):
    symbols: list[str]
    states: list[str]
    initial: list[float]
    stop: list[float]
    arcs: list[tuple[_Index, _Index, _Index, float]]  # source, symbol, target, probability


class _Bigrams(msgspec.Struct):
    keys: list[Annotated[int, msgspec.Meta(ge=0, lt=2**62)]]
    extra: list[float]


class _Edits(msgspec.Struct):
    transitions: list[list[float]]
    emissions: list[list[float]]
    bigrams: _Bigrams


class _Background(msgspec.Struct):
    base: list[float]
    bigrams: _Bigrams


class _PairHMM(_Header):
    normalization: str
    source: str
    target: str
    training: Training
    notes: tuple[str, ...]
    calibration: tuple[float, float]
    classic: _Edits
    context: _Edits | None
    backgrounds: tuple[_Background, _Background]
    initials: _Bigrams


def matches(source: Source) -> bool:
    return jsontext.has_key(source.head, "format") and '"seqdiv"' in source.head


def read(source: Source, options: Options) -> Draft | Automaton | PairHMM:
    text = source.text()
    header = jsontext.decode(text, _Header, "a seqdiv model")
    if (header.version, header.kind) == (nativehmm.VERSION, nativehmm.KIND):
        return nativehmm.read(text, options.normalize)
    if (header.format, header.version) != ("seqdiv", VERSION) or header.kind not in _KINDS:
        raise SeqdivError(
            f"this release cannot read version {header.version} of {excerpt(header.kind)}; "
            "upgrade seqdiv"
        )
    if header.kind == "automaton":
        return _automaton(jsontext.decode(text, _Automaton, "a seqdiv automaton"))
    return _pair_hmm(jsontext.decode(text, _PairHMM, "a seqdiv pair model"))


def write(model: Automaton | PairHMM) -> dict[str, str]:
    fields = msgspec.structs.asdict(_SAVED[type(model)](model))
    entries = (f'"{key}": {_formatted(value)}' for key, value in fields.items())
    return {"": "{\n" + ",\n".join(entries) + "\n}\n"}


def _formatted(value: Any) -> str:
    """Compact, but with a line for each row of a table."""
    if isinstance(value, list) and value and isinstance(value[0], list | tuple):
        return "[\n" + ",\n".join(map(_formatted, value)) + "\n]"
    return msgspec.json.encode(value).decode()


def _saved_automaton(automaton: Automaton) -> msgspec.Struct:
    if automaton.hidden.is_hmm:
        return nativehmm.saved(automaton)
    m = automaton.machine
    stop = np.zeros(m.size)
    stop[m.source[m.event == STOP]] = m.prob[m.event == STOP]
    arcs = [
        (source, event - 1, target, prob)
        for source, event, target, prob in arcs_of(m)
        if event != STOP
    ]
    names = list(automaton.symbols), list(automaton.states)
    return _Automaton(
        "seqdiv", VERSION, "automaton", *names, m.initial.tolist(), stop.tolist(), arcs
    )


def _automaton(saved: _Automaton) -> Draft:
    source, symbol, target, prob = np.array(saved.arcs).reshape(-1, 4).T
    return draft_from_arrays(
        source, symbol, target, prob, saved.stop, saved.initial, saved.symbols, saved.states
    )


def _saved_pair_hmm(model: PairHMM) -> _PairHMM:
    def bigrams(listed: Bigrams) -> _Bigrams:
        return _Bigrams(listed.keys.tolist(), listed.extra.tolist())

    def edits(part: EditModel) -> _Edits:
        return _Edits(part.transitions.tolist(), part.emissions.tolist(), bigrams(part.bigrams))

    source, target = (_Background(b.base.tolist(), bigrams(b.bigrams)) for b in model.backgrounds)
    return _PairHMM(
        format="seqdiv",
        version=VERSION,
        kind="pair-hmm",
        normalization=NORMALIZATION,
        source=model.source.characters,
        target=model.target.characters,
        training=model.training,
        notes=model.notes,
        calibration=model.calibration,
        classic=edits(model.classic),
        context=edits(model.context) if model.context else None,
        backgrounds=(source, target),
        initials=bigrams(model.initials),
    )


def _pair_hmm(saved: _PairHMM) -> PairHMM:
    def bigrams(listed: _Bigrams) -> Bigrams:
        return Bigrams(np.array(listed.keys, np.int64), np.array(listed.extra))

    def edits(part: _Edits) -> EditModel:
        tables = floats(part.transitions, "transitions", 2), floats(part.emissions, "emissions", 2)
        return EditModel(*tables, bigrams(part.bigrams))

    if saved.normalization != NORMALIZATION:
        raise SeqdivError(
            f"unknown text normalisation {excerpt(saved.normalization)}; upgrade seqdiv"
        )
    source, target = (Background(np.array(b.base), bigrams(b.bigrams)) for b in saved.backgrounds)
    return PairHMM(
        source=Alphabet(saved.source),
        target=Alphabet(saved.target),
        classic=edits(saved.classic),
        context=edits(saved.context) if saved.context else None,
        backgrounds=(source, target),
        initials=bigrams(saved.initials),
        calibration=saved.calibration,
        training=saved.training,
        notes=saved.notes,
    )


_SAVED: dict[type, Callable[[Any], msgspec.Struct]] = {
    Automaton: _saved_automaton,
    PairHMM: _saved_pair_hmm,
}
