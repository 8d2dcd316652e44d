"""Keep the strings that cost a model most for each step, while a corpus streams past.

Each piece of the corpus offers its own worst strings, and `merge_worst` keeps the worst of those.
Only the strings that are left at the end are scored step by step. Ties go to the earlier string.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from numbers import Integral
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from seqdiv.api.driver import CorpusPiece, make_parsers
from seqdiv.errors import SeqdivError, spell_option
from seqdiv.io.corpus.alphabet import CorpusAlphabet
from seqdiv.io.corpus.chunks import ListedStrings, number_strings
from seqdiv.io.corpus.reader import Corpus
from seqdiv.io.corpus.splitting import ParsedChunk
from seqdiv.models.ngram.joining import UNK
from seqdiv.models.protocols import Model
from seqdiv.models.scoring import WordScorer, score_steps
from seqdiv.models.strings import Strings, list_positions
from seqdiv.results.units import Unit
from seqdiv.results.worst import CONTEXT_SYMBOLS, SurprisingCase, SurprisingStep
from seqdiv.runtime.arrays import Floats, Ints


class _HasCost(Protocol):
    """Anything that is ranked by its cost for each step."""

    @property
    def per_step(self) -> float: ...


_Case = TypeVar("_Case", bound=_HasCost)


class KeptString(NamedTuple):
    """A string that is among the worst so far, with all that is needed to describe it later."""

    per_step: float  # in nats
    id: str | None
    written: ListedStrings  # the string alone, as the corpus has it
    words: Ints  # its indices into the words of the alphabet


def check_worst(worst: object) -> int:
    """Return how many strings to list, which is 0 for None. Refuse anything but a count."""
    if worst is None:
        return 0
    if isinstance(worst, bool) or not isinstance(worst, Integral) or worst < 1:
        raise SeqdivError(
            f"cannot list the worst {worst!r} strings",
            f"give {spell_option('worst')} a whole number above 0",
        )
    return int(worst)


def find_worst_rows(log_probs: Floats, steps: Ints, count: int) -> list[tuple[int, float]]:
    """Return the row and the nats a step of the `count` worst strings that have any step."""
    rows = np.flatnonzero(steps)
    per_step = 0.0 - log_probs[rows] / steps[rows]
    order = np.argsort(-per_step, kind="stable")[:count]
    return list(zip(rows[order].tolist(), per_step[order].tolist(), strict=True))


def merge_worst(earlier: Sequence[_Case], later: Sequence[_Case], count: int) -> list[_Case]:
    """Return the `count` worst strings of two parts of a corpus, with the worst first."""
    return sorted(chain(earlier, later), key=lambda case: -case.per_step)[:count]


def find_worst_step(
    log_probs: Floats, spell: Callable[[int], str | None], unit: Unit
) -> SurprisingStep:
    """Return the first of a string's least likely steps. `spell` gives the symbol at an index."""
    at = int(np.argmin(log_probs))
    context = (spell(index) or "" for index in range(max(0, at - CONTEXT_SYMBOLS), at))
    return SurprisingStep(
        position=at + 1,
        context=tuple(context),
        symbol=spell(at),
        cost=0.0 - float(log_probs[at]) * unit.per_nat,
    )


def keep_worst(
    piece: CorpusPiece, parsed: ParsedChunk, log_probs: Floats, steps: Ints, count: int
) -> list[KeptString]:
    """Return the `count` worst strings of a piece, as one model parsed and scored them."""
    if not count:
        return []
    written = list(number_strings([piece.chunk]))
    if len(written) != len(parsed.lines):  # a sample has lines that hold no string
        by_line = dict(written)
        written = [(line, by_line[line]) for line in parsed.lines.tolist()]
    names = piece.chunk.names if isinstance(piece.chunk, ListedStrings) else None
    first, words = parsed.strings
    return [
        KeptString(
            per_step=per_step,
            id=None if names is None else names[row],
            written=ListedStrings([int(written[row][0])], [written[row][1]]),
            words=words[first[row] : first[row + 1]].copy(),
        )
        for row, per_step in find_worst_rows(log_probs, steps, count)
    ]


class CaseDescriber(NamedTuple):
    """What is needed to describe the strings that one model found worst."""

    corpus: Corpus
    alphabet: CorpusAlphabet
    model: Model  # by which the strings were parsed
    scorer: WordScorer
    unit: Unit

    def describe(self, kept: Sequence[KeptString]) -> tuple[SurprisingCase, ...]:
        """Return each kept string as a case, with the step that cost most."""
        if not kept:
            return ()
        strings, stops = Strings.of([each.words for each in kept]), not self.model.is_process
        log_probs = np.split(
            score_steps(self.scorer, strings, stops), list_positions(strings)[0][1:-1]
        )
        cases = []
        for each, symbols, own in zip(kept, self._spell(kept), log_probs, strict=True):
            steps = len(symbols) + stops
            case = SurprisingCase(
                id=each.id,
                line=each.written.lines[0],
                steps=steps,
                per_step=each.per_step * self.unit.per_nat,
                step=find_worst_step(own[:steps], [*symbols, None].__getitem__, self.unit),
            )
            cases.append(case)
        return tuple(cases)

    def _spell(self, kept: Sequence[KeptString]) -> list[list[str]]:
        """Return the symbols of each string, those that no model has among them.

        A parser gives all unknown symbols one index. So the strings that hold any are parsed again,
        with an alphabet that has their own symbols too.
        """
        words = (*self.alphabet.numbered, UNK)
        spelled = [[words[word] for word in each.words.tolist()] for each in kept]
        rows = [row for row, each in enumerate(kept) if (each.words < 0).any()]
        if not rows:
            return spelled
        found = (self.corpus.splitting.list_symbols(kept[row].written) for row in rows)
        visible = (symbol for symbol in chain.from_iterable(found) if not symbol.isspace())
        wider = self.alphabet._replace(words=(*dict.fromkeys(chain(self.alphabet.words, visible)),))
        [parser] = make_parsers(self.corpus, wider, [self.model])
        for row in rows:
            again = parser.parse(kept[row].written).strings.events
            if len(again) == len(spelled[row]):  # as it is, unless Unicode joined some characters
                for at in np.flatnonzero((kept[row].words < 0) & (again >= 0)).tolist():
                    spelled[row][at] = parser.words[again[at]]
        return spelled
