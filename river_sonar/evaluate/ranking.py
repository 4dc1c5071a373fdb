"""ROC AUC and average precision of an endless stream, in bounded memory."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import FloatArray

# A summary is exact up to twice this many distinct scores, and is then cut back to this many.
CELLS = 16_384
# Cells are evenly spaced over about this many of the highest scores, and widen from there on.
EVEN_RANKS = 2_000


class ScoreSummary:
    """The scores of one class of rows, as sorted distinct values and how many rows each stands for.

    Neighbours are merged by rank and never by value, so the scale of the scores does not matter,
    nor does its drift. Cells are narrowest among the highest scores, where a few normal rows decide
    the precision of rare anomalies. A score shared by many rows fills its cell, so ties survive.
    """

    def __init__(self, seed: int) -> None:
        self.values: FloatArray = np.empty(0)
        self.counts: FloatArray = np.empty(0)
        self._rng = np.random.default_rng(seed)

    def add(self, scores: FloatArray) -> None:
        new_values, new_counts = np.unique(scores, return_counts=True)
        slots = np.searchsorted(self.values, new_values)
        known = slots < np.searchsorted(self.values, new_values, side="right")
        self.counts[slots[known]] += new_counts[known]
        self.values = np.insert(self.values, slots[~known], new_values[~known])
        self.counts = np.insert(self.counts, slots[~known], new_counts[~known])
        if len(self.values) > 2 * CELLS:
            self._shrink()

    def count_above(self, scores: FloatArray, *, or_equal: bool) -> FloatArray:
        from_top = np.append(np.cumsum(self.counts[::-1])[::-1], 0.0)
        return from_top[np.searchsorted(self.values, scores, side="left" if or_equal else "right")]

    def _shrink(self) -> None:
        up_to = np.cumsum(self.counts)
        ranks = up_to[-1] - up_to + self.counts / 2
        cells = np.floor(CELLS * np.log1p(ranks / EVEN_RANKS) / np.log1p(up_to[-1] / EVEN_RANKS))
        starts = np.flatnonzero(np.diff(cells, prepend=-1))
        merged = np.add.reduceat(self.counts, starts)
        # A cell keeps the score of one of its rows, drawn at random. That leaves every rank
        # unbiased, so errors cancel over repeated shrinking where a fixed choice would add them up.
        drawn = np.cumsum(merged) - self._rng.integers(merged.astype(np.int64))
        self.values, self.counts = self.values[np.searchsorted(up_to, drawn)], merged


def roc_auc(normal: ScoreSummary, anomalous: ScoreSummary) -> float:
    """The chance that an anomaly outscores a normal row, with a tie counted as half."""
    pairs = normal.counts.sum() * anomalous.counts.sum()
    if not pairs:
        return math.nan
    beaten_by = normal.count_above(anomalous.values, or_equal=False)
    beaten_or_tied_by = normal.count_above(anomalous.values, or_equal=True)
    return float(1 - anomalous.counts @ (beaten_by + beaten_or_tied_by) / (2 * pairs))


def average_precision(normal: ScoreSummary, anomalous: ScoreSummary) -> float:
    """The mean, over anomalies, of the precision with the threshold at that anomaly's score."""
    if not len(anomalous.values):
        return math.nan
    true = anomalous.count_above(anomalous.values, or_equal=True)
    false = normal.count_above(anomalous.values, or_equal=True)
    return float(np.average(true / (true + false), weights=anomalous.counts))
