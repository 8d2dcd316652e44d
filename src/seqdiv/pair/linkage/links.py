"""Every way in which the tokens of two segmentations may belong together.

A *link* ties a token of one name to a token of the other, or to a few neighbouring ones that are
read as one, like Yat Sen and Ятсен. Only one side of a link is joined, since joining both would
hide a token in which the names differ.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdiv.pair.arrays import NO_ENTRIES, SparseTable, expand_ranges, stack_tables, take_rows
from seqdiv.pair.linkage.assignment import Layout
from seqdiv.pair.linkage.comparison import UNEQUAL, EncodedTokens, TokenComparison
from seqdiv.pair.linkage.relations import TokenKeys
from seqdiv.pair.linkage.scoring import TYPICAL, Links
from seqdiv.pair.linkage.weights import FAMILY, Family
from seqdiv.pair.text.dictionary import Relation
from seqdiv.pair.text.lists import TokenizedNames, Vocabulary
from seqdiv.pair.text.roles import Role
from seqdiv.pair.text.scripts import number_script
from seqdiv.runtime.arrays import Bools, Floats, Ints, compute_offsets

#: The most tokens that are read as one, unless they are a whole name, and the most characters.
MOST_JOINED, _LONGEST_JOINED = 4, 128
#: Tokens are not joined if their first letter has lower log-odds than this with their partner's.
UNLIKE_START = -2.0
#: Nor are they if one token alone has log-odds of this share of the partner's information.
_EXPLAINED = 0.75
#: Nor if the lengths differ by more than this share of the longer, and by these characters more.
_STRETCH, _SLACK = 0.35, 2

_ROLE_SHARES = {
    Role.TITLE: 1.0,
    Role.PARTICLE: 0.5,
    Role.RANK: 0.3,
    Role.LEGAL_FORM: 0.3,
    Role.GENERATION: 0.05,
    Role.NUMBER: 0.02,
    Role.TRADE_WORD: 0.01,
}
#: A token in each `Role` counts as at least this common, and an initial as `INITIAL_SHARE`.
ROLE_SHARE = np.array([_ROLE_SHARES.get(role, 0.0) for role in Role])
INITIAL_SHARE = 0.07
MAY_JOIN = ~np.isin(list(Role), (Role.TITLE, Role.LEGAL_FORM, Role.GENERATION))
_IS_MIDDLE = np.isin(list(Role), (Role.INITIAL, Role.MIDDLE))


class Setting(NamedTuple):
    """What a search has learnt of the tokens from the whole list."""

    frequency: Floats  # of each source token
    partner_share: Floats  # of each target token
    information: Floats  # of each source token with its best partner, or NaN
    letters: SparseTable = NO_ENTRIES  # the log-odds that have been computed


@dataclass(frozen=True, eq=False)
class NameComparison:
    """Two lists of names, with the comparison of their tokens."""

    tokens: TokenComparison
    sources: TokenizedNames
    targets: TokenizedNames
    setting: Setting

    @classmethod
    def without_list(
        cls, tokens: TokenComparison, sources: TokenizedNames, targets: TokenizedNames
    ) -> "NameComparison":
        """Return the comparison in which each source's only candidate is the target beside it."""
        ours, theirs = tokens.sources.traits.share, tokens.targets.traits.share
        return cls(tokens, sources, targets, Setting(ours, theirs, np.full(len(ours), np.nan)))

    @property
    def sides(self) -> tuple[tuple[TokenizedNames, EncodedTokens], ...]:
        """The names and the tokens of the sources, and then those of the targets."""
        return (self.sources, self.tokens.sources), (self.targets, self.tokens.targets)


def list_links(comparison: NameComparison, left: Ints, right: Ints) -> tuple[Layout, Links]:
    """Return the links of each source segmentation in `left` with its target in `right`."""
    rows = comparison.sources.sizes[left].astype(np.int64)
    columns = comparison.targets.sizes[right].astype(np.int64)
    cells = _list_cells(comparison, left, right)
    joins = stack_tables([_list_joins(comparison, cells, (left, right), side) for side in (0, 1)])
    joins = take_rows(joins, np.lexsort((-joins.features.odds, joins.pair)))
    first_join = len(cells.pair) + compute_offsets(np.bincount(joins.pair, minlength=len(left)))
    layout = Layout(rows, columns, compute_offsets(rows * columns), first_join)
    return layout, stack_tables([cells, joins])


def _list_cells(comparison: NameComparison, left: Ints, right: Ints) -> Links:
    """Return a link for every two single tokens of each pair, row after row."""
    tokens, setting = comparison.tokens, comparison.setting
    sources, targets = comparison.sources, comparison.targets
    rows, columns = sources.sizes[left].astype(np.int64), targets.sizes[right].astype(np.int64)
    pair, cell = expand_ranges(np.zeros_like(rows), rows * columns)
    row, column = np.divmod(cell, columns[pair])
    at = sources.first[left][pair] + row, targets.first[right][pair] + column
    i, j = sources.token[at[0]], targets.token[at[1]]
    ours, theirs = sources.role[at[0]], targets.role[at[1]]
    is_single = (rows * columns == 1)[pair]
    is_whole = (sources.words[left] * targets.words[right] == 1)[pair]
    is_whole &= np.minimum(ours, theirs) >= Role.INITIAL

    has_initial = tokens.sources.traits.is_initial[i] | tokens.targets.traits.is_initial[j]
    has_initial &= ~is_single
    letters, spelled = np.full(len(pair), UNEQUAL), np.flatnonzero(~has_initial)
    letters[spelled] = tokens.score_letters(i[spelled], j[spelled], setting.letters)
    features = tokens.compare(i, j, letters)
    may_abbreviate = np.flatnonzero(~is_single & (np.minimum(ours, theirs) >= Role.NUMBER))
    features.abbreviation[may_abbreviate] = tokens.score_abbreviations(
        i[may_abbreviate], j[may_abbreviate]
    )
    # A name of one word is all there is to go by, however short or common that word is.
    is_same_word = is_whole & (features.relation == Relation.EQUAL) & ~has_initial
    features.odds[is_same_word] = features.odds[is_same_word].clip(min=TYPICAL)
    # And it is judged by its letters alone, since a query of one word asks for its spellings.
    features.commonness[is_single], features.differ_in_ending[is_single] = 0.0, False
    has_partner = is_single & ~np.isnan(setting.information[i])
    features.information[has_partner] = setting.information[i[has_partner]]
    least = np.maximum(
        np.minimum(ROLE_SHARE[ours], ROLE_SHARE[theirs]), INITIAL_SHARE * has_initial
    )
    is_organisation = sources.is_organisation[left] | targets.is_organisation[right]
    is_counted = ~is_whole | has_initial
    return Links(
        pair=pair,
        row=row,
        rows=np.ones_like(pair),
        column=column,
        columns=np.ones_like(pair),
        turn=np.zeros_like(pair),
        is_strained=np.zeros(len(pair), bool),
        family=_classify_links(ours, theirs, is_single, is_organisation[pair]),
        frequency=np.where(is_counted, np.maximum(setting.frequency[i], least), 0.0),
        partner_share=np.where(is_counted, setting.partner_share[j], 0.0),
        features=features,
    )


def _classify_links(ours: Ints, theirs: Ints, is_single: Bools, is_organisation: Bools) -> Ints:
    """Return the `Family` of links between tokens in these roles."""
    family = np.where(FAMILY[ours] == FAMILY[theirs], FAMILY[ours], Family.MINOR)
    is_name = family == Family.NAME
    family[is_name & _IS_MIDDLE[ours] & _IS_MIDDLE[theirs]] = Family.MIDDLE_NAME
    family[is_name & is_organisation] = Family.WORD
    family[is_single] = Family.WHOLE
    return family


class _Runs(NamedTuple):
    """Runs of tokens that may be read as one, each with the partner that it may be."""

    cell: Ints  # which links the partner to the first token of the run
    width: Ints
    turn: Ints
    is_whole: Bools  # whether it is one whole name, and its partner is the other


def _list_joins(
    comparison: NameComparison, cells: Links, chosen: tuple[Ints, Ints], side: int
) -> Links:
    """Return the links that join tokens of the sources (0) or of the targets (1).

    `chosen` has the segmentations of each pair.
    """
    (names, own), (other_names, other) = comparison.sides[side], comparison.sides[1 - side]
    runs = _find_runs(comparison, cells, chosen, side)
    links = take_rows(cells, runs.cell)
    places = links.row, links.column
    start = names.first[chosen[side][links.pair]] + places[side]
    partner = other_names.token[other_names.first[chosen[1 - side][links.pair]] + places[1 - side]]

    run, step = expand_ranges(runs.turn, runs.width)
    at, first = start[run] + step % runs.width[run], compute_offsets(runs.width)
    parts = names.token[at]
    lengths = np.add.reduceat(own.codes.lengths[parts], first[:-1])
    stretches = comparison.tokens.comparer.stretches
    ours, theirs = lengths / stretches[side], other.codes.lengths[partner] / stretches[1 - side]
    fits = abs(ours - theirs) <= _STRETCH * np.maximum(ours, theirs) + _SLACK
    fits &= (lengths <= _LONGEST_JOINED) & ~np.logical_or.reduceat(
        own.traits.is_digits[parts], first[:-1]
    )
    is_apart = (names.spans[at, 0] < names.spans[start[run], 0]) | ~MAY_JOIN[names.role[at]]
    fits &= runs.is_whole | ~np.logical_or.reduceat(is_apart, first[:-1])
    kept = np.flatnonzero(fits)
    if not len(kept):
        return take_rows(links, kept)

    vocabulary = Vocabulary(own.keys.vocabulary.dictionary)
    normal, listed = own.keys.vocabulary.normal, parts.tolist()
    texts = (
        "".join([normal[part] for part in listed[lo:hi]]).replace(".", "")
        for lo, hi in zip(first[kept].tolist(), first[kept + 1].tolist(), strict=True)
    )
    joined = np.fromiter(map(vocabulary.number, texts), np.int64, len(kept))
    encoded = comparison.tokens.comparer.encode(side, TokenKeys(vocabulary))
    tokens = comparison.tokens.swap_in(side, encoded)
    i, j = (partner[kept], joined) if side else (joined, partner[kept])
    setting = comparison.setting
    apart = np.multiply.reduceat(
        (setting.partner_share if side else setting.frequency)[parts], first[:-1]
    )
    share = np.maximum(apart[kept], encoded.traits.share[joined])
    width, pair = runs.width[kept], links.pair[kept]
    is_organisation = (
        names.is_organisation[chosen[side][pair]]
        | other_names.is_organisation[chosen[1 - side][pair]]
    )
    return take_rows(links, kept)._replace(
        rows=np.ones_like(width) if side else width,
        columns=width if side else np.ones_like(width),
        turn=runs.turn[kept],
        is_strained=~other.traits.is_syllabic[partner[kept]],
        family=np.where(is_organisation, Family.WORD, Family.NAME),
        frequency=setting.frequency[i] if side else share,
        partner_share=share if side else setting.partner_share[j],
        features=tokens.compare(i, j, tokens.score_letters(i, j)),
    )


def _find_runs(
    comparison: NameComparison, cells: Links, chosen: tuple[Ints, Ints], side: int
) -> _Runs:
    """Return the runs of one side that are worth joining.

    Only a name's first segmentation is joined, which gives all that the others would. Against a
    name of one token, the whole name is joined in each of its rotations.
    """
    names, other_names = comparison.sides[side][0], comparison.sides[1 - side][0]
    own, place = chosen[side][cells.pair], (cells.row, cells.column)[side]
    room = names.sizes[own] - place
    is_first = names.segmentations[names.owner[own]] == own
    start = np.flatnonzero(
        is_first & (room > 1) & _is_unexplained(comparison, cells, chosen, 1 - side)
    )
    pair = cells.pair[start]
    i = comparison.sources.token[comparison.sources.first[chosen[0][pair]] + cells.row[start]]
    j = comparison.targets.token[comparison.targets.first[chosen[1][pair]] + cells.column[start]]
    is_whole = (place[start] == 0) & (other_names.sizes[chosen[1 - side][pair]] == 1)

    # A Chinese character begins with other letters in each dialect and spelling.
    is_han = comparison.sides[1 - side][1].traits.script[(j, i)[side]] == number_script("Han")
    alike = start[is_han | (comparison.tokens.score_first_letters(i, j) > UNLIKE_START)]
    which, width = expand_ranges(np.full(len(alike), 2), np.minimum(room[alike], MOST_JOINED) - 1)
    whole = start[is_whole]
    rotated, turn = expand_ranges(np.zeros_like(whole), room[whole])
    return stack_tables(
        [
            _Runs(alike[which], width, np.zeros_like(width), np.zeros(len(width), bool)),
            _Runs(whole[rotated], room[whole][rotated], turn, np.ones(len(turn), bool)),
        ]
    )


def _is_unexplained(
    comparison: NameComparison, cells: Links, chosen: tuple[Ints, Ints], side: int
) -> Bools:
    """Tell for each cell whether its token of this side is a word that no single token explains."""
    names, tokens = comparison.sides[side]
    place = (cells.row, cells.column)[side]
    token = names.token[names.first[chosen[side][cells.pair]] + place]
    slot = compute_offsets(names.sizes[chosen[side]])[cells.pair] + place
    is_explained = np.zeros(slot.max(initial=0) + 1, bool)
    is_explained[slot[cells.features.odds >= -_EXPLAINED * tokens.null_log_probs[token]]] = True
    is_word = ~(tokens.traits.is_initial[token] | tokens.traits.is_digits[token])
    is_open: Bools = is_word & ~is_explained[slot]
    return is_open
