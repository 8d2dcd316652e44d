"""Nabende's pair HMM: train it, score and align pairs with it, and match lists of names."""

from seqdiv.pair.alignment import align
from seqdiv.pair.cross_entropy import score
from seqdiv.pair.deduplication import dedupe
from seqdiv.pair.evaluation import evaluate
from seqdiv.pair.linkage.rows import Match
from seqdiv.pair.matching import cdist, match
from seqdiv.pair.pretrained import models
from seqdiv.pair.training.stages import train
from seqdiv.pair.training.wrong_pairs import true_chances

__all__ = [
    "Match",
    "align",
    "cdist",
    "dedupe",
    "evaluate",
    "match",
    "models",
    "score",
    "train",
    "true_chances",
]
