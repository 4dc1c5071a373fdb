"""A fixed number of typical rows, kept by streaming k-means, and the spread of rows around them."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, Indices, Mask, padded

# These are set by `python -m benchmarks.quality`.
HORIZON = 10_000  # rows after which old rows start to fade
RESIDUAL_CLIP = 3.0  # how far from its landmark a row can count, in z-scores
TURNOVER = 3  # landmarks replaced at each refresh
OLD_SHARE = 12.0  # weight of the old normal after a restart, beside 1 for the new

# Correlations are learned within groups of this many features, so that cost grows linearly.
GROUP = 64


def groups(width: int) -> list[slice]:
    return [slice(start, min(width, start + GROUP)) for start in range(0, width, GROUP)]


class Landmarks:
    def __init__(self, slots: int, seed: int) -> None:
        self.slots = slots
        self.seed = seed
        self.rows = np.zeros((0, 0))  # in the readings' own units, so a new scale leaves them true
        self.counts = np.zeros(0)
        self.scatter: list[Floats] = []  # summed products of residuals, for each group
        self.scatter_counts = np.zeros(0)
        self.n_draws = 0

    def widen(self, centre: Floats, unplaced: Mask) -> None:
        """Put every landmark at the centre of the features that it knows nothing of."""
        width = len(centre)
        self.rows = np.where(unplaced, centre, padded(self.rows, width))
        self.scatter_counts = padded(self.scatter_counts, width)
        for i, group in enumerate(groups(width)):
            if i == len(self.scatter):
                self.scatter.append(np.zeros((0, 0)))
            if growth := group.stop - group.start - len(self.scatter[i]):
                self.scatter[i] = np.pad(self.scatter[i], (0, growth))

    def learn_spread(self, residuals: Floats, seen: Floats | int, stride: float) -> None:
        """Learn how rows scatter around their landmarks, from z-scores that are 0 where missing."""
        residuals = np.maximum(np.minimum(residuals, RESIDUAL_CLIP), -RESIDUAL_CLIP)
        fade = HORIZON / max(HORIZON, stride * self.scatter_counts.max())
        self.scatter_counts = self.scatter_counts * fade + seen
        for i, group in enumerate(groups(residuals.shape[1])):
            part = residuals[:, group]
            self.scatter[i] = self.scatter[i] * fade + part.T @ part

    def attract(self, offsets: Floats, nearest: Indices, stride: float) -> None:
        """Move each landmark towards the rows that it is nearest to, given as offsets from it."""
        used, width = self.rows.shape
        cells = (nearest[:, None] * width + np.arange(width)).ravel()
        pull = np.bincount(cells, offsets.ravel(), used * width).reshape(used, width)
        fade = HORIZON / max(HORIZON, stride * self.counts.sum())
        self.counts = self.counts * fade + np.bincount(nearest, minlength=used)
        self.rows = self.rows + pull / np.maximum(self.counts, 1.0)[:, None]

    def adopt(self, rows: Floats) -> list[int]:
        """Fill the free slots, or give the least used ones to random rows. Returns slots reused."""
        free = self.slots - len(self.rows)
        if free:
            self.rows = np.concatenate([self.rows, rows[:free]])
            self.counts = padded(self.counts, len(self.rows), 1.0)
            return []
        slots = self.counts.argsort(kind="stable")[: min(TURNOVER, len(rows))].tolist()
        for slot in slots:
            self.rows[slot] = rows[self._draw() % len(rows)]
            self.counts[slot] = 1.0
        return slots

    def restart(self, rows: Floats) -> None:
        """Give half the slots to these rows. The rest remember the old normal until they fade."""
        n_new = min(len(rows), (self.slots + 1) // 2)
        old = np.argsort(-self.counts, kind="stable")[: self.slots - n_new]
        picks = np.linspace(0, len(rows) - 1, n_new).astype(int)
        old_counts = self.counts[old] * (OLD_SHARE * len(rows) / self.counts.sum())
        self.rows = np.concatenate([self.rows[old], rows[picks]])
        self.counts = np.concatenate([old_counts, np.full(n_new, len(rows) / n_new)])

    def _draw(self) -> int:
        # A counter through a multiplicative hash: no generator to store, and the same everywhere.
        self.n_draws += 1
        mixed = (self.seed * 0x9E3779B97F4A7C15 + self.n_draws * 0xBF58476D1CE4E5B9) % 2**64
        return ((mixed ^ mixed >> 31) * 0x94D049BB133111EB % 2**64) >> 32
