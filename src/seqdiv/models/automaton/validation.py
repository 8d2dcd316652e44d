"""Turn a draft into a machine, by checking it, repairing what is safe and refusing the rest."""

from dataclasses import dataclass, field, replace

import numpy as np

from seqdiv.errors import SeqdivError, excerpt, quantify, spell_option
from seqdiv.models.automaton.draft import EPSILON, Draft, make_probability_error
from seqdiv.models.automaton.epsilon import remove_epsilons
from seqdiv.models.machine import STOP, Machine
from seqdiv.runtime.arrays import EPS, Bools, Floats, Ints, compute_offsets
from seqdiv.solver import EXIT

#: A sum this close to 1 is accepted without a word.
SILENT = 1e-6
#: A sum this close to 1 is rescaled with a warning, as 0.33 + 0.33 + 0.33 is.
REPAIRABLE = 0.02 + 1e-12


@dataclass
class RepairLog:
    """This records what was done to a draft. Repairs change its probabilities; remarks do not."""

    repairs: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def validate_draft(draft: Draft, normalize: bool, log: RepairLog) -> Draft:
    """Return a draft that stops always or never, and has no epsilon arcs.

    Its states are reachable, sum to 1 and have distinct names. With `normalize`, weights of any sum
    are rescaled, and a draft that stops only sometimes is conditioned on stopping.
    """
    for values in (draft.weight, draft.initial):
        improper = values[~((values >= 0) & (values < np.inf))]
        if improper.size:
            raise make_probability_error(improper[0])
    if not draft.initial.any():
        raise SeqdivError("the model has no initial state", "give one a positive probability")
    log.repairs += draft.repairs
    log.remarks += draft.remarks
    written = len(draft.states)
    draft = draft.drop_unreachable()
    if unreachable := written - len(draft.states):
        log.remarks.append(f"ignored {quantify(unreachable, 'unreachable state')}")
    draft = _condition_on_stopping(rescale_weights(draft, normalize, log), normalize, log)
    if epsilons := np.count_nonzero(draft.event == EPSILON):
        log.remarks.append(f"removed {quantify(int(epsilons), 'epsilon arc')} or unit rules")
        draft = remove_epsilons(draft).drop_unreachable()
    stuck = np.flatnonzero(draft.sum_weights() < 0.5)  # each sum is now 0 or 1
    if stuck.size:
        raise draft.make_error(
            stuck[0],
            f"state {excerpt(draft.states[stuck[0]])} can neither emit a symbol nor stop",
            "give it a rule that does",
        )
    return replace(draft, states=number_repeats(draft.states))


def number_repeats(names: list[str]) -> list[str]:
    """Return the names with their repeats numbered, as in "S", "S #2", "S #3".

    Rules and explanations refer to states by name, so states that shared one would merge there.
    """
    taken = set(names)
    if len(taken) == len(names):
        return names
    last_number: dict[str, int] = {}
    numbered = []
    for name in names:
        number = last_number.get(name, 0) + 1
        while number > 1 and f"{name} #{number}" in taken:
            number += 1
        last_number[name] = number
        numbered.append(f"{name} #{number}" if number > 1 else name)
    return numbered


def rescale_weights(draft: Draft, normalize: bool, log: RepairLog) -> Draft:
    """Return the draft with each state's arcs, and the initial probabilities, summing to 1.

    Without `normalize`, a sum that is further than `REPAIRABLE` from 1 is refused.
    """
    sums = np.append(draft.sum_weights(), draft.initial.sum())
    sizes = np.append(np.bincount(draft.source, minlength=len(draft.states)), len(draft.states))
    off = np.abs(sums - 1)

    def describe(row: int) -> str:
        """Say what a row sums to. The row after the last state is the initial probabilities."""
        whose = "the initial probabilities"
        if row < len(draft.states):
            whose = f"the probabilities of state {excerpt(draft.states[row])}"
        return f"{whose} sum to {sums[row]:.9g}"

    beyond_repair = np.flatnonzero(np.isinf(sums) if normalize else off > REPAIRABLE)
    if beyond_repair.size:
        row = beyond_repair[0]
        fault = f"{describe(row)}, not 1", _suggest_remedy(draft, sums, row)
        raise draft.make_error(row, *fault) if row < len(draft.states) else SeqdivError(*fault)
    if changed := np.count_nonzero((off > SILENT) & (sums > 0)):
        worst = int(np.argmax(off * (sums > 0)))
        log.repairs.append(f"rescaled {quantify(int(changed), 'sum')} to 1: {describe(worst)}")
    # A sum that is 1 but for its own rounding stays, so that a saved model reloads bit for bit.
    sums[(off <= EPS * (1 + np.sqrt(sizes))) | (sums == 0)] = 1.0
    if (sums == 1).all():
        return draft
    weight, initial = draft.weight / sums[draft.source], draft.initial / sums[-1]
    return replace(draft, weight=weight, initial=initial)


def _suggest_remedy(draft: Draft, sums: Floats, row: int) -> str:
    """Return the advice for a `row` whose sum is far from 1.

    Rescaling is advised only for counts, percentages and the weights of one distribution. Elsewhere
    it would hide a slip or a missing rule.
    """
    if sums[row] == 0:
        return "give it a rule that emits a symbol or stops"
    near_100_or_1 = np.minimum(np.abs(sums / 100 - 1), np.abs(sums - 1)) <= REPAIRABLE
    whole = (draft.weight % 1 == 0).all() and (sums > 0).all() and np.isfinite(sums).all()
    if draft.may_be_counts and (whole or near_100_or_1.all()):
        return (
            "if they are counts or percentages, rescale them with "
            f"{spell_option('normalize', True)}"
        )
    if draft.may_be_counts and len(draft.states) == 1 and not (draft.event == STOP).any():
        return (
            "correct them, or if they are weights of any total, rescale them with "
            f"{spell_option('normalize', True)}"
        )
    return "correct them, so that they do"


def _condition_on_stopping(draft: Draft, normalize: bool, log: RepairLog) -> Draft:
    """Condition a draft that stops only sometimes on stopping, or without `normalize` refuse it."""
    if not (draft.target == EXIT).any():
        return draft
    stops = draft.to_graph().count_arcs_to_exit() >= 0
    if stops.all() or not stops.any():
        return draft
    doomed, ending = draft.solve_absorption(~stops)
    lost = float(draft.initial @ doomed)
    state = int(np.argmin(stops))
    cause = f"{100 * lost:.3g}% of the mass never stops"
    cause += f" (it reaches state {excerpt(draft.states[state])}, for one)"
    if not normalize:
        remedy = (
            "give that state a way to stop, or keep only the strings that do with "
            f"{spell_option('normalize', True)}"
        )
        raise draft.make_error(state, cause, remedy)
    log.repairs.append(f"conditioned on stopping: {cause}")
    chance = np.append(ending, 1.0)
    draft = draft.keep_arcs(chance[draft.source] > 0)
    weight, initial = draft.weight * chance[draft.target], draft.initial * chance[:-1]
    return rescale_weights(
        replace(draft, weight=weight, initial=initial).drop_unreachable(), True, RepairLog()
    )


def compile_draft(draft: Draft) -> tuple[tuple[str, ...], Machine]:
    """Return the symbols that a valid draft emits, and its machine, with repeated arcs added up."""
    used = np.bincount(draft.event, minlength=len(draft.symbols) + 1) > 0
    used[STOP] = True
    symbols = tuple(symbol for symbol, kept in zip(draft.symbols, used[1:], strict=True) if kept)
    draft = _sort_arcs(draft)
    first = compute_offsets(np.bincount(draft.source, minlength=len(draft.states)))
    event = (np.cumsum(used, dtype=np.int32) - 1)[draft.event]
    start = np.flatnonzero(draft.initial)
    return symbols, Machine.of(
        first, event, draft.target, draft.weight, start, draft.initial[start]
    )


def _sort_arcs(draft: Draft) -> Draft:
    """Return the draft with its arcs in order of source, event and target, and repeats added up.

    Its targets and weights are new arrays, which the machine can keep.
    """
    key = draft.source.astype(np.int64) * (len(draft.symbols) + 1) + draft.event
    if (key[1:] > key[:-1]).all():
        return replace(draft, target=draft.target.copy(), weight=draft.weight.copy())
    order = np.argsort(key, kind="stable")
    is_new = _mark_changes(key[order])
    if is_new.all():  # a deterministic model is spared the slower sort
        del key
        return draft.keep_arcs(order)
    order = np.lexsort((draft.target, key))
    is_new |= _mark_changes(draft.target[order])
    weight = np.add.reduceat(draft.weight[order], np.flatnonzero(is_new))
    return replace(draft.keep_arcs(order[is_new]), weight=weight)


def _mark_changes(values: Ints) -> Bools:
    """Mark the first value, and each value that differs from the one before."""
    return np.append(True, values[1:] != values[:-1])
