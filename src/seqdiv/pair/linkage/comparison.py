"""Two lists of names under one model, and the log-odds that two of their tokens are one.

By their letters, tokens a and b have the odds P(a, b) / (P(a)·P(b)). Their *information* is
−log max(P(a), P(b)), which is what the log-odds would be if either fixed the other. A pair that
training remembers gets nearly that, and so do equal tokens and equal numbers. Numbers that differ
are no match, whatever their letters.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.parts import UNKNOWN, UNSEEN
from seqdiv.models.strings import Strings
from seqdiv.pair.arrays import take_strings
from seqdiv.pair.hmm import lattice
from seqdiv.pair.text import lists
from seqdiv.pair.text.lists import DIGITS, TokenizedNames, TokenTable
from seqdiv.pair.text.tokens import is_initial, parse_number
from seqdiv.runtime.arrays import Bools, Floats, Ints

#: The odds of an initial against a first letter that it never met in training.
UNMET_INITIAL = 0.05
#: The nats by which a remembered pair falls short of its information.
REMEMBERED_DOUBT = 2.0
#: A pair is remembered if that raises its log-odds by more than this.
WORTH_REMEMBERING = 1.0
#: A pair whose letters have lower log-odds than this is more likely a mistake than a rare spelling.
PLAUSIBLE = -3.0
#: Equal tokens have at least these log-odds, however short they are, and different numbers these.
_EQUAL, _UNEQUAL = 15.0, -30.0
_LINKS_PER_BATCH = 1 << 20


class TokenOdds(NamedTuple):
    """Log-odds of some pairs of tokens. A key is source × 2³² + target, and keys are in order."""

    keys: Ints
    odds: Floats

    @classmethod
    def of(cls, i: Ints, j: Ints, odds: Floats) -> "TokenOdds":
        """A pair that is given twice keeps its higher odds."""
        keys = key_of(i, j)
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return cls(keys[order[starts]], np.maximum.reduceat(odds[order], starts))

    @property
    def tokens(self) -> tuple[Ints, Ints]:
        return parts_of(self.keys)

    def at(self, keys: Ints) -> Floats:
        """The log-odds of these keys, or NaN."""
        if not len(self.keys):
            return np.full(len(keys), np.nan)
        found = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[found] == keys, self.odds[found], np.nan)


NO_ODDS = TokenOdds(np.empty(0, np.int64), np.empty(0))


def key_of(i: Ints, j: Ints) -> Ints:
    return i.astype(np.int64) << 32 | j


def parts_of(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


class Side(NamedTuple):
    names: TokenizedNames
    tokens: TokenTable


@dataclass(frozen=True)
class TokenComparison:
    model: PairHMM
    sides: tuple[Side, Side]  # the sources, and the targets
    weights: lattice.EditWeights
    initials: Floats  # the log-odds of two first letters
    known: TokenOdds  # of the pairs that are equal or remembered
    checksums: list[Floats]  # for each side and code, the sum of the codes of its syllable, or NaN

    @classmethod
    def of(
        cls, model: PairHMM, sources: Sequence[str], targets: Sequence[str]
    ) -> "TokenComparison":
        ours, our_texts = lists.tokenize_names(sources, against=targets)
        theirs, their_texts = lists.tokenize_names(targets, against=sources)
        source, target = TokenTable.of(our_texts, model, 0), TokenTable.of(their_texts, model, 1)
        pairs = _known_pairs(model, our_texts, their_texts, target.is_number)
        i, j, is_equal = np.array(list(pairs), np.int64).reshape(-1, 3).T
        information = -np.maximum(source.null_log_probs[i], target.null_log_probs[j])
        odds = np.where(is_equal, np.maximum(information, _EQUAL), information - REMEMBERED_DOUBT)
        sides = Side(ours, source), Side(theirs, target)
        weights, known = lattice.EditWeights.of(model.edits), TokenOdds.of(i, j, odds)
        spelled = [_spelled_codes(model, side) for side in (0, 1)]
        checksums = [np.full(alphabet.size, np.nan) for alphabet in (model.source, model.target)]
        for own, (characters, syllables) in zip(checksums, spelled, strict=True):
            own[characters] = _sums(syllables)
        return cls(model, sides, weights, _initials(model, spelled), known, checksums)

    @property
    def pairs_per_batch(self) -> int:
        """How many pairs of names to compare at once, which is fewer if they have many tokens."""
        (sources, _), (targets, _) = self.sides
        return int(_LINKS_PER_BATCH / (sources.sizes.mean() * targets.sizes.max()))

    def by_letters(self, sources: Strings, targets: Strings, i: Ints, j: Ints) -> Floats:
        """The log-odds of any strings of codes, sources[i] against targets[j]."""
        together = lattice.score_pairs(self.weights, sources, targets, pairs=(i, j))
        return (
            together
            - self.model.null_log_probs(0, sources)[i]
            - self.model.null_log_probs(1, targets)[j]
        )

    def against_tokens(
        self, side: int, strings: Strings, which: Ints, tokens: Ints, bar: Floats
    ) -> tuple[Floats, Floats]:
        """The log-odds and information of strings[which], of one side, with the other's tokens.

        A pair is looked up in the model's memory only if its letters come near its `bar`, or if it
        may be some characters and their syllables, which letters know badly for a rare one.
        """
        other = self.sides[1 - side].tokens
        sources, targets = (other.codes, strings) if side else (strings, other.codes)
        i, j = (tokens, which) if side else (which, tokens)
        together = lattice.score_pairs(self.weights, sources, targets, pairs=(i, j))
        ours, theirs = self.model.null_log_probs(side, strings)[which], other.null_log_probs[tokens]
        odds, information = together - ours - theirs, -np.maximum(ours, theirs)
        memory, is_near = self.model.memory, odds > bar + PLAUSIBLE
        if memory.every_syllable:
            is_near |= self._may_be_spelled(take_strings(sources, i), take_strings(targets, j))
        near = np.flatnonzero(is_near)
        texts = zip(
            self.model.source.decode(take_strings(sources, i[near])),
            self.model.target.decode(take_strings(targets, j[near])),
            strict=True,
        )
        known = near[[(a == b and UNKNOWN not in a) or memory.has_pair(a, b) for a, b in texts]]
        odds[known] = np.maximum(odds[known], information[known] - REMEMBERED_DOUBT)
        return odds, information

    def _may_be_spelled(self, *strings: Strings) -> Bools:
        """Whether one of a source and a target has the checksum of the other's syllables."""
        may = np.zeros(len(strings[0].lengths), bool)
        for side, checksums in enumerate(self.checksums):
            may |= _sums(strings[side], checksums) == _sums(strings[1 - side])
        return may

    def token_odds(self, i: Ints, j: Ints, done: TokenOdds = NO_ODDS) -> Floats:
        """The log-odds of source tokens i and target tokens j, of which some may be `done`."""
        (_, source), (_, target) = self.sides
        keys, which = np.unique(key_of(i, j), return_inverse=True)
        odds = done.at(keys)
        pending = np.flatnonzero(np.isnan(odds))
        a, b = parts_of(keys[pending])
        together = lattice.score_pairs(self.weights, source.codes, target.codes, pairs=(a, b))
        odds[pending] = self.amended(
            a, b, together - source.null_log_probs[a] - target.null_log_probs[b]
        )
        return odds[which]

    def amended(self, i: Ints, j: Ints, by_letters: Floats) -> Floats:
        """The log-odds of tokens, given those of their letters."""
        odds = np.where(self.are_numbers(i, j), _UNEQUAL, by_letters)
        return np.fmax(odds, self.known.at(key_of(i, j)))

    def are_numbers(self, i: Ints, j: Ints) -> Bools:
        """Whether two tokens are compared by value. V against Viktor is not."""
        (_, source), (_, target) = self.sides
        has_digits = (source.kind[i] == DIGITS) | (target.kind[j] == DIGITS)
        are_numbers: Bools = has_digits | (source.is_number[i] & target.is_number[j])
        return are_numbers

    def information(self, i: Ints, j: Ints) -> Floats:
        return -np.maximum(
            self.sides[0].tokens.null_log_probs[i], self.sides[1].tokens.null_log_probs[j]
        )


def _sums(strings: Strings, values: Floats | None = None) -> Floats:
    """Each string's sum of its codes, or of their values."""
    if values is None:
        return strings.sum_per_string(lambda part: part.events.astype(np.float64))
    return strings.sum_per_string(lambda part: values[part.events])


def _spelled_codes(model: PairHMM, side: int) -> tuple[Ints, Strings]:
    """The characters of one side that have a syllable, and those syllables in the other's codes."""
    alphabets, syllables = (model.source, model.target), model.memory.syllables[side]
    characters = alphabets[side].encode(["".join(syllables)]).events
    seen = np.flatnonzero(characters != UNSEEN)
    return characters[seen], take_strings(
        alphabets[1 - side].encode(list(syllables.values())), seen
    )


def _initials(model: PairHMM, spelled: list[tuple[Ints, Strings]]) -> Floats:
    """As training counted them, or else by the syllable of a character.

    Its odds with that syllable's first letter are 1/f, if a share f of the syllables begin so.
    """
    initials = np.full(model.classic.emissions.shape, math.log(UNMET_INITIAL))
    for table, (characters, syllables) in zip((initials, initials.T), spelled, strict=True):
        letters = syllables.events[syllables.first[:-1]]
        table[characters, letters] = np.log(len(letters) / np.bincount(letters)[letters])
    initials.flat[model.initials.keys] = model.initials.extra
    return initials


def _known_pairs(
    model: PairHMM, sources: Sequence[str], targets: Sequence[str], is_number: Bools
) -> Iterator[tuple[int, int, bool]]:
    """Each source and target that are equal (True) or remembered (False)."""
    memory, wanted = model.memory, defaultdict[str, list[tuple[int, bool]]](list)
    for i, text in enumerate(sources):
        if (number := parse_number(text)) is not None:
            wanted[number].append((i, True))
        elif text and not is_initial(text):
            wanted[text].append((i, True))
        for partner in memory.partners.get(text, ()):
            wanted[partner].append((i, False))
        if spelled := memory.spell_syllables(0, text):
            wanted[spelled].append((i, False))

    for j, text in enumerate(targets):
        if text in wanted:
            yield from ((i, j, is_equal) for i, is_equal in wanted[text])
    for j in np.flatnonzero(is_number).tolist():
        yield from (
            (i, j, True) for i, is_equal in wanted[parse_number(targets[j]) or ""] if is_equal
        )
    if memory.syllables[1]:
        places = {text: i for i, text in enumerate(sources)}
        for j, text in enumerate(targets):
            if (spelled := memory.spell_syllables(1, text)) in places:
                yield places[spelled], j, False
