"""Training a pair HMM from pairs of names.

A tenth of the pairs is held out to choose the smoothing, to stop the context model and to
fit the weights of matching. Training then goes on with all of them.
"""

import math
from dataclasses import replace
from itertools import compress
from typing import Literal, NamedTuple, Unpack

import numpy as np

from seqdiv import limits
from seqdiv.errors import SeqdivError, blame_file, quantify, spell_option, warn
from seqdiv.models.pair_hmm.model import PairHMM, Training
from seqdiv.models.pair_hmm.parts import (
    NO_BIGRAMS,
    BigramExtras,
    BigramNullModel,
    CharacterSet,
    check_edits,
)
from seqdiv.models.pair_hmm.whole_names import SpellingWeights
from seqdiv.pair.hmm.lattice import check_pairs
from seqdiv.pair.inputs import PairOptions, PairsLike, as_pairs
from seqdiv.pair.linkage.comparison import UNMET_INITIAL
from seqdiv.pair.text.files import NamePairs
from seqdiv.pair.training import baum_welch
from seqdiv.pair.training.baum_welch import EditFit, EncodedPairs
from seqdiv.pair.training.known_tokens import build_memory, link_tokens
from seqdiv.pair.training.match_weights import fit_spelling_weights
from seqdiv.pair.training.training_set import HeldOutSplit, TokenPairs, TrainingSet
from seqdiv.pair.training.wrong_pairs import (
    compute_name_odds,
    estimate_true_share,
    true_chances,
)
from seqdiv.runtime import progress
from seqdiv.runtime.parallel import Workers

_DISCOUNTS, _DEFAULT_DISCOUNT = (0.25, 0.4, 0.6, 0.8, 1.1, 1.5, 2.2, 4.0), 0.8
#: The context model takes this many steps on all the pairs.
_LAST_STEPS = 3
#: Even clean lists hold translations and nicknames. Without `noisy`, the context model gives a pair
#: that looks unrelated this much weight, which keeps such pairs from blurring it.
_TRUST = 0.05
#: The model that pairs the tokens of full names trains on single tokens if there are enough.
_ENOUGH_SINGLE, _MOST_CROSS_PAIRS = 1_000, 40_000


def train(
    pairs: PairsLike,
    *,
    kind: Literal["context", "classic"] = "context",
    noisy: bool = False,
    iterations: int | None = None,
    workers: Workers = None,
    **reading: Unpack[PairOptions],
) -> PairHMM:
    """Train a pair HMM on pairs of names, and return it. The result is repeatable.

    With fewer than about 200 different names none can be held out. The model is then not
    calibrated, and its matches have no probability.

    Args:
        pairs: the path of a table of two columns, a DataFrame, or (source, target) tuples. They
            may be full names, with their tokens in any order. A pair that is given with a count
            weighs as if it were listed so often.
        kind: "classic" is Nabende's three-state model, and "context" conditions each edit on
            the one before.
        noisy: allow that many pairs are wrong, and estimate the share that is true.
        iterations: the most steps of each stage; by default, each runs until it converges.
        workers: a number of threads or a Dask client; by default, a thread for each core.
        **reading: how to read a file of pairs; see `PairOptions`.

    Example:
        >>> import itertools, seqdiv
        >>> words = ["".join(w) for w in itertools.product("bdkmt", "aiou", "lnrs", "aiou")]
        >>> cyrillic = str.maketrans("bdkmtlnrsaiou", "бдкмтлнрсаиоу")
        >>> model = seqdiv.pair.train([(w, w.translate(cyrillic)) for w in words], kind="classic")
        >>> seqdiv.pair.match(model, ["Marat"], ["Тимур", "Марат"])[0].candidate
        'Марат'
    """
    if kind not in ("context", "classic") or (iterations is not None and iterations < 1):
        raise SeqdivError(
            "the kind or the cap on iterations cannot be used",
            "give the kind 'context' or 'classic', and at least 1 iteration",
        )
    table = as_pairs(pairs, reading)
    with blame_file(table.file):
        check_pairs(table.sources, table.targets, table.lines)
        table = _repeat_by_counts(table)
        training_set = TrainingSet.of(zip(table.sources, table.targets, strict=True))
        if training_set.names:
            rough = _train_rough_model(training_set, iterations, workers)
            training_set = replace(training_set, links=link_tokens(rough, training_set.names))
        model = _train_model(training_set, kind == "context", noisy, iterations, workers)
    if noisy:
        share = estimate_true_share(compute_name_odds(model, table))
        model = replace(model, training=replace(model.training, true_share=share))
    for note in model.notes:
        warn(note)
    return model


def _repeat_by_counts(table: NamePairs) -> NamePairs:
    """Return the table with each pair listed as often as its count says."""
    if table.counts is None:
        return table
    limits.check(
        int(table.counts.sum()),
        limits.TRAINING_PAIRS,
        "pairs to train on, by their counts",
        "divide the counts by a common factor",
    )
    rows = np.repeat(np.arange(len(table.counts)), table.counts).tolist()
    return table._replace(
        lines=[table.lines[i] for i in rows],
        sources=[table.sources[i] for i in rows],
        targets=[table.targets[i] for i in rows],
        counts=None,
    )


def _train_rough_model(
    training_set: TrainingSet, iterations: int | None, workers: Workers
) -> PairHMM:
    """Return a first three-state model, good enough to pair the tokens of full names.

    It learns from single tokens if there are enough. Otherwise it also takes each token of a name
    with each of its partner's, as noisy pairs.
    """
    single = training_set.singles
    mixed = single[:: 1 + len(single) // (2 * _ENOUGH_SINGLE + 4 * len(training_set.names))]
    if len(single) < _ENOUGH_SINGLE:
        mixed = single + training_set.pair_all_tokens()
    sample, alphabets = _encode_pairs(mixed[:: 1 + len(mixed) // _MOST_CROSS_PAIRS], noisy=True)
    return _assemble_model(
        sample, alphabets, _train_classic(sample, None, iterations, workers), None
    )


def _encode_pairs(
    tokens: TokenPairs, noisy: bool
) -> tuple[EncodedPairs, tuple[CharacterSet, CharacterSet]]:
    """Return the pairs as codes, and their two alphabets. With `noisy`, add a null model."""
    sources, targets = (list(side) for side in zip(*tokens, strict=True))
    source, target = CharacterSet.of(sources), CharacterSet.of(targets)
    shape = source.size, target.size
    check_edits(shape)
    sample = EncodedPairs(source.encode(sources), target.encode(targets), shape)
    return _add_null_model(sample, bigrams=False) if noisy else sample, (source, target)


def _fit_null_models(
    sample: EncodedPairs, bigrams: bool
) -> tuple[BigramNullModel, BigramNullModel]:
    """Return the null models of the sources and the targets, of unigrams or of `bigrams`."""
    source = baum_welch.fit_null_model(sample.sources, sample.shape[0], bigrams)
    return source, baum_welch.fit_null_model(sample.targets, sample.shape[1], bigrams)


def _add_null_model(sample: EncodedPairs, bigrams: bool) -> EncodedPairs:
    """Return the pairs with the log-probability of each as two unrelated strings."""
    source, target = _fit_null_models(sample, bigrams)
    return replace(
        sample, null_log_probs=source.log_probs(sample.sources) + target.log_probs(sample.targets)
    )


def _train_classic(
    sample: EncodedPairs, start: EditFit | None, iterations: int | None, workers: Workers
) -> EditFit:
    """Train the three-state model by Baum-Welch, from `start` or else from a first guess."""
    start = start or replace(
        baum_welch.make_first_guess(sample),
        true_share=1.0 if sample.null_log_probs is None else 0.5,
    )
    return baum_welch.run_baum_welch(sample, start, iterations, workers)


class _HeldOutRun(NamedTuple):
    """What training without the held-out pairs found. The defaults stand if none were held out."""

    classic: EditFit | None = None
    context: EditFit | None = None
    discount: float = _DEFAULT_DISCOUNT
    calibrated: PairHMM | None = None
    held_out_cross_entropy: float | None = None  # in bits a pair

    @property
    def steps(self) -> int:
        """The number of training steps that the run took, of both models together."""
        return sum(len(fit.objective) for fit in (self.classic, self.context) if fit)

    @property
    def has_converged(self) -> bool:
        """Whether the context model converged, if there is one."""
        return self.context is None or self.context.converged

    def apply_weights(self, model: PairHMM) -> PairHMM:
        """Return `model` with the weights of matching that this run fitted, if it fitted any."""
        if self.calibrated is None:
            return model
        return replace(model, spelling_weights=self.calibrated.spelling_weights)


class _TrainingTokens(NamedTuple):
    """Every pair of tokens, the held-out ones first, as each kind of model takes them."""

    classic: EncodedPairs
    context: EncodedPairs | None
    alphabets: tuple[CharacterSet, CharacterSet]

    @classmethod
    def of(cls, split: HeldOutSplit, with_context: bool, noisy: bool) -> "_TrainingTokens":
        """Encode the tokens for the three-state model and, if asked, for the context model."""
        sample, alphabets = _encode_pairs(
            split.held_tokens + split.kept_tokens, noisy or with_context
        )
        sample = replace(sample, trust=0.0 if noisy else _TRUST)
        return cls(
            sample, _add_null_model(sample, bigrams=True) if with_context else None, alphabets
        )


def _train_model(
    training_set: TrainingSet,
    with_context: bool,
    noisy: bool,
    iterations: int | None,
    workers: Workers,
) -> PairHMM:
    """Return the finished model: make the held-out run, then go on from it with all the pairs."""
    split = training_set.split()
    tokens = _TrainingTokens.of(split, with_context, noisy)
    run = _run_with_held_out(tokens, split, noisy, iterations, workers)
    classic, context = _train_classic(tokens.classic, run.classic, iterations, workers), None
    if tokens.context is not None:
        context = run.context or classic
        for _ in range(_LAST_STEPS):
            counts, share = baum_welch.count_edit_bigrams(tokens.context, context, workers)
            context = EditFit(
                baum_welch.fit_context_model(counts, run.discount, tokens.context), share
            )
    model = run.apply_weights(_assemble_model(tokens.classic, tokens.alphabets, classic, context))
    training = replace(
        model.training,
        iterations=run.steps + len(classic.objective) + (_LAST_STEPS if with_context else 0),
        converged=run.has_converged and classic.converged,
        discount=run.discount if with_context else None,
        held_out_cross_entropy=run.held_out_cross_entropy,
    )
    memory = build_memory(model, training_set.list_links(), training_set.full_names, noisy)
    return replace(
        model, memory=memory, training=training, notes=_list_warnings(training, iterations)
    )


def _run_with_held_out(
    tokens: _TrainingTokens,
    split: HeldOutSplit,
    noisy: bool,
    iterations: int | None,
    workers: Workers,
) -> _HeldOutRun:
    """Train on the kept pairs, and choose the discount and the match weights on the others."""
    held, count = len(split.held_tokens), len(tokens.classic)
    if not held:
        return _HeldOutRun()
    kept, judged = tokens.classic.part(held, count), tokens.classic.part(0, held)
    classic, context, discount = (
        _train_classic(kept, None, iterations, workers),
        None,
        _DEFAULT_DISCOUNT,
    )
    if tokens.context is not None:
        judged, rest = tokens.context.part(0, held), tokens.context.part(held, count)
        context, discount = _train_context(rest, judged, classic, iterations, workers)
    judged = replace(judged, trust=0.0 if noisy else 1.0)
    bits = -float(baum_welch.compute_log_likelihoods(judged, context or classic).mean()) / math.log(
        2
    )
    model = _calibrate(
        _assemble_model(kept, tokens.alphabets, classic, context), split, noisy, workers
    )
    return _HeldOutRun(
        classic=classic,
        context=context,
        discount=discount,
        calibrated=model,
        held_out_cross_entropy=bits,
    )


def _list_warnings(training: Training, iterations: int | None) -> tuple[str, ...]:
    """Return what to tell the user if training hit the cap on `iterations`, or held nothing out."""
    notes = []
    if iterations is not None and not training.converged:
        cap = quantify(iterations, "iteration")
        notes.append(
            f"training reached the cap of {cap} before it converged; "
            f"raise {spell_option('iterations')}, or leave it out"
        )
    if training.held_out_cross_entropy is None:
        notes.append(
            "there were too few pairs to hold any out, so the model is not calibrated, and its "
            "matches have no probability"
        )
    return tuple(notes)


def _train_context(
    sample: EncodedPairs, held: EncodedPairs, fit: EditFit, iterations: int | None, workers: Workers
) -> tuple[EditFit, float]:
    """Train the context model from `fit` for as long as the `held`-out pairs become likelier.

    Each step tries the last discount and its two neighbours, and keeps the best on the held-out
    pairs. Return the model and its discount.
    """
    gains: list[float] = []
    best = _DISCOUNTS.index(_DEFAULT_DISCOUNT)
    with progress.track("Training") as advance:
        while iterations is None or len(gains) < iterations:
            counts, share = baum_welch.count_edit_bigrams(sample, fit, workers)
            near = range(max(best - 1, 0), min(best + 2, len(_DISCOUNTS)))
            fits = {
                k: EditFit(baum_welch.fit_context_model(counts, _DISCOUNTS[k], sample), share)
                for k in near
            }
            scores = {
                k: float(baum_welch.compute_log_likelihoods(held, fit).mean())
                for k, fit in fits.items()
            }
            best = max(scores, key=scores.__getitem__)
            gains.append(scores[best])
            converged = len(gains) > 2 and gains[-1] - gains[-3] < 10 * baum_welch.TOLERANCE
            fit = replace(fits[best], objective=tuple(gains), converged=converged)
            advance(1)
            if converged:
                break
    return fit, _DISCOUNTS[best]


def _assemble_model(
    sample: EncodedPairs,
    alphabets: tuple[CharacterSet, CharacterSet],
    classic: EditFit,
    context: EditFit | None,
) -> PairHMM:
    """Return a `PairHMM` of these edit models, with null models and initials fitted to `sample`.

    It has the default calibration, and remembers no tokens yet.
    """
    training = Training(
        pairs=len(sample),
        iterations=len(classic.objective),
        converged=classic.converged,
        objective=classic.objective,
    )
    return PairHMM(
        source=alphabets[0],
        target=alphabets[1],
        classic=classic.model,
        context=context.model if context else None,
        backgrounds=_fit_null_models(sample, bigrams=context is not None),
        initials=_fit_initials(sample),
        spelling_weights=SpellingWeights(),
        training=training,
    )


def _fit_initials(sample: EncodedPairs) -> BigramExtras:
    """Return the log of how much more often than by chance two letters begin a pair's tokens."""
    both = (sample.sources.lengths > 0) & (sample.targets.lengths > 0)
    if not both.any():
        return NO_BIGRAMS
    a, b = (side.events[side.first[:-1][both]] for side in (sample.sources, sample.targets))
    keys, counts = baum_welch.merge_repeats(
        BigramExtras(a * np.int64(sample.shape[1]) + b, np.ones(len(a)))
    )
    by_chance = (
        np.bincount(a)[keys // sample.shape[1]] * np.bincount(b)[keys % sample.shape[1]] / len(a)
    )
    return BigramExtras(keys, np.log(np.maximum(counts / (by_chance + 0.5), UNMET_INITIAL)))


def _calibrate(model: PairHMM, split: HeldOutSplit, noisy: bool, workers: Workers) -> PairHMM:
    """Return the model with its weights of matching fitted on the held-out part of `split`.

    The model must not have been trained on that part. With `noisy`, only the pairs that it takes to
    be true are used.
    """
    held = list(dict(split.held_singles).items())
    if noisy and held:
        held = list(compress(held, true_chances(model, held) > 0.5))
    return fit_spelling_weights(model, held, [target for _, target in split.kept_singles], workers)
