"""The likeliest alignment of two names, with its costs and its places in the names as typed."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from seqdiv.errors import SeqdivError
from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM
from seqdiv.models.pair_hmm.parts import END, UNSEEN, X, Y
from seqdiv.pair.hmm import lattice
from seqdiv.pair.inputs import as_strings
from seqdiv.pair.linkage.choice import as_model_or_auto
from seqdiv.pair.linkage.comparison import Comparer
from seqdiv.pair.linkage.pairs import choose_for_pairs, weigh_pairs
from seqdiv.pair.linkage.review import Reviews, Span
from seqdiv.pair.linkage.weights import load_weights
from seqdiv.pair.text import tokens
from seqdiv.pair.text.dictionary import load_dictionary
from seqdiv.pair.text.folding import romanize
from seqdiv.results.alignment import Alignment, Edit
from seqdiv.results.units import Base, find_unit


def align(model: PairHMM | PathLike, source: str, target: str, *, base: Base = 2) -> Alignment:
    """Pair the tokens of two names as `match` does, and align each pair's letters by Viterbi.

    Args:
        model: a pair model, its path, a ready model such as "en-ru", or "auto" to choose by script.
        source: a name in the model's first script.
        target: a name in its second script.
        base: 2 for costs and log-odds in bits, "e" for nats, or 10 for hartleys.

    Returns an `Alignment` with the paired `tokens`, the `steps` that edit one into the other, their
    total `cost`, and the `log_odds` that the two names are one person's.

    Example:
        >>> import seqdiv
        >>> alignment = seqdiv.pair.align("en-ru", "Anton", "Антон")
        >>> [step.source + step.target for step in alignment.steps]
        ['AА', 'nн', 'tт', 'oо', 'nн', '']
    """
    unit = find_unit(base)
    as_strings((source, target), "names")  # which refuses anything but strings
    if not (tokens.has_tokens(source) and tokens.has_tokens(target)):
        raise SeqdivError("a name has no letters", "give two names")
    given = as_model_or_auto(model)
    [(choice, first)] = choose_for_pairs(given, [source], [target])
    [evidence] = weigh_pairs(choice.comparer, [source], [target], load_dictionary())
    reviews = Reviews.of(evidence, load_weights(), first)
    reviewed = reviews.list_tokens(0, (source, target), unit.per_nat)
    steps = [
        step
        for k, own in enumerate(reviewed)
        if own.pair.log_odds is not None
        for step in _align_tokens(choice.comparer, (source, target), own.spans, k, unit.per_nat)
    ]
    return Alignment(
        source=source,
        target=target,
        unit=unit.name,
        cost=sum(step.cost for step in steps),
        log_odds=float(evidence.scores.log_odds[0]) * unit.per_nat,
        tokens=tuple(own.pair for own in reviewed),
        steps=tuple(steps),
        inputs=(choice.describe(),),
    )


class _Letter(NamedTuple):
    """A character that the model reads, what is shown for it, and its place in the name."""

    read: str
    shown: str
    place: int


def _list_letters(comparer: Comparer, side: int, name: str, spans: list[Span]) -> list[_Letter]:
    """Return the characters that one side of the model reads in these spans of a name."""
    name = tokens.clean_name(name)
    places = [at for span in spans for at in tokens.locate_letters(name, *span)]
    normal = tokens.normalize_spelling("".join(name[at] for at in places))
    normals = [tokens.normalize_spelling(name[at]) for at in places]
    if comparer.spell_tokens(side, [normal]) == [normal]:
        both = zip(places, normals, strict=True)
        return [_Letter(c, c if len(own) > 1 else name[at], at) for at, own in both for c in own]
    # A letter belongs to the character with which the romanisation first grows to hold it.
    ends = list(accumulate((len(romanize(prefix)) for prefix in accumulate(normals)), max))
    spelled = romanize("".join(normals))
    return [_Letter(c, c, places[bisect_right(ends, k)]) for k, c in enumerate(spelled)]


def _align_tokens(
    comparer: Comparer,
    names: tuple[str, str],
    token_spans: tuple[list[Span], list[Span]],
    pair: int,
    per_nat: float,
) -> list[Edit]:
    """Return the Viterbi edits of one pair of tokens, with their spans in the names as typed.

    `token_spans` says where the two tokens stand in the two `names`. `pair` is the index that the
    edits record, and `per_nat` converts their costs from nats.
    """
    alphabets = comparer.model.source, comparer.model.target
    letters = [_list_letters(comparer, side, names[side], token_spans[side]) for side in (0, 1)]
    codes = [
        alphabets[side].encode(["".join(own.read for own in letters[side])]) for side in (0, 1)
    ]
    done, edits = [0, 0], []
    for state, log_prob in lattice.find_best_path(comparer.weights, *codes):
        shown, spans = [], []
        for side, silent in enumerate((Y, X)):
            k, own = done[side], letters[side]
            if state in (silent, END):
                at = own[k].place if k < len(own) else own[-1].place + 1 if own else 0
                shown.append("")
                spans.append((at, at))
                continue
            shown.append(own[k].shown)
            spans.append((own[k].place, own[k].place + 1))
            if codes[side].events[k] == UNSEEN:
                log_prob -= alphabets[side].unseen_cost
            done[side] += 1
        name, cost = ("M", "X", "Y", "End")[state], -float(log_prob) * per_nat
        edits.append(
            Edit(
                state=name,
                source=shown[0],
                target=shown[1],
                cost=cost,
                source_span=spans[0],
                target_span=spans[1],
                token_pair=pair,
            )
        )
    return edits
