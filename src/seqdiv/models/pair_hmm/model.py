"""The pair HMM: a distribution over pairs of strings, through the edits that align them.

An *edit* emits a character of each string (state M), of the source alone (X) or of the target
alone (Y). Edit 0 emits nothing: it ends the pair, and it stands before the first edit, where it
uses M's row. In Nabende's model

    p(e | previous) = transitions[state of previous, state of e] · emissions[e].

The context model adds a listed `extra` for some pairs of consecutive edits, and scales the product
above by what those leave.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from seqdiv import limits
from seqdiv.errors import SeqdivError
from seqdiv.models.compiled import CompiledModel
from seqdiv.models.machine import Machine
from seqdiv.models.pair_hmm.edit_machine import EditMachines, Transducer, build_edit_machines
from seqdiv.models.pair_hmm.parts import (
    NO_BIGRAMS,
    NORMALIZATION,
    UNSEEN,
    BigramExtras,
    BigramNullModel,
    CharacterSet,
    EditModel,
    check_edits,
)
from seqdiv.models.pair_hmm.safety import SafeNullModel
from seqdiv.models.pair_hmm.spelling import spell_pairs
from seqdiv.models.pair_hmm.whole_names import SpellingWeights, TokenMemory
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Floats, Ints

#: About the edits in a name.
_TYPICAL_EDITS = 10
#: A valid model has no smaller probability, and each context leaves more than so much.
_LEAST_PROBABILITY, _LEAST_LEFT = 1e-30, 1e-12
_SUM_TOLERANCE = 1e-9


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
class PairHMM(CompiledModel):
    """A trained model of pairs of strings. `seqdiv.pair` trains and uses it."""

    source: CharacterSet
    target: CharacterSet
    classic: EditModel
    context: EditModel | None
    backgrounds: tuple[BigramNullModel, BigramNullModel]
    initials: (
        BigramExtras  # the log-odds of two first letters, as source code × width + target code
    )
    spelling_weights: SpellingWeights
    training: Training
    notes: tuple[str, ...] = ()
    memory: TokenMemory = field(default_factory=TokenMemory, kw_only=True)
    name: str = field(default="", kw_only=True)
    read_as: str = field(default="", kw_only=True)

    is_process = False

    def __post_init__(self) -> None:
        """Refuse numbers that no training gives, since the kernels trust them."""
        shape = self.source.size, self.target.size
        check_edits(shape)
        for alphabet, background in zip((self.source, self.target), self.backgrounds, strict=True):
            _require(
                alphabet == CharacterSet.of([alphabet.characters]), "an alphabet is not in order"
            )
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
        _require(self.spelling_weights.are_valid, "the calibration is out of range")
        shares = (share for side in self.memory.shares for share in side.values())
        _require(all(0 < share <= 1 for share in shares), "a share is not between 0 and 1")
        syllables = (pair for side in self.memory.syllables for pair in side.items())
        are_spelled = all(len(character) == 1 and letters for character, letters in syllables)
        _require(are_spelled, "a syllable is empty, or is not that of one character")

    @property
    def kind(self) -> str:
        """The word "classic" for the three-state model alone, or else "context"."""
        return "classic" if self.context is None else "context"

    @property
    def is_calibrated(self) -> bool:
        """Whether training had enough pairs to hold some out, and fit the probabilities on them."""
        return self.training.held_out_cross_entropy is not None

    @property
    def calibration(self) -> tuple[float, float]:
        """The scale and the offset that turn log-odds, in nats, into a log Bayes factor."""
        return self.spelling_weights.scale, self.spelling_weights.offset

    @property
    def edits(self) -> EditModel:
        """The model that gives pairs their probabilities."""
        return self.context or self.classic

    @property
    def transducer(self) -> Transducer:
        """Its two alphabets and its edits, without what it knows about names."""
        return Transducer(self.source, self.target, self.edits)

    @cached_property
    def _over_edits(self) -> EditMachines:
        """The model as a machine whose symbols are edits."""
        return build_edit_machines([self.transducer])

    @cached_property
    def symbols(self) -> list[str]:  # type: ignore[override]
        """As a `Model` it generates alignments, whose symbols are edits."""
        return self._over_edits.symbols

    @cached_property
    def machine(self) -> Machine:  # type: ignore[override]
        return self._over_edits.backoff.machines[0]

    def spell_strings(self, strings: Strings, rng: np.random.Generator) -> list[tuple[str, ...]]:
        """Return the source text and the target text that each string of edits emits."""
        return spell_pairs(strings, self.source, self.target, rng)

    def estimate_length(self) -> float:
        return _TYPICAL_EDITS

    def outline(self) -> str:
        sizes = (len(alphabet.characters) for alphabet in (self.source, self.target))
        return f"pair HMM ({self.kind}), {' × '.join(map(str, sizes))} characters"

    def facts(self) -> dict[str, Any]:
        training = {key: value for key, value in vars(self.training).items() if key != "objective"}
        return {
            "kind": f"pair HMM ({self.kind})",
            "source_characters": len(self.source.characters),
            "target_characters": len(self.target.characters),
            "normalization": NORMALIZATION,
            **training,
            "calibration": list(self.calibration),
            "remembered_pairs": self.memory.pairs,
        }

    def reversed(self) -> "PairHMM":
        """Return the same distribution over pairs, with its source and target exchanged."""
        source, target = np.divmod(self.initials.keys, self.target.size)
        return replace(
            self,
            source=self.target,
            target=self.source,
            classic=self.classic.swap_sides(),
            context=self.context.swap_sides() if self.context else None,
            backgrounds=(self.backgrounds[1], self.backgrounds[0]),
            initials=self.initials.replace_keys(target * self.source.size + source),
            memory=self.memory.swap_sides(),
            read_as="",
        )

    def null_log_probs(self, side: int, strings: Strings, classic: bool = False) -> Floats:
        """Return each string's log-probability in nats under the null model of its `side`.

        The side is 0 for sources and 1 for targets. Log-odds subtract this figure. `classic` gives
        the one that goes with the three-state model, which ranks best against a null model without
        context.
        """
        if (side, classic) not in self._safe_backgrounds:
            background, edits = self.backgrounds[side], self.classic if classic else self.edits
            if classic:
                background = replace(background, bigrams=NO_BIGRAMS)
            safe = SafeNullModel.of(background, edits.swap_sides() if side else edits)
            self._safe_backgrounds[side, classic] = safe
        return self._safe_backgrounds[side, classic].log_probs(strings)

    @cached_property
    def _safe_backgrounds(self) -> dict[tuple[int, bool], SafeNullModel]:
        """The null models that have been built so far, by side and by `classic`."""
        return {}

    def __repr__(self) -> str:
        sizes = f"{self.source.size - 2} × {self.target.size - 2} characters"
        name = f" {self.name!r}" if self.name else ""
        return f"<PairHMM{name}: {self.kind}, {sizes}>"


def _require(holds: object, cause: str) -> None:
    """Refuse the model, for this cause, unless the condition `holds`."""
    if not holds:
        raise SeqdivError(f"this is not a valid pair model: {cause}", "train it again")


def _check_sums(probs: Floats, group: Ints) -> None:
    """Refuse probabilities that are out of range, or that do not sum to 1 in each `group`."""
    in_range = (probs >= _LEAST_PROBABILITY) & (probs <= 1)
    _require(in_range.all(), f"a probability is not between {_LEAST_PROBABILITY} and 1")
    sums = np.bincount(group, probs)
    _require((abs(sums - 1) < _SUM_TOLERANCE).all(), "some probabilities do not sum to 1")


def _check_keys(bigrams: BigramExtras, bound: int) -> None:
    """Refuse keys unless they rise strictly, lie below `bound` and each have a value."""
    keys = bigrams.keys
    _require(
        len(keys) == len(bigrams.extra) and (np.diff(keys, prepend=-1, append=bound) > 0).all(),
        "keys are out of order",
    )


def _check_bigrams(bigrams: BigramExtras, n: int) -> None:
    """Refuse bigrams over `n` symbols unless each context leaves some probability over."""
    _check_keys(bigrams, n * n)
    _require(
        (bigrams.extra > 0).all() and (bigrams.compute_backoff_weights(n) > _LEAST_LEFT).all(),
        "a context sums to more than 1",
    )
