"""Pairing the tokens of two names, and finding what else tells the names apart."""

import numpy as np

from seqdiv.models.pair_hmm.whole_names import TokenMemory
from seqdiv.pair.arrays import expand_ranges, rank_within, stack_tables, take_rows
from seqdiv.pair.linkage.assignment import Layout, Spans, choose_links
from seqdiv.pair.linkage.links import NameComparison, list_links
from seqdiv.pair.linkage.scoring import Links, Pairings, Scorer
from seqdiv.pair.linkage.weights import Difference, Family
from seqdiv.pair.text.dictionary import Relation
from seqdiv.pair.text.roles import Role, recast_roles
from seqdiv.pair.text.segmentation import CUT, HINT, OPENED
from seqdiv.pair.text.syllables import (
    MOST_SYLLABLES,
    System,
    are_other_syllables,
    count_syllables,
    find_systems,
)
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets, select_entries, sum_by

#: Tokens are read as one only if that link has a greater sureness than this.
_UNSURE_JOIN = -3.0
#: Of two links that gain as much, the one whose tokens stand in like places wins by this.
_TIE_BREAK = 1e-3
_LINKS_PER_BATCH = 1 << 18
_OWN_WORDS = [Role.FIRST, Role.MIDDLE, Role.LAST, Role.WORD]


def pair_names(comparison: NameComparison, scorer: Scorer, i: Ints, j: Ints) -> Pairings:
    """Return the best pairing of each source name i with the target name j beside it."""
    pair, left, right = _list_segmentation_pairs(comparison, i, j)
    cells = np.cumsum(comparison.sources.sizes[left] * comparison.targets.sizes[right].astype(int))
    cuts = np.flatnonzero(np.diff(cells // _LINKS_PER_BATCH)) + 1
    pairings = stack_pairings(
        [
            _pair_segmentations(comparison, scorer, *own)
            for own in zip(np.split(left, cuts), np.split(right, cuts), strict=True)
        ]
    )
    if len(pair) == len(i):
        return pairings
    order = np.lexsort((-scorer.score_names(pairings).weight, pair))
    return take_pairings(pairings, order[rank_within(pair) == 0])


def take_pairings(pairings: Pairings, which: Ints) -> Pairings:
    """Return some of the pairings, with their links."""
    first = compute_offsets(np.bincount(pairings.links.pair, minlength=len(pairings.left)))
    links = take_rows(pairings.links, select_entries(first, which))
    links = links._replace(pair=np.arange(len(which)).repeat(np.diff(first)[which]))
    own = {name: getattr(pairings, name)[which] for name in Pairings._fields if name != "links"}
    return Pairings(**own, links=links)


def stack_pairings(parts: list[Pairings]) -> Pairings:
    """Return the pairings of all the parts, one part after another."""
    starts = compute_offsets([len(part.left) for part in parts])
    return stack_tables(
        [
            part._replace(links=part.links._replace(pair=part.links.pair + start))
            for part, start in zip(parts, starts, strict=False)
        ]
    )


def _list_segmentation_pairs(
    comparison: NameComparison, i: Ints, j: Ints
) -> tuple[Ints, Ints, Ints]:
    """Return the pair of names, and the two segmentations, for each way to compare i with j.

    Hints are left out, and so are a cut name against a single token, and two opened names.
    """
    sources, targets = comparison.sources, comparison.targets
    pair, left = expand_ranges(sources.segmentations[i], np.diff(sources.segmentations)[i])
    j = j[pair]
    which, right = expand_ranges(targets.segmentations[j], np.diff(targets.segmentations)[j])
    pair, left = pair[which], left[which]
    ours, theirs = sources.purpose[left], targets.purpose[right]
    is_needless = (ours == HINT) | ((ours == CUT) & (targets.sizes[right] == 1))
    is_needless |= (theirs == HINT) | ((theirs == CUT) & (sources.sizes[left] == 1))
    is_needless |= (ours == OPENED) & (theirs == OPENED)
    return pair[~is_needless], left[~is_needless], right[~is_needless]


class _Places:
    """The tokens of one side of some pairs of segmentations, laid end to end."""

    def __init__(self, comparison: NameComparison, side: int, chosen: Ints, is_organisation: Bools):
        names, self.tokens = comparison.sides[side]
        self.side, self.first = side, compute_offsets(names.sizes[chosen])
        self.pair, at = expand_ranges(names.first[chosen], names.sizes[chosen])
        self.token, self.lineage, role = names.token[at], names.lineage[at], names.role[at]
        self.role = recast_roles(role, is_organisation[self.pair])

    def locate(self, links: Links) -> tuple[Ints, Ints]:
        """Return where the tokens of each link start, and where they end."""
        start, width = (links.column, links.columns) if self.side else (links.row, links.rows)
        start = self.first[links.pair] + start
        return start, start + width

    def sum_over(self, links: Links, values: Floats | Bools) -> Floats:
        """Return the sum over each link's tokens of `values`, which has one for each place."""
        start, end = self.locate(links)
        sums = np.append(0.0, np.cumsum(values))
        totals: Floats = sums[end] - sums[start]
        return totals

    def spell(self, links: Links) -> list[str]:
        """Return the tokens of each link, as the model reads them."""
        texts, (starts, ends) = self.tokens.texts, self.locate(links)
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return ["".join([texts[k] for k in self.token[start:end]]) for start, end in spans]

    def count_syllables(self, memory: TokenMemory, pairs: Ints) -> Floats:
        """Return for each of these pairs the fewest syllables of its name, and 0 for the others."""
        is_asked = np.isin(self.pair, pairs)
        tokens, which = np.unique(self.token[is_asked], return_inverse=True)
        counts = [count_syllables(memory, self.side, self.tokens.texts[k]) for k in tokens.tolist()]
        return sum_by(self.pair[is_asked], np.array(counts)[which], len(self.first) - 1)

    def count_left_over(self, links: Links) -> Ints:
        """Return for each pair how many tokens of each `Role` none of the links holds."""
        start, end = self.locate(links)
        is_left = np.ones(len(self.role), bool)
        is_left[expand_ranges(start, end - start)[1]] = False
        cells = self.pair[is_left] * len(Role) + self.role[is_left]
        counts = np.bincount(cells, minlength=(len(self.first) - 1) * len(Role))
        return counts.reshape(-1, len(Role)).astype(np.int8)


def _pair_segmentations(
    comparison: NameComparison, scorer: Scorer, left: Ints, right: Ints
) -> Pairings:
    """Return the best links of each source segmentation in `left` with its target in `right`."""
    layout, links = list_links(comparison, left, right)
    is_organisation = (
        comparison.sources.is_organisation[left] | comparison.targets.is_organisation[right]
    )
    places = [
        _Places(comparison, side, own, is_organisation) for side, own in enumerate((left, right))
    ]
    gains = _compute_gains(scorer, layout, links, places)
    spans = Spans(links.row, links.rows, links.column, links.columns)
    chosen = np.flatnonzero(choose_links(layout, spans, gains))
    links = take_rows(links, chosen[np.lexsort((links.row[chosen], links.pair[chosen]))])
    _mark_other_syllables(comparison, links, places)
    left_over = places[0].count_left_over(links) + places[1].count_left_over(links)
    return Pairings(
        left=left,
        right=right,
        is_single=layout.rows * layout.columns == 1,
        is_organisation=is_organisation,
        left_over=left_over,
        differences=_find_differences(scorer, links, places, left_over, is_organisation),
        links=links,
    )


def _compute_gains(scorer: Scorer, layout: Layout, links: Links, places: list[_Places]) -> Floats:
    """Return what each link adds to the match weight, against leaving its tokens over.

    Two tokens of one `Family` cannot both be left over, since that would hide their conflict. So
    their gain is made positive, in a way that keeps the order of gains.
    """
    scores = scorer.score_links(links)
    spared = sum(own.sum_over(links, scorer.weights.left_over[own.role]) for own in places)
    apart = abs(links.row / layout.rows[links.pair] - links.column / layout.columns[links.pair])
    gains = scores.agreement - scores.doubt + spared + _TIE_BREAK * (1 - apart)
    is_join = links.rows + links.columns > 2
    is_forced = (links.family != Family.MINOR) & ~is_join
    is_possible = scores.sureness > np.where(is_join, _UNSURE_JOIN, 0.0)
    forced = np.logaddexp(0, gains.clip(min=-20))
    return np.where(is_forced, forced, np.where(is_possible, gains.clip(min=0), 0.0))


def _mark_other_syllables(comparison: NameComparison, links: Links, places: list[_Places]) -> None:
    """Mark the links whose tokens are different syllables of Chinese names.

    Both names must be wholly Pinyin, or in Chinese characters.
    """
    memory, features = comparison.tokens.comparer.model.memory, links.features
    if not memory.every_syllable:
        return
    is_open = (features.relation <= Relation.AKIN) & (features.abbreviation == -np.inf)
    is_open &= ~(links.is_single | features.differ_for_sure)
    for own in places:
        is_open &= own.count_syllables(memory, links.pair[is_open])[links.pair] <= MOST_SYLLABLES
    spelled = zip(*(own.spell(take_rows(links, is_open)) for own in places), strict=True)
    features.differ_in_syllable[is_open] = [are_other_syllables(memory, *own) for own in spelled]
    features.differ_for_sure[_find_stray_spellings(memory, links, places)] = True


def _find_stray_spellings(memory: TokenMemory, links: Links, places: list[_Places]) -> Ints:
    """Return the links of given names that agree only in a system which the rest does not use.

    Hong Kong spells 冠 as Kun, but Zhao Kun is in Pinyin, and so is not 赵冠. A surname is never
    stray, since a family may keep the spelling of its dialect.
    """
    at = np.flatnonzero(links.features.relation == Relation.VARIANT)
    known = take_rows(links, at)
    spelled = zip(*(own.spell(known) for own in places), strict=True)
    systems = np.array([find_systems(memory, *own) for own in spelled], np.int64)
    shared = np.full(len(places[0].first) - 1, ~System(0))
    np.bitwise_and.at(shared, known.pair, systems)
    is_given = (known.row if memory.syllables[0] else known.column) > 0
    stray: Ints = at[is_given & (shared[known.pair] == 0) & (systems & System.PINYIN == 0)]
    return stray


def _find_differences(
    scorer: Scorer, links: Links, places: list[_Places], left_over: Ints, is_organisation: Bools
) -> Floats:
    """Return for each pair a figure for each `Difference`."""
    count = len(left_over)
    words = [own.sum_over(links, own.role >= Role.INITIAL) for own in places]
    initials = [own.sum_over(links, own.tokens.traits.is_initial[own.token]) for own in places]
    is_of_words = np.maximum(*words) > 0
    is_spelled_out = is_of_words & (initials[0] < links.rows) & (initials[1] < links.columns)
    lineages = [own.lineage[own.locate(links)[0]] for own in places]
    is_sure = scorer.score_links(links).sureness > 0
    ordered = take_rows(links, is_sure & (np.minimum(*words) > 0))
    is_reordered = _count_descents(ordered, count) > 1
    commonness = sum_by(ordered.pair, ordered.features.commonness, count)
    commonness /= np.bincount(ordered.pair, minlength=count).clip(min=1)

    def count_links(holds: Bools | Floats) -> Floats:
        return sum_by(links.pair, holds, count)

    differences = np.zeros((count, len(Difference)))
    shared = count_links(np.maximum(*words))
    differences[:, Difference.ONE_WORD] = (shared <= 1) & left_over[:, _OWN_WORDS].any(axis=1)
    differences[:, Difference.INITIALS_ONLY] = (count_links(is_spelled_out) == 0) & (
        count_links(is_of_words & (links.features.relation != Relation.EQUAL)) > 0
    )
    differences[:, Difference.ORDER] = is_reordered & ~is_organisation
    differences[:, Difference.ORDER_OF_COMMON_NAMES] = (
        is_reordered & ~is_organisation
    ) * commonness
    differences[:, Difference.ORDER_OF_WORDS] = is_reordered & is_organisation
    differences[:, Difference.LINEAGE] = count_links(is_sure & (lineages[0] * lineages[1] < 0)) > 0
    differences[links.pair[links.is_single]] = 0
    return differences


def _count_descents(links: Links, pairs: int) -> Floats:
    """Count in each pair the links whose column is beyond the next one's, going round in a circle.

    The links are in the order of their rows. For two rotations of one name, the count is 1.
    """
    following = np.arange(1, len(links.pair) + 1)
    is_last = np.diff(links.pair, append=-1) != 0
    following[is_last] = np.searchsorted(links.pair, links.pair[is_last])
    return sum_by(links.pair, links.column > links.column[following], pairs)
