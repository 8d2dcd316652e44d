"""The one way from an open corpus to a score, a divergence or a fit.

`map_corpus` splits each chunk into symbols, hands it to the caller's function on the workers, shows
the progress, and checks at the end that the corpus was whole and fitted the models. A caller writes
only that function, and the sum of its results:

    with read_corpus(given, options, alphabet) as corpus:
        parsers = make_parsers(corpus, alphabet, models)
        with map_corpus(corpus, function, "Scoring", parsers, workers) as results:
            total = sum(results)
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar, cast

from seqdiv.api.chain_parser import ChainParser
from seqdiv.errors import SeqdivError, excerpt, spell_option
from seqdiv.io.corpus.alphabet import CorpusAlphabet
from seqdiv.io.corpus.chunks import Chunk, ListedStrings, count_strings
from seqdiv.io.corpus.reader import Corpus
from seqdiv.io.corpus.samples import SAMPLES, read_promised_count
from seqdiv.io.corpus.splitting import ChunkParser, CorpusTally, ParsedChunk
from seqdiv.io.source import TextBlock
from seqdiv.models.protocols import Model
from seqdiv.runtime import progress
from seqdiv.runtime.parallel import Workers, map_chunks

_Result = TypeVar("_Result")


class CorpusPiece(NamedTuple):
    """Some consecutive strings of a corpus, as the function of `map_corpus` gets them."""

    chunk: Chunk
    parsed: Sequence[ParsedChunk] = ()  # by each parser, if there are any
    advance: progress.Advance = (
        progress.ignore_progress
    )  # without parsers, it takes the tokens done

    def list_documents(self) -> tuple[list[int], list[str]]:
        """Return the line and the text of each document, in a corpus that is read as plain text."""
        assert isinstance(self.chunk, ListedStrings)
        return list(self.chunk.lines), cast(list[str], self.chunk.strings)

    def quote(self, row: int) -> tuple[int, str]:
        """Return the line of one of the parsed strings, and its text as a report shows it."""
        chunk, line = self.chunk, int(self.parsed[0].lines[row])
        if isinstance(chunk, TextBlock):
            return line, chunk.text.split("\n")[line - chunk.line]
        string = chunk.strings[row]
        if chunk.names is None:
            return line, string if isinstance(string, str) else " ".join(string)
        gap = ", " if any(" " in symbol for symbol in string) else " "
        return line, f"trace {chunk.names[row]}: {gap.join(string) or '(empty)'}"


def make_parsers(
    corpus: Corpus, alphabet: CorpusAlphabet, models: Sequence[Model]
) -> list[ChunkParser]:
    """Return a parser for each model. Models share one if their spaces, starts and ends agree."""
    needs = [
        (alphabet.choose_spacing(corpus.head, model.spacing), model.chain_marks) for model in models
    ]
    parsers = {
        (spacing, marks): ChunkParser(alphabet, corpus.splitting, spacing)
        if marks is None
        else ChainParser(alphabet, corpus.splitting, spacing, marks)
        for spacing, marks in set(needs)
    }
    return [parsers[need] for need in needs]


@contextmanager
def map_corpus(
    corpus: Corpus,
    function: Callable[[CorpusPiece], _Result],
    label: str,
    parsers: Sequence[ChunkParser] = (),
    workers: Workers = 1,
    max_strings: int | None = None,
    max_length: int | None = None,
) -> Iterator[Iterator[_Result]]:
    """Give the result of `function` on each piece of a corpus, in order, to a `with` block.

    Once the block has used them all, the corpus has its tally and its notes.

    Args:
        label: names the work in the display of progress.
        parsers: split each piece into symbols. Without any, the function splits the text itself,
            in this thread, and reports its own progress.
        max_strings: the most strings in a piece.
        max_length: about the most characters in a piece, or symbols of strings that came split.
    """
    chunks = (part for chunk in corpus.chunks for part in _cut(chunk, max_strings, max_length))
    with progress.track(label) as advance:
        if parsers:
            done = map_chunks(_parse_and_apply, (function, parsers), chunks, workers)
            yield _add_tallies(corpus, done, advance)
        else:
            yield (function(CorpusPiece(chunk, advance=advance)) for chunk in chunks)
    if parsers:
        _check_tally(corpus, parsers[0].alphabet)
        corpus.notes += corpus.tally.list_notes()


def _cut(chunk: Chunk, max_strings: int | None, max_length: int | None) -> Iterator[Chunk]:
    """Yield consecutive parts of a chunk, which keep the line number of each string."""
    if max_strings is None and max_length is None:
        yield chunk
        return
    count = count_strings(chunk)
    size = max_strings or count
    if max_length is not None:
        length = len(chunk.text) if isinstance(chunk, TextBlock) else sum(map(len, chunk.strings))
        size = min(size, max(1, count * max_length // (length + count)))
    if isinstance(chunk, ListedStrings):
        for k in range(0, count, size):
            yield ListedStrings._make(None if c is None else c[k : k + size] for c in chunk)
    else:
        lines = chunk.text.split("\n")[:-1]
        for k in range(0, count, size):
            yield TextBlock(chunk.line + k, "\n".join([*lines[k : k + size], ""]))


def _parse_and_apply(
    shared: tuple[Callable[[CorpusPiece], _Result], Sequence[ChunkParser]], chunk: Chunk
) -> tuple[_Result, CorpusTally, int]:
    """Return the function's result on a chunk, its tally, and how many strings it lists."""
    function, parsers = shared
    by_parser = {parser: parser.parse(chunk) for parser in set(parsers)}
    parsed = [by_parser[parser] for parser in parsers]
    return function(CorpusPiece(chunk, parsed)), parsed[0].tally, len(parsed[0].lines)


def _add_tallies(
    corpus: Corpus, done: Iterable[tuple[_Result, CorpusTally, int]], advance: progress.Advance
) -> Iterator[_Result]:
    """Yield each result, after adding its chunk to the corpus's tally and to the progress."""
    for result, tally, strings in done:
        corpus.tally += tally
        advance(strings)
        yield result


def _check_tally(corpus: Corpus, alphabet: CorpusAlphabet) -> None:
    """Refuse a corpus that proved to be cut short, or to be mostly of other symbols."""
    tokens, tally = corpus.splitting.tokens, corpus.tally
    if tokens in SAMPLES and (promised := read_promised_count(corpus.head)) != tally.strings:
        raise SeqdivError(
            f"the sample promises {promised:,} strings but holds {tally.strings:,}",
            f"get it again if it is truncated, or give {spell_option('tokens', 'words')} if it is "
            "not a sample file",
            1,
        )
    if 2 * tally.unknown > tally.symbols:
        other_way = f"split its lines another way with {spell_option('tokens')}"
        if corpus.log:
            other_way = f"name another column with {spell_option('activity')}"
        examples = ", ".join(map(excerpt, alphabet.list_examples())) or "none"
        raise SeqdivError(
            f"read as {tokens}, {tally.unknown / tally.symbols:.0%} of the corpus's symbols "
            "are unknown to every model",
            f"give a corpus of the models' symbols (such as {examples}), or {other_way}",
        )
