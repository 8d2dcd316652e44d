"""Nabende's pair HMM: train it, score and align pairs with it, and match lists of names."""

from seqdiv.names.alignment import align
from seqdiv.names.catalogue import models
from seqdiv.names.evaluation import evaluate
from seqdiv.names.matches import Match
from seqdiv.names.matching import cdist, match
from seqdiv.names.scoring import score
from seqdiv.names.training import train, true_chances

__all__ = [
    "Match",
    "align",
    "cdist",
    "evaluate",
    "match",
    "models",
    "score",
    "train",
    "true_chances",
]
