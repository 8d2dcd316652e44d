"""What is known of a source token and a target token, before any weight is put on it.

By their letters, tokens a and b have the odds P(a, b) / (P(a)·P(b)). Their *information* is
−log max(P(a), P(b)), which is what the log-odds would be if either fixed the other. Equal tokens
get that much, and a pair that training remembers nearly as much.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.parts import GAP, UNSEEN
from seqdiv.models.strings import Strings
from seqdiv.pair.arrays import NO_ENTRIES, SparseTable, join_keys, split_keys
from seqdiv.pair.hmm import lattice
from seqdiv.pair.linkage.relations import TokenKeys, find_relations
from seqdiv.pair.text.dictionary import Relation
from seqdiv.pair.text.folding import OPEN, romanize
from seqdiv.pair.text.lists import Vocabulary
from seqdiv.pair.text.roles import WordClass
from seqdiv.pair.text.scripts import LATIN, SYLLABARIES, find_scripts, number_script, number_scripts
from seqdiv.pair.text.syllables import load_cantonese, spell_characters
from seqdiv.pair.text.tokens import SHORTENED_LETTERS, is_initial
from seqdiv.runtime.arrays import Bools, Floats, Ints

#: The odds of an initial against a first letter that it never met in training.
UNMET_INITIAL = 0.05
#: The nats by which a remembered pair falls short of its information.
REMEMBERED_DOUBT = 2.0
#: Different numbers have these log-odds, whatever their letters.
UNEQUAL = -30.0
#: The few letters of a shortened token give at most these log-odds, and equal initials these.
_SHORTENED, EQUAL_INITIALS = 8.0, 2.5
#: A token begins to be common at this share of all names.
_RARE = 2e-5
#: A model lacks a script that has less than this share of its characters.
_RARE_SCRIPT = 0.01
_SHORT = re.compile("[a-zа-я]{,3}|[^\\Waeiouyаеиоуыэюя\u0530-\U0010ffff]{4}")
_SYLLABARIES = list(map(number_script, SYLLABARIES))


@dataclass(frozen=True, eq=False)
class Comparer:
    """A model, with the tables that comparing tokens needs."""

    model: PairHMM

    @cached_property
    def scripts(self) -> tuple[list[str], list[str]]:
        """The scripts of the model's source and of its target, the commonest first."""
        return self._list_scripts(0), self._list_scripts(1)

    def _list_scripts(self, side: int) -> list[str]:
        """Return the scripts of one side, without those that only stray names gave it."""
        alphabet, masses = (self.model.source, self.model.target)[side], Counter[str]()
        codes = alphabet.encode([alphabet.characters]).events
        for character, code in zip(alphabet.characters, codes, strict=True):
            for script in find_scripts(character):
                masses[script] += self.model.backgrounds[side].base[code]
        return [script for script, mass in masses.most_common() if mass > _RARE_SCRIPT] or [LATIN]

    @cached_property
    def familiar(self) -> list[frozenset[str]]:
        """For each side, the characters that training saw often, or that have a syllable."""
        model, found = self.model, []
        for side, alphabet in enumerate((model.source, model.target)):
            is_strange = model.backgrounds[side].strange[
                alphabet.encode([alphabet.characters]).events
            ]
            seen = zip(alphabet.characters, is_strange.tolist(), strict=True)
            syllables = model.memory.syllables[side]
            usual = frozenset(c for c, strange in seen if not strange or c in syllables)
            found.append(usual.union(load_cantonese()) if syllables else usual)
        return found

    def spell_tokens(self, side: int, normals: Iterable[str]) -> list[str]:
        """Return normal tokens as one side reads them.

        A side in Latin letters reads the romanisation of any token that has a strange character.
        """
        texts = [normal.replace(".", "") for normal in normals]
        if self.scripts[side] != [LATIN]:
            return texts
        is_familiar = self.familiar[side].issuperset
        return [own if own.isascii() or is_familiar(own) else romanize(own) or own for own in texts]

    @cached_property
    def weights(self) -> lattice.EditWeights:
        """The model's edits, as the kernels take them."""
        return lattice.EditWeights.of(self.model.edits)

    @cached_property
    def initials(self) -> Floats:
        """The log-odds of two first letters: as training counted them, or else by a syllable.

        A character has the odds 1/f with its syllable's first letter, whose share is f.
        """
        model, alphabets = self.model, (self.model.source, self.model.target)
        initials = np.full(model.classic.emissions.shape, math.log(UNMET_INITIAL))
        for side, table in enumerate((initials, initials.T)):
            syllables = model.memory.syllables[side]
            characters = alphabets[side].encode(["".join(syllables)]).events
            letters = alphabets[1 - side].encode([own[0] for own in syllables.values()]).events
            odds = np.log(len(letters) / np.bincount(letters)[letters])
            is_seen = characters != UNSEEN
            table[characters[is_seen], letters[is_seen]] = odds[is_seen]
        initials.flat[model.initials.keys] = model.initials.extra
        return initials

    def encode(self, side: int, keys: TokenKeys) -> "EncodedTokens":
        """Return the tokens of a vocabulary as the model's source (0) or target (1) reads them."""
        vocabulary, model = keys.vocabulary, self.model
        texts = self.spell_tokens(side, vocabulary.normal)
        codes = (model.source, model.target)[side].encode(texts)
        listed, counted = vocabulary.dictionary.shares, model.memory.shares[side]
        shares = np.maximum(
            [listed.get(folded, 0.0) for folded in vocabulary.folded],
            [counted.get(normal, 0.0) for normal in vocabulary.normal],
        )
        traits = Traits.of(vocabulary, codes, shares)
        return EncodedTokens(
            keys=keys,
            texts=texts,
            codes=codes,
            null_log_probs=model.null_log_probs(side, codes),
            is_romanized=(traits.script != number_script(LATIN))
            & ~traits.is_syllabic
            & (self.scripts[side] == [LATIN]),
            traits=traits,
        )

    @cached_property
    def stretches(self) -> Floats:
        """How many characters of each side stand for one of the side with the shorter tokens."""
        lengths = np.array([1 / own.base[GAP] - 1 for own in self.model.backgrounds])
        stretches: Floats = lengths / lengths.min()
        return stretches

    def score_letters(self, sources: Strings, targets: Strings) -> Floats:
        """Return the log-odds of each source string of codes with the target beside it."""
        null = self.model.null_log_probs(0, sources) + self.model.null_log_probs(1, targets)
        return lattice.score_pairs(self.weights, sources, targets) - null


class Traits(NamedTuple):
    """For each token of a vocabulary, what the kernels and the comparison ask about it."""

    letter: Ints  # the code of its first character
    point: Ints  # and that character's code point, once folded
    is_initial: Bools
    is_shortened: Bools  # like Yu.
    is_short: Bools  # as acronyms are
    is_digits: Bools
    is_number: Bools  # which a numeral may be
    ending: Ints
    script: Ints
    is_syllabic: Bools  # as Chinese and Korean are
    share: Floats  # of the names in the world that hold it

    @classmethod
    def of(cls, vocabulary: Vocabulary, codes: Strings, shares: Floats) -> "Traits":
        """Return the traits of a vocabulary's tokens, given their codes and their shares."""
        classes, count = np.array(vocabulary.classes), len(vocabulary.normal)
        is_digits = classes == WordClass.NUMBER
        is_number = is_digits | np.isin(classes, (WordClass.NUMERAL, WordClass.GENERATION))
        initials = np.zeros(count, bool)
        short = np.flatnonzero(np.fromiter(map(len, vocabulary.folded), np.int32, count) == 1)
        initials[short] = [is_initial(vocabulary.normal[k]) for k in short.tolist()]
        has_stop = np.fromiter((own[-1:] == "." for own in vocabulary.normal), bool, count)
        points = np.array(vocabulary.folded, "U1").view(np.int32)
        scripts = number_scripts(points)
        return cls(
            letter=np.append(codes.events, GAP)[np.where(codes.lengths, codes.first[:-1], -1)],
            point=points,
            is_initial=initials,
            is_shortened=has_stop & ~initials & ~is_number,
            is_short=np.fromiter(map(bool, map(_SHORT.fullmatch, vocabulary.folded)), bool, count),
            is_digits=is_digits,
            is_number=is_number,
            ending=np.array(vocabulary.endings),
            script=scripts,
            is_syllabic=np.isin(scripts, _SYLLABARIES),
            share=shares,
        )


class EncodedTokens(NamedTuple):
    """The tokens of a vocabulary under one side of a model."""

    keys: TokenKeys
    texts: list[str]  # which the model reads
    codes: Strings
    null_log_probs: Floats
    is_romanized: Bools  # from a script whose romanisation is rough, which Pinyin is not
    traits: Traits


class TokenFeatures(NamedTuple):
    """What is known of some pairs of tokens."""

    odds: Floats
    information: Floats
    mean_information: Floats  # −log P(a)/2 − log P(b)/2
    relation: Ints
    commonness: Floats  # of the rarer token, by `measure_commonness`
    are_short: Bools  # in one script, and of three letters at most or without a vowel
    differ_in_script: Bools
    is_romanized: Bools  # one of two tokens that differ in script
    differ_in_ending: Bools
    differ_in_syllable: Bools
    differ_for_sure: Bools  # as two numbers do, and two words in Chinese characters
    abbreviation: Floats  # the log-odds that one token abbreviates the other, or −∞


def measure_commonness(shares: Floats) -> Floats:
    """Return log(1 + share/rare), which is 0 for an unknown token and about 6 for the commonest."""
    return np.log1p(shares / _RARE)


@dataclass(frozen=True, eq=False)
class TokenComparison:
    """The tokens of two vocabularies under one model."""

    comparer: Comparer
    sources: EncodedTokens
    targets: EncodedTokens

    @cached_property
    def remembered(self) -> SparseTable:
        """The pairs that the model remembers, or in which one spells the other's syllables."""
        i, j = np.array(list(self._list_remembered()), np.int64).reshape(-1, 2).T
        return SparseTable.of(i, j, np.full(len(i), Relation.VARIANT))

    def _list_remembered(self) -> Iterator[tuple[int, int]]:
        """Yield the numbers of the tokens in each `remembered` pair."""
        memory, wanted = self.comparer.model.memory, dict[str, list[int]]()
        for i, text in enumerate(self.sources.texts):
            for partner in memory.partners.get(text, ()):
                wanted.setdefault(partner, []).append(i)
        if memory.syllables[0]:
            for i, text in enumerate(self.sources.texts):
                for spelled in spell_characters(memory, 0, text):
                    wanted.setdefault(spelled, []).append(i)
        for j, text in enumerate(self.targets.texts):
            if text in wanted:
                yield from ((i, j) for i in wanted[text])
        if memory.syllables[1]:
            places = {text: i for i, text in enumerate(self.sources.texts)}
            for j, text in enumerate(self.targets.texts):
                spellings = spell_characters(memory, 1, text)
                yield from ((places[own], j) for own in spellings if own in places)

    @cached_property
    def relations(self) -> SparseTable:
        """The `Relation` of every two tokens that have one."""
        return find_relations(self.sources.keys, self.targets.keys).merge(self.remembered)

    def swap_in(self, side: int, tokens: EncodedTokens) -> "TokenComparison":
        """Return the comparison with other tokens as its sources (0) or its targets (1)."""
        return replace(self, targets=tokens) if side else replace(self, sources=tokens)

    def score_letters(self, i: Ints, j: Ints, done: SparseTable = NO_ENTRIES) -> Floats:
        """Return the log-odds of the letters of sources i and targets j. Some may be `done`."""
        keys, which = np.unique(join_keys(i, j), return_inverse=True)
        odds = done.look_up(keys, np.nan)
        pending = np.flatnonzero(np.isnan(odds))
        a, b = split_keys(keys[pending])
        ours, theirs = self.sources, self.targets
        together = lattice.score_pairs(
            self.comparer.weights, ours.codes, theirs.codes, pairs=(a, b)
        )
        odds[pending] = together - ours.null_log_probs[a] - theirs.null_log_probs[b]
        return odds[which]

    def compare(self, i: Ints, j: Ints, letters: Floats) -> TokenFeatures:
        """Return the features of sources i and targets j, whose letters have these log-odds.

        Abbreviations and syllables depend on the rest of the names, and are left out here.
        """
        ours, theirs, keys = self.sources.traits, self.targets.traits, join_keys(i, j)
        nulls = self.sources.null_log_probs[i], self.targets.null_log_probs[j]
        information = -np.maximum(*nulls)
        relation = self.relations.look_up(keys, Relation.NONE)
        are_numbers = self._are_numbers(i, j)
        relation[are_numbers & (relation < Relation.VARIANT)] = Relation.NONE
        least = np.select(
            [relation == Relation.EQUAL, self.remembered.look_up(keys, 0) > 0],
            [information, information - REMEMBERED_DOUBT],
            -np.inf,
        )
        differ_in_script = ours.script[i] != theirs.script[j]
        in_one_syllabary = ~differ_in_script & ours.is_syllabic[i]
        endings = ours.ending[i], theirs.ending[j]
        return TokenFeatures(
            odds=np.logaddexp(np.where(are_numbers, UNEQUAL, letters), least),
            information=information,
            mean_information=-(nulls[0] + nulls[1]) / 2,
            relation=relation,
            commonness=measure_commonness(np.minimum(ours.share[i], theirs.share[j])),
            are_short=~differ_in_script
            & ours.is_short[i]
            & theirs.is_short[j]
            & (relation != Relation.SWAP),
            differ_in_script=differ_in_script,
            is_romanized=differ_in_script
            & (self.sources.is_romanized[i] | self.targets.is_romanized[j]),
            differ_in_ending=(endings[0] != endings[1]) & (np.minimum(*endings) != OPEN),
            differ_in_syllable=np.zeros(len(i), bool),
            differ_for_sure=(are_numbers | in_one_syllabary) & (relation <= Relation.AKIN),
            abbreviation=np.full(len(i), -np.inf),
        )

    def score_first_letters(self, i: Ints, j: Ints) -> Floats:
        """Return the log-odds of the first letters of sources i and targets j."""
        ours, theirs = self.sources.traits, self.targets.traits
        odds = self.comparer.initials[ours.letter[i], theirs.letter[j]]
        return np.where(ours.point[i] == theirs.point[j], odds.clip(min=EQUAL_INITIALS), odds)

    def score_abbreviations(self, i: Ints, j: Ints) -> Floats:
        """Return the log-odds that an initial or a shortened token begins its partner, or −∞."""
        ours, theirs, ids = self.sources.traits, self.targets.traits, (i, j)
        has_initial = ours.is_initial[i] | theirs.is_initial[j]
        best = np.where(has_initial, self.score_first_letters(i, j), -np.inf)
        for side, traits in enumerate((ours, theirs)):
            at = np.flatnonzero(traits.is_shortened[ids[side]])
            for letters in range(1, SHORTENED_LETTERS + 2) if len(at) else ():
                source, target = (
                    tokens.codes.take_strings(ids[k][at], None if k == side else letters)
                    for k, tokens in enumerate((self.sources, self.targets))
                )
                odds = self.comparer.score_letters(source, target)
                best[at] = np.maximum(best[at], odds.clip(max=_SHORTENED))
        return np.where(self._are_numbers(i, j), -np.inf, best)

    def _are_numbers(self, i: Ints, j: Ints) -> Bools:
        """Tell whether two tokens are compared by value. V against Viktor is not."""
        ours, theirs = self.sources.traits, self.targets.traits
        has_digits = ours.is_digits[i] | theirs.is_digits[j]
        are_numbers: Bools = has_digits | (ours.is_number[i] & theirs.is_number[j])
        return are_numbers
