"""The list of the ready models."""

from typing import NamedTuple

from seqdiv.formats import pretrained
from seqdiv.pair.linkage.choice import load_ready


class ReadyModel(NamedTuple):
    """The description of a pair model that comes with the package."""

    name: str
    reverse: str  # its name for the other direction
    script: str  # that it matches with Latin letters
    languages: str
    pairs: int  # of tokens, in its training


def models() -> list[ReadyModel]:
    """Return a description of each pair model that comes with the package.

    Its `name`, or its `reverse` for the other direction, can be given wherever a model is taken.

    Example:
        >>> import seqdiv
        >>> [(m.reverse, m.script) for m in seqdiv.pair.models() if m.name == "en-ru"]
        [('ru-en', 'Cyrillic')]
    """
    return [
        ReadyModel(name, pretrained.reverse_name(name), *row, load_ready(name).model.training.pairs)
        for name, row in pretrained.MODELS.items()
    ]
