"""Splitting the lines of a corpus into symbols."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from itertools import chain, groupby, repeat
from operator import add
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from seqdiv.errors import SeqdivError, quantify, spell_option
from seqdiv.io.corpus.alphabet import (
    SENTENCE_MARKS,
    SEPARATORS,
    CorpusAlphabet,
    Form,
    list_forms,
    note_respelled,
)
from seqdiv.io.corpus.chunks import Chunk, ListedStrings, String
from seqdiv.io.corpus.events import EVENTS_LAYOUT, XES_LAYOUT
from seqdiv.io.corpus.samples import SAMPLES, SUFFIX_MARKS, drop_suffixes, parse_sample
from seqdiv.io.source import TextBlock
from seqdiv.io.tokens import TokenSpans, WordIndex
from seqdiv.models.ngram.characters import find_tags, is_character, respace
from seqdiv.models.ngram.joining import END
from seqdiv.models.scoring import Spacing
from seqdiv.models.strings import Strings
from seqdiv.runtime.arrays import Bools, Floats, Ints

_PADDING = re.compile(r" (?:(?<=\S ) *(?=[\t\n]|\Z)|(?<![^\t\n] ) *(?=\S))")
_TOKENS = (*SEPARATORS, *SAMPLES, XES_LAYOUT)
#: A model is often scored on one corpus after another.
_lexicon_of = lru_cache(maxsize=1)(WordIndex)


class Splitting(NamedTuple):
    """The rule by which the lines of a corpus are split into symbols."""

    tokens: str
    suffix_marks: str = ""  # at which the symbols of an Abbadingo sample end
    trims: bool = False  # whether the spaces round a symbol between tabs are dropped

    @classmethod
    def of(cls, tokens: str, head: str, words: Sequence[str]) -> "Splitting":
        """Return the rule for a corpus that begins with `head`, which keeps these words whole."""
        if tokens != "abbadingo":
            return cls(tokens, trims=tokens == "tabs" and all(w == w.strip(" ") for w in words))
        letters = "".join(word for word in words if word != END)
        marks = (m for m in SUFFIX_MARKS if m not in letters and not re.search(rf"\s{m}", head))
        return cls(tokens, suffix_marks="".join(marks))

    def split_lines(self, text: str) -> TokenSpans:
        """Split lines at tabs and, unless the rule is "tabs", at spaces."""
        return TokenSpans.split(
            _PADDING.sub("", text) if self.trims else text, self.tokens != "tabs"
        )

    def resolve_newlines(self, string: String) -> String:
        """Return a string as one line, or already split if its newlines belong to its symbols."""
        if not isinstance(string, str) or "\n" not in string:
            return string
        if self.tokens == "chars":
            return list(string)
        if self.tokens == "tabs":
            return string.split("\t")
        return string.replace("\r\n", " ").replace("\n", " ")

    def list_symbols(self, chunk: Chunk) -> list[str]:
        """Return in order every symbol that a parser can find in a chunk, and perhaps some more."""
        if isinstance(chunk, ListedStrings):
            symbols: list[str] = []
            strings = map(self.resolve_newlines, chunk.strings)
            for is_text, run in groupby(strings, lambda s: isinstance(s, str)):
                if is_text:
                    symbols += self.list_symbols(TextBlock(1, "".join(f"{line}\n" for line in run)))
                else:
                    symbols += chain.from_iterable(run)
            return symbols
        if self.tokens == "chars":
            return list(chunk.text.replace("\t", " ").replace("\n", ""))
        tokens = self.split_lines(chunk.text)
        every = np.arange(len(tokens.start))
        drop_suffixes(tokens, every, self.suffix_marks)
        return tokens.decode(every)


@dataclass(frozen=True)
class CorpusTally:
    """What some strings hold, with each counted as often as it occurs."""

    strings: int = 0
    empty: int = 0
    symbols: int = 0
    unknown: int = 0  # symbols that no model has
    marks: int = 0  # sentence marks that were removed
    respelled: int = 0  # strings that were read in another Unicode form

    def __add__(self, other: "CorpusTally") -> "CorpusTally":
        return CorpusTally(*map(add, astuple(self), astuple(other)))

    def list_notes(self) -> list[str]:
        """Return a note for each kind of repair that was made to the strings."""
        notes = note_respelled(self.respelled)
        if self.marks:
            marks = quantify(self.marks, "sentence mark")
            notes.append(f"removed {marks} (<s>, </s>) from the ends of lines")
        return notes


class ParsedChunk(NamedTuple):
    """The strings of a chunk as numbers, with the line of each."""

    lines: Ints
    strings: Strings  # of indices into the words; -1 for any other
    amounts: Floats  # how often each string occurs
    tally: CorpusTally


class ChunkParser:
    """It turns chunks into indices of the alphabet's words, with spaces where `spacing` says."""

    def __init__(
        self, alphabet: CorpusAlphabet, splitting: Splitting, spacing: Spacing | None
    ) -> None:
        tokens = splitting.tokens
        if tokens not in (*_TOKENS, EVENTS_LAYOUT):
            raise SeqdivError(
                f"unknown {spell_option('tokens', tokens)}", f"give one of {', '.join(_TOKENS)}"
            )
        self.words = words = alphabet.numbered
        self.alphabet, self.splitting = alphabet, splitting
        self.spacing, self._forms = spacing, list_forms(words)
        self._index: dict[str, int] = {}
        if tokens == "chars":
            codes = {ord(word): i for i, word in enumerate(words) if len(word) == 1}
            self._by_code = np.full(max(codes, default=0) + 2, -1, np.int32)
            self._by_code[list(codes)] = list(codes.values())
            has_tags = alphabet.has_sentence_marks and all(map(is_character, words))
            self._tags = {word: i for i, word in enumerate(words) if has_tags and len(word) > 1}
        else:
            self._lexicon = _lexicon_of(tuple(words))

    def parse(self, chunk: Chunk) -> ParsedChunk:
        """Split a chunk. A string is read in another Unicode form if more of it is known so."""
        lines, strings, marks = self._split(chunk)
        unknown, is_respelled = _count_unknown(strings), np.zeros(len(lines), bool)
        for form in self._forms if unknown.any() else ():
            if (normal := _normalize(chunk, form)) is not None:
                others = self._split(normal)[1]
                is_better = _count_unknown(others) < unknown
                strings, is_respelled = _merge(strings, others, is_better), is_respelled | is_better
                unknown = _count_unknown(strings)
        amounts, lengths = np.ones(len(lines)), strings.lengths
        if isinstance(chunk, ListedStrings) and chunk.counts is not None:
            amounts = chunk.counts.astype(np.float64)
        tally = CorpusTally(
            strings=int(amounts.sum()),
            empty=int(amounts[lengths == 0].sum()),
            symbols=int((amounts * lengths).sum()),
            unknown=int((amounts * unknown).sum()),
            marks=marks,
            respelled=int(amounts[is_respelled].sum()),
        )
        return ParsedChunk(lines, strings, amounts, tally)

    def _split(self, chunk: Chunk) -> tuple[Ints, Strings, int]:
        """Return the line of each string, the strings, and how many sentence marks were removed."""
        tokens, suffix_marks, _ = self.splitting
        if tokens in SAMPLES:
            return *parse_sample(chunk, tokens, self._lexicon, suffix_marks), 0
        if isinstance(chunk, ListedStrings):
            return np.array(chunk.lines), *self._split_listed(chunk)
        strings, marks = self._split_text(chunk.text)
        return np.arange(len(strings.first) - 1) + chunk.line, strings, marks

    def _split_text(self, text: str) -> tuple[Strings, int]:
        """Return a string for each line, and how many sentence marks were removed."""
        marks = 0
        if self.alphabet.has_sentence_marks and "s>" in text:
            text, marks = SENTENCE_MARKS.subn("", text)
        if self.splitting.tokens == "chars":
            return self._split_characters(text), marks
        tokens = self.splitting.split_lines(text)
        return Strings(
            tokens.first, self._lexicon.look_up(tokens, np.arange(len(tokens.start)))
        ), marks

    def _split_characters(self, text: str) -> Strings:
        """Return a string for each line, with a symbol for each character or known tag."""
        if self.spacing:
            text = "\n".join(respace(line, self.spacing) for line in text.split("\n"))
        elif " " not in self.words and "\t" not in self.words and (" " in text or "\t" in text):
            text = "\n".join(line.strip(" \t") for line in text.split("\n"))
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
        is_end = codes == ord("\n")
        ends = np.flatnonzero(is_end)
        first = np.append(0, ends - np.arange(len(ends)))
        strings = Strings(first, self._by_code.take(codes[~is_end], mode="clip"))
        return self._join_tags(text, strings, ends) if self._tags else strings

    def _join_tags(self, text: str, chars: Strings, ends: Ints) -> Strings:
        """Join the characters of each tag. `ends` has the places of the text's newlines."""
        first, symbols = chars
        inner: list[int] = []
        for tag in find_tags(text, self._tags):
            start = tag.start() - int(np.searchsorted(ends, tag.start()))
            symbols[start] = self._tags[tag[0]]
            inner += range(start + 1, start + len(tag[0]))
        if not inner:
            return chars
        return Strings(first - np.searchsorted(inner, first), np.delete(symbols, inner))

    def _split_listed(self, chunk: ListedStrings) -> tuple[Strings, int]:
        """Return the strings of a list, and how many sentence marks were removed."""
        given = list(map(self.splitting.resolve_newlines, chunk.strings))
        lines = [string if isinstance(string, str) else "" for string in given]
        strings, marks = self._split_text("\n".join([*lines, ""]))
        if marks and chunk.counts is not None:
            marks = int([len(SENTENCE_MARKS.findall(f"{line}\n")) for line in lines] @ chunk.counts)
        is_split = np.array([not isinstance(string, str) for string in given])
        if is_split.any():
            listed = Strings.of([[] if isinstance(s, str) else self._look_up(s) for s in given])
            strings = _merge(strings, listed, is_split)
        return strings, marks

    def _look_up(self, symbols: list[str]) -> list[int]:
        """Return the index of each symbol among the words, or -1."""
        self._index = self._index or {word: i for i, word in enumerate(self.words)}
        return list(map(self._index.get, symbols, repeat(-1)))


def _count_unknown(strings: Strings) -> Ints:
    """Return how many symbols of each string are none of the words."""
    return np.diff(np.searchsorted(np.flatnonzero(strings.events < 0), strings.first))


def _merge(strings: Strings, others: Strings, takes_other: Bools) -> Strings:
    """Return the strings, with the same row of `others` wherever `takes_other` is set."""
    first = np.append(strings.first, others.first[1:] + strings.first[-1])
    both = Strings(first, np.append(strings.events, others.events))
    rows = np.arange(len(takes_other))
    return both.take_strings(np.where(takes_other, rows + len(rows), rows))


def _normalize(chunk: Chunk, form: Form) -> Chunk | None:
    """Return a chunk in a Unicode form, or None if it has that form already."""
    if isinstance(chunk, TextBlock):
        text = normalize(form, chunk.text)
        return None if text == chunk.text else TextBlock(chunk.line, text)
    strings: list[String] = [
        normalize(form, s) if isinstance(s, str) else [normalize(form, symbol) for symbol in s]
        for s in chunk.strings
    ]
    return None if strings == chunk.strings else chunk._replace(strings=strings)
