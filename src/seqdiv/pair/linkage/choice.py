"""Choosing the model that compares each query with each candidate.

For every two scripts these are tried in turn, and each takes the names whose characters it knows:
the model that was given, that model reversed, the ready model of the two scripts, the ready model
of one script against the romanisation of the other, and `en-en` on the romanisations of both. The
last takes all that remain, so every query is compared with every candidate exactly once.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqdiv.api.loading import read_ready_model
from seqdiv.errors import SeqdivError, escape_controls, excerpt
from seqdiv.formats import pretrained
from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.pair.inputs import as_pair_model
from seqdiv.pair.linkage.comparison import Comparer
from seqdiv.pair.linkage.listing import group_by_script
from seqdiv.pair.records.cells import add_note
from seqdiv.pair.text import tokens
from seqdiv.pair.text.folding import romanize
from seqdiv.pair.text.scripts import LATIN
from seqdiv.runtime.arrays import Bools, Ints

AUTO = "auto"
ROLES = "queries", "candidates"
#: A model does not know a name, or a list, of which more than this share of characters is strange.
_MANY = 0.2
#: A list is judged by about this many of its names.
_SAMPLED = 500
_OF_SCRIPT = {row.script: name for name, row in pretrained.MODELS.items()}
#: Romanisation loses most in the first of these scripts, so they keep their own ready model.
_WORST_ROMANIZED = "Han", "Arabic", "Hebrew", "Kana", "Hangul", "Devanagari", "Bengali"


class Choice(NamedTuple):
    """A model, and the places in their lists of the names that it compares."""

    comparer: Comparer
    scripts: tuple[str, str]  # of those queries, and of those candidates
    queries: Ints
    candidates: Ints

    @property
    def model(self) -> PairHMM:
        """The model itself."""
        return self.comparer.model

    @property
    def name(self) -> str:
        """The words for it in the `model` column."""
        is_own = all(
            own in known for own, known in zip(self.scripts, self.comparer.scripts, strict=True)
        )
        return self.model.name if is_own else f"{self.model.name}, romanised"

    def find_unreadable(self, side: int, names: Sequence[str]) -> Iterator[int]:
        """Yield the places of the queries (0) or candidates (1) that have no romanisation.

        `names` is that whole list. A name that the model reads in its own script needs none.
        """
        if self.comparer.scripts[side] == [LATIN]:
            places = (self.queries, self.candidates)[side].tolist()
            yield from (k for k in places if not (names[k].isascii() or _can_romanize(names[k])))

    def describe(self) -> str:
        """Return a line that says which model this is."""
        return f"{self.model.name or 'model'}: {self.model.describe()}"


def _can_romanize(name: str) -> bool:
    """Tell whether a name has a romanisation, and so has each token of several characters."""
    spelled = [(len(word), romanize(word)) for word in tokens.list_words(name)]
    return any(own for _, own in spelled) and all(own or length < 2 for length, own in spelled)


def is_auto(model: object) -> bool:
    """Tell whether the model is to be chosen by script."""
    return isinstance(model, str) and model == AUTO


def as_model_or_auto(model: PairHMM | PathLike) -> PairHMM | None:
    """Return the pair model, loaded if need be, or None if it is to be chosen by script."""
    return None if is_auto(model) else as_pair_model(model)


def check_calibrated(model: PairHMM | None, alternative: str = "") -> None:
    """Refuse a model that gives no probabilities. The ready models all give them."""
    if model is not None and not model.is_calibrated:
        raise SeqdivError(
            "the model was trained on too few pairs to give probabilities",
            f"{alternative}train on 200 different names or more",
        )


def choose_models(
    given: PairHMM | None,
    names: tuple[Sequence[str], Sequence[str]],
    groups: tuple[Mapping[str, Ints], Mapping[str, Ints]],
    roles: tuple[str, str] = ROLES,
) -> list[Choice]:
    """Return the models for two lists, and announce any that the caller did not name.

    `names` are the queries and the candidates, and `groups` has their places in each script.
    """
    own = [] if given is None else [Comparer(given), Comparer(reverse_model(given))]
    choices = []
    for (ours, asked), (theirs, listed) in product(groups[0].items(), groups[1].items()):
        blocks = [(asked, listed)]
        for comparer in _list_options(own, ours, theirs):
            remaining = []
            for these, those in blocks:
                fits = [
                    _are_familiar(comparer, k, names[k], some)
                    for k, some in enumerate((these, those))
                ]
                choices.append(Choice(comparer, (ours, theirs), these[fits[0]], those[fits[1]]))
                remaining += [(these[~fits[0]], those), (these[fits[0]], those[~fits[1]])]
            blocks = [block for block in remaining if all(map(len, block))]
        choices += (
            Choice(load_ready(_OF_SCRIPT[LATIN]), (ours, theirs), *block) for block in blocks
        )
    choices = [each for each in choices if len(each.queries) and len(each.candidates)]
    for each in choices:
        if each.model is not given:
            counts = len(each.queries), len(each.candidates)
            both = " and ".join(map(_count_names, counts, roles, each.scripts))
            _announce(f"{'auto: ' if given is None else ''}{each.name} compares {both}")
    return choices


def _list_options(given: list[Comparer], ours: str, theirs: str) -> Iterator[Comparer]:
    """Yield the models to try for two scripts, before `en-en`."""
    yield from (own for own in given if ours in own.scripts[0] and theirs in own.scripts[1])
    ready = [script for script in (ours, theirs) if script != LATIN and script in _OF_SCRIPT]
    if ready and ours != theirs:
        order = [*_WORST_ROMANIZED, *_OF_SCRIPT]
        kept = min(ready, key=order.index)
        yield load_ready(
            _OF_SCRIPT[kept] if kept == theirs else pretrained.reverse_name(_OF_SCRIPT[kept])
        )


def _are_familiar(comparer: Comparer, side: int, names: Sequence[str], which: Ints) -> Bools:
    """Tell for each of these names whether one side of the model knows most of its characters."""
    own = [names[i] for i in which.tolist()]
    strange = {
        c for c in set("".join(own)) if c.isalpha() and _measure_strangeness(comparer, side, [c])
    }
    if not strange:
        return np.ones(len(own), bool)
    fits = (
        strange.isdisjoint(name) or _measure_strangeness(comparer, side, [name]) <= _MANY
        for name in own
    )
    return np.fromiter(fits, bool, len(own))


def _measure_strangeness(comparer: Comparer, side: int, names: Sequence[str]) -> float:
    """Return the share of the names' characters that one side of the model seldom or never saw.

    Numbers belong to any script, and are not counted.
    """
    words = (word for name in names for word in tokens.list_words(name))
    spelled = [word for word in words if len(word) == 1 or tokens.parse_number(word) is None]
    text = "".join(
        filter(None, comparer.spell_tokens(side, (w for w in spelled if not w.isdigit())))
    )
    return measure_strange_share(comparer, side, text)


def measure_strange_share(comparer: Comparer, side: int, text: str) -> float:
    """Return the share of a normal text that one side of the model seldom or never saw."""
    return 1 - sum(map(comparer.familiar[side].__contains__, text)) / len(text) if text else 0.0


def choose_direction(
    model: PairHMM,
    queries: Sequence[str],
    candidates: Sequence[str],
    notes: list[str],
) -> Comparer:
    """Return the model for all the names, where the scores of two models cannot be mixed.

    It is reversed if both lists fit it only that way. Names that it does not know get a note.
    """
    comparer, lists = Comparer(model), (queries, candidates)
    samples = [
        "".join(
            word
            for name in names[:: 1 + len(names) // _SAMPLED]
            for word in tokens.list_words(name)
            if tokens.parse_number(word) is None
        )
        for names in lists
    ]
    forward = [measure_strange_share(comparer, side, text) for side, text in enumerate(samples)]
    backward = [
        measure_strange_share(comparer, 1 - side, text) for side, text in enumerate(samples)
    ]
    if min(forward) > _MANY >= max(backward):
        name = model.name or "the model"
        _announce(f"{name} is used in reverse, since the queries are in its second script")
        comparer = Comparer(reverse_model(model))
    for side, names in enumerate(lists):
        for script, members in group_by_script(names).items():
            if script not in comparer.scripts[side]:
                some, example = (
                    _count_names(len(members), ROLES[side], script),
                    excerpt(names[members[0]]),
                )
                add_note(notes, f"the script of {some}, such as {example}, is unknown to the model")
        note_if_strange(comparer, side, samples[side], ROLES[side], notes)
    return comparer


def reverse_model(model: PairHMM) -> PairHMM:
    """Return the model reversed, under a name that says so."""
    is_ready = pretrained.find_file(model.name) is not None and not Path(model.name).is_file()
    name = pretrained.reverse_name(model.name) if is_ready else f"{model.name} reversed".strip()
    return replace(model.reversed(), name=name)


def note_if_strange(comparer: Comparer, side: int, text: str, what: str, notes: list[str]) -> None:
    """Raise a note if the model's source (0) or target (1) does not know much of a normal text."""
    if (share := measure_strange_share(comparer, side, text)) > _MANY:
        add_note(notes, f"{share:.0%} of the characters of the {what} are unknown to the model")


@cache
def load_ready(name: str) -> Comparer:
    """Return the comparer of a ready model, and keep it for the next call."""
    return Comparer(read_ready_model(name))


def _count_names(count: int, role: str, script: str) -> str:
    return f"{count:,} of the {role} ({script})"


def _announce(message: str) -> None:
    logging.getLogger("seqdiv").info(escape_controls(message))
