"""Matching a list of queries against a list of candidates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar, Unpack, get_args

import numpy as np

from seqdiv.errors import SeqdivError, spell_option
from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.pair.arrays import stack_tables, take_rows
from seqdiv.pair.inputs import ListOptions, as_name_list, as_pair_model, as_strings
from seqdiv.pair.linkage import calibration, choice
from seqdiv.pair.linkage.blocking import RIVALS
from seqdiv.pair.linkage.choice import Choice
from seqdiv.pair.linkage.comparison import TokenComparison
from seqdiv.pair.linkage.matrices import WholeScores, log_odds_matrix
from seqdiv.pair.linkage.rows import Grounds, Match, Matches, Table, explained
from seqdiv.pair.linkage.screening import Hits, Screened, Screening, ranks
from seqdiv.pair.linkage.search import Index
from seqdiv.pair.text.tokens import has_tokens
from seqdiv.results.units import Base, find_unit
from seqdiv.runtime import progress
from seqdiv.runtime.arrays import Bools, Ints, Singles, compute_offsets
from seqdiv.runtime.parallel import Workers, map_chunks

By = Literal["log-odds", "forward", "viterbi", "viterbi-log-odds"]
_Shared = TypeVar("_Shared")
_Result = TypeVar("_Result")
#: Queries in one chunk share the work on their common prefixes, so chunks are as large as they can
#: be while there are several, and none takes long.
_QUERIES_PER_CHUNK, _PAIRS_PER_CHUNK, _FEWEST_PER_CHUNK = 1250, 1 << 27, 32
_SCORES_PER_CHUNK = 1 << 23
#: In a matching of one to one, some query may have to stay unmatched whatever the prior says.
_SUREST_PRIOR = 1 - 1e-9
#: In such a matching, a match must be likelier than none.
_EVEN_CHANCE = 0.5


class MatchSettings(NamedTuple):
    """The options of `match`."""

    top: int = 1
    by: By = "log-odds"
    prior: float = 0.5
    min_probability: float = 0.0
    one_to_one: bool = False
    base: Base = 2
    workers: Workers = None


def match(
    model: PairHMM | PathLike,
    queries: Iterable[str] | PathLike,
    candidates: Iterable[str] | PathLike,
    *,
    top: int = 1,
    by: By = "log-odds",
    prior: float = 0.5,
    min_probability: float = 0.0,
    one_to_one: bool = False,
    query_column: object = None,
    candidate_column: object = None,
    base: Base = 2,
    workers: Workers = None,
    **reading: Unpack[ListOptions],
) -> Matches:
    """Find the best candidates for each query, with the probability that each is its match.

    Args:
        model: a pair model, its path, a ready model such as "en-ru", or "auto" to choose by script.
        queries: the names to look for: strings, a DataFrame, or the path of a list or a table.
        candidates: the names to look among, in any of those forms.
        top: how many candidates to give for each query.
        by: what to rank by. Only "log-odds" pairs the tokens of full names. "forward",
            "viterbi" and "viterbi-log-odds" score whole strings.
        prior: the share of queries that is expected to have a match.
        min_probability: leave out less likely candidates. A query's best candidate stays if only
            its rivals hold it under this, as the aliases of one person do.
        one_to_one: give no candidate to two queries.
        query_column: the column of `queries` that holds the names, or a list of columns to join.
        candidate_column: the same for `candidates`.
        base: 2 for log-odds and scores in bits, "e" for nats, or 10 for hartleys.
        workers: a number of threads or a Dask client; by default, a thread for each core.
        **reading: how to read the files; see `ListOptions`.

    Returns a list of `Match` rows, query by query and best first. Every query has a row, whose
    `candidate` is None if it got none. The list's `to_frame()` gives a DataFrame that carries along
    the other columns of both tables.

    Example:
        >>> import seqdiv
        >>> [best] = seqdiv.pair.match("en-ru", ["Tchaikovsky"], ["Чехов", "Чайковский"])
        >>> best.candidate, best.probability > 0.9
        ('Чайковский', True)
    """
    trained = None if choice.is_auto(model) else as_pair_model(model)
    ours, theirs = (trained.source.characters, trained.target.characters) if trained else ("", "")
    asked = as_name_list(queries, query_column, "query", reading, ours)
    listed = as_name_list(candidates, candidate_column, "candidate", reading, theirs)
    settings = MatchSettings(
        top=top,
        by=by,
        prior=prior,
        min_probability=min_probability,
        one_to_one=one_to_one,
        base=base,
        workers=workers,
    )
    table = Table(with_score=by != "log-odds", queries=asked.others, candidates=listed.others)
    notes = [*(trained.list_notes() if trained else ()), *asked.notes, *listed.notes]
    rows = list(generate_matches(trained or model, asked.names, listed.names, settings, notes))
    return Matches(rows, table, asked.inputs + listed.inputs, tuple(notes))


def generate_matches(
    model: PairHMM | PathLike,
    queries: Sequence[str],
    candidates: Sequence[str],
    settings: MatchSettings,
    notes: list[str] | None = None,
) -> Iterator[Match]:
    """Yield the rows of `match`. Its notes are added to `notes` before the first row comes."""
    _check_settings(model, candidates, settings)
    if settings.by == "log-odds":
        choices = choice.chosen(model, queries, candidates, notes=notes)
    else:
        choices = [choice.only_choice(model, queries, candidates, notes)]
    if settings.min_probability and not all(each.model.is_calibrated for each in choices):
        raise SeqdivError(
            "the model was trained on too few pairs to give probabilities",
            f"leave out {spell_option('min_probability')}, or train on 200 different names or more",
        )
    prior = min(settings.prior, _SUREST_PRIOR) if settings.one_to_one else settings.prior
    screening = prepare_screening(choices, queries, candidates, settings.by, prior)
    if settings.one_to_one:
        chunks = _screen_one_to_one(screening, queries, settings)
    else:
        listed = sum(len(part.choice.candidates) for part in screening.parts)
        top = max(1, min(settings.top, listed, len(candidates)))
        chunks = screen_queries(screening, len(queries), top, settings.workers)
    done = 0
    for chunk in chunks:
        for row in _build_rows(screening, chunk, queries, candidates, settings):
            yield from _build_unmatched_rows(queries, done, row.query_index)
            yield row
            done = row.query_index + 1
    yield from _build_unmatched_rows(queries, done, len(queries))


def prepare_screening(
    choices: list[Choice],
    queries: Sequence[str],
    candidates: Sequence[str],
    by: By = "log-odds",
    prior: float = 0.5,
) -> Screening:
    """Return the search structures for matching the two lists under the chosen models.

    A candidate without tokens is neither compared nor counted.
    """
    is_name = np.fromiter(map(has_tokens, candidates), bool, len(candidates))
    named = [
        each._replace(candidates=each.candidates[is_name[each.candidates]]) for each in choices
    ]
    screening = Screening.of(
        [c for c in named if len(c.candidates)], queries, candidates, by, prior
    )
    return replace(screening, candidates=max(1, screening.candidates - int((~is_name).sum())))


def screen_queries(
    screening: Screening, queries: int, top: int, workers: Workers, with_copies: bool = True
) -> Iterator[Screened]:
    """Yield the `top` candidates of every query, a chunk of queries at a time and in order.

    `queries` is their number. Without `with_copies`, a name that is listed several times is one
    candidate.
    """
    size = min(_QUERIES_PER_CHUNK, queries // 4, _PAIRS_PER_CHUNK // (screening.candidates * top))
    for part in screening.parts:
        size = min(size, part.index.comparison.pairs_per_batch // max(top, RIVALS))
    work = partial(_screen_chunk, top=top, with_copies=with_copies)
    return _map_over_queries(work, screening, queries, max(size, _FEWEST_PER_CHUNK), workers)


def cdist(
    model: PairHMM | PathLike,
    queries: Iterable[str],
    candidates: Iterable[str],
    *,
    by: By = "log-odds",
    base: Base = 2,
    workers: Workers = None,
) -> Singles:
    """Return the `score` of `match` for every query (rows) and every candidate (columns).

    Only single tokens under a classic model run at the speed of the vector kernel.

    Args:
        model: a pair model, its path, or a ready model such as "en-ru". It cannot be "auto".
        queries: the names of the rows.
        candidates: the names of the columns.
        by: the score, as in `match`. The higher it is, the more alike the names are.
        base: 2 for scores in bits, "e" for nats, or 10 for hartleys.
        workers: a number of threads or a Dask client; by default, a thread for each core.

    Example:
        >>> import seqdiv
        >>> scores = seqdiv.pair.cdist("en-ru", ["Curie", "Chekhov"], ["Чехов", "Кюри", "Манн"])
        >>> scores.shape, scores.dtype.name, scores.argmax(axis=1).tolist()
        ((2, 3), 'float32', [1, 0])
    """
    asked, listed = as_strings(queries, "queries"), as_strings(candidates, "candidates")
    if choice.is_auto(model):
        raise SeqdivError("the scores of different models cannot be compared", "name one model")
    _check_settings(model, listed, MatchSettings(by=by))
    trained = choice.only_choice(model, asked, listed).model
    size = max(1, min(_QUERIES_PER_CHUNK, _SCORES_PER_CHUNK // len(listed)))
    if by == "log-odds":
        index = Index.of(TokenComparison.of(trained, asked, listed))
        parts = _map_over_queries(log_odds_matrix, index, len(asked), size, workers)
    else:
        whole = WholeScores.of(trained, asked, listed, by)
        parts = _map_over_queries(WholeScores.matrix, whole, len(asked), size, workers)
    matrix = np.empty((len(asked), len(listed)), np.float32)
    for lo, part in zip(range(0, len(asked), size), parts, strict=True):
        np.multiply(part, find_unit(base).per_nat, out=matrix[lo : lo + size])
    return matrix


def _check_settings(
    model: PairHMM | PathLike, candidates: Sequence[str], settings: MatchSettings
) -> None:
    """Refuse settings that are out of range or contradict each other, and an empty list."""
    if settings.top < 1 or not 0 < settings.prior <= 1 or not 0 <= settings.min_probability <= 1:
        raise SeqdivError(
            "an option is out of its range",
            "give a top of 1 or more, a prior above 0, and probabilities of at most 1",
        )
    if settings.by not in get_args(By):
        raise SeqdivError(
            f"cannot rank by {settings.by!r}", f"give one of {', '.join(get_args(By))}"
        )
    if settings.by != "log-odds" and (choice.is_auto(model) or settings.one_to_one):
        raise SeqdivError(
            f"auto and {spell_option('one_to_one', True)} compare probabilities",
            f"leave out {spell_option('by')}",
        )
    if settings.one_to_one and settings.top > 1:
        raise SeqdivError(
            f"{spell_option('one_to_one', True)} gives each query one candidate",
            f"leave out {spell_option('top')}",
        )
    if not candidates:
        raise SeqdivError("there are no candidates", "give at least one")


def _map_over_queries(
    function: Callable[[_Shared, Ints], _Result],
    shared: _Shared,
    queries: int,
    size: int,
    workers: Workers,
) -> Iterator[_Result]:
    """Yield function(shared, indices) for each run of `size` of the `queries`, showing progress."""
    chunks = (np.arange(lo, min(lo + size, queries)) for lo in range(0, queries, size))
    with progress.track("Matching", queries) as advance:
        for result in map_chunks(function, shared, chunks, workers):
            yield result
            advance(size)


def _screen_chunk(screening: Screening, chunk: Ints, top: int, with_copies: bool) -> Screened:
    """Return the `top` candidates of the consecutive queries whose indices are in `chunk`."""
    return screening.screened(int(chunk[0]), int(chunk[-1]) + 1, top, with_copies)


def _screen_one_to_one(
    screening: Screening, queries: Sequence[str], settings: MatchSettings
) -> Iterator[Screened]:
    """Yield the chunks of hits of the likeliest matching in which no candidate serves two queries.

    The matching is chosen among each query's best few candidates that are likelier than none.
    """
    from seqdiv.pair.linkage import one_to_one

    has_name, chunks = np.fromiter(map(has_tokens, queries), bool), []
    for chunk in screen_queries(
        screening, len(queries), RIVALS, settings.workers, with_copies=False
    ):
        hits, least = chunk.hits, settings.min_probability
        is_likely = (hits.advantage > 0) & (hits.probability >= least)
        is_likely |= _is_best_but_for_rivals(screening, hits, max(least, _EVEN_CHANCE))
        chunks.append(chunk.only(is_likely & has_name[chunk.hits.query]))
    if not chunks:
        return
    offers = stack_tables([chunk.hits for chunk in chunks])
    taken, copy = one_to_one.assigned(offers.query, offers.alike, offers.copies, offers.advantage)
    hits = take_rows(offers, taken)
    hits = hits._replace(candidate=screening.copy_of(hits, copy))
    first = np.searchsorted(taken, compute_offsets([len(chunk.hits.query) for chunk in chunks]))
    for chunk, lo, hi in zip(chunks, first, first[1:], strict=False):
        yield chunk._replace(hits=take_rows(hits, np.arange(lo, hi)))


def _is_best_but_for_rivals(screening: Screening, hits: Hits, least: float) -> Bools:
    """Tell for each hit whether it is its query's best, and would be likely without its rivals.

    It must have a probability of `least` or more as the query's only hit. The chance that some
    candidate matches must be as high, so that rivals which are namesakes still count against it.
    """
    each = np.arange(len(hits.query))
    without_rivals = calibration.totals(
        each, hits.match, hits.namesake, len(each), screening.candidates, screening.prior
    )
    chance = np.minimum(np.exp(hits.match - without_rivals.everything), hits.any_match)
    is_best: Bools = (ranks(hits) == 0) & (chance >= least)
    return is_best


def _build_rows(
    screening: Screening,
    chunk: Screened,
    queries: Sequence[str],
    candidates: Sequence[str],
    settings: MatchSettings,
) -> Iterator[Match]:
    """Yield a `Match`, in the user's units, for each hit that is likely enough to show."""
    hits, per_nat = chunk.hits, find_unit(settings.base).per_nat
    scores = hits.log_odds if settings.by == "log-odds" else hits.score
    figures = np.column_stack(
        [hits.log_odds * per_nat, hits.probability, scores * per_nat, hits.any_match]
    )
    places = hits.query, ranks(hits) + 1, hits.candidate, hits.alike, hits.copies, hits.part
    kept = hits.probability >= settings.min_probability
    if settings.by == "log-odds":  # by any other score, the first need not be the likeliest
        kept |= _is_best_but_for_rivals(screening, hits, settings.min_probability)
    rows = np.column_stack([*places, hits.pairing])[kept].tolist(), figures[kept].tolist()
    is_calibrated = all(part.model.is_calibrated for part in screening.parts)
    for (i, rank, j, alike, copies, part, place), numbers in zip(*rows, strict=True):
        odds, chance, score, any_match = numbers
        if not is_calibrated:
            chance = any_match = None
        if has_tokens(queries[i]):
            row = Match(
                query=queries[i],
                rank=rank,
                candidate=candidates[j],
                log_odds=odds,
                probability=chance,
                score=score,
                query_index=i,
                candidate_index=j,
            )
            grounds = Grounds((queries[i], candidates[alike]), chunk.pairings[part], place, per_nat)
            yield explained(row, screening.parts[part].model.name, copies, any_match, grounds)


def _build_unmatched_rows(queries: Sequence[str], lo: int, hi: int) -> Iterator[Match]:
    """Yield a row without a candidate for each of queries[lo:hi]."""
    for i in range(lo, hi):
        yield Match(
            query=queries[i],
            rank=1,
            candidate=None,
            log_odds=None,
            probability=None,
            score=None,
            query_index=i,
            candidate_index=None,
        )
