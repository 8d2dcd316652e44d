"""Which model compares which names: the one that was given, either way round, or one by script."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqdiv.errors import excerpt, shown, warn
from seqdiv.formats import ready
from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.parts import UNSEEN
from seqdiv.names import tokens
from seqdiv.names.given import as_pair_model
from seqdiv.names.scripts import LATIN, script_of
from seqdiv.runtime.arrays import Ints

AUTO = "auto"
#: More strange characters than this share raise a warning.
_MANY = 0.2
#: A list is judged by about this many of its names.
_SAMPLED = 500
_OF_SCRIPT = {row.script: name for name, row in ready.MODELS.items()}


class Choice(NamedTuple):
    """A model, and the places in their lists of the names that it compares."""

    model: PairHMM
    queries: Ints
    candidates: Ints

    @property
    def described(self) -> str:
        return f"{self.model.name or 'model'}: {self.model.described()}"


def is_auto(model: object) -> bool:
    return isinstance(model, str) and model == AUTO


def chosen(
    model: PairHMM | PathLike,
    queries: Sequence[str],
    candidates: Sequence[str],
    roles: tuple[str, str] = ("queries", "candidates"),
) -> list[Choice]:
    """The models for two lists. Any that the caller did not name as it is used is announced."""
    if is_auto(model):
        return _by_script(queries, candidates, roles)
    given = as_pair_model(model)
    samples = [_letters(names[:: 1 + len(names) // _SAMPLED]) for names in (queries, candidates)]
    forward = [strange_share(given, side, text) for side, text in enumerate(samples)]
    backward = [strange_share(given, 1 - side, text) for side, text in enumerate(samples)]
    if min(forward) > _MANY >= max(backward):
        name = given.name or "the model"
        _announce(f"{name} is used in reverse, since the {roles[0]} are in its second script")
        given = other_way(given)
    else:
        for share, role in zip(forward, roles, strict=True):
            warn_if_strange(share, role, "are they in another script? If so, give the model auto")
    return [Choice(given, np.arange(len(queries)), np.arange(len(candidates)))]


def other_way(model: PairHMM) -> PairHMM:
    """The model reversed, under a name that says so."""
    is_ready = ready.file_of(model.name) is not None and not Path(model.name).is_file()
    name = ready.other_way(model.name) if is_ready else f"{model.name} reversed".strip()
    return replace(model.reversed(), name=name)


def strange_share(model: PairHMM, side: int, text: str) -> float:
    """The share of a normal text that the model's source (0) or target (1) seldom or never saw.

    A rare character is not strange if the model has its syllable.
    """
    codes = (model.source, model.target)[side].encode([text]).events
    has_syllable = np.fromiter(map(model.memory.syllables[side].__contains__, text), bool)
    is_strange = model.backgrounds[side].strange[codes] & ~(has_syllable & (codes != UNSEEN))
    return float(is_strange.mean()) if text else 0.0


def warn_if_strange(share: float, what: str, advice: str) -> None:
    if share > _MANY:
        warn(f"{share:.0%} of the characters of the {what} are unknown to the model; {advice}")


def _letters(names: Sequence[str]) -> str:
    """The normal tokens of the names, run together. Numbers belong to any script."""
    words = tokens.normal_tokens([t for name in names for t in tokens.readings(name)[0]])
    return "".join(word.removesuffix(".") for word in words if tokens.number_of(word) is None)


def _by_script(
    queries: Sequence[str], candidates: Sequence[str], roles: tuple[str, str]
) -> list[Choice]:
    choices, listed = [], _grouped(candidates)
    for ours, asked in _grouped(queries).items():
        these, apart = f"{len(asked):,} of the {roles[0]} ({ours})", []
        for theirs, members in listed.items():
            those = f"{len(members):,} of the {roles[1]} ({theirs})"
            if name := _model_for(ours, theirs):
                _announce(f"auto: {name} for {these} and {those}")
                choices.append(Choice(ready_model(name), asked, members))
            elif ours == theirs:  # equal tokens match under any model
                _warn_of_no_model(these, those, queries[asked[0]], "only equal tokens match")
                choices.append(Choice(ready_model(_OF_SCRIPT[LATIN]), asked, members))
            else:
                apart.append(theirs)
        if apart:
            count = sum(len(listed[script]) for script in apart)
            those = f"{count:,} of the {roles[1]} ({', '.join(apart)})"
            example = candidates[listed[apart[0]][0]] if ours == LATIN else queries[asked[0]]
            _warn_of_no_model(these, those, example, "they are not compared")
    return choices


def _warn_of_no_model(these: str, those: str, example: str, outcome: str) -> None:
    warn(
        f"there is no ready model for {these} and {those}, such as {excerpt(example)}, "
        f"so {outcome}; train one with seqdiv pair train"
    )


def _grouped(names: Sequence[str]) -> dict[str, Ints]:
    scripts: dict[str, int] = {}
    each = (scripts.setdefault(script_of(tokens.prepared(name)), len(scripts)) for name in names)
    group = np.fromiter(each, np.int32, len(names))
    return {script: np.flatnonzero(group == k) for script, k in scripts.items()}


def _model_for(source: str, target: str) -> str | None:
    if source == LATIN:
        return _OF_SCRIPT.get(target)
    if target == LATIN and source in _OF_SCRIPT:
        return ready.other_way(_OF_SCRIPT[source])
    return None


@cache
def ready_model(name: str) -> PairHMM:
    """The packaged model, even if a file here has its name."""
    path, is_reversed = ready.file_of(name) or (name, False)
    model = as_pair_model(path)
    return replace(model.reversed() if is_reversed else model, name=name)


def _announce(message: str) -> None:
    logging.getLogger("seqdiv").info(shown(message))
