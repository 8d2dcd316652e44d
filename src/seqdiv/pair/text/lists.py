"""A list of names as arrays: its segmentations, its distinct tokens, and which names are equal."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqdiv.pair.text import keys, tokens
from seqdiv.pair.text.dictionary import Dictionary, fold_token
from seqdiv.pair.text.folding import DAUGHTER_OF, SON_OF, classify_ending
from seqdiv.pair.text.keys import Keys
from seqdiv.pair.text.roles import Parse, Role, WordClass, parse_name
from seqdiv.pair.text.segmentation import TYPED, list_segmentations
from seqdiv.pair.text.tokens import Token
from seqdiv.runtime.arrays import Bools, Ints, compute_offsets, select_entries, sum_by

_COMMAS = str.maketrans("،，、", ",,,")


class Vocabulary:
    """Distinct tokens, numbered as they are met, with what the dictionary knows of each."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary = dictionary
        self.normal: list[str] = []
        self.folded: list[str] = []
        self.classes, self.endings = array("b"), array("b")
        self._numbers: dict[str, int] = {}

    def number(self, normal: str) -> int:
        """Return the number of a normal token, after adding it if it is new."""
        number = self._numbers.setdefault(normal, len(self.normal))
        if number == len(self.normal):
            folded = fold_token(normal)
            ending = classify_ending(folded)
            self.normal.append(normal)
            self.folded.append(normal if folded == normal else folded)
            self.classes.append(self._classify(normal, folded, ending))
            self.endings.append(ending)
        return number

    def _classify(self, normal: str, folded: str, ending: int) -> int:
        """Return the `WordClass` of a token."""
        if normal in tokens.GENERATIONS:
            return WordClass.GENERATION
        if tokens.parse_number(normal) is not None and not normal.endswith("."):
            return WordClass.NUMBER if tokens.is_only_number(normal) else WordClass.NUMERAL
        listed = (
            self.dictionary.classify(normal)
            if "." in normal
            else self.dictionary.classes.get(folded)
        )
        if listed is not None:
            return listed
        if len(folded) <= 1 and tokens.is_initial(normal):
            return WordClass.INITIAL
        return WordClass.PATRONYMIC if ending in (SON_OF, DAUGHTER_OF) else WordClass.WORD


class TokenizedNames(NamedTuple):
    """A list of names, each with one or more segmentations into numbered tokens.

    Name n has the segmentations from segmentations[n] up to segmentations[n + 1]. Segmentation s
    has the *places* from first[s] up to first[s + 1], with the given names first.
    """

    segmentations: Ints
    first: Ints
    sizes: Ints  # the tokens in each segmentation
    words: Ints  # and how many of those are of the name proper
    owner: Ints  # the name of each segmentation
    purpose: Ints  # of each segmentation
    is_organisation: Bools  # by each segmentation
    token: Ints  # at each place
    role: Ints
    lineage: Ints
    spans: Ints  # for each place, where its token starts and ends in the name as typed

    @property
    def name_sizes(self) -> Ints:
        """The number of tokens in the first segmentation of each name."""
        return self.sizes[self.segmentations[:-1]]

    @property
    def first_tokens(self) -> Ints:
        """The first token of each name."""
        return self.token[self.first[self.segmentations[:-1]]]


def tokenize_names(
    names: Iterable[str], dictionary: Dictionary, with_hints: bool = False
) -> tuple[TokenizedNames, Vocabulary]:
    """Return the names as arrays of token numbers, and the tokens that have those numbers."""
    vocabulary = Vocabulary(dictionary)
    number, normalize = vocabulary.number, tokens.normalize_token
    token, spans, role, lineage = array("i"), array("i"), array("b"), array("b")
    sizes, owner, purposes, is_organisation = array("i"), array("i"), array("b"), array("b")

    def note(purpose: int, parse: Parse) -> None:
        role.extend(parse.roles)
        lineage.extend(parse.lineage)
        sizes.append(len(parse.roles))
        purposes.append(purpose)
        is_organisation.append(parse.is_organisation)

    def add(purpose: int, split: list[Token], ids: list[int], comma_at: int) -> None:
        comma = sum(own.start < comma_at for own in split) if comma_at > 0 else 0
        parse = parse_name(tuple([vocabulary.classes[k] for k in ids]), comma)
        for k in parse.order:
            token.append(ids[k])
            spans.extend(split[k][1:])
        note(purpose, parse)

    for i, name in enumerate(names):
        if tokens.is_one_word(name):  # which is common, and needs none of the rest
            token.append(k := number(normalize(name)))
            spans.extend((0, len(name)))
            note(TYPED, parse_name((vocabulary.classes[k],), 0))
            owner.append(i)
            continue
        split = tokens.split_name(name)
        comma_at = (name if name.isascii() else name.translate(_COMMAS)).find(",")
        ids = [number(normalize(own.text)) for own in split]
        folded = [vocabulary.folded[k] for k in ids]
        for purpose, own in list_segmentations(name, split, folded, dictionary, with_hints):
            add(
                purpose,
                own,
                ids if own == split else [number(normalize(t.text)) for t in own],
                comma_at,
            )
            owner.append(i)
    first = compute_offsets(np.array(sizes))
    arrays = TokenizedNames(
        segmentations=compute_offsets(np.bincount(owner)),
        first=first,
        sizes=np.array(sizes),
        words=np.add.reduceat(np.array(role) >= Role.INITIAL, first[:-1], dtype=np.int32),
        owner=np.array(owner),
        purpose=np.array(purposes),
        is_organisation=np.array(is_organisation, bool),
        token=np.array(token),
        role=np.array(role),
        lineage=np.array(lineage),
        spans=np.array(spans).reshape(-1, 2),
    )
    return arrays, vocabulary


def _group_by_size(names: TokenizedNames) -> Iterator[tuple[Ints, Ints]]:
    """Yield the names of each size, with a row of tokens for each. Titles are left out."""
    places = select_entries(names.first, names.segmentations[:-1])
    is_kept = names.role[places] != Role.TITLE
    name = np.arange(len(names.name_sizes)).repeat(names.name_sizes)
    sizes = sum_by(name, is_kept, len(names.name_sizes)).astype(np.int64)
    first, token = compute_offsets(sizes), names.token[places[is_kept]]
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size)
        yield members, token[first[members][:, None] + np.arange(size)]


def hash_rotations(names: TokenizedNames, vocabulary: Vocabulary) -> tuple[Ints, Keys]:
    """Return names beside the keys of their folded tokens, joined in each of their rotations.

    Two names are *equal* if they share a key, as CHEKHOV, Anton and AntonChekhov do.
    """
    own = keys.hash_texts(vocabulary.folded)
    shifts = keys.raise_base(np.fromiter(map(len, vocabulary.folded), np.int64, len(own)))
    owners: list[Ints] = [np.empty(0, np.int64)]
    found = [np.empty(0, np.uint64)]
    for members, rows in _group_by_size(names):
        for turn in range(rows.shape[1]):
            key = np.zeros(len(members), np.uint64)
            for token in np.roll(rows, turn, axis=1).T[::-1]:
                key = own[token] + shifts[token] * key
            owners.append(members)
            found.append(key)
    return np.concatenate(owners), np.concatenate(found)


def find_first_alike(names: TokenizedNames) -> Ints:
    """Return for each name the index of the first that has its tokens, in order or rotated.

    So Anton Pavlovich Chekhov is Chekhov, Anton Pavlovich, but Park Jin Hee is not Park Hee Jin.
    """
    alike = np.arange(len(names.name_sizes))
    for members, rows in _group_by_size(names):
        least = _rotate_to_least(rows)
        order = np.lexsort(least.T)  # which is stable, so each group starts with its first name
        is_new = np.append(True, (least[order[1:]] != least[order[:-1]]).any(axis=1))
        alike[members[order]] = members[order[is_new]][np.cumsum(is_new) - 1]
    return alike


def _rotate_to_least(rows: Ints) -> Ints:
    """Return each row in that one of its rotations which sorts first."""
    least, every = rows.copy(), np.arange(len(rows))
    for shift in range(1, rows.shape[1]):
        rotated = np.roll(rows, shift, axis=1)
        differs_at = (rotated != least).argmax(axis=1)
        is_less = rotated[every, differs_at] < least[every, differs_at]
        least[is_less] = rotated[is_less]
    return least
