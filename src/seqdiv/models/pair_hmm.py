"""The pair HMM: a distribution over pairs of strings, through the edits that align them.

An *edit* emits a character of each string (state M), of the source alone (X) or of the target
alone (Y). Edit 0 emits nothing: it ends the pair, and it stands before the first edit, where it
uses M's row. In Nabende's model

    p(e | previous) = transitions[state of previous, state of e] · emissions[e].

The context model adds a listed `extra` for some pairs of consecutive edits, and scales the product
above by what those leave.
"""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from seqdiv import limits
from seqdiv.arrays import Bools, Floats, Ints, offsets, sum_by
from seqdiv.errors import SeqdivError
from seqdiv.models.forward import Strings

M, X, Y, END = range(4)
#: The codes before those of the known characters. An edit is source code × width + target code.
GAP, UNSEEN = 0, 1
#: The mass kept for unseen characters is spread over all of Unicode.
UNICODE = 0x110000 - 0x800
_RARE = 1e-4
NORMALIZATION = "NFKD, upper, casefold, NFKD"


def normal(text: str) -> str:
    """Decomposed and without case. Going through upper case makes ı and I agree too."""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).upper().casefold())


@dataclass(frozen=True)
class Alphabet:
    """Characters in order of code point."""

    characters: str

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Alphabet":
        return cls("".join(sorted(set("".join(texts)))))

    @property
    def size(self) -> int:
        return len(self.characters) + 2

    @property
    def unseen_cost(self) -> float:
        """The nats that it takes to say which unseen character it is."""
        return math.log(UNICODE - len(self.characters))

    def encode(self, texts: Sequence[str]) -> Strings:
        """The codes of texts that are normal already."""
        known, points = (
            np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
            for text in (self.characters, "".join(texts))
        )
        table = np.full(int(known.max(initial=0)) + 2, UNSEEN, np.int32)
        table[known] = np.arange(2, self.size)
        return Strings(
            offsets(np.fromiter(map(len, texts), np.int64, len(texts))),
            table.take(points, mode="clip"),
        )


class Bigrams(NamedTuple):
    """What some pairs gain, among n things: keys are previous × n + next, in order."""

    keys: Ints
    extra: Floats

    def left(self, n: int) -> Floats:
        """For each previous thing, the probability that its listed pairs leave."""
        return 1 - sum_by(self.keys // n, self.extra, n)

    def at(self, keys: Ints) -> Floats:
        found = np.searchsorted(self.keys, keys)
        return np.where(
            np.append(self.keys, -1)[found] == keys, np.append(self.extra, 0.0)[found], 0.0
        )


NO_BIGRAMS = Bigrams(np.empty(0, np.int64), np.empty(0))


@dataclass(frozen=True)
class Background:
    """A bigram model of one string alone. Code 0 stands for its start and its end."""

    base: Floats
    bigrams: Bigrams

    def log_probs(self, strings: Strings, floors: Floats | None = None) -> Floats:
        """With `floors`, no step to a code is less likely than that code's floor."""
        return strings.totals(partial(self._steps, floors), extra=1)

    def _steps(self, floors: Floats | None, strings: Strings) -> Floats:
        n, (previous, following) = len(self.base), steps_of(strings)
        listed = self.bigrams.at(previous * np.int64(n) + following)
        probs = self.bigrams.left(n)[previous] * self.base[following] + listed
        return np.log(probs if floors is None else np.maximum(probs, floors[following]))

    @property
    def strange(self) -> Bools:
        """The codes of the characters that training saw seldom or never."""
        strange = self.base < _RARE
        strange[UNSEEN] = True
        return strange


def steps_of(strings: Strings) -> tuple[Ints, Ints]:
    """The code before and after each step of each string, its start and its end included."""
    return np.insert(strings.events, strings.first[:-1], GAP), np.insert(
        strings.events, strings.first[1:], GAP
    )


@dataclass(frozen=True)
class EditModel:
    transitions: Floats  # from M, X and Y to M, X, Y and END
    emissions: Floats  # by source and target code; those of each state sum to 1
    bigrams: Bigrams = NO_BIGRAMS

    @cached_property
    def states(self) -> Ints:
        """The state that emits each edit."""
        return states_of(self.emissions.shape)


def states_of(shape: Sequence[int]) -> Ints:
    states = np.full(shape, M)
    states[:, GAP], states[GAP, :], states[GAP, GAP] = X, Y, END
    return states.ravel()


@dataclass(frozen=True)
class Training:
    """How a model was trained. Cross entropies are in bits per pair of tokens."""

    pairs: int
    iterations: int
    converged: bool  # false if the iteration cap came first
    objective: tuple[float, ...]  # of the three-state model, before each of its last steps
    discount: float | None = None  # of the context model
    held_out_cross_entropy: float | None = None
    true_share: float | None = None  # with `noisy`


@dataclass(frozen=True, eq=False, repr=False)
class PairHMM:
    """A trained model of pairs of strings. `seqdiv.pair` trains and uses it."""

    source: Alphabet
    target: Alphabet
    classic: EditModel
    context: EditModel | None
    backgrounds: tuple[Background, Background]
    initials: Bigrams  # the log-odds of two first letters, as source code × width + target code
    calibration: tuple[float, float]  # a scale and an offset on log-odds in nats
    training: Training
    notes: tuple[str, ...] = ()
    name: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        shape = self.source.size, self.target.size
        check_edits(shape)
        for alphabet, background in zip((self.source, self.target), self.backgrounds, strict=True):
            _require(alphabet == Alphabet.of([alphabet.characters]), "an alphabet is not in order")
            _require(
                background.base.shape == (alphabet.size,), "a background does not fit its alphabet"
            )
            _check_sums(background.base, np.zeros(alphabet.size, np.int64))
            _check_bigrams(background.bigrams, alphabet.size)
        for model in filter(None, (self.classic, self.context)):
            _require(
                (model.transitions.shape, model.emissions.shape) == ((3, 4), shape),
                "a table has the wrong shape",
            )
            _check_sums(model.transitions.ravel(), np.arange(12) // 4)
            _check_sums(model.emissions.ravel(), model.states)
            _check_bigrams(model.bigrams, model.emissions.size)
            codes = np.unravel_index(model.bigrams.keys, shape * 2)
            mentioned = len(np.unique(np.divmod(model.bigrams.keys, model.emissions.size)))
            limits.check(mentioned, limits.CONTEXT_EDITS, "edits in contexts", "train it again")
            _require(UNSEEN not in np.array(codes), "a context has an unseen character")
        _check_keys(self.initials, shape[0] * shape[1])
        _require(not len(self.classic.bigrams.keys), "the three-state model has contexts")
        _require(
            0 < self.calibration[0] < 100 and abs(self.calibration[1]) < 100,
            "the calibration is out of range",
        )

    @property
    def kind(self) -> str:
        return "classic" if self.context is None else "context"

    @property
    def edits(self) -> EditModel:
        """The model that gives pairs their probabilities."""
        return self.context or self.classic

    def alone(self, side: int, strings: Strings, classic: bool = False) -> Floats:
        """What log-odds subtract for each source (0) or target (1): its background log-probability.

        Smoothing makes strange characters far likelier under the edits than under the background,
        and the difference would pass for evidence of a match. So each is taken to be at least as
        likely as the edits can make it, and the empty string to be certain. `classic` gives the
        figure that goes with the three-state model, which ranks best against one without context.
        """
        background, edits = self.backgrounds[side], self.classic if classic else self.edits
        own, other = (X, Y) if side == 0 else (Y, X)
        emissions, moves = edits.emissions.T if side else edits.emissions, edits.transitions
        emitted = np.outer(moves[:, M], emissions[:, 1:].sum(axis=1))
        emitted += np.outer(moves[:, own], emissions[:, GAP])
        floors = (emitted / (1 - moves[:, [other]])).max(axis=0) * background.strange
        floors[GAP] = 0.0
        if classic:
            background = replace(background, bigrams=NO_BIGRAMS)
        return np.where(strings.lengths > 0, background.log_probs(strings, floors), 0.0)

    def __repr__(self) -> str:
        sizes = f"{self.source.size - 2} × {self.target.size - 2} characters"
        return f"<PairHMM{f' {self.name!r}' * bool(self.name)}: {self.kind}, {sizes}>"


def check_edits(shape: Sequence[int]) -> None:
    limits.check(math.prod(shape), limits.EDITS, "pairs of characters", "use smaller alphabets")


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise SeqdivError(f"this is not a valid pair model: {cause}; train it again")


def _check_sums(probs: Floats, group: Ints) -> None:
    _require(((probs >= 1e-30) & (probs <= 1)).all(), "a probability is not between 1e-30 and 1")
    _require(
        (abs(np.bincount(group, probs) - 1) < 1e-9).all(), "some probabilities do not sum to 1"
    )


def _check_keys(bigrams: Bigrams, bound: int) -> None:
    keys = bigrams.keys
    _require(
        len(keys) == len(bigrams.extra) and (np.diff(keys, prepend=-1, append=bound) > 0).all(),
        "keys are out of order",
    )


def _check_bigrams(bigrams: Bigrams, n: int) -> None:
    _check_keys(bigrams, n * n)
    _require(
        (bigrams.extra > 0).all() and (bigrams.left(n) > 1e-12).all(),
        "a context sums to more than 1",
    )
