"""Compiled splitting of text into words, and of words into ids or numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.runtime.arrays import Bytes, Floats, Ints
from seqdiv.runtime.jit import inlined, kernel, prefetch

_SPACE, _TAB, _NEWLINE = b" \t\n"
_MINUS, _POINT, _ZERO, _E = b"-.0e"
_POWERS = 10.0 ** np.arange(23)  # the powers of ten that a double holds exactly
_SHORT = 7


class Tokens(NamedTuple):
    """Token i is data[start[i]:end[i]], and line n has the tokens first[n] to first[n + 1]."""

    data: Bytes
    start: Ints
    end: Ints
    first: Ints

    @classmethod
    def split(cls, text: str, at_spaces: bool = True) -> "Tokens":
        """Split lines, which all end in a newline, at tabs and spaces and at nothing else."""
        data = np.frombuffer(text.encode(errors="replace"), np.uint8)
        edges, first = np.empty(len(data) + 1, np.uint32), np.zeros(len(data) + 2, np.uint32)
        count, lines = _split(data, _SPACE if at_spaces else _TAB, edges, first)
        return cls(
            data,
            edges[0:count:2].copy(),
            edges[1:count:2].copy(),
            first[: lines + 1].astype(np.int64),
        )

    def text(self, token: int) -> str:
        return self.data[self.start[token] : self.end[token]].tobytes().decode()

    def texts(self, tokens: Ints) -> list[str]:
        joined = np.empty(int((self.end[tokens] - self.start[tokens] + 1).sum()), np.uint8)
        _join(self, tokens, joined)
        return joined.tobytes().decode().split("\n")[:-1]

    def numbers(self, tokens: Ints) -> Floats:
        """The value of each of these tokens, or NaN for one that is not a number."""
        values = np.empty(len(tokens))
        _numbers(self, tokens, values)
        for i in np.flatnonzero(np.isnan(values)).tolist():
            try:
                values[i] = float(self.text(tokens[i]).replace("_", "?"))
            except ValueError:
                continue
        return values


class Lexicon:
    """Finds words in a list of distinct ones. A word of up to 7 bytes is its own hash key."""

    def __init__(self, words: Sequence[str]) -> None:
        data = np.frombuffer("\0".join([*words, ""]).encode(errors="replace"), np.uint8)
        end = np.flatnonzero(data == 0).astype(np.uint32)
        start = np.append(0, end[:-1] + 1).astype(np.uint32)
        self._words = Tokens(data, start, end, np.zeros(1, np.int64))
        self.longest = int((end - start).max()) if len(end) else 0  # in bytes
        self._slots = np.zeros((1 << (3 * len(end) // 2 + 1).bit_length(), 2), np.uint64)
        self._find(self._words, np.arange(len(end)), adding=True)

    def ids(self, tokens: Tokens, which: Ints) -> Ints:
        """The index of each of these tokens among the words, or -1."""
        return self._find(tokens, which, adding=False)

    def _find(self, tokens: Tokens, which: Ints, adding: bool) -> Ints:
        ids = np.empty(len(which), np.int32)
        _find(self._words, self._slots, tokens, which, adding, np.empty(len(which), np.uint64), ids)
        return ids


@kernel
def _split(data: Bytes, space: int, edges: Ints, first: Ints) -> tuple[int, int]:
    """Without branches: each position is written, and kept only if the count then moves on."""
    count = lines = np.uint64(0)
    was_gap = True
    for i in range(np.uint64(len(data))):
        is_gap = (data[i] == space) | (data[i] == _TAB) | (data[i] == _NEWLINE)
        edges[count] = i
        count += np.uint64(is_gap != was_gap)
        first[lines + np.uint64(1)] = count >> np.uint64(1)
        lines += np.uint64(data[i] == _NEWLINE)
        was_gap = is_gap
    return np.int64(count), np.int64(lines)  # type: ignore[return-value]


@kernel
def _join(tokens: Tokens, which: Ints, out: Bytes) -> None:
    at = 0
    for token in which:
        for i in range(tokens.start[token], tokens.end[token]):
            out[at] = tokens.data[i]
            at += 1
        out[at] = _NEWLINE
        at += 1


@inlined
def _home(slots: Ints, key: np.uint64) -> np.uint64:
    return (key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32) & np.uint64(len(slots) - 1)


@inlined
def _same(words: Tokens, word: int, tokens: Tokens, token: int) -> bool:
    size = tokens.end[token] - tokens.start[token]
    same = words.end[word] - words.start[word] == size
    for i in range(size * same):
        same &= words.data[words.start[word] + i] == tokens.data[tokens.start[token] + i]
    return same  # type: ignore[no-any-return]


@kernel
def _find(
    words: Tokens, slots: Ints, tokens: Tokens, which: Ints, adding: bool, keys: Ints, ids: Ints
) -> None:
    for k in range(len(which)):
        lo, hi = np.uint64(tokens.start[which[k]]), np.uint64(tokens.end[which[k]])
        key = np.uint64(1)
        for i in range(lo, hi):
            key = key * np.uint64(257) + tokens.data[i]
        keys[k] = key | np.uint64(hi - lo > _SHORT) << np.uint64(63)
    for k in range(len(which)):
        prefetch(slots, 2 * np.int64(_home(slots, keys[min(k + 12, len(which) - 1)])))
        slot, is_long = _home(slots, keys[k]), keys[k] >> np.uint64(63)
        while slots[slot, 0] and not (
            slots[slot, 0] == keys[k]
            and (not is_long or _same(words, np.int64(slots[slot, 1]), tokens, which[k]))  # type: ignore[arg-type]
        ):
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if adding:
            slots[slot, 0], slots[slot, 1] = keys[k], k
        ids[k] = np.int64(slots[slot, 1]) if slots[slot, 0] else -1


@kernel
def _numbers(tokens: Tokens, which: Ints, values: Floats) -> None:
    """Parse plain decimals of up to 18 digits, and leave NaN for whatever Python must read.

    Past 15 digits the mantissa is rounded too, so the value may be the second nearest double.
    """
    data = tokens.data
    for k in range(len(which)):
        at, end = np.int64(tokens.start[which[k]]), np.int64(tokens.end[which[k]])
        sign = -1.0 if data[at] == _MINUS else 1.0
        at += data[at] == _MINUS
        mantissa, digits, point = 0, 0, -1
        while at < end:
            digit = np.int64(data[np.uint64(at)]) - _ZERO
            if 0 <= digit <= 9:
                mantissa, digits = mantissa * 10 + digit, digits + 1  # type: ignore[assignment]
            elif data[at] == _POINT and point < 0:
                point = digits
            else:
                break
            at += 1
        places = digits - point if point >= 0 else 0
        if end - at == 4 and data[at] == _E and data[at + 1] == _MINUS:  # as in 1.5e-07
            tens, ones = np.int64(data[at + 2]) - _ZERO, np.int64(data[at + 3]) - _ZERO
            if 0 <= tens <= 9 and 0 <= ones <= 9:
                places, at = places + 10 * tens + ones, end  # type: ignore[assignment]
        plain = at == end and 0 < digits <= 18 and places < len(_POWERS)
        values[k] = sign * mantissa / _POWERS[places] if plain else np.nan
