"""What each token does in its name: a title, a particle, the first given name, a legal form.

The dictionary gives each token a *class*, wherever it stands. Its *role* also depends on its place:
King is a rank in King Salman and a name in Stephen King.
"""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from seqdiv.runtime.arrays import Bools, Ints


class WordClass(IntEnum):
    """What a token can be."""

    WORD = 0
    INITIAL = 1
    NUMBER = 2  # 8
    NUMERAL = 3  # VIII and Xi, which may be words
    GENERATION = 4  # Jr
    PATRONYMIC = 5  # Ivanovich
    TITLE = 6  # Dr and MBA, which are never names
    RANK = 7  # Sheikh and Major, which may be
    DEGREE = 8  # MA, which may be too
    PARTICLE = 9  # al, von, of
    PREFIX = 10  # van and Le, which may be names
    CHILD_OF = 11  # bin, which may be a name too
    LEGAL_FORM = 12  # Ltd
    SHORT_FORM = 13  # SA, which is a legal form only at an end of the name
    COMPANY = 14  # Co and M/V, which say no more than that this is no person
    TRADE_WORD = 15  # Shipping
    SHORT_DEGREE = 16  # MD, which may be initials
    NUMBER_SIGN = 17  # No, which may be a name
    CONJUNCTION = 18  # the Spanish y, which may be an initial


class Role(IntEnum):
    """What a token is in its name. Those from `INITIAL` on are the name proper."""

    TITLE = 0
    RANK = 1
    PARTICLE = 2
    LEGAL_FORM = 3
    GENERATION = 4
    NUMBER = 5
    INITIAL = 6
    FIRST = 7  # the first token of the name, and of its surname if a comma shows that
    MIDDLE = 8
    LAST = 9
    TRADE_WORD = 10
    WORD = 11  # any other word of an organisation


#: In Ali bin Hassan, Ali is the child and Hassan the parent.
CHILD, PARENT = 1, -1

_FIXED_ROLES = {
    WordClass.NUMBER: Role.NUMBER,
    WordClass.TITLE: Role.TITLE,
    WordClass.PARTICLE: Role.PARTICLE,
    WordClass.LEGAL_FORM: Role.LEGAL_FORM,
    WordClass.COMPANY: Role.PARTICLE,
}
_BEFORE_A_NAME = WordClass.TITLE, WordClass.RANK, WordClass.PARTICLE
_AFTER_A_NAME = WordClass.TITLE, WordClass.LEGAL_FORM, WordClass.SHORT_FORM, WordClass.COMPANY
_OF_ORGANISATIONS = WordClass.LEGAL_FORM, WordClass.COMPANY, WordClass.TRADE_WORD


class Parse(NamedTuple):
    """The roles of a name's tokens, which are listed with the given names first."""

    order: tuple[int, ...]  # the place of each as typed
    roles: tuple[int, ...]
    lineage: tuple[int, ...]  # `CHILD`, `PARENT` or 0
    is_organisation: bool


@lru_cache(maxsize=1 << 14)
def parse_name(classes: tuple[int, ...], comma: int) -> Parse:
    """Return the roles of tokens of these classes, of which `comma` stand before the first comma.

    `comma` is 0 if there is none.
    """
    minor = _find_minor_roles(classes, comma)
    proper = [k for k in range(len(classes)) if k not in minor]
    if not proper:  # such as The Company, which has nothing else to be known by
        minor = {k: role for k, role in minor.items() if role == Role.NUMBER}
        proper = [k for k in range(len(classes)) if k not in minor]
    is_organisation = Role.LEGAL_FORM in minor.values() or any(
        own in _OF_ORGANISATIONS for own in classes
    )
    has_surname_first = not is_organisation and bool(proper) and proper[0] < comma <= proper[-1]
    turn = comma if has_surname_first else 0
    firsts = {*proper[:1], *[k for k in proper if k >= turn][:1]}

    def choose_role(k: int) -> Role:
        if k in minor:
            return minor[k]
        if is_organisation and classes[k] == WordClass.CONJUNCTION:
            return Role.PARTICLE
        if is_organisation:
            return Role.TRADE_WORD if classes[k] == WordClass.TRADE_WORD else Role.WORD
        if k in firsts:
            return Role.FIRST
        if classes[k] in (WordClass.INITIAL, WordClass.CONJUNCTION):
            return Role.INITIAL
        is_last = k == proper[-1] and not turn and classes[k] != WordClass.PATRONYMIC
        return Role.LAST if is_last else Role.MIDDLE

    order = (*range(turn, len(classes)), *range(turn))
    lineage = _find_lineage(
        [k for k in order if k in proper or classes[k] == WordClass.CHILD_OF], minor
    )
    return Parse(
        order=order,
        roles=tuple(int(choose_role(k)) for k in order),
        lineage=tuple(lineage.get(k, 0) for k in order),
        is_organisation=is_organisation,
    )


def recast_roles(roles: Ints, is_organisation: Bools) -> Ints:
    """Return the roles in a pair of names. If either is an organisation's, so is the other."""
    is_of_person = (roles >= Role.INITIAL) & (roles <= Role.LAST)
    return np.where(is_organisation & is_of_person, Role.WORD, roles)


def _find_minor_roles(classes: tuple[int, ...], comma: int) -> dict[int, Role]:
    """Return the role of each token that is no part of the name proper, by its place."""
    minor = {
        k: _FIXED_ROLES[WordClass(own)] for k, own in enumerate(classes) if own in _FIXED_ROLES
    }
    for k, own in enumerate(classes):
        part = range(comma) if k < comma else range(comma, len(classes))
        others = len(classes) - len(minor) - 1
        is_followed = any(j > k and j not in minor for j in part)
        opens = all(classes[j] in _BEFORE_A_NAME for j in part if j < k)
        closes = all(later in _AFTER_A_NAME for later in classes[k + 1 :])
        if others < 1:
            break
        if own == WordClass.RANK and opens and (is_followed or (k >= comma > 0 and others > 1)):
            minor[k] = Role.RANK
        elif (own == WordClass.DEGREE and closes and k >= comma > 1) or (
            own == WordClass.SHORT_DEGREE and closes and others > 1 and comma != 1
        ):
            minor[k] = Role.TITLE
        elif (own == WordClass.NUMBER_SIGN and classes[k + 1 : k + 2] == (WordClass.NUMBER,)) or (
            own in (WordClass.PREFIX, WordClass.CHILD_OF) and is_followed and others > 1
        ):
            minor[k] = Role.PARTICLE
        elif own == WordClass.SHORT_FORM and (
            closes or (k == 0 and (others > 2 or WordClass.TRADE_WORD in classes))
        ):
            minor[k] = Role.LEGAL_FORM
        elif own == WordClass.GENERATION and (k or not is_followed):
            minor[k] = Role.GENERATION
        elif own == WordClass.GENERATION and others > 1:  # as Sr. is for Señor
            minor[k] = Role.RANK
        elif own == WordClass.NUMERAL and k and (closes or (not is_followed and k < comma)):
            minor[k] = Role.NUMBER
    return minor


def _find_lineage(places: list[int], minor: dict[int, Role]) -> dict[int, int]:
    """Mark the token before the first bin as the `CHILD`, and each after a bin as a `PARENT`.

    `places` are those of the name proper and of each bin, with the given names first.
    """
    bins = [at for at in range(1, len(places) - 1) if places[at] in minor]
    parents = {places[at + 1]: PARENT for at in bins}
    return parents | {places[at - 1]: CHILD for at in bins[:1]}
