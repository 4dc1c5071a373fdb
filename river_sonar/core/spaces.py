"""From readings to feature vectors: the shared interface, and the paper's kernels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .arrays import Floats, unpacked
from .fourier import FourierMap
from .scaling import FAR, KNEE, Scaler

# Weight of log(1 + mean z²) in the score. Set by `python -m benchmarks.quality`.
CENTRE_WEIGHT = 0.17
# Added to the strangeness of a row that is far outside all that was seen, or a known repeat.
FAR_BONUS = 24.0
FAMILIAR = -1e9
# No row can be far unless its z-scores' squares sum to more than this.
MAYBE_FAR = (KNEE * np.arcsinh(FAR / KNEE)).item() ** 2 - 1
PAPER_GAMMA = 0.5

# For z = length · direction: those two, vector · z, and what distance from the centre adds.
Embedding = tuple[Floats, float, float, float]


class Space(ABC):
    """A feature map of fixed size. It changes only in `widen`, `refresh` and `restart`."""

    # How much of ‖z‖² differs from row to row, which sets the change test's noise.
    spread = 1.0
    # Whether `blame` ignores the weights, and so holds for a whole block of rows.
    blames_without_weights = False

    def __init__(self, size: int, standardize: bool) -> None:
        self.size = size
        self.standardize = standardize
        self.scaler = Scaler()
        self.ready = not standardize

    @abstractmethod
    def embed(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each row's feature vector, and what its distance from the centre adds."""

    def embed_one(self, row: bytes, vector: Floats) -> Embedding:
        """As `embed`, for one row. The direction is good until the next call."""
        features, extras = self.embed(unpacked(row))
        return features[0], 1.0, float(vector.dot(features[0])), extras.item()

    def embed_whole(self, row: bytes, vector: Floats) -> Embedding:
        """`embed_one` for a row with no NaN."""
        return self.embed_one(row, vector)

    @abstractmethod
    def strangeness(self, height: Any, xp: Any) -> Any:
        """A falling function of w·z/‖w‖. `xp` is `math` for a number and `numpy` for an array."""

    @abstractmethod
    def blame(self, rows: Floats, direction: Floats) -> Floats:
        """Each fitted feature's part in each row's strangeness, given w/‖w‖. Never negative."""

    @abstractmethod
    def widen(self, digests: list[int]) -> None:
        """Add a column for each new feature."""

    def refresh(self, rows: Floats, n_rows: int) -> list[int]:
        """Learn a sample of a block of `n_rows`. Returns the components whose meaning changed."""
        self.scaler.learn(rows, n_rows / len(rows))
        self.ready = True
        return []

    def restart(self, rows: Floats, memory: float) -> None:
        """Take these recent rows as the new normal."""
        self.scaler.restart(rows, memory)

    def _z_scores(self, rows: Floats) -> Floats:
        """0 stands for a reading that is missing, or whose feature has no scale yet."""
        z = self.scaler.transform(rows)
        z[np.isnan(z) | ~self.scaler.active] = 0.0
        return z

    def _centre_terms(self, rows: Floats, z: Floats) -> Floats:
        squares = np.vecdot(z, z)
        terms = CENTRE_WEIGHT * np.log1p(squares / self._n_active())
        suspects = (squares > MAYBE_FAR).nonzero()[0]
        if len(suspects):
            terms[suspects] += FAR_BONUS * self.scaler.is_far(rows[suspects])
        return terms

    def _centre_blame(self, z: Floats) -> Floats:
        return CENTRE_WEIGHT * z * z / (self._n_active() + np.vecdot(z, z))[:, None]

    def _n_active(self) -> int:
        return self.scaler.n_active or 1


class KernelSpace(Space):
    """Random Fourier features of the row, or with the linear kernel the row itself."""

    def __init__(
        self, kernel: str, gamma: float | None, size: int, standardize: bool, seed: int
    ) -> None:
        super().__init__(0 if kernel == "linear" else size, standardize)
        self.gamma = gamma
        self.fourier = None if kernel == "linear" else FourierMap(kernel, size, seed)

    def widen(self, digests: list[int]) -> None:
        if self.fourier is None:
            self.size += len(digests)
        else:
            self.fourier.widen(digests)

    def embed(self, rows: Floats) -> tuple[Floats, Floats]:
        points = self._points(rows)
        if not self.standardize:
            return self._features(points), np.zeros(len(rows))
        extras = self._centre_terms(rows, points)
        extras[extras == 0] = FAMILIAR
        return self._features(points), extras

    def strangeness(self, height: Any, xp: Any) -> Any:
        # A smooth hinge, since the linear kernel's heights have no bound.
        return 1 - height + xp.hypot(1 - height, 0.2)

    def blame(self, rows: Floats, direction: Floats) -> Floats:
        """How much each row would gain if one feature were put back at its mean."""
        width = self.scaler.width
        blame = self._centre_blame(self._z_scores(rows))
        centre = np.zeros(width) if self.standardize else self.scaler.mean
        for row, point, parts in zip(rows, self._points(rows), blame, strict=True):
            height = self._features(point[None])[0] @ direction
            for chunk in np.array_split(np.arange(width), 1 + width // 256):
                mended = np.tile(point, (len(chunk), 1))
                mended[np.arange(len(chunk)), chunk] = centre[chunk]
                parts[chunk] += 2 * np.maximum(self._features(mended) @ direction - height, 0.0)
            parts[np.isnan(row[:width])] = 0.0
        return blame

    def _points(self, rows: Floats) -> Floats:
        return self._z_scores(rows) if self.standardize else np.where(np.isnan(rows), 0.0, rows)

    def _features(self, points: Floats) -> Floats:
        if self.fourier is None:
            features = np.zeros((len(points), self.size))
            features[:, : points.shape[1]] = points
            return features
        picked = 1 / self._n_active() if self.standardize else PAPER_GAMMA
        return self.fourier.transform(points, self.gamma or picked)
