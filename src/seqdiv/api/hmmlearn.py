"""Converting hmmlearn's HMMs that emit one symbol a step. The symbols are "0", "1" and so on."""

from typing import Any

import numpy as np

from seqdiv.api.models import hmm
from seqdiv.errors import SeqdivError
from seqdiv.models.automaton.arrays import check_names
from seqdiv.models.automaton.hmms import find_stop_column
from seqdiv.models.automaton.model import Automaton

_PARAMETERS = "startprob_", "transmat_", "emissionprob_"


def is_hmm(value: object) -> bool:
    """Tell, without importing hmmlearn, whether this is one of its discrete HMMs."""
    return hasattr(value, "emissionprob_") or any(
        kind.__name__ in ("BaseCategoricalHMM", "BaseMultinomialHMM")
        for kind in type(value).__mro__
    )


def from_object(model: Any, stop: object = None) -> Automaton:
    """Return a fitted HMM as an automaton. Emitting the symbol `stop`, if any, ends a string."""
    name = type(model).__name__
    if missing := [parameter for parameter in _PARAMETERS if not hasattr(model, parameter)]:
        raise SeqdivError(f"this {name} has no {missing[0]}", "fit it first")
    # Unless n_trials was given, fitting sets it to an array with the count of each step.
    trials = getattr(model, "n_trials", None)
    if trials is not None and np.any(np.asarray(trials) != 1):
        raise SeqdivError(
            f"this {name} has an n_trials other than 1, so it emits counts and not symbols",
            "fit it on one-hot rows, or use a CategoricalHMM",
        )
    if stop is not None:
        find_stop_column(stop, check_names(None, np.shape(model.emissionprob_)[-1], "symbols"))
    try:
        return hmm(model.transmat_, model.emissionprob_, initial=model.startprob_, stop=stop)
    except SeqdivError as error:
        # The remedies for arrays, such as normalising them, are not open to this caller.
        raise type(error)(
            f"this {name} is unusable: {error.cause}",
            "fit it again, with more data or fewer states",
        ) from None
