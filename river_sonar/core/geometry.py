"""Distances to the landmarks, frozen between two refreshes."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, Mask
from .landmarks import Landmarks, groups
from .scaling import Scaler

# These are set by `python -m benchmarks.quality`.
SHRINKAGE = 0.02  # share of the covariance that is taken to be uncorrelated
DOUBT = 10.0  # a feature's spread is widened by this over its effective count
WIDTH = 0.06  # squared width of the kernel, for each feature that varies
WIDTH_BY_SCATTER = 0.5  # and for each unit of the rows' variance around their landmarks

POWER = 8  # the kernel is (1 + d²)^−POWER
# With k the kernel's values, z = closeness · (LOCAL · k/‖k‖, √(1 − LOCAL²)), and closeness is
# ‖k‖^(1/POWER). The shared component gives normal rows the wide margin that the paper assumes.
LOCAL = 0.5
SHARED_PER_NORM = (1 - LOCAL**2) ** 0.5 / LOCAL
LENGTH_POWER = 1 / POWER - 1
ON_A_LANDMARK = 1 - 1e-9  # a kernel value that only a repeat of a landmark reaches
_NOWHERE = 1e15  # 1 + d² for a slot that holds no landmark


class Geometry:
    """Squared Mahalanobis distance d², in kernel widths, over the `observed` features alone."""

    def __init__(
        self, scaler: Scaler, landmarks: Landmarks, observed: Mask, gamma: float | None
    ) -> None:
        self.columns: slice | Mask = slice(None) if observed.all() else observed
        self.precisions = _precisions(scaler, landmarks, observed, gamma)
        self.scaler, self.landmarks = scaler, landmarks
        self.gain = scaler.gain[self.columns]
        points = self._points()
        used, width = points.shape

        # `table` takes [1, z/gain, z·Pz] to 1 + d² for each slot. The last slot is for the caller.
        pulled = self.times_precision(points)
        table = np.zeros((landmarks.slots + 1, width + 2), order="F")
        table[:used, 0] = 1 + np.vecdot(pulled, points)
        table[:used, 1:-1] = pulled * (-2 * self.gain)
        table[:used, -1] = 1.0
        table[used:, 0] = _NOWHERE
        self.table = table

    def _points(self) -> Floats:
        """The landmarks' z-scores. Not kept, since a fleet has many geometries and few alarms."""
        return self.scaler.transform(self.landmarks.rows)[:, self.columns]

    def times_precision(self, z: Floats) -> Floats:
        if len(self.precisions) == 1:
            return z @ self.precisions[0]
        product = np.empty_like(z)
        start = 0
        for precision in self.precisions:
            group = slice(start, start + len(precision))
            product[:, group] = z[:, group] @ precision
            start = group.stop
        return product

    def remoteness(self, z: Floats) -> Floats:
        """1 + d² from each row to each slot."""
        z = z[:, self.columns]
        terms = np.empty((len(z), z.shape[1] + 2))
        terms[:, 0] = 1.0
        np.divide(z, self.gain, terms[:, 1:-1])
        terms[:, -1] = np.vecdot(self.times_precision(z), z)
        return terms @ self.table.T

    def blame(self, z: Floats) -> Floats:
        """Each feature's part in log(1 + d²) to the nearest landmark, to first order.

        Half is its term of d², which singles out a feature that moved. Half is what d² would lose
        without the feature, which names both sides of a broken relation.
        """
        nearest = self.remoteness(z).argmin(axis=1)
        offsets = z[:, self.columns] - self._points()[nearest]
        pulls = self.times_precision(offsets)
        terms = offsets * pulls
        blame = np.zeros_like(z)
        if self.precisions:
            losses = pulls * pulls / np.concatenate([p.diagonal() for p in self.precisions])
            parts = (np.maximum(terms, 0.0) + losses) / 2
            blame[:, self.columns] = parts / (1 + terms.sum(axis=1, keepdims=True))
        return blame


def _precisions(
    scaler: Scaler, landmarks: Landmarks, observed: Mask, gamma: float | None
) -> list[Floats]:
    """The inverse covariance of each group's observed features, divided by the kernel's width."""
    active = scaler.active
    n_varying = max(1, int(np.count_nonzero(scaler.variance[active])))
    per_row = np.maximum(landmarks.scatter_counts, 1.0) ** -0.5
    variances = np.concatenate([s.diagonal() for s in landmarks.scatter]) * per_row**2
    scatter = float(variances[active].sum())
    # Only the scatter's shape is wanted: its size shrinks as landmarks crowd a small space.
    per_row *= ((1 - SHRINKAGE) * n_varying / max(scatter, 1e-3 * n_varying)) ** 0.5
    ridge = SHRINKAGE + n_varying / np.maximum(scaler.count, 1.0)
    ridge += DOUBT / (1 + scaler.effective_count)
    width = 1 / gamma if gamma else WIDTH * n_varying + WIDTH_BY_SCATTER * scatter

    precisions: list[Floats] = []
    for group, summed in zip(groups(scaler.width), landmarks.scatter, strict=True):
        keep = observed[group]
        if keep.any():
            covariance = summed * per_row[group] * per_row[group, None]
            covariance.flat[:: len(keep) + 1] += ridge[group]
            if not keep.all():
                covariance = covariance[keep][:, keep]
            precisions.append(np.asarray(np.linalg.inv(covariance * width)))
    return precisions
