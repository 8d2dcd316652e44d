"""Control variates: sums along a string whose means are known exactly.

Most of the noise in a string's figure X comes from its length, and from the states that it passes
through. Its beliefs add up to a vector Z whose mean μ is the expected visits. So X − β·(Z − μ) has
the same mean for any β, and far less variance for that of least squares.

The columns of Z are the groups of states, the entropy of the next event summed over the states, and
whatever else an experiment knows the mean of.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.models.beliefs import Beliefs
from seqdiv.routes.states import States
from seqdiv.runtime.arrays import Floats, Ints, sum_by
from seqdiv.runtime.jit import kernel

#: A pilot sample can fit the coefficients of this many groups at most, and one for so many strings.
_MOST_GROUPS, _STRINGS_PER_GROUP = 96, 12
#: A smaller pilot fits only the weights.
_FEWEST_TO_FIT = 20
#: The ridge penalty, as if each control had been seen to move by 1 and have no effect. It keeps the
#: coefficient of a state that the pilot all but missed near 0.
_RIDGE = 1.0


class Controls(NamedTuple):
    group: Ints  # of each state
    entropy: Floats  # likewise
    groups: int
    means: Floats  # of each column
    error: float  # relative, of each mean

    @classmethod
    def of(cls, states: States | None, pilot: int) -> "Controls | None":
        """The most visited states stand alone, and the others join those with as many visits."""
        if states is None:
            return None
        size, order = len(states.visits), np.argsort(-states.visits, kind="stable")
        groups = min(size, _MOST_GROUPS, max(2, pilot // _STRINGS_PER_GROUP))
        group = np.empty(size, np.int32)
        alone = size if size == groups else groups // 2
        group[order[:alone]] = np.arange(alone)
        if alone < size:  # by the logarithm of their rank
            edges = np.geomspace(alone, size, groups - alone + 1)[1:-1]
            group[order[alone:]] = alone + np.searchsorted(edges, np.arange(alone, size))
        means = np.append(sum_by(group, states.visits, groups), states.visits @ states.entropy)
        return cls(group, states.entropy, groups, means, states.error)

    def totals(self, beliefs: Beliefs, string: Ints, weight: Floats, strings: int) -> Floats:
        """A row of Z for each string, given the `string` and the `weight` of each belief."""
        out = np.zeros((strings, self.groups + 1))
        _add_beliefs(beliefs, string, weight, self.group, self.entropy, out)
        return out


def coefficients(values: Floats, controls: Floats) -> Floats:
    """β, from a row of controls for each value. The last control is the weight of its string."""
    if len(values) < _FEWEST_TO_FIT:
        return np.append(np.zeros(controls.shape[1] - 1), values.sum() / controls[:, -1].sum())
    centred = controls - controls.mean(axis=0)
    penalty = np.sqrt(_RIDGE) * np.eye(controls.shape[1])
    wanted = np.append(values - values.mean(), np.zeros(len(penalty)))
    beta: Floats = np.linalg.lstsq(np.vstack([centred, penalty]), wanted, rcond=None)[0]
    return beta


@kernel
def _add_beliefs(
    beliefs: Beliefs, string: Ints, weight: Floats, group: Ints, entropy: Floats, out: Floats
) -> None:
    for row in range(len(string)):
        for k in range(beliefs.first[row], beliefs.first[row + 1]):
            state, share = beliefs.state[k], weight[row] * max(beliefs.weight[k], 0.0)
            out[string[row], group[state]] += share
            out[string[row], out.shape[1] - 1] += share * entropy[state]
