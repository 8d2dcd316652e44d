"""Stochastic automata stand for regular grammars, Markov chains, HMMs and plain distributions."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seqdiv import limits
from seqdiv.errors import quantify, warn
from seqdiv.models.automaton.arrays import draft_from_arrays
from seqdiv.models.automaton.chain_form import find_chain_marks
from seqdiv.models.automaton.draft import Draft, DraftBuilder
from seqdiv.models.automaton.subsets import ARCS_FOLLOWED, Subsets, construct_subsets
from seqdiv.models.automaton.validation import RepairLog, compile_draft, validate_draft
from seqdiv.models.compiled import CompiledModel
from seqdiv.models.hidden import Hidden
from seqdiv.models.machine import STOP, UNKNOWN, Machine, iterate_arcs
from seqdiv.models.ngram.characters import SPACE_MARK, is_character
from seqdiv.models.ngram.joining import UNK
from seqdiv.models.protocols import Model
from seqdiv.models.scoring import ChainMarks, Spacing, WordScorer, score_with_unknown
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Floats, Ints
from seqdiv.solver import count_visits, solve_long_run

Rule = tuple[Hashable, str | None, Hashable | None, float]


@dataclass(frozen=True, eq=False, repr=False)
class Automaton(CompiledModel):
    """An automaton is a distribution over strings or, if no state can stop, a process.

    Build one with `from_rules`, `from_arrays`, `seqdiv.parse` or `seqdiv.load`. It is immutable,
    and keeps only the states and symbols of positive probability.

    Attributes:
        symbols: The symbols that it can emit.
        states: The names of its states, in breadth-first order from the start.
        notes: What was repaired or ignored when it was built.
        name: What reports call it, such as the name of its file.
        departures: How often each state was left, if it was read from a table of counts.

    Example:
        >>> import seqdiv
        >>> runs = seqdiv.Automaton.from_rules([("S", "a", "S", 0.5), ("S", None, None, 0.5)])
        >>> runs.symbols, runs.initial, runs.is_deterministic
        (('a',), {'S': 1.0}, True)
        >>> round(runs.probability("aa"), 6), round(runs.mean_length, 6)
        (0.125, 1.0)
    """

    symbols: tuple[str, ...]
    states: tuple[str, ...]
    hidden: Hidden = field()
    notes: tuple[str, ...] = ()
    name: str = field(default="", kw_only=True)
    read_as: str = field(default="", kw_only=True)
    departures: Mapping[str, float] = field(default_factory=dict, kw_only=True)

    @classmethod
    def from_rules(
        cls,
        rules: Iterable[Rule],
        start: Hashable | Mapping[Hashable, float] | None = None,
        *,
        normalize: bool = False,
    ) -> "Automaton":
        """Build an automaton from its rules.

        Args:
            rules: Tuples `(state, symbol, next state, probability)`. A state is any hashable
                value. A symbol of None emits nothing, and a next state of None ends the string.
            start: The initial state, or a mapping of initial states to their probabilities. By
                default it is the state of the first rule.
            normalize: Whether to rescale weights of any sum, such as counts, and to condition a
                model that stops only sometimes on stopping. Without it, a sum within 0.02 of 1 is
                still rescaled, with a warning unless it is within 1e-6.

        Raises:
            SeqdivError: If the rules make neither a distribution over strings nor a process.
        """
        collected = DraftBuilder()
        for state, symbol, target, prob in rules:
            start = state if start is None else start
            collected.add(state, None if symbol is None else str(symbol), target, prob)
        if start is not None:
            for state, prob in (start if isinstance(start, Mapping) else {start: 1.0}).items():
                collected.start(state, prob)
        return build_automaton(collected.to_draft(), normalize)

    @classmethod
    def from_arrays(
        cls,
        source: ArrayLike,
        symbol: ArrayLike,
        target: ArrayLike,
        prob: ArrayLike,
        stop: ArrayLike,
        *,
        initial: ArrayLike | None = None,
        symbols: Sequence[str] | None = None,
        states: Sequence[str] | None = None,
        normalize: bool = False,
    ) -> "Automaton":
        """Build an automaton from arrays, in which arc i leads from source[i] to target[i].

        Args:
            source: The number of the state that each arc leaves, counted from 0.
            symbol: The number of the symbol that each arc emits, as an index into `symbols`.
            target: The number of the state that each arc enters.
            prob: The probability of each arc.
            stop: The probability of stopping in each state. If all are 0, the result is a process.
            initial: The probability of starting in each state. By default state 0 starts.
            symbols: The names of the symbols. By default they are "0", "1" and so on.
            states: The names of the states, with the same default.
            normalize: Whether to rescale weights of any sum, as in `from_rules`.

        Raises:
            SeqdivError: If the arrays do not fit each other, or make no distribution or process.
        """
        draft = draft_from_arrays(source, symbol, target, prob, stop, initial, symbols, states)
        return build_automaton(draft, normalize)

    @cached_property
    def machine(self) -> Machine:  # type: ignore[override]
        """This holds all the arcs. Those of an HMM are multiplied out when first needed."""
        if not self.hidden.is_hmm:
            return self.hidden.machine
        remedy = "use fewer states or symbols, or do without listing its arcs"
        limits.check(self.hidden.symbol_arcs, limits.ARCS, "arcs in this HMM", remedy)
        return self.hidden.expand_hmm()

    @property
    def hidden_states(self) -> tuple[str, ...]:
        """These are the names of the states of `hidden`. An HMM has no start state there."""
        return self.states[1:] if self.hidden.is_hmm else self.states

    @cached_property
    def is_process(self) -> bool:  # type: ignore[override]
        """Tell whether no state can stop, so that the automaton emits one endless sequence."""
        return not (self.hidden.machine.event == STOP).any()

    @property
    def has_deterministic_arcs(self) -> bool:
        """Tell whether it has at most one arc for each state and symbol."""
        return self.hidden.has_deterministic_arcs

    @property
    def is_deterministic(self) -> bool:
        """Tell whether it has one initial state, and at most one arc for each state and symbol."""
        return len(self.initial) == 1 and self.has_deterministic_arcs

    @cached_property
    def mean_length(self) -> float:
        """This is the expected number of symbols in a string, which is infinite for a process."""
        return math.inf if self.is_process else self.hidden.solve_mean_length().value

    @property
    def initial(self) -> dict[str, float]:
        """This maps the name of each initial state to the probability of starting there."""
        if self.hidden.is_hmm:
            return {self.states[0]: 1.0}
        m = self.machine
        return dict(zip((self.states[s] for s in m.start), m.start_prob.tolist(), strict=True))

    def count_visits(self) -> Floats:
        """Return the expected visits to each state in a string.

        For a process, return each state's long-run share of the time.
        """
        solve = solve_long_run if self.is_process else count_visits
        return solve(self.machine.to_graph(), self.machine.initial)

    def rules(self) -> Iterator[tuple[str, str | None, str | None, float]]:
        """Yield every rule as `(state, symbol, next state, probability)`, as `from_rules` takes it.

        The rule by which a state stops has None for both its symbol and its next state.
        """
        symbols, states = (None, *self.symbols), (*self.states, None)
        for source, event, target, prob in iterate_arcs(self.machine):
            yield self.states[source], symbols[event], states[target], prob

    def log_probability(self, string: Iterable[str]) -> float:
        """Return the natural logarithm of a string's probability, summed over all its paths.

        Unlike `probability`, this does not underflow. It is -inf only for an impossible string.

        Args:
            string: A sequence of symbols, or a `str` of characters. For a process it is a prefix.
        """
        events = self.map_words(list(map(str, string)))[:-1]
        return float(self.log_probs(Strings.of([events]))[0])

    def probability(self, string: Iterable[str]) -> float:
        """Return a string's probability.

        A symbol that the automaton lacks counts as <unk>. If it has no <unk>, the probability is 0.

        Args:
            string: A sequence of symbols, or a `str` of characters. For a process it is a prefix.
        """
        return math.exp(self.log_probability(string))

    def map_words(self, words: Sequence[str]) -> Ints:
        """Return each word's event, with <unk> for unknown ones if that is among the symbols."""
        events = super().map_words(words)
        events[events == UNKNOWN] = self.unknown_event
        if self.spacing and " " in words:
            events[words.index(" ")] = self.symbols.index(SPACE_MARK) + 1
        return events

    @cached_property
    def spacing(self) -> Spacing | None:  # type: ignore[override]
        symbols = self.symbols
        spells_space = SPACE_MARK in symbols and " " not in symbols
        return Spacing(SPACE_MARK) if spells_space and all(map(is_character, symbols)) else None

    def make_scorer(self, words: Sequence[str]) -> WordScorer:
        scorer = super().make_scorer(words)
        if self.unknown_event == UNKNOWN:
            return scorer
        is_unknown = self.map_words(words) == self.unknown_event
        return partial(score_with_unknown, scorer, is_unknown, not self.is_process)

    @cached_property
    def unknown_event(self) -> int:
        """This is the event of <unk>, or UNKNOWN if the automaton has no such symbol."""
        return self.symbols.index(UNK) + 1 if UNK in self.symbols else UNKNOWN

    @cached_property
    def chain_marks(self) -> ChainMarks | None:  # type: ignore[override]
        if self.hidden.is_hmm:
            return None
        return find_chain_marks(self.machine, self.states, self.symbols)

    def drop_start_mark(self, prefix: list[str]) -> list[str]:
        marks = self.chain_marks
        return prefix[1:] if marks and prefix[:1] == [marks.silent_start] else prefix

    def outline(self) -> str:
        kind = "HMM" if self.hidden.is_hmm else "process" if self.is_process else "automaton"
        sizes = quantify(len(self.hidden_states), "state"), quantify(len(self.symbols), "symbol")
        return ", ".join([kind, *sizes])

    def facts(self) -> dict[str, Any]:
        kind, mean_length, mean_length_error = "automaton", None, None
        if self.is_process:
            kind = "distribution" if len(self.states) == 1 else "process"
        else:
            mean_length, mean_length_error = self.hidden.solve_mean_length()
        return {
            "kind": kind,
            "states": len(self.states),
            "initial_states": len(self.initial),
            "symbols": len(self.symbols),
            "arcs": self.hidden.symbol_arcs,
            "deterministic": self.is_deterministic,
            "determinizable": self.is_deterministic or self.find_subsets() is not None,
            "mean_length": mean_length,
            "mean_length_error": mean_length_error,
        }

    def is_same_as(self, other: Model) -> bool:
        if other.hidden is None or self.symbols != other.symbols:
            return False
        ours, theirs = ((*hidden.machine, hidden.moves) for hidden in (self.hidden, other.hidden))
        return all(map(np.array_equal, ours, theirs))

    def find_subsets(self, depth: int | None = None) -> Subsets | None:
        """Return the weighted subsets up to `depth` symbols, or None if they pass the budget.

        The arcs of an HMM are not even listed if they alone would pass it.
        """
        if self.hidden.is_hmm and self.hidden.symbol_arcs > min(ARCS_FOLLOWED, limits.ARCS):
            return None
        return construct_subsets(self.machine, depth)

    def __repr__(self) -> str:
        sizes = quantify(len(self.states), "state"), quantify(len(self.symbols), "symbol")
        name = f" {self.name!r}" if self.name else ""
        return f"<Automaton{name}: {', '.join(sizes)}>"

    def _repr_svg_(self) -> str | None:
        """Return the state diagram that a notebook shows, or None if it cannot be drawn."""
        from seqdiv.models.automaton.diagram import render_notebook_svg

        if self.hidden.symbol_arcs > limits.DRAWN_ARCS:
            return None
        return render_notebook_svg(self.machine, self.states, self.symbols)


def build_automaton(
    draft: Draft, normalize: bool = False, name: str = "", log: RepairLog | None = None
) -> Automaton:
    """Validate a draft, and return its automaton.

    Each repair gives a warning, unless the caller brings a `log` to collect the repairs.
    """
    record, read_as = log or RepairLog(), draft.read_as
    draft = validate_draft(draft, normalize, record)
    if log is None:
        for repair in record.repairs:
            warn(repair)
    symbols, machine = compile_draft(draft)
    states, notes = tuple(draft.states), (*record.repairs, *record.remarks)
    return Automaton(
        symbols,
        states,
        Hidden.of(machine),
        notes,
        name=name,
        read_as=read_as,
        departures=draft.departures,
    )


def to_draft(automaton: Automaton) -> Draft:
    """Return the automaton as a draft, which can be changed and then built again."""
    m = automaton.machine
    return Draft(
        states=list(automaton.states),
        symbols=list(automaton.symbols),
        source=m.source,
        event=m.event,
        target=m.target,
        weight=m.prob,
        initial=m.initial,
    )
