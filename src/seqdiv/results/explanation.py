"""The share of each pair of states in an exact measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, overload

import numpy as np
from numpy.typing import NDArray

from seqdiv.runtime.arrays import Floats, Ints

#: How many rows of an explanation, and symbols of a row, a report shows.
TOP_ROWS, _TOP_SYMBOLS = 10, 3

Names = NDArray[np.object_]


@dataclass(frozen=True)
class SymbolShare:
    """One event of a state pair. The symbol of the stop is None."""

    symbol: str | None
    p: float
    q: float
    share: float


_Symbols = tuple[SymbolShare, ...]


class _WhenRead:
    """A field that may be given a function, which is called when the field is first read."""

    def __get__(self, row: object, owner: type | None = None) -> _Symbols:
        if row is None:
            raise AttributeError("the field has no default")
        if callable(given := vars(row)["symbols"]):
            vars(row)["symbols"] = given()
        symbols: _Symbols = vars(row)["symbols"]
        return symbols

    def __set__(self, row: object, symbols: _Symbols | Callable[[], _Symbols]) -> None:
        vars(row)["symbols"] = symbols


@dataclass(frozen=True)
class PairShare:
    """One pair of states: a shortest prefix that reaches it, its expected visits, its share."""

    p_state: str
    q_state: str
    prefix: tuple[str, ...]
    visits: float
    share: float
    #: Largest share first. Finding them takes a pass over the whole vocabulary.
    symbols: _WhenRead = _WhenRead()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"symbols": self.symbols}


class Rows(Protocol):
    """What an explanation asks about a pair of states, when its row is read."""

    def states(self, pair: int) -> tuple[str, str]: ...

    def state_columns(self, pairs: Ints) -> tuple[Names, Names]:
        """`states`, for many pairs at once."""
        ...

    def prefix(self, pair: int) -> tuple[str, ...]: ...

    def events(self, pair: int, most: int | None) -> list[SymbolShare]:
        """With their shares for one visit, largest first."""
        ...


@dataclass(frozen=True)
class _WithRest:
    rows: Rows
    last: int
    name: str

    def states(self, pair: int) -> tuple[str, str]:
        return (self.name, "(all)") if pair == self.last else self.rows.states(pair)

    def state_columns(self, pairs: Ints) -> tuple[Names, Names]:
        p, q = self.rows.state_columns(np.where(pairs == self.last, 0, pairs))
        p[pairs == self.last], q[pairs == self.last] = self.states(self.last)
        return p, q

    def prefix(self, pair: int) -> tuple[str, ...]:
        return () if pair == self.last else self.rows.prefix(pair)

    def events(self, pair: int, most: int | None) -> list[SymbolShare]:
        return [] if pair == self.last else self.rows.events(pair, most)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Sequence[PairShare]):
    """The state pairs, largest share first. Their shares add up to the result's value.

    If that is infinite, they are shares of the missing mass. Rows are made when they are read.
    """

    _visits: Floats
    _shares: Floats
    _rows: Rows
    _context_length: Ints | None = None
    _scale: float = 1.0

    @cached_property
    def _order(self) -> Ints:
        reached = np.flatnonzero(self._visits)
        return reached[np.argsort(-self._shares[reached], kind="stable")]

    @property
    def shares(self) -> Floats:
        """The share of every row, without making the rows."""
        return self._shares[self._order] * self._scale

    @property
    def visits(self) -> Floats:
        return self._visits[self._order]

    @property
    def p_states(self) -> Names:
        return self._states[0].copy()

    @property
    def q_states(self) -> Names:
        return self._states[1].copy()

    @cached_property
    def _states(self) -> tuple[Names, Names]:
        return self._rows.state_columns(self._order)

    @property
    def by_context_length(self) -> list[float] | None:
        """For an n-gram P, the shares of its contexts of 0, 1, 2… words."""
        if self._context_length is None:
            return None
        return [float(s) * self._scale for s in np.bincount(self._context_length, self._shares)]

    def with_rest(self, name: str, share: float) -> "Explanation":
        """With one more row, which stands for no state."""
        rows = _WithRest(self._rows, len(self._visits), name)
        return Explanation(np.append(self._visits, 1.0), np.append(self._shares, share), rows)

    def by_state(self) -> dict[str, float]:
        """The share of each state of P."""
        shares: dict[str, float] = {}
        for state, share in zip(self.p_states, self.shares.tolist(), strict=True):
            shares[state] = shares.get(state, 0.0) + share
        return shares

    def __len__(self) -> int:
        return len(self._order)

    @overload
    def __getitem__(self, index: int) -> PairShare: ...
    @overload
    def __getitem__(self, index: slice) -> list[PairShare]: ...
    def __getitem__(self, index: int | slice) -> PairShare | list[PairShare]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return self._row(index)

    def _row(self, index: int, most_symbols: int | None = None) -> PairShare:
        pair = int(self._order[index])
        visits, share = float(self._visits[pair]), float(self._shares[pair]) * self._scale
        symbols = partial(self._symbols, pair, most_symbols, visits * self._scale)
        return PairShare(*self._rows.states(pair), self._rows.prefix(pair), visits, share, symbols)

    def _symbols(self, pair: int, most: int | None, scale: float) -> _Symbols:
        events = self._rows.events(pair, most)
        return tuple(SymbolShare(e.symbol, e.p, e.q, e.share * scale) for e in events)


def top_rows(explanation: Explanation) -> list[PairShare]:
    """What a report shows: the first rows, each with only its first symbols."""
    return [explanation._row(i, _TOP_SYMBOLS) for i in range(min(len(explanation), TOP_ROWS))]
