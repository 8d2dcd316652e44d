"""Corpus cross entropy of pairs, by the Forward and the Viterbi algorithm."""

import unicodedata
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Unpack

import numpy as np

from seqdiv.errors import SeqdivError, blame_file
from seqdiv.io.output import open_table_output
from seqdiv.io.overlap import check_outputs
from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.parts import UNSEEN, normalize_text
from seqdiv.pair.hmm import lattice
from seqdiv.pair.inputs import PairOptions, PairsLike, as_pair_model, as_pairs
from seqdiv.pair.linkage.choice import note_if_strange
from seqdiv.pair.linkage.comparison import Comparer
from seqdiv.pair.text.files import NamePairs
from seqdiv.results.corpus import CorpusScore
from seqdiv.results.summary import Scored, summarize
from seqdiv.results.units import Base, find_unit
from seqdiv.runtime import progress
from seqdiv.runtime.arrays import expand_row_indices
from seqdiv.runtime.parallel import Workers, map_chunks

_NAMES = "forward", "viterbi"
_SIDES = "sources", "targets"
_CHUNK_PAIRS = 2000
#: The scripts are judged by about this many pairs, and the layout by so many of the first.
_SAMPLED, _HEAD = 1000, 200


def score(
    model: PairHMM | PathLike,
    pairs: PairsLike,
    *,
    base: Base = 2,
    each: PathLike | None = None,
    workers: Workers = None,
    **reading: Unpack[PairOptions],
) -> CorpusScore:
    """Return the cross entropy of a corpus of pairs under a pair model.

    Each pair is scored as two whole strings, by all its alignments ("forward") and by the best one
    ("viterbi"). A corpus that comes aligned, as `j e _` against `д ж е`, is also scored per aligned
    character.

    Args:
        model: a pair model, its path, or a ready model such as "en-ru".
        pairs: the path of a table of two columns, a DataFrame, or (source, target) tuples.
        base: 2 for bits, "e" for nats, or 10 for hartleys.
        each: a table to write, with the log-probabilities of every pair.
        workers: a number of threads or a Dask client; by default, a thread for each core.
        **reading: how to read a file of pairs; see `PairOptions`.

    Returns a `CorpusScore` with the figures of "forward" and of "viterbi".

    Example:
        >>> import seqdiv
        >>> result = seqdiv.pair.score("en-ru", [("Chekhov", "Чехов"), ("Curie", "Кюри")])
        >>> [each.name for each in result.models]
        ['forward', 'viterbi']
    """
    check_outputs([each], [model, pairs])
    trained, table, unseen = as_pair_model(model), as_pairs(pairs, reading), 0
    with blame_file(table.file):
        aligned = _is_aligned(table)
        lattice.check_pairs(table.sources, table.targets, table.lines)
    notes = _note_strange_sides(trained, table)

    def score_chunks() -> Iterator[Scored]:
        nonlocal unseen
        chunks = (
            table.part(lo, lo + _CHUNK_PAIRS) for lo in range(0, len(table.lines), _CHUNK_PAIRS)
        )
        shared = trained, lattice.EditWeights.of(trained.edits), aligned
        with progress.track("Scoring", len(table.lines)) as advance:
            for chunk, count in map_chunks(_score_chunk, shared, chunks, workers):
                unseen += count
                advance(len(chunk.lines))
                yield chunk

    with open_table_output(each) if each is not None else nullcontext() as write:
        if write:
            write([["line", "source", "target", *_NAMES]])
        result = summarize(_NAMES, score_chunks(), find_unit(base), write)
    is_empty = [not (s and t) for s, t in zip(table.sources, table.targets, strict=True)]
    empty = sum(is_empty) if table.counts is None else int(table.counts[is_empty].sum())
    return replace(
        result,
        tokens="aligned" if aligned else "pairs",
        unseen_characters=unseen,
        inputs=(f"{trained.name or 'model'}: {trained.describe()}", *table.inputs),
        empty_strings=empty,
        notes=(*trained.list_notes(), *table.notes, *notes, *result.notes),
    )


def _note_strange_sides(model: PairHMM, table: NamePairs) -> list[str]:
    """Return a note for each side of the pairs that is not in the model's script for that side."""
    notes: list[str] = []
    for side, names in enumerate((table.sources, table.targets)):
        sampled = normalize_text(" ".join(names[:: 1 + len(names) // _SAMPLED])).replace("_", " ")
        note_if_strange(Comparer(model), side, "".join(sampled.split()), _SIDES[side], notes)
    return notes


def _is_aligned(table: NamePairs) -> bool:
    """Tell whether the corpus comes aligned: as single characters with spaces between them.

    Most of the first rows decide. If it does, refuse any row whose two sides differ in length.
    """

    def is_spaced(text: str) -> bool:
        tokens = unicodedata.normalize("NFC", text).split()
        return len(tokens) > 1 and (
            "_" in tokens or 2 * sum(len(t) == 1 for t in tokens) > len(tokens)
        )

    head = list(zip(table.sources[:_HEAD], table.targets[:_HEAD], strict=True))
    long = [pair for pair in head if min(map(len, pair)) > 1]
    if not 2 * sum(is_spaced(s) or is_spaced(t) for s, t in long) > len(long):
        return False
    for line, source, target in zip(table.lines, table.sources, table.targets, strict=True):
        if len(source.split()) != len(target.split()):
            raise SeqdivError(
                "the corpus is aligned, but these two sides differ in length",
                "write _ for each gap",
                line,
            )
    return True


def _score_chunk(
    shared: tuple[PairHMM, lattice.EditWeights, bool], chunk: NamePairs
) -> tuple[Scored, int]:
    """Return each pair's Forward and Viterbi log-probability, and the count of unseen characters.

    `shared` holds the model, its weights for the lattice, and whether the corpus comes aligned.
    """
    model, weights, aligned = shared
    sides, extra, unseen = [], np.zeros(len(chunk.lines)), np.zeros(len(chunk.lines), np.int64)
    for alphabet, names in (model.source, chunk.sources), (model.target, chunk.targets):
        whole = (
            ["".join(t for t in name.split() if t != "_") for name in names] if aligned else names
        )
        codes = alphabet.encode(list(map(normalize_text, whole)))
        sides.append(codes)
        counts = np.bincount(
            expand_row_indices(codes.first)[codes.events == UNSEEN], minlength=len(names)
        )
        extra, unseen = extra + counts * alphabet.unseen_cost, unseen + counts
    log_probs = np.array(
        [
            lattice.score_pairs(weights, sides[0], sides[1], viterbi) - extra
            for viterbi in (False, True)
        ]
    )
    events = sides[0].lengths + sides[1].lengths + 1
    columns = np.array([len(name.split()) for name in chunk.sources]) if aligned else None
    scored = Scored(
        lines=np.array(chunk.lines),
        events=events,
        log_probs=log_probs,
        first_impossible=[None, None],
        labels=[chunk.sources, chunk.targets],
        aligned=columns,
        counts=chunk.counts,
    )
    return scored, scored.sum_over_strings(unseen)
