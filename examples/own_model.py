"""Measure a model of your own against the automaton that it was trained on.

This one is a softmax layer that sees the last symbol. A neural network fits in the same way.
"""

from pathlib import Path

import numpy as np

import seqdiv


class LastSymbolSoftmax:
    """It follows `seqdiv.NextSymbolModel`: it has `symbols` and `next_probabilities`."""

    def __init__(self, symbols):
        self.symbols = symbols
        self.logits = np.zeros((len(symbols) + 1, len(symbols) + 1))

    def next_probabilities(self, prefixes):
        weights = np.exp(self.logits[[self._last(prefix) for prefix in prefixes]])
        return weights / weights.sum(axis=1, keepdims=True)  # the last column is the stop

    def fit(self, strings, steps=2000):
        counts = np.zeros_like(self.logits)
        for string in strings:
            for end in range(len(string) + 1):
                counts[self._last(string[:end]), self._last(string[end : end + 1])] += 1
        observed = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        contexts = [(symbol,) for symbol in self.symbols] + [()]
        for _ in range(steps):
            self.logits += observed - self.next_probabilities(contexts)

    def _last(self, prefix):
        return self.symbols.index(prefix[-1]) if prefix else len(self.symbols)


target = seqdiv.load(Path(__file__).with_name("target.pcfg"))
network = LastSymbolSoftmax(target.symbols)
network.fit(seqdiv.sample(target, 500, seed=1))

print(seqdiv.kl(target, network))
print(seqdiv.score([target, network], seqdiv.sample(target, 2000, seed=2)))
