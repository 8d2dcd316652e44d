"""A set of n-grams in flat arrays, closed under prefix and suffix.

Node 0 is the empty n-gram. The others follow by length, then by parent, then by last word, so the
children of a node are consecutive. Every word of the vocabulary is a unigram.
"""

from dataclasses import dataclass

import numpy as np

from seqdiv.runtime.arrays import Bools, Floats, Ints, row_of
from seqdiv.runtime.jit import kernel, prefetch
from seqdiv.runtime.parallel import map_chunks, together
from seqdiv.solver.graph import ahead

_ROWS_PER_CHUNK = 1 << 16
#: So many searches go on together. What they have read should stay in the cache.
_SEARCHES = 1 << 11


@dataclass(frozen=True)
class Trie:
    levels: Ints  # the n-grams of length k are the nodes from levels[k] up to levels[k + 1]
    first: Ints  # the children of context s are the nodes from first[s] + 1 to first[s + 1]
    word: Ints  # the last word of node i + 1
    suffix: Ints  # each node without its oldest word

    @property
    def order(self) -> int:
        return len(self.levels) - 2

    @property
    def size(self) -> int:
        return len(self.suffix)

    @property
    def contexts(self) -> int:
        """The nodes shorter than the order come first, and are this many."""
        return len(self.first) - 1

    @property
    def shadow(self) -> Ints:
        """For the arc into each node but the first, the arc into its suffix, counted from 1."""
        return self.suffix[1:]

    def level(self, length: int) -> slice:
        return slice(int(self.levels[length]), int(self.levels[length + 1]))

    def parents(self, length: int) -> Ints:
        """Each n-gram of this length without its last word."""
        above = self.level(length - 1)
        return row_of(self.first[above.start : above.stop + 1]) + np.int32(above.start)

    def words(self, length: int) -> Ints:
        """The last word of each n-gram of this length."""
        return self.word[self.levels[length] - 1 : self.levels[length + 1] - 1]

    def ngrams(self, length: int) -> Ints:
        """A row of words for each n-gram of this length."""
        if length == 0:
            return np.empty((1, 0), np.int32)
        prefixes = self.ngrams(length - 1)[self.parents(length) - self.levels[length - 1]]
        return np.column_stack([prefixes, self.words(length)])

    def spelling(self, node: int) -> list[int]:
        words = []
        while node:
            words.append(int(self.word[node - 1]))
            node = int(np.searchsorted(self.first, node - 1, side="right")) - 1
        return words[::-1]

    def children(self, nodes: Ints, words: Ints) -> Ints:
        """The child of each node by each word; -1 where there is none, or the node is -1."""
        found, words = nodes.astype(np.int32), np.ascontiguousarray(words, np.int32)
        work = np.empty((3, _SEARCHES), np.uint32)
        for start in range(0, len(found), _SEARCHES):
            batch = slice(start, start + _SEARCHES)
            _descend(self.first, self.word, found[batch], words[batch], work)
        return found

    def locate(self, other: "Trie", renamed: Ints) -> Ints:
        """The node here of each node of `other`, whose word w is renamed[w] here; or -1."""
        found = np.full(other.size, -1, np.int32)
        found[0] = 0
        for k in range(1, min(self.order, other.order) + 1):
            found[other.level(k)] = self.children(found[other.parents(k)], renamed[other.words(k)])
        return found

    def kept(self, nodes: Bools) -> "Trie":
        """These nodes, which include the unigrams and are closed under prefix and suffix."""
        before = np.zeros(self.size + 1, np.int32)  # the new number of each node that is kept
        np.cumsum(nodes, out=before[1:])
        rows = np.append(self.first[:-1][nodes[: self.contexts]], self.first[-1])
        suffix = before[self.suffix[nodes]]
        suffix[0] = -1
        first, levels = before[rows + 1].astype(np.int64) - 1, before[self.levels].astype(np.int64)
        return Trie(levels, first, self.word[nodes[1:]], suffix)

    def truncated(self, order: int) -> "Trie":
        """The n-grams of at most this many words."""
        levels = self.levels[: order + 2]
        contexts, size = levels[-2:]
        return Trie(levels, self.first[: contexts + 1], self.word[: size - 1], self.suffix[:size])

    def extended(self, first: Ints, word: Ints, suffix: Ints) -> "Trie":
        """With one more level. `first` has a row for each of the longest n-grams so far."""
        return Trie(
            np.append(self.levels, self.size + first[-1]),
            np.append(self.first, self.first[-1] + first[1:]),
            np.append(self.word, word),
            np.append(self.suffix, suffix),
        )


def unigrams(vocabulary: int) -> Trie:
    levels, first = np.array([0, 1, vocabulary + 1]), np.array([0, vocabulary])
    suffix = np.append(-1, np.zeros(vocabulary)).astype(np.int32)
    return Trie(levels, first, np.arange(vocabulary, dtype=np.int32), suffix)


def trie_of(vocabulary: int, ngrams: list[Ints]) -> tuple[Trie, list[Ints]]:
    """The closure of the n-grams (rows of words, one array a length), and the node of each row."""
    rows, nodes = list(ngrams), [ngrams[0][:, 0] + 1]
    trie = unigrams(vocabulary)
    while (k := trie.order) < len(rows):
        parent, suffix = _links(trie, rows[k])
        if suffix.min(initial=0) < 0:
            lacking = rows[k][suffix < 0]
            rows[k - 1] = np.vstack([rows[k - 1], lacking[:, :-1], lacking[:, 1:]])
            trie = trie.truncated(k - 1)
        else:
            trie, placed = _with_level(trie, parent, rows[k][:, k], suffix)
            nodes[k:] = [placed[: len(ngrams[k])]]
    return trie, nodes


def _links(trie: Trie, ngrams: Ints) -> tuple[Ints, Ints]:
    """The parent and the suffix of each n-gram. The suffix is -1 if the trie lacks either."""
    parents, suffixes = np.empty(len(ngrams), np.int32), np.empty(len(ngrams), np.int32)
    chunks = [slice(i, i + _ROWS_PER_CHUNK) for i in range(0, len(ngrams), _ROWS_PER_CHUNK)]
    found = map_chunks(_chunk_links, trie, (ngrams[chunk] for chunk in chunks))
    for chunk, links in zip(chunks, found, strict=True):
        parents[chunk], suffixes[chunk] = links
    return parents, suffixes


def _chunk_links(trie: Trie, ngrams: Ints) -> tuple[Ints, Ints]:
    first_words, *middle, last_words = ngrams.T
    parent = first_words + 1
    for words in middle:
        parent = trie.children(parent, words)
    return parent, trie.children(np.where(parent < 0, -1, trie.suffix.take(parent)), last_words)


def _with_level(trie: Trie, parent: Ints, word: Ints, suffix: Ints) -> tuple[Trie, Ints]:
    """Add longer n-grams, and give the node of each. Repeats share a node."""
    grown, nodes = _appended(trie, parent, word, suffix)
    if _words_rise(grown.first[trie.contexts :], grown.word):  # as toolkits write them
        return grown, nodes
    del grown, nodes
    _, kept, copies = np.unique(parent.astype(np.int64) << 32 | word, True, True)
    grown, nodes = _appended(trie, parent[kept], word[kept], suffix[kept])
    return grown, nodes[copies]


def _appended(trie: Trie, parent: Ints, word: Ints, suffix: Ints) -> tuple[Trie, Ints]:
    """`extended` for n-grams in any order. The children of one node keep theirs."""
    size = trie.size + len(word)
    first, nodes = _longer(trie.first, trie.size + 1), np.empty(len(word), np.int32)
    words, suffixes = together(
        lambda: (_longer(trie.word, size, skip=1), _longer(trie.suffix, size)),
        lambda: _number(parent, trie.contexts, first, nodes),
    )[0]
    together(lambda: scatter(word, nodes, words), lambda: scatter(suffix, nodes, suffixes))
    return Trie(np.append(trie.levels, size), first, words[1:], suffixes), nodes


def _longer(array: Ints, size: int, skip: int = 0) -> Ints:
    longer = np.zeros(size, array.dtype)
    longer[skip : skip + len(array)] = array
    return longer


@kernel
def _number(parent: Ints, contexts: int, first: Ints, nodes: Ints) -> None:
    """A counting sort by parent. first[s + 1] is in turn the size, start and end of row s."""
    for i in range(len(parent)):
        prefetch(first, ahead(parent, i))
        first[parent[i] + 1] += 1
    before = first[contexts]
    for s in range(contexts, len(first) - 1):
        first[s + 1], before = before, before + first[s + 1]
    for i in range(len(parent)):
        prefetch(first, ahead(parent, i))
        first[parent[i] + 1] += 1
        nodes[i] = first[parent[i] + 1]


@kernel
def scatter(values: Ints | Floats, nodes: Ints, out: Ints | Floats) -> None:
    """out[nodes] = values, with prefetching and without the GIL."""
    for i in range(len(values)):
        prefetch(out, ahead(nodes, i))
        out[nodes[i]] = values[i]


@kernel
def _words_rise(first: Ints, word: Ints) -> bool:
    for row in range(len(first) - 1):
        for arc in range(first[row] + 1, first[row + 1]):
            if word[arc - 1] >= word[arc]:
                return False
    return True


@kernel
def _descend(first: Ints, events: Ints, nodes: Ints, words: Ints, work: Ints) -> None:
    """Binary searches that take a step each in turn, so that their waits for memory overlap.

    Search i looks among size[i] arcs from lo[i] on. Those that are still open are listed.
    """
    lo, size, listed, count = work[0], work[1], work[2], np.uint64(0)
    for i in range(len(nodes)):
        prefetch(first, ahead(nodes, i))
        node = np.uint64(max(nodes[i], 0))
        lo[i], size[i] = first[node], first[node + np.uint64(1)] - first[node]
        prefetch(events, lo[i] + size[i] // 2)
        listed[count] = i
        count += np.uint64(size[i] > 1)
    while count:
        searches, count = count, np.uint64(0)
        for k in range(searches):
            j = listed[k]
            half = size[j] >> np.uint32(1)
            lo[j] += half * np.uint32(events[lo[j] + half] <= words[j])
            size[j] -= half
            prefetch(events, lo[j] + size[j] // 2)
            listed[count] = j
            count += np.uint64(size[j] > 1)
    for i in range(len(nodes)):
        is_found = nodes[i] >= 0 and size[i] > 0 and events[lo[i]] == words[i]
        nodes[i] = lo[i] + 1 if is_found else -1
