"""Adapt a user's own model, which predicts the next symbol, and check each of its answers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from seqdiv.errors import SeqdivError
from seqdiv.models.automaton.arrays import as_floats, check_names
from seqdiv.models.machine import STOP, UNKNOWN
from seqdiv.models.protocols import Model
from seqdiv.models.stepping import TOLERANCE
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Floats, Ints

#: Prefixes in one call of a user's model.
_BATCH = 1024
_SHOWN_SYMBOLS = 8

_Prefix = tuple[str, ...]


@runtime_checkable
class NextSymbolModel(Protocol):
    """Follow this protocol to measure, score or sample any model that predicts the next symbol.

    The model need not inherit from it, and is called from one thread at a time. If it has a
    `name`, reports use that.

    Example:
        >>> import seqdiv
        >>> class Runs:
        ...     symbols = ("a",)
        ...
        ...     def next_probabilities(self, prefixes):
        ...         return [[1, 0] if len(prefix) < 2 else [0, 1] for prefix in prefixes]
        >>> seqdiv.sample(Runs(), 1)
        [('a', 'a')]
    """

    @property
    def symbols(self) -> Sequence[str]:
        """These are the distinct symbols, in the order of the columns of a prediction."""
        ...

    def next_probabilities(self, prefixes: Sequence[tuple[str, ...]]) -> ArrayLike:
        """Return the distribution of what follows each prefix.

        Args:
            prefixes: Tuples of symbols, which may be empty and may differ in length.

        Returns:
            A row for each prefix, with the probability of each symbol and last that of stopping.
            A process, which never stops, leaves out that last column. Each row must sum to 1, to
            within 1e-4.
        """
        ...


class NextSymbolAdapter(Model):
    """This makes a `Model` of a `NextSymbolModel`. It is its own stepper, over prefixes."""

    is_portable = False

    def __init__(self, model: NextSymbolModel) -> None:
        self.model = model
        self.symbols = tuple(check_names(model.symbols, len(model.symbols), "the model's symbols"))
        self.name = str(getattr(model, "name", type(model).__name__))
        self.is_process = np.shape(model.next_probabilities([()]))[-1:] == (len(self.symbols),)

    def facts(self) -> dict[str, Any]:
        kind = "next-symbol process" if self.is_process else "next-symbol model"
        return {"kind": kind, "symbols": len(self.symbols)}

    def stepper(self) -> "NextSymbolAdapter":
        return self

    def start(self, batch: int) -> list[_Prefix]:
        return [()] * batch

    def next_log_probs(self, state: Iterable[_Prefix]) -> Floats:
        prefixes, rows = iter(state), []
        while batch := list(islice(prefixes, _BATCH)):
            rows.append(self._ask_model(batch))
        with np.errstate(divide="ignore"):
            return np.log(np.concatenate(rows))

    def advance(self, state: list[_Prefix], keep: Ints, events: Ints) -> list[_Prefix]:
        return [(*state[row], self.symbols[e - 1]) for row, e in zip(keep, events, strict=True)]

    def predictions(self, strings: Strings, events: Ints) -> Floats:
        """Predict after all prefixes together, so that even one long string fills its batches."""
        has_no_unknown = [np.append(True, np.cumsum(s == UNKNOWN) == 0) for s in strings.iterate()]
        asked = np.concatenate(has_no_unknown)
        log_probs = np.full((len(asked), len(self.symbols) + 2), -np.inf)  # the last is UNKNOWN
        log_probs[asked, :-1] = self.next_log_probs(self._list_prefixes(strings))
        return log_probs[:, events]

    def _list_prefixes(self, strings: Strings) -> Iterator[_Prefix]:
        """Yield the prefixes of each string, up to its first unknown symbol."""
        for events in strings.iterate():
            string = tuple(self.symbols[e - 1] for e in events[np.cumsum(events == UNKNOWN) == 0])
            yield from (string[:end] for end in range(len(string) + 1))

    def _ask_model(self, batch: list[_Prefix]) -> Floats:
        """Ask the user's model about a batch of prefixes, and refuse a malformed answer.

        Return a row of probabilities for each prefix, which sums to 1 and has the stop first.
        """
        probs = as_floats(self.model.next_probabilities(batch), "next_probabilities", 2)
        symbols = len(self.symbols)
        shape = len(batch), symbols if self.is_process else symbols + 1
        if probs.shape != shape:
            raise SeqdivError(
                f"next_probabilities gave shape {probs.shape}, not {shape}",
                "return a row for each prefix, with a column for each symbol and, unless it is a "
                "process, one for the stop",
                file=self.name,
            )
        sums = probs.sum(axis=1)
        is_proper = (abs(sums - 1) <= TOLERANCE) & (probs >= 0).all(axis=1)
        if not is_proper.all():
            i = int(np.argmin(is_proper))
            raise SeqdivError(
                f"next_probabilities gave {probs[i].min():.6g} to {probs[i].max():.6g}, summing "
                f"to {sums[i]:.6g}, after {batch[i][-_SHOWN_SYMBOLS:]}",
                "they must sum to 1",
                file=self.name,
            )
        stop = np.zeros(len(batch)) if self.is_process else probs[:, -1]
        by_event: Floats = np.column_stack([stop, probs[:, :symbols]]) / sums[:, None]
        return by_event


class StepperAdapter(Model):
    """This makes a `Model` of a user's `Stepper`, which must have `symbols` too."""

    is_portable = False

    def __init__(self, model: Any) -> None:
        self.model = model
        self.symbols = tuple(check_names(model.symbols, len(model.symbols), "the model's symbols"))
        self.name = str(getattr(model, "name", type(model).__name__))
        if hasattr(model, "is_process") or not isinstance(model, NextSymbolModel):
            self.is_process = bool(getattr(model, "is_process", False))
        else:
            self.is_process = NextSymbolAdapter(model).is_process

    def facts(self) -> dict[str, Any]:
        kind = "stepping process" if self.is_process else "stepping model"
        return {"kind": kind, "symbols": len(self.symbols)}

    def stepper(self) -> "StepperAdapter":
        return self

    def start(self, batch: int) -> tuple[Any, int]:
        """Return the model's own state, with the number of rows that its predictions must have."""
        return self.model.start(batch), batch

    def next_log_probs(self, state: tuple[Any, int]) -> Floats:
        """Return the model's predictions, after checking their shape and that no process stops."""
        log_probs = as_floats(self.model.next_log_probs(state[0]), "next_log_probs", 2)
        shape = state[1], len(self.symbols) + 1
        if log_probs.shape != shape:
            raise SeqdivError(
                f"next_log_probs gave shape {log_probs.shape}, not {shape}",
                "give a row for each prefix, with the stop first and then each symbol",
                file=self.name,
            )
        if self.is_process and (log_probs[:, STOP] > -np.inf).any():
            raise SeqdivError(
                "next_log_probs lets a process stop",
                "give the stop -inf, or unset is_process",
                file=self.name,
            )
        with np.errstate(over="ignore"):
            sums = np.exp(log_probs).sum(axis=1, keepdims=True)
        # Rounding is divided out. Anything worse is left for `CheckedStepper` to refuse.
        return log_probs - np.log(np.where(abs(sums - 1) <= TOLERANCE, sums, 1.0))

    def advance(self, state: tuple[Any, int], keep: Ints, events: Ints) -> tuple[Any, int]:
        """Advance the model, unless no prefix is kept: a network's cache may not survive that."""
        return self.model.advance(state[0], keep, events) if len(keep) else None, len(keep)
