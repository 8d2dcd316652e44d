"""Turn Markov chains into automata, by finding where they start and whether they end.

An *end* is a state that another enters, and that has no move or only loops on itself. A chain with
a start and an end is a distribution over strings, which are the states visited from the one to the
other. Any other chain is a process.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from seqdiv import solver
from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.models.automaton import labels
from seqdiv.models.automaton.arrays import draft_from_arrays
from seqdiv.models.automaton.chain_form import START
from seqdiv.models.automaton.draft import Draft, check_weight
from seqdiv.models.automaton.validation import RepairLog, validate_draft
from seqdiv.runtime.arrays import Bools, Floats, Ints, sum_by


@dataclass(frozen=True)
class MarkovChain:
    """A Markov chain is held as its moves.

    Move i leads from source[i] to target[i], and its weight is not 0.
    """

    states: list[str]
    source: Ints
    target: Ints
    weight: Floats
    has_column: Bools  # a start without one is not emitted
    lines: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, moves: Floats, states: list[str], has_column: Bools | None = None) -> "MarkovChain":
        """Return the chain of a square matrix of `moves`, which has a row for each source state."""
        check_weight(float(np.nanmin(moves, initial=0)))
        has_column = np.ones(len(states), bool) if has_column is None else has_column
        return cls(states, *list_moves(moves, np.arange(len(states))), has_column)

    def _mark(self, numbers: Ints) -> Bools:
        """Return a mask over the states that is true for those in `numbers`."""
        marked = np.zeros(len(self.states), bool)
        marked[numbers] = True
        return marked

    def list_names(self, marked: Bools) -> list[str]:
        """Return the names of the states that are `marked`."""
        return list(compress(self.states, marked))

    @cached_property
    def is_left(self) -> Bools:
        """This marks the states that have a move, even if only to themselves."""
        return self._mark(self.source)

    @cached_property
    def is_entered(self) -> Bools:
        """This marks the states to which a move leads."""
        return self._mark(self.target)

    @cached_property
    def ends(self) -> Bools:
        """This marks the states that another enters, and that lead to no other."""
        onward = self.source != self.target
        stays = ~self._mark(self.source[onward])
        return stays & self._mark(self.target[onward]) if stays.any() else stays

    @property
    def dead_ends(self) -> Bools:
        """This marks the ends that do not even loop."""
        return self.is_entered & ~self.is_left

    def find_lone_start(self) -> str | None:
        """Return the one state that has moves and that nothing enters.

        Return None if there is not exactly one such state, or if the chain has no end.
        """
        sources = self.list_names(self.is_left & ~self.is_entered)
        return sources[0] if len(sources) == 1 and self.ends.any() else None

    def keep_states(self, kept: Bools) -> "MarkovChain":
        """Return the chain of the states that are `kept`. No move may touch the others."""
        if kept.all():
            return self
        number = np.cumsum(kept) - 1
        source, target = number[self.source], number[self.target]
        return MarkovChain(
            self.list_names(kept), source, target, self.weight, self.has_column[kept], self.lines
        )

    def describe(self) -> str:
        """Return a phrase such as "Markov chain, 3 states (sun, fog, rain)"."""
        return f"Markov chain, {labels.count_and_list(self.states, 'state')}"


def list_moves(matrix: Floats, targets: Ints) -> tuple[Ints, Ints, Floats]:
    """Return the source, target and weight of each entry but 0. Column j leads to targets[j]."""
    is_move = matrix != 0
    source = np.arange(len(matrix), dtype=np.int32).repeat(is_move.sum(axis=1))
    target = np.broadcast_to(targets.astype(np.int32), matrix.shape)[is_move]
    return source, target, matrix[is_move]


def draft_chain(chain: MarkovChain, start: str | None, normalize: bool) -> Draft:
    """Return the draft of the chain from the state `start`, or else from its long-run shares.

    States that no move touches are left out, and the draft's `read_as` names them.
    """
    used = chain.is_left | chain.is_entered
    if not used.any():
        raise SeqdivError("the chain has no moves", "give some a positive probability")
    unused, chain = chain.list_names(~used), chain.keep_states(used)
    if start is None:
        _check_endless(chain)
        draft = draft_process(chain, *find_stationary_start(chain, normalize, "start"))
    elif start in chain.states:
        draft = _draft_from_start(chain, chain.states.index(start))
    else:
        raise SeqdivError(
            f"the chain has no state {excerpt(start)} to start in",
            f"give {spell_option('start')} one of {labels.abbreviate(chain.states)}",
        )
    if unused:
        draft = replace(
            draft, read_as=f"{draft.read_as}; never visited: {labels.abbreviate(unused)}"
        )
    return replace(draft, is_chain=True)


def _check_endless(chain: MarkovChain) -> None:
    """Refuse a chain that ends but has no start. Its rate would say nothing of the way there."""
    if ends := chain.list_names(chain.ends):
        raise SeqdivError(
            f"state {excerpt(ends[0])} is never left, so the chain ends there, but it has no start",
            f"name the first state with {spell_option('start')}, or give {excerpt(ends[0])} its "
            "moves",
            chain.lines.get(ends[0]),
        )


def _draft_from_start(chain: MarkovChain, start: int) -> Draft:
    """Return the draft that emits the states visited from `start`, and stops at an end."""
    size, ends = len(chain.states), chain.ends
    # The loop of an end becomes its stop, so that its weight is checked like any other.
    stop = np.append(np.where(ends, sum_by(chain.source, chain.weight, size), 0.0), 0.0)
    stop[:size][chain.dead_ends] = 1.0
    onward = ~ends[chain.source]
    target = np.append(chain.target[onward], start)
    draft = draft_from_arrays(
        source=np.append(chain.source[onward], size),
        symbol=target,
        target=target,
        prob=np.append(chain.weight[onward], 1.0),
        stop=stop,
        initial=np.eye(1, size + 1, size)[0],
        symbols=chain.states,
        states=[*chain.states, START],
    )
    beginning = labels.abbreviate([chain.states[start]])
    if not chain.has_column[start]:
        draft = draft.keep_arcs(draft.source != size)
        draft = replace(draft, states=chain.states, initial=np.eye(1, size, start)[0])
        beginning += " (not emitted)"
    reached = set(draft.drop_unreachable().states)
    last = [state for state in chain.list_names(ends) if state in reached]
    way = (
        f"strings from {beginning} to {labels.abbreviate(last)}"
        if last
        else f"start in {beginning}"
    )
    return replace(draft, lines=chain.lines, read_as=f"{chain.describe()}, {way}")


def find_stationary_start(
    chain: MarkovChain, normalize: bool, start: str = "initial"
) -> tuple[Floats, str]:
    """Return the stationary distribution, and the phrase by which a report names it.

    A chain that has several is refused, and the remedy names the option `start`.
    """
    size = len(chain.states)
    arcs = chain.source, chain.target, chain.target, chain.weight
    names = list(map(str, range(size)))  # the caller checks those of the states as symbols
    draft = draft_from_arrays(*arcs, np.zeros(size), np.full(size, 1 / size), names, chain.states)
    draft = validate_draft(replace(draft, lines=chain.lines), normalize, RepairLog())
    graph, initial = draft.to_graph(), draft.initial
    del draft
    if (classes := int(solver.mark_closed_classes(graph).sum())) > 1:
        raise SeqdivError(
            f"the chain has {classes} groups of states that it never leaves, so all depends on "
            "where it starts",
            f"say where with {spell_option(start)}",
        )
    return solver.solve_long_run(graph, initial), "stationary start"


def draft_process(chain: MarkovChain, first: Floats, beginning: str) -> Draft:
    """Return the draft of a chain that never stops, with its first state drawn from `first`.

    `beginning` is the phrase by which a report names that distribution.
    """
    starts = np.flatnonzero(first).astype(np.int32)
    symbol = np.append(starts, chain.target)
    # The start comes first, as in the automaton, so that a dense chain need not be sorted again.
    draft = draft_from_arrays(
        source=np.append(np.zeros_like(starts), chain.source + 1),
        symbol=symbol,
        target=symbol + 1,
        prob=np.append(first[starts], chain.weight),
        stop=np.zeros(len(chain.states) + 1),
        initial=None,
        symbols=chain.states,
        states=[START, *chain.states],
    )
    return replace(draft, lines=chain.lines, read_as=f"{chain.describe()}, {beginning}")
