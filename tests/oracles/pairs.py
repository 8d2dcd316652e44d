"""Random pair HMMs, and their probabilities by listing every alignment."""

import math

import numpy as np

from seqdiv import PairHMM
from seqdiv.models.pair_hmm.model import Training
from seqdiv.models.pair_hmm.parts import (
    NO_BIGRAMS,
    BigramExtras,
    BigramNullModel,
    CharacterSet,
    EditModel,
    assign_states,
)
from seqdiv.models.pair_hmm.whole_names import SpellingWeights


def random_edits(rng, shape, context=False, end=0.2, unseen=1e-3):
    transitions = np.column_stack([rng.dirichlet([4, 1, 1], 3) * (1 - end), [end] * 3])
    emissions = rng.exponential(size=shape) ** 3 + 1e-6
    emissions[1] *= unseen
    emissions[:, 1] *= unseen
    states = assign_states(shape)
    emissions /= np.bincount(states, emissions.ravel())[states].reshape(shape)
    if not context:
        return EditModel(transitions, emissions)
    known = [a * shape[1] + b for a in range(shape[0]) for b in range(shape[1]) if 1 not in (a, b)]
    keys = np.array([e * emissions.size + f for e in known for f in known if rng.random() < 0.3])
    return EditModel(
        transitions, emissions, BigramExtras(keys, rng.uniform(0.01, 1, len(keys)) / len(known))
    )


def random_model(rng, source="ab", target="xyz", context=False, **options):
    alphabets = CharacterSet(source), CharacterSet(target)
    shape = alphabets[0].size, alphabets[1].size
    backgrounds = tuple(BigramNullModel(rng.dirichlet([5] * size), NO_BIGRAMS) for size in shape)
    classic = random_edits(rng, shape, **options)
    contextual = random_edits(rng, shape, True, **options) if context else None
    return PairHMM(
        *alphabets,
        classic,
        contextual,
        backgrounds,
        NO_BIGRAMS,
        SpellingWeights(scale=1.0),
        Training(0, 0, True, ()),
    )


def step(model, previous, edit):
    """The probability of one edit after another, each a pair of codes."""
    width, listed = model.emissions.shape[1], dict(zip(*model.bigrams, strict=True))
    state = {(True, True): 0, (True, False): 1, (False, True): 2, (False, False): 3}
    was, now = state[previous[0] > 0, previous[1] > 0] % 3, state[edit[0] > 0, edit[1] > 0]
    row = (previous[0] * width + previous[1]) * model.emissions.size
    left = 1 - math.fsum(x for key, x in listed.items() if row <= key < row + model.emissions.size)
    return left * model.transitions[was, now] * model.emissions[edit] + listed.get(
        row + edit[0] * width + edit[1], 0
    )


def alignments(model, s, t, previous=(0, 0)):
    """Each alignment of two lists of codes: its edits, with the end, and its probability."""
    if not s and not t:
        yield [(0, 0)], step(model, previous, (0, 0))
    for i, j in (1, 1), (1, 0), (0, 1):
        if i <= len(s) and j <= len(t):
            edit = s[0] if i else 0, t[0] if j else 0
            prob = step(model, previous, edit)
            for rest, onward in alignments(model, s[i:], t[j:], edit):
                yield [edit, *rest], prob * onward


def log_prob_by_diagonals(model, s, t, combine=np.logaddexp):
    """The three-state recursion in logarithms, for strings too long to enumerate."""
    moves, emits = np.log(model.transitions), np.log(model.emissions)
    s, t = np.append(0, s).astype(int), np.append(0, t).astype(int)
    cells = np.full((len(s) + 1, len(t) + 1, 3), -np.inf)  # index -1 is outside the lattice
    cells[0, 0, 0] = 0
    for d in range(1, len(s) + len(t) - 1):
        i = np.arange(max(0, d - len(t) + 1), min(d, len(s) - 1) + 1)
        for state, (di, dj) in enumerate([(1, 1), (1, 0), (0, 1)]):
            before = combine.reduce(cells[i - di, d - i - dj] + moves[:, state], axis=1)
            cells[i, d - i, state] = before + emits[s[i] * di, t[d - i] * dj]
    return combine.reduce(cells[len(s) - 1, len(t) - 1] + moves[:, 3])


def cipher_pairs(rng, count):
    """Made-up names and their spellings in a second script, with a digraph and a silent letter."""
    spelled = dict(zip("bdklmnprstvz", "бдклмнпрствз", strict=True)) | {
        "sh": "ш",
        "x": "кс",
        "th": "т",
    }
    consonants, vowels = list(spelled), dict(zip("aeiou", "аеиоу", strict=True))
    pairs = {}
    while len(pairs) < count:
        parts = [
            p
            for _ in range(rng.integers(2, 5))
            for p in (rng.choice(consonants), rng.choice(list(vowels)))
        ]
        pairs["".join(parts)] = "".join((spelled | vowels)[part] for part in parts)
    return list(pairs.items())
