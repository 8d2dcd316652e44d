"""seqdiv's own JSON. Every later release opens each version, so a change needs a new number."""

from typing import Annotated, Any

import msgspec
import numpy as np

from seqdiv.errors import SeqdivError, excerpt
from seqdiv.formats import jsontext
from seqdiv.formats.source import Options, Source
from seqdiv.models.automaton import Automaton, arcs_of, draft_from_arrays
from seqdiv.models.draft import Draft
from seqdiv.models.machine import STOP

VERSION = 1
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


def matches(source: Source) -> bool:
    return jsontext.has_key(source.head, "format") and '"seqdiv"' in source.head


def read(source: Source, options: Options) -> Draft:
    text = source.text()
    header = jsontext.decode(text, _Header, "a seqdiv model")
    if header.format != "seqdiv" or header.version != VERSION or header.kind not in _KINDS:
        raise SeqdivError(
            f"this release cannot read version {header.version} of {excerpt(header.kind)}; upgrade seqdiv"
        )
    schema, convert = _KINDS[header.kind]
    return convert(jsontext.decode(text, schema, "a seqdiv model"))


def write(model: Automaton) -> dict[str, str]:
    fields = msgspec.structs.asdict(_saved_automaton(model))
    entries = (f'"{key}": {_formatted(value)}' for key, value in fields.items())
    return {"": "{\n" + ",\n".join(entries) + "\n}\n"}


def _formatted(value: Any) -> str:
    """Compact, but with a line for each row of a table."""
    if isinstance(value, list) and value and isinstance(value[0], list | tuple):
        return "[\n" + ",\n".join(map(_formatted, value)) + "\n]"
    return msgspec.json.encode(value).decode()


def _saved_automaton(automaton: Automaton) -> _Automaton:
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


_KINDS: dict[str, Any] = {"automaton": (_Automaton, _automaton)}
