"""What scoring a corpus returns. Every error is the half-width of a 95% interval."""

from dataclasses import dataclass, field

from seqdiv.results import Displayed, Measure


@dataclass(frozen=True)
class Point:
    """A figure from a sample of this size."""

    size: int
    value: float
    error: float


@dataclass(frozen=True)
class Impossible:
    line: int
    text: str


@dataclass(frozen=True)
class Figures:
    """Cross entropy on some strings. Per symbol, and in the perplexity, the stop counts too."""

    strings: int
    per_string: float
    error: float
    per_symbol: float
    per_symbol_error: float
    perplexity: float
    perplexity_interval: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class ModelScore(Figures):
    """One model's figures. `float()` gives the one per string."""

    name: str
    rank: int = 1
    difference: float = 0.0  # from the best model, per string, on the strings that both allow
    difference_error: float = 0.0
    impossible: int  # strings of probability 0
    first_impossible: Impossible | None
    rest: Figures | None  # of the possible strings, if some are not
    unknown_words: int | None = None  # for an n-gram model
    perplexity_without_unknown: float | None = None
    curve: tuple[Point, ...] = field(repr=False)  # per string, as the corpus grows

    def __float__(self) -> float:
        return self.per_string


@dataclass(frozen=True, kw_only=True)
class CorpusScore(Displayed):
    """Models on one corpus, in the order given."""

    models: tuple[ModelScore, ...]
    unit: str
    strings: int
    events: int  # symbols and stops
    empty_strings: int = 0
    tokens: str = ""  # how lines were split, or "pairs" or "aligned"
    unseen_characters: int | None = None  # for a pair HMM
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Convergence(Displayed):
    """A KL divergence, and plain estimates of it from test sets of growing size."""

    reference: Measure
    points: tuple[Point, ...]
