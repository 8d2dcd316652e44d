"""Names in a table that may be one state, spelt in two ways."""

import string
import unicodedata
from collections import defaultdict
from difflib import get_close_matches

from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.io.tables.header import split_heading
from seqdiv.models.automaton.chains import MarkovChain

#: How alike two names must be for one to be a slip for the other, and how many are looked at.
_MISSPELT, _CHECKED_STARTS = 0.75, 10
_START_WORDS = {"start", "begin", "init", "initial"}


def are_abbreviated(short: list[str], long: list[str]) -> bool:
    """Tell whether each of one side's names begins the other side's name at its position."""
    pairs = zip(short, long, strict=True)
    return all(a and b.casefold().startswith(a.casefold().rstrip(".")) for a, b in pairs)


def check_spellings(chain: MarkovChain, start: str | None) -> None:
    """Refuse a state that is only left, or only entered, if another is spelt almost like it."""
    is_loose = chain.dead_ends | (chain.is_left & ~chain.has_column)
    spellings = defaultdict(list)
    for state in chain.states if is_loose.any() else ():
        spellings[_fold(state)].append(state)
    for state in chain.list_names(is_loose):
        if state != start and (twins := [s for s in spellings[_fold(state)] if s != state]):
            raise SeqdivError(
                f"{excerpt(state)} and {excerpt(twins[0])} look like one state",
                "spell them alike or, if they are two, rename one",
                chain.lines.get(state) or chain.lines.get(twins[0]),
            )
    starts = [s for s in chain.list_names(is_loose & ~chain.dead_ends) if not is_start(s, start)]
    for state in starts[:_CHECKED_STARTS]:
        stem = state.rstrip(string.digits)
        others = [s for s in chain.states if s[:1] == state[:1] and s.rstrip(string.digits) != stem]
        if stem and (twins := get_close_matches(state, others, 1, _MISSPELT)):
            raise SeqdivError(
                f"nothing leads to {excerpt(state)}, which may be a slip for {excerpt(twins[0])}",
                "spell them alike or, if it is the first state, name it with "
                f"{spell_option('start')}",
                chain.lines.get(state),
            )


def is_start(state: str, start: str | None) -> bool:
    """Tell whether a state is the user's `start`, or has a name that says so."""
    return state == start or not _START_WORDS.isdisjoint(split_heading(state))


def _fold(name: str) -> str:
    """Return a name without what a slip may change: case, letter width, a final full stop."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
