"""Training a pair HMM from pairs of names.

A tenth of the pairs is held out to choose the smoothing, to stop the context model and to
fit the weights of matching. Training then goes on with all of them.
"""

import math
from dataclasses import replace
from itertools import compress
from typing import Literal

import numpy as np

from seqdiv.errors import SeqdivError, blaming, counted, warn
from seqdiv.io.names import Pairs
from seqdiv.io.source import PathLike
from seqdiv.models.pair_hmm.model import PairHMM, Training
from seqdiv.models.pair_hmm.parts import NO_BIGRAMS, Alphabet, Background, Bigrams, check_edits
from seqdiv.models.pair_hmm.whole_names import Memory
from seqdiv.names import em, evidence, fitting
from seqdiv.names.comparison import UNMET_INITIAL, Comparison
from seqdiv.names.em import Fit, Sample
from seqdiv.names.given import PairsLike, as_pair_model, as_pairs
from seqdiv.names.lattice import check_pairs
from seqdiv.names.material import Material, Split, TokenPairs
from seqdiv.names.remembering import linked_tokens, memory_of
from seqdiv.runtime import progress
from seqdiv.runtime.arrays import Floats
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
    iterations: int = 100,
    workers: Workers = None,
) -> PairHMM:
    """Train on pairs of names, which may be full names in any order. The result is repeatable.

    "classic" is Nabende's three-state model, and "context" conditions each edit on the one before.
    `noisy` allows that many pairs are wrong. Reaching the cap on `iterations` raises a warning.
    """
    if kind not in ("context", "classic") or iterations < 1:
        raise SeqdivError("give the kind 'context' or 'classic', and at least 1 iteration")
    table = as_pairs(pairs)
    if table.counts is not None and table.counts.max() > 1:
        warn("training takes each pair once, whatever its count; repeat a pair to weight it")
    with blaming(table.file):
        check_pairs(table.sources, table.targets, table.lines)
        material = Material.of(zip(table.sources, table.targets, strict=True))
        if material.names:
            rough = _rough_model(material, iterations, workers)
            material = replace(material, links=linked_tokens(rough, material.names))
        model = _trained(material, kind == "context", noisy, iterations, workers)
    if noisy:
        odds, share = _name_odds(model, table), 0.5
        for _ in range(50):
            share = float(np.clip(_chances(odds, share).mean(), 1e-6, 1 - 1e-6))
        model = replace(model, training=replace(model.training, true_share=share))
    for note in model.notes:
        warn(note)
    return model


def true_chances(model: PairHMM | PathLike, pairs: PairsLike) -> Floats:
    """Each pair's chance of being a true one, given the share that `noisy` training found."""
    trained = as_pair_model(model)
    return _chances(_name_odds(trained, as_pairs(pairs)), trained.training.true_share or 0.5)


def _chances(odds: Floats, share: float) -> Floats:
    chances: Floats = np.exp(-np.logaddexp(0, math.log((1 - share) / share) - odds))
    return chances


def _name_odds(model: PairHMM, table: Pairs) -> Floats:
    """The log-odds of each pair by its letters, since a model remembers some wrong pairs too."""
    comparison = Comparison.of(replace(model, memory=Memory()), table.sources, table.targets)
    batches = np.array_split(
        np.arange(len(table.lines)), 1 + len(table.lines) // comparison.pairs_per_batch
    )
    found = [evidence.of_pairs(comparison, batch, batch)[1].match for batch in batches]
    return evidence.log_odds(np.concatenate(found), model.calibration)


def _rough_model(material: Material, iterations: int, workers: Workers) -> PairHMM:
    """A first model, by which to pair the tokens of full names."""
    single = material.singles
    mixed = single[:: 1 + len(single) // (2 * _ENOUGH_SINGLE + 4 * len(material.names))]
    if len(single) < _ENOUGH_SINGLE:
        mixed = single + material.cross_pairs()
    sample, alphabets = _encoded(mixed[:: 1 + len(mixed) // _MOST_CROSS_PAIRS], noisy=True)
    return _assembled(sample, alphabets, _classic(sample, None, iterations, workers), None)


def _encoded(tokens: TokenPairs, noisy: bool) -> tuple[Sample, tuple[Alphabet, Alphabet]]:
    sources, targets = (list(side) for side in zip(*tokens, strict=True))
    source, target = Alphabet.of(sources), Alphabet.of(targets)
    check_edits(shape := (source.size, target.size))
    sample = Sample(source.encode(sources), target.encode(targets), shape)
    return _against_unrelated(sample, False) if noisy else sample, (source, target)


def _backgrounds(sample: Sample, bigrams: bool) -> tuple[Background, Background]:
    return em.background(sample.sources, sample.shape[0], bigrams), em.background(
        sample.targets, sample.shape[1], bigrams
    )


def _against_unrelated(sample: Sample, bigrams: bool) -> Sample:
    source, target = _backgrounds(sample, bigrams)
    return replace(
        sample, unrelated=source.log_probs(sample.sources) + target.log_probs(sample.targets)
    )


def _classic(sample: Sample, start: Fit | None, iterations: int, workers: Workers) -> Fit:
    start = start or replace(
        em.first_guess(sample), true_share=1.0 if sample.unrelated is None else 0.5
    )
    return em.baum_welch(sample, start, iterations, workers)


def _trained(
    material: Material, with_context: bool, noisy: bool, iterations: int, workers: Workers
) -> PairHMM:
    split = material.split()
    held = len(split.held_tokens)
    sample, alphabets = _encoded(split.held_tokens + split.kept_tokens, noisy or with_context)
    sample = replace(sample, trust=0.0 if noisy else _TRUST)
    contextual = _against_unrelated(sample, True) if with_context else sample
    classic = context = first = held_out = None
    discount, steps, settled = _DEFAULT_DISCOUNT, 0, True
    if held:
        part = sample.part(held, len(sample))
        classic = _classic(part, None, iterations, workers)
        if with_context:
            parts = contextual.part(held, len(sample)), contextual.part(0, held)
            context, discount = _selected(*parts, classic, iterations, workers)
        steps = sum(len(fit.objective) for fit in (classic, context) if fit)
        settled = context is None or context.converged
        held_part = replace(contextual.part(0, held), trust=0.0 if noisy else 1.0)
        held_out = -float(em.log_likelihoods(held_part, context or classic).mean()) / math.log(2)
        first = _calibrated(_assembled(part, alphabets, classic, context), split, noisy, workers)

    classic = _classic(sample, classic, iterations, workers)
    if with_context:
        context = context or classic
        for _ in range(_LAST_STEPS):
            counts, share = em.bigram_counts(contextual, context, workers)
            context = Fit(em.context_model(counts, discount, contextual), share)
    model = _assembled(sample, alphabets, classic, context)
    if first is not None:
        model = replace(model, calibration=first.calibration, spellings=first.spellings)
        model = replace(model, likeness=first.likeness, fitted_weights=first.fitted_weights)
    training = replace(
        model.training,
        iterations=steps + len(classic.objective) + _LAST_STEPS * with_context,
        converged=settled and classic.converged,
        discount=discount if with_context else None,
        held_out_cross_entropy=held_out,
        fitted_names=len(split.held_names) if first else 0,
    )
    memory = memory_of(model, material.every_link(), material.full_names, noisy)
    return replace(model, memory=memory, training=training, notes=_notes(training, iterations))


def _notes(training: Training, iterations: int) -> tuple[str, ...]:
    notes = []
    if not training.converged:
        cap = counted(iterations, "iteration")
        notes.append(f"training reached the cap of {cap} before it converged; raise --iterations")
    if training.held_out_cross_entropy is None:
        notes.append(
            "there were too few pairs to hold any out, so probabilities are not calibrated"
        )
    return tuple(notes)


def _selected(
    sample: Sample, held: Sample, fit: Fit, iterations: int, workers: Workers
) -> tuple[Fit, float]:
    """Train the context model while held-out pairs gain, at each step with the best discount."""
    gains: list[float] = []
    best = _DISCOUNTS.index(_DEFAULT_DISCOUNT)
    with progress.task("Training") as advance:
        while len(gains) < iterations:
            counts, share = em.bigram_counts(sample, fit, workers)
            near = range(max(best - 1, 0), min(best + 2, len(_DISCOUNTS)))
            fits = {k: Fit(em.context_model(counts, _DISCOUNTS[k], sample), share) for k in near}
            scores = {k: float(em.log_likelihoods(held, fit).mean()) for k, fit in fits.items()}
            best = max(scores, key=scores.__getitem__)
            gains.append(scores[best])
            converged = len(gains) > 2 and gains[-1] - gains[-3] < 10 * em.TOLERANCE
            fit = replace(fits[best], objective=tuple(gains), converged=converged)
            advance(1)
            if converged:
                break
    return fit, _DISCOUNTS[best]


def _assembled(
    sample: Sample, alphabets: tuple[Alphabet, Alphabet], classic: Fit, context: Fit | None
) -> PairHMM:
    training = Training(len(sample), len(classic.objective), classic.converged, classic.objective)
    backgrounds = _backgrounds(sample, context is not None)
    return PairHMM(
        *alphabets,
        classic.model,
        context.model if context else None,
        backgrounds,
        _initials(sample),
        fitting.DEFAULT_CALIBRATION,
        training,
    )


def _initials(sample: Sample) -> Bigrams:
    """How much more often than by chance two letters begin the two tokens of a pair."""
    both = (sample.sources.lengths > 0) & (sample.targets.lengths > 0)
    if not both.any():
        return NO_BIGRAMS
    a, b = (side.events[side.first[:-1][both]] for side in (sample.sources, sample.targets))
    keys, counts = em.summed(Bigrams(a * np.int64(sample.shape[1]) + b, np.ones(len(a))))
    by_chance = (
        np.bincount(a)[keys // sample.shape[1]] * np.bincount(b)[keys % sample.shape[1]] / len(a)
    )
    return Bigrams(keys, np.log(np.maximum(counts / (by_chance + 0.5), UNMET_INITIAL)))


def _calibrated(model: PairHMM, split: Split, noisy: bool, workers: Workers) -> PairHMM:
    """A model that has not seen what is held out, with its weights fitted on that."""

    def believed(pairs: TokenPairs) -> TokenPairs:
        if not noisy:
            return pairs
        return list(compress(pairs, true_chances(model, pairs) > 0.5))

    others = [target for _, target in split.kept_singles]
    asked = believed(list(dict(split.held_singles).items()))
    model = fitting.fitted_to_tokens(model, asked, others, workers)
    if not split.held_names:
        return model
    model = replace(model, memory=memory_of(model, split.kept_links, split.kept_names, noisy))
    others = [target for _, target in split.kept_names]
    return fitting.fitted_to_names(model, believed(split.held_names), others, workers)
