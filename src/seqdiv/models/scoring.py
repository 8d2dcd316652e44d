"""What a model needs to score a corpus, whose words are numbered once for all the models."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.models.machine import UNKNOWN, map_events
from seqdiv.models.strings import Strings, list_positions
from seqdiv.runtime.arrays import Bools, Floats, Ints, expand_row_indices, sum_by


class Scores(NamedTuple):
    """The log-probability of each string, in nats.

    The three fields after it come only from a model that has a word for unknown ones.
    """

    log_probs: Floats
    unknown_words: Ints | None = None
    known_log_probs: Floats | None = None  # of all the other events
    first_zero: int | None = None  # the first string to meet a number that stands for zero
    blocks: Floats | None = None  # a row of log-probabilities, if more than one was asked for


class Spacing(NamedTuple):
    """How a model of characters spells the space."""

    mark: str
    leads: bool = False  # whether each sentence begins with it
    trails: bool = False  # or ends with it

    def describe(self) -> str:
        """Return the words by which a report says how the model spells the space."""
        parts = [f"of characters with {self.mark} for the space"]
        if self.leads:
            parts.append("before the first word")
        if self.trails:
            parts.append("after the last word")
        return " and ".join(parts)


class ChainMarks(NamedTuple):
    """The states at which the journeys of a Markov chain begin and end.

    Attributes:
        ends: the states that do nothing but stop, if no other state can stop.
        silent_start: the name of a start that is no symbol.
        emitted_start: a start that is the first symbol of every string, and occurs nowhere else.
    """

    ends: tuple[str, ...]
    silent_start: str | None = None
    emitted_start: str | None = None

    @property
    def implied_end(self) -> str | None:
        """This is the end that a corpus may leave out, which a chain of several ends lacks."""
        return self.ends[0] if len(self.ends) == 1 else None


#: It takes strings of indices into the corpus's words, with -1 for any other word, and a number of
#: blocks to cut each into.
WordScorer = Callable[[Strings, int], Scores]


def map_words_to_events(words: Sequence[str], symbols: Sequence[str]) -> Ints:
    """Return the event of each word among `symbols`, and last, at the index -1, UNKNOWN."""
    if words[: len(symbols)] == symbols:  # the first model's are, so nothing need be looked up
        own = np.arange(1, len(words) + 1)
        events = np.where(own <= len(symbols), own, UNKNOWN)
    else:
        events = map_events(words, symbols)[1:]
    return np.append(events, UNKNOWN).astype(np.int32)


def score_strings(
    whole: Callable[[Strings], Floats],
    in_blocks: Callable[[Strings, int], Floats],
    events: Ints,
    strings: Strings,
    count: int,
) -> Scores:
    """Score strings of words, in `count` blocks each. `events` has the event of each word.

    `whole` and `in_blocks` are a model's `log_probs` and `score_blocks`.
    """
    if count == 1:
        return Scores(whole(strings.map_events(events)))
    blocks = in_blocks(strings.map_events(events), count)
    return Scores(blocks.sum(axis=1), blocks=blocks)


def score_steps(scorer: WordScorer, strings: Strings, stops: bool) -> Floats:
    """Return the log-probability of the event after each prefix, in the order of `list_positions`.

    Unless the model `stops`, the last position of each string has 0. The values that follow an
    impossible event mean nothing. Strings of one length are scored together, with a block for
    each event.
    """
    first, lengths = list_positions(strings)[0], strings.lengths
    steps = np.zeros(first[-1])
    for length in np.unique(lengths[lengths + stops > 0]).tolist():
        rows, count = np.flatnonzero(lengths == length), length + stops
        scores = scorer(strings.take_strings(rows), count)
        blocks = scores.log_probs[:, None] if scores.blocks is None else scores.blocks
        steps[first[rows, None] + np.arange(count)] = blocks
    return steps


def score_with_unknown(
    scorer: WordScorer, is_unknown: Bools, stops: bool, strings: Strings, count: int
) -> Scores:
    """Score strings by `scorer`, and add the figures about the words that `is_unknown` marks."""
    scores = scorer(strings, count)
    places = np.flatnonzero(is_unknown[strings.events])
    unknown_words = np.diff(np.searchsorted(places, strings.first))
    rows = np.flatnonzero((unknown_words > 0) & np.isfinite(scores.log_probs))
    having = strings.take_strings(rows)
    is_known = np.insert(~is_unknown[having.events], having.first[1:], True)
    string = expand_row_indices(list_positions(having)[0])
    known_log_probs = scores.log_probs.copy()
    known_log_probs[rows] = sum_by(string, score_steps(scorer, having, stops) * is_known, len(rows))
    return scores._replace(unknown_words=unknown_words, known_log_probs=known_log_probs)
