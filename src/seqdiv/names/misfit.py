"""Tokens that have much in common, and still are more likely two names than one.

The *misfit* of two tokens is their information less their log-odds: the nats that it takes to spell
one given the other. Many true pairs have a high misfit, so alone it tells little. A link is
*doubted*, by some nats, in three cases:

- Its stems fit and its endings do not, as in Ivanova and Иванов or Ивановна. Then

      doubt = STEEPNESS·(misfit − misfit of the stems − ENDING).

- Its letters speak against it, as in Un and Il. Then doubt = −log-odds − UNLIKE.
- A name is all in known syllables, as Wang Wei is, but not in those of the characters 王文.
"""

import numpy as np

from seqdiv.models.pair_hmm.whole_names import Memory
from seqdiv.models.strings import Strings
from seqdiv.names import lattice
from seqdiv.names.arrays import picked
from seqdiv.names.comparison import Comparison, key_of
from seqdiv.names.links import Links, joined
from seqdiv.runtime.arrays import Bools, Floats, Ints, offsets, row_of, sum_by

#: The misfit of endings, and the log-odds against two tokens, that leave match and namesake even.
ENDING, UNLIKE = 6.0, 2.0
#: The nats of doubt for each nat of misfit in the endings.
STEEPNESS = 2.0
#: The letters that are cut from the source and from the target to leave their stems.
_CUTS = (1, 0), (0, 1), (2, 0), (0, 2), (1, 2), (2, 1)
#: A stem has at least this many letters, and two stems fit if their misfit is at most this.
_SHORTEST_STEM, _FITTING = 4, 2.0
#: Tokens whose misfit is below this share of their information may have stems that fit.
_NEAR = 0.6
#: The doubt of a misread name, which is mild because some characters have two readings.
_MISREAD = 0.5
#: A name in characters has at most this many. Longer ones are foreign names, spelled by ear.
_MOST_SYLLABLES = 3


def doubts(
    comparison: Comparison, links: Links, readings: tuple[Ints, Ints], is_single: Bools
) -> Floats:
    """The doubt of each link, given the pairs of readings. Two single tokens need none."""
    doubt, misfit = -links.odds - UNLIKE, links.information - links.odds
    doubt[links.odds > 0] = -np.inf
    is_near = (misfit > ENDING - _FITTING) & (misfit < _NEAR * links.information)
    near = np.flatnonzero(is_near & (links.rows * links.columns == 1) & ~is_single[links.pair])
    if len(near):
        of_stems = _misfit_of_stems(comparison, picked(links, near), readings)
        of_endings = np.where(of_stems <= _FITTING, misfit[near] - of_stems, -np.inf)
        doubt[near] = STEEPNESS * (of_endings - ENDING)
    if any(comparison.model.memory.syllables):
        is_alike = sum_by(links.pair, links.odds <= 0, len(is_single)) == 0
        alike = np.flatnonzero((is_alike & ~is_single)[links.pair])
        misread = alike[_are_misread(comparison, picked(links, alike), readings)]
        doubt[misread] = np.maximum(doubt[misread], _MISREAD)
    return doubt


def _starts(comparison: Comparison, links: Links, readings: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """The places of each link's first tokens among those of all names."""
    (sources, _), (targets, _) = comparison.sides
    left, right = readings[0][links.pair], readings[1][links.pair]
    return sources.first[left] + links.row, targets.first[right] + links.column


def _misfit_of_stems(comparison: Comparison, links: Links, readings: tuple[Ints, Ints]) -> Floats:
    """The least over all cuts, or infinity if the tokens are too short to have stems."""
    model, (sources, targets) = comparison.model, comparison.sides
    ours, theirs = _starts(comparison, links, readings)
    i, j = sources.names.token[ours], targets.names.token[theirs]
    _, where, which = np.unique(key_of(i, j), return_index=True, return_inverse=True)
    i, j = i[where].repeat(len(_CUTS)), j[where].repeat(len(_CUTS))
    cuts = np.tile(_CUTS, (len(where), 1))
    source = _stems(sources.tokens.codes, i, cuts[:, 0])
    target = _stems(targets.tokens.codes, j, cuts[:, 1])
    together = lattice.log_probs(comparison.weights, source, target)
    misfit = np.minimum(model.alone(0, source), model.alone(1, target)) - together
    misfit[np.minimum(source.lengths, target.lengths) < _SHORTEST_STEM] = np.inf
    least: Floats = misfit.clip(min=0).reshape(-1, len(_CUTS)).min(axis=1)
    return least[which]


def _stems(codes: Strings, tokens: Ints, cuts: Ints) -> Strings:
    first = offsets((codes.first[tokens + 1] - codes.first[tokens] - cuts).clip(min=0))
    stem = row_of(first)
    letter = np.arange(len(stem)) - first[stem]
    return Strings(first, codes.events[codes.first[tokens][stem] + letter])


def _are_misread(comparison: Comparison, links: Links, readings: tuple[Ints, Ints]) -> Bools:
    """Whether a link has other syllables than its characters, in a name that is all syllables."""
    model, (sources, targets) = comparison.model, comparison.sides
    ours, theirs = _starts(comparison, links, readings)
    source_texts = model.source.decode(joined(sources, ours, links.rows))
    target_texts = model.target.decode(joined(targets, theirs, links.columns))
    pairs = list(zip(source_texts, target_texts, strict=True))
    syllabic = {pair for pair in set(pairs) if _is_syllabic(model.memory, *pair)}
    misread = {pair for pair in syllabic if not model.memory.knows(*pair)}
    syllables = np.array([min(map(len, p)) if p in syllabic else np.inf for p in pairs])
    is_native = sum_by(links.pair, syllables, len(readings[0])) <= _MOST_SYLLABLES
    are_misread: Bools = np.array([p in misread for p in pairs], bool) & is_native[links.pair]
    return are_misread


def _is_syllabic(memory: Memory, source: str, target: str) -> bool:
    """Whether one token has a known syllable, right or wrong, for each character of the other."""
    for side, (characters, letters) in enumerate(((source, target), (target, source))):
        if len(characters) <= _MOST_SYLLABLES and memory.spelled_out(side, characters):
            return _splits(letters, len(characters), memory.every_syllable)
    return False


def _splits(letters: str, count: int, syllables: frozenset[str]) -> bool:
    """Whether the letters are exactly so many syllables."""
    if count == 1:
        return letters in syllables
    return any(
        letters[:cut] in syllables and _splits(letters[cut:], count - 1, syllables)
        for cut in range(1, len(letters))
    )
