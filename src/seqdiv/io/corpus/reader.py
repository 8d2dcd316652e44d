"""The one reader of corpora. It finds their layout, and streams the strings that they hold."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from seqdiv.errors import SeqdivError, blame_file, excerpt, spell_option
from seqdiv.io.corpus import events, items, records, samples, separated, tables, text_column
from seqdiv.io.corpus.alphabet import CorpusAlphabet
from seqdiv.io.corpus.chats import find_chat_in_cell
from seqdiv.io.corpus.chunks import (
    Chunk,
    Numbered,
    count_strings,
    gather_records,
    join_lines,
    number_strings,
    number_texts,
    peek_head,
)
from seqdiv.io.corpus.events import EVENTS_LAYOUT, XES_LAYOUT
from seqdiv.io.corpus.options import CorpusLike, CorpusOptions
from seqdiv.io.corpus.splitting import CorpusTally, Splitting
from seqdiv.io.signatures import PARQUET, XES, Signature, detect_signature
from seqdiv.io.source import (
    FileOptions,
    Source,
    TextBlock,
    get_suffix,
    open_with_sheet,
    unify_line_ends,
)
from seqdiv.io.tables import read_sheets
from seqdiv.io.tables.sheet import Sheet

if TYPE_CHECKING:
    from seqdiv.io.logs.log import EventLog

RESIDUE_LAYOUTS = "fasta", "fastq"
#: Documents are read until they have this many characters, and sorted by length within those.
_GROUP_CHARACTERS = 1 << 17


@dataclass
class Corpus:
    """An open corpus. Its `notes` and `tally` are complete once its chunks have been through."""

    chunks: Iterator[Chunk]
    layout: str  # "lines" of a file, "items" or "counts" of a program, a kind of log or of records
    part: str = ""  # says which part of its records holds the strings
    notes: list[str] = field(default_factory=list)
    head: str = ""  # its first lines
    splitting: Splitting = field(default=Splitting("text"))
    is_one_string: bool = False
    is_table: bool = False
    tally: CorpusTally = field(default_factory=CorpusTally)
    separator: str | None = None  # between the symbols of its lines, which tabs have replaced
    log: "EventLog | None" = None  # whose cases are its strings

    @classmethod
    def of_log(cls, log: "EventLog", layout: str) -> "Corpus":
        """Return the corpus whose strings are the cases of a log."""
        return cls(events.list_cases(log), layout, log.part, list(log.notes), log=log)

    def describe(self) -> str:
        """Return how it was read, as in "words, from the text of each JSON record"."""
        tokens = f"symbols between {self.separator!r}" if self.separator else self.splitting.tokens
        return ", from ".join(filter(None, [tokens, self.part]))


@contextmanager
def read_corpus(
    given: CorpusLike, options: CorpusOptions, alphabet: CorpusAlphabet
) -> Iterator[Corpus]:
    """Open a corpus for models of this alphabet. Errors raised inside name its file.

    For models that split text by themselves, its strings are documents, without the blank ones.
    """
    if alphabet.is_text:
        options = options._replace(tokens=None)
    options.check(alphabet.is_text)
    with _open(given, options, alphabet) as corpus:
        if options.field and corpus.layout in (XES_LAYOUT, "counts") and not corpus.is_table:
            raise records.refuse_field(XES.name if corpus.layout == XES_LAYOUT else "a count")
        if corpus.log is None:
            events.refuse_log_options(options.log)
        if alphabet.is_text:
            documents = _read_documents(corpus, corpus.chunks, options.documents)
            corpus.chunks = gather_records(documents, _GROUP_CHARACTERS)
        else:
            corpus.head, corpus.chunks = peek_head(corpus.chunks)
            if corpus.layout in ("table", "counts") and not options.tokens:
                _split_at_separator(corpus, separated.find_separator(corpus.head, alphabet))
            tokens = _choose_tokens(corpus, options.tokens, alphabet)
            corpus.splitting = Splitting.of(tokens, corpus.head, alphabet.words)
        start = list(islice(corpus.chunks, 2))
        corpus.chunks = chain(start, corpus.chunks)
        if corpus.splitting.tokens in samples.SAMPLES:
            corpus.is_one_string = samples.read_promised_count(corpus.head) == 1
        else:
            corpus.is_one_string = sum(map(count_strings, start)) == 1
        if alphabet.is_text and not start:
            raise SeqdivError(
                "the corpus is empty", "give at least one document, or a chat with a reply"
            )
        yield corpus


def _split_at_separator(corpus: Corpus, mark: str | None) -> None:
    """Have the lines of a corpus split at this mark, if there is one."""
    if mark:
        corpus.head, corpus.chunks = peek_head(separated.put_tabs(corpus.chunks, mark))
        corpus.separator = mark


def _choose_tokens(corpus: Corpus, asked: str | None, alphabet: CorpusAlphabet) -> str:
    """Return how to split the strings of a corpus: as the user `asked`, or as its head suggests."""
    if corpus.log:
        return corpus.layout
    if corpus.separator:
        return "tabs"
    has_lines = corpus.layout in ("lines", "items")
    if not has_lines and asked in (*samples.SAMPLES, XES_LAYOUT):
        kind = "an XES log" if asked == XES_LAYOUT else f"a {asked} sample"
        raise SeqdivError(f"these strings are not {kind}", f"leave out {spell_option('tokens')}")
    sample = samples.detect_sample_kind(corpus.head) if has_lines and not asked else None
    # A list such as ["1 1", "1 0"] has the shape of a sample by accident. A real header is no
    # string of the model's, since symbols are numbered below the alphabet's size.
    if sample and corpus.layout == "items" and alphabet.can_spell(corpus.head.partition("\n")[0]):
        sample = None
    return asked or sample or alphabet.choose_tokens(corpus.head)


def _read_documents(corpus: Corpus, chunks: Iterable[Chunk], cut: str | None) -> Iterator[Numbered]:
    """Yield the texts that are not blank, and count the others in the corpus's tally.

    `cut` is the option `documents`. With "lines", even one item of a list may hold several.
    """
    if corpus.layout == "counts":
        raise SeqdivError("documents of text have no counts", "give a list of them")
    documents: Iterable[Numbered] = number_strings(chunks)
    if cut == "whole":
        lines = chain.from_iterable(
            enumerate(chunk.text.split("\n"), chunk.line)  # the last line keeps its end
            if isinstance(chunk, TextBlock)
            else zip(chunk.lines, map("".join, chunk.strings), strict=True)
            for chunk in chunks
        )
        documents = [(1, records.join_whole(lines))]
    for line, text in documents:
        if not isinstance(text, str):
            remedy = f"give text, or name a {spell_option('field')} that holds it"
            raise SeqdivError("this document is a list", remedy, line)
        try:
            text.encode()
        except UnicodeError:
            cause = "this text holds half of a surrogate pair"
            raise SeqdivError(cause, "decode it again", line) from None
        for part in unify_line_ends(text).split("\n") if cut == "lines" else [text]:
            if part.strip():
                yield line, part
            else:
                corpus.tally += CorpusTally(empty=1)


@contextmanager
def _open(given: Any, options: CorpusOptions, alphabet: CorpusAlphabet) -> Iterator[Corpus]:
    """Open a data frame, a mapping of counts, a path, an open file or any other iterable."""
    if hasattr(given, "columns"):
        yield Corpus.of_log(events.read_frame(given, options, alphabet), EVENTS_LAYOUT)
    elif items.has_counts(given):
        yield Corpus(items.list_counted(given, alphabet.words), "counts")
    elif isinstance(given, str | os.PathLike):
        with open_with_sheet(given, options.encoding) as (source, sheet):
            yield _open_source(source, options._replace(sheet=sheet or options.sheet), alphabet)
    elif hasattr(given, "readline"):
        name = getattr(given, "name", None)
        with blame_file(name := name if isinstance(name, str) else None):
            blocks = items.read_file(given, as_written=options.documents == "whole")
            yield _open_decoded(Corpus(blocks, "lines"), get_suffix(name or ""), options, alphabet)
    else:
        yield _open_items(iter(items.find_items(given, alphabet)), options, alphabet)


def _open_source(source: Source, options: CorpusOptions, alphabet: CorpusAlphabet) -> Corpus:
    """Open a file of bytes as a workbook, as Parquet, as an XES log or as lines."""
    if source.is_workbook:
        sheets = read_sheets(source, FileOptions(sheet=options.sheet), text_column.SEPARATORS)
        if log := events.read_worksheets(sheets, options, alphabet):
            return Corpus.of_log(log, EVENTS_LAYOUT)

        def read(fields: Sequence[str | None]) -> list[Iterator[tuple[int, str]]]:
            return [text_column.read_worksheets(sheets, field) for field in fields]

        corpus = _open_table(sheets[0], read, options, alphabet)
        corpus.notes += (note for sheet in sheets for note in sheet.notes)
        return corpus
    if source.signature == PARQUET and not alphabet.is_text:
        return Corpus.of_log(events.read_parquet(source.read_bytes(), options), EVENTS_LAYOUT)
    if _is_xes(source.signature, source.glimpse, options, alphabet):
        log = events.read_xes(source.read_bytes(), options.log, alphabet.words)
        return Corpus.of_log(log, XES_LAYOUT)
    source.signature = None
    blocks = (
        source.read_blocks_as_written() if options.documents == "whole" else source.read_blocks()
    )
    return _open_lines(Corpus(blocks, "lines"), source.suffix, options, alphabet)


def _open_items(given: Iterator[Any], options: CorpusOptions, alphabet: CorpusAlphabet) -> Corpus:
    """Open the items of a program. If the first has a line end, they are the lines of a file."""
    start = list(islice(given, 1))
    first = start[0] if start else None
    as_written = alphabet.is_text and options.documents is None and options.field is None
    every: Iterator[Any] = chain(start, given)
    if alphabet.is_text and options.documents in (None, "jsonl"):
        every = items.pick_chats(every, options.field)
    chunks = items.list_items(every, alphabet.words, options.field, as_written)
    if as_written or isinstance(first, Mapping):
        return Corpus(chunks, "items")
    has_ends = isinstance(first, str) and first.endswith(("\n", "\r"))
    return _open_decoded(Corpus(chunks, "lines" if has_ends else "items"), "", options, alphabet)


def _open_decoded(
    text: Corpus, suffix: str, options: CorpusOptions, alphabet: CorpusAlphabet
) -> Corpus:
    """Open lines that a program has decoded, which may be those of an XES log."""
    head, text.chunks = peek_head(text.chunks)
    signature = detect_signature(head.encode(errors="replace"), "utf-8")
    if text.layout == "items" and signature != XES:
        signature = None
    if _is_xes(signature, head, options, alphabet):
        log = events.read_xes(map(join_lines, text.chunks), options.log, alphabet.words)
        return Corpus.of_log(log, XES_LAYOUT)
    return _open_lines(text, suffix, options, alphabet)


def _is_xes(
    signature: Signature | None, head: str, options: CorpusOptions, alphabet: CorpusAlphabet
) -> bool:
    """Tell whether to read an XES log, and not lines. Refuse any other program's file."""
    if signature and not signature.is_text:
        raise signature.refuse()
    if options.tokens == XES_LAYOUT:
        if not signature and "<" not in head:
            raise SeqdivError(f"this is not {XES.name}", f"leave out {spell_option('tokens')}")
        return True
    if not signature or alphabet.is_text or options.documents or alphabet.can_spell(head):
        return False
    if signature == XES and options.tokens:
        cause = f"this is {XES.name}, whose events are not split"
        raise SeqdivError(cause, f"leave out {spell_option('tokens')}, or {records.advise_lines()}")
    if signature != XES and not options.tokens:
        remedy = f"give an XES log or one string a line, or {records.advise_lines()}"
        raise SeqdivError(f"this is {signature.name}", remedy)
    return signature == XES


def _open_lines(
    text: Corpus, suffix: str, options: CorpusOptions, alphabet: CorpusAlphabet
) -> Corpus:
    """Open lines as the JSON, FASTA, FASTQ, log or table that they hold, or else as lines."""
    if options.documents in ("lines", "whole"):
        return text
    head, text.chunks = peek_head(text.chunks)
    lines, name = number_texts(text.chunks), options.field
    is_json = records.is_json(head, suffix) and (name or not alphabet.can_spell(head))
    if is_json or options.documents == "jsonl":
        by_line = options.documents == "jsonl" or records.is_json_lines(head, suffix)
        strings = records.read_json(lines, name, alphabet, by_line)
        return _open_records(strings, "jsonl" if by_line else "json", options, alphabet)
    if name is None and records.is_fasta(head, suffix) and not alphabet.can_spell(head):
        return _open_residues(records.read_fasta(lines), "fasta", alphabet)
    if name is None and records.FASTQ_START.match(head):
        return _open_residues(records.read_fastq(lines), "fastq", alphabet)
    if log := events.read_text(map(join_lines, text.chunks), head, options, alphabet):
        return Corpus.of_log(log, EVENTS_LAYOUT)
    is_free = not (name or options.tokens or alphabet.is_text)
    mark = separated.find_separator(head, alphabet) if is_free else None
    if not mark and (sample := text_column.sample_table(head, suffix, options, alphabet)):
        return _open_table(
            sample, partial(text_column.read_columns, lines, sample), options, alphabet
        )
    if is_free and options.delimiter in set(head):
        mark = options.delimiter
    _split_at_separator(text, mark)
    return text


def _open_table(
    sample: Sheet, read: tables.ReadColumns, options: CorpusOptions, alphabet: CorpusAlphabet
) -> Corpus:
    """Open the strings of a table, with any counts. Its first rows are the `sample`."""
    chats = tables.read_exchanges(sample, read) if alphabet.is_text and not options.field else None
    if chats is not None:
        return Corpus(gather_records(chats), "table", "the chat of each row of a table")
    heading = None if alphabet.is_text else tables.find_count_heading(sample, options.field)
    strings, *counts = read([options.field, heading] if heading else [options.field])
    corpus = _open_records(strings, "table", options, alphabet)
    if heading is None:
        return corpus
    chunks = tables.gather_counted(number_strings(corpus.chunks), counts[0], corpus.notes)
    part = f"{corpus.part}, as often as {excerpt(heading)} says"
    return Corpus(chunks, "counts", part, corpus.notes, is_table=True)


def _open_residues(
    found: Iterable[tuple[int, str]], layout: str, alphabet: CorpusAlphabet
) -> Corpus:
    """Open biological sequences, in capitals unless the models have small letters."""
    if not any(word.islower() for word in alphabet.words if len(word) == 1):
        found = ((line, text.upper()) for line, text in found)
    return Corpus(gather_records(found), layout, f"the sequences of {layout.upper()}")


def _open_records(
    found: Iterable[Numbered], layout: str, options: CorpusOptions, alphabet: CorpusAlphabet
) -> Corpus:
    """Open the strings of records. Their line ends become spaces, unless the models have those."""
    if not alphabet.is_text and "\n" not in "".join(alphabet.words):
        found = ((n, " ".join(s.splitlines()) if isinstance(s, str) else s) for n, s in found)
    if alphabet.is_text and layout == "table":
        found = ((line, find_chat_in_cell(cell, line)) for line, cell in found)
    part = excerpt(options.field) if options.field else "the text"
    if layout == "table" and text_column.is_column_number(options.field):
        part = f"column {options.field}"
    record = "row of a table" if layout == "table" else "JSON record"
    return Corpus(gather_records(found), layout, f"{part} of each {record}")
