"""The default feature map: which landmarks a row is near, and how near."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .arrays import Floats, Indices, Mask, padded
from .geometry import POWER, Geometry
from .landmarks import GROUP, Landmarks
from .scaling import Scaler
from .spaces import CENTRE_WEIGHT, FAMILIAR, FAR_BONUS, MAYBE_FAR, Embedding, Space

# Rows beyond this many interquartile ranges above the upper quartile of the last GATE_ROWS rows'
# distances from the centre move no landmark. Set by `python -m benchmarks.quality`.
GATE_FENCE = 0.8
GATE_ROWS = 1024

# With k the kernel's values, z = closeness · (_LOCAL · k/‖k‖, _SHARED), and closeness is
# ‖k‖^(1/POWER). The shared component gives normal rows the wide margin that the paper assumes.
_LOCAL = 0.5
_SHARED = math.sqrt(1 - _LOCAL**2)
_SHARED_PER_NORM = _SHARED / _LOCAL
_LENGTH_POWER = 1 / POWER - 1
_ON_A_LANDMARK = 1 - 1e-9  # a kernel value that only a repeat of a landmark reaches
_EXPONENT = np.array(-float(POWER))
_MAX_PATTERNS = 8  # geometries kept for rows with missing readings


class LandmarkSpace(Space):
    spread = _LOCAL**2
    blames_without_weights = True

    def __init__(self, size: int, gamma: float | None, seed: int) -> None:
        super().__init__(size, standardize=True)
        self.gamma = gamma
        self.landmarks = Landmarks(size - 1, seed)
        self.distances = np.zeros(0, np.float32)
        self.unit_length = _LOCAL * (size - 1) ** (-0.5 / POWER)  # keeps ‖z‖ at most 1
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
        close = (norms >= _ON_A_LANDMARK).nonzero()[0]
        if len(close):
            extras[close[(kernel[close] >= _ON_A_LANDMARK).any(axis=1)]] = FAMILIAR
        kernel[:, -1] = norms * _SHARED_PER_NORM
        kernel *= (self.unit_length * norms**_LENGTH_POWER)[:, None]
        return kernel, extras

    def embed_whole(self, values: Sequence[float], vector: Floats) -> Embedding:
        scaler = self.scaler
        if not len(values) == scaler.n_active <= GROUP:
            return self.embed_one(values, vector)
        # Shadows this method until the map changes, which saves a call on every row.
        geometry = self._geometry(scaler.active)
        vars(self)["embed_whole"] = _row_embedder(scaler, geometry, self.unit_length)
        return self.embed_whole(values, vector)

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


def _row_embedder(
    scaler: Scaler, geometry: Geometry, unit_length: float
) -> Callable[[Sequence[float], Floats], Embedding]:
    """`LandmarkSpace.embed` for one whole row, folded into as few NumPy calls as it can be."""
    width, size, gain = scaler.width, len(geometry.table), scaler.gain
    readings = np.ones(width + 1)
    scaling = np.column_stack([np.diag(scaler.slope), -scaler.mean * scaler.slope])
    terms = np.ones(width + 3)  # [1, z/gain, z·Pz, z·z]
    point, sums, table_terms = terms[1:-2], terms[-2:], terms[:-1]
    forms = np.vstack([geometry.precisions[0] * gain * gain[:, None], np.diag(gain**2)])
    products = np.empty(2 * width)
    # The kernel's values sit above a copy of the rule's vector, so one product gives both dots.
    pair, dots = np.empty((2, size)), np.empty(2)
    kernel = pair[0]
    copied, shared_weight = None, 0.0

    # Floats are quicker to reach through a memoryview, and methods when they are bound once.
    reading_cells: Any = readings.data
    term_cells: Any = terms.data
    kernel_cells: Any = kernel.data
    dot_cells: Any = dots.data
    pack = struct.Struct(f"{width}d").pack_into
    by_scaling, arcsinh, power = scaling.dot, np.arcsinh, np.power
    by_forms, by_products = forms.dot, products.reshape(2, width).dot
    by_table, by_pair = geometry.table.dot, pair.dot

    def embed(values: Sequence[float], vector: Floats) -> Embedding:
        nonlocal copied, shared_weight
        if vector is not copied:
            pair[1] = copied = vector
            shared_weight = vector.item(-1)
        pack(reading_cells, 0, *values)
        by_scaling(readings, point)
        arcsinh(point, point)
        by_forms(point, products)
        by_products(point, sums)
        by_table(table_terms, kernel)
        power(kernel, _EXPONENT, kernel)
        by_pair(kernel, dots)

        norm, squares = math.sqrt(dot_cells[0]), term_cells[-1]
        extra = CENTRE_WEIGHT * math.log1p(squares / width)
        if squares > MAYBE_FAR and scaler.is_far(np.array([values], np.float64))[0]:
            extra += FAR_BONUS
        if norm >= _ON_A_LANDMARK and kernel_cells[kernel.argmax()] >= _ON_A_LANDMARK:
            extra = FAMILIAR
        kernel_cells[-1] = shared = norm * _SHARED_PER_NORM
        length = unit_length * norm**_LENGTH_POWER
        return kernel, length, (dot_cells[1] + shared * shared_weight) * length, extra

    return embed
