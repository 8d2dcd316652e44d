"""Nabende's pair HMM: train it, score and align pairs with it, and match lists of names."""

from seqdiv.pair.alignment import align
from seqdiv.pair.matching import Match, cdist, match
from seqdiv.pair.scoring import score
from seqdiv.pair.training import train, true_chances

__all__ = ["Match", "align", "cdist", "match", "score", "train", "true_chances"]
