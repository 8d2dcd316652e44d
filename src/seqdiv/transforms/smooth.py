"""Smooth a model to give every string some probability, so that a divergence to it is finite."""

from collections.abc import Iterable
from functools import singledispatch

import numpy as np

from seqdiv import limits
from seqdiv.errors import SeqdivError, spell_option
from seqdiv.models.automaton.draft import Draft
from seqdiv.models.automaton.model import Automaton, build_automaton
from seqdiv.models.machine import STOP
from seqdiv.models.protocols import Model
from seqdiv.runtime.arrays import Ints
from seqdiv.solver import EXIT

#: The name of the state that smoothing adds.
ADDED = "(smoothing)"


@singledispatch
def smooth_model(model: Model, amount: float, symbols: Iterable[str]) -> Model:
    """Return the model mixed with the uniform distribution over `symbols` and its own.

    `amount` is the uniform share, above 0 and at most 1. Each kind of model registers its own way.
    """
    raise SeqdivError(
        f"{spell_option('smooth')} applies only to automata and regular grammars",
        "if this model lacks words, compare on the common ones with "
        f"{spell_option('vocabulary', 'shared')}",
        file=model.name,
    )


def can_be_smoothed(model: Model) -> bool:
    """Tell whether this kind of model has registered a way to be smoothed."""
    return type(model) in smooth_model.registry


@smooth_model.register
def _smooth_automaton(automaton: Automaton, amount: float, symbols: Iterable[str]) -> Automaton:
    """Mix each state with the uniform distribution over its own `symbols`, these, and the stop.

    A symbol with several arcs shares its gain among them in proportion, and one without an arc
    gains the arc that `_choose_targets` gives it. A process has no stop.
    """
    if not 0 < amount <= 1:
        raise SeqdivError(f"cannot smooth by {amount}", "give an amount above 0 and at most 1")
    m, process = automaton.machine, automaton.is_process
    alphabet = list(dict.fromkeys((*automaton.symbols, *symbols)))
    size, events = m.size if process else m.size + 1, len(alphabet) + 1
    limits.check(size * events, limits.ARCS, "arcs after smoothing", "smooth a smaller model")
    uniform = 1 / (len(alphabet) if process else events)

    emitted = np.zeros((size, events))
    np.add.at(emitted, (m.source, m.event), m.prob)
    kept = (1 - amount) * m.prob + amount * uniform * (m.prob / emitted[m.source, m.event])
    if process:
        emitted[:, STOP] = 1.0  # so that it gains no stop
    source, event = np.nonzero(emitted == 0)
    target = _choose_targets(automaton, alphabet, source, event)
    gained = np.where(source == m.size, uniform, amount * uniform)
    draft = Draft(
        states=[*automaton.states, ADDED][:size],
        symbols=alphabet,
        source=np.append(m.source, source),
        event=np.append(m.event, event),
        target=np.append(m.target, target),
        weight=np.append(kept, gained),
        initial=np.append(m.initial, 0.0)[:size],
    )
    return build_automaton(draft, name=automaton.name)


def _choose_targets(automaton: Automaton, alphabet: list[str], source: Ints, event: Ints) -> Ints:
    """Return the state that each new arc leads to, given its `source` and its `event`.

    In a Markov chain that is the state which the symbol names. Any other symbol leads to one added,
    uniform state or, in a process, back to its source.
    """
    added = len(automaton.states)
    unnamed = source if automaton.is_process else np.where(event == STOP, EXIT, added)
    if automaton.chain_marks is None:
        return unnamed
    numbers = {state: number for number, state in enumerate(automaton.states)}
    named = np.array([EXIT, *(numbers.get(symbol, added) for symbol in alphabet)])[event]
    return np.where(named == added, unnamed, named)
