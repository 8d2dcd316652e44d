"""Read the strings of a corpus as journeys of a chain, with or without their start and end."""

import numpy as np

from seqdiv.io.corpus.alphabet import CorpusAlphabet
from seqdiv.io.corpus.chunks import Chunk
from seqdiv.io.corpus.splitting import ChunkParser, ParsedChunk, Splitting
from seqdiv.models.scoring import ChainMarks, Spacing
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, compute_offsets

#: The index of a word that is not in the alphabet.
_OTHER_WORD = -1


class ChainParser(ChunkParser):
    """This parser gives every string the start and the end that its chain emits, and no other."""

    def __init__(
        self,
        alphabet: CorpusAlphabet,
        splitting: Splitting,
        spacing: Spacing | None,
        marks: ChainMarks,
    ) -> None:
        words = alphabet.numbered
        self.marks, self._shared_words = marks, len(words)
        if marks.silent_start is not None and marks.silent_start not in words:
            alphabet = alphabet._replace(words=(*words, marks.silent_start))
        super().__init__(alphabet, splitting, spacing)

    def parse(self, chunk: Chunk) -> ParsedChunk:
        """Split a chunk into whole journeys. Its tally counts the symbols as they were written."""
        parsed = super().parse(chunk)
        strings, marks = parsed.strings, self.marks
        if marks.silent_start is not None:
            strings = _drop_first(strings, self.words.index(marks.silent_start))
            strings.events[strings.events >= self._shared_words] = _OTHER_WORD
        if marks.emitted_start is not None:
            strings = _ensure_first(strings, self.words.index(marks.emitted_start))
        if marks.implied_end is not None:
            strings = _ensure_last(strings, self.words.index(marks.implied_end))
        return parsed._replace(strings=strings)


def _mark_having(strings: Strings, word: int, is_last: bool = False) -> Bools:
    """Mark the strings whose first word is `word`, or whose last one is if `is_last`."""
    places = strings.first[1:] - 1 if is_last else strings.first[:-1]
    has_word = strings.lengths > 0
    has_word[has_word] = strings.events[places[has_word]] == word
    return has_word


def _drop_first(strings: Strings, word: int) -> Strings:
    """Return the strings without `word` wherever it begins one."""
    has_word = _mark_having(strings, word)
    events = np.delete(strings.events, strings.first[:-1][has_word])
    return Strings(compute_offsets(strings.lengths - has_word), events)


def _ensure_first(strings: Strings, word: int) -> Strings:
    """Return the strings with `word` put before each one that does not begin with it."""
    lacks_word = ~_mark_having(strings, word)
    events = np.insert(strings.events, strings.first[:-1][lacks_word], word)
    return Strings(compute_offsets(strings.lengths + lacks_word), events)


def _ensure_last(strings: Strings, word: int) -> Strings:
    """Return the strings with `word` put after each one that does not end with it."""
    lacks_word = ~_mark_having(strings, word, is_last=True)
    events = np.insert(strings.events, strings.first[1:][lacks_word], word)
    return Strings(compute_offsets(strings.lengths + lacks_word), events)
