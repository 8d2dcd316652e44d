"""Plain counting, smoothing and optimising, on back-off models in dictionaries."""

import math
from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import minimize

from tests.oracles.ngrams import raw

BEGIN, END = "<s>", "</s>"


def read_arpa(path):
    """{n-gram: (log10 probability, log10 back-off)}, from a file whose fields have tabs between."""
    model = {}
    for line in path.read_text("utf-8").split("\n"):
        if "\t" in line:
            prob, gram, *weight = line.split("\t")
            model[tuple(gram.split(" "))] = float(prob), float(weight[0]) if weight else 0.0
    return model


def words_of(model):
    return [gram[0] for gram in model if len(gram) == 1 and gram != (BEGIN,)]


def _last(history, memory):
    return history[max(len(history) - memory, 0) :]


def expected_counts(automaton, memory):
    """{history: {word: count}} over the strings of an automaton, by solving for the visits."""
    rows = defaultdict(list)
    for state, symbol, target, prob in automaton.rules():
        rows[state].append((END if symbol is None else symbol, target, prob))
    pairs = [(state, _last((BEGIN,), memory)) for state in automaton.initial]
    moves = Counter()
    for i, (state, history) in enumerate(pairs):
        for word, target, prob in rows[state]:
            if word != END:
                onward = target, _last((*history, word), memory)
                if onward not in pairs:
                    pairs.append(onward)
                moves[pairs.index(onward), i] += prob
    matrix, start = np.eye(len(pairs)), np.zeros(len(pairs))
    start[: len(automaton.initial)] = list(automaton.initial.values())
    for place, prob in moves.items():
        matrix[place] -= prob
    counts = defaultdict(Counter)
    for (state, history), visits in zip(pairs, np.linalg.solve(matrix, start), strict=True):
        for word, _, prob in rows[state]:
            counts[history][word] += visits * prob
    return counts


def corpus_counts(sentences, memory):
    counts = defaultdict(Counter)
    for sentence in sentences:
        marked = BEGIN, *sentence, END
        for at in range(1, len(marked)):
            counts[_last(marked[:at], memory)][marked[at]] += 1
    return counts


def bits(counts, model):
    """The cross entropy of the counts, with each context divided by its total."""
    words, total = words_of(model), 0.0
    for history, row in counts.items():
        probs = {word: raw(model, history, word) for word in words}
        whole = sum(probs.values())
        total -= sum(count * math.log2(probs[word] / whole) for word, count in row.items())
    return total


def least_bits(counts):
    """That of the model that may list every history."""
    rows = [(row.values(), sum(row.values())) for row in counts.values()]
    return -sum(count * math.log2(count / total) for row, total in rows for count in row)


def optimised_bits(counts, grams):
    """The least cross entropy that SciPy finds over all the numbers of a model of these n-grams."""
    grams = list(grams)

    def objective(logs):
        return bits(counts, dict(zip(grams, logs.reshape(-1, 2).tolist(), strict=True)))

    start = np.zeros(2 * len(grams))
    options = {"ftol": 1e-13, "gtol": 1e-9, "maxfun": 100_000}
    return minimize(objective, start, bounds=[(-14, 14)] * len(start), options=options).fun


def kneser_ney(sentences, order):
    """A function from a history and a word to its probability, and the discounts of each order."""
    plain = Counter()
    for sentence in sentences:
        marked = BEGIN, *sentence, END
        for k in range(1, order + 1):
            plain.update(marked[at : at + k] for at in range(len(marked) - k + 1))
    del plain[(BEGIN,)]
    preceded = Counter(gram[1:] for gram in plain)
    adjusted = {
        gram: count if len(gram) == order or gram[0] == BEGIN else preceded[gram]
        for gram, count in plain.items()
    }
    discounts = [
        _discounts([a for gram, a in adjusted.items() if len(gram) == k])
        for k in range(1, order + 1)
    ]
    vocabulary = {gram[0] for gram in plain if len(gram) == 1} | {"<unk>"}
    rows = defaultdict(dict)
    for gram, a in adjusted.items():
        rows[gram[:-1]][gram[-1]] = a, discounts[len(gram) - 1][min(a, 3) - 1]

    def probability(history, word):
        history = _last(history, order - 1)
        lower = probability(history[1:], word) if history else 1 / len(vocabulary)
        if history not in rows:
            return lower
        total, taken = map(sum, zip(*rows[history].values(), strict=True))
        a, discount = rows[history].get(word, (0, 0))
        return (a - discount + taken * lower) / total

    return probability, discounts


def _discounts(adjusted):
    t = Counter(adjusted)
    if t[1] and t[2] and t[3]:
        y = t[1] / (t[1] + 2 * t[2])
        found = tuple(j - (j + 1) * y * t[j + 1] / t[j] for j in (1, 2, 3))
        if min(found) > 1e-12:
            return found
    return 0.5, 1.0, 1.5


def zipf_sentences(rng, count, words=60, mean_length=6):
    chances = 1 / np.arange(1, words + 1) ** 1.3
    lengths = rng.geometric(1 / (mean_length + 1), count) - 1
    return [[f"w{w}" for w in rng.choice(words, n, p=chances / chances.sum())] for n in lengths]
