"""The default feature map: which landmarks a row is near, and how near."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .arrays import Floats, Indices, Mask, padded
from .geometry import LENGTH_POWER, LOCAL, ON_A_LANDMARK, POWER, SHARED_PER_NORM, Geometry
from .landmark_row import row_embedder
from .landmarks import Landmarks
from .spaces import FAMILIAR, Embedding, Space

# Rows beyond this many interquartile ranges above the upper quartile of the last GATE_ROWS rows'
# distances from the centre move no landmark. Set by `python -m benchmarks.quality`.
GATE_FENCE = 0.8
GATE_ROWS = 1024

_MAX_PATTERNS = 8  # geometries kept for rows with missing readings


class LandmarkSpace(Space):
    spread = LOCAL**2
    blames_without_weights = True

    def __init__(self, size: int, gamma: float | None, seed: int) -> None:
        super().__init__(size, standardize=True)
        self.gamma = gamma
        self.landmarks = Landmarks(size - 1, seed)
        self.distances = np.zeros(0, np.float32)
        self.unit_length = LOCAL * (size - 1) ** (-0.5 / POWER)  # keeps ‖z‖ at most 1
        self._thaw()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_geometries", "embed_whole")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._thaw()

    def widen(self, digests: list[int]) -> None:
        """A new feature takes no part until a refresh has given it a scale."""
        self._thaw()

    def embed(self, rows: Floats) -> tuple[Floats, Floats]:
        z, remoteness = self._locate(rows)
        kernel = np.reciprocal(remoteness, remoteness)
        for _ in range(POWER.bit_length() - 1):
            np.square(kernel, kernel)
        norms = np.sqrt(np.vecdot(kernel, kernel))
        extras = self._centre_terms(rows, z)
        close = (norms >= ON_A_LANDMARK).nonzero()[0]
        if len(close):
            extras[close[(kernel[close] >= ON_A_LANDMARK).any(axis=1)]] = FAMILIAR
        kernel[:, -1] = norms * SHARED_PER_NORM
        kernel *= (self.unit_length * norms**LENGTH_POWER)[:, None]
        return kernel, extras

    def embed_whole(self, row: bytes, vector: Floats) -> Embedding:
        scaler = self.scaler
        if len(row) != 8 * scaler.n_active:
            return self.embed_one(row, vector)
        # Shadows this method until the map changes, which saves a call on every row.
        geometry = self._geometry(scaler.active)
        vars(self)["embed_whole"] = row_embedder(geometry, self.unit_length)
        return self.embed_whole(row, vector)

    def strangeness(self, height: Any, xp: Any) -> Any:
        return -xp.log(abs(height) + 1e-30)

    def blame(self, rows: Floats, direction: Floats) -> Floats:
        z = self._z_scores(rows)
        blame = self._centre_blame(z)
        for which, geometry in self._by_pattern(np.isnan(rows[:, : self.scaler.width])):
            blame[which] += geometry.blame(z[which])
        return blame

    def refresh(self, rows: Floats, n_rows: int) -> list[int]:
        stride = n_rows / len(rows)
        if self.ready:
            z, remoteness = self._locate(rows)
            ordinary = self._gate(np.log1p(np.abs(z).sum(axis=1) / self._n_active()))
            nearest = remoteness.argmin(axis=1)[ordinary]
        unplaced = padded(self.scaler.count, rows.shape[1]) == 0
        self.scaler.learn(rows, stride)
        if unplaced.any():
            self.landmarks.widen(self.scaler.mean, unplaced)
        self._thaw()
        if not self.ready:
            self.ready = True
            return self.landmarks.adopt(np.where(np.isnan(rows), self.scaler.mean, rows))
        return self._move_landmarks(rows[ordinary], nearest, stride) if len(nearest) else []

    def restart(self, rows: Floats, memory: float) -> None:
        super().restart(rows, memory)
        rows = rows[:, : self.scaler.width]
        self.landmarks.restart(np.where(np.isnan(rows), self.scaler.mean, rows))
        self.distances = self.distances[:0]
        self._thaw()

    def _move_landmarks(self, rows: Floats, nearest: Indices, stride: float) -> list[int]:
        landmarks = self.landmarks
        theirs = landmarks.rows[nearest]
        missing = np.isnan(rows)
        seen: Floats | int = len(rows)
        if missing.any():
            rows = np.where(missing, theirs, rows)
            seen = len(rows) - missing.sum(axis=0)
        placed = self.scaler.transform(landmarks.rows)
        landmarks.learn_spread(self.scaler.transform(rows) - placed[nearest], seen, stride)
        landmarks.attract(rows - theirs, nearest, stride)
        return landmarks.adopt(rows)

    def _gate(self, distances: Floats) -> Mask:
        """Which rows may shape the landmarks: with no labels, the outlying ones may be faults."""
        self.distances = np.concatenate([self.distances, distances], dtype=np.float32)[-GATE_ROWS:]
        self.distances = self.distances.copy()
        ordered = np.sort(self.distances)
        low, high = ordered[len(ordered) // 4].item(), ordered[len(ordered) * 3 // 4].item()
        return distances <= high + GATE_FENCE * (high - low) + 1e-6

    def _locate(self, rows: Floats) -> tuple[Floats, Floats]:
        """The rows' z-scores, and their remoteness from each slot."""
        z = self.scaler.transform(rows)
        missing = np.isnan(z)
        active = self.scaler.active
        if self.scaler.n_active == len(active) and not missing.any():
            return z, self._geometry(active).remoteness(z)
        z[missing | ~active] = 0.0
        remoteness = np.empty((len(rows), self.size))
        for which, geometry in self._by_pattern(missing):
            remoteness[which] = geometry.remoteness(z[which])
        return z, remoteness

    def _by_pattern(self, missing: Mask) -> Iterator[tuple[list[int] | slice, Geometry]]:
        """Rows that lack the same readings, with the distance over the readings that they have."""
        observed = ~missing & self.scaler.active
        if (observed == observed[0]).all():
            yield slice(None), self._geometry(observed[0])
            return
        patterns: dict[bytes, list[int]] = {}
        for i, pattern in enumerate(observed):
            patterns.setdefault(pattern.tobytes(), []).append(i)
        for which in patterns.values():
            yield which, self._geometry(observed[which[0]].copy())

    def _geometry(self, observed: Mask) -> Geometry:
        key = observed.tobytes()
        geometry = self._geometries.pop(key, None)
        if geometry is None:
            geometry = Geometry(self.scaler, self.landmarks, observed, self.gamma)
            if len(self._geometries) == _MAX_PATTERNS:
                del self._geometries[next(iter(self._geometries))]
        self._geometries[key] = geometry
        return geometry

    def _thaw(self) -> None:
        """Drop what was derived from the scale and the landmarks."""
        self._geometries: dict[bytes, Geometry] = {}
        vars(self).pop("embed_whole", None)
