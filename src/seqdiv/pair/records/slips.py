"""Telling whether two texts are one typing error apart: a Damerau-Levenshtein distance of 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdiv.runtime.arrays import Bools, Ints, compute_offsets
from seqdiv.runtime.jit import kernel


class CodePoints(NamedTuple):
    """Texts as arrays: text i is `points[first[i] : first[i + 1]]`."""

    first: Ints
    points: Ints


def encode_texts(texts: Sequence[str]) -> CodePoints:
    """Return the code points of the texts."""
    points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32).copy()
    return CodePoints(compute_offsets([len(text) for text in texts]), points)


def find_slips(texts: CodePoints, left: Ints, right: Ints) -> Bools:
    """Tell for pairs of texts whether one character is wrong, lost or swapped with the next."""
    found = np.zeros(len(left), np.bool_)
    _mark_slips(texts.first, texts.points, left, right, found)
    return found


@kernel
def _mark_slips(first: Ints, points: Ints, left: Ints, right: Ints, found: Bools) -> None:
    """Strip what two texts share at both ends, and look at what remains."""
    for pair in range(len(left)):
        a, a_end = first[left[pair]], first[left[pair] + 1]
        b, b_end = first[right[pair]], first[right[pair] + 1]
        while a < a_end and b < b_end and points[a] == points[b]:
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and points[a_end - 1] == points[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
        if a_end - a == 2 and b_end - b == 2:
            found[pair] = points[a] == points[b + 1] and points[a + 1] == points[b]
        else:
            found[pair] = max(a_end - a, b_end - b) == 1
