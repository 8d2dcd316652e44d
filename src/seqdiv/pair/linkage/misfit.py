"""Tokens that have much in common, and still are more likely two names than one.

The *misfit* of two tokens is their information less their log-odds: the nats that it takes to spell
one given the other. Many true pairs have a high misfit, so alone it tells little. A link's *doubt*
is the log-odds that it is a namesake's near spelling and no true pair. It has two grounds:

- The tokens fit once more letters are cut from one than from the other, as Ivanova and Иванов or
  Ивановна do. Then

      doubt = STEEPNESS·(misfit − misfit of the stems − ENDING).

  Those that fit but for their last letters are spared, as Sophie and София are, since languages
  end one name differently. So are those that end in the very same letter, as Alexander and
  Aleksandr do, and all outside the alphabets that have capitals: other scripts drop or add vowels,
  so a letter more at the end is usual in a true pair.
- A name is all in Pinyin, as Wang Wei is, and the other has other syllables, as 王文 and Wang Wen
  have. Then doubt ≥ MISREAD.

`tools/choose_constants.py` fits the three constants.
"""

from typing import NamedTuple

import numpy as np

from seqdiv.models.strings import Strings
from seqdiv.pair.arrays import take_rows
from seqdiv.pair.hmm import lattice
from seqdiv.pair.linkage.comparison import (
    REMEMBERED_DOUBT,
    WORTH_REMEMBERING,
    TokenComparison,
    key_of,
)
from seqdiv.pair.linkage.links import Links, joined
from seqdiv.pair.text.syllables import MOST_SYLLABLES, compare_syllables
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets, expand_row_indices, sum_by

STEEPNESS, ENDING, MISREAD = 1.25, 5.0, 0.25
#: The letters that are cut from the source and from the target: first alike, and then unlike.
_CUTS = (1, 1), (1, 0), (0, 1), (2, 0), (0, 2), (1, 2), (2, 1)
#: A stem has at least this many letters.
_SHORTEST_STEM = 3
#: Tokens or stems fit if their misfit is at most this, so that remembering them would gain little.
_FITTING = REMEMBERED_DOUBT + WORTH_REMEMBERING


class Signs(NamedTuple):
    """Of each link."""

    of_endings: Floats  # the misfit that goes away with them
    are_different: Bools


def doubts(signs: Signs) -> Floats:
    doubt = np.where(signs.of_endings > 0, STEEPNESS * (signs.of_endings - ENDING), -np.inf)
    return np.where(signs.are_different, np.maximum(doubt, MISREAD), doubt)


def signs_of(
    comparison: TokenComparison, links: Links, readings: tuple[Ints, Ints], is_single: Bools
) -> Signs:
    """They take time, so they are only sought in full names whose links are all alike."""
    misfit = links.information - links.odds
    is_unlike = np.maximum(links.odds, links.by_initial) <= 0
    is_alike = ((sum_by(links.pair, is_unlike, len(is_single)) == 0) & ~is_single)[links.pair]
    signs = Signs(np.zeros(len(misfit)), np.zeros(len(misfit), bool))
    is_near = is_alike & (links.odds > 0) & (misfit > _FITTING)
    near = np.flatnonzero(is_near & (links.rows * links.columns == 1))
    near = near[_may_have_endings(comparison, take_rows(links, near), readings)]
    if len(near):
        of_stems = _misfits_of_stems(comparison, take_rows(links, near), readings)
        alike, unlike = of_stems[:, 0], of_stems[:, 1:].min(axis=1)
        has_ending = (unlike <= _FITTING) & (alike > _FITTING)
        signs.of_endings[near] = np.where(has_ending, misfit[near] - unlike, 0)
    if comparison.model.memory.every_syllable:
        signs.are_different[is_alike] = _are_misread(
            comparison, take_rows(links, is_alike), readings
        )
    return signs


def _starts(
    comparison: TokenComparison, links: Links, readings: tuple[Ints, Ints]
) -> tuple[Ints, Ints]:
    """The places of each link's first tokens among those of all names."""
    (sources, _), (targets, _) = comparison.sides
    left, right = readings[0][links.pair], readings[1][links.pair]
    return sources.first[left] + links.row, targets.first[right] + links.column


def _may_have_endings(
    comparison: TokenComparison, links: Links, readings: tuple[Ints, Ints]
) -> Bools:
    """Whether the tokens of each link begin with letters that have capitals, and end unalike."""
    alphabets = comparison.model.source, comparison.model.target
    starts = _starts(comparison, links, readings)
    source, target = (
        alphabet.decode(joined(side, at, np.ones_like(at)))
        for alphabet, side, at in zip(alphabets, comparison.sides, starts, strict=True)
    )
    pairs = zip(source, target, strict=True)
    may = [a[:1].islower() and b[:1].islower() and a[-1] != b[-1] for a, b in pairs]
    return np.array(may, bool)


def _misfits_of_stems(
    comparison: TokenComparison, links: Links, readings: tuple[Ints, Ints]
) -> Floats:
    """A row for each link and a column for each cut, with inf for too short a stem."""
    model, (sources, targets) = comparison.model, comparison.sides
    ours, theirs = _starts(comparison, links, readings)
    i, j = sources.names.token[ours], targets.names.token[theirs]
    _, where, which = np.unique(key_of(i, j), return_index=True, return_inverse=True)
    i, j = i[where].repeat(len(_CUTS)), j[where].repeat(len(_CUTS))
    cuts = np.tile(_CUTS, (len(where), 1))
    source = _stems(sources.tokens.codes, i, cuts[:, 0])
    target = _stems(targets.tokens.codes, j, cuts[:, 1])
    together = lattice.score_pairs(comparison.weights, source, target)
    misfit = np.minimum(model.null_log_probs(0, source), model.null_log_probs(1, target)) - together
    misfit[np.minimum(source.lengths, target.lengths) < _SHORTEST_STEM] = np.inf
    misfits: Floats = misfit.clip(min=0).reshape(-1, len(_CUTS))
    return misfits[which]


def _stems(codes: Strings, tokens: Ints, cuts: Ints) -> Strings:
    first = compute_offsets((codes.first[tokens + 1] - codes.first[tokens] - cuts).clip(min=0))
    stem = expand_row_indices(first)
    letter = np.arange(len(stem)) - first[stem]
    return Strings(first, codes.events[codes.first[tokens][stem] + letter])


def _are_misread(comparison: TokenComparison, links: Links, readings: tuple[Ints, Ints]) -> Bools:
    """Whether a link has other syllables than its characters, in a name that is all syllables."""
    model, (sources, targets) = comparison.model, comparison.sides
    ours, theirs = _starts(comparison, links, readings)
    source_texts = model.source.decode(joined(sources, ours, links.rows))
    target_texts = model.target.decode(joined(targets, theirs, links.columns))
    pairs = list(zip(source_texts, target_texts, strict=True))
    spellings = {pair: compare_syllables(model.memory, *pair) for pair in set(pairs)}
    syllables, is_misread = np.array([spellings[pair] for pair in pairs]).reshape(-1, 2).T
    is_native = sum_by(links.pair, syllables, len(readings[0])) <= MOST_SYLLABLES
    are_misread: Bools = (is_misread > 0) & is_native[links.pair]
    return are_misread
