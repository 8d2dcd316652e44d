"""Draw strings from a machine."""

from typing import NamedTuple

import numpy as np

from seqdiv import limits
from seqdiv.errors import SeqdivError, spell_option
from seqdiv.models.hidden import Hidden
from seqdiv.models.machine import STOP, Machine, search_events
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Floats, Ints
from seqdiv.runtime.jit import allocating_kernel, inlined, kernel


class ArcProposal(NamedTuple):
    """This is the proposal of importance sampling: other probabilities for the listed arcs.

    At step t, walk i draws its arc from the proposal with the probability boldness[i]·chance[t].
    """

    boldness: Floats  # of each walk, which multiplies the chance
    chance: Floats  # at each step; there is none past the last
    cumulative: Floats  # of those probabilities, within each state


class Walks(NamedTuple):
    """These are paths through the unrolled machine, without their stops.

    Walk i begins in the state starts[i], and takes arcs[first[i]:first[i + 1]].
    """

    first: Ints
    arcs: Ints
    starts: Ints


class MachineSampler:
    """This draws random walks through a machine, and the strings that they emit."""

    def __init__(self, hidden: Hidden) -> None:
        self.machine, self.stride = hidden.unrolled, hidden.stride
        self.cumulative = accumulate_probs(self.machine, self.machine.prob)

    def draw(self, count: int, rng: np.random.Generator, length: int | None) -> Strings:
        """Return `count` random strings, each cut at `length` symbols if that is given."""
        m = self.machine
        starts = m.start[rng.choice(len(m.start), count, p=m.start_prob)]
        return self.to_strings(self.walk(starts, rng, length))

    def walk(
        self,
        starts: Ints,
        rng: np.random.Generator,
        length: int | None,
        proposal: ArcProposal | None = None,
    ) -> Walks:
        """Return a random walk from each of the states `starts`, cut at `length` symbols.

        With a `proposal`, some steps are drawn from that, and the caller must weight the walks.
        """
        count, cut = len(starts), limits.STRING_LENGTH + 1
        proposal = proposal or ArcProposal(np.zeros(count), np.empty(0), self.cumulative)
        first, starts = np.zeros(count + 1, np.int64), starts.astype(np.int32)
        most = self.stride * (cut if length is None else length), self.stride * cut
        arcs, drawn = _walk(self.machine, self.cumulative, starts, proposal, rng, *most, first)
        if drawn < count and first[drawn + 1] < 0:
            raise SeqdivError(
                "the model reaches a context that nothing can follow", "let </s> do so"
            )
        check_length(cut if drawn < count else 0)
        return Walks(first, arcs, starts)

    def to_strings(self, walks: Walks) -> Strings:
        """Return the string that each walk emits."""
        return Strings(walks.first // self.stride, self.machine.event[walks.arcs[:: self.stride]])

    def list_states(self, walks: Walks) -> Ints:
        """Return the state after each prefix of each walk's string, the empty prefix included."""
        reached = self.machine.target[walks.arcs[self.stride - 1 :: self.stride]]
        return np.insert(reached, walks.first[:-1] // self.stride, walks.starts)


def check_length(length: int) -> None:
    """Refuse a string of this many symbols if it passes the limit."""
    remedy = f"use a model with shorter strings, or a shorter {spell_option('length')}"
    limits.check(length, limits.STRING_LENGTH, "symbols in one string", remedy)


def accumulate_probs(machine: Machine, probs: Floats) -> Floats:
    """Return the running sums of `probs`, which has one for each arc, within each state."""
    cumulative = np.array(probs)
    _accumulate(machine.first, cumulative)
    return cumulative


@kernel
def _accumulate(first: Ints, cumulative: Floats) -> None:
    """Turn the values of each row into their running sums, in place."""
    for s in range(len(first) - 1):
        for a in range(first[s] + 1, first[s + 1]):
            cumulative[a] += cumulative[a - 1]


@kernel
def _draw_arc(m: Machine, cumulative: Floats, state: int, rng: np.random.Generator) -> int:
    """Draw an arc of `state`, or return -1 if it has none. An overridden arc is drawn again."""
    above = -1
    while True:
        lo, hi = m.first[state], m.first[state + 1]
        listed = cumulative[hi - 1] if hi > lo else 0.0
        chance = rng.random() * (1.0 if m.alpha[state] > 0 else listed)
        if chance >= listed:
            if m.alpha[state] == 0:
                return -1
            above, state = state, m.back[state]
            continue
        arc = find_first_above(cumulative, lo, hi, chance)
        if (
            above < 0
            or search_events(m.event, m.first[above], m.first[above + 1], m.event[arc]) < 0
        ):
            return arc


@inlined
def find_first_above(values: Floats, lo: int, hi: int, bound: float) -> int:
    """Return the first index in the sorted values[lo:hi] with a value above `bound`, or `hi`."""
    while lo < hi:
        middle = (lo + hi) >> 1
        lo, hi = (lo, middle) if values[middle] > bound else (middle + 1, hi)
    return lo


@allocating_kernel
def _walk(
    m: Machine,
    cumulative: Floats,
    starts: Ints,
    proposal: ArcProposal,
    rng: np.random.Generator,
    length: int,
    cut: int,
    first: Ints,
) -> tuple[Ints, int]:
    """Draw a walk of at most `length` arcs from each start, and fill in `first`.

    Return the arcs, and how many walks were finished. Drawing ends early at a walk that reaches
    `cut` arcs, or at a dead end, which is marked by -1 in `first`.
    """
    arcs, at = np.empty(1024, np.int64), 0
    for i in range(len(starts)):
        state = np.int64(starts[i])
        while at - first[i] < length:
            lo, hi, step = m.first[state], m.first[state + 1], at - first[i]
            may_turn = step < len(proposal.chance) and hi > lo and proposal.cumulative[hi - 1] > 0
            turning = proposal.boldness[i] * proposal.chance[step] if may_turn else 0.0
            if turning > 0 and rng.random() < turning:
                chance = rng.random() * proposal.cumulative[hi - 1]
                arc = find_first_above(proposal.cumulative, lo, hi, chance)
            else:
                arc = _draw_arc(m, cumulative, state, rng)  # type: ignore[arg-type]
            if arc < 0:
                first[i + 1] = -1
                return arcs, i
            if m.event[arc] == STOP:
                break
            if at == len(arcs):
                arcs = np.concatenate((arcs, arcs))
            arcs[at], state = arc, np.int64(m.target[arc])
            at += 1
        if at - first[i] == cut:
            return arcs, i
        first[i + 1] = at
    return arcs[:at], len(starts)
